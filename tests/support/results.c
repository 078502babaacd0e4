#include "test.h"

const guint8 *
buffer_bytes (GstBuffer *buffer)
{
  gpointer bytes;
  gsize size;

  gst_buffer_extract_dup (buffer, 0, G_MAXSSIZE, &bytes, &size);
  return keep (bytes, g_free);
}

static void
free_frame (gpointer frame)
{
  gst_depth_frame_clear (frame);
  g_free (frame);
}

const GstDepthFrame *
parse_frame (GstBuffer *buffer)
{
  GstDepthFrame *frame = keep (g_new (GstDepthFrame, 1), free_frame);
  g_autoptr (GError) error = nullptr;
  GstDepthTimes times;

  g_assert_nonnull (buffer);
  gst_depth_safetensors_parse (buffer_bytes (buffer), gst_buffer_get_size (buffer),
                               GST_DEPTH_POINTS, frame, &times, &error);
  g_assert_no_error (error);
  return frame;
}

gconstpointer
array_of (const GstDepthFrame *frame, const gchar *name, DkType type, guint width)
{
  const GstDepthArray *array = gst_depth_frame_find (frame, name);

  if (!gst_depth_array_is (array, type, width))
    g_error ("the frame has no array \"%s\" of that type and width", name);
  return array->data;
}

guint
rows_of (const GstDepthFrame *frame, const gchar *name)
{
  g_assert_nonnull (gst_depth_frame_find (frame, name));
  return gst_depth_frame_find (frame, name)->shape[0];
}

void
assert_same_bytes (GstBuffer *a, GstBuffer *b)
{
  g_assert_cmpmem (buffer_bytes (a), gst_buffer_get_size (a), buffer_bytes (b),
                   gst_buffer_get_size (b));
}

GstBuffer *
read_file (const gchar *path)
{
  gchar *bytes;
  gsize size;

  g_assert_true (g_file_get_contents (path, &bytes, &size, nullptr));
  return keep (gst_buffer_new_wrapped (bytes, size), (GDestroyNotify) gst_mini_object_unref);
}

guint
counter_of (GstBuffer *frame, const gchar *name)
{
  const guint8 *file = buffer_bytes (frame);
  const gchar *key = text ("\"%s\":\"", name),
              *header = text ("%.*s", (gint) GST_READ_UINT64_LE (file), file + 8);

  assert_contains (header, key);
  return g_ascii_strtoull (strstr (header, key) + strlen (key), nullptr, 10);
}

guint64
stat_of (const GstStructure *stats, const gchar *field)
{
  g_auto (GValue) number = G_VALUE_INIT;

  if (!gst_structure_has_field (stats, field))
    g_error ("%s is not in %s", field, gst_structure_to_string (stats));
  g_assert_true (g_value_transform (gst_structure_get_value (stats, field),
                                    g_value_init (&number, G_TYPE_UINT64)));
  return g_value_get_uint64 (&number);
}

gdouble
stat_at (const GstStructure *stats, const gchar *field, guint index)
{
  const GValue *item = gst_value_array_get_value (gst_structure_get_value (stats, field), index);
  g_auto (GValue) number = G_VALUE_INIT;

  if (G_VALUE_HOLDS_BOOLEAN (item))
    return g_value_get_boolean (item);
  g_assert_true (g_value_transform (item, g_value_init (&number, G_TYPE_DOUBLE)));
  return g_value_get_double (&number);
}
