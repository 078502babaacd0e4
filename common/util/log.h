/* Declares the debug categories. GST_DEBUG=depth*:5 shows them all. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_depth_debug);      /* "depth": devices, resets and frames */
GST_DEBUG_CATEGORY_EXTERN (gst_depth_debug_caps); /* "depthcaps": what was negotiated */
GST_DEBUG_CATEGORY_EXTERN (gst_depth_debug_copy); /* "depthcopy": what was copied, and why */
GST_DEBUG_CATEGORY_EXTERN (gst_depth_debug_drop); /* "depthdrop": what was dropped, and why */

#define GST_DEPTH_LOG_CAPS(...) GST_CAT_DEBUG_OBJECT (gst_depth_debug_caps, __VA_ARGS__)
#define GST_DEPTH_LOG_COPY(...) GST_CAT_DEBUG_OBJECT (gst_depth_debug_copy, __VA_ARGS__)
#define GST_DEPTH_LOG_DROP(...) GST_CAT_DEBUG_OBJECT (gst_depth_debug_drop, __VA_ARGS__)
/* This is for a whole frame, which it names by its timestamp. */
#define GST_DEPTH_LOG_DROPPED(object, buffer, reason, ...)                          \
  GST_DEPTH_LOG_DROP (object, "dropped the frame at %" GST_TIME_FORMAT ": " reason, \
                      GST_TIME_ARGS (GST_BUFFER_PTS (buffer)) __VA_OPT__ (, ) __VA_ARGS__)

/* Registers the categories. It may be called more than once. */
void gst_depth_log_init (void);

G_END_DECLS
