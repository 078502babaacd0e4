#include "importer.h"

#include <errno.h>
#include <glib/gstdio.h>

#define MAX_FILE_CAMERAS 10000

gboolean
gst_depth_import_add_viewpoint (GstDepthImport *import, GstDepthCamera *camera, const gchar *name,
                                GError **error)
{
  g_autofree gchar *valid = g_utf8_make_valid (name ? name : "", -1);
  const gchar *end = valid + strlen (valid),
              *start = end - MIN (end - valid, GST_DEPTH_MAX_NAME - 1);

  if (import->cameras->len == MAX_FILE_CAMERAS)
    return gst_depth_fail_setting (error, "it has more than %d cameras", MAX_FILE_CAMERAS);
  g_strlcpy (camera->name, start == valid ? start : g_utf8_find_next_char (start - 1, nullptr),
             sizeof camera->name);
  g_array_append_vals (import->cameras, camera, 1);
  return TRUE;
}

gboolean
gst_depth_import_add (GstDepthImport *import, GstDepthCamera *camera, const gchar *name,
                      GError **error)
{
  GstDepthCamera fitted = *camera;

  return (camera->fov_deg == 0 || gst_depth_camera_fit (&fitted, 1000, 1000, error)) &&
         gst_depth_camera_validate (&fitted, error) &&
         gst_depth_import_add_viewpoint (import, camera, name, error);
}

void
gst_depth_import_add_variant (GstDepthImport *import, const GstDepthCamera *camera,
                              const gchar *name)
{
  GstDepthCamera variant = *camera;

  g_strlcpy (variant.name, name, sizeof variant.name);
  g_array_append_val (import->variants, variant);
}

void
gst_depth_import_caveat (GstDepthImport *import, GstDepthCaveat kind, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autofree gchar *before = g_steal_pointer (&import->caveats[kind]);
  import->caveats[kind] = !before ? g_strdup_printf ("calibration %s: %s", import->path, text)
                          : strstr (before, text) ? g_strdup (before)
                                                  : g_strdup_printf ("%s; %s", before, text);
}

void
gst_depth_import_doubt_unit (GstDepthImport *import, gdouble usual_m)
{
  gdouble farthest = 0;

  for (guint i = 0; i < import->cameras->len; i++) {
    const gdouble *pose =
        g_array_index (import->cameras, GstDepthCamera, i).geometry.world_from_camera;

    farthest = MAX (farthest, hypot (hypot (pose[3], pose[7]), pose[11]));
  }
  if (farthest > usual_m)
    gst_depth_import_caveat (import, GST_DEPTH_CAVEAT_UNIT,
                             "it states no unit of length, and in metres a camera is %.0f m from "
                             "the origin. gst-depth-rig --unit states one, such as mm",
                             farthest);
}

gchar *
gst_depth_import_read (const gchar *path, gsize max_bytes, gsize *length, GError **error)
{
  g_autoptr (GError) cause = nullptr;
  GStatBuf status;
  gchar *text = nullptr;

  if (g_stat (path, &status) != 0)
    (void) gst_depth_fail (error, RESOURCE, NOT_FOUND, "%s", g_strerror (errno));
  else if (!S_ISREG (status.st_mode) || (gsize) status.st_size > max_bytes)
    (void) gst_depth_fail (error, RESOURCE, READ, "it must be a regular file of at most %zu MiB",
                           max_bytes >> 20);
  else if (!g_file_get_contents (path, &text, length, &cause))
    (void) gst_depth_fail (error, RESOURCE, OPEN_READ, "%s", cause->message);
  return text;
}

gchar *
gst_depth_import_next_line (gchar **rest)
{
  while (*rest) {
    gchar *line = strsep (rest, "\r\n");

    if (*g_strstrip (line) && *line != '#')
      return line;
  }
  return nullptr;
}
