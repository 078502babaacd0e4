#include "table.h"
#include "columns.h"
#include "error.h"

static gboolean
begin_csv (GString *text, const GArray *columns, gchar **kept_header, GError **error)
{
  g_autoptr (GString) header = g_string_new ("time");

  for (guint i = 0; i < columns->len; i++)
    g_string_append_printf (header, ",%s", g_array_index (columns, GstDepthColumn, i).name);
  if (!*kept_header) {
    *kept_header = g_strdup (header->str);
    g_string_append_printf (text, "%s\n", header->str);
  }
  return g_str_equal (*kept_header, header->str) ||
         gst_depth_fail_input (
             error, "a CSV file has one header, but the columns have changed from %s to %s",
             *kept_header, header->str);
}

GstBuffer *
gst_depth_table_encode (const GstDepthFrame *cloud, GstClockTime time, gchar **csv_header,
                        GError **error)
{
  g_autoptr (GArray) list = gst_depth_columns_of (cloud, "time", error);
  g_autoptr (GString) text = g_string_new (NULL);

  if (!list || (csv_header && !begin_csv (text, list, csv_header, error)))
    return NULL;

  const GstDepthColumn *columns = (const GstDepthColumn *) list->data;
  const gchar *missing = csv_header ? "" : "null";
  g_autofree gchar *seconds = GST_CLOCK_TIME_IS_VALID (time)
                                  ? g_strdup_printf ("%" G_GUINT64_FORMAT ".%09u",
                                                     time / GST_SECOND, (guint) (time % GST_SECOND))
                                  : g_strdup (missing);

  for (gsize row = 0; row < columns->array->shape[0]; row++) {
    if (!dk_is_finite (((const DkVec3 *) columns->array->data)[row]))
      continue;
    g_string_append (text, csv_header ? "" : "{\"time\":");
    g_string_append (text, seconds);
    for (guint i = 0; i < list->len; i++) {
      g_string_append_c (text, ',');
      if (!csv_header) {
        g_string_append_c (text, '"');
        g_string_append (text, columns[i].name);
        g_string_append (text, "\":");
      }
      gst_depth_column_print (&columns[i], row, missing, text);
    }
    g_string_append (text, csv_header ? "\n" : "}\n");
  }

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (g_steal_pointer (&text));
  if (g_bytes_get_size (bytes) == 0)
    return gst_buffer_new ();
  /* Or filesink would keep rows back until it has 64 kB of them. */
  GstBuffer *buffer = gst_buffer_new_wrapped_bytes (bytes);
  GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_SYNC_AFTER);
  return buffer;
}
