/* The voxel hash's set-up, insertion and numbering. One kernel inserts the points, the next marks
 * the earliest point of each cell, and the third ranks those marks to number the voxels. */
#include "kernels/core/columns.h"
#include "voxelhash.h"

/* A team marks a block of this many points. */
constexpr int BLOCK_POINTS = 256;
constexpr int BLOCK_WORDS = BLOCK_POINTS / 32;
/* A team numbers a part of a block, of this many points. */
constexpr int PART_POINTS = 128;
constexpr int PART_WORDS = PART_POINTS / 32;
/* There are about as many superblocks as there are blocks in each, so that a rank is a short sum
 * over both. */
constexpr int MIN_SUPERBLOCK_LOG2 = 5;
constexpr int MAX_SUPERBLOCKS = 1024;
/* This bit is set in a point's slot number while the point may be its cell's earliest. */
constexpr uint32_t MAYBE_EARLIEST = 0x80000000u;
/* The table is dense if the cells are no more than this, or than twice the points. */
constexpr int ALWAYS_DENSE = 1 << 18;

DK_DEVICE void
insert_point (const DkVoxelHash *hash, uint32_t i)
{
  DkVec3 position = hash->positions[i];
  DkInsertion in =
      dk_voxel_hash_insert (hash, i, dk_rows_count (hash->points), dk_cell_of (hash, position));
  uint32_t dropped = in.slot == DK_NONE && !hash->bounded && dk_is_finite (position);

  hash->slots[i] = in.is_earliest ? in.slot | MAYBE_EARLIEST : in.slot;
  if (in.slot != DK_NONE && dk_peers_leads (in.peers)) {
    DkCellHead *slot = dk_voxel_hash_slot (hash, in.slot);
    uint32_t n = dk_peers_count (in.peers);

    if (hash->nodes) {
      uint32_t before = dk_atomic_add (&slot->count, n);
      DkCellNode node = { dk_atomic_exchange (
                              &((DkCellLists *) slot)->lists[dk_hash (i / 32) % DK_CELL_LISTS],
                              i + 1),
                          dk_peers_members (in.peers) };

      hash->nodes[i] = node;
      if (in.is_earliest)
        hash->first_cells[i] = in.cell;
      dropped = DK_MAX (before + n, hash->max_points) - DK_MAX (before, hash->max_points);
    } else {
      dk_atomic_add (&slot->count, n);
    }
  }
  dk_voxel_hash_drop (hash, i, dropped);
}
DK_KERNEL (insert_point, DkVoxelHash)

DK_DEVICE uint64_t
count_both (uint32_t earliest, uint32_t kept)
{
  return (uint64_t) dk_popcount (kept) << 32 | dk_popcount (earliest);
}

/* Each step is a separate loop, so that its loads overlap. */
DK_DEVICE void
mark_block (const DkVoxelHash *hash, uint32_t block)
{
  uint32_t n = dk_rows_count (hash->points), begin = block * BLOCK_POINTS, earliest = 0, kept = 0;
  uint32_t slots[DK_LANE_SHARE (BLOCK_POINTS)], firsts[DK_LANE_SHARE (BLOCK_POINTS)];
  uint64_t counts = 0;

  DK_EACH_SHARE (i, own, BLOCK_POINTS)
    slots[own] = begin + i < n ? hash->slots[begin + i] : DK_NONE;
  DK_EACH_SHARE (i, own, BLOCK_POINTS)
    firsts[own] = slots[own] != DK_NONE && slots[own] & MAYBE_EARLIEST
                      ? dk_voxel_hash_slot (hash, slots[own] & ~MAYBE_EARLIEST)->first
                      : 0;
  DK_EACH_SHARE (i, own, BLOCK_POINTS) {
    if (firsts[own])
      hash->slots[begin + i] = slots[own] & ~MAYBE_EARLIEST;
    dk_team_gather_bit (&earliest, i, firsts[own] == ~(begin + i));
    if (dk_team_gather_bit (&kept, i, slots[own] != DK_NONE)) {
      hash->marks[(begin + i) / 32] = earliest;
      hash->kept.bits[(begin + i) / 32] = kept;
      counts += count_both (earliest, kept);
    }
  }
  if (dk_team_leads ()) {
    hash->in_block[block] = counts;
    dk_atomic_add64 (&hash->in_superblock[block >> hash->superblock_log2], counts);
  }
}
DK_TEAM_KERNEL (mark_block, DkVoxelHash)

/* The last block has space for a word beyond the points, whose rank is the total. */
DK_DEVICE void
number_part (const DkVoxelHash *hash, uint32_t part)
{
  uint32_t begin = part * PART_WORDS, block = begin / BLOCK_WORDS,
           superblock = block >> hash->superblock_log2;
  uint32_t slots[DK_LANE_SHARE (PART_POINTS)], marks[PART_WORDS], any = 0;
  DkCellHead heads[DK_LANE_SHARE (PART_POINTS)];
  bool is_last = part == hash->kept.n_words / PART_WORDS;
  uint64_t counts = 0;

  DK_UNROLL
  for (uint32_t word = 0; word < PART_WORDS; word++)
    any |= marks[word] = hash->marks[begin + word];
  if (!any && !is_last && !hash->kept.before)
    return;
  DK_EACH_SHARE (i, own, PART_POINTS)
    slots[own] =
        marks[own * DK_TEAM_LANES / 32] >> i % 32 & 1 ? hash->slots[begin * 32 + i] : DK_NONE;
  DK_EACH_SHARE (i, own, PART_POINTS)
    if (slots[own] != DK_NONE)
      heads[own] = *dk_voxel_hash_slot (hash, slots[own]);

  DK_EACH_LANE (i, superblock)
    counts += hash->in_superblock[i];
  DK_EACH_LANE (i, block - (superblock << hash->superblock_log2))
    counts += hash->in_block[(superblock << hash->superblock_log2) + i];
  DK_EACH_LANE (i, begin % BLOCK_WORDS)
    counts +=
        count_both (hash->marks[block * BLOCK_WORDS + i], hash->kept.bits[block * BLOCK_WORDS + i]);
  uint32_t voxels = dk_team_sum ((uint32_t) counts), kept = dk_team_sum ((uint32_t) (counts >> 32));

  DK_EACH_SHARE (i, own, PART_POINTS) {
    uint32_t voxel = dk_team_place (slots[own] != DK_NONE, &voxels);

    if (slots[own] != DK_NONE)
      dk_voxel_hash_open_voxel (hash, slots[own], heads[own], voxel);
  }
  for (uint32_t word = begin; word < begin + PART_WORDS && hash->kept.before && dk_team_leads ();
       word++) {
    hash->kept.before[word] = kept;
    kept += dk_popcount (hash->kept.bits[word]);
  }
  if (!is_last)
    return;

  DK_EACH_LANE (i, MAX_SUPERBLOCKS + 1)
    hash->in_superblock_before[i] = 0;
  if (dk_team_leads ())
    dk_voxel_hash_count_voxels (hash, voxels);
}
DK_TEAM_KERNEL (number_part, DkVoxelHash)

void
DK_FN (voxel_hash_group) (DkStream *stream, const DkVoxelHash *hash)
{
#ifndef __CUDACC__
  if (hash->chunks && dk_stream_ok (stream)) {
    dk_voxel_hash_group_in_chunks (stream, hash);
    return;
  }
#endif
  DK_FOR (stream, insert_point, hash->points, hash);
  DK_FOR (stream, mark_block, dk_rows (hash->kept.n_words / BLOCK_WORDS + 1), hash);
  DK_FOR (stream, number_part, dk_rows (hash->kept.n_words / PART_WORDS + 1), hash);
}

/* Returns the least float that is no less than @n, so that comparing a float with it is the same as
 * comparing with @n. */
static float
float_at_least (int32_t n)
{
  float rounded = (float) n;

  return (double) rounded < n ? nextafterf (rounded, INFINITY) : rounded;
}

/* Returns the number of cells, or 0 if they have no bounds. */
static double
set_geometry (DkVoxelHash *hash, const DkVoxelizeParams *params)
{
  const float above_no_cell = -0x1.fffffep30f;
  const DkGrid *grid = &params->grid;

  hash->bounded = grid->size[0] > 0;
  hash->min = dk_vec3_from_doubles (grid->min);
  hash->max = dk_vec3_from_doubles (params->range_max);
  hash->voxel_size = dk_vec3_from_doubles (grid->voxel_size);
  hash->steps_per_m =
      dk_vec3 (DK_OFFSET_STEPS / hash->voxel_size.x, DK_OFFSET_STEPS / hash->voxel_size.y,
               DK_OFFSET_STEPS / hash->voxel_size.z);
  hash->low = dk_scale (dk_vec3 (1, 1, 1), hash->bounded ? 0 : above_no_cell);
  hash->high = hash->bounded
                   ? dk_vec3 (float_at_least (grid->size[0]), float_at_least (grid->size[1]),
                              float_at_least (grid->size[2]))
                   : dk_vec3 (0x1p31f, 0x1p31f, 0x1p31f);
  if (hash->rule == DK_CELLS_LATTICE)
    hash->low = dk_vec3 (floorf (hash->min.x / hash->voxel_size.x),
                         floorf (hash->min.y / hash->voxel_size.y),
                         floorf (hash->min.z / hash->voxel_size.z));
  for (int i = 0; i < 3; i++)
    hash->size[i] =
        (uint32_t) (hash->rule == DK_CELLS_LATTICE
                        ? dk_ptv3_cells (grid->min[i], params->range_max[i], grid->voxel_size[i])
                    : hash->rule == DK_CELLS_PILLARS && i == 2 ? 1
                                                               : grid->size[i]);
  return (double) hash->size[0] * hash->size[1] * hash->size[2];
}

/* Lays out the memory that is zero between frames. The layout may differ from frame to frame,
 * except for the superblocks' counts, which one frame leaves for the next to clear. */
static void
take_zeroed (DkVoxelHash *hash, DkLayout *layout, uint32_t parity)
{
  uint64_t *superblocks[2] = { DK_TAKE (layout, uint64_t, MAX_SUPERBLOCKS + 1),
                               DK_TAKE (layout, uint64_t, MAX_SUPERBLOCKS + 1) };

  hash->in_superblock = superblocks[parity];
  hash->in_superblock_before = superblocks[!parity];
  hash->dropped_points = DK_TAKE (layout, uint32_t, DK_DROP_COUNTERS);

  hash->table = DK_TAKE (layout, DkCellHead, (size_t) hash->table_size * hash->heads_per_slot);
}

void
DK_FN (voxel_hash_begin) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                          DkCellRule rule, uint32_t max_points, DkVoxelHash *hash)
{
  uint32_t n_points = params->points.bound;
  const DkVoxelHash start = { .positions = params->positions,
                              .points = params->points,
                              .counters = params->counters,
                              .max_points = max_points ? max_points : UINT32_MAX,
                              .rule = rule };

  *hash = start;
  double n_cells = set_geometry (hash, params);
  uint32_t max_opened = dk_voxelize_bound (n_cells, n_points);
  hash->max_voxels = DK_MIN (params->max_voxels, max_opened);
  hash->dense = hash->bounded && n_cells <= DK_MAX (2.0 * n_points, ALWAYS_DENSE);
  hash->table_size = hash->dense ? (uint32_t) n_cells : 2 * max_opened + 1;
  hash->heads_per_slot = max_points ? sizeof (DkCellLists) / sizeof (DkCellHead) : 1;
  hash->kept.n_words = DK_DIV_UP (n_points, 32);
  uint32_t n_blocks = hash->kept.n_words / BLOCK_WORDS + 1;
  for (hash->superblock_log2 = MIN_SUPERBLOCK_LOG2;
       (n_blocks - 1) >> hash->superblock_log2 > 1u << hash->superblock_log2;)
    hash->superblock_log2++;

  /* Pillars aren't numbered, and chunks number themselves. Neither touches the superblocks' counts,
   * so neither swaps them. */
  bool in_chunks = DK_TEAM_LANES == 1 && !max_points && rule != DK_CELLS_PILLARS;
  state->parity ^= rule != DK_CELLS_PILLARS && !in_chunks;
  DkLayout sizing = { nullptr, 0 };
  take_zeroed (hash, &sizing, state->parity);
  DkLayout zeroed = { (uint8_t *) dk_scratch_zeroed (stream, &state->zeroed, sizing.size), 0 };
  take_zeroed (hash, &zeroed, state->parity);

  DK_LAY_OUT (layout, stream, &state->memory) {
    hash->n_opened = DK_TAKE (&layout, uint32_t, 1);
    hash->n_kept = DK_TAKE (&layout, uint32_t, 1);
    hash->n_items = DK_TAKE (&layout, uint32_t, 1);
    hash->slots = DK_TAKE (&layout, uint32_t, n_points);
    hash->nodes = max_points ? DK_TAKE (&layout, DkCellNode, n_points) : nullptr;
    hash->first_cells = max_points ? DK_TAKE (&layout, DkCell, n_points) : nullptr;
    hash->voxel_of_slot = DK_TAKE (&layout, uint32_t, hash->table_size);
    hash->marks = DK_TAKE (&layout, uint32_t, n_blocks *BLOCK_WORDS);
    hash->kept.bits = DK_TAKE (&layout, uint32_t, n_blocks *BLOCK_WORDS);
    hash->kept.before =
        rule == DK_CELLS_LATTICE ? DK_TAKE (&layout, uint32_t, n_blocks *BLOCK_WORDS) : nullptr;
    hash->in_block = DK_TAKE (&layout, uint64_t, n_blocks);
    hash->voxels = DK_TAKE (&layout, DkCellHead, (size_t) hash->max_voxels * hash->heads_per_slot);
#ifndef __CUDACC__
    /* A small cloud gets smaller chunks, so that the threads share it evenly. */
    hash->chunk_size =
        DK_CLAMP (DK_ROUND_UP (DK_DIV_UP (n_points, (uint32_t) dk_threads_count ()), 32),
                  DK_CHUNK_POINTS / 4, DK_CHUNK_POINTS);
    if (in_chunks)
      hash->chunks = DK_TAKE (&layout, DkPointChunk, DK_DIV_UP (n_points, hash->chunk_size));
#endif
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
