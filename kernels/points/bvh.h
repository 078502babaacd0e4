/* Exact nearest neighbours.
 *
 * Points are sorted along a Hilbert curve and cut into leaves of 32, and each 32 boxes get a box
 * round them. The tree is balanced and takes 17 bytes a point, wherever the points lie. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/vector.h"

DK_BEGIN_DECLS

/* A histogram counts them in bytes. */
#define DK_MAX_NEIGHBORS 255
#define DK_FANOUT 32
#define DK_MAX_LEVELS 5

/* Points that aren't finite, or only fill the last leaf, are NaN. */
typedef struct {
  float at[3][DK_FANOUT];
  uint32_t rows[DK_FANOUT];
} DkBvhLeaf;

/* The boxes of a node's children, and the first row in each. */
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

/* The tree has its own copy of the points. If they are counted on a GPU, this waits for the count.
 */
DK_OPERATOR (bvh_build, DkBvh *index, const DkVec3 *positions, DkRows points);

#define DK_MOMENT_STEPS 0x1p22f

/* Of a neighbourhood's offsets from the query, in a unit that brings them within 1: xx, yy, zz, xy,
 * yz, zx, x, y, z. They are whole steps, so that the order of the sums doesn't matter. */
typedef struct __attribute__ ((aligned (8))) {
  int32_t sums[9];
  uint32_t n; /* 0 if they all lie in one place */
} DkMoments;

/* A neighbourhood is the nearest @k within the radius, by squared distance in float and then by
 * row. */
typedef struct {
  uint32_t k;
  double radius_m; /* 0: no limit */

  /* With no queries, each of the indexed points is one. */
  const DkVec3 *queries;
  DkRows n_queries;
  DkVec3 shift; /* is added to them */

  /* Results, with a row for each query. Any may be NULL. */
  int32_t *neighbors; /* k, padded with -1 */
  float *distances;   /* k, padded with infinity; only with sorted neighbours */
  uint32_t *counts;
  float *distance_sums;
  DkMoments *moments;
  const DkVec3 *positions; /* for those: what the index was built from */
} DkSearch;

DK_OPERATOR (bvh_search, const DkBvh *index, const DkSearch *search);

static inline void
dk_bvh_clear (DkBvh *index)
{
  dk_scratch_clear (&index->memory);
  dk_scratch_clear (&index->samples);
  dk_scratch_clear (&index->keys);
  dk_scratch_clear (&index->sort);
}

DK_END_DECLS
