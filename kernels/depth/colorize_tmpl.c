/* Point colouring with a z-buffer for occlusion. The z-buffer has about one cell for each point.
 *
 * A depth camera's points have a known size, and cover the cells behind them. Other clouds, such as
 * a lidar's, have gaps of unknown width. There a point is hidden if nearer ones lie on all sides of
 * it, which doesn't happen on a surface that merely slants. */
#include "colorize.h"
#include "kernels/camera/raybatch.h"
#include "kernels/camera/zbuffer.h"

/* A cell holds an epoch, the frame's number, above this many bits of depth. A newer frame's keys
 * always win, so the z-buffer is cleared only when the epoch wraps. */
constexpr int DEPTH_BITS = 24;
constexpr uint32_t DEPTH_MASK = (1u << DEPTH_BITS) - 1;

/* A depth camera's point is a square with this half side, in that camera's pixels. It is enough to
 * leave no cracks. */
constexpr float POINT_REACH = 0.6f;
/* The half side is limited to this many cells. */
constexpr float MAX_REACH_CELLS = 8.0f;
/* A surface at a grazing angle to the depth camera has wider gaps than that, so the occlusion test
 * looks this many cells to each side. */
constexpr int CRACK_CELLS = 2;

/* The density of other clouds is measured in this many tiles along each side of the picture. */
constexpr int DENSITY_TILES = 16;
/* Their occlusion test looks this many cells to each side. */
constexpr int SURROUND_CELLS = 4;
/* It counts the points that are nearer by this fraction of their depth. */
constexpr float SURROUND_STEP = 0.05f;

/* The z-buffer has this many cells across a depth pixel, but no more than the picture has
 * pixels. */
constexpr double CELLS_PER_DEPTH_PX = 1.5;

/* Counts of the points in view, from which the size of the z-buffer's cells follows. */
typedef struct {
  uint32_t in_tile[DENSITY_TILES * DENSITY_TILES];
  float cells_per_px;
} Density;

typedef struct {
  DkPicture picture;
  DkProjector camera;
  const DkVec3 *positions;
  DkRows points;
  DkImage depth;
  DkRays rays;
  float unit_m;
  uint32_t *colors;

  uint32_t *nearest, epoch; /* The z-buffer is null if nothing can be hidden. */
  float cells_per_px, step;
  DkVec3 depth_camera_at, depth_camera_axis;
  /* This is a point's half side in cells, if it is equally far from both cameras. */
  float reach_x, reach_y;
  Density *density; /* only if there is no depth camera */
} Args;

/* A batch of points, and their places in the z-buffer. Those that aren't visible are put at (0,
 * 0). */
typedef struct {
  uint32_t first, n;
  DkVec3Batch points, pixels;
  uint32_t visible[DK_SIMD];
  float x[DK_SIMD], y[DK_SIMD];
  int32_t columns, rows;
} Projected;

DK_DEVICE void
load_points (const Args *a, uint32_t batch, Projected *projected)
{
  if (a->positions) {
    projected->first = batch * DK_SIMD;
    projected->n = dk_batch_length (projected->first, dk_rows_count (a->points));
    const DkVec3 *from = a->positions + projected->first;

    if (projected->n == DK_SIMD) {
      DK_EACH_OF_BATCH (l)
        dk_batch_set (&projected->points, l, dk_vec3 (from[l].x, from[l].y, from[l].z));
    } else {
      DK_EACH_OF_BATCH (l)
        dk_batch_set (&projected->points, l, l < projected->n ? from[l] : dk_vec3 (NAN, NAN, NAN));
    }
    return;
  }

  DkPixel start = dk_batch_start (&a->depth, batch);
  float raw[DK_SIMD];
  DkRayBatch rays;

  projected->first = start.v * a->depth.width + start.u;
  projected->n = dk_batch_length (start.u, a->depth.width);
  dk_depth_load_batch (&a->depth, start.u, start.v, raw);
  dk_rays_of_batch (&a->rays, start.u, start.v, &rays);
  DK_EACH_OF_BATCH (l) {
    float z = raw[l] * a->unit_m;

    dk_batch_set (&projected->points, l,
                  dk_scale (dk_vec3 (rays.x[l], rays.y[l], 1), z > 0 ? z : NAN));
  }
}

/* Loads and projects a batch. Returns whether any of its points is in the picture. */
DK_DEVICE bool
project_points (const Args *a, uint32_t batch, Projected *projected)
{
  float scale = a->density ? a->density->cells_per_px : a->cells_per_px;
  uint32_t any = 0;

  load_points (a, batch, projected);
  DK_EACH_OF_BATCH (l)
    projected->visible[l] = 1;
  dk_project_batch (&a->camera, &projected->points, &projected->pixels, projected->visible);
  DK_EACH_OF_BATCH (l) {
    DkVec3 pixel = dk_batch_get (&projected->pixels, l);

    any |= projected->visible[l] &= dk_projector_shows (&a->camera, pixel);
    projected->x[l] = projected->visible[l] ? (pixel.x + 0.5f) * scale : 0;
    projected->y[l] = projected->visible[l] ? (pixel.y + 0.5f) * scale : 0;
  }
  projected->columns = (int32_t) ((float) a->camera.width * scale) + 1;
  projected->rows = (int32_t) ((float) a->camera.height * scale) + 1;
  return any;
}

/* Tells whether a batch is past the number of points, which only the device may know. */
DK_DEVICE bool
is_past_end (const Args *a, uint32_t batch)
{
  return a->positions && batch * DK_SIMD >= dk_rows_count (a->points);
}

/* A nearer point has a greater key. */
DK_DEVICE uint32_t
key_of (const Args *a, float z)
{
  return a->epoch << DEPTH_BITS | (~dk_float_bits (z) >> (31 - DEPTH_BITS) & DEPTH_MASK);
}

DK_DEVICE void
count_in_tile (const Args *a, uint32_t i)
{
  DkVec3 pixel;

  if (dk_project (&a->camera, a->positions[i], &pixel) && dk_projector_shows (&a->camera, pixel))
    dk_atomic_add (
        &a->density->in_tile[(uint32_t) (pixel.y + 0.5f) * DENSITY_TILES / a->camera.height *
                                 DENSITY_TILES +
                             (uint32_t) (pixel.x + 0.5f) * DENSITY_TILES / a->camera.width],
        1u);
}
DK_KERNEL (count_in_tile, Args)

/* Sizes the cells so that, in the tiles that have points, there is about one point to a cell. */
DK_DEVICE void
size_cells (const Args *a, uint32_t unused)
{
  uint32_t n_points = 0, n_tiles = 0;

  DK_EACH_LANE (i, DENSITY_TILES * DENSITY_TILES) {
    n_points += a->density->in_tile[i];
    n_tiles += a->density->in_tile[i] > 0;
    a->density->in_tile[i] = 0;
  }
  float tile_px =
      (float) a->camera.width * (float) a->camera.height / (DENSITY_TILES * DENSITY_TILES);
  float points_per_px =
      (float) dk_team_sum (n_points) / (dk_maxf ((float) dk_team_sum (n_tiles), 1) * tile_px);
  if (dk_team_leads ())
    a->density->cells_per_px = dk_minf (sqrtf (points_per_px), 1);
}
DK_TEAM_KERNEL (size_cells, Args)

DK_DEVICE void
draw_points (const Args *a, uint32_t batch)
{
  Projected projected;
  DkBoxBatch boxes;

  if (is_past_end (a, batch) || !project_points (a, batch, &projected))
    return;

  /* A point covers the cells whose centres are within its square, and always its own cell. */
  DK_EACH_OF_BATCH (l) {
    DkVec3 from_depth_camera = dk_sub (dk_batch_get (&projected.points, l), a->depth_camera_at);
    float size = fabsf (dk_dot (from_depth_camera, a->depth_camera_axis)) / projected.pixels.z[l];
    float dx = dk_maxf (dk_minf (size * a->reach_x, MAX_REACH_CELLS) - 0.5f, 0);
    float dy = dk_maxf (dk_minf (size * a->reach_y, MAX_REACH_CELLS) - 0.5f, 0);

    boxes.left[l] = (int32_t) dk_maxf (projected.x[l] - dx, 0);
    boxes.top[l] = (int32_t) dk_maxf (projected.y[l] - dy, 0);
    boxes.right[l] = DK_MIN ((int32_t) (projected.x[l] + dx), projected.columns - 1);
    boxes.bottom[l] = DK_MIN ((int32_t) (projected.y[l] + dy), projected.rows - 1);
    boxes.keys[l] = key_of (a, projected.pixels.z[l]) & (0 - projected.visible[l]);
  }
  dk_draw_boxes (a->nearest, projected.columns, &boxes);
}
DK_KERNEL (draw_points, Args)

DK_DEVICE bool
is_nearer (const Args *a, const Projected *projected, uint32_t l, int32_t right, int32_t down,
           uint32_t key)
{
  int32_t x = DK_CLAMP ((int32_t) projected->x[l] + right, 0, projected->columns - 1),
          y = DK_CLAMP ((int32_t) projected->y[l] + down, 0, projected->rows - 1);

  return a->nearest[y * projected->columns + x] > key;
}

/* The occlusion test for a depth camera's points: something nearer is in the point's own cell, or
 * on two opposite sides of it. */
DK_DEVICE bool
is_covered (const Args *a, const Projected *projected, uint32_t l, uint32_t key)
{
  uint32_t sides = is_nearer (a, projected, l, 0, 0, key) ? 3 : 0;

  DK_UNROLL
  for (int32_t out = 1; out <= CRACK_CELLS; out++)
    sides |= is_nearer (a, projected, l, out, 0, key) |
             is_nearer (a, projected, l, -out, 0, key) << 1 |
             is_nearer (a, projected, l, 0, out, key) << 2 |
             is_nearer (a, projected, l, 0, -out, key) << 3;
  return (sides & 3) == 3 || sides >> 2 == 3;
}

/* The occlusion test for other clouds. Four blocks of cells lie round the point's own like the
 * sails of a windmill, and each must hold something nearer. */
DK_DEVICE bool
is_surrounded (const Args *a, const Projected *projected, uint32_t l, uint32_t key)
{
  for (int32_t sail = 0, right = 1, down = 0; sail < 4; sail++) {
    bool found = false;

    for (int32_t out = 1; out <= SURROUND_CELLS && !found; out++)
      for (int32_t aside = 0; aside <= SURROUND_CELLS; aside++)
        found |= is_nearer (a, projected, l, out * right - aside * down, out * down + aside * right,
                            key);
    if (!found)
      return false;
    int32_t turned = -down;
    down = right;
    right = turned;
  }
  return true;
}

DK_DEVICE void
paint_points (const Args *a, uint32_t batch)
{
  Projected projected;
  uint32_t keys[DK_SIMD];

  if (is_past_end (a, batch))
    return;
  bool any = project_points (a, batch, &projected) && a->picture.components[0].data;
  DK_EACH_OF_BATCH (l)
    keys[l] = key_of (a, projected.pixels.z[l] / (1 + a->step));
  if (any && a->density) {
    DK_EACH_OF_BATCH (l)
      projected.visible[l] = projected.visible[l] && !is_surrounded (a, &projected, l, keys[l]);
  } else if (any && a->nearest) {
    DK_EACH_OF_BATCH (l)
      projected.visible[l] &= !is_covered (a, &projected, l, keys[l]);
  }
  for (uint32_t l = 0; l < projected.n; l++)
    a->colors[projected.first + l] =
        any && projected.visible[l]
            ? dk_picture_rgba (&a->picture, (uint32_t) (projected.pixels.x[l] + 0.5f),
                               (uint32_t) (projected.pixels.y[l] + 0.5f))
            : 0;
}
DK_KERNEL (paint_points, Args)

static void
size_points (Args *a, const DkCamera *depth_camera, const DkLens *lens)
{
  DkPose pose = dk_camera_pose (depth_camera);
  double focal = DK_MIN (depth_camera->lens.fx, depth_camera->lens.fy),
         cells_per_px = DK_MIN (CELLS_PER_DEPTH_PX * focal / lens->fx, 1);

  a->cells_per_px = (float) cells_per_px;
  a->step = dk_surface_step (DK_MIN (focal, lens->fx));
  a->depth_camera_at = pose.translation;
  a->depth_camera_axis = dk_rotate (&pose, dk_vec3 (0, 0, 1));
  a->reach_x = POINT_REACH * (float) (cells_per_px * lens->fx / focal);
  a->reach_y = POINT_REACH * (float) (cells_per_px * lens->fy / focal);
}

static void
fill_zbuffer (DkStream *stream, DkColorize *state, const DkColorizeParams *params, DkRows batches,
              Args *a)
{
  const DkLens *lens = params->lens;

  if (params->depth_camera)
    size_points (a, params->depth_camera, lens);
  else
    a->density = (Density *) dk_scratch_zeroed (stream, &state->density, sizeof (Density));
  a->nearest = (uint32_t *) dk_scratch_zeroed (
      stream, &state->nearest, sizeof (uint32_t) * (lens->width + 1) * (lens->height + 1));
  if (++state->epoch >> (32 - DEPTH_BITS)) {
    dk_fill (stream, a->nearest, 0, state->nearest.size);
    state->epoch = 1;
  }
  a->epoch = state->epoch;

  if (a->density) {
    DK_FOR (stream, count_in_tile, params->points, a);
    DK_FOR (stream, size_cells, dk_rows (1), a);
  }
  DK_FOR (stream, draw_points, batches, a);
}

void
DK_FN (colorize) (DkStream *stream, DkColorize *state, const DkColorizeParams *params)
{
  const DkLens *lens = params->lens;
  Args a = { .picture = params->picture,
             .camera = dk_projector (&state->max_radius_cache, lens, params->camera_from_points),
             .positions = params->positions,
             .points = params->points,
             .depth = params->depth,
             .unit_m = (float) dk_depth_unit_m (&params->depth, params->depth_scale_m),
             .colors = params->colors,
             .step = SURROUND_STEP };

  if (params->depth.data) {
    DK_FN (ray_table_update) (stream, &state->rays, &params->depth_camera->lens);
    a.rays = state->rays.rays;
  }
  DkRows batches = dk_rows (a.positions ? dk_batches_in (a.points.bound)
                                        : dk_batches_in (a.depth.width) * a.depth.height);
  if (!params->nothing_is_hidden)
    fill_zbuffer (stream, state, params, batches, &a);
  DK_FOR (stream, paint_points, batches, &a);
}
