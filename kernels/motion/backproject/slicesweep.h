/* A grid as slabs, one voxel thick, across the axis that rays run along most. For templates.
 *
 * Lengths are in voxels, and positions are relative to the camera. */
#pragma once

#include "kernels/backend/backend.h"
#include "kernels/core/vector.h"

#define DK_NO_HEADING 6

/* One of the grid's axes, as a camera sees it. */
typedef struct {
  int32_t cell, stride; /* the camera is at cell + fraction */
  int32_t first, size;  /* of the voxels that are added to */
  float fraction;
} DkSliceAxis;

/* Rays run along a, in either direction, and drift along b and c. */
typedef struct {
  DkSliceAxis a, b, c;
  float sign;
  int32_t first_slab, n_slabs;
} DkSliceSweep;

/* The axis that a direction runs along most, times two, plus one if backwards. */
DK_DEVICE int
dk_heading_of (DkVec3 d)
{
  int axis = fabsf (d.x) >= fabsf (d.y) && fabsf (d.x) >= fabsf (d.z) ? 0
             : fabsf (d.y) >= fabsf (d.z)                             ? 1
                                                                      : 2;
  return axis * 2 + (dk_axis (d, axis) < 0);
}

/* @d as (a, b, c), with a positive along the heading. */
DK_DEVICE DkVec3
dk_turn_to_heading (DkVec3 d, int heading)
{
  int a = heading / 2;

  return dk_vec3 (heading & 1 ? -dk_axis (d, a) : dk_axis (d, a), dk_axis (d, (a + 1) % 3),
                  dk_axis (d, (a + 2) % 3));
}

/* Where voxel @index begins on an axis. */
DK_DEVICE float
dk_plane (DkSliceAxis axis, int32_t index)
{
  return (float) (index - axis.cell) - axis.fraction;
}

/* Along the heading. The camera's own slab begins behind it. */
DK_DEVICE float
dk_slice_near (const DkSliceSweep *s, int32_t slab)
{
  return s->sign * dk_plane (s->a, slab + (s->sign < 0));
}

DK_DEVICE float
dk_slice_far (const DkSliceSweep *s, int32_t slab)
{
  return s->sign * dk_plane (s->a, slab + (s->sign > 0));
}

DK_DEVICE int32_t
dk_index_at (DkSliceAxis axis, float slope, float distance)
{
  return axis.cell + (int32_t) floorf (fmaf (slope, distance, axis.fraction));
}

/* In the grid's values; -1 if it isn't added to. */
DK_DEVICE int32_t
dk_slice_voxel (const DkSliceSweep *s, int32_t a, int32_t b, int32_t c)
{
  bool inside = (uint32_t) (b - s->b.first) < (uint32_t) s->b.size &&
                (uint32_t) (c - s->c.first) < (uint32_t) s->c.size;

  return inside ? a * s->a.stride + b * s->b.stride + c * s->c.stride : -1;
}

/* Narrows the slabs to those in which the ray may be among the voxels of @axis. */
DK_DEVICE void
dk_sweep_clip (DkSliceSweep *s, DkSliceAxis axis, float slope)
{
  float per_voxel = s->sign / (fabsf (slope) > 1e-9f ? slope : 1e-9f),
        end = (float) (s->first_slab + s->n_slabs);
  float p = dk_plane (axis, axis.first) * per_voxel,
        q = dk_plane (axis, axis.first + axis.size) * per_voxel;
  float origin = (float) s->a.cell + s->a.fraction, margin = 1 + 1e-6f * fabsf (origin);
  int32_t first = (int32_t) DK_CLAMP (origin + dk_minf (p, q) - margin, (float) s->first_slab, end);

  s->n_slabs =
      (int32_t) DK_CLAMP (origin + dk_maxf (p, q) + margin + 1, (float) first, end) - first;
  s->first_slab = first;
}
