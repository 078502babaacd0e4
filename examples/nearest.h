/* Declares an application's own CUDA code, which finds the depth of the nearest point. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a cudaStream_t, or NULL. */
void *nearest_start (int device);
/* Queues the search for the least z of *@count points, where @count is on the GPU too. */
void nearest_launch (void *stream, const float *positions, const uint32_t *count);
/* Waits for the search, and returns the least z, or NaN if CUDA has failed. */
float nearest_result (void *stream);
void nearest_stop (void *stream);

#ifdef __cplusplus
}
#endif
