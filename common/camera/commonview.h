/* A grid for a rig, when the user names none. */
#pragma once

#include "common/util/text.h"
#include "rig.h"

G_BEGIN_DECLS

/* The box round what most of the cameras see, from directions far enough apart to tell its depth.
 */
gboolean gst_depth_common_range (const GstDepthRig *rig, GstDepthVector *range, GError **error);

/* Whether two of the cameras see some of @range in that way. */
gboolean gst_depth_range_is_seen (const GstDepthRig *rig, GstDepthVector range);

/* A round number that gives a few million voxels, each some pixels wide. */
gdouble gst_depth_suitable_voxel_size (const GstDepthRig *rig, const GstDepthVector *range);

G_END_DECLS
