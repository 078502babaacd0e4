/* Sums for a mean and a variance, by a tree reduction. The order of the additions depends only on
 * the number of terms, so that the result is reproducible. It is for templates.
 *
 * The caller's kernel makes the first level: each of its dk_sums_parts() items adds up the terms
 * that DK_EACH_TERM gives it. dk_sums_finish() does the rest. */
#pragma once

#include "kernels/backend/backend.h"

/* Each part is a sum of this many terms. */
constexpr uint32_t DK_SUM_WIDTH = 32u;

typedef struct {
  double n, sum, squares;
} DkSums;

DK_INLINE uint32_t
dk_sums_parts (uint32_t n_terms)
{
  return DK_MAX (DK_DIV_UP (n_terms, DK_SUM_WIDTH), 1u);
}

/* Returns how many DkSums all levels take together. */
static inline uint32_t
dk_sums_needed (uint32_t n_terms)
{
  return n_terms / (DK_SUM_WIDTH - 1) + 8;
}

#define DK_EACH_TERM(i, part, n_terms) \
  for (uint32_t i = (part); (i) < (n_terms); (i) += dk_sums_parts (n_terms))

DK_DEVICE void
dk_sums_add (DkSums *sums, double term)
{
  sums->n += 1;
  sums->sum += term;
  sums->squares += term * term;
}

typedef struct {
  DkRows terms;
  uint32_t n_levels_below;
  const DkSums *below;
  DkSums *parts;
} DkSumsLevel;

DK_DEVICE void
dk_sums_add_level (const DkSumsLevel *level, uint32_t part)
{
  uint32_t n = dk_rows_count (level->terms);
  DkSums total = { 0, 0, 0 };

  for (uint32_t i = 0; i < level->n_levels_below; i++)
    n = dk_sums_parts (n);
  if (part >= dk_sums_parts (n))
    return;
  DK_EACH_TERM (i, part, n) {
    total.n += level->below[i].n;
    total.sum += level->below[i].sum;
    total.squares += level->below[i].squares;
  }
  level->parts[part] = total;
}
DK_KERNEL (dk_sums_add_level, DkSumsLevel)

/* The first level is at the start of @sums. Returns where the total will be. */
static inline const DkSums *
dk_sums_finish (DkStream *stream, DkSums *sums, DkRows terms)
{
  DkSumsLevel level = { .terms = terms, .parts = sums };

  for (uint32_t n = dk_sums_parts (terms.bound); n > 1 && dk_stream_ok (stream);
       n = dk_sums_parts (n)) {
    level.n_levels_below++;
    level.below = level.parts;
    level.parts += n;
    DK_FOR (stream, dk_sums_add_level, dk_rows (dk_sums_parts (n)), &level);
  }
  return level.parts;
}
