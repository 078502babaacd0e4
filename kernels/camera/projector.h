/* Projection of points into a camera's picture. */
#pragma once

#include "camera.h"

typedef struct {
  DkPose camera_from_points;
  DkDistortionf distortion;
  float fx, fy, cx, cy, max_radius2;
  uint32_t width, height;
} DkProjector;

/* Caches dk_distortion_max_radius(), which is slow, for the last lens. It must start zeroed. */
typedef struct {
  DkLens lens;
  double max_radius;
} DkMaxRadiusCache;

static inline DkProjector
dk_projector (DkMaxRadiusCache *cache, const DkLens *lens, const double camera_from_points[16])
{
  DkDistortion distortion = dk_lens_distortion (lens);

  if (!dk_lens_equal (&cache->lens, lens)) {
    cache->lens = *lens;
    cache->max_radius = dk_distortion_max_radius (&distortion);
  }
  DkProjector p = { .camera_from_points = dk_pose_from_matrix (camera_from_points),
                    .distortion = dk_distortion_narrow (&distortion),
                    .fx = (float) lens->fx,
                    .fy = (float) lens->fy,
                    .cx = (float) lens->cx,
                    .cy = (float) lens->cy,
                    .max_radius2 = (float) (cache->max_radius * cache->max_radius),
                    .width = lens->width,
                    .height = lens->height };
  return p;
}

/* Sets @pixel to the point's column, row and depth, which may be outside the picture. Returns false
 * if the point is behind the camera or beyond the radius at which the lens folds back. */
[[nodiscard]] DK_INLINE bool
dk_project (const DkProjector *p, DkVec3 point, DkVec3 *pixel)
{
  DkVec3 in_camera = dk_transform (&p->camera_from_points, point);
  float inverse_z = 1 / in_camera.z, x = in_camera.x * inverse_z, y = in_camera.y * inverse_z,
        distorted[2] = { x, y };

  if (p->distortion.kind)
    dk_distortf (&p->distortion, x, y, distorted);
  *pixel =
      dk_vec3 (fmaf (distorted[0], p->fx, p->cx), fmaf (distorted[1], p->fy, p->cy), in_camera.z);
  return in_camera.z > 0 && in_camera.z < INFINITY && x * x + y * y < p->max_radius2;
}

DK_INLINE bool
dk_projector_shows (const DkProjector *p, DkVec3 pixel)
{
  return pixel.x >= -0.5f && pixel.x + 0.5f < (float) p->width && pixel.y >= -0.5f &&
         pixel.y + 0.5f < (float) p->height;
}

/* Returns the fraction of their depth by which neighbouring pixels of one surface may differ. That
 * is what a slant of 80 degrees gives, or what noise may give if that is more. */
static inline float
dk_surface_step (double focal_px)
{
  constexpr double max_slope = 5.7; /* tan (80 degrees) */
  constexpr double noise = 0.03;

  return (float) DK_MAX (max_slope / focal_px, noise);
}
