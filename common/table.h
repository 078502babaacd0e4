/* Clouds as the rows of a table that grows: CSV, or lines of JSON. */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

/* The finite points of a cloud in host memory. With @csv_header it is CSV: the header comes first
 * if that is NULL, and is kept there so that later clouds can be held to it. */
GstBuffer *gst_depth_table_encode (const GstDepthFrame *cloud, GstClockTime time,
                                   gchar **csv_header, GError **error);

G_END_DECLS
