/* Rays and projections for a SIMD batch of pixels or points. It is for templates. */
#pragma once

#include "kernels/core/batch.h"
#include "projector.h"
#include "rays.h"

/* With room for the ray after them. */
typedef struct {
  float x[DK_SIMD + 1], y[DK_SIMD + 1];
} DkRayRun;

DK_DEVICE void
dk_run_set_ray (DkRayRun *run, size_t l, DkRay ray)
{
  run->x[l] = ray.x;
  run->y[l] = ray.y;
}

/* Only signed numbers are quick to convert in vectors. */
DK_DEVICE DkRay
dk_run_pinhole_ray (const DkRays *rays, uint32_t u, uint32_t v)
{
  return dk_pinhole_ray (rays, (float) (int32_t) u, (float) (int32_t) v);
}

/* For a run that lies in so many cells of the lattice. */
DK_DEVICE void
dk_rays_across_cells (const DkRays *rays, uint32_t u, uint32_t v, uint32_t n_cells, DkRayRun *out)
{
  DkRay sides[DK_SIMD / 4 + 2];

  for (uint32_t i = 0; i <= n_cells; i++)
    sides[i] = dk_rays_below (rays, dk_rays_node (rays, u, v) + i, v);
  DK_EACH_OF_RUN (l) {
    DkRay left = sides[0], right = sides[1];

    for (uint32_t i = 1; i < n_cells; i++) {
      bool reached = l >= i * DK_SIMD / n_cells;
      DkRay near = sides[i], far = sides[i + 1];

      left.x = reached ? near.x : left.x;
      left.y = reached ? near.y : left.y;
      right.x = reached ? far.x : right.x;
      right.y = reached ? far.y : right.y;
    }
    dk_run_set_ray (
        out, l,
        dk_ray_add (dk_run_pinhole_ray (rays, u + l, v),
                    dk_rays_between (rays, left, right,
                                     (float) (int32_t) dk_rays_into_cell (rays, u + l))));
  }
}

/* dk_rays_along_row(), with @u a multiple of DK_SIMD. */
DK_DEVICE void
dk_rays_of_run (const DkRays *rays, uint32_t u, uint32_t v, DkRayRun *out)
{
  if (!rays->corrections) {
    DK_EACH_OF_RUN (l)
      dk_run_set_ray (out, l, dk_run_pinhole_ray (rays, u + l, v));
  } else if (rays->step_log2 == 0) {
    DK_EACH_OF_RUN (l)
      dk_run_set_ray (
          out, l, dk_ray_add (dk_run_pinhole_ray (rays, u + l, v), dk_rays_node (rays, u, v)[l]));
  } else if (DK_SIMD >> rays->step_log2 == 4) {
    dk_rays_across_cells (rays, u, v, DK_SIMD > 1 ? 4 : 1, out);
  } else if (DK_SIMD >> rays->step_log2 == 2) {
    dk_rays_across_cells (rays, u, v, DK_SIMD > 1 ? 2 : 1, out);
  } else {
    dk_rays_across_cells (rays, u, v, 1, out);
  }
}

DK_DEVICE void
dk_project_run_with (const DkProjector *p, DkBend bend, const DkVec3Run *points, DkVec3Run *pixels,
                     uint32_t seen[DK_SIMD])
{
  DkProjector known = *p;

  known.distortion.bend = bend;
  DK_EACH_OF_RUN (l) {
    DkVec3 pixel;

    seen[l] &= dk_project (&known, dk_run_get (points, l), &pixel);
    dk_run_set (pixels, l, pixel);
  }
}

/* dk_project(), which clears @seen where it is false. */
DK_DEVICE void
dk_project_run (const DkProjector *p, const DkVec3Run *points, DkVec3Run *pixels,
                uint32_t seen[DK_SIMD])
{
  DkBend bend = p->distortion.bend;

  if (DK_SIMD > 1 && bend == DK_BEND_NONE)
    dk_project_run_with (p, DK_BEND_NONE, points, pixels, seen);
  else if (DK_SIMD > 1 && bend == DK_BEND_RATIONAL)
    dk_project_run_with (p, DK_BEND_RATIONAL, points, pixels, seen);
  else if (DK_SIMD > 1 && bend == DK_BEND_RADIAL_FIRST)
    dk_project_run_with (p, DK_BEND_RADIAL_FIRST, points, pixels, seen);
  else
    dk_project_run_with (p, bend, points, pixels, seen);
}
