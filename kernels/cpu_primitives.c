/* The CPU back end's collective operations. */
#include "backend.h"

#define DIGIT_BITS 11

void
dk_cpu_rank_marks (DkStream *stream, DkMarks marks, DkScratch *scratch)
{
  if (!dk_stream_ok (stream))
    return;

  marks.before[0] = 0;
  for (uint32_t i = 0; i < marks.n_words; i++)
    marks.before[i + 1] = marks.before[i] + dk_popcount (marks.bits[i]);
}

void
dk_cpu_sort (DkStream *stream, const uint64_t *keys, const uint32_t *values, uint64_t *sorted_keys,
             uint32_t *sorted_values, uint32_t n, int key_bits, DkScratch *scratch)
{
  uint64_t *spare_keys = dk_scratch (stream, scratch, n * (sizeof *keys + sizeof *values));

  if (!spare_keys)
    return;

  uint32_t *spare_values = (uint32_t *) (spare_keys + n);
  for (int passes_left = DK_DIV_UP (key_bits, DIGIT_BITS), shift = 0; passes_left-- > 0;
       shift += DIGIT_BITS) {
    uint64_t *to_keys = passes_left % 2 ? spare_keys : sorted_keys;
    uint32_t *to_values = passes_left % 2 ? spare_values : sorted_values;
    uint32_t mask = (1u << DK_MIN (DIGIT_BITS, key_bits - shift)) - 1,
             starts[(1 << DIGIT_BITS) + 1] = { 0 };

    for (uint32_t i = 0; i < n; i++)
      starts[(keys[i] >> shift & mask) + 1]++;
    for (uint32_t digit = 0; digit < mask; digit++)
      starts[digit + 1] += starts[digit];
    for (uint32_t i = 0; i < n; i++) {
      uint32_t at = starts[keys[i] >> shift & mask]++;

      to_keys[at] = keys[i];
      to_values[at] = values[i];
    }
    keys = to_keys;
    values = to_values;
  }
}
