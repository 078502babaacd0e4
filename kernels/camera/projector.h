/* Where points fall in a camera's picture. */
#pragma once

#include "camera.h"

typedef struct {
  DkPose camera_from_points;
  DkDistortionf distortion;
  float fx, fy, cx, cy, max_radius2;
  uint32_t width, height;
} DkProjector;

/* Finding where a lens folds takes a while, so that is kept. Zeroed to begin with. */
typedef struct {
  DkLens lens;
  double max_radius;
} DkFold;

static inline DkProjector
dk_projector (DkFold *fold, const DkLens *lens, const double camera_from_points[16])
{
  DkDistortion distortion = dk_lens_distortion (lens);

  if (!dk_lens_equal (&fold->lens, lens)) {
    fold->lens = *lens;
    fold->max_radius = dk_distortion_max_radius (&distortion);
  }
  DkProjector p = { dk_pose_from_matrix (camera_from_points),
                    dk_distortion_narrow (&distortion),
                    (float) lens->fx,
                    (float) lens->fy,
                    (float) lens->cx,
                    (float) lens->cy,
                    (float) (fold->max_radius * fold->max_radius),
                    lens->width,
                    lens->height };
  return p;
}

/* Gives column, row and depth, in the picture or not. False where the camera can't see at all. */
DK_INLINE bool
dk_project (const DkProjector *p, DkVec3 point, DkVec3 *pixel)
{
  DkVec3 seen = dk_transform (&p->camera_from_points, point);
  float inverse_z = 1 / seen.z, x = seen.x * inverse_z, y = seen.y * inverse_z,
        distorted[2] = { x, y };

  if (p->distortion.bend)
    dk_distortf (&p->distortion, x, y, distorted);
  *pixel = dk_vec3 (fmaf (distorted[0], p->fx, p->cx), fmaf (distorted[1], p->fy, p->cy), seen.z);
  return seen.z > 0 && seen.z < INFINITY && x * x + y * y < p->max_radius2;
}

DK_INLINE bool
dk_projector_shows (const DkProjector *p, DkVec3 pixel)
{
  return pixel.x >= -0.5f && pixel.x + 0.5f < (float) p->width && pixel.y >= -0.5f &&
         pixel.y + 0.5f < (float) p->height;
}

/* The share of their depth by which neighbouring pixels of one surface may differ: what a slant of
 * 80 degrees gives, or else what noise may. */
static inline float
dk_surface_step (double focal_px)
{
  return (float) DK_MAX (5.7 / focal_px, 0.03);
}
