/* Stream compaction of a sparse grid. It is for templates.
 *
 * Few of a grid's voxels hold anything, and those are scattered. So a team takes a segment of the
 * grid, lists the voxels in it that exceed a threshold, and then shares those evenly among its
 * lanes. */
#pragma once

#include "kernels/backend/backend.h"

/* A segment is this many consecutive values. */
constexpr uint32_t DK_SEGMENT_VALUES = 2048u;
/* A lane loads this many groups of four values at a time. */
constexpr uint32_t DK_COMPACT_QUADS = 4u;
constexpr uint32_t DK_COMPACT_VALUES = 4 * DK_COMPACT_QUADS;

typedef struct {
  uint16_t places[DK_SEGMENT_VALUES]; /* from the start of the segment */
} DkCompaction;

DK_INLINE DkRows
dk_segments (uint32_t n_values)
{
  return dk_rows (DK_DIV_UP (n_values, DK_SEGMENT_VALUES));
}

/* Returns where in the segment value @k of iteration @i lies. Neighbouring lanes take neighbouring
 * groups of four, so that their loads coalesce. */
DK_DEVICE uint32_t
dk_compact_place (uint32_t i, uint32_t k)
{
  uint32_t lane = i % DK_TEAM_LANES;

  return (i - lane) * DK_COMPACT_VALUES + (k / 4 * DK_TEAM_LANES + lane) * 4 + k % 4;
}

/* Loads the values for iteration @i of DK_EACH_LANE (i, DK_SEGMENT_VALUES / DK_COMPACT_VALUES).
 * Values past the end read as NaN. */
DK_DEVICE void
dk_compact_load (const float *values, uint32_t n_values, uint32_t segment, uint32_t i,
                 float loaded[DK_COMPACT_VALUES])
{
  const float *from = values + (size_t) segment * DK_SEGMENT_VALUES;
  uint32_t n = n_values - segment * DK_SEGMENT_VALUES;

  if (n >= DK_SEGMENT_VALUES && DK_TEAM_LANES == 1) {
    DK_EACH_OF (k, DK_COMPACT_VALUES)
      loaded[k] = (from + dk_compact_place (i, 0))[k];
  } else if (n >= DK_SEGMENT_VALUES && dk_can_load (from, sizeof (DkFloat4))) {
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

/* A team of one lane passes over an empty segment faster with this simple loop. */
DK_DEVICE bool
dk_any_exceeds (const float *values, uint32_t n_values, uint32_t segment, float threshold)
{
  size_t first = (size_t) segment * DK_SEGMENT_VALUES,
         end = DK_MIN (first + DK_SEGMENT_VALUES, n_values);
  uint32_t any = 0;

  for (size_t i = first; i < end; i++)
    any |= values[i] > threshold ? ~0u : 0;
  return any;
}

/* Lists the places of a segment's values that exceed @threshold, and returns how many there are.
 * The whole team must call it. */
DK_DEVICE uint32_t
dk_compact (const float *values, uint32_t n_values, uint32_t segment, float threshold,
            DkCompaction *compaction)
{
  uint32_t n = 0;

  dk_team_sync ();
  if (DK_TEAM_LANES == 1 && !dk_any_exceeds (values, n_values, segment, threshold))
    return 0;
  DK_EACH_LANE (i, DK_SEGMENT_VALUES / DK_COMPACT_VALUES) {
    float loaded[DK_COMPACT_VALUES];
    uint32_t above = 0;

    dk_compact_load (values, n_values, segment, i, loaded);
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
