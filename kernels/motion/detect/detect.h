/* Pictures to motion: an 8-bit weight for each pixel. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

#define DK_TILE 32
#define DK_TILE_PIXELS (DK_TILE * DK_TILE)

typedef struct {
  uint32_t blind;       /* the detector had nothing to compare this picture with */
  uint32_t noise_floor; /* weights a little above it may be chance; 0 if the threshold was given */
} DkMotionStatus;

/* Weights, in square tiles so that still parts of a picture cost nothing further. */
typedef struct {
  uint32_t width, height;
  uint32_t tiles_x, n_tiles;
  uint16_t *changed; /* pixels of each tile with a weight; where 0, the weights are undefined */
  uint8_t *weights;  /* tile after tile, each row by row; 0 beyond the picture */
  /* A bit for each pixel that is watched, in the same order; or NULL for all. */
  const uint16_t *mask;
  const DkMotionStatus *status;
} DkMotion;

/* With no memory yet. */
static inline DkMotion
dk_motion_sized (uint32_t width, uint32_t height)
{
  uint32_t tiles_x = DK_DIV_UP (width, DK_TILE);
  DkMotion motion = { width, height, tiles_x, tiles_x * DK_DIV_UP (height, DK_TILE) };

  return motion;
}

DK_INLINE size_t
dk_motion_index (uint32_t tiles_x, uint32_t u, uint32_t v)
{
  return (size_t) (v / DK_TILE * tiles_x + u / DK_TILE) * DK_TILE_PIXELS + v % DK_TILE * DK_TILE +
         u % DK_TILE;
}

/* A tile's first column and row. */
DK_INLINE uint32_t
dk_tile_left (const DkMotion *motion, uint32_t tile)
{
  return tile % motion->tiles_x * DK_TILE;
}

DK_INLINE uint32_t
dk_tile_top (const DkMotion *motion, uint32_t tile)
{
  return tile / motion->tiles_x * DK_TILE;
}

DK_INLINE uint8_t *
dk_tile_weights (const DkMotion *motion, uint32_t tile)
{
  return motion->weights + (size_t) tile * DK_TILE_PIXELS;
}

typedef enum {
  DK_DETECT_BACKGROUND,
  DK_DETECT_DIFFERENCE,
  DK_DETECT_NONE,
} DkDetectMethod;

/* One camera's. */
typedef struct {
  DkMotion motion; /* of the last picture */
  DkDetectMethod method;
  bool has_history, was_blind;
  uint32_t age; /* of the background, in frames, as long as it is young */
  DkScratch memory, history, mask;
  bool has_mask;
} DkDetector;

typedef struct {
  DkDetectMethod method;
  double threshold; /* in 8-bit steps; NaN: the method's own */
} DkDetectParams;

/* Adds the number of pixels with a weight to *@total_changed, on the device. */
DK_OPERATOR (detect, DkDetector *detector, const DkDetectParams *params, const DkImage *picture,
             uint32_t *total_changed);

static inline size_t
dk_mask_bytes (uint32_t width, uint32_t height)
{
  return (size_t) dk_motion_sized (width, height).n_tiles * DK_TILE_PIXELS / 8;
}

/* A mask for pictures of this size, from an @image that is stretched over them and is dark where
 * they are ignored. Both are in host memory. For free(). */
uint16_t *dk_mask_new (const DkImage *image, uint32_t width, uint32_t height);
/* @bits are in host memory, and hold until the pictures change size. NULL removes the mask. */
void dk_detector_set_mask (DkStream *stream, DkDetector *detector, const void *bits, size_t bytes);

static inline const uint16_t *
dk_detector_mask (const DkDetector *detector)
{
  return detector->has_mask ? (const uint16_t *) detector->mask.data : nullptr;
}

static inline void
dk_detector_clear (DkDetector *detector)
{
  dk_scratch_clear (&detector->memory);
  dk_scratch_clear (&detector->mask);
  detector->has_mask = false;
  dk_scratch_clear (&detector->history);
  detector->has_history = false;
}

DK_END_DECLS
