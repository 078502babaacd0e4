/* Reads Open3D's PinholeCameraIntrinsic, PinholeCameraParameters and PinholeCameraTrajectory. Their
 * matrices are column-major. */
#include "importer.h"

static gboolean
read_camera (GstDepthImport *import, GstDepthNode *entry, GError **error)
{
  GstDepthNode *inner = gst_depth_node_member (entry, "intrinsic"),
               *intrinsic = inner ? inner : entry;
  GstDepthCamera camera;
  gdouble *pose = camera.geometry.world_from_camera;
  GstDepthVector matrix;

  gst_depth_camera_init (&camera);
  if (!gst_depth_import_size (intrinsic, "width", "height", &camera.geometry.lens, error) ||
      !gst_depth_import_numbers (intrinsic, "intrinsic_matrix", 9, &matrix, error) ||
      !gst_depth_import_intrinsics (&camera.geometry.lens, matrix.v, 3, "intrinsic_matrix",
                                    error) ||
      !gst_depth_import_depth_scale (intrinsic, &camera, error) ||
      (inner && !gst_depth_import_pose (entry, "extrinsic", TRUE, pose, error)))
    return FALSE;
  gst_depth_pose_invert (pose, pose);
  return intrinsic == import->root ? gst_depth_import_add_single (import, &camera, nullptr, error)
                                   : gst_depth_import_add (import, &camera, nullptr, error);
}

gboolean
gst_depth_import_open3d (GstDepthImport *import, GError **error)
{
  GstDepthNode *root = import->root, *list = gst_depth_node_member (root, "parameters"), *entry;
  GstDepthNode *matrix = gst_depth_node_member (root, "intrinsic_matrix");
  gpointer iterator = nullptr;

  /* Some OpenCV files have the key intrinsic_matrix too, but there it is a mapping, or comes with
   * distortion coefficients. */
  if ((matrix && fy_node_is_sequence (matrix) &&
       !gst_depth_import_key (root, GST_DEPTH_DISTORTION_SPELLINGS, nullptr)) ||
      gst_depth_node_member (gst_depth_node_member (root, "intrinsic"), "intrinsic_matrix"))
    return read_camera (import, root, error);
  while (list && (entry = fy_node_sequence_iterate (list, &iterator)))
    if (!read_camera (import, entry, error))
      return gst_depth_fail_in (error, "parameters %u: ", import->cameras->len);
  return TRUE;
}
