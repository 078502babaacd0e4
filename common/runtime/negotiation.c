/* How an engine agrees with its neighbours on the form of buffers and on who allocates them. */
#include "common/api/private.h"
#include "common/memory/cudainterop.h"
#include "engine.h"

static gboolean
has_feature (GstCaps *caps, guint index, const gchar *name)
{
  GstCapsFeatures *features = gst_caps_get_features (caps, index);

  return !gst_caps_features_is_any (features) && gst_caps_features_contains (features, name);
}

static GstDepthForm
form_of (GstCaps *caps, guint index)
{
  return has_feature (caps, index, GST_DEPTH_CAPS_FEATURE_DEVICE) ? GST_DEPTH_FORM_RESIDENT
         : has_feature (caps, index, GST_DEPTH_CAPS_FEATURE_CUDA) ? GST_DEPTH_FORM_CUDA_MEMORY
                                                                  : GST_DEPTH_FORM_PLAIN;
}

static GstCaps *
first_of_form (GstCaps *caps, GstDepthForm form)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    if (form_of (caps, i) == form)
      return gst_caps_copy_nth (caps, i);
  return nullptr;
}

static gboolean
is_video (GstCaps *caps)
{
  return caps && gst_caps_get_size (caps) > 0 &&
         g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (caps, 0)), "video/");
}

gboolean
gst_depth_video_info_from_caps (GstVideoInfo *video, const GstCaps *caps)
{
  static const GstVideoFormatInfo float_depth = { .name = "F32LE",
                                                  .flags = GST_VIDEO_FORMAT_FLAG_GRAY |
                                                           GST_VIDEO_FORMAT_FLAG_LE,
                                                  .bits = 32,
                                                  .n_components = 1,
                                                  .depth = { 32 },
                                                  .pixel_stride = { 4 },
                                                  .n_planes = 1 };
  const GstStructure *fields = gst_caps_get_structure (caps, 0);

  if (!gst_structure_has_name (fields, "video/x-depth"))
    return gst_video_info_from_caps (video, caps);
  gst_video_info_init (video);
  video->finfo = &float_depth;
  if (!gst_structure_get (fields, "width", G_TYPE_INT, &video->width, "height", G_TYPE_INT,
                          &video->height, nullptr) ||
      video->width > G_MAXINT / 4)
    return FALSE;
  video->stride[0] = 4 * video->width;
  video->size = (gsize) video->stride[0] * video->height;
  return TRUE;
}

/* A sink's ANY caps vanish in a tee's intersection, but a tee keeps only the metas of an allocation
 * query that all its branches support. Also takes the application's pool, if there is one. */
static gboolean
downstream_welcomes (GstDepthEngine *self, GstPad *src_pad, GstCaps *resident)
{
  g_autoptr (GstCaps) fixed = gst_caps_fixate (gst_caps_copy (resident));
  g_autoptr (GstQuery) query = gst_query_new_allocation (fixed, FALSE);

  if (!gst_pad_peer_query (src_pad, query) ||
      !gst_query_find_allocation_meta (query, gst_depth_frame_meta_api (), nullptr))
    return FALSE;
  self->app_pool = gst_depth_sink_find_pool (query);
  return TRUE;
}

static gboolean
downstream_asks_for_cuda_memory (GstPad *src_pad)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (src_pad, nullptr);

  return gst_caps_get_size (wanted) > 0 && form_of (wanted, 0) == GST_DEPTH_FORM_CUDA_MEMORY;
}

GstCaps *
gst_depth_engine_choose_form (GstDepthEngine *self, GstPad *src_pad, GstCaps *possible)
{
  g_autoptr (GstCaps) plain = first_of_form (possible, GST_DEPTH_FORM_PLAIN);
  g_autoptr (GstCaps) resident = first_of_form (possible, GST_DEPTH_FORM_RESIDENT);
  g_autoptr (GstCaps) cuda =
      self->cuda_context ? first_of_form (possible, GST_DEPTH_FORM_CUDA_MEMORY) : nullptr;

  gst_caps_unref (possible);
  g_clear_object (&self->app_pool);
  if (resident && (downstream_welcomes (self, src_pad, resident) || (!plain && !cuda)))
    return g_steal_pointer (&resident);
  if (cuda && (!plain || downstream_asks_for_cuda_memory (src_pad)))
    return g_steal_pointer (&cuda);
  return plain ? g_steal_pointer (&plain) : gst_caps_new_empty ();
}

gboolean
gst_depth_engine_set_output_caps (GstDepthEngine *self, GstCaps *caps)
{
  if (self->cuda_pool)
    gst_buffer_pool_set_active (self->cuda_pool, FALSE);
  gst_clear_object (&self->cuda_pool);
  gst_caps_replace (&self->output_caps, caps);
  self->output_form = caps ? form_of (caps, 0) : GST_DEPTH_FORM_PLAIN;
  return !is_video (caps) || gst_depth_video_info_from_caps (&self->output_video, caps);
}

GstFlowReturn
gst_depth_engine_negotiate (GstDepthEngine *self, GstPad *src_pad, GstCaps *offer, GstCaps **caps)
{
  *caps = gst_caps_fixate (
      gst_depth_engine_choose_form (self, src_pad, gst_pad_peer_query_caps (src_pad, offer)));
  if (!gst_caps_is_empty (*caps) && gst_depth_engine_set_output_caps (self, *caps))
    return GST_FLOW_OK;
  gst_pad_mark_reconfigure (src_pad);
  return GST_PAD_IS_FLUSHING (src_pad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
}

gboolean
gst_depth_input_port_set_caps (GstDepthInputPort *port, GstCaps *caps)
{
  gst_caps_replace (&port->caps, caps);
  return !is_video (caps) || gst_depth_video_info_from_caps (&port->video, caps);
}

gboolean
gst_depth_input_port_check_caps (const GstDepthInputPort *port, GError **error)
{
  return port->caps || gst_depth_fail (error, CORE, NEGOTIATION,
                                       "the input has no caps: a file needs a decoder first, such "
                                       "as decodebin or pointclouddec");
}

void
gst_depth_input_port_clear (GstDepthInputPort *port, GstDepthEngine *engine)
{
  if (engine)
    g_mutex_lock (&engine->lock);
  gst_clear_object (&port->offered);
  if (engine)
    g_mutex_unlock (&engine->lock);
  gst_depth_input_port_drop_early (port);
  gst_clear_object (&port->bounce);
  gst_clear_object (&port->uploaded);
  gst_clear_caps (&port->caps);
}

/* The GPU fetches pinned memory by itself, while it computes. */
static void
offer_pinned_memory (GstDepthEngine *self, GstDepthInputPort *port, GstQuery *query, GstCaps *caps,
                     gboolean wants_pool)
{
  GstVideoInfo video;

  if (!port->offered)
    port->offered =
        gst_depth_allocator_new (self->device, DK_MEMORY_PINNED, GST_DEPTH_FRAMES_IN_FLIGHT);
  gst_query_add_allocation_param (query, GST_ALLOCATOR (port->offered), nullptr);
  if (!is_video (caps) || !gst_depth_video_info_from_caps (&video, caps))
    return;

  g_autoptr (GstBufferPool) pool = !wants_pool                      ? nullptr
                                   : GST_VIDEO_INFO_FORMAT (&video) ? gst_video_buffer_pool_new ()
                                                                    : gst_buffer_pool_new ();
  if (pool) {
    GstStructure *config = gst_buffer_pool_get_config (pool);

    gst_buffer_pool_config_set_params (config, caps, video.size, GST_DEPTH_FRAMES_IN_FLIGHT, 0);
    gst_buffer_pool_config_set_allocator (config, GST_ALLOCATOR (port->offered), nullptr);
    gst_buffer_pool_set_config (pool, config);
  }
  gst_query_add_allocation_pool (query, pool, video.size, GST_DEPTH_FRAMES_IN_FLIGHT, 0);
}

gboolean
gst_depth_engine_query (GstDepthEngine *self, GstDepthInputPort *port, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT &&
      (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION || !port))
    return FALSE;

  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  if (GST_QUERY_TYPE (query) == GST_QUERY_CONTEXT)
    return gst_depth_cuda_answer_query (self->element, query, self->cuda_context);

  GstCaps *caps;
  gboolean wants_pool;
  gst_query_parse_allocation (query, &caps, &wants_pool);
  gst_query_add_allocation_meta (query, gst_depth_frame_meta_api (), nullptr);
  if (is_video (caps))
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, nullptr);
  if (caps && gst_caps_get_size (caps) > 0 && form_of (caps, 0) == GST_DEPTH_FORM_PLAIN &&
      self->device && dk_device_info (self->device)->is_cuda)
    offer_pinned_memory (self, port, query, caps, wants_pool);
  return TRUE;
}

void
gst_depth_fixate_size (GstStructure *video, gint preferred_width, gint preferred_height,
                       gint *width, gint *height)
{
  guint64 wanted = preferred_width;

  if (gst_structure_get_int (video, "height", height))
    wanted = gst_util_uint64_scale_int_round (*height, preferred_width, preferred_height);
  gst_structure_fixate_field_nearest_int (video, "width", (gint) MIN (wanted, G_MAXINT));
  gst_structure_get_int (video, "width", width);
  wanted = gst_util_uint64_scale_int_round (*width, preferred_height, preferred_width);
  gst_structure_fixate_field_nearest_int (video, "height", (gint) MIN (wanted, G_MAXINT));
  gst_structure_get_int (video, "height", height);
}
