/* Lending an application's memory to a pipeline. */
#pragma once

#include <gst/depth/tensor.h>

G_BEGIN_DECLS

/**
 * GstDepthLoan:
 *
 * Named arrays in your own memory, all on one device. Add them, from one thread, and then make a
 * buffer of them or give them to a #GstDepthPool. After that no more can be added.
 *
 * The arrays are given back once the loan and all buffers made of it are released, and the device
 * has finished with them. That may be on any thread, which waits for the device if need be.
 */
#define GST_DEPTH_TYPE_LOAN (gst_depth_loan_get_type ())
G_DECLARE_FINAL_TYPE (GstDepthLoan, gst_depth_loan, GST_DEPTH, LOAN, GObject)

/**
 * gst_depth_loan_new:
 *
 * Returns: (transfer full): a loan with no arrays
 */
GstDepthLoan *gst_depth_loan_new (void);

/**
 * gst_depth_loan_add: (skip)
 * @self: a loan
 * @name: of the array, such as "position". An image's doesn't matter
 * @tensor: describes it
 * @user_data: for @give_back
 * @give_back: (nullable): is called exactly once, at once if this fails
 * @error: for a tensor that makes no sense, or isn't on the device that it names
 *
 * Returns: whether it was added
 */
gboolean gst_depth_loan_add (GstDepthLoan *self, const gchar *name, const GstDepthTensor *tensor,
                             gpointer user_data, GDestroyNotify give_back, GError **error);

/**
 * gst_depth_loan_add_dlpack:
 * @self: a loan
 * @name: as for gst_depth_loan_add()
 * @managed: (not nullable): a `DLManagedTensor`, whose deleter gives it back
 * @error: as for gst_depth_loan_add()
 *
 * Returns: whether it was added
 */
gboolean gst_depth_loan_add_dlpack (GstDepthLoan *self, const gchar *name, gpointer managed,
                                    GError **error);

/**
 * gst_depth_loan_to_image:
 * @self: a loan of one array. Depth is uint16 [height, width] in steps or float32 in metres, and a
 *   picture is uint8 [height, width], or [height, width, 3 or 4] for RGB or RGBA
 * @stream: (nullable): the CUDA stream on which the array is being written
 * @caps: (out) (optional): the buffer's caps, with a frame rate of 0/1
 * @error: for any other array
 *
 * Elements read the buffer after the work that is on @stream now. The host doesn't wait.
 *
 * Returns: (transfer full): a buffer of read-only memory with no timestamp, or %NULL
 */
GstBuffer *gst_depth_loan_to_image (GstDepthLoan *self, gpointer stream, GstCaps **caps,
                                    GError **error);

/**
 * gst_depth_loan_to_cloud:
 * @self: a loan of "position", float32 [N, 3], and any other arrays of N rows. They have no gaps,
 *   and on a GPU they start at multiples of 16 bytes
 * @origin: (nullable) (array fixed-size=3): where in the world the positions count from
 * @stream: (nullable): as for gst_depth_loan_to_image()
 * @caps: (out) (optional): the buffer's caps
 * @error: for arrays that aren't a cloud
 *
 * Returns: (transfer full): a resident frame with no timestamp, or %NULL
 */
GstBuffer *gst_depth_loan_to_cloud (GstDepthLoan *self, const gdouble *origin, gpointer stream,
                                    GstCaps **caps, GError **error);

G_END_DECLS
