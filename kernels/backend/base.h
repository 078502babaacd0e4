/* The macros and types that every other file of kernels/ needs. They are valid C23 and C++20. */
#pragma once

#include "config.h"

#include <math.h>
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

/* A number of rows. The host knows the bound; the count, if there is one, is on the device.
 * Only the items of DK_FOR may be counted past their bound, which there just sizes the launch. */
typedef struct {
  uint32_t bound;
  const uint32_t *count;
} DkRows;

DK_INLINE DkRows
dk_rows (uint32_t n)
{
  DkRows rows = { n, nullptr };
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

/* Mixes every bit into every other. */
DK_INLINE uint32_t
dk_hash (uint32_t x)
{
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}
