/* Reading what a pipeline puts out. */
#pragma once

#include <gst/depth/tensor.h>

G_BEGIN_DECLS

/**
 * gst_depth_accept_resident:
 * @sink: an appsink, or another element with a pad named "sink"
 *
 * Lets the gst-depth element before @sink leave its output where it computed it. Call this before
 * the pipeline starts. Caps with the feature `memory:DepthDevice` demand the same.
 */
void gst_depth_accept_resident (GstElement *sink);

/**
 * GstDepthAccess:
 * @GST_DEPTH_ACCESS_HOST: For the CPU. Waits for the frame, and copies an array that is on a GPU
 * @GST_DEPTH_ACCESS_DEVICE: Where it lies, with its exact shape. If the array's size depends on the
 *   data, this waits for the frame
 * @GST_DEPTH_ACCESS_BOUNDED: Where it lies, and never waits. If the array's size depends on the
 *   data, the shape is a bound and #GstDepthTensor.count says the rest
 *
 * How to get at an array.
 */
typedef enum {
  GST_DEPTH_ACCESS_HOST,
  GST_DEPTH_ACCESS_DEVICE,
  GST_DEPTH_ACCESS_BOUNDED,
} GstDepthAccess;

/**
 * GstDepthView:
 *
 * The arrays of a point cloud, a voxel grid, a set of tensors or an image, for reading.
 *
 * They stay valid and unchanged for as long as the view lives, even after the pipeline is gone.
 * Any thread may use or release a view.
 */
#define GST_DEPTH_TYPE_VIEW (gst_depth_view_get_type ())
G_DECLARE_FINAL_TYPE (GstDepthView, gst_depth_view, GST_DEPTH, VIEW, GObject)

/**
 * gst_depth_view_new:
 * @sample: a frame in either form, or video of gray, packed RGB or float depth pixels
 * @error: for a sample that is none of those
 *
 * For a resident frame, this neither waits nor copies.
 *
 * Returns: (transfer full): a view that holds @sample, or %NULL
 */
GstDepthView *gst_depth_view_new (GstSample *sample, GError **error);

/**
 * gst_depth_view_get_device:
 * @self: a view
 *
 * Returns: the number of the GPU that the arrays lie on, or %GST_DEPTH_HOST
 */
gint gst_depth_view_get_device (GstDepthView *self);

/**
 * gst_depth_view_get_names:
 * @self: a view
 *
 * Returns: (transfer none) (array zero-terminated=1): the arrays' names. Video has one, "image"
 */
const gchar *const *gst_depth_view_get_names (GstDepthView *self);

/**
 * gst_depth_view_map:
 * @self: a view
 * @name: of an array
 * @access: how to get at it
 * @tensor: (out caller-allocates): the array, which is good while @self lives
 * @error: for an unknown name, or a device that failed
 *
 * There is no unmap. Memory on a GPU may still be being written: read it on a stream that was given
 * to gst_depth_view_use_on_stream().
 *
 * Returns: whether @tensor was set
 */
gboolean gst_depth_view_map (GstDepthView *self, const gchar *name, GstDepthAccess access,
                             GstDepthTensor *tensor, GError **error);

/**
 * gst_depth_view_copy_array:
 * @self: a view
 * @name: of an array
 * @access: %GST_DEPTH_ACCESS_HOST for a copy on the host, or %GST_DEPTH_ACCESS_DEVICE for one where
 *   the array lies
 * @error: as for gst_depth_view_map(), or for a lack of memory
 *
 * Waits for the frame and for the copy. The copy has no gaps, doesn't hold the frame, and is yours
 * to write to.
 *
 * Returns: (transfer full): a view of that array and nothing else, or %NULL
 */
GstDepthView *gst_depth_view_copy_array (GstDepthView *self, const gchar *name,
                                         GstDepthAccess access, GError **error);

/**
 * gst_depth_view_use_on_stream:
 * @self: a view
 * @stream: (nullable): a CUDA stream, which must outlive @self
 * @error: for a device that failed
 *
 * Work that is queued on @stream from now on runs after the frame is complete. Work that is queued
 * on it by the time @self is released runs before the memory is written again. So release the view
 * as soon as your kernels are launched. The host waits for neither.
 *
 * Returns: whether @stream may read the arrays
 */
gboolean gst_depth_view_use_on_stream (GstDepthView *self, gpointer stream, GError **error);

/**
 * gst_depth_view_to_dlpack:
 * @self: a view
 * @name: of an array
 * @access: %GST_DEPTH_ACCESS_HOST or %GST_DEPTH_ACCESS_DEVICE
 * @error: as for gst_depth_view_map()
 *
 * The consumer's stream still has to be given to gst_depth_view_use_on_stream().
 *
 * Returns: (transfer none): a `DLManagedTensor` that holds @self until you call its deleter, or
 *   %NULL
 */
gpointer gst_depth_view_to_dlpack (GstDepthView *self, const gchar *name, GstDepthAccess access,
                                   GError **error);

/**
 * gst_depth_view_get_counter:
 * @self: a view
 * @name: of a counter of the element that made the frame, such as "voxels"
 * @value: (out): its value
 * @error: for an unknown name, or a device that failed
 *
 * Waits for the frame.
 *
 * Returns: whether @value was set
 */
gboolean gst_depth_view_get_counter (GstDepthView *self, const gchar *name, guint *value,
                                     GError **error);

/**
 * gst_depth_view_get_origin:
 * @self: a view
 * @x: (out): in metres
 * @y: (out): in metres
 * @z: (out): in metres
 *
 * Gives what to add to a position to have it in the world. That is 0 unless the coordinates are too
 * large for float32, as those of a survey are.
 */
void gst_depth_view_get_origin (GstDepthView *self, gdouble *x, gdouble *y, gdouble *z);

/**
 * gst_depth_view_get_image_size:
 * @self: a view
 * @width: (out): in pixels
 * @height: (out): in pixels
 *
 * Returns: whether this is an image, or a cloud with a row for each pixel of one
 */
gboolean gst_depth_view_get_image_size (GstDepthView *self, guint *width, guint *height);

/**
 * gst_depth_view_get_calibration:
 * @self: a view
 *
 * Returns: (nullable): the cameras that saw the frame, as the text of a rig file. Video has its
 *   camera in its caps instead
 */
const gchar *gst_depth_view_get_calibration (GstDepthView *self);

/**
 * gst_depth_view_get_slot:
 * @self: a view
 *
 * Returns: the slot of a #GstDepthPool that the frame was written to, or -1
 */
gint gst_depth_view_get_slot (GstDepthView *self);

G_END_DECLS
