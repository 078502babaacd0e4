/* Reads the parts of a point cloud that operators need: positions, columns and viewpoints. */
#pragma once

#include "frame.h"
#include "kernels/core/rows.h"

G_BEGIN_DECLS

/* Either may be NULL. With no input it reads as one float of 0. */
DkColumn gst_depth_column (const GstDepthArray *in, const GstDepthArray *out);

const DkVec3 *gst_depth_cloud_positions (const GstDepthFrame *cloud);
DkRows gst_depth_cloud_rows (const GstDepthFrame *cloud);

/* A @place in the world, as a position that counts from @origin. */
DkVec3 gst_depth_cloud_shift (const gdouble place[3], const gdouble origin[3]);

/* The camera that saw it, if that is exactly one and has a lens. */
const GstDepthCamera *gst_depth_cloud_camera (const GstDepthFrame *cloud);
/* In the terms of its positions. A cloud with no cameras has one viewpoint, at its origin. */
DkVec3 gst_depth_cloud_viewpoint (const GstDepthFrame *cloud, guint index);
guint gst_depth_cloud_n_viewpoints (const GstDepthFrame *cloud);
/* Appends them to an array of GstDepthCamera. */
void gst_depth_cloud_list_viewpoints (const GstDepthFrame *cloud, GArray *cameras);

G_END_DECLS
