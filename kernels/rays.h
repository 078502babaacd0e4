/* The ray through each pixel. A lens's departure from a pinhole is tabulated on the coarsest
 * lattice that interpolates it accurately, so that the table stays in the cache. */
#pragma once

#include "camera.h"
#include "device.h"

DK_BEGIN_DECLS

/* Lattices are never coarser than this, and reach the next multiple of it beyond the picture. */
#define DK_RAYS_MAX_STEP 32

/* Normalised coordinates. NaN where the lens has no ray. */
typedef struct __attribute__ ((aligned (8))) {
  float x, y;
} DkRay;

/* What kernels read. */
typedef struct {
  float cx, cy, inverse_fx, inverse_fy;
  const DkRay *corrections; /* NULL for a pinhole */
  uint32_t columns;
  uint32_t step_log2; /* 0, or 2 and more */
  float inverse_step;
} DkRays;

typedef struct {
  DkRays rays;
  DkLens lens;
  DkScratch memory;
} DkRayTable;

/* Makes @table fit @lens. Only a change costs anything; it waits for the device. */
DK_OPERATOR (ray_table_update, DkRayTable *table, const DkLens *lens);

static inline void
dk_ray_table_clear (DkRayTable *table)
{
  dk_scratch_clear (&table->memory);
  table->lens.width = 0;
}

/* The rays of @n pixels of a row, from column @u. @n is 1, or 4 with @u a multiple of 4. */
DK_INLINE void
dk_rays_along_row (const DkRays *rays, uint32_t u, uint32_t v, int n, DkRay *out)
{
  for (int i = 0; i < n; i++) {
    out[i].x = ((float) (u + i) - rays->cx) * rays->inverse_fx;
    out[i].y = ((float) v - rays->cy) * rays->inverse_fy;
  }
  if (!rays->corrections)
    return;

  uint32_t shift = rays->step_log2, mask = (1u << shift) - 1;
  const DkRay *above = rays->corrections + ((v >> shift) * rays->columns + (u >> shift));
  if (shift == 0) {
    for (int i = 0; i < n; i++) {
      out[i].x += above[i].x;
      out[i].y += above[i].y;
    }
    return;
  }

  DkRay a = above[0], b = above[1], c = above[rays->columns], d = above[rays->columns + 1];
  float down = (float) (v & mask) * rays->inverse_step;
  DkRay left = { fmaf (c.x - a.x, down, a.x), fmaf (c.y - a.y, down, a.y) };
  DkRay right = { fmaf (d.x - b.x, down, b.x), fmaf (d.y - b.y, down, b.y) };
  for (int i = 0; i < n; i++) {
    float across = ((float) (u & mask) + (float) i) * rays->inverse_step;

    out[i].x += fmaf (right.x - left.x, across, left.x);
    out[i].y += fmaf (right.y - left.y, across, left.y);
  }
}

/* In the camera's frame, with z = 1. */
DK_INLINE DkVec3
dk_ray_direction (const DkRays *rays, uint32_t u, uint32_t v)
{
  DkRay ray;

  dk_rays_along_row (rays, u, v, 1, &ray);
  return dk_vec3 (ray.x, ray.y, 1);
}

DK_END_DECLS
