/* Stores sparse motion as a frame: what one camera's detector found, for fusion somewhere else.
 *
 * Each frame is self-contained, so a receiver can join at any time and lose any frame. It has the
 * picture's size, the calibration, and the arrays status, strips, runs and weights, which
 * kernels/motion/detect/sparse.h explains. Only the mask is too large to repeat: every frame has
 * its ID, and a few also carry its bits. */
#pragma once

#include "frame.h"
#include "kernels/motion/detect/sparse.h"

G_BEGIN_DECLS

/* Whoever takes such a frame checks it on the host, so there is no resident form. */
#define GST_DEPTH_MOTION_CAPS "application/x-sparse-motion"

/* Starts a frame whose arrays can hold any motion in a picture of this size. It also has an array
 * for a packed mask, unless @mask_bytes is 0. */
gboolean gst_depth_frame_init_motion (GstDepthFrame *frame, guint width, guint height,
                                      GstDepthRig *camera, gsize mask_bytes, GError **error);
/* Checks that a @frame in host memory is safe to unpack, and that its calibration has the size of
 * its picture. */
gboolean gst_depth_motion_check (const GstDepthFrame *frame, GError **error);

/* The functions below take only a frame that one of the two above has made or checked. */
DkSparse gst_depth_motion_arrays (const GstDepthFrame *frame);
/* Returns null if the frame doesn't carry its mask. */
const GstDepthArray *gst_depth_motion_mask (const GstDepthFrame *frame);

GBytes *gst_depth_motion_pack_mask (GBytes *bits);
/* Decompresses the mask that a @frame in host memory carries, and returns its bits. */
GBytes *gst_depth_motion_unpack_mask (const GstDepthFrame *frame, GError **error);

G_END_DECLS
