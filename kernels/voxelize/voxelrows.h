/* What cudavoxelize's hard and pillars share. A team takes a voxel, picks its first points from its
 * lists, and clears its row. For templates. */
#pragma once

#include "voxelhash.h"

/* Nodes are gathered until there are so many more than the points that are wanted. */
#define SPARE_NODES 26
/* They are compared four at a time. */
#define MOST_NODES(points) DK_ROUND_UP ((points) + SPARE_NODES + DK_CELL_LISTS + 4, 4)
/* An odd number of fours spreads the teams over the banks of shared memory. */
#define ROOM_WORDS(points) (DK_ROUND_UP (2 * MOST_NODES (points) + (points), 4) | 4)
/* Before those for the voxels, a kernel has a team for so many points, to tell them their voxel.
 */
#define POINTS_PER_TEAM (DK_TEAM_LANES > 1 ? 8 * DK_TEAM_LANES : 256)
#define WALKERS DK_ROUND_UP (DK_CELL_LISTS, DK_TEAM_LANES)

typedef struct {
  DkVoxelHash cells;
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
walk_lists (const DkVoxelHash *c, uint32_t voxel, uint32_t wanted, const Workspace *work)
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

DK_DEVICE void
tell_points (const Args *a, uint32_t item)
{
  const DkVoxelHash *c = &a->cells;
  uint32_t begin = item * POINTS_PER_TEAM, n = dk_rows_count (c->points),
           voxels[DK_LANE_SHARE (POINTS_PER_TEAM)];

  if (item == 0 && dk_team_leads ())
    dk_voxel_hash_publish (c, c->max_voxels);
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    voxels[own] = begin + i < n ? c->slots[begin + i] : DK_NONE;
  DK_EACH_SHARE (i, own, POINTS_PER_TEAM)
    voxels[own] = voxels[own] == DK_NONE ? DK_NONE : c->voxel_of_slot[voxels[own]];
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

/* Does all for an item but write the features of its points, if it has any. */
DK_DEVICE Row
begin_row (const Args *a, uint32_t item, uint32_t *room)
{
  const DkVoxelHash *c = &a->cells;
  const uint32_t voxel = item - c->extra_items, row_words = c->max_points * a->point_words;
  const size_t most_nodes = MOST_NODES (c->max_points);
  const Workspace work = { room, room + most_nodes, room + 2 * most_nodes };
  Row row = { 0, work.chosen, { 0, 0, 0 }, (uint32_t *) a->p.voxels };
  DkCellHead head = { 0, 0 };

  if (item < c->extra_items) {
    tell_points (a, item);
    return row;
  }
  if (!a->padded_rows || voxel < *c->n_kept) {
    head = ((const DkCellLists *) c->voxels)[voxel].head;
    row.cell = c->first_cells[head.first];
  }
  row.n_points = DK_MIN (head.count, c->max_points);
  row.words += (size_t) voxel * row_words;
  dk_team_zero (row.words, row_words);

  dk_team_sync ();
  if (row.n_points > 1)
    walk_lists (c, voxel, row.n_points, &work);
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
  DK_FN (voxel_hash_begin) (stream, state, params, DK_CELLS_FROM_MIN, a->p.max_points, &a->cells);
  uint32_t extra = a->cells.extra_items = params->points.bound / POINTS_PER_TEAM + 1;
  DkRows found = { a->cells.max_voxels + extra, a->cells.n_items };

  DK_FN (voxel_hash_group) (stream, &a->cells);
  a->padded_rows = params->padded_rows;
  return a->padded_rows ? dk_rows (a->padded_rows + extra) : found;
}
