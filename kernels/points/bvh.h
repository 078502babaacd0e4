/* A bounding volume hierarchy (BVH) for exact nearest-neighbour search.
 *
 * Points are sorted along a Hilbert curve and cut into leaves of 32. Each node holds the bounding
 * boxes of 32 children. The tree is balanced and takes 17 bytes a point, wherever the points
 * lie. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/vector.h"

DK_BEGIN_DECLS

/* This is the limit because the histograms of FPFH count neighbours in bytes. */
constexpr int DK_MAX_NEIGHBORS = 255;
constexpr int DK_FANOUT = 32;
constexpr int DK_MAX_LEVELS = 5;

/* A leaf has its points' coordinates and their rows in the input. Points that aren't finite, or
 * that only pad the last leaf, are NaN. */
typedef struct {
  float at[3][DK_FANOUT];
  uint32_t rows[DK_FANOUT];
} DkBvhLeaf;

/* A node has the boxes of its children, and the lowest row in each, which breaks ties in
 * distance. */
typedef struct {
  float low[3][DK_FANOUT], high[3][DK_FANOUT];
  uint32_t first_rows[DK_FANOUT];
} DkBvhNode;

typedef struct {
  DkBvhLeaf *leaves;
  DkBvhNode *levels[DK_MAX_LEVELS]; /* the last has one node */
  uint32_t n_levels, n_points;
} DkBvhTree;

typedef struct {
  DkBvhTree tree;
  DkScratch memory, samples, keys, sort;
} DkBvh;

/* The tree keeps its own copy of the points. If their count is on a GPU, this waits for it. */
DK_OPERATOR (bvh_build, DkBvh *bvh, const DkVec3 *positions, DkRows points);

/* Moments are summed in fixed point, with this many steps to 1. */
constexpr float DK_MOMENT_STEPS = 0x1p22f;

/* The moments of a neighbourhood's offsets from the query: xx, yy, zz, xy, yz, zx, x, y, z. The
 * offsets are scaled to lie within 1. The sums are integers, so that their order doesn't matter. */
typedef struct {
  alignas (8) int32_t sums[9];
  uint32_t n; /* 0 if all the neighbours coincide with the query */
} DkMoments;

/* A query's neighbourhood is its @k nearest points within the radius. They are ordered by squared
 * distance in float, and then by row. */
typedef struct {
  uint32_t k;
  double radius_m; /* 0: no limit */

  /* If @queries is null, each point of the tree is a query. */
  const DkVec3 *queries;
  DkRows n_queries;
  DkVec3 shift; /* is added to each query */

  /* The results have a row for each query. Any of them may be null. */
  int32_t *neighbors; /* k, padded with -1 */
  float *distances;   /* k, padded with infinity; asking for them sorts the neighbours */
  uint32_t *counts;
  float *distance_sums;
  DkMoments *moments;
  const DkVec3 *positions; /* for the moments: the points that the tree was built from */
} DkSearch;

DK_OPERATOR (bvh_search, const DkBvh *bvh, const DkSearch *search);

static inline void
dk_bvh_clear (DkBvh *bvh)
{
  dk_scratch_clear (&bvh->memory);
  dk_scratch_clear (&bvh->samples);
  dk_scratch_clear (&bvh->keys);
  dk_scratch_clear (&bvh->sort);
}

DK_END_DECLS
