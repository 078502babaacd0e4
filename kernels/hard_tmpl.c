/* cudavoxelize's hard and pillars. A team takes a voxel, picks its first points from its lists, and
 * writes its row. Most voxels have few points, so the teams are small. */
#define DK_SMALL_TEAMS
#include "cells.h"

/* Nodes are gathered until there are so many more than the points that are wanted. */
#define SPARE_NODES 24
#define MOST_NODES(points) ((points) + SPARE_NODES + DK_CELL_LISTS)
/* An odd size spreads the teams over the banks of shared memory. */
#define ROOM_WORDS(points) ((2 * MOST_NODES (points) + (points)) | 1)
/* Besides those for the voxels, a kernel has a team for so many points, to tell them their voxel.
 */
#define POINTS_PER_TEAM 64
#define WALKERS DK_ROUND_UP (DK_CELL_LISTS, DK_TEAM_LANES)

typedef struct {
  DkCells cells;
  DkHardParams p;
  uint32_t point_words; /* in a row */
  uint32_t padded_rows;
} Args;

typedef struct {
  uint32_t *starts, *members; /* of the nodes */
  uint32_t *chosen;
} Workspace;

/* Nodes don't interleave, so a node's place is the number of points in those that start before it.
 */
DK_DEVICE void
choose (const Workspace *work, uint32_t n_nodes, uint32_t wanted)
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
walk_lists (const DkCells *c, uint32_t voxel, uint32_t wanted, const Workspace *work)
{
  const DkCellLists *lists = (const DkCellLists *) c->voxels + voxel;
  uint32_t links[DK_LANE_SHARE (WALKERS)], n_nodes = 0, cutoff = DK_NONE;

  DK_EACH_SHARE (i, own, WALKERS)
    links[own] = i < DK_CELL_LISTS ? lists->lists[i] : 0;

  for (bool more = true; more;) {
    more = false;
    DK_EACH_SHARE (i, own, WALKERS) {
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
      a->p.point_voxel[begin + i] = (int32_t) voxels[own];
  return false;
}

DK_DEVICE void
write_features (const Args *a, uint32_t point, uint32_t *to)
{
  for (uint32_t i = 0; i < a->p.n_features; i++)
    for (uint32_t k = 0; k < a->p.features[i].width; k++)
      *to++ = dk_float_bits (dk_column_value (&a->p.features[i], point, k));
}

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

typedef struct {
  DkVec3 first;  /* of its points */
  DkVec3 mean;   /* from that */
  DkVec3 centre; /* from the range's corner */
} Pillar;

DK_DEVICE void
write_pillar_features (const Args *a, const Pillar *pillar, uint32_t point, uint32_t *to)
{
  /* The large shift comes first, so that far from the origin nothing is rounded away. */
  DkVec3 p = a->cells.positions[point],
         from_mean = dk_sub (dk_sub (p, pillar->first), pillar->mean),
         from_centre = dk_sub (dk_sub (p, a->cells.min), pillar->centre);
  const float f[DK_PILLAR_FEATURES] = {
    p.x,           p.y,          p.z,         dk_column_value (&a->p.features[0], point, 0),
    from_mean.x,   from_mean.y,  from_mean.z, from_centre.x,
    from_centre.y, from_centre.z
  };

  if (a->p.half) {
    for (size_t k = 0; k < DK_PILLAR_FEATURES / 2; k++)
      to[k] = dk_floats_to_halves (f[2 * k], f[2 * k + 1]);
  } else {
    for (size_t k = 0; k < DK_PILLAR_FEATURES; k++)
      to[k] = dk_float_bits (f[k]);
  }
}

DK_DEVICE void
write_points (const Args *a, const Workspace *work, uint32_t n, DkCell cell, uint32_t *row)
{
  const DkCells *c = &a->cells;

  if (!a->p.pillars) {
    DK_EACH_LANE (t, n)
      write_features (a, work->chosen[t], row + (size_t) t * a->point_words);
    return;
  }
  DkVec3 first = c->positions[work->chosen[0]];
  Pillar pillar = { first, mean_offset (c, work, n, first),
                    dk_mul (dk_vec3 ((float) cell.x + 0.5f, (float) cell.y + 0.5f,
                                     (float) cell.z + 0.5f),
                            c->voxel_size) };
  DK_EACH_LANE (t, n)
    write_pillar_features (a, &pillar, work->chosen[t], row + (size_t) t * a->point_words);
}

DK_DEVICE void
write_voxel (const Args *a, uint32_t voxel)
{
  const DkCells *c = &a->cells;
  DK_TEAM_ROOM (room, ROOM_WORDS (c->max_points), ROOM_WORDS (DK_MAX_VOXEL_POINTS));
  const size_t most_nodes = MOST_NODES (c->max_points);
  const Workspace work = { room, room + most_nodes, room + 2 * most_nodes };

  if (!is_row (a, voxel))
    return;
  uint32_t *row = (uint32_t *) a->p.voxels + (size_t) voxel * c->max_points * a->point_words;
  DkCellHead head = { 0, 0 };
  DkCell cell = { 0, 0, 0 };

  if (!a->padded_rows || voxel < *c->n_kept) {
    head = ((const DkCellLists *) c->voxels)[voxel].head;
    cell = c->first_cells[head.first];
  }
  uint32_t n = DK_MIN (head.count, c->max_points);
  dk_team_zero (row + (size_t) n * a->point_words, (c->max_points - n) * a->point_words);
  if (n > 1)
    walk_lists (c, voxel, n, &work);
  if (dk_team_leads ()) {
    DkCell zyx = { cell.z, cell.y, cell.x };

    ((DkCell *) a->p.coords)[voxel] = zyx;
    a->p.num_points[voxel] = (int32_t) n;
    work.chosen[0] = head.first;
  }
  dk_team_sync ();
  if (n > 0)
    write_points (a, &work, n, cell, row);
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_voxel, Args)

void
DK_FN (voxelize_hard) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                       const DkHardParams *hard)
{
  Args a = { .p = *hard, .padded_rows = params->padded_rows };

  for (uint32_t i = 0; i < hard->n_features; i++)
    a.point_words += hard->features[i].width;
  if (hard->pillars)
    a.point_words = hard->half ? DK_PILLAR_FEATURES / 2 : DK_PILLAR_FEATURES;
  DK_FN (cells_begin) (stream, state, params, DK_CELLS_FROM_MIN, hard->max_points, &a.cells);
  uint32_t extra = a.cells.extra_items = params->points.bound / POINTS_PER_TEAM + 1;
  DkRows found = { a.cells.max_voxels + extra, a.cells.n_items },
         items = a.padded_rows ? dk_rows (a.padded_rows + extra) : found;

  DK_FN (cells_group) (stream, &a.cells);
  DK_FOR_WITH_ROOM (stream, write_voxel, items, &a, ROOM_WORDS (hard->max_points));
}
