/* Normals by principal component analysis, and Fast Point Feature Histograms (FPFH; Rusu, Blodow
 * and Beetz, 2009). */
#include "kernels/backend/backend.h"
#include "kernels/camera/lens.h"
#include "pointfeatures.h"

constexpr float PI = 3.14159265f;

/* A point's simplified histogram (SPFH) of one of the three features, counted over the pairs that
 * it forms with its neighbours. */
typedef struct {
  alignas (16) uint8_t counts[DK_FPFH_BINS + 1];
  float count_weight; /* the weight of one count */
} Histogram;

static_assert (sizeof (Histogram) == sizeof (DkWord4), "count_pairs() stores it as four words");

typedef struct {
  DkFeaturesParams p;
  const DkMoments *moments;
  DkVec3 *normals; /* of unit length, or NaN */
  const uint32_t *counts;
  Histogram *histograms;
} Args;

/* Takes a covariance matrix as xx, yy, zz, xy, yz, zx. Newton's method approaches the least root of
 * its characteristic polynomial from below. */
DK_DEVICE double
least_eigenvalue (const double c[6])
{
  double minors = c[0] * c[1] + c[1] * c[2] + c[2] * c[0] - c[3] * c[3] - c[4] * c[4] - c[5] * c[5];
  double determinant = c[0] * c[1] * c[2] + 2 * c[3] * c[4] * c[5] - c[0] * c[4] * c[4] -
                       c[1] * c[5] * c[5] - c[2] * c[3] * c[3];
  double trace = c[0] + c[1] + c[2], value = -1e-5 * trace, step = trace;

  for (int i = 0; i < 50 && step > 1e-10 * trace; i++) {
    double slope = (3 * value - 2 * trace) * value + minors;

    step = slope > 0 ? (determinant - ((value - trace) * value + minors) * value) / slope : 0;
    value += step;
  }
  return value;
}

/* Returns the eigenvector for @value, as the longest cross product of two rows of C - value I. For
 * collinear points all of those vanish, and the result is the perpendicular to the line that is
 * nearest to @towards. */
DK_DEVICE DkVec3
eigenvector (const double c[6], double value, DkVec3 towards)
{
  double x = c[0] - value, y = c[1] - value, z = c[2] - value, trace = x + y + z;
  double xx = y * z - c[4] * c[4], yy = z * x - c[5] * c[5], zz = x * y - c[3] * c[3];
  float xy = (float) (c[4] * c[5] - c[3] * z), yz = (float) (c[5] * c[3] - c[4] * x),
        zx = (float) (c[3] * c[4] - c[5] * y);

  if (xx + yy + zz > 4e-6 * trace * trace)
    return xx >= yy && xx >= zz ? dk_vec3 ((float) xx, xy, zx)
           : yy >= zz           ? dk_vec3 (xy, (float) yy, yz)
                                : dk_vec3 (zx, yz, (float) zz);

  DkVec3 line = dk_normalize (x >= y && x >= z ? dk_vec3 ((float) x, (float) c[3], (float) c[5])
                              : y >= z         ? dk_vec3 ((float) c[3], (float) y, (float) c[4])
                                               : dk_vec3 ((float) c[5], (float) c[4], (float) z));
  DkVec3 aside = dk_cross (line, towards);
  if (!(dk_dot (aside, aside) > 1e-8f * dk_dot (towards, towards)))
    aside = fabsf (line.x) < 0.5f ? dk_vec3 (1, 0, 0) : dk_vec3 (0, 1, 0);
  return dk_cross (aside, line);
}

DK_DEVICE DkVec3
to_viewpoint (const DkFeaturesParams *p, uint32_t i)
{
  uint32_t own = p->viewpoint_of ? p->viewpoint_of[i] : UINT32_MAX;
  DkVec3 best = dk_sub (p->viewpoints[own < p->n_viewpoints ? own : 0], p->positions[i]);

  for (uint32_t k = 1; k < p->n_viewpoints && own >= p->n_viewpoints; k++) {
    DkVec3 other = dk_sub (p->viewpoints[k], p->positions[i]);

    best = dk_dot (other, other) < dk_dot (best, best) ? other : best;
  }
  return best;
}

DK_DEVICE void
find_normal (const Args *a, uint32_t i)
{
  DkVec3 normal = dk_vec3 (NAN, NAN, NAN);
  float curvature = NAN;
  DkMoments m = a->moments[i];
  double c[6], share = 1 / ((double) DK_MOMENT_STEPS * m.n);

  for (int t = 0; t < 6; t++)
    c[t] = (m.sums[t] - m.sums[6 + t % 3] * share * m.sums[6 + (t + t / 3) % 3]) * share;
  if (m.n >= 3 && c[0] + c[1] + c[2] > 0) {
    DkVec3 towards = to_viewpoint (&a->p, i);
    double value = least_eigenvalue (c);

    normal = dk_normalize (eigenvector (c, value, towards));
    normal = dk_scale (normal, dk_dot (normal, towards) < 0 ? -1.0f : 1.0f);
    curvature = (float) (DK_MAX (value, 0) / (c[0] + c[1] + c[2]));
  }
  a->normals[i] = normal;
  if (a->p.curvatures)
    a->p.curvatures[i] = curvature;
}
DK_KERNEL (find_normal, Args)

/* A voxel's mean normal is short, and some files have zeros where they know none. */
DK_DEVICE void
normalize_given (const Args *a, uint32_t i)
{
  DkVec3 normal = a->p.given_normals[i];

  /* Scaling a unit normal again would change its last bits, and with them the bins of some pairs.
   */
  a->normals[i] = fabsf (dk_dot (normal, normal) - 1) < 1e-4f ? normal : dk_normalize (normal);
}
DK_KERNEL (normalize_given, Args)

/* Returns how many entries of a point's list are in use. */
DK_DEVICE uint32_t
n_listed (const Args *a, uint32_t count)
{
  return a->p.excludes_self && count > 0 ? count - 1 : count;
}

/* Returns atan2 (y, x) / pi, which is from -1 to 1. */
DK_DEVICE float
half_turns (float y, float x)
{
  float slope = dk_minf (fabsf (x), fabsf (y)) / dk_maxf (dk_maxf (fabsf (x), fabsf (y)), 1e-30f);
  float angle = slope * dk_atan_ratiof (slope) * (1 / PI);

  angle = fabsf (y) > fabsf (x) ? 0.5f - angle : angle;
  return copysignf (x < 0 ? 1 - angle : angle, y);
}

/* Finds the three features of a pair of points in their Darboux frame, each from -1 to 1. As in
 * PCL, a pair that has no such frame gives zeros. */
DK_DEVICE void
pair_features (DkVec3 d, DkVec3 n1, DkVec3 n2, float features[3])
{
  bool swap = fabsf (dk_dot (n1, d)) < fabsf (dk_dot (n2, d));
  DkVec3 u = swap ? n2 : n1, other = swap ? n1 : n2;

  d = dk_scale (d, swap ? -1.0f : 1.0f);
  DkVec3 v = dk_cross (d, u);
  float length = dk_length (v);

  features[0] = features[1] = features[2] = 0;
  if (length > 0 && length < INFINITY) {
    v = dk_scale (v, 1 / length);
    features[0] = half_turns (dk_dot (dk_cross (u, v), other), dk_dot (u, other));
    features[1] = dk_dot (v, other);
    features[2] = dk_dot (u, d) / dk_length (d);
  }
}

/* Builds a point's SPFH. Four bins share a word, a byte each. No count exceeds 255, so none carries
 * into the next. */
DK_DEVICE void
count_pairs (const Args *a, uint32_t i)
{
  const int32_t *neighbors = a->p.neighbors + (size_t) i * a->p.k;
  uint32_t n = a->counts[i], words[3][3] = { {} };
  DkVec3 point = a->p.positions[i], normal = a->normals[i];

  DK_EACH_LANE (k, dk_is_finite (normal) ? n_listed (a, n) : 0) {
    DkVec3 other = a->normals[neighbors[k]];
    float features[3];

    if ((uint32_t) neighbors[k] == i || !dk_is_finite (other))
      continue;
    pair_features (dk_sub (a->p.positions[neighbors[k]], point), normal, other, features);
    DK_UNROLL
    for (int f = 0; f < 3; f++) {
      float place = (features[f] + 1) * (DK_FPFH_BINS / 2.0f);
      uint32_t bin = place > 0 ? (uint32_t) dk_minf (place, DK_FPFH_BINS - 1) : 0;

      DK_UNROLL
      for (uint32_t w = 0; w < 3; w++)
        words[f][w] += bin / 4 == w ? 1u << bin % 4 * 8 : 0;
    }
  }
  DK_UNROLL
  for (int f = 0; f < 3; f++) {
    DkWord4 histogram = { { dk_team_sum (words[f][0]), dk_team_sum (words[f][1]),
                            dk_team_sum (words[f][2]),
                            dk_float_bits (n > 1 ? 1 / (float) (n - 1) : 0) } };

    if (dk_team_leads ())
      dk_store (&a->histograms[(size_t) i * 3 + f], &histogram);
  }
}
DK_TEAM_KERNEL (count_pairs, Args)

/* Builds one feature's part of a point's FPFH: the sum of its neighbours' SPFHs, weighted by
 * inverse squared distance and normalised to 100. */
DK_DEVICE void
weigh_histograms (const Args *a, uint32_t item)
{
  uint32_t i = item / 3, count = a->counts[i], n = n_listed (a, count);
  const int32_t *neighbors = a->p.neighbors + (size_t) i * a->p.k;
  DkVec3 point = a->p.positions[i];
  float sums[DK_FPFH_BINS] = {}, total = 0;

  for (uint32_t k = 0; k < n; k++) {
    DkVec3 d = dk_sub (a->p.positions[neighbors[k]], point);
    Histogram histogram = a->histograms[(size_t) neighbors[k] * 3 + item % 3];
    float distance2 = dk_dot (d, d),
          weight = distance2 > 1e-30f ? histogram.count_weight / distance2 : 0;

    DK_UNROLL
    for (int bin = 0; bin < DK_FPFH_BINS; bin++)
      sums[bin] = fmaf (weight, (float) histogram.counts[bin], sums[bin]);
  }
  DK_UNROLL
  for (int bin = 0; bin < DK_FPFH_BINS; bin++)
    total += sums[bin];
  float scale = total > 0 ? 100 / total : 0;
  DK_UNROLL
  for (int bin = 0; bin < DK_FPFH_BINS; bin++)
    a->p.fpfh[(size_t) item * DK_FPFH_BINS + bin] = count > 0 ? sums[bin] * scale : NAN;
}
DK_KERNEL (weigh_histograms, Args)

void
DK_FN (features) (DkStream *stream, DkFeatures *state, const DkFeaturesParams *params)
{
  bool needs_normals = params->normals || (params->fpfh && !params->given_normals);
  size_t bound = params->points.bound;
  Args a = { .p = *params };
  DkSearch search = { .k = params->k,
                      .radius_m = params->radius_m,
                      .excludes_self = params->excludes_self,
                      .distances = params->distances,
                      .positions = params->positions };

  DK_FN (bvh_build) (stream, &state->bvh, params->positions, params->points, params->far);
  DK_LAY_OUT (layout, stream, &state->memory) {
    if (needs_normals)
      a.moments = search.moments = DK_TAKE (&layout, DkMoments, bound);
    if (params->normals || params->fpfh)
      a.normals = params->normals ? params->normals : DK_TAKE (&layout, DkVec3, bound);
    if (params->fpfh) {
      a.counts = search.counts = DK_TAKE (&layout, uint32_t, bound);
      a.histograms = DK_TAKE (&layout, Histogram, 3 * bound);
      a.p.neighbors =
          params->neighbors ? params->neighbors : DK_TAKE (&layout, int32_t, bound * params->k);
    }
  }
  search.neighbors = a.p.neighbors;
  DK_FN (bvh_search) (stream, &state->bvh, &search);

  uint32_t n = state->bvh.tree.n_points;
  if (needs_normals) {
    a.p.viewpoints = (const DkVec3 *) dk_constants (stream, &state->viewpoints, params->viewpoints,
                                                    params->n_viewpoints * sizeof (DkVec3));
    DK_FOR (stream, find_normal, dk_rows (n), &a);
  } else if (params->fpfh) {
    DK_FOR (stream, normalize_given, dk_rows (n), &a);
  }
  if (params->fpfh) {
    DK_FOR (stream, count_pairs, dk_rows (n), &a);
    DK_FOR (stream, weigh_histograms, dk_rows (3 * n), &a);
  }
}
