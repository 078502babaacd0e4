#include "span.h"
#include "common/util/error.h"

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
  for (gst_depth_span_skip_space (text); text->at < text->end; gst_depth_span_skip_space (text)) {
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

GstDepthSpan
gst_depth_span_token (GstDepthSpan *line)
{
  gst_depth_span_skip_space (line);
  if (line->at < line->end && *line->at == '#')
    line->at = line->end;

  const gchar *start = line->at;
  while (line->at < line->end && !g_ascii_isspace (*line->at))
    line->at++;
  return (GstDepthSpan){ start, line->at };
}

gboolean
gst_depth_span_word (GstDepthSpan *line, gchar word[GST_DEPTH_MAX_NAME])
{
  GstDepthSpan token = gst_depth_span_token (line);
  gsize length = MIN (token.end - token.at, GST_DEPTH_MAX_NAME - 1);

  for (gsize i = 0; i < length; i++)
    word[i] = g_ascii_isgraph (token.at[i]) ? token.at[i] : '?';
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

gboolean
gst_depth_span_to_name (GstDepthSpan token, GstDepthFileField *field, GError **error)
{
  gssize length = (gssize) strnlen (token.at, token.end - token.at);
  const gchar *charset = g_utf8_validate (token.at, length, nullptr) ? "UTF-8" : "LATIN1";
  g_autofree gchar *name =
      g_convert (token.at, length, "UTF-8", charset, nullptr, nullptr, nullptr);

  if (!name || g_strlcpy (field->name, name, sizeof field->name) >= sizeof field->name) {
    gchar word[GST_DEPTH_MAX_NAME];

    gst_depth_span_word (&token, word);
    return gst_depth_fail_input (error, "the name \"%s...\" must be text of at most %d bytes", word,
                                 GST_DEPTH_MAX_NAME - 1);
  }
  return TRUE;
}
