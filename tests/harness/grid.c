/* Checks of the operators on dense grids. */
#include "inputs.h"
#include "kernels/grid/blur.h"
#include "kernels/grid/gridstats.h"
#include "kernels/grid/peaks.h"

/* Each grid gets so many combinations of parameters. */
static constexpr int ROUNDS = 3;

void
check_blur (Harness *h)
{
  DkBlur *state = new_state (h, DkBlur, dk_blur_clear);

  for (int round = 0; round < ROUNDS; round++) {
    for (Grid grid = {}; next_grid (h, &grid);) {
      DkBlurParams params = { .in = grid.values,
                              .out = output (h, "blurred", DK_F32, 1, dk_rows (grid.n_values)),
                              .grid = grid.grid,
                              .sigma = choose (h, "sigma", 0.01, 0.3, 0.6, 1, 1.5, 4, 100) };

      DK_CALL (blur, h->stream, state, &params);
      check_frame (h);
    }
  }
}

void
check_grid_stats (Harness *h)
{
  DkScratch *state = new_state (h, DkScratch, dk_scratch_clear);

  for (int round = 0; round < ROUNDS; round++) {
    for (Grid grid = {}; next_grid (h, &grid);) {
      DkGridStatsParams params = { .values = grid.values,
                                   .n_values = grid.n_values,
                                   .n_bins = choose (h, "bins", 1, 2, 32, 257, DK_MAX_BINS) };

      params.result = pinned_output (h, "result", DK_GRID_BINS + params.n_bins);
      DK_CALL (grid_stats, h->stream, state, &params);
      check_frame (h);
    }
  }
}

void
check_peaks (Harness *h)
{
  DkPeaks *state = new_state (h, DkPeaks, dk_peaks_clear);

  for (int round = 0; round < ROUNDS; round++) {
    for (Grid grid = {}; next_grid (h, &grid);) {
      DkPeaksParams params = {
        .values = grid.values,
        .grid = grid.grid,
        .threshold = choose (h, "threshold", -G_MAXFLOAT, 0, 0, 1),
        .min_distance_m = choose (h, "min distance", 0, 0, 0.25, 0.6, 1e12),
        .max_peaks = choose (h, "max peaks", 1, 33, 1024, 1 << 16),
        .counters = output_counters (h, DK_PEAKS_DROPPED + 1),
      };
      DkRows found = { .bound = params.max_peaks,
                       .count = params.counters.device + DK_PEAKS_FOUND };

      params.positions = output (h, "positions", DK_F32, 3, found);
      params.peak_values = output (h, "peak_values", DK_F32, 1, found);
      DK_CALL (peaks, h->stream, state, &params);
      check_frame (h);
    }
  }
}
