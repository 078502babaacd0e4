/* A cloud as a table of scalars, as file formats want it. */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME +
             16]; /* letters, digits and '_' only, so it is plain text anywhere */
  const GstDepthArray *array;
  gsize element, width; /* in a row of the array */
} GstDepthColumn;

/* Of GstDepthColumn, with x, y and z first. A column that would be called @reserved gets "point_"
 * before its name. */
GArray *gst_depth_columns_of (const GstDepthFrame *cloud, const gchar *reserved, GError **error);

G_END_DECLS
