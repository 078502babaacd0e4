#include "upstream.h"

/* Returns the sink pad whose data leaves through @src_pad, or null unless there is exactly one. */
static GstPad *
find_only_input (GstPad *src_pad)
{
  g_autoptr (GstIterator) links = gst_pad_iterate_internal_links (src_pad);
  g_auto (GValue) first = G_VALUE_INIT, second = G_VALUE_INIT;

  return links && gst_iterator_next (links, &first) == GST_ITERATOR_OK &&
                 gst_iterator_next (links, &second) == GST_ITERATOR_DONE
             ? g_value_dup_object (&first)
             : nullptr;
}

static gboolean
is_raw_video (const GstCaps *caps)
{
  return caps && gst_caps_is_fixed (caps) &&
         gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw");
}

/* Visits the element before @sink_pad, and returns its own sink pad if the search goes on. */
static GstPad *
step_upstream (GstPad *sink_pad, GstDepthUpstreamFunc visit, gpointer user_data)
{
  g_autoptr (GstPad) output = gst_pad_get_peer (sink_pad);
  g_autoptr (GstPad) input = output ? find_only_input (output) : nullptr;

  /* A ghost pad only leads into a bin or out of it. */
  if (!input || GST_IS_PROXY_PAD (output))
    return g_steal_pointer (&input);

  g_autoptr (GstElement) element = gst_pad_get_parent_element (output);
  g_autoptr (GstCaps) in = gst_pad_get_current_caps (input),
                      out = gst_pad_get_current_caps (output);
  gboolean ends =
      !element || !is_raw_video (in) || !is_raw_video (out) ||
      g_object_class_find_property (G_OBJECT_GET_CLASS (element), "backend") ||
      visit (element, gst_caps_get_structure (in, 0), gst_caps_get_structure (out, 0), user_data);
  return ends ? nullptr : g_steal_pointer (&input);
}

void
gst_depth_search_upstream (GstPad *sink_pad, GstDepthUpstreamFunc visit, gpointer user_data)
{
  for (GstPad *pad = gst_object_ref (sink_pad), *next; pad; pad = next) {
    next = step_upstream (pad, visit, user_data);
    gst_object_unref (pad);
  }
}
