/* Searches the tree. A team takes one query, and looks at a node's 32 boxes or a leaf's 32 points
 * at once. What lies within a bound goes into a list; when that has more than it needs, the bound
 * is drawn in. Only the final list is sorted, and only if someone will read it. */
#include "backend.h"
#include "index.h"

#define NONE UINT32_MAX
/* The list may overshoot by a leaf and a half. */
#define SLACK 64
/* Small lists leave more of a multiprocessor's memory to its cache. */
#define FEW_NEIGHBORS 64
/* Sums are integers, so that their order doesn't matter. */
#define SUM_STEPS 0x1p22f

typedef struct {
  DkTree tree;
  DkSearch s;
  uint32_t radius2; /* its bits */
} Args;

/* Squared distances are held as their bits, which puts NaN beyond infinity. With the row below
 * them, they make the key that neighbours are ordered by. */
typedef struct {
  DkVec3 query;
  uint32_t *distances, *rows, n;
  uint64_t bound;    /* no key is greater */
  uint32_t k, limit; /* with so many, the bound is drawn in */
} List;

DK_DEVICE uint64_t
key_of (uint32_t distance, uint32_t row)
{
  return (uint64_t) distance << 32 | row;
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

  DK_EACH_LANE (i, list->n)
    most = DK_MAX (most, list->distances[i]);
  return dk_team_max (most);
}

/* Lowers the bound until from k to k + @spare keys are within it, and drops the others. */
DK_DEVICE void
draw_in (List *list, uint32_t spare)
{
  uint32_t n = list->n, kept = 0;

  dk_team_sync ();
  uint64_t low = 0, high = key_of (farthest (list), NONE), stride = (uint64_t) 1 << (32 + 23);
  /* Downwards by an octave, then two, then four, and by halves once that has gone too far. */
  for (uint32_t within = n; within > list->k + spare;
       stride += stride < (uint64_t) 1 << 62 ? stride : 0) {
    uint64_t middle = high - DK_MIN ((high - low + 1) / 2, stride);
    uint32_t count = 0;

    DK_EACH_LANE (i, n)
      count += key_of (list->distances[i], list->rows[i]) <= middle;
    count = dk_team_sum (count);
    if (count < list->k) {
      low = middle + 1;
    } else {
      high = middle;
      within = count;
    }
  }
  list->bound = DK_MIN (list->bound, high);

  DK_EACH_LANE (i, DK_ROUND_UP (n, DK_TEAM_LANES)) {
    uint32_t distance = i < n ? list->distances[i] : NONE, row = i < n ? list->rows[i] : NONE;
    bool stays = key_of (distance, row) <= high;

    dk_team_sync ();
    uint32_t place = dk_team_place (stays, &kept);
    if (stays) {
      list->distances[place] = distance;
      list->rows[place] = row;
    }
  }
  list->n = kept;
}

DK_DEVICE void
visit_leaf (List *list, const DkLeaf *leaf)
{
  uint32_t distances[DK_LANE_SHARE (DK_FANOUT)], within = 0;

  DK_EACH_SHARE (i, own, DK_FANOUT) {
    distances[own] = squared_length (leaf->at[0][i] - list->query.x, leaf->at[1][i] - list->query.y,
                                     leaf->at[2][i] - list->query.z);
    within |= dk_team_bit (i, key_of (distances[own], leaf->rows[i]) <= list->bound);
  }
  DK_EACH_BIT (i, own, place, within) {
    list->distances[list->n + place] = distances[own];
    list->rows[list->n + place] = leaf->rows[i];
  }
  list->n += dk_popcount (within);
  if (list->n >= list->limit) {
    draw_in (list, DK_MIN (list->k / 8 + 1, 16));
    list->limit = list->k + DK_MIN (list->k / 2 + 4, SLACK - DK_FANOUT);
  }
}

/* For each level, the distances of the children that are still to be visited. */
typedef struct {
  uint32_t waiting[DK_MAX_LEVELS][DK_FANOUT];
} Path;

DK_DEVICE void
open_node (const List *list, const DkNode *node, uint32_t skipped, uint32_t *waiting)
{
  DK_EACH_SHARE (i, own, DK_FANOUT) {
    float off[3];

    DK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
      float x = dk_axis (list->query, axis);

      off[axis] = dk_minf (dk_maxf (x, node->low[axis][i]), node->high[axis][i]) - x;
    }
    uint32_t distance = squared_length (off[0], off[1], off[2]);
    waiting[i] = i == skipped ? NONE : distance;
  }
}

/* About the nearest child that may hold a key within the bound, or NONE. */
DK_DEVICE uint32_t
next_child (const List *list, const DkNode *node, uint32_t *waiting)
{
  uint32_t best = NONE;

  DK_EACH_SHARE (i, own, DK_FANOUT) {
    uint32_t bound = (uint32_t) (list->bound >> 32);
    bool within = waiting[i] < bound + (node->first_rows[i] <= (uint32_t) list->bound);

    best = DK_MIN (best, within ? (waiting[i] & ~(DK_FANOUT - 1u)) | i : NONE);
  }
  best = dk_team_min (best);
  if (best == NONE)
    return NONE;
  if (dk_team_has (best))
    waiting[best % DK_FANOUT] = NONE;
  return best % DK_FANOUT;
}

/* All leaves but @visited. */
DK_DEVICE void
walk (const DkTree *tree, List *list, Path *path, uint32_t visited)
{
  uint32_t level = tree->n_levels - 1, at = 0;

  for (bool is_new = true; level < tree->n_levels;) {
    const DkNode *node = &tree->levels[level][at];

    if (is_new)
      open_node (list, node, level == 0 ? visited - at * DK_FANOUT : NONE, path->waiting[level]);
    uint32_t child = next_child (list, node, path->waiting[level]);
    for (; level == 0 && child != NONE; child = next_child (list, node, path->waiting[0]))
      visit_leaf (list, &tree->leaves[at * DK_FANOUT + child]);
    is_new = child != NONE;
    at = is_new ? at * DK_FANOUT + child : at / DK_FANOUT;
    level += is_new ? -1 : 1;
  }
}

/* Each finds its place by counting those before it. Rows count only among equal distances. */
DK_DEVICE void
write_sorted (const DkSearch *s, const List *list, size_t first)
{
  uint32_t n = list->n;

  DK_EACH_LANE (i, 4)
    list->distances[n + i] = NONE;
  dk_team_sync ();
  DK_EACH_LANE (i, n) {
    uint32_t distance = list->distances[i], row = list->rows[i], nearer = 0, no_farther = 0;

    for (uint32_t j = 0; j < n; j += 4) {
      DkWord4 others;

      dk_load (&others, list->distances + j);
      DK_UNROLL
      for (int l = 0; l < 4; l++) {
        nearer += others.at[l] < distance;
        no_farther += others.at[l] <= distance;
      }
    }
    for (uint32_t j = no_farther - nearer > 1 ? 0 : n; j < n; j++)
      nearer += (list->distances[j] == distance) & (list->rows[j] < row);
    if (nearer < s->k) {
      s->neighbors[first + nearer] = (int32_t) row;
      s->distances[first + nearer] = sqrtf (dk_bits_float (distance));
    }
  }
}

DK_DEVICE void
write_neighbors (const DkSearch *s, const List *list, uint32_t query)
{
  size_t first = (size_t) query * s->k;

  if (s->distances) {
    write_sorted (s, list, first);
    DK_EACH_LANE (i, s->k - DK_MIN (list->n, s->k)) {
      s->neighbors[first + list->n + i] = -1;
      s->distances[first + list->n + i] = INFINITY;
    }
  } else {
    DK_EACH_LANE (i, s->k)
      s->neighbors[first + i] = i < list->n ? (int32_t) list->rows[i] : -1;
  }
}

/* Offsets are from the query and in units of the farthest, so that it doesn't matter where it lies.
 */
DK_DEVICE void
write_covariance (const DkSearch *s, const List *list, uint32_t query)
{
  float reach = sqrtf (dk_bits_float (farthest (list))), scale = 1 / reach, means[9];
  bool defined = list->n >= 3 && reach > 1e-18f && reach < INFINITY;
  uint32_t sums[9] = { 0 };

  DK_EACH_LANE (i, defined ? list->n : 0) {
    DkVec3 d = dk_scale (dk_sub (s->positions[list->rows[i]], list->query), scale),
           e = dk_scale (d, SUM_STEPS);
    const float terms[9] = { d.x * e.x, d.y * e.y, d.z * e.z, d.x * e.y, d.y * e.z,
                             d.z * e.x, e.x,       e.y,       e.z };

    DK_UNROLL
    for (int t = 0; t < 9; t++)
      sums[t] += (uint32_t) (int32_t) rintf (terms[t]);
  }
  float share = defined ? 1 / (SUM_STEPS * (float) list->n) : NAN;
  DK_UNROLL
  for (int t = 0; t < 9; t++)
    means[t] = (float) (int32_t) dk_team_sum (sums[t]) * share;
  if (dk_team_leads ()) {
    DK_UNROLL
    for (int t = 0; t < 6; t++)
      s->covariances[query].at[t] = fmaf (-means[6 + t % 3], means[6 + (t + t / 3) % 3], means[t]);
  }
}

DK_DEVICE void
write_distance_sum (const DkSearch *s, const List *list, uint32_t query)
{
  float reach = sqrtf (dk_bits_float (farthest (list)));
  uint32_t sum = 0;

  DK_EACH_LANE (i, reach > 0 && reach < INFINITY ? list->n : 0)
    sum += (uint32_t) (sqrtf (dk_bits_float (list->distances[i])) / reach * SUM_STEPS);
  sum = dk_team_sum (sum);
  if (dk_team_leads ())
    s->distance_sums[query] = reach < INFINITY ? (float) sum / SUM_STEPS * reach : reach;
}

DK_DEVICE void
search (const Args *a, uint32_t item, Path *path, uint32_t *distances, uint32_t *rows)
{
  const DkSearch *s = &a->s;
  uint32_t query = item, own_leaf = s->queries ? NONE : item / DK_FANOUT;
  List list = { { 0, 0, 0 }, distances, rows, 0, key_of (a->radius2, NONE - 1), s->k, s->k };

  if (s->queries) {
    list.query = dk_add (s->queries[item], s->shift);
  } else {
    const DkLeaf *leaf = &a->tree.leaves[own_leaf];
    uint32_t i = item % DK_FANOUT;

    list.query = dk_vec3 (leaf->at[0][i], leaf->at[1][i], leaf->at[2][i]);
    query = leaf->rows[i];
  }
  if (dk_is_finite (list.query)) {
    if (own_leaf != NONE)
      visit_leaf (&list, &a->tree.leaves[own_leaf]);
    walk (&a->tree, &list, path, own_leaf);
  }

  /* Sorting picks the first k by itself. */
  uint32_t spare = s->distances && !s->covariances ? DK_FANOUT - 1 - (s->k - 1) % DK_FANOUT : 0;
  if (list.n > s->k + spare && (s->neighbors || s->covariances || s->distance_sums))
    draw_in (&list, spare);
  dk_team_sync ();
  if (s->counts && dk_team_leads ())
    s->counts[query] = DK_MIN (list.n, s->k);
  if (s->neighbors)
    write_neighbors (s, &list, query);
  if (s->covariances)
    write_covariance (s, &list, query);
  if (s->distance_sums)
    write_distance_sum (s, &list, query);
  dk_team_sync ();
}

#define DEFINE_SEARCH(name, most)                                     \
  typedef struct __attribute__ ((aligned (16))) {                     \
    uint32_t distances[(most) + SLACK], rows[(most) + SLACK];         \
    Path path;                                                        \
  } name##_memory;                                                    \
  DK_DEVICE void name (const Args *a, uint32_t item)                  \
  {                                                                   \
    DK_TEAM_SHARED (name##_memory, shared);                           \
    search (a, item, &shared->path, shared->distances, shared->rows); \
  }                                                                   \
  DK_TEAM_KERNEL (name, Args)

DEFINE_SEARCH (search_few, FEW_NEIGHBORS)
DEFINE_SEARCH (search_many, DK_MAX_NEIGHBORS)

void
DK_FN (index_search) (DkStream *stream, const DkPointIndex *index, const DkSearch *s)
{
  float radius_m = s->radius_m > 0 ? (float) s->radius_m : INFINITY;
  Args a = { index->tree, *s, dk_float_bits (radius_m * radius_m) };
  DkRows queries = s->queries ? s->n_queries : dk_rows (index->tree.n_points);

  if (s->k <= FEW_NEIGHBORS)
    DK_FOR (stream, search_few, queries, &a);
  else
    DK_FOR (stream, search_many, queries, &a);
}
