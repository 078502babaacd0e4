#include "cells.h"

/* A team numbers a chunk of the points, so many at a time. It adds up the marks of all chunks
 * before its own, which limits how many there may be. */
#define BATCH_LOG2 8
#define BATCH (1 << BATCH_LOG2)
#define MAX_CHUNKS (DK_TEAM_LANES > 1 ? 2048 : 256)
/* Cells get a slot each if there are no more than this, or than twice the points. */
#define ALWAYS_DENSE (1 << 18)

/* A point is marked when it takes a slot and unmarked when it loses it, in either order. */
DK_DEVICE void
insert_point (const DkCells *c, uint32_t i)
{
  DkVec3 position = c->positions[i];
  DkInsertion in = dk_cells_insert (c, i, dk_rows_count (c->points), dk_cell_of (c, position));
  uint32_t dropped = in.slot == DK_NONE && !c->bounded && dk_is_finite (position);

  c->slots[i] = in.slot;
  if (c->point_voxel)
    c->point_voxel[i] = -1;
  if (in.slot != DK_NONE && dk_peers_leads (in.peers)) {
    DkCellHead *slot = dk_cells_slot (c, in.slot);
    uint32_t n = dk_peers_count (in.peers);

    if (c->nodes) {
      uint32_t before = dk_atomic_add (&slot->count, n);
      DkCellNode node = { dk_atomic_exchange (
                              &((DkCellLists *) slot)->lists[dk_hash (i / 32) % DK_CELL_LISTS],
                              i + 1),
                          dk_peers_members (in.peers) };

      c->nodes[i] = node;
      dropped = DK_MAX (before + n, c->max_points) - DK_MAX (before, c->max_points);
    } else {
      dk_atomic_add (&slot->count, n);
    }
  }
  dk_cells_drop (c, i, dropped);

  /* Items that run together share a word of marks. */
  uint32_t marked = dk_peers_ballot (in.peers, i, in.is_earliest);
  if (marked && dk_peers_runs_first (in.peers)) {
    dk_atomic_xor (&c->marks[i / 32], marked);
    dk_atomic_add (&c->marks_in_chunk[i >> c->chunk_log2], dk_popcount (marked));
  }
  if (in.replaced != DK_NONE) {
    dk_atomic_xor (&c->marks[in.replaced / 32], 1u << in.replaced % 32);
    dk_atomic_add (&c->marks_in_chunk[in.replaced >> c->chunk_log2], UINT32_MAX);
  }
}
DK_KERNEL (insert_point, DkCells)

/* Moves a slot into its voxel. */
DK_DEVICE void
open_voxel (const DkCells *c, uint32_t slot, DkCellLists entry, uint32_t voxel)
{
  const DkCellLists empty = { { 0, 0 }, { 0 } };
  bool kept = voxel < c->max_voxels;

  entry.head.first = ~entry.head.first;
  if (c->nodes) {
    ((DkCellLists *) c->table)[slot] = empty;
    if (kept)
      ((DkCellLists *) c->voxels)[voxel] = entry;
  } else {
    c->table[slot] = empty.head;
    c->voxel_of_slot[slot] = kept ? voxel : DK_NONE;
    if (kept)
      c->voxels[voxel] = entry.head;
  }
  if (!kept)
    dk_cells_drop (c, entry.head.first, DK_MIN (entry.head.count, c->max_points));
}

/* Returns the number of the next voxel. The loads of each step are all under way together. */
DK_DEVICE uint32_t
number_batch (const DkCells *c, uint32_t begin, uint32_t next)
{
  uint32_t words[BATCH / 32], before[BATCH / 32], slots[DK_LANE_SHARE (BATCH)], first = next;
  DkCellLists entries[DK_LANE_SHARE (BATCH)];

  DK_UNROLL
  for (uint32_t w = 0; w < BATCH / 32; w++) {
    words[w] = c->marks[begin / 32 + w];
    before[w] = next;
    next += dk_popcount (words[w]);
  }
  if (next == first)
    return next;

#define WORD(own) ((own) *DK_TEAM_LANES / 32)
  DK_EACH_SHARE (i, own, BATCH)
    slots[own] = words[WORD (own)] >> i % 32 & 1 ? c->slots[begin + i] : DK_NONE;
  DK_EACH_SHARE (i, own, BATCH) {
    if (slots[own] != DK_NONE && c->nodes)
      entries[own] = ((const DkCellLists *) c->table)[slots[own]];
    else if (slots[own] != DK_NONE)
      entries[own].head = c->table[slots[own]];
  }
  DK_EACH_SHARE (i, own, BATCH)
    if (slots[own] != DK_NONE)
      open_voxel (c, slots[own], entries[own],
                  before[WORD (own)] + dk_popcount (words[WORD (own)] & ((1u << i % 32) - 1)));

  dk_team_sync ();
  DK_EACH_LANE (w, BATCH / 32)
    c->marks[begin / 32 + w] = 0;
  return next;
}

DK_DEVICE void
number_chunk (const DkCells *c, uint32_t chunk)
{
  uint32_t next = 0, end = DK_MIN ((chunk + 1) << c->chunk_log2, dk_rows_count (c->points));

  DK_EACH_LANE (earlier, chunk)
    next += c->marks_in_chunk[earlier];
  next = dk_team_sum (next);
  for (uint32_t begin = chunk << c->chunk_log2; begin < end; begin += BATCH)
    next = number_batch (c, begin, next);

  if (chunk + 1 < c->n_chunks)
    return;
  DK_EACH_LANE (i, MAX_CHUNKS)
    c->marks_in_chunk_before[i] = 0;
  if (dk_team_leads ()) {
    *c->n_opened = next;
    *c->n_kept = DK_MIN (next, c->max_voxels);
    *c->n_items = DK_MAX (DK_MIN (next, c->max_voxels), 1u);
  }
}
DK_TEAM_KERNEL (number_chunk, DkCells)

void
DK_FN (cells_group) (DkStream *stream, const DkCells *cells)
{
  DK_FOR (stream, insert_point, cells->points, cells);
  DK_FOR (stream, number_chunk, dk_rows (cells->n_chunks), cells);
}

/* The least float that is no less than @n, so that comparing with it is comparing with @n. */
static float
float_at_least (int32_t n)
{
  float rounded = (float) n;

  return (double) rounded < n ? nextafterf (rounded, INFINITY) : rounded;
}

/* Returns the number of cells, or 0 if they have no bounds. */
static double
set_geometry (DkCells *c, const DkVoxelizeParams *params)
{
  const float above_no_cell = -0x1.fffffep30f;
  const DkGrid *grid = &params->grid;

  c->bounded = grid->size[0] > 0;
  c->min = dk_vec3_from_doubles (grid->min);
  c->max = dk_vec3_from_doubles (params->range_max);
  c->voxel_size = dk_vec3_from_doubles (grid->voxel_size);
  c->steps_per_m = dk_vec3 (DK_OFFSET_STEPS / c->voxel_size.x, DK_OFFSET_STEPS / c->voxel_size.y,
                            DK_OFFSET_STEPS / c->voxel_size.z);
  c->low = dk_scale (dk_vec3 (1, 1, 1), c->bounded ? 0 : above_no_cell);
  c->high = c->bounded ? dk_vec3 (float_at_least (grid->size[0]), float_at_least (grid->size[1]),
                                  float_at_least (grid->size[2]))
                       : dk_vec3 (0x1p31f, 0x1p31f, 0x1p31f);
  if (c->rule == DK_CELLS_LATTICE)
    c->low = dk_vec3 (floorf (c->min.x / c->voxel_size.x), floorf (c->min.y / c->voxel_size.y),
                      floorf (c->min.z / c->voxel_size.z));
  for (int i = 0; i < 3; i++)
    c->size[i] =
        (uint32_t) (c->rule == DK_CELLS_LATTICE
                        ? dk_ptv3_cells (grid->min[i], params->range_max[i], grid->voxel_size[i])
                    : c->rule == DK_CELLS_PILLARS && i == 2 ? 1
                                                            : grid->size[i]);
  return (double) c->size[0] * c->size[1] * c->size[2];
}

/* What is zero between frames may be cut up differently in each, but for the counts of the chunks.
 */
static void
take_zeroed (DkCells *c, DkLayout *layout, uint32_t parity)
{
  uint32_t *counts[2] = { DK_TAKE (layout, uint32_t, MAX_CHUNKS),
                          DK_TAKE (layout, uint32_t, MAX_CHUNKS) };

  c->marks_in_chunk = counts[parity];
  c->marks_in_chunk_before = counts[!parity];
  c->dropped_points = DK_TAKE (layout, uint32_t, DK_TALLIES);
  c->marks = DK_TAKE (layout, uint32_t, DK_ROUND_UP (c->points.bound, BATCH) / 32);
  c->table = DK_TAKE (layout, DkCellHead, (size_t) c->table_size * c->heads_per_slot);
}

void
DK_FN (cells_begin) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                     DkCellRule rule, uint32_t max_points, DkCells *c)
{
  uint32_t n_points = params->points.bound;
  const DkCells start = { .positions = params->positions,
                          .points = params->points,
                          .counters = params->counters,
                          .max_points = max_points ? max_points : UINT32_MAX,
                          .rule = rule };

  *c = start;
  double n_cells = set_geometry (c, params);
  uint32_t most_opened = dk_voxelize_bound (n_cells, n_points);
  c->max_voxels = DK_MIN (params->max_voxels, most_opened);
  c->dense = c->bounded && n_cells <= DK_MAX (2.0 * n_points, ALWAYS_DENSE);
  c->table_size = c->dense ? (uint32_t) n_cells : 2 * most_opened + 1;
  c->heads_per_slot = max_points ? sizeof (DkCellLists) / sizeof (DkCellHead) : 1;
  for (c->chunk_log2 = BATCH_LOG2; n_points >> c->chunk_log2 >= MAX_CHUNKS;)
    c->chunk_log2++;
  c->n_chunks = (n_points >> c->chunk_log2) + 1;

  /* Pillars aren't numbered, and so leave the counts of the chunks as they are. */
  state->parity ^= rule != DK_CELLS_PILLARS;
  DkLayout sizing = { NULL, 0 };
  take_zeroed (c, &sizing, state->parity);
  DkLayout zeroed = { (uint8_t *) dk_scratch_zeroed (stream, &state->zeroed, sizing.size), 0 };
  take_zeroed (c, &zeroed, state->parity);

  DK_LAY_OUT (layout, stream, &state->memory) {
    c->n_opened = DK_TAKE (&layout, uint32_t, 1);
    c->n_kept = DK_TAKE (&layout, uint32_t, 1);
    c->n_items = DK_TAKE (&layout, uint32_t, 1);
    c->slots = DK_TAKE (&layout, uint32_t, n_points);
    c->nodes = max_points ? DK_TAKE (&layout, DkCellNode, n_points) : NULL;
    c->voxel_of_slot = max_points ? NULL : DK_TAKE (&layout, uint32_t, c->table_size);
    c->voxels = DK_TAKE (&layout, DkCellHead, (size_t) c->max_voxels * c->heads_per_slot);
  }
}

typedef struct {
  DkColumn column;
  const int64_t *source;
} Gather;

DK_DEVICE void
gather_row (const Gather *g, uint32_t row)
{
  size_t row_bytes = (size_t) g->column.width * dk_type_size (g->column.type);

  if (g->source[row] >= 0)
    dk_column_copy_row (&g->column, row, (size_t) g->source[row]);
  else
    memset ((uint8_t *) g->column.out + row * row_bytes, 0, row_bytes);
}
DK_KERNEL (gather_row, Gather)

void
DK_FN (gather_rows) (DkStream *stream, const DkColumn *column, const int64_t *source, DkRows rows)
{
  Gather gather = { *column, source };

  DK_FOR (stream, gather_row, rows, &gather);
}
