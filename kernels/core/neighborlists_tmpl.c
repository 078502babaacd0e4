/* Renumbers neighbour lists. A team takes a list, and compacts it. */
#include "columns.h"
#include "element.h"
#include "neighborlists.h"

DK_DEVICE void
renumber_list (const DkRenumberParams *p, uint32_t row)
{
  const DkColumn *rows = &p->lists.rows;
  /* With a width of 1, each distance is a row that can be copied. */
  const DkColumn distances = { p->lists.distances.in, p->lists.distances.out,
                               p->lists.distances.type, 1 };
  bool is_kept = p->new_rows[row] >= 0;

  if (!is_kept && !p->keeps_rows)
    return;
  uint32_t k = rows->width, n_rows = dk_rows_count (p->rows), n = 0;
  size_t from = (size_t) row * k, to = p->keeps_rows ? from : (size_t) p->new_rows[row] * k;

  DK_ROLLED
  DK_EACH_LANE (i, is_kept ? DK_ROUND_UP (k, DK_TEAM_LANES) : 0) {
    int64_t old = i < k ? dk_index_load (rows->in, rows->type, from + i) : -1;
    int32_t renumbered = (uint64_t) old < n_rows ? p->new_rows[old] : -1;
    uint32_t place = dk_team_place (renumbered >= 0, &n);

    if (renumbered >= 0)
      dk_index_store (rows->out, rows->type, to + place, renumbered);
    if (renumbered >= 0 && distances.in)
      dk_column_copy_row (&distances, to + place, from + i);
  }
  DK_ROLLED
  DK_EACH_LANE (i, k - n) {
    dk_index_store (rows->out, rows->type, to + n + i, -1);
    if (distances.in)
      dk_element_store (distances.out, distances.type, to + n + i, INFINITY);
  }
}
DK_TEAM_KERNEL (renumber_list, DkRenumberParams)

void
DK_FN (renumber_neighbors) (DkStream *stream, const DkRenumberParams *params)
{
  DK_FOR (stream, renumber_list, params->rows, params);
}
