#include "adoption.h"
#include "common/memory/cudainterop.h"
#include "common/util/error.h"
#include "common/util/log.h"

#define GST_CAT_DEFAULT gst_depth_debug

static GstMemory *
first_memory (GArray *inputs, guint index)
{
  GstBuffer *buffer = g_array_index (inputs, GstDepthInput, index).buffer;

  return gst_buffer_n_memory (buffer) ? gst_buffer_peek_memory (buffer, 0) : nullptr;
}

static gboolean
move_to (GstDepthDeviceContext *context, DkDevice *device, GstObject *cuda_context,
         const gchar *whose, GError **error)
{
  if (dk_device_same_context (device, context->device))
    return TRUE;
  GST_DEBUG_OBJECT (context->element, "adopting the CUDA context of %s", whose);
  return gst_depth_device_context_move (context, device, cuda_context, error);
}

/* An application's memory doesn't take an element to another GPU, as a decoder's may. */
static gboolean
is_on_same_gpu (const GstDepthDeviceContext *context, DkDevice *device)
{
  return device && dk_device_info (device)->is_cuda &&
         dk_device_info (device)->ordinal == dk_device_info (context->device)->ordinal;
}

static gboolean
adopt_from_decoder (GstDepthDeviceContext *context, GstObject *cuda_context, GError **error)
{
  DkError failure = {};

  if (cuda_context == context->cuda_context)
    return TRUE;

  g_autoptr (DkDevice) device = gst_depth_cuda_device (cuda_context, &failure);
  if (!device)
    return gst_depth_check_device (&failure, error);
  return (context->device_id >= 0 && dk_device_info (device)->ordinal != context->device_id) ||
         move_to (context, device, cuda_context, "the input's CUDA memory", error);
}

gboolean
gst_depth_adopt_cuda_context (GstDepthDeviceContext *context, GPtrArray *outputs, GArray *inputs,
                              GError **error)
{
  gboolean puts_out_cuda_memory = FALSE;
  DkDevice *pool_device = nullptr;

  if (context->in_flight.n_begun > 0 || !dk_device_info (context->device)->is_cuda)
    return TRUE;

  for (guint i = 0; i < outputs->len; i++) {
    const GstDepthOutputPort *port = outputs->pdata[i];

    puts_out_cuda_memory |= port->form == GST_DEPTH_FORM_CUDA_MEMORY;
    if (port->app_allocator)
      pool_device =
          GST_DEPTH_APP_ALLOCATOR_GET_IFACE (port->app_allocator)->get_device (port->app_allocator);
  }

  /* A pool comes first, since it can't be written from another context at all. GStreamer's CUDA
   * memory needs a GstCudaContext, which an application's memory doesn't bring. */
  if (!puts_out_cuda_memory && is_on_same_gpu (context, pool_device))
    return move_to (context, pool_device, nullptr, "the application's pool", error);
  for (guint i = 0; i < inputs->len; i++) {
    GstObject *cuda_context = gst_depth_cuda_memory_context (first_memory (inputs, i));

    if (cuda_context)
      return adopt_from_decoder (context, cuda_context, error);
  }
  for (guint i = 0; i < inputs->len && !puts_out_cuda_memory; i++) {
    DkDevice *lender = gst_depth_memory_lender (first_memory (inputs, i));

    if (is_on_same_gpu (context, lender))
      return move_to (context, lender, nullptr, "the application's input", error);
  }
  return TRUE;
}
