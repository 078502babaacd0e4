/* cudavoxelize's centroid and first. Sums are integers: of offsets from a voxel's first point, and
 * of other values in steps that suit that voxel's largest. */
#include "cells.h"

#define VALUE_BITS 33
#define NOT_FINITE UINT32_MAX
#define EXPONENT_BIAS 2000

typedef struct {
  int64_t sum;
  uint32_t exponent;
} ValueSum;

typedef struct {
  DkCells cells;
  DkThinParams p;
  /* For each voxel, three sums of offsets and one to spare; and a sum for each averaged element. */
  int64_t *offset_sums;
  ValueSum *value_sums;
  uint32_t n_values;
  DkColumn copied;
} Args;

/* Integers of up to 32 bits are summed as they are. */
DK_INLINE bool
needs_exponent (DkType type)
{
  return dk_type_is_float (type) || dk_type_size (type) == 8;
}

DK_DEVICE int
value_shift (const DkColumn *column, const ValueSum *sum)
{
  return needs_exponent (column->type) ? VALUE_BITS - ((int) sum->exponent - EXPONENT_BIAS) : 0;
}

/* Of the whole range of doubles, which takes two steps. */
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
  return value == 0 ? 0 : field == 2047 ? NOT_FINITE : field - 1023 + EXPONENT_BIAS;
}

#define EACH_VALUE(column, k, index, a)                                                  \
  for (uint32_t column##_number = 0, index = 0; column##_number < (a)->p.n_averaged;     \
       column##_number++)                                                                \
    for (uint32_t k = 0; (k) < (a)->p.averaged[column##_number].width; (k)++, (index)++) \
      for (const DkColumn *column = &(a)->p.averaged[column##_number]; column; (column) = NULL)

/* Also finds each voxel's largest values, and leaves the point's voxel in place of its slot. */
DK_DEVICE void
add_offset (const Args *a, uint32_t i)
{
  const DkCells *c = &a->cells;
  uint32_t voxel = dk_cells_voxel_of (c, i);
  DkPeers peers = dk_peers (i, dk_rows_count (c->points), voxel == DK_NONE ? ~(i % 32) : voxel);
  int64_t offset[3] = { 0, 0, 0 };

  if (voxel != DK_NONE)
    dk_cells_offset (c, c->positions[i], c->positions[c->voxels[voxel].first], offset);
  dk_peers_sum (peers, offset, 3);
  if (a->n_values)
    c->slots[i] = voxel;
  if (voxel == DK_NONE)
    return;

  for (int axis = 0; axis < 3; axis++)
    if (offset[axis] != 0 && dk_peers_leads (peers))
      dk_atomic_add64 (&a->offset_sums[4 * (size_t) voxel + axis], offset[axis]);
  EACH_VALUE (column, k, index, a) {
    uint32_t *largest = &a->value_sums[(size_t) voxel * a->n_values + index].exponent;
    uint32_t exponent = needs_exponent (column->type)
                            ? exponent_of (dk_element_load (column->in, column->type,
                                                            (size_t) i * column->width + k))
                            : 0;

    if (exponent > 0 && exponent > dk_atomic_load (largest))
      dk_atomic_max (largest, exponent);
  }
}
DK_KERNEL (add_offset, Args)

DK_DEVICE void
add_values (const Args *a, uint32_t i)
{
  uint32_t voxel = a->cells.slots[i];
  DkPeers peers =
      dk_peers (i, dk_rows_count (a->cells.points), voxel == DK_NONE ? ~(i % 32) : voxel);

  EACH_VALUE (column, k, index, a) {
    ValueSum *sum = voxel == DK_NONE ? NULL : &a->value_sums[(size_t) voxel * a->n_values + index];
    double value = dk_element_load (column->in, column->type, (size_t) i * column->width + k);
    int64_t steps = sum && value != 0 && sum->exponent != NOT_FINITE
                        ? (int64_t) times_power_of_two (value, value_shift (column, sum))
                        : 0;

    dk_peers_sum (peers, &steps, 1);
    if (steps != 0 && dk_peers_leads (peers))
      dk_atomic_add64 (&sum->sum, steps);
  }
}
DK_KERNEL (add_values, Args)

DK_DEVICE void
store_coords (const DkThinParams *p, size_t voxel, DkCell cell)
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

DK_DEVICE void
finish_voxel (const Args *a, uint32_t voxel)
{
  const DkCells *c = &a->cells;

  if (voxel == *c->n_kept) {
    dk_cells_publish (c, c->max_voxels);
    return;
  }

  DkCellHead head = c->voxels[voxel];
  DkVec3 position = c->positions[head.first];
  a->p.counts[voxel] = (int32_t) head.count;
  store_coords (&a->p, voxel, dk_cell_of (c, position));
  if (a->p.centroid && head.count > 1) {
    int64_t *sums = a->offset_sums + 4 * (size_t) voxel;

    position = dk_add (position, dk_cells_mean_offset (c, sums, head.count));
    sums[0] = sums[1] = sums[2] = 0;
  }
  a->p.positions[voxel] = position;

  EACH_VALUE (column, k, index, a) {
    const ValueSum zero = { 0, 0 };
    ValueSum *stored = &a->value_sums[(size_t) voxel * a->n_values + index], sum = *stored;
    double mean = sum.exponent == NOT_FINITE ? NAN
                  : sum.sum == 0             ? 0
                                             : times_power_of_two ((double) sum.sum / head.count,
                                                                   -value_shift (column, &sum));

    *stored = zero;
    dk_element_store (column->out, column->type, (size_t) voxel * column->width + k, mean);
  }
}
DK_KERNEL (finish_voxel, Args)

DK_DEVICE void
copy_first_row (const Args *a, uint32_t voxel)
{
  dk_column_copy_row (&a->copied, voxel, a->cells.voxels[voxel].first);
}
DK_KERNEL (copy_first_row, Args)

void
DK_FN (voxelize_thin) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                       const DkThinParams *thin)
{
  Args a = { .p = *thin };

  DK_FN (cells_begin) (stream, state, params, DK_CELLS_FROM_MIN, 0, &a.cells);
  size_t n_summed = thin->centroid ? a.cells.max_voxels : 0;
  for (uint32_t i = 0; i < thin->n_averaged; i++)
    a.n_values += thin->averaged[i].width;
  a.offset_sums = (int64_t *) dk_scratch_zeroed (
      stream, &state->sums, n_summed * (4 * sizeof (int64_t) + a.n_values * sizeof (ValueSum)));
  if (!dk_stream_ok (stream))
    return;
  a.value_sums = (ValueSum *) (a.offset_sums + 4 * n_summed);
  a.cells.extra_items = 1;
  DkRows items = { a.cells.max_voxels + 1, a.cells.n_items },
         voxels = { a.cells.max_voxels, a.cells.n_kept };

  DK_FN (cells_group) (stream, &a.cells);
  if (thin->centroid)
    DK_FOR (stream, add_offset, params->points, &a);
  if (a.n_values)
    DK_FOR (stream, add_values, params->points, &a);
  DK_FOR (stream, finish_voxel, items, &a);
  for (uint32_t i = 0; i < thin->n_copied; i++) {
    a.copied = thin->copied[i];
    DK_FOR (stream, copy_first_row, voxels, &a);
  }
}
