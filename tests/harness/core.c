/* Checks of the scan, the sort, and the copies of rows and records. */
#include "inputs.h"
#include "kernels/backend/backend.h"
#include "kernels/backend/primitives.h"
#include "kernels/core/records.h"

void
check_rank_marks (Harness *h)
{
  static const uint32_t sizes[] = { 0, 1, 31, 32, 33, 100003, 255, 256, 257, 1025, 8191, 20000 };
  DkScratch *scratch = new_state (h, DkScratch, dk_scratch_clear);

  for (size_t i = 0; i < G_N_ELEMENTS (sizes); i++) {
    uint32_t n = sizes[i];

    begin_case (h, "%u words", n);
    uint8_t *bits = random_bytes (h, 4 * n);
    int every_byte = choose (h, "every byte", -1, -1, 0, 0xff);
    if (every_byte >= 0)
      memset (bits, every_byte, 4 * n);
    DkMarks marks = { .bits = input (h, "bits", DK_U32, n, bits),
                      .before = output (h, "before", DK_U32, 1, dk_rows (n + 1)),
                      .n_words = n };

    DK_CALL (rank_marks, h->stream, marks, scratch);
    check_frame (h);
  }
}

typedef enum {
  SCATTERED,
  ASCENDING,
  DESCENDING,
  TIED,
} KeyOrder;

static uint64_t *
make_keys (Harness *h, uint32_t n, int bits, KeyOrder order)
{
  uint64_t *keys = host_array (h, uint64_t, n), mask = UINT64_MAX >> (64 - bits);
  /* Multiplying by an odd number keeps the keys distinct, which short ones must be. */
  uint64_t odd = *(uint64_t *) random_bytes (h, sizeof odd) | 1;

  for (uint32_t i = 0; i < n; i++)
    keys[i] = mask & (order == ASCENDING           ? i
                      : order == DESCENDING        ? mask - i
                      : order == TIED && bits > 31 ? odd * below (h, 5)
                                                   : odd * i);
  return keys;
}

void
check_argsort (Harness *h)
{
  static const uint32_t sizes[][2] = {
    { 0, 0 },
    { 1, 1 },
    { 2, 2 },
    { 33, 33 },
    { 257, 300 },
    { DK_FEW_KEYS, DK_FEW_KEYS },
    { DK_FEW_KEYS + 1, DK_FEW_KEYS + 1 },
    { 0, 9000 },
    { 20011, 30000 },
  };
  static const int key_bits[] = { 1, 11, 15, 23, 31, 32, 45, 64 };
  DkScratch *scratch = new_state (h, DkScratch, dk_scratch_clear);

  for (size_t i = 0; i < G_N_ELEMENTS (sizes); i++) {
    for (size_t b = 0; b < G_N_ELEMENTS (key_bits); b++) {
      uint32_t n = sizes[i][0], bound = sizes[i][1];

      if (n > exp2 (key_bits[b]))
        continue;
      begin_case (h, "%u keys of %d bits in %u rows", n, key_bits[b], bound);
      KeyOrder order = choose (h, "order", SCATTERED, ASCENDING, DESCENDING, TIED);
      DkRows rows = input_rows (h, n, bound);
      const uint64_t *keys =
          partial_input (h, "keys", DK_U64, n, bound, make_keys (h, n, key_bits[b], order));

      DK_CALL (argsort, h->stream, keys, rows, key_bits[b], output (h, "order", DK_U32, 1, rows),
               scratch);
      check_frame (h);
    }
  }
}

static void
copy_cloud (Harness *h, const Cloud *cloud)
{
  DkRowCopy copy = { .rows = cloud->rows };

  if (choose (h, "counters", false, true))
    copy.counters = output_counters (h, 1);
  copy.n_columns = cloud->is_large ? 3 : choose (h, "columns", 1, DK_N_TYPES, DK_MAX_COLUMNS);
  for (uint32_t c = 0; c < copy.n_columns; c++)
    copy.columns[c] = carried_column (h, cloud, "column", c % DK_N_TYPES, 1 + c % 5, cloud->rows);
  DK_CALL (copy_rows, h->stream, &copy, nullptr);
}

/* Appends the cloud three times, with columns that are absent or of another type in some parts. */
static void
merge_cloud (Harness *h, const Cloud *cloud)
{
  constexpr uint32_t n_parts = 3;
  constexpr DkType ABSENT = DK_N_TYPES;
  static const struct {
    const char *name;
    uint32_t width;
    DkType type, in_types[n_parts];
  } columns[] = {
    { "positions", 3, DK_F32, { DK_F32, DK_F32, DK_F32 } },
    { "viewpoint", 1, DK_U16, { DK_U16, ABSENT, DK_U16 } },
    { "normal", 3, DK_F32, { DK_F32, ABSENT, DK_F16 } },
    { "bytes", 3, DK_U8, { DK_U8, DK_U8, ABSENT } },
    { "floats", 1, DK_F32, { DK_U8, DK_I16, DK_BOOL } },
    { "doubles", 2, DK_F64, { DK_I64, DK_F32, DK_U32 } },
    { "neighbors", 5, DK_I64, { ABSENT, DK_I32, DK_I64 } },
  };
  DkRowCopy copy = { .rows = cloud->rows,
                     .counters = output_counters (h, 1),
                     .n_columns = G_N_ELEMENTS (columns) };
  DkAppend append = { .ends = output (h, "ends", DK_U32, 1, dk_rows (n_parts)),
                      .fills = { [2] = NAN, [6] = -1 },
                      .neighbors_column = 6 };
  DkRows merged = { .bound = n_parts * cloud->rows.bound, .count = copy.counters.device };

  for (uint32_t c = 0; c < copy.n_columns; c++)
    copy.columns[c] = (DkColumn){
      .out = output (h, columns[c].name, columns[c].type, columns[c].width, merged),
      .type = columns[c].type,
      .width = columns[c].width,
    };
  for (; append.index < n_parts; append.index++) {
    for (uint32_t c = 0; c < copy.n_columns; c++) {
      DkType type = columns[c].in_types[append.index];

      append.in_types[c] = type == ABSENT ? columns[c].type : type;
      copy.columns[c].in =
          type == ABSENT ? nullptr
          : c == append.neighbors_column
              ? random_row_numbers (h, cloud, type, columns[c].width).in
              : random_column (h, cloud, columns[c].name, type, columns[c].width).in;
    }
    append.shift = random_point (h, 10 * append.index);
    append.first_viewpoint += append.n_viewpoints;
    append.n_viewpoints = 1 + below (h, 300);
    DK_CALL (copy_rows, h->stream, &copy, &append);
  }
}

void
check_copy_rows (Harness *h)
{
  for (Cloud cloud = {}; next_cloud (h, &cloud);) {
    copy_cloud (h, &cloud);
    check_frame (h);
  }
  for (Cloud cloud = {}; next_cloud (h, &cloud);) {
    merge_cloud (h, &cloud);
    check_frame (h);
  }
}

void
check_renumber_neighbors (Harness *h)
{
  for (Cloud cloud = {}; next_cloud (h, &cloud);) {
    DkRenumberParams params = { .rows = cloud.rows,
                                .keeps_rows = choose (h, "keeps rows", false, true) };
    int32_t *new_rows = host_array (h, int32_t, cloud.n), n_kept = 0;
    double kept = choose (h, "kept", 0, 0.1, 0.5, 0.9, 1);

    for (uint32_t i = 0; i < cloud.n; i++)
      new_rows[i] = uniform (h, 0, 1) < kept ? n_kept++ : -1;
    params.new_rows = partial_input (h, "new rows", DK_I32, cloud.n, cloud.rows.bound, new_rows);
    params.lists =
        random_neighbor_lists (h, &cloud, params.keeps_rows ? cloud.rows : dk_rows (n_kept));
    DK_CALL (renumber_neighbors, h->stream, &params);
    check_frame (h);
  }
}

void
check_unpack_records (Harness *h)
{
  static const uint32_t sizes[] = { 0, 1, 15, 16, 17, 31, 33, 255, 256, 257, 1025, 5000 };

  for (size_t i = 0; i < G_N_ELEMENTS (sizes); i++) {
    uint32_t n = sizes[i];

    begin_case (h, "%u records", n);
    DkUnpackParams params = { .n_records = n,
                              .record_bytes = choose (h, "bytes", 12, 13, 16, 22, 48),
                              .n_fields = choose (h, "fields", 3, 7, DK_MAX_FIELDS) };
    size_t size = (size_t) n * params.record_bytes;
    uint8_t *positions = output (h, "positions", DK_U32, 3, dk_rows (n));

    params.records = input (h, "records", DK_U8, size, random_bytes (h, size));
    /* The first three fields share an array, as x, y and z do. */
    for (uint32_t f = 0; f < 3; f++)
      params.fields[f] =
          (DkField){ .rows = positions + 4 * f, .row_bytes = 12, .offset = 4 * f, .bytes = 4 };
    for (uint32_t f = 3; f < params.n_fields; f++) {
      uint32_t bytes = (uint32_t[]){ 1, 2, 3, 4, 8, 12 }[below (h, 6)];

      params.fields[f] = (DkField){ .rows = output (h, "field", DK_U8, bytes, dk_rows (n)),
                                    .row_bytes = bytes,
                                    .offset = below (h, params.record_bytes - bytes + 1),
                                    .bytes = bytes };
    }
    DK_CALL (unpack_records, h->stream, &params);
    check_frame (h);
  }
}
