/* The minimum, maximum and histogram of a grid, in two passes. Most of a grid is usually zero, so
 * zeros are only counted, and are added to their bin at the end. The second pass, for the
 * histogram, skips the segments that the first found empty. */
#include "gridstats.h"
#include "kernels/core/compaction.h"

constexpr int SEGMENTS_PER_TEAM = 4;
/* A team counts the first OWN_BINS bins in shared memory. Any further bins use global atomics,
 * since teams seldom collide among so many. */
constexpr int OWN_BINS = 256;

typedef struct {
  DkGridStatsParams p;
  /* This is laid out like the result. The limits are in the form of dk_float_order(), and the
   * minimum is inverted, so that both start at 0 and rise. */
  uint32_t *totals;
  uint8_t *occupied; /* for each segment */
} Args;

#define EACH_SEGMENT(segment, team, a)                                                             \
  for (uint32_t segment = (team) * SEGMENTS_PER_TEAM;                                              \
       (segment) < DK_MIN (((team) + 1) * SEGMENTS_PER_TEAM, dk_segments ((a)->p.n_values).bound); \
       (segment)++)

/* On the CPU, each lane of a vector has its own partial results. */
typedef struct {
  float low[DK_SIMD], high[DK_SIMD];
  uint32_t occupied[DK_SIMD], zeros[DK_SIMD];
} Limits;

DK_DEVICE bool
is_occupied (float value)
{
  return (value != 0) & (fabsf (value) < INFINITY);
}

/* Returns how many voxels the lane has found occupied so far. */
DK_DEVICE uint32_t
add_segment (const Args *a, uint32_t segment, Limits *limits)
{
  uint32_t occupied = 0;

  DK_EACH_LANE (i, DK_SEGMENT_VALUES / DK_COMPACT_VALUES) {
    float loaded[DK_COMPACT_VALUES];

    dk_compact_load (a->p.values, a->p.n_values, segment, i, loaded);
    DK_EACH_OF (k, DK_COMPACT_VALUES) {
      uint32_t l = DK_SIMD > 1 ? k : 0;
      bool finite = fabsf (loaded[k]) < INFINITY;

      limits->low[l] = dk_minf (limits->low[l], finite ? loaded[k] : INFINITY);
      limits->high[l] = dk_maxf (limits->high[l], finite ? loaded[k] : -INFINITY);
      limits->occupied[l] += is_occupied (loaded[k]);
      limits->zeros[l] += loaded[k] == 0;
    }
  }
  DK_EACH_OF_BATCH (l)
    occupied += limits->occupied[l];
  return occupied;
}

DK_DEVICE void
find_limits (const Args *a, uint32_t team)
{
  uint32_t occupied = 0, zeros = 0, least = UINT32_MAX, most = 0;
  Limits limits = { {} };

  DK_EACH_OF_BATCH (l) {
    limits.low[l] = INFINITY;
    limits.high[l] = -INFINITY;
  }
  EACH_SEGMENT (segment, team, a) {
    uint32_t before = occupied;

    occupied = dk_team_sum (add_segment (a, segment, &limits));
    if (dk_team_leads ())
      a->occupied[segment] = occupied > before;
  }
  DK_EACH_OF_BATCH (l) {
    /* Adding 0 turns -0 into +0. */
    least = DK_MIN (least, dk_float_order (limits.low[l] + 0));
    most = DK_MAX (most, dk_float_order (limits.high[l] + 0));
    zeros += limits.zeros[l];
  }
  least = dk_team_min (least);
  most = dk_team_max (most);
  zeros = dk_team_sum (zeros);
  if (dk_team_leads () && occupied + zeros > 0) {
    dk_atomic_max (&a->totals[DK_GRID_MINIMUM], ~least);
    dk_atomic_max (&a->totals[DK_GRID_MAXIMUM], most);
    dk_atomic_add (&a->totals[DK_GRID_OCCUPIED], occupied);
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
  Bins bins = { .low = low,
                .bins_per_unit = high > low ? a->p.n_bins / (high - low) : 0,
                .last = a->p.n_bins - 1 };

  return bins;
}

DK_DEVICE uint32_t
bin_of (Bins bins, float value)
{
  return DK_MIN ((uint32_t) ((value - bins.low) * bins.bins_per_unit), bins.last);
}

typedef struct {
  uint32_t at[OWN_BINS];
} OwnBins;

DK_DEVICE void
bin_segment (const Args *a, uint32_t segment, Bins bins, OwnBins *own)
{
  DK_EACH_LANE (i, DK_SEGMENT_VALUES / DK_COMPACT_VALUES) {
    float loaded[DK_COMPACT_VALUES];
    uint32_t any = 0;

    dk_compact_load (a->p.values, a->p.n_values, segment, i, loaded);
    DK_EACH_OF (k, DK_COMPACT_VALUES)
      any |= dk_float_bits (loaded[k]);
    if (!any)
      continue;
    DK_EACH_OF (k, DK_COMPACT_VALUES) {
      if (!is_occupied (loaded[k]))
        continue;
      uint32_t bin = bin_of (bins, loaded[k]);
      if (bin < OWN_BINS)
        dk_shared_add (&own->at[bin], 1u);
      else
        dk_atomic_add (&a->totals[DK_GRID_BINS + bin], 1u);
    }
  }
}

DK_DEVICE void
fill_bins (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (OwnBins, own);
  uint32_t n_own = DK_MIN (a->p.n_bins, OWN_BINS);
  Bins bins = bins_of (a);

  DK_EACH_LANE (bin, n_own)
    own->at[bin] = 0;
  dk_team_sync ();
  EACH_SEGMENT (segment, team, a)
    if (a->occupied[segment])
      bin_segment (a, segment, bins, own);
  dk_team_sync ();
  DK_EACH_LANE (bin, n_own)
    if (own->at[bin] > 0)
      dk_atomic_add (&a->totals[DK_GRID_BINS + bin], own->at[bin]);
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
           n_segments = dk_segments (params->n_values).bound,
           n_teams = DK_DIV_UP (n_segments, SEGMENTS_PER_TEAM);
  Args a = { .p = *params };

  DK_LAY_OUT (layout, stream, state) {
    a.totals = DK_TAKE (&layout, uint32_t, n_words);
    a.occupied = DK_TAKE (&layout, uint8_t, n_segments);
  }
  dk_fill (stream, a.totals, 0, n_words * sizeof (uint32_t));
  DK_FOR (stream, find_limits, dk_rows (n_teams), &a);
  DK_FOR (stream, fill_bins, dk_rows (n_teams), &a);
  DK_FOR (stream, publish_word, dk_rows (n_words), &a);
}
