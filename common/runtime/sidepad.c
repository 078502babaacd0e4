#include "sidepad.h"

static gboolean
has_sent (GstPad *pad, GstEventType type)
{
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, type, 0);

  return event != nullptr;
}

static void
start_stream (GstDepthOutputPort *port)
{
  if (has_sent (port->pad, GST_EVENT_STREAM_START))
    return;

  /* The main pad's stream may not have started, and an aggregator has no one upstream to ask. */
  g_autofree gchar *id = g_strdup_printf ("%08x/%s", g_random_int (), GST_PAD_NAME (port->pad));
  gst_pad_push_event (port->pad, gst_event_new_stream_start (id));
}

static GstPadProbeReturn
repeat_event (GstPad *main_pad, GstPadProbeInfo *info, gpointer data)
{
  GstDepthOutputPort *port = data;
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_EOS)
    start_stream (port);
  if (type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP ||
      (type == GST_EVENT_GAP && has_sent (port->pad, GST_EVENT_SEGMENT)))
    gst_pad_push_event (port->pad, gst_event_ref (event));
  return GST_PAD_PROBE_OK;
}

/* The base class knows how to seek, and what the latency and the position are. */
static gboolean
handle_event (GstPad *pad, GstObject *element, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_RECONFIGURE)
    return gst_pad_send_event (pad->eventdata, event);
  gst_event_unref (event);
  return TRUE;
}

static gboolean
handle_query (GstPad *pad, GstObject *element, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS || GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    return gst_pad_query_default (pad, element, query);
  return gst_pad_query (pad->querydata, query);
}

GstDepthOutputPort *
gst_depth_side_pad_add (GstDepthOutputPort *main, const gchar *template, const gchar *name)
{
  GstElement *element = main->context->element;
  GstPad *pad = gst_pad_new_from_template (gst_element_get_pad_template (element, template), name);
  GstDepthOutputPort *port = g_new (GstDepthOutputPort, 1);

  *port = (GstDepthOutputPort){ .pad = pad, .context = main->context };
  g_object_set_data_full (G_OBJECT (pad), "gst-depth-port", port, g_free);
  gst_pad_set_event_function_full (pad, handle_event, main->pad, nullptr);
  gst_pad_set_query_function_full (pad, handle_query, main->pad, nullptr);
  gst_pad_add_probe (main->pad,
                     GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                     repeat_event, port, nullptr);
  gst_element_add_pad (element, pad);
  return port;
}

GstFlowReturn
gst_depth_side_pad_negotiate (GstDepthOutputPort *port, GstCaps *offer)
{
  GstFlowReturn flow = gst_depth_output_port_negotiate (port, offer);

  if (flow == GST_FLOW_OK) {
    start_stream (port);
    gst_pad_push_event (port->pad, gst_event_new_caps (port->caps));
  }
  return flow;
}

GstFlowReturn
gst_depth_side_pad_push (GstDepthOutputPort *port, const GstSegment *segment, GstBuffer *buffer)
{
  g_autoptr (GstEvent) last = gst_pad_get_sticky_event (port->pad, GST_EVENT_SEGMENT, 0);
  GstSegment sent = {};

  if (last)
    gst_event_copy_segment (last, &sent);
  sent.position = segment->position;
  if (!gst_segment_is_equal (&sent, segment))
    gst_pad_push_event (port->pad, gst_event_new_segment (segment));
  return gst_pad_push (port->pad, buffer);
}
