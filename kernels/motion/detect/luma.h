/* Conversion of any picture to 8-bit luma that runs from 0 to 255, a batch of pixels at a time. It
 * is for templates. */
#pragma once

#include "kernels/backend/backend.h"
#include "kernels/core/image.h"

typedef struct {
  alignas (16) uint16_t at[DK_BATCH_PIXELS];
} DkWordBatch;

/* Stretches luma from 16 to 235 over the full range. The factor is 255 / 219, in 256ths, so that
 * the product fits in 16 bits. */
DK_DEVICE uint8_t
dk_luma_expand (uint8_t luma)
{
  uint16_t above_black = (uint16_t) (DK_CLAMP (luma, 16, 235) - 16);

  return (uint8_t) ((uint16_t) (above_black * 298 + 128) >> 8);
}

/* Returns a pixel's luma in the picture's own range. */
DK_DEVICE uint8_t
dk_stored_luma (const DkImage *image, uint32_t u, uint32_t v)
{
  const uint8_t *red = dk_image_at (image, u, v);

  /* These are the weights of BT.601, in 256ths. */
  if (image->to_green)
    return (uint8_t) ((77 * red[0] + 150 * red[image->to_green] + 29 * red[image->to_blue] + 128) >>
                      8);
  return (uint8_t) (dk_image_sample (image, u, v) >> (image->bits - 8));
}

DK_DEVICE uint8_t
dk_luma (const DkImage *image, uint32_t u, uint32_t v)
{
  uint8_t luma = dk_stored_luma (image, u, v);

  return image->limited_range ? dk_luma_expand (luma) : luma;
}

/* Reads a batch from column @u, which must be a multiple of DK_BATCH_PIXELS. Pixels beyond the
 * picture are 0. */
DK_DEVICE DkByteBatch
dk_luma_batch (const DkImage *image, uint32_t u, uint32_t v)
{
  DkByteBatch batch = { {} };

  if (v >= image->height || u >= image->width)
    return batch;

  const uint8_t *start = dk_image_at (image, u, v);
  bool whole = u + DK_BATCH_PIXELS <= image->width && dk_can_load (start, sizeof batch);
  if (whole && image->pixel_stride == 1) {
    dk_load (&batch, start);
  } else if (whole && image->pixel_stride == 2 && image->bits > 8 && !image->big_endian) {
    DkWordBatch wide;

    dk_load (&wide, start);
    DK_UNROLL
    for (int i = 0; i < DK_BATCH_PIXELS; i++)
      batch.at[i] = (uint8_t) (wide.at[i] >> (image->shift + image->bits - 8));
  } else {
    DK_UNROLL
    for (int i = 0; i < DK_BATCH_PIXELS; i++)
      if (u + i < image->width)
        batch.at[i] = dk_stored_luma (image, u + i, v);
  }
  if (image->limited_range) {
    DK_EACH_OF (i, DK_BATCH_PIXELS)
      batch.at[i] = dk_luma_expand (batch.at[i]);
  }
  return batch;
}
