/* Builds the BVH by sorting the points along a Hilbert curve.
 *
 * The curve passes through a lattice whose spacing adapts to a random sample of the points, whose
 * coordinates are the knots of a piecewise linear map on each axis. The map shrinks empty intervals
 * and widens crowded ones, so that neither distant clusters nor stray points make the lattice
 * coarse. The lattice affects only the speed of a search, never its result. */
#include "bvh.h"
#include "kernels/backend/backend.h"
#include "kernels/backend/primitives.h"

/* This many points are sampled. */
constexpr int N_KNOTS = 64;
constexpr int SAMPLING_TEAMS = 1024;
/* On the lattice, a gap between knots counts for at most and at least this many usual gaps. */
constexpr float MAX_GAP = 16.0f;
constexpr float MIN_GAP = 1 / 32.0f;

typedef struct {
  uint64_t samples[N_KNOTS]; /* a hash and a row; zero between frames */
  /* For each axis, these are the knots in ascending order and their places on the lattice. */
  float knots[3][N_KNOTS], places[3][N_KNOTS];
  float cells_per_m, longest_m;
} Lattice;

typedef struct {
  const DkVec3 *positions;
  uint32_t rows_per_team, axis_bits;
  DkFarPoints *far;
  Lattice *lattice;
  uint64_t *keys;
  uint32_t *order;
  DkBvhTree tree;
  uint32_t level, n_children;
} Args;

/* Picks the point with the greatest hash. That is a random one, however many are holes. */
DK_DEVICE void
draw_sample (const Args *a, uint32_t team)
{
  uint32_t first = team * a->rows_per_team, best = 0, row = 0, any_far = 0;

  DK_EACH_LANE (i, DK_MIN (a->rows_per_team, a->tree.n_points - first)) {
    uint32_t hash = dk_hash (first + i + 1);
    DkVec3 point = a->positions[first + i];
    bool is_searchable = dk_is_searchable (point);

    any_far |= !is_searchable && dk_is_finite (point);
    if ((int) is_searchable & (int) (hash > best)) {
      best = hash;
      row = first + i;
    }
  }
  uint32_t greatest = dk_team_max (best);
  if (best == greatest && best != 0)
    dk_atomic_max64 (&a->lattice->samples[team % N_KNOTS], (uint64_t) best << 32 | row);
  if (dk_team_any (any_far) && a->far && dk_team_leads ())
    dk_atomic_store (&a->far->in_tree, 1u);
}
DK_TEAM_KERNEL (draw_sample, Args)

typedef struct {
  float values[3][N_KNOTS], sorted[3][N_KNOTS];
} Sample;

DK_DEVICE void
sort_sample (Sample *sample)
{
  dk_team_sync ();
  DK_EACH_SHARE (i, own, 3 * N_KNOTS) {
    const float *values = sample->values[i / N_KNOTS], value = values[i % N_KNOTS];
    uint32_t rank = 0;

    DK_UNROLL
    for (uint32_t j = 0; j < N_KNOTS; j++)
      rank += j < i % N_KNOTS ? values[j] <= value : values[j] < value;
    sample->sorted[i / N_KNOTS][rank] = value;
  }
  dk_team_sync ();
}

DK_DEVICE void
place_knots (const Args *a, uint32_t unused)
{
  DK_TEAM_SHARED (Sample, sample);
  Lattice *lattice = a->lattice;
  uint32_t any_row = 0, n_drawn = 0;

  DK_EACH_SHARE (i, own, N_KNOTS) {
    any_row = DK_MAX (any_row, (uint32_t) lattice->samples[i]);
    n_drawn += lattice->samples[i] != 0;
  }
  any_row = dk_team_max (any_row);
  n_drawn = dk_team_sum (n_drawn);
  if (n_drawn == 0 && a->far && dk_team_leads ())
    a->far->tree_is_empty = 1;
  DK_EACH_SHARE (i, own, N_KNOTS) {
    DkVec3 point = a->positions[lattice->samples[i] ? (uint32_t) lattice->samples[i] : any_row];

    lattice->samples[i] = 0;
    for (int axis = 0; axis < 3; axis++)
      sample->values[axis][i] = n_drawn ? dk_axis (point, axis) : 0;
  }
  sort_sample (sample);
  DK_EACH_SHARE (i, own, 3 * N_KNOTS) {
    const float *knots = sample->sorted[i / N_KNOTS];

    lattice->knots[i / N_KNOTS][i % N_KNOTS] = knots[i % N_KNOTS];
    sample->values[i / N_KNOTS][i % N_KNOTS] =
        knots[i % N_KNOTS] - knots[DK_MAX (i % N_KNOTS, 1u) - 1];
  }
  sort_sample (sample);

  /* The usual gap is the upper quartile of the gaps, on the axis where that is longest. */
  float usual_m = 1e-12f;
  for (int axis = 0; axis < 3; axis++)
    usual_m = dk_maxf (usual_m, sample->sorted[axis][N_KNOTS - 1 - n_drawn / 4]);
  uint32_t extent = 0;
  DK_EACH_LANE (axis, 3) {
    float place = MAX_GAP / 2;

    for (uint32_t i = 0; i < N_KNOTS; i++) {
      float gap = sample->values[axis][i] * (1 / usual_m);

      sample->values[axis][i] = place += gap > 0 ? DK_CLAMP (gap, MIN_GAP, MAX_GAP) : 0;
    }
    extent = DK_MAX (extent, dk_float_bits (place + MAX_GAP / 2));
  }
  float scale = (float) (1u << a->axis_bits) / dk_bits_float (dk_team_max (extent));
  dk_team_sync ();
  DK_EACH_SHARE (i, own, 3 * N_KNOTS)
    lattice->places[i / N_KNOTS][i % N_KNOTS] = sample->values[i / N_KNOTS][i % N_KNOTS] * scale;
  if (dk_team_leads ()) {
    lattice->cells_per_m = scale / usual_m;
    lattice->longest_m = MAX_GAP * usual_m;
  }
}
DK_TEAM_KERNEL (place_knots, Args)

DK_DEVICE uint32_t
cell_along (const Args *a, int axis, float x)
{
  const float *knots = a->lattice->knots[axis], *places = a->lattice->places[axis],
              longest_m = a->lattice->longest_m;
  uint32_t below = 0;

  for (uint32_t step = N_KNOTS / 2; step > 0; step /= 2)
    below += knots[below + step] <= x ? step : 0;
  uint32_t above = DK_MIN (below + 1, N_KNOTS - 1),
           nearer = x - knots[below] > knots[above] - x ? above : below;
  float gap = knots[above] - knots[below], off = x - knots[nearer];
  /* Far from any knot, the cells grow ever wider. */
  float place =
      x >= knots[below] && gap > 0 && gap <= longest_m
          ? places[below] + (places[above] - places[below]) * ((x - knots[below]) / gap)
          : places[nearer] + a->lattice->cells_per_m * (off / (1 + 2 * fabsf (off) / longest_m));

  return (uint32_t) DK_CLAMP (place, 0.0f, (float) ((1u << a->axis_bits) - 1));
}

/* Returns a cell's place along the Hilbert curve, by Skilling's method: from the top bit down, each
 * octant rotates or mirrors the bits below it. */
DK_DEVICE uint64_t
hilbert_key (uint32_t x, uint32_t y, uint32_t z, uint32_t bits)
{
  uint64_t key = 0;

  for (uint32_t bit = bits; bit-- > 0;) {
    uint32_t in_x = 0 - (x >> bit & 1), in_y = 0 - (y >> bit & 1), in_z = 0 - (z >> bit & 1);
    uint32_t swapped = ((x ^= in_x) ^ y) & ~in_y;

    key = key << 3 | (in_x & 4) | (in_y & 2) | (in_z & 1);
    x ^= swapped | in_y;
    y ^= swapped;
    swapped = (x ^ z) & ~in_z;
    x ^= swapped | in_z;
    z ^= swapped;
  }
  for (int shift = 1; shift < 64; shift *= 2)
    key ^= key >> shift;
  return key;
}

DK_DEVICE void
make_key (const Args *a, uint32_t i)
{
  DkVec3 p = a->positions[i];

  a->keys[i] = dk_is_searchable (p) ? hilbert_key (cell_along (a, 0, p.x), cell_along (a, 1, p.y),
                                                   cell_along (a, 2, p.z), a->axis_bits)
                                    : (uint64_t) 1 << 3 * a->axis_bits;
}
DK_KERNEL (make_key, Args)

/* A lane's part of a bounding box. The limits are in the form of dk_float_order(). */
typedef struct {
  uint32_t low[3], high[3], first_row;
} Bounds;

DK_DEVICE Bounds
no_bounds (void)
{
  uint32_t low = dk_float_order (INFINITY), high = dk_float_order (-INFINITY);
  Bounds bounds = { .low = { low, low, low },
                    .high = { high, high, high },
                    .first_row = UINT32_MAX };

  return bounds;
}

DK_DEVICE void
widen (Bounds *bounds, int axis, float low, float high)
{
  bounds->low[axis] = DK_MIN (bounds->low[axis], dk_float_order (low));
  bounds->high[axis] = DK_MAX (bounds->high[axis], dk_float_order (high));
}

DK_DEVICE void
store_box (const Args *a, uint32_t child, const Bounds *bounds)
{
  DkBvhNode *node = &a->tree.levels[a->level][child / DK_FANOUT];
  uint32_t first_row = dk_team_min (bounds->first_row);

  DK_UNROLL
  for (int axis = 0; axis < 3; axis++) {
    uint32_t low = dk_team_min (bounds->low[axis]), high = dk_team_max (bounds->high[axis]);

    if (dk_team_leads ()) {
      node->low[axis][child % DK_FANOUT] = dk_ordered_float (low);
      node->high[axis][child % DK_FANOUT] = dk_ordered_float (high);
    }
  }
  if (dk_team_leads ())
    node->first_rows[child % DK_FANOUT] = first_row;
}

DK_DEVICE void
fill_leaf (const Args *a, uint32_t child)
{
  Bounds bounds = no_bounds ();

  DK_EACH_LANE (i, child < a->n_children ? DK_FANOUT : 0) {
    uint32_t row =
        child * DK_FANOUT + i < a->tree.n_points ? a->order[child * DK_FANOUT + i] : UINT32_MAX;
    bool is_point = row != UINT32_MAX && dk_is_searchable (a->positions[row]);

    a->tree.leaves[child].rows[i] = row;
    bounds.first_row = DK_MIN (bounds.first_row, is_point ? row : UINT32_MAX);
    DK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
      float x = a->tree.leaves[child].at[axis][i] =
          is_point ? dk_axis (a->positions[row], axis) : NAN;

      if (is_point)
        widen (&bounds, axis, x, x);
    }
  }
  store_box (a, child, &bounds);
}
DK_TEAM_KERNEL (fill_leaf, Args)

DK_DEVICE void
enclose_node (const Args *a, uint32_t child)
{
  Bounds bounds = no_bounds ();

  DK_EACH_LANE (i, child < a->n_children ? DK_FANOUT : 0) {
    const DkBvhNode *node = &a->tree.levels[a->level - 1][child];

    bounds.first_row = DK_MIN (bounds.first_row, node->first_rows[i]);
    DK_UNROLL
    for (int axis = 0; axis < 3; axis++)
      widen (&bounds, axis, node->low[axis][i], node->high[axis][i]);
  }
  store_box (a, child, &bounds);
}
DK_TEAM_KERNEL (enclose_node, Args)

static void
lay_out_tree (DkStream *stream, DkBvh *bvh, DkRows points)
{
  DkBvhTree *tree = &bvh->tree;

  /* Memory is sized for the bound, so that it doesn't vary with the count. */
  DK_LAY_OUT (layout, stream, &bvh->memory) {
    uint32_t n = points.bound / DK_FANOUT + 1;

    tree->leaves = DK_TAKE (&layout, DkBvhLeaf, n);
    for (int level = 0; level < DK_MAX_LEVELS; level++)
      tree->levels[level] = DK_TAKE (&layout, DkBvhNode, n = DK_DIV_UP (n, DK_FANOUT));
  }
  tree->n_points = dk_rows_fetch (stream, points);
}

void
DK_FN (bvh_build) (DkStream *stream, DkBvh *bvh, const DkVec3 *positions, DkRows points,
                   DkFarPoints *far)
{
  lay_out_tree (stream, bvh, points);
  uint32_t n = bvh->tree.n_points;
  Args a = { .positions = positions,
             .rows_per_team = DK_ROUND_UP (n / SAMPLING_TEAMS + 1, 32),
             .axis_bits = n < 300000    ? 10u
                          : n < 4000000 ? 13u
                                        : 15u,
             .far = far,
             .lattice = (Lattice *) dk_scratch_zeroed (stream, &bvh->samples, sizeof (Lattice)),
             .tree = bvh->tree,
             .n_children = DK_DIV_UP (n, DK_FANOUT) };

  DK_LAY_OUT (layout, stream, &bvh->keys) {
    a.keys = DK_TAKE (&layout, uint64_t, points.bound);
    a.order = DK_TAKE (&layout, uint32_t, points.bound);
  }
  if (n > 0) {
    DK_FOR (stream, draw_sample, dk_rows (DK_DIV_UP (n, a.rows_per_team)), &a);
    DK_FOR (stream, place_knots, dk_rows (1), &a);
    DK_FOR (stream, make_key, dk_rows (n), &a);
    /* Points may share a key, which argsort() allows only for keys of 32 bits or more. */
    int key_bits = DK_MAX (3 * (int) a.axis_bits + 1, 32);
    DK_FN (argsort) (stream, a.keys, dk_rows (n), key_bits, a.order, &bvh->sort);
  }
  DK_FOR (stream, fill_leaf, dk_rows (DK_ROUND_UP (DK_MAX (a.n_children, 1u), DK_FANOUT)), &a);
  while (a.n_children > DK_FANOUT) {
    a.level++;
    a.n_children = DK_DIV_UP (a.n_children, DK_FANOUT);
    DK_FOR (stream, enclose_node, dk_rows (DK_ROUND_UP (a.n_children, DK_FANOUT)), &a);
  }
  bvh->tree.n_levels = a.level + 1;
}
