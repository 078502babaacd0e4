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

/* DK_INLINE marks a function that both the host and kernels call. */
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

/* A frame has at most this many points, and a picture this many pixels. Integer sums have headroom
 * for that. */
constexpr uint32_t DK_MAX_ROWS = 1u << 28;

/* A number of rows that may be known only on the device. The host knows @bound. If @count isn't
 * null, it points to the exact number in device memory. The count may exceed the bound only for the
 * items of DK_FOR, where the bound just sizes the launch. */
typedef struct {
  uint32_t bound;
  const uint32_t *count;
} DkRows;

DK_INLINE DkRows
dk_rows (uint32_t n)
{
  DkRows rows = { .bound = n };
  return rows;
}

/* Only kernels may call this, because the count is in device memory. */
DK_INLINE uint32_t
dk_rows_count (DkRows rows)
{
  return rows.count ? *rows.count : rows.bound;
}

/* An operator leaves its counts in two places. The device's copy goes with the frame to the next
 * operator. The host's can be read without a transfer once the frame is finished. */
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

/* An integer hash in which every bit of the input affects every bit of the result. */
DK_INLINE uint32_t
dk_hash (uint32_t x)
{
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}
