#include "kinds.h"
#include "common/util/error.h"
#include "grid.h"
#include "motionframe.h"

static gboolean
validate_points (const GstDepthFrame *frame, GError **error)
{
  const GstDepthArray *position = gst_depth_frame_find (frame, "position");
  const GstDepthArray *color = gst_depth_frame_find (frame, "color");

  if (!gst_depth_array_is (position, DK_F32, 3))
    return gst_depth_fail_input (error, "a point cloud needs an array \"position\" of F32 [N,3]");
  if (color && !gst_depth_array_is (color, DK_U8, 4))
    return gst_depth_fail_input (error, "\"color\" must be U8 [N,4]");

  guint n_points = position->shape[0];
  if (n_points > DK_MAX_ROWS)
    return gst_depth_fail_input (error, "it has %u points, and the most is %u", n_points,
                                 DK_MAX_ROWS);
  for (guint i = 0; i < frame->n_arrays; i++)
    if (frame->arrays[i].shape[0] != n_points)
      return gst_depth_fail_input (error, "\"%s\" has %u rows for %u points", frame->arrays[i].name,
                                   frame->arrays[i].shape[0], n_points);
  if (frame->width && (guint64) frame->width * frame->height != n_points)
    return gst_depth_fail_input (error, "it is %ux%u, but has %u points", frame->width,
                                 frame->height, n_points);
  return TRUE;
}

static gboolean
validate_grid (const GstDepthFrame *frame, GError **error)
{
  const GstDepthArray *value = gst_depth_frame_find (frame, "value");
  const gint32 *size = frame->grid.size;

  if (size[0] == 0)
    return gst_depth_fail_input (error, "a voxel grid needs a range and a voxel-size");
  if (!value || value->type != DK_F32 || value->n_dims != 3 ||
      memcmp (value->shape, size, 3 * sizeof *size) != 0)
    return gst_depth_fail_input (error,
                                 "this voxel grid needs an array \"value\" of F32 [%d,%d,%d]",
                                 size[0], size[1], size[2]);
  return gst_depth_grid_check_dense (&frame->grid, error);
}

static void
grid_to_caps (const GstDepthFrame *frame, GstStructure *caps)
{
  gst_depth_grid_to_caps (&frame->grid, caps);
}

/* Each function is optional. */
static const struct {
  const gchar *media_type;
  /* Checks the arrays' names, types and shapes. Their data may be on a device. */
  gboolean (*validate) (const GstDepthFrame *frame, GError **error);
  /* Checks data that came from outside, and that a kernel would trust. A kind that needs this has
   * no resident form, since the check runs on the host. */
  gboolean (*validate_data) (const GstDepthFrame *frame, GError **error);
  /* Adds the fields that the kind's caps have. */
  void (*to_caps) (const GstDepthFrame *frame, GstStructure *caps);
} kinds[GST_DEPTH_N_FRAME_KINDS] = {
  [GST_DEPTH_POINTS] = { GST_DEPTH_POINTS_TYPE, .validate = validate_points },
  [GST_DEPTH_GRID] = { GST_DEPTH_GRID_TYPE, .validate = validate_grid, .to_caps = grid_to_caps },
  [GST_DEPTH_TENSORS] = { GST_DEPTH_TENSORS_TYPE },
  [GST_DEPTH_MOTION] = { GST_DEPTH_MOTION_CAPS, .validate_data = gst_depth_motion_check },
};

const gchar *
gst_depth_frame_kind_media_type (GstDepthFrameKind kind)
{
  return kinds[kind].media_type;
}

gboolean
gst_depth_frame_kind_parse (const gchar *media_type, GstDepthFrameKind *kind)
{
  for (GstDepthFrameKind i = 0; i < GST_DEPTH_N_FRAME_KINDS; i++) {
    if (g_strcmp0 (media_type, kinds[i].media_type) == 0) {
      *kind = i;
      return TRUE;
    }
  }
  return FALSE;
}

gchar *
gst_depth_frame_kinds_caps (void)
{
  GString *caps = g_string_new (nullptr);

  for (GstDepthFrameKind i = 0; i < GST_DEPTH_N_FRAME_KINDS; i++) {
    g_string_append_printf (caps, "%s%s", i ? "; " : "", kinds[i].media_type);
    if (!kinds[i].validate_data)
      g_string_append_printf (caps, "; %s(" GST_DEPTH_CAPS_FEATURE_DEVICE ")", kinds[i].media_type);
  }
  return g_string_free (caps, FALSE);
}

void
gst_depth_frame_to_caps (const GstDepthFrame *frame, GstStructure *caps)
{
  gst_structure_set_name (caps, kinds[frame->kind].media_type);
  if (kinds[frame->kind].to_caps)
    kinds[frame->kind].to_caps (frame, caps);
}

gboolean
gst_depth_frame_validate (const GstDepthFrame *frame, GError **error)
{
  if (frame->n_arrays > GST_DEPTH_MAX_ARRAYS)
    return gst_depth_fail_input (error, "a frame can have at most %d arrays", GST_DEPTH_MAX_ARRAYS);
  if (gst_depth_frame_find (frame, "__metadata__"))
    return gst_depth_fail_input (
        error, "no array can be named \"__metadata__\", which safetensors reserves: rename it");
  for (guint i = 1; i < frame->n_arrays; i++)
    if (gst_depth_frame_find (frame, frame->arrays[i].name) != &frame->arrays[i])
      return gst_depth_fail_input (error, "two arrays would both be named \"%s\"",
                                   frame->arrays[i].name);
  return !kinds[frame->kind].validate || kinds[frame->kind].validate (frame, error);
}

gboolean
gst_depth_frame_validate_with_data (const GstDepthFrame *frame, GError **error)
{
  return gst_depth_frame_validate (frame, error) &&
         (!kinds[frame->kind].validate_data || kinds[frame->kind].validate_data (frame, error));
}
