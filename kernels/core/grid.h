/* The geometry of a voxel grid. */
#pragma once

#include "kernels/backend/base.h"

/* A box of voxels. A dense grid stores them with z fastest. */
typedef struct {
  double min[3];
  double voxel_size[3];
  int32_t size[3];
} DkGrid;

DK_INLINE double
dk_grid_voxels (const DkGrid *grid)
{
  return (double) grid->size[0] * grid->size[1] * grid->size[2];
}

/* A voxel's place along each axis. */
typedef struct {
  uint32_t x, y, z;
} DkIndex;

/* Turns a linear index into one along each axis, with z fastest. */
DK_INLINE DkIndex
dk_unravel (uint32_t i, const uint32_t size[3])
{
  DkIndex index = { i / size[2] / size[1], i / size[2] % size[1], i % size[2] };
  return index;
}
