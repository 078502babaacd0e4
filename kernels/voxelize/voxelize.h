/* Voxelization: turns points into a downsampled cloud, or into the input of a network. All modes
 * group the points with the voxel hash of voxelhash.h, and their results don't depend on the order
 * of the work. */
#pragma once

#include "kernels/core/grid.h"
#include "kernels/core/neighborlists.h"

DK_BEGIN_DECLS

constexpr int DK_MAX_VOXEL_POINTS = 256;
constexpr int DK_MAX_FEATURES = 32;
constexpr uint32_t DK_MAX_AVERAGED = 3u;
constexpr int DK_PTV3_AXIS_BITS = 21;
constexpr int DK_PILLAR_FEATURES = 10;
constexpr int DK_POINT_FEATURES = 18;

typedef struct {
  DkScratch zeroed, memory; /* for the voxel hash */
  uint32_t parity;
  DkScratch sums, extra, sort; /* for the modes; sums are zero between frames */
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
  uint32_t max_voxels; /* at most the rows of the outputs */
  /* If this isn't 0, the outputs have this many rows, and the unused ones are filled. */
  uint32_t padded_rows;
  DkCounters counters;
} DkVoxelizeParams;

/* Voxel downsampling gives a point for each voxel. Voxels come in the order of their first
 * points. */
typedef struct {
  bool centroid; /* false gives each voxel's first point */
  DkVec3 *positions;
  int32_t *counts;
  void *coords; /* three int32_t for each voxel, or int64_t with wide_coords */
  bool wide_coords;
  int64_t first_cell[3]; /* is added to the coordinates */
  /* A point's row counts towards a mean only if it is known: all of its floats are finite, or as a
   * colour it isn't 0,0,0,0. A voxel with no such row gets NaN, or that colour. */
  DkColumn averaged[DK_MAX_AVERAGED];
  bool is_color[DK_MAX_AVERAGED];
  uint32_t n_averaged;
  const DkColumn *copied; /* from the first point */
  uint32_t n_copied;
  /* Unless their input is null, these are cut down to the first points. It needs !centroid. */
  DkNeighborLists neighbors;
} DkDownsampleParams;

typedef struct {
  uint32_t max_points;
  /* These columns make up a point's features. For pillars there is only the intensity. */
  DkColumn features[DK_MAX_FEATURES];
  uint32_t n_features;
  bool half; /* only for pillars */
  void *voxels;
  int32_t *coords, *num_points;
  int64_t *point_voxel;
} DkHardParams;

typedef struct {
  DkColumn intensity;
  /* The intensity becomes clamp ((intensity - offset) / divisor, low, high). */
  float offset, divisor, low, high;
  /* The offset is instead the mean of the points that get a row, and the divisor is their standard
   * deviation where that is greater. */
  bool standardizes;
  double center_z;
  int64_t *pillar_ids;
  uint8_t *valid_mask, *pillar_masks;
  float *point_features;
  int64_t *source_index; /* only with padded rows */
} DkPillarPointsParams;

typedef struct {
  DkColumn intensity;
  float *voxel_features;
  int64_t *voxel_coords, *voxel_hashes, *source_index, *inverse_map;
  uint8_t *crop_mask;
  float *source_features; /* null if this and the next are not wanted */
  int64_t *crop_indices;
  const DkColumn *of_voxels, *of_sources;
  uint32_t n_others;
} DkPtv3Params;

DK_OPERATOR (voxelize_downsample, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkDownsampleParams *downsample);
DK_OPERATOR (voxelize_hard, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkHardParams *hard);
DK_OPERATOR (voxelize_pillars, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkHardParams *hard);
/* In this mode the padded rows are points, of which only those in the range get one. The number of
 * voxels has no cap. */
DK_OPERATOR (voxelize_pillar_points, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkPillarPointsParams *pillars);
DK_OPERATOR (voxelize_ptv3, DkVoxelize *state, const DkVoxelizeParams *params,
             const DkPtv3Params *ptv3);

/* Returns the most voxels that @n_points can occupy among @n_cells cells. 0 cells means no
 * limit. */
static inline uint32_t
dk_voxelize_bound (double n_cells, uint32_t n_points)
{
  return n_cells > 0 && n_cells < n_points ? (uint32_t) n_cells : n_points;
}

/* Returns how many of ptv3's cells a range touches on one axis. They lie on a lattice through the
 * origin. */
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
