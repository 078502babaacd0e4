#include "cudainterop.h"

#if HAVE_GST_CUDA

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

static gboolean
ask_peer (GstElement *element, GstPad *pad, gpointer unused)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CUDA_CONTEXT_TYPE);
  GstContext *answer = nullptr;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &answer);
  if (answer)
    gst_element_set_context (element, answer);
  return answer == nullptr;
}

/* gst_cuda_ensure_element_context() would go on to create a context that is not the primary one. */
void
gst_depth_cuda_ask_for_context (GstElement *element)
{
  gst_element_foreach_pad (element, ask_peer, nullptr);

  g_autoptr (GstContext) found = gst_element_get_context (element, GST_CUDA_CONTEXT_TYPE);
  if (!found)
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_CUDA_CONTEXT_TYPE));
}

static gint
ordinal_of (GstObject *context)
{
  guint ordinal;

  g_object_get (context, "cuda-device-id", &ordinal, nullptr);
  return (gint) ordinal;
}

GstObject *
gst_depth_cuda_take_context (GstContext *offer, gint ordinal)
{
  GstObject *context = nullptr;

  if (offer)
    gst_structure_get (gst_context_get_structure (offer), GST_CUDA_CONTEXT_TYPE,
                       GST_TYPE_CUDA_CONTEXT, &context, nullptr);
  if (context && ordinal >= 0 && ordinal_of (context) != ordinal)
    gst_clear_object (&context);
  return context;
}

GstObject *
gst_depth_cuda_share_context (GstElement *element, DkDevice *device)
{
  const DkDeviceInfo *info = dk_device_info (device);
  GstCudaContext *context = gst_cuda_load_library ()
                                ? gst_cuda_context_new_wrapped (info->context, info->ordinal)
                                : nullptr;

  if (context) {
    GstContext *offer = gst_context_new_cuda_context (context);

    gst_element_set_context (element, offer);
    gst_element_post_message (element, gst_message_new_have_context (GST_OBJECT (element), offer));
  }
  return (GstObject *) context;
}

gboolean
gst_depth_cuda_answer_query (GstElement *element, GstQuery *query, GstObject *context)
{
  return gst_cuda_handle_context_query (element, query, (GstCudaContext *) context);
}

DkDevice *
gst_depth_cuda_device (GstObject *context, DkError *error)
{
  return dk_device_cuda_wrap (ordinal_of (context),
                              gst_cuda_context_get_handle (GST_CUDA_CONTEXT (context)),
                              gst_object_ref (context), gst_object_unref, error);
}

GstObject *
gst_depth_cuda_memory_context (GstMemory *memory)
{
  return memory && gst_is_cuda_memory (memory) ? GST_OBJECT (GST_CUDA_MEMORY_CAST (memory)->context)
                                               : nullptr;
}

gboolean
gst_depth_cuda_memory_is_on (GstMemory *memory, DkDevice *device)
{
  GstObject *context = gst_depth_cuda_memory_context (memory);

  return context && gst_cuda_context_get_handle (GST_CUDA_CONTEXT (context)) ==
                        dk_device_info (device)->context;
}

const GstVideoInfo *
gst_depth_cuda_memory_map (GstMemory *memory, GstMapFlags flags, DkStream *stream, GstMapInfo *map)
{
  dk_device_enter (stream->device);
  gboolean mapped = gst_memory_map (memory, map, flags | GST_MAP_CUDA);
  dk_device_leave (stream->device);
  if (!mapped)
    return nullptr;

#if GST_CHECK_VERSION(1, 24, 0)
  /* Since GStreamer 1.24, a producer may push a buffer before its stream has finished writing
   * it. */
  GstCudaStream *own = gst_cuda_memory_get_stream (GST_CUDA_MEMORY_CAST (memory));
  dk_stream_await_foreign (stream, gst_cuda_stream_get_handle (own));
#else
  /* The map may have started an upload, which may still be running on the default stream. */
  dk_stream_await_foreign (stream, nullptr);
#endif
  return &GST_CUDA_MEMORY_CAST (memory)->info;
}

GstBufferPool *
gst_depth_cuda_pool_new (GstObject *context, GstCaps *caps, gsize size)
{
  GstBufferPool *pool = gst_cuda_buffer_pool_new (GST_CUDA_CONTEXT (context));
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, caps, size, 0, 0);
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config (pool, config) || !gst_buffer_pool_set_active (pool, TRUE))
    gst_clear_object (&pool);
  return pool;
}

#else

void
gst_depth_cuda_ask_for_context (GstElement *element)
{
}

GstObject *
gst_depth_cuda_take_context (GstContext *offer, gint ordinal)
{
  return nullptr;
}

GstObject *
gst_depth_cuda_share_context (GstElement *element, DkDevice *device)
{
  return nullptr;
}

gboolean
gst_depth_cuda_answer_query (GstElement *element, GstQuery *query, GstObject *context)
{
  return FALSE;
}

DkDevice *
gst_depth_cuda_device (GstObject *context, DkError *error)
{
  g_return_val_if_reached (nullptr);
}

GstObject *
gst_depth_cuda_memory_context (GstMemory *memory)
{
  return nullptr;
}

gboolean
gst_depth_cuda_memory_is_on (GstMemory *memory, DkDevice *device)
{
  return FALSE;
}

const GstVideoInfo *
gst_depth_cuda_memory_map (GstMemory *memory, GstMapFlags flags, DkStream *stream, GstMapInfo *map)
{
  g_return_val_if_reached (nullptr);
}

GstBufferPool *
gst_depth_cuda_pool_new (GstObject *context, GstCaps *caps, gsize size)
{
  g_return_val_if_reached (nullptr);
}

#endif
