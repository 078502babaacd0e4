/* Points, directions and rigid motions in float32. */
#pragma once

#include "kernels/backend/base.h"

typedef struct {
  float x, y, z;
} DkVec3;

typedef struct {
  DkVec3 row[3];
  DkVec3 translation;
} DkPose;

DK_INLINE DkVec3
dk_vec3 (float x, float y, float z)
{
  DkVec3 v = { x, y, z };
  return v;
}

DK_INLINE DkVec3
dk_vec3_from_doubles (const double v[3])
{
  return dk_vec3 ((float) v[0], (float) v[1], (float) v[2]);
}

DK_INLINE float
dk_axis (DkVec3 v, int axis)
{
  return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

DK_INLINE DkVec3
dk_add (DkVec3 a, DkVec3 b)
{
  return dk_vec3 (a.x + b.x, a.y + b.y, a.z + b.z);
}

DK_INLINE DkVec3
dk_sub (DkVec3 a, DkVec3 b)
{
  return dk_vec3 (a.x - b.x, a.y - b.y, a.z - b.z);
}

DK_INLINE DkVec3
dk_mul (DkVec3 a, DkVec3 b)
{
  return dk_vec3 (a.x * b.x, a.y * b.y, a.z * b.z);
}

DK_INLINE DkVec3
dk_scale (DkVec3 v, float s)
{
  return dk_vec3 (v.x * s, v.y * s, v.z * s);
}

/* Returns a + b t. */
DK_INLINE DkVec3
dk_advance (DkVec3 a, DkVec3 b, float t)
{
  return dk_vec3 (fmaf (b.x, t, a.x), fmaf (b.y, t, a.y), fmaf (b.z, t, a.z));
}

DK_INLINE DkVec3
dk_mix (DkVec3 a, DkVec3 b, float t)
{
  return dk_advance (a, dk_sub (b, a), t);
}

DK_INLINE float
dk_dot (DkVec3 a, DkVec3 b)
{
  return fmaf (a.x, b.x, fmaf (a.y, b.y, a.z * b.z));
}

DK_INLINE DkVec3
dk_cross (DkVec3 a, DkVec3 b)
{
  return dk_vec3 (a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

DK_INLINE float
dk_length (DkVec3 v)
{
  return sqrtf (dk_dot (v, v));
}

DK_INLINE DkVec3
dk_normalize (DkVec3 v)
{
  return dk_scale (v, 1.0f / dk_length (v));
}

DK_INLINE bool
dk_is_finite (DkVec3 v)
{
  return fabsf (v.x) < INFINITY && fabsf (v.y) < INFINITY && fabsf (v.z) < INFINITY;
}

DK_INLINE bool
dk_all_within (DkVec3 v, DkVec3 low, DkVec3 high)
{
  return v.x >= low.x && v.x < high.x && v.y >= low.y && v.y < high.y && v.z >= low.z &&
         v.z < high.z;
}

DK_INLINE DkVec3
dk_rotate (const DkPose *pose, DkVec3 v)
{
  return dk_vec3 (dk_dot (pose->row[0], v), dk_dot (pose->row[1], v), dk_dot (pose->row[2], v));
}

DK_INLINE DkVec3
dk_transform (const DkPose *pose, DkVec3 point)
{
  return dk_add (dk_rotate (pose, point), pose->translation);
}
