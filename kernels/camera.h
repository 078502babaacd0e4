/* A calibrated camera. Metres; x right, y down, z forward; pixel (0, 0) is the centre of the top
 * left pixel. "Normalised" coordinates are x / z and y / z. */
#pragma once

#include "vector.h"

#define DK_MAX_COEFFICIENTS 8

typedef enum {
  DK_LENS_NONE,
  DK_LENS_BROWN_CONRADY, /* k1 k2 p1 p2 k3 k4 k5 k6, as in OpenCV */
} DkLensModel;

typedef struct {
  uint32_t width, height;
  double fx, fy, cx, cy;
  DkLensModel model;
  double k[DK_MAX_COEFFICIENTS];
} DkLens;

typedef struct {
  DkLens lens;
  double world_from_camera[16]; /* row-major */
} DkCamera;

DK_INLINE DkPose
dk_camera_pose (const DkCamera *camera)
{
  const double *m = camera->world_from_camera;
  DkPose pose = { { dk_vec3_from_doubles (m), dk_vec3_from_doubles (m + 4),
                    dk_vec3_from_doubles (m + 8) },
                  dk_vec3 ((float) m[3], (float) m[7], (float) m[11]) };
  return pose;
}

DK_INLINE bool
dk_same_pose (const DkCamera *a, const DkCamera *b)
{
  bool same = true;

  for (int i = 0; i < 16; i++)
    same = same && a->world_from_camera[i] == b->world_from_camera[i];
  return same;
}

DK_INLINE bool
dk_lens_equal (const DkLens *a, const DkLens *b)
{
  bool equal = a->width == b->width && a->height == b->height && a->fx == b->fx && a->fy == b->fy &&
               a->cx == b->cx && a->cy == b->cy && a->model == b->model;

  for (int i = 0; i < DK_MAX_COEFFICIENTS; i++)
    equal = equal && a->k[i] == b->k[i];
  return equal;
}

DK_INLINE bool
dk_lens_distorts (const DkLens *lens)
{
  bool any = false;

  for (int i = 0; i < DK_MAX_COEFFICIENTS; i++)
    any = any || lens->k[i] != 0;
  return lens->model != DK_LENS_NONE && any;
}

/* Lenses are inverted in double, and applied to voxels in float:
 *
 *   dk_lens_radial(): how much the model stretches a normalised radius whose square is @r2
 *   dk_lens_distort(): where the model puts a normalised point */
#define DK_DEFINE_LENS(suffix, Real)                                                         \
  DK_INLINE Real dk_lens_radial##suffix (const Real k[], Real r2)                            \
  {                                                                                          \
    return (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) /                                     \
           (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])));                                      \
  }                                                                                          \
  DK_INLINE void dk_lens_distort##suffix (const Real k[], Real x, Real y, Real distorted[2]) \
  {                                                                                          \
    Real r2 = x * x + y * y, radial = dk_lens_radial##suffix (k, r2);                        \
    distorted[0] = x * radial + 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x);                  \
    distorted[1] = y * radial + 2 * k[3] * x * y + k[2] * (r2 + 2 * y * y);                  \
  }

DK_DEFINE_LENS (, double)
DK_DEFINE_LENS (f, float)

/* The normalised radius at which the model folds back. Nothing beyond it is visible. */
DK_INLINE double
dk_lens_max_radius (const DkLens *lens)
{
  const double limit = 100;
  double r = 0, image_r = 0;

  while (r < limit) {
    double next = r + 2e-4 * (1 + r * r),
           next_image_r = next * dk_lens_radial (lens->k, next * next);

    if (!(next_image_r > image_r))
      break;
    r = next;
    image_r = next_image_r;
  }
  return r;
}

/* The normalised point within @max_radius that the lens puts at @target, by Newton's method. */
DK_INLINE bool
dk_lens_undistort (const DkLens *lens, double max_radius, const double target[2], double point[2])
{
  const double h = 1e-7, tolerance = 1e-11;
  double x = 0, y = 0, at[2] = { 0, 0 };

  for (int iteration = 0; iteration < 40; iteration++) {
    double ex = target[0] - at[0], ey = target[1] - at[1], miss2 = ex * ex + ey * ey;
    double right[2], below[2];

    if (miss2 < tolerance * tolerance) {
      point[0] = x;
      point[1] = y;
      return true;
    }

    dk_lens_distort (lens->k, x + h, y, right);
    dk_lens_distort (lens->k, x, y + h, below);
    double xx = right[0] - at[0], xy = below[0] - at[0], yx = right[1] - at[1],
           yy = below[1] - at[1];
    double scale = h / (xx * yy - xy * yx);
    double dx = (yy * ex - xy * ey) * scale, dy = (xx * ey - yx * ex) * scale;

    /* Halve the step until it stays on this side of the fold and gets closer. */
    bool closer = false;
    for (int halvings = 0; halvings < 16 && !closer; halvings++, dx /= 2, dy /= 2) {
      double nx = x + dx, ny = y + dy;

      dk_lens_distort (lens->k, nx, ny, at);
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
