/* backend.h for nvcc. */
#pragma once

#include "cuda_driver.h"

#define DK_FN(name) dk_cuda_##name
#define DK_DEVICE static __device__ __forceinline__
#define DK_UNROLL _Pragma ("unroll")
#define DK_ROLLED _Pragma ("unroll 1")

#ifdef DK_GPU_TEAM_LANES
#define DK_TEAM_LANES DK_GPU_TEAM_LANES
#else
#define DK_TEAM_LANES 32
#endif
#define DK_TEAMS_PER_BLOCK (DK_TEAM_LANES == 32 ? 4 : 8)
#define DK_LANE (threadIdx.x % DK_TEAM_LANES)
/* The team's lanes, of the warp's. */
#define DK_ALL_LANES (~0u >> (32 - DK_TEAM_LANES) << (threadIdx.x % 32 - DK_LANE))
#define DK_WARP_LANE (threadIdx.x % 32)

/* A kernel is launched while the one before it still runs, and waits here for its results. */
DK_DEVICE void
dk_await_previous_kernel (void)
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

#define DK_CUDA_KERNEL(name, Args, lanes, threads)                           \
  enum {                                                                     \
    name##_lanes = (lanes),                                                  \
    name##_threads = (threads)                                               \
  };                                                                         \
  static __global__ void __launch_bounds__ (threads)                         \
      name##_kernel (const __grid_constant__ Args args, DkRows items)        \
  {                                                                          \
    const uint32_t per_block = (threads) / (lanes);                          \
    dk_await_previous_kernel ();                                             \
    uint32_t n = dk_rows_count (items);                                      \
    for (uint32_t i = blockIdx.x * per_block + threadIdx.x / (lanes); i < n; \
         i += gridDim.x * per_block)                                         \
      name (&args, i);                                                       \
  }

#define DK_KERNEL(name, Args) DK_CUDA_KERNEL (name, Args, 1, 256)
#define DK_TEAM_KERNEL(name, Args) \
  DK_CUDA_KERNEL (name, Args, DK_TEAM_LANES, DK_TEAM_LANES *DK_TEAMS_PER_BLOCK)
#define DK_FOR_WITH_ROOM(stream, name, items, args, words)                                        \
  dk_cuda_launch (                                                                                \
      stream, { (const void *) name##_kernel, name##_lanes, name##_threads, (uint32_t) (words) }, \
      args, items)
#define DK_FOR(stream, name, items, args) DK_FOR_WITH_ROOM (stream, name, items, args, 0)

#define dk_minf fminf
#define dk_maxf fmaxf

#define dk_can_load(from, alignment) ((uintptr_t) (from) % (alignment) == 0)

template <typename T>
DK_DEVICE void
dk_load (T *to, const void *from)
{
  *to = *(const T *) from;
}

template <typename T>
DK_DEVICE void
dk_store (void *to, const T *from)
{
  *(T *) to = *from;
}

#define DK_SIMD 1u
#define DK_EACH_OF(l, n) \
  DK_UNROLL              \
  for (uint32_t l = 0; l < (n); l++)
#define DK_LANE_SHARE(n) ((n) / DK_TEAM_LANES)
#define DK_EACH_LANE(i, n) for (uint32_t i = DK_LANE; i < (uint32_t) (n); i += DK_TEAM_LANES)
#define DK_EACH_SHARE(i, own, n) \
  DK_UNROLL                      \
  for (uint32_t own = 0, i = DK_LANE; own < DK_LANE_SHARE (n); own++, i += DK_TEAM_LANES, (void) i)
#define DK_EACH_SHARE_WITHIN(i, own, n, begin, end)                                      \
  DK_UNROLL                                                                              \
  for (int32_t own = 0, i = DK_LANE; own < DK_LANE_SHARE (n); own++, i += DK_TEAM_LANES) \
    if (i >= (begin) && i < (end))
#define DK_TEAM_SHARED(Type, name)                    \
  __shared__ Type name##_of_team[DK_TEAMS_PER_BLOCK]; \
  Type *name = &name##_of_team[threadIdx.x / DK_TEAM_LANES]
#define DK_TEAM_ROOM(name, words, most_words)  \
  extern __shared__ uint32_t name##_of_team[]; \
  uint32_t *name = name##_of_team + threadIdx.x / DK_TEAM_LANES * (words)

#define dk_team_sync() __syncwarp (DK_ALL_LANES)
#define dk_team_any(condition) __any_sync (DK_ALL_LANES, condition)
#define dk_team_get(value, i) __shfl_sync (DK_ALL_LANES, value, i, DK_TEAM_LANES)
#define dk_team_leads() (DK_LANE == 0)

template <typename Word>
DK_DEVICE size_t
dk_team_copy_words (uint8_t *to, const uint8_t *from, size_t done, size_t size)
{
  if (!dk_can_load ((uintptr_t) to | (uintptr_t) from, sizeof (Word)))
    return done;
  for (size_t i = done / sizeof (Word) + DK_LANE; i < size / sizeof (Word); i += DK_TEAM_LANES)
    ((Word *) to)[i] = __ldg ((const Word *) from + i);
  return size - size % sizeof (Word);
}

DK_DEVICE void
dk_team_copy (uint8_t *to, const uint8_t *from, size_t size)
{
  size_t done = dk_team_copy_words<uint4> (to, from, 0, size);

  dk_team_copy_words<uint8_t> (to, from, dk_team_copy_words<uint32_t> (to, from, done, size), size);
}

DK_DEVICE void
dk_team_zero (uint32_t *words, uint32_t n)
{
  uint32_t head = DK_MIN ((0 - (uint32_t) (uintptr_t) words) / 4 % 4, n), n_fours = (n - head) / 4;

  if (DK_LANE < head)
    words[DK_LANE] = 0;
  DK_ROLLED
  DK_EACH_LANE (i, n_fours)
    ((uint4 *) (words + head))[i] = {};
  if (DK_LANE < (n - head) % 4)
    words[n - 1 - DK_LANE] = 0;
}

/* That instruction serves the teams of a warp one by one. */
#if __CUDA_ARCH__ >= 800 && DK_TEAM_LANES == 32
#define DK_DEFINE_TEAM_REDUCTION(name, instruction, combined) \
  DK_DEVICE uint32_t name (uint32_t a)                        \
  {                                                           \
    return instruction (DK_ALL_LANES, a);                     \
  }
#else
#define DK_DEFINE_TEAM_REDUCTION(name, instruction, combined)             \
  DK_DEVICE uint32_t name (uint32_t a)                                    \
  {                                                                       \
    for (int distance = DK_TEAM_LANES / 2; distance > 0; distance /= 2) { \
      uint32_t b = __shfl_xor_sync (DK_ALL_LANES, a, distance);           \
      a = (combined);                                                     \
    }                                                                     \
    return a;                                                             \
  }
#endif

DK_DEFINE_TEAM_REDUCTION (dk_team_sum, __reduce_add_sync, a + b)
DK_DEFINE_TEAM_REDUCTION (dk_team_or, __reduce_or_sync, a | b)
DK_DEFINE_TEAM_REDUCTION (dk_team_min, __reduce_min_sync, DK_MIN (a, b))
DK_DEFINE_TEAM_REDUCTION (dk_team_max, __reduce_max_sync, DK_MAX (a, b))

DK_DEVICE bool
dk_team_gather_nibble (uint32_t *word, uint32_t i, uint32_t nibble)
{
  *word = nibble << i % 8 * 4;
  for (int distance = 4; distance > 0; distance /= 2)
    *word |= __shfl_xor_sync (DK_ALL_LANES, *word, distance);
  return i % 8 == 7;
}

DK_DEVICE uint32_t
dk_team_sum_before (uint32_t value)
{
  uint32_t sum = value;

  for (uint32_t distance = 1; distance < DK_TEAM_LANES; distance *= 2) {
    uint32_t other = __shfl_up_sync (DK_ALL_LANES, sum, distance, DK_TEAM_LANES);
    sum += DK_LANE >= distance ? other : 0;
  }
  return sum - value;
}

#if DK_TEAM_LANES == 32
#define DK_EACH_BIT(i, own, place, bits) \
  if (uint32_t i = DK_LANE, own = 0, place = __popc ((bits) & ((1u << i) - 1)); (bits) >> i & 1)
#define dk_team_bit(i, condition) __ballot_sync (DK_ALL_LANES, condition)

DK_DEVICE bool
dk_team_gather_bit (uint32_t *word, uint32_t i, bool bit)
{
  *word = __ballot_sync (DK_ALL_LANES, bit);
  return dk_team_leads ();
}
#endif

DK_DEVICE uint32_t
dk_team_place (bool wanted, uint32_t *n)
{
  uint32_t lanes = __ballot_sync (DK_ALL_LANES, wanted) & DK_ALL_LANES,
           place = *n + __popc (lanes & ((1u << DK_WARP_LANE) - 1));

  *n += __popc (lanes);
  return place;
}

typedef struct {
  uint32_t running; /* lanes that have an item */
  uint32_t same;    /* those of them with this lane's key */
} DkPeers;

DK_DEVICE DkPeers
dk_peers (uint32_t item, uint32_t n_items, uint32_t key)
{
  uint32_t left = n_items - (item & ~31u);
  uint32_t running = left >= 32 ? ~0u : (1u << left) - 1;

  return { running, __match_any_sync (running, key) };
}

#define dk_peers_leads(peers) (((peers).same & ((1u << DK_WARP_LANE) - 1)) == 0)
#define dk_peers_count(peers) ((uint32_t) __popc ((peers).same))
#define dk_peers_first(peers, value) __shfl_sync ((peers).running, value, __ffs ((peers).same) - 1)

#define dk_peers_members(peers) ((peers).same >> DK_WARP_LANE)

DK_DEVICE DkPeers
dk_peers_where (DkPeers peers, bool condition)
{
  uint32_t holds = __ballot_sync (peers.running, condition);

  return { peers.running, condition ? peers.same & holds : 1u << DK_WARP_LANE };
}

/* Each lane adds its successor among the peers and takes over that one's successor, so all groups
 * of a warp finish together in log2 of the largest. */
template <typename T>
DK_DEVICE void
dk_peers_sum (DkPeers peers, T *values, int n)
{
  int next = __ffs (peers.same & (~1u << DK_WARP_LANE)) - 1;

  while (__any_sync (peers.running, next >= 0)) {
    int from = next >= 0 ? next : DK_WARP_LANE;

    DK_UNROLL
    for (int k = 0; k < n; k++) {
      T other = __shfl_sync (peers.running, values[k], from);
      values[k] += next >= 0 ? other : 0;
    }
    next = __shfl_sync (peers.running, next, from);
  }
}

#define dk_atomic_load(p) __ldcg (p)
#define dk_atomic_store(p, value) __stcg (p, value)
#define dk_shared_add(p, value) ((void) atomicAdd (p, value))
#define dk_atomic_cas64(p, expected, value)                               \
  atomicCAS ((unsigned long long *) (p), (unsigned long long) (expected), \
             (unsigned long long) (value))
#define dk_atomic_add(p, value) atomicAdd (p, value)
#define dk_atomic_add64(p, value) \
  atomicAdd ((unsigned long long *) (p), (unsigned long long) (value))
#define dk_atomic_add_float(p, value) ((void) atomicAdd (p, value))
#define dk_atomic_exchange(p, value) atomicExch (p, value)
#define dk_store_flag(p) ((void) (*(p) = 1))
#define dk_atomic_cas(p, expected, value) atomicCAS (p, expected, value)
#define dk_atomic_max(p, value) atomicMax (p, value)
#define dk_atomic_max64(p, value) \
  atomicMax ((unsigned long long *) (p), (unsigned long long) (value))
