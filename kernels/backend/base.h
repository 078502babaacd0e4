/* Types that every operator shares. Valid as C11 and as C++17. */
#pragma once

#include "config.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DK_BEGIN_DECLS extern "C" {
#define DK_END_DECLS }
#else
#define DK_BEGIN_DECLS
#define DK_END_DECLS
#endif

/* For maths that runs on the host and in kernels. */
#ifdef __CUDACC__
#define DK_INLINE static __host__ __device__ __forceinline__
#else
#define DK_INLINE static inline
#endif

#define DK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DK_MAX(a, b) ((a) > (b) ? (a) : (b))
#define DK_CLAMP(x, low, high) DK_MIN (DK_MAX (x, low), high)
#define DK_DIV_UP(n, d) (((n) + (d) - 1) / (d))
#define DK_ROUND_UP(n, d) (DK_DIV_UP (n, d) * (d))

/* The most points in a frame or pixels in a picture. Integer sums have headroom for this many. */
#define DK_MAX_ROWS (1u << 28)

typedef enum {
  DK_BOOL,
  DK_U8,
  DK_I8,
  DK_U16,
  DK_I16,
  DK_F16,
  DK_U32,
  DK_I32,
  DK_F32,
  DK_U64,
  DK_I64,
  DK_F64,
  DK_N_TYPES
} DkType;

DK_INLINE uint32_t
dk_type_size (DkType type)
{
  return type <= DK_I8 ? 1 : type <= DK_F16 ? 2 : type <= DK_F32 ? 4 : 8;
}

/* A number of rows. The host knows the bound; the count, if there is one, is on the device.
 * Only the items of DK_FOR may be counted past their bound, which there just sizes the launch. */
typedef struct {
  uint32_t bound;
  const uint32_t *count;
} DkRows;

DK_INLINE DkRows
dk_rows (uint32_t n)
{
  DkRows rows = { n, NULL };
  return rows;
}

/* Only in kernels. */
DK_INLINE uint32_t
dk_rows_count (DkRows rows)
{
  return rows.count ? *rows.count : rows.bound;
}

/* Where an operator leaves its counts: with the frame for the next operator, and in host memory,
 * where they can be read with no copy once the frame is finished. */
typedef struct {
  uint32_t *device;
  uint32_t *host;
} DkCounters;

DK_INLINE void
dk_counters_publish (DkCounters counters, uint32_t index, uint32_t value)
{
  counters.device[index] = value;
  counters.host[index] = value;
}

/* One component of a picture, in device memory. */
typedef struct {
  uint8_t *data;
  size_t stride;
  uint32_t width, height;
  uint32_t pixel_stride; /* bytes from a sample to the next */
  uint32_t bits;         /* significant bits; more than 8 take two bytes, and 32 are a float */
  uint32_t shift;        /* unused bits below them */
  bool big_endian;
  int8_t to_green, to_blue; /* in packed RGB the samples are red, and these lead to the others */
} DkImage;

DK_INLINE uint8_t *
dk_image_at (const DkImage *image, uint32_t u, uint32_t v)
{
  return image->data + v * image->stride + (size_t) u * image->pixel_stride;
}

DK_INLINE uint32_t
dk_image_sample (const DkImage *image, uint32_t u, uint32_t v)
{
  const uint8_t *p = dk_image_at (image, u, v);

  if (image->bits <= 8)
    return p[0];
  return (image->big_endian ? p[0] << 8 | p[1] : p[1] << 8 | p[0]) >> image->shift;
}

DK_INLINE float
dk_depth_of_steps (uint32_t steps)
{
  float z = (float) steps;

  return z < 65535 ? z : 0;
}

DK_INLINE float
dk_depth_of_metres (float z)
{
  return z > 0 && z < INFINITY ? z : 0;
}

/* What 16 bits can't hold becomes a hole. */
DK_INLINE uint32_t
dk_depth_to_steps (float z)
{
  return z < 65534.5f ? (uint32_t) (z + 0.5f) : 0;
}

/* From the picture's to ours, or back. */
DK_INLINE uint16_t
dk_depth_byte_order (const DkImage *image, uint32_t steps)
{
  return (uint16_t) (image->big_endian ? steps << 8 | steps >> 8 : steps);
}

/* Depth is 16-bit steps, or float metres. These give and take it in those units; holes are 0. */
DK_INLINE float
dk_depth_load (const DkImage *image, uint32_t u, uint32_t v)
{
  float z;

  if (image->bits < 32)
    return dk_depth_of_steps (dk_image_sample (image, u, v));
#ifdef __CUDA_ARCH__
  z = *(const float *) dk_image_at (image, u, v);
#else
  __builtin_memcpy (&z, dk_image_at (image, u, v), sizeof z);
#endif
  return dk_depth_of_metres (z);
}

/* Only into a picture of our own, which is aligned. */
DK_INLINE void
dk_depth_store (const DkImage *image, uint32_t u, uint32_t v, float z)
{
  if (image->bits == 32)
    *(float *) dk_image_at (image, u, v) = z;
  else
    *(uint16_t *) dk_image_at (image, u, v) = dk_depth_byte_order (image, dk_depth_to_steps (z));
}

DK_INLINE double
dk_depth_unit_m (const DkImage *image, double depth_scale_m)
{
  return image->bits == 32 ? 1 : depth_scale_m;
}

/* A box of voxels. A dense grid stores them with z fastest. */
typedef struct {
  double min[3];
  double voxel_size[3];
  int32_t size[3];
} DkGrid;

DK_INLINE double
dk_grid_cells (const DkGrid *grid)
{
  return (double) grid->size[0] * grid->size[1] * grid->size[2];
}

typedef struct {
  uint32_t x, y, z;
} DkIndex;

DK_INLINE DkIndex
dk_unravel (uint32_t i, const uint32_t size[3])
{
  DkIndex index = { i / size[2] / size[1], i / size[2] % size[1], i % size[2] };
  return index;
}

/* Mixes every bit into every other. */
DK_INLINE uint32_t
dk_hash (uint32_t x)
{
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}
