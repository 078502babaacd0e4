/* The scan and the argsort of primitives.h in CUDA, built on CUB. */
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

/* Calls a CUB algorithm twice: first to size its temporary memory, and then to do the work. That
 * memory follows the arrays that @take cuts out of the same scratch. @prepare is called in
 * between. */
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

/* A radix sort takes a pass for every 8 bits, and needs its count on the host. Short keys avoid
 * both with a bucket sort by their top bits. They are distinct, so a bucket holds at most
 * 2^BITS_IN_BUCKET of them. */
constexpr int MAX_BUCKET_BITS = 22;
constexpr int BITS_IN_BUCKET = 9;

struct SortArgs {
  const uint64_t *keys;
  DkRows rows;
  uint32_t *order;
  /* This holds the size of each bucket, and after the scan its start. */
  uint32_t *starts;
  /* Each key's place in its bucket in order of arrival, and the keys' indices in bucket order. */
  uint32_t *places_in_bucket, *indices;
  uint16_t *low_bits_of;
};

/* Sorts a few keys by rank: a key's place is the number of keys that come before it. */
DK_DEVICE void
place_among_all (const SortArgs *o, uint32_t i)
{
  uint32_t n = dk_rows_count (o->rows), place = 0;

  DK_EACH_LANE (other, n)
    place += o->keys[other] < o->keys[i] + (other < i);
  place = dk_team_sum (place);
  if (dk_team_leads ())
    o->order[place] = i;
}
DK_TEAM_KERNEL (place_among_all, SortArgs)

DK_DEVICE void
count_in_bucket (const SortArgs *o, uint32_t i)
{
  o->places_in_bucket[i] = atomicAdd (&o->starts[o->keys[i] >> BITS_IN_BUCKET], 1);
}
DK_KERNEL (count_in_bucket, SortArgs)

DK_DEVICE void
scatter_to_bucket (const SortArgs *o, uint32_t i)
{
  uint32_t at = o->starts[o->keys[i] >> BITS_IN_BUCKET] + o->places_in_bucket[i];

  o->indices[at] = i;
  o->low_bits_of[at] = (uint16_t) o->keys[i];
}
DK_KERNEL (scatter_to_bucket, SortArgs)

DK_DEVICE void
place_in_bucket (const SortArgs *o, uint32_t at)
{
  uint32_t i = o->indices[at], low_bits = o->low_bits_of[at];
  const uint32_t *start = o->starts + (o->keys[i] >> BITS_IN_BUCKET);
  uint32_t place = start[0], end = start[1];

  for (uint32_t other = place; other < end; other++)
    place += o->low_bits_of[other] < low_bits;
  o->order[place] = i;
}
DK_KERNEL (place_in_bucket, SortArgs)

void
argsort_by_buckets (DkStream *stream, SortArgs *o, int key_bits, DkScratch *scratch)
{
  uint32_t n_starts = (1u << DK_MAX (key_bits - BITS_IN_BUCKET, 0)) + 1;

  run_cub (
      stream, scratch, "a scan",
      [&] (DkLayout *layout) {
        o->starts = DK_TAKE (layout, uint32_t, n_starts);
        o->places_in_bucket = DK_TAKE (layout, uint32_t, o->rows.bound);
        o->indices = DK_TAKE (layout, uint32_t, o->rows.bound);
        o->low_bits_of = DK_TAKE (layout, uint16_t, o->rows.bound);
      },
      [&] {
        dk_fill (stream, o->starts, 0, n_starts * sizeof (uint32_t));
        DK_FOR (stream, count_in_bucket, o->rows, o);
      },
      [&] (void *memory, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum (memory, bytes, o->starts, o->starts, n_starts,
                                              (cudaStream_t) stream->handle);
      });
  DK_FOR (stream, scatter_to_bucket, o->rows, o);
  DK_FOR (stream, place_in_bucket, o->rows, o);
}

DK_DEVICE void
fill_index (const SortArgs *o, uint32_t i)
{
  o->indices[i] = i;
}
DK_KERNEL (fill_index, SortArgs)

void
argsort_by_radix (DkStream *stream, SortArgs *o, int key_bits, DkScratch *scratch)
{
  uint64_t *sorted_keys = nullptr;
  /* Memory is sized for the bound, so that it doesn't vary with the count. */
  uint32_t n = o->rows.bound;

  run_cub (
      stream, scratch, "a sort",
      [&] (DkLayout *layout) {
        sorted_keys = DK_TAKE (layout, uint64_t, n);
        o->indices = DK_TAKE (layout, uint32_t, n);
      },
      [&] {
        DK_FOR (stream, fill_index, o->rows, o);
        n = dk_rows_fetch (stream, o->rows);
      },
      [&] (void *memory, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs (memory, bytes, o->keys, sorted_keys, o->indices,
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
  SortArgs o = { .keys = keys, .rows = rows, .order = order };

  if (rows.bound <= DK_FEW_KEYS)
    DK_FOR (stream, place_among_all, rows, &o);
  else if (key_bits <= MAX_BUCKET_BITS + BITS_IN_BUCKET)
    argsort_by_buckets (stream, &o, key_bits, scratch);
  else
    argsort_by_radix (stream, &o, key_bits, scratch);
}
