/* Parses the numbers and rows of a PLY or PCD file in text. */
#include "columns.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/element.h"
#include "reader.h"

#include <errno.h>

#define BATCH_LINES 512
/* This is room for the largest double, as %f prints it. */
#define MAX_NUMBER_LETTERS 512

/* This holds a value of any type in its first bytes. */
typedef union {
  guint64 u64;
  guint8 bytes[8];
} Value;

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

  gst_depth_span_skip_space (line);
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
  GstDepthSpan token = gst_depth_span_token (line);
  gsize length = token.end - token.at;
  gchar word[MAX_NUMBER_LETTERS], *end;

  if (length == 0)
    return gst_depth_fail_input (error, "%s is missing", field->name);
  *(gchar *) mempcpy (word, token.at, MIN (length, sizeof word - 1)) = '\0';

  gdouble number = g_ascii_strtod (word, &end);
  gboolean ok = end == word + length;
  if ((field->type == DK_I64 || field->type == DK_U64) && !strpbrk (word, ".eExX")) {
    errno = 0;
    value->u64 = field->type == DK_I64 ? (guint64) g_ascii_strtoll (word, &end, 10)
                                       : g_ascii_strtoull (word, &end, 10);
    ok = end == word + length && errno == 0 && (field->type == DK_I64 || number >= 0);
  } else if ((ok = ok && dk_type_holds (field->type, number))) {
    dk_element_store (value->bytes, field->type, 0, number);
  }
  if (ok)
    return TRUE;
  gst_depth_span_word (&token, word);
  return gst_depth_fail_input (error, "%s is \"%s\", which is not a number of type %s", field->name,
                               word, gst_depth_type_name (field->type));
}

/* Some writers print a packed colour as an integer, but declare it as a float. The two can be told
 * apart, since a colour's bits never make a float as large as that integer. */
G_GNUC_NO_INLINE static gboolean
take_integer_color (GstDepthSpan *line, guint8 **to)
{
  GstDepthSpan ahead = *line;
  gchar word[GST_DEPTH_MAX_NAME];
  guint64 integer;

  if (!gst_depth_span_word (&ahead, word) ||
      !g_ascii_string_to_unsigned (word, 10, 0, G_MAXUINT32, &integer, nullptr))
    return FALSE;
  *line = ahead;
  *to = mempcpy (*to, &(guint32){ integer }, sizeof (guint32));
  return TRUE;
}

void
gst_depth_file_prepare_for_text (GstDepthFileField *field)
{
  field->may_be_integer = field->type == DK_F32 && field->count == 1 &&
                          (g_ascii_strcasecmp (field->name, "rgb") == 0 ||
                           g_ascii_strcasecmp (field->name, "rgba") == 0);
  if (field->type == DK_F32 && !field->name[1] && strchr ("xyzXYZ", field->name[0]))
    field->type = DK_F64;
}

gboolean
gst_depth_file_parse_value (GstDepthSpan *line, const GstDepthFileField *field, guint8 **to,
                            GError **error)
{
  gsize size = dk_type_size (field->type);
  GstDepthSpan rest = *line;
  Value value = {};
  gdouble number;

  if (field->may_be_integer && take_integer_color (line, to))
    return TRUE;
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
