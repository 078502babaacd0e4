/* How the CPU groups points that need no lists: in batches. */
#include "voxelhash.h"

#define BUCKETS (4 * DK_CHUNK_POINTS)
/* So many groups ahead, the table is fetched into the cache. */
#define LOOK_AHEAD 16

typedef struct {
  int32_t x[DK_CHUNK_POINTS], y[DK_CHUNK_POINTS], z[DK_CHUNK_POINTS];
  uint32_t hashes[DK_CHUNK_POINTS];
} BatchCells;

DK_DEVICE DkCell
cell_at (const BatchCells *cells, uint32_t i)
{
  return (DkCell){ cells->x[i], cells->y[i], cells->z[i] };
}

DK_DEVICE void
find_cells (const DkVoxelHash *c, DkCellRule rule, const DkVec3 *points, uint32_t n,
            BatchCells *cells)
{
  for (uint32_t i = 0; i < n; i++) {
    DkCell cell = dk_cell_by_rule (c, rule, dk_vec3 (points[i].x, points[i].y, points[i].z));

    cells->x[i] = cell.x;
    cells->y[i] = cell.y;
    cells->z[i] = cell.z;
    cells->hashes[i] = dk_cell_hash (cell);
  }
}

/* A point joins the earliest one in its bucket, if that has the same cell. Whether it does can't be
 * predicted, so there is no branch. */
DK_DEVICE void
form_groups (const BatchCells *cells, uint32_t n, DkPointChunk *batch)
{
  uint16_t earliest[BUCKETS], leaders[DK_CHUNK_POINTS], numbers[DK_CHUNK_POINTS];
  uint32_t n_groups = 0;

  for (uint32_t i = n; i-- > 0;)
    earliest[cells->hashes[i] % BUCKETS] = (uint16_t) i;
  for (uint32_t i = 0; i < n; i++) {
    uint32_t other = earliest[cells->hashes[i] % BUCKETS];
    bool differs = (cells->x[i] ^ cells->x[other]) | (cells->y[i] ^ cells->y[other]) |
                   (cells->z[i] ^ cells->z[other]);

    leaders[i] = (uint16_t) (differs ? i : other);
    numbers[i] = (uint16_t) n_groups;
    batch->firsts[n_groups] = (uint16_t) i;
    n_groups += leaders[i] == i;
  }
  memset (batch->counts, 0, n_groups * sizeof *batch->counts);
  for (uint32_t i = 0; i < n; i++)
    batch->counts[batch->group_of[i] = numbers[leaders[i]]]++;
  batch->n_points = n;
  batch->n_groups = n_groups;
}

/* What the lattice's users want to know of each point. */
DK_DEVICE void
spread_slots (const DkVoxelHash *c, const DkPointChunk *batch, uint32_t begin)
{
  memset (c->kept.bits + begin / 32, 0, DK_DIV_UP (batch->n_points, 32) * sizeof (uint32_t));
  for (uint32_t i = begin; i < begin + batch->n_points; i++) {
    c->slots[i] = batch->slots[batch->group_of[i - begin]];
    c->kept.bits[i / 32] |= (uint32_t) (c->slots[i] != DK_NONE) << i % 32;
  }
}

DK_DEVICE void
insert_batch (const DkVoxelHash *c, uint32_t number)
{
  uint32_t begin = number * c->batch_size,
           n = DK_MIN (c->batch_size, dk_rows_count (c->points) - begin);
  const DkVec3 *points = c->positions + begin;
  DkPointChunk *batch = &c->batches[number];
  uint32_t dropped = 0;
  bool any_without = false;
  BatchCells cells;

  if (c->rule == DK_CELLS_FROM_MIN)
    find_cells (c, DK_CELLS_FROM_MIN, points, n, &cells);
  else
    find_cells (c, DK_CELLS_LATTICE, points, n, &cells);
  form_groups (&cells, n, batch);

  batch->n_opening = 0;
  for (uint32_t g = 0; g < batch->n_groups; g++) {
    uint32_t i = batch->firsts[g],
             later = batch->firsts[DK_MIN (g + LOOK_AHEAD, batch->n_groups - 1)];
    DkInsertion in = { cell_at (&cells, i), DK_NONE };

    if (!c->dense)
      __builtin_prefetch (dk_voxel_hash_slot (c, dk_voxel_hash_home (c, cells.hashes[later])), 1);
    if (in.cell.x != DK_NO_CELL) {
      dk_voxel_hash_claim (c, begin + i, dk_voxel_hash_key (c, in.cell), &in);
      dk_atomic_add (&dk_voxel_hash_slot (c, in.slot)->count, batch->counts[g]);
    }
    any_without |= in.slot == DK_NONE;
    batch->slots[g] = in.slot;
    batch->opening[batch->n_opening] = (uint16_t) g;
    batch->n_opening += in.is_earliest;
  }
  if (any_without && !c->bounded) {
    for (uint32_t i = 0; i < n; i++)
      dropped += cells.x[i] == DK_NO_CELL && dk_is_finite (points[i]);
    dk_voxel_hash_drop (c, begin, dropped);
  }
  if (c->kept.before)
    spread_slots (c, batch, begin);
}
DK_CPU_KERNEL (insert_batch, DkVoxelHash, 1)

/* Drops the groups that another batch has since beaten to their cell. */
DK_DEVICE void
settle_batch (const DkVoxelHash *c, uint32_t number)
{
  DkPointChunk *batch = &c->batches[number];
  uint32_t n = 0;

  for (uint32_t i = 0; i < batch->n_opening; i++) {
    uint16_t g = batch->opening[n] = batch->opening[i];

    n += dk_voxel_hash_slot (c, batch->slots[g])->first ==
         ~(number * c->batch_size + batch->firsts[g]);
  }
  batch->n_opening = n;
}
DK_CPU_KERNEL (settle_batch, DkVoxelHash, 1)

DK_DEVICE void
number_batch (const DkVoxelHash *c, uint32_t number)
{
  const DkPointChunk *batch = &c->batches[number];

  for (uint32_t i = 0; i < batch->n_opening; i++) {
    uint32_t slot = batch->slots[batch->opening[i]],
             later = batch->slots[batch->opening[DK_MIN (i + LOOK_AHEAD, batch->n_opening - 1)]];

    __builtin_prefetch (dk_voxel_hash_slot (c, later), 1);
    __builtin_prefetch (&c->voxel_of_slot[later], 1);
    dk_voxel_hash_open_voxel (c, slot, *dk_voxel_hash_slot (c, slot), batch->first_voxel + i);
  }
}
DK_CPU_KERNEL (number_batch, DkVoxelHash, 1)

void
dk_voxel_hash_group_in_chunks (DkStream *stream, const DkVoxelHash *c)
{
  DkRows batches = dk_voxel_hash_chunks (c);
  uint32_t n_voxels = 0, n_words = DK_DIV_UP (dk_rows_count (c->points), 32);

  DK_FOR (stream, insert_batch, batches, c);
  DK_FOR (stream, settle_batch, batches, c);
  for (uint32_t i = 0; i < batches.bound; i++) {
    c->batches[i].first_voxel = n_voxels;
    n_voxels += c->batches[i].n_opening;
  }
  DK_FOR (stream, number_batch, batches, c);
  dk_voxel_hash_count_voxels (c, n_voxels);
  if (c->kept.before) {
    memset (c->kept.bits + n_words, 0, (c->kept.n_words - n_words) * sizeof (uint32_t));
    DK_FN (rank_marks) (stream, c->kept, nullptr);
  }
}
