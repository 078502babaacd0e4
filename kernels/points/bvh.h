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
/* A point with a coordinate beyond this counts as a hole. Squared distances would overflow and so
 * be equal, which makes the result arbitrary and the search quadratic. */
constexpr float DK_MAX_COORDINATE_M = 1e18f;

DK_INLINE bool
dk_is_searchable (DkVec3 p)
{
  return fabsf (p.x) <= DK_MAX_COORDINATE_M && fabsf (p.y) <= DK_MAX_COORDINATE_M &&
         fabsf (p.z) <= DK_MAX_COORDINATE_M;
}

/* These flags tell of finite points beyond that limit. The caller zeroes them, and they may be in
 * pinned memory, since a cloud with no such points and not only holes causes no store. */
typedef struct {
  uint32_t in_tree, in_queries;
  uint32_t tree_is_empty; /* it has rows, but none that can be searched */
} DkFarPoints;

/* A leaf has its points' coordinates and their rows in the input. Holes, and points that only pad
 * the last leaf, are NaN. */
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

/* The tree keeps its own copy of the points. If their count is on a GPU, this waits for it. @far
 * may be null. */
DK_OPERATOR (bvh_build, DkBvh *bvh, const DkVec3 *positions, DkRows points, DkFarPoints *far);

/* Moments are summed in fixed point, with this many steps to 1. */
constexpr float DK_MOMENT_STEPS = 0x1p22f;

/* The moments of a neighbourhood's offsets from the query: xx, yy, zz, xy, yz, zx, x, y, z. The
 * offsets are scaled to lie within 1. The sums are integers, so that their order doesn't matter. */
typedef struct {
  alignas (8) int32_t sums[9];
  uint32_t n; /* 0 if all the neighbours coincide with the query */
} DkMoments;

/* A query's neighbourhood is its @k nearest points within the radius. They are ordered by squared
 * distance in float, and then by row. A query that is a point of the tree comes first in its own.
 */
typedef struct {
  uint32_t k;
  double radius_m; /* 0: no limit */

  /* If @queries is null, each point of the tree is a query. */
  const DkVec3 *queries;
  DkRows n_queries;
  DkVec3 shift;     /* is added to each query */
  DkFarPoints *far; /* may be null */
  /* A point of the tree is left out of its own @neighbors and @distances, and is not one of the @k.
   * It still counts in the other results. */
  bool excludes_self;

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
