/* Rays and projections for a SIMD batch of pixels or points. It is for templates. */
#pragma once

#include "kernels/core/batch.h"
#include "projector.h"
#include "rays.h"

/* The rays of a batch. The extra element is for the ray of the pixel after it. */
typedef struct {
  float x[DK_SIMD + 1], y[DK_SIMD + 1];
} DkRayBatch;

DK_DEVICE void
dk_batch_set_ray (DkRayBatch *batch, size_t l, DkRay ray)
{
  batch->x[l] = ray.x;
  batch->y[l] = ray.y;
}

/* The coordinates are cast to int32_t first, because vectors convert only signed integers
 * quickly. */
DK_DEVICE DkRay
dk_batch_pinhole_ray (const DkRays *rays, uint32_t u, uint32_t v)
{
  return dk_pinhole_ray (rays, (float) (int32_t) u, (float) (int32_t) v);
}

/* Interpolates the rays of a batch that spans @n_cells cells of the ray table's lattice. */
DK_DEVICE void
dk_rays_across_cells (const DkRays *rays, uint32_t u, uint32_t v, uint32_t n_cells, DkRayBatch *out)
{
  DkRay sides[DK_SIMD / 4 + 2];

  for (uint32_t i = 0; i <= n_cells; i++)
    sides[i] = dk_rays_below (rays, dk_rays_node (rays, u, v) + i, v);
  DK_EACH_OF_BATCH (l) {
    DkRay left = sides[0], right = sides[1];

    for (uint32_t i = 1; i < n_cells; i++) {
      bool reached = l >= i * DK_SIMD / n_cells;
      DkRay near = sides[i], far = sides[i + 1];

      left.x = reached ? near.x : left.x;
      left.y = reached ? near.y : left.y;
      right.x = reached ? far.x : right.x;
      right.y = reached ? far.y : right.y;
    }
    dk_batch_set_ray (
        out, l,
        dk_ray_add (dk_batch_pinhole_ray (rays, u + l, v),
                    dk_rays_between (rays, left, right,
                                     (float) (int32_t) dk_rays_into_cell (rays, u + l))));
  }
}

/* Does dk_rays_along_row() for a batch. @u must be a multiple of DK_SIMD. */
DK_DEVICE void
dk_rays_of_batch (const DkRays *rays, uint32_t u, uint32_t v, DkRayBatch *out)
{
  if (!rays->corrections) {
    DK_EACH_OF_BATCH (l)
      dk_batch_set_ray (out, l, dk_batch_pinhole_ray (rays, u + l, v));
  } else if (rays->step_log2 == 0) {
    DK_EACH_OF_BATCH (l)
      dk_batch_set_ray (
          out, l, dk_ray_add (dk_batch_pinhole_ray (rays, u + l, v), dk_rays_node (rays, u, v)[l]));
  } else if (DK_SIMD >> rays->step_log2 == 4) {
    dk_rays_across_cells (rays, u, v, DK_SIMD > 1 ? 4 : 1, out);
  } else if (DK_SIMD >> rays->step_log2 == 2) {
    dk_rays_across_cells (rays, u, v, DK_SIMD > 1 ? 2 : 1, out);
  } else {
    dk_rays_across_cells (rays, u, v, 1, out);
  }
}

/* When @kind is a constant, the branches on it fold away and the loop can use vectors. */
DK_DEVICE void
dk_project_batch_with (const DkProjector *p, DkDistortionKind kind, const DkVec3Batch *points,
                       DkVec3Batch *pixels, uint32_t visible[DK_SIMD])
{
  DkProjector known = *p;

  known.distortion.kind = kind;
  DK_EACH_OF_BATCH (l) {
    DkVec3 pixel;

    visible[l] &= dk_project (&known, dk_batch_get (points, l), &pixel);
    dk_batch_set (pixels, l, pixel);
  }
}

/* Does dk_project() for a batch, and clears @visible where that returns false. */
DK_DEVICE void
dk_project_batch (const DkProjector *p, const DkVec3Batch *points, DkVec3Batch *pixels,
                  uint32_t visible[DK_SIMD])
{
  DkDistortionKind kind = p->distortion.kind;

  if (DK_SIMD > 1 && kind == DK_DISTORTION_NONE)
    dk_project_batch_with (p, DK_DISTORTION_NONE, points, pixels, visible);
  else if (DK_SIMD > 1 && kind == DK_DISTORTION_RATIONAL)
    dk_project_batch_with (p, DK_DISTORTION_RATIONAL, points, pixels, visible);
  else if (DK_SIMD > 1 && kind == DK_DISTORTION_RADIAL_FIRST)
    dk_project_batch_with (p, DK_DISTORTION_RADIAL_FIRST, points, pixels, visible);
  else
    dk_project_batch_with (p, kind, points, pixels, visible);
}
