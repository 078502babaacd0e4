/* A colour picture with 8-bit components, in any layout. */
#pragma once

#include "kernels/backend/base.h"

typedef struct {
  const uint8_t *data;
  size_t stride;
  uint32_t pixel_stride, x_shift, y_shift;
} DkComponent;

typedef struct {
  DkComponent components[3]; /* the first has null data if there is no picture */
  bool is_yuv;
  float rgb_from_yuv[3][4];
} DkPicture;

/* Returns a pixel as opaque RGBA, with red in the low byte. */
DK_INLINE uint32_t
dk_picture_rgba (const DkPicture *picture, uint32_t u, uint32_t v)
{
  uint32_t samples[3], rgba = 0xff000000u;

  for (int i = 0; i < 3; i++) {
    const DkComponent *c = &picture->components[i];

    samples[i] =
        c->data[(v >> c->y_shift) * c->stride + (size_t) (u >> c->x_shift) * c->pixel_stride];
  }
  for (int i = 0; i < 3; i++) {
    const float *m = picture->rgb_from_yuv[i];

    if (picture->is_yuv) {
      float value = fmaf (m[0], (float) samples[0],
                          fmaf (m[1], (float) samples[1], fmaf (m[2], (float) samples[2], m[3])));

      rgba |= (uint32_t) (DK_CLAMP (value, 0.0f, 255.0f) + 0.5f) << 8 * i;
    } else {
      rgba |= samples[i] << 8 * i;
    }
  }
  return rgba;
}
