/* Sets and posts errors. They use GStreamer's own domains, so that an element can post one as it
 * is. */
#pragma once

#include "kernels/backend/device.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Each macro sets @error, or prefixes its message, and evaluates to FALSE. */
#define gst_depth_fail(error, domain, code, ...) \
  (g_set_error (error, GST_##domain##_ERROR, GST_##domain##_ERROR_##code, __VA_ARGS__), FALSE)
#define gst_depth_fail_setting(error, ...) gst_depth_fail (error, LIBRARY, SETTINGS, __VA_ARGS__)
#define gst_depth_fail_input(error, ...) gst_depth_fail (error, STREAM, FORMAT, __VA_ARGS__)
#define gst_depth_fail_in(error, ...) (g_prefix_error (error, __VA_ARGS__), FALSE)

/* Returns TRUE if @failure holds no error. Otherwise it sets @error from it. */
gboolean gst_depth_check_device (const DkError *failure, GError **error);

/* Posts @error on the element's bus, and returns GST_FLOW_ERROR. */
GstFlowReturn gst_depth_post_error (gpointer element, const GError *error);

G_END_DECLS
