/* Slice sweep: ray traversal of a grid, one slice at a time. It is for templates.
 *
 * A slice is one voxel thick, and lies across the axis that the rays follow most closely. Lengths
 * are in voxels, and positions are relative to the camera. */
#pragma once

#include "kernels/backend/backend.h"
#include "kernels/core/vector.h"

/* A heading is one of the six directions along the grid's axes. This value is none of them. */
constexpr int DK_NO_HEADING = 6;

/* One of the grid's axes, as a camera sees it. */
typedef struct {
  int32_t cell, stride; /* the camera is at cell + fraction */
  int32_t first, size;  /* of the voxels that are added to */
  float fraction;
} DkSliceAxis;

/* A sweep's rays advance along axis a, in the direction of @sign, and drift along b and c. */
typedef struct {
  DkSliceAxis a, b, c;
  float sign;
  int32_t first_slice, n_slices;
} DkSliceSweep;

/* Returns twice the axis that a direction follows most closely, plus one if it points backwards. */
DK_DEVICE int
dk_heading_of (DkVec3 d)
{
  int axis = fabsf (d.x) >= fabsf (d.y) && fabsf (d.x) >= fabsf (d.z) ? 0
             : fabsf (d.y) >= fabsf (d.z)                             ? 1
                                                                      : 2;
  return axis * 2 + (dk_axis (d, axis) < 0);
}

/* Returns @d as (a, b, c), where a is positive along the heading. */
DK_DEVICE DkVec3
dk_turn_to_heading (DkVec3 d, int heading)
{
  int a = heading / 2;

  return dk_vec3 (heading & 1 ? -dk_axis (d, a) : dk_axis (d, a), dk_axis (d, (a + 1) % 3),
                  dk_axis (d, (a + 2) % 3));
}

/* Returns where voxel @index begins on an axis. */
DK_DEVICE float
dk_plane (DkSliceAxis axis, int32_t index)
{
  return (float) (index - axis.cell) - axis.fraction;
}

/* This and dk_slice_far() return the distances to a slice's faces along the heading. The camera's
 * own slice begins behind it. */
DK_DEVICE float
dk_slice_near (const DkSliceSweep *s, int32_t slice)
{
  return s->sign * dk_plane (s->a, slice + (s->sign < 0));
}

DK_DEVICE float
dk_slice_far (const DkSliceSweep *s, int32_t slice)
{
  return s->sign * dk_plane (s->a, slice + (s->sign > 0));
}

DK_DEVICE int32_t
dk_index_at (DkSliceAxis axis, float slope, float distance)
{
  return axis.cell + (int32_t) floorf (fmaf (slope, distance, axis.fraction));
}

/* Returns a voxel's index in the grid's values, or -1 if it is outside the part that is added
 * to. */
DK_DEVICE int32_t
dk_slice_voxel (const DkSliceSweep *s, int32_t a, int32_t b, int32_t c)
{
  bool inside = (uint32_t) (b - s->b.first) < (uint32_t) s->b.size &&
                (uint32_t) (c - s->c.first) < (uint32_t) s->c.size;

  return inside ? a * s->a.stride + b * s->b.stride + c * s->c.stride : -1;
}

/* Narrows the sweep to the slices in which a ray with this @slope may be among the voxels of
 * @axis. */
DK_DEVICE void
dk_sweep_clip (DkSliceSweep *s, DkSliceAxis axis, float slope)
{
  float per_voxel = s->sign / (fabsf (slope) > 1e-9f ? slope : 1e-9f),
        end = (float) (s->first_slice + s->n_slices);
  float p = dk_plane (axis, axis.first) * per_voxel,
        q = dk_plane (axis, axis.first + axis.size) * per_voxel;
  float origin = (float) s->a.cell + s->a.fraction, margin = 1 + 1e-6f * fabsf (origin);
  int32_t first =
      (int32_t) DK_CLAMP (origin + dk_minf (p, q) - margin, (float) s->first_slice, end);

  s->n_slices =
      (int32_t) DK_CLAMP (origin + dk_maxf (p, q) + margin + 1, (float) first, end) - first;
  s->first_slice = first;
}
