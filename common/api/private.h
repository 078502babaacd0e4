/* What the public objects share with each other and with the engine. */
#pragma once

#include "common/frame/kinds.h"
#include "common/util/error.h"

#include <gst/depth/depth.h>

G_BEGIN_DECLS

/* What kernels may assume of a frame's arrays, for their vector loads and stores. */
#define GST_DEPTH_VECTOR_ALIGNMENT 16

/* tensor.c */

/* Bytes in a row, without any gap. */
gsize gst_depth_tensor_row_bytes (const GstDepthTensor *tensor);
/* Bytes from its first element to the end of its last. */
gsize gst_depth_tensor_span (const GstDepthTensor *tensor);
/* Of an array with no gaps. It has no data yet. */
GstDepthTensor gst_depth_tensor_like (const GstDepthArray *array);
/* As "F32 [100,3]". */
gchar *gst_depth_tensor_describe (const GstDepthTensor *tensor);
/* The error calls it @name. */
gboolean gst_depth_tensor_validate (const GstDepthTensor *tensor, const gchar *name,
                                    GError **error);

/* image.c */

/* An image's tensor, with no data, and where that is in the @buffer. */
gboolean gst_depth_image_to_tensor (GstCaps *caps, GstBuffer *buffer, GstDepthTensor *tensor,
                                    gsize *offset, GError **error);
/* Its caps, or NULL if it isn't an image. */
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
/* Fails unless all arrays have no gaps, and start at multiples of @alignment. */
gboolean gst_depth_loan_check_dense (GstDepthLoan *loan, gsize alignment, GError **error);
/* Closes the loan. Returns empty memory on its device that is ready after the work on @stream. */
GstMemory *gst_depth_loan_begin (GstDepthLoan *loan, gpointer stream, GError **error);
/* Extends @base by the loan's arrays, and says in @offsets where each is. */
GstMemory *gst_depth_loan_extend (GstDepthLoan *loan, GstMemory *base, gsize *offsets,
                                  gpointer user_data, GDestroyNotify notify);

/* pool.c */

typedef struct GstDepthSlot GstDepthSlot;

/* Waits for a free slot. NULL if @src_pad is flushing. */
GstDepthSlot *gst_depth_pool_take (GstDepthPool *pool, GstPad *src_pad);
gboolean gst_depth_slot_has (GstDepthSlot *slot, const gchar *name);
/* Takes @slot. Returns memory for @frame: @own_size bytes, and then the slot's arrays, for which it
 * sets @offsets. */
GstMemory *gst_depth_slot_to_memory (GstDepthSlot *slot, DkDevice *device,
                                     const GstDepthFrame *frame, gsize own_size, gsize *offsets,
                                     GError **error);
/* The number of the slot that @memory was made of, or -1. */
gint gst_depth_memory_slot (GstMemory *memory);

/* sink.c */

void gst_depth_sink_offer (GstElement *sink, GstDepthPool *pool);
/* The pool that an answered query offers, with a reference; or NULL. */
GstDepthPool *gst_depth_sink_find_pool (GstQuery *allocation);

G_END_DECLS
