/* What the CUDA back end's C and C++ files share. Private to kernels/. */
#pragma once

#include "device.h"

#include <cuda_runtime_api.h>

DK_BEGIN_DECLS

/* Every call into CUDA stands between these two, so the caller's own context stays as it was. */
void dk_cuda_enter (DkDevice *device);
void dk_cuda_leave (void);

bool dk_cuda_check (cudaError_t result, const char *what, DkError *error);

/* @kernel takes (Args, DkRows), and strides over the items with @lanes threads for each. */
void dk_cuda_launch (DkStream *stream, const void *kernel, const void *args, DkRows items,
                     uint32_t lanes, uint32_t block_threads);

/* A kernel that does nothing, to learn what code the build has for a GPU. */
const void *dk_cuda_probe_kernel (void);

DK_END_DECLS
