/* Pictures to motion: an 8-bit weight for each pixel. */
#pragma once

#include "device.h"

DK_BEGIN_DECLS

#define DK_TILE 32
#define DK_TILE_PIXELS (DK_TILE * DK_TILE)

/* Weights, in square tiles so that still parts of a picture cost nothing further. */
typedef struct {
  uint32_t width, height;
  uint32_t tiles_x, n_tiles;
  uint16_t *changed; /* pixels of each tile with a weight; where 0, the weights are undefined */
  uint8_t *weights;  /* tile after tile, each row by row; 0 beyond the picture */
} DkMotion;

typedef enum {
  DK_DETECT_DIFFERENCE,
  DK_DETECT_NONE,
} DkDetectMethod;

/* One camera's. */
typedef struct {
  DkMotion motion; /* of the last picture */
  DkDetectMethod method;
  bool has_history;
  DkScratch changed, weights, history;
} DkDetector;

typedef struct {
  DkDetectMethod method;
  double threshold; /* in 8-bit steps */
} DkDetectParams;

/* Adds the number of pixels with a weight to *@total_changed, on the device. */
DK_OPERATOR (detect, DkDetector *detector, const DkDetectParams *params, const DkImage *picture,
             uint32_t *total_changed);

static inline void
dk_detector_clear (DkDetector *detector)
{
  dk_scratch_clear (&detector->changed);
  dk_scratch_clear (&detector->weights);
  dk_scratch_clear (&detector->history);
  detector->has_history = false;
}

DK_END_DECLS
