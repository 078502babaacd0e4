/* A tile of pixels sees a narrow beam. The grid is cut into slabs, one voxel thick, across the axis
 * that the beam runs along most, and each lane takes a slab.
 *
 * A tile with few changed pixels is cast ray by ray: a ray meets at most three voxels of a slab.
 * For a busy tile the job is turned round: the rays that cross a voxel are those within its
 * outline, which in each row of pixels is one interval, and that is summed from the row's running
 * totals.
 *
 * Rays that stand alone share no voxel with their neighbours, and each addition would be a trip to
 * memory. So all cameras' are cast together, through one cache-sized window of the grid at a time.
 *
 * Lengths are in voxels, and positions are relative to the camera, unless a name says otherwise. */
#include "backend.h"
#include "cast.h"

#include <stdlib.h>

#define NO_HEADING 6
#define RAYS_PER_BATCH 64
/* A busy tile is shared by up to this many teams, each for a part of the slabs. */
#define MAX_PARTS 16
#define PIXELS_PER_PART 8
#define BAND_TILES 32
#define MAX_LONE_RAYS 6
#define WINDOW_BYTES 16e6
/* Lone rays get a thread for each window, up to so many: blocks start in order and so keep to one
 * window, which threads that loop don't. */
#define MAX_LONE_THREADS (1u << 24)
/* How far, in voxels, a lens may bend a tile's beam away from a pinhole's for outlines to hold. */
#define MAX_BEND 3e-3

typedef struct {
  DkMotion motion;
  DkRays rays;
  DkPose grid_from_camera; /* for directions */
  int32_t cell[3];         /* the camera is at cell + fraction */
  float fraction[3];
  uint32_t busy_pixels; /* from so many in a tile, outlines are faster */
  float max_bend;       /* in normalised coordinates */
} Camera;

typedef struct {
  uint32_t tile;
  uint16_t camera;
  uint8_t part, n_parts;
} Task;

typedef struct __attribute__ ((aligned (16))) {
  float slope_b, slope_c;
  float attenuation; /* per slab */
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

/* One of the grid's axes, as a beam sees it. */
typedef struct {
  int32_t cell, stride;
  int32_t first, size; /* of the voxels that are added to */
  float fraction;
} Axis;

/* The beam runs along a, in either direction, and drifts along b and c. */
typedef struct {
  Axis a, b, c;
  float sign;
  int32_t first_slab, n_slabs;
} Slabs;

typedef union {
  struct {
    uint32_t pixels_and_weights[DK_TILE_PIXELS / 4];
    Ray batch[RAYS_PER_BATCH];
  } sparse;
  /* The odd number of words in a row spreads the rows over the banks. */
  uint16_t totals_before[DK_TILE][DK_TILE + 2];
} Workspace;

/* The axis that a direction runs along most, times two, plus one if backwards. */
DK_DEVICE int
heading_of (DkVec3 d)
{
  int axis = fabsf (d.x) >= fabsf (d.y) && fabsf (d.x) >= fabsf (d.z) ? 0
             : fabsf (d.y) >= fabsf (d.z)                             ? 1
                                                                      : 2;
  return axis * 2 + (dk_axis (d, axis) < 0);
}

/* @d as (a, b, c), with a positive along the heading. */
DK_DEVICE DkVec3
turn_to_heading (DkVec3 d, int heading)
{
  int a = heading / 2;

  return dk_vec3 (heading & 1 ? -dk_axis (d, a) : dk_axis (d, a), dk_axis (d, (a + 1) % 3),
                  dk_axis (d, (a + 2) % 3));
}

DK_DEVICE Axis
axis_of (const Args *a, const Camera *camera, int i)
{
  Axis axis = { camera->cell[i], a->stride[i], 0, a->size[i], camera->fraction[i] };
  return axis;
}

/* The task's part of the slabs that lie ahead of the camera. */
DK_DEVICE Slabs
slabs_of (const Args *a, const Camera *camera, Task task, int heading)
{
  int along = heading / 2;
  Slabs s = { axis_of (a, camera, along),
              axis_of (a, camera, (along + 1) % 3),
              axis_of (a, camera, (along + 2) % 3),
              heading & 1 ? -1.0f : 1.0f,
              0,
              0 };
  int32_t first = heading & 1 ? 0 : DK_MAX (s.a.cell, 0);
  int32_t end = heading & 1 ? DK_MIN (s.a.cell + 1, s.a.size) : s.a.size;
  int32_t per_part = DK_ROUND_UP (DK_DIV_UP (DK_MAX (end - first, 0), task.n_parts), 32);

  s.first_slab = first + task.part * per_part;
  s.n_slabs = DK_CLAMP (end - s.first_slab, 0, per_part);
  return s;
}

/* Where voxel @index begins on an axis. */
DK_DEVICE float
plane (Axis axis, int32_t index)
{
  return (float) (index - axis.cell) - axis.fraction;
}

/* Along the heading. The camera's own slab begins behind it. */
DK_DEVICE float
slab_near (const Slabs *s, int32_t slab)
{
  return s->sign * plane (s->a, slab + (s->sign < 0));
}

DK_DEVICE float
slab_far (const Slabs *s, int32_t slab)
{
  return s->sign * plane (s->a, slab + (s->sign > 0));
}

DK_DEVICE int32_t
index_at (Axis axis, float slope, float distance)
{
  return axis.cell + (int32_t) floorf (fmaf (slope, distance, axis.fraction));
}

DK_DEVICE int32_t
voxel_index (const Slabs *s, int32_t a, int32_t b, int32_t c)
{
  bool inside = (uint32_t) (b - s->b.first) < (uint32_t) s->b.size &&
                (uint32_t) (c - s->c.first) < (uint32_t) s->c.size;

  return inside ? a * s->a.stride + b * s->b.stride + c * s->c.stride : -1;
}

/* Neighbouring rays mostly meet the same voxels, so their weights are gathered before they are
 * added. That also keeps small weights from being rounded away in the huge sums near a camera. */
typedef struct {
  int32_t voxel;
  float sum;
} Pending;

DK_DEVICE void
gather (const Args *a, Pending *pending, int32_t voxel, float weight)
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
cast_rays_through_slab (const Args *a, const Slabs *s, int32_t slab, const Ray *rays, uint32_t n,
                        int heading)
{
  float near = DK_MAX (slab_near (s, slab), 0.0f), far = slab_far (s, slab);
  Pending first = { -1, 0 }, middle = first, last = first;

  for (uint32_t i = 0; i < n; i++) {
    Ray ray = rays[i];

    if (ray.heading != heading)
      continue;
    int32_t b0 = index_at (s->b, ray.slope_b, near), b1 = index_at (s->b, ray.slope_b, far);
    int32_t c0 = index_at (s->c, ray.slope_c, near), c1 = index_at (s->c, ray.slope_c, far);

    gather (a, &first, voxel_index (s, slab, b0, c0), attenuated (a, ray, near));
    if (b0 == b1 && c0 == c1)
      continue;
    float to_b = b0 == b1 ? 0 : plane (s->b, DK_MAX (b0, b1)) / ray.slope_b;
    float to_c = c0 == c1 ? 0 : plane (s->c, DK_MAX (c0, c1)) / ray.slope_c;
    if (b0 != b1 && c0 != c1)
      gather (a, &middle, voxel_index (s, slab, to_b < to_c ? b1 : b0, to_b < to_c ? c0 : c1),
              attenuated (a, ray, DK_MIN (to_b, to_c)));
    gather (a, &last, voxel_index (s, slab, b1, c1), attenuated (a, ray, DK_MAX (to_b, to_c)));
  }
  gather (a, &first, -1, 0);
  gather (a, &middle, -1, 0);
  gather (a, &last, -1, 0);
}

/* Pixels for which the lens has no ray get a heading that is never cast. */
DK_DEVICE Ray
make_ray (const Args *a, const Camera *camera, uint32_t u, uint32_t v, uint32_t weight)
{
  DkVec3 d = dk_rotate (&camera->grid_from_camera, dk_ray_direction (&camera->rays, u, v));
  int heading = heading_of (d);
  DkVec3 turned = turn_to_heading (d, heading);
  Ray ray = { turned.y / turned.x,
              turned.z / turned.x,
              a->attenuation * dk_length (dk_mul (d, a->voxel_size_m)) / turned.x,
              (uint8_t) weight,
              (uint8_t) (dk_is_finite (d) ? heading : NO_HEADING),
              (uint16_t) (camera - a->cameras) };
  return ray;
}

/* Casts the @n_words words of the tile's weights from @first_word, which must fit the list. */
DK_DEVICE void
cast_rays (const Args *a, const Camera *camera, Task task, Workspace *work, uint32_t first_word,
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
    uint32_t at = n + dk_team_sum_before (count);
    for (uint32_t pixel = (first_word + i) * 4; word; word >>= 8, pixel++)
      if (word & 255)
        list[at++] = pixel << 8 | (word & 255);
    n += dk_team_sum (count);
  }

  for (uint32_t done = 0; done < n; done += RAYS_PER_BATCH) {
    uint32_t n_rays = DK_MIN (n - done, RAYS_PER_BATCH), headings = 0;

    dk_team_sync ();
    DK_EACH_LANE (i, n_rays) {
      uint32_t pixel = list[done + i] >> 8;

      work->sparse.batch[i] =
          make_ray (a, camera, left + pixel % DK_TILE, top + pixel / DK_TILE, list[done + i] & 255);
      headings |= 1u << work->sparse.batch[i].heading;
    }
    headings = dk_team_or (headings);
    dk_team_sync ();

    for (int heading = 0; heading < NO_HEADING; heading++) {
      if (!(headings >> heading & 1))
        continue;
      Slabs s = slabs_of (a, camera, task, heading);
      DK_EACH_LANE (i, s.n_slabs)
        cast_rays_through_slab (a, &s, s.first_slab + (int32_t) i, work->sparse.batch, n_rays,
                                heading);
    }
  }
  dk_team_sync ();
}

/* The direction through pixel (u, v) of a tile is origin + u right + v down. */
typedef struct {
  DkVec3 origin, right, down;
  uint32_t first_row, end_row;        /* those with a weight */
  float b_low, b_high, c_low, c_high; /* its slopes */
  DkVec3 voxel_size_m;
} Beam;

DK_DEVICE DkVec3
beam_at (const Beam *beam, float u, float v)
{
  return dk_advance (dk_advance (beam->origin, beam->right, u), beam->down, v);
}

/* Fits the beam in the camera's frame, and returns whether the lens leaves it straight enough. */
DK_DEVICE bool
fit_beam (const Camera *camera, uint32_t tile, Beam *beam)
{
  const DkRays *rays = &camera->rays;
  uint32_t left = dk_tile_left (&camera->motion, tile), top = dk_tile_top (&camera->motion, tile);

  beam->origin = dk_ray_direction (rays, left, top);
  beam->right = dk_vec3 (rays->inverse_fx, 0, 0);
  beam->down = dk_vec3 (0, rays->inverse_fy, 0);
  if (!rays->corrections)
    return true;

  /* Sampling at the Gauss points makes this the least-squares fit. */
  const uint32_t low = 6, high = 25;
  const float middle = (DK_TILE - 1) / 2.0f, per_pixel = 0.5f / (high - low);
  DkVec3 p = dk_ray_direction (rays, left + low, top + low),
         q = dk_ray_direction (rays, left + high, top + low);
  DkVec3 r = dk_ray_direction (rays, left + low, top + high),
         s = dk_ray_direction (rays, left + high, top + high);
  beam->right = dk_scale (dk_add (dk_sub (q, p), dk_sub (s, r)), per_pixel);
  beam->down = dk_scale (dk_add (dk_sub (r, p), dk_sub (s, q)), per_pixel);
  beam->origin = dk_advance (dk_scale (dk_add (dk_add (p, q), dk_add (r, s)), 0.25f),
                             dk_add (beam->right, beam->down), -middle);

  bool straight = true;
  for (uint32_t corner = 0; corner < 4; corner++) {
    uint32_t u = corner % 2 * (DK_TILE - 1), v = corner / 2 * (DK_TILE - 1);
    DkVec3 bend =
        dk_sub (dk_ray_direction (rays, left + u, top + v), beam_at (beam, (float) u, (float) v));

    straight = straight && dk_length (bend) <= camera->max_bend;
  }
  return straight;
}

/* Turns the beam into the frame of its heading, which it returns; or -1 if it is too wide for one.
 */
DK_DEVICE int
aim_beam (const Args *a, const Camera *camera, Beam *beam)
{
  const DkPose *turn = &camera->grid_from_camera;
  int heading = heading_of (dk_rotate (turn, beam_at (beam, DK_TILE / 2.0f, DK_TILE / 2.0f)));

  beam->origin = turn_to_heading (dk_rotate (turn, beam->origin), heading);
  beam->right = turn_to_heading (dk_rotate (turn, beam->right), heading);
  beam->down = turn_to_heading (dk_rotate (turn, beam->down), heading);
  beam->voxel_size_m = turn_to_heading (a->voxel_size_m, heading & ~1);
  beam->b_low = beam->c_low = INFINITY;
  beam->b_high = beam->c_high = -INFINITY;
  for (uint32_t corner = 0; corner < 4; corner++) {
    DkVec3 d = beam_at (beam, corner % 2 ? DK_TILE - 1 : 0,
                        (float) (corner / 2 ? beam->end_row - 1 : beam->first_row));
    float b = d.y / d.x, c = d.z / d.x;

    if (!(d.x > 0 && fabsf (b) < 2 && fabsf (c) < 2))
      return -1;
    beam->b_low = DK_MIN (beam->b_low, b);
    beam->b_high = DK_MAX (beam->b_high, b);
    beam->c_low = DK_MIN (beam->c_low, c);
    beam->c_high = DK_MAX (beam->c_high, c);
  }
  return heading;
}

/* A limit on the columns of a tile's row v: at + slope v. */
typedef struct {
  float at, slope;
} Limit;

/* A ray meets a box if it meets the box's shadow along each of the three axes. A shadow is a
 * rectangle, and the rays that meet it lie between two of its corners. That is one limit on each
 * side of a row, except near the shadow's vanishing line, where both may fall on the same side:
 * those go into the second half of the arrays. */
typedef struct {
  Limit left[6], right[6];
  bool lopsided;
} Outline;

/* Of the pixels where at + per_column u + per_row v >= 0. Returns whether they are to its right. */
DK_DEVICE bool
limit_of (float at, float per_column, float per_row, bool prefer_left, Limit *limit)
{
  float least = 1e-7f * fabsf (per_row) + 1e-20f;

  if (fabsf (per_column) < least)
    per_column = prefer_left ? least : -least;
  float scale = -1 / per_column;
  limit->at = at * scale;
  limit->slope = per_row * scale;
  return per_column > 0;
}

DK_DEVICE void
outline_shadow (Outline *outline, int i, const Beam *beam, int x, int y, DkVec3 low, DkVec3 high)
{
  const Limit no_left = { -INFINITY, 0 }, no_right = { INFINITY, 0 };
  float x0 = dk_axis (low, x), x1 = dk_axis (high, x), y0 = dk_axis (low, y),
        y1 = dk_axis (high, y);

  outline->left[i] = outline->left[i + 3] = no_left;
  outline->right[i] = outline->right[i + 3] = no_right;
  if (x0 < 0 && x1 > 0 && y0 < 0 && y1 > 0)
    return;

  /* The corners furthest clockwise (p) and anticlockwise (q). */
  float px = y0 > 0 || (x1 < 0 && y1 > 0) ? x1 : x0, py = x1 < 0 || (y1 < 0 && x0 < 0) ? y1 : y0;
  float qy = x0 > 0 || (y1 < 0 && x1 > 0) ? y1 : y0, qx = y1 < 0 || (x1 < 0 && y0 < 0) ? x1 : x0;
#define CROSS(cx, cy, d) ((cx) *dk_axis (d, y) - (cy) *dk_axis (d, x))
  Limit p, q;
  bool p_left = limit_of (CROSS (px, py, beam->origin), CROSS (px, py, beam->right),
                          CROSS (px, py, beam->down), true, &p);
  bool q_left = limit_of (-CROSS (qx, qy, beam->origin), -CROSS (qx, qy, beam->right),
                          -CROSS (qx, qy, beam->down), !p_left, &q);
#undef CROSS

  outline->left[i] = p_left ? p : q_left ? q : no_left;
  outline->right[i] = !p_left ? p : !q_left ? q : no_right;
  if (p_left == q_left) {
    outline->left[i + 3] = p_left ? q : no_left;
    outline->right[i + 3] = p_left ? no_right : q;
    outline->lopsided = true;
  }
}

typedef struct {
  uint32_t weight;
  uint32_t twice_u, v; /* weighted sums */
} Covered;

DK_DEVICE Covered
sum_within (const Workspace *work, const Beam *beam, const Outline *outline, int n_limits,
            bool locate)
{
  Covered covered = { 0, 0, 0 };
  float v = (float) beam->first_row;

  for (uint32_t row = beam->first_row; row < beam->end_row; row++, v++) {
    float left = 0, right = DK_TILE;

    DK_UNROLL
    for (int i = 0; i < n_limits; i++) {
      left = dk_maxf (left, fmaf (outline->left[i].slope, v, outline->left[i].at));
      right = dk_minf (right, fmaf (outline->right[i].slope, v, outline->right[i].at));
    }
    if (left < right) {
      uint32_t begin = dk_ceil_small (left), end = dk_ceil_small (right);
      uint32_t weight = work->totals_before[row][end] - work->totals_before[row][begin];

      covered.weight += weight;
      if (locate) {
        covered.twice_u += weight * (begin + end - 1);
        covered.v += weight * row;
      }
    }
  }
  return covered;
}

DK_DEVICE float
entry_on_axis (float low, float high, float d)
{
  return low > 0 && d > 0 ? low / d : high < 0 && d < 0 ? high / d : 0;
}

/* The sum of the rays through a voxel. They are all attenuated like the one in their middle. */
DK_DEVICE float
sum_through_voxel (const Args *a, const Workspace *work, const Beam *beam, DkVec3 low, DkVec3 high)
{
  Outline outline;

  outline.lopsided = false;
  outline_shadow (&outline, 0, beam, 0, 1, low, high);
  outline_shadow (&outline, 1, beam, 0, 2, low, high);
  outline_shadow (&outline, 2, beam, 1, 2, low, high);
  if (a->attenuation == 0 && !outline.lopsided)
    return (float) sum_within (work, beam, &outline, 3, false).weight;

  Covered covered = outline.lopsided ? sum_within (work, beam, &outline, 6, true)
                                     : sum_within (work, beam, &outline, 3, true);
  if (covered.weight == 0)
    return 0;
  float weight = (float) covered.weight;
  DkVec3 d = beam_at (beam, (float) covered.twice_u / (2 * weight), (float) covered.v / weight);
  float entry =
      dk_maxf (entry_on_axis (low.x, high.x, d.x),
               dk_maxf (entry_on_axis (low.y, high.y, d.y), entry_on_axis (low.z, high.z, d.z)));
  return weight / fmaf (a->attenuation, entry * dk_length (dk_mul (d, beam->voxel_size_m)), 1);
}

DK_DEVICE void
cast_beam_through_slab (const Args *a, const Workspace *work, const Beam *beam, const Slabs *s,
                        int32_t slab)
{
  float begin = slab_near (s, slab), near = DK_MAX (begin, 0.0f), far = slab_far (s, slab);
  int32_t b0 = DK_MAX (index_at (s->b, beam->b_low, beam->b_low < 0 ? far : near), 0);
  int32_t c0 = DK_MAX (index_at (s->c, beam->c_low, beam->c_low < 0 ? far : near), 0);
  int32_t b1 = DK_MIN (index_at (s->b, beam->b_high, beam->b_high > 0 ? far : near), s->b.size - 1);
  int32_t c1 = DK_MIN (index_at (s->c, beam->c_high, beam->c_high > 0 ? far : near), s->c.size - 1);

  /* One loop, so that lanes whose rectangles differ in shape keep in step. */
  for (int32_t b = b0, c = c0; b <= b1 && c0 <= c1; b += c == c1, c = c == c1 ? c0 : c + 1) {
    float sum = sum_through_voxel (a, work, beam, dk_vec3 (begin, plane (s->b, b), plane (s->c, c)),
                                   dk_vec3 (far, plane (s->b, b + 1), plane (s->c, c + 1)));
    if (sum > 0)
      dk_atomic_add_float (&a->values[voxel_index (s, slab, b, c)], sum);
  }
}

/* Returns false, with nothing added, if the tile must be cast ray by ray. */
DK_DEVICE bool
cast_beam (const Args *a, const Camera *camera, Task task, Workspace *work)
{
  const uint32_t *words = (const uint32_t *) dk_tile_weights (&camera->motion, task.tile);
  uint32_t first_row = DK_TILE, end_row = 0;
  Beam beam;

  if (!fit_beam (camera, task.tile, &beam))
    return false;

  DK_EACH_LANE (row, DK_TILE) {
    uint32_t total = 0;

    work->totals_before[row][0] = 0;
    DK_UNROLL
    for (uint32_t u = 0; u < DK_TILE; u++) {
      total += words[(row * DK_TILE + u) / 4] >> u % 4 * 8 & 255;
      work->totals_before[row][u + 1] = (uint16_t) total;
    }
    first_row = total ? DK_MIN (first_row, row) : first_row;
    end_row = total ? row + 1 : end_row;
  }
  beam.first_row = dk_team_min (first_row);
  beam.end_row = dk_team_max (end_row);
  dk_team_sync ();

  int heading = aim_beam (a, camera, &beam);
  if (heading >= 0) {
    Slabs s = slabs_of (a, camera, task, heading);

    DK_EACH_LANE (i, s.n_slabs)
      cast_beam_through_slab (a, work, &beam, &s, s.first_slab + (int32_t) i);
  }
  dk_team_sync ();
  return heading >= 0;
}

DK_DEVICE void
cast_tile (const Args *a, uint32_t index)
{
  DK_TEAM_SHARED (Workspace, work);
  const uint32_t list_size = sizeof work->sparse.pixels_and_weights / sizeof (uint32_t);
  Task task = a->tasks[index];
  const Camera *camera = &a->cameras[task.camera];
  uint32_t changed = camera->motion.changed[task.tile];

  if (changed >= camera->busy_pixels && cast_beam (a, camera, task, work))
    return;

  uint32_t n_words = (changed <= list_size ? DK_TILE_PIXELS : list_size) / 4;
  for (uint32_t word = 0; word < DK_TILE_PIXELS / 4; word += n_words)
    cast_rays (a, camera, task, work, word, n_words);
}
DK_TEAM_KERNEL (cast_tile, Args)

/* Narrows the slabs to those in which the ray may be among the voxels of @axis. */
DK_DEVICE void
clip_slabs (Slabs *s, Axis axis, float slope)
{
  float per_voxel = s->sign / (fabsf (slope) > 1e-9f ? slope : 1e-9f),
        end = (float) (s->first_slab + s->n_slabs);
  float p = plane (axis, axis.first) * per_voxel,
        q = plane (axis, axis.first + axis.size) * per_voxel;
  float origin = (float) s->a.cell + s->a.fraction, margin = 1 + 1e-6f * fabsf (origin);
  int32_t first = (int32_t) DK_CLAMP (origin + dk_minf (p, q) - margin, (float) s->first_slab, end);

  s->n_slabs =
      (int32_t) DK_CLAMP (origin + dk_maxf (p, q) + margin + 1, (float) first, end) - first;
  s->first_slab = first;
}

DK_DEVICE void
cast_lone_ray (const Args *a, uint32_t item)
{
  const Task whole = { 0, 0, 0, 1 };
  const Ray ray = a->lone_rays[item % *a->n_lone_rays];
  int32_t first = (int32_t) (item / *a->n_lone_rays) * a->window_planes,
          size = DK_MIN (a->window_planes, a->size[0] - first);
  int along = ray.heading / 2;

  if (ray.heading == NO_HEADING)
    return;
  Slabs s = slabs_of (a, &a->cameras[ray.camera], whole, ray.heading);
  if (along == 0) {
    int32_t end = DK_MIN (s.first_slab + s.n_slabs, first + size);

    s.first_slab = DK_MAX (s.first_slab, first);
    s.n_slabs = DK_MAX (end - s.first_slab, 0);
  }
  s.b.first = along == 2 ? first : 0;
  s.b.size = along == 2 ? size : s.b.size;
  s.c.first = along == 1 ? first : 0;
  s.c.size = along == 1 ? size : s.c.size;
  clip_slabs (&s, s.b, ray.slope_b);
  clip_slabs (&s, s.c, ray.slope_c);
  for (int32_t i = 0; i < s.n_slabs; i++)
    cast_rays_through_slab (a, &s, s.first_slab + i, &ray, 1, ray.heading);
}

DK_DEVICE void
cast_lone_rays (const Args *a, uint32_t item)
{
  for (; item < *a->n_lone_rays * a->n_windows; item += MAX_LONE_THREADS)
    cast_lone_ray (a, item);
}
DK_KERNEL (cast_lone_rays, Args)

DK_DEVICE void
list_lone_rays (const Args *a, const Camera *camera, uint32_t tile, uint32_t changed)
{
  const DkByteRun *runs = (const DkByteRun *) dk_tile_weights (&camera->motion, tile);
  uint32_t left = dk_tile_left (&camera->motion, tile), top = dk_tile_top (&camera->motion, tile);
  Ray *ray = a->lone_rays + dk_atomic_add (a->n_lone_rays, changed);

  for (uint32_t i = 0; i < DK_TILE_PIXELS / sizeof *runs; i++) {
    DkByteRun run = runs[i];
    bool any = run.words[0] | run.words[1] | run.words[2] | run.words[3];

    for (uint32_t pixel = i * sizeof run; any && pixel < (i + 1) * sizeof run; pixel++)
      if (((const uint8_t *) runs)[pixel])
        *ray++ = make_ray (a, camera, left + pixel % DK_TILE, top + pixel / DK_TILE,
                           ((const uint8_t *) runs)[pixel]);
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
  uint32_t most_parts = DK_TEAM_LANES > 1 ? MAX_PARTS : 1;
  uint32_t n_parts = DK_MIN (DK_DIV_UP (changed, PIXELS_PER_PART), most_parts);

  if (changed > 0 && changed <= MAX_LONE_RAYS)
    list_lone_rays (a, &a->cameras[a->camera], tile, changed);
  if (changed <= MAX_LONE_RAYS)
    return;
  Task *tasks = a->tasks + dk_atomic_add (a->n_tasks, n_parts);
  for (uint32_t part = 0; part < n_parts; part++) {
    Task task = { tile, (uint16_t) a->camera, (uint8_t) part, (uint8_t) n_parts };
    tasks[part] = task;
  }
}
DK_KERNEL (list_tile, Args)

/* How many changed pixels of a tile cost as much to cast as its outlines do. */
static uint32_t
busy_pixels (const DkCastParams *params, const DkLens *lens, double voxel_m, double reach_m)
{
  double focal = DK_MIN (lens->fx, lens->fy), footprint_px = focal * voxel_m / (0.6 * reach_m);
  double across = 1.5 + DK_TILE / footprint_px;

  /* One attenuation serves all of a tile's rays in a voxel only if either is small. */
  if (focal < 1000 && params->attenuation * voxel_m > 0.02)
    return UINT32_MAX;
  return (uint32_t) DK_MIN (10 * across * across, 2.0 * DK_TILE_PIXELS);
}

static void
place_camera (Camera *camera, const DkView *view, const DkCastParams *params)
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
  camera->max_bend = (float) (MAX_BEND * voxel_m / sqrt (reach2_m));
}

void
DK_FN (cast) (DkStream *stream, DkCast *state, const DkCastParams *params)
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
  double most_lone_rays = (double) n_tiles * MAX_LONE_RAYS;
  double windows = DK_MIN (ceil (dk_grid_cells (&params->grid) * sizeof (float) / WINDOW_BYTES),
                           floor (INT32_MAX / (most_lone_rays + 1)));
  a.window_planes = (int32_t) ceil (size[0] / DK_MAX (windows, 1));
  a.n_windows = (uint32_t) DK_DIV_UP (size[0], a.window_planes);
  DkRows tasks = { (uint32_t) (n_tiles * MAX_PARTS), a.n_tasks },
         lone_items = dk_rows (DK_MIN ((uint32_t) most_lone_rays * a.n_windows, MAX_LONE_THREADS));

  dk_fill (stream, a.n_tasks, 0, 2 * sizeof *a.n_tasks);
  dk_fill (stream, a.values, 0, (size_t) dk_grid_cells (&params->grid) * sizeof (float));
  for (a.camera = 0; a.camera < params->n_views; a.camera++) {
    const DkMotion *motion = &params->views[a.camera].motion;

    DK_FOR (stream, list_tile,
            dk_rows (DK_ROUND_UP (motion->n_tiles, BAND_TILES * motion->tiles_x)), &a);
  }
  DK_FOR (stream, cast_lone_rays, lone_items, &a);
  DK_FOR (stream, cast_tile, tasks, &a);
}
