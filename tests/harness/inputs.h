/* Seeded random and worst-case inputs that several families of operators share.
 *
 * Each next_*() function steps through a list of cases, and calls begin_case() for each:
 *
 *   for (Cloud cloud = {}; next_cloud (h, &cloud);)
 *
 * The lists mix small and large cases, so that scratch memory both grows and is reused. */
#pragma once

#include "checks.h"
#include "kernels/camera/camera.h"
#include "kernels/core/neighborlists.h"

double uniform (Harness *h, double low, double high);
/* Returns a whole number from 0 to @n - 1. */
uint32_t below (Harness *h, uint32_t n);
DkVec3 random_point (Harness *h, double reach_m);
/* Returns a host array. */
uint8_t *random_bytes (Harness *h, size_t n);
/* Returns @n rows, which are counted on the device if they are fewer than their @bound. */
DkRows input_rows (Harness *h, uint32_t n, uint32_t bound);

/* Most points of most clouds lie within so many metres of the origin on each axis. */
static constexpr double CLOUD_REACH_M = 2;

typedef struct {
  unsigned next_case;
  uint32_t n; /* is what the rows count */
  DkRows rows;
  const DkVec3 *positions;
  /* Operators whose work grows fast with a parameter should keep that small for this cloud. */
  bool is_large;
  /* The cloud has NaNs, infinities or extreme numbers, and so will its columns of floats. */
  bool is_extreme;
} Cloud;

bool next_cloud (Harness *h, Cloud *cloud);
/* Returns a column with random values for each point, and no output. */
DkColumn random_column (Harness *h, const Cloud *cloud, const char *name, DkType type,
                        uint32_t width);
/* Returns the same with an output of so many @rows. */
DkColumn carried_column (Harness *h, const Cloud *cloud, const char *name, DkType type,
                         uint32_t width, DkRows rows);
const DkVec3 *random_normals (Harness *h, const Cloud *cloud);
/* Returns a column of row numbers, of which some are -1 or no row at all, with no output. */
DkColumn random_row_numbers (Harness *h, const Cloud *cloud, DkType type, uint32_t width);
/* Returns neighbour lists, with outputs of so many @rows. */
DkNeighborLists random_neighbor_lists (Harness *h, const Cloud *cloud, DkRows rows);

typedef struct {
  unsigned next_case;
  DkGrid grid;
  uint32_t n_values;
  const float *values;
} Grid;

bool next_grid (Harness *h, Grid *grid);

typedef struct {
  unsigned next_case;
  uint32_t width, height;
  unsigned content;
} Picture;

/* Steps through sizes, for each of the caller's kinds of content. Their names end with null. */
bool next_picture (Harness *h, Picture *picture, const char *const *contents);
/* Gives @format a size and zeroed host memory. */
DkImage host_image (Harness *h, DkImage format, uint32_t width, uint32_t height);

/* Returns a lens with a horizontal field of view of about 60 degrees. @kind is one of LENSES: a
 * pinhole, each model of distortion, a lens that has no rays in its corners, and three lenses with
 * ever coarser tables of rays. */
#define LENSES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
DkLens random_lens (Harness *h, unsigned kind, uint32_t width, uint32_t height);
/* Returns a camera with z up. */
DkCamera aimed_camera (DkLens lens, DkVec3 from, DkVec3 at);
