/* Describes an array by its name, type and shape. */
#pragma once

#include "common/camera/camera.h"
#include "kernels/core/types.h"

G_BEGIN_DECLS

constexpr guint GST_DEPTH_MAX_DIMS = 4;
/* The arrays that we lay out on a device start at multiples of so many bytes. */
constexpr gsize GST_DEPTH_ARRAY_ALIGNMENT = 256;
constexpr gint GST_DEPTH_UNCOUNTED = -1;

/* Types have the names that safetensors gives them. Parsing takes any letter case. */
const gchar *gst_depth_type_name (DkType type);
gboolean gst_depth_type_parse (const gchar *name, DkType *type);

/* An array is dense, with its last dimension fastest. */
typedef struct {
  gchar name[GST_DEPTH_MAX_NAME];
  DkType type;
  guint n_dims;
  guint shape[GST_DEPTH_MAX_DIMS];
  /* If this is one of the frame's counters, shape[counted_dim] is only a bound on its value. */
  gint counter;
  guint counted_dim;
  gpointer data;
  gboolean indexes_reference; /* It is "neighbors", and holds rows of another cloud. */
} GstDepthArray;

/* Returns whether @array, which may be null, has that type and so many elements in a row. */
gboolean gst_depth_array_is (const GstDepthArray *array, DkType type, guint width);
/* Makes the shape exact, from the values of the frame's counters. */
void gst_depth_array_trim (GstDepthArray *array, const guint32 *counts);
/* Returns the number of elements in a row. */
gsize gst_depth_array_width (const GstDepthArray *array);
gsize gst_depth_array_bytes (const GstDepthArray *array);
/* Returns its bytes, rounded up to where the next array on a device may start. */
gsize gst_depth_array_padded_bytes (const GstDepthArray *array);

G_END_DECLS
