/* Writes a cloud's points as binary records or as lines of text. It is private to the library. */
#pragma once

#include "columns.h"
#include "common/util/error.h"
#include "neighbors.h"
#include "pointfile.h"

G_BEGIN_DECLS

typedef struct {
  GstDepthColumn *columns; /* borrowed */
  guint n_columns;
  guint n_kept;

  /*< private >*/
  guint n_rows, n_blocks;
  guint *kept_before; /* the number of kept rows before each block, and then the total */
  GstDepthRenumbered renumbered;
} GstDepthTable;

/* Unless @keeps_holes is set, only the rows with finite positions are kept, and neighbours are
 * renumbered to suit. */
void gst_depth_table_init (GstDepthTable *table, GArray *columns, gboolean keeps_holes);
void gst_depth_table_clear (GstDepthTable *table);

/* Returns the total size of the table's records. */
gsize gst_depth_table_bytes (const GstDepthTable *table);
/* Stores records of @n_columns columns, starting with column @first. Returns the address after the
 * last record. */
guint8 *gst_depth_table_pack (const GstDepthTable *table, guint first, guint n_columns, guint8 *to);

/* A line style gives the text around the values of a line. */
typedef struct {
  const gchar *const *before; /* the text before each column, and then the line's ending */
  const gchar *not_finite;    /* or NULL, for nan and inf */
} GstDepthLineStyle;

/* These return a buffer with the @header and then the rows. */
GstBuffer *gst_depth_table_write_records (const GstDepthTable *table, GstDepthFileWriter *writer,
                                          const GString *header, GError **error);
GstBuffer *gst_depth_table_write_lines (const GstDepthTable *table, GstDepthFileWriter *writer,
                                        const GString *header, const GstDepthLineStyle *style,
                                        GError **error);
/* Writes lines whose values are separated by spaces. */
GstBuffer *gst_depth_table_write_ascii (const GstDepthTable *table, GstDepthFileWriter *writer,
                                        const GString *header, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstDepthTable, gst_depth_table_clear)

G_END_DECLS
