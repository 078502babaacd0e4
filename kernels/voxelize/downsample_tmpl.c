/* Voxel downsampling, cudavoxelize's modes "centroid" and "first".
 *
 * Sums are in fixed point, so that their order doesn't matter. Positions are summed as offsets from
 * the voxel's first point. Other values are scaled by the exponent of the largest one in their
 * voxel. Unknown values are counted, and not the known ones, so that a clean cloud needs no further
 * atomics. */
#include "kernels/core/columns.h"
#include "voxelhash.h"

/* A voxel's largest value is scaled to between 2^VALUE_BITS and twice that. */
constexpr int VALUE_BITS = 33;
/* This makes every exponent positive, so that 0 can mean that there is no value yet. */
constexpr int EXPONENT_BIAS = 2000;

typedef struct {
  int64_t sum;
  uint32_t exponent;
  uint32_t n_unknown; /* is used only in a column's first element */
} ValueSum;

typedef struct {
  DkVoxelHash hash;
  DkDownsampleParams p;
  /* Each voxel has three sums of offsets, padded to four, and a sum for each averaged element. */
  int64_t *offset_sums;
  ValueSum *value_sums;
  uint32_t n_values;
  DkColumn copied;
  int32_t *new_rows; /* only with neighbour lists */
} Args;

/* Integers of up to 32 bits are summed as they are. */
DK_INLINE bool
needs_exponent (DkType type)
{
  return dk_type_is_float (type) || dk_type_size (type) == 8;
}

static bool
any_needs_exponent (const DkDownsampleParams *p)
{
  for (uint32_t i = 0; i < p->n_averaged; i++)
    if (needs_exponent (p->averaged[i].type))
      return true;
  return false;
}

DK_DEVICE int
value_shift (const DkColumn *column, const ValueSum *sum)
{
  return needs_exponent (column->type) ? VALUE_BITS - ((int) sum->exponent - EXPONENT_BIAS) : 0;
}

/* Multiplies by two factors, because one double can't hold every power that is needed. */
DK_DEVICE double
times_power_of_two (double value, int exponent)
{
  uint64_t bits[2] = { (uint64_t) (1023 + exponent / 2) << 52,
                       (uint64_t) (1023 + exponent - exponent / 2) << 52 };
  double factors[2];

  memcpy (factors, bits, sizeof factors);
  return value * factors[0] * factors[1];
}

DK_DEVICE uint32_t
exponent_of (double value)
{
  uint64_t bits;

  memcpy (&bits, &value, sizeof bits);
  uint32_t field = (uint32_t) (bits >> 52) & 2047;
  return value == 0 ? 0 : field - 1023 + EXPONENT_BIAS;
}

/* An averaged column, and the place of its first element among a voxel's sums. */
typedef struct {
  const DkColumn *column;
  uint32_t number, index;
} Averaged;

/* The column's address is worked out afresh in each round, which saves the GPU registers. */
#define EACH_AVERAGED(it, a)                                               \
  for (Averaged it = { nullptr, 0, 0 };                                    \
       (it).number < DK_MAX_AVERAGED && (it).number < (a)->p.n_averaged && \
       ((it).column = &(a)->p.averaged[(it).number], true);                \
       (it).index += (a)->p.averaged[(it).number++].width)

DK_DEVICE ValueSum *
value_sum (const Args *a, uint32_t voxel, uint32_t index)
{
  return &a->value_sums[(size_t) voxel * a->n_values + index];
}

DK_DEVICE double
value_of (const DkColumn *column, uint32_t point, uint32_t k)
{
  return dk_element_load (column->in, column->type, (size_t) point * column->width + k);
}

/* Tells whether all of the @n rows from @first on are known. */
DK_DEVICE bool
are_known (const Args *a, Averaged it, uint32_t first, uint32_t n)
{
  const DkColumn *column = it.column;
  uint32_t any_unknown = 0;

  if (a->p.is_color[it.number]) {
    for (uint32_t i = 0; i < n; i++) {
      uint32_t rgba;

      memcpy (&rgba, (const uint8_t *) column->in + 4 * ((size_t) first + i), sizeof rgba);
      any_unknown |= rgba == 0;
    }
  } else if (column->type == DK_F32) {
    const float *values = (const float *) column->in + (size_t) first * column->width;

    DK_ROLLED
    for (uint32_t i = 0; i < n * column->width; i++)
      any_unknown |= !(fabsf (values[i]) < INFINITY);
  } else if (dk_type_is_float (column->type)) {
    DK_ROLLED
    for (uint32_t i = 0; i < n * column->width; i++)
      any_unknown |= !isfinite (value_of (column, first, i));
  }
  return !any_unknown;
}

DK_DEVICE int64_t
steps_of (const DkColumn *column, const ValueSum *sum, double value)
{
  return value != 0 ? (int64_t) times_power_of_two (value, value_shift (column, sum)) : 0;
}

DK_DEVICE void
raise_exponent (ValueSum *sum, uint32_t exponent)
{
  if (exponent > 0 && exponent > dk_atomic_load (&sum->exponent))
    dk_atomic_max (&sum->exponent, exponent);
}

#ifdef __CUDACC__
DK_DEVICE void
find_exponents (const Args *a, uint32_t i)
{
  EACH_AVERAGED (it, a) {
    if (!needs_exponent (it.column->type) || !are_known (a, it, i, 1))
      continue;
    DK_ROLLED
    for (uint32_t k = 0; k < it.column->width; k++) {
      uint32_t exponent = exponent_of (value_of (it.column, i, k));
      uint32_t voxel = exponent > 0 ? dk_voxel_hash_voxel_of (&a->hash, i) : DK_NONE;

      if (voxel != DK_NONE)
        raise_exponent (value_sum (a, voxel, it.index + k), exponent);
    }
  }
}
DK_KERNEL (find_exponents, Args)

/* Adds the peers' @n @values to the @totals. The warp sums them in 32 bits if they are small
 * enough. */
template<int n> DK_DEVICE void
add_to_totals (DkPeers peers, int64_t (&values)[n], int64_t *totals)
{
  const int64_t small = 1 << 26;
  int32_t narrow[n];
  uint64_t any = 0;

  for (int k = 0; k < n; k++) {
    narrow[k] = (int32_t) values[k];
    any |= values[k] + small;
  }
  if (__all_sync (peers.active, any < 2 * small)) {
    dk_peers_sum (peers, narrow, n);
    for (int k = 0; k < n; k++)
      values[k] = narrow[k];
  } else {
    dk_peers_sum (peers, values, n);
  }
  for (int k = 0; k < n; k++)
    if (values[k] != 0 && dk_peers_leads (peers))
      dk_atomic_add64 (&totals[k], values[k]);
}

DK_DEVICE void
add_point (const Args *a, uint32_t i)
{
  const DkVoxelHash *hash = &a->hash;
  uint32_t voxel = dk_voxel_hash_voxel_of (hash, i);
  bool kept = voxel != DK_NONE;
  DkPeers peers = dk_peers (i, dk_rows_count (hash->points), voxel);
  int64_t offset[3] = { 0, 0, 0 };

  peers = dk_peers_where (peers, kept);
  if (kept)
    dk_voxel_hash_offset (hash, hash->positions[i], hash->positions[hash->voxels[voxel].first],
                          offset);
  add_to_totals (peers, offset, a->offset_sums + 4 * (size_t) voxel);
  ValueSum *sum = value_sum (a, kept ? voxel : 0, 0);
  EACH_AVERAGED (it, a) {
    bool is_known = kept && are_known (a, it, i, 1);
    DkPeers unknown = dk_peers_where (peers, !is_known);

    if (kept && !is_known && dk_peers_leads (unknown))
      dk_atomic_add (&sum->n_unknown, dk_peers_count (unknown));
    DK_ROLLED
    for (uint32_t k = 0; k < it.column->width; k++, sum++) {
      int64_t steps[1] = { is_known ? steps_of (it.column, sum, value_of (it.column, i, k)) : 0 };

      add_to_totals (peers, steps, &sum->sum);
    }
  }
}
DK_KERNEL (add_point, Args)

static void
add_points (DkStream *stream, const Args *a)
{
  if (any_needs_exponent (&a->p))
    DK_FOR (stream, find_exponents, a->hash.points, a);
  DK_FOR (stream, add_point, a->hash.points, a);
}
#else
/* The CPU makes the same sums, but first within each group of a chunk, to save atomics. */
typedef struct {
  const DkPointChunk *chunk;
  uint32_t begin;
  /* One more group follows the chunk's own. It has no voxel, and takes the unknown values. */
  uint32_t voxels[DK_CHUNK_POINTS + 1];
  bool is_whole[DK_CHUNK_POINTS]; /* the group is all of its voxel's points */
  /* This is each point's group for the column at hand. It points to the chunk's, or to @sorted_out.
   */
  const uint16_t *group_of;
  uint16_t sorted_out[DK_CHUNK_POINTS];
} Groups;

DK_DEVICE void
find_groups (const DkVoxelHash *hash, uint32_t number, Groups *groups)
{
  const DkPointChunk *chunk = groups->chunk = &hash->chunks[number];

  groups->begin = number * hash->chunk_size;
  for (uint32_t g = 0; g < chunk->n_groups; g++)
    groups->voxels[g] = chunk->slots[g] == DK_NONE ? DK_NONE : hash->voxel_of_slot[chunk->slots[g]];
  for (uint32_t g = 0; g < chunk->n_groups; g++)
    groups->is_whole[g] =
        groups->voxels[g] != DK_NONE && hash->voxels[groups->voxels[g]].count == chunk->counts[g];
  groups->voxels[chunk->n_groups] = DK_NONE;
}

/* Sets groups->group_of for a column. Returns whether any of its rows is unknown. */
DK_DEVICE bool
sort_out_unknown (const Args *a, Averaged it, Groups *groups)
{
  const DkPointChunk *chunk = groups->chunk;

  groups->group_of = chunk->group_of;
  if (are_known (a, it, groups->begin, chunk->n_points))
    return false;
  for (uint32_t i = 0; i < chunk->n_points; i++)
    groups->sorted_out[i] =
        are_known (a, it, groups->begin + i, 1) ? chunk->group_of[i] : (uint16_t) chunk->n_groups;
  groups->group_of = groups->sorted_out;
  return true;
}

DK_DEVICE void
count_unknown (const Args *a, Averaged it, const Groups *groups)
{
  const DkPointChunk *chunk = groups->chunk;
  uint16_t counts[DK_CHUNK_POINTS];

  memset (counts, 0, chunk->n_groups * sizeof *counts);
  for (uint32_t i = 0; i < chunk->n_points; i++)
    counts[chunk->group_of[i]] += groups->group_of[i] == chunk->n_groups;
  for (uint32_t g = 0; g < chunk->n_groups; g++)
    if (counts[g] > 0 && groups->voxels[g] != DK_NONE)
      dk_atomic_add (&value_sum (a, groups->voxels[g], it.index)->n_unknown, counts[g]);
}

/* Adds @n sums of group @g to those of its voxel. */
DK_DEVICE void
add_to_totals (const Groups *groups, uint32_t g, const int64_t *sums, uint32_t n, int64_t *totals)
{
  for (uint32_t i = 0; i < n; i++) {
    if (groups->is_whole[g])
      totals[i] = sums[i];
    else
      dk_atomic_add64 (&totals[i], sums[i]);
  }
}

DK_DEVICE void
add_offsets (const Args *a, const Groups *groups)
{
  const DkVoxelHash *hash = &a->hash;
  const DkPointChunk *chunk = groups->chunk;
  struct {
    DkVec3 first;
    int64_t sums[3];
  } of[DK_CHUNK_POINTS];

  for (uint32_t g = 0; g < chunk->n_groups; g++) {
    uint32_t voxel = groups->voxels[g];

    of[g].first =
        voxel == DK_NONE ? dk_vec3 (NAN, 0, 0) : hash->positions[hash->voxels[voxel].first];
    memset (of[g].sums, 0, sizeof of[g].sums);
  }
  for (uint32_t i = 0; i < chunk->n_points; i++) {
    uint32_t g = chunk->group_of[i];
    int64_t offset[3];

    if (isnan (of[g].first.x))
      continue;
    dk_voxel_hash_offset (hash, hash->positions[groups->begin + i], of[g].first, offset);
    for (int axis = 0; axis < 3; axis++)
      of[g].sums[axis] += offset[axis];
  }
  for (uint32_t g = 0; g < chunk->n_groups; g++)
    if (groups->voxels[g] != DK_NONE)
      add_to_totals (groups, g, of[g].sums, 3, a->offset_sums + 4 * (size_t) groups->voxels[g]);
}

DK_DEVICE void
find_exponents (const Args *a, const Groups *groups, const DkColumn *column, uint32_t k,
                uint32_t index)
{
  const DkPointChunk *chunk = groups->chunk;
  uint32_t largest[DK_CHUNK_POINTS + 1];

  memset (largest, 0, (chunk->n_groups + 1) * sizeof *largest);
  for (uint32_t i = 0; i < chunk->n_points; i++) {
    uint32_t g = groups->group_of[i],
             exponent = exponent_of (value_of (column, groups->begin + i, k));

    largest[g] = DK_MAX (largest[g], exponent);
  }
  for (uint32_t g = 0; g < chunk->n_groups; g++)
    if (groups->voxels[g] != DK_NONE)
      raise_exponent (value_sum (a, groups->voxels[g], index), largest[g]);
}

DK_DEVICE void
add_element (const Args *a, const Groups *groups, const DkColumn *column, uint32_t k,
             uint32_t index)
{
  const DkPointChunk *chunk = groups->chunk;
  int64_t sums[DK_CHUNK_POINTS + 1];

  memset (sums, 0, (chunk->n_groups + 1) * sizeof *sums);
  if (column->type == DK_U8) {
    const uint8_t *bytes =
        (const uint8_t *) column->in + (size_t) groups->begin * column->width + k;

    for (size_t i = 0; i < chunk->n_points; i++)
      sums[groups->group_of[i]] += bytes[i * column->width];
  } else {
    for (uint32_t i = 0; i < chunk->n_points; i++) {
      uint32_t g = groups->group_of[i], voxel = groups->voxels[g];

      if (voxel != DK_NONE)
        sums[g] +=
            steps_of (column, value_sum (a, voxel, index), value_of (column, groups->begin + i, k));
    }
  }
  for (uint32_t g = 0; g < chunk->n_groups; g++)
    if (groups->voxels[g] != DK_NONE)
      add_to_totals (groups, g, &sums[g], 1, &value_sum (a, groups->voxels[g], index)->sum);
}

/* Sums everything but the values that need an exponent. For those it finds the exponents, and
 * add_scaled_values() sums them afterwards. */
DK_DEVICE void
add_chunk (const Args *a, uint32_t number)
{
  Groups groups;

  find_groups (&a->hash, number, &groups);
  add_offsets (a, &groups);
  EACH_AVERAGED (it, a) {
    if (sort_out_unknown (a, it, &groups))
      count_unknown (a, it, &groups);
    for (uint32_t k = 0; k < it.column->width; k++) {
      if (needs_exponent (it.column->type))
        find_exponents (a, &groups, it.column, k, it.index + k);
      else
        add_element (a, &groups, it.column, k, it.index + k);
    }
  }
}
DK_CPU_KERNEL (add_chunk, Args, 1)

DK_DEVICE void
add_scaled_values (const Args *a, uint32_t number)
{
  Groups groups;

  find_groups (&a->hash, number, &groups);
  EACH_AVERAGED (it, a) {
    if (!needs_exponent (it.column->type))
      continue;
    sort_out_unknown (a, it, &groups);
    for (uint32_t k = 0; k < it.column->width; k++)
      add_element (a, &groups, it.column, k, it.index + k);
  }
}
DK_CPU_KERNEL (add_scaled_values, Args, 1)

static void
add_points (DkStream *stream, const Args *a)
{
  DK_FOR (stream, add_chunk, dk_voxel_hash_chunks (&a->hash), a);
  if (any_needs_exponent (&a->p))
    DK_FOR (stream, add_scaled_values, dk_voxel_hash_chunks (&a->hash), a);
}
#endif

DK_DEVICE void
store_coords (const DkDownsampleParams *p, size_t voxel, DkCell cell)
{
  const int64_t coords[3] = { p->first_cell[0] + cell.x, p->first_cell[1] + cell.y,
                              p->first_cell[2] + cell.z };

  for (size_t axis = 0; axis < 3; axis++) {
    if (p->wide_coords)
      ((int64_t *) p->coords)[3 * voxel + axis] = coords[axis];
    else
      ((int32_t *) p->coords)[3 * voxel + axis] = (int32_t) coords[axis];
  }
}

/* Also leaves the sums zero for the next frame. */
DK_DEVICE void
store_means (const Args *a, Averaged it, uint32_t voxel, uint32_t n_points)
{
  const DkColumn *column = it.column;
  const ValueSum zero = { 0, 0, 0 };
  uint32_t n_known = n_points;

  DK_ROLLED
  for (uint32_t k = 0; k < column->width; k++) {
    ValueSum *stored = value_sum (a, voxel, it.index + k), sum = *stored;

    n_known -= sum.n_unknown;
    double mean = n_known == 0 && dk_type_is_float (column->type) ? NAN
                  : sum.sum == 0 ? 0
                                 : times_power_of_two ((double) sum.sum / n_known,
                                                       -value_shift (column, &sum));

    *stored = zero;
    dk_element_store (column->out, column->type, (size_t) voxel * column->width + k, mean);
  }
}

DK_DEVICE void
finish_voxel (const Args *a, uint32_t voxel)
{
  const DkVoxelHash *hash = &a->hash;

  if (voxel == *hash->n_kept) {
    dk_voxel_hash_publish (hash, hash->max_voxels);
    return;
  }

  DkCellHead head = hash->voxels[voxel];
  DkVec3 position = hash->positions[head.first];
  a->p.counts[voxel] = (int32_t) head.count;
  store_coords (&a->p, voxel, dk_cell_of (hash, position));
  if (a->p.centroid && head.count > 1) {
    int64_t *sums = a->offset_sums + 4 * (size_t) voxel;

    position = dk_add (position, dk_voxel_hash_mean_offset (hash, sums, head.count));
    sums[0] = sums[1] = sums[2] = 0;
  }
  a->p.positions[voxel] = position;

  EACH_AVERAGED (it, a)
    store_means (a, it, voxel, head.count);
}
DK_KERNEL (finish_voxel, Args)

DK_DEVICE void
copy_first_row (const Args *a, uint32_t voxel)
{
  dk_column_copy_row (&a->copied, voxel, a->hash.voxels[voxel].first);
}
DK_KERNEL (copy_first_row, Args)

/* With no range, this narrows the cells to those whose coordinates fit 32 bits once the first cell
 * is added. The margin is a float's step at 2^31. */
static void
fit_cells_to_coords (DkVoxelHash *hash, const int64_t first_cell[3])
{
  double low[3], high[3];

  for (int axis = 0; axis < 3; axis++) {
    low[axis] =
        dk_axis (hash->low, axis) + (first_cell[axis] < 0 ? 128 - (double) first_cell[axis] : 0);
    high[axis] = dk_axis (hash->high, axis) - (double) DK_MAX (first_cell[axis], 0);
  }
  hash->low = dk_vec3_from_doubles (low);
  hash->high = dk_vec3_from_doubles (high);
}

DK_DEVICE void
note_new_row (const Args *a, uint32_t voxel)
{
  a->new_rows[a->hash.voxels[voxel].first] = (int32_t) voxel;
}
DK_KERNEL (note_new_row, Args)

static void
renumber_neighbors (DkStream *stream, DkScratch *memory, Args *a, DkRows voxels)
{
  size_t bytes = a->hash.points.bound * sizeof (int32_t);

  a->new_rows = (int32_t *) dk_scratch (stream, memory, bytes);
  DkRenumberParams renumber = { .lists = a->p.neighbors,
                                .rows = a->hash.points,
                                .new_rows = a->new_rows };

  dk_fill (stream, a->new_rows, 0xff, bytes);
  DK_FOR (stream, note_new_row, voxels, a);
  DK_FN (renumber_neighbors) (stream, &renumber);
}

void
DK_FN (voxelize_downsample) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                             const DkDownsampleParams *downsample)
{
  Args a = { .p = *downsample };

  DK_FN (voxel_hash_begin) (stream, state, params, DK_CELLS_FROM_MIN, 0, &a.hash);
  if (!a.hash.bounded && !downsample->wide_coords)
    fit_cells_to_coords (&a.hash, downsample->first_cell);
  size_t n_summed = downsample->centroid ? a.hash.max_voxels : 0;
  for (uint32_t i = 0; i < downsample->n_averaged; i++)
    a.n_values += downsample->averaged[i].width;
  a.offset_sums = (int64_t *) dk_scratch_zeroed (
      stream, &state->sums, n_summed * (4 * sizeof (int64_t) + a.n_values * sizeof (ValueSum)));
  if (!dk_stream_ok (stream))
    return;
  a.value_sums = (ValueSum *) (a.offset_sums + 4 * n_summed);
  a.hash.extra_items = 1;
  DkRows items = { a.hash.max_voxels + 1, a.hash.n_items },
         voxels = { a.hash.max_voxels, a.hash.n_kept };

  DK_FN (voxel_hash_group) (stream, &a.hash);
  if (downsample->centroid)
    add_points (stream, &a);
  DK_FOR (stream, finish_voxel, items, &a);
  for (uint32_t i = 0; i < downsample->n_copied; i++) {
    a.copied = downsample->copied[i];
    DK_FOR (stream, copy_first_row, voxels, &a);
  }
  if (downsample->neighbors.rows.in)
    renumber_neighbors (stream, &state->extra, &a, voxels);
}
