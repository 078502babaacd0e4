/* Lens distortion models and their inverse. "Normalised" coordinates are x / z and y / z, and pixel
 * (0, 0) is the centre of the top left pixel. */
#pragma once

#include "kernels/backend/base.h"

constexpr int DK_MAX_COEFFICIENTS = 8;

typedef enum {
  DK_LENS_NONE,
  DK_LENS_BROWN_CONRADY, /* k1 k2 p1 p2 k3 k4 k5 k6, as in OpenCV */
  /* k1 k2 p1 p2 k3, where p1 and p2 act on the radially distorted point. librealsense has two names
   * for this, and projects both alike. */
  DK_LENS_INVERSE_BROWN_CONRADY,
  DK_LENS_MODIFIED_BROWN_CONRADY,
  DK_LENS_KANNALA_BRANDT, /* k1 k2 k3 k4, of the angle from the axis */
  DK_LENS_FTHETA,         /* w, in atan (2 r tan (w / 2)) / w */
} DkLensModel;

typedef struct {
  uint32_t width, height;
  double fx, fy, cx, cy;
  DkLensModel model;
  double k[DK_MAX_COEFFICIENTS];
} DkLens;

DK_INLINE bool
dk_lens_equal (const DkLens *a, const DkLens *b)
{
  bool equal = a->width == b->width && a->height == b->height && a->fx == b->fx && a->fy == b->fy &&
               a->cx == b->cx && a->cy == b->cy && a->model == b->model;

  for (int i = 0; i < DK_MAX_COEFFICIENTS; i++)
    equal = equal && a->k[i] == b->k[i];
  return equal;
}

/* Adjusts the intrinsics for a cropped and scaled picture. It starts at pixel (@x, @y) of the
 * original, and each of its pixels covers @x_step by @y_step of the original's. */
DK_INLINE void
dk_lens_resample (DkLens *lens, double x, double y, double x_step, double y_step)
{
  lens->fx /= x_step;
  lens->fy /= y_step;
  lens->cx = (lens->cx + 0.5 - x) / x_step - 0.5;
  lens->cy = (lens->cy + 0.5 - y) / y_step - 0.5;
}

/* Returns atan (x) / x for x >= 0, to float precision. It doesn't call atanf(), which rounds
 * differently on each back end. */
DK_INLINE float
dk_atan_ratiof (float x)
{
  bool far = x > 2.4142136f, middle = x > 0.41421357f;
  float t = far ? -1 / x : middle ? (x - 1) / (x + 1) : x, t2 = t * t, series = 0;

  for (int n = 17; n > 0; n -= 2)
    series = fmaf (series, -t2, 1.0f / (float) n);
  return middle ? fmaf (series, t, far ? 1.5707964f : 0.78539819f) / x : series;
}

DK_INLINE double
dk_atan_ratio (double x)
{
  return x > 0 ? atan (x) / x : 1;
}

/* Every lens model comes down to one of these formulas. */
typedef enum {
  DK_DISTORTION_NONE,
  DK_DISTORTION_RATIONAL,
  DK_DISTORTION_RADIAL_FIRST,
  DK_DISTORTION_FISHEYE,
} DkDistortionKind;

/* Lenses are inverted in double and applied to points in float, so this macro defines each of these
 * in both precisions, with the suffix f for float:
 *
 *   DkDistortion: k is in OpenCV's order; for a fisheye, k[5] is the fourth radial term, k[6]
 *     scales the radius before its arc tangent is taken, and k[7] scales the result
 *   dk_distortion_radial(): returns the factor that scales a normalised radius whose square is @r2
 *   dk_distort(): distorts a normalised point, and returns that factor */
#define DK_DEFINE_DISTORTION(f, Real)                                                        \
  typedef struct {                                                                           \
    DkDistortionKind kind;                                                                   \
    Real k[DK_MAX_COEFFICIENTS];                                                             \
  } DkDistortion##f;                                                                         \
  DK_INLINE Real dk_distortion_radial##f (const DkDistortion##f *d, Real r2)                 \
  {                                                                                          \
    const Real *k = d->k;                                                                    \
    if (d->kind != DK_DISTORTION_FISHEYE)                                                    \
      return (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) /                                   \
             (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])));                                    \
    Real ratio = k[6] * dk_atan_ratio##f (k[6] * sqrt##f (r2)), a2 = ratio * ratio * r2;     \
    return k[7] * ratio * (1 + a2 * (k[0] + a2 * (k[1] + a2 * (k[4] + a2 * k[5]))));         \
  }                                                                                          \
  DK_INLINE Real dk_distort##f (const DkDistortion##f *d, Real x, Real y, Real distorted[2]) \
  {                                                                                          \
    Real r2 = x * x + y * y, radial = dk_distortion_radial##f (d, r2);                       \
    Real first = d->kind == DK_DISTORTION_RADIAL_FIRST ? radial : 1, tx = x * first,         \
         ty = y * first;                                                                     \
    distorted[0] = x * radial + 2 * d->k[2] * tx * ty + d->k[3] * (r2 + 2 * tx * tx);        \
    distorted[1] = y * radial + 2 * d->k[3] * tx * ty + d->k[2] * (r2 + 2 * ty * ty);        \
    return radial;                                                                           \
  }

DK_DEFINE_DISTORTION (, double)
DK_DEFINE_DISTORTION (f, float)

static inline DkDistortion
dk_lens_distortion (const DkLens *lens)
{
  const double *k = lens->k;
  DkDistortion d = { .kind = DK_DISTORTION_NONE };

  if (lens->model == DK_LENS_KANNALA_BRANDT) {
    DkDistortion fisheye = { .kind = DK_DISTORTION_FISHEYE,
                             .k = { k[0], k[1], 0, 0, k[2], k[3], 1, 1 } };
    return fisheye;
  }
  if (lens->model == DK_LENS_FTHETA && k[0] != 0) {
    DkDistortion fisheye = { .kind = DK_DISTORTION_FISHEYE,
                             .k = { 0, 0, 0, 0, 0, 0, 2 * tan (k[0] / 2), 1 / k[0] } };
    return fisheye;
  }
  for (int i = 0; i < DK_MAX_COEFFICIENTS; i++) {
    d.k[i] = k[i];
    if (k[i] != 0)
      d.kind = lens->model == DK_LENS_BROWN_CONRADY ? DK_DISTORTION_RATIONAL
                                                    : DK_DISTORTION_RADIAL_FIRST;
  }
  return d;
}

static inline DkDistortionf
dk_distortion_narrow (const DkDistortion *wide)
{
  DkDistortionf d = { .kind = wide->kind };

  for (int i = 0; i < DK_MAX_COEFFICIENTS; i++)
    d.k[i] = (float) wide->k[i];
  return d;
}

/* Returns the normalised radius at which the distortion stops being monotonic and folds back.
 * Nothing beyond it is visible. */
static inline double
dk_distortion_max_radius (const DkDistortion *d)
{
  constexpr double limit = 100;
  constexpr double step = 2e-4; /* the step is about an angle, in radians */
  double r = 0, image_r = 0;

  while (r < limit && d->kind != DK_DISTORTION_NONE) {
    double next = r + step * (1 + r * r),
           next_image_r = next * dk_distortion_radial (d, next * next);

    if (!(next_image_r > image_r))
      return r;
    r = next;
    image_r = next_image_r;
  }
  return limit;
}

/* Inverting a lens gives up after this many iterations, or this many halvings of one step. */
constexpr int DK_NEWTON_ITERATIONS = 40;
constexpr int DK_NEWTON_HALVINGS = 16;

/* Finds by Newton's method the normalised @point within @max_radius that the lens puts at @target.
 * Returns false if it finds none. */
[[nodiscard]] DK_INLINE bool
dk_undistort (const DkDistortion *d, double max_radius, const double target[2], double point[2])
{
  /* The step of the finite differences and the accepted error are in normalised units. */
  const double h = 1e-7, tolerance = 1e-11;
  double x = 0, y = 0, at[2] = { 0, 0 };

  for (int iteration = 0; iteration < DK_NEWTON_ITERATIONS; iteration++) {
    double ex = target[0] - at[0], ey = target[1] - at[1], miss2 = ex * ex + ey * ey;
    double right[2], below[2];

    if (miss2 < tolerance * tolerance) {
      point[0] = x;
      point[1] = y;
      return true;
    }

    dk_distort (d, x + h, y, right);
    dk_distort (d, x, y + h, below);
    double xx = right[0] - at[0], xy = below[0] - at[0], yx = right[1] - at[1],
           yy = below[1] - at[1];
    double scale = h / (xx * yy - xy * yx);
    double dx = (yy * ex - xy * ey) * scale, dy = (xx * ey - yx * ex) * scale;

    /* Halve the step until it stays on this side of the fold and gets closer. */
    bool closer = false;
    for (int halvings = 0; halvings < DK_NEWTON_HALVINGS && !closer; halvings++, dx /= 2, dy /= 2) {
      double nx = x + dx, ny = y + dy;

      dk_distort (d, nx, ny, at);
      ex = target[0] - at[0];
      ey = target[1] - at[1];
      closer = nx * nx + ny * ny < max_radius * max_radius && ex * ex + ey * ey < miss2;
      x = closer ? nx : x;
      y = closer ? ny : y;
    }
    if (!closer)
      break;
  }
  return false;
}
