/* Reads the transforms.json of nerfstudio, instant-ngp and NeRF. Each frame is a camera, and may
 * override the file's intrinsics. Poses have OpenGL's axes, and the first pixel's centre is at
 * 0.5. */
#include "importer.h"

static GstDepthNode *
holder (GstDepthImport *import, GstDepthNode *frame, const gchar *keys)
{
  return gst_depth_node_member (frame, keys) ? frame : import->root;
}

#define FIELD(keys) holder (import, frame, keys), keys

static gboolean
read_distortion (GstDepthImport *import, GstDepthNode *frame, DkLens *lens, GError **error)
{
  static const gchar *const keys[] = { "k1", "k2", "k3", "k4", "p1", "p2" };
  DkLensModel model = DK_LENS_BROWN_CONRADY;
  GstDepthVector list;
  gdouble k[G_N_ELEMENTS (keys)] = {};

  if (!gst_depth_import_model (FIELD ("camera_model"), &model, error) ||
      !gst_depth_import_numbers (FIELD ("distortion_params"), 0, &list, error))
    return FALSE;
  if (gst_depth_node_member (FIELD ("ftheta_p0|latlong|equirectangular|orthographic")))
    return gst_depth_fail_setting (
        error,
        "ftheta_p0, latlong, equirectangular and orthographic are none of the lens models here");
  if (gst_depth_import_flag (FIELD ("is_fisheye")))
    model = DK_LENS_KANNALA_BRANDT;
  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    k[i] = i < list.n ? list.v[i] : 0;
    if (!gst_depth_import_optional (FIELD (keys[i]), &k[i], error))
      return FALSE;
  }
  if (model != DK_LENS_BROWN_CONRADY)
    return gst_depth_import_distortion (lens, model, k, 6, "k1 to p2", error);
  if (k[3] != 0)
    return gst_depth_fail_setting (error, "k4 is not zero, and only a fisheye has it here");
  return gst_depth_import_distortion (lens, model, (gdouble[]){ k[0], k[1], k[4], k[5], k[2] }, 5,
                                      "k1 to p2", error);
}

/* These are the ways to give a focal length along an axis, in instant-ngp's order of preference. */
typedef struct {
  const gchar *degrees, *pixels, *radians;
} FocalKeys;

static const FocalKeys x_keys = { "x_fov", "fl_x", "camera_angle_x" },
                       y_keys = { "y_fov", "fl_y", "camera_angle_y" };

/* Reads @focal_px or @fov_deg, or neither. An angle becomes a focal length if @side_px isn't 0. */
static gboolean
read_focal (GstDepthNode *node, const FocalKeys *keys, guint side_px, gdouble *focal_px,
            gdouble *fov_deg, GError **error)
{
  gboolean in_degrees = gst_depth_node_member (node, keys->degrees) != nullptr;

  if (!in_degrees &&
      (gst_depth_node_member (node, keys->pixels) || !gst_depth_node_member (node, keys->radians)))
    return gst_depth_import_optional (node, keys->pixels, focal_px, error);
  if (!gst_depth_import_fov (node, in_degrees ? keys->degrees : keys->radians,
                             in_degrees ? 1 : G_PI / 180, fov_deg, error))
    return FALSE;
  if (side_px) {
    *focal_px = side_px / 2.0 / tan (*fov_deg * G_PI / 360);
    *fov_deg = 0;
  }
  return TRUE;
}

static gboolean
read_lens (GstDepthImport *import, GstDepthNode *frame, GstDepthCamera *camera, GError **error)
{
  GstDepthNode *focal =
      holder (import, frame, "x_fov|fl_x|camera_angle_x|y_fov|fl_y|camera_angle_y");
  DkLens *lens = &camera->geometry.lens;

  if (!gst_depth_import_size (FIELD ("w"), "h", lens, error) ||
      !read_focal (focal, &x_keys, lens->width, &lens->fx, &camera->fov_deg, error) ||
      !read_focal (focal, &y_keys, lens->height, &lens->fy, &camera->fov_y_deg, error))
    return FALSE;
  if (camera->fov_deg > 0 || camera->fov_y_deg > 0)
    return (camera->fov_deg > 0 && lens->fy == 0 && !gst_depth_node_member (FIELD ("cx|cy"))) ||
           gst_depth_fail_setting (error, "w and h are missing, which only a file with "
                                          "camera_angle_x and nothing in pixels can do without");
  if (lens->fx == 0 && lens->fy == 0)
    return gst_depth_fail_setting (error, "fl_x or camera_angle_x is missing");
  lens->fx = lens->fx != 0 ? lens->fx : lens->fy;
  lens->fy = lens->fy != 0 ? lens->fy : lens->fx;

  /* The principal point defaults to the middle, if the size is known. */
  lens->cx = lens->width / 2.0;
  lens->cy = lens->height / 2.0;
  if (!(lens->width ? gst_depth_import_optional : gst_depth_import_number) (FIELD ("cx"), &lens->cx,
                                                                            error) ||
      !(lens->width ? gst_depth_import_optional : gst_depth_import_number) (FIELD ("cy"), &lens->cy,
                                                                            error))
    return FALSE;
  lens->cx -= 0.5;
  lens->cy -= 0.5;
  return TRUE;
}

static const gchar *
path_of (GstDepthNode *frame)
{
  const gchar *path = gst_depth_node_text (gst_depth_node_member (frame, "file_path"));

  return path ? path : "";
}

static gboolean
read_frame (GstDepthImport *import, GstDepthNode *frame, GError **error)
{
  GstDepthCamera camera;

  gst_depth_camera_init (&camera);
  if (!read_lens (import, frame, &camera, error) ||
      !read_distortion (import, frame, &camera.geometry.lens, error) ||
      !gst_depth_import_optional (import->root, "integer_depth_scale", &camera.depth_scale_m,
                                  error) ||
      !gst_depth_import_pose (frame, "transform_matrix|transform_matrix_start", FALSE,
                              camera.geometry.world_from_camera, error))
    return FALSE;
  gst_depth_import_from_opengl (camera.geometry.world_from_camera);
  return gst_depth_import_add (import, &camera, path_of (frame), error);
}

typedef struct {
  GstDepthNode *node;
  guint place; /* in the file */
} Frame;

/* nerfstudio sorts paths as plain text. instant-ngp sorts them in natural order, so that r_2 comes
 * before r_10. */
static gint
compare_paths (gconstpointer a, gconstpointer b, gpointer natural)
{
  return (natural ? strverscmp : strcmp) (path_of (((const Frame *) a)->node),
                                          path_of (((const Frame *) b)->node));
}

gboolean
gst_depth_import_nerfstudio (GstDepthImport *import, GError **error)
{
  GstDepthNode *list = gst_depth_node_member (import->root, "frames");
  g_autoptr (GArray) frames = g_array_new (FALSE, FALSE, sizeof (Frame));
  gpointer iterator = nullptr;

  for (Frame frame = {}; list && (frame.node = fy_node_sequence_iterate (list, &iterator));
       frame.place++)
    g_array_append_val (frames, frame);
  /* Only the files of instant-ngp and NeRF have these keys. */
  g_array_sort_with_data (
      frames, compare_paths,
      gst_depth_node_member (import->root, "camera_angle_x|camera_angle_y|aabb_scale"));
  for (guint i = 0; i < frames->len; i++) {
    const Frame *frame = &g_array_index (frames, Frame, i);

    if (!read_frame (import, frame->node, error))
      return gst_depth_fail_in (error, "frame %u: ", frame->place);
  }
  return TRUE;
}
