/* cudavoxelize's hard and pillars. A team takes a voxel, picks its first points from its lists, and
 * writes its row in order. */
#include "cells.h"

/* Nodes are gathered until there are so many more than the points that are wanted. */
#define SPARE_NODES 56
#define MAX_NODES (DK_MAX_VOXEL_POINTS + SPARE_NODES + DK_CELL_LISTS)

typedef struct {
  const void *in;
  uint8_t type, width, element;
} Feature;

typedef struct {
  DkCells cells;
  Feature features[DK_MAX_FEATURES];
  uint32_t n_features;
  DkColumn intensity;
  bool half, padded;
  void *voxels;
  int32_t *coords, *num_points;
} Args;

typedef struct {
  uint32_t starts[MAX_NODES], members[MAX_NODES];
  uint32_t chosen[DK_MAX_VOXEL_POINTS];
  float shifts[2][DK_PILLAR_FEATURES];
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

/* Leaves the voxel's first @wanted points in work->chosen, and tells all its points their voxel. */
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
      for (uint32_t bits = node.members; bits; bits &= bits - 1)
        c->point_voxel[start + dk_lowest_bit (bits)] = voxel;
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

/* Returns how many points the voxel keeps: none if it is a row of padding, or beyond the last. */
DK_DEVICE uint32_t
begin_voxel (const Args *a, uint32_t voxel, Workspace *work, DkVec3 *first, DkCell *cell)
{
  const DkCells *c = &a->cells;
  uint32_t n = 0;

  if (voxel < *c->n_kept) {
    DkCellHead head = ((const DkCellLists *) c->voxels)[voxel].head;

    n = DK_MIN (head.count, c->max_points);
    *first = c->positions[head.first];
    walk_lists (c, voxel, n, work);
    *cell = dk_cell_of (c, *first);
  }
  if (dk_team_leads ()) {
    DkCell zyx = { cell->z, cell->y, cell->x };

    ((DkCell *) a->coords)[voxel] = zyx;
    a->num_points[voxel] = (int32_t) n;
  }
  return n;
}

DK_DEVICE bool
has_row (const Args *a, uint32_t voxel)
{
  if (voxel == 0 && dk_team_leads ())
    dk_cells_publish (&a->cells, a->cells.max_voxels);
  return a->cells.max_voxels > 0 || a->padded;
}

DK_DEVICE void
write_voxel (const Args *a, uint32_t voxel)
{
  DK_TEAM_SHARED (Workspace, work);
  DkVec3 first = { 0, 0, 0 };
  DkCell cell = { 0, 0, 0 };

  if (!has_row (a, voxel))
    return;
  uint32_t n = begin_voxel (a, voxel, work, &first, &cell),
           row_size = a->cells.max_points * a->n_features;
  DK_EACH_LANE (i, row_size) {
    uint32_t t = i / a->n_features;
    Feature feature = a->features[i % a->n_features];
    DkColumn column = { feature.in, NULL, (DkType) feature.type, feature.width };

    ((float *) a->voxels)[(size_t) voxel * row_size + i] =
        t < n ? dk_column_value (&column, work->chosen[t], feature.element) : 0;
  }
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_voxel, Args)

/* Each feature is a coordinate or the intensity, less two shifts: a large one and then a small one,
 * so that far from the origin nothing is rounded away. */
DK_DEVICE void
find_shifts (const DkCells *c, Workspace *work, uint32_t n, DkVec3 first, DkCell cell)
{
  int64_t sum[3] = { 0, 0, 0 };

  DK_EACH_LANE (t, n) {
    int64_t offset[3];

    dk_cells_offset (c, c->positions[work->chosen[t]], first, offset);
    for (int axis = 0; axis < 3; axis++)
      sum[axis] += offset[axis];
  }
  for (int axis = 0; axis < 3 && n > 1; axis++)
    sum[axis] = dk_team_sum (sum[axis]);

  DkVec3 mean = n > 1 ? dk_cells_mean_offset (c, sum, n) : dk_vec3 (0, 0, 0);
  DkVec3 centre = dk_mul (
      dk_vec3 ((float) cell.x + 0.5f, (float) cell.y + 0.5f, (float) cell.z + 0.5f), c->voxel_size);
  DK_EACH_LANE (k, DK_PILLAR_FEATURES) {
    int axis = (int) (k + 2) % 3;

    work->shifts[0][k] = k < 4 ? 0 : dk_axis (k < 7 ? first : c->min, axis);
    work->shifts[1][k] = k < 4 ? 0 : dk_axis (k < 7 ? mean : centre, axis);
  }
  dk_team_sync ();
}

DK_DEVICE float
pillar_feature (const Args *a, const Workspace *work, uint32_t point, uint32_t k)
{
  if (k == 3)
    return dk_column_value (&a->intensity, point, 0);
  return (((const float *) a->cells.positions)[3 * (size_t) point + (k < 3 ? k : (k + 2) % 3)] -
          work->shifts[0][k]) -
         work->shifts[1][k];
}

DK_DEVICE void
write_pillar (const Args *a, uint32_t voxel)
{
  DK_TEAM_SHARED (Workspace, work);
  const uint32_t pairs_per_point = DK_PILLAR_FEATURES / 2,
                 n_pairs = a->cells.max_points * pairs_per_point;
  DkVec3 first = { 0, 0, 0 };
  DkCell cell = { 0, 0, 0 };

  if (!has_row (a, voxel))
    return;
  uint32_t n = begin_voxel (a, voxel, work, &first, &cell);
  find_shifts (&a->cells, work, n, first, cell);

  DK_EACH_LANE (i, n_pairs) {
    uint32_t t = i / pairs_per_point, k = i % pairs_per_point * 2;
    size_t at = (size_t) voxel * n_pairs + i;
    float pair[2] = { 0, 0 };

    if (t < n) {
      pair[0] = pillar_feature (a, work, work->chosen[t], k);
      pair[1] = pillar_feature (a, work, work->chosen[t], k + 1);
    }
    if (a->half)
      ((uint32_t *) a->voxels)[at] =
          t < n ? dk_float_to_half (pair[0]) | (uint32_t) dk_float_to_half (pair[1]) << 16 : 0;
    else
      ((uint64_t *) a->voxels)[at] = dk_float_bits (pair[0]) | (uint64_t) dk_float_bits (pair[1])
                                                                   << 32;
  }
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_pillar, Args)

void
DK_FN (voxelize_hard) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                       const DkHardParams *hard)
{
  Args a = { .intensity = hard->features[0],
             .half = hard->half,
             .padded = params->padded_rows > 0,
             .voxels = hard->voxels,
             .coords = hard->coords,
             .num_points = hard->num_points };

  for (const DkColumn *column = hard->features; column < hard->features + hard->n_features;
       column++) {
    for (uint32_t k = 0; k < column->width; k++) {
      Feature feature = { column->in, (uint8_t) column->type, (uint8_t) column->width,
                          (uint8_t) k };
      a.features[a.n_features++] = feature;
    }
  }
  DK_FN (cells_begin) (stream, state, params, DK_CELLS_FROM_MIN, hard->max_points, &a.cells);
  a.cells.point_voxel = hard->point_voxel;
  DkRows found = { DK_MAX (a.cells.max_voxels, 1u), a.cells.n_items },
         rows = a.padded ? dk_rows (params->padded_rows) : found;

  DK_FN (cells_group) (stream, &a.cells);
  if (hard->pillars)
    DK_FOR (stream, write_pillar, rows, &a);
  else
    DK_FOR (stream, write_voxel, rows, &a);
}
