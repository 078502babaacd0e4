/* A calibrated camera: its lens and its pose. Lengths are in metres, and the camera's frame has x
 * right, y down and z forward. */
#pragma once

#include "kernels/core/vector.h"
#include "lens.h"

typedef struct {
  DkLens lens;
  double world_from_camera[16]; /* row-major */
} DkCamera;

DK_INLINE DkPose
dk_pose_from_matrix (const double m[16])
{
  DkPose pose = { .row = { dk_vec3_from_doubles (m), dk_vec3_from_doubles (m + 4),
                           dk_vec3_from_doubles (m + 8) },
                  .translation = dk_vec3 ((float) m[3], (float) m[7], (float) m[11]) };
  return pose;
}

DK_INLINE DkPose
dk_camera_pose (const DkCamera *camera)
{
  return dk_pose_from_matrix (camera->world_from_camera);
}

DK_INLINE bool
dk_same_pose (const DkCamera *a, const DkCamera *b)
{
  bool same = true;

  for (int i = 0; i < 16; i++)
    same = same && a->world_from_camera[i] == b->world_from_camera[i];
  return same;
}

DK_INLINE bool
dk_matrix_is_identity (const double matrix[16])
{
  for (int i = 0; i < 16; i++)
    if (matrix[i] != (i % 5 == 0))
      return false;
  return true;
}
