/* What is hidden is found in a depth buffer with about a cell to a point.
 *
 * A depth camera's points have a known size, and cover the cells behind them. Other clouds, such as
 * a lidar's, have gaps of unknown width. There a point is hidden if nearer ones lie on all sides of
 * it, which on a surface that merely slants they don't. */
#include "colorize.h"
#include "kernels/camera/raybatch.h"
#include "kernels/camera/zbuffer.h"

/* A cell holds the frame's number above the depth, so that it seldom has to be cleared. */
#define DEPTH_BITS 24
#define DEPTH_MASK ((1u << DEPTH_BITS) - 1)

/* Half the side of a scanner's point, in its pixels: enough to leave no cracks. */
#define POINT_REACH 0.6f
#define MAX_REACH_CELLS 8.0f
/* A surface that the scanner only grazes has wider gaps than that. */
#define CRACK_CELLS 2

#define SURVEY_TILES 16
#define SURROUND_CELLS 4
#define SURROUND_STEP 0.05f

/* Of the points in view, for their density. */
typedef struct {
  uint32_t in_tile[SURVEY_TILES * SURVEY_TILES];
  float cells_per_px;
} Survey;

typedef struct {
  DkPicture picture;
  DkProjector camera;
  const DkVec3 *positions;
  DkRows points;
  DkImage depth;
  DkRays rays;
  float unit_m;
  uint32_t *colors;

  uint32_t *nearest, epoch;
  float cells_per_px, step;
  DkVec3 scanner_at, scanner_axis;
  float reach_x, reach_y; /* of a point, in cells, if it is as far from both cameras */
  Survey *survey;         /* if there is no scanner */
} Args;

/* A run of points, and their places in the depth buffer. Those that aren't seen are put at 0, 0. */
typedef struct {
  uint32_t first, n;
  DkVec3Batch points, pixels;
  uint32_t seen[DK_SIMD];
  float x[DK_SIMD], y[DK_SIMD];
  int32_t columns, rows;
} Spots;

DK_DEVICE void
load_points (const Args *a, uint32_t run, Spots *spots)
{
  if (a->positions) {
    spots->first = run * DK_SIMD;
    spots->n = dk_batch_length (spots->first, dk_rows_count (a->points));
    const DkVec3 *from = a->positions + spots->first;

    if (spots->n == DK_SIMD) {
      DK_EACH_OF_BATCH (l)
        dk_batch_set (&spots->points, l, dk_vec3 (from[l].x, from[l].y, from[l].z));
    } else {
      DK_EACH_OF_BATCH (l)
        dk_batch_set (&spots->points, l, l < spots->n ? from[l] : dk_vec3 (NAN, NAN, NAN));
    }
    return;
  }

  DkPixel start = dk_batch_start (&a->depth, run);
  float raw[DK_SIMD];
  DkRayBatch rays;

  spots->first = start.v * a->depth.width + start.u;
  spots->n = dk_batch_length (start.u, a->depth.width);
  dk_depth_load_batch (&a->depth, start.u, start.v, raw);
  dk_rays_of_batch (&a->rays, start.u, start.v, &rays);
  DK_EACH_OF_BATCH (l) {
    float z = raw[l] * a->unit_m;

    dk_batch_set (&spots->points, l, dk_scale (dk_vec3 (rays.x[l], rays.y[l], 1), z > 0 ? z : NAN));
  }
}

/* Returns whether any is in the picture. */
DK_DEVICE bool
find_spots (const Args *a, uint32_t run, Spots *spots)
{
  float scale = a->survey ? a->survey->cells_per_px : a->cells_per_px;
  uint32_t any = 0;

  load_points (a, run, spots);
  DK_EACH_OF_BATCH (l)
    spots->seen[l] = 1;
  dk_project_batch (&a->camera, &spots->points, &spots->pixels, spots->seen);
  DK_EACH_OF_BATCH (l) {
    DkVec3 pixel = dk_batch_get (&spots->pixels, l);

    any |= spots->seen[l] &= dk_projector_shows (&a->camera, pixel);
    spots->x[l] = spots->seen[l] ? (pixel.x + 0.5f) * scale : 0;
    spots->y[l] = spots->seen[l] ? (pixel.y + 0.5f) * scale : 0;
  }
  spots->columns = (int32_t) ((float) a->camera.width * scale) + 1;
  spots->rows = (int32_t) ((float) a->camera.height * scale) + 1;
  return any;
}

/* Past the count, which only the device may know. */
DK_DEVICE bool
is_spare (const Args *a, uint32_t run)
{
  return a->positions && run * DK_SIMD >= dk_rows_count (a->points);
}

/* Nearer is greater. */
DK_DEVICE uint32_t
key_of (const Args *a, float z)
{
  return a->epoch << DEPTH_BITS | (~dk_float_bits (z) >> (31 - DEPTH_BITS) & DEPTH_MASK);
}

DK_DEVICE void
survey_point (const Args *a, uint32_t i)
{
  DkVec3 pixel;

  if (dk_project (&a->camera, a->positions[i], &pixel) && dk_projector_shows (&a->camera, pixel))
    dk_atomic_add (
        &a->survey->in_tile[(uint32_t) (pixel.y + 0.5f) * SURVEY_TILES / a->camera.height *
                                SURVEY_TILES +
                            (uint32_t) (pixel.x + 0.5f) * SURVEY_TILES / a->camera.width],
        1u);
}
DK_KERNEL (survey_point, Args)

DK_DEVICE void
size_cells (const Args *a, uint32_t unused)
{
  uint32_t n_points = 0, n_tiles = 0;

  DK_EACH_LANE (i, SURVEY_TILES * SURVEY_TILES) {
    n_points += a->survey->in_tile[i];
    n_tiles += a->survey->in_tile[i] > 0;
    a->survey->in_tile[i] = 0;
  }
  float tile_px =
      (float) a->camera.width * (float) a->camera.height / (SURVEY_TILES * SURVEY_TILES);
  float density =
      (float) dk_team_sum (n_points) / (dk_maxf ((float) dk_team_sum (n_tiles), 1) * tile_px);
  if (dk_team_leads ())
    a->survey->cells_per_px = dk_minf (sqrtf (density), 1);
}
DK_TEAM_KERNEL (size_cells, Args)

DK_DEVICE void
draw_points (const Args *a, uint32_t run)
{
  Spots spots;
  DkBoxBatch boxes;

  if (is_spare (a, run) || !find_spots (a, run, &spots))
    return;

  /* The cells whose centres it covers, and always its own. */
  DK_EACH_OF_BATCH (l) {
    DkVec3 from_scanner = dk_sub (dk_batch_get (&spots.points, l), a->scanner_at);
    float size = fabsf (dk_dot (from_scanner, a->scanner_axis)) / spots.pixels.z[l];
    float dx = dk_maxf (dk_minf (size * a->reach_x, MAX_REACH_CELLS) - 0.5f, 0);
    float dy = dk_maxf (dk_minf (size * a->reach_y, MAX_REACH_CELLS) - 0.5f, 0);

    boxes.left[l] = (int32_t) dk_maxf (spots.x[l] - dx, 0);
    boxes.top[l] = (int32_t) dk_maxf (spots.y[l] - dy, 0);
    boxes.right[l] = DK_MIN ((int32_t) (spots.x[l] + dx), spots.columns - 1);
    boxes.bottom[l] = DK_MIN ((int32_t) (spots.y[l] + dy), spots.rows - 1);
    boxes.keys[l] = key_of (a, spots.pixels.z[l]) & (0 - spots.seen[l]);
  }
  dk_draw_boxes (a->nearest, spots.columns, &boxes);
}
DK_KERNEL (draw_points, Args)

DK_DEVICE bool
is_nearer (const Args *a, const Spots *spots, uint32_t l, int32_t right, int32_t down, uint32_t key)
{
  int32_t x = DK_CLAMP ((int32_t) spots->x[l] + right, 0, spots->columns - 1),
          y = DK_CLAMP ((int32_t) spots->y[l] + down, 0, spots->rows - 1);

  return a->nearest[y * spots->columns + x] > key;
}

/* In its own cell, or on opposite sides of it. */
DK_DEVICE bool
is_covered (const Args *a, const Spots *spots, uint32_t l, uint32_t key)
{
  uint32_t sides = is_nearer (a, spots, l, 0, 0, key) ? 3 : 0;

  DK_UNROLL
  for (int32_t out = 1; out <= CRACK_CELLS; out++)
    sides |= is_nearer (a, spots, l, out, 0, key) | is_nearer (a, spots, l, -out, 0, key) << 1 |
             is_nearer (a, spots, l, 0, out, key) << 2 | is_nearer (a, spots, l, 0, -out, key) << 3;
  return (sides & 3) == 3 || sides >> 2 == 3;
}

/* Four blocks of cells lie round the point's own like the sails of a windmill. */
DK_DEVICE bool
is_surrounded (const Args *a, const Spots *spots, uint32_t l, uint32_t key)
{
  for (int32_t sail = 0, right = 1, down = 0; sail < 4; sail++) {
    bool found = false;

    for (int32_t out = 1; out <= SURROUND_CELLS && !found; out++)
      for (int32_t aside = 0; aside <= SURROUND_CELLS; aside++)
        found |=
            is_nearer (a, spots, l, out * right - aside * down, out * down + aside * right, key);
    if (!found)
      return false;
    int32_t turned = -down;
    down = right;
    right = turned;
  }
  return true;
}

DK_DEVICE void
paint_points (const Args *a, uint32_t run)
{
  Spots spots;
  uint32_t keys[DK_SIMD];

  if (is_spare (a, run))
    return;
  bool any = find_spots (a, run, &spots) && a->picture.components[0].data;
  DK_EACH_OF_BATCH (l)
    keys[l] = key_of (a, spots.pixels.z[l] / (1 + a->step));
  if (any && a->survey) {
    DK_EACH_OF_BATCH (l)
      spots.seen[l] = spots.seen[l] && !is_surrounded (a, &spots, l, keys[l]);
  } else if (any) {
    DK_EACH_OF_BATCH (l)
      spots.seen[l] &= !is_covered (a, &spots, l, keys[l]);
  }
  for (uint32_t l = 0; l < spots.n; l++)
    a->colors[spots.first + l] =
        any && spots.seen[l] ? dk_picture_rgba (&a->picture, (uint32_t) (spots.pixels.x[l] + 0.5f),
                                                (uint32_t) (spots.pixels.y[l] + 0.5f))
                             : 0;
}
DK_KERNEL (paint_points, Args)

static void
size_points (Args *a, const DkCamera *scanner, const DkLens *lens)
{
  DkPose pose = dk_camera_pose (scanner);
  double focal = DK_MIN (scanner->lens.fx, scanner->lens.fy),
         cells_per_px = DK_MIN (1.5 * focal / lens->fx, 1);

  a->cells_per_px = (float) cells_per_px;
  a->step = dk_surface_step (DK_MIN (focal, lens->fx));
  a->scanner_at = pose.translation;
  a->scanner_axis = dk_rotate (&pose, dk_vec3 (0, 0, 1));
  a->reach_x = POINT_REACH * (float) (cells_per_px * lens->fx / focal);
  a->reach_y = POINT_REACH * (float) (cells_per_px * lens->fy / focal);
}

void
DK_FN (colorize) (DkStream *stream, DkColorize *state, const DkColorizeParams *params)
{
  const DkLens *lens = params->lens;
  Args a = { .picture = params->picture,
             .camera = dk_projector (&state->fold, lens, params->camera_from_points),
             .positions = params->positions,
             .points = params->points,
             .depth = params->depth,
             .unit_m = (float) dk_depth_unit_m (&params->depth, params->depth_scale_m),
             .colors = params->colors,
             .step = SURROUND_STEP };

  if (params->depth.data) {
    DK_FN (ray_table_update) (stream, &state->rays, &params->scanner->lens);
    a.rays = state->rays.rays;
  }
  if (params->scanner)
    size_points (&a, params->scanner, lens);
  else
    a.survey = (Survey *) dk_scratch_zeroed (stream, &state->survey, sizeof (Survey));
  a.nearest = (uint32_t *) dk_scratch_zeroed (
      stream, &state->nearest, sizeof (uint32_t) * (lens->width + 1) * (lens->height + 1));
  if (++state->epoch >> (32 - DEPTH_BITS)) {
    dk_fill (stream, a.nearest, 0, state->nearest.size);
    state->epoch = 1;
  }
  a.epoch = state->epoch;

  if (a.survey) {
    DK_FOR (stream, survey_point, params->points, &a);
    DK_FOR (stream, size_cells, dk_rows (1), &a);
  }
  DkRows runs = dk_rows (a.positions ? dk_batches_in (a.points.bound)
                                     : dk_batches_in (a.depth.width) * a.depth.height);
  DK_FOR (stream, draw_points, runs, &a);
  DK_FOR (stream, paint_points, runs, &a);
}
