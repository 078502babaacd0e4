/* The points that go into a file, as records or as text. Private to the library. */
#pragma once

#include "columns.h"
#include "common/util/error.h"
#include "pointfile.h"

G_BEGIN_DECLS

typedef struct {
  GstDepthColumn *columns; /* borrowed */
  guint n_columns;
  guint n_kept;

  /*< private >*/
  guint n_rows, n_blocks;
  guint *kept_before; /* each block of rows, and the end */
} GstDepthTable;

/* Unless it @keeps_holes, only the rows with finite positions are kept. */
void gst_depth_table_init (GstDepthTable *table, GArray *columns, gboolean keeps_holes);
void gst_depth_table_clear (GstDepthTable *table);

/* Of all its records. */
gsize gst_depth_table_bytes (const GstDepthTable *table);
/* Stores records of @n_columns from the @first on. Returns what follows them. */
guint8 *gst_depth_table_pack (const GstDepthTable *table, guint first, guint n_columns, guint8 *to);

/* What surrounds the values of a line. */
typedef struct {
  const gchar *const *before; /* each column, and the line's end */
  const gchar *not_finite;    /* or NULL, for nan and inf */
} GstDepthLineStyle;

/* These return the @header and then the rows. */
GstBuffer *gst_depth_table_write_records (const GstDepthTable *table, GstDepthFileWriter *writer,
                                          const GString *header, GError **error);
GstBuffer *gst_depth_table_write_lines (const GstDepthTable *table, GstDepthFileWriter *writer,
                                        const GString *header, const GstDepthLineStyle *style,
                                        GError **error);
/* Lines of values with spaces between. */
GstBuffer *gst_depth_table_write_ascii (const GstDepthTable *table, GstDepthFileWriter *writer,
                                        const GString *header, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstDepthTable, gst_depth_table_clear)

G_END_DECLS
