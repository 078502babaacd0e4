/* Depth registration: reprojects a depth picture to what another camera would have measured. */
#pragma once

#include "kernels/camera/projector.h"
#include "kernels/camera/rays.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

typedef struct {
  DkRayTable corners;
  DkMaxRadiusCache max_radius_cache;
  DkScratch nearest; /* zero between frames */
} DkAlign;

typedef struct {
  DkImage depth, aligned; /* in the same units */
  const DkLens *depth_lens, *color_lens;
  const double *color_from_depth;
  double depth_scale_m;
} DkAlignParams;

DK_OPERATOR (align_depth, DkAlign *state, const DkAlignParams *params);

static inline void
dk_align_clear (DkAlign *state)
{
  dk_ray_table_clear (&state->corners);
  dk_scratch_clear (&state->nearest);
}

DK_END_DECLS
