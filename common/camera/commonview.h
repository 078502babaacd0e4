/* Derives a voxel grid from what a rig's cameras see together, for when the user sets none. */
#pragma once

#include "common/util/text.h"
#include "rig.h"

G_BEGIN_DECLS

/* Finds the bounding box of what most of the cameras see, from directions that are far enough apart
 * to triangulate it. */
gboolean gst_depth_common_range (const GstDepthRig *rig, GstDepthVector *range, GError **error);

/* Returns whether two of the cameras see some part of @range from such directions. */
gboolean gst_depth_range_is_seen (const GstDepthRig *rig, GstDepthVector range);

/* Returns a round voxel size that gives a few million voxels, each a few pixels wide. */
gdouble gst_depth_suitable_voxel_size (const GstDepthRig *rig, const GstDepthVector *range);

G_END_DECLS
