/* Reads OpenCV's FileStorage, and ROS's camera_info, which has the same content and may be a file
 * or a topic dump. OpenCV prescribes no keys, so these are the ones that scripts commonly use. */
#include "importer.h"

#define MATRIX \
  "(cam(era)?|intrinsics?|calibration|k)(matrix|mat|mtx)|(camera)?intrinsics?|matrix|mtx|k|m"
#define PROJECTION "proj(ection)?(matrix|mat)?|p"

/* A stereo pair whose cameras are farther apart is more likely given in another unit. */
#define USUAL_BASELINE_M 3
/* P describes the same pinhole as K if they agree this well, which allows for rounding. */
#define SAME_PINHOLE_PX 0.05

typedef struct {
  const gchar *name, *prefixes, *suffixes;
  const gchar *distortion_key; /* as OpenCV's own sample calls it */
} Side;

static const Side only = { .prefixes = "",
                           .suffixes = "",
                           .distortion_key = "distortion_coefficients" };
static const Side pair[] = {
  { .name = "left", .prefixes = "left", .suffixes = "1|l|left", .distortion_key = "D1" },
  { .name = "right", .prefixes = "right", .suffixes = "2|r|right", .distortion_key = "D2" },
};

static const gchar *
key_of (GstDepthNode *root, const Side *side, const gchar *pattern, const gchar *otherwise)
{
  g_autofree gchar *sided =
      g_strdup_printf ("(%s)(%s)|(%s)(%s)", side->prefixes, pattern, pattern, side->suffixes);

  return gst_depth_import_key (root, sided, otherwise);
}

/* A ROS message's calibration describes the whole sensor, but its pictures may be a binned region
 * of that. */
static gboolean
apply_region (GstDepthNode *root, DkLens *lens, GError **error)
{
  GstDepthNode *roi = gst_depth_node_member (root, "roi");
  gdouble x = 0, y = 0, width = 0, height = 0, x_step = 1, y_step = 1;

  if (!gst_depth_import_optional (roi, "x_offset", &x, error) ||
      !gst_depth_import_optional (roi, "y_offset", &y, error) ||
      !gst_depth_import_optional (roi, "width", &width, error) ||
      !gst_depth_import_optional (roi, "height", &height, error) ||
      !gst_depth_import_optional (root, "binning_x", &x_step, error) ||
      !gst_depth_import_optional (root, "binning_y", &y_step, error))
    return FALSE;
  if (lens->width == 0 || (width == 0 && x_step <= 1 && y_step <= 1))
    return TRUE;
  x_step = MAX (x_step, 1);
  y_step = MAX (y_step, 1);
  dk_lens_resample (lens, x, y, x_step, y_step);
  return gst_depth_import_side (floor ((width != 0 ? width : lens->width) / x_step), "roi's width",
                                &lens->width, error) &&
         gst_depth_import_side (floor ((height != 0 ? height : lens->height) / y_step),
                                "roi's height", &lens->height, error);
}

/* Reads intrinsics that have a key for each number, from fx to k6. */
static gboolean
read_named_numbers (GstDepthNode *root, DkLens *lens, GError **error)
{
  static const gchar *const standard[] = { "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6" };
  static const gchar *const fisheye[] = { "k1", "k2", "k3", "k4", "p1", "p2", "k5", "k6" };
  gdouble k[G_N_ELEMENTS (standard)] = {};
  DkLensModel model;

  if (!gst_depth_import_opencv_model (root, &model, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (k); i++)
    if (!gst_depth_import_optional (root, (model == DK_LENS_KANNALA_BRANDT ? fisheye : standard)[i],
                                    &k[i], error))
      return FALSE;
  return gst_depth_import_number (root, "fx", &lens->fx, error) &&
         gst_depth_import_number (root, "fy", &lens->fy, error) &&
         gst_depth_import_number (root, "cx|ppx", &lens->cx, error) &&
         gst_depth_import_number (root, "cy|ppy", &lens->cy, error) &&
         gst_depth_import_distortion (lens, model, k, G_N_ELEMENTS (k), "k1 to k6", error);
}

static gboolean
has_named_numbers (GstDepthNode *root)
{
  return gst_depth_node_member (root, "fx") && gst_depth_node_member (root, "k1") &&
         !gst_depth_node_member (root, "pose") && !key_of (root, &only, MATRIX, nullptr);
}

static gboolean
read_camera (GstDepthNode *root, const Side *side, GstDepthCamera *camera, GError **error)
{
  DkLens *lens = &camera->geometry.lens;

  gst_depth_camera_init (camera);
  return gst_depth_import_any_size (root, lens, error) &&
         gst_depth_import_depth_scale (root, camera, error) &&
         (has_named_numbers (root)
              ? read_named_numbers (root, lens, error)
              : gst_depth_import_opencv_lens (
                    root, key_of (root, side, MATRIX, "camera_matrix"),
                    key_of (root, side, GST_DEPTH_DISTORTION_SPELLINGS, side->distortion_key), lens,
                    error)) &&
         apply_region (root, lens, error);
}

/* Gives the rectified camera the place of a @raw one that has a pose. */
static gboolean
place_rectified (GstDepthNode *root, const GstDepthCamera *raw, GstDepthCamera *rectified,
                 GError **error)
{
  gdouble *pose = rectified->geometry.world_from_camera;
  GstDepthVector rotation;

  gst_depth_pose_init (pose);
  if (gst_depth_node_member (root, "rectification_matrix")) {
    if (!gst_depth_import_numbers (root, "rectification_matrix", 9, &rotation, error))
      return FALSE;
    gst_depth_import_transpose (rotation.v, 3);
    gst_depth_pose_from_parts (pose, rotation.v, (gdouble[3]){});
  }
  gst_depth_pose_multiply (pose, raw->geometry.world_from_camera, pose);
  return gst_depth_pose_validate (pose, "rectification_matrix", error);
}

/* Adds the camera of the rectified picture, if the file has its projection matrix P. Unless the
 * file has a pose, its world is the first rectified camera of a stereo pair, as in ROS and in
 * reprojectImageTo3D(). */
static gboolean
read_rectified (GstDepthImport *import, const Side *side, const GstDepthCamera *raw, GError **error)
{
  const gchar *key = key_of (import->root, side, PROJECTION, "P");
  g_autofree gchar *name =
      side->name ? g_strconcat (side->name, "-rectified", nullptr) : g_strdup ("rectified");
  const DkLens *k = &raw->geometry.lens;
  GstDepthCamera camera;
  DkLens *lens = &camera.geometry.lens;
  GstDepthVector p;

  gst_depth_camera_init (&camera);
  camera.depth_scale_m = raw->depth_scale_m;
  /* Drivers with no P fill it with zeros, and some scripts use the key for K [R | t]. */
  if (!gst_depth_import_numbers (import->root, key, 12, &p, nullptr) ||
      !gst_depth_import_projection (&camera, p.v, key, nullptr) ||
      !gst_depth_camera_validate (&camera, nullptr))
    return TRUE;
  gst_depth_pose_invert (camera.geometry.world_from_camera, camera.geometry.world_from_camera);
  if (!side->name && !dk_matrix_is_identity (raw->geometry.world_from_camera) &&
      !place_rectified (import->root, raw, &camera, error))
    return FALSE;
  if (!gst_depth_import_any_size (import->root, lens, error) ||
      !apply_region (import->root, lens, error))
    return FALSE;
  gst_depth_import_add_variant (import, &camera, name);
  if (!side->name)
    gst_depth_import_add_variant (import, raw, "raw");
  if (MAX (MAX (fabs (lens->fx - k->fx), fabs (lens->fy - k->fy)),
           MAX (fabs (lens->cx - k->cx), fabs (lens->cy - k->cy))) > SAME_PINHOLE_PX &&
      !import->caveats[GST_DEPTH_CAVEAT_RECTIFIED])
    gst_depth_import_caveat (
        import, GST_DEPTH_CAVEAT_RECTIFIED,
        "P differs from K, and K is used, which is for raw pictures. For rectified ones, as all "
        "stereo depth is, set camera to %s. Setting it to %s confirms K",
        name, side->name ? side->name : "raw");
  return TRUE;
}

/* Reads a stereo pair as stereoCalibrate() gives it: R and T transform from the first camera's
 * frame to the second's. */
static gboolean
read_pair (GstDepthImport *import, GError **error)
{
  GstDepthNode *root = import->root;

  for (const Side *side = pair; side < pair + 2; side++) {
    GstDepthCamera camera;

    if (!read_camera (root, side, &camera, error) ||
        (side > pair &&
         !gst_depth_import_any_extrinsics (root, camera.geometry.world_from_camera, error)) ||
        !gst_depth_import_add (import, &camera, side->name, error) ||
        !read_rectified (import, side, &camera, error))
      return FALSE;
  }
  gst_depth_import_doubt_unit (import, USUAL_BASELINE_M);
  return TRUE;
}

static gboolean
read_single (GstDepthImport *import, GError **error)
{
  GstDepthNode *root = import->root, *name = gst_depth_node_member (root, "camera_name");
  GstDepthCamera camera;

  if (!name)
    name = gst_depth_node_member (gst_depth_node_member (root, "header"), "frame_id");
  return read_camera (root, &only, &camera, error) &&
         gst_depth_import_add_single (import, &camera, gst_depth_node_text (name), error) &&
         read_rectified (import, &only, &camera, error);
}

gboolean
gst_depth_import_opencv (GstDepthImport *import, GError **error)
{
  GstDepthNode *root = import->root;

  /* The keys k1 and k2 may also be distortion coefficients. */
  if (gst_depth_import_count (root, key_of (root, &pair[0], MATRIX, nullptr)) > 1 &&
      key_of (root, &pair[1], MATRIX, nullptr))
    return read_pair (import, error);
  if (key_of (root, &only, MATRIX, nullptr) || has_named_numbers (root) ||
      (gst_depth_node_member (root, "image_width") && !gst_depth_node_member (root, "fx")))
    return read_single (import, error);
  return TRUE;
}
