/* Answers allocation queries for an application's sink, which an appsink can't do before GStreamer
 * 1.24. */
#include "private.h"

#define OFFER "gst-depth-offer"

typedef struct {
  GstDepthAppAllocator *allocator; /* or null; under the pad's object lock */
} Offer;

static void
free_offer (gpointer offer)
{
  g_clear_object (&((Offer *) offer)->allocator);
  g_free (offer);
}

static GstPadProbeReturn
answer (GstPad *pad, GstPadProbeInfo *info, gpointer offer)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);
  GstCaps *caps = nullptr;

  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION)
    gst_query_parse_allocation (query, &caps, nullptr);
  if (!caps || gst_caps_get_size (caps) == 0 ||
      !gst_caps_features_contains (gst_caps_get_features (caps, 0), GST_DEPTH_CAPS_FEATURE_DEVICE))
    return GST_PAD_PROBE_OK;

  gst_query_add_allocation_meta (query, gst_depth_frame_meta_api (), nullptr);
  GST_OBJECT_LOCK (pad);
  gst_depth_app_allocator_offer (((Offer *) offer)->allocator, query);
  GST_OBJECT_UNLOCK (pad);
  return GST_PAD_PROBE_HANDLED;
}

void
gst_depth_sink_offer (GstElement *sink, GstDepthAppAllocator *allocator)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (sink, "sink");

  g_return_if_fail (pad != nullptr);

  Offer *offer = g_object_get_data (G_OBJECT (pad), OFFER);
  if (!offer) {
    offer = g_new0 (Offer, 1);
    g_object_set_data_full (G_OBJECT (pad), OFFER, offer, free_offer);
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, answer,
                       offer, nullptr);
  }
  if (allocator) {
    GST_OBJECT_LOCK (pad);
    g_set_object (&offer->allocator, allocator);
    GST_OBJECT_UNLOCK (pad);
  }
}

void
gst_depth_accept_resident (GstElement *sink)
{
  g_return_if_fail (GST_IS_ELEMENT (sink));

  gst_depth_sink_offer (sink, nullptr);
}
