/* Checks of voxel downsampling, and of the inputs of networks. */
#include "kernels/voxelize/voxelize.h"
#include "inputs.h"

typedef void (*Mode) (Harness *h, DkVoxelize *state, const Cloud *cloud);

/* Each cloud gets two combinations of parameters. */
static void
check_mode (Harness *h, Mode mode)
{
  DkVoxelize *state = new_state (h, DkVoxelize, dk_voxelize_clear);

  for (int round = 0; round < 2; round++) {
    for (Cloud cloud = {}; next_cloud (h, &cloud);) {
      mode (h, state, &cloud);
      check_frame (h);
    }
  }
}

/* The range leaves out some points of most clouds, and isn't always a whole number of voxels. */
static DkVoxelizeParams
bounded_params (const Cloud *cloud, double side_m, bool is_pillars)
{
  DkVoxelizeParams params = { .positions = cloud->positions,
                              .points = cloud->rows,
                              .grid.min = { -1.5, -2, -1.5 },
                              .range_max = { 1.5, 1.5, 2 } };

  for (int axis = 0; axis < 3; axis++) {
    double extent_m = params.range_max[axis] - params.grid.min[axis];

    params.grid.voxel_size[axis] = is_pillars && axis == 2 ? extent_m : side_m;
    params.grid.size[axis] = (int32_t) round (extent_m / params.grid.voxel_size[axis]);
  }
  return params;
}

/* The sides range from one voxel for all points to more cells than 32 bits can number. */
static double
choose_side_m (Harness *h)
{
  return choose (h, "side", 3, 0.5, 0.25, 0.13, 0.02, 1e-4);
}

static DkColumn
choose_intensity (Harness *h, const Cloud *cloud)
{
  DkType type =
      choose (h, "intensity type", DK_F32, DK_F32, DK_U8, DK_U16, DK_F16, DK_F64, DK_N_TYPES);

  return type == DK_N_TYPES ? (DkColumn){ .type = DK_F32, .width = 1 }
                            : random_column (h, cloud, "intensity", type, 1);
}

/* Sets the limits as the element does, and returns the rows of an output for each voxel. */
static DkRows
choose_limits (Harness *h, DkVoxelizeParams *params, double n_cells, bool may_pad,
               uint32_t n_counters)
{
  uint32_t limit = choose (h, "max voxels", DK_MAX_ROWS, DK_MAX_ROWS, DK_MAX_ROWS, 1, 100);

  params->padded_rows = may_pad ? choose (h, "padded rows", 0, 0, 33, 700) : 0;
  params->max_voxels = MIN (limit, dk_voxelize_bound (n_cells, params->points.bound));
  params->counters = output_counters (h, n_counters);
  if (params->padded_rows == 0)
    return (DkRows){ .bound = params->max_voxels,
                     .count = params->counters.device + DK_VOXELIZE_VOXELS };
  params->max_voxels = MIN (params->max_voxels, params->padded_rows);
  return dk_rows (params->padded_rows);
}

/* None, a few, most or all of the points are uncoloured. */
static DkColumn
random_colors (Harness *h, const Cloud *cloud, DkRows voxels)
{
  uint32_t *colors = (uint32_t *) random_bytes (h, 4 * cloud->n);
  double uncolored = choose (h, "uncoloured", 0, 0.01, 0.7, 1);

  for (uint32_t i = 0; i < cloud->n; i++)
    colors[i] = uniform (h, 0, 1) < uncolored ? 0 : colors[i];
  return (DkColumn){
    .in = partial_input (h, "color", DK_U8, 4 * cloud->n, 4 * cloud->rows.bound, colors),
    .out = output (h, "color", DK_U8, 4, voxels),
    .type = DK_U8,
    .width = 4,
  };
}

static void
run_thin (Harness *h, DkVoxelize *state, const Cloud *cloud)
{
  DkVoxelizeParams params = bounded_params (cloud, choose_side_m (h), false);
  DkColumn copied[2];
  DkDownsampleParams thin = { .centroid = choose (h, "centroid", false, true, true),
                              .copied = copied };

  if (!choose (h, "bounded", false, true)) {
    memset (params.grid.size, 0, sizeof params.grid.size);
    thin.wide_coords = choose (h, "wide coords", false, false, true);
    thin.first_cell[1] = thin.wide_coords ? -(INT64_C (1) << 40) : 1000;
  }
  DkRows voxels =
      choose_limits (h, &params, dk_grid_voxels (&params.grid), false, DK_VOXELIZE_POINTS + 1);
  thin.positions = output (h, "positions", DK_F32, 3, voxels);
  thin.counts = output (h, "counts", DK_I32, 1, voxels);
  thin.coords = output (h, "coords", thin.wide_coords ? DK_I64 : DK_I32, 3, voxels);
  if (thin.centroid && (cloud->is_extreme || choose (h, "averaged", false, true, true))) {
    DkType type =
        choose (h, "intensity type", DK_F32, DK_U16, DK_I32, DK_F16, DK_F64, DK_I64, DK_I8);

    thin.is_color[thin.n_averaged] = true;
    thin.averaged[thin.n_averaged++] = random_colors (h, cloud, voxels);
    thin.averaged[thin.n_averaged++] = carried_column (h, cloud, "intensity", type, 1, voxels);
    thin.averaged[thin.n_averaged++] = carried_column (h, cloud, "normal", DK_F32, 3, voxels);
  }
  if (choose (h, "copied", false, true)) {
    copied[thin.n_copied++] = carried_column (h, cloud, "bytes", DK_U8, 3, voxels);
    copied[thin.n_copied++] = carried_column (h, cloud, "doubles", DK_F64, 1, voxels);
  }
  if (!thin.centroid && choose (h, "neighbor lists", false, true, true))
    thin.neighbors = random_neighbor_lists (h, cloud, voxels);
  DK_CALL (voxelize_downsample, h->stream, state, &params, &thin);
}

void
check_voxelize_downsample (Harness *h)
{
  check_mode (h, run_thin);
}

/* Adds the limits and outputs that hard voxels and pillars share. A point has @width features. */
static void
prepare_hard (Harness *h, const Cloud *cloud, DkVoxelizeParams *params, DkHardParams *hard,
              uint32_t width)
{
  DkRows voxels =
      choose_limits (h, params, dk_grid_voxels (&params->grid), true, DK_VOXELIZE_POINTS + 1);

  hard->max_points =
      cloud->is_large ? 3 : choose (h, "max points", 1, 5, 32, 33, DK_MAX_VOXEL_POINTS);
  hard->voxels =
      output (h, "voxels", hard->half ? DK_F16 : DK_F32, hard->max_points * width, voxels);
  hard->coords = output (h, "coords", DK_I32, 3, voxels);
  hard->num_points = output (h, "num_points", DK_I32, 1, voxels);
  hard->point_voxel = output (h, "point_voxel", DK_I64, 1, cloud->rows);
}

static void
run_hard (Harness *h, DkVoxelize *state, const Cloud *cloud)
{
  DkVoxelizeParams params = bounded_params (cloud, choose_side_m (h), false);
  uint32_t width = cloud->n > 300 ? choose (h, "features", 3, 4, 5)
                                  : choose (h, "features", 3, 4, 7, DK_MAX_FEATURES);
  DkHardParams hard = { .features = { { .in = cloud->positions, .type = DK_F32, .width = 3 } },
                        .n_features = 1 };

  if (width > 3)
    hard.features[hard.n_features++] = random_column (
        h, cloud, "feature", choose (h, "type", DK_F32, DK_F32, DK_U8, DK_F16, DK_I64), width - 3);
  prepare_hard (h, cloud, &params, &hard, width);
  DK_CALL (voxelize_hard, h->stream, state, &params, &hard);
}

void
check_voxelize_hard (Harness *h)
{
  check_mode (h, run_hard);
}

static void
run_pillars (Harness *h, DkVoxelize *state, const Cloud *cloud)
{
  double side_m = choose_side_m (h);
  DkVoxelizeParams params =
      bounded_params (cloud, side_m, choose (h, "one layer", false, true, true));
  DkHardParams hard = { .features = { choose_intensity (h, cloud) },
                        .half = choose (h, "half", false, true) };

  prepare_hard (h, cloud, &params, &hard, DK_PILLAR_FEATURES);
  DK_CALL (voxelize_pillars, h->stream, state, &params, &hard);
}

void
check_voxelize_pillars (Harness *h)
{
  check_mode (h, run_pillars);
}

static void
run_pillar_points (Harness *h, DkVoxelize *state, const Cloud *cloud)
{
  DkVoxelizeParams params = bounded_params (cloud, choose (h, "side", 3, 0.5, 0.13, 0.02), true);
  bool clamps = choose (h, "clamps", false, true);

  params.padded_rows = choose (h, "padded rows", 0, 0, 1, 33, 1500);
  params.counters = output_counters (h, DK_PILLAR_POINTS_DROPPED + 1);
  DkRows rows = params.padded_rows ? dk_rows (params.padded_rows)
                                   : (DkRows){ .bound = cloud->rows.bound,
                                               .count = params.counters.device + DK_PILLAR_POINTS };
  DkPillarPointsParams pillars = {
    .intensity = choose_intensity (h, cloud),
    .offset = choose (h, "offset", 0, 20),
    .divisor = choose (h, "divisor", 1, 255, 1e-6),
    .low = clamps ? 0 : -INFINITY,
    .high = clamps ? 1 : INFINITY,
    .standardizes = choose (h, "standardizes", false, true),
    .center_z = 0.25,
    .pillar_ids = output (h, "pillar_ids", DK_I64, 1, rows),
    .valid_mask = output (h, "valid_mask", DK_BOOL, 1, rows),
    .pillar_masks =
        output (h, "pillar_masks", DK_BOOL, 1, dk_rows (params.grid.size[0] * params.grid.size[1])),
    .point_features = output (h, "point_features", DK_F32, DK_POINT_FEATURES, rows),
    .source_index = params.padded_rows ? output (h, "source_index", DK_I64, 1, rows) : nullptr,
  };
  DK_CALL (voxelize_pillar_points, h->stream, state, &params, &pillars);
}

void
check_voxelize_pillar_points (Harness *h)
{
  check_mode (h, run_pillar_points);
}

static void
run_ptv3 (Harness *h, DkVoxelize *state, const Cloud *cloud)
{
  /* The last side takes all DK_PTV3_AXIS_BITS. */
  double side_m = choose (h, "side", 3, 0.5, 0.13, 0.02, 0.004, 2e-6), n_cells = 1;
  DkVoxelizeParams params = bounded_params (cloud, side_m, false);

  for (int axis = 0; axis < 3; axis++)
    n_cells *= dk_ptv3_cells (params.grid.min[axis], params.range_max[axis], side_m);
  DkRows voxels = choose_limits (h, &params, n_cells, true, DK_VOXELIZE_KEPT_POINTS + 1);
  g_assert_nonnull (params.counters.device);
  DkRows kept = { .bound = cloud->rows.bound,
                  .count = params.counters.device + DK_VOXELIZE_KEPT_POINTS };
  DkColumn of_voxels[] = { carried_column (h, cloud, "bytes", DK_U8, 3, voxels),
                           carried_column (h, cloud, "doubles", DK_F64, 1, voxels) };
  DkColumn of_sources[] = { of_voxels[0], of_voxels[1] };
  DkPtv3Params ptv3 = {
    .intensity = choose_intensity (h, cloud),
    .voxel_features = output (h, "voxel_features", DK_F32, 4, voxels),
    .voxel_coords = output (h, "voxel_coords", DK_I64, 3, voxels),
    .voxel_hashes = output (h, "voxel_hashes", DK_I64, 2, voxels),
    .source_index = output (h, "source_index", DK_I64, 1, voxels),
    .inverse_map = output (h, "inverse_map", DK_I64, 1, kept),
    .crop_mask = output (h, "crop_mask", DK_BOOL, 1, cloud->rows),
    .of_voxels = of_voxels,
    .of_sources = of_sources,
    .n_others = G_N_ELEMENTS (of_voxels),
  };

  if (choose (h, "source points", false, true)) {
    ptv3.source_features = output (h, "source_features", DK_F32, 4, kept);
    ptv3.crop_indices = output (h, "crop_indices", DK_I64, 1, kept);
    of_sources[0].out = output (h, "source_bytes", DK_U8, 3, kept);
    of_sources[1].out = output (h, "source_doubles", DK_F64, 1, kept);
  }
  DK_CALL (voxelize_ptv3, h->stream, state, &params, &ptv3);
}

void
check_voxelize_ptv3 (Harness *h)
{
  check_mode (h, run_ptv3);
}
