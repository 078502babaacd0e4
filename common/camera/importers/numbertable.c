#include "numbertable.h"
#include "importer.h"

static void
append_row (GArray *cells, gchar *line)
{
  /* Where semicolons or tabs separate the cells, a comma is the decimal sign. */
  if (strpbrk (line, ";\t") && !g_regex_match_simple (",(\\s|$)", line, G_REGEX_RAW, 0))
    g_strdelimit (line, ",", '.');
  /* An empty cell between commas or semicolons keeps its place, unless no number follows it. */
  guint n_empty = 0;
  for (gchar *field; (field = strsep (&line, ",;"));) {
    n_empty += !*g_strstrip (g_strdelimit (field, "\"", ' '));
    for (const gchar *cell; (cell = strsep (&field, " \t"));) {
      gdouble number;

      if (!*cell)
        continue;
      if (!gst_depth_parse_number (cell, &number))
        number = NAN;
      for (; n_empty > 0; n_empty--)
        g_array_append_vals (cells, &(gdouble){ NAN }, 1);
      g_array_append_val (cells, number);
    }
  }
}

gboolean
gst_depth_number_table_parse (GstDepthNumberTable *table, const gchar *text)
{
  g_autofree gchar *copy = g_strdup (text + gst_depth_bom_length (text, strlen (text)));
  gchar *rest = copy;

  *table = (GstDepthNumberTable){ .cells = g_array_new (FALSE, FALSE, sizeof (gdouble)) };
  for (gchar *line; (line = gst_depth_import_next_line (&rest));) {
    guint start = table->cells->len;

    append_row (table->cells, line);
    guint n_cells = table->cells->len - start;
    if (n_cells == 0 ||
        (table->n_rows == 0 && isnan (g_array_index (table->cells, gdouble, start))))
      g_array_set_size (table->cells, start);
    else if (table->n_rows++ > 0 && n_cells != table->n_columns)
      return FALSE;
    else
      table->n_columns = n_cells;
  }
  return table->n_rows > 0;
}

gdouble
gst_depth_number_table_at (const GstDepthNumberTable *table, guint row, guint column)
{
  return g_array_index (table->cells, gdouble, row * table->n_columns + column);
}

void
gst_depth_number_table_clear (GstDepthNumberTable *table)
{
  g_clear_pointer (&table->cells, g_array_unref);
}
