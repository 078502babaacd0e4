#include "outputport.h"
#include "common/memory/cudainterop.h"
#include "common/util/error.h"
#include "common/util/log.h"
#include "inputcheck.h"

/* Asks whether everything downstream takes resident buffers. Caps can't tell, since a sink's ANY
 * caps vanish in a tee's intersection. But a tee keeps only those metas of an allocation query that
 * all its branches support. This also takes the application's allocator, if there is one. */
static gboolean
downstream_takes_resident (GstDepthOutputPort *port, GstCaps *resident)
{
  g_autoptr (GstCaps) fixed = gst_caps_fixate (gst_caps_copy (resident));
  g_autoptr (GstQuery) query = gst_query_new_allocation (fixed, FALSE);

  if (!gst_pad_peer_query (port->pad, query) ||
      !gst_query_find_allocation_meta (query, gst_depth_frame_meta_api (), nullptr)) {
    GST_DEPTH_LOG_CAPS (port->pad, "something downstream doesn't ask for resident buffers");
    return FALSE;
  }
  port->app_allocator = gst_depth_app_allocator_find (query);
  return TRUE;
}

static gboolean
downstream_prefers_cuda_memory (GstDepthOutputPort *port)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (port->pad, nullptr);

  return gst_caps_get_size (wanted) > 0 &&
         gst_depth_form_of (wanted, 0) == GST_DEPTH_FORM_CUDA_MEMORY;
}

GstCaps *
gst_depth_output_port_choose_form (GstDepthOutputPort *port, GstCaps *possible)
{
  g_autoptr (GstCaps) plain = gst_depth_caps_first_of_form (possible, GST_DEPTH_FORM_PLAIN);
  g_autoptr (GstCaps) resident = gst_depth_caps_first_of_form (possible, GST_DEPTH_FORM_RESIDENT);
  g_autoptr (GstCaps) cuda =
      port->context->cuda_context
          ? gst_depth_caps_first_of_form (possible, GST_DEPTH_FORM_CUDA_MEMORY)
          : nullptr;

  gst_caps_unref (possible);
  g_clear_object (&port->app_allocator);
  if (resident && (downstream_takes_resident (port, resident) || (!plain && !cuda)))
    return g_steal_pointer (&resident);
  if (cuda && (!plain || downstream_prefers_cuda_memory (port)))
    return g_steal_pointer (&cuda);
  return plain ? g_steal_pointer (&plain) : gst_caps_new_empty ();
}

void
gst_depth_output_port_report_refusal (GstDepthOutputPort *port, GstCaps *offer)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (port->pad, nullptr);
  g_autoptr (GError) error = nullptr;

  if (port->has_reported_refusal || GST_PAD_IS_FLUSHING (port->pad) ||
      gst_caps_can_intersect (offer, wanted))
    return;

  /* If the types are the same, the difference is in the details. */
  gboolean same_type =
      gst_caps_get_size (offer) > 0 && gst_caps_get_size (wanted) > 0 &&
      gst_structure_has_name (gst_caps_get_structure (offer, 0),
                              gst_structure_get_name (gst_caps_get_structure (wanted, 0)));
  gchar *(*describe) (const GstCaps *) = same_type ? gst_caps_to_string : gst_depth_caps_describe;
  g_autofree gchar *gives = describe (offer), *takes = describe (wanted);

  port->has_reported_refusal = TRUE;
  (void) gst_depth_fail (&error, CORE, NEGOTIATION,
                         "with these settings it puts out %s, but downstream takes %s%s", gives,
                         *takes ? "only " : "none of that", takes);
  gst_depth_post_error (port->context->element, error);
}

static void
drop_cuda_pool (GstDepthOutputPort *port)
{
  if (!port->cuda_pool)
    return;
  dk_device_enter (port->context->device);
  gst_buffer_pool_set_active (port->cuda_pool, FALSE);
  gst_clear_object (&port->cuda_pool);
  dk_device_leave (port->context->device);
}

gboolean
gst_depth_output_port_set_caps (GstDepthOutputPort *port, GstCaps *caps)
{
  drop_cuda_pool (port);
  gst_caps_replace (&port->caps, caps);
  port->has_reported_refusal = FALSE;
  port->form = gst_depth_form_of (caps, 0);
  if (port->form != GST_DEPTH_FORM_RESIDENT)
    g_clear_object (&port->app_allocator);
  GST_DEPTH_LOG_CAPS (port->pad, "puts out the %s form%s: %" GST_PTR_FORMAT,
                      gst_depth_form_name (port->form),
                      port->app_allocator ? ", in the application's pool" : "", caps);
  return !gst_depth_caps_are_video (caps) || gst_depth_video_info_from_caps (&port->video, caps);
}

GstFlowReturn
gst_depth_output_port_negotiate (GstDepthOutputPort *port, GstCaps *offer)
{
  g_autoptr (GstCaps) caps = gst_caps_fixate (
      gst_depth_output_port_choose_form (port, gst_pad_peer_query_caps (port->pad, offer)));

  if (!gst_caps_is_empty (caps) && gst_depth_output_port_set_caps (port, caps))
    return GST_FLOW_OK;
  gst_depth_output_port_report_refusal (port, offer);
  gst_pad_mark_reconfigure (port->pad);
  return GST_PAD_IS_FLUSHING (port->pad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
}

gboolean
gst_depth_output_port_check_reconfigure (GstDepthOutputPort *port)
{
  return gst_pad_check_reconfigure (port->pad) || !port->caps;
}

GstBuffer *
gst_depth_output_port_acquire_cuda_buffer (GstDepthOutputPort *port)
{
  GstBuffer *buffer = nullptr;

  dk_device_enter (port->context->device);
  if (!port->cuda_pool)
    port->cuda_pool =
        gst_depth_cuda_pool_new (port->context->cuda_context, port->caps, port->video.size);
  if (port->cuda_pool)
    gst_buffer_pool_acquire_buffer (port->cuda_pool, &buffer, nullptr);
  dk_device_leave (port->context->device);
  return buffer;
}

void
gst_depth_output_port_clear (GstDepthOutputPort *port)
{
  drop_cuda_pool (port);
  gst_clear_caps (&port->caps);
  gst_clear_object (&port->resident);
  gst_clear_object (&port->pinned);
  g_clear_object (&port->app_allocator);
  *port = (GstDepthOutputPort){ .pad = port->pad, .context = port->context };
}
