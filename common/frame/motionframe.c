#include "motionframe.h"
#include "common/util/error.h"

#include <gio/gio.h>

#define WORDS(Type) (sizeof (Type) / sizeof (guint32))

static gboolean
check_size (guint width, guint height, GError **error)
{
  return (MIN (width, height) > 0 && MAX (width, height) <= GST_DEPTH_MAX_SIDE &&
          width * height <= DK_MAX_ROWS) ||
         gst_depth_fail_input (error,
                               "the picture is %ux%u, but must have 1 to %d pixels a side, and at "
                               "most %u in all",
                               width, height, GST_DEPTH_MAX_SIDE, DK_MAX_ROWS);
}

gboolean
gst_depth_frame_init_motion (GstDepthFrame *frame, guint width, guint height, GstDepthRig *camera,
                             gsize mask_bytes, GError **error)
{
  static const gchar *const counters[DK_SPARSE_COUNTERS] = { "strips", "runs", "weights",
                                                             "changed-pixels" };

  gst_depth_frame_init (frame, GST_DEPTH_MOTION, camera);
  if (!check_size (width, height, error))
    return FALSE;

  DkSparse bound = dk_sparse_bound (width, height);
  frame->width = width;
  frame->height = height;
  for (guint i = 0; i < DK_SPARSE_COUNTERS; i++)
    gst_depth_frame_add_counter (frame, counters[i]);
  gst_depth_frame_add (frame, "status", DK_U32, WORDS (DkSparseStatus), 0, GST_DEPTH_UNCOUNTED);
  gst_depth_frame_add (frame, "strips", DK_U32, bound.n_strips, WORDS (DkStrip), DK_SPARSE_STRIPS);
  gst_depth_frame_add (frame, "runs", DK_U16, bound.n_runs, 0, DK_SPARSE_RUNS);
  gst_depth_frame_add (frame, "weights", DK_U8, bound.n_weights, 0, DK_SPARSE_WEIGHTS);
  if (mask_bytes > 0)
    gst_depth_frame_add (frame, "mask", DK_U8, mask_bytes, 0, GST_DEPTH_UNCOUNTED);
  return TRUE;
}

DkSparse
gst_depth_motion_arrays (const GstDepthFrame *frame)
{
  const GstDepthArray *strips = gst_depth_frame_find (frame, "strips"),
                      *runs = gst_depth_frame_find (frame, "runs"),
                      *weights = gst_depth_frame_find (frame, "weights");

  return (DkSparse){ .width = frame->width,
                     .height = frame->height,
                     .n_strips = strips->shape[0],
                     .n_runs = runs->shape[0],
                     .n_weights = weights->shape[0],
                     .status = gst_depth_frame_find (frame, "status")->data,
                     .strips = strips->data,
                     .runs = runs->data,
                     .weights = weights->data };
}

const GstDepthArray *
gst_depth_motion_mask (const GstDepthFrame *frame)
{
  return gst_depth_frame_find (frame, "mask");
}

static gboolean
check_arrays (const GstDepthFrame *frame, GError **error)
{
  const GstDepthArray *status = gst_depth_frame_find (frame, "status");

  if (!gst_depth_array_is (status, DK_U32, 1) || status->shape[0] != WORDS (DkSparseStatus) ||
      !gst_depth_array_is (gst_depth_frame_find (frame, "strips"), DK_U32, WORDS (DkStrip)) ||
      !gst_depth_array_is (gst_depth_frame_find (frame, "runs"), DK_U16, 1) ||
      !gst_depth_array_is (gst_depth_frame_find (frame, "weights"), DK_U8, 1))
    return gst_depth_fail_input (error, "sparse motion needs the arrays \"status\" U32 [3], "
                                        "\"strips\" U32 [S,4], \"runs\" U16 and \"weights\" U8");

  DkSparse sparse = gst_depth_motion_arrays (frame);
  const gchar *fault = dk_sparse_fault (&sparse);
  return !fault || gst_depth_fail_input (error, "%s", fault);
}

static gboolean
check_camera (const GstDepthFrame *frame, GError **error)
{
  const GstDepthCamera *camera = frame->cameras->cameras;

  if (frame->cameras->n_cameras != 1 || camera->geometry.lens.width != frame->width ||
      camera->geometry.lens.height != frame->height)
    return gst_depth_fail_input (error, "its calibration is not of one camera of %ux%u",
                                 frame->width, frame->height);
  return gst_depth_camera_validate (camera, error);
}

gboolean
gst_depth_motion_check (const GstDepthFrame *frame, GError **error)
{
  return check_size (frame->width, frame->height, error) && check_arrays (frame, error) &&
         (!frame->cameras || check_camera (frame, error));
}

/* Runs @converter, and takes ownership of it. Returns null unless all of the input converts into at
 * most @room bytes. */
static GBytes *
convert (gpointer converter, gconstpointer input, gsize size, gsize room)
{
  g_autoptr (GConverter) owned = converter;
  g_autofree guint8 *output = g_malloc (room);
  gsize n_read, n_written;

  if (g_converter_convert (owned, input, size, output, room, G_CONVERTER_INPUT_AT_END, &n_read,
                           &n_written, nullptr) != G_CONVERTER_FINISHED ||
      n_read != size)
    return nullptr;
  return g_bytes_new (output, n_written);
}

GBytes *
gst_depth_motion_pack_mask (GBytes *bits)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (bits, &size);

  /* Data that doesn't compress grows a little, so the output may be larger than the input. */
  return convert (g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_ZLIB, -1), data, size, 2 * size);
}

GBytes *
gst_depth_motion_unpack_mask (const GstDepthFrame *frame, GError **error)
{
  const GstDepthArray *packed = gst_depth_motion_mask (frame);
  gsize size = dk_mask_bytes (frame->width, frame->height);
  g_autoptr (GBytes) bits = convert (g_zlib_decompressor_new (G_ZLIB_COMPRESSOR_FORMAT_ZLIB),
                                     packed->data, gst_depth_array_bytes (packed), size + 1);

  if (bits && g_bytes_get_size (bits) == size)
    return g_steal_pointer (&bits);
  (void) gst_depth_fail (error, STREAM, DECODE, "its mask is not one of %ux%u", frame->width,
                         frame->height);
  return nullptr;
}
