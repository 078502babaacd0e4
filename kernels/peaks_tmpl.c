/* A "top" is a voxel that no neighbour exceeds. Neighbouring tops are equal, and form a plateau. A
 * plateau is a peak unless it borders on an equal voxel that isn't a top: then it is a mere
 * shoulder. */
#include "peaks.h"
#include "unionfind.h"

#define QUADS_PER_LANE 4
#define QUADS_PER_TEAM (32 * QUADS_PER_LANE)
/* Keys of what is no peak come last. Those of numbers don't reach this. */
#define NO_PEAK ((uint64_t) UINT32_MAX << 32)

typedef struct {
  uint64_t sum[3];
  uint32_t n_voxels, is_shoulder, last_voxel;
  DkVec3 position;
} Plateau;

typedef struct {
  DkPeaksParams p;
  uint32_t size[3], n_voxels;
  float threshold, min_distance2_m;
  DkMarks tops;
  uint32_t *n_tops;
  uint32_t *voxels, *links; /* of each top */
  uint32_t *n_plateaus, most_plateaus;
  Plateau *plateaus;
  uint64_t *keys;
  uint32_t *order;
} Args;

/* One of the 27 voxels round @at, or UINT32_MAX outside the grid. The nearest in memory come first.
 */
DK_DEVICE uint32_t
neighbour (const Args *a, DkIndex at, uint32_t which)
{
  uint32_t x = at.x + (which / 9 + 1) % 3 - 1, y = at.y + (which / 3 + 1) % 3 - 1,
           z = at.z + (which + 1) % 3 - 1;

  return x < a->size[0] && y < a->size[1] && z < a->size[2] ? (x * a->size[1] + y) * a->size[2] + z
                                                            : UINT32_MAX;
}

/* The neighbours come nine at a time, so that their loads are under way together. */
DK_DEVICE bool
nothing_exceeds (const Args *a, uint32_t voxel, DkIndex at)
{
  float value = a->p.values[voxel];
  bool exceeded = false;

  for (uint32_t plane = 0; plane < 3 && !exceeded; plane++) {
    DK_UNROLL
    for (uint32_t which = 0; which < 9; which++) {
      uint32_t other = neighbour (a, at, 9 * plane + which);

      exceeded |= a->p.values[other == UINT32_MAX ? voxel : other] > value;
    }
  }
  return !exceeded;
}

/* A bit for each of the quad's voxels that is above the threshold, and that neither of the quad's
 * voxels beside it exceeds. */
DK_DEVICE uint32_t
contenders (const Args *a, uint32_t first)
{
  DkFloat4 quad = dk_load_float4 (a->p.values, first, a->n_voxels, -INFINITY);
  uint32_t above = 0, beaten = 0;

  for (int k = 0; k < 4; k++) {
    above |= (uint32_t) (quad.at[k] > a->threshold) << k;
    beaten |= (uint32_t) ((k > 0 && quad.at[k - 1] > quad.at[k]) ||
                          (k < 3 && quad.at[k + 1] > quad.at[k]))
              << k;
  }
  return above && first % a->size[2] + 4 <= a->size[2] ? above & ~beaten : above;
}

/* Tops are numbered word by word, in no particular order. */
DK_DEVICE void
mark_tops (const Args *a, uint32_t team)
{
  uint32_t quads[DK_LANE_SHARE (QUADS_PER_TEAM)], word = 0;

  DK_EACH_SHARE (i, own, QUADS_PER_TEAM)
    quads[own] = contenders (a, (team * QUADS_PER_TEAM + i) * 4);
  DK_EACH_SHARE (i, own, QUADS_PER_TEAM) {
    uint32_t first = (team * QUADS_PER_TEAM + i) * 4, tops = 0;

    for (uint32_t bits = quads[own]; bits; bits &= bits - 1) {
      uint32_t k = dk_lowest_bit (bits);
      tops |= (uint32_t) nothing_exceeds (a, first + k, dk_unravel (first + k, a->size)) << k;
    }
    if (dk_team_gather_nibble (&word, i, tops)) {
      a->tops.bits[first / 32] = word;
      if (word)
        a->tops.before[first / 32] = dk_atomic_add (a->n_tops, dk_popcount (word));
    }
  }
}
DK_TEAM_KERNEL (mark_tops, Args)

DK_DEVICE void
publish_tops (const Args *a, uint32_t unused)
{
  a->p.counters.host[DK_PEAKS_FOUND] = *a->n_tops;
}
DK_KERNEL (publish_tops, Args)

DK_DEVICE void
list_tops (const Args *a, uint32_t item)
{
  DkByteRun words = ((const DkByteRun *) a->tops.bits)[item];

  DK_UNROLL
  for (uint32_t k = 0; k < 4; k++) {
    for (uint32_t bits = words.words[k]; bits; bits &= bits - 1) {
      uint32_t voxel = (4 * item + k) * 32 + dk_lowest_bit (bits),
               top = dk_marks_rank (a->tops, voxel);

      a->voxels[top] = voxel;
      a->links[top] = top + 1;
    }
  }
  if (item == 0)
    *a->n_plateaus = 0;
}
DK_KERNEL (list_tops, Args)

DK_DEVICE bool
is_top (const Args *a, uint32_t voxel)
{
  return a->tops.bits[voxel / 32] >> voxel % 32 & 1;
}

DK_DEVICE void
join_tops (const Args *a, uint32_t top)
{
  DkIndex at = dk_unravel (a->voxels[top], a->size);

  for (uint32_t which = 1; which < 27; which++) {
    uint32_t other = neighbour (a, at, which);

    if (other < a->voxels[top] && is_top (a, other))
      dk_set_join (a->links, top, dk_marks_rank (a->tops, other));
  }
}
DK_KERNEL (join_tops, Args)

DK_DEVICE void
number_plateau (const Args *a, uint32_t top)
{
  if (a->links[top] == top + 1) {
    uint32_t number = dk_atomic_add (a->n_plateaus, 1u);
    const Plateau empty = { { 0 } };

    a->links[top] = DK_SET_NUMBERED | number;
    a->plateaus[number] = empty;
  }
}
DK_KERNEL (number_plateau, Args)

DK_DEVICE void
measure_plateau (const Args *a, uint32_t top)
{
  Plateau *plateau = &a->plateaus[dk_set_number (a->links, top)];
  DkIndex at = dk_unravel (a->voxels[top], a->size);

  dk_atomic_add (&plateau->n_voxels, 1u);
  dk_atomic_max (&plateau->last_voxel, a->voxels[top]);
  dk_atomic_add64 (&plateau->sum[0], at.x);
  dk_atomic_add64 (&plateau->sum[1], at.y);
  dk_atomic_add64 (&plateau->sum[2], at.z);
  for (uint32_t which = 1; which < 27; which++) {
    uint32_t other = neighbour (a, at, which);

    if (other != UINT32_MAX && a->p.values[other] == a->p.values[a->voxels[top]] &&
        !is_top (a, other))
      dk_atomic_store (&plateau->is_shoulder, 1u);
  }
}
DK_KERNEL (measure_plateau, Args)

/* Along an axis on which a plateau is one voxel thick, the vertex of the parabola through that
 * voxel and its neighbours; otherwise the plateau's middle. */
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

DK_DEVICE void
rate_plateau (const Args *a, uint32_t number)
{
  Plateau *plateau = &a->plateaus[number];

  a->keys[number] = NO_PEAK | number;
  if (number >= *a->n_plateaus || plateau->is_shoulder)
    return;

  DkIndex at = dk_unravel (plateau->last_voxel, a->size);
  plateau->position =
      dk_vec3 (refine (a, plateau, 0, at.x, a->size[1] * a->size[2]),
               refine (a, plateau, 1, at.y, a->size[2]), refine (a, plateau, 2, at.z, 1));
  a->keys[number] =
      (uint64_t) ~dk_float_order (a->p.values[plateau->last_voxel]) << 32 | plateau->last_voxel;
}
DK_KERNEL (rate_plateau, Args)

DK_DEVICE bool
too_close (const Args *a, DkVec3 p, DkVec3 q)
{
  return dk_dot (dk_sub (p, q), dk_sub (p, q)) < a->min_distance2_m;
}

DK_DEVICE uint32_t
count_peaks (const Args *a)
{
  uint32_t low = 0, high = a->most_plateaus;

  while (low < high) {
    uint32_t middle = low + (high - low) / 2;

    if (a->keys[a->order[middle]] >= NO_PEAK)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/* One team walks down the ranking. Its lanes try their peaks against those kept before, and then
 * take turns. */
DK_DEVICE void
keep_peaks (const Args *a, uint32_t unused)
{
  uint32_t n_kept = 0, after_last = 0;

  DK_EACH_LANE (i, DK_ROUND_UP (a->most_plateaus, DK_TEAM_LANES)) {
    bool wanted = i < a->most_plateaus && a->keys[a->order[i]] < NO_PEAK;

    if (!dk_team_any (wanted))
      break;
    const Plateau *plateau = wanted ? &a->plateaus[a->order[i]] : NULL;
    DkVec3 position = wanted ? plateau->position : dk_vec3 (0, 0, 0);
    for (uint32_t k = 0; k < n_kept && a->min_distance2_m > 0; k++)
      wanted &= !too_close (a, position, a->p.positions[k]);

    for (uint32_t turn;
         n_kept < a->p.max_peaks && (turn = dk_team_min (wanted ? i : UINT32_MAX)) != UINT32_MAX;
         n_kept++) {
      DkVec3 kept = dk_vec3 (dk_team_get (position.x, turn), dk_team_get (position.y, turn),
                             dk_team_get (position.z, turn));

      if (wanted && turn == i) {
        a->p.positions[n_kept] = position;
        a->p.peak_values[n_kept] = a->p.values[plateau->last_voxel];
      }
      after_last = turn + 1;
      wanted &= turn != i && !too_close (a, position, kept);
    }
    dk_team_sync ();

    if (n_kept == a->p.max_peaks)
      break;
  }
  if (dk_team_leads ()) {
    dk_counters_publish (a->p.counters, DK_PEAKS_FOUND, n_kept);
    dk_counters_publish (a->p.counters, DK_PEAKS_DROPPED,
                         n_kept == a->p.max_peaks ? count_peaks (a) - after_last : 0);
  }
}
DK_TEAM_KERNEL (keep_peaks, Args)

void
DK_FN (peaks) (DkStream *stream, DkPeaks *state, const DkPeaksParams *params)
{
  const int32_t *size = params->grid.size;
  Args a = { .p = *params,
             .size = { (uint32_t) size[0], (uint32_t) size[1], (uint32_t) size[2] },
             .n_voxels = (uint32_t) dk_grid_cells (&params->grid),
             .threshold = (float) params->threshold,
             .min_distance2_m = (float) (params->min_distance_m * params->min_distance_m) };

  DkRows teams = dk_rows (DK_DIV_UP (a.n_voxels, 4 * QUADS_PER_TEAM));

  a.tops.n_words = teams.bound * (4 * QUADS_PER_TEAM / 32);
  DK_LAY_OUT (layout, stream, &state->marks) {
    a.tops.bits = DK_TAKE (&layout, uint32_t, a.tops.n_words);
    a.tops.before = DK_TAKE (&layout, uint32_t, a.tops.n_words);
    a.n_tops = DK_TAKE (&layout, uint32_t, 1);
  }
  dk_fill (stream, a.n_tops, 0, sizeof *a.n_tops);
  DK_FOR (stream, mark_tops, teams, &a);
  DK_FOR (stream, publish_tops, dk_rows (1), &a);
  if (!dk_stream_sync (stream))
    return;

  /* No two plateaus share a block of 2 x 2 x 2 voxels. */
  uint32_t n_tops = params->counters.host[DK_PEAKS_FOUND];
  a.most_plateaus = DK_MIN (n_tops, DK_DIV_UP (a.size[0], 2) * DK_DIV_UP (a.size[1], 2) *
                                        DK_DIV_UP (a.size[2], 2));
  /* Room to spare, so that a few more peaks allocate nothing. */
  uint32_t room = DK_MAX (a.most_plateaus, DK_FEW_KEYS);
  DK_LAY_OUT (layout, stream, &state->memory) {
    a.voxels = DK_TAKE (&layout, uint32_t, DK_MAX (n_tops, room));
    a.links = DK_TAKE (&layout, uint32_t, DK_MAX (n_tops, room));
    a.n_plateaus = DK_TAKE (&layout, uint32_t, 1);
    a.plateaus = DK_TAKE (&layout, Plateau, room);
    a.keys = DK_TAKE (&layout, uint64_t, room);
    a.order = DK_TAKE (&layout, uint32_t, room);
  }

  if (n_tops > 0) {
    DK_FOR (stream, list_tops, dk_rows (a.tops.n_words / 4), &a);
    DK_FOR (stream, join_tops, dk_rows (n_tops), &a);
    DK_FOR (stream, number_plateau, dk_rows (n_tops), &a);
    DK_FOR (stream, measure_plateau, dk_rows (n_tops), &a);
    DK_FOR (stream, rate_plateau, dk_rows (a.most_plateaus), &a);
    DK_FN (order_keys) (stream, a.keys, dk_rows (a.most_plateaus), 64, a.order, &state->sort);
  }
  DK_FOR (stream, keep_peaks, dk_rows (1), &a);
}
