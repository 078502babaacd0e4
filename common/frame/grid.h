/* A grid of voxels, from and to the vectors that users write. */
#pragma once

#include "common/util/text.h"
#include "kernels/core/grid.h"

#include <gst/gst.h>

G_BEGIN_DECLS

gboolean gst_depth_range_validate (const GstDepthVector *range, GError **error);

/* @voxel_size has 1 or 3 numbers and @range 6, or none for a grid with no bounds. */
gboolean gst_depth_grid_init (DkGrid *grid, const GstDepthVector *range,
                              const GstDepthVector *voxel_size, GError **error);

/* Whether a float can be kept for each voxel. */
gboolean gst_depth_grid_check_dense (const DkGrid *grid, GError **error);

gboolean gst_depth_grid_equal (const DkGrid *a, const DkGrid *b);
void gst_depth_grid_to_caps (const DkGrid *grid, GstStructure *caps);

/* As the properties range and voxel-size would be written. */
gchar *gst_depth_grid_range_text (const DkGrid *grid);
gchar *gst_depth_grid_voxel_size_text (const DkGrid *grid);

G_END_DECLS
