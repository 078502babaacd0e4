/* Parses the text of a PLY or PCD file into lines, words and numbers. */
#include "columns.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/element.h"
#include "reader.h"

#include <errno.h>

#define BATCH_LINES 512

/* This holds a value of any type in its first bytes. */
typedef union {
  guint64 u64;
  guint8 bytes[8];
} Value;

static void
skip_space (GstDepthSpan *text)
{
  while (text->at < text->end && g_ascii_isspace (*text->at))
    text->at++;
}

/* This searches in short chunks. A file may have no LF or no CR at all, and one search for that
 * character would scan the rest of the file for every line. */
static const gchar *
find_line_end (const GstDepthSpan *text)
{
  for (const gchar *at = text->at, *end; at < text->end; at = end) {
    end = at + MIN (text->end - at, 256);
    const gchar *lf = memchr (at, '\n', end - at), *cr = memchr (at, '\r', (lf ? lf : end) - at);

    if (cr || lf)
      return cr ? cr : lf;
  }
  return text->end;
}

gboolean
gst_depth_span_line (GstDepthSpan *text, GstDepthSpan *line)
{
  for (skip_space (text); text->at < text->end; skip_space (text)) {
    line->at = text->at;
    line->end = text->at = find_line_end (text);
    /* Binary data may follow, so exactly one line ending is taken. */
    text->at +=
        text->end - text->at > 1 && memcmp (text->at, "\r\n", 2) == 0 ? 2 : text->at < text->end;
    if (*line->at != '#')
      return TRUE;
  }
  return FALSE;
}

gboolean
gst_depth_span_word (GstDepthSpan *line, gchar word[GST_DEPTH_MAX_NAME])
{
  gsize length = 0;

  skip_space (line);
  if (line->at < line->end && *line->at == '#')
    line->at = line->end;
  for (; line->at < line->end && !g_ascii_isspace (*line->at); line->at++)
    if (length < GST_DEPTH_MAX_NAME - 1)
      word[length++] = g_ascii_isgraph (*line->at) ? *line->at : '?';
  word[length] = '\0';
  return length > 0;
}

gboolean
gst_depth_span_count (GstDepthSpan *line, const gchar *what, guint64 max, guint64 *count,
                      GError **error)
{
  gchar word[GST_DEPTH_MAX_NAME];

  gst_depth_span_word (line, word);
  return g_ascii_string_to_unsigned (word, 10, 0, max, count, nullptr) ||
         gst_depth_fail_input (error,
                               "%s is \"%s\", but must be a count of at most %" G_GUINT64_FORMAT,
                               what, word, max);
}

/* Appends the next digits of @line to @digits, which may wrap around. Returns how many there
 * were. */
static gsize
take_digits (GstDepthSpan *line, guint64 *digits)
{
  const gchar *start = line->at;

  for (; line->at < line->end && *line->at >= '0' && *line->at <= '9'; line->at++)
    *digits = *digits * 10 + (*line->at - '0');
  return line->at - start;
}

static gboolean
take_letter (GstDepthSpan *line, gchar letter)
{
  gboolean found = line->at < line->end && *line->at == letter;

  line->at += found;
  return found;
}

/* Reads a number of up to 15 digits with no exponent, several times as fast as g_ascii_strtod().
 * The digits and the power of ten are both exact as doubles, so their quotient is correctly
 * rounded. */
static gboolean
take_decimal (GstDepthSpan *line, gdouble *number)
{
  guint64 digits = 0;

  skip_space (line);
  gboolean negative = take_letter (line, '-');
  gsize n_whole = take_digits (line, &digits);
  gsize n_decimals = take_letter (line, '.') ? take_digits (line, &digits) : 0;
  if ((line->at < line->end && !g_ascii_isspace (*line->at)) || n_whole + n_decimals == 0 ||
      n_whole + n_decimals >= G_N_ELEMENTS (gst_depth_powers_of_ten))
    return FALSE;

  *number = (gdouble) digits;
  if (n_decimals > 0)
    *number /= gst_depth_powers_of_ten[n_decimals];
  *number = negative ? -*number : *number;
  return TRUE;
}

/* This is the slow path, which reads a number in any notation. */
G_GNUC_NO_INLINE static gboolean
take_number (GstDepthSpan *line, const GstDepthFileField *field, Value *value, GError **error)
{
  gchar word[GST_DEPTH_MAX_NAME], *end;

  if (!gst_depth_span_word (line, word))
    return gst_depth_fail_input (error, "%s is missing", field->name);

  gdouble number = g_ascii_strtod (word, &end);
  gboolean ok = !*end;
  if ((field->type == DK_I64 || field->type == DK_U64) && !strpbrk (word, ".eExX")) {
    errno = 0;
    value->u64 = field->type == DK_I64 ? (guint64) g_ascii_strtoll (word, &end, 10)
                                       : g_ascii_strtoull (word, &end, 10);
    ok = !*end && errno == 0 && (field->type == DK_I64 || number >= 0);
  } else if ((ok = ok && dk_type_holds (field->type, number))) {
    dk_element_store (value->bytes, field->type, 0, number);
  }
  return ok || gst_depth_fail_input (error, "%s is \"%s\", which is not a number of type %s",
                                     field->name, word, gst_depth_type_name (field->type));
}

gboolean
gst_depth_file_parse_value (GstDepthSpan *line, const GstDepthFileField *field, guint8 **to,
                            GError **error)
{
  gsize size = dk_type_size (field->type);
  GstDepthSpan rest = *line;
  Value value = {};
  gdouble number;

  if (take_decimal (&rest, &number) && dk_type_holds (field->type, number)) {
    dk_element_store (value.bytes, field->type, 0, number);
    line->at = rest.at;
  } else if (!take_number (line, field, &value, error)) {
    return FALSE;
  }
  /* With constant sizes, the compiler inlines the copies. */
  *to = size == 8   ? mempcpy (*to, &value, 8)
        : size == 4 ? mempcpy (*to, &value, 4)
        : size == 2 ? mempcpy (*to, &value, 2)
                    : mempcpy (*to, &value, 1);
  return TRUE;
}

/* Threads take turns to cut a batch of lines off the text, and parse theirs at the same time. */
typedef struct {
  const GstDepthFileRows *rows;
  GMutex lock; /* guards the rest */
  GstDepthSpan *text;
  guint64 n_taken;
  guint64 n_good; /* rows before the first that is known to be wrong */
  GError *error;  /* the error in that row */
} Parsing;

/* Records @error if @row is the earliest wrong row so far. It takes ownership of @error. */
static void
fail_at (Parsing *parsing, guint64 row, GError *error)
{
  g_mutex_lock (&parsing->lock);
  if (row < parsing->n_good) {
    parsing->n_good = row;
    g_clear_error (&parsing->error);
    parsing->error = g_steal_pointer (&error);
  }
  g_mutex_unlock (&parsing->lock);
  g_clear_error (&error);
}

/* Parses the next batch of lines. Returns FALSE if that was the last batch, or had an error. */
static gboolean
parse_batch (Parsing *parsing)
{
  const GstDepthFileRows *rows = parsing->rows;
  GstDepthSpan lines[BATCH_LINES];
  GError *error = nullptr;
  guint n = 0;

  g_mutex_lock (&parsing->lock);
  guint64 first = parsing->n_taken;
  while (n < BATCH_LINES && first + n < parsing->n_good &&
         gst_depth_span_line (parsing->text, &lines[n]))
    n++;
  parsing->n_taken += n;
  g_mutex_unlock (&parsing->lock);

  for (guint64 row = first; row < first + n; row++) {
    guint8 *record = rows->records ? rows->records + row * rows->record_bytes : nullptr;

    if (!rows->parse (rows->data, &lines[row - first], record, &error)) {
      fail_at (parsing, row, error);
      return FALSE;
    }
  }
  return n == BATCH_LINES;
}

static void
parse_batches (gconstpointer data, guint begin, guint end)
{
  while (begin++ < end && parse_batch ((Parsing *) data))
    continue;
}

gboolean
gst_depth_file_parse_rows (GstDepthPointFile *file, const GstDepthFileRows *rows, GError **error)
{
  Parsing parsing = { .rows = rows, .text = &file->rest, .n_good = rows->count };

  g_mutex_init (&parsing.lock);
  dk_parallel_for (parse_batches, &parsing, DK_DIV_UP (rows->count, BATCH_LINES), 1);
  g_mutex_clear (&parsing.lock);

  if (parsing.error) {
    g_propagate_error (error, parsing.error);
    return gst_depth_file_fail_in_row (rows, parsing.n_good, error);
  }
  return parsing.n_taken == rows->count || gst_depth_fail_input (error, "it is cut short") ||
         gst_depth_file_fail_in_row (rows, parsing.n_taken, error);
}
