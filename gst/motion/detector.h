/* Declares the caps and properties that the elements that detect motion in video share. */
#pragma once

#include "common/frame/video.h"
#include "common/util/properties.h"

#define GST_DEPTH_DETECTOR_FORMATS                                                                \
  "{ GRAY8, NV12, I420, YV12, NV21, NV16, NV24, Y42B, Y444, Y41B, A420, YUY2, UYVY, YVYU, AYUV, " \
  "GRAY16_LE, GRAY16_BE, P010_10LE, P012_LE, P016_LE, I420_10LE, I422_10LE, Y444_10LE, "          \
  "I420_12LE, I422_12LE, Y444_12LE, Y444_16LE, "                                                  \
  "RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR }"
#define GST_DEPTH_DETECTOR_CAPS                     \
  GST_DEPTH_VIDEO_CAPS (GST_DEPTH_DETECTOR_FORMATS) \
  GST_DEPTH_OR_CUDA_CAPS (GST_DEPTH_DETECTOR_FORMATS)

/* This table has the properties detect and threshold, for a DkDetectParams. */
extern const GstDepthProperty gst_depth_detector_properties[];
/* This table has the property mask, for a GstDepthMask. */
extern const GstDepthProperty gst_depth_mask_properties[];
