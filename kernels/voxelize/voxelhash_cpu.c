/* The voxel hash's insertion and numbering on the CPU, for modes that need no lists. It works on
 * chunks of points, as DK_CHUNK_POINTS explains. */
#include "voxelhash.h"

/* The points of a chunk are grouped in a local hash table with this many buckets. */
constexpr uint32_t BUCKETS = 4 * DK_CHUNK_POINTS;
/* The shared table's slots are prefetched this many groups ahead. */
constexpr int LOOK_AHEAD = 16;

typedef struct {
  int32_t x[DK_CHUNK_POINTS], y[DK_CHUNK_POINTS], z[DK_CHUNK_POINTS];
  uint32_t hashes[DK_CHUNK_POINTS];
} ChunkCells;

DK_DEVICE DkCell
cell_at (const ChunkCells *cells, uint32_t i)
{
  return (DkCell){ cells->x[i], cells->y[i], cells->z[i] };
}

DK_DEVICE void
find_cells (const DkVoxelHash *hash, DkCellRule rule, const DkVec3 *points, uint32_t n,
            ChunkCells *cells)
{
  for (uint32_t i = 0; i < n; i++) {
    DkCell cell = dk_cell_by_rule (hash, rule, dk_vec3 (points[i].x, points[i].y, points[i].z));

    cells->x[i] = cell.x;
    cells->y[i] = cell.y;
    cells->z[i] = cell.z;
    cells->hashes[i] = dk_cell_hash (cell);
  }
}

/* A point joins the group of the earliest point in its bucket if that has the same cell, and
 * otherwise starts its own. The outcome can't be predicted, so the code has no branch. */
DK_DEVICE void
form_groups (const ChunkCells *cells, uint32_t n, DkPointChunk *chunk)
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
    chunk->firsts[n_groups] = (uint16_t) i;
    n_groups += leaders[i] == i;
  }
  memset (chunk->counts, 0, n_groups * sizeof *chunk->counts);
  for (uint32_t i = 0; i < n; i++)
    chunk->counts[chunk->group_of[i] = numbers[leaders[i]]]++;
  chunk->n_points = n;
  chunk->n_groups = n_groups;
}

/* Gives each point its slot and its mark as kept, which only the users of DK_CELLS_LATTICE need. */
DK_DEVICE void
spread_slots (const DkVoxelHash *hash, const DkPointChunk *chunk, uint32_t begin)
{
  memset (hash->kept.bits + begin / 32, 0, DK_DIV_UP (chunk->n_points, 32) * sizeof (uint32_t));
  for (uint32_t i = begin; i < begin + chunk->n_points; i++) {
    hash->slots[i] = chunk->slots[chunk->group_of[i - begin]];
    hash->kept.bits[i / 32] |= (uint32_t) (hash->slots[i] != DK_NONE) << i % 32;
  }
}

DK_DEVICE void
insert_chunk (const DkVoxelHash *hash, uint32_t number)
{
  uint32_t begin = number * hash->chunk_size,
           n = DK_MIN (hash->chunk_size, dk_rows_count (hash->points) - begin);
  const DkVec3 *points = hash->positions + begin;
  DkPointChunk *chunk = &hash->chunks[number];
  uint32_t dropped = 0;
  bool any_without = false;
  ChunkCells cells;

  if (hash->rule == DK_CELLS_FROM_MIN)
    find_cells (hash, DK_CELLS_FROM_MIN, points, n, &cells);
  else
    find_cells (hash, DK_CELLS_LATTICE, points, n, &cells);
  form_groups (&cells, n, chunk);

  chunk->n_opening = 0;
  for (uint32_t g = 0; g < chunk->n_groups; g++) {
    uint32_t i = chunk->firsts[g],
             later = chunk->firsts[DK_MIN (g + LOOK_AHEAD, chunk->n_groups - 1)];
    DkInsertion in = { .cell = cell_at (&cells, i), .slot = DK_NONE };

    if (!hash->dense)
      __builtin_prefetch (dk_voxel_hash_slot (hash, dk_voxel_hash_home (hash, cells.hashes[later])),
                          1);
    if (in.cell.x != DK_NO_CELL) {
      dk_voxel_hash_claim (hash, begin + i, dk_voxel_hash_key (hash, in.cell), &in);
      dk_atomic_add (&dk_voxel_hash_slot (hash, in.slot)->count, chunk->counts[g]);
    }
    any_without |= in.slot == DK_NONE;
    chunk->slots[g] = in.slot;
    chunk->opening[chunk->n_opening] = (uint16_t) g;
    chunk->n_opening += in.is_earliest;
  }
  if (any_without && !hash->bounded) {
    for (uint32_t i = 0; i < n; i++)
      dropped += cells.x[i] == DK_NO_CELL && dk_is_finite (points[i]);
    dk_voxel_hash_drop (hash, begin, dropped);
  }
  if (hash->kept.before)
    spread_slots (hash, chunk, begin);
}
DK_CPU_KERNEL (insert_chunk, DkVoxelHash, 1)

/* Keeps in the opening list only the groups that still hold their cell's earliest point, once all
 * chunks are inserted. */
DK_DEVICE void
confirm_chunk (const DkVoxelHash *hash, uint32_t number)
{
  DkPointChunk *chunk = &hash->chunks[number];
  uint32_t n = 0;

  for (uint32_t i = 0; i < chunk->n_opening; i++) {
    uint16_t g = chunk->opening[n] = chunk->opening[i];

    n += dk_voxel_hash_slot (hash, chunk->slots[g])->first ==
         ~(number * hash->chunk_size + chunk->firsts[g]);
  }
  chunk->n_opening = n;
}
DK_CPU_KERNEL (confirm_chunk, DkVoxelHash, 1)

DK_DEVICE void
number_chunk (const DkVoxelHash *hash, uint32_t number)
{
  const DkPointChunk *chunk = &hash->chunks[number];

  for (uint32_t i = 0; i < chunk->n_opening; i++) {
    uint32_t slot = chunk->slots[chunk->opening[i]],
             later = chunk->slots[chunk->opening[DK_MIN (i + LOOK_AHEAD, chunk->n_opening - 1)]];

    __builtin_prefetch (dk_voxel_hash_slot (hash, later), 1);
    __builtin_prefetch (&hash->voxel_of_slot[later], 1);
    dk_voxel_hash_open_voxel (hash, slot, *dk_voxel_hash_slot (hash, slot), chunk->first_voxel + i);
  }
}
DK_CPU_KERNEL (number_chunk, DkVoxelHash, 1)

void
dk_voxel_hash_group_in_chunks (DkStream *stream, const DkVoxelHash *hash)
{
  DkRows chunks = dk_voxel_hash_chunks (hash);
  uint32_t n_voxels = 0, n_words = DK_DIV_UP (dk_rows_count (hash->points), 32);

  DK_FOR (stream, insert_chunk, chunks, hash);
  DK_FOR (stream, confirm_chunk, chunks, hash);
  for (uint32_t i = 0; i < chunks.bound; i++) {
    hash->chunks[i].first_voxel = n_voxels;
    n_voxels += hash->chunks[i].n_opening;
  }
  DK_FOR (stream, number_chunk, chunks, hash);
  dk_voxel_hash_count_voxels (hash, n_voxels);
  if (hash->kept.before) {
    memset (hash->kept.bits + n_words, 0, (hash->kept.n_words - n_words) * sizeof (uint32_t));
    DK_FN (rank_marks) (stream, hash->kept, nullptr);
  }
}
