/* The scan and the argsort of primitives.h on the CPU. */
#include "kernels/backend/primitives.h"

/* The radix sort takes this many bits of the keys in each pass. */
constexpr int DIGIT_BITS = 11;

void
dk_cpu_rank_marks (DkStream *stream, DkMarks marks, DkScratch *scratch)
{
  if (!dk_stream_ok (stream))
    return;

  marks.before[0] = 0;
  for (uint32_t i = 0; i < marks.n_words; i++)
    marks.before[i + 1] = marks.before[i] + dk_popcount (marks.bits[i]);
}

/* Sorts the indices with a least-significant-digit radix sort. The passes alternate between two
 * arrays, so that the last one writes @order. */
void
dk_cpu_argsort (DkStream *stream, const uint64_t *keys, DkRows rows, int key_bits, uint32_t *order,
                DkScratch *scratch)
{
  uint32_t *spare = dk_scratch (stream, scratch, DK_MAX (rows.bound, DK_FEW_KEYS) * sizeof *spare);
  const uint32_t *from = nullptr;

  for (int passes_left = DK_DIV_UP (key_bits, DIGIT_BITS), shift = 0; spare && passes_left-- > 0;
       shift += DIGIT_BITS) {
    uint32_t *to = passes_left % 2 ? spare : order, n = dk_rows_count (rows);
    uint32_t mask = (1u << DIGIT_BITS) - 1, starts[(1 << DIGIT_BITS) + 1] = {};

    for (uint32_t i = 0; i < n; i++)
      starts[(keys[i] >> shift & mask) + 1]++;
    for (uint32_t digit = 0; digit < mask; digit++)
      starts[digit + 1] += starts[digit];
    for (uint32_t i = 0; i < n; i++) {
      uint32_t index = from ? from[i] : i;

      to[starts[keys[index] >> shift & mask]++] = index;
    }
    from = to;
  }
}
