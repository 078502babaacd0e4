/* Point cloud filters: a rigid transform, a crop, and radius and statistical outlier removal, in
 * that order. */
#pragma once

#include "bvh.h"
#include "kernels/core/neighborlists.h"

DK_BEGIN_DECLS

typedef struct {
  DkBvh bvh;
  DkScratch memory, scan;
} DkPointFilter;

typedef struct {
  DkRowCopy copy;  /* column 0 is the positions */
  bool keeps_rows; /* a point that isn't kept becomes NaN, and isn't left out */
  /* Unless their input is null, these are renumbered, which replaces any copy of them. */
  DkNeighborLists neighbors;

  bool moves;
  DkPose motion;
  int normal_column; /* or -1 */

  bool crops, inverts;
  DkVec3 min, max; /* min <= p < max */

  /* Radius outlier removal, unless the radius is 0: a point needs @min_neighbors others within
   * it. */
  double radius_m;
  uint32_t min_neighbors;
  /* Statistical outlier removal, unless @mean_k is 0: a point's mean distance to that many nearest
   * others may be at most @max_deviations standard deviations above the cloud's mean. */
  uint32_t mean_k;
  double max_deviations;
  DkFarPoints *far; /* may be null; either search removes such points */
} DkPointFilterParams;

DK_OPERATOR (filter_points, DkPointFilter *state, const DkPointFilterParams *params);

static inline void
dk_point_filter_clear (DkPointFilter *state)
{
  dk_bvh_clear (&state->bvh);
  dk_scratch_clear (&state->memory);
  dk_scratch_clear (&state->scan);
}

DK_END_DECLS
