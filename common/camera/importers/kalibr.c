/* Reads Kalibr's camchain file. The world is the first camera's frame. */
#include "importer.h"

static gboolean
read_lens (GstDepthNode *entry, DkLens *lens, GError **error)
{
  const gchar *projection = gst_depth_node_text (gst_depth_node_member (entry, "camera_model"));
  DkLensModel model = DK_LENS_NONE;
  GstDepthVector intrinsics, k;

  if (projection && g_ascii_strcasecmp (projection, "pinhole") != 0)
    return gst_depth_fail_setting (error, "camera_model is \"%.60s\", but must be pinhole",
                                   projection);
  if (!gst_depth_import_numbers (entry, "intrinsics", 4, &intrinsics, error))
    return FALSE;
  *lens = (DkLens){
    .fx = intrinsics.v[0], .fy = intrinsics.v[1], .cx = intrinsics.v[2], .cy = intrinsics.v[3]
  };
  return gst_depth_import_size_pair (entry, "resolution", lens, error) &&
         gst_depth_import_model (entry, "distortion_model", &model, error) &&
         gst_depth_import_numbers (entry, "distortion_coeffs", 0, &k, error) &&
         gst_depth_import_distortion (lens, model, k.v, k.n, "distortion_coeffs", error);
}

static gboolean
read_camera_from_imu (GstDepthNode *entry, gdouble pose[16], GError **error)
{
  if (!gst_depth_import_pose (entry, "T_cam_imu|T_imu_cam", FALSE, pose, error))
    return FALSE;
  if (!gst_depth_node_member (entry, "T_cam_imu"))
    gst_depth_pose_invert (pose, pose);
  return TRUE;
}

/* Reads the transform from the frame of the @previous camera to that of this one. */
static gboolean
read_step (GstDepthNode *entry, GstDepthNode *previous, gdouble step[16], GError **error)
{
  gdouble before[16];

  if (gst_depth_node_member (entry, "T_cn_cnm1") ||
      !gst_depth_node_member (entry, "T_cam_imu|T_imu_cam"))
    return gst_depth_import_pose (entry, "T_cn_cnm1", FALSE, step, error);
  if (!read_camera_from_imu (entry, step, error) || !read_camera_from_imu (previous, before, error))
    return FALSE;
  gst_depth_pose_invert (before, before);
  gst_depth_pose_multiply (step, step, before);
  return TRUE;
}

gboolean
gst_depth_import_kalibr (GstDepthImport *import, GError **error)
{
  GstDepthNode *previous = nullptr;
  GstDepthCamera camera;
  gdouble *pose = camera.geometry.world_from_camera, step[16];

  gst_depth_camera_init (&camera);
  for (;;) {
    g_autofree gchar *name = g_strdup_printf ("cam%u", import->cameras->len);
    GstDepthNode *entry = gst_depth_node_member (import->root, name);

    if (!entry)
      return TRUE;
    gst_depth_pose_init (step);
    if (!read_lens (entry, &camera.geometry.lens, error) ||
        (previous && !read_step (entry, previous, step, error)))
      return gst_depth_fail_in (error, "%s: ", name);
    gst_depth_pose_invert (step, step);
    gst_depth_pose_multiply (pose, pose, step);
    if (!gst_depth_import_add (import, &camera, name, error))
      return gst_depth_fail_in (error, "%s: ", name);
    previous = entry;
  }
}
