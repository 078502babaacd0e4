/* Depth registration by forward warping into a z-buffer. Each depth pixel is drawn as the bounding
 * box of its four projected corners. Pixels of one surface agree on the depth of the corner between
 * them, so that no crack opens, however the surface slants. */
#include "align.h"
#include "kernels/camera/raybatch.h"
#include "kernels/camera/zbuffer.h"

/* A footprint of more than this many times its usual size isn't drawn, because its point is all but
 * inside the colour camera. */
constexpr int MAX_MAGNIFICATION = 16;

typedef struct {
  DkImage depth, aligned;
  DkRays corners;
  DkProjector color; /* in the units of the depth */
  float step, max_side_px;
  /* The z-buffer holds the complement of each depth's bits, so that nearer is greater. Its rows are
   * padded to whole batches. */
  uint32_t *nearest;
} Args;

/* The depths of a batch and of the pixels round it, and the rays through its upper and lower
 * corners. */
typedef struct {
  float around[3][DK_SIMD + 2];
  DkRayBatch rays[2];
} Patch;

DK_DEVICE void
load_patch (const Args *a, DkPixel start, Patch *patch)
{
  DK_UNROLL
  for (uint32_t row = 0; row < 3; row++) {
    uint32_t v = start.v + row - 1, after = start.u + DK_SIMD;
    float *z = patch->around[row];

    if (v < a->depth.height) {
      z[0] = start.u > 0 ? dk_depth_load (&a->depth, start.u - 1, v) : 0;
      dk_depth_load_batch (&a->depth, start.u, v, z + 1);
      z[DK_SIMD + 1] = after < a->depth.width ? dk_depth_load (&a->depth, after, v) : 0;
    } else {
      for (uint32_t l = 0; l < DK_SIMD + 2; l++)
        z[l] = 0;
    }
  }
  DK_UNROLL
  for (uint32_t row = 0; row < 2; row++) {
    DkRay last;

    dk_rays_of_batch (&a->corners, start.u, start.v + row, &patch->rays[row]);
    dk_rays_along_row (&a->corners, start.u + DK_SIMD, start.v + row, 1, &last);
    dk_batch_set_ray (&patch->rays[row], DK_SIMD, last);
  }
}

/* Averages those of the four pixels round a corner that are on the same surface as pixel @l. A
 * plane is linear in inverse depth, but across one pixel it is close to linear in depth too. */
DK_DEVICE float
corner_depth (const Patch *patch, size_t l, size_t right, size_t below, float step)
{
  float z = patch->around[1][l + 1], sum = 0, n = 0;

  DK_UNROLL
  for (size_t i = 0; i < 4; i++) {
    float other = patch->around[below + i / 2][l + right + i % 2];
    bool joined = fabsf (other - z) <= step * dk_minf (other, z);

    sum += joined ? other : 0;
    n += joined ? 1.0f : 0;
  }
  return sum / n;
}

/* For each pixel of a batch, this holds the mean of its corners' rays, and the bounding box of
 * those corners in the colour picture. */
typedef struct {
  DkVec3Batch centres;
  float left[DK_SIMD], right[DK_SIMD], top[DK_SIMD], bottom[DK_SIMD];
  uint32_t visible[DK_SIMD];
} Footprints;

DK_DEVICE void
add_corner (const Args *a, const Patch *patch, size_t right, size_t below, Footprints *f)
{
  DkVec3Batch points, pixels;

  DK_EACH_OF_BATCH (l) {
    DkVec3 ray = dk_vec3 (patch->rays[below].x[l + right], patch->rays[below].y[l + right], 1);

    dk_batch_set (&points, l, dk_scale (ray, corner_depth (patch, l, right, below, a->step)));
    dk_batch_set (&f->centres, l, dk_advance (dk_batch_get (&f->centres, l), ray, 0.25f));
  }
  dk_project_batch (&a->color, &points, &pixels, f->visible);
  DK_EACH_OF_BATCH (l) {
    f->left[l] = dk_minf (f->left[l], pixels.x[l]);
    f->right[l] = dk_maxf (f->right[l], pixels.x[l]);
    f->top[l] = dk_minf (f->top[l], pixels.y[l]);
    f->bottom[l] = dk_maxf (f->bottom[l], pixels.y[l]);
  }
}

DK_DEVICE void
draw_footprints (const Args *a, uint32_t batch)
{
  const float width = (float) a->color.width, height = (float) a->color.height;
  Patch patch;
  Footprints f;
  DkBoxBatch boxes;
  uint32_t any = 0;

  load_patch (a, dk_batch_start (&a->depth, batch), &patch);
  DK_EACH_OF_BATCH (l) {
    any |= f.visible[l] = patch.around[1][l + 1] != 0;
    f.left[l] = f.top[l] = INFINITY;
    f.right[l] = f.bottom[l] = -INFINITY;
    dk_batch_set (&f.centres, l, dk_vec3 (0, 0, 0));
  }
  if (!any)
    return;
  DK_UNROLL
  for (size_t k = 0; k < 4; k++)
    add_corner (a, &patch, k % 2, k / 2, &f);

  DK_EACH_OF_BATCH (l) {
    DkVec3 centre = dk_scale (dk_batch_get (&f.centres, l), patch.around[1][l + 1]);
    float color_z = dk_transform (&a->color.camera_from_points, centre).z;
    float left = f.left[l], right = f.right[l], top = f.top[l], bottom = f.bottom[l];
    bool shows = f.visible[l] & (color_z > 0) & (right - left < a->max_side_px) &
                 (bottom - top < a->max_side_px) & (right >= 0) & (bottom >= 0) & (left < width) &
                 (top < height);

    boxes.left[l] = (int32_t) dk_ceil_small (shows ? dk_maxf (left, 0) : 0);
    boxes.top[l] = (int32_t) dk_ceil_small (shows ? dk_maxf (top, 0) : 0);
    boxes.right[l] = (int32_t) (shows ? dk_minf (right, width - 1) : 0);
    boxes.bottom[l] = (int32_t) (shows ? dk_minf (bottom, height - 1) : 0);
    boxes.keys[l] = shows ? ~dk_float_bits (color_z) : 0;
  }
  dk_draw_boxes (a->nearest, (int32_t) (dk_batches_in (a->color.width) * DK_SIMD), &boxes);
}
DK_KERNEL (draw_footprints, Args)

/* Writes the picture, and clears the z-buffer for the next frame. */
DK_DEVICE void
store_nearest (const Args *a, uint32_t batch)
{
  DkPixel start = dk_batch_start (&a->aligned, batch);
  uint32_t *keys = a->nearest + (size_t) batch * DK_SIMD;
  float z[DK_SIMD];

  DK_EACH_OF_BATCH (l) {
    z[l] = dk_bits_float (keys[l] ? ~keys[l] : 0);
    keys[l] = 0;
  }
  dk_depth_store_batch (&a->aligned, start.u, start.v, z);
}
DK_KERNEL (store_nearest, Args)

void
DK_FN (align_depth) (DkStream *stream, DkAlign *state, const DkAlignParams *params)
{
  const DkLens *color = params->color_lens;
  DkLens corners = *params->depth_lens;
  uint32_t n_batches = dk_batches_in (color->width) * color->height;

  /* The pixels of this lens are the corners of the depth picture's pixels. */
  dk_lens_resample (&corners, -0.5, -0.5, 1, 1);
  corners.width++;
  corners.height++;
  DK_FN (ray_table_update) (stream, &state->corners, &corners);
  Args a = {
    .depth = params->depth,
    .aligned = params->aligned,
    .corners = state->corners.rays,
    .color = dk_projector (&state->max_radius_cache, color, params->color_from_depth),
    .step = dk_surface_step (DK_MIN (corners.fx, corners.fy)),
    .max_side_px =
        (float) (MAX_MAGNIFICATION * (1 + DK_MAX (color->fx / corners.fx, color->fy / corners.fy))),
    .nearest = (uint32_t *) dk_scratch_zeroed (stream, &state->nearest,
                                               sizeof (uint32_t) * DK_SIMD * n_batches),
  };
  DkVec3 *offset = &a.color.camera_from_points.translation;
  *offset = dk_scale (*offset, (float) (1 / dk_depth_unit_m (&a.depth, params->depth_scale_m)));

  DK_FOR (stream, draw_footprints, dk_rows (dk_batches_in (a.depth.width) * a.depth.height), &a);
  DK_FOR (stream, store_nearest, dk_rows (n_batches), &a);
}
