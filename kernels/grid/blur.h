/* A Gaussian blur of a grid, renormalised at the border. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/grid.h"

DK_BEGIN_DECLS

typedef struct {
  DkConstants taps;
  DkScratch between;
} DkBlur;

typedef struct {
  const float *in;
  float *out;
  DkGrid grid;
  double sigma; /* in voxels */
} DkBlurParams;

DK_OPERATOR (blur, DkBlur *state, const DkBlurParams *params);

static inline void
dk_blur_clear (DkBlur *state)
{
  dk_constants_clear (&state->taps);
  dk_scratch_clear (&state->between);
}

DK_END_DECLS
