/* Peak detection: the local maxima of a grid, strongest first, with non-maximum suppression. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/grid.h"
#include "kernels/core/vector.h"

DK_BEGIN_DECLS

typedef struct {
  DkScratch marks, memory, sort;
  uint32_t capacity; /* how many local maxima that memory holds */
} DkPeaks;

enum {
  DK_PEAKS_FOUND,
  DK_PEAKS_DROPPED,
};

typedef struct {
  const float *values;
  DkGrid grid;
  double threshold;      /* a peak exceeds it */
  double min_distance_m; /* from every stronger peak that is kept */
  uint32_t max_peaks;
  DkVec3 *positions;
  float *peak_values;
  DkCounters counters;
} DkPeaksParams;

/* This waits for the device once, or twice when its memory has to grow. */
DK_OPERATOR (peaks, DkPeaks *state, const DkPeaksParams *params);

static inline void
dk_peaks_clear (DkPeaks *state)
{
  dk_scratch_clear (&state->marks);
  dk_scratch_clear (&state->memory);
  dk_scratch_clear (&state->sort);
  state->capacity = 0;
}

DK_END_DECLS
