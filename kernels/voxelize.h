/* Points to one point per voxel. Voxels are numbered by their first point. */
#pragma once

#include "device.h"
#include "vector.h"

DK_BEGIN_DECLS

typedef struct {
  DkScratch table, ranks, scan, slots, firsts, sums, column_sums;
} DkVoxelize;

/* An array that goes with the points: each voxel gets its mean, or its first point's row. */
typedef struct {
  const void *in;
  void *out;
  DkType type;
  uint32_t width; /* elements in a row */
  bool average;
} DkVoxelColumn;

enum {
  DK_VOXELIZE_VOXELS,
  DK_VOXELIZE_DROPPED_POINTS,
  DK_VOXELIZE_DROPPED_VOXELS,
};

typedef struct {
  const DkVec3 *positions;
  DkRows points;
  DkGrid grid; /* with size 0 it has no bounds */
  bool centroid;

  uint32_t max_voxels; /* rows of every output: at most dk_voxelize_bound() */
  DkVec3 *voxel_positions;
  int32_t *voxel_counts;
  int32_t *voxel_coords;
  const DkVoxelColumn *columns;
  uint32_t n_columns;
  DkCounters counters;
} DkVoxelizeParams;

DK_OPERATOR (voxelize, DkVoxelize *state, const DkVoxelizeParams *params);

/* The most voxels that so many points can open. */
static inline uint32_t
dk_voxelize_bound (const DkGrid *grid, uint32_t n_points)
{
  double cells = dk_grid_cells (grid);

  return cells > 0 && cells < n_points ? (uint32_t) cells : n_points;
}

static inline void
dk_voxelize_clear (DkVoxelize *state)
{
  DkScratch *all[] = { &state->table,  &state->ranks, &state->scan,       &state->slots,
                       &state->firsts, &state->sums,  &state->column_sums };

  for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
    dk_scratch_clear (all[i]);
}

DK_END_DECLS
