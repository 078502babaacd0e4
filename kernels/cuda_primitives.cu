/* The CUDA back end's collective operations, from CUB. */
#include "backend.h"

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

/* Calls a CUB algorithm twice: to size its scratch memory, and to run. */
template <typename Algorithm>
void
run_cub (DkStream *stream, DkScratch *scratch, const char *what, Algorithm algorithm)
{
  size_t bytes = 0;

  dk_cuda_enter (stream->device);
  if (dk_cuda_check (algorithm (nullptr, bytes), what, &stream->error) &&
      dk_scratch (stream, scratch, bytes))
    dk_cuda_check (algorithm (scratch->data, bytes), what, &stream->error);
  dk_cuda_leave ();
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

  run_cub (stream, scratch, "a scan", [&] (void *memory, size_t &bytes) {
    return cub::DeviceScan::ExclusiveSum (memory, bytes, counts, marks.before, marks.n_words + 1,
                                          (cudaStream_t) stream->handle);
  });
}

void
dk_cuda_sort (DkStream *stream, const uint64_t *keys, const uint32_t *values, uint64_t *sorted_keys,
              uint32_t *sorted_values, uint32_t n, int key_bits, DkScratch *scratch)
{
  run_cub (stream, scratch, "a sort", [&] (void *memory, size_t &bytes) {
    return cub::DeviceRadixSort::SortPairs (memory, bytes, keys, sorted_keys, values, sorted_values,
                                            n, 0, key_bits, (cudaStream_t) stream->handle);
  });
}
