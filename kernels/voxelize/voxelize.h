/* Points to voxels: as a thinner cloud, or as the input of a network. All modes group the points
 * with one engine, cells.h, and their results don't depend on the order of the work. */
#pragma once

#include "kernels/core/grid.h"
#include "kernels/core/rows.h"

DK_BEGIN_DECLS

#define DK_MAX_VOXEL_POINTS 256
#define DK_MAX_FEATURES 32
#define DK_PTV3_AXIS_BITS 21
#define DK_PILLAR_FEATURES 10
#define DK_POINT_FEATURES 18

typedef struct {
  DkScratch zeroed, memory; /* the engine's */
  uint32_t parity;
  DkScratch sums, extra, sort; /* the modes'; sums are zero between frames */
} DkVoxelize;

enum {
  DK_VOXELIZE_VOXELS,
  DK_VOXELIZE_DROPPED_POINTS,
  DK_VOXELIZE_DROPPED_VOXELS,
  DK_VOXELIZE_POINTS,      /* of the input; only for networks */
  DK_VOXELIZE_KEPT_POINTS, /* only for ptv3 */
};

enum {
  DK_PILLAR_POINTS,
  DK_PILLAR_POINTS_DROPPED,
};

typedef struct {
  const DkVec3 *positions;
  DkRows points;
  DkGrid grid; /* with size 0 it has no bounds */
  double range_max[3];
  uint32_t max_voxels;  /* at most the rows of the outputs */
  uint32_t padded_rows; /* if not 0, outputs have so many rows, and the unused ones are filled */
  DkCounters counters;
} DkVoxelizeParams;

/* Voxels are numbered by their first point. */
typedef struct {
  bool centroid; /* or each voxel's first point */
  DkVec3 *positions;
  int32_t *counts;
  void *coords; /* 3 of int32_t, or if they are wide of int64_t */
  bool wide_coords;
  int64_t first_cell[3]; /* is added to them */
  DkColumn averaged[3];
  uint32_t n_averaged;
  const DkColumn *copied; /* from the first point */
  uint32_t n_copied;
} DkDownsampleParams;

typedef struct {
  uint32_t max_points;
  /* The columns that make up a point's features; or for pillars, the intensity alone. */
  DkColumn features[DK_MAX_FEATURES];
  uint32_t n_features;
  bool half; /* only for pillars */
  void *voxels;
  int32_t *coords, *num_points;
  int64_t *point_voxel;
} DkHardParams;

typedef struct {
  DkColumn intensity;
  /* It becomes clamp ((intensity - offset) / divisor, low, high). */
  float offset, divisor, low, high;
  double center_z;
  int64_t *pillar_ids;
  uint8_t *valid_mask, *pillar_masks;
  float *point_features;
} DkPillarPointsParams;

typedef struct {
  DkColumn intensity;
  float *voxel_features;
  int64_t *voxel_coords, *voxel_hashes, *source_index, *inverse_map;
  uint8_t *crop_mask;
  float *source_features; /* NULL if this and the next are not wanted */
  int64_t *crop_indices;
  const DkColumn *of_voxels, *of_sources;
  uint32_t n_others;
} DkPtv3Params;

DK_OPERATOR (voxelize_downsample, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkDownsampleParams *thin);
DK_OPERATOR (voxelize_hard, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkHardParams *hard);
DK_OPERATOR (voxelize_pillars, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkHardParams *hard);
/* Here the padded rows are points, and there is no cap on voxels. */
DK_OPERATOR (voxelize_pillar_points, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkPillarPointsParams *pillars);
DK_OPERATOR (voxelize_ptv3, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkPtv3Params *ptv3);

/* The most voxels that so many points can open among so many cells; 0 cells are any number. */
static inline uint32_t
dk_voxelize_bound (double n_cells, uint32_t n_points)
{
  return n_cells > 0 && n_cells < n_points ? (uint32_t) n_cells : n_points;
}

/* ptv3's cells lie on the lattice through the origin. How many of them a range touches on an axis.
 */
static inline double
dk_ptv3_cells (double min, double max, double voxel_size)
{
  float size = (float) voxel_size;

  return DK_MAX ((double) floorf (nextafterf ((float) max, -INFINITY) / size) -
                     floorf ((float) min / size),
                 0) +
         1;
}

static inline void
dk_voxelize_clear (DkVoxelize *state)
{
  DkScratch *all[] = { &state->zeroed, &state->memory, &state->sums, &state->extra, &state->sort };

  for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
    dk_scratch_clear (all[i]);
}

DK_END_DECLS
