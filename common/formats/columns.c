#include "columns.h"
#include "common/util/error.h"
#include "common/util/text.h"
#include "kernels/core/element.h"

#define MAX_COLUMNS 4096

const gdouble gst_depth_powers_of_ten[] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };

static const struct {
  const gchar *array;
  gsize width;
  const gchar *columns[4];
} conventions[] = {
  { "position", 3, { "x", "y", "z" } },
  { "normal", 3, { "nx", "ny", "nz" } },
  { "color", 4, { "red", "green", "blue", "alpha" } },
};

/* Puts '_' for whatever would end a word, a column or a string, and for a first character that
 * would begin a comment or a spreadsheet's formula. */
static void
replace_unsafe (gchar *name)
{
  for (gchar *at = name, *next; *at; at = next) {
    gunichar letter = g_utf8_get_char_validated (at, -1);
    gboolean is_valid = g_unichar_validate (letter);

    next = is_valid ? g_utf8_next_char (at) : at + 1;
    if (!is_valid || g_unichar_iscntrl (letter) || g_unichar_isspace (letter) ||
        strchr (at == name ? ",;\"\\#=+-@" : ",;\"\\", *at))
      memset (at, '_', next - at);
  }
}

static void
name_column (GstDepthColumn *column, const gchar *reserved)
{
  const gchar *array = column->array->name;

  if (column->width == 1 && *array)
    g_snprintf (column->name, sizeof column->name, "%s%s",
                g_strcmp0 (array, reserved) ? "" : "point_", array);
  else
    g_snprintf (column->name, sizeof column->name, "%s_%zu", array, column->element);
  for (gsize i = 0; i < G_N_ELEMENTS (conventions); i++)
    if (g_str_equal (array, conventions[i].array) && column->width == conventions[i].width)
      column->is_named = g_strlcpy (column->name, conventions[i].columns[column->element],
                                    sizeof column->name) > 0;
  replace_unsafe (column->name);
}

static gboolean
add_columns (GArray *columns, GHashTable *names, const GstDepthArray *array, const gchar *reserved,
             GError **error)
{
  GstDepthColumn column = { .array = array,
                            .width = gst_depth_array_width (array),
                            .stored_as = array->type == DK_F16    ? DK_F32
                                         : array->type == DK_BOOL ? DK_U8
                                                                  : array->type };

  if (columns->len + column.width > MAX_COLUMNS)
    return gst_depth_fail_input (error, "a point can have at most %d values in a file",
                                 MAX_COLUMNS);
  for (; column.element < column.width; column.element++) {
    name_column (&column, reserved);
    if (!g_hash_table_add (names, g_strdup (column.name)))
      return gst_depth_fail_input (error, "two arrays would both be the column \"%s\"",
                                   column.name);
    g_array_append_val (columns, column);
  }
  return TRUE;
}

GArray *
gst_depth_columns_of (const GstDepthFrame *cloud, const gchar *reserved, GError **error)
{
  g_autoptr (GArray) columns = g_array_new (FALSE, FALSE, sizeof (GstDepthColumn));
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  const GstDepthArray *position = gst_depth_frame_find (cloud, "position");
  gboolean ok = add_columns (columns, names, position, reserved, error);

  for (guint i = 0; i < 3 && gst_depth_frame_has_origin (cloud); i++) {
    g_array_index (columns, GstDepthColumn, i).stored_as = DK_F64;
    g_array_index (columns, GstDepthColumn, i).origin = cloud->origin[i];
  }
  for (guint i = 0; i < cloud->n_arrays && ok; i++)
    ok = &cloud->arrays[i] == position ||
         add_columns (columns, names, &cloud->arrays[i], reserved, error);
  return ok ? g_steal_pointer (&columns) : nullptr;
}

gboolean
gst_depth_double_holds (const GstDepthArray *array, gsize i)
{
  if (array->type != DK_I64 && array->type != DK_U64)
    return TRUE;

  guint64 bits = ((const guint64 *) array->data)[i];
  guint64 size = array->type == DK_I64 && (gint64) bits < 0 ? -bits : bits;
  return size == 0 || size >> __builtin_ctzll (size) >> DBL_MANT_DIG == 0;
}

static gdouble
value_of (const GstDepthColumn *column, gsize row)
{
  const guint8 *rgba = (const guint8 *) column->array->data + 4 * row * column->packs_color;

  if (column->packs_color)
    return (guint32) rgba[3] << 24 | rgba[0] << 16 | rgba[1] << 8 | rgba[2];
  gdouble value = dk_element_load (column->array->data, column->array->type,
                                   row * column->width + column->element);
  return column->origin != 0 ? value + column->origin : value;
}

guint8 *
gst_depth_column_store (const GstDepthColumn *column, gsize row, guint8 *to)
{
  gsize size = dk_type_size (column->stored_as), i = row * column->width + column->element;
  const guint8 *from = (const guint8 *) column->array->data;
  guint64 converted;

  if (column->stored_as == column->array->type)
    return size == 4   ? mempcpy (to, from + i * 4, 4)
           : size == 1 ? mempcpy (to, from + i, 1)
                       : mempcpy (to, from + i * size, size);
  dk_element_store (&converted, column->stored_as, 0, value_of (column, row));
  return mempcpy (to, &converted, size);
}

/* Appends @digits with a decimal point before the last @decimals, and drops trailing zeros after
 * the point. */
static void
append_decimal (GString *text, gboolean negative, guint64 digits, gint decimals)
{
  gchar letters[24], *end = letters + sizeof letters, *at = end;

  for (; decimals > 0 && digits % 10 == 0; decimals--)
    digits /= 10;
  for (gint place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
    if (place == decimals && place > 0)
      *--at = '.';
    *--at = (gchar) ('0' + digits % 10);
  }
  if (negative)
    *--at = '-';
  g_string_append_len (text, at, end - at);
}

/* Prints @value as %.7g if that reads back exactly, and otherwise as %.9g. */
static void
append_float (GString *text, gfloat value)
{
  gdouble size = fabsf (value);
  gchar letters[G_ASCII_DTOSTR_BUF_SIZE];

  /* In this range %g has no exponent, and a float times the power of ten is exact in a double. So
   * most numbers avoid printf(), which takes ten times as long. */
  if (size >= 1e-4 && size < 1e6) {
    gint decimals = 1;

    while (size * gst_depth_powers_of_ten[decimals] < 1e6)
      decimals++;
    gdouble scale = gst_depth_powers_of_ten[decimals];
    decimals += (gfloat) (rint (size * scale) / scale) == size ? 0 : 2;
    append_decimal (text, value < 0, (guint64) rint (size * gst_depth_powers_of_ten[decimals]),
                    decimals);
    return;
  }
  g_ascii_formatd (letters, sizeof letters, "%.7g", value);
  if ((gfloat) g_ascii_strtod (letters, nullptr) != value)
    g_ascii_formatd (letters, sizeof letters, "%.9g", value);
  g_string_append (text, letters);
}

void
gst_depth_column_print (const GstDepthColumn *column, gsize row, const gchar *not_finite,
                        GString *text)
{
  const GstDepthArray *array = column->array;
  gsize i = row * column->width + column->element;
  gdouble value = value_of (column, row);

  if (!isfinite (value)) {
    g_string_append (text, not_finite      ? not_finite
                           : isnan (value) ? "nan"
                           : value > 0     ? "inf"
                                           : "-inf");
  } else if (array->type == DK_I64) {
    g_string_append_printf (text, "%" G_GINT64_FORMAT, ((const gint64 *) array->data)[i]);
  } else if (array->type == DK_U64) {
    g_string_append_printf (text, "%" G_GUINT64_FORMAT, ((const guint64 *) array->data)[i]);
  } else if (fabs (value) < (column->stored_as == DK_F32 ? 1e7 : 1e15) && value == trunc (value)) {
    append_decimal (text, signbit (value), (guint64) fabs (value), 0);
  } else if (column->stored_as == DK_F32) {
    append_float (text, (gfloat) value);
  } else {
    /* If an origin was added to a float, the digits below a micrometre are only rounding error. */
    value = array->type == DK_F32 ? round (value * 1e6) / 1e6 : value;
    gst_depth_append_numbers (text, &value, 1);
  }
}
