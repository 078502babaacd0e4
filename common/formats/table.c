/* The work in this file is split among the threads by blocks of rows. */
#include "table.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/records.h"

static gboolean
is_hole (const GstDepthTable *table, guint row)
{
  return !dk_is_finite (((const DkVec3 *) table->columns->array->data)[row]);
}

static guint
block_start (const GstDepthTable *table, guint block)
{
  return MIN (block * DK_BLOCK_RECORDS, table->n_rows);
}

static void
count_kept (gconstpointer data, guint begin, guint end)
{
  const GstDepthTable *table = data;

  for (guint block = begin; block < end; block++) {
    guint first = block_start (table, block), last = block_start (table, block + 1), n_kept = 0;
    const gfloat *values = table->columns->array->data;
    guint any_hole = 0;

    /* This loop is vectorised, and most blocks have no holes and skip the next one. */
    for (gsize i = (gsize) 3 * first; i < (gsize) 3 * last; i++)
      any_hole |= !(fabsf (values[i]) < INFINITY);
    for (guint row = first; any_hole && row < last; row++)
      n_kept += !is_hole (table, row);
    table->kept_before[block + 1] = any_hole ? n_kept : last - first;
  }
}

void
gst_depth_table_init (GstDepthTable *table, GArray *columns, gboolean keeps_holes)
{
  table->columns = (GstDepthColumn *) columns->data;
  table->n_columns = columns->len;
  table->n_rows = table->columns->array->shape[0];
  table->n_blocks = DK_DIV_UP (table->n_rows, DK_BLOCK_RECORDS);
  table->kept_before = g_new0 (guint, table->n_blocks + 1);

  if (!keeps_holes)
    dk_parallel_for (count_kept, table, table->n_blocks, DK_BLOCKS_GRAIN);
  for (guint block = 1; block <= table->n_blocks; block++)
    table->kept_before[block] = keeps_holes
                                    ? block_start (table, block)
                                    : table->kept_before[block] + table->kept_before[block - 1];
  table->n_kept = table->kept_before[table->n_blocks];
  table->renumbered = (GstDepthRenumbered){};
  if (table->n_kept < table->n_rows)
    gst_depth_columns_renumber (columns, &table->renumbered);
}

void
gst_depth_table_clear (GstDepthTable *table)
{
  g_free (table->kept_before);
  gst_depth_renumbered_clear (&table->renumbered);
}

/* A run is a range of consecutive rows that are all kept. */
typedef struct {
  guint begin, end;
} Run;

/* Advances @run, which starts zeroed, to the next run of @block. Returns FALSE if there is none. */
static gboolean
next_run (const GstDepthTable *table, guint block, Run *run)
{
  guint begin = block_start (table, block), end = block_start (table, block + 1);
  gboolean has_holes = table->kept_before[block + 1] - table->kept_before[block] < end - begin;
  guint row = MAX (run->end, begin);

  while (has_holes && row < end && is_hole (table, row))
    row++;
  run->begin = row;
  while (has_holes && row < end && !is_hole (table, row))
    row++;
  run->end = has_holes ? row : end;
  return run->begin < end;
}

static gsize
record_bytes (const GstDepthColumn *columns, guint n_columns)
{
  gsize bytes = 0;

  for (guint i = 0; i < n_columns; i++)
    bytes += dk_type_size (columns[i].stored_as);
  return bytes;
}

gsize
gst_depth_table_bytes (const GstDepthTable *table)
{
  return table->n_kept * record_bytes (table->columns, table->n_columns);
}

typedef struct {
  const GstDepthTable *table;
  const GstDepthColumn *first, *end;
  guint8 *records;
  gsize record_bytes;
} Packing;

/* Stores @column, and any following columns that the same copy can cover. Returns how many columns
 * it stored. */
static gsize
pack_columns (const Packing *packing, const GstDepthColumn *column, Run run, guint8 *to)
{
  const GstDepthArray *array = column->array;
  gsize size = dk_type_size (array->type), row_bytes = column->width * size, n_columns = 1,
        stride = packing->record_bytes, n_rows = run.end - run.begin;
  const guint8 *from =
      (const guint8 *) array->data + run.begin * row_bytes + column->element * size;

  if (column->stored_as == array->type) {
    n_columns = MIN (column->width - column->element, (gsize) (packing->end - column));
    dk_copy_strided (to, stride, from, row_bytes, n_columns * size, n_rows);
  } else if (column->packs_color) {
    for (gsize i = 0; i < 4; i++)
      dk_copy_strided (to + gst_depth_packed_color_bytes[i], stride, from + i, row_bytes, 1,
                       n_rows);
  } else {
    for (gsize i = 0; i < n_rows; i++)
      gst_depth_column_store (column, run.begin + i, to + i * stride);
  }
  return n_columns;
}

static void
pack_blocks (gconstpointer data, guint begin, guint end)
{
  const Packing *packing = data;
  guint8 *records = packing->records + packing->table->kept_before[begin] * packing->record_bytes;

  for (guint block = begin; block < end; block++) {
    for (Run run = {}; next_run (packing->table, block, &run);) {
      guint8 *to = records;

      for (const GstDepthColumn *column = packing->first; column < packing->end;) {
        gsize n_columns = pack_columns (packing, column, run, to);

        to += n_columns * dk_type_size (column->stored_as);
        column += n_columns;
      }
      records += (run.end - run.begin) * packing->record_bytes;
    }
  }
}

guint8 *
gst_depth_table_pack (const GstDepthTable *table, guint first, guint n_columns, guint8 *to)
{
  const GstDepthColumn *columns = table->columns + first;
  Packing packing = { table, columns, columns + n_columns, to, record_bytes (columns, n_columns) };

  dk_parallel_for (pack_blocks, &packing, table->n_blocks, DK_BLOCKS_GRAIN);
  return to + table->n_kept * packing.record_bytes;
}

GstBuffer *
gst_depth_table_write_records (const GstDepthTable *table, GstDepthFileWriter *writer,
                               const GString *header, GError **error)
{
  guint8 *to;
  GstBuffer *file = gst_depth_file_writer_acquire (
      writer, header->len + gst_depth_table_bytes (table), &to, error);

  if (file)
    gst_depth_table_pack (table, 0, table->n_columns, mempcpy (to, header->str, header->len));
  return file;
}

typedef struct {
  const GstDepthTable *table;
  const GstDepthLineStyle *style;
  GString **texts;
  guint8 **places; /* of each text in the file */
} Printing;

/* These strings are short, and GLib inlines an append only for a single character. */
static void
append_short (GString *text, const gchar *letters)
{
  for (; *letters; letters++)
    g_string_append_c (text, *letters);
}

static void
print_blocks (gconstpointer data, guint begin, guint end)
{
  const Printing *printing = data;
  const GstDepthTable *table = printing->table;

  for (guint block = begin; block < end; block++) {
    /* Work on a copy of the GString, since the original may share a cache line with one that
     * another thread is appending to. */
    GString text = *g_string_truncate (printing->texts[block], 0);

    for (Run run = {}; next_run (table, block, &run);) {
      for (guint row = run.begin; row < run.end; row++) {
        for (guint i = 0; i < table->n_columns; i++) {
          append_short (&text, printing->style->before[i]);
          gst_depth_column_print (&table->columns[i], row, printing->style->not_finite, &text);
        }
        append_short (&text, printing->style->before[table->n_columns]);
      }
    }
    *printing->texts[block] = text;
  }
}

static void
place_texts (gconstpointer data, guint begin, guint end)
{
  const Printing *printing = data;

  for (guint block = begin; block < end; block++)
    memcpy (printing->places[block], printing->texts[block]->str, printing->texts[block]->len);
}

static void
free_text (gpointer text)
{
  g_string_free (text, TRUE);
}

GstBuffer *
gst_depth_table_write_lines (const GstDepthTable *table, GstDepthFileWriter *writer,
                             const GString *header, const GstDepthLineStyle *style, GError **error)
{
  if (!writer->texts)
    writer->texts = g_ptr_array_new_with_free_func (free_text);
  while (writer->texts->len < table->n_blocks)
    g_ptr_array_add (writer->texts, g_string_new (nullptr));

  g_autofree guint8 **places = g_new (guint8 *, table->n_blocks);
  Printing printing = { table, style, (GString **) writer->texts->pdata, places };
  gsize size = header->len;
  guint8 *to;

  dk_parallel_for (print_blocks, &printing, table->n_blocks, 1);
  for (guint block = 0; block < table->n_blocks; block++)
    size += printing.texts[block]->len;
  GstBuffer *file = gst_depth_file_writer_acquire (writer, size, &to, error);
  if (!file)
    return nullptr;

  to = mempcpy (to, header->str, header->len);
  for (guint block = 0; block < table->n_blocks; to += printing.texts[block++]->len)
    places[block] = to;
  dk_parallel_for (place_texts, &printing, table->n_blocks, DK_BLOCKS_GRAIN);
  return file;
}

GstBuffer *
gst_depth_table_write_ascii (const GstDepthTable *table, GstDepthFileWriter *writer,
                             const GString *header, GError **error)
{
  g_autofree const gchar **before = g_new (const gchar *, table->n_columns + 1);

  for (guint i = 0; i <= table->n_columns; i++)
    before[i] = i == 0 ? "" : i < table->n_columns ? " " : "\n";
  return gst_depth_table_write_lines (table, writer, header, &(GstDepthLineStyle){ before }, error);
}
