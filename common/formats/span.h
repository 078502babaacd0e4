/* Cuts the text of a PLY or PCD file into lines and words. It is private to the library. */
#pragma once

#include "field.h"

G_BEGIN_DECLS

/* A span is a range of a file's bytes. */
typedef struct {
  const gchar *at, *end;
} GstDepthSpan;

static inline void
gst_depth_span_skip_space (GstDepthSpan *text)
{
  while (text->at < text->end && g_ascii_isspace (*text->at))
    text->at++;
}

/* Takes the next line that is neither blank nor a comment. Returns FALSE at the end of the text. */
gboolean gst_depth_span_line (GstDepthSpan *text, GstDepthSpan *line);
/* Takes the next word, which is empty at the end of the line. */
GstDepthSpan gst_depth_span_token (GstDepthSpan *line);
/* Takes the next word as a keyword, or for a message: it is truncated, and made printable ASCII.
 * Returns FALSE at the end of the line. */
gboolean gst_depth_span_word (GstDepthSpan *line, gchar word[GST_DEPTH_MAX_NAME]);
/* Takes the next word, which must be a count of at most @max. The error refers to it as @what. */
gboolean gst_depth_span_count (GstDepthSpan *line, const gchar *what, guint64 max, guint64 *count,
                               GError **error);
/* Gives @field the name @token, which is UTF-8 or else Latin-1. */
gboolean gst_depth_span_to_name (GstDepthSpan token, GstDepthFileField *field, GError **error);

G_END_DECLS
