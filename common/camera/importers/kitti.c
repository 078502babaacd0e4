/* Reads KITTI's calibrations of rectified pictures, for objects, tracking, odometry or raw data.
 * The world is the lidar's frame if the file has that, and otherwise the first rectified
 * camera's. */
#include "importer.h"

/* @numbers is left empty if no line has a key that matches @pattern. */
static gboolean
read_line (GstDepthImport *import, const gchar *pattern, guint n, GstDepthVector *numbers,
           GError **error)
{
  g_autofree gchar *whole =
      g_strdup_printf ("^[ \\t]*(%s)(?::|[ \\t])[ \\t]*([-+.\\d][^#\\r\\n]*)", pattern);
  g_autoptr (GRegex) line = g_regex_new (whole, G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW,
                                         G_REGEX_MATCH_NEWLINE_ANYCRLF, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  numbers->n = 0;
  if (!g_regex_match (line, import->text, 0, &match))
    return TRUE;
  g_auto (GStrv) parts = g_match_info_fetch_all (match);
  return (gst_depth_scan_numbers (parts[2], numbers) && numbers->n == n) ||
         gst_depth_fail_setting (error, "%s must be %u numbers", parts[1], n);
}

/* KITTI's raw data keeps the lidar's pose in a separate file, beside that of the cameras. */
static gboolean
read_raw_lidar (GstDepthImport *import, GstDepthVector *lidar, GError **error)
{
  g_autofree gchar *folder = g_path_get_dirname (import->path),
                   *path = g_build_filename (folder, "calib_velo_to_cam.txt", nullptr);
  GstDepthVector rotation, translation;
  gsize length;

  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    return TRUE;
  g_autofree gchar *text =
      gst_depth_import_read (path, GST_DEPTH_MAX_CALIBRATION_BYTES, &length, error);
  GstDepthImport beside = { .text = text };
  if (!text || !read_line (&beside, "R", 9, &rotation, error) ||
      !read_line (&beside, "T", 3, &translation, error))
    return gst_depth_fail_in (error, "%s: ", path);
  if (rotation.n == 0 || translation.n == 0)
    return gst_depth_fail_setting (error, "%s: R or T is missing", path);
  gst_depth_pose_from_parts (lidar->v, rotation.v, translation.v);
  lidar->n = 12;
  return TRUE;
}

static gboolean
read_rectified_from_world (GstDepthImport *import, gdouble pose[16], GError **error)
{
  GstDepthVector lidar, rectification;
  gdouble turn[16];

  if (!read_line (import, "Tr_velo_to_cam|Tr_velo_cam|Tr", 12, &lidar, error) ||
      !read_line (import, "R0_rect|R_rect", 9, &rectification, error))
    return FALSE;
  if (lidar.n == 0 && rectification.n)
    return gst_depth_fail_setting (error, "Tr_velo_to_cam is missing");
  if (lidar.n == 0 && (!read_line (import, "R_rect_00", 9, &rectification, error) ||
                       (rectification.n && !read_raw_lidar (import, &lidar, error))))
    return FALSE;
  gst_depth_pose_from_numbers (pose, &lidar);
  if (lidar.n == 0)
    return TRUE;
  if (rectification.n) {
    gst_depth_pose_from_parts (turn, rectification.v, (gdouble[3]){});
    gst_depth_pose_multiply (pose, turn, pose);
  }
  return gst_depth_pose_validate (pose, "R0_rect times Tr_velo_to_cam", error);
}

static gboolean
read_camera (GstDepthImport *import, guint index, const gdouble rectified_from_world[16],
             GError **error)
{
  g_autofree gchar *name = g_strdup_printf ("P%u", index),
                   *keys = g_strdup_printf ("P%u|P_rect_0%u", index, index);
  g_autofree gchar *size_key = g_strdup_printf ("S_rect_0%u", index);
  GstDepthVector projection, size;
  GstDepthCamera camera;
  DkLens *lens = &camera.geometry.lens;
  gdouble *pose = camera.geometry.world_from_camera;

  gst_depth_camera_init (&camera);
  if (!read_line (import, keys, 12, &projection, error) ||
      !read_line (import, size_key, 2, &size, error))
    return FALSE;
  if (projection.n == 0)
    return TRUE;
  if (!gst_depth_import_projection (&camera, projection.v, name, error) ||
      (size.n && !(gst_depth_import_side (size.v[0], size_key, &lens->width, error) &&
                   gst_depth_import_side (size.v[1], size_key, &lens->height, error))))
    return FALSE;
  gst_depth_pose_multiply (pose, pose, rectified_from_world);
  gst_depth_pose_invert (pose, pose);
  return gst_depth_import_add (import, &camera, name, error) ||
         gst_depth_fail_in (error, "%s: ", name);
}

gboolean
gst_depth_import_kitti (GstDepthImport *import, GError **error)
{
  gdouble rectified_from_world[16];

  /* Other tools' files may have the keys p1 and p2 too, but with only one number each. */
  if (!g_regex_match_simple ("(^|\\s)P(_rect_0)?[0-3]:?([ \\t]+[-+.\\d]\\S*){2}", import->text,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return TRUE;
  gboolean ok = read_rectified_from_world (import, rectified_from_world, error);
  for (guint i = 0; i < 4 && ok; i++)
    ok = read_camera (import, i, rectified_from_world, error);
  return ok;
}
