/* Single-channel images in device memory, and how they store depth. */
#pragma once

#include "kernels/backend/base.h"

/* One component of a picture, in device memory. */
typedef struct {
  uint8_t *data;
  size_t stride;
  uint32_t width, height;
  uint32_t pixel_stride; /* bytes from a sample to the next */
  uint32_t bits;         /* significant bits; more than 8 take two bytes, and 32 are a float */
  uint32_t shift;        /* unused bits below them */
  bool big_endian;
  /* In packed RGB the samples are red, and these are the offsets in bytes to the other two. */
  int8_t to_green, to_blue;
  bool limited_range; /* Black is 16 and white 235, in 8-bit steps. */
} DkImage;

DK_INLINE uint8_t *
dk_image_at (const DkImage *image, uint32_t u, uint32_t v)
{
  return image->data + v * image->stride + (size_t) u * image->pixel_stride;
}

DK_INLINE uint32_t
dk_image_sample (const DkImage *image, uint32_t u, uint32_t v)
{
  const uint8_t *p = dk_image_at (image, u, v);

  if (image->bits <= 8)
    return p[0];
  return (image->big_endian ? p[0] << 8 | p[1] : p[1] << 8 | p[0]) >> image->shift;
}

/* The greatest 16-bit value marks a hole, as 0 does. */
DK_INLINE float
dk_depth_of_steps (uint32_t steps)
{
  float z = (float) steps;

  return z < 65535 ? z : 0;
}

DK_INLINE float
dk_depth_of_metres (float z)
{
  return z > 0 && z < INFINITY ? z : 0;
}

/* A depth that 16 bits can't hold becomes a hole. */
DK_INLINE uint32_t
dk_depth_to_steps (float z)
{
  return z < 65534.5f ? (uint32_t) (z + 0.5f) : 0;
}

/* Converts between the picture's byte order and the machine's, in either direction. */
DK_INLINE uint16_t
dk_depth_byte_order (const DkImage *image, uint32_t steps)
{
  return (uint16_t) (image->big_endian ? steps << 8 | steps >> 8 : steps);
}

/* Depth is stored as 16-bit steps or as float metres. This and dk_depth_store() work in the
 * picture's own unit, and a hole is 0. */
DK_INLINE float
dk_depth_load (const DkImage *image, uint32_t u, uint32_t v)
{
  float z;

  if (image->bits < 32)
    return dk_depth_of_steps (dk_image_sample (image, u, v));
#ifdef __CUDA_ARCH__
  z = *(const float *) dk_image_at (image, u, v);
#else
  __builtin_memcpy (&z, dk_image_at (image, u, v), sizeof z);
#endif
  return dk_depth_of_metres (z);
}

/* The samples must be aligned, as they are in pictures that this library allocates. */
DK_INLINE void
dk_depth_store (const DkImage *image, uint32_t u, uint32_t v, float z)
{
  if (image->bits == 32)
    *(float *) dk_image_at (image, u, v) = z;
  else
    *(uint16_t *) dk_image_at (image, u, v) = dk_depth_byte_order (image, dk_depth_to_steps (z));
}

DK_INLINE double
dk_depth_unit_m (const DkImage *image, double depth_scale_m)
{
  return image->bits == 32 ? 1 : depth_scale_m;
}
