/* Summed-area tables and blobs (connected components) of each camera's motion. */
#pragma once

#include "gridprojection.h"

DK_BEGIN_DECLS

/* The same projections in two copies, for the host and for kernels. */
typedef struct {
  const DkGridProjection *on_host, *on_device;
  uint32_t n;
} DkGridProjections;

DK_OPERATOR (build_summed_areas, DkGridProjections projections);
/* This follows build_summed_areas(). The projections must have memory for blobs, and their counts
 * of blobs must be 0. It rebuilds the tables without the blobs that may be mere noise, and leaves
 * the table empty for a camera that has too many blobs. */
DK_OPERATOR (find_blobs, DkGridProjections projections);

/* This is a step of find_blobs(), which splits the blobs that are overlapping discs. */
DK_OPERATOR (split_blobs, DkGridProjections projections);

DK_END_DECLS
