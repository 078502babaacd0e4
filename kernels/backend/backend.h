/* The kernel language that operators are written in. A template, which is a *_tmpl.c file,
 * includes this header. It is compiled once as C23 for the CPU and once as C++20 by nvcc, so it
 * keeps to what the two languages share.
 *
 * A kernel is a function of its arguments and an item's index:
 *
 *   DK_DEVICE void halve (const Args *a, uint32_t i) { a->out[i] = a->in[i] / 2; }
 *   DK_KERNEL (halve, Args)
 *   ...
 *   DK_FOR (stream, halve, rows, &args);
 *
 * With DK_TEAM_KERNEL, each item gets a team of lanes: one thread on the CPU, a warp on the GPU.
 * A file may first define DK_GPU_TEAM_LANES as another power of two. dk_team_bit(),
 * dk_team_gather_bit() and DK_EACH_BIT need a team of exactly one warp, and dk_team_place() needs
 * one that is no larger.
 *
 *   DK_EACH_LANE (i, n)        spreads 0 <= i < n over the lanes
 *   DK_EACH_SHARE (i, own, n)  does the same where n is a constant multiple of the lanes; own
 *                              indexes a lane's private array of DK_LANE_SHARE (n) elements
 *   DK_EACH_SHARE_WITHIN       is DK_EACH_SHARE for a part of the range
 *   DK_EACH_BIT (i, own, place, bits)  visits those of 32 items whose bits are set, where place
 *                              is the rank among them; the OR of each item's dk_team_bit() makes
 *                              such a word
 *   DK_TEAM_SHARED (T, p)      declares T *p, one T for the team; dk_team_sync() orders its use
 *   DK_TEAM_DYNAMIC_SHARED (p, n, most)  declares uint32_t *p, the n words of dynamic shared memory
 *                              that DK_FOR_WITH_SHARED asked for; the CPU reserves most words
 *   dk_team_*()                are collectives, such as reductions and scans, over a uint32_t from
 *                              each lane; every lane must call them
 *
 * In a plain kernel, dk_peers() finds the items of a warp that have the same key, so that one of
 * them can act for all (warp aggregation). On the CPU every item is alone.
 *
 * An item may be a SIMD batch of DK_SIMD neighbours. A DK_EACH_OF_BATCH (l) loop that does the same
 * to each of them lets the C compiler use vectors. On the GPU, DK_SIMD is 1. core/batch.h has more
 * for such kernels. DK_EACH_OF (l, n) is the same loop over another constant.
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

/* This and dk_highest_bit() return the index of a set bit, so @bits must not be 0. */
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

/* Sums a 64-bit value over the team. Values must be within +-2^46, and the team no larger than a
 * warp. */
DK_DEVICE int64_t
dk_team_sum_wide (int64_t value)
{
  return (int64_t) (int32_t) dk_team_sum ((uint32_t) (value >> 20)) * (1 << 20) +
         dk_team_sum ((uint32_t) value & 0xfffff);
}

/* Maps a float to an integer that sorts in the same order, so that integer atomics and reductions
 * can compare floats. dk_ordered_float() is the inverse. */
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

/* Rounds @value up to an integer. It must be at least 0 and below 2^22. */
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

/* These types are aligned so that the GPU moves each with one 16-byte access. */
typedef struct {
  alignas (16) float at[4];
} DkFloat4;

typedef struct {
  alignas (16) uint32_t at[4];
} DkWord4;

/* A batch of 8-bit pixels is 16 bytes on both back ends, whatever DK_SIMD is. */
constexpr int DK_BATCH_PIXELS = 16;

typedef union {
  alignas (16) uint8_t at[DK_BATCH_PIXELS];
  uint32_t words[DK_BATCH_PIXELS / 4];
} DkByteBatch;

/* Loads four floats from index @i of an array of @n. Those past the end read as @beyond. */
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
