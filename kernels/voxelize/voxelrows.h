/* Selection of each voxel's first points, which cudavoxelize's modes "hard" and "pillars" share. A
 * team takes a voxel, picks its earliest points from its lists, and clears its row of the output.
 * It is for templates. */
#pragma once

#include "voxelhash.h"

/* A team gathers nodes until it has this many more than the points that it wants, and then keeps
 * only the earliest points. */
constexpr int SPARE_NODES = 26;
/* The arrays of nodes are padded, because nodes are compared four at a time. */
#define MAX_NODES(points) DK_ROUND_UP ((points) + SPARE_NODES + DK_CELL_LISTS + 4, 4)
/* This is a team's dynamic shared memory. An odd multiple of four words spreads the teams over its
 * banks. */
#define SHARED_WORDS(points) (DK_ROUND_UP (2 * MAX_NODES (points) + (points), 4) | 4)
/* A kernel's first items aren't voxels. Each of them tells this many points which voxel they are
 * in. */
#define POINTS_PER_TEAM (DK_TEAM_LANES > 1 ? 8 * DK_TEAM_LANES : 256)
/* A lane walks each list, and the number is rounded up to whole teams. */
#define WALKERS DK_ROUND_UP (DK_CELL_LISTS, DK_TEAM_LANES)

typedef struct {
  DkVoxelHash hash;
  DkHardParams p;
  uint32_t point_words; /* in a row */
  uint32_t padded_rows;
} Args;

typedef struct {
  uint32_t *starts, *members; /* of the nodes */
  uint32_t *chosen;
} Workspace;

/* Puts the earliest @wanted points of the nodes into work->chosen, in order. Nodes don't
 * interleave, so a node's place is the number of points in the nodes that start before it. */
DK_DEVICE void
choose (const Workspace *work, uint32_t n_nodes, uint32_t wanted)
{
  DK_EACH_SHARE_WITHIN (i, own, DK_ROUND_UP (4, DK_TEAM_LANES), 0, 4)
    work->starts[n_nodes + i] = DK_NONE;
  dk_team_sync ();
  DK_ROLLED
  DK_EACH_LANE (i, n_nodes) {
    uint32_t start = work->starts[i], place = 0;

    DK_ROLLED
    for (uint32_t other = 0; other < n_nodes; other += 4) {
      DkWord4 starts, members;

      dk_load (&starts, work->starts + other);
      dk_load (&members, work->members + other);
      for (int k = 0; k < 4; k++)
        place += starts.at[k] < start ? (DK_TEAM_LANES > 1 ? dk_popcount (members.at[k]) : 1) : 0;
    }
    for (uint32_t bits = work->members[i]; bits && place < wanted; bits &= bits - 1)
      work->chosen[place++] = start + dk_lowest_bit (bits);
  }
  dk_team_sync ();
}

/* Leaves the voxel's first @wanted points in work->chosen. */
DK_DEVICE void
walk_lists (const DkVoxelHash *hash, uint32_t voxel, uint32_t wanted, const Workspace *work)
{
  const DkCellLists *lists = (const DkCellLists *) hash->voxels + voxel;
  uint32_t links[DK_LANE_SHARE (WALKERS)], n_nodes = 0, cutoff = DK_NONE;

  DK_EACH_SHARE (i, own, WALKERS)
    links[own] = i < DK_CELL_LISTS ? lists->lists[i] : 0;

  for (bool more = true; more;) {
    more = false;
    DK_EACH_SHARE (i, own, WALKERS) {
      uint32_t start = links[own] - 1;
      DkCellNode node = { 0, 0 };

      if (links[own])
        node = hash->nodes[start];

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

DK_DEVICE void
write_point_voxels (const Args *a, uint32_t item)
{
  const DkVoxelHash *hash = &a->hash;
  uint32_t begin = item * POINTS_PER_TEAM, n = dk_rows_count (hash->points),
           voxels[DK_LANE_SHARE (POINTS_PER_TEAM)];

  if (item == 0 && dk_team_leads ())
    dk_voxel_hash_publish (hash, hash->max_voxels);
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    voxels[own] = begin + i < n ? hash->slots[begin + i] : DK_NONE;
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    voxels[own] = voxels[own] == DK_NONE ? DK_NONE : hash->voxel_of_slot[voxels[own]];
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    if (begin + i < n)
      a->p.point_voxel[begin + i] = (int32_t) voxels[own];
}

typedef struct {
  uint32_t n_points;
  const uint32_t *points;
  DkCell cell;
  uint32_t *words; /* for their features */
} Row;

/* Does all of an item's work except writing the features of its points. The row that it returns has
 * no points if the item is not a voxel, or is padding. */
DK_DEVICE Row
begin_row (const Args *a, uint32_t item, uint32_t *shared)
{
  const DkVoxelHash *hash = &a->hash;
  const uint32_t voxel = item - hash->extra_items, row_words = hash->max_points * a->point_words;
  const size_t max_nodes = MAX_NODES (hash->max_points);
  const Workspace work = { .starts = shared,
                           .members = shared + max_nodes,
                           .chosen = shared + 2 * max_nodes };
  Row row = { .points = work.chosen, .words = (uint32_t *) a->p.voxels };
  DkCellHead head = { 0, 0 };

  if (item < hash->extra_items) {
    write_point_voxels (a, item);
    return row;
  }
  if (!a->padded_rows || voxel < *hash->n_kept) {
    head = ((const DkCellLists *) hash->voxels)[voxel].head;
    row.cell = hash->first_cells[head.first];
  }
  row.n_points = DK_MIN (head.count, hash->max_points);
  row.words += (size_t) voxel * row_words;
  dk_team_zero (row.words, row_words);

  dk_team_sync ();
  if (row.n_points > 1)
    walk_lists (hash, voxel, row.n_points, &work);
  else if (dk_team_leads ())
    work.chosen[0] = head.first;
  if (dk_team_leads ()) {
    DkCell zyx = { row.cell.z, row.cell.y, row.cell.x };

    ((DkCell *) a->p.coords)[voxel] = zyx;
    a->p.num_points[voxel] = (int32_t) row.n_points;
  }
  dk_team_sync ();
  return row;
}

/* Groups the points, and returns the items for a kernel that calls begin_row(). */
static inline DkRows
group_points (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params, Args *a)
{
  DK_FN (voxel_hash_begin) (stream, state, params, DK_CELLS_FROM_MIN, a->p.max_points, &a->hash);
  uint32_t extra = a->hash.extra_items = params->points.bound / POINTS_PER_TEAM + 1;
  DkRows found = { a->hash.max_voxels + extra, a->hash.n_items };

  DK_FN (voxel_hash_group) (stream, &a->hash);
  a->padded_rows = params->padded_rows;
  return a->padded_rows ? dk_rows (a->padded_rows + extra) : found;
}
