/* Builds a ray table. It inverts the lens at the nodes of ever finer lattices, until bilinear
 * interpolation between them is accurate enough. */
#include "kernels/backend/backend.h"
#include "rays.h"

/* Interpolation may move a ray by at most this, in normalised units. It is 5 micrometres at 10
 * m. */
constexpr float TOLERANCE = 5e-7f;

typedef struct {
  DkLens lens;
  DkDistortion distortion;
  double max_radius;
  DkRays rays;
  DkRay *nodes;
  uint32_t *inaccurate;
} Args;

DK_DEVICE DkRay
exact_correction (const Args *a, uint32_t u, uint32_t v)
{
  double pinhole[2] = { (u - a->lens.cx) / a->lens.fx, (v - a->lens.cy) / a->lens.fy }, ray[2];
  DkRay correction = { NAN, NAN };

  if (dk_undistort (&a->distortion, a->max_radius, pinhole, ray)) {
    correction.x = (float) (ray[0] - pinhole[0]);
    correction.y = (float) (ray[1] - pinhole[1]);
  }
  return correction;
}

DK_DEVICE void
fill_node (const Args *a, uint32_t i)
{
  uint32_t columns = a->rays.columns, shift = a->rays.step_log2;

  a->nodes[i] = exact_correction (a, i % columns << shift, i / columns << shift);
}
DK_KERNEL (fill_node, Args)

/* Interpolation errs most in the middle of a cell or of one of its sides. */
DK_DEVICE void
check_cell (const Args *a, uint32_t i)
{
  uint32_t columns = a->rays.columns, shift = a->rays.step_log2, half = 1u << (shift - 1);
  DkRays corrections_only = a->rays;

  corrections_only.inverse_fx = corrections_only.inverse_fy = 0;
  for (uint32_t probe = 1; probe < 4 && !dk_atomic_load (a->inaccurate); probe++) {
    uint32_t u = (i % columns << shift) + (probe & 1) * half;
    uint32_t v = (i / columns << shift) + (probe >> 1) * half;

    if (u >= a->lens.width + half || v >= a->lens.height + half)
      continue;
    u = DK_MIN (u, a->lens.width - 1);
    v = DK_MIN (v, a->lens.height - 1);
    DkRay exact = exact_correction (a, u, v);
    DkVec3 table = dk_ray_direction (&corrections_only, u, v);
    DkVec3 ray = dk_ray_direction (&a->rays, u, v);
    /* Away from its axis, a fisheye's pixels span ever more normalised units, so the tolerance
     * grows with them. */
    float tolerance =
        TOLERANCE * (a->distortion.kind == DK_DISTORTION_FISHEYE ? dk_dot (ray, ray) : 1);
    if (!(fabsf (table.x - exact.x) <= tolerance && fabsf (table.y - exact.y) <= tolerance))
      dk_atomic_max (a->inaccurate, 1u);
  }
}
DK_KERNEL (check_cell, Args)

/* Fills a lattice with cells of 2^@step_log2 pixels. Returns whether it is accurate enough, or true
 * if the stream has failed. */
static bool
tabulate (DkStream *stream, DkRayTable *table, Args *a, uint32_t step_log2)
{
  uint32_t columns = (DK_ROUND_UP (a->lens.width, DK_RAYS_MAX_STEP) >> step_log2) + 2;
  uint32_t n_nodes = columns * ((DK_ROUND_UP (a->lens.height, DK_RAYS_MAX_STEP) >> step_log2) + 2);
  uint32_t inaccurate = 0;

  a->nodes = (DkRay *) dk_scratch (stream, &table->memory, (n_nodes + 1) * sizeof (DkRay));
  if (!a->nodes)
    return true;
  a->inaccurate = (uint32_t *) (a->nodes + n_nodes);
  a->rays.corrections = a->nodes;
  a->rays.columns = columns;
  a->rays.step_log2 = step_log2;
  a->rays.inverse_step = 1.0f / (float) (1u << step_log2);
  DK_FOR (stream, fill_node, dk_rows (n_nodes), a);

  if (step_log2 > 0) {
    dk_fill (stream, a->inaccurate, 0, sizeof inaccurate);
    DK_FOR (stream, check_cell, dk_rows (n_nodes), a);
    dk_copy (stream, &inaccurate, a->inaccurate, sizeof inaccurate);
    dk_stream_sync (stream);
  }
  return !inaccurate;
}

void
DK_FN (ray_table_update) (DkStream *stream, DkRayTable *table, const DkLens *lens)
{
  if (dk_lens_equal (&table->lens, lens))
    return;

  Args a = { .lens = *lens,
             .distortion = dk_lens_distortion (lens),
             .rays = { .cx = (float) lens->cx,
                       .cy = (float) lens->cy,
                       .inverse_fx = (float) (1 / lens->fx),
                       .inverse_fy = (float) (1 / lens->fy) } };
  if (a.distortion.kind != DK_DISTORTION_NONE) {
    static const uint32_t steps_log2[] = { 5, 4, 3, 2, 0 };

    a.max_radius = dk_distortion_max_radius (&a.distortion);
    for (int i = 0; !tabulate (stream, table, &a, steps_log2[i]); i++)
      continue;
  }
  table->rays = a.rays;
  table->lens = *lens;
}
