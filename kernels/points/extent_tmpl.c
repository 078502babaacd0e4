/* Measures a cloud's extent. Each team reduces some points, and adds its result with atomics. */
#include "extent.h"
#include "kernels/backend/backend.h"

constexpr uint32_t TEAM_POINTS = 2048u;

/* The limits are in the form of dk_float_order(), and the lower ones are complemented, so that all
 * of this is zero between frames. */
typedef struct {
  uint32_t n_points, lowest[3], highest[3];
} Totals;

typedef struct {
  DkExtentParams p;
  Totals *totals;
} Args;

DK_DEVICE void
add_points (const Args *a, uint32_t team)
{
  uint32_t first = team * TEAM_POINTS, n = dk_rows_count (a->p.points);
  Totals own = { 0, { 0, 0, 0 }, { 0, 0, 0 } };

  DK_EACH_LANE (i, first < n ? DK_MIN (n - first, TEAM_POINTS) : 0) {
    DkVec3 p = a->p.positions[first + i];

    if (!dk_is_finite (p) || !dk_all_within (p, a->p.low, a->p.high))
      continue;
    own.n_points++;
    DK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
      uint32_t order = dk_float_order (dk_axis (p, axis));

      own.lowest[axis] = DK_MAX (own.lowest[axis], ~order);
      own.highest[axis] = DK_MAX (own.highest[axis], order);
    }
  }
  uint32_t n_points = dk_team_sum (own.n_points);
  if (dk_team_leads ())
    dk_atomic_add (&a->totals->n_points, n_points);
  DK_UNROLL
  for (int axis = 0; axis < 3; axis++) {
    uint32_t lowest = dk_team_max (own.lowest[axis]), highest = dk_team_max (own.highest[axis]);

    if (dk_team_leads ()) {
      dk_atomic_max (&a->totals->lowest[axis], lowest);
      dk_atomic_max (&a->totals->highest[axis], highest);
    }
  }
}
DK_TEAM_KERNEL (add_points, Args)

DK_DEVICE void
publish_extent (const Args *a, uint32_t unused)
{
  const Totals zero = { 0, { 0, 0, 0 }, { 0, 0, 0 } }, all = *a->totals;
  DkExtent extent = { all.n_points, { 0, 0, 0 }, { 0, 0, 0 } };

  if (all.n_points > 0) {
    extent.min = dk_vec3 (dk_ordered_float (~all.lowest[0]), dk_ordered_float (~all.lowest[1]),
                          dk_ordered_float (~all.lowest[2]));
    extent.max = dk_vec3 (dk_ordered_float (all.highest[0]), dk_ordered_float (all.highest[1]),
                          dk_ordered_float (all.highest[2]));
  }
  *a->p.extent = extent;
  *a->totals = zero;
}
DK_KERNEL (publish_extent, Args)

void
DK_FN (measure_extent) (DkStream *stream, DkScratch *state, const DkExtentParams *params)
{
  Args a = { .p = *params,
             .totals = (Totals *) dk_scratch_zeroed (stream, state, sizeof (Totals)) };

  DK_FOR (stream, add_points, dk_rows (DK_DIV_UP (params->points.bound, TEAM_POINTS)), &a);
  DK_FOR (stream, publish_extent, dk_rows (1), &a);
}
