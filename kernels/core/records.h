/* Between packed records and arrays. */
#pragma once

#include "kernels/backend/device.h"

DK_BEGIN_DECLS

#define DK_MAX_FIELDS 64

/* Bytes at an offset of each record, which go to the start of each row. */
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

/* On the host, work goes field by field through blocks of so many records, which stay in the cache.
 * A thread is worth waking to copy so many blocks. */
#define DK_BLOCK_RECORDS 1024
#define DK_BLOCKS_GRAIN 32

/* Copies @n pieces of @bytes each, aligned or not. On the host, in the calling thread. */
void dk_copy_strided (void *to, size_t to_stride, const void *from, size_t from_stride,
                      size_t bytes, size_t n);

DK_END_DECLS
