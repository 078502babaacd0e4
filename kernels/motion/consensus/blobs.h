/* From each camera's motion to its running sums and, if it has room for them, its blobs. */
#pragma once

#include "gridprojection.h"

DK_BEGIN_DECLS

/* The same cameras, for the host and for kernels. */
typedef struct {
  const DkGridProjection *on_host, *on_device;
  uint32_t n;
} DkGridProjections;

DK_OPERATOR (build_summed_areas, DkGridProjections projections);
/* After that, with every camera's counts of blobs at zero. Takes what may be mere noise out of the
 * sums, and all of a camera that has too many blobs. */
DK_OPERATOR (find_blobs, DkGridProjections projections);

/* A step of that: splits the blobs that are overlapping discs. */
DK_OPERATOR (split_blobs, DkGridProjections projections);

DK_END_DECLS
