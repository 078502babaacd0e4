#include "structure.h"

#include <gobject/gvaluecollector.h>

void
gst_depth_structure_append (GstStructure *structure, const gchar *field, GType type, ...)
{
  GValue item = G_VALUE_INIT, array = G_VALUE_INIT;
  g_autofree gchar *problem = nullptr;
  va_list args;

  va_start (args, type);
  G_VALUE_COLLECT_INIT (&item, type, args, 0, &problem);
  va_end (args);
  if (!gst_structure_has_field (structure, field))
    gst_structure_take_value (structure, field, g_value_init (&array, GST_TYPE_ARRAY));
  gst_value_array_append_and_take_value ((GValue *) gst_structure_get_value (structure, field),
                                         &item);
}

void
gst_depth_structure_merge (GstStructure *into, const GstStructure *from)
{
  for (gint i = 0; i < gst_structure_n_fields (from); i++) {
    const gchar *name = gst_structure_nth_field_name (from, i);

    gst_structure_set_value (into, name, gst_structure_get_value (from, name));
  }
}
