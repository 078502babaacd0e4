/* Having an element write into an application's memory. */
#pragma once

#include <gst/depth/loan.h>

G_BEGIN_DECLS

/**
 * GstDepthPool:
 *
 * Sets of arrays, called slots, that an element writes its frames to: the input buffers of a
 * network, say. Arrays that a slot doesn't have stay in the element's own memory.
 *
 * A slot is written again only when its last frame is released, and after the streams that were
 * given to gst_depth_view_use_on_stream(). While all slots are held, the element waits.
 */
#define GST_DEPTH_TYPE_POOL (gst_depth_pool_get_type ())
G_DECLARE_FINAL_TYPE (GstDepthPool, gst_depth_pool, GST_DEPTH, POOL, GObject)

/**
 * gst_depth_pool_new:
 *
 * Returns: (transfer full): a pool with no slots
 */
GstDepthPool *gst_depth_pool_new (void);

/**
 * gst_depth_pool_add:
 * @self: a pool
 * @slot: arrays with no gaps that start at multiples of 16 bytes. The pool holds it from now on
 * @stream: (nullable): a CUDA stream whose work so far comes before the first write
 * @error: for arrays that can't be written to
 *
 * Slots are numbered from 0, in the order of these calls.
 *
 * The arrays must be on the element's device, and have the names, types and shapes of its own. They
 * may have more rows, and a batch dimension of 1 in front. Otherwise the element posts an error
 * that says what it needs.
 *
 * Returns: whether it was added
 */
gboolean gst_depth_pool_add (GstDepthPool *self, GstDepthLoan *slot, gpointer stream,
                             GError **error);

/**
 * gst_depth_pool_attach:
 * @self: a pool of at least two slots, since an appsink holds a frame until the next is pulled
 * @sink: an appsink, which holds the pool from now on
 * @error: for too few slots
 *
 * Does what gst_depth_accept_resident() does, and offers the pool to the gst-depth element before
 * @sink. That must put out clouds, grids or tensors, with no tee in between.
 *
 * Returns: whether it was attached
 */
gboolean gst_depth_pool_attach (GstDepthPool *self, GstElement *sink, GError **error);

G_END_DECLS
