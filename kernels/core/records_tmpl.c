/* Unpacks records into an array for each field. */
#include "kernels/backend/backend.h"
#include "records.h"

DK_DEVICE void
copy_piece (uint8_t *to, const uint8_t *from, uint32_t bytes)
{
  if (bytes == 4 && dk_can_load ((uintptr_t) from | (uintptr_t) to, 4)) {
    uint32_t word;

    dk_load (&word, from);
    dk_store (to, &word);
  } else {
    memcpy (to, from, bytes);
  }
}

/* Unpacks a batch of records, so that each field's description is read once for all of them. */
DK_DEVICE void
unpack_batch (const DkUnpackParams *p, uint32_t batch)
{
  /* The lower bound lets the compiler drop the inner loop where a batch is one record. */
  uint32_t first = batch * DK_SIMD, n = DK_CLAMP (p->n_records - first, 1u, DK_SIMD);

  for (uint32_t f = 0; f < p->n_fields; f++) {
    const DkField field = p->fields[f];
    const uint8_t *from = p->records + (size_t) first * p->record_bytes + field.offset;
    uint8_t *to = field.rows + (size_t) first * field.row_bytes;

    for (size_t i = 0; i < n; i++)
      copy_piece (to + i * field.row_bytes, from + i * p->record_bytes, field.bytes);
  }
}
DK_KERNEL (unpack_batch, DkUnpackParams)

void
DK_FN (unpack_records) (DkStream *stream, const DkUnpackParams *params)
{
  DK_FOR (stream, unpack_batch, dk_rows (DK_DIV_UP (params->n_records, DK_SIMD)), params);
}
