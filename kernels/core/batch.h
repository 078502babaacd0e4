/* SIMD batches: DK_SIMD neighbouring pixels or points that one item works on. It is for templates.
 *
 * The C compiler uses vectors only in a loop that does the same to every element. So whatever
 * depends on a picture's format or a lens's model is decided once for a batch, outside that
 * loop. */
#pragma once

#include "image.h"
#include "kernels/backend/backend.h"
#include "vector.h"

typedef struct {
  uint32_t u, v;
} DkPixel;

DK_INLINE uint32_t
dk_batches_in (uint32_t n)
{
  return DK_DIV_UP (n, DK_SIMD);
}

/* Returns the first pixel of a batch, where each row of the picture is cut into batches. */
DK_DEVICE DkPixel
dk_batch_start (const DkImage *image, uint32_t batch)
{
  DkPixel start = { batch % dk_batches_in (image->width) * DK_SIMD,
                    batch / dk_batches_in (image->width) };

  return start;
}

/* Returns how many elements of the batch that starts at @first are below @n. @first must be. */
DK_DEVICE uint32_t
dk_batch_length (uint32_t first, uint32_t n)
{
  return DK_SIMD == 1 ? 1 : DK_MIN (DK_SIMD, n - first);
}

/* Copies the first @n elements of a batch. A whole batch has a constant size, so that its copy is
 * inlined. */
DK_DEVICE void
dk_batch_copy (void *to, const void *from, uint32_t n, size_t item_bytes)
{
  if (n == DK_SIMD)
    memcpy (to, from, DK_SIMD * item_bytes);
  else
    memcpy (to, from, n * item_bytes);
}

/* Does dk_depth_load() for a batch. Its first pixel must be in the picture, and those past the
 * row's end read as holes. */
DK_DEVICE void
dk_depth_load_batch (const DkImage *image, uint32_t u, uint32_t v, float z[DK_SIMD])
{
  uint32_t n = dk_batch_length (u, image->width);

  if (DK_SIMD > 1 && n == DK_SIMD && image->bits == 16) {
    const uint8_t *from = dk_image_at (image, u, v);

    DK_EACH_OF_BATCH (l) {
      uint16_t steps;

      memcpy (&steps, from + l * sizeof steps, sizeof steps);
      z[l] = dk_depth_of_steps (dk_depth_byte_order (image, steps));
    }
  } else if (DK_SIMD > 1 && n == DK_SIMD) {
    memcpy (z, dk_image_at (image, u, v), DK_SIMD * sizeof *z);
    DK_EACH_OF_BATCH (l)
      z[l] = dk_depth_of_metres (z[l]);
  } else {
    DK_EACH_OF_BATCH (l)
      z[l] = l < n ? dk_depth_load (image, u + l, v) : 0;
  }
}

DK_DEVICE void
dk_depth_store_batch (const DkImage *image, uint32_t u, uint32_t v, const float z[DK_SIMD])
{
  uint32_t n = dk_batch_length (u, image->width);
  uint16_t steps[DK_SIMD];

  if (DK_SIMD == 1) {
    dk_depth_store (image, u, v, z[0]);
  } else if (image->bits == 32) {
    dk_batch_copy (dk_image_at (image, u, v), z, n, sizeof *z);
  } else {
    DK_EACH_OF_BATCH (l)
      steps[l] = dk_depth_byte_order (image, dk_depth_to_steps (z[l]));
    dk_batch_copy (dk_image_at (image, u, v), steps, n, sizeof *steps);
  }
}

typedef struct {
  float x[DK_SIMD], y[DK_SIMD], z[DK_SIMD];
} DkVec3Batch;

DK_DEVICE DkVec3
dk_batch_get (const DkVec3Batch *batch, uint32_t l)
{
  return dk_vec3 (batch->x[l], batch->y[l], batch->z[l]);
}

DK_DEVICE void
dk_batch_set (DkVec3Batch *batch, uint32_t l, DkVec3 value)
{
  batch->x[l] = value.x;
  batch->y[l] = value.y;
  batch->z[l] = value.z;
}
