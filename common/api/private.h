/* Declares the internals that the objects of the public API share with each other. */
#pragma once

#include "common/frame/kinds.h"
#include "common/memory/appallocator.h"
#include "common/util/error.h"

#include <gst/depth/depth.h>

G_BEGIN_DECLS

/* Kernels may assume that a frame's arrays have this alignment, for vector loads and stores. */
#define GST_DEPTH_VECTOR_ALIGNMENT 16

/* tensor.c */

/* Returns the bytes in a row, without any padding. */
gsize gst_depth_tensor_row_bytes (const GstDepthTensor *tensor);
/* Returns the bytes from the tensor's first element to the end of its last. */
gsize gst_depth_tensor_span (const GstDepthTensor *tensor);
/* Returns a dense tensor with the type and shape of @array, and no data yet. */
GstDepthTensor gst_depth_tensor_like (const GstDepthArray *array);
/* Returns the type and shape as text, such as "F32 [100,3]". */
gchar *gst_depth_tensor_describe (const GstDepthTensor *tensor);
/* Checks a tensor from an application. The error refers to it as @name. */
gboolean gst_depth_tensor_validate (const GstDepthTensor *tensor, const gchar *name,
                                    GError **error);

/* image.c */

/* Describes the image in @buffer as a @tensor with no data, and sets @offset to where it starts. */
gboolean gst_depth_image_to_tensor (GstCaps *caps, GstBuffer *buffer, GstDepthTensor *tensor,
                                    gsize *offset, GError **error);
/* Returns the video caps for @tensor, or fails if it isn't an image. */
GstCaps *gst_depth_image_caps (const GstDepthTensor *tensor, GError **error);

/* loan.c */

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME];
  GstDepthTensor tensor; /* with its stride set */
  gpointer user_data;
  GDestroyNotify give_back;
} GstDepthLent;

struct _GstDepthLoan {
  GObject parent;
  DkDevice *device;
  gboolean in_use;
  guint n_arrays;
  GstDepthLent arrays[GST_DEPTH_MAX_ARRAYS];
};

const GstDepthLent *gst_depth_loan_find (GstDepthLoan *loan, const gchar *name);
/* Fails unless every array has no padding between rows, and starts at a multiple of @alignment. */
gboolean gst_depth_loan_check_dense (GstDepthLoan *loan, gsize alignment, GError **error);
/* Closes the loan to further arrays. Returns empty memory on the loan's device, which becomes ready
 * after the work that is queued on @stream. */
GstMemory *gst_depth_loan_begin (GstDepthLoan *loan, gpointer stream, GError **error);
/* Extends @base by the loan's arrays, and says in @offsets where each is. */
GstMemory *gst_depth_loan_extend (GstDepthLoan *loan, GstMemory *base, gsize *offsets,
                                  gpointer user_data, GDestroyNotify notify);

/* pool.c */

/* Returns the number of the slot that @memory was made of, or -1. */
gint gst_depth_memory_slot (GstMemory *memory);

/* sink.c */

/* Makes @sink ask for resident frames, and offer @allocator unless that is null. */
void gst_depth_sink_offer (GstElement *sink, GstDepthAppAllocator *allocator);

G_END_DECLS
