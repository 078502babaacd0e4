/* k-nearest-neighbour search in the BVH, by branch and bound.
 *
 * A team takes one query, and tests a node's 32 boxes or a leaf's 32 points at once. Points within
 * the current bound go into an unsorted list. When the list has more than it needs, the bound is
 * tightened. Only the final list is sorted, and only if the caller asks for distances.
 *
 * A point of the tree searches only for others, and is put before them. So it is in its own
 * neighbourhood, however many others are in the same place. */
#include "bvh.h"
#include "kernels/backend/backend.h"

constexpr uint32_t NONE = UINT32_MAX;
constexpr uint32_t CHILD_BITS = DK_FANOUT - 1u;
/* The sort's inner loop is unrolled this many times. */
constexpr int SORT_STEP = 8;
/* The list has this many entries beyond k, because it may overshoot by a leaf and a half. */
constexpr int SLACK = 64;
/* The squared radius of a neighbourhood is expected to grow by at most this factor from one query
 * to the next. */
constexpr float GUESS_MARGIN = 1.5f;
/* Adding this to a float within +-2^22 leaves the nearest integer in the sum's low bits. */
constexpr float ROUNDER = 0x1.8p23f;

typedef struct {
  DkBvhTree tree;
  DkSearch s;
  uint32_t radius2; /* the bits of the squared radius */
  uint32_t n_self;  /* 1 if a query is listed as its own neighbour, else 0 */
  uint32_t k;       /* how many others to find */
} Args;

/* The candidates for a query's neighbours. Squared distances are held as their bits, which puts NaN
 * beyond infinity. Neighbours are ordered by a 64-bit key, which has those bits above the row. */
typedef struct {
  DkVec3 query;
  uint32_t *distances, *rows, n;
  uint64_t bound;    /* no key is greater */
  uint32_t k, limit; /* at limit entries, the bound is tightened */
} List;

DK_DEVICE uint64_t
key_of (uint32_t distance, uint32_t row)
{
  return (uint64_t) distance << 32 | row;
}

DK_DEVICE bool
is_within (uint64_t bound, uint32_t distance, uint32_t row)
{
#ifdef __CUDACC__
  return key_of (distance, row) <= bound;
#else
  /* This form needs only 32-bit comparisons, so that the compiler can use vectors. */
  return distance < (uint32_t) (bound >> 32) + (row <= (uint32_t) bound);
#endif
}

DK_DEVICE uint32_t
squared_length (float x, float y, float z)
{
  return dk_float_bits (x * x + y * y + z * z);
}

DK_DEVICE uint32_t
farthest (const List *list)
{
  uint32_t most = 0;

  DK_ROLLED
  DK_EACH_LANE (i, list->n)
    most = DK_MAX (most, list->distances[i]);
  return dk_team_max (most);
}

DK_DEVICE void
keep_nearest (List *list)
{
  uint32_t distance = NONE, row = NONE;

  DK_ROLLED
  DK_EACH_LANE (i, list->n)
    distance = DK_MIN (distance, list->distances[i]);
  distance = dk_team_min (distance);
  DK_ROLLED
  DK_EACH_LANE (i, list->n)
    row = DK_MIN (row, list->distances[i] == distance ? list->rows[i] : NONE);
  row = dk_team_min (row);
  dk_team_sync ();
  if (dk_team_leads ()) {
    list->distances[0] = distance;
    list->rows[0] = row;
  }
  list->bound = key_of (distance, row);
  list->n = 1;
}

/* Lowers the bound until between k and k + @spare keys are within it, and drops the others. */
DK_DEVICE void
tighten_bound (List *list, uint32_t spare)
{
  uint32_t n = list->n, kept = 0;

  dk_team_sync ();
  if (list->k == 1) {
    keep_nearest (list);
    return;
  }
  uint64_t low = 0, high = key_of (farthest (list), NONE), stride = (uint64_t) 1 << (32 + 23);
  /* The search gallops down by one octave, then two, then four, and bisects once it has gone too
   * far. */
  for (uint32_t within = n; within > list->k + spare;
       stride += stride < (uint64_t) 1 << 62 ? stride : 0) {
    uint64_t middle = high - DK_MIN ((high - low + 1) / 2, stride);
    uint32_t count = 0;

    DK_ROLLED
    DK_EACH_LANE (i, n)
      count += is_within (middle, list->distances[i], list->rows[i]);
    count = dk_team_sum (count);
    if (count < list->k) {
      low = middle + 1;
    } else {
      high = middle;
      within = count;
    }
  }
  list->bound = DK_MIN (list->bound, high);

  DK_ROLLED
  DK_EACH_LANE (i, DK_ROUND_UP (n, DK_TEAM_LANES)) {
    uint32_t distance = i < n ? list->distances[i] : NONE, row = i < n ? list->rows[i] : NONE;
    bool stays = key_of (distance, row) <= high;

    dk_team_sync ();
    uint32_t place = dk_team_place (stays, &kept);
    /* A team of one lane also writes what is dropped, to be overwritten, which is quicker than a
     * branch. */
    if (stays || DK_TEAM_LANES == 1) {
      list->distances[place] = distance;
      list->rows[place] = row;
    }
  }
  list->n = kept;
}

/* Only the points whose bits are set in @eligible may be listed. */
DK_DEVICE void
visit_leaf (List *list, const DkBvhLeaf *leaf, uint32_t eligible)
{
  uint32_t distances[DK_LANE_SHARE (DK_FANOUT)], within = 0;

  DK_EACH_SHARE (i, own, DK_FANOUT) {
    distances[own] = squared_length (leaf->at[0][i] - list->query.x, leaf->at[1][i] - list->query.y,
                                     leaf->at[2][i] - list->query.z);
    within |= dk_team_bit (i, is_within (list->bound, distances[own], leaf->rows[i]));
  }
  within &= eligible;
  DK_EACH_BIT (i, own, place, within) {
    list->distances[list->n + place] = distances[own];
    list->rows[list->n + place] = leaf->rows[i];
  }
  list->n += dk_popcount (within);
  if (list->n >= list->limit) {
    tighten_bound (list, DK_MIN (list->k / 8 + 1, 16));
    list->limit = list->k + DK_MIN (list->k * 3 / 4 + 1, SLACK - DK_FANOUT);
  }
}

/* Fills @waiting for a node's children. A child that may hold a key within the bound gets its
 * squared distance, rounded down, with its number in the low bits. The others get NONE. */
DK_DEVICE void
open_node (const List *list, const DkBvhNode *node, uint32_t skipped, uint32_t waiting[])
{
  DK_EACH_SHARE (i, own, DK_FANOUT) {
    float off[3];

    DK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
      float x = dk_axis (list->query, axis);

      off[axis] = dk_minf (dk_maxf (x, node->low[axis][i]), node->high[axis][i]) - x;
    }
    uint32_t distance = squared_length (off[0], off[1], off[2]);
    waiting[own] = (is_within (list->bound, distance, node->first_rows[i]) & (i != skipped))
                       ? (distance & ~CHILD_BITS) | i
                       : NONE;
  }
}

/* Takes the nearest waiting child. Returns false if none is still within the bound. */
DK_DEVICE bool
next_child (const List *list, uint32_t waiting[], uint32_t *child)
{
  uint32_t best = NONE;

  DK_EACH_SHARE (i, own, DK_FANOUT)
    best = DK_MIN (best, waiting[own]);
  best = dk_team_min (best);
  DK_EACH_SHARE (i, own, DK_FANOUT)
    waiting[own] = waiting[own] == best ? NONE : waiting[own];
  *child = best & CHILD_BITS;
  return best <= ((uint32_t) (list->bound >> 32) | CHILD_BITS);
}

DK_DEVICE void
walk_leaf (const DkBvhTree *tree, List *list, uint32_t at, uint32_t visited)
{
  visit_leaf (list, &tree->leaves[at], ~0u);
}

/* Defines a function that visits the leaves under a node, except the one already @visited. Each
 * level has its own function, so that its waiting children stay in registers. A level that the tree
 * lacks acts as a node with one child. */
#define DEFINE_WALK(name, level, below)                                                          \
  DK_DEVICE void name (const DkBvhTree *tree, List *list, uint32_t at, uint32_t visited)         \
  {                                                                                              \
    uint32_t waiting[DK_LANE_SHARE (DK_FANOUT)], child = 0;                                      \
    bool is_there = (level) == 0 || (level) < tree->n_levels;                                    \
    if (is_there)                                                                                \
      open_node (list, &tree->levels[level][at], (level) == 0 ? visited - at * DK_FANOUT : NONE, \
                 waiting);                                                                       \
    for (bool more = true; more && (!is_there || next_child (list, waiting, &child));            \
         more = is_there)                                                                        \
      below (tree, list, at * DK_FANOUT + child, visited);                                       \
  }

DEFINE_WALK (walk_0, 0, walk_leaf)
DEFINE_WALK (walk_1, 1, walk_0)
DEFINE_WALK (walk_2, 2, walk_1)
DEFINE_WALK (walk_3, 3, walk_2)
DEFINE_WALK (walk, DK_MAX_LEVELS - 1, walk_3)

/* Sorts by rank: each neighbour finds its place by counting those before it. Equal distances
 * collide unless @break_ties compares their rows too. Returns whether all places were different. */
DK_DEVICE bool
write_sorted (const DkSearch *s, const List *list, size_t first, bool break_ties)
{
  uint32_t n = list->n, sum = 0;

  dk_team_sync ();
  DK_ROLLED
  DK_EACH_LANE (i, n) {
    uint32_t distance = list->distances[i], row = list->rows[i], place = 0;

    DK_ROLLED
    for (uint32_t j = 0; j < n; j += SORT_STEP) {
      DK_UNROLL
      for (uint32_t l = 0; l < SORT_STEP; l++)
        place +=
            (list->distances[j + l] - distance - (break_ties & (list->rows[j + l] < row))) >> 31;
    }
    sum += place;
    if (place < list->k) {
      s->neighbors[first + place] = (int32_t) row;
      s->distances[first + place] = sqrtf (dk_bits_float (distance));
    }
  }
  return dk_team_sum (sum) == n * (n - 1) / 2;
}

DK_DEVICE void
write_neighbors (const Args *a, const List *list, uint32_t query, bool is_point)
{
  const DkSearch *s = &a->s;
  size_t first = (size_t) query * s->k + a->n_self;

  if (a->n_self && dk_team_leads ()) {
    s->neighbors[first - 1] = is_point ? (int32_t) query : -1;
    if (s->distances)
      s->distances[first - 1] = is_point ? 0 : INFINITY;
  }
  if (s->distances) {
    DK_ROLLED
    DK_EACH_LANE (i, SORT_STEP) {
      list->distances[list->n + i] = INT32_MAX;
      list->rows[list->n + i] = NONE;
    }
    if (!write_sorted (s, list, first, false))
      write_sorted (s, list, first, true);
    DK_ROLLED
    DK_EACH_LANE (i, list->k - DK_MIN (list->n, list->k)) {
      s->neighbors[first + list->n + i] = -1;
      s->distances[first + list->n + i] = INFINITY;
    }
  } else {
    DK_ROLLED
    DK_EACH_LANE (i, list->k)
      s->neighbors[first + i] = i < list->n ? (int32_t) list->rows[i] : -1;
  }
}

DK_DEVICE void
write_moments (const DkSearch *s, const List *list, uint32_t query)
{
  /* The scale is a power of two that brings the farthest neighbour within 1. */
  uint32_t exponent = farthest (list) >> 23, n = exponent > 0 ? list->n : 0, sums[9] = {};
  float scale = dk_bits_float ((190 - (exponent + 1) / 2) << 23);

  DK_ROLLED
  DK_EACH_LANE (i, n) {
    DkVec3 d = dk_scale (dk_sub (s->positions[list->rows[i]], list->query), scale),
           e = dk_scale (d, DK_MOMENT_STEPS);
    const float terms[9] = { fmaf (d.x, e.x, ROUNDER),
                             fmaf (d.y, e.y, ROUNDER),
                             fmaf (d.z, e.z, ROUNDER),
                             fmaf (d.x, e.y, ROUNDER),
                             fmaf (d.y, e.z, ROUNDER),
                             fmaf (d.z, e.x, ROUNDER),
                             e.x + ROUNDER,
                             e.y + ROUNDER,
                             e.z + ROUNDER };

    DK_UNROLL
    for (int t = 0; t < 9; t++)
      sums[t] += dk_float_bits (terms[t]) - dk_float_bits (ROUNDER);
  }
  /* The query's offset from itself adds nothing to the sums. */
  DkMoments moments = { .n = n > 0 && !s->queries ? n + 1 : n };
  DK_UNROLL
  for (int t = 0; t < 9; t++)
    moments.sums[t] = (int32_t) dk_team_sum (sums[t]);
  if (dk_team_leads ())
    s->moments[query] = moments;
}

DK_DEVICE void
write_distance_sum (const DkSearch *s, const List *list, uint32_t query)
{
  float reach = sqrtf (dk_bits_float (farthest (list)));
  uint32_t sum = 0;

  DK_ROLLED
  DK_EACH_LANE (i, reach > 0 ? list->n : 0)
    sum += (uint32_t) (sqrtf (dk_bits_float (list->distances[i])) / reach * DK_MOMENT_STEPS);
  sum = dk_team_sum (sum);
  if (dk_team_leads ())
    s->distance_sums[query] = (float) sum / DK_MOMENT_STEPS * reach;
}

/* @own is the query's place among the tree's points, or NONE. */
DK_DEVICE void
gather (const DkBvhTree *tree, List *list, uint32_t own)
{
  if (own != NONE)
    visit_leaf (list, &tree->leaves[own / DK_FANOUT], ~(1u << own % DK_FANOUT));
  walk (tree, list, 0, own != NONE ? own / DK_FANOUT : NONE);
}

/* Answers one query. If @guess isn't null, that squared distance is tried as the bound first, and
 * is replaced with a guess for the next query, which is usually nearby. */
DK_DEVICE void
search (const Args *a, uint32_t item, uint32_t *distances, uint32_t *rows, uint32_t *guess)
{
  const DkSearch *s = &a->s;
  uint32_t query = item, k = a->k;
  List list = {
    .distances = distances, .rows = rows, .bound = key_of (a->radius2, NONE - 1), .k = k, .limit = k
  };

  if (s->queries) {
    list.query = dk_add (s->queries[item], s->shift);
    if (!dk_is_searchable (list.query) && dk_is_finite (list.query) && s->far && dk_team_leads ())
      dk_atomic_store (&s->far->in_queries, 1u);
  } else {
    const DkBvhLeaf *leaf = &a->tree.leaves[item / DK_FANOUT];
    uint32_t i = item % DK_FANOUT;

    list.query = dk_vec3 (leaf->at[0][i], leaf->at[1][i], leaf->at[2][i]);
    query = leaf->rows[i];
  }
  bool is_point = dk_is_searchable (list.query);
  for (bool again = is_point && k > 0, guessing = guess && *guess < a->radius2; again;
       guessing = false) {
    list.n = 0;
    list.bound = key_of (guessing ? *guess : a->radius2, NONE - 1);
    list.limit = guessing ? k + SLACK - DK_FANOUT : k;
    gather (&a->tree, &list, s->queries ? NONE : item);
    again = guessing && list.n < k;
  }

  /* The sort picks the first k by itself, so the list may then keep some more. */
  uint32_t spare = s->distances && !s->moments ? DK_FANOUT - 1 - (k - 1) % DK_FANOUT : 0;
  if (list.n > k + spare && (s->neighbors || s->moments || s->distance_sums))
    tighten_bound (&list, spare);
  dk_team_sync ();
  if (guess)
    *guess = list.n < k ? NONE : dk_float_bits (dk_bits_float (farthest (&list)) * GUESS_MARGIN);
  if (s->counts && dk_team_leads ())
    s->counts[query] = DK_MIN (list.n, k) + (is_point && !s->queries);
  if (s->neighbors)
    write_neighbors (a, &list, query, is_point);
  if (s->moments)
    write_moments (s, &list, query);
  if (s->distance_sums)
    write_distance_sum (s, &list, query);
  dk_team_sync ();
}

#ifdef __CUDACC__
/* Up to this k, shorter lists are used. They leave more of a multiprocessor's memory to its cache.
 */
constexpr int FEW_NEIGHBORS = 64;

#define DEFINE_SEARCH(name, most)                                                           \
  typedef struct __attribute__ ((aligned (16))) {                                           \
    uint32_t distances[DK_ROUND_UP (most, 4) + SLACK], rows[DK_ROUND_UP (most, 4) + SLACK]; \
  } name##_memory;                                                                          \
  DK_DEVICE void name (const Args *a, uint32_t item)                                        \
  {                                                                                         \
    DK_TEAM_SHARED (name##_memory, shared);                                                 \
    search (a, item, shared->distances, shared->rows, nullptr);                             \
  }                                                                                         \
  DK_TEAM_KERNEL (name, Args)

DEFINE_SEARCH (search_few, FEW_NEIGHBORS)
DEFINE_SEARCH (search_many, DK_MAX_NEIGHBORS)
#else
/* A CPU thread takes queries one after another, so each can tell the next how far to look. */
DK_CPU_VARIANTS static void
search_in_turn (const void *args, uint32_t begin, uint32_t end)
{
  const Args a = *(const Args *) args;
  uint32_t distances[DK_MAX_NEIGHBORS + 1 + SLACK], rows[DK_MAX_NEIGHBORS + 1 + SLACK],
      guess = NONE;

  for (uint32_t item = begin; item < end; item++)
    search (&a, item, distances, rows, &guess);
}
#endif

void
DK_FN (bvh_search) (DkStream *stream, const DkBvh *bvh, const DkSearch *s)
{
  float radius_m = s->radius_m > 0 ? (float) s->radius_m : INFINITY;
  uint32_t n_self = !s->queries && !s->excludes_self;
  Args a = { .tree = bvh->tree,
             .s = *s,
             .radius2 = dk_float_bits (radius_m * radius_m),
             .n_self = n_self,
             .k = s->k - n_self };
  DkRows queries = s->queries ? s->n_queries : dk_rows (bvh->tree.n_points);

#ifdef __CUDACC__
  if (s->k <= FEW_NEIGHBORS)
    DK_FOR (stream, search_few, queries, &a);
  else
    DK_FOR (stream, search_many, queries, &a);
#else
  dk_cpu_launch (stream, search_in_turn, &a, queries, DK_FANOUT);
#endif
}
