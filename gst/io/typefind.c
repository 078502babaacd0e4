/* Lets decodebin find the files that pointclouddec reads. */
#include "common/formats/filekind.h"
#include "gst/elements.h"

static void
find_type (GstTypeFind *find, gpointer unused)
{
  guint64 length = gst_type_find_get_length (find);
  guint size =
      length ? MIN (length, GST_DEPTH_POINT_FILE_PROBE_BYTES) : GST_DEPTH_POINT_FILE_PROBE_BYTES;
  const guint8 *start = nullptr;

  /* A stream of unknown length may be shorter than the probe, so smaller sizes are tried too. */
  while (size >= 32 && !(start = gst_type_find_peek (find, 0, size)))
    size /= 2;
  if (!start)
    return;

  GstDepthPointFileKind kind = gst_depth_point_file_kind (start, size);
  if (kind == GST_DEPTH_FILE_PLY)
    gst_type_find_suggest_empty_simple (find, GST_TYPE_FIND_MAXIMUM, "application/x-ply");
  else if (kind == GST_DEPTH_FILE_PCD &&
           (memmem (start, size, " x y z", 6) || memmem (start, size, "FIELDS", 6) ||
            memmem (start, size, "fields", 6)))
    gst_type_find_suggest_empty_simple (find, GST_TYPE_FIND_MAXIMUM, "application/x-pcd");
  else if (start[8] == '{' && memmem (start, size, "\"gst-depth-version\"", 19))
    gst_type_find_suggest_empty_simple (find, GST_TYPE_FIND_MAXIMUM, "application/x-depth-frames");
}

gboolean
gst_depth_register_type_finder (GstPlugin *plugin)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (GST_DEPTH_FILE_CAPS);

  return gst_type_find_register (plugin, "point-cloud-files", GST_RANK_PRIMARY, find_type,
                                 "ply,pcd", caps, nullptr, nullptr);
}
