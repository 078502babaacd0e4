/* Numbers and strings as text, the same in every locale. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint n;
  gdouble v[16];
} GstDepthVector;

/* The whole of @text, but for white space, must be one finite number. */
gboolean gst_depth_parse_number (const gchar *text, gdouble *number);
/* Comma-separated numbers. */
gboolean gst_depth_parse_vector (const gchar *text, GstDepthVector *vector);

/* Appends one or more numbers that are separated by white space. */
gboolean gst_depth_scan_numbers (const gchar *text, GstDepthVector *vector);

gboolean gst_depth_vector_equal (const GstDepthVector *a, const GstDepthVector *b);

/* Of the byte order mark that a text in UTF-8 may begin with. */
gsize gst_depth_bom_length (gconstpointer text, gsize length);

/* Comma-separated, with as few digits as read back exactly. */
void gst_depth_append_numbers (GString *text, const gdouble *numbers, guint n);
/* In quotes, with JSON's escapes. */
void gst_depth_append_json_string (GString *text, const gchar *utf8);

G_END_DECLS
