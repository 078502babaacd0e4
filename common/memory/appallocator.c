#include "appallocator.h"

G_DEFINE_INTERFACE (GstDepthAppAllocator, gst_depth_app_allocator, G_TYPE_OBJECT)

static void
gst_depth_app_allocator_default_init (GstDepthAppAllocatorInterface *interface)
{
}

/* The offer poses as a meta, because a tee keeps a meta only if all its branches agree on it. */
static GType
offer_api (void)
{
  static GType api;

  if (g_once_init_enter (&api))
    g_once_init_leave (
        &api, gst_meta_api_type_register ("GstDepthOfferAPI", (const gchar *[]){ nullptr }));
  return api;
}

void
gst_depth_app_allocator_offer (GstDepthAppAllocator *allocator, GstQuery *query)
{
  if (allocator) {
    g_autoptr (GstStructure) offer =
        gst_structure_new ("offer", "allocator", G_TYPE_OBJECT, allocator, nullptr);

    gst_query_add_allocation_meta (query, offer_api (), offer);
  }
}

GstDepthAppAllocator *
gst_depth_app_allocator_find (GstQuery *query)
{
  GstDepthAppAllocator *allocator = nullptr;
  const GstStructure *offer;
  guint index;

  if (gst_query_find_allocation_meta (query, offer_api (), &index)) {
    gst_query_parse_nth_allocation_meta (query, index, &offer);
    gst_structure_get (offer, "allocator", G_TYPE_OBJECT, &allocator, nullptr);
  }
  return allocator;
}
