#include "seek.h"

typedef struct {
  GstPad *peer;
  gulong probe;
} StandIn;

static void
send_to (GstPad *pad, GstEvent *event, GstEvent *seek)
{
  gst_event_set_seqnum (event, gst_event_get_seqnum (seek));
  gst_pad_send_event (pad, event);
}

/* Answers as a source would that had nothing at that time. */
static GstPadProbeReturn
answer_seek (GstPad *peer, GstPadProbeInfo *info, gpointer pad)
{
  GstEvent *seek = info->data;

  if (GST_EVENT_TYPE (seek) != GST_EVENT_SEEK)
    return GST_PAD_PROBE_OK;
  send_to (pad, gst_event_new_flush_start (), seek);
  send_to (pad, gst_event_new_flush_stop (TRUE), seek);
  send_to (pad, gst_event_new_eos (), seek);
  gst_event_unref (seek);
  return GST_PAD_PROBE_HANDLED;
}

static void
dismiss (gpointer data)
{
  StandIn *stand_in = data;

  gst_pad_remove_probe (stand_in->peer, stand_in->probe);
  gst_object_unref (stand_in->peer);
}

static gboolean
can_seek (GstPad *pad)
{
  g_autoptr (GstQuery) query = gst_query_new_seeking (GST_FORMAT_TIME);
  gboolean seekable = FALSE;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_seeking (query, nullptr, &seekable, nullptr, nullptr);
  return seekable;
}

gboolean
gst_depth_seek_inputs (GstAggregator *aggregator, GPtrArray *pads, GstEvent *seek,
                       gboolean (*forward) (GstAggregator *, GstEvent *))
{
  g_autoptr (GArray) stand_ins = g_array_new (FALSE, FALSE, sizeof (StandIn));
  gboolean any_can = FALSE, any_runs_on = FALSE;
  GstSeekFlags flags;

  g_array_set_clear_func (stand_ins, dismiss);
  gst_event_parse_seek (seek, nullptr, nullptr, &flags, nullptr, nullptr, nullptr, nullptr);
  for (guint i = 0; i < pads->len && flags & GST_SEEK_FLAG_FLUSH; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];
    g_autoptr (GstEvent) end = gst_pad_get_sticky_event (GST_PAD (pad), GST_EVENT_EOS, 0);
    gboolean can = can_seek (GST_PAD (pad));
    StandIn stand_in = { !can && end ? gst_pad_get_peer (GST_PAD (pad)) : nullptr };

    any_can |= can;
    any_runs_on |= !can && !stand_in.peer;
    g_atomic_int_set (&pad->sat_out_seek, stand_in.peer != nullptr);
    if (stand_in.peer) {
      stand_in.probe = gst_pad_add_probe (stand_in.peer, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM,
                                          answer_seek, pad, nullptr);
      g_array_append_val (stand_ins, stand_in);
    }
  }
  /* If none says that it can, they may all still try. */
  if (!any_can)
    g_array_set_size (stand_ins, 0);
  if (!any_can || !any_runs_on)
    return forward (aggregator, seek);
  gst_event_unref (seek);
  return FALSE;
}
