/* Most of a grid is usually zero, so zeros are only counted, and put into their bin at the end. */
#include "backend.h"
#include "gridstats.h"

#define QUADS_PER_TEAM 2048

typedef struct {
  DkGridStatsParams p;
  uint32_t *totals; /* like the result, but the limits are ordered bits, the minimum's inverted */
} Args;

DK_DEVICE DkFloat4
quad_of (const Args *a, uint32_t team, uint32_t i)
{
  return dk_load_float4 (a->p.values, (team * QUADS_PER_TEAM + i) * 4, a->p.n_values, NAN);
}

DK_DEVICE void
find_limits (const Args *a, uint32_t team)
{
  float low = INFINITY, high = -INFINITY;
  uint32_t finite = 0, zeros = 0;

  DK_EACH_LANE (i, QUADS_PER_TEAM) {
    DkFloat4 quad = quad_of (a, team, i);

    for (int k = 0; k < 4; k++) {
      bool counts = fabsf (quad.at[k]) < INFINITY;

      low = dk_minf (low, counts ? quad.at[k] : INFINITY);
      high = dk_maxf (high, counts ? quad.at[k] : -INFINITY);
      finite += counts;
      zeros += quad.at[k] == 0;
    }
  }
  uint32_t least = dk_team_min (dk_float_order (low + 0)),
           most = dk_team_max (dk_float_order (high + 0));
  finite = dk_team_sum (finite);
  zeros = dk_team_sum (zeros);
  if (dk_team_leads () && finite > 0) {
    dk_atomic_max (&a->totals[DK_GRID_MINIMUM], ~least);
    dk_atomic_max (&a->totals[DK_GRID_MAXIMUM], most);
    dk_atomic_add (&a->totals[DK_GRID_OCCUPIED], finite - zeros);
    dk_atomic_add (&a->totals[DK_GRID_ZEROS], zeros);
  }
}
DK_TEAM_KERNEL (find_limits, Args)

typedef struct {
  double low, bins_per_unit;
  uint32_t last;
} Bins;

DK_DEVICE Bins
bins_of (const Args *a)
{
  double low = dk_ordered_float (~a->totals[DK_GRID_MINIMUM]),
         high = dk_ordered_float (a->totals[DK_GRID_MAXIMUM]);
  Bins bins = { low, high > low ? a->p.n_bins / (high - low) : 0, a->p.n_bins - 1 };

  return bins;
}

DK_DEVICE uint32_t
bin_of (Bins bins, float value)
{
  return DK_MIN ((uint32_t) ((value - bins.low) * bins.bins_per_unit), bins.last);
}

/* A lane adds up a run of values of one bin before it touches the histogram. */
DK_DEVICE void
fill_bins (const Args *a, uint32_t team)
{
  uint32_t *histogram = a->totals + DK_GRID_BINS, bin = 0, run = 0;
  Bins bins = bins_of (a);

  DK_EACH_LANE (i, QUADS_PER_TEAM) {
    DkFloat4 quad = quad_of (a, team, i);

    for (int k = 0; k < 4; k++) {
      if (quad.at[k] == 0 || !(fabsf (quad.at[k]) < INFINITY))
        continue;
      uint32_t next = bin_of (bins, quad.at[k]);
      if (next != bin && run > 0)
        dk_atomic_add (&histogram[bin], run);
      run = next == bin ? run + 1 : 1;
      bin = next;
    }
  }
  uint32_t lowest = dk_team_min (run > 0 ? bin : UINT32_MAX),
           in_lowest = dk_team_sum (bin == lowest ? run : 0);
  if (run > 0 && bin != lowest)
    dk_atomic_add (&histogram[bin], run);
  if (in_lowest > 0 && dk_team_leads ())
    dk_atomic_add (&histogram[lowest], in_lowest);
}
DK_TEAM_KERNEL (fill_bins, Args)

DK_DEVICE void
publish_word (const Args *a, uint32_t i)
{
  uint32_t word = a->totals[i], zeros = a->totals[DK_GRID_ZEROS];

  if (i <= DK_GRID_MAXIMUM)
    word = dk_float_bits (word == 0 ? NAN : dk_ordered_float (i == DK_GRID_MINIMUM ? ~word : word));
  else if (zeros > 0 && i == DK_GRID_BINS + bin_of (bins_of (a), 0))
    word += zeros;
  a->p.result[i] = word;
}
DK_KERNEL (publish_word, Args)

void
DK_FN (grid_stats) (DkStream *stream, DkScratch *state, const DkGridStatsParams *params)
{
  uint32_t n_words = DK_GRID_BINS + params->n_bins,
           n_teams = DK_DIV_UP (params->n_values, 4 * QUADS_PER_TEAM);
  Args a = { *params, (uint32_t *) dk_scratch (stream, state, n_words * sizeof (uint32_t)) };

  dk_fill (stream, a.totals, 0, n_words * sizeof (uint32_t));
  DK_FOR (stream, find_limits, dk_rows (n_teams), &a);
  DK_FOR (stream, fill_bins, dk_rows (n_teams), &a);
  DK_FOR (stream, publish_word, dk_rows (n_words), &a);
}
