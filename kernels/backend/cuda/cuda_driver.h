/* What the CUDA back end's C and C++ files share. This header is private to kernels/. */
#pragma once

#include "kernels/backend/device.h"

#include <cuda_runtime_api.h>

DK_BEGIN_DECLS

/* Every call into CUDA stands between these two, so the caller's own context stays as it was. */
void dk_cuda_enter (DkDevice *device);
void dk_cuda_leave (void);

bool dk_cuda_check (cudaError_t result, const char *what, DkError *error);

typedef struct {
  const void *function; /* takes (Args, DkRows), and strides over the items */
  uint32_t lanes;       /* threads for each item */
  uint32_t block_threads;
  uint32_t shared_words; /* of dynamic shared memory, for each item of a block */
} DkCudaKernel;

void dk_cuda_launch (DkStream *stream, DkCudaKernel kernel, const void *args, DkRows items);

/* Returns a kernel that does nothing. It shows what code the build has for a GPU. */
const void *dk_cuda_probe_kernel (void);

DK_END_DECLS
