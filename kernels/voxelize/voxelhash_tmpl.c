#include "kernels/core/columns.h"
#include "voxelhash.h"

#define CHUNK 256
#define CHUNK_WORDS (CHUNK / 32)
/* Of a chunk, for one team to number. */
#define PART 128
#define PART_WORDS (PART / 32)
/* Groups are about as many as the chunks in each, so that a rank is a short sum of both. */
#define LEAST_GROUP_LOG2 5
#define MAX_GROUPS 1024
/* Beside its slot, while a point may be its cell's earliest. */
#define CONTENDS 0x80000000u
/* Cells get a slot each if there are no more than this, or than twice the points. */
#define ALWAYS_DENSE (1 << 18)

DK_DEVICE void
insert_point (const DkVoxelHash *c, uint32_t i)
{
  DkVec3 position = c->positions[i];
  DkInsertion in = dk_voxel_hash_insert (c, i, dk_rows_count (c->points), dk_cell_of (c, position));
  uint32_t dropped = in.slot == DK_NONE && !c->bounded && dk_is_finite (position);

  c->slots[i] = in.is_earliest ? in.slot | CONTENDS : in.slot;
  if (in.slot != DK_NONE && dk_peers_leads (in.peers)) {
    DkCellHead *slot = dk_voxel_hash_slot (c, in.slot);
    uint32_t n = dk_peers_count (in.peers);

    if (c->nodes) {
      uint32_t before = dk_atomic_add (&slot->count, n);
      DkCellNode node = { dk_atomic_exchange (
                              &((DkCellLists *) slot)->lists[dk_hash (i / 32) % DK_CELL_LISTS],
                              i + 1),
                          dk_peers_members (in.peers) };

      c->nodes[i] = node;
      if (in.is_earliest)
        c->first_cells[i] = in.cell;
      dropped = DK_MAX (before + n, c->max_points) - DK_MAX (before, c->max_points);
    } else {
      dk_atomic_add (&slot->count, n);
    }
  }
  dk_voxel_hash_drop (c, i, dropped);
}
DK_KERNEL (insert_point, DkVoxelHash)

DK_DEVICE uint64_t
count_both (uint32_t earliest, uint32_t kept)
{
  return (uint64_t) dk_popcount (kept) << 32 | dk_popcount (earliest);
}

/* The loads of each step are all under way together. */
DK_DEVICE void
mark_chunk (const DkVoxelHash *c, uint32_t chunk)
{
  uint32_t n = dk_rows_count (c->points), begin = chunk * CHUNK, earliest = 0, kept = 0;
  uint32_t slots[DK_LANE_SHARE (CHUNK)], firsts[DK_LANE_SHARE (CHUNK)];
  uint64_t counts = 0;

  DK_EACH_SHARE (i, own, CHUNK)
    slots[own] = begin + i < n ? c->slots[begin + i] : DK_NONE;
  DK_EACH_SHARE (i, own, CHUNK)
    firsts[own] = slots[own] != DK_NONE && slots[own] & CONTENDS
                      ? dk_voxel_hash_slot (c, slots[own] & ~CONTENDS)->first
                      : 0;
  DK_EACH_SHARE (i, own, CHUNK) {
    if (firsts[own])
      c->slots[begin + i] = slots[own] & ~CONTENDS;
    dk_team_gather_bit (&earliest, i, firsts[own] == ~(begin + i));
    if (dk_team_gather_bit (&kept, i, slots[own] != DK_NONE)) {
      c->marks[(begin + i) / 32] = earliest;
      c->kept.bits[(begin + i) / 32] = kept;
      counts += count_both (earliest, kept);
    }
  }
  if (dk_team_leads ()) {
    c->in_chunk[chunk] = counts;
    dk_atomic_add64 (&c->in_group[chunk >> c->group_log2], counts);
  }
}
DK_TEAM_KERNEL (mark_chunk, DkVoxelHash)

/* The last chunk has room for a word without points, whose rank is the total. */
DK_DEVICE void
number_part (const DkVoxelHash *c, uint32_t part)
{
  uint32_t begin = part * PART_WORDS, chunk = begin / CHUNK_WORDS, group = chunk >> c->group_log2;
  uint32_t slots[DK_LANE_SHARE (PART)], marks[PART_WORDS], any = 0;
  DkCellHead heads[DK_LANE_SHARE (PART)];
  bool is_last = part == c->kept.n_words / PART_WORDS;
  uint64_t counts = 0;

  DK_UNROLL
  for (uint32_t word = 0; word < PART_WORDS; word++)
    any |= marks[word] = c->marks[begin + word];
  if (!any && !is_last && !c->kept.before)
    return;
  DK_EACH_SHARE (i, own, PART)
    slots[own] = marks[own * DK_TEAM_LANES / 32] >> i % 32 & 1 ? c->slots[begin * 32 + i] : DK_NONE;
  DK_EACH_SHARE (i, own, PART)
    if (slots[own] != DK_NONE)
      heads[own] = *dk_voxel_hash_slot (c, slots[own]);

  DK_EACH_LANE (i, group)
    counts += c->in_group[i];
  DK_EACH_LANE (i, chunk - (group << c->group_log2))
    counts += c->in_chunk[(group << c->group_log2) + i];
  DK_EACH_LANE (i, begin % CHUNK_WORDS)
    counts += count_both (c->marks[chunk * CHUNK_WORDS + i], c->kept.bits[chunk * CHUNK_WORDS + i]);
  uint32_t voxels = dk_team_sum ((uint32_t) counts), kept = dk_team_sum ((uint32_t) (counts >> 32));

  DK_EACH_SHARE (i, own, PART) {
    uint32_t voxel = dk_team_place (slots[own] != DK_NONE, &voxels);

    if (slots[own] != DK_NONE)
      dk_voxel_hash_open_voxel (c, slots[own], heads[own], voxel);
  }
  for (uint32_t word = begin; word < begin + PART_WORDS && c->kept.before && dk_team_leads ();
       word++) {
    c->kept.before[word] = kept;
    kept += dk_popcount (c->kept.bits[word]);
  }
  if (!is_last)
    return;

  DK_EACH_LANE (i, MAX_GROUPS + 1)
    c->in_group_before[i] = 0;
  if (dk_team_leads ())
    dk_voxel_hash_count_voxels (c, voxels);
}
DK_TEAM_KERNEL (number_part, DkVoxelHash)

void
DK_FN (voxel_hash_group) (DkStream *stream, const DkVoxelHash *cells)
{
#ifndef __CUDACC__
  if (cells->batches && dk_stream_ok (stream)) {
    dk_voxel_hash_group_in_chunks (stream, cells);
    return;
  }
#endif
  DK_FOR (stream, insert_point, cells->points, cells);
  DK_FOR (stream, mark_chunk, dk_rows (cells->kept.n_words / CHUNK_WORDS + 1), cells);
  DK_FOR (stream, number_part, dk_rows (cells->kept.n_words / PART_WORDS + 1), cells);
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
set_geometry (DkVoxelHash *c, const DkVoxelizeParams *params)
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

/* What is zero between frames may be cut up differently in each, but for the counts of the groups.
 */
static void
take_zeroed (DkVoxelHash *c, DkLayout *layout, uint32_t parity)
{
  uint64_t *groups[2] = { DK_TAKE (layout, uint64_t, MAX_GROUPS + 1),
                          DK_TAKE (layout, uint64_t, MAX_GROUPS + 1) };

  c->in_group = groups[parity];
  c->in_group_before = groups[!parity];
  c->dropped_points = DK_TAKE (layout, uint32_t, DK_DROP_COUNTERS);

  c->table = DK_TAKE (layout, DkCellHead, (size_t) c->table_size * c->heads_per_slot);
}

void
DK_FN (voxel_hash_begin) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                          DkCellRule rule, uint32_t max_points, DkVoxelHash *c)
{
  uint32_t n_points = params->points.bound;
  const DkVoxelHash start = { .positions = params->positions,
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
  c->kept.n_words = DK_DIV_UP (n_points, 32);
  uint32_t n_chunks = c->kept.n_words / CHUNK_WORDS + 1;
  for (c->group_log2 = LEAST_GROUP_LOG2; (n_chunks - 1) >> c->group_log2 > 1u << c->group_log2;)
    c->group_log2++;

  /* Pillars aren't numbered, and batches are by themselves: both leave the groups of chunks alone.
   */
  bool in_batches = DK_TEAM_LANES == 1 && !max_points && rule != DK_CELLS_PILLARS;
  state->parity ^= rule != DK_CELLS_PILLARS && !in_batches;
  DkLayout sizing = { nullptr, 0 };
  take_zeroed (c, &sizing, state->parity);
  DkLayout zeroed = { (uint8_t *) dk_scratch_zeroed (stream, &state->zeroed, sizing.size), 0 };
  take_zeroed (c, &zeroed, state->parity);

  DK_LAY_OUT (layout, stream, &state->memory) {
    c->n_opened = DK_TAKE (&layout, uint32_t, 1);
    c->n_kept = DK_TAKE (&layout, uint32_t, 1);
    c->n_items = DK_TAKE (&layout, uint32_t, 1);
    c->slots = DK_TAKE (&layout, uint32_t, n_points);
    c->nodes = max_points ? DK_TAKE (&layout, DkCellNode, n_points) : nullptr;
    c->first_cells = max_points ? DK_TAKE (&layout, DkCell, n_points) : nullptr;
    c->voxel_of_slot = DK_TAKE (&layout, uint32_t, c->table_size);
    c->marks = DK_TAKE (&layout, uint32_t, n_chunks *CHUNK_WORDS);
    c->kept.bits = DK_TAKE (&layout, uint32_t, n_chunks *CHUNK_WORDS);
    c->kept.before =
        rule == DK_CELLS_LATTICE ? DK_TAKE (&layout, uint32_t, n_chunks *CHUNK_WORDS) : nullptr;
    c->in_chunk = DK_TAKE (&layout, uint64_t, n_chunks);
    c->voxels = DK_TAKE (&layout, DkCellHead, (size_t) c->max_voxels * c->heads_per_slot);
#ifndef __CUDACC__
    /* A small cloud is shared out evenly. */
    c->batch_size =
        DK_CLAMP (DK_ROUND_UP (DK_DIV_UP (n_points, (uint32_t) dk_threads_count ()), 32),
                  DK_CHUNK_POINTS / 4, DK_CHUNK_POINTS);
    if (in_batches)
      c->batches = DK_TAKE (&layout, DkPointChunk, DK_DIV_UP (n_points, c->batch_size));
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
