#include "deproject.h"
#include "runs.h"

#include <float.h>

typedef struct {
  DkImage depth;
  DkRays rays;
  DkPose world_from_camera;
  bool has_pose;
  float unit_m, min_raw, max_raw;
  DkVec3 *positions;
  DkCounters counters;
#ifdef __CUDACC__
  bool aligned; /* a whole quad can be loaded at once */
  uint32_t quads_per_row, n_quads;
  DkMarks valid;
#else
  struct RayPiece *kept_rays; /* or NULL */
  uint32_t *row_starts;
  bool past_cache;
#endif
} Args;

/* NaN for a hole. */
DK_DEVICE float
depth_m (const Args *a, float raw, float ray_x)
{
  return ((raw >= a->min_raw) & (raw <= a->max_raw) & !isnan (ray_x)) ? raw * a->unit_m : NAN;
}

DK_DEVICE DkVec3
point_at (const Args *a, float z, DkRay ray, bool has_pose)
{
  DkVec3 point = dk_vec3 (ray.x * z, ray.y * z, z);

  return has_pose ? dk_transform (&a->world_from_camera, point) : point;
}

#ifdef __CUDACC__
/* On the GPU the unit of work is a quad: four pixels of a row, which share a cell of the ray table.
 */
#define QUAD 4
#define QUADS_PER_WORD (32 / QUAD)
#define QUADS_PER_LANE 2
#define QUADS_PER_TEAM (32 * QUADS_PER_LANE)

typedef struct {
  uint32_t u, v;
  float raw[QUAD]; /* 0 beyond the row's end */
} Quad;

DK_DEVICE Quad
load_quad (const Args *a, uint32_t index)
{
  Quad quad = { index % a->quads_per_row * QUAD, index / a->quads_per_row, { 0 } };
  bool at_once = a->aligned && quad.u + QUAD <= a->depth.width;

  if (at_once && a->depth.bits == 32) {
    DkFloat4 four;

    dk_load (&four, dk_image_at (&a->depth, quad.u, quad.v));
    for (int i = 0; i < QUAD; i++)
      quad.raw[i] = four.at[i];
  } else if (at_once) {
    const uint64_t low_bytes = 0x00ff00ff00ff00ffu;
    uint64_t bits = *(const uint64_t *) dk_image_at (&a->depth, quad.u, quad.v);

    if (a->depth.big_endian)
      bits = (bits & low_bytes) << 8 | (bits >> 8 & low_bytes);
    for (int i = 0; i < QUAD; i++)
      quad.raw[i] = (float) (uint16_t) (bits >> 16 * i);
  } else {
    for (int i = 0; i < QUAD; i++)
      if (quad.u + i < a->depth.width)
        quad.raw[i] = dk_depth_load (&a->depth, quad.u + i, quad.v);
  }
  return quad;
}

/* Returns a bit for each point that isn't a hole. */
DK_DEVICE uint32_t
quad_points (const Args *a, const Quad *quad, DkVec3 points[QUAD])
{
  DkRay rays[QUAD];
  uint32_t valid_bits = 0;

  dk_rays_along_row (&a->rays, quad->u, quad->v, QUAD, rays);
  for (int i = 0; i < QUAD; i++) {
    float z = depth_m (a, quad->raw[i], rays[i].x);
    DkVec3 point = point_at (a, z, rays[i], a->has_pose);
    bool valid = !isnan (z);

    points[i] = valid ? point : dk_vec3 (NAN, NAN, NAN);
    valid_bits |= (uint32_t) valid << i;
  }
  return valid_bits;
}

DK_DEVICE void
mark_valid (const Args *a, uint32_t team)
{
  uint32_t bits = 0;

  DK_EACH_SHARE (i, own, QUADS_PER_TEAM) {
    uint32_t index = team * QUADS_PER_TEAM + i;
    Quad quad = load_quad (a, DK_MIN (index, a->n_quads - 1));
    DkVec3 points[QUAD];

    if (dk_team_gather_nibble (&bits, i, index < a->n_quads ? quad_points (a, &quad, points) : 0))
      a->valid.bits[index / QUADS_PER_WORD] = bits;
  }
}
DK_TEAM_KERNEL (mark_valid, Args)

typedef struct {
  DkVec3 points[QUADS_PER_TEAM * QUAD];
} Run;

/* The row of a quad's first point. */
DK_DEVICE uint32_t
row_of (const Args *a, uint32_t index, bool compact)
{
  return compact ? dk_marks_rank (a->valid, index * QUAD)
                 : index / a->quads_per_row * a->depth.width + index % a->quads_per_row * QUAD;
}

/* A team's points follow each other, so they pass through shared memory to leave as whole lines. */
DK_DEVICE void
write_run (const Args *a, uint32_t team, bool compact, Run *run)
{
  const uint32_t words = QUADS_PER_TEAM / QUADS_PER_WORD,
                 first = compact ? a->valid.before[team * words]
                                 : row_of (a, team * QUADS_PER_TEAM, false),
                 end = compact
                           ? a->valid.before[(team + 1) * words]
                           : row_of (a, DK_MIN ((team + 1) * QUADS_PER_TEAM, a->n_quads), false);

  DK_EACH_SHARE (i, own, QUADS_PER_TEAM) {
    uint32_t index = team * QUADS_PER_TEAM + i;
    Quad quad = load_quad (a, DK_MIN (index, a->n_quads - 1));
    DkVec3 points[QUAD], *to = run->points + (row_of (a, index, compact) - first);
    uint32_t valid_bits = quad_points (a, &quad, points);

    for (int k = 0; k < QUAD; k++)
      if ((compact ? valid_bits >> k & 1 : quad.u + k < a->depth.width) && index < a->n_quads)
        *to++ = points[k];
  }
  dk_team_sync ();
  DK_EACH_SHARE_WITHIN (i, own, QUADS_PER_TEAM * QUAD * 3, 0, (int32_t) (end - first) * 3)
    ((float *) (a->positions + first))[i] = ((const float *) run->points)[i];
  dk_team_sync ();
}

DK_DEVICE void
write_compact (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (Run, run);

  write_run (a, team, true, run);
  if (team == 0 && dk_team_leads ())
    dk_counters_publish (a->counters, 0, *dk_marks_total (a->valid));
}
DK_TEAM_KERNEL (write_compact, Args)

DK_DEVICE void
write_organized (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (Run, run);

  write_run (a, team, false, run);
}
DK_TEAM_KERNEL (write_organized, Args)

typedef struct {
  float4 vectors[QUADS_PER_TEAM * 3];
} Staging;

/* write_organized for whole quads, 16 bytes at a time. */
DK_DEVICE void
write_organized_lines (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (Staging, staging);
  uint32_t first = team * QUADS_PER_TEAM, n = DK_MIN (QUADS_PER_TEAM, a->n_quads - first);
  Quad quads[QUADS_PER_LANE];

  for (int k = 0; k < QUADS_PER_LANE; k++)
    quads[k] = load_quad (a, first + DK_MIN (k * 32 + DK_LANE, n - 1));
  for (int k = 0; k < QUADS_PER_LANE; k++) {
    float4 *to = staging->vectors + (k * 32 + DK_LANE) * 3;
    DkVec3 p[QUAD];

    quad_points (a, &quads[k], p);
    to[0] = make_float4 (p[0].x, p[0].y, p[0].z, p[1].x);
    to[1] = make_float4 (p[1].y, p[1].z, p[2].x, p[2].y);
    to[2] = make_float4 (p[2].z, p[3].x, p[3].y, p[3].z);
  }
  dk_team_sync ();
  float4 *out = (float4 *) a->positions + (size_t) first * 3;
  DK_EACH_SHARE (i, own, QUADS_PER_TEAM * 3)
    if (i < n * 3)
      out[i] = staging->vectors[i];
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_organized_lines, Args)

static void
write_points (DkStream *stream, DkDeproject *state, Args *a, bool organized)
{
  const DkImage *depth = &a->depth;

  a->aligned =
      ((uintptr_t) depth->data | depth->stride) % ((size_t) QUAD * depth->pixel_stride) == 0;
  a->quads_per_row = DK_DIV_UP (depth->width, QUAD);
  a->n_quads = a->quads_per_row * depth->height;
  DkRows teams = dk_rows (DK_DIV_UP (a->n_quads, QUADS_PER_TEAM));

  if (!organized) {
    a->valid.n_words = teams.bound * (QUADS_PER_TEAM / QUADS_PER_WORD);
    DK_LAY_OUT (layout, stream, &state->marks) {
      a->valid.bits = DK_TAKE (&layout, uint32_t, a->valid.n_words);
      a->valid.before = DK_TAKE (&layout, uint32_t, a->valid.n_words + 1);
    }
    DK_FOR (stream, mark_valid, teams, a);
    DK_FN (rank_marks) (stream, a->valid, &state->scan);
    DK_FOR (stream, write_compact, teams, a);
  } else if (depth->width % QUAD == 0 && (uintptr_t) a->positions % sizeof (float4) == 0) {
    DK_FOR (stream, write_organized_lines, teams, a);
  } else {
    DK_FOR (stream, write_organized, teams, a);
  }
}
#else
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

/* On the CPU the unit of work is a row, which goes through short loops a piece at a time. */
#define PIECE 256u
/* A smaller cloud leaves room in the cache for all its rays. A larger one is written past it. */
#define CACHED_BYTES (24 << 20)

typedef struct RayPiece {
  float x[PIECE], y[PIECE];
} RayPiece;

DK_DEVICE void
find_rays (const Args *a, DkPixel start, RayPiece *rays)
{
  for (uint32_t i = 0; i < PIECE && start.u + i < a->depth.width; i += DK_SIMD) {
    DkRayRun run;

    dk_rays_of_run (&a->rays, start.u + i, start.v, &run);
    memcpy (rays->x + i, run.x, DK_SIMD * sizeof (float));
    memcpy (rays->y + i, run.y, DK_SIMD * sizeof (float));
  }
}

DK_DEVICE RayPiece *
kept_rays (const Args *a, DkPixel start)
{
  return a->kept_rays + (size_t) start.v * DK_DIV_UP (a->depth.width, PIECE) + start.u / PIECE;
}

DK_DEVICE void
keep_rays (const Args *a, uint32_t v)
{
  for (DkPixel start = { 0, v }; start.u < a->depth.width; start.u += PIECE)
    find_rays (a, start, kept_rays (a, start));
}
DK_CPU_KERNEL (keep_rays, Args, 16)

typedef struct {
  uint32_t n;
  const RayPiece *rays;
  float z[PIECE]; /* in metres, with NaN for holes */
  RayPiece found;
} Piece;

DK_DEVICE void
load_piece (const Args *a, DkPixel start, Piece *piece)
{
  const uint8_t *from = dk_image_at (&a->depth, start.u, start.v);
  const size_t n = piece->n = DK_MIN (PIECE, a->depth.width - start.u);

  /* The processor by itself would ask too late for the next row. */
  for (size_t i = 0; i < n * a->depth.pixel_stride && start.v + 1 < a->depth.height; i += 64)
    __builtin_prefetch (from + a->depth.stride + i, 0, 2);
  if (!a->kept_rays)
    find_rays (a, start, &piece->found);
  piece->rays = a->kept_rays ? kept_rays (a, start) : &piece->found;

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
      dk_depth_load_run (&a->depth, start.u + i, start.v, z + i);
    for (size_t i = 0; i < n; i++)
      z[i] = depth_m (a, z[i], ray_x[i]);
  }
}

typedef float Eight __attribute__ ((vector_size (32)));

DK_DEVICE void
store_eight (char *to, const Eight *values, bool past_cache)
{
#ifdef __SSE2__
  if (past_cache) {
    _mm_stream_ps ((float *) to, __builtin_shufflevector (*values, *values, 0, 1, 2, 3));
    _mm_stream_ps ((float *) to + 4, __builtin_shufflevector (*values, *values, 4, 5, 6, 7));
    return;
  }
#endif
  memcpy (to, values, sizeof *values);
}

/* The compiler would store the coordinates one by one. Here each vector is shuffled once, so that
 * every value is in the lane in which it leaves. */
DK_DEVICE void
interleave (const Eight coordinates[3], DkVec3 points[8], bool past_cache)
{
  Eight x = coordinates[0], y = coordinates[1], z = coordinates[2];

  x = __builtin_shufflevector (x, x, 0, 3, 6, 1, 4, 7, 2, 5);
  y = __builtin_shufflevector (y, y, 5, 0, 3, 6, 1, 4, 7, 2);
  z = __builtin_shufflevector (z, z, 2, 5, 0, 3, 6, 1, 4, 7);
#define IN_TURNS(a, b, c)                                                                         \
  __builtin_shufflevector (__builtin_shufflevector (a, b, 0, 9, 2, 3, 12, 5, 6, 15), c, 0, 1, 10, \
                           3, 4, 13, 6, 7)
  Eight first = IN_TURNS (x, y, z), second = IN_TURNS (z, x, y), third = IN_TURNS (y, z, x);
  store_eight ((char *) points, &first, past_cache);
  store_eight ((char *) points + sizeof (Eight), &second, past_cache);
  store_eight ((char *) points + 2 * sizeof (Eight), &third, past_cache);
}

/* A hole's NaN spreads to its whole point. */
DK_DEVICE void
spread_piece (const Args *a, const Piece *piece, DkVec3 *points)
{
  const float *x = piece->rays->x, *y = piece->rays->y, *z = piece->z;
  const size_t n = piece->n;
  bool past_cache = a->past_cache && (uintptr_t) points % 16 == 0;
  size_t i = 0;

  for (; i + 8 <= n && a->has_pose; i += 8) {
    union {
      float at[3][8];
      Eight vectors[3];
    } moved;

    DK_EACH_OF (l, 8)
    {
      DkVec3 point = point_at (a, z[i + l], (DkRay){ x[i + l], y[i + l] }, true);

      moved.at[0][l] = point.x;
      moved.at[1][l] = point.y;
      moved.at[2][l] = point.z;
    }
    interleave (moved.vectors, points + i, past_cache);
  }
  for (; i + 8 <= n; i += 8) {
    Eight ray_x, ray_y, depth;

    memcpy (&ray_x, x + i, sizeof ray_x);
    memcpy (&ray_y, y + i, sizeof ray_y);
    memcpy (&depth, z + i, sizeof depth);
    interleave ((const Eight[]){ ray_x * depth, ray_y * depth, depth }, points + i, past_cache);
  }
  for (; i < n; i++)
    points[i] = point_at (a, z[i], (DkRay){ x[i], y[i] }, a->has_pose);
}

#define EACH_PIECE(start, piece, a, v) \
  for (DkPixel start = { 0, v };       \
       (start).u < (a)->depth.width && (load_piece (a, start, piece), true); (start).u += PIECE)

DK_DEVICE void
write_row (const Args *a, uint32_t v)
{
  Piece piece;

  EACH_PIECE (start, &piece, a, v)
  spread_piece (a, &piece, a->positions + (size_t) v * a->depth.width + start.u);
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
  DkVec3 points[PIECE], *to = a->positions + a->row_starts[v];
  Piece piece = { 0 };

  EACH_PIECE (start, &piece, a, v)
  {
    spread_piece (a, &piece, points);
    for (uint32_t first = 0; first < piece.n; first += DK_SIMD) {
      const float *z = piece.z + first;
      uint32_t bits = 0;

      DK_EACH_OF_RUN (l)
        bits |= dk_team_bit (l, !isnan (z[l]));
      bits &= (1u << dk_run_length (first, piece.n)) - 1;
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
  size_t n_pieces = (size_t) DK_DIV_UP (a->depth.width, PIECE) * rows.bound;
  bool fits_cache = n_pieces * PIECE * sizeof (DkVec3) <= CACHED_BYTES;

  if (fits_cache) {
    a->kept_rays = dk_scratch (stream, &state->kept_rays, n_pieces * sizeof (RayPiece));
    if (!dk_lens_equal (&state->kept_lens, &state->rays.lens))
      DK_FOR (stream, keep_rays, rows, a);
    state->kept_lens = state->rays.lens;
  }
  if (organized) {
    a->past_cache = !fits_cache;
    DK_FOR (stream, write_row, rows, a);
    return;
  }

  if (!(a->row_starts =
            dk_scratch_zeroed (stream, &state->marks, (rows.bound + 1) * sizeof (uint32_t))))
    return;
  DK_FOR (stream, count_row, rows, a);
  for (uint32_t v = 0; v < rows.bound; v++)
    a->row_starts[v + 1] += a->row_starts[v];
  DK_FOR (stream, write_compact_row, rows, a);
  dk_counters_publish (a->counters, 0, a->row_starts[rows.bound]);
}
#endif

/* In the picture's units. A limit that falls on a step includes it, however it rounds. */
static void
set_limits (Args *a, const DkDeprojectParams *params)
{
  if (a->depth.bits == 32) {
    a->min_raw = (float) DK_CLAMP (params->min_depth_m, FLT_MIN, FLT_MAX);
    a->max_raw = (float) DK_MIN (params->max_depth_m, FLT_MAX);
  } else {
    a->min_raw = (float) DK_CLAMP (ceil (params->min_depth_m / params->depth_scale_m * (1 - 1e-9)),
                                   1.0, 65535.0);
    a->max_raw =
        (float) DK_MIN (floor (params->max_depth_m / params->depth_scale_m * (1 + 1e-9)), 65534.0);
  }
}

void
DK_FN (deproject) (DkStream *stream, DkDeproject *state, const DkDeprojectParams *params)
{
  const DkImage *depth = &params->depth;

  DK_FN (ray_table_update) (stream, &state->rays, &params->camera->lens);
  Args a = {
    .depth = *depth,
    .rays = state->rays.rays,
    .world_from_camera = dk_camera_pose (params->camera),
    .has_pose = !dk_matrix_is_identity (params->camera->world_from_camera),
    .unit_m = (float) dk_depth_unit_m (depth, params->depth_scale_m),
    .positions = params->positions,
    .counters = params->counters,
  };

  set_limits (&a, params);
  write_points (stream, state, &a, params->organized);
}
