#include "backend.h"
#include "records.h"

DK_DEVICE void
unpack_record (const DkUnpackParams *p, uint32_t i)
{
  for (const DkField *field = p->fields; field < p->fields + p->n_fields; field++) {
    const uint8_t *from = p->records + (size_t) i * p->record_bytes + field->offset;
    uint8_t *to = field->rows + (size_t) i * field->row_bytes;

    if (field->bytes == 4 && dk_can_load ((uintptr_t) from | (uintptr_t) to, 4)) {
      uint32_t word;

      dk_load (&word, from);
      dk_store (to, &word);
    } else {
      memcpy (to, from, field->bytes);
    }
  }
}
DK_KERNEL (unpack_record, DkUnpackParams)

void
DK_FN (unpack_records) (DkStream *stream, const DkUnpackParams *params)
{
  DK_FOR (stream, unpack_record, dk_rows (params->n_records), params);
}
