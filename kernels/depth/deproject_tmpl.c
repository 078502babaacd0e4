/* Deprojection of depth pixels along their rays. The arithmetic is here, and each back end has a
 * header with its own way through the pixels. */
#include "deproject.h"
#include "kernels/backend/primitives.h"
#include "kernels/camera/raybatch.h"

#include <float.h>

typedef struct {
  DkImage depth;
  DkRays rays;
  DkPose world_from_camera;
  bool has_pose;
  float unit_m, min_raw, max_raw;
  DkVec3 *positions;
  DkCounters counters;
#ifdef __CUDACC__
  bool aligned; /* a whole quad can be loaded at once */
  uint32_t quads_per_row, n_quads;
  DkMarks valid;
#else
  struct RayPiece *cached_rays; /* null if the rays aren't cached */
  uint32_t *row_starts;
  bool non_temporal;
#endif
} Args;

/* Returns NaN for a hole, a depth outside the limits, or a pixel that has no ray. */
DK_DEVICE float
depth_m (const Args *a, float raw, float ray_x)
{
  return ((raw >= a->min_raw) & (raw <= a->max_raw) & !isnan (ray_x)) ? raw * a->unit_m : NAN;
}

DK_DEVICE DkVec3
point_at (const Args *a, float z, DkRay ray, bool has_pose)
{
  DkVec3 point = dk_vec3 (ray.x * z, ray.y * z, z);

  return has_pose ? dk_transform (&a->world_from_camera, point) : point;
}

/* Each of these headers defines write_points(). */
#ifdef __CUDACC__
#include "deproject_cuda.h"
#else
#include "deproject_cpu.h"
#endif

/* Converts the depth limits to the picture's units. The small tolerance makes a limit that falls on
 * a 16-bit step include that step, however the division rounds. */
static void
set_limits (Args *a, const DkDeprojectParams *params)
{
  if (a->depth.bits == 32) {
    a->min_raw = (float) DK_CLAMP (params->min_depth_m, FLT_MIN, FLT_MAX);
    a->max_raw = (float) DK_MIN (params->max_depth_m, FLT_MAX);
  } else {
    a->min_raw = (float) DK_CLAMP (ceil (params->min_depth_m / params->depth_scale_m * (1 - 1e-9)),
                                   1.0, 65535.0);
    a->max_raw =
        (float) DK_MIN (floor (params->max_depth_m / params->depth_scale_m * (1 + 1e-9)), 65534.0);
  }
}

void
DK_FN (deproject) (DkStream *stream, DkDeproject *state, const DkDeprojectParams *params)
{
  const DkImage *depth = &params->depth;

  DK_FN (ray_table_update) (stream, &state->rays, &params->camera->lens);
  Args a = {
    .depth = *depth,
    .rays = state->rays.rays,
    .world_from_camera = dk_camera_pose (params->camera),
    .has_pose = !dk_matrix_is_identity (params->camera->world_from_camera),
    .unit_m = (float) dk_depth_unit_m (depth, params->depth_scale_m),
    .positions = params->positions,
    .counters = params->counters,
  };

  set_limits (&a, params);
  write_points (stream, state, &a, params->organized);
}
