/* Builds a detector's mask on the host, and uploads it. */
#include "detect.h"

/* A pixel is watched if the mask's image is at least this bright there, in 8-bit steps. */
constexpr int MIN_WATCHED_GREY = 128;

uint16_t *
dk_mask_new (const DkImage *image, uint32_t width, uint32_t height)
{
  uint16_t *bits = dk_host_new (dk_mask_bytes (width, height));
  uint32_t tiles_x = dk_motion_sized (width, height).tiles_x;
  double scale = (double) image->width / width;

  for (uint32_t v = 0; v < height; v++) {
    const uint8_t *row = dk_image_at (image, 0, (uint32_t) ((v + 0.5) * image->height / height));

    for (uint32_t u = 0; u < width; u++) {
      size_t pixel = dk_motion_index (tiles_x, u, v);

      bits[pixel / 16] |= (row[(size_t) ((u + 0.5) * scale)] >= MIN_WATCHED_GREY) << pixel % 16;
    }
  }
  return bits;
}

void
dk_detector_set_mask (DkStream *stream, DkDetector *detector, const void *bits, size_t bytes)
{
  detector->has_mask = bits && dk_scratch (stream, &detector->mask, bytes);
  if (detector->has_mask)
    dk_copy (stream, detector->mask.data, bits, bytes);
}
