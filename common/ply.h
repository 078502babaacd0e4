/* The PLY format. */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

/* A binary file of a cloud in host memory, with all its arrays. PLY has no holes, so points that
 * aren't finite are left out. */
GstBuffer *gst_depth_ply_encode (const GstDepthFrame *cloud, GError **error);

G_END_DECLS
