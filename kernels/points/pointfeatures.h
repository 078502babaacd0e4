/* Local point features: nearest neighbours, normals, curvature and FPFH descriptors. */
#pragma once

#include "bvh.h"

DK_BEGIN_DECLS

constexpr int DK_FPFH_BINS = 11;
constexpr int DK_FPFH_WIDTH = 3 * DK_FPFH_BINS;

typedef struct {
  DkBvh bvh;
  DkScratch memory;
  DkConstants viewpoints;
} DkFeatures;

typedef struct {
  const DkVec3 *positions;
  DkRows points;
  uint32_t k;
  double radius_m;
  bool excludes_self; /* as in DkSearch */
  DkFarPoints *far;   /* may be null */

  /* A normal faces its point's own viewpoint. If @viewpoint_of doesn't name one, it faces the
   * nearest. */
  const DkVec3 *viewpoints; /* on the host; at least one */
  uint32_t n_viewpoints;
  const uint16_t *viewpoint_of;
  const DkVec3 *given_normals; /* for FPFH, if no normals are to be found; of any length */

  /* The outputs come in three groups, each of which may be null: neighbours and distances, normals
   * and curvatures, and FPFH. */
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
  dk_bvh_clear (&state->bvh);
  dk_scratch_clear (&state->memory);
  dk_constants_clear (&state->viewpoints);
}

DK_END_DECLS
