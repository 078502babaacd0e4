/* Copies, converts and scans the values of a file's fields, on all threads. It is private to the
 * library. */
#pragma once

#include "reader.h"

G_BEGIN_DECLS

/* A route says which array a field goes to. Its values become (value - origin) * scale. Unless the
 * route is a plain copy, the field must have one value for each point, and the array must hold
 * floats or colours. */
typedef struct {
  GstDepthFileField field;
  const GstDepthArray *array;
  gsize element; /* the first element of the array's row that it fills */
  gdouble origin, scale;
} GstDepthRoute;

/* Appends @route to @routes. A plain copy that continues the previous one is merged with it. */
void gst_depth_routes_add (GArray *routes, const GstDepthRoute *route);
/* Fills the routes' arrays, which are in host memory. Returns the largest float32 rounding error in
 * the first route's array. */
gdouble gst_depth_file_gather (const GstDepthPointFile *file, const GArray *routes);

typedef struct {
  gdouble low, high; /* low is above high if the interval is empty */
} GstDepthInterval;

/* Returns the range of the field's values, leaving out 0 and any whose magnitude exceeds
 * @max_size. */
GstDepthInterval gst_depth_file_find_range (const GstDepthPointFile *file,
                                            const GstDepthFileField *field, gdouble max_size);

G_END_DECLS
