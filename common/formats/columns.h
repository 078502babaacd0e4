/* A cloud as a table of scalars, as file formats want it. */
#pragma once

#include "common/frame/frame.h"

G_BEGIN_DECLS

typedef struct {
  /* Letters, digits and '_' only, so it is plain text anywhere. */
  gchar name[GST_DEPTH_MAX_NAME + 16];
  const GstDepthArray *array;
  gsize element, width; /* in a row of the array */
  gboolean is_named;    /* as a part of it, such as x or red, and not by a number */
  DkType stored_as;
  gdouble origin;       /* is added to the values */
  gboolean packs_color; /* all four bytes, as PCL has them */
} GstDepthColumn;

/* Of GstDepthColumn, with x, y and z first. A column that would be called @reserved gets "point_"
 * before its name. */
GArray *gst_depth_columns_of (const GstDepthFrame *cloud, const gchar *reserved, GError **error);

/* Those that a double holds exactly, as far as anyone needs them. */
extern const gdouble gst_depth_powers_of_ten[16];

/* Returns what follows the value. */
guint8 *gst_depth_column_store (const GstDepthColumn *column, gsize row, guint8 *to);
/* With as few digits as read back exactly. @not_finite may be NULL, for nan and inf. */
void gst_depth_column_print (const GstDepthColumn *column, gsize row, const gchar *not_finite,
                             GString *text);

G_END_DECLS
