/* Writes clouds as the rows of a table that grows: CSV, or lines of JSON. */
#include "table.h"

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

/* Returns the text that comes before each value of a line, and after the last. */
static GStrv
punctuation (const GArray *columns, const gchar *seconds, gboolean csv)
{
  GStrv before = g_new0 (gchar *, columns->len + 2);

  for (guint i = 0; i < columns->len; i++) {
    const gchar *name = g_array_index (columns, GstDepthColumn, i).name, *time = i ? "" : seconds;

    before[i] = csv ? g_strdup_printf ("%s,", time)
                    : g_strdup_printf ("%s%s,\"%s\":", i ? "" : "{\"time\":", time, name);
  }
  before[columns->len] = g_strdup (csv ? "\n" : "}\n");
  return before;
}

GstBuffer *
gst_depth_rows_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud, GstClockTime time,
                      gchar **csv_header, GError **error)
{
  g_autoptr (GArray) columns = gst_depth_columns_of (cloud, "time", error);
  g_autoptr (GString) header = g_string_new (nullptr);

  if (!columns || (csv_header && !begin_csv (header, columns, csv_header, error)))
    return nullptr;

  const gchar *missing = csv_header ? "" : "null";
  g_autofree gchar *seconds = GST_CLOCK_TIME_IS_VALID (time)
                                  ? g_strdup_printf ("%" G_GUINT64_FORMAT ".%09u",
                                                     time / GST_SECOND, (guint) (time % GST_SECOND))
                                  : g_strdup (missing);
  g_auto (GStrv) before = punctuation (columns, seconds, csv_header != nullptr);
  GstDepthLineStyle style = { (const gchar *const *) before, missing };
  g_auto (GstDepthTable) table;

  gst_depth_table_init (&table, columns, FALSE);
  GstBuffer *rows = gst_depth_table_write_lines (&table, writer, header, &style, error);
  /* Without this flag, filesink would hold rows back until it has 64 kB of them. */
  if (rows && gst_buffer_get_size (rows) > 0)
    GST_BUFFER_FLAG_SET (rows, GST_BUFFER_FLAG_SYNC_AFTER);
  return rows;
}
