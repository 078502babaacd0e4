/* Deprojection on the CPU. It is a part of deproject_tmpl.c. */
#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

/* An item is a row of the picture. It passes through several short loops, in pieces of this many
 * pixels. */
constexpr uint32_t PIECE_PIXELS = 256u;
/* A cloud of up to this size leaves enough of the CPU's cache for the rays of all pixels, so those
 * are stored. A larger one is written with non-temporal stores, which bypass the cache. */
constexpr int CACHED_BYTES = 24 << 20;

typedef struct RayPiece {
  float x[PIECE_PIXELS], y[PIECE_PIXELS];
} RayPiece;

DK_DEVICE void
find_rays (const Args *a, DkPixel start, RayPiece *rays)
{
  for (uint32_t i = 0; i < PIECE_PIXELS && start.u + i < a->depth.width; i += DK_SIMD) {
    DkRayBatch batch;

    dk_rays_of_batch (&a->rays, start.u + i, start.v, &batch);
    memcpy (rays->x + i, batch.x, DK_SIMD * sizeof (float));
    memcpy (rays->y + i, batch.y, DK_SIMD * sizeof (float));
  }
}

DK_DEVICE RayPiece *
cached_piece (const Args *a, DkPixel start)
{
  return a->cached_rays + (size_t) start.v * DK_DIV_UP (a->depth.width, PIECE_PIXELS) +
         start.u / PIECE_PIXELS;
}

DK_DEVICE void
cache_rays (const Args *a, uint32_t v)
{
  for (DkPixel start = { 0, v }; start.u < a->depth.width; start.u += PIECE_PIXELS)
    find_rays (a, start, cached_piece (a, start));
}
DK_CPU_KERNEL (cache_rays, Args, 16)

typedef struct {
  uint32_t n;
  const RayPiece *rays;
  float z[PIECE_PIXELS]; /* in metres, with NaN for holes */
  RayPiece found;
} Piece;

DK_DEVICE void
load_piece (const Args *a, DkPixel start, Piece *piece)
{
  const uint8_t *from = dk_image_at (&a->depth, start.u, start.v);
  const size_t n = piece->n = DK_MIN (PIECE_PIXELS, a->depth.width - start.u);

  /* The hardware's prefetcher would ask for the next row too late. */
  for (size_t i = 0; i < n * a->depth.pixel_stride && start.v + 1 < a->depth.height; i += 64)
    __builtin_prefetch (from + a->depth.stride + i, 0, 2);
  if (!a->cached_rays)
    find_rays (a, start, &piece->found);
  piece->rays = a->cached_rays ? cached_piece (a, start) : &piece->found;

  const float *ray_x = piece->rays->x;
  float *z = piece->z;
  if (a->depth.bits == 16 && !a->depth.big_endian) {
    for (size_t i = 0; i < n; i++) {
      uint16_t steps;

      memcpy (&steps, from + i * sizeof steps, sizeof steps);
      z[i] = depth_m (a, steps, ray_x[i]);
    }
  } else {
    for (uint32_t i = 0; i < n; i += DK_SIMD)
      dk_depth_load_batch (&a->depth, start.u + i, start.v, z + i);
    for (size_t i = 0; i < n; i++)
      z[i] = depth_m (a, z[i], ray_x[i]);
  }
}

typedef float Float8 __attribute__ ((vector_size (32)));

DK_DEVICE void
store_float8 (char *to, const Float8 *values, bool non_temporal)
{
#ifdef __SSE2__
  if (non_temporal) {
    _mm_stream_ps ((float *) to, __builtin_shufflevector (*values, *values, 0, 1, 2, 3));
    _mm_stream_ps ((float *) to + 4, __builtin_shufflevector (*values, *values, 4, 5, 6, 7));
    return;
  }
#endif
  memcpy (to, values, sizeof *values);
}

/* Turns eight points from separate x, y and z vectors into consecutive triples, which the compiler
 * would store one by one. Each vector is shuffled once, so that every value is in the lane in which
 * it is stored, and then blends combine them. */
DK_DEVICE void
interleave (const Float8 coordinates[3], DkVec3 points[8], bool non_temporal)
{
  Float8 x = coordinates[0], y = coordinates[1], z = coordinates[2];

  x = __builtin_shufflevector (x, x, 0, 3, 6, 1, 4, 7, 2, 5);
  y = __builtin_shufflevector (y, y, 5, 0, 3, 6, 1, 4, 7, 2);
  z = __builtin_shufflevector (z, z, 2, 5, 0, 3, 6, 1, 4, 7);
#define BLEND(a, b, c)                                                                            \
  __builtin_shufflevector (__builtin_shufflevector (a, b, 0, 9, 2, 3, 12, 5, 6, 15), c, 0, 1, 10, \
                           3, 4, 13, 6, 7)
  Float8 first = BLEND (x, y, z), second = BLEND (z, x, y), third = BLEND (y, z, x);
  store_float8 ((char *) points, &first, non_temporal);
  store_float8 ((char *) points + sizeof (Float8), &second, non_temporal);
  store_float8 ((char *) points + 2 * sizeof (Float8), &third, non_temporal);
}

/* Computes and stores a piece's points. A hole's NaN spreads to all three coordinates. */
DK_DEVICE void
write_piece (const Args *a, const Piece *piece, DkVec3 *points)
{
  const float *x = piece->rays->x, *y = piece->rays->y, *z = piece->z;
  const size_t n = piece->n;
  bool non_temporal = a->non_temporal && (uintptr_t) points % 16 == 0;
  size_t i = 0;

  for (; i + 8 <= n && a->has_pose; i += 8) {
    union {
      float at[3][8];
      Float8 vectors[3];
    } moved;

    DK_EACH_OF (l, 8) {
      DkVec3 point = point_at (a, z[i + l], (DkRay) { x[i + l], y[i + l] }, true);

      moved.at[0][l] = point.x;
      moved.at[1][l] = point.y;
      moved.at[2][l] = point.z;
    }
    interleave (moved.vectors, points + i, non_temporal);
  }
  for (; i + 8 <= n; i += 8) {
    Float8 ray_x, ray_y, depth;

    memcpy (&ray_x, x + i, sizeof ray_x);
    memcpy (&ray_y, y + i, sizeof ray_y);
    memcpy (&depth, z + i, sizeof depth);
    interleave ((const Float8[]) { ray_x * depth, ray_y * depth, depth }, points + i, non_temporal);
  }
  for (; i < n; i++)
    points[i] = point_at (a, z[i], (DkRay) { x[i], y[i] }, a->has_pose);
}

#define EACH_PIECE(start, piece, a, v)                                       \
  for (DkPixel start = { 0, v };                                             \
       (start).u < (a)->depth.width && (load_piece (a, start, piece), true); \
       (start).u += PIECE_PIXELS)

DK_DEVICE void
write_row (const Args *a, uint32_t v)
{
  Piece piece;

  EACH_PIECE (start, &piece, a, v)
    write_piece (a, &piece, a->positions + (size_t) v * a->depth.width + start.u);
}
DK_CPU_KERNEL (write_row, Args, 16)

DK_DEVICE void
count_row (const Args *a, uint32_t v)
{
  uint32_t count = 0;
  Piece piece;

  EACH_PIECE (start, &piece, a, v)
    for (size_t i = 0; i < piece.n; i++)
      count += !isnan (piece.z[i]);
  a->row_starts[v + 1] = count;
}
DK_CPU_KERNEL (count_row, Args, 16)

DK_DEVICE void
write_compact_row (const Args *a, uint32_t v)
{
  DkVec3 points[PIECE_PIXELS], *to = a->positions + a->row_starts[v];
  Piece piece = {};

  EACH_PIECE (start, &piece, a, v) {
    write_piece (a, &piece, points);
    for (uint32_t first = 0; first < piece.n; first += DK_SIMD) {
      const float *z = piece.z + first;
      uint32_t bits = 0;

      DK_EACH_OF_BATCH (l)
        bits |= dk_team_bit (l, !isnan (z[l]));
      bits &= (1u << dk_batch_length (first, piece.n)) - 1;
      if (bits == (1u << DK_SIMD) - 1)
        to = mempcpy (to, points + first, DK_SIMD * sizeof *to);
      else
        for (; bits; bits &= bits - 1)
          *to++ = points[first + dk_lowest_bit (bits)];
    }
  }
}
DK_CPU_KERNEL (write_compact_row, Args, 16)

static void
write_points (DkStream *stream, DkDeproject *state, Args *a, bool organized)
{
  DkRows rows = dk_rows (a->depth.height);
  size_t n_pieces = (size_t) DK_DIV_UP (a->depth.width, PIECE_PIXELS) * rows.bound;
  bool fits_cache = n_pieces * PIECE_PIXELS * sizeof (DkVec3) <= CACHED_BYTES;

  if (fits_cache) {
    a->cached_rays = dk_scratch (stream, &state->cached_rays, n_pieces * sizeof (RayPiece));
    if (!dk_lens_equal (&state->cached_lens, &state->rays.lens))
      DK_FOR (stream, cache_rays, rows, a);
    state->cached_lens = state->rays.lens;
  }
  if (organized) {
    a->non_temporal = !fits_cache;
    DK_FOR (stream, write_row, rows, a);
    return;
  }

  a->row_starts = dk_scratch_zeroed (stream, &state->marks, (rows.bound + 1) * sizeof (uint32_t));
  if (!a->row_starts)
    return;
  DK_FOR (stream, count_row, rows, a);
  for (uint32_t v = 0; v < rows.bound; v++)
    a->row_starts[v + 1] += a->row_starts[v];
  DK_FOR (stream, write_compact_row, rows, a);
  dk_counters_publish (a->counters, 0, a->row_starts[rows.bound]);
}
