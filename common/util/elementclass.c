#include "elementclass.h"

static void
add_template (gpointer klass, GstPadDirection direction, const gchar *name, const gchar *caps_text,
              GType pad_type)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  GstPadPresence presence = !strchr (name, '%')         ? GST_PAD_ALWAYS
                            : direction == GST_PAD_SINK ? GST_PAD_REQUEST
                                                        : GST_PAD_SOMETIMES;

  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype (name, direction, presence, caps, pad_type));
}

void
gst_depth_element_class_add_pad (gpointer klass, const gchar *name, const gchar *caps,
                                 GType pad_type)
{
  add_template (klass, g_str_equal (name, "src") ? GST_PAD_SRC : GST_PAD_SINK, name, caps,
                pad_type);
}

void
gst_depth_element_class_add_output (gpointer klass, const gchar *name, const gchar *caps)
{
  add_template (klass, GST_PAD_SRC, name, caps, GST_TYPE_PAD);
}

void
gst_depth_element_class_describe (gpointer klass, const gchar *name, const gchar *classification,
                                  const gchar *description, const gchar *sink_caps,
                                  const gchar *src_caps)
{
  gst_element_class_set_static_metadata (klass, name, classification, description,
                                         "The gst-depth authors");
  if (sink_caps)
    gst_depth_element_class_add_pad (klass, "sink", sink_caps, GST_TYPE_PAD);
  if (src_caps)
    gst_depth_element_class_add_pad (klass, "src", src_caps, GST_TYPE_PAD);
}
