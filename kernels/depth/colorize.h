/* The colours that a camera sees points in. What it can't see gets 0. */
#pragma once

#include "kernels/camera/projector.h"
#include "kernels/camera/rays.h"
#include "kernels/core/image.h"
#include "kernels/core/picture.h"

DK_BEGIN_DECLS

typedef struct {
  DkRayTable rays;
  DkFold fold;
  DkScratch nearest, survey;
  uint32_t epoch;
} DkColorize;

typedef struct {
  DkPicture picture;
  const DkLens *lens;
  const double *camera_from_points;

  /* The depth camera that has a pixel for each of the points, in their frame; or NULL. */
  const DkCamera *scanner;
  /* Either points, or the scanner's own picture. */
  const DkVec3 *positions;
  DkRows points;
  DkImage depth;
  double depth_scale_m;

  uint32_t *colors; /* RGBA, in rows as long as the depth's */
} DkColorizeParams;

DK_OPERATOR (colorize, DkColorize *state, const DkColorizeParams *params);

static inline void
dk_colorize_clear (DkColorize *state)
{
  dk_ray_table_clear (&state->rays);
  dk_scratch_clear (&state->nearest);
  dk_scratch_clear (&state->survey);
}

DK_END_DECLS
