/* The collective operations that each back end implements: a scan over bits, and an argsort. */
#pragma once

#include "backend.h"

/* A bit vector with a rank index: it has a bit for each item, and after rank_marks() the marked
 * items are numbered in order. */
typedef struct {
  uint32_t *bits;
  uint32_t *before; /* n_words + 1 prefix sums of the set bits */
  uint32_t n_words;
} DkMarks;

/* argsort() needs no new memory for up to this many keys. */
constexpr uint32_t DK_FEW_KEYS = 8192u;

DK_BEGIN_DECLS
DK_OPERATOR (rank_marks, DkMarks marks, DkScratch *scratch);
/* Writes to @order the indices that sort the @keys in ascending order. The keys must be below
 * 2^@key_bits. Keys of up to 31 bits must be distinct; for longer ones the sort is stable. On the
 * GPU, the host waits for the count if it is on the device, the keys are longer than 31 bits, and
 * the bound exceeds DK_FEW_KEYS. */
DK_OPERATOR (argsort, const uint64_t *keys, DkRows rows, int key_bits, uint32_t *order,
             DkScratch *scratch);
DK_END_DECLS

/* Returns how many marked items come before @item. */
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
