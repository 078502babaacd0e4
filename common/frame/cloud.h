/* Reads the parts of a point cloud that operators need: positions, columns and viewpoints. */
#pragma once

#include "frame.h"
#include "kernels/core/rows.h"

G_BEGIN_DECLS

/* Pairs an input array with an output array. Either may be null, and a missing input reads as one
 * float of 0. */
DkColumn gst_depth_column (const GstDepthArray *in, const GstDepthArray *out);

const DkVec3 *gst_depth_cloud_positions (const GstDepthFrame *cloud);
DkRows gst_depth_cloud_rows (const GstDepthFrame *cloud);

/* Converts a @place in the world to a position relative to @origin. */
DkVec3 gst_depth_cloud_shift (const gdouble place[3], const gdouble origin[3]);

/* Returns the camera that saw the cloud if there is exactly one and it has a lens, or else null. */
const GstDepthCamera *gst_depth_cloud_camera (const GstDepthFrame *cloud);
/* Returns a viewpoint relative to the cloud's origin, as its positions are. A cloud with no cameras
 * has one viewpoint, at its origin. */
DkVec3 gst_depth_cloud_viewpoint (const GstDepthFrame *cloud, guint index);
guint gst_depth_cloud_n_viewpoints (const GstDepthFrame *cloud);
/* Appends the cloud's viewpoints to an array of GstDepthCamera. */
void gst_depth_cloud_list_viewpoints (const GstDepthFrame *cloud, GArray *cameras);

G_END_DECLS
