/* Adds the operations that GstStructure lacks. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Appends a value to the array in a @field, and starts the array if there is none. */
void gst_depth_structure_append (GstStructure *structure, const gchar *field, GType type, ...);
/* Sets every field of @from in @into. */
void gst_depth_structure_merge (GstStructure *into, const GstStructure *from);

G_END_DECLS
