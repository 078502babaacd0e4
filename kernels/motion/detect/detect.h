/* Motion detection: gives each pixel of a picture an 8-bit weight, which is 0 where nothing
 * changed. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/image.h"
#include "weights.h"

DK_BEGIN_DECLS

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

/* Makes a mask for pictures of this size. @image is scaled to cover them as they are after so many
 * clockwise @quarter_turns, and is dark where they are to be ignored. It and the result are in host
 * memory. The caller frees the result with free(). */
[[nodiscard]] uint16_t *dk_mask_new (const DkImage *image, uint32_t width, uint32_t height,
                                     uint32_t quarter_turns);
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
