/* Few of a grid's voxels hold anything, and those are scattered. So a team first lists the ones in
 * a stretch that are worth a closer look, and then shares them out evenly. For templates. */
#pragma once

#include "kernels/backend/backend.h"

#define DK_STRETCH 2048u
/* A lane looks at so many values at a time. */
#define DK_COMPACT_QUADS 4u
#define DK_COMPACT_VALUES (4 * DK_COMPACT_QUADS)

typedef struct {
  uint16_t places[DK_STRETCH]; /* from the start of the stretch */
} DkCompaction;

DK_INLINE DkRows
dk_stretches (uint32_t n_values)
{
  return dk_rows (DK_DIV_UP (n_values, DK_STRETCH));
}

/* The place of value @k in turn @i. Neighbouring lanes take neighbouring quads. */
DK_DEVICE uint32_t
dk_compact_place (uint32_t i, uint32_t k)
{
  uint32_t lane = i % DK_TEAM_LANES;

  return (i - lane) * DK_COMPACT_VALUES + (k / 4 * DK_TEAM_LANES + lane) * 4 + k % 4;
}

/* For a turn of DK_EACH_LANE (i, DK_STRETCH / DK_COMPACT_VALUES). Past the end, values are NaN. */
DK_DEVICE void
dk_compact_load (const float *values, uint32_t n_values, uint32_t stretch, uint32_t i,
                 float loaded[DK_COMPACT_VALUES])
{
  const float *from = values + (size_t) stretch * DK_STRETCH;
  uint32_t n = n_values - stretch * DK_STRETCH;

  if (n >= DK_STRETCH && DK_TEAM_LANES == 1) {
    DK_EACH_OF (k, DK_COMPACT_VALUES)
    loaded[k] = (from + dk_compact_place (i, 0))[k];
  } else if (n >= DK_STRETCH && dk_can_load (from, sizeof (DkFloat4))) {
    DK_UNROLL
    for (uint32_t k = 0; k < DK_COMPACT_VALUES; k += 4) {
      DkFloat4 quad;

      dk_load (&quad, from + dk_compact_place (i, k));
      memcpy (loaded + k, &quad, sizeof quad);
    }
  } else {
    DK_UNROLL
    for (uint32_t k = 0; k < DK_COMPACT_VALUES; k++)
      loaded[k] = dk_compact_place (i, k) < n ? from[dk_compact_place (i, k)] : NAN;
  }
}

/* For a lone lane, which passes over an empty stretch faster with this simple loop. */
DK_DEVICE bool
dk_any_exceeds (const float *values, uint32_t n_values, uint32_t stretch, float threshold)
{
  size_t first = (size_t) stretch * DK_STRETCH, end = DK_MIN (first + DK_STRETCH, n_values);
  uint32_t any = 0;

  for (size_t i = first; i < end; i++)
    any |= values[i] > threshold ? ~0u : 0;
  return any;
}

/* Lists the values of a stretch that exceed @threshold, and returns how many. */
DK_DEVICE uint32_t
dk_compact (const float *values, uint32_t n_values, uint32_t stretch, float threshold,
            DkCompaction *compaction)
{
  uint32_t n = 0;

  dk_team_sync ();
  if (DK_TEAM_LANES == 1 && !dk_any_exceeds (values, n_values, stretch, threshold))
    return 0;
  DK_EACH_LANE (i, DK_STRETCH / DK_COMPACT_VALUES) {
    float loaded[DK_COMPACT_VALUES];
    uint32_t above = 0;

    dk_compact_load (values, n_values, stretch, i, loaded);
    DK_EACH_OF (k, DK_COMPACT_VALUES)
    above |= (uint32_t) (loaded[k] > threshold) << k;
    if (!dk_team_any (above))
      continue;
    uint32_t at = n + dk_team_exclusive_scan (dk_popcount (above));
    n += dk_team_sum (dk_popcount (above));
    for (; above; above &= above - 1)
      compaction->places[at++] = (uint16_t) dk_compact_place (i, dk_lowest_bit (above));
  }
  dk_team_sync ();
  return n;
}
