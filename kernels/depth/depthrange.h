/* Finds the least and the greatest depth of a picture, and counts the pixels between two limits. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

/* Depths are in the picture's own unit. All three are 0 if every pixel is a hole. */
typedef struct {
  uint32_t n_within;
  uint32_t least_inverted, greatest; /* the bits of floats, which sort as the positive floats do */
} DkDepthRange;

DK_OPERATOR (depth_range, const DkImage *depth, float min, float max, DkDepthRange *result);

DK_END_DECLS
