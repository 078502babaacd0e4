#include "inputport.h"
#include "common/frame/safetensors.h"
#include "common/util/error.h"
#include "common/util/log.h"
#include "inputcheck.h"

gboolean
gst_depth_input_port_admits (GstDepthInputPort *port, GstEvent *event)
{
  g_autoptr (GError) error = nullptr;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return TRUE;
  gst_event_parse_caps (event, &caps);
  if (gst_depth_check_input_caps (port->pad, caps, &error))
    return TRUE;

  /* Upstream tries the event again before each buffer and event. */
  if (!port->refused || !gst_caps_is_equal (caps, port->refused))
    gst_depth_post_error (GST_PAD_PARENT (port->pad), error);
  gst_caps_replace (&port->refused, caps);
  return FALSE;
}

gboolean
gst_depth_input_port_set_caps (GstDepthInputPort *port, GstCaps *caps)
{
  GST_DEPTH_LOG_CAPS (port->pad, "takes %" GST_PTR_FORMAT, caps);
  gst_caps_replace (&port->caps, caps);
  port->has_read = FALSE;
  return !gst_depth_caps_are_video (caps) || gst_depth_video_info_from_caps (&port->video, caps);
}

gboolean
gst_depth_input_port_check_caps (const GstDepthInputPort *port, GError **error)
{
  return port->caps || gst_depth_fail (error, CORE, NEGOTIATION,
                                       "the input has no caps: a file needs a decoder first, such "
                                       "as decodebin or pointclouddec");
}

gboolean
gst_depth_input_port_frame_kind (const GstDepthInputPort *port, GstDepthFrameKind *kind)
{
  return gst_depth_frame_kind_parse (
      gst_structure_get_name (gst_caps_get_structure (port->caps, 0)), kind);
}

gboolean
gst_depth_input_port_parse (const GstDepthInputPort *port, const GstMapInfo *map,
                            GstDepthFrame *frame, GError **error)
{
  GstDepthFrameKind kind = GST_DEPTH_POINTS;
  GstDepthTimes times;

  gst_depth_input_port_frame_kind (port, &kind);
  if (!gst_depth_safetensors_parse (map->data, map->size, kind, frame, &times, error))
    return gst_depth_fail_in (error, "the input is not a valid frame: ");
  return frame->kind == kind ||
         gst_depth_fail_input (error, "the caps say %s, but the frame is %s",
                               gst_depth_frame_kind_media_type (kind),
                               gst_depth_frame_kind_media_type (frame->kind));
}

void
gst_depth_input_port_drop_early (GstDepthInputPort *port)
{
  gst_clear_buffer (&port->early.buffer);
  g_clear_pointer (&port->early.memory, gst_memory_unref);
}

void
gst_depth_input_port_clear (GstDepthInputPort *port)
{
  GST_OBJECT_LOCK (port->pad);
  g_autoptr (GstDepthAllocator) offered = g_steal_pointer (&port->offered);
  GST_OBJECT_UNLOCK (port->pad);

  gst_depth_input_port_drop_early (port);
  gst_clear_object (&port->bounce);
  gst_clear_object (&port->uploaded);
  gst_clear_caps (&port->caps);
  gst_clear_caps (&port->refused);
  gst_depth_continuity_clear (&port->continuity);
}

/* Returns a reference to the port's allocator of pinned memory, or null on the CPU. */
static GstAllocator *
pinned_allocator (GstDepthInputPort *port, GstDepthDeviceContext *context)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&context->lock);

  if (!context->device || !dk_device_info (context->device)->is_cuda)
    return nullptr;
  GST_OBJECT_LOCK (port->pad);
  if (!port->offered)
    port->offered =
        gst_depth_allocator_new (context->device, DK_MEMORY_PINNED, GST_DEPTH_FRAMES_IN_FLIGHT);
  GstAllocator *allocator = gst_object_ref (GST_ALLOCATOR (port->offered));
  GST_OBJECT_UNLOCK (port->pad);
  return allocator;
}

/* The GPU fetches pinned memory by itself, while it computes. */
static void
offer_pinned_memory (GstAllocator *pinned, GstQuery *query, GstCaps *caps, gboolean wants_pool)
{
  GstVideoInfo video;

  gst_query_add_allocation_param (query, pinned, nullptr);
  if (!gst_depth_caps_are_video (caps) || !gst_depth_video_info_from_caps (&video, caps))
    return;

  g_autoptr (GstBufferPool) pool = !wants_pool                      ? nullptr
                                   : GST_VIDEO_INFO_FORMAT (&video) ? gst_video_buffer_pool_new ()
                                                                    : gst_buffer_pool_new ();
  if (pool) {
    GstStructure *config = gst_buffer_pool_get_config (pool);

    gst_buffer_pool_config_set_params (config, caps, video.size, GST_DEPTH_FRAMES_IN_FLIGHT, 0);
    gst_buffer_pool_config_set_allocator (config, pinned, nullptr);
    gst_buffer_pool_set_config (pool, config);
  }
  gst_query_add_allocation_pool (query, pool, video.size, GST_DEPTH_FRAMES_IN_FLIGHT, 0);
}

gboolean
gst_depth_input_port_answer_query (GstDepthInputPort *port, GstDepthDeviceContext *context,
                                   GstQuery *query)
{
  GstCaps *caps;
  gboolean wants_pool;

  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_set_accept_caps_result (query, TRUE);
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return gst_depth_device_context_answer_query (context, query);

  gst_query_parse_allocation (query, &caps, &wants_pool);
  gst_query_add_allocation_meta (query, gst_depth_frame_meta_api (), nullptr);
  if (gst_depth_caps_are_video (caps))
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, nullptr);

  gboolean is_plain =
      caps && gst_caps_get_size (caps) > 0 && gst_depth_form_of (caps, 0) == GST_DEPTH_FORM_PLAIN;
  g_autoptr (GstAllocator) pinned = is_plain ? pinned_allocator (port, context) : nullptr;
  if (pinned) {
    GST_DEPTH_LOG_CAPS (port->pad, "offers pinned memory to upstream");
    offer_pinned_memory (pinned, query, caps, wants_pool);
  }
  return TRUE;
}
