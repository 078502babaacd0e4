/* A detector's mask, made on the host. */
#include "detect.h"

#include <stdlib.h>

void
dk_detector_set_mask (DkStream *stream, DkDetector *detector, const DkImage *mask, uint32_t width,
                      uint32_t height)
{
  uint32_t tiles_x = DK_DIV_UP (width, DK_TILE);
  size_t bytes = (size_t) tiles_x * DK_DIV_UP (height, DK_TILE) * DK_TILE_PIXELS / 8;

  detector->has_mask = mask && dk_scratch (stream, &detector->mask, bytes);
  if (!detector->has_mask)
    return;

  uint16_t *bits = dk_host_new (bytes);
  for (uint32_t v = 0; v < height; v++) {
    const uint8_t *row = dk_image_at (mask, 0, (uint32_t) ((v + 0.5) * mask->height / height));
    double scale = (double) mask->width / width;

    for (uint32_t u = 0; u < width; u++) {
      size_t pixel = dk_motion_index (tiles_x, u, v);

      bits[pixel / 16] |= (row[(size_t) ((u + 0.5) * scale)] >= 128) << pixel % 16;
    }
  }
  dk_copy (stream, detector->mask.data, bits, bytes);
  free (bits);
}
