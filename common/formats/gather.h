/* Passes over the values of a file's fields, on all threads. Private to the library. */
#pragma once

#include "reader.h"

G_BEGIN_DECLS

/* Where a field goes. Its values become (value - origin) * scale. Unless that leaves them as they
 * are, the field has one, and the array is of floats or of colours. */
typedef struct {
  GstDepthFileField field;
  const GstDepthArray *array;
  gsize element; /* the first of the array's row that it fills */
  gdouble origin, scale;
} GstDepthRoute;

/* Appends to an array of them. A copy that carries on from the last becomes one with it. */
void gst_depth_routes_add (GArray *routes, const GstDepthRoute *route);
/* Fills arrays in host memory. Returns the most that float32 has moved a value of the first. */
gdouble gst_depth_file_gather (const GstDepthPointFile *file, const GArray *routes);

typedef struct {
  gdouble low, high; /* the wrong way round, if it is empty */
} GstDepthInterval;

/* Of the values that aren't 0, and are at most @max_size from it. */
GstDepthInterval gst_depth_file_find_range (const GstDepthPointFile *file,
                                            const GstDepthFileField *field, gdouble max_size);

G_END_DECLS
