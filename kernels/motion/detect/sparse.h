/* Motion in a form whose size follows it: runs of weights along the rows of tiles.
 *
 * A run costs two bytes, so it bridges gaps of up to two still pixels, and no row of a tile takes
 * more than two bytes over its width. Tiles are listed in strips of 32, and each strip says where
 * its runs and weights begin, so that all can be packed and unpacked at once. */
#pragma once

#include "detect.h"

DK_BEGIN_DECLS

#define DK_STRIP_TILES 32

typedef struct {
  uint32_t index; /* its first tile is DK_STRIP_TILES times this */
  uint32_t tiles; /* a bit for each that has runs */
  uint32_t first_run, first_weight;
} DkStrip;

/* From the lowest bit of a run: 5 for its column in the tile, 5 for its row, 5 for its length less
 * one, and this in the first run of each tile. */
#define DK_RUN_OPENS_TILE 0x8000u

DK_INLINE uint32_t
dk_run_new (uint32_t start, uint32_t length)
{
  return start + (length - 1) * DK_TILE_PIXELS;
}

DK_INLINE uint32_t
dk_batch_start (uint32_t run)
{
  return run % DK_TILE_PIXELS;
}

DK_INLINE uint32_t
dk_batch_length (uint32_t run)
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

/* With no memory yet, and counts that no motion in such a picture exceeds. */
DkSparse dk_sparse_bound (uint32_t width, uint32_t height);

/* Of arrays in host memory, aligned or not. Returns what is wrong with them, or NULL if they are
 * safe to unpack. */
const char *dk_sparse_fault (const DkSparse *sparse);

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
  DkSparse output; /* with room for the bound */
  DkCounters counters;
} DkSparseParams;

DK_OPERATOR (detect_sparse, DkSparseDetector *state, const DkSparseParams *params);
/* In place of detect(): gives @detector the motion that another one found. @sparse is on the
 * device, and has no fault. */
DK_OPERATOR (unpack_sparse, DkDetector *detector, const DkSparse *sparse, uint32_t *total_changed);

static inline void
dk_sparse_detector_clear (DkSparseDetector *state)
{
  dk_detector_clear (&state->detector);
  dk_scratch_clear (&state->strips);
}

DK_END_DECLS
