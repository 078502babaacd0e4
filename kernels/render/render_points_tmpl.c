/* Point splatting with eye-dome lighting. Points are drawn as discs into a z-buffer. The lighting
 * darkens a pixel that has something nearer beside it, which shows shape even without normals. */
#define DK_GPU_TEAM_LANES 256
#include "kernels/core/element.h"
#include "splatting.h"

/* The view is framed from this many samples of the cloud. */
constexpr int N_SAMPLES = 1024;
/* A range is found for each of these measures: x, y, z, and the value that picks the colour. */
constexpr int N_MEASURES = 4;
/* This fraction of the points at either end of a measure is left out of its range. */
constexpr float OUTLIER_FRACTION = 0.015f;
/* In each frame, the view moves this fraction of the way to the new ranges. */
constexpr float FOLLOW_RATE = 0.1f;

/* These are the shares of ambient and diffuse light on points that have normals. */
constexpr float AMBIENT = 0.3f;
constexpr float DIFFUSE = 0.7f;
/* Eye-dome lighting compares a pixel with those that are this many point radii away, within
 * limits. */
constexpr float EDL_REACH_RADII = 2.5f;
constexpr float EDL_MIN_REACH_PX = 2.0f;
constexpr float EDL_MAX_REACH_PX = 12.0f;
/* It sums the slopes up to the nearer ones, each with a limit, and darkens by the strength times
 * that sum. */
constexpr float EDL_MAX_SLOPE = 6.0f;
constexpr float EDL_STRENGTH = 0.07f;

/* This is kept from frame to frame. @found has this frame's ranges, and @limits follows them
 * smoothly. */
typedef struct {
  float found[N_MEASURES][2];
  uint32_t n_finite; /* of the samples */
  bool has_limits;
  float limits[N_MEASURES][2];
  DkEye eye;
  float radius_m; /* of a point */
} Framing;

typedef struct {
  DkZBuffer zbuffer;
  Framing *framing;
  const DkVec3 *positions;
  const uint8_t *colors;
  DkRows points;
  const DkVec3 *normals;
  DkColumn values;
  uint32_t element;
  bool shades, colors_by_normal;
  DkVec3 up, viewpoint;
  bool has_viewpoint;
  float point_size_m;
} Args;

DK_DEVICE float
measure (const Args *a, uint32_t row, uint32_t which)
{
  DkVec3 point = a->positions[row];

  if (which < 3)
    return dk_axis (point, (int) which);
  if (a->values.in)
    return (float) dk_element_load (a->values.in, a->values.type,
                                    (size_t) row * a->values.width + a->element);
  return a->has_viewpoint ? dk_length (dk_sub (point, a->viewpoint)) : dk_dot (point, a->up);
}

/* Finds one end of a measure's range, as a quantile of the samples. The quantile is selected bit by
 * bit, from the highest. */
DK_DEVICE void
find_limit (const Args *a, uint32_t item)
{
  uint32_t n = dk_rows_count (a->points), keys[DK_LANE_SHARE (N_SAMPLES)], n_finite = 0, limit = 0;

  DK_EACH_SHARE (i, own, N_SAMPLES) {
    uint32_t row = (uint32_t) (((uint64_t) i * n + dk_hash (i) % DK_MAX (n, 1u)) / N_SAMPLES);
    bool finite =
        n > 0 && dk_is_finite (a->positions[row]) && fabsf (measure (a, row, item / 2)) < INFINITY;

    keys[own] = finite ? dk_float_order (measure (a, row, item / 2)) : UINT32_MAX;
    n_finite += finite;
  }
  n_finite = dk_team_sum (n_finite);

  uint32_t outliers = (uint32_t) (OUTLIER_FRACTION * (float) n_finite);
  uint32_t rank = item % 2 ? n_finite - 1 - outliers : outliers;
  for (uint32_t bit = 1u << 31; bit; bit >>= 1) {
    uint32_t below = 0;

    DK_EACH_SHARE (i, own, N_SAMPLES)
      below += keys[own] < (limit | bit);
    limit |= dk_team_sum (below) <= rank ? bit : 0;
  }
  if (dk_team_leads ()) {
    a->framing->found[item / 2][item % 2] = n_finite ? dk_ordered_float (limit) : 0;
    if (item == 0)
      a->framing->n_finite = n_finite;
  }
}
DK_TEAM_KERNEL (find_limit, Args)

DK_DEVICE void
place_eye (const Args *a, uint32_t unused)
{
  Framing *f = a->framing;

  for (int i = 0; i < N_MEASURES && f->n_finite > 0; i++)
    for (int end = 0; end < 2; end++)
      f->limits[i][end] +=
          (f->found[i][end] - f->limits[i][end]) * (f->has_limits ? FOLLOW_RATE : 1);
  f->has_limits |= f->n_finite > 0;

  DkVec3 low = dk_vec3 (f->limits[0][0], f->limits[1][0], f->limits[2][0]);
  DkVec3 high = dk_vec3 (f->limits[0][1], f->limits[1][1], f->limits[2][1]),
         size = dk_sub (high, low);
  float radius_m = dk_length (size) > 0 ? dk_length (size) / 2 : 1;
  /* A scan is roughly the surfaces of three sides of its box. */
  float area = size.x * size.y + size.y * size.z + size.z * size.x;
  float n = (float) dk_rows_count (a->points) * (float) f->n_finite / N_SAMPLES;
  float spacing_m = sqrtf (area / dk_maxf (n, 1));

  f->eye = dk_zbuffer_eye (&a->zbuffer, dk_mix (low, high, 0.5f), 0.85f * radius_m);
  f->radius_m = a->point_size_m > 0 ? a->point_size_m / 2
                : area > 0          ? dk_minf (0.95f * spacing_m, 0.02f * radius_m)
                                    : 0.01f * radius_m;
}
DK_KERNEL (place_eye, Args)

DK_DEVICE DkVec3
color_of (const Args *a, uint32_t i)
{
  const DkVec3 unknown = dk_vec3 (96, 96, 96);
  const float *limits = a->framing->limits[3];

  if (a->colors) {
    const uint8_t *own = a->colors + (size_t) i * 4;

    return own[3] ? dk_vec3 (own[0], own[1], own[2]) : unknown;
  }
  if (a->colors_by_normal) {
    DkVec3 normal = dk_normalize (a->normals[i]);

    return dk_is_finite (normal) ? dk_advance (dk_vec3 (127.5f, 127.5f, 127.5f), normal, 127)
                                 : unknown;
  }
  float value = measure (a, i, 3);
  return fabsf (value) < INFINITY
             ? dk_zbuffer_color (&a->zbuffer, (value - limits[0]) / (limits[1] - limits[0]))
             : unknown;
}

/* Returns the Lambertian shading from a lamp above and to the left of the eye. Both sides of a
 * surface are lit alike. */
DK_DEVICE float
shading_of (const Args *a, uint32_t i)
{
  const DkZBuffer *zbuffer = &a->zbuffer;
  DkVec3 lamp = dk_advance (dk_advance (dk_scale (zbuffer->forward, 0.8f), zbuffer->down, 0.48f),
                            zbuffer->right, 0.36f);
  float facing = a->shades ? fabsf (dk_dot (dk_normalize (a->normals[i]), lamp)) : 1;

  return facing < 1 ? AMBIENT + DIFFUSE * facing : 1;
}

DK_DEVICE void
draw_point (const Args *a, uint32_t i)
{
  const Framing *f = a->framing;
  DkVec3 point = a->positions[i];
  DkSplat splat;

  if (!dk_zbuffer_splat (&a->zbuffer, &f->eye, point, f->radius_m, &splat))
    return;

  uint32_t rgb = dk_pack_rgb (dk_scale (color_of (a, i), shading_of (a, i)));
  for (int32_t v = splat.v0; v <= splat.v1; v++)
    for (int32_t u = splat.u0; u <= splat.u1; u++)
      if (dk_splat_inside (&splat, u, v) >= 0)
        dk_zbuffer_draw (&a->zbuffer, u, v, ~dk_float_bits (splat.centre.z), rgb);
}
DK_KERNEL (draw_point, Args)

DK_DEVICE float
depth_of (uint64_t key)
{
  return key ? dk_bits_float (~(uint32_t) (key >> 32)) : INFINITY;
}

DK_DEVICE void
shade_pixel (const Args *a, uint32_t i)
{
  const DkZBuffer *zbuffer = &a->zbuffer;
  int32_t width = (int32_t) zbuffer->picture.width, height = (int32_t) zbuffer->picture.height;
  int32_t u = (int32_t) i % width, v = (int32_t) i / width;
  uint64_t key = zbuffer->keys[i];
  DkVec3 color = dk_zbuffer_backdrop (zbuffer, v);

  if (key) {
    float depth = depth_of (key), distance = a->framing->eye.distance_m, behind = 0;
    float pixel_m = depth / zbuffer->focal_px;
    /* Looking past the point's own disc keeps surfaces smooth. */
    float reach = DK_CLAMP (EDL_REACH_RADII * a->framing->radius_m / pixel_m, EDL_MIN_REACH_PX,
                            EDL_MAX_REACH_PX);

    DK_UNROLL
    for (int k = 0; k < 9; k++) {
      int32_t du = k % 3 - 1, dv = k / 3 - 1, step = (int32_t) (du && dv ? 0.75f * reach : reach);
      int32_t nu = DK_CLAMP (u + du * step, 0, width - 1),
              nv = DK_CLAMP (v + dv * step, 0, height - 1);

      behind += DK_CLAMP ((depth - depth_of (zbuffer->keys[nv * width + nu])) / (reach * pixel_m),
                          0.0f, EDL_MAX_SLOPE);
    }
    float haze = DK_CLAMP (0.7f * (depth / distance - 0.8f), 0.0f, 0.5f);
    color = dk_mix (dk_scale (dk_unpack_rgb ((uint32_t) key), 1 / (1 + EDL_STRENGTH * behind)),
                    color, haze);
  }
  dk_zbuffer_put (zbuffer, u, v, color);
}
DK_KERNEL (shade_pixel, Args)

void
DK_FN (render_points) (DkStream *stream, DkRender *state, const DkRenderPointsParams *params)
{
  const DkImage *picture = &params->view.picture;
  Args a = {
    .zbuffer = dk_zbuffer_begin (stream, state, &params->view, DK_COLORMAP_TURBO, 0),
    .framing = (Framing *) dk_scratch_zeroed (stream, &state->framing, sizeof (Framing)),
    .positions = params->positions,
    .colors = params->colors,
    .points = params->points,
    .normals = params->normals,
    .values = params->values,
    .element = params->element,
    .shades = params->shades && params->normals,
    .colors_by_normal = params->colors_by_normal,
    .up = params->view.up,
    .viewpoint = params->viewpoint ? *params->viewpoint : dk_vec3 (0, 0, 0),
    .has_viewpoint = params->viewpoint != nullptr,
    .point_size_m = (float) params->point_size_m,
  };

  DK_FOR (stream, find_limit, dk_rows (2 * N_MEASURES), &a);
  DK_FOR (stream, place_eye, dk_rows (1), &a);
  DK_FOR (stream, draw_point, params->points, &a);
  DK_FOR (stream, shade_pixel, dk_rows (picture->width * picture->height), &a);
}
