/* CUDA's implementation of backend.h. That file and cpu/backend_cpu.h document these names. */
#pragma once

#include "cuda_driver.h"

#define DK_FN(name) dk_cuda_##name
#define DK_DEVICE static __device__ __forceinline__
#define DK_UNROLL _Pragma ("unroll")
#define DK_ROLLED _Pragma ("unroll 1")

/* With programmatic dependent launch, a kernel starts while the one before it still runs. It waits
 * here for that one's results. */
DK_DEVICE void
dk_await_previous_kernel (void)
{
#if __CUDA_ARCH__ >= 900
  asm volatile ("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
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
#define DK_FOR_WITH_SHARED(stream, name, items, args, words)                                      \
  dk_cuda_launch (                                                                                \
      stream, { (const void *) name##_kernel, name##_lanes, name##_threads, (uint32_t) (words) }, \
      args, items)
#define DK_FOR(stream, name, items, args) DK_FOR_WITH_SHARED (stream, name, items, args, 0)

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
#include "teams_cuda.h"

typedef struct {
  uint32_t active; /* lanes that have an item */
  uint32_t same;   /* those of them with this lane's key */
} DkPeers;

DK_DEVICE DkPeers
dk_peers (uint32_t item, uint32_t n_items, uint32_t key)
{
  uint32_t left = n_items - (item & ~31u);
  uint32_t active = left >= 32 ? ~0u : (1u << left) - 1;

  return { active, __match_any_sync (active, key) };
}

#define dk_peers_leads(peers) (((peers).same & ((1u << DK_WARP_LANE) - 1)) == 0)
#define dk_peers_count(peers) ((uint32_t) __popc ((peers).same))
#define dk_peers_first(peers, value) __shfl_sync ((peers).active, value, __ffs ((peers).same) - 1)

#define dk_peers_members(peers) ((peers).same >> DK_WARP_LANE)

DK_DEVICE DkPeers
dk_peers_where (DkPeers peers, bool condition)
{
  uint32_t holds = __ballot_sync (peers.active, condition);

  return { peers.active, condition ? peers.same & holds : 1u << DK_WARP_LANE };
}

/* Sums by pointer jumping. Each lane adds its successor among the peers and takes over that one's
 * successor, so all groups of a warp finish together, in log2 (the largest group) steps. */
template <typename T>
DK_DEVICE void
dk_peers_sum (DkPeers peers, T *values, int n)
{
  int next = __ffs (peers.same & (~1u << DK_WARP_LANE)) - 1;

  while (__any_sync (peers.active, next >= 0)) {
    int from = next >= 0 ? next : DK_WARP_LANE;

    DK_UNROLL
    for (int k = 0; k < n; k++) {
      T other = __shfl_sync (peers.active, values[k], from);
      values[k] += next >= 0 ? other : 0;
    }
    next = __shfl_sync (peers.active, next, from);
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
