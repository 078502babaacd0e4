/* The arrays that go with a cloud's points, and moving their rows about. */
#pragma once

#include "kernels/backend/device.h"
#include "types.h"
#include "vector.h"

DK_BEGIN_DECLS

#define DK_MAX_COLUMNS 64

/* An array, and where it goes. */
typedef struct {
  const void *in; /* NULL reads as zeros */
  void *out;
  DkType type;
  uint32_t width; /* elements in a row */
} DkColumn;

typedef struct {
  DkRows rows;
  DkCounters counters; /* unless NULL, counter 0 becomes the rows of the output */
  uint32_t n_columns;
  DkColumn columns[DK_MAX_COLUMNS];
} DkRowCopy;

/* For a copy that is one of several into the same arrays. */
typedef struct {
  uint32_t *ends; /* on the device: where each copy ends */
  uint32_t index;
  uint8_t in_types[DK_MAX_COLUMNS];
  DkVec3 shift;            /* added to column 0 */
  uint64_t unknown_is_nan; /* a bit for each column that, where it is absent, is NaN and not 0 */
  uint32_t n_viewpoints, first_viewpoint; /* added to column 1 */
} DkAppend;

/* @append may be NULL. */
DK_OPERATOR (copy_rows, const DkRowCopy *copy, const DkAppend *append);

DK_END_DECLS
