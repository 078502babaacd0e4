/* Builds each camera's summed-area table, and labels its connected components by union-find. */
#include "blobs.h"
#include "kernels/core/unionfind.h"

/* A team sums down a block of this many columns and rows at a time. The GPU needs many loads in
 * flight, and the CPU needs long rows. */
#define COLUMNS (DK_TEAM_LANES > 1 ? 32 : 256)
#define ROWS_AT_ONCE (DK_TEAM_LANES > 1 ? 32 : 1)
/* A team labels this many cells of a row. */
constexpr int SEGMENT_CELLS = 64;
/* The noise of real sensors and codecs has long tails. So a blob's squared excess over the noise
 * floor must be this many times the floor's square: one pixel at three times the floor, or four at
 * twice. */
constexpr int MIN_ENERGY_RATIO = 4;

/* A kernel has @per_camera items for each camera. A camera with a smaller picture leaves some of
 * them idle. */
typedef struct {
  const DkGridProjection *projections;
  uint32_t per_camera;
  bool blobs_only; /* sum the cells of significant blobs alone */
} Args;

DK_DEVICE size_t
cell_corner (const DkGridProjection *projection, uint32_t column, uint32_t row)
{
  return dk_motion_index (projection->motion.tiles_x, column << projection->cell_log2,
                          row << projection->cell_log2);
}

DK_DEVICE uint32_t
changed_in_cell (const DkGridProjection *projection, uint32_t column, uint32_t row)
{
  uint32_t size = 1u << projection->cell_log2, n = 0;
  size_t corner = cell_corner (projection, column, row);
  const uint8_t *weights = projection->motion.weights + corner;
  uint32_t in_tile = projection->motion.changed[corner / DK_TILE_PIXELS];

  if (in_tile == 0 || in_tile == DK_TILE_PIXELS)
    return in_tile ? size * size : 0;
  if (size < 4)
    return size == 1 ? weights[0] != 0
                     : dk_count_nonzero_bytes ((uint32_t) *(const uint16_t *) weights << 16 |
                                               *(const uint16_t *) (weights + DK_TILE));
  for (uint32_t v = 0; v < size; v += 4)
    for (uint32_t u = 0; u < size; u += 4)
      for (uint32_t k = 0; k < 4; k++)
        n += dk_count_nonzero_bytes (*(const uint32_t *) (weights + (v + k) * DK_TILE + u));
  return n;
}

DK_DEVICE void
add_cell_to_blob (const DkGridProjection *projection, uint32_t column, uint32_t row, DkBlob *blob)
{
  uint32_t size = 1u << projection->cell_log2, noise = projection->motion.status->noise_floor;
  const uint8_t *weights = projection->motion.weights + cell_corner (projection, column, row);
  uint32_t n = 0, mass = 0, sum_u = 0, sum_v = 0, energy = 0;

  for (uint32_t v = 0; v < size; v++) {
    for (uint32_t u = 0; u < size; u++) {
      uint32_t weight = weights[v * DK_TILE + u],
               excess = weight > noise ? weight - noise : weight != 0;

      n += weight != 0;
      mass += excess;
      sum_u += excess * u;
      sum_v += excess * v;
      energy += excess * excess;
    }
  }
  dk_atomic_add (&blob->n_pixels, n);
  dk_atomic_add64 (&blob->mass, mass);
  dk_atomic_add64 (&blob->sum_u, sum_u + (uint64_t) mass * column * size);
  dk_atomic_add64 (&blob->sum_v, sum_v + (uint64_t) mass * row * size);
  dk_atomic_add64 (&blob->energy, energy);
  dk_atomic_max (&blob->not_left, ~column);
  dk_atomic_max (&blob->not_top, ~row);
  dk_atomic_max (&blob->right, column);
  dk_atomic_max (&blob->bottom, row);
}

DK_DEVICE bool
is_significant (const DkGridProjection *projection, uint32_t cell)
{
  return projection->links[cell] && *projection->n_blobs <= DK_MAX_BLOBS &&
         projection->blobs[projection->links[cell] & ~DK_SET_NUMBERED].radius > 0;
}

/* Makes the prefix sums along a row. The table's first row and column are zero. The first pass also
 * starts a set for each changed cell. */
DK_DEVICE void
sum_along_row (const Args *a, uint32_t item)
{
  const DkGridProjection *projection = &a->projections[item / a->per_camera];
  uint32_t row = item % a->per_camera, columns = projection->columns, total = 0;

  if (row > projection->rows)
    return;
  DK_EACH_LANE (column, DK_ROUND_UP (columns + 1, DK_TEAM_LANES)) {
    bool inside = column < columns && row > 0;
    uint32_t cell = (row - 1) * columns + column, sum = total;
    uint32_t count = inside && (!a->blobs_only || is_significant (projection, cell))
                         ? changed_in_cell (projection, column, row - 1)
                         : 0;

    if (dk_team_any (count > 0)) {
      sum += dk_team_exclusive_scan (count);
      total += dk_team_sum (count);
    }
    if (column <= columns)
      projection->sums[row * (columns + 1) + column] = sum;
    if (inside && projection->links && !a->blobs_only)
      projection->links[cell] = count ? cell + 1 : 0;
  }
}
DK_TEAM_KERNEL (sum_along_row, Args)

DK_DEVICE void
sum_down_columns (const Args *a, uint32_t item)
{
  const DkGridProjection *projection = &a->projections[item / a->per_camera];
  uint32_t first = item % a->per_camera * COLUMNS, pitch = projection->columns + 1,
           rows = projection->rows + 1;
  uint32_t totals[DK_LANE_SHARE (COLUMNS)] = {};
  int32_t n = DK_MIN ((int32_t) pitch - (int32_t) first, COLUMNS);

  for (uint32_t row = 0; row < rows && n > 0; row += ROWS_AT_ONCE) {
    uint32_t *sums = projection->sums + row * pitch + first;

    DK_EACH_SHARE_WITHIN (i, own, COLUMNS, 0, n) {
      uint32_t counts[ROWS_AT_ONCE];

      DK_UNROLL
      for (uint32_t k = 0; k < ROWS_AT_ONCE; k++)
        counts[k] = k < rows - row ? (sums + k * pitch)[i] : 0;
      DK_UNROLL
      for (uint32_t k = 0; k < ROWS_AT_ONCE; k++)
        if (k < rows - row)
          (sums + k * pitch)[i] = totals[own] += counts[k];
    }
  }
}
DK_TEAM_KERNEL (sum_down_columns, Args)

static void
sum_cells (DkStream *stream, DkGridProjections projections, bool blobs_only)
{
  Args rows = { .projections = projections.on_device, .blobs_only = blobs_only }, columns = rows;

  for (uint32_t i = 0; i < projections.n; i++) {
    rows.per_camera = DK_MAX (rows.per_camera, projections.on_host[i].rows + 1);
    columns.per_camera =
        DK_MAX (columns.per_camera, DK_DIV_UP (projections.on_host[i].columns + 1, COLUMNS));
  }
  DK_FOR (stream, sum_along_row, dk_rows (projections.n * rows.per_camera), &rows);
  DK_FOR (stream, sum_down_columns, dk_rows (projections.n * columns.per_camera), &columns);
}

void
DK_FN (build_summed_areas) (DkStream *stream, DkGridProjections projections)
{
  sum_cells (stream, projections, false);
}

/* Labelling visits every changed cell in each of these steps. */
typedef enum {
  JOIN,
  NUMBER,
  MEASURE,
} Step;

DK_DEVICE void
join_earlier_cells (const DkGridProjection *projection, int32_t column, int32_t row)
{
  int32_t reach = (int32_t) projection->join_cells, columns = (int32_t) projection->columns,
          cell = row * columns + column;

  for (int32_t r = DK_MAX (row - reach, 0); r <= row; r++) {
    bool joined = false;

    for (int32_t c = DK_MAX (column - reach, 0);
         c <= DK_MIN (column + reach, columns - 1) && r * columns + c < cell; c++) {
      bool changed = dk_atomic_load (&projection->links[r * columns + c]) != 0;

      /* Cells that are side by side join each other, so only the first of them needs to be joined
       * here. */
      if (changed && !joined)
        dk_set_join (projection->links, cell, r * columns + c);
      joined = changed;
    }
  }
}

DK_DEVICE void
visit_cell (const DkGridProjection *projection, uint32_t column, uint32_t row, Step step)
{
  uint32_t cell = row * projection->columns + column,
           link = dk_atomic_load (&projection->links[cell]);

  if (link == 0)
    return;
  if (step == JOIN) {
    join_earlier_cells (projection, (int32_t) column, (int32_t) row);
  } else if (step == NUMBER && link == cell + 1) {
    const DkBlob empty = {};
    uint32_t number = dk_atomic_add (projection->n_blobs, 1u);

    dk_atomic_add (projection->n_unsplit, 1u);
    projection->links[cell] = DK_SET_NUMBERED | number;
    if (number < DK_MAX_BLOBS)
      projection->blobs[number] = empty;
  } else if (step == MEASURE && *projection->n_blobs <= DK_MAX_BLOBS) {
    add_cell_to_blob (projection, column, row,
                      &projection->blobs[dk_set_number (projection->links, cell)]);
  }
}

typedef struct {
  Args items;
  uint32_t per_row;
  Step step;
} StepArgs;

DK_DEVICE void
visit_segment (const StepArgs *a, uint32_t item)
{
  const DkGridProjection *projection = &a->items.projections[item / a->items.per_camera];
  uint32_t row = item % a->items.per_camera / a->per_row, first = item % a->per_row * SEGMENT_CELLS,
           end = DK_MIN (first + SEGMENT_CELLS, projection->columns);
  DkBox segment = { (int32_t) first, (int32_t) row, (int32_t) end, (int32_t) row + 1 };

  if (row >= projection->rows || first >= end || dk_projection_changed (projection, segment) == 0)
    return;
  DK_EACH_LANE (i, end - first)
    visit_cell (projection, first + i, row, a->step);
}
DK_TEAM_KERNEL (visit_segment, StepArgs)

/* Finds the ray through a blob's centroid, and the blob's angular radius and energy class. */
DK_DEVICE void
finish_blob (const Args *a, uint32_t item)
{
  const DkGridProjection *projection = &a->projections[item / DK_MAX_BLOBS];
  uint32_t number = item % DK_MAX_BLOBS;

  if (number >= *projection->n_blobs || *projection->n_blobs > DK_MAX_BLOBS)
    return;

  DkBlob *blob = &projection->blobs[number];
  uint64_t n = blob->mass, noise = projection->motion.status->noise_floor;
  uint32_t u = (uint32_t) (blob->sum_u / n), v = (uint32_t) (blob->sum_v / n);
  DkVec3 corner = dk_ray_direction (&projection->rays, u, v);
  DkVec3 ray = dk_mix (corner, dk_ray_direction (&projection->rays, u + 1, v),
                       (float) (blob->sum_u % n) / (float) n);

  ray = dk_advance (ray, dk_sub (dk_ray_direction (&projection->rays, u, v + 1), corner),
                    (float) (blob->sum_v % n) / (float) n);
  blob->direction = dk_normalize (dk_rotate (&projection->world_from_camera, ray));
  blob->radius = blob->energy >= MIN_ENERGY_RATIO * noise * noise && dk_is_finite (ray)
                     ? sqrtf ((float) blob->n_pixels / 3.14159f) * projection->rays.inverse_fx
                     : 0;
  blob->energy_class = (dk_float_bits ((float) blob->energy) >> 23) - 127;
  dk_atomic_add (&projection->n_by_class[blob->energy_class], 1u);
}
DK_KERNEL (finish_blob, Args)

void
DK_FN (find_blobs) (DkStream *stream, DkGridProjections projections)
{
  StepArgs a = { .items = { .projections = projections.on_device }, .step = JOIN };
  uint32_t n_rows = 0;

  for (uint32_t i = 0; i < projections.n; i++) {
    n_rows = DK_MAX (n_rows, projections.on_host[i].rows);
    a.per_row = DK_MAX (a.per_row, DK_DIV_UP (projections.on_host[i].columns, SEGMENT_CELLS));
  }
  a.items.per_camera = n_rows * a.per_row;
  for (int step = JOIN; step <= MEASURE; step++) {
    a.step = (Step) step;
    DK_FOR (stream, visit_segment, dk_rows (projections.n * a.items.per_camera), &a);
  }
  DK_FN (split_blobs) (stream, projections);
  DK_FOR (stream, finish_blob, dk_rows (projections.n * DK_MAX_BLOBS), &a.items);
  sum_cells (stream, projections, true);
}
