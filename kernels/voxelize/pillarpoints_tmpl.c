/* Dynamic pillar voxelization, cudavoxelize's mode "pillar-points": each point gets a row of
 * features. A pillar sums its points' offsets from its centre, and their squares, as integers, so
 * that their order doesn't matter. */
#include "kernels/core/sums.h"
#include "voxelhash.h"

/* Offsets are summed in fixed point, with this many steps to the pillar's size. An offset is within
 * half that size, or up to twice it where the range isn't a whole number of pillars. */
constexpr double STEPS = 0x1p33;
/* The feature 1 / r takes r to be at least this, in metres. */
constexpr float MIN_RADIUS_M = 1e-6f;
/* A team marks this many points. */
constexpr int TEAM_POINTS = 128;

typedef struct {
  alignas (16) int64_t at[6];
} Sums;

typedef struct {
  alignas (16) DkVec3 mean; /* from the centre */
  DkVec3 variance;
} Moments;

typedef struct {
  float offset, divisor;
} Scaling;

typedef struct {
  DkVoxelHash hash;
  DkPillarPointsParams p;
  uint32_t padded_rows, n_pillars;
  double size[3], inverse_size[3];
  Sums *sums;
  Moments *moments;
  DkMarks in_range; /* only with padded rows */
  /* These are null unless the intensity is standardized. */
  DkSums *intensity_sums;
  const DkSums *intensity_total;
  Scaling *scaling;
} Args;

typedef struct {
  float at[32 * DK_POINT_FEATURES];
} Staging;

DK_DEVICE void
mark_in_range (const Args *a, uint32_t team)
{
  const DkVoxelHash *hash = &a->hash;
  uint32_t n = dk_rows_count (hash->points), bits = 0;

  DK_EACH_SHARE (i, own, TEAM_POINTS) {
    uint32_t point = team * TEAM_POINTS + i;

    if (dk_team_gather_bit (
            &bits, i, point < n && dk_all_within (hash->positions[point], hash->min, hash->max)))
      a->in_range.bits[point / 32] = bits;
  }
}
DK_TEAM_KERNEL (mark_in_range, Args)

DK_DEVICE double
from_centre (const Args *a, DkVec3 point, DkCell cell, int axis)
{
  int32_t index = axis == 0 ? cell.x : axis == 1 ? cell.y : 0;

  return ((double) dk_axis (point, axis) - dk_axis (a->hash.min, axis)) -
         (index + 0.5) * a->size[axis];
}

DK_DEVICE void
add_point (const Args *a, uint32_t i)
{
  const DkVoxelHash *hash = &a->hash;
  DkVec3 point = hash->positions[i];
  DkCell cell = dk_cell_of (hash, point);
  Sums sums = { {} };

  if (a->padded_rows && cell.x != DK_NO_CELL) {
    uint32_t row = dk_marks_rank (a->in_range, i);

    if (row < a->padded_rows)
      a->p.source_index[row] = i;
    else
      cell.x = DK_NO_CELL;
  }
  DkInsertion in = dk_voxel_hash_insert (hash, i, dk_rows_count (hash->points), cell);
  hash->slots[i] = in.slot;
  for (int axis = 0; axis < 3 && in.slot != DK_NONE; axis++) {
    double offset = from_centre (a, point, cell, axis) * a->inverse_size[axis];

    sums.at[axis] = (int64_t) rint (offset * STEPS);
    sums.at[3 + axis] = (int64_t) rint (offset * offset * STEPS);
  }
  dk_peers_sum (dk_peers_where (in.peers, in.slot != DK_NONE), sums.at, 6);
  if (in.slot != DK_NONE && dk_peers_leads (in.peers)) {
    dk_atomic_add (&hash->table[in.slot].count, dk_peers_count (in.peers));
    for (int k = 0; k < 6; k++)
      dk_atomic_add64 (&a->sums[in.slot].at[k], sums.at[k]);
  }
}
DK_KERNEL (add_point, Args)

/* Turns a slot's sums into moments and empties the slot. Each item also clears four of the pillars'
 * masks. */
DK_DEVICE void
finish_pillar (const Args *a, uint32_t i)
{
  const DkVoxelHash *hash = &a->hash;
  const DkCellHead empty = { 0, 0 };
  const Sums zero = { {} };

  for (uint32_t pillar = 4 * i;
       pillar < DK_MIN (4 * i + 4, a->n_pillars) && i < DK_DIV_UP (a->n_pillars, 4); pillar++)
    a->p.pillar_masks[pillar] = 0;
  uint32_t count = i < hash->table_size ? hash->table[i].count : 0;
  if (count == 0)
    return;

  Sums sums = a->sums[i];
  double scale = 1 / (STEPS * count);
  float mean[3], variance[3];
  for (int axis = 0; axis < 3; axis++) {
    double m = (double) sums.at[axis] * scale, v = (double) sums.at[3 + axis] * scale - m * m;

    mean[axis] = (float) (m * a->size[axis]);
    /* A variance below the rounding of the sums counts as 0. */
    variance[axis] = v > 1 / STEPS ? (float) (v * a->size[axis] * a->size[axis]) : 0;
  }
  Moments moments = { dk_vec3 (mean[0], mean[1], mean[2]),
                      dk_vec3 (variance[0], variance[1], variance[2]) };
  a->moments[i] = moments;
  a->sums[i] = zero;
  hash->table[i] = empty;
}
DK_KERNEL (finish_pillar, Args)

DK_DEVICE void
sum_intensities (const Args *a, uint32_t part)
{
  uint32_t n = dk_rows_count (a->hash.points);
  DkSums sums = { 0, 0, 0 };

  if (part >= dk_sums_parts (n))
    return;
  DK_EACH_TERM (i, part, n) {
    float intensity = dk_column_value (&a->p.intensity, i, 0);

    if (a->hash.slots[i] != DK_NONE && fabsf (intensity) < INFINITY)
      dk_sums_add (&sums, intensity);
  }
  a->intensity_sums[part] = sums;
}
DK_KERNEL (sum_intensities, Args)

/* The variance is that of the population, as in pcod_common's node. */
DK_DEVICE void
find_scaling (const Args *a, uint32_t unused)
{
  DkSums all = *a->intensity_total;
  double n = DK_MAX (all.n, 1.0), mean = all.sum / n, variance = all.squares / n - mean * mean;
  Scaling scaling = { .offset = (float) mean,
                      .divisor = dk_maxf ((float) sqrt (DK_MAX (variance, 0.0)), a->p.divisor) };

  *a->scaling = scaling;
}
DK_KERNEL (find_scaling, Args)

/* An intensity that isn't finite becomes 0, for the reason that dk_feature_value() gives. */
DK_DEVICE float
normalized_intensity (const Args *a, uint32_t i)
{
  float intensity = dk_column_value (&a->p.intensity, i, 0);
  Scaling scaling = { .offset = a->p.offset, .divisor = a->p.divisor };

  if (a->scaling)
    scaling = *a->scaling;
  float scaled = (intensity - scaling.offset) / scaling.divisor;
  return fabsf (intensity) < INFINITY ? DK_CLAMP (scaled, a->p.low, a->p.high) : 0;
}

/* Writes a point's features to @f, and returns its pillar. */
DK_DEVICE uint32_t
describe_point (const Args *a, uint32_t i, uint32_t slot, float *f)
{
  const DkVoxelHash *hash = &a->hash;
  DkVec3 p = hash->positions[i];
  DkCell cell = dk_cell_of (hash, p);
  Moments moments = a->moments[slot];
  float r = sqrtf (p.x * p.x + p.y * p.y);

  f[0] = p.x;
  f[1] = p.y;
  f[2] = p.z;
  f[3] = r;
  f[4] = p.z - hash->min.z;
  f[5] = 1 / dk_maxf (r, MIN_RADIUS_M);
  f[6] = r > 0 ? p.y / r : 0;
  f[7] = r > 0 ? p.x / r : 1;
  f[11] = normalized_intensity (a, i);
  for (int axis = 0; axis < 3; axis++) {
    float offset = (float) from_centre (a, p, cell, axis);

    f[8 + axis] = dk_axis (moments.variance, axis);
    f[12 + axis] = offset - dk_axis (moments.mean, axis);
    f[15 + axis] = axis < 2 ? offset : (float) (p.z - a->p.center_z);
  }
  return (uint32_t) cell.x * hash->size[1] + (uint32_t) cell.y;
}

/* Rows are staged in shared memory, so that they are stored as whole cache lines. */
DK_DEVICE void
write_rows (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (Staging, staging);
  uint32_t wanted = a->padded_rows ? *dk_marks_total (a->in_range) : dk_rows_count (a->hash.points);
  uint32_t n_rows = a->padded_rows ? a->padded_rows : wanted, used = DK_MIN (wanted, n_rows);
  uint32_t first = team * 32, n = first < n_rows ? DK_MIN (n_rows - first, 32u) : 0;

  if (team == 0 && dk_team_leads ()) {
    dk_counters_publish (a->hash.counters, DK_PILLAR_POINTS, used);
    dk_counters_publish (a->hash.counters, DK_PILLAR_POINTS_DROPPED, wanted - used);
  }
  DK_EACH_LANE (lane, n) {
    uint32_t row = first + lane, pillar = a->n_pillars;
    uint32_t i = a->padded_rows && row < used ? (uint32_t) a->p.source_index[row] : row;
    uint32_t slot = row < used ? a->hash.slots[i] : DK_NONE;
    float features[DK_POINT_FEATURES] = {};

    if (slot != DK_NONE) {
      pillar = describe_point (a, i, slot, features);
      dk_store_flag (&a->p.pillar_masks[pillar]);
    }
    if (row >= used)
      a->p.source_index[row] = -1;
    a->p.pillar_ids[row] = pillar;
    a->p.valid_mask[row] = slot != DK_NONE;
    DK_UNROLL
    for (int k = 0; k < DK_POINT_FEATURES; k++)
      staging->at[lane * DK_POINT_FEATURES + k] = features[k];
  }
  dk_team_sync ();
  DK_EACH_SHARE_WITHIN (i, own, 32 * DK_POINT_FEATURES, 0, (int32_t) n * DK_POINT_FEATURES)
    a->p.point_features[(size_t) first * DK_POINT_FEATURES + i] = staging->at[i];
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_rows, Args)

void
DK_FN (voxelize_pillar_points) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                                const DkPillarPointsParams *pillars)
{
  Args a = { .p = *pillars, .padded_rows = params->padded_rows };

  DK_FN (voxel_hash_begin) (stream, state, params, DK_CELLS_PILLARS, 0, &a.hash);
  a.n_pillars = a.hash.size[0] * a.hash.size[1];
  for (int axis = 0; axis < 3; axis++) {
    a.size[axis] =
        axis < 2 ? params->grid.voxel_size[axis] : params->range_max[2] - params->grid.min[2];
    a.inverse_size[axis] = 1 / a.size[axis];
  }
  a.sums = (Sums *) dk_scratch_zeroed (stream, &state->sums, a.hash.table_size * sizeof (Sums));
  uint32_t bound = params->points.bound, n_rows = a.padded_rows ? a.padded_rows : bound,
           n_teams = bound / TEAM_POINTS + 1;

  a.in_range.n_words = n_teams * (TEAM_POINTS / 32);
  DK_LAY_OUT (layout, stream, &state->extra) {
    a.moments = DK_TAKE (&layout, Moments, a.hash.table_size);
    if (a.padded_rows) {
      a.in_range.bits = DK_TAKE (&layout, uint32_t, a.in_range.n_words);
      a.in_range.before = DK_TAKE (&layout, uint32_t, a.in_range.n_words + 1);
    }
    if (pillars->standardizes) {
      a.intensity_sums = DK_TAKE (&layout, DkSums, dk_sums_needed (bound));
      a.scaling = DK_TAKE (&layout, Scaling, 1);
    }
  }
  if (a.padded_rows) {
    DK_FOR (stream, mark_in_range, dk_rows (n_teams), &a);
    DK_FN (rank_marks) (stream, a.in_range, &state->sort);
  }
  DK_FOR (stream, add_point, params->points, &a);
  if (pillars->standardizes) {
    DK_FOR (stream, sum_intensities, dk_rows (dk_sums_parts (bound)), &a);
    a.intensity_total = dk_sums_finish (stream, a.intensity_sums, params->points);
    DK_FOR (stream, find_scaling, dk_rows (1), &a);
  }
  DK_FOR (stream, finish_pillar, dk_rows (DK_MAX (a.hash.table_size, DK_DIV_UP (a.n_pillars, 4))),
          &a);
  DK_FOR (stream, write_rows, dk_rows (n_rows / 32 + 1), &a);
}
