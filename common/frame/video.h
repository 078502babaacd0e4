/* Defines the caps of the depth and colour video that our elements take, and its layout in
 * memory. */
#pragma once

#include "common/memory/memory.h"
#include "kernels/core/image.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_DEPTH_VIDEO_CAPS(formats) \
  GST_VIDEO_CAPS_MAKE (formats)       \
  "; " GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_DEPTH_CAPS_FEATURE_DEVICE, formats)
#define GST_DEPTH_FLOAT_FIELDS                                                                  \
  ", format = (string) F32LE, width = " GST_VIDEO_SIZE_RANGE ", height = " GST_VIDEO_SIZE_RANGE \
  ", framerate = " GST_VIDEO_FPS_RANGE
#define GST_DEPTH_DEPTH_CAPS                                                                \
  GST_DEPTH_VIDEO_CAPS ("{ GRAY16_LE, GRAY16_BE }")                                         \
  "; video/x-depth" GST_DEPTH_FLOAT_FIELDS "; video/x-depth(" GST_DEPTH_CAPS_FEATURE_DEVICE \
  ")" GST_DEPTH_FLOAT_FIELDS
#define GST_DEPTH_COLOR_FORMATS                                                                \
  "{ RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, NV12, NV21, I420, YV12, Y42B, " \
  "Y444, YUY2, UYVY, GRAY8 }"
#define GST_DEPTH_COLOR_CAPS \
  GST_DEPTH_VIDEO_CAPS (GST_DEPTH_COLOR_FORMATS) GST_DEPTH_OR_CUDA_CAPS (GST_DEPTH_COLOR_FORMATS)
#define GST_DEPTH_CAPS_FEATURE_CUDA "memory:CUDAMemory"
#if HAVE_GST_CUDA
#define GST_DEPTH_OR_CUDA_CAPS(formats) \
  "; " GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_DEPTH_CAPS_FEATURE_CUDA, formats)
#else
#define GST_DEPTH_OR_CUDA_CAPS(formats) ""
#endif

/* @caps may be null. */
gboolean gst_depth_caps_are_video (const GstCaps *caps);
/* This is gst_video_info_from_caps(), but it also takes video/x-depth. */
gboolean gst_depth_video_info_from_caps (GstVideoInfo *video, const GstCaps *caps);
/* Picks the size of @video that is nearest to a preferred one. If one side is given, the other
 * keeps the preferred shape. */
void gst_depth_fixate_size (GstStructure *video, gint preferred_width, gint preferred_height,
                            gint *width, gint *height);
/* Describes the first component of such @video, whose first plane lies at @plane. */
void gst_depth_image_init (DkImage *image, const GstVideoInfo *video, guint8 *plane, gsize stride);

G_END_DECLS
