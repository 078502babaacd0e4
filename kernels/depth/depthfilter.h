/* Depth filters: decimation, removal of flying pixels and speckles, spatial and temporal smoothing,
 * and hole filling. The steps are applied in the order of their parameters. */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

constexpr int DK_MAX_DECIMATION = 8;

typedef enum {
  DK_HOLES_NONE,
  DK_HOLES_LEFT,
  DK_HOLES_FARTHEST,
  DK_HOLES_NEAREST,
} DkHoleFilling;

/* A hole keeps its last depth if the pixel was valid in at least @valid of the last @of frames. */
#define DK_PERSISTENCE(valid, of) ((valid) << 4 | (of))

typedef struct {
  DkScratch planes, speckles, valid;
  /* The planes are laid out for this size. Setting the width to 0 forgets the earlier frames. */
  uint32_t width, height;
} DkDepthFilter;

typedef struct {
  DkImage in, out;
  double depth_scale_m; /* the unit of the deltas */
  int decimation;
  double edge_ratio;
  int flying_pixels, speckle_size;
  int spatial, spatial_passes;
  double spatial_alpha, spatial_delta;
  int temporal, persistence;
  double temporal_alpha, temporal_delta;
  DkHoleFilling holes;
} DkDepthFilterParams;

DK_OPERATOR (filter_depth, DkDepthFilter *state, const DkDepthFilterParams *params);

static inline void
dk_depth_filter_clear (DkDepthFilter *state)
{
  dk_scratch_clear (&state->planes);
  dk_scratch_clear (&state->speckles);
  dk_scratch_clear (&state->valid);
  state->width = 0;
}

DK_END_DECLS
