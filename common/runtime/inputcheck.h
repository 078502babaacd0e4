/* Refuses input of the wrong kind, with a message that says what came and what would do. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Returns the media types and formats of @caps, in a few words. */
gchar *gst_depth_caps_describe (const GstCaps *caps);

/* Fails unless the template of the sink @pad allows the @caps. */
gboolean gst_depth_check_input_caps (GstPad *pad, GstCaps *caps, GError **error);
/* Fails if @buffer, which is in system memory, holds more than a frame, or starts with a file's
 * header. That is looked for only if it @is_first of its caps, or too long. */
gboolean gst_depth_check_raw_frame (const GstVideoInfo *video, GstBuffer *buffer, gboolean is_first,
                                    GError **error);
/* Fails if the depth on @pad was converted from 8 bits, and warns if it was interpolated. */
gboolean gst_depth_check_depth_origin (GstPad *pad, GError **error);

G_END_DECLS
