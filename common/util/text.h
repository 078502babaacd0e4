/* Parses and prints numbers and strings, in the same way in every locale. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint n;
  gdouble v[16];
} GstDepthVector;

/* The whole of @text, but for white space, must be one finite number. */
gboolean gst_depth_parse_number (const gchar *text, gdouble *number);
/* Parses comma-separated numbers. */
gboolean gst_depth_parse_vector (const gchar *text, GstDepthVector *vector);

/* Appends one or more numbers that are separated by white space. */
gboolean gst_depth_scan_numbers (const gchar *text, GstDepthVector *vector);

gboolean gst_depth_vector_equal (const GstDepthVector *a, const GstDepthVector *b);

/* Returns the length of the UTF-8 byte order mark at the start of @text, or 0 if there is none. */
gsize gst_depth_bom_length (gconstpointer text, gsize length);

/* Appends comma-separated numbers, with as few digits as read back exactly. */
void gst_depth_append_numbers (GString *text, const gdouble *numbers, guint n);
/* Appends a string in quotes, with JSON's escapes. */
void gst_depth_append_json_string (GString *text, const gchar *utf8);

G_END_DECLS
