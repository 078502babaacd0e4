/* Reads a bare camera matrix K, as NumPy and other tools print it. It may be padded to 4x4, with a
 * row and a column that carry no information. */
#include "importer.h"

gboolean
gst_depth_import_matrix (GstDepthImport *import, GError **error)
{
  g_autofree gchar *copy = g_strdup (import->text);
  GstDepthVector numbers = {};
  GstDepthCamera camera;
  gchar *rest = copy;

  for (gchar *line; (line = gst_depth_import_next_line (&rest));) {
    line[strcspn (line, "#")] = '\0';
    if (*g_strstrip (g_strdelimit (line, ",;[]", ' ')) && !gst_depth_scan_numbers (line, &numbers))
      return TRUE;
  }
  if (numbers.n == 0)
    return TRUE;
  if (numbers.n != 9 &&
      (numbers.n != 16 || numbers.v[3] != 0 || numbers.v[7] != 0 || numbers.v[11] != 0))
    return gst_depth_fail_setting (
        error, "it has %u numbers, and so is not a rig file or a 3x3 camera matrix", numbers.n);
  gst_depth_camera_init (&camera);
  return gst_depth_import_intrinsics (&camera.geometry.lens, numbers.v, numbers.n == 9 ? 3 : 4,
                                      "the matrix", error) &&
         gst_depth_import_add (import, &camera, nullptr, error);
}
