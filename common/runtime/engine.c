/* The engine's properties and its device. */
#include "engine.h"
#include "common/memory/cudainterop.h"
#include "job.h"

GST_DEBUG_CATEGORY_STATIC (depth_debug);
#define GST_CAT_DEFAULT depth_debug

static const GEnumValue backends[] = {
  { GST_DEPTH_BACKEND_AUTO, "What GST_DEPTH_BACKEND says, or else the GPU if there is one",
    "auto" },
  { GST_DEPTH_BACKEND_CUDA, "An NVIDIA GPU", "cuda" },
  { GST_DEPTH_BACKEND_CPU, "All cores of the CPU", "cpu" },
  {},
};

static GstStructure *
report_stats (gpointer element_field)
{
  return gst_depth_engine_get_stats (element_field);
}

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstDepthEngine, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (ENUM, backend, "backend", "Where to compute", .values = backends, .before_start = TRUE),
  PROPERTY (INT, device_id, "cuda-device-id", "Which GPU (-1: the pipeline's, or else the first)",
            -1, G_MAXINT, -1, .before_start = TRUE),
  PROPERTY (BOOLEAN, post_messages, "post-messages",
            "Post each frame's stats as an element message, which waits for that frame",
            .initial = FALSE),
  PROPERTY (REPORT, element, "stats", "Counters of the last finished frame, and totals",
            .report = report_stats),
  {},
};
static_assert (G_STRUCT_OFFSET (GstDepthEngine, element) == 0);

void
gst_depth_engine_class_init (gpointer klass, gsize offset)
{
  GST_DEBUG_CATEGORY_INIT (depth_debug, "depth", 0, "gst-depth elements");
  gst_depth_properties_install (klass, properties, offset);
}

void
gst_depth_element_class_add_pad (gpointer klass, const gchar *name, const gchar *caps_text,
                                 GType pad_type)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  GstPadDirection direction = g_str_equal (name, "src") ? GST_PAD_SRC : GST_PAD_SINK;
  GstPadPresence presence = strchr (name, '%') ? GST_PAD_REQUEST : GST_PAD_ALWAYS;

  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype (name, direction, presence, caps, pad_type));
}

void
gst_depth_element_class_describe (gpointer klass, const gchar *name, const gchar *classification,
                                  const gchar *description, const gchar *sink_caps,
                                  const gchar *src_caps)
{
  gst_element_class_set_static_metadata (klass, name, classification, description,
                                         "The gst-depth authors");
  if (sink_caps)
    gst_depth_element_class_add_pad (klass, "sink", sink_caps, GST_TYPE_PAD);
  if (src_caps)
    gst_depth_element_class_add_pad (klass, "src", src_caps, GST_TYPE_PAD);
}

void
gst_depth_engine_init (GstDepthEngine *self, gpointer element)
{
  self->element = element;
  self->job = gst_depth_job_new (self);
  self->stats = gst_structure_new ("depth-stats", "frames", G_TYPE_UINT64, (guint64) 0, nullptr);
  g_mutex_init (&self->lock);
}

/* Lets go of all memory. The device stays open. */
static void
stop_streaming (GstDepthEngine *self)
{
  gst_depth_engine_land_all (self);
  dk_stream_clear (&self->upload);
  dk_stream_clear (&self->compute);
  dk_stream_clear (&self->download);
  gst_clear_object (&self->resident);
  gst_clear_object (&self->plain);
  g_clear_object (&self->app_pool);
  gst_depth_engine_set_output_caps (self, nullptr);
}

static void
close_device (GstDepthEngine *self)
{
  if (!self->device)
    return;

  stop_streaming (self);
  dk_free (self->device, DK_MEMORY_PINNED, self->flights[0].counts,
           GST_DEPTH_FRAMES_IN_FLIGHT * GST_DEPTH_COUNTERS_BYTES);
  g_mutex_lock (&self->lock);
  g_clear_pointer (&self->device, dk_device_unref);
  gst_clear_object (&self->cuda_context);
  g_mutex_unlock (&self->lock);
}

void
gst_depth_engine_finalize (GstDepthEngine *self)
{
  close_device (self);
  gst_depth_job_free (self->job);
  gst_structure_free (self->stats);
  g_mutex_clear (&self->lock);
}

/* Takes @device and @context. */
static gboolean
use_device (GstDepthEngine *self, DkDevice *device, GstObject *context, GError **error)
{
  DkError failure = {};
  guint32 *counts = dk_alloc (device, DK_MEMORY_PINNED,
                              GST_DEPTH_FRAMES_IN_FLIGHT * GST_DEPTH_COUNTERS_BYTES, &failure);

  if (!counts) {
    dk_device_unref (device);
    gst_clear_object (&context);
    return gst_depth_check_device (&failure, error);
  }

  g_mutex_lock (&self->lock);
  self->device = device;
  self->cuda_context = context;
  for (gsize i = 0; i < GST_DEPTH_FRAMES_IN_FLIGHT; i++)
    self->flights[i].counts = counts + i * GST_DEPTH_MAX_COUNTERS;
  g_mutex_unlock (&self->lock);
  GST_INFO_OBJECT (self->element, "computing on %s", dk_device_info (device)->description);
  return TRUE;
}

static gboolean
wanted_backend (GstDepthEngine *self, GstDepthBackend *backend, GError **error)
{
  const gchar *name = g_getenv ("GST_DEPTH_BACKEND");

  *backend = self->host_only ? GST_DEPTH_BACKEND_CPU : self->backend;
  if (*backend != GST_DEPTH_BACKEND_AUTO || !name || !*name)
    return TRUE;
  for (const GEnumValue *value = backends; value->value_nick; value++) {
    if (g_ascii_strcasecmp (name, value->value_nick) == 0) {
      *backend = value->value;
      return TRUE;
    }
  }
  return gst_depth_fail_setting (
      error, "GST_DEPTH_BACKEND is \"%s\", but must be auto, cuda or cpu", name);
}

static DkDevice *
open_gpu (GstDepthEngine *self, GstObject **context, DkError *failure)
{
  gst_depth_cuda_ask_for_context (self->element);
  g_autoptr (GstContext) offer = gst_element_get_context (self->element, "gst.cuda.context");

  if ((*context = gst_depth_cuda_take_context (offer, self->device_id)))
    return gst_depth_cuda_device (*context, failure);

  DkDevice *device = dk_device_cuda (MAX (self->device_id, 0), failure);
  if (device)
    *context = gst_depth_cuda_share_context (self->element, device);
  return device;
}

/* Opens the device that the applied properties ask for, unless it is open. */
static gboolean
open_device (GstDepthEngine *self, GError **error)
{
  g_autoptr (GstObject) context = nullptr;
  GstDepthBackend backend;
  DkError failure = {};

  if (self->device && self->backend == self->opened_backend &&
      self->device_id == self->opened_device_id)
    return TRUE;
  close_device (self);
  if (!wanted_backend (self, &backend, error))
    return FALSE;
  self->opened_backend = self->backend;
  self->opened_device_id = self->device_id;

  if (backend != GST_DEPTH_BACKEND_CPU) {
    DkDevice *gpu = open_gpu (self, &context, &failure);

    if (gpu)
      return use_device (self, gpu, g_steal_pointer (&context), error);
    if (backend == GST_DEPTH_BACKEND_CUDA || failure.status != DK_ERROR_NO_DEVICE) {
      gst_depth_check_device (&failure, error);
      return gst_depth_fail_in (error, "can't use CUDA (backend=cpu does without): ");
    }
    GST_INFO_OBJECT (self->element, "no GPU: %s", failure.message);
  }
  return use_device (self, dk_device_cpu (), nullptr, error);
}

gboolean
gst_depth_engine_adopt_context (GstDepthEngine *self, GstBuffer *buffer, GError **error)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) ? gst_buffer_peek_memory (buffer, 0) : nullptr;
  GstObject *context = gst_depth_cuda_memory_context (memory);
  DkError failure = {};

  if (!context || self->n_begun > 0 || !dk_device_info (self->device)->is_cuda ||
      gst_depth_cuda_memory_is_on (memory, self->device))
    return TRUE;

  DkDevice *device = gst_depth_cuda_device (context, &failure);
  if (!device)
    return gst_depth_check_device (&failure, error);
  if (self->device_id >= 0 && dk_device_info (device)->ordinal != self->device_id) {
    dk_device_unref (device);
    return TRUE;
  }

  g_autoptr (GstCaps) caps = g_steal_pointer (&self->output_caps);
  GstDepthPool *pool = g_steal_pointer (&self->app_pool);
  close_device (self);
  self->app_pool = pool;
  return use_device (self, device, gst_object_ref (context), error) &&
         gst_depth_engine_set_output_caps (self, caps);
}

GstStateChangeReturn
gst_depth_engine_change_state (GstDepthEngine *self, GstStateChange transition,
                               gpointer parent_class,
                               gboolean (*configure) (gpointer element, GError **error),
                               void (*stop) (gpointer element))
{
  GstStateChangeReturn result = GST_STATE_CHANGE_FAILURE;
  gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED, changed;
  g_autoptr (GError) error = nullptr;

  /* Decoders look for a context on their way to READY, so ours has to be there by then. A property
   * that is wrong may still be mended in that state. */
  if (transition == GST_STATE_CHANGE_NULL_TO_READY) {
    gst_depth_properties_apply (self->element, &changed, nullptr);
    open_device (self, &error);
  } else if (starts && gst_depth_properties_apply (self->element, &changed, &error) &&
             open_device (self, &error) && configure (self->element, &error)) {
    gst_depth_engine_reset_stats (self);
  }

  if (error)
    gst_depth_post_error (self->element, error);
  else
    result = GST_ELEMENT_CLASS (parent_class)->change_state (self->element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE)) {
    stop_streaming (self);
    stop (self->element);
  } else if (transition == GST_STATE_CHANGE_READY_TO_NULL) {
    close_device (self);
  }
  return result;
}
