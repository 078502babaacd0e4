/* Answers allocation queries for an application's sink. An appsink can't before GStreamer 1.24. */
#include "private.h"

#define OFFER "gst-depth-offer"

static GType
offer_api (void)
{
  static GType api;

  if (g_once_init_enter (&api))
    g_once_init_leave (
        &api, gst_meta_api_type_register ("GstDepthOfferAPI", (const gchar *[]){ nullptr }));
  return api;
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

  /* A tee keeps a meta only if all its branches give the same parameters. */
  gst_query_add_allocation_meta (query, gst_depth_frame_meta_api (), nullptr);
  GST_OBJECT_LOCK (pad);
  gst_query_add_allocation_meta (query, offer_api (), offer);
  GST_OBJECT_UNLOCK (pad);
  return GST_PAD_PROBE_HANDLED;
}

void
gst_depth_sink_offer (GstElement *sink, GstDepthPool *pool)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (sink, "sink");

  g_return_if_fail (pad != nullptr);

  GstStructure *offer = g_object_get_data (G_OBJECT (pad), OFFER);
  if (!offer) {
    offer = gst_structure_new_empty (OFFER);
    g_object_set_data_full (G_OBJECT (pad), OFFER, offer, (GDestroyNotify) gst_structure_free);
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, answer,
                       offer, nullptr);
  }
  if (pool) {
    GST_OBJECT_LOCK (pad);
    gst_structure_set (offer, "pool", GST_DEPTH_TYPE_POOL, pool, nullptr);
    GST_OBJECT_UNLOCK (pad);
  }
}

GstDepthPool *
gst_depth_sink_find_pool (GstQuery *allocation)
{
  const GstStructure *offer;
  GstDepthPool *pool = nullptr;
  guint index;

  if (gst_query_find_allocation_meta (allocation, offer_api (), &index)) {
    gst_query_parse_nth_allocation_meta (allocation, index, &offer);
    gst_structure_get (offer, "pool", GST_DEPTH_TYPE_POOL, &pool, nullptr);
  }
  return pool;
}

void
gst_depth_accept_resident (GstElement *sink)
{
  g_return_if_fail (GST_IS_ELEMENT (sink));

  gst_depth_sink_offer (sink, nullptr);
}
