/* Each depth pixel is drawn as the box round its four corners. Pixels of one surface agree on the
 * depth of the corner between them, so that no crack opens, however the surface slants. */
#include "align.h"
#include "backend.h"

/* A footprint that is more than so many times its usual size is all but inside the colour camera.
 */
#define MAX_MAGNIFICATION 16

typedef struct {
  DkImage depth, aligned;
  DkRays corners;
  DkProjector color; /* in the units of the depth */
  float step, max_side_px;
  uint32_t *nearest; /* the complements of the depths' bits */
} Args;

/* From the four pixels round it. A plane is linear in inverse depth, but over a pixel in depth too.
 */
DK_DEVICE float
corner_depth (const float around[3][3], int right, int below, float step)
{
  float z = around[1][1], sum = 0, n = 0;

  DK_UNROLL
  for (int i = 0; i < 4; i++) {
    float other = around[below + i / 2][right + i % 2];
    bool joined = fabsf (other - z) <= step * dk_minf (other, z);

    sum += joined ? other : 0;
    n += joined ? 1.0f : 0;
  }
  return sum / n;
}

DK_DEVICE void
draw_footprint (const Args *a, uint32_t i)
{
  uint32_t u = i % a->depth.width, v = i / a->depth.width;
  float around[3][3], z = dk_depth_load (&a->depth, u, v);
  float left = INFINITY, right = -INFINITY, top = INFINITY, bottom = -INFINITY;
  DkVec3 centre = dk_vec3 (0, 0, 0), pixel;

  if (z == 0)
    return;
  DK_UNROLL
  for (int k = 0; k < 9; k++) {
    uint32_t x = u + k % 3 - 1, y = v + k / 3 - 1;

    around[k / 3][k % 3] =
        x < a->depth.width && y < a->depth.height ? dk_depth_load (&a->depth, x, y) : 0;
  }
  DK_UNROLL
  for (int k = 0; k < 4; k++) {
    DkVec3 ray = dk_ray_direction (&a->corners, u + k % 2, v + k / 2);

    if (!dk_project (&a->color, dk_scale (ray, corner_depth (around, k % 2, k / 2, a->step)),
                     &pixel))
      return;
    centre = dk_advance (centre, ray, 0.25f);
    left = dk_minf (left, pixel.x);
    right = dk_maxf (right, pixel.x);
    top = dk_minf (top, pixel.y);
    bottom = dk_maxf (bottom, pixel.y);
  }

  float seen_z = dk_transform (&a->color.camera_from_points, dk_scale (centre, z)).z;
  float width = (float) a->color.width, height = (float) a->color.height;
  if (!(seen_z > 0 && right - left < a->max_side_px && bottom - top < a->max_side_px &&
        right >= 0 && bottom >= 0 && left < width && top < height))
    return;
  uint32_t last_x = (uint32_t) dk_minf (right, width - 1),
           last_y = (uint32_t) dk_minf (bottom, height - 1);
  for (uint32_t y = dk_ceil_small (dk_maxf (top, 0)); y <= last_y; y++)
    for (uint32_t x = dk_ceil_small (dk_maxf (left, 0)); x <= last_x; x++)
      dk_atomic_max (&a->nearest[y * a->color.width + x], ~dk_float_bits (seen_z));
}
DK_KERNEL (draw_footprint, Args)

DK_DEVICE void
store_nearest (const Args *a, uint32_t i)
{
  uint32_t key = a->nearest[i];

  a->nearest[i] = 0;
  dk_depth_store (&a->aligned, i % a->color.width, i / a->color.width,
                  key ? dk_bits_float (~key) : 0);
}
DK_KERNEL (store_nearest, Args)

void
DK_FN (align_depth) (DkStream *stream, DkAlign *state, const DkAlignParams *params)
{
  const DkLens *color = params->color_lens;
  DkLens corners = *params->depth_lens;
  uint32_t n_pixels = color->width * color->height;

  dk_lens_resample (&corners, -0.5, -0.5, 1, 1);
  corners.width++;
  corners.height++;
  DK_FN (ray_table_update) (stream, &state->corners, &corners);
  Args a = {
    .depth = params->depth,
    .aligned = params->aligned,
    .corners = state->corners.rays,
    .color = dk_projector (&state->fold, color, params->color_from_depth),
    .step = dk_surface_step (DK_MIN (corners.fx, corners.fy)),
    .max_side_px =
        (float) (MAX_MAGNIFICATION * (1 + DK_MAX (color->fx / corners.fx, color->fy / corners.fy))),
    .nearest =
        (uint32_t *) dk_scratch_zeroed (stream, &state->nearest, n_pixels * sizeof (uint32_t)),
  };
  DkVec3 *offset = &a.color.camera_from_points.translation;
  *offset = dk_scale (*offset, (float) (1 / dk_depth_unit_m (&a.depth, params->depth_scale_m)));

  DK_FOR (stream, draw_footprint, dk_rows (a.depth.width * a.depth.height), &a);
  DK_FOR (stream, store_nearest, dk_rows (n_pixels), &a);
}
