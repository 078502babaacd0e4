#include "text.h"

#include <math.h>
#include <string.h>

/* Returns what follows the number and any white space, or NULL. */
static const gchar *
scan_number (const gchar *text, gdouble *number)
{
  gchar *end;

  *number = g_ascii_strtod (text, &end);
  if (end == text || !isfinite (*number))
    return nullptr;
  return end + strspn (end, " \t\r\n");
}

gboolean
gst_depth_parse_number (const gchar *text, gdouble *number)
{
  const gchar *rest = text ? scan_number (text, number) : nullptr;

  return rest && *rest == '\0';
}

gboolean
gst_depth_parse_vector (const gchar *text, GstDepthVector *vector)
{
  for (vector->n = 0; text && vector->n < G_N_ELEMENTS (vector->v); text++) {
    text = scan_number (text, &vector->v[vector->n++]);
    if (!text || *text != ',')
      return text && *text == '\0';
  }
  return FALSE;
}

gboolean
gst_depth_scan_numbers (const gchar *text, GstDepthVector *vector)
{
  do {
    if (vector->n == G_N_ELEMENTS (vector->v) ||
        !(text = scan_number (text, &vector->v[vector->n])))
      return FALSE;
    vector->n++;
  } while (*text && g_ascii_isspace (text[-1]));
  return *text == '\0';
}

gboolean
gst_depth_vector_equal (const GstDepthVector *a, const GstDepthVector *b)
{
  gboolean equal = a->n == b->n;

  for (guint i = 0; i < a->n && equal; i++)
    equal = a->v[i] == b->v[i];
  return equal;
}

gsize
gst_depth_bom_length (gconstpointer text, gsize length)
{
  return length >= 3 && memcmp (text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

void
gst_depth_append_numbers (GString *text, const gdouble *numbers, guint n)
{
  for (guint i = 0; i < n; i++) {
    gchar digits[G_ASCII_DTOSTR_BUF_SIZE];

    g_ascii_formatd (digits, sizeof digits, "%.15g", numbers[i]);
    if (g_ascii_strtod (digits, nullptr) != numbers[i])
      g_ascii_dtostr (digits, sizeof digits, numbers[i]);
    if (i > 0)
      g_string_append_c (text, ',');
    g_string_append (text, digits);
  }
}

void
gst_depth_append_json_string (GString *text, const gchar *utf8)
{
  g_string_append_c (text, '"');
  for (const guchar *c = (const guchar *) utf8; *c; c++) {
    if (*c == '"' || *c == '\\')
      g_string_append_c (text, '\\');
    if (g_ascii_iscntrl (*c))
      g_string_append_printf (text, "\\u%04x", *c);
    else
      g_string_append_c (text, (gchar) *c);
  }
  g_string_append_c (text, '"');
}
