/* What a point's neighbourhood says about it. */
#pragma once

#include "bvh.h"

DK_BEGIN_DECLS

#define DK_FPFH_BINS 11
#define DK_FPFH_WIDTH (3 * DK_FPFH_BINS)

typedef struct {
  DkBvh index;
  DkScratch memory;
  DkConstants viewpoints;
} DkFeatures;

typedef struct {
  const DkVec3 *positions;
  DkRows points;
  uint32_t k;
  double radius_m;

  /* Normals face a point's own viewpoint, or if the points don't say which that is, the nearest. */
  const DkVec3 *viewpoints; /* on the host; at least one */
  uint32_t n_viewpoints;
  const uint16_t *viewpoint_of;
  const DkVec3 *given_normals; /* for FPFH, if no normals are to be found */

  /* Each group may be NULL. */
  int32_t *neighbors;
  float *distances;
  DkVec3 *normals;
  float *curvatures;
  float *fpfh;
} DkFeaturesParams;

DK_OPERATOR (features, DkFeatures *state, const DkFeaturesParams *params);

static inline void
dk_features_clear (DkFeatures *state)
{
  dk_bvh_clear (&state->index);
  dk_scratch_clear (&state->memory);
  dk_constants_clear (&state->viewpoints);
}

DK_END_DECLS
