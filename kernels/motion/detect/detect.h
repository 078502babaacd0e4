/* Motion detection: gives each pixel of a picture an 8-bit weight, which is 0 where nothing
 * changed. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

/* A tile's side is this many pixels. */
constexpr int DK_TILE = 32;
constexpr int DK_TILE_PIXELS = DK_TILE * DK_TILE;

typedef struct {
  uint32_t blind; /* the detector had nothing to compare this picture with */
  /* Weights a little above this may be noise. It is 0 if the threshold was given. */
  uint32_t noise_floor;
} DkMotionStatus;

/* A picture's weights. They are stored in square tiles, so that later steps can skip its still
 * parts. */
typedef struct {
  uint32_t width, height;
  uint32_t tiles_x, n_tiles;
  /* The number of each tile's pixels that have a weight. Where it is 0, the tile's weights are
   * undefined. */
  uint16_t *changed;
  uint8_t *weights; /* tile after tile, each row by row; 0 beyond the picture */
  /* A bit is set for each pixel that is watched, in the same order. If this is null, all are. */
  const uint16_t *mask;
  const DkMotionStatus *status;
} DkMotion;

/* Returns the motion of a picture of this size, with no memory yet. */
static inline DkMotion
dk_motion_sized (uint32_t width, uint32_t height)
{
  uint32_t tiles_x = DK_DIV_UP (width, DK_TILE);
  DkMotion motion = { .width = width,
                      .height = height,
                      .tiles_x = tiles_x,
                      .n_tiles = tiles_x * DK_DIV_UP (height, DK_TILE) };

  return motion;
}

DK_INLINE size_t
dk_motion_index (uint32_t tiles_x, uint32_t u, uint32_t v)
{
  return (size_t) (v / DK_TILE * tiles_x + u / DK_TILE) * DK_TILE_PIXELS + v % DK_TILE * DK_TILE +
         u % DK_TILE;
}

/* This and dk_tile_top() return a tile's first column and row. */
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

/* The state of one camera's detector. */
typedef struct {
  DkMotion motion; /* of the last picture */
  DkDetectMethod method;
  bool has_history, was_blind;
  /* The background's age in frames, which stops counting at DK_MAX_CONFIDENCE. */
  uint32_t age;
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

/* Makes a mask for pictures of this size. @image is scaled to cover them, and is dark where they
 * are to be ignored. It and the result are in host memory. The caller frees the result with
 * free(). */
[[nodiscard]] uint16_t *dk_mask_new (const DkImage *image, uint32_t width, uint32_t height);
/* Copies a mask from host memory to the detector. It is valid until the pictures change size. Null
 * @bits remove the mask. */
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
