#include "inputs.h"
#include "kernels/core/element.h"

#include <float.h>

double
uniform (Harness *h, double low, double high)
{
  return low + (high - low) * 0x1p-32 * g_rand_int (h->random);
}

uint32_t
below (Harness *h, uint32_t n)
{
  return (uint32_t) ((uint64_t) g_rand_int (h->random) * n >> 32);
}

DkVec3
random_point (Harness *h, double reach_m)
{
  double at[3];

  for (int axis = 0; axis < 3; axis++)
    at[axis] = uniform (h, -reach_m, reach_m);
  return dk_vec3_from_doubles (at);
}

uint8_t *
random_bytes (Harness *h, size_t n)
{
  uint32_t *words = host_array (h, uint32_t, DK_DIV_UP (n, 4));

  for (size_t i = 0; i < DK_DIV_UP (n, 4); i++)
    words[i] = g_rand_int (h->random);
  return (uint8_t *) words;
}

DkRows
input_rows (Harness *h, uint32_t n, uint32_t bound)
{
  return (DkRows){ .bound = bound,
                   .count = n < bound ? input (h, "count", DK_U32, 1, &n) : nullptr };
}

static float
non_finite (Harness *h)
{
  return (float[]){ NAN, -NAN, INFINITY, -INFINITY }[below (h, 4)];
}

/* These overflow when they are squared, added or made integers, or else they underflow. */
static float
extreme (Harness *h)
{
  static const float magnitudes[] = { FLT_MAX, 1e30f,  2e19f,   0x1p31f, 0x1p24f,
                                      1e-20f,  1e-42f, FLT_MIN, 0 };
  float magnitude = magnitudes[below (h, G_N_ELEMENTS (magnitudes))];

  return below (h, 2) ? magnitude : -magnitude;
}

/* Clouds */

typedef enum {
  UNIFORM,
  SURFACE,
  CLUSTERS,
  LATTICE,
  LINE,
  ONE_VOXEL,
  ALL_EQUAL,
  FAR_AWAY,
  ALL_HUGE,
  SOME_NON_FINITE,
  SOME_EXTREME,
  ALL_NAN,
} Shape;

static const char *const shape_names[] = {
  [UNIFORM] = "uniform",
  [SURFACE] = "a scanned surface",
  [CLUSTERS] = "clusters",
  [LATTICE] = "a lattice",
  [LINE] = "a line",
  [ONE_VOXEL] = "in one voxel",
  [ALL_EQUAL] = "all equal",
  [FAR_AWAY] = "far away",
  [ALL_HUGE] = "all huge",
  [SOME_NON_FINITE] = "some not finite",
  [SOME_EXTREME] = "some huge or tiny",
  [ALL_NAN] = "all NaN",
};

/* The sizes lie round a SIMD batch (16), a warp (32), a block (256) and a level of the BVH (1024).
 * The large clouds pass the limit of the small sort (8192) and the BVH's next level (32768). */
static const struct {
  Shape shape;
  uint32_t n, spare_rows;
} clouds[] = {
  { UNIFORM, 0 },
  { UNIFORM, 1 },
  { UNIFORM, 2 },
  { UNIFORM, 15 },
  { UNIFORM, 16 },
  { UNIFORM, 17 },
  { UNIFORM, 1025 },
  { UNIFORM, 31 },
  { UNIFORM, 32 },
  { UNIFORM, 33 },
  { SURFACE, 255 },
  { SURFACE, 256 },
  { SURFACE, 257 },
  { SURFACE, 1024 },
  { CLUSTERS, 1023 },
  { UNIFORM, 8193 },
  { UNIFORM, 0, .spare_rows = 300 },
  { UNIFORM, 1, .spare_rows = 32 },
  { SURFACE, 700, .spare_rows = 1 },
  { CLUSTERS, 600, .spare_rows = 9000 },
  { LATTICE, 900 },
  { LINE, 300 },
  { ONE_VOXEL, 700 },
  { ALL_EQUAL, 600 },
  { SURFACE, 33000 },
  { FAR_AWAY, 300 },
  { ALL_HUGE, 70 },
  { SOME_NON_FINITE, 40 },
  { SOME_NON_FINITE, 1100, .spare_rows = 100 },
  { SOME_EXTREME, 41 },
  { SOME_EXTREME, 700 },
  { ALL_NAN, 100 },
  { UNIFORM, 500 },
};

static DkVec3
make_point (Harness *h, Shape shape, uint32_t i, uint32_t n)
{
  DkVec3 p = random_point (h, CLOUD_REACH_M);
  float *coordinate = (float *[]){ &p.x, &p.y, &p.z }[i % 3];

  switch (shape) {
    case UNIFORM:
      return p;
    case SURFACE: {
      uint32_t side = (uint32_t) ceil (sqrt (n)), column = i % side, row = i / side;
      float x = 4.0f * column / side - 2, y = 4.0f * row / side - 2;

      return dk_advance (dk_vec3 (x, y, 0.2f * x * y + (x > 1)), p, 0.002f);
    }
    case CLUSTERS:
      return dk_advance (dk_vec3 (i % 5 * 0.7f - 1.5f, i % 5 % 2, 0), p, i % 50 ? 0.03f : 1);
    case LATTICE:
      /* Distances tie, points repeat, and they lie on the faces of voxels and ranges. */
      return dk_scale (dk_vec3 (roundf (2 * p.x), roundf (2 * p.y), roundf (2 * p.z)), 0.5f);
    case LINE:
      return dk_vec3 (p.x, 0.5f, -0.25f);
    case ONE_VOXEL:
      return dk_advance (dk_vec3 (0.53f, 0.53f, 0.53f), p, 0.001f);
    case ALL_EQUAL:
      return dk_vec3 (0.3f, -0.7f, 1.1f);
    case FAR_AWAY:
      return dk_add (p, dk_vec3 (4e5f, -5e6f, 100));
    case ALL_HUGE:
      return dk_scale (p, 1e30f);
    case SOME_NON_FINITE:
      if (below (h, 4) == 0)
        *coordinate = non_finite (h);
      return p;
    case SOME_EXTREME:
      if (below (h, 4) == 0)
        *coordinate = extreme (h);
      return p;
    case ALL_NAN:
      break;
  }
  return dk_vec3 (NAN, NAN, NAN);
}

static void *
input_per_point (Harness *h, const Cloud *cloud, const char *name, DkType type, size_t width,
                 const void *data)
{
  return partial_input (h, name, type, cloud->n * width, cloud->rows.bound * width, data);
}

bool
next_cloud (Harness *h, Cloud *cloud)
{
  unsigned index = cloud->next_case++;

  if (index == G_N_ELEMENTS (clouds))
    return false;
  Shape shape = clouds[index].shape;
  uint32_t n = clouds[index].n, bound = n + clouds[index].spare_rows;

  begin_case (h, "%u points in %u rows, %s", n, bound, shape_names[shape]);
  DkVec3 *positions = host_array (h, DkVec3, n);
  for (uint32_t i = 0; i < n; i++)
    positions[i] = make_point (h, shape, i, n);
  cloud->n = n;
  cloud->rows = input_rows (h, n, bound);
  cloud->positions = input_per_point (h, cloud, "positions", DK_F32, 3, positions);
  cloud->is_large = bound > 2000;
  cloud->is_extreme = shape >= SOME_NON_FINITE;
  return true;
}

DkColumn
random_column (Harness *h, const Cloud *cloud, const char *name, DkType type, uint32_t width)
{
  size_t n = (size_t) cloud->n * width;
  uint8_t *values = random_bytes (h, n * dk_type_size (type));

  for (size_t i = 0; i < n; i++) {
    if (type == DK_BOOL)
      values[i] &= 1;
    else if (dk_type_is_float (type) && cloud->is_extreme && below (h, 8) == 0)
      dk_element_store (values, type, i, below (h, 2) ? non_finite (h) : extreme (h));
    else if (dk_type_is_float (type))
      dk_element_store (values, type, i, uniform (h, -50, 300));
  }
  return (DkColumn){ .in = input_per_point (h, cloud, name, type, width, values),
                     .type = type,
                     .width = width };
}

DkColumn
carried_column (Harness *h, const Cloud *cloud, const char *name, DkType type, uint32_t width,
                DkRows rows)
{
  DkColumn column = random_column (h, cloud, name, type, width);

  column.out = output (h, name, type, width, rows);
  return column;
}

const DkVec3 *
random_normals (Harness *h, const Cloud *cloud)
{
  DkVec3 *normals = host_array (h, DkVec3, cloud->n);

  for (uint32_t i = 0; i < cloud->n; i++)
    normals[i] = cloud->is_extreme && below (h, 8) == 0 ? dk_vec3 (NAN, NAN, NAN)
                                                        : dk_normalize (random_point (h, 1));
  return input_per_point (h, cloud, "normals", DK_F32, 3, normals);
}

DkColumn
random_row_numbers (Harness *h, const Cloud *cloud, DkType type, uint32_t width)
{
  const double wrong[] = { -1, -1, -7, cloud->n, type == DK_I64 ? 0x1p32 : INT32_MAX };
  size_t n = (size_t) cloud->n * width;
  uint8_t *rows = host_array (h, uint8_t, n *dk_type_size (type));

  for (size_t i = 0; i < n; i++)
    dk_element_store (rows, type, i,
                      below (h, 8) ? below (h, cloud->n) : wrong[below (h, G_N_ELEMENTS (wrong))]);
  return (DkColumn){ .in = input_per_point (h, cloud, "neighbors", type, width, rows),
                     .type = type,
                     .width = width };
}

DkNeighborLists
random_neighbor_lists (Harness *h, const Cloud *cloud, DkRows rows)
{
  uint32_t k = cloud->is_large ? 3 : choose (h, "listed", 1, 5, 32, 33, 70);
  DkType type = choose (h, "row type", DK_I32, DK_I32, DK_I64),
         distance_type = choose (h, "distance type", DK_F32, DK_F32, DK_F16, DK_F64, DK_N_TYPES);
  DkNeighborLists lists = { .rows = random_row_numbers (h, cloud, type, k) };

  lists.rows.out = output (h, "neighbors", type, k, rows);
  if (distance_type != DK_N_TYPES)
    lists.distances = carried_column (h, cloud, "distances", distance_type, k, rows);
  return lists;
}

/* Grids */

typedef enum {
  NOISE,
  SPIKES,
  PLATEAUS,
  CHECKERBOARD,
  ZEROS,
  CONSTANT,
  NON_FINITE_VALUES,
  EXTREME_VALUES,
  NAN_VALUES,
} Field;

static const char *const field_names[] = {
  [NOISE] = "noise",
  [SPIKES] = "spikes",
  [PLATEAUS] = "plateaus",
  [CHECKERBOARD] = "a checkerboard",
  [ZEROS] = "all zero",
  [CONSTANT] = "all equal",
  [NON_FINITE_VALUES] = "some not finite",
  [EXTREME_VALUES] = "some huge or tiny",
  [NAN_VALUES] = "all NaN",
};

/* The checkerboard has as many local maxima as a grid can, and more than the small sort takes. */
static const struct {
  Field field;
  int32_t size[3];
} grids[] = {
  { NOISE, { 1, 1, 1 } },
  { NOISE, { 257, 1, 1 } },
  { NOISE, { 1, 255, 1 } },
  { NOISE, { 1, 1, 1025 } },
  { NOISE, { 2, 3, 4 } },
  { NOISE, { 17, 16, 15 } },
  { NOISE, { 5, 33, 16 } },
  { NOISE, { 31, 3, 17 } },
  { NOISE, { 40, 37, 33 } },
  { SPIKES, { 32, 32, 32 } },
  { SPIKES, { 9, 70, 31 } },
  { SPIKES, { 3, 5, 260 } },
  { PLATEAUS, { 13, 11, 19 } },
  { CHECKERBOARD, { 42, 41, 44 } },
  { ZEROS, { 8, 9, 10 } },
  { CONSTANT, { 12, 7, 20 } },
  { NON_FINITE_VALUES, { 19, 14, 23 } },
  { EXTREME_VALUES, { 11, 18, 12 } },
  { NAN_VALUES, { 4, 5, 6 } },
  { NOISE, { 20, 20, 1 } },
};

static float
make_value (Harness *h, Field field, DkIndex at)
{
  switch (field) {
    case NOISE:
      return (float) uniform (h, -1, 3);
    case SPIKES:
      return below (h, 200) ? 0 : (float) uniform (h, 0, 100);
    case PLATEAUS:
      return (float) below (h, 3);
    case CHECKERBOARD:
      return (at.x | at.y | at.z) % 2 ? 0 : (float) (2 + below (h, 50));
    case ZEROS:
      return below (h, 2) ? 0.0f : -0.0f;
    case CONSTANT:
      return 2.5f;
    case NON_FINITE_VALUES:
      return below (h, 300) ? (float) uniform (h, 0, 3) : non_finite (h);
    case EXTREME_VALUES:
      return below (h, 20) ? (float) uniform (h, 0, 3) : extreme (h);
    case NAN_VALUES:
      break;
  }
  return NAN;
}

bool
next_grid (Harness *h, Grid *grid)
{
  unsigned index = grid->next_case++;

  if (index == G_N_ELEMENTS (grids))
    return false;
  const uint32_t *size = (const uint32_t *) grids[index].size;

  begin_case (h, "%ux%ux%u voxels, %s", size[0], size[1], size[2], field_names[grids[index].field]);
  for (int axis = 0; axis < 3; axis++) {
    grid->grid.min[axis] = uniform (h, -3, 1);
    grid->grid.voxel_size[axis] = index % 2 ? 0.125 : uniform (h, 0.05, 0.2);
    grid->grid.size[axis] = grids[index].size[axis];
  }
  grid->n_values = size[0] * size[1] * size[2];
  float *values = host_array (h, float, grid->n_values);
  for (uint32_t i = 0; i < grid->n_values; i++)
    values[i] = make_value (h, grids[index].field, dk_unravel (i, size));
  grid->values = input (h, "values", DK_F32, grid->n_values, values);
  return true;
}

/* Pictures and cameras */

bool
next_picture (Harness *h, Picture *picture, const char *const *contents)
{
  /* The sizes lie round a SIMD batch (16), a warp or a tile (32) and a block (256). The first kind
   * of content comes in all of them, and the others in the first few. */
  static const uint32_t sizes[][2] = {
    { 67, 45 }, { 128, 64 }, { 1, 1 },    { 1, 70 },    { 1025, 1 }, { 2, 2 },
    { 15, 9 },  { 16, 16 },  { 17, 33 },  { 321, 203 }, { 31, 31 },  { 32, 32 },
    { 33, 8 },  { 255, 3 },  { 256, 10 }, { 257, 35 },
  };
  constexpr unsigned n_sizes = G_N_ELEMENTS (sizes);
  constexpr unsigned n_few = 2;
  unsigned index = picture->next_case++;
  const uint32_t *size = sizes[index < n_sizes ? index : (index - n_sizes) % n_few];

  picture->content = index < n_sizes ? 0 : 1 + (index - n_sizes) / n_few;
  picture->width = size[0];
  picture->height = size[1];
  if (!contents[picture->content])
    return false;
  begin_case (h, "%ux%u pixels, %s", size[0], size[1], contents[picture->content]);
  return true;
}

DkImage
host_image (Harness *h, DkImage format, uint32_t width, uint32_t height)
{
  format.width = width;
  format.height = height;
  format.stride = (size_t) width * format.pixel_stride;
  format.data = host_array (h, uint8_t, format.stride *height);
  return format;
}

DkLens
random_lens (Harness *h, unsigned kind, uint32_t width, uint32_t height)
{
  static const DkLens kinds[] = {
    { .model = DK_LENS_NONE },
    { .model = DK_LENS_BROWN_CONRADY, .k = { 0.5, -0.02, 2e-4, -7e-4, -0.003, 0.8, 0.08, -0.01 } },
    { .model = DK_LENS_INVERSE_BROWN_CONRADY, .k = { -0.2, 0.1, 0.01, -0.02, 0.01 } },
    { .model = DK_LENS_MODIFIED_BROWN_CONRADY, .k = { 0.15, -0.1, -0.01, 0.02, 0.05 } },
    { .model = DK_LENS_KANNALA_BRANDT, .k = { 0.02, -0.01, 0.004, -0.001 } },
    { .model = DK_LENS_FTHETA, .k = { 0.92 } },
    { .model = DK_LENS_BROWN_CONRADY, .k = { -0.5 } },
  };
  DkLens lens = kinds[MIN (kind, G_N_ELEMENTS (kinds) - 1)];

  lens.width = width;
  lens.height = height;
  lens.fx = MAX (width, height) * uniform (h, 0.8, 0.9);
  lens.fy = lens.fx * uniform (h, 0.98, 1.02);
  lens.cx = (width - 1) * uniform (h, 0.47, 0.53);
  lens.cy = (height - 1) * uniform (h, 0.47, 0.53);
  if (kind >= G_N_ELEMENTS (kinds)) {
    /* Real lenses get coarse tables, but with so few pixels only slight distortion does. The error
     * of interpolation, which may be 5e-7, is about k1 (step / fx)^2 / 2. */
    double step = (double[]){ 4, 8, 32 }[kind - G_N_ELEMENTS (kinds)];

    lens.k[0] = -5e-7 * (lens.fx / step) * (lens.fx / step);
  }
  return lens;
}

DkCamera
aimed_camera (DkLens lens, DkVec3 from, DkVec3 at)
{
  DkVec3 forward = dk_normalize (dk_sub (at, from));
  DkVec3 right = dk_normalize (dk_cross (forward, dk_vec3 (0, 0, 1)));
  const DkVec3 columns[] = { right, dk_cross (forward, right), forward, from };
  DkCamera camera = { .lens = lens, .world_from_camera[15] = 1 };

  for (int i = 0; i < 12; i++)
    camera.world_from_camera[i] = dk_axis (columns[i % 4], i / 4);
  return camera;
}
