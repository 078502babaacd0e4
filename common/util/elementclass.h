/* Provides shorthands for an element's class_init. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Sets the metadata, and adds the templates "sink" and "src". Either caps may be null. */
void gst_depth_element_class_describe (gpointer klass, const gchar *name,
                                       const gchar *classification, const gchar *description,
                                       const gchar *sink_caps, const gchar *src_caps);
/* Adds a sink template, or "src" with a pad type of its own. A name with % in it is for request
 * pads. */
void gst_depth_element_class_add_pad (gpointer klass, const gchar *name, const gchar *caps,
                                      GType pad_type);
/* Adds the template of a further source pad. A name with % in it is for pads that come and go. */
void gst_depth_element_class_add_output (gpointer klass, const gchar *name, const gchar *caps);

G_END_DECLS
