/* Where an array lies, and what it holds. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GST_DEPTH_HOST:
 *
 * The device of memory that the CPU reads. GPUs count from 0.
 */
#define GST_DEPTH_HOST (-1)

/**
 * GstDepthDataType:
 *
 * The type of an array's elements, in the host's byte order. A bool takes a byte.
 */
typedef enum {
  GST_DEPTH_DATA_TYPE_BOOL,
  GST_DEPTH_DATA_TYPE_UINT8,
  GST_DEPTH_DATA_TYPE_INT8,
  GST_DEPTH_DATA_TYPE_UINT16,
  GST_DEPTH_DATA_TYPE_INT16,
  GST_DEPTH_DATA_TYPE_FLOAT16,
  GST_DEPTH_DATA_TYPE_UINT32,
  GST_DEPTH_DATA_TYPE_INT32,
  GST_DEPTH_DATA_TYPE_FLOAT32,
  GST_DEPTH_DATA_TYPE_UINT64,
  GST_DEPTH_DATA_TYPE_INT64,
  GST_DEPTH_DATA_TYPE_FLOAT64,
} GstDepthDataType;

typedef struct _GstDepthTensor GstDepthTensor;

/**
 * GstDepthTensor:
 * @data: the first element
 * @device: the number of the GPU that @data is on, or %GST_DEPTH_HOST
 * @type: of the elements
 * @n_dims: 1 to 4
 * @shape: the last dimension is the fastest
 * @stride: bytes from one row, along the first dimension, to the next. Only an image's rows can
 *   have gaps. In a tensor that you fill in, 0 means that they have none
 * @count: (type gpointer): %NULL, unless the tensor came with %GST_DEPTH_ACCESS_BOUNDED and its
 *   size varies. Then this points, on @device, at the true extent of dimension @counted_dim, and
 *   the elements are packed as if @shape said so
 * @counted_dim: see @count
 *
 * Describes an array. It owns nothing.
 */
struct _GstDepthTensor {
  gpointer data;
  gint device;
  GstDepthDataType type;
  guint n_dims;
  guint shape[4];
  gsize stride;
  const guint32 *count;
  guint counted_dim;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
};

G_END_DECLS
