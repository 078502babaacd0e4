/* Strided copies on the host, for packing and unpacking records. */
#include "records.h"

#include <string.h>

void
dk_copy_strided (void *to, size_t to_stride, const void *from, size_t from_stride, size_t bytes,
                 size_t n)
{
  if (to_stride == bytes && from_stride == bytes) {
    memcpy (to, from, n * bytes);
    return;
  }

  /* With a constant size, memcpy() is a move or two and not a call. */
#define COPY_EACH(size)                                   \
  _Pragma ("GCC unroll 4") for (size_t i = 0; i < n; i++) \
      memcpy ((uint8_t *) to + i * to_stride, (const uint8_t *) from + i * from_stride, size)
#define CASE(size)    \
  case size:          \
    COPY_EACH (size); \
    break;

  switch (bytes) {
    CASE (1)
    CASE (2)
    CASE (3)
    CASE (4)
    CASE (8)
    CASE (12)
    default:
      COPY_EACH (bytes);
  }
}
