/* Reads the parts of a point cloud that operators need: positions, columns, neighbours and
 * viewpoints. */
#pragma once

#include "frame.h"
#include "kernels/core/neighborlists.h"

G_BEGIN_DECLS

/* Pairs an input array with an output array. Either may be null, and a missing input reads as one
 * float of 0. */
DkColumn gst_depth_column (const GstDepthArray *in, const GstDepthArray *out);

const DkVec3 *gst_depth_cloud_positions (const GstDepthFrame *cloud);
DkRows gst_depth_cloud_rows (const GstDepthFrame *cloud);

typedef enum {
  GST_DEPTH_INDEXES_NOTHING,
  GST_DEPTH_INDEXES_OWN_CLOUD,
  GST_DEPTH_INDEXES_REFERENCE,
} GstDepthIndexes;

/* Tells whose rows @array, which may be null, holds. Only "neighbors" of I32 or I64 holds any. */
GstDepthIndexes gst_depth_array_indexes (const GstDepthArray *array);
/* Tells whether @array has the distances that belong to @neighbors. Either may be null. */
gboolean gst_depth_array_holds_distances (const GstDepthArray *array,
                                          const GstDepthArray *neighbors);
gboolean gst_depth_cloud_indexes_reference (const GstDepthFrame *cloud);
/* Notes that the cloud's neighbours, if it has any, are rows of another cloud. */
void gst_depth_cloud_set_indexes_reference (GstDepthFrame *cloud);
/* Does that for a valid cloud in host memory if its distances are not those between its own rows.
 * Stored frames of format 1 needn't say whose rows they hold. */
void gst_depth_cloud_infer_indexes (GstDepthFrame *cloud);
/* Tells whether @array is a part of the cloud's lists of its own rows, which are wrong once rows
 * are removed or merged. */
gboolean gst_depth_cloud_depends_on_rows (const GstDepthFrame *cloud, const GstDepthArray *array);
/* Pairs those lists of @in with the same arrays of @out. Their inputs are null if there are none.
 */
DkNeighborLists gst_depth_cloud_neighbor_lists (const GstDepthFrame *in, const GstDepthFrame *out);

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
