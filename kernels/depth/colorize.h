/* Colours points from a camera's picture, with an occlusion test. A point that the camera can't see
 * gets 0. */
#pragma once

#include "kernels/camera/projector.h"
#include "kernels/camera/rays.h"
#include "kernels/core/image.h"
#include "kernels/core/picture.h"

DK_BEGIN_DECLS

typedef struct {
  DkRayTable rays;
  DkMaxRadiusCache max_radius_cache;
  DkScratch nearest, density;
  uint32_t epoch;
} DkColorize;

typedef struct {
  DkPicture picture;
  const DkLens *lens;
  const double *camera_from_points;

  /* If the points are the pixels of a depth camera, this is that camera, with its pose in the
   * points' frame. Otherwise it is null. */
  const DkCamera *depth_camera;
  /* The input is either @positions, or the depth camera's own picture. */
  const DkVec3 *positions;
  DkRows points;
  DkImage depth;
  double depth_scale_m;

  uint32_t *colors;       /* RGBA, in rows as long as the depth's */
  bool nothing_is_hidden; /* The points were measured from where the camera is. */
} DkColorizeParams;

DK_OPERATOR (colorize, DkColorize *state, const DkColorizeParams *params);

static inline void
dk_colorize_clear (DkColorize *state)
{
  dk_ray_table_clear (&state->rays);
  dk_scratch_clear (&state->nearest);
  dk_scratch_clear (&state->density);
}

DK_END_DECLS
