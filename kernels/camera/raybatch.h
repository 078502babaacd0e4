/* Work on runs of DK_SIMD neighbouring pixels or points. For templates.
 *
 * The C compiler uses vectors only in a loop that does the same to every item. So whatever depends
 * on a picture's format or a lens's model is decided here, once for a run. */
#pragma once

#include "kernels/backend/backend.h"
#include "projector.h"
#include "rays.h"

typedef struct {
  uint32_t u, v;
} DkPixel;

DK_INLINE uint32_t
dk_runs_in (uint32_t n)
{
  return DK_DIV_UP (n, DK_SIMD);
}

/* Where a run begins, if each row is cut into runs. */
DK_DEVICE DkPixel
dk_run_start (const DkImage *image, uint32_t run)
{
  DkPixel start = { run % dk_runs_in (image->width) * DK_SIMD, run / dk_runs_in (image->width) };

  return start;
}

/* How many items of the run from @first are among @n, as the first is. */
DK_DEVICE uint32_t
dk_run_length (uint32_t first, uint32_t n)
{
  return DK_SIMD == 1 ? 1 : DK_MIN (DK_SIMD, n - first);
}

/* Copies the first @n items of a run. A whole one takes no call. */
DK_DEVICE void
dk_run_copy (void *to, const void *from, uint32_t n, size_t item_bytes)
{
  if (n == DK_SIMD)
    memcpy (to, from, DK_SIMD * item_bytes);
  else
    memcpy (to, from, n * item_bytes);
}

/* dk_depth_load() from a pixel of the picture on. What lies past the row's end is a hole. */
DK_DEVICE void
dk_depth_load_run (const DkImage *image, uint32_t u, uint32_t v, float z[DK_SIMD])
{
  uint32_t n = dk_run_length (u, image->width);

  if (DK_SIMD > 1 && n == DK_SIMD && image->bits == 16) {
    const uint8_t *from = dk_image_at (image, u, v);

    DK_EACH_OF_RUN (l) {
      uint16_t steps;

      memcpy (&steps, from + l * sizeof steps, sizeof steps);
      z[l] = dk_depth_of_steps (dk_depth_byte_order (image, steps));
    }
  } else if (DK_SIMD > 1 && n == DK_SIMD) {
    memcpy (z, dk_image_at (image, u, v), DK_SIMD * sizeof *z);
    DK_EACH_OF_RUN (l)
      z[l] = dk_depth_of_metres (z[l]);
  } else {
    DK_EACH_OF_RUN (l)
      z[l] = l < n ? dk_depth_load (image, u + l, v) : 0;
  }
}

DK_DEVICE void
dk_depth_store_run (const DkImage *image, uint32_t u, uint32_t v, const float z[DK_SIMD])
{
  uint32_t n = dk_run_length (u, image->width);
  uint16_t steps[DK_SIMD];

  if (DK_SIMD == 1) {
    dk_depth_store (image, u, v, z[0]);
  } else if (image->bits == 32) {
    dk_run_copy (dk_image_at (image, u, v), z, n, sizeof *z);
  } else {
    DK_EACH_OF_RUN (l)
      steps[l] = dk_depth_byte_order (image, dk_depth_to_steps (z[l]));
    dk_run_copy (dk_image_at (image, u, v), steps, n, sizeof *steps);
  }
}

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

typedef struct {
  float x[DK_SIMD], y[DK_SIMD], z[DK_SIMD];
} DkVec3Run;

DK_DEVICE DkVec3
dk_run_get (const DkVec3Run *run, uint32_t l)
{
  return dk_vec3 (run->x[l], run->y[l], run->z[l]);
}

DK_DEVICE void
dk_run_set (DkVec3Run *run, uint32_t l, DkVec3 value)
{
  run->x[l] = value.x;
  run->y[l] = value.y;
  run->z[l] = value.z;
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

/* Boxes of cells, with their first and last columns and rows. One whose key is 0 isn't drawn. */
typedef struct {
  int32_t left[DK_SIMD], right[DK_SIMD], top[DK_SIMD], bottom[DK_SIMD];
  uint32_t keys[DK_SIMD];
} DkBoxRun;

/* Raises the cells in each box to its key. Nothing else in the kernel may touch the @cells. */
#ifdef __CUDACC__
DK_DEVICE void
dk_draw_boxes (uint32_t *cells, int32_t columns, const DkBoxRun *boxes)
{
  if (boxes->keys[0])
    for (int32_t y = boxes->top[0]; y <= boxes->bottom[0]; y++)
      for (int32_t x = boxes->left[0]; x <= boxes->right[0]; x++)
        dk_atomic_max (&cells[y * columns + x], boxes->keys[0]);
}
#else
void dk_draw_boxes (uint32_t *cells, int32_t columns, const DkBoxRun *boxes);
#endif
