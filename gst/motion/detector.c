#include "detector.h"
#include "mask.h"

static const GEnumValue methods[] = {
  { DK_DETECT_BACKGROUND, "The distance from a learnt background", "background" },
  { DK_DETECT_DIFFERENCE, "The difference from the frame before", "difference" },
  { DK_DETECT_NONE, "The pixel's own value", "none" },
  {},
};

const GstDepthProperty gst_depth_detector_properties[] = {
  GST_DEPTH_PROPERTY (ENUM, DkDetectParams, method, "detect", "What gives a pixel its weight",
                      .values = methods),
  GST_DEPTH_PROPERTY (OPTIONAL, DkDetectParams, threshold, "threshold",
                      "A change must exceed this, in 8-bit steps. Unless set, it follows the "
                      "noise; or for differences is 10",
                      0, 255),
  {},
};

const GstDepthProperty gst_depth_mask_properties[] = {
  GST_DEPTH_PROPERTY (STRING, GstDepthMask, path, "mask",
                      "Image file that is black where motion is to be ignored",
                      .initial_text = nullptr),
  {},
};
