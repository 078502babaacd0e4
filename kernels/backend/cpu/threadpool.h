/* The process has one thread pool, which runs parallel loops. */
#pragma once

#include "kernels/backend/base.h"

typedef void (*DkSpanFunc) (const void *args, uint32_t begin, uint32_t end);

/* Calls @func on spans that cover [0, @n), of @grain items or more, and returns when all are done.
 * The caller works too. Any number of threads may call at once. */
void dk_parallel_for (DkSpanFunc func, const void *args, uint32_t n, uint32_t grain);

/* Returns how many threads work on a loop, the caller included. */
int dk_threads_count (void);
