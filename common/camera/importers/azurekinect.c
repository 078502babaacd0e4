/* Reads the Azure Kinect's factory calibration. Its intrinsics describe each whole sensor, in
 * fractions of the sensor's sides, measured from its corner. The narrow depth modes and the 16:9
 * colour modes show only a part of the sensor. */
#include "importer.h"

static gboolean
read_camera (GstDepthImport *import, GstDepthNode *entry, gboolean is_depth, GError **error)
{
  static const guint crops[2][4] = { { 0, 384, 4096, 2304 }, { 192, 180, 640, 576 } };
  GstDepthNode *intrinsics = gst_depth_node_member (entry, "Intrinsics");
  GstDepthCamera camera;
  DkLens *lens = &camera.geometry.lens;
  gdouble *pose = camera.geometry.world_from_camera;
  DkLensModel model = DK_LENS_BROWN_CONRADY;
  GstDepthVector parameters;
  const gdouble *p = parameters.v; /* cx cy fx fy k1 k2 k3 k4 k5 k6 codx cody p2 p1 */

  gst_depth_camera_init (&camera);
  if (!gst_depth_import_size (entry, "SensorWidth", "SensorHeight", lens, error) ||
      !gst_depth_import_model (intrinsics, "ModelType", &model, error) ||
      !gst_depth_import_numbers (intrinsics, "ModelParameters", 14, &parameters, error) ||
      !gst_depth_import_motion (gst_depth_node_member (entry, "Rt"), "Rotation", "Translation",
                                FALSE, pose, error))
    return FALSE;
  if (p[10] != 0 || p[11] != 0)
    return gst_depth_fail_setting (
        error, "ModelParameters has a centre of distortion, which no lens model here has");

  if (!is_depth && lens->width == 0)
    return gst_depth_fail_setting (error, "SensorWidth and SensorHeight are missing");

  /* Early devices were calibrated in the 16:9 part alone. */
  gboolean wide = !is_depth && lens->width * 9 == lens->height * 16;
  gdouble width = is_depth ? 1024 : 4096, height = is_depth ? 1024 : 3072,
          seen = wide ? crops[0][3] : height;
  *lens = (DkLens){ (guint32) width, (guint32) height,   p[2] * width,
                    p[3] * seen,     p[0] * width - 0.5, p[1] * seen + (height - seen) / 2 - 0.5 };
  memcpy (camera.crop, crops[is_depth], sizeof camera.crop);
  gst_depth_pose_invert (pose, pose);
  return gst_depth_import_distortion (
             lens, model, (gdouble[]){ p[4], p[5], p[13], p[12], p[6], p[7], p[8], p[9] }, 8,
             "ModelParameters", error) &&
         gst_depth_import_add (import, &camera, is_depth ? "depth" : "color", error);
}

gboolean
gst_depth_import_azure_kinect (GstDepthImport *import, GError **error)
{
  static const gchar *const purposes[] = { "CALIBRATION_CameraPurposeDepth",
                                           "CALIBRATION_CameraPurposePhotoVideo" };
  GstDepthNode *list = gst_depth_node_member (
                   gst_depth_node_member (import->root, "CalibrationInformation"), "Cameras"),
               *entry;

  for (guint i = 0; list && i < G_N_ELEMENTS (purposes); i++) {
    for (gpointer iterator = nullptr; (entry = fy_node_sequence_iterate (list, &iterator));) {
      const gchar *purpose = gst_depth_node_text (gst_depth_node_member (entry, "Purpose"));

      if (purpose && g_ascii_strcasecmp (purpose, purposes[i]) == 0 &&
          !read_camera (import, entry, i == 0, error))
        return gst_depth_fail_in (error, "%s: ", purpose);
    }
  }
  return TRUE;
}
