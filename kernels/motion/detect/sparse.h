/* Run-length coding of motion, whose size follows the amount of motion. A run is consecutive
 * weights in a row of a tile.
 *
 * A run costs two bytes, so it bridges gaps of up to two still pixels, and no row of a tile takes
 * more than two bytes over its width. Tiles are listed in strips of 32. Each strip says where its
 * runs and weights begin, so that all strips can be packed and unpacked in parallel. */
#pragma once

#include "detect.h"

DK_BEGIN_DECLS

constexpr int DK_STRIP_TILES = 32;

typedef struct {
  uint32_t index; /* its first tile is DK_STRIP_TILES times this */
  uint32_t tiles; /* a bit for each tile that has runs */
  uint32_t first_run, first_weight;
} DkStrip;

/* A run is 16 bits. From the lowest, 5 give its column in the tile, 5 its row, and 5 its length
 * minus one. The highest, this one, is set in the first run of each tile. */
constexpr uint32_t DK_RUN_OPENS_TILE = 0x8000u;

static_assert (DK_TILE_PIXELS * DK_TILE == DK_RUN_OPENS_TILE,
               "a run's start and length fill 15 bits");

DK_INLINE uint32_t
dk_run_new (uint32_t start, uint32_t length)
{
  return start + (length - 1) * DK_TILE_PIXELS;
}

DK_INLINE uint32_t
dk_run_start (uint32_t run)
{
  return run % DK_TILE_PIXELS;
}

DK_INLINE uint32_t
dk_run_length (uint32_t run)
{
  return run / DK_TILE_PIXELS % DK_TILE + 1;
}

typedef struct {
  DkMotionStatus motion;
  uint32_t mask_id; /* 0 if there is no mask */
} DkSparseStatus;

typedef struct {
  uint32_t width, height;
  uint32_t n_strips, n_runs, n_weights;
  DkSparseStatus *status;
  DkStrip *strips;
  uint16_t *runs;
  uint8_t *weights;
} DkSparse;

/* Returns counts that no motion in a picture of this size exceeds, with no memory yet. */
DkSparse dk_sparse_bound (uint32_t width, uint32_t height);

/* Validates arrays in host memory, which needn't be aligned. Returns what is wrong with them, or
 * null if they are safe to unpack. */
[[nodiscard]] const char *dk_sparse_fault (const DkSparse *sparse);

enum {
  DK_SPARSE_STRIPS,
  DK_SPARSE_RUNS,
  DK_SPARSE_WEIGHTS,
  DK_SPARSE_CHANGED, /* pixels */
  DK_SPARSE_COUNTERS
};

typedef struct {
  DkDetector detector;
  DkScratch strips;
} DkSparseDetector;

typedef struct {
  DkDetectParams detect;
  DkImage picture;
  uint32_t mask_id;
  DkSparse output; /* with memory for the counts of dk_sparse_bound() */
  DkCounters counters;
} DkSparseParams;

DK_OPERATOR (detect_sparse, DkSparseDetector *state, const DkSparseParams *params);
/* This replaces detect(): it gives @detector the motion that another one found. @sparse must be in
 * device memory, and must have passed dk_sparse_fault(). */
DK_OPERATOR (unpack_sparse, DkDetector *detector, const DkSparse *sparse, uint32_t *total_changed);

static inline void
dk_sparse_detector_clear (DkSparseDetector *state)
{
  dk_detector_clear (&state->detector);
  dk_scratch_clear (&state->strips);
}

DK_END_DECLS
