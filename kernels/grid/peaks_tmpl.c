/* Peak detection with plateaus and sub-voxel refinement.
 *
 * A local maximum is a voxel that none of its 26 neighbours exceeds. Neighbouring maxima are equal,
 * and union-find joins them into a plateau. A plateau is a peak unless it borders on an equal voxel
 * that isn't a maximum, which makes it a shoulder of something higher. */
#include "kernels/backend/primitives.h"
#include "kernels/core/compaction.h"
#include "kernels/core/unionfind.h"
#include "peaks.h"

constexpr uint32_t SEGMENT_WORDS = DK_SEGMENT_VALUES / 32;

typedef struct {
  uint64_t sum[3];
  uint32_t n_voxels, is_shoulder, last_voxel;
} Plateau;

typedef struct {
  uint32_t maxima, listed, plateaus, peaks;
} Counts;

typedef struct {
  DkPeaksParams p;
  uint32_t size[3], n_voxels;
  float threshold, min_distance2_m;
  DkMarks maxima;
  Counts *n;
  /* The lists hold this many maxima. If there are more, none is listed. */
  uint32_t capacity;
  uint32_t *voxels, *links; /* for each maximum */
  Plateau *plateaus;
  /* These have an element for each peak. */
  uint64_t *keys;
  DkVec3 *positions;
  uint32_t *order, n_peaks;
} Args;

/* The offsets from a voxel to the one before it, to itself and to the one after it, on each axis.
 * At a border the offset is 0, so that some of the 27 voxels round it count twice. */
typedef struct {
  int32_t along[3][3];
} Steps;

DK_DEVICE Steps
steps_from (const Args *a, DkIndex at)
{
  const uint32_t index[3] = { at.x, at.y, at.z },
                 strides[3] = { a->size[1] * a->size[2], a->size[2], 1 };
  Steps steps;

  for (int axis = 0; axis < 3; axis++) {
    steps.along[axis][0] = index[axis] > 0 ? -(int32_t) strides[axis] : 0;
    steps.along[axis][1] = 0;
    steps.along[axis][2] = index[axis] + 1 < a->size[axis] ? (int32_t) strides[axis] : 0;
  }
  return steps;
}

/* Returns the offset to one of those 27 voxels. The first 13 come before the voxel itself. */
DK_DEVICE int32_t
step_to (const Steps *steps, uint32_t which)
{
  return steps->along[0][which / 9] + steps->along[1][which / 3 % 3] + steps->along[2][which % 3];
}

DK_DEVICE bool
is_maximum_along_z (const Args *a, uint32_t voxel)
{
  const float *value = a->p.values + voxel;
  uint32_t z = voxel % a->size[2];

  return !((value[z > 0 ? -1 : 0] > *value) | (value[z + 1 < a->size[2]] > *value));
}

/* The neighbours are read a plane at a time, so that their loads overlap. The voxel's own plane
 * comes first, as the likeliest to be in the cache. */
DK_DEVICE bool
nothing_exceeds (const Args *a, uint32_t voxel)
{
  const float *value = a->p.values + voxel;
  Steps steps = steps_from (a, dk_unravel (voxel, a->size));

  DK_UNROLL
  for (uint32_t turn = 1; turn <= 3; turn++) {
    bool exceeded = false;

    DK_UNROLL
    for (uint32_t which = 0; which < 9; which++)
      exceeded |= value[step_to (&steps, turn % 3 * 9 + which)] > *value;
    if (exceeded)
      return false;
  }
  return true;
}

typedef struct {
  DkCompaction compaction;
  uint32_t maxima[SEGMENT_WORDS];
} Workspace;

/* Numbers a segment's maxima consecutively. The segments come in no particular order. */
DK_DEVICE void
number_maxima (const Args *a, uint32_t segment, const Workspace *work)
{
  uint32_t n = 0, maximum = 0;

  DK_EACH_LANE (word, SEGMENT_WORDS)
    n += dk_popcount (work->maxima[word]);
  n = dk_team_sum (n);
  if (n > 0 && dk_team_leads ())
    maximum = dk_atomic_add (&a->n->maxima, n);
  maximum = dk_team_get (maximum, 0);
  DK_EACH_LANE (word, SEGMENT_WORDS) {
    uint32_t bits = work->maxima[word],
             before = maximum + dk_team_exclusive_scan (dk_popcount (bits));

    a->maxima.bits[segment * SEGMENT_WORDS + word] = bits;
    if (bits)
      a->maxima.before[segment * SEGMENT_WORDS + word] = before;
    maximum += dk_team_sum (dk_popcount (bits));
  }
}

/* Narrows a segment down in three steps: to the voxels above the threshold, to the maxima along z,
 * and to the maxima of all 26 neighbours. */
DK_DEVICE void
mark_maxima (const Args *a, uint32_t segment)
{
  DK_TEAM_SHARED (Workspace, work);
  uint16_t *places = work->compaction.places;
  uint32_t first = segment * DK_SEGMENT_VALUES, n_left = 0;
  uint32_t n = dk_compact (a->p.values, a->n_voxels, segment, a->threshold, &work->compaction);

  if (n == 0) {
    dk_team_zero (a->maxima.bits + first / 32, SEGMENT_WORDS);
    return;
  }
  DK_EACH_LANE (word, SEGMENT_WORDS)
    work->maxima[word] = 0;
  DK_EACH_LANE (i, DK_ROUND_UP (n, DK_TEAM_LANES)) {
    uint16_t place = i < n ? places[i] : 0;
    bool stays = i < n && is_maximum_along_z (a, first + place);

    dk_team_sync ();
    uint32_t at = dk_team_place (stays, &n_left);
    if (stays)
      places[at] = place;
  }
  dk_team_sync ();
  DK_EACH_LANE (i, n_left)
    if (nothing_exceeds (a, first + places[i]))
      dk_shared_add (&work->maxima[places[i] / 32], 1u << places[i] % 32);
  dk_team_sync ();
  number_maxima (a, segment, work);
}
DK_TEAM_KERNEL (mark_maxima, Args)

DK_DEVICE void
list_maxima (const Args *a, uint32_t item)
{
  DkWord4 words = ((const DkWord4 *) a->maxima.bits)[item];
  bool fit = a->n->maxima <= a->capacity;

  DK_UNROLL
  for (uint32_t k = 0; k < 4; k++) {
    for (uint32_t bits = words.at[k]; bits && fit; bits &= bits - 1) {
      uint32_t voxel = (4 * item + k) * 32 + dk_lowest_bit (bits),
               maximum = dk_marks_rank (a->maxima, voxel);

      a->voxels[maximum] = voxel;
      a->links[maximum] = maximum + 1;
    }
  }
  if (item == 0)
    a->n->listed = fit ? a->n->maxima : 0;
}
DK_KERNEL (list_maxima, Args)

DK_DEVICE bool
is_maximum (const Args *a, uint32_t voxel)
{
  return a->maxima.bits[voxel / 32] >> voxel % 32 & 1;
}

DK_DEVICE void
join_maxima (const Args *a, uint32_t maximum)
{
  uint32_t voxel = a->voxels[maximum], found = 0;
  Steps steps = steps_from (a, dk_unravel (voxel, a->size));

  DK_UNROLL
  for (uint32_t which = 0; which < 13; which++)
    found |=
        (uint32_t) (step_to (&steps, which) < 0 && is_maximum (a, voxel + step_to (&steps, which)))
        << which;
  for (; found; found &= found - 1)
    dk_set_join (a->links, maximum,
                 dk_marks_rank (a->maxima, voxel + step_to (&steps, dk_lowest_bit (found))));
}
DK_KERNEL (join_maxima, Args)

DK_DEVICE void
number_plateau (const Args *a, uint32_t maximum)
{
  if (a->links[maximum] == maximum + 1) {
    uint32_t number = dk_atomic_add (&a->n->plateaus, 1u);
    const Plateau empty = { {} };

    a->links[maximum] = DK_SET_NUMBERED | number;
    a->plateaus[number] = empty;
  }
}
DK_KERNEL (number_plateau, Args)

DK_DEVICE void
measure_plateau (const Args *a, uint32_t maximum)
{
  Plateau *plateau = &a->plateaus[dk_set_number (a->links, maximum)];
  uint32_t voxel = a->voxels[maximum];
  const float *value = a->p.values + voxel;
  DkIndex at = dk_unravel (voxel, a->size);
  Steps steps = steps_from (a, at);
  bool is_shoulder = false;

  if (dk_atomic_load (&plateau->is_shoulder))
    return;
  DK_UNROLL
  for (uint32_t which = 0; which < 27; which++)
    is_shoulder |= (int) (value[step_to (&steps, which)] == *value) &
                   !is_maximum (a, voxel + step_to (&steps, which));
  if (is_shoulder) {
    dk_atomic_store (&plateau->is_shoulder, 1u);
    return;
  }
  dk_atomic_add (&plateau->n_voxels, 1u);
  dk_atomic_max (&plateau->last_voxel, voxel);
  dk_atomic_add64 (&plateau->sum[0], at.x);
  dk_atomic_add64 (&plateau->sum[1], at.y);
  dk_atomic_add64 (&plateau->sum[2], at.z);
}
DK_KERNEL (measure_plateau, Args)

/* Returns a peak's coordinate on one axis, in metres. Where the plateau is one voxel thick, that is
 * the vertex of the parabola through the voxel and its neighbours. Otherwise it is the plateau's
 * centroid. */
DK_DEVICE float
refine (const Args *a, const Plateau *plateau, int axis, uint32_t index, uint32_t stride)
{
  const float *value = a->p.values + plateau->last_voxel;
  double at = (double) plateau->sum[axis] / plateau->n_voxels;

  if (at == index && index > 0 && index + 1 < a->size[axis]) {
    double fall_before = (double) value[0] - *(value - stride),
           fall_after = (double) value[0] - value[stride];

    if (fall_before > 0 && fall_after > 0 && fall_before + fall_after < INFINITY)
      at += 0.5 * (fall_before - fall_after) / (fall_before + fall_after);
  }
  return (float) (a->p.grid.min[axis] + (at + 0.5) * a->p.grid.voxel_size[axis]);
}

/* Makes a peak of a plateau that isn't a shoulder. The strongest peak gets the least sort key. */
DK_DEVICE void
make_peak (const Args *a, uint32_t number)
{
  const Plateau *plateau = &a->plateaus[number];

  if (plateau->is_shoulder)
    return;

  uint32_t peak = dk_atomic_add (&a->n->peaks, 1u);
  DkIndex at = dk_unravel (plateau->last_voxel, a->size);
  a->positions[peak] =
      dk_vec3 (refine (a, plateau, 0, at.x, a->size[1] * a->size[2]),
               refine (a, plateau, 1, at.y, a->size[2]), refine (a, plateau, 2, at.z, 1));
  a->keys[peak] =
      (uint64_t) ~dk_float_order (a->p.values[plateau->last_voxel]) << 32 | plateau->last_voxel;
}
DK_KERNEL (make_peak, Args)

/* The host's copy of the counters carries these two numbers until the real ones are published. */
DK_DEVICE void
tell_host (const Args *a, uint32_t unused)
{
  a->p.counters.host[DK_PEAKS_FOUND] = a->n->peaks;
  a->p.counters.host[DK_PEAKS_DROPPED] = a->n->maxima - a->n->listed;
}
DK_KERNEL (tell_host, Args)

/* Finds the peaks and waits for the device. Returns 0, or the number of maxima if they didn't fit
 * into the lists. */
static uint32_t
find_peaks (DkStream *stream, DkPeaks *state, Args *a)
{
  /* No two plateaus share a block of 2 x 2 x 2 voxels. */
  uint32_t max_plateaus =
      DK_MIN (state->capacity,
              DK_DIV_UP (a->size[0], 2) * DK_DIV_UP (a->size[1], 2) * DK_DIV_UP (a->size[2], 2));
  DkRows maxima = { state->capacity, &a->n->listed }, plateaus = { max_plateaus, &a->n->plateaus };

  a->capacity = state->capacity;
  DK_LAY_OUT (layout, stream, &state->memory) {
    a->voxels = DK_TAKE (&layout, uint32_t, maxima.bound);
    a->links = DK_TAKE (&layout, uint32_t, maxima.bound);
    a->plateaus = DK_TAKE (&layout, Plateau, plateaus.bound);
    a->keys = DK_TAKE (&layout, uint64_t, plateaus.bound);
    a->positions = DK_TAKE (&layout, DkVec3, plateaus.bound);
    a->order = DK_TAKE (&layout, uint32_t, plateaus.bound);
  }
  DK_FOR (stream, list_maxima, dk_rows (a->maxima.n_words / 4), a);
  DK_FOR (stream, join_maxima, maxima, a);
  DK_FOR (stream, number_plateau, maxima, a);
  DK_FOR (stream, measure_plateau, maxima, a);
  DK_FOR (stream, make_peak, plateaus, a);
  DK_FOR (stream, tell_host, dk_rows (1), a);
  if (!dk_stream_sync (stream))
    return 0;
  a->n_peaks = a->p.counters.host[DK_PEAKS_FOUND];
  return a->p.counters.host[DK_PEAKS_DROPPED];
}

DK_DEVICE void
keep (const Args *a, uint32_t row, DkVec3 position, uint64_t key)
{
  a->p.positions[row] = position;
  a->p.peak_values[row] = dk_ordered_float (~(uint32_t) (key >> 32));
}

DK_DEVICE void
publish (const Args *a, uint32_t n_kept, uint32_t n_considered)
{
  dk_counters_publish (a->p.counters, DK_PEAKS_FOUND, n_kept);
  dk_counters_publish (a->p.counters, DK_PEAKS_DROPPED,
                       n_kept == a->p.max_peaks ? a->n_peaks - n_considered : 0);
}

DK_DEVICE void
keep_strongest (const Args *a, uint32_t row)
{
  if (row < DK_MIN (a->n_peaks, a->p.max_peaks))
    keep (a, row, a->positions[a->order[row]], a->keys[a->order[row]]);
  else
    publish (a, row, row);
}
DK_KERNEL (keep_strongest, Args)

DK_DEVICE bool
too_close (const Args *a, DkVec3 p, DkVec3 q)
{
  return dk_dot (dk_sub (p, q), dk_sub (p, q)) < a->min_distance2_m;
}

/* Greedy non-maximum suppression. One team goes down the ranking. Each lane tests a peak against
 * those already kept, and then the lanes that are left take turns. */
DK_DEVICE void
suppress_non_maxima (const Args *a, uint32_t unused)
{
  uint32_t n_kept = 0, n_considered = 0;

  DK_EACH_LANE (i, DK_ROUND_UP (a->n_peaks, DK_TEAM_LANES)) {
    bool wanted = i < a->n_peaks;
    uint32_t peak = a->order[wanted ? i : 0];
    DkVec3 position = a->positions[peak];
    uint64_t key = a->keys[peak];

    for (uint32_t k = 0; k < n_kept; k++)
      wanted &= !too_close (a, position, a->p.positions[k]);
    for (uint32_t turn;
         n_kept < a->p.max_peaks && (turn = dk_team_min (wanted ? i : UINT32_MAX)) != UINT32_MAX;
         n_kept++) {
      DkVec3 kept = dk_vec3 (dk_team_get (position.x, turn), dk_team_get (position.y, turn),
                             dk_team_get (position.z, turn));

      if (turn == i)
        keep (a, n_kept, position, key);
      n_considered = turn + 1;
      wanted &= turn != i && !too_close (a, position, kept);
    }
    dk_team_sync ();
    if (n_kept == a->p.max_peaks)
      break;
  }
  if (dk_team_leads ())
    publish (a, n_kept, n_considered);
}
DK_TEAM_KERNEL (suppress_non_maxima, Args)

void
DK_FN (peaks) (DkStream *stream, DkPeaks *state, const DkPeaksParams *params)
{
  const int32_t *size = params->grid.size;
  Args a = { .p = *params,
             .size = { (uint32_t) size[0], (uint32_t) size[1], (uint32_t) size[2] },
             .n_voxels = (uint32_t) dk_grid_voxels (&params->grid),
             .threshold = (float) params->threshold,
             .min_distance2_m = (float) (params->min_distance_m * params->min_distance_m) };
  DkRows segments = dk_segments (a.n_voxels);

  a.maxima.n_words = segments.bound * SEGMENT_WORDS;
  DK_LAY_OUT (layout, stream, &state->marks) {
    a.maxima.bits = DK_TAKE (&layout, uint32_t, a.maxima.n_words);
    a.maxima.before = DK_TAKE (&layout, uint32_t, a.maxima.n_words);
    a.n = DK_TAKE (&layout, Counts, 1);
  }
  if (!dk_stream_ok (stream))
    return;
  dk_fill (stream, a.n, 0, sizeof *a.n);
  DK_FOR (stream, mark_maxima, segments, &a);

  state->capacity = DK_MAX (state->capacity, DK_FEW_KEYS);
  for (uint32_t n_maxima; (n_maxima = find_peaks (stream, state, &a)) > 0;)
    state->capacity = (uint32_t) dk_grown_size (n_maxima, state->capacity);

  DK_FN (argsort) (stream, a.keys, dk_rows (a.n_peaks), 64, a.order, &state->sort);
  if (a.min_distance2_m > 0)
    DK_FOR (stream, suppress_non_maxima, dk_rows (1), &a);
  else
    DK_FOR (stream, keep_strongest, dk_rows (DK_MIN (a.n_peaks, params->max_peaks) + 1), &a);
}
