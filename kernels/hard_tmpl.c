/* cudavoxelize's hard and pillars. A team takes a voxel, picks its first points from its lists, and
 * writes its row in order. */
#include "cells.h"

/* Nodes are gathered until there are so many more than the points that are wanted. */
#define SPARE_NODES 56
/* Besides those for the voxels, a kernel has a team for so many points, to tell them their voxel.
 */
#define POINTS_PER_TEAM 256
#define MAX_NODES (DK_MAX_VOXEL_POINTS + SPARE_NODES + DK_CELL_LISTS)

typedef struct {
  const void *in;
  uint8_t type, width, element;
} Feature;

typedef struct {
  DkCells cells;
  Feature features[DK_MAX_FEATURES];
  uint32_t n_features, per_feature; /* the latter divides by the former, in 2^-20 */
  DkColumn intensity;
  uint32_t padded_rows;
  int64_t *point_voxel;
  void *voxels;
  int32_t *coords, *num_points;
} Args;

typedef struct {
  union {
    struct {
      uint32_t starts[MAX_NODES], members[MAX_NODES];
    };
    uint32_t staged[32 * DK_PILLAR_FEATURES + 4];
    DkByteRun staged_runs[8 * DK_PILLAR_FEATURES + 1];
  };
  uint32_t chosen[DK_MAX_VOXEL_POINTS];
} Workspace;

/* Nodes don't interleave, so a node's place is the number of points in those that start before it.
 */
DK_DEVICE void
choose (Workspace *work, uint32_t n_nodes, uint32_t wanted)
{
  dk_team_sync ();
  DK_EACH_LANE (i, n_nodes) {
    uint32_t start = work->starts[i], place = 0;

    for (uint32_t other = 0; other < n_nodes; other++)
      place += work->starts[other] < start
                   ? (DK_TEAM_LANES > 1 ? dk_popcount (work->members[other]) : 1)
                   : 0;
    for (uint32_t bits = work->members[i]; bits && place < wanted; bits &= bits - 1)
      work->chosen[place++] = start + dk_lowest_bit (bits);
  }
  dk_team_sync ();
}

/* Leaves the voxel's first @wanted points in work->chosen. */
DK_DEVICE void
walk_lists (const DkCells *c, uint32_t voxel, uint32_t wanted, Workspace *work)
{
  const DkCellLists *lists = (const DkCellLists *) c->voxels + voxel;
  uint32_t links[DK_LANE_SHARE (32)], n_nodes = 0, cutoff = DK_NONE;

  DK_EACH_SHARE_WITHIN (i, own, 32, 0, DK_TEAM_LANES > 1 ? 32 : DK_CELL_LISTS)
    links[own] = i < DK_CELL_LISTS ? lists->lists[i] : 0;

  for (bool more = true; more;) {
    more = false;
    DK_EACH_SHARE_WITHIN (i, own, 32, 0, DK_TEAM_LANES > 1 ? 32 : DK_CELL_LISTS) {
      uint32_t start = links[own] - 1;
      DkCellNode node = { 0, 0 };

      if (links[own])
        node = c->nodes[start];

      links[own] = node.next;
      more |= node.next != 0;

      uint32_t at = dk_team_place (start < cutoff, &n_nodes);
      if (start < cutoff) {
        work->starts[at] = start;
        work->members[at] = node.members;
      }
    }
    more = dk_team_any (more);

    if (more && n_nodes >= wanted + SPARE_NODES) {
      choose (work, n_nodes, wanted);
      DK_EACH_LANE (i, wanted) {
        work->starts[i] = work->chosen[i];
        work->members[i] = 1;
      }
      n_nodes = wanted;
      cutoff = work->chosen[wanted - 1];
    }
  }
  choose (work, n_nodes, wanted);
}

/* Deals with the items that are no rows, and for the others returns true. Rows come first, since
 * the fullest of them take longest. */
DK_DEVICE bool
is_row (const Args *a, uint32_t item)
{
  const DkCells *c = &a->cells;
  uint32_t n_rows = a->padded_rows ? a->padded_rows : *c->n_kept,
           begin = (item - n_rows) * POINTS_PER_TEAM;

  if (item < n_rows)
    return true;
  if (item == n_rows && dk_team_leads ())
    dk_cells_publish (c, c->max_voxels);

  uint32_t n = dk_rows_count (c->points), voxels[DK_LANE_SHARE (POINTS_PER_TEAM)];
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    voxels[own] = begin + i < n ? c->slots[begin + i] : DK_NONE;
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    voxels[own] = voxels[own] == DK_NONE ? DK_NONE : c->voxel_of_slot[voxels[own]];
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    if (begin + i < n)
      a->point_voxel[begin + i] = (int32_t) voxels[own];
  return false;
}

/* Returns how many points the voxel keeps: none if it is a row of padding. */
DK_DEVICE uint32_t
begin_voxel (const Args *a, uint32_t voxel, Workspace *work, DkVec3 *first, DkCell *cell)
{
  const DkCells *c = &a->cells;
  uint32_t n = 0;

  if (!a->padded_rows || voxel < *c->n_kept) {
    DkCellHead head = ((const DkCellLists *) c->voxels)[voxel].head;

    n = DK_MIN (head.count, c->max_points);
    *first = c->positions[head.first];
    *cell = c->first_cells[head.first];
    if (n > 1)
      walk_lists (c, voxel, n, work);
    if (n == 1 && dk_team_leads ())
      work->chosen[0] = head.first;
  }
  if (dk_team_leads ()) {
    DkCell zyx = { cell->z, cell->y, cell->x };

    ((DkCell *) a->coords)[voxel] = zyx;
    a->num_points[voxel] = (int32_t) n;
  }
  dk_team_sync ();
  return n;
}

DK_DEVICE void
write_voxel (const Args *a, uint32_t voxel)
{
  DK_TEAM_SHARED (Workspace, work);
  DkVec3 first = { 0, 0, 0 };
  DkCell cell = { 0, 0, 0 };

  if (!is_row (a, voxel))
    return;
  uint32_t n = begin_voxel (a, voxel, work, &first, &cell),
           row_size = a->cells.max_points * a->n_features;
  float *row = (float *) a->voxels + (size_t) voxel * row_size;
  DK_EACH_LANE (i, row_size) {
    uint32_t t = i * a->per_feature >> 20;
    const Feature *feature = &a->features[i - t * a->n_features];
    float value = 0;

    if (t < n) {
      DkColumn column = { feature->in, NULL, (DkType) feature->type, feature->width };
      value = dk_column_value (&column, work->chosen[t], feature->element);
    }
    row[i] = value;
  }
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_voxel, Args)

/* From the first point. */
DK_DEVICE DkVec3
mean_offset (const DkCells *c, const Workspace *work, uint32_t n, DkVec3 first)
{
  int64_t sum[3] = { 0, 0, 0 };

  if (n <= 1)
    return dk_vec3 (0, 0, 0);
  DK_EACH_LANE (t, n) {
    int64_t offset[3];

    dk_cells_offset (c, c->positions[work->chosen[t]], first, offset);
    for (int axis = 0; axis < 3; axis++)
      sum[axis] += offset[axis];
  }
  for (int axis = 0; axis < 3; axis++)
    sum[axis] = dk_team_sum_wide (sum[axis]);
  return dk_cells_mean_offset (c, sum, n);
}

/* Writes @n_words, of which those past @n_staged are zero. */
DK_DEVICE void
write_staged (Workspace *work, uint32_t n_staged, uint32_t *row, uint32_t n_words,
              uint32_t most_words, bool aligned)
{
  const DkByteRun zeros = { { 0 } };

  DK_EACH_SHARE_WITHIN (i, own, 32, 0, 4)
    work->staged[n_staged + i] = 0;
  dk_team_sync ();
  if (aligned) {
    DK_EACH_SHARE_WITHIN (i, own, DK_ROUND_UP (most_words / 4, 32), 0, (int32_t) n_words / 4) {
      DkByteRun run = zeros;

      if (4 * (uint32_t) i < n_staged)
        run = work->staged_runs[i];
      dk_store (row + 4 * i, &run);
    }
  } else {
    DK_EACH_LANE (i, n_words)
      row[i] = i < n_staged ? work->staged[i] : 0;
  }
  dk_team_sync ();
}

/* Features pass through shared memory, 32 points at a time, to leave as whole cache lines. */
DK_DEVICE void
write_features (const Args *a, uint32_t voxel, bool half, Workspace *work)
{
  const DkCells *c = &a->cells;
  const uint32_t words = half ? DK_PILLAR_FEATURES / 2 : DK_PILLAR_FEATURES;
  DkVec3 first = { 0, 0, 0 };
  DkCell cell = { 0, 0, 0 };

  if (!is_row (a, voxel))
    return;
  uint32_t n = begin_voxel (a, voxel, work, &first, &cell);
  DkVec3 mean = mean_offset (c, work, n, first);
  DkVec3 centre = dk_mul (
      dk_vec3 ((float) cell.x + 0.5f, (float) cell.y + 0.5f, (float) cell.z + 0.5f), c->voxel_size);
  uint32_t *row = (uint32_t *) a->voxels + (size_t) voxel * c->max_points * words;

  for (uint32_t begin = 0; begin < c->max_points; begin += 32, row += 32 * words) {
    uint32_t n_staged = DK_MIN (n - DK_MIN (begin, n), 32u),
             n_rows = DK_MIN (c->max_points - begin, 32u);

    DK_EACH_SHARE_WITHIN (t, own, 32, 0, (int32_t) n_staged) {
      uint32_t point = work->chosen[begin + t];
      /* The large shift comes first, so that far from the origin nothing is rounded away. */
      DkVec3 p = c->positions[point], from_mean = dk_sub (dk_sub (p, first), mean),
             from_centre = dk_sub (dk_sub (p, c->min), centre);
      const float f[DK_PILLAR_FEATURES] = {
        p.x,           p.y,          p.z,         dk_column_value (&a->intensity, point, 0),
        from_mean.x,   from_mean.y,  from_mean.z, from_centre.x,
        from_centre.y, from_centre.z
      };

      DK_UNROLL
      for (uint32_t k = 0; k < words; k++)
        work->staged[t * words + k] =
            half ? dk_floats_to_halves (f[2 * k], f[2 * k + 1]) : dk_float_bits (f[k]);
    }
    write_staged (work, n_staged * words, row, n_rows * words, 32 * words, c->max_points % 4 == 0);
  }
}

DK_DEVICE void
write_pillar (const Args *a, uint32_t voxel)
{
  DK_TEAM_SHARED (Workspace, work);
  write_features (a, voxel, false, work);
}
DK_TEAM_KERNEL (write_pillar, Args)

DK_DEVICE void
write_half_pillar (const Args *a, uint32_t voxel)
{
  DK_TEAM_SHARED (Workspace, work);
  write_features (a, voxel, true, work);
}
DK_TEAM_KERNEL (write_half_pillar, Args)

void
DK_FN (voxelize_hard) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                       const DkHardParams *hard)
{
  Args a = { .intensity = hard->features[0],
             .padded_rows = params->padded_rows,
             .point_voxel = hard->point_voxel,
             .voxels = hard->voxels,
             .coords = hard->coords,
             .num_points = hard->num_points };

  for (const DkColumn *column = hard->features; column < hard->features + hard->n_features;
       column++) {
    for (uint32_t k = 0; k < column->width; k++) {
      Feature feature = { column->in, (uint8_t) column->type, (uint8_t) column->width,
                          (uint8_t) k };
      a.features[a.n_features++] = feature;
      a.per_feature = DK_DIV_UP (1u << 20, a.n_features);
    }
  }
  DK_FN (cells_begin) (stream, state, params, DK_CELLS_FROM_MIN, hard->max_points, &a.cells);
  uint32_t extra = a.cells.extra_items = params->points.bound / POINTS_PER_TEAM + 1;
  DkRows found = { a.cells.max_voxels + extra, a.cells.n_items },
         items = a.padded_rows ? dk_rows (a.padded_rows + extra) : found;

  DK_FN (cells_group) (stream, &a.cells);
  if (hard->half)
    DK_FOR (stream, write_half_pillar, items, &a);
  else if (hard->pillars)
    DK_FOR (stream, write_pillar, items, &a);
  else
    DK_FOR (stream, write_voxel, items, &a);
}
