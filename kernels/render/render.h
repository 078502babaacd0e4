/* A cloud or a grid to a picture. The view frames the data by itself, on the device. */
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
  DkScratch canvas, framing;
  DkConstants lines;
} DkRender;

typedef struct {
  DkImage picture;           /* four bytes a pixel, the fourth being alpha */
  DkVec3 up;                 /* a unit vector */
  DkVec3 front;              /* another, at a right angle: towards the eye when both angles are 0 */
  double azimuth, elevation; /* radians */
  double zoom;
  DkColormap colormap;
} DkRenderView;

typedef struct {
  DkRenderView view;
  const DkVec3 *positions;
  const uint8_t *colors; /* RGBA, or NULL */
  DkRows points;
  const DkVec3 *normals; /* or NULL */
  bool shades;
  /* With no colours, the first of these that is given picks from the colour map; or else the
   * height. */
  DkColumn values;
  uint32_t element;
  const DkVec3 *viewpoint; /* the distance from it */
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
  dk_scratch_clear (&state->canvas);
  dk_scratch_clear (&state->framing);
  dk_constants_clear (&state->lines);
}

DK_END_DECLS
