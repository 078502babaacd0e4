/* Installs an object's properties from a table.
 *
 * Any thread may set a property at any time. The value reaches its field in the instance only when
 * the streaming thread applies it, between frames, so the code that reads the fields takes no lock
 * and frees nothing. */
#pragma once

#include "text.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_DEPTH_KIND_BOOLEAN,  /* gboolean */
  GST_DEPTH_KIND_INT,      /* gint */
  GST_DEPTH_KIND_DOUBLE,   /* gdouble */
  GST_DEPTH_KIND_OPTIONAL, /* gdouble, NaN while it is unset */
  GST_DEPTH_KIND_ENUM,     /* gint, or a C enum */
  GST_DEPTH_KIND_FLAGS,    /* guint */
  GST_DEPTH_KIND_STRING,   /* const gchar *, NULL if empty */
  GST_DEPTH_KIND_VECTOR,   /* GstDepthVector, with n = 0 if unset */
  GST_DEPTH_KIND_REPORT,   /* read-only GstStructure, made from the field by a function */
} GstDepthPropertyKind;

typedef struct {
  const gchar *name, *blurb;
  GstDepthPropertyKind kind;
  gsize offset;
  gdouble min, max, initial;
  const gchar *initial_text;
  gconstpointer values; /* of GEnumValue or GFlagsValue */
  guint lengths[2];     /* that a vector may have */
  GstStructure *(*report) (gpointer field);
  gboolean before_start; /* A change counts only from the next start. */
} GstDepthProperty;

#define GST_DEPTH_PROPERTY(kind, Struct, field, name, blurb, ...) \
  { name, blurb, GST_DEPTH_KIND_##kind, G_STRUCT_OFFSET (Struct, field), __VA_ARGS__ }

/* Adds the @table, which ends with an empty entry, for a struct at @offset in the instance. A class
 * that calls this has no other properties of its own. */
void gst_depth_properties_install (gpointer klass, const GstDepthProperty *table, gsize offset);

/* Brings the fields up to date, and says in @changed whether there was anything to do. Those
 * that count from the next start are left alone while an element is paused or playing. */
gboolean gst_depth_properties_apply (gpointer object, gboolean *changed, GError **error);

/* Makes the next call report a change, for when the values were applied but proved wrong. */
void gst_depth_properties_invalidate (gpointer object);

G_END_DECLS
