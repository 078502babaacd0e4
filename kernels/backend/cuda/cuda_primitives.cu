/* The CUDA back end's collective operations, from CUB. */
#include "kernels/backend/backend.h"
#include "kernels/backend/primitives.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace {

__global__ void
probe ()
{
}

struct MarksInWord {
  DkMarks marks;

  __host__ __device__ uint32_t operator() (uint32_t word) const
  {
    return word < marks.n_words ? dk_popcount (marks.bits[word]) : 0;
  }
};

/* Calls a CUB algorithm twice: to size its memory, which follows what @take cuts out of the same
 * scratch, and to run. @prepare comes between. */
template <typename Take, typename Prepare, typename Algorithm>
void
run_cub (DkStream *stream, DkScratch *scratch, const char *what, Take take, Prepare prepare,
         Algorithm algorithm)
{
  void *memory = nullptr;
  size_t bytes = 0;

  dk_cuda_enter (stream->device);
  dk_cuda_check (algorithm (nullptr, bytes), what, &stream->error);
  DK_LAY_OUT (layout, stream, scratch) {
    take (&layout);
    memory = dk_layout_take (&layout, bytes);
  }
  prepare ();
  if (dk_stream_ok (stream))
    dk_cuda_check (algorithm (memory, bytes), what, &stream->error);
  dk_cuda_leave ();
}

/* A radix sort takes a pass for every 8 bits and its count from the host. Short keys need neither:
 * they are dealt into buckets by their top bits, and being distinct, few can share one. */
#define MAX_BUCKET_BITS 22
#define BITS_IN_BUCKET 9

struct Order {
  const uint64_t *keys;
  DkRows rows;
  uint32_t *order;
  uint32_t *starts; /* of the buckets; first their sizes */
  uint32_t *arrivals, *dealt;
  uint16_t *dealt_low_bits;
};

DK_DEVICE void
place_among_all (const Order *o, uint32_t i)
{
  uint32_t n = dk_rows_count (o->rows), place = 0;

  DK_EACH_LANE (other, n)
    place += o->keys[other] < o->keys[i] + (other < i);
  place = dk_team_sum (place);
  if (dk_team_leads ())
    o->order[place] = i;
}
DK_TEAM_KERNEL (place_among_all, Order)

DK_DEVICE void
count_in_bucket (const Order *o, uint32_t i)
{
  o->arrivals[i] = atomicAdd (&o->starts[o->keys[i] >> BITS_IN_BUCKET], 1);
}
DK_KERNEL (count_in_bucket, Order)

DK_DEVICE void
deal (const Order *o, uint32_t i)
{
  uint32_t at = o->starts[o->keys[i] >> BITS_IN_BUCKET] + o->arrivals[i];

  o->dealt[at] = i;
  o->dealt_low_bits[at] = (uint16_t) o->keys[i];
}
DK_KERNEL (deal, Order)

DK_DEVICE void
place_in_bucket (const Order *o, uint32_t at)
{
  uint32_t i = o->dealt[at], low_bits = o->dealt_low_bits[at];
  const uint32_t *start = o->starts + (o->keys[i] >> BITS_IN_BUCKET);
  uint32_t place = start[0], end = start[1];

  for (uint32_t other = place; other < end; other++)
    place += o->dealt_low_bits[other] < low_bits;
  o->order[place] = i;
}
DK_KERNEL (place_in_bucket, Order)

void
order_by_buckets (DkStream *stream, Order *o, int key_bits, DkScratch *scratch)
{
  uint32_t n_starts = (1u << DK_MAX (key_bits - BITS_IN_BUCKET, 0)) + 1;

  run_cub (
      stream, scratch, "a scan",
      [&] (DkLayout *layout) {
        o->starts = DK_TAKE (layout, uint32_t, n_starts);
        o->arrivals = DK_TAKE (layout, uint32_t, o->rows.bound);
        o->dealt = DK_TAKE (layout, uint32_t, o->rows.bound);
        o->dealt_low_bits = DK_TAKE (layout, uint16_t, o->rows.bound);
      },
      [&] {
        dk_fill (stream, o->starts, 0, n_starts * sizeof (uint32_t));
        DK_FOR (stream, count_in_bucket, o->rows, o);
      },
      [&] (void *memory, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum (memory, bytes, o->starts, o->starts, n_starts,
                                              (cudaStream_t) stream->handle);
      });
  DK_FOR (stream, deal, o->rows, o);
  DK_FOR (stream, place_in_bucket, o->rows, o);
}

DK_DEVICE void
number (const Order *o, uint32_t i)
{
  o->dealt[i] = i;
}
DK_KERNEL (number, Order)

void
order_by_radix_sort (DkStream *stream, Order *o, int key_bits, DkScratch *scratch)
{
  uint64_t *sorted_keys = nullptr;
  /* Memory is sized for the bound, so that it doesn't vary with the count. */
  uint32_t n = o->rows.bound;

  run_cub (
      stream, scratch, "a sort",
      [&] (DkLayout *layout) {
        sorted_keys = DK_TAKE (layout, uint64_t, n);
        o->dealt = DK_TAKE (layout, uint32_t, n);
      },
      [&] {
        DK_FOR (stream, number, o->rows, o);
        n = dk_rows_fetch (stream, o->rows);
      },
      [&] (void *memory, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs (memory, bytes, o->keys, sorted_keys, o->dealt,
                                                o->order, n, 0, key_bits,
                                                (cudaStream_t) stream->handle);
      });
}

} // namespace

const void *
dk_cuda_probe_kernel (void)
{
  return (const void *) probe;
}

void
dk_cuda_rank_marks (DkStream *stream, DkMarks marks, DkScratch *scratch)
{
  auto counts = thrust::make_transform_iterator (thrust::counting_iterator<uint32_t> (0),
                                                 MarksInWord{ marks });

  run_cub (
      stream, scratch, "a scan", [] (DkLayout *) {}, [] {},
      [&] (void *memory, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum (memory, bytes, counts, marks.before,
                                              marks.n_words + 1, (cudaStream_t) stream->handle);
      });
}

void
dk_cuda_argsort (DkStream *stream, const uint64_t *keys, DkRows rows, int key_bits, uint32_t *order,
                 DkScratch *scratch)
{
  Order o = { .keys = keys, .rows = rows, .order = order };

  if (rows.bound <= DK_FEW_KEYS)
    DK_FOR (stream, place_among_all, rows, &o);
  else if (key_bits <= MAX_BUCKET_BITS + BITS_IN_BUCKET)
    order_by_buckets (stream, &o, key_bits, scratch);
  else
    order_by_radix_sort (stream, &o, key_bits, scratch);
}
