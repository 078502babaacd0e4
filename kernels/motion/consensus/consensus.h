/* Multi-view voting: scores the voxels in which enough cameras see motion. */
#pragma once

#include "kernels/core/grid.h"
#include "kernels/motion/view.h"

DK_BEGIN_DECLS

constexpr int DK_MAX_VIEWS = 1024;

typedef struct {
  DkConstants projections;
  DkScratch memory;
} DkConsensus;

typedef struct {
  const DkView *views;
  uint32_t n_views;
  DkGrid grid;
  uint32_t min_cameras; /* 0: it depends on how many cameras watch the voxel */
  /* This turns on data association, which removes ghosts and centres the score on each target. */
  bool associate;
  float *values;      /* overwritten, from 0 to 1 */
  uint32_t *counters; /* of the views */
} DkConsensusParams;

DK_OPERATOR (consensus, DkConsensus *state, const DkConsensusParams *params);
/* In place of a score, this gives the number of cameras that watch a voxel, or 0 if they are too
 * few. */
DK_OPERATOR (coverage, DkConsensus *state, const DkConsensusParams *params);

static inline void
dk_consensus_clear (DkConsensus *state)
{
  dk_constants_clear (&state->projections);
  dk_scratch_clear (&state->memory);
}

DK_END_DECLS
