/* Finds the least depth of a cloud on the GPU, as an example of an application's own kernel. */
#include "nearest.h"

#include <math.h>

/* Positive floats are ordered as their bits are. */
static __device__ uint32_t least_bits;

static __global__ void
reset ()
{
  least_bits = __float_as_uint (INFINITY);
}

static __global__ void
search (const float *positions, const uint32_t *count)
{
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < *count; i += gridDim.x * blockDim.x)
    atomicMin (&least_bits, __float_as_uint (positions[3 * i + 2]));
}

void *
nearest_start (int device)
{
  cudaStream_t stream = NULL;

  if (cudaSetDevice (device) == cudaSuccess)
    cudaStreamCreateWithFlags (&stream, cudaStreamNonBlocking);
  return stream;
}

void
nearest_launch (void *stream, const float *positions, const uint32_t *count)
{
  reset<<<1, 1, 0, (cudaStream_t) stream>>> ();
  search<<<64, 256, 0, (cudaStream_t) stream>>> (positions, count);
}

float
nearest_result (void *stream)
{
  float z = NAN;

  cudaMemcpyFromSymbolAsync (&z, least_bits, sizeof z, 0, cudaMemcpyDeviceToHost,
                             (cudaStream_t) stream);
  cudaStreamSynchronize ((cudaStream_t) stream);
  return cudaGetLastError () == cudaSuccess ? z : NAN;
}

void
nearest_stop (void *stream)
{
  cudaStreamDestroy ((cudaStream_t) stream);
}
