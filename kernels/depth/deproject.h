/* Deprojection: turns a depth picture into points. */
#pragma once

#include "kernels/camera/rays.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

typedef struct {
  DkRayTable rays;
  DkScratch marks, scan;
  DkScratch cached_rays; /* only on the CPU */
  DkLens cached_lens;
} DkDeproject;

typedef struct {
  DkImage depth;
  const DkCamera *camera;
  double depth_scale_m;
  double min_depth_m, max_depth_m; /* inclusive */

  /* An organized cloud has a row for each pixel, with NaN for holes. Otherwise the output is the
   * valid pixels in raster order, and counter 0 gets their number. */
  bool organized;
  DkVec3 *positions;
  DkCounters counters;
} DkDeprojectParams;

DK_OPERATOR (deproject, DkDeproject *state, const DkDeprojectParams *params);

static inline void
dk_deproject_clear (DkDeproject *state)
{
  dk_ray_table_clear (&state->rays);
  dk_scratch_clear (&state->marks);
  dk_scratch_clear (&state->cached_rays);
  state->cached_lens.width = 0;
  dk_scratch_clear (&state->scan);
}

DK_END_DECLS
