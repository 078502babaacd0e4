/* Renders a point cloud or a voxel grid to a picture. The view frames the data automatically, on
 * the device. */
#pragma once

#include "kernels/camera/camera.h"
#include "kernels/core/grid.h"
#include "kernels/core/image.h"
#include "kernels/core/rows.h"

DK_BEGIN_DECLS

typedef enum {
  DK_COLORMAP_AUTO, /* turbo for a cloud, inferno for a grid */
  DK_COLORMAP_TURBO,
  DK_COLORMAP_VIRIDIS,
  DK_COLORMAP_INFERNO,
  DK_COLORMAP_GRAY,
} DkColormap;

typedef struct {
  DkScratch zbuffer, framing;
  DkConstants lines;
} DkRender;

typedef struct {
  DkImage picture; /* four bytes a pixel, the fourth being alpha */
  DkVec3 up;       /* a unit vector */
  /* This unit vector is perpendicular to @up, and points towards the eye when both angles are 0. */
  DkVec3 front;
  double azimuth, elevation; /* radians */
  double zoom;
  DkColormap colormap;
} DkRenderView;

typedef struct {
  DkRenderView view;
  const DkVec3 *positions;
  const uint8_t *colors; /* RGBA, or null */
  DkRows points;
  const DkVec3 *normals; /* or null */
  bool shades;
  /* Without @colors, the colour map shows an @element of @values if those are given, or else the
   * distance from @viewpoint if that is, or else the height. */
  DkColumn values;
  uint32_t element;
  const DkVec3 *viewpoint;
  bool colors_by_normal;
  double point_size_m; /* 0: from the cloud's density */
} DkRenderPointsParams;

typedef struct {
  DkRenderView view;
  const float *values;
  DkGrid grid;
  const DkCamera *cameras;
  uint32_t n_cameras;
} DkRenderGridParams;

DK_OPERATOR (render_points, DkRender *state, const DkRenderPointsParams *params);
DK_OPERATOR (render_grid, DkRender *state, const DkRenderGridParams *params);

static inline void
dk_render_clear (DkRender *state)
{
  dk_scratch_clear (&state->zbuffer);
  dk_scratch_clear (&state->framing);
  dk_constants_clear (&state->lines);
}

DK_END_DECLS
