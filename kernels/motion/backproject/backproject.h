/* Back-projection: adds each pixel's weight to every voxel that its ray crosses. */
#pragma once

#include "kernels/core/grid.h"
#include "kernels/motion/view.h"

DK_BEGIN_DECLS

typedef struct {
  DkConstants cameras;
  DkScratch tasks;
} DkBackproject;

typedef struct {
  const DkView *views;
  uint32_t n_views;
  DkGrid grid;
  double attenuation; /* a ray adds weight / (1 + attenuation * metres to the voxel) */
  float *values;      /* overwritten */
} DkBackprojectParams;

DK_OPERATOR (backproject, DkBackproject *state, const DkBackprojectParams *params);

static inline void
dk_backproject_clear (DkBackproject *state)
{
  dk_constants_clear (&state->cameras);
  dk_scratch_clear (&state->tasks);
}

DK_END_DECLS
