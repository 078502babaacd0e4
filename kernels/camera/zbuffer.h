/* Draws boxes into a z-buffer, in which the greatest key wins. It is for templates. */
#pragma once

#include "kernels/backend/backend.h"

/* A batch of boxes. Each has its first and last column and row, in cells of the z-buffer. A box
 * whose key is 0 isn't drawn. */
typedef struct {
  int32_t left[DK_SIMD], right[DK_SIMD], top[DK_SIMD], bottom[DK_SIMD];
  uint32_t keys[DK_SIMD];
} DkBoxBatch;

/* Raises the cells in each box to its key. Nothing else in the kernel may touch the @cells. */
#ifdef __CUDACC__
DK_DEVICE void
dk_draw_boxes (uint32_t *cells, int32_t columns, const DkBoxBatch *boxes)
{
  if (boxes->keys[0])
    for (int32_t y = boxes->top[0]; y <= boxes->bottom[0]; y++)
      for (int32_t x = boxes->left[0]; x <= boxes->right[0]; x++)
        dk_atomic_max (&cells[y * columns + x], boxes->keys[0]);
}
#else
void dk_draw_boxes (uint32_t *cells, int32_t columns, const DkBoxBatch *boxes);
#endif
