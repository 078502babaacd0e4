/* Converts between a voxel grid and the range and voxel-size that users write. */
#pragma once

#include "common/util/text.h"
#include "kernels/core/grid.h"

#include <gst/gst.h>

G_BEGIN_DECLS

gboolean gst_depth_range_validate (const GstDepthVector *range, GError **error);

/* @voxel_size has 1 or 3 numbers and @range 6, or none for a grid with no bounds. */
gboolean gst_depth_grid_init (DkGrid *grid, const GstDepthVector *range,
                              const GstDepthVector *voxel_size, GError **error);

/* Fails if the grid has too many voxels to store a float for each. */
gboolean gst_depth_grid_check_dense (const DkGrid *grid, GError **error);

gboolean gst_depth_grid_equal (const DkGrid *a, const DkGrid *b);
void gst_depth_grid_to_caps (const DkGrid *grid, GstStructure *caps);

/* These return the grid as text for the properties range and voxel-size. */
gchar *gst_depth_grid_range_text (const DkGrid *grid);
gchar *gst_depth_grid_voxel_size_text (const DkGrid *grid);

G_END_DECLS
