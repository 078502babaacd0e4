/* Points are grouped through a hash table whose slots hold no key, only the earliest point seen in
 * a cell: cells may then take all of 3 x 32 bits. The earliest points are marked, and their ranks
 * number the voxels. Sums are integers, so no result depends on the order of the work. */
#include "backend.h"
#include "element.h"
#include "voxelize.h"

#define NONE UINT32_MAX
#define NO_CELL INT32_MIN
/* Offsets within a voxel are summed in steps of this part of its size. */
#define OFFSET_STEPS 0x1p24f
/* Other values are summed in steps of 2^-34 of their voxel's largest. */
#define VALUE_BITS 33
#define NOT_FINITE UINT32_MAX
#define EXPONENT_BIAS 2000

typedef struct {
  int32_t x, y, z;
} Cell;

/* Of the points after the first, about the first. Zero between frames. */
typedef struct __attribute__ ((aligned (32))) {
  int64_t offset[3];
  int64_t others;
} VoxelSum;

/* Zero between frames. */
typedef struct {
  int64_t sum;
  uint32_t exponent;
} ValueSum;

typedef struct {
  DkVoxelizeParams p;
  DkVec3 min, voxel_size, steps_per_m;
  DkVec3 low, high; /* of the cells that are kept: low <= cell < high */
  bool bounded;
  bool keep_voxel_of_point;

  uint32_t *table; /* ~(earliest point), or 0 */
  uint32_t table_size;
  uint32_t *dropped_points;
  DkMarks earliest;
  uint32_t *slots; /* for each point; later its voxel */
  uint32_t *firsts;
  VoxelSum *sums;

  DkVoxelColumn column;
  ValueSum *value_sums;
} Args;

DK_DEVICE Cell
cell_of (const Args *a, DkVec3 p)
{
  float x = floorf ((p.x - a->min.x) / a->voxel_size.x);
  float y = floorf ((p.y - a->min.y) / a->voxel_size.y);
  float z = floorf ((p.z - a->min.z) / a->voxel_size.z);
  Cell cell = { NO_CELL, 0, 0 };

  if (x >= a->low.x && x < a->high.x && y >= a->low.y && y < a->high.y && z >= a->low.z &&
      z < a->high.z) {
    cell.x = (int32_t) x;
    cell.y = (int32_t) y;
    cell.z = (int32_t) z;
  }
  return cell;
}

DK_DEVICE bool
same_cell (Cell a, Cell b)
{
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

/* A point is marked when it takes a slot and unmarked when it loses it, in either order. */
DK_DEVICE void
toggle_mark (const Args *a, uint32_t point)
{
  dk_atomic_xor (&a->earliest.bits[point / 32], 1u << point % 32);
}

DK_DEVICE uint32_t
claim_slot (const Args *a, uint32_t point, Cell cell, uint32_t hash)
{
  uint32_t slot = (uint32_t) ((uint64_t) hash * a->table_size >> 32), entry;

  for (;; slot = slot + 1 == a->table_size ? 0 : slot + 1) {
    entry = dk_atomic_load (&a->table[slot]);
    if (entry == 0 && (entry = dk_atomic_cas (&a->table[slot], 0u, ~point)) == 0) {
      toggle_mark (a, point);
      return slot;
    }
    if (same_cell (cell_of (a, a->p.positions[~entry]), cell))
      break;
  }
  if (entry < ~point && (entry = dk_atomic_max (&a->table[slot], ~point)) < ~point) {
    toggle_mark (a, point);
    toggle_mark (a, ~entry);
  }
  return slot;
}

DK_DEVICE void
insert_point (const Args *a, uint32_t i)
{
  DkVec3 position = a->p.positions[i];
  Cell cell = cell_of (a, position);
  uint32_t hash = dk_hash ((uint32_t) cell.x * 0x9e3779b1u + (uint32_t) cell.y * 0x85ebca77u +
                           (uint32_t) cell.z * 0xc2b2ae3du);
  DkPeers peers = dk_peers (i, dk_rows_count (a->p.points), hash);
  Cell leaders = { dk_peers_first (peers, cell.x), dk_peers_first (peers, cell.y),
                   dk_peers_first (peers, cell.z) };
  bool follows = !dk_peers_leads (peers) && same_cell (cell, leaders);
  uint32_t slot = cell.x == NO_CELL || follows ? NONE : claim_slot (a, i, cell, hash);
  uint32_t leaders_slot = dk_peers_first (peers, slot);

  a->slots[i] = follows ? leaders_slot : slot;
  if (cell.x == NO_CELL && !a->bounded && dk_is_finite (position))
    dk_atomic_add (a->dropped_points, 1u);
}
DK_KERNEL (insert_point, Args)

DK_DEVICE void
add_point (const Args *a, uint32_t i)
{
  uint32_t slot = a->slots[i], first = slot == NONE ? NONE : ~a->table[slot];
  uint32_t voxel = slot == NONE ? NONE : dk_marks_rank (a->earliest, first);
  bool kept = voxel < a->p.max_voxels;
  DkPeers peers = dk_peers (i, dk_rows_count (a->p.points), slot == NONE ? ~(i % 32) : slot);
  int64_t offset[3] = { 0, 0, 0 };

  if (a->keep_voxel_of_point)
    a->slots[i] = kept ? voxel : NONE;
  if (a->p.centroid) {
    if (kept) {
      DkVec3 steps = dk_mul (dk_sub (a->p.positions[i], a->p.positions[first]), a->steps_per_m);

      offset[0] = (int64_t) steps.x;
      offset[1] = (int64_t) steps.y;
      offset[2] = (int64_t) steps.z;
    }
    dk_peers_sum (peers, offset, 3);
  }
  if (slot == NONE || !dk_peers_leads (peers))
    return;
  if (!kept) {
    dk_atomic_add (a->dropped_points, dk_peers_count (peers));
    return;
  }

  uint32_t others = dk_peers_count (peers) - (i == first);
  if (i == first)
    a->firsts[voxel] = i;
  if (others > 0) {
    dk_atomic_add64 (&a->sums[voxel].others, (int64_t) others);
    for (int axis = 0; axis < 3; axis++)
      if (offset[axis] != 0)
        dk_atomic_add64 (&a->sums[voxel].offset[axis], offset[axis]);
  }
}
DK_KERNEL (add_point, Args)

DK_DEVICE float
mean_coordinate (float first, int64_t offsets, uint32_t count, float steps_per_m)
{
  return offsets ? first + (float) offsets / ((float) count * steps_per_m) : first;
}

DK_DEVICE void
finish_voxel (const Args *a, uint32_t voxel)
{
  if (voxel >= a->p.max_voxels)
    return;

  const VoxelSum zero = { { 0, 0, 0 }, 0 };
  VoxelSum sum = a->sums[voxel];
  DkVec3 first = a->p.positions[a->firsts[voxel]];
  uint32_t count = (uint32_t) sum.others + 1;

  a->sums[voxel] = zero;
  a->p.voxel_counts[voxel] = (int32_t) count;
  ((Cell *) a->p.voxel_coords)[voxel] = cell_of (a, first);
  a->p.voxel_positions[voxel] =
      dk_vec3 (mean_coordinate (first.x, sum.offset[0], count, a->steps_per_m.x),
               mean_coordinate (first.y, sum.offset[1], count, a->steps_per_m.y),
               mean_coordinate (first.z, sum.offset[2], count, a->steps_per_m.z));
}
DK_KERNEL (finish_voxel, Args)

DK_DEVICE void
publish_counts (const Args *a, uint32_t unused)
{
  uint32_t opened = *dk_marks_total (a->earliest), kept = DK_MIN (opened, a->p.max_voxels);

  dk_counters_publish (a->p.counters, DK_VOXELIZE_VOXELS, kept);
  dk_counters_publish (a->p.counters, DK_VOXELIZE_DROPPED_POINTS, *a->dropped_points);
  dk_counters_publish (a->p.counters, DK_VOXELIZE_DROPPED_VOXELS, opened - kept);
}
DK_KERNEL (publish_counts, Args)

DK_DEVICE void
take_first_row (const Args *a, uint32_t voxel)
{
  size_t row_bytes = (size_t) a->column.width * dk_type_size (a->column.type);

  memcpy ((uint8_t *) a->column.out + voxel * row_bytes,
          (const uint8_t *) a->column.in + a->firsts[voxel] * row_bytes, row_bytes);
}
DK_KERNEL (take_first_row, Args)

/* Integers of up to 32 bits are summed as they are. */
DK_INLINE bool
needs_exponent (DkType type)
{
  return dk_type_is_float (type) || dk_type_size (type) == 8;
}

DK_DEVICE int
value_shift (const Args *a, const ValueSum *sum)
{
  return needs_exponent (a->column.type) ? VALUE_BITS - ((int) sum->exponent - EXPONENT_BIAS) : 0;
}

DK_DEVICE void
measure_values (const Args *a, uint32_t i)
{
  size_t width = a->column.width, voxel = a->slots[i];

  for (size_t k = 0; k < width && voxel != NONE; k++) {
    double value = dk_element_load (a->column.in, a->column.type, i * width + k);
    uint32_t *largest = &a->value_sums[voxel * width + k].exponent;
    uint32_t exponent = value == 0                ? 0
                        : fabs (value) < INFINITY ? (uint32_t) (ilogb (value) + EXPONENT_BIAS)
                                                  : NOT_FINITE;

    if (exponent > dk_atomic_load (largest))
      dk_atomic_max (largest, exponent);
  }
}
DK_KERNEL (measure_values, Args)

DK_DEVICE void
add_values (const Args *a, uint32_t i)
{
  size_t width = a->column.width;
  uint32_t voxel = a->slots[i];
  DkPeers peers = dk_peers (i, dk_rows_count (a->p.points), voxel);

  for (size_t k = 0; k < width; k++) {
    ValueSum *sum = voxel == NONE ? NULL : &a->value_sums[voxel * width + k];
    int64_t steps = 0;

    if (sum && sum->exponent != NOT_FINITE)
      steps = (int64_t) ldexp (dk_element_load (a->column.in, a->column.type, i * width + k),
                               value_shift (a, sum));
    dk_peers_sum (peers, &steps, 1);
    if (steps != 0 && dk_peers_leads (peers))
      dk_atomic_add64 (&sum->sum, steps);
  }
}
DK_KERNEL (add_values, Args)

DK_DEVICE void
finish_values (const Args *a, uint32_t voxel)
{
  const ValueSum zero = { 0, 0 };
  size_t width = a->column.width;

  for (size_t i = voxel * width; i < (voxel + 1) * width; i++) {
    ValueSum sum = a->value_sums[i];
    double mean = (double) sum.sum / a->p.voxel_counts[voxel];

    a->value_sums[i] = zero;
    dk_element_store (a->column.out, a->column.type, i,
                      sum.exponent == NOT_FINITE ? NAN : ldexp (mean, -value_shift (a, &sum)));
  }
}
DK_KERNEL (finish_values, Args)

static void
reduce_column (DkStream *stream, DkVoxelize *state, Args *a)
{
  DkRows voxels = { a->p.max_voxels, a->p.counters.device + DK_VOXELIZE_VOXELS };

  if (!a->column.average) {
    DK_FOR (stream, take_first_row, voxels, a);
    return;
  }
  a->value_sums = (ValueSum *) dk_scratch_zeroed (
      stream, &state->column_sums, sizeof (ValueSum) * a->column.width * a->p.max_voxels);
  if (needs_exponent (a->column.type))
    DK_FOR (stream, measure_values, a->p.points, a);
  DK_FOR (stream, add_values, a->p.points, a);
  DK_FOR (stream, finish_values, voxels, a);
}

/* The least float that is no less than @n, so that comparing with it is comparing with @n. */
static float
float_at_least (int32_t n)
{
  float rounded = (float) n;

  return (double) rounded < n ? nextafterf (rounded, INFINITY) : rounded;
}

static void
set_cell_limits (Args *a, const DkGrid *grid)
{
  const float above_no_cell = -0x1.fffffep30f;

  a->bounded = grid->size[0] > 0;
  a->min = dk_vec3_from_doubles (grid->min);
  a->voxel_size = dk_vec3_from_doubles (grid->voxel_size);
  a->steps_per_m = dk_vec3 (OFFSET_STEPS / a->voxel_size.x, OFFSET_STEPS / a->voxel_size.y,
                            OFFSET_STEPS / a->voxel_size.z);
  a->low = dk_scale (dk_vec3 (1, 1, 1), a->bounded ? 0 : above_no_cell);
  a->high = a->bounded ? dk_vec3 (float_at_least (grid->size[0]), float_at_least (grid->size[1]),
                                  float_at_least (grid->size[2]))
                       : dk_vec3 (0x1p31f, 0x1p31f, 0x1p31f);
}

void
DK_FN (voxelize) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params)
{
  const size_t word = sizeof (uint32_t);
  uint32_t n_points = params->points.bound, n_words = DK_DIV_UP (n_points, 32);
  uint32_t most_opened = dk_voxelize_bound (&params->grid, n_points);
  Args a = { .p = *params };

  set_cell_limits (&a, &params->grid);
  for (uint32_t i = 0; i < params->n_columns; i++)
    a.keep_voxel_of_point |= params->columns[i].average;

  /* What has to start at zero lies together. */
  a.table_size = 2 * most_opened + 1;
  size_t zeroed_bytes = DK_ROUND_UP (((size_t) a.table_size + n_words + 1) * word, 256);
  a.table = (uint32_t *) dk_scratch (stream, &state->table, zeroed_bytes);
  a.earliest.before = (uint32_t *) dk_scratch (stream, &state->ranks, (n_words + 1) * word);
  a.slots = (uint32_t *) dk_scratch (stream, &state->slots, n_points * word);
  a.firsts = (uint32_t *) dk_scratch (stream, &state->firsts, params->max_voxels * word);
  a.sums =
      (VoxelSum *) dk_scratch_zeroed (stream, &state->sums, params->max_voxels * sizeof (VoxelSum));
  if (!dk_stream_ok (stream))
    return;
  a.earliest.bits = a.table + a.table_size;
  a.earliest.n_words = n_words;
  a.dropped_points = a.earliest.bits + n_words;
  DkRows opened = { most_opened, dk_marks_total (a.earliest) };

  dk_fill (stream, a.table, 0, zeroed_bytes);
  DK_FOR (stream, insert_point, params->points, &a);
  DK_FN (rank_marks) (stream, a.earliest, &state->scan);
  DK_FOR (stream, add_point, params->points, &a);
  DK_FOR (stream, finish_voxel, opened, &a);
  DK_FOR (stream, publish_counts, dk_rows (1), &a);

  for (uint32_t i = 0; i < params->n_columns; i++) {
    a.column = params->columns[i];
    reduce_column (stream, state, &a);
  }
}
