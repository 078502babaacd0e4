/* Reads extrinsics as OpenCV defines them: they transform from the world to the camera. */
#include "importer.h"

#define FORMS "(vecs?|vectors?|values|matrix|mat|mtx)?"
#define ROTATION "(r|rot|rotation)" FORMS
#define TRANSLATION "(t|trans|translation)" FORMS

gboolean
gst_depth_import_extrinsics (GstDepthNode *mapping, const gchar *rotation_key,
                             const gchar *translation_key, gdouble world_from_camera[16],
                             GError **error)
{
  GstDepthVector rotation, translation;
  const gdouble *r = rotation.v;

  if (gst_depth_node_member (mapping, rotation_key) &&
      gst_depth_import_count (mapping, rotation_key) != 9) {
    if (!gst_depth_import_numbers (mapping, rotation_key, 3, &rotation, nullptr))
      return gst_depth_fail_setting (error, "%s must be a rotation vector or a 3x3 matrix",
                                     rotation_key);
    if (hypot (hypot (r[0], r[1]), r[2]) > 2 * G_PI)
      return gst_depth_fail_setting (
          error, "%s is over a full turn, but must be a rotation vector in radians", rotation_key);
    if (!gst_depth_import_numbers (mapping, translation_key, 3, &translation, error))
      return FALSE;
    gst_depth_pose_from_rotation_vector (world_from_camera, r, translation.v);
  } else if (!gst_depth_import_motion (mapping, rotation_key, translation_key, FALSE,
                                       world_from_camera, error)) {
    return FALSE;
  }
  gst_depth_pose_invert (world_from_camera, world_from_camera);
  return gst_depth_pose_validate (world_from_camera, translation_key, error);
}

gboolean
gst_depth_import_any_extrinsics (GstDepthNode *mapping, gdouble world_from_camera[16],
                                 GError **error)
{
  return gst_depth_import_extrinsics (mapping, gst_depth_import_key (mapping, ROTATION, "R"),
                                      gst_depth_import_key (mapping, TRANSLATION, "T"),
                                      world_from_camera, error);
}

/* A calibration's rvecs and tvecs have an entry for each view of the board. They give the camera a
 * pose only if there was one view. */
static gboolean
has_extrinsics (GstDepthNode *root)
{
  const gchar *translation = gst_depth_import_key (root, TRANSLATION, nullptr);

  return translation && gst_depth_import_key (root, ROTATION, nullptr) &&
         (gst_depth_import_count (root, translation) == 3 ||
          g_ascii_tolower (translation[strlen (translation) - 1]) != 's');
}

static void
note_unread_pose (GstDepthImport *import)
{
  const gchar *key =
      gst_depth_import_key (import->root,
                            "(?!.*(vecs|vectors|parameters|error))"
                            "(.*(rot|transl|transf|extrinsic|pose|position|[rt]vec).*|t|rt)",
                            nullptr);

  if (gst_depth_import_count (import->root, key) >= 3 ||
      (key && fy_node_is_mapping (gst_depth_node_member (import->root, key))))
    gst_depth_import_caveat (
        import, GST_DEPTH_CAVEAT_OTHER,
        "\"%.60s\" is not read, so the camera is at the origin. A pose takes both rvec and tvec",
        key);
}

gboolean
gst_depth_import_add_single (GstDepthImport *import, GstDepthCamera *camera, const gchar *name,
                             GError **error)
{
  GstDepthNode *root = import->root;
  const gchar *matrix = gst_depth_import_key (root, "extrinsics?(matrix|mat)?", "extrinsics");
  gdouble *pose = camera->geometry.world_from_camera, camera_from_world[16];
  GstDepthNode *nested = gst_depth_node_member (root, matrix);
  GstDepthNode *holder =
      nested && fy_node_is_mapping (nested) && has_extrinsics (nested) ? nested : root;

  if (has_extrinsics (holder)) {
    if (!gst_depth_import_any_extrinsics (holder, pose, error))
      return FALSE;
  } else if (gst_depth_import_pose (root, matrix, FALSE, camera_from_world, nullptr)) {
    gst_depth_pose_invert (pose, camera_from_world);
  } else {
    note_unread_pose (import);
  }
  if (!gst_depth_import_add (import, camera, name, error))
    return FALSE;
  gst_depth_import_doubt_unit (import, GST_DEPTH_USUAL_RIG_M);
  return TRUE;
}
