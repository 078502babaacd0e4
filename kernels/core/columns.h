/* Access to the rows of a column inside a kernel. It is for templates. */
#pragma once

#include "kernels/backend/backend.h"
#include "rows.h"

DK_DEVICE void
dk_column_copy_row (const DkColumn *column, size_t to_row, size_t from_row)
{
  size_t bytes = (size_t) column->width * dk_type_size (column->type);
  uint8_t *to = (uint8_t *) column->out + to_row * bytes;
  const uint8_t *from = (const uint8_t *) column->in + from_row * bytes;

  if (bytes % 4 == 0 && dk_can_load ((uintptr_t) to | (uintptr_t) from, 4)) {
    for (size_t i = 0; i < bytes; i += 4) {
      uint32_t word;

      dk_load (&word, from + i);
      dk_store (to + i, &word);
    }
  } else {
    memcpy (to, from, bytes);
  }
}

/* These two are for arrays of row numbers, which are DK_I32 or DK_I64. */
DK_DEVICE int64_t
dk_index_load (const void *array, DkType type, size_t i)
{
  return type == DK_I32 ? ((const int32_t *) array)[i] : ((const int64_t *) array)[i];
}

DK_DEVICE void
dk_index_store (void *array, DkType type, size_t i, int32_t row)
{
  if (type == DK_I32)
    ((int32_t *) array)[i] = row;
  else
    ((int64_t *) array)[i] = row;
}
