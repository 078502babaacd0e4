/* Transforms, crops and removes outliers from a cloud. Each step turns the points that it rejects
 * into NaN, and a stream compaction at the end drops them. */
#include "kernels/backend/backend.h"
#include "kernels/backend/primitives.h"
#include "kernels/core/columns.h"
#include "kernels/core/sums.h"
#include "pointfilter.h"

constexpr int TEAM_ROWS = 128;

typedef struct {
  DkPointFilterParams p;
  DkVec3 *placed; /* NaN once a point is rejected; null if there is no search */
  DkMarks kept;
  int32_t *new_rows; /* only with neighbour lists */
  uint32_t *counts;
  float *distance_sums;
  uint32_t n_points; /* only if there is a search */
  DkSums *sums;      /* of the points' mean distances */
  const DkSums *total;
} Args;

DK_DEVICE DkVec3
no_point (void)
{
  return dk_vec3 (NAN, NAN, NAN);
}

/* Returns a point after the transform, or NaN if it isn't finite or is cropped. */
DK_DEVICE DkVec3
place (const DkPointFilterParams *p, uint32_t i)
{
  DkVec3 point = ((const DkVec3 *) p->copy.columns[0].in)[i];

  point = p->moves ? dk_transform (&p->motion, point) : point;
  return dk_is_finite (point) && (!p->crops || dk_all_within (point, p->min, p->max) != p->inverts)
             ? point
             : no_point ();
}

DK_DEVICE DkVec3
outcome (const Args *a, uint32_t i)
{
  return a->placed ? a->placed[i] : place (&a->p, i);
}

DK_DEVICE void
place_point (const Args *a, uint32_t i)
{
  a->placed[i] = place (&a->p, i);
}
DK_KERNEL (place_point, Args)

DK_DEVICE void
remove_radius_outlier (const Args *a, uint32_t i)
{
  if (a->counts[i] <= a->p.min_neighbors)
    a->placed[i] = no_point ();
}
DK_KERNEL (remove_radius_outlier, Args)

DK_DEVICE double
mean_distance (const Args *a, uint32_t i)
{
  return a->counts[i] > 1 ? (double) a->distance_sums[i] / (a->counts[i] - 1) : 0;
}

DK_DEVICE void
sum_distances (const Args *a, uint32_t part)
{
  DkSums sums = { 0, 0, 0 };

  DK_EACH_TERM (i, part, a->n_points)
    if (a->counts[i] > 0)
      dk_sums_add (&sums, mean_distance (a, i));
  a->sums[part] = sums;
}
DK_KERNEL (sum_distances, Args)

DK_DEVICE void
remove_statistical_outlier (const Args *a, uint32_t i)
{
  DkSums all = *a->total;
  double mean = all.sum / all.n,
         variance = all.n > 1 ? (all.squares - all.sum * mean) / (all.n - 1) : 0;

  /* The small factor keeps rounding from making outliers where all the distances are alike. */
  if (a->counts[i] == 0 ||
      mean_distance (a, i) > mean * (1 + 1e-6) + a->p.max_deviations * sqrt (DK_MAX (variance, 0)))
    a->placed[i] = no_point ();
}
DK_KERNEL (remove_statistical_outlier, Args)

DK_DEVICE void
mark_kept (const Args *a, uint32_t team)
{
  uint32_t n = dk_rows_count (a->p.copy.rows), bits = 0;

  DK_EACH_SHARE (i, own, TEAM_ROWS) {
    uint32_t row = team * TEAM_ROWS + i;

    if (dk_team_gather_bit (&bits, i, row < n && !isnan (outcome (a, row).x)))
      a->kept.bits[row / 32] = bits;
  }
}
DK_TEAM_KERNEL (mark_kept, Args)

DK_DEVICE void
write_row (const Args *a, uint32_t i)
{
  const DkRowCopy *copy = &a->p.copy;
  uint32_t n = dk_rows_count (copy->rows);

  if (i == 0 && copy->counters.device)
    dk_counters_publish (copy->counters, 0, a->p.keeps_rows ? n : *dk_marks_total (a->kept));
  if (i >= n || !(a->p.keeps_rows || a->kept.bits[i / 32] >> i % 32 & 1))
    return;

  uint32_t to = a->p.keeps_rows ? i : dk_marks_rank (a->kept, i);
  ((DkVec3 *) copy->columns[0].out)[to] = outcome (a, i);
  for (uint32_t c = 1; c < copy->n_columns; c++) {
    const DkColumn *column = &copy->columns[c];

    if ((int) c == a->p.normal_column && a->p.moves &&
        dk_is_finite (((const DkVec3 *) column->in)[i]))
      ((DkVec3 *) column->out)[to] = dk_rotate (&a->p.motion, ((const DkVec3 *) column->in)[i]);
    else
      dk_column_copy_row (column, to, i);
  }
}
DK_KERNEL (write_row, Args)

DK_DEVICE void
find_new_row (const Args *a, uint32_t i)
{
  a->new_rows[i] =
      isnan (outcome (a, i).x) ? -1 : (int32_t) (a->p.keeps_rows ? i : dk_marks_rank (a->kept, i));
}
DK_KERNEL (find_new_row, Args)

static void
remove_outliers (DkStream *stream, DkPointFilter *state, Args *a)
{
  DkRows rows = dk_rows (dk_rows_fetch (stream, a->p.copy.rows));

  DK_FOR (stream, place_point, rows, a);
  if (a->p.radius_m > 0) {
    DkSearch search = { .k = a->p.min_neighbors + 1,
                        .radius_m = a->p.radius_m,
                        .counts = a->counts };

    DK_FN (bvh_build) (stream, &state->bvh, a->placed, rows, a->p.far);
    DK_FN (bvh_search) (stream, &state->bvh, &search);
    DK_FOR (stream, remove_radius_outlier, rows, a);
  }
  if (a->p.mean_k > 0 && rows.bound > 0 && dk_stream_ok (stream)) {
    DkSearch search = { .k = a->p.mean_k + 1,
                        .counts = a->counts,
                        .distance_sums = a->distance_sums };

    DK_FN (bvh_build) (stream, &state->bvh, a->placed, rows,
                       a->p.radius_m > 0 ? nullptr : a->p.far);
    DK_FN (bvh_search) (stream, &state->bvh, &search);
    a->n_points = rows.bound;
    DK_FOR (stream, sum_distances, dk_rows (dk_sums_parts (rows.bound)), a);
    a->total = dk_sums_finish (stream, a->sums, rows);
    DK_FOR (stream, remove_statistical_outlier, rows, a);
  }
}

void
DK_FN (filter_points) (DkStream *stream, DkPointFilter *state, const DkPointFilterParams *params)
{
  uint32_t bound = params->copy.rows.bound, n_teams = bound / TEAM_ROWS + 1;
  bool searches = params->radius_m > 0 || params->mean_k > 0;
  Args a = { .p = *params };

  a.kept.n_words = n_teams * (TEAM_ROWS / 32);
  DK_LAY_OUT (layout, stream, &state->memory) {
    a.kept.bits = DK_TAKE (&layout, uint32_t, a.kept.n_words);
    a.kept.before = DK_TAKE (&layout, uint32_t, a.kept.n_words + 1);
    if (params->neighbors.rows.in)
      a.new_rows = DK_TAKE (&layout, int32_t, bound);
    if (searches) {
      a.placed = DK_TAKE (&layout, DkVec3, bound);
      a.counts = DK_TAKE (&layout, uint32_t, bound);
      a.distance_sums = DK_TAKE (&layout, float, bound);
      a.sums = DK_TAKE (&layout, DkSums, dk_sums_needed (bound));
    }
  }
  if (searches)
    remove_outliers (stream, state, &a);
  if (!params->keeps_rows) {
    DK_FOR (stream, mark_kept, dk_rows (n_teams), &a);
    DK_FN (rank_marks) (stream, a.kept, &state->scan);
  }
  DK_FOR (stream, write_row, dk_rows (DK_MAX (bound, 1u)), &a);
  if (params->neighbors.rows.in) {
    DkRenumberParams renumber = { .lists = params->neighbors,
                                  .rows = params->copy.rows,
                                  .new_rows = a.new_rows,
                                  .keeps_rows = params->keeps_rows };

    DK_FOR (stream, find_new_row, params->copy.rows, &a);
    DK_FN (renumber_neighbors) (stream, &renumber);
  }
}
