/* Copies the rows of a cloud's columns, and converts them when it appends one cloud to another. */
#include "columns.h"
#include "element.h"

/* A team copies this many rows. */
constexpr int TEAM_ROWS = 256;

typedef struct {
  DkRowCopy copy;
  DkAppend append;
} Args;

DK_DEVICE void
append_column (const Args *a, uint32_t index, size_t to, size_t from, uint32_t n)
{
  const DkColumn *column = &a->copy.columns[index];
  DkType in_type = (DkType) a->append.in_types[index];

  if (index == 0) {
    DK_EACH_LANE (i, n) {
      float x = ((const float *) column->in)[from + i];

      /* A sum with a NaN has other bits on a GPU than on a CPU, so a hole is only copied. */
      ((float *) column->out)[to + i] =
          isnan (x) ? x : x + dk_axis (a->append.shift, (int) (i % 3));
    }
  } else if (index == 1) {
    DK_EACH_LANE (i, n)
      ((uint16_t *) column->out)[to + i] =
          (uint16_t) (a->append.first_viewpoint +
                      (column->in ? DK_MIN (((const uint16_t *) column->in)[from + i],
                                            a->append.n_viewpoints - 1)
                                  : 0));
  } else {
    DK_EACH_LANE (i, n)
      dk_element_store (column->out, column->type, to + i,
                        column->in ? dk_element_load (column->in, in_type, from + i)
                                   : a->append.fills[index]);
  }
}

/* The input has @n_rows rows, which go to the output from row @start on. */
DK_DEVICE void
append_neighbors (const Args *a, size_t to, size_t from, uint32_t n, uint32_t start,
                  uint32_t n_rows)
{
  const DkColumn *column = &a->copy.columns[a->append.neighbors_column];
  DkType in_type = (DkType) a->append.in_types[a->append.neighbors_column];

  DK_ROLLED
  DK_EACH_LANE (i, n) {
    int64_t row = dk_index_load (column->in, in_type, from + i);

    dk_index_store (column->out, column->type, to + i,
                    (uint64_t) row < n_rows ? (int32_t) (start + row) : -1);
  }
}

DK_DEVICE void
copy_block (const Args *a, uint32_t team)
{
  uint32_t n = dk_rows_count (a->copy.rows), from = team * TEAM_ROWS;
  uint32_t start = a->append.index > 0 ? a->append.ends[a->append.index - 1] : 0;

  if (team == 0 && dk_team_leads ()) {
    if (a->append.ends)
      a->append.ends[a->append.index] = start + n;
    if (a->copy.counters.device)
      dk_counters_publish (a->copy.counters, 0, start + n);
  }
  for (uint32_t c = 0; c < a->copy.n_columns && from < n; c++) {
    const DkColumn *column = &a->copy.columns[c];
    size_t size = dk_type_size (column->type), width = column->width;
    uint32_t elements = DK_MIN (n - from, TEAM_ROWS) * column->width;

    if (c > 0 && c == a->append.neighbors_column && column->in)
      append_neighbors (a, (start + from) * width, from * width, elements, start, n);
    else if (a->append.ends && (c < 2 || !column->in || a->append.in_types[c] != column->type))
      append_column (a, c, (start + from) * width, from * width, elements);
    else
      dk_team_copy ((uint8_t *) column->out + (start + from) * width * size,
                    (const uint8_t *) column->in + from * width * size, elements * size);
  }
}
DK_TEAM_KERNEL (copy_block, Args)

void
DK_FN (copy_rows) (DkStream *stream, const DkRowCopy *copy, const DkAppend *append)
{
  Args a = { .copy = *copy };

  if (append)
    a.append = *append;
  DK_FOR (stream, copy_block, dk_rows (copy->rows.bound / TEAM_ROWS + 1), &a);
}
