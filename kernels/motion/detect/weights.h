/* The weights of a picture's pixels, in the tiled layout that the detector writes. */
#pragma once

#include "kernels/backend/base.h"

DK_BEGIN_DECLS

/* A tile's side is this many pixels. */
constexpr int DK_TILE = 32;
constexpr int DK_TILE_PIXELS = DK_TILE * DK_TILE;

typedef struct {
  uint32_t blind; /* the detector had nothing to compare this picture with */
  /* Weights a little above this may be noise. It is 0 if the threshold was given. */
  uint32_t noise_floor;
} DkMotionStatus;

/* A picture's weights. They are stored in square tiles, so that later steps can skip its still
 * parts. */
typedef struct {
  uint32_t width, height;
  uint32_t tiles_x, n_tiles;
  /* The number of each tile's pixels that have a weight. Where it is 0, the tile's weights are
   * undefined. */
  uint16_t *changed;
  uint8_t *weights; /* tile after tile, each row by row; 0 beyond the picture */
  /* A bit is set for each pixel that is watched, in the same order. If this is null, all are. */
  const uint16_t *mask;
  const DkMotionStatus *status;
} DkMotion;

/* Returns the motion of a picture of this size, with no memory yet. */
static inline DkMotion
dk_motion_sized (uint32_t width, uint32_t height)
{
  uint32_t tiles_x = DK_DIV_UP (width, DK_TILE);
  DkMotion motion = { .width = width,
                      .height = height,
                      .tiles_x = tiles_x,
                      .n_tiles = tiles_x * DK_DIV_UP (height, DK_TILE) };

  return motion;
}

DK_INLINE size_t
dk_motion_index (uint32_t tiles_x, uint32_t u, uint32_t v)
{
  return (size_t) (v / DK_TILE * tiles_x + u / DK_TILE) * DK_TILE_PIXELS + v % DK_TILE * DK_TILE +
         u % DK_TILE;
}

/* This and dk_tile_top() return a tile's first column and row. */
DK_INLINE uint32_t
dk_tile_left (const DkMotion *motion, uint32_t tile)
{
  return tile % motion->tiles_x * DK_TILE;
}

DK_INLINE uint32_t
dk_tile_top (const DkMotion *motion, uint32_t tile)
{
  return tile / motion->tiles_x * DK_TILE;
}

DK_INLINE uint8_t *
dk_tile_weights (const DkMotion *motion, uint32_t tile)
{
  return motion->weights + (size_t) tile * DK_TILE_PIXELS;
}

DK_END_DECLS
