#include "devicecontext.h"
#include "common/memory/cudainterop.h"
#include "common/util/error.h"
#include "common/util/log.h"
#include "common/util/properties.h"

#define GST_CAT_DEFAULT gst_depth_debug

/* The device's last writer and its next one each have a block, so that neither waits. */
constexpr guint DEVICE_BLOCKS_IN_TURN = 2;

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
  return gst_depth_device_context_get_stats (element_field);
}

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstDepthDeviceContext, __VA_ARGS__)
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
static_assert (G_STRUCT_OFFSET (GstDepthDeviceContext, element) == 0);

void
gst_depth_device_context_class_init (gpointer klass, gsize offset)
{
  gst_depth_log_init ();
  gst_depth_properties_install (klass, properties, offset);
}

void
gst_depth_device_context_init (GstDepthDeviceContext *self, GstElement *element,
                               GstDepthReportFunc report)
{
  self->element = element;
  g_mutex_init (&self->lock);
  gst_depth_in_flight_init (&self->in_flight, element, report);
}

void
gst_depth_device_context_finalize (GstDepthDeviceContext *self)
{
  gst_depth_device_context_close (self);
  gst_depth_in_flight_finalize (&self->in_flight);
  g_mutex_clear (&self->lock);
}

void
gst_depth_device_context_stop (GstDepthDeviceContext *self)
{
  gst_depth_in_flight_retire_all (&self->in_flight, nullptr);
  dk_stream_clear (&self->upload);
  dk_stream_clear (&self->compute);
  dk_stream_clear (&self->download);
}

void
gst_depth_device_context_close (GstDepthDeviceContext *self)
{
  if (!self->device)
    return;

  gst_depth_device_context_stop (self);
  gst_depth_in_flight_close (&self->in_flight, self->device);
  g_mutex_lock (&self->lock);
  g_clear_pointer (&self->device, dk_device_unref);
  gst_clear_object (&self->cuda_context);
  g_mutex_unlock (&self->lock);
}

gboolean
gst_depth_device_context_move (GstDepthDeviceContext *self, DkDevice *device,
                               GstObject *cuda_context, GError **error)
{
  guint32 *counters = gst_depth_in_flight_new_counters (device, error);

  if (!counters)
    return FALSE;
  self->has_moved = self->device != nullptr;
  gst_depth_device_context_close (self);
  gst_depth_in_flight_open (&self->in_flight, counters);

  g_mutex_lock (&self->lock);
  self->device = dk_device_ref (device);
  gst_object_replace (&self->cuda_context, cuda_context);
  g_mutex_unlock (&self->lock);
  GST_INFO_OBJECT (self->element, "computing on %s", dk_device_info (device)->description);
  return TRUE;
}

static gboolean
wanted_backend (GstDepthDeviceContext *self, GstDepthBackend *backend, GError **error)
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
open_gpu (GstDepthDeviceContext *self, GstObject **context, DkError *failure)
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

gboolean
gst_depth_device_context_open (GstDepthDeviceContext *self, GError **error)
{
  g_autoptr (GstObject) cuda_context = nullptr;
  g_autoptr (DkDevice) device = nullptr;
  GstDepthBackend backend;
  DkError failure = {};

  if (self->device && !self->has_moved && self->backend == self->opened_backend &&
      self->device_id == self->opened_device_id)
    return TRUE;
  gst_depth_device_context_close (self);
  if (!wanted_backend (self, &backend, error))
    return FALSE;
  if (!dk_check_environment (&failure))
    return gst_depth_fail_setting (error, "%s", failure.message);
  self->opened_backend = self->backend;
  self->opened_device_id = self->device_id;

  if (backend != GST_DEPTH_BACKEND_CPU && !(device = open_gpu (self, &cuda_context, &failure))) {
    if (backend == GST_DEPTH_BACKEND_CUDA || failure.status != DK_ERROR_NO_DEVICE) {
      gst_depth_check_device (&failure, error);
      return gst_depth_fail_in (error, "can't use CUDA (backend=cpu does without): ");
    }
    GST_INFO_OBJECT (self->element, "no GPU: %s", failure.message);
    gst_clear_object (&cuda_context);
  }
  if (!device)
    device = dk_device_cpu ();
  return gst_depth_device_context_move (self, device, cuda_context, error);
}

DkStream *
gst_depth_device_context_stream (GstDepthDeviceContext *self, DkStream *stream)
{
  if (!stream->device)
    dk_stream_init (stream, self->device);
  return stream;
}

GstMemory *
gst_depth_device_context_acquire (GstDepthDeviceContext *self, GstDepthAllocator **pool,
                                  DkMemoryKind kind, gsize size, GError **error)
{
  if (!*pool)
    *pool = gst_depth_allocator_new (self->device, kind,
                                     kind == DK_MEMORY_PINNED ? GST_DEPTH_FRAMES_IN_FLIGHT
                                                              : DEVICE_BLOCKS_IN_TURN);
  return gst_depth_allocator_acquire (*pool, size, error);
}

gboolean
gst_depth_device_context_check (const GstDepthDeviceContext *self, GError **error)
{
  return gst_depth_check_device (&self->upload.error, error) &&
         gst_depth_check_device (&self->compute.error, error) &&
         gst_depth_check_device (&self->download.error, error);
}

GstStructure *
gst_depth_device_context_get_stats (GstDepthDeviceContext *self)
{
  GstStructure *stats = gst_depth_in_flight_get_stats (&self->in_flight);
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (self->device) {
    const DkDeviceInfo *info = dk_device_info (self->device);

    gst_structure_set (stats, "backend", G_TYPE_STRING, info->is_cuda ? "cuda" : "cpu", "device",
                       G_TYPE_STRING, info->description, nullptr);
  }
  return stats;
}

gboolean
gst_depth_device_context_answer_query (GstDepthDeviceContext *self, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT)
    return FALSE;

  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  return gst_depth_cuda_answer_query (self->element, query, self->cuda_context);
}
