/* The range and the histogram of a grid's finite values. */
#pragma once

#include "kernels/backend/device.h"

DK_BEGIN_DECLS

constexpr int DK_MAX_BINS = 4000;

/* The result is an array of words with these indices. */
enum {
  DK_GRID_MINIMUM, /* the bits of a float; NaN if no value is finite */
  DK_GRID_MAXIMUM,
  DK_GRID_OCCUPIED, /* finite values that aren't 0 */
  DK_GRID_ZEROS,
  /* The counts of the bins start here. The bins are equally wide and span the minimum to the
   * maximum, which is in the last one. */
  DK_GRID_BINS,
};

typedef struct {
  const float *values;
  uint32_t n_values, n_bins;
  uint32_t *result; /* in pinned memory */
} DkGridStatsParams;

DK_OPERATOR (grid_stats, DkScratch *state, const DkGridStatsParams *params);

DK_END_DECLS
