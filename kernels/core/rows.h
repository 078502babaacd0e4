/* Copying and concatenating the columns of a point cloud. A column is an array with a row for each
 * point. */
#pragma once

#include "kernels/backend/device.h"
#include "types.h"
#include "vector.h"

DK_BEGIN_DECLS

constexpr int DK_MAX_COLUMNS = 64;

/* A column's source and destination. */
typedef struct {
  const void *in; /* null reads as zeros */
  void *out;
  DkType type;
  uint32_t width; /* elements in a row */
} DkColumn;

typedef struct {
  DkRows rows;
  DkCounters counters; /* unless null, counter 0 gets the output's number of rows */
  uint32_t n_columns;
  DkColumn columns[DK_MAX_COLUMNS];
} DkRowCopy;

/* Describes a copy that is one of several into the same arrays, each after the last. Column 0 must
 * be the positions, and column 1 the index of each point's viewpoint. */
typedef struct {
  uint32_t *ends; /* on the device: where each copy ends */
  uint32_t index;
  uint8_t in_types[DK_MAX_COLUMNS];
  DkVec3 shift;                 /* added to column 0 */
  double fills[DK_MAX_COLUMNS]; /* what each column gets where the input lacks it */
  /* Unless it is 0, this column holds rows of its own cloud, which move with the copy. */
  uint32_t neighbors_column;
  uint32_t n_viewpoints, first_viewpoint; /* added to column 1 */
} DkAppend;

/* @append is null for a plain copy. */
DK_OPERATOR (copy_rows, const DkRowCopy *copy, const DkAppend *append);

DK_END_DECLS
