/* Presents a cloud as a table of scalar columns, which is what file formats store. */
#pragma once

#include "field.h"

G_BEGIN_DECLS

typedef struct {
  /* The name has no character that any of the formats would need to escape. */
  gchar name[GST_DEPTH_MAX_FIELD_NAME];
  const GstDepthArray *array;
  gsize element, width; /* its index in a row of the array, and that row's length */
  gboolean is_named;    /* whether it has a name such as x or red, and not a number */
  DkType stored_as;
  gdouble origin;       /* an offset that is added to the values */
  gboolean packs_color; /* whether it holds all four colour bytes, packed as in PCL */
} GstDepthColumn;

/* Returns an array of GstDepthColumn, with x, y and z first. A column that would be called
 * @reserved gets "point_" before its name. */
GArray *gst_depth_columns_of (const GstDepthFrame *cloud, const gchar *reserved, GError **error);

/* Returns whether a double is exactly element @i of @array. Only 64-bit integers can fail. */
gboolean gst_depth_double_holds (const GstDepthArray *array, gsize i);

/* These are the powers from 1e0 to 1e15, all of which a double holds exactly. */
extern const gdouble gst_depth_powers_of_ten[16];

/* Stores the column's value for @row at @to, and returns the address after it. */
guint8 *gst_depth_column_store (const GstDepthColumn *column, gsize row, guint8 *to);
/* Prints a value with as few digits as read back exactly. A value that isn't finite is printed as
 * @not_finite, or as nan or inf if that is null. */
void gst_depth_column_print (const GstDepthColumn *column, gsize row, const gchar *not_finite,
                             GString *text);

G_END_DECLS
