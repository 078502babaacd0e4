/* Builds a detector's mask on the host, and uploads it. */
#include "detect.h"

#include <stdlib.h>

/* A pixel is watched if the mask's image is at least this bright there, in 8-bit steps. */
constexpr int MIN_WATCHED_GREY = 128;

/* Returns the byte offsets in @image for each of @n pixels that span its width or its height. */
static size_t *
sample_axis (const DkImage *image, uint32_t n, bool is_down, bool is_reversed)
{
  size_t *offsets = dk_host_new (n * sizeof *offsets);
  double scale = (double) (is_down ? image->height : image->width) / n;

  for (uint32_t i = 0; i < n; i++)
    offsets[is_reversed ? n - 1 - i : i] =
        (size_t) ((i + 0.5) * scale) * (is_down ? image->stride : image->pixel_stride);
  return offsets;
}

uint16_t *
dk_mask_new (const DkImage *image, uint32_t width, uint32_t height, uint32_t quarter_turns)
{
  uint16_t *bits = dk_host_new (dk_mask_bytes (width, height));
  uint32_t tiles_x = dk_motion_sized (width, height).tiles_x;
  bool is_sideways = quarter_turns % 2;
  size_t *columns = sample_axis (image, width, is_sideways, quarter_turns >= 2);
  size_t *rows =
      sample_axis (image, height, !is_sideways, quarter_turns == 1 || quarter_turns == 2);

  for (uint32_t v = 0; v < height; v++) {
    for (uint32_t u = 0; u < width; u++) {
      size_t pixel = dk_motion_index (tiles_x, u, v);

      bits[pixel / 16] |= (image->data[rows[v] + columns[u]] >= MIN_WATCHED_GREY) << pixel % 16;
    }
  }
  free (columns);
  free (rows);
  return bits;
}

void
dk_detector_set_mask (DkStream *stream, DkDetector *detector, const void *bits, size_t bytes)
{
  detector->has_mask = bits && dk_scratch (stream, &detector->mask, bytes);
  if (detector->has_mask)
    dk_copy (stream, detector->mask.data, bits, bytes);
}
