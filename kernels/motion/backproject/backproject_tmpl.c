/* Back-projection of changed pixels into a voxel grid, by a slice sweep. A team takes a tile of
 * pixels, whose rays form a narrow frustum, and each lane takes one of the grid's slices across it.
 *
 * A tile with few changed pixels is traced ray by ray, and a ray meets at most three voxels of a
 * slice. For a busy tile the scatter becomes a gather: each voxel sums the rays that cross it.
 *
 * Lone rays, those of nearly still tiles, share no voxel with their neighbours, so each addition
 * would miss the cache. The lone rays of all cameras are therefore traced together, through one
 * cache-sized window of the grid at a time.
 *
 * Lengths are in voxels, and positions are relative to the camera, unless a name says otherwise. */
#include "backproject.h"
#include "frustum.h"

#include <stdlib.h>

/* A team holds this many rays in shared memory at a time. */
constexpr int RAYS_AT_ONCE = 64;
/* On the GPU, a tile gets a team for every PIXELS_PER_PART changed pixels, up to MAX_PARTS. Each
 * team takes a part of the slices. */
constexpr int MAX_PARTS = 16;
constexpr int PIXELS_PER_PART = 8;
/* Tiles are listed in columns of this height. */
constexpr int BAND_TILES = 32;
/* A tile with up to this many changed pixels has lone rays. */
constexpr int MAX_LONE_RAYS = 6;
/* A window of the grid has about this size, so that it stays in the cache. */
constexpr double WINDOW_BYTES = 16e6;
/* A lone ray gets a thread for each window, up to this many threads in all. Blocks start in order,
 * so they keep to one window at a time, which threads that loop over the windows don't. */
constexpr uint32_t MAX_LONE_THREADS = 1u << 24;
/* A tile is treated as a frustum only if the lens moves its rays by at most this many voxels from a
 * pinhole's. */
constexpr double MAX_DISTORTION_VOXELS = 3e-3;

typedef struct {
  DkMotion motion;
  DkRays rays;
  DkPose grid_from_camera; /* for directions */
  int32_t cell[3];         /* the camera is at cell + fraction */
  float fraction[3];
  uint32_t busy_pixels; /* from this many in a tile, a frustum is faster */
  float max_distortion; /* in normalised coordinates */
} Camera;

typedef struct {
  uint32_t tile;
  uint16_t camera;
  uint8_t part, n_parts;
} Task;

/* A ray's slopes are its drift along b and c for each slice. */
typedef struct {
  alignas (16) float slope_b;
  float slope_c;
  float attenuation; /* per slice */
  uint8_t weight, heading;
  uint16_t camera;
} Ray;

typedef struct {
  const Camera *cameras;
  uint32_t camera; /* whose tiles are being listed */
  Task *tasks;
  Ray *lone_rays;
  uint32_t *n_tasks, *n_lone_rays;
  uint32_t n_windows;
  int32_t window_planes; /* across x */
  int32_t size[3], stride[3];
  DkVec3 voxel_size_m;
  float attenuation;
  float *values;
} Args;

typedef union {
  struct {
    uint32_t pixels_and_weights[DK_TILE_PIXELS / 4];
    Ray rays[RAYS_AT_ONCE];
  } sparse;
  DkRowTotals totals;
} Workspace;

DK_DEVICE DkSliceAxis
axis_of (const Args *a, const Camera *camera, int i)
{
  DkSliceAxis axis = { .cell = camera->cell[i],
                       .stride = a->stride[i],
                       .size = a->size[i],
                       .fraction = camera->fraction[i] };
  return axis;
}

/* Returns the task's part of the slices that lie ahead of the camera. */
DK_DEVICE DkSliceSweep
sweep_of (const Args *a, const Camera *camera, Task task, int heading)
{
  int along = heading / 2;
  DkSliceSweep s = { .a = axis_of (a, camera, along),
                     .b = axis_of (a, camera, (along + 1) % 3),
                     .c = axis_of (a, camera, (along + 2) % 3),
                     .sign = heading & 1 ? -1.0f : 1.0f };
  int32_t first = heading & 1 ? 0 : DK_MAX (s.a.cell, 0);
  int32_t end = heading & 1 ? DK_MIN (s.a.cell + 1, s.a.size) : s.a.size;
  int32_t per_part = DK_ROUND_UP (DK_DIV_UP (DK_MAX (end - first, 0), task.n_parts), 32);

  s.first_slice = first + task.part * per_part;
  s.n_slices = DK_CLAMP (end - s.first_slice, 0, per_part);
  return s;
}

/* Neighbouring rays mostly meet the same voxels, so their weights are accumulated here before they
 * are added to the grid. That also keeps small weights from being rounded away in the huge sums
 * near a camera. */
typedef struct {
  int32_t voxel;
  float sum;
} Pending;

DK_DEVICE void
accumulate (const Args *a, Pending *pending, int32_t voxel, float weight)
{
  if (voxel != pending->voxel) {
    if (pending->voxel >= 0)
      dk_atomic_add_float (&a->values[pending->voxel], pending->sum);
    pending->voxel = voxel;
    pending->sum = 0;
  }
  pending->sum += weight;
}

DK_DEVICE float
attenuated (const Args *a, Ray ray, float distance)
{
  return a->attenuation > 0 ? ray.weight / fmaf (ray.attenuation, distance, 1) : ray.weight;
}

DK_DEVICE void
trace_rays_in_slice (const Args *a, const DkSliceSweep *s, int32_t slice, const Ray *rays,
                     uint32_t n, int heading)
{
  float near = DK_MAX (dk_slice_near (s, slice), 0.0f), far = dk_slice_far (s, slice);
  Pending first = { .voxel = -1 }, middle = first, last = first;

  for (uint32_t i = 0; i < n; i++) {
    Ray ray = rays[i];

    if (ray.heading != heading)
      continue;
    int32_t b0 = dk_index_at (s->b, ray.slope_b, near), b1 = dk_index_at (s->b, ray.slope_b, far);
    int32_t c0 = dk_index_at (s->c, ray.slope_c, near), c1 = dk_index_at (s->c, ray.slope_c, far);

    accumulate (a, &first, dk_slice_voxel (s, slice, b0, c0), attenuated (a, ray, near));
    if (b0 == b1 && c0 == c1)
      continue;
    float to_b = b0 == b1 ? 0 : dk_plane (s->b, DK_MAX (b0, b1)) / ray.slope_b;
    float to_c = c0 == c1 ? 0 : dk_plane (s->c, DK_MAX (c0, c1)) / ray.slope_c;
    if (b0 != b1 && c0 != c1)
      accumulate (a, &middle,
                  dk_slice_voxel (s, slice, to_b < to_c ? b1 : b0, to_b < to_c ? c0 : c1),
                  attenuated (a, ray, DK_MIN (to_b, to_c)));
    accumulate (a, &last, dk_slice_voxel (s, slice, b1, c1),
                attenuated (a, ray, DK_MAX (to_b, to_c)));
  }
  accumulate (a, &first, -1, 0);
  accumulate (a, &middle, -1, 0);
  accumulate (a, &last, -1, 0);
}

/* A pixel for which the lens has no ray gets DK_NO_HEADING, and is never traced. */
DK_DEVICE Ray
make_ray (const Args *a, const Camera *camera, uint32_t u, uint32_t v, uint32_t weight)
{
  DkVec3 d = dk_rotate (&camera->grid_from_camera, dk_ray_direction (&camera->rays, u, v));
  int heading = dk_heading_of (d);
  DkVec3 turned = dk_turn_to_heading (d, heading);
  Ray ray = { .slope_b = turned.y / turned.x,
              .slope_c = turned.z / turned.x,
              .attenuation = a->attenuation * dk_length (dk_mul (d, a->voxel_size_m)) / turned.x,
              .weight = (uint8_t) weight,
              .heading = (uint8_t) (dk_is_finite (d) ? heading : DK_NO_HEADING),
              .camera = (uint16_t) (camera - a->cameras) };
  return ray;
}

/* Traces the rays of @n_words words of the tile's weights, from @first_word. Their changed pixels
 * must fit the workspace's list. */
DK_DEVICE void
trace_rays (const Args *a, const Camera *camera, Task task, Workspace *work, uint32_t first_word,
            uint32_t n_words)
{
  const uint32_t *words = (const uint32_t *) dk_tile_weights (&camera->motion, task.tile);
  uint32_t left = dk_tile_left (&camera->motion, task.tile);
  uint32_t top = dk_tile_top (&camera->motion, task.tile);
  uint32_t *list = work->sparse.pixels_and_weights, n = 0;

  DK_EACH_LANE (i, n_words) {
    uint32_t word = words[first_word + i], count = dk_count_nonzero_bytes (word);

    if (!dk_team_any (word != 0))
      continue;
    uint32_t at = n + dk_team_exclusive_scan (count);
    for (uint32_t pixel = (first_word + i) * 4; word; word >>= 8, pixel++)
      if (word & 255)
        list[at++] = pixel << 8 | (word & 255);
    n += dk_team_sum (count);
  }

  for (uint32_t done = 0; done < n; done += RAYS_AT_ONCE) {
    uint32_t n_rays = DK_MIN (n - done, RAYS_AT_ONCE), headings = 0;

    dk_team_sync ();
    DK_EACH_LANE (i, n_rays) {
      uint32_t pixel = list[done + i] >> 8;

      work->sparse.rays[i] =
          make_ray (a, camera, left + pixel % DK_TILE, top + pixel / DK_TILE, list[done + i] & 255);
      headings |= 1u << work->sparse.rays[i].heading;
    }
    headings = dk_team_or (headings);
    dk_team_sync ();

    for (int heading = 0; heading < DK_NO_HEADING; heading++) {
      if (!(headings >> heading & 1))
        continue;
      DkSliceSweep s = sweep_of (a, camera, task, heading);
      DK_EACH_LANE (i, s.n_slices)
        trace_rays_in_slice (a, &s, s.first_slice + (int32_t) i, work->sparse.rays, n_rays,
                             heading);
    }
  }
  dk_team_sync ();
}

DK_DEVICE void
sum_frustum_in_slice (const Args *a, const Workspace *work, const DkFrustum *frustum,
                      const DkSliceSweep *s, int32_t slice)
{
  float begin = dk_slice_near (s, slice), near = DK_MAX (begin, 0.0f),
        far = dk_slice_far (s, slice);
  int32_t b0 = DK_MAX (dk_index_at (s->b, frustum->b_low, frustum->b_low < 0 ? far : near), 0);
  int32_t c0 = DK_MAX (dk_index_at (s->c, frustum->c_low, frustum->c_low < 0 ? far : near), 0);
  int32_t b1 =
      DK_MIN (dk_index_at (s->b, frustum->b_high, frustum->b_high > 0 ? far : near), s->b.size - 1);
  int32_t c1 =
      DK_MIN (dk_index_at (s->c, frustum->c_high, frustum->c_high > 0 ? far : near), s->c.size - 1);

  /* This is one loop and not two, so that lanes whose rectangles differ in shape keep in step. */
  for (int32_t b = b0, c = c0; b <= b1 && c0 <= c1; b += c == c1, c = c == c1 ? c0 : c + 1) {
    float sum = dk_frustum_sum_through (
        frustum, &work->totals, dk_vec3 (begin, dk_plane (s->b, b), dk_plane (s->c, c)),
        dk_vec3 (far, dk_plane (s->b, b + 1), dk_plane (s->c, c + 1)), a->attenuation);
    if (sum > 0)
      dk_atomic_add_float (&a->values[dk_slice_voxel (s, slice, b, c)], sum);
  }
}

/* Back-projects a tile as a frustum. Returns false, with nothing added, if the tile must be traced
 * ray by ray. */
DK_DEVICE bool
backproject_frustum (const Args *a, const Camera *camera, Task task, Workspace *work)
{
  const DkMotion *motion = &camera->motion;
  DkFrustum frustum;

  if (!dk_frustum_fit (&frustum, &camera->rays, dk_tile_left (motion, task.tile),
                       dk_tile_top (motion, task.tile), camera->max_distortion))
    return false;

  dk_frustum_total_rows (&frustum, &work->totals,
                         (const uint32_t *) dk_tile_weights (motion, task.tile));

  int heading = dk_frustum_aim (&frustum, &camera->grid_from_camera, a->voxel_size_m);
  if (heading >= 0) {
    DkSliceSweep s = sweep_of (a, camera, task, heading);

    DK_EACH_LANE (i, s.n_slices)
      sum_frustum_in_slice (a, work, &frustum, &s, s.first_slice + (int32_t) i);
  }
  dk_team_sync ();
  return heading >= 0;
}

DK_DEVICE void
backproject_tile (const Args *a, uint32_t index)
{
  DK_TEAM_SHARED (Workspace, work);
  const uint32_t list_size = sizeof work->sparse.pixels_and_weights / sizeof (uint32_t);
  Task task = a->tasks[index];
  const Camera *camera = &a->cameras[task.camera];
  uint32_t changed = camera->motion.changed[task.tile];

  if (changed >= camera->busy_pixels && backproject_frustum (a, camera, task, work))
    return;

  uint32_t n_words = (changed <= list_size ? DK_TILE_PIXELS : list_size) / 4;
  for (uint32_t word = 0; word < DK_TILE_PIXELS / 4; word += n_words)
    trace_rays (a, camera, task, work, word, n_words);
}
DK_TEAM_KERNEL (backproject_tile, Args)

DK_DEVICE void
trace_lone_ray (const Args *a, uint32_t item)
{
  const Task whole = { .n_parts = 1 };
  const Ray ray = a->lone_rays[item % *a->n_lone_rays];
  int32_t first = (int32_t) (item / *a->n_lone_rays) * a->window_planes,
          size = DK_MIN (a->window_planes, a->size[0] - first);
  int along = ray.heading / 2;

  if (ray.heading == DK_NO_HEADING)
    return;
  DkSliceSweep s = sweep_of (a, &a->cameras[ray.camera], whole, ray.heading);
  if (along == 0) {
    int32_t end = DK_MIN (s.first_slice + s.n_slices, first + size);

    s.first_slice = DK_MAX (s.first_slice, first);
    s.n_slices = DK_MAX (end - s.first_slice, 0);
  }
  s.b.first = along == 2 ? first : 0;
  s.b.size = along == 2 ? size : s.b.size;
  s.c.first = along == 1 ? first : 0;
  s.c.size = along == 1 ? size : s.c.size;
  dk_sweep_clip (&s, s.b, ray.slope_b);
  dk_sweep_clip (&s, s.c, ray.slope_c);
  for (int32_t i = 0; i < s.n_slices; i++)
    trace_rays_in_slice (a, &s, s.first_slice + i, &ray, 1, ray.heading);
}

DK_DEVICE void
trace_lone_rays (const Args *a, uint32_t item)
{
  for (; item < *a->n_lone_rays * a->n_windows; item += MAX_LONE_THREADS)
    trace_lone_ray (a, item);
}
DK_KERNEL (trace_lone_rays, Args)

DK_DEVICE void
list_lone_rays (const Args *a, const Camera *camera, uint32_t tile, uint32_t changed)
{
  const DkByteBatch *batches = (const DkByteBatch *) dk_tile_weights (&camera->motion, tile);
  uint32_t left = dk_tile_left (&camera->motion, tile), top = dk_tile_top (&camera->motion, tile);
  Ray *ray = a->lone_rays + dk_atomic_add (a->n_lone_rays, changed);

  for (uint32_t i = 0; i < DK_TILE_PIXELS / sizeof *batches; i++) {
    DkByteBatch batch = batches[i];
    bool any = batch.words[0] | batch.words[1] | batch.words[2] | batch.words[3];

    for (uint32_t pixel = i * sizeof batch; any && pixel < (i + 1) * sizeof batch; pixel++)
      if (((const uint8_t *) batches)[pixel])
        *ray++ = make_ray (a, camera, left + pixel % DK_TILE, top + pixel / DK_TILE,
                           ((const uint8_t *) batches)[pixel]);
  }
}

/* Voxels above one another share a cache line, so tiles are listed in short columns. */
DK_DEVICE void
list_tile (const Args *a, uint32_t i)
{
  const DkMotion *motion = &a->cameras[a->camera].motion;
  uint32_t column = i / BAND_TILES % motion->tiles_x,
           row = i / BAND_TILES / motion->tiles_x * BAND_TILES + i % BAND_TILES;
  uint32_t tile = row * motion->tiles_x + column,
           changed = tile < motion->n_tiles ? motion->changed[tile] : 0;
  uint32_t max_parts = DK_TEAM_LANES > 1 ? MAX_PARTS : 1;
  uint32_t n_parts = DK_MIN (DK_DIV_UP (changed, PIXELS_PER_PART), max_parts);

  if (changed > 0 && changed <= MAX_LONE_RAYS)
    list_lone_rays (a, &a->cameras[a->camera], tile, changed);
  if (changed <= MAX_LONE_RAYS)
    return;
  Task *tasks = a->tasks + dk_atomic_add (a->n_tasks, n_parts);
  for (uint32_t part = 0; part < n_parts; part++) {
    Task task = { .tile = tile,
                  .camera = (uint16_t) a->camera,
                  .part = (uint8_t) part,
                  .n_parts = (uint8_t) n_parts };
    tasks[part] = task;
  }
}
DK_KERNEL (list_tile, Args)

/* The cost model takes a typical voxel to be at this fraction of the distance to the grid's
 * farthest corner. */
constexpr double TYPICAL_REACH = 0.6;
/* It takes a frustum to touch this many voxels more than its width. */
constexpr double FRUSTUM_MARGIN_VOXELS = 1.5;
/* It takes one voxel's outline to cost as much as this many rays. */
constexpr double RAYS_PER_OUTLINE = 10;
/* A tile counts as narrow from this focal length on, and attenuation as slight up to this much. */
constexpr double NARROW_FOCAL_PX = 1000;
constexpr double SLIGHT_ATTENUATION_PER_VOXEL = 0.02;

/* Returns how many changed pixels of a tile cost as much to trace one by one as its frustum
 * does. */
static uint32_t
busy_pixels (const DkBackprojectParams *params, const DkLens *lens, double voxel_m, double reach_m)
{
  double focal = DK_MIN (lens->fx, lens->fy),
         footprint_px = focal * voxel_m / (TYPICAL_REACH * reach_m);
  double across = FRUSTUM_MARGIN_VOXELS + DK_TILE / footprint_px;

  /* A frustum attenuates all of its rays in a voxel alike, which is accurate only if the tile is
   * narrow or the attenuation slight. */
  if (focal < NARROW_FOCAL_PX && params->attenuation * voxel_m > SLIGHT_ATTENUATION_PER_VOXEL)
    return UINT32_MAX;
  return (uint32_t) DK_MIN (RAYS_PER_OUTLINE * across * across, 2.0 * DK_TILE_PIXELS);
}

static void
place_camera (Camera *camera, const DkView *view, const DkBackprojectParams *params)
{
  const DkGrid *grid = &params->grid;
  const double *pose = view->camera->world_from_camera, farthest_cell = 1 << 29;
  double reach2_m = 0, voxel_m = INFINITY;

  camera->motion = view->motion;
  camera->rays = view->rays;
  for (int i = 0; i < 3; i++) {
    double size_m = grid->voxel_size[i], at = (pose[4 * i + 3] - grid->min[i]) / size_m;
    double far_m = DK_MAX (at, grid->size[i] - at) * size_m;
    /* Keeping the camera off the voxels' faces, edges and diagonals spares the kernel all ties. */
    double margin = 1e-4 * (1 + 0.37 * i);

    camera->cell[i] = (int32_t) DK_CLAMP (floor (at), -farthest_cell, farthest_cell);
    camera->fraction[i] = (float) DK_CLAMP (at - floor (at), margin, 1 - margin);
    camera->grid_from_camera.row[i] =
        dk_scale (dk_vec3_from_doubles (pose + 4 * i), (float) (1 / size_m));
    reach2_m += far_m * far_m;
    voxel_m = DK_MIN (voxel_m, size_m);
  }
  camera->busy_pixels = busy_pixels (params, &view->camera->lens, voxel_m, sqrt (reach2_m));
  camera->max_distortion = (float) (MAX_DISTORTION_VOXELS * voxel_m / sqrt (reach2_m));
}

void
DK_FN (backproject) (DkStream *stream, DkBackproject *state, const DkBackprojectParams *params)
{
  const int32_t *size = params->grid.size;
  Camera *cameras = (Camera *) dk_host_new (params->n_views * sizeof (Camera));
  size_t n_tiles = 0;

  for (uint32_t i = 0; i < params->n_views; i++) {
    place_camera (&cameras[i], &params->views[i], params);
    n_tiles += cameras[i].motion.n_tiles;
  }
  Args a = {
    .cameras = (const Camera *) dk_constants (stream, &state->cameras, cameras,
                                              params->n_views * sizeof (Camera)),
    .size = { size[0], size[1], size[2] },
    .stride = { size[1] * size[2], size[2], 1 },
    .voxel_size_m = dk_vec3_from_doubles (params->grid.voxel_size),
    .attenuation = (float) params->attenuation,
    .values = params->values,
  };
  free (cameras);
  DK_LAY_OUT (layout, stream, &state->tasks) {
    a.tasks = DK_TAKE (&layout, Task, n_tiles * MAX_PARTS);
    a.lone_rays = DK_TAKE (&layout, Ray, n_tiles * MAX_LONE_RAYS);
    a.n_tasks = DK_TAKE (&layout, uint32_t, 2);
  }
  if (!dk_stream_ok (stream))
    return;
  a.n_lone_rays = a.n_tasks + 1;
  double max_lone_rays = (double) n_tiles * MAX_LONE_RAYS;
  double windows = DK_MIN (ceil (dk_grid_voxels (&params->grid) * sizeof (float) / WINDOW_BYTES),
                           floor (INT32_MAX / (max_lone_rays + 1)));
  a.window_planes = (int32_t) ceil (size[0] / DK_MAX (windows, 1));
  a.n_windows = (uint32_t) DK_DIV_UP (size[0], a.window_planes);
  DkRows tasks = { (uint32_t) (n_tiles * MAX_PARTS), a.n_tasks },
         lone_items = dk_rows (DK_MIN ((uint32_t) max_lone_rays * a.n_windows, MAX_LONE_THREADS));

  dk_fill (stream, a.n_tasks, 0, 2 * sizeof *a.n_tasks);
  dk_fill (stream, a.values, 0, (size_t) dk_grid_voxels (&params->grid) * sizeof (float));
  for (a.camera = 0; a.camera < params->n_views; a.camera++) {
    const DkMotion *motion = &params->views[a.camera].motion;

    DK_FOR (stream, list_tile,
            dk_rows (DK_ROUND_UP (motion->n_tiles, BAND_TILES * motion->tiles_x)), &a);
  }
  DK_FOR (stream, trace_lone_rays, lone_items, &a);
  DK_FOR (stream, backproject_tile, tasks, &a);
}
