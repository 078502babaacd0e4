/* Sparse motion as a frame: what one camera's detector found, for fusion somewhere else.
 *
 * A frame stands alone, so a receiver can join anywhere and lose any. It has the picture's size and
 * the calibration, and these arrays, which kernels/motion/detect/sparse.h explains: status, strips,
 * runs and weights. Only the mask is too large for that: every frame names it, and a few also carry
 * it. */
#pragma once

#include "frame.h"
#include "kernels/motion/detect/sparse.h"

G_BEGIN_DECLS

/* Whoever takes such a frame checks it on the host, so there is no resident form. */
#define GST_DEPTH_MOTION_CAPS "application/x-sparse-motion"

/* With room for any motion in such a picture, and for a packed mask unless @mask_bytes is 0. */
gboolean gst_depth_frame_init_motion (GstDepthFrame *frame, guint width, guint height,
                                      GstDepthRig *camera, gsize mask_bytes, GError **error);
/* Whether a @frame in host memory is safe to unpack, and its calibration is that of its picture. */
gboolean gst_depth_motion_check (const GstDepthFrame *frame, GError **error);

/* These are for a frame that was made or checked by those. */
DkSparse gst_depth_motion_arrays (const GstDepthFrame *frame);
/* NULL if it doesn't carry its mask. */
const GstDepthArray *gst_depth_motion_mask (const GstDepthFrame *frame);

GBytes *gst_depth_motion_pack_mask (GBytes *bits);
/* The bits of the mask that a @frame in host memory carries. */
GBytes *gst_depth_motion_unpack_mask (const GstDepthFrame *frame, GError **error);

G_END_DECLS
