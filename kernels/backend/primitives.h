/* The collective operations that each back end implements: a scan over bits, and an argsort. */
#pragma once

#include "backend.h"

/* One bit for each of some items. Once ranked, the marked ones are numbered in order. */
typedef struct {
  uint32_t *bits;
  uint32_t *before; /* n_words + 1 running totals */
  uint32_t n_words;
} DkMarks;

/* Up to so many keys are ordered with no new memory. */
#define DK_FEW_KEYS 8192u

DK_BEGIN_DECLS
DK_OPERATOR (rank_marks, DkMarks marks, DkScratch *scratch);
/* Puts into @order the indices of the @keys, which are below 2^@key_bits, from the least. Keys of
 * up to 31 bits must be distinct; equal longer ones keep their order. On the GPU, many keys that
 * are long and counted there make the host wait for their count. */
DK_OPERATOR (argsort, const uint64_t *keys, DkRows rows, int key_bits, uint32_t *order,
             DkScratch *scratch);
DK_END_DECLS

/* How many marked items come before @item. */
DK_INLINE uint32_t
dk_marks_rank (DkMarks marks, uint32_t item)
{
  return marks.before[item / 32] + dk_popcount (marks.bits[item / 32] & ((1u << item % 32) - 1));
}

DK_INLINE const uint32_t *
dk_marks_total (DkMarks marks)
{
  return marks.before + marks.n_words;
}
