/* Teams and their collectives in CUDA. A team is a warp, a part of one, or a whole block. */
#pragma once

#ifdef DK_GPU_TEAM_LANES
#define DK_TEAM_LANES DK_GPU_TEAM_LANES
#else
#define DK_TEAM_LANES 32
#endif
#define DK_TEAMS_PER_BLOCK (DK_TEAM_LANES < 32 ? 8 : DK_TEAM_LANES == 32 ? 4 : 1)
#define DK_LANE (threadIdx.x % DK_TEAM_LANES)
#define DK_WARP_LANE (threadIdx.x % 32)
/* These give the number of a warp's lanes that belong to the team, and their mask. */
#define DK_WARP_SHARE DK_MIN (DK_TEAM_LANES, 32)
#define DK_ALL_LANES (~0u >> (32 - DK_WARP_SHARE) << (DK_WARP_LANE - DK_WARP_LANE % DK_WARP_SHARE))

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
#define DK_TEAM_DYNAMIC_SHARED(name, words, most_words)       \
  extern __shared__ __align__ (16) uint32_t name##_of_team[]; \
  uint32_t *name = name##_of_team + threadIdx.x / DK_TEAM_LANES * (words)

#define dk_team_leads() (DK_LANE == 0)

#if DK_TEAM_LANES <= 32
#define dk_team_sync() __syncwarp (DK_ALL_LANES)
#define dk_team_any(condition) __any_sync (DK_ALL_LANES, condition)
#define dk_team_get(value, i) __shfl_sync (DK_ALL_LANES, value, i, DK_TEAM_LANES)
#else
#define dk_team_sync() __syncthreads ()
#define dk_team_any(condition) __syncthreads_or (condition)
#define dk_team_get(value, i) dk_team_or (DK_LANE == (i) % DK_TEAM_LANES ? (value) : 0)
#endif

/* Passes values between the warps of a block. Each warp gives the value of its last lane. Lane i
 * gets that of warp i, or @neutral if there is no such warp. */
DK_DEVICE uint32_t
dk_exchange_among_warps (uint32_t value, uint32_t neutral)
{
  __shared__ uint32_t values[32];

  __syncthreads ();
  if (DK_WARP_LANE == 31)
    values[threadIdx.x / 32] = value;
  __syncthreads ();
  return (int) DK_WARP_LANE < DK_TEAM_LANES / 32 ? values[DK_WARP_LANE] : neutral;
}

/* Copies whole words from byte @done on, if both pointers are aligned for them. Returns how many
 * bytes are done after that. */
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
  if (n % 4 == 0 && dk_can_load (words, sizeof (uint4))) {
    DK_ROLLED
    DK_EACH_LANE (i, n / 4)
      ((uint4 *) words)[i] = {};
  } else {
    DK_ROLLED
    DK_EACH_LANE (i, n)
      words[i] = 0;
  }
}

/* The hardware's reduction would serve the teams of a warp one by one, so teams that are smaller
 * than a warp use shuffles. */
#if __CUDA_ARCH__ >= 800 && DK_TEAM_LANES >= 32
#define DK_REDUCE_IN_WARP(instruction, combined) a = instruction (DK_ALL_LANES, a)
#else
#define DK_REDUCE_IN_WARP(instruction, combined)                        \
  for (int distance = DK_WARP_SHARE / 2; distance > 0; distance /= 2) { \
    uint32_t b = __shfl_xor_sync (DK_ALL_LANES, a, distance);           \
    a = (combined);                                                     \
  }
#endif

#define DK_DEFINE_TEAM_REDUCTION(name, instruction, combined, neutral) \
  DK_DEVICE uint32_t name (uint32_t a)                                 \
  {                                                                    \
    DK_REDUCE_IN_WARP (instruction, combined);                         \
    if (DK_TEAM_LANES > 32) {                                          \
      a = dk_exchange_among_warps (a, neutral);                        \
      DK_REDUCE_IN_WARP (instruction, combined);                       \
    }                                                                  \
    return a;                                                          \
  }

DK_DEFINE_TEAM_REDUCTION (dk_team_sum, __reduce_add_sync, a + b, 0)
DK_DEFINE_TEAM_REDUCTION (dk_team_or, __reduce_or_sync, a | b, 0)
DK_DEFINE_TEAM_REDUCTION (dk_team_min, __reduce_min_sync, DK_MIN (a, b), UINT32_MAX)
DK_DEFINE_TEAM_REDUCTION (dk_team_max, __reduce_max_sync, DK_MAX (a, b), 0)

/* Packs four bits from each of eight consecutive items into *@word. Returns true to the last of
 * them. */
DK_DEVICE bool
dk_team_gather_nibble (uint32_t *word, uint32_t i, uint32_t nibble)
{
  *word = nibble << i % 8 * 4;
  for (int distance = 4; distance > 0; distance /= 2)
    *word |= __shfl_xor_sync (DK_ALL_LANES, *word, distance);
  return i % 8 == 7;
}

DK_DEVICE uint32_t
dk_warp_inclusive_scan (uint32_t sum)
{
  for (uint32_t distance = 1; distance < DK_WARP_SHARE; distance *= 2) {
    uint32_t other = __shfl_up_sync (DK_ALL_LANES, sum, distance, DK_WARP_SHARE);
    sum += threadIdx.x % DK_WARP_SHARE >= distance ? other : 0;
  }
  return sum;
}

DK_DEVICE uint32_t
dk_team_exclusive_scan (uint32_t value)
{
  uint32_t sum = dk_warp_inclusive_scan (value);

  if (DK_TEAM_LANES > 32) {
    uint32_t of_warp = dk_exchange_among_warps (sum, 0);

    sum += __shfl_sync (DK_ALL_LANES, dk_warp_inclusive_scan (of_warp) - of_warp, threadIdx.x / 32);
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

#if DK_TEAM_LANES <= 32
DK_DEVICE uint32_t
dk_team_place (bool wanted, uint32_t *n)
{
  uint32_t lanes = __ballot_sync (DK_ALL_LANES, wanted) & DK_ALL_LANES,
           place = *n + __popc (lanes & ((1u << DK_WARP_LANE) - 1));

  *n += __popc (lanes);
  return place;
}
#endif
