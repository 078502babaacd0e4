/* Renumbering of neighbour lists, for when rows are removed from the cloud that they index. */
#pragma once

#include "rows.h"

DK_BEGIN_DECLS

/* Each row of @rows lists rows of the same cloud, as DK_I32 or DK_I64, and is padded with -1.
 * @distances has the same width and is padded with infinity, unless its input is null. */
typedef struct {
  DkColumn rows, distances;
} DkNeighborLists;

typedef struct {
  DkNeighborLists lists;
  DkRows rows;             /* of the input */
  const int32_t *new_rows; /* each row's new number, or -1 if it is removed */
  /* Each list stays in its old row, and that of a removed row becomes empty. */
  bool keeps_rows;
} DkRenumberParams;

/* Takes the removed rows out of each list, closes the gaps, and renumbers the others. A number that
 * is no row of the input counts as removed. */
DK_OPERATOR (renumber_neighbors, const DkRenumberParams *params);

DK_END_DECLS
