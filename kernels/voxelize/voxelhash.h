/* The engine that groups points by cell. For templates.
 *
 * Each cell gets a slot of a table: its own where cells are few, and otherwise by hashing. A slot
 * holds no key, only the earliest point seen in the cell, so cells may take all of 3 x 32 bits. The
 * earliest points are counted, and their ranks number the voxels. Numbering also empties the table,
 * so that no frame has to begin by clearing it. */
#pragma once

#include "kernels/backend/backend.h"
#include "kernels/backend/primitives.h"
#include "kernels/core/element.h"
#include "voxelize.h"

DK_BEGIN_DECLS

#define DK_NONE UINT32_MAX
#define DK_NO_CELL INT32_MIN
/* A cell's points are kept in several lists, which can be walked at once. */
#define DK_CELL_LISTS 6
/* Drops are counted in several places, so that the counting doesn't queue up. */
#define DK_DROP_COUNTERS 32
/* Offsets within a voxel are summed in steps of this part of its size. */
#define DK_OFFSET_STEPS 0x1p24f

typedef struct {
  int32_t x, y, z;
} DkCell;

typedef enum {
  DK_CELLS_FROM_MIN, /* floor ((p - min) / v), kept within the grid */
  DK_CELLS_PILLARS,  /* the same in x and y, but kept by position, and clamped */
  DK_CELLS_LATTICE,  /* floor (p / v) - floor (min / v), kept by position */
} DkCellRule;

/* A slot, and later a voxel. Without lists only the first two words are there. */
typedef struct __attribute__ ((aligned (8))) {
  uint32_t first; /* in a slot its complement, so that 0 is empty */
  uint32_t count;
} DkCellHead;

typedef struct __attribute__ ((aligned (16))) {
  DkCellHead head;
  uint32_t lists[DK_CELL_LISTS]; /* one more than a node's point */
} DkCellLists;

/* Points of one cell that were inserted together. It is stored at the first of them. */
typedef struct __attribute__ ((aligned (8))) {
  uint32_t next;
  uint32_t members; /* a bit for each point, from that one on */
} DkCellNode;

/* An atomic costs a CPU as much as all else that is done for a point. So there the points of a
 * batch that share a cell form a group, as peers do on the GPU, and only groups touch what threads
 * share. A cell may have several groups in a batch. */
#define DK_CHUNK_POINTS 4096u

typedef struct {
  uint32_t n_points, n_groups;
  uint16_t group_of[DK_CHUNK_POINTS];
  /* Of each group. */
  uint16_t firsts[DK_CHUNK_POINTS], counts[DK_CHUNK_POINTS];
  uint32_t slots[DK_CHUNK_POINTS];
  /* The groups that have their cell's earliest point, and the voxel of the first of them. */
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
  /* How many points are earliest, and in the high half how many are kept: in each chunk of the
   * points, and in each group of chunks. The last frame's groups are cleared for the next. */
  uint64_t *in_chunk, *in_group, *in_group_before;
  uint32_t group_log2;
  uint32_t *dropped_points; /* DK_DROP_COUNTERS */

  /* The results. */
  uint32_t *slots;         /* of each point, or DK_NONE; with batches only on the lattice */
  DkCellNode *nodes;       /* only with lists */
  DkCell *first_cells;     /* only with lists; of each voxel's first point, at that point */
  DkMarks kept;            /* the points that have a slot; ranked only on the lattice */
  uint32_t *voxel_of_slot; /* DK_NONE past the cap */
  DkCellHead *voxels;      /* laid out like the table */
  uint32_t *n_opened, *n_kept, *n_items; /* the last is n_kept + extra_items */
  uint32_t extra_items;
#ifndef __CUDACC__
  DkPointChunk *batches; /* only without lists */
  uint32_t batch_size;
#endif
} DkVoxelHash;

/* Sets up @cells for a frame. With @max_points, it keeps each voxel's points in lists. */
DK_OPERATOR (voxel_hash_begin, DkVoxelize *state, const DkVoxelizeParams *params, DkCellRule rule,
             uint32_t max_points, DkVoxelHash *cells);
/* Inserts all points and numbers the voxels. A later kernel must call dk_voxel_hash_publish(). */
DK_OPERATOR (voxel_hash_group, const DkVoxelHash *cells);
/* Copies the rows that @source names, or zeros where that is negative. */
DK_OPERATOR (gather_rows, const DkColumn *column, const int64_t *source, DkRows rows);

DK_DEVICE DkCell
dk_cell_by_rule (const DkVoxelHash *c, DkCellRule rule, DkVec3 p)
{
  DkVec3 from = rule == DK_CELLS_LATTICE ? p : dk_sub (p, c->min);
  DkVec3 at = dk_vec3 (floorf (from.x / c->voxel_size.x), floorf (from.y / c->voxel_size.y),
                       floorf (from.z / c->voxel_size.z));
  DkCell cell = { DK_NO_CELL, 0, 0 };

  if (!(rule == DK_CELLS_FROM_MIN ? dk_all_within (at, c->low, c->high)
                                  : dk_all_within (p, c->min, c->max)))
    return cell;
  if (rule == DK_CELLS_LATTICE)
    at = dk_sub (at, c->low);
  cell.x = (int32_t) at.x;
  cell.y = (int32_t) at.y;
  cell.z = rule == DK_CELLS_PILLARS ? 0 : (int32_t) at.z;
  if (rule == DK_CELLS_PILLARS) {
    cell.x = DK_MIN (cell.x, (int32_t) c->size[0] - 1);
    cell.y = DK_MIN (cell.y, (int32_t) c->size[1] - 1);
  }
  return cell;
}

DK_DEVICE DkCell
dk_cell_of (const DkVoxelHash *c, DkVec3 p)
{
  return dk_cell_by_rule (c, c->rule, p);
}

DK_DEVICE bool
dk_same_cell (DkCell a, DkCell b)
{
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

DK_DEVICE DkCellHead *
dk_voxel_hash_slot (const DkVoxelHash *c, uint32_t slot)
{
  return c->table + (size_t) slot * c->heads_per_slot;
}

typedef struct {
  DkCell cell;
  uint32_t slot;    /* or DK_NONE */
  DkPeers peers;    /* in that slot */
  bool is_earliest; /* perhaps */
} DkInsertion;

DK_DEVICE uint32_t
dk_cell_hash (DkCell cell)
{
  return dk_hash ((uint32_t) cell.x * 0x9e3779b1u + (uint32_t) cell.y * 0x85ebca77u +
                  (uint32_t) cell.z * 0xc2b2ae3du);
}

DK_DEVICE uint32_t
dk_voxel_hash_key (const DkVoxelHash *c, DkCell cell)
{
  uint32_t x = (uint32_t) cell.x, y = (uint32_t) cell.y, z = (uint32_t) cell.z;

  return cell.x == DK_NO_CELL ? DK_NONE
         : c->dense           ? (x * c->size[1] + y) * c->size[2] + z
                              : dk_cell_hash (cell);
}

/* Where the search for a key's slot begins. */
DK_DEVICE uint32_t
dk_voxel_hash_home (const DkVoxelHash *c, uint32_t key)
{
  return c->dense ? key : (uint32_t) ((uint64_t) key * c->table_size >> 32);
}

DK_DEVICE void
dk_voxel_hash_claim (const DkVoxelHash *c, uint32_t point, uint32_t key, DkInsertion *in)
{
  uint32_t entry = 0;

  in->slot = dk_voxel_hash_home (c, key);
  for (; !c->dense; in->slot = in->slot + 1 == c->table_size ? 0 : in->slot + 1) {
    uint32_t *first = &dk_voxel_hash_slot (c, in->slot)->first;

    if ((entry = dk_atomic_load (first)) == 0 && (entry = dk_atomic_cas (first, 0u, ~point)) == 0) {
      in->is_earliest = true;
      return;
    }
    if (dk_same_cell (dk_cell_of (c, c->positions[~entry]), in->cell))
      break;
  }
  /* Nobody waits for the answer: numbering finds out who won. */
  in->is_earliest = entry < ~point;
  if (in->is_earliest)
    dk_atomic_max (&dk_voxel_hash_slot (c, in->slot)->first, ~point);
}

/* Finds point @i of @n its slot. All items that run together must call this. */
DK_DEVICE DkInsertion
dk_voxel_hash_insert (const DkVoxelHash *c, uint32_t i, uint32_t n, DkCell cell)
{
  uint32_t key = dk_voxel_hash_key (c, cell);
  DkInsertion in = { cell, DK_NONE, dk_peers (i, n, key), false };

  if (!c->dense) {
    DkCell leaders = { dk_peers_first (in.peers, cell.x), dk_peers_first (in.peers, cell.y),
                       dk_peers_first (in.peers, cell.z) };
    in.peers = dk_peers_where (in.peers, dk_same_cell (cell, leaders));
  }
  if (cell.x != DK_NO_CELL && dk_peers_leads (in.peers))
    dk_voxel_hash_claim (c, i, key, &in);
  in.slot = dk_peers_first (in.peers, in.slot);
  return in;
}

#ifndef __CUDACC__
static inline DkRows
dk_voxel_hash_chunks (const DkVoxelHash *c)
{
  return dk_rows (DK_DIV_UP (dk_rows_count (c->points), c->batch_size));
}

void dk_voxel_hash_group_in_chunks (DkStream *stream, const DkVoxelHash *c);
#endif

DK_DEVICE uint32_t
dk_voxel_hash_voxel_of (const DkVoxelHash *c, uint32_t point)
{
  return c->slots[point] == DK_NONE ? DK_NONE : c->voxel_of_slot[c->slots[point]];
}

DK_DEVICE void
dk_voxel_hash_drop (const DkVoxelHash *c, uint32_t near_item, uint32_t n_points)
{
  if (n_points > 0)
    dk_atomic_add (&c->dropped_points[near_item / 32 % DK_DROP_COUNTERS], n_points);
}

/* Moves a slot into its voxel. */
DK_DEVICE void
dk_voxel_hash_open_voxel (const DkVoxelHash *c, uint32_t slot, DkCellHead head, uint32_t voxel)
{
  const DkCellLists empty = { { 0, 0 }, {} };
  bool kept = voxel < c->max_voxels;

  head.first = ~head.first;
  c->voxel_of_slot[slot] = kept ? voxel : DK_NONE;
  if (!kept)
    dk_voxel_hash_drop (c, head.first, DK_MIN (head.count, c->max_points));
  if (c->nodes) {
    DkCellLists entry = ((DkCellLists *) c->table)[slot];

    entry.head = head;
    ((DkCellLists *) c->table)[slot] = empty;
    if (kept)
      ((DkCellLists *) c->voxels)[voxel] = entry;
  } else {
    c->table[slot] = empty.head;
    if (kept)
      c->voxels[voxel] = head;
  }
}

DK_DEVICE void
dk_voxel_hash_count_voxels (const DkVoxelHash *c, uint32_t n_opened)
{
  *c->n_opened = n_opened;
  *c->n_kept = DK_MIN (n_opened, c->max_voxels);
  *c->n_items = DK_MIN (n_opened, c->max_voxels) + c->extra_items;
}

/* For one thread, once nothing more is dropped. */
DK_DEVICE void
dk_voxel_hash_publish (const DkVoxelHash *c, uint32_t max_voxels)
{
  uint32_t opened = *c->n_opened, kept = DK_MIN (opened, max_voxels), dropped = 0;

  DK_UNROLL
  for (int i = 0; i < DK_DROP_COUNTERS; i++)
    dropped += c->dropped_points[i];
  DK_UNROLL
  for (int i = 0; i < DK_DROP_COUNTERS; i++)
    c->dropped_points[i] = 0;
  dk_counters_publish (c->counters, DK_VOXELIZE_VOXELS, kept);
  dk_counters_publish (c->counters, DK_VOXELIZE_DROPPED_POINTS, dropped);
  dk_counters_publish (c->counters, DK_VOXELIZE_DROPPED_VOXELS, opened - kept);
  dk_counters_publish (c->counters, DK_VOXELIZE_POINTS, dk_rows_count (c->points));
}

/* From a voxel's first point, in DK_OFFSET_STEPS. Rounding towards it keeps means inside the cell.
 */
DK_DEVICE void
dk_voxel_hash_offset (const DkVoxelHash *c, DkVec3 point, DkVec3 first, int64_t offset[3])
{
  DkVec3 steps = dk_mul (dk_sub (point, first), c->steps_per_m);

  offset[0] = (int64_t) steps.x;
  offset[1] = (int64_t) steps.y;
  offset[2] = (int64_t) steps.z;
}

DK_DEVICE DkVec3
dk_voxel_hash_mean_offset (const DkVoxelHash *c, const int64_t sum[3], uint32_t count)
{
  DkVec3 steps = dk_vec3 ((float) sum[0], (float) sum[1], (float) sum[2]);

  return dk_mul (dk_scale (steps, 1 / (DK_OFFSET_STEPS * (float) count)), c->voxel_size);
}

DK_DEVICE float
dk_column_value (const DkColumn *column, size_t row, uint32_t element)
{
  size_t i = row * column->width + element;

  return !column->in              ? 0
         : column->type == DK_F32 ? ((const float *) column->in)[i]
                                  : (float) dk_element_load (column->in, column->type, i);
}

DK_END_DECLS
