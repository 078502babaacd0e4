/* Conversion between packed records (an array of structs) and a separate array for each field. */
#pragma once

#include "kernels/backend/device.h"

DK_BEGIN_DECLS

constexpr int DK_MAX_FIELDS = 64;

/* A field is @bytes bytes at @offset in each record. They go to the start of each of its @rows. */
typedef struct {
  uint8_t *rows;
  uint32_t row_bytes, offset, bytes;
} DkField;

typedef struct {
  const uint8_t *records;
  uint32_t n_records, record_bytes, n_fields;
  DkField fields[DK_MAX_FIELDS];
} DkUnpackParams;

DK_OPERATOR (unpack_records, const DkUnpackParams *params);

/* The host copies field by field through blocks of DK_BLOCK_RECORDS records, which stay in the
 * cache. A thread is worth waking for DK_BLOCKS_GRAIN blocks. */
constexpr int DK_BLOCK_RECORDS = 1024;
constexpr int DK_BLOCKS_GRAIN = 32;

/* Copies @n pieces of @bytes each, which needn't be aligned. It works on host memory, in the
 * calling thread. */
void dk_copy_strided (void *to, size_t to_stride, const void *from, size_t from_stride,
                      size_t bytes, size_t n);

DK_END_DECLS
