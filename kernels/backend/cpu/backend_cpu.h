/* The CPU's implementation of backend.h. A team is one thread, so most collectives are trivial. */
#pragma once

#include "threadpool.h"

#define DK_FN(name) dk_cpu_##name
#define DK_DEVICE static inline
#define DK_UNROLL
#define DK_ROLLED

/* Baseline x86-64 has short vectors and no instruction for fmaf() or floorf(), so each kernel is
 * also compiled for x86-64-v3. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define DK_CPU_VARIANTS __attribute__ ((flatten, target_clones ("arch=x86-64-v3", "default")))
#else
#define DK_CPU_VARIANTS
#endif

/* Defines a kernel whose items go to threads in spans of at least @grain. The arguments are copied,
 * so that the compiler knows that no store changes them. */
#define DK_CPU_KERNEL(name, Args, grain)                                                   \
  enum {                                                                                   \
    name##_grain = (grain)                                                                 \
  };                                                                                       \
  DK_CPU_VARIANTS static void name##_span (const void *args, uint32_t begin, uint32_t end) \
  {                                                                                        \
    const Args copy = *(const Args *) args;                                                \
    for (uint32_t i = begin; i < end; i++)                                                 \
      name (&copy, i);                                                                     \
  }

#define DK_KERNEL(name, Args) DK_CPU_KERNEL (name, Args, 1024)
#define DK_TEAM_KERNEL(name, Args) DK_CPU_KERNEL (name, Args, 2)
#define DK_FOR(stream, name, items, args) \
  dk_cpu_launch (stream, name##_span, args, items, name##_grain)
#define DK_FOR_WITH_SHARED(stream, name, items, args, words) DK_FOR (stream, name, items, args)

void dk_cpu_launch (DkStream *stream, DkSpanFunc func, const void *args, DkRows items,
                    uint32_t grain);

/* The result of this and of dk_maxf() is unspecified for NaN, so that each is one instruction. */
DK_DEVICE float
dk_minf (float a, float b)
{
  return DK_MIN (a, b);
}

DK_DEVICE float
dk_maxf (float a, float b)
{
  return DK_MAX (a, b);
}

#define dk_can_load(from, alignment) true
#define dk_store(to, from) memcpy (to, from, sizeof *(from))
#define dk_load(to, from) memcpy (to, from, sizeof *(to))

#define DK_SIMD 16u
/* GCC would unroll so short a loop before it looks for vectors. */
#define DK_EACH_OF(l, n) _Pragma ("GCC unroll 1") for (uint32_t l = 0; (l) < (n); (l)++)
#define DK_TEAM_LANES 1
#define DK_LANE_SHARE(n) (n)
#define DK_EACH_LANE(i, n) for (uint32_t i = 0; (i) < (uint32_t) (n); (i)++)
#define DK_EACH_SHARE(i, own, n) \
  for (uint32_t i = 0, own [[maybe_unused]] = 0; (i) < (n); (i)++, (own)++)
#define DK_EACH_SHARE_WITHIN(i, own, n, begin, end) \
  for (int32_t i = DK_MAX (begin, 0), own [[maybe_unused]] = (i); (i) < (end); (i)++, (own)++)
#define DK_EACH_BIT(i, own, place, bits)                           \
  for (uint32_t i##_left = (bits), place = 0, i, own;              \
       i##_left && ((i) = (own) = dk_lowest_bit (i##_left), true); \
       i##_left &= i##_left - 1, (place)++)
#define DK_TEAM_SHARED(Type, name) Type name[1]
#define DK_TEAM_DYNAMIC_SHARED(name, words, most_words) uint32_t name[most_words]

#define dk_team_sync() ((void) 0)
#define dk_team_leads() true
#define dk_team_any(condition) (condition)
/* Returns the value from the lane that has item @i of DK_EACH_LANE. */
#define dk_team_get(value, i) (value)
#define dk_team_bit(i, condition) ((uint32_t) (condition) << (i))
#define dk_team_copy memcpy
#define dk_team_zero(words, n) memset (words, 0, sizeof (uint32_t) * (size_t) (n))
#define dk_team_sum(value) (value)
#define dk_team_or(value) (value)
#define dk_team_min(value) (value)
#define dk_team_max(value) (value)
/* Returns the sum over the lanes before this one. */
#define dk_team_exclusive_scan(value) 0u

/* Appends to a list of *@n entries: returns a place at its end to each lane for which @wanted is
 * set, and increases *@n. */
DK_DEVICE uint32_t
dk_team_place (bool wanted, uint32_t *n)
{
  *n += wanted;
  return *n - wanted;
}

/* Packs one bit from each of 32 consecutive items into *@word. Returns true, to the leading lane,
 * once the word is complete. */
DK_DEVICE bool
dk_team_gather_bit (uint32_t *word, uint32_t i, bool bit)
{
  *word = (i % 32 ? *word : 0) | (uint32_t) bit << i % 32;
  return i % 32 == 31;
}

typedef uint32_t DkPeers;

#define dk_peers(item, n_items, key) ((DkPeers) 1)
/* Tells whether this item is the earliest of the peers. */
#define dk_peers_leads(peers) ((peers) == 1)
#define dk_peers_count(peers) (peers)
/* Returns the earliest peer's value. */
#define dk_peers_first(peers, value) (value)
/* Narrows the peers to those for which the condition holds. An item for which it doesn't is
 * alone. */
#define dk_peers_where(peers, condition) ((void) (condition), (peers))
/* Returns a bit for each peer, with this item as bit 0. */
#define dk_peers_members(peers) (peers)
/* Sums each of @n integers over the peers. The earliest peer gets the totals. */
#define dk_peers_sum(peers, values, n) ((void) 0)

#define dk_atomic_load(p) __atomic_load_n (p, __ATOMIC_RELAXED)
#define dk_atomic_store(p, value) __atomic_store_n (p, value, __ATOMIC_RELAXED)
/* Adds atomically to memory that only the team shares. Here the team is one thread. */
#define dk_shared_add(p, value) ((void) (*(p) += (value)))
#define dk_atomic_add(p, value) __atomic_fetch_add (p, value, __ATOMIC_RELAXED)
#define dk_atomic_add64(p, value) __atomic_fetch_add (p, value, __ATOMIC_RELAXED)
#define dk_atomic_exchange(p, value) __atomic_exchange_n (p, value, __ATOMIC_RELAXED)
/* Sets a byte to 1, as other threads may at the same time. */
#define dk_store_flag(p) dk_atomic_store (p, 1)

#define DK_SWAP_IF(p, expected, value) \
  __atomic_compare_exchange_n (p, expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

#define DK_DEFINE_ATOMIC_CAS(name, Type)                     \
  DK_DEVICE Type name (Type p[1], Type expected, Type value) \
  {                                                          \
    DK_SWAP_IF (p, &expected, value);                        \
    return expected;                                         \
  }

DK_DEFINE_ATOMIC_CAS (dk_atomic_cas, uint32_t)
DK_DEFINE_ATOMIC_CAS (dk_atomic_cas64, uint64_t)

#define DK_DEFINE_ATOMIC_MAX(name, Type)                \
  DK_DEVICE Type name (Type p[1], Type value)           \
  {                                                     \
    Type old = dk_atomic_load (p);                      \
    while (old < value && !DK_SWAP_IF (p, &old, value)) \
      continue;                                         \
    return old;                                         \
  }

DK_DEFINE_ATOMIC_MAX (dk_atomic_max, uint32_t)
DK_DEFINE_ATOMIC_MAX (dk_atomic_max64, uint64_t)

DK_DEVICE void
dk_atomic_add_float (float *p, float value)
{
  float old, sum;

  __atomic_load (p, &old, __ATOMIC_RELAXED);
  do
    sum = old + value;
  while (!__atomic_compare_exchange (p, &old, &sum, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}
