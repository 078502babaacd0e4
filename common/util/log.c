#include "log.h"

GST_DEBUG_CATEGORY (gst_depth_debug);
GST_DEBUG_CATEGORY (gst_depth_debug_caps);
GST_DEBUG_CATEGORY (gst_depth_debug_copy);
GST_DEBUG_CATEGORY (gst_depth_debug_drop);

void
gst_depth_log_init (void)
{
  GST_DEBUG_CATEGORY_INIT (gst_depth_debug, "depth", 0, "gst-depth: devices, resets and frames");
  GST_DEBUG_CATEGORY_INIT (gst_depth_debug_caps, "depthcaps", 0, "gst-depth: negotiation");
  GST_DEBUG_CATEGORY_INIT (gst_depth_debug_copy, "depthcopy", 0, "gst-depth: copies of data");
  GST_DEBUG_CATEGORY_INIT (gst_depth_debug_drop, "depthdrop", 0, "gst-depth: dropped data");
}
