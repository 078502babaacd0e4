/* Reads OpenCV's FileStorage, and ROS's camera_info, which has the same content and may be a file
 * or a topic dump. Both describe the picture before rectification. */
#include "importer.h"

#define MATRIX "camera_matrix|cameraMatrix|K|camMatrix|mtx|intrinsic_matrix|intrinsics"

static gboolean
read_camera (GstDepthNode *root, const gchar *matrix_keys, const gchar *distortion_keys,
             GstDepthCamera *camera, GError **error)
{
  DkLens *lens = &camera->geometry.lens;
  gdouble fisheye = 0;
  GstDepthVector matrix, k;

  gst_depth_camera_init (camera);
  if (!gst_depth_import_optional (root, "fisheye_model", &fisheye, error))
    return FALSE;
  DkLensModel model = fisheye != 0 ? DK_LENS_KANNALA_BRANDT : DK_LENS_BROWN_CONRADY;
  /* If the distortion coefficients are absent, the file is cut short or has an unknown name for
   * them. This call reports them as missing. */
  if (!gst_depth_node_member (root, distortion_keys))
    return gst_depth_import_number (root, distortion_keys, &fisheye, error);
  return gst_depth_import_size (root, "image_width|width|imageWidth",
                                "image_height|height|imageHeight", lens, error) &&
         gst_depth_import_size_pair (root, "image_size|imageSize|cameraResolution|resolution", lens,
                                     error) &&
         gst_depth_import_depth_scale (root, camera, error) &&
         gst_depth_import_numbers (root, matrix_keys, 9, &matrix, error) &&
         gst_depth_import_intrinsics (lens, matrix.v, 3, matrix_keys, error) &&
         gst_depth_import_model (root, "distortion_model|camera_model|model", &model, error) &&
         gst_depth_import_numbers (root, distortion_keys, 0, &k, error) &&
         (k.n == 0 || k.n >= MIN (4, gst_depth_lens_model_length (model)) ||
          gst_depth_import_numbers (root, distortion_keys, 4, &k, error)) &&
         gst_depth_import_distortion (lens, model, k.v, k.n, distortion_keys, error);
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

/* Reads a stereo pair as stereoCalibrate() gives it: R and T transform from the first camera's
 * frame to the second's. */
static gboolean
read_pair (GstDepthImport *import, GError **error)
{
  GstDepthCamera left, right;
  gdouble *pose = right.geometry.world_from_camera;

  if (!read_camera (import->root, "M1|K1|cameraMatrix1", "D1|distCoeffs1", &left, error) ||
      !read_camera (import->root, "M2|K2|cameraMatrix2", "D2|distCoeffs2", &right, error) ||
      !gst_depth_import_motion (import->root, "R|rotation", "T|translation", FALSE, pose, error))
    return FALSE;
  gst_depth_pose_invert (pose, pose);
  return gst_depth_import_add (import, &left, "left", error) &&
         gst_depth_import_add (import, &right, "right", error);
}

gboolean
gst_depth_import_opencv (GstDepthImport *import, GError **error)
{
  GstDepthNode *root = import->root, *name = gst_depth_node_member (root, "camera_name");
  GstDepthCamera camera;

  if (gst_depth_node_member (root, "M1|K1|cameraMatrix1") &&
      gst_depth_node_member (root, "M2|K2|cameraMatrix2") && !gst_depth_node_member (root, "fx"))
    return read_pair (import, error);
  if (!gst_depth_node_member (root, MATRIX "|image_width"))
    return TRUE;
  if (!name)
    name = gst_depth_node_member (gst_depth_node_member (root, "header"), "frame_id");
  return read_camera (root, MATRIX, GST_DEPTH_DISTORTION_KEYS, &camera, error) &&
         apply_region (root, &camera.geometry.lens, error) &&
         gst_depth_import_add (import, &camera, gst_depth_node_text (name), error);
}
