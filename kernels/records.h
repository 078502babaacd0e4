/* Packed records to arrays. */
#pragma once

#include "device.h"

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

DK_END_DECLS
