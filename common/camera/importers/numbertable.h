/* Reads a table of numbers, as MATLAB, NumPy or a spreadsheet saves it. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint n_rows, n_columns;
  GArray *cells; /* of gdouble, row by row; NaN for a cell that is not a number */
} GstDepthNumberTable;

/* Fills @table, which the caller clears in any case. It skips a title or a header above the first
 * row of numbers. Returns FALSE if there are no rows, or if they differ in length. */
gboolean gst_depth_number_table_parse (GstDepthNumberTable *table, const gchar *text);
gdouble gst_depth_number_table_at (const GstDepthNumberTable *table, guint row, guint column);
void gst_depth_number_table_clear (GstDepthNumberTable *table);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstDepthNumberTable, gst_depth_number_table_clear)

G_END_DECLS
