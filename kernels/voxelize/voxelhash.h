/* The voxel hash, which groups points by the cell of the grid that they lie in. It is for
 * templates.
 *
 * A cell that has points is opened as a voxel, and voxels are numbered in the order of their
 * earliest points. Each such cell has a slot in a table. The table is dense where the cells are
 * few, and is otherwise a hash table with linear probing. A slot holds no key, only the earliest
 * point seen in the cell, so a cell's coordinates may take all of 3 x 32 bits.
 *
 * The earliest points are marked, and their ranks number the voxels. Numbering also empties the
 * table, so that no frame has to begin by clearing it. */
#pragma once

#include "kernels/backend/backend.h"
#include "kernels/backend/primitives.h"
#include "kernels/core/element.h"
#include "voxelize.h"

DK_BEGIN_DECLS

constexpr uint32_t DK_NONE = UINT32_MAX;
constexpr int32_t DK_NO_CELL = INT32_MIN;
/* A cell's points are kept in this many linked lists, so that several lanes can walk them at
 * once. */
constexpr int DK_CELL_LISTS = 6;
/* Dropped points are counted in this many places, to spread the contention between atomics. */
constexpr int DK_DROP_COUNTERS = 32;
/* Offsets within a voxel are summed in fixed point, with this many steps to the voxel's size. */
constexpr float DK_OFFSET_STEPS = 0x1p24f;

typedef struct {
  int32_t x, y, z;
} DkCell;

/* A rule says which cell a point p lies in, for a voxel size v, and which points are kept. */
typedef enum {
  DK_CELLS_FROM_MIN, /* floor ((p - min) / v); kept if that is in the grid */
  DK_CELLS_PILLARS,  /* the same in x and y, clamped; kept if p is in the range */
  DK_CELLS_LATTICE,  /* floor (p / v) - floor (min / v); kept if p is in the range */
} DkCellRule;

/* This is a slot of the table, and later a voxel. With lists, each is a whole DkCellLists. */
typedef struct {
  /* This is the earliest point. A slot holds its complement, so that 0 means empty. */
  alignas (8) uint32_t first;
  uint32_t count;
} DkCellHead;

typedef struct {
  alignas (16) DkCellHead head;
  uint32_t lists[DK_CELL_LISTS]; /* the first node's point plus one, or 0 */
} DkCellLists;

static_assert (sizeof (DkCellLists) % sizeof (DkCellHead) == 0, "the table is indexed in heads");

/* A node of a list holds the points of one cell that were inserted together. It is stored at the
 * index of the first of them. */
typedef struct {
  alignas (8) uint32_t next;
  uint32_t members; /* a bit for each point, from that one on */
} DkCellNode;

/* On a CPU, an atomic costs as much as all the other work for a point. So a thread takes a chunk of
 * up to this many points. Those that share a cell form a group, as peers do on the GPU, and only
 * groups touch the shared table. A cell may have several groups in one chunk. */
constexpr uint32_t DK_CHUNK_POINTS = 4096u;

typedef struct {
  uint32_t n_points, n_groups;
  uint16_t group_of[DK_CHUNK_POINTS];
  /* These have an element for each group. */
  uint16_t firsts[DK_CHUNK_POINTS], counts[DK_CHUNK_POINTS];
  uint32_t slots[DK_CHUNK_POINTS];
  /* These are the groups that hold their cell's earliest point, and so open a voxel. @first_voxel
   * is the number of the first one's voxel. */
  uint16_t opening[DK_CHUNK_POINTS];
  uint32_t n_opening, first_voxel;
} DkPointChunk;

typedef struct {
  const DkVec3 *positions;
  DkRows points;
  DkCounters counters;
  uint32_t max_voxels, max_points;

  DkCellRule rule;
  DkVec3 min, max, voxel_size, steps_per_m;
  DkVec3 low, high; /* of the cells that are kept: low <= cell < high */
  bool bounded, dense;
  uint32_t size[3];

  DkCellHead *table;
  uint32_t table_size, heads_per_slot;
  uint32_t *marks; /* of the earliest points */
  /* These two levels of counts give the ranks of the marks. For each block of points, and each
   * superblock of blocks, the low half counts the earliest points and the high half the kept ones.
   * Two arrays of superblocks take turns, and each frame clears the other for the next. */
  uint64_t *in_block, *in_superblock, *in_superblock_before;
  uint32_t superblock_log2;
  uint32_t *dropped_points; /* DK_DROP_COUNTERS */

  /* The remaining fields are the results. */

  /* Each point's slot, or DK_NONE. With chunks it is filled only for DK_CELLS_LATTICE. */
  uint32_t *slots;
  DkCellNode *nodes; /* only with lists */
  /* Only with lists: the cell of each voxel's first point, at that point's index. */
  DkCell *first_cells;
  /* The points that have a slot. They are ranked only for DK_CELLS_LATTICE. */
  DkMarks kept;
  uint32_t *voxel_of_slot;               /* DK_NONE past the cap */
  DkCellHead *voxels;                    /* laid out like the table */
  uint32_t *n_opened, *n_kept, *n_items; /* the last is n_kept + extra_items */
  uint32_t extra_items;
#ifndef __CUDACC__
  DkPointChunk *chunks; /* only without lists */
  uint32_t chunk_size;
#endif
} DkVoxelHash;

/* Sets up @hash for a frame. If @max_points isn't 0, it keeps each voxel's points in lists. */
DK_OPERATOR (voxel_hash_begin, DkVoxelize *state, const DkVoxelizeParams *params, DkCellRule rule,
             uint32_t max_points, DkVoxelHash *hash);
/* Inserts all points and numbers the voxels. A later kernel must call dk_voxel_hash_publish(). */
DK_OPERATOR (voxel_hash_group, const DkVoxelHash *hash);
/* Copies the rows that @source names, or zeros where that is negative. */
DK_OPERATOR (gather_rows, const DkColumn *column, const int64_t *source, DkRows rows);

DK_DEVICE DkCell
dk_cell_by_rule (const DkVoxelHash *hash, DkCellRule rule, DkVec3 p)
{
  DkVec3 from = rule == DK_CELLS_LATTICE ? p : dk_sub (p, hash->min);
  DkVec3 at = dk_vec3 (floorf (from.x / hash->voxel_size.x), floorf (from.y / hash->voxel_size.y),
                       floorf (from.z / hash->voxel_size.z));
  DkCell cell = { DK_NO_CELL, 0, 0 };

  if (!(rule == DK_CELLS_FROM_MIN ? dk_all_within (at, hash->low, hash->high)
                                  : dk_all_within (p, hash->min, hash->max)))
    return cell;
  if (rule == DK_CELLS_LATTICE)
    at = dk_sub (at, hash->low);
  cell.x = (int32_t) at.x;
  cell.y = (int32_t) at.y;
  cell.z = rule == DK_CELLS_PILLARS ? 0 : (int32_t) at.z;
  if (rule == DK_CELLS_PILLARS) {
    cell.x = DK_MIN (cell.x, (int32_t) hash->size[0] - 1);
    cell.y = DK_MIN (cell.y, (int32_t) hash->size[1] - 1);
  }
  return cell;
}

DK_DEVICE DkCell
dk_cell_of (const DkVoxelHash *hash, DkVec3 p)
{
  return dk_cell_by_rule (hash, hash->rule, p);
}

DK_DEVICE bool
dk_same_cell (DkCell a, DkCell b)
{
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

DK_DEVICE DkCellHead *
dk_voxel_hash_slot (const DkVoxelHash *hash, uint32_t slot)
{
  return hash->table + (size_t) slot * hash->heads_per_slot;
}

typedef struct {
  DkCell cell;
  uint32_t slot;    /* or DK_NONE */
  DkPeers peers;    /* in that slot */
  bool is_earliest; /* so far; an earlier point may still arrive */
} DkInsertion;

DK_DEVICE uint32_t
dk_cell_hash (DkCell cell)
{
  return dk_hash ((uint32_t) cell.x * 0x9e3779b1u + (uint32_t) cell.y * 0x85ebca77u +
                  (uint32_t) cell.z * 0xc2b2ae3du);
}

DK_DEVICE uint32_t
dk_voxel_hash_key (const DkVoxelHash *hash, DkCell cell)
{
  uint32_t x = (uint32_t) cell.x, y = (uint32_t) cell.y, z = (uint32_t) cell.z;

  return cell.x == DK_NO_CELL ? DK_NONE
         : hash->dense        ? (x * hash->size[1] + y) * hash->size[2] + z
                              : dk_cell_hash (cell);
}

/* Returns the slot at which probing for a key begins. */
DK_DEVICE uint32_t
dk_voxel_hash_home (const DkVoxelHash *hash, uint32_t key)
{
  return hash->dense ? key : (uint32_t) ((uint64_t) key * hash->table_size >> 32);
}

/* Finds or takes the slot of in->cell, and offers @point as its earliest. */
DK_DEVICE void
dk_voxel_hash_claim (const DkVoxelHash *hash, uint32_t point, uint32_t key, DkInsertion *in)
{
  uint32_t entry = 0;

  in->slot = dk_voxel_hash_home (hash, key);
  for (; !hash->dense; in->slot = in->slot + 1 == hash->table_size ? 0 : in->slot + 1) {
    uint32_t *first = &dk_voxel_hash_slot (hash, in->slot)->first;

    entry = dk_atomic_load (first);
    if (entry == 0) {
      entry = dk_atomic_cas (first, 0u, ~point);
      if (entry == 0) {
        in->is_earliest = true;
        return;
      }
    }
    if (dk_same_cell (dk_cell_of (hash, hash->positions[~entry]), in->cell))
      break;
  }
  /* The atomic's result isn't used, so that the thread needn't wait for it. Numbering finds out
   * which point won. */
  in->is_earliest = entry < ~point;
  if (in->is_earliest)
    dk_atomic_max (&dk_voxel_hash_slot (hash, in->slot)->first, ~point);
}

/* Finds the slot for point @i of @n. All the items of a warp must call this together. */
DK_DEVICE DkInsertion
dk_voxel_hash_insert (const DkVoxelHash *hash, uint32_t i, uint32_t n, DkCell cell)
{
  uint32_t key = dk_voxel_hash_key (hash, cell);
  DkInsertion in = {
    .cell = cell, .slot = DK_NONE, .peers = dk_peers (i, n, key), .is_earliest = false
  };

  if (!hash->dense) {
    DkCell leaders = { dk_peers_first (in.peers, cell.x), dk_peers_first (in.peers, cell.y),
                       dk_peers_first (in.peers, cell.z) };
    in.peers = dk_peers_where (in.peers, dk_same_cell (cell, leaders));
  }
  if (cell.x != DK_NO_CELL && dk_peers_leads (in.peers))
    dk_voxel_hash_claim (hash, i, key, &in);
  in.slot = dk_peers_first (in.peers, in.slot);
  return in;
}

#ifndef __CUDACC__
static inline DkRows
dk_voxel_hash_chunks (const DkVoxelHash *hash)
{
  return dk_rows (DK_DIV_UP (dk_rows_count (hash->points), hash->chunk_size));
}

void dk_voxel_hash_group_in_chunks (DkStream *stream, const DkVoxelHash *hash);
#endif

DK_DEVICE uint32_t
dk_voxel_hash_voxel_of (const DkVoxelHash *hash, uint32_t point)
{
  return hash->slots[point] == DK_NONE ? DK_NONE : hash->voxel_of_slot[hash->slots[point]];
}

DK_DEVICE void
dk_voxel_hash_drop (const DkVoxelHash *hash, uint32_t near_item, uint32_t n_points)
{
  if (n_points > 0)
    dk_atomic_add (&hash->dropped_points[near_item / 32 % DK_DROP_COUNTERS], n_points);
}

/* Moves a slot's contents into its voxel, and leaves the slot empty for the next frame. */
DK_DEVICE void
dk_voxel_hash_open_voxel (const DkVoxelHash *hash, uint32_t slot, DkCellHead head, uint32_t voxel)
{
  const DkCellLists empty = { { 0, 0 }, {} };
  bool kept = voxel < hash->max_voxels;

  head.first = ~head.first;
  hash->voxel_of_slot[slot] = kept ? voxel : DK_NONE;
  if (!kept)
    dk_voxel_hash_drop (hash, head.first, DK_MIN (head.count, hash->max_points));
  if (hash->nodes) {
    DkCellLists entry = ((DkCellLists *) hash->table)[slot];

    entry.head = head;
    ((DkCellLists *) hash->table)[slot] = empty;
    if (kept)
      ((DkCellLists *) hash->voxels)[voxel] = entry;
  } else {
    hash->table[slot] = empty.head;
    if (kept)
      hash->voxels[voxel] = head;
  }
}

DK_DEVICE void
dk_voxel_hash_count_voxels (const DkVoxelHash *hash, uint32_t n_opened)
{
  *hash->n_opened = n_opened;
  *hash->n_kept = DK_MIN (n_opened, hash->max_voxels);
  *hash->n_items = DK_MIN (n_opened, hash->max_voxels) + hash->extra_items;
}

/* Publishes the counters. One thread must call it, after the last point has been dropped. */
DK_DEVICE void
dk_voxel_hash_publish (const DkVoxelHash *hash, uint32_t max_voxels)
{
  uint32_t opened = *hash->n_opened, kept = DK_MIN (opened, max_voxels), dropped = 0;

  DK_UNROLL
  for (int i = 0; i < DK_DROP_COUNTERS; i++)
    dropped += hash->dropped_points[i];
  DK_UNROLL
  for (int i = 0; i < DK_DROP_COUNTERS; i++)
    hash->dropped_points[i] = 0;
  dk_counters_publish (hash->counters, DK_VOXELIZE_VOXELS, kept);
  dk_counters_publish (hash->counters, DK_VOXELIZE_DROPPED_POINTS, dropped);
  dk_counters_publish (hash->counters, DK_VOXELIZE_DROPPED_VOXELS, opened - kept);
  dk_counters_publish (hash->counters, DK_VOXELIZE_POINTS, dk_rows_count (hash->points));
}

/* Finds a point's offset from its voxel's first point, in DK_OFFSET_STEPS. It rounds towards that
 * point, which keeps a mean inside the cell. */
DK_DEVICE void
dk_voxel_hash_offset (const DkVoxelHash *hash, DkVec3 point, DkVec3 first, int64_t offset[3])
{
  DkVec3 steps = dk_mul (dk_sub (point, first), hash->steps_per_m);

  offset[0] = (int64_t) steps.x;
  offset[1] = (int64_t) steps.y;
  offset[2] = (int64_t) steps.z;
}

DK_DEVICE DkVec3
dk_voxel_hash_mean_offset (const DkVoxelHash *hash, const int64_t sum[3], uint32_t count)
{
  DkVec3 steps = dk_vec3 ((float) sum[0], (float) sum[1], (float) sum[2]);

  return dk_mul (dk_scale (steps, 1 / (DK_OFFSET_STEPS * (float) count)), hash->voxel_size);
}

/* A column that is missing reads as 0. */
DK_DEVICE float
dk_column_value (const DkColumn *column, size_t row, uint32_t element)
{
  size_t i = row * column->width + element;

  return !column->in              ? 0
         : column->type == DK_F32 ? ((const float *) column->in)[i]
                                  : (float) dk_element_load (column->in, column->type, i);
}

/* One value that isn't finite would spoil everything that a network pools it with, so it becomes
 * 0. */
DK_DEVICE float
dk_feature_value (const DkColumn *column, size_t row, uint32_t element)
{
  float value = dk_column_value (column, row, element);

  return fabsf (value) < INFINITY ? value : 0;
}

DK_END_DECLS
