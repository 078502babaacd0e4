/* The bounding box and the number of a cloud's points. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/vector.h"

DK_BEGIN_DECLS

typedef struct {
  uint32_t n_points;
  DkVec3 min, max; /* zeros if there are no points */
} DkExtent;

typedef struct {
  const DkVec3 *positions;
  DkRows points;
  DkVec3 low, high; /* only finite points with low <= p < high count */
  DkExtent *extent; /* may be in pinned memory */
} DkExtentParams;

DK_OPERATOR (measure_extent, DkScratch *state, const DkExtentParams *params);

DK_END_DECLS
