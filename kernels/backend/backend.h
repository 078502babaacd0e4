/* What an operator is written against. A *_tmpl.c file includes this, and is compiled once as C11
 * for the CPU and once as C++17 by nvcc, so it keeps to what the two languages share.
 *
 * A kernel is a function of its arguments and an item's index:
 *
 *   DK_DEVICE void halve (const Args *a, uint32_t i) { a->out[i] = a->in[i] / 2; }
 *   DK_KERNEL (halve, Args)
 *   ...
 *   DK_FOR (stream, halve, rows, &args);
 *
 * With DK_TEAM_KERNEL, each item gets a team of lanes: one thread on the CPU, a warp on the GPU.
 * A file may first define DK_GPU_TEAM_LANES as another power of two. Only a warp has words of bits,
 * and no larger team has dk_team_place().
 *
 *   DK_EACH_LANE (i, n)        spreads 0 <= i < n over the lanes
 *   DK_EACH_SHARE (i, own, n)  the same for a constant multiple of the lanes, where own indexes a
 *                              lane's private array of DK_LANE_SHARE (n)
 *   DK_EACH_SHARE_WITHIN       that, for a part of the range
 *   DK_EACH_BIT (i, own, place, bits)  those of 32 items whose bits are set, with their ranks;
 *                              or-ing each one's dk_team_bit() makes such a word
 *   DK_TEAM_SHARED (T, p)      declares T *p, one T for the team; dk_team_sync() orders its use
 *   DK_TEAM_DYNAMIC_SHARED (p, n, most)  the same for the n words that DK_FOR_WITH_SHARED asked for
 *   dk_team_*()                combine a uint32_t of each lane; every lane must call
 *
 * In a plain kernel, dk_peers() finds the items that run together and have the same key, so that
 * one of them can act for all. On the CPU every item is alone.
 *
 * An item that does the same to DK_SIMD neighbours, in DK_EACH_OF_BATCH (l), lets the C compiler
 * use vectors. On the GPU that number is 1. runs.h has more for such kernels. DK_EACH_OF (l, n) is
 * the same loop over another constant.
 *
 * dk_load() and dk_store() move a whole struct at once, at any address that dk_can_load() allows.
 *
 * Atomics are relaxed, and return the old value. */
#pragma once

#include "device.h"

#include <string.h>

#ifdef __CUDACC__
#include "kernels/backend/cuda/backend_cuda.h"
#else
#include "kernels/backend/cpu/backend_cpu.h"
#endif

#define DK_EACH_OF_BATCH(l) DK_EACH_OF (l, DK_SIMD)

DK_INLINE uint32_t
dk_popcount (uint32_t bits)
{
#ifdef __CUDA_ARCH__
  return __popc (bits);
#else
  return __builtin_popcount (bits);
#endif
}

/* Of bits that aren't all zero. */
DK_INLINE uint32_t
dk_lowest_bit (uint32_t bits)
{
#ifdef __CUDA_ARCH__
  return __ffs (bits) - 1;
#else
  return __builtin_ctz (bits);
#endif
}

DK_INLINE uint32_t
dk_highest_bit (uint32_t bits)
{
#ifdef __CUDA_ARCH__
  return 31 - __clz (bits);
#else
  return 31 - __builtin_clz (bits);
#endif
}

DK_INLINE uint32_t
dk_count_nonzero_bytes (uint32_t word)
{
  return dk_popcount ((((word & 0x7f7f7f7fu) + 0x7f7f7f7fu) | word) & 0x80808080u);
}

DK_INLINE uint32_t
dk_float_bits (float value)
{
  uint32_t bits;

  memcpy (&bits, &value, sizeof bits);
  return bits;
}

DK_INLINE float
dk_bits_float (uint32_t bits)
{
  float value;

  memcpy (&value, &bits, sizeof value);
  return value;
}

/* Of values within 2^46, on up to a warp. */
DK_DEVICE int64_t
dk_team_sum_wide (int64_t value)
{
  return (int64_t) (int32_t) dk_team_sum ((uint32_t) (value >> 20)) * (1 << 20) +
         dk_team_sum ((uint32_t) value & 0xfffff);
}

/* Bits that compare as the numbers do, and back. */
DK_INLINE uint32_t
dk_float_order (float value)
{
  uint32_t bits = dk_float_bits (value);

  return bits >> 31 ? ~bits : bits | 1u << 31;
}

DK_INLINE float
dk_ordered_float (uint32_t order)
{
  return dk_bits_float (order >> 31 ? order & ~(1u << 31) : ~order);
}

/* Rounds 0 <= @value < 2^22 up. */
DK_DEVICE uint32_t
dk_ceil_small (float value)
{
#ifdef __CUDACC__
  /* An addition runs eight times as fast as a conversion. */
  return dk_float_bits (__fadd_ru (value, 0x1p23f)) - dk_float_bits (0x1p23f);
#else
  return (uint32_t) (int32_t) ceilf (value);
#endif
}

typedef struct __attribute__ ((aligned (16))) {
  float at[4];
} DkFloat4;

typedef struct __attribute__ ((aligned (16))) {
  uint32_t at[4];
} DkWord4;

#define DK_BATCH_PIXELS 16

typedef union __attribute__ ((aligned (16))) {
  uint8_t at[DK_BATCH_PIXELS];
  uint32_t words[DK_BATCH_PIXELS / 4];
} DkByteBatch;

/* Four floats from index @i of @n, with @beyond in place of those past the end. */
DK_DEVICE DkFloat4
dk_load_float4 (const float *values, uint32_t i, uint32_t n, float beyond)
{
  DkFloat4 four;

  if (i + 4 <= n && dk_can_load (values + i, sizeof four)) {
    dk_load (&four, values + i);
  } else {
    for (uint32_t k = 0; k < 4; k++)
      four.at[k] = i + k < n ? values[i + k] : beyond;
  }
  return four;
}
