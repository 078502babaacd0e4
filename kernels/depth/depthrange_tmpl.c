/* A reduction over a depth picture. A team takes a row. */
#include "depthrange.h"
#include "kernels/backend/backend.h"

typedef struct {
  DkImage depth;
  float min, max;
  DkDepthRange *result;
} Args;

DK_DEVICE void
reduce_row (const Args *a, uint32_t v)
{
  DkDepthRange row = {};

  DK_EACH_LANE (u, a->depth.width) {
    float z = dk_depth_load (&a->depth, u, v);

    if (z > 0) {
      row.n_within += z >= a->min && z <= a->max;
      row.least_inverted = DK_MAX (row.least_inverted, ~dk_float_bits (z));
      row.greatest = DK_MAX (row.greatest, dk_float_bits (z));
    }
  }
  row.n_within = dk_team_sum (row.n_within);
  row.least_inverted = dk_team_max (row.least_inverted);
  row.greatest = dk_team_max (row.greatest);
  if (dk_team_leads ()) {
    dk_atomic_add (&a->result->n_within, row.n_within);
    dk_atomic_max (&a->result->least_inverted, row.least_inverted);
    dk_atomic_max (&a->result->greatest, row.greatest);
  }
}
DK_TEAM_KERNEL (reduce_row, Args)

void
DK_FN (depth_range) (DkStream *stream, const DkImage *depth, float min, float max,
                     DkDepthRange *result)
{
  Args a = { .depth = *depth, .min = min, .max = max, .result = result };

  dk_fill (stream, result, 0, sizeof *result);
  DK_FOR (stream, reduce_row, dk_rows (depth->height), &a);
}
