/* Ray tables, which give the undistorted ray through each pixel. A lens's departure from a pinhole
 * is tabulated on the coarsest lattice that interpolates it accurately, so that the table stays in
 * the cache. */
#pragma once

#include "camera.h"
#include "kernels/backend/device.h"

DK_BEGIN_DECLS

/* A lattice's cells are at most this many pixels wide. The lattice extends to the next multiple of
 * this beyond the picture. */
constexpr int DK_RAYS_MAX_STEP = 32;

/* A ray in normalised coordinates. They are NaN where the lens has no ray. */
typedef struct {
  alignas (8) float x;
  float y;
} DkRay;

/* The part of a ray table that kernels read. */
typedef struct {
  float cx, cy, inverse_fx, inverse_fy;
  const DkRay *corrections; /* null for a pinhole */
  uint32_t columns;
  uint32_t step_log2; /* of a cell's width in pixels; never 1 */
  float inverse_step;
} DkRays;

typedef struct {
  DkRays rays;
  DkLens lens;
  DkScratch memory;
} DkRayTable;

/* Makes @table fit @lens. It does nothing unless the lens has changed, and then it waits for the
 * device. */
DK_OPERATOR (ray_table_update, DkRayTable *table, const DkLens *lens);

static inline void
dk_ray_table_clear (DkRayTable *table)
{
  dk_scratch_clear (&table->memory);
  table->lens.width = 0;
}

DK_INLINE DkRay
dk_pinhole_ray (const DkRays *rays, float u, float v)
{
  DkRay ray = { (u - rays->cx) * rays->inverse_fx, (v - rays->cy) * rays->inverse_fy };

  return ray;
}

DK_INLINE DkRay
dk_ray_add (DkRay a, DkRay b)
{
  DkRay sum = { a.x + b.x, a.y + b.y };

  return sum;
}

/* Interpolates between the corrections at the two ends of a lattice cell, @pixels from the
 * first. */
DK_INLINE DkRay
dk_rays_between (const DkRays *rays, DkRay from, DkRay to, float pixels)
{
  float share = pixels * rays->inverse_step;
  DkRay between = { fmaf (to.x - from.x, share, from.x), fmaf (to.y - from.y, share, from.y) };

  return between;
}

/* Returns the correction at the top left of a pixel's cell. */
DK_INLINE const DkRay *
dk_rays_node (const DkRays *rays, uint32_t u, uint32_t v)
{
  return rays->corrections + ((v >> rays->step_log2) * rays->columns + (u >> rays->step_log2));
}

/* Returns how many pixels a column or a row is into its cell. */
DK_INLINE uint32_t
dk_rays_into_cell (const DkRays *rays, uint32_t at)
{
  return at & ((1u << rays->step_log2) - 1);
}

/* Interpolates the correction where row @v passes below @node. */
DK_INLINE DkRay
dk_rays_below (const DkRays *rays, const DkRay *node, uint32_t v)
{
  return dk_rays_between (rays, node[0], node[rays->columns], (float) dk_rays_into_cell (rays, v));
}

/* Finds the rays of @n pixels of a row, from column @u. @n must be 1, or 4 with @u a multiple of
 * 4. */
DK_INLINE void
dk_rays_along_row (const DkRays *rays, uint32_t u, uint32_t v, int n, DkRay *out)
{
  for (int i = 0; i < n; i++)
    out[i] = dk_pinhole_ray (rays, (float) (u + i), (float) v);
  if (!rays->corrections)
    return;

  const DkRay *node = dk_rays_node (rays, u, v);
  if (rays->step_log2 == 0) {
    for (int i = 0; i < n; i++)
      out[i] = dk_ray_add (out[i], node[i]);
    return;
  }

  DkRay left = dk_rays_below (rays, node, v), right = dk_rays_below (rays, node + 1, v);
  for (int i = 0; i < n; i++)
    out[i] = dk_ray_add (out[i], dk_rays_between (rays, left, right,
                                                  (float) dk_rays_into_cell (rays, u) + (float) i));
}

/* Returns a pixel's ray in the camera's frame, with z = 1. */
DK_INLINE DkVec3
dk_ray_direction (const DkRays *rays, uint32_t u, uint32_t v)
{
  DkRay ray;

  dk_rays_along_row (rays, u, v, 1, &ray);
  return dk_vec3 (ray.x, ray.y, 1);
}

DK_END_DECLS
