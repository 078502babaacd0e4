/* A frame's life: from its beginning, through flight, into the statistics. */
#include "job.h"

#include <gobject/gvaluecollector.h>

/* Timing a frame costs a little, so unless every frame is reported only one in so many is timed. */
#define TIMED_EVERY 16

static void
unmap (gpointer data)
{
  GstDepthMapping *mapping = data;

  if (mapping->on_device)
    gst_memory_unmap (mapping->map.memory, &mapping->map);
  else
    gst_buffer_unmap (mapping->buffer, &mapping->map);
  gst_buffer_unref (mapping->buffer);
}

GstDepthJob *
gst_depth_job_new (GstDepthEngine *engine)
{
  GstDepthJob *job = g_new0 (GstDepthJob, 1);

  job->engine = engine;
  job->read = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_memory_unref);
  job->mapped = g_array_new (FALSE, FALSE, sizeof (GstDepthMapping));
  g_array_set_clear_func (job->mapped, unmap);
  return job;
}

void
gst_depth_job_free (GstDepthJob *job)
{
  g_ptr_array_unref (job->read);
  g_array_unref (job->mapped);
  g_free (job);
}

DkStream *
gst_depth_job_stream (GstDepthJob *job, DkStream *stream)
{
  if (!stream->device)
    dk_stream_init (stream, job->engine->device);
  return stream;
}

GstMemory *
gst_depth_job_acquire (GstDepthJob *job, GstDepthAllocator **pool, DkMemoryKind kind, gsize size,
                       GError **error)
{
  if (!*pool)
    *pool = gst_depth_allocator_new (job->engine->device, kind,
                                     kind == DK_MEMORY_PINNED ? GST_DEPTH_FRAMES_IN_FLIGHT : 2);
  return gst_depth_allocator_acquire (*pool, size, error);
}

void
gst_depth_job_stream_through (GstDepthJob *job)
{
  job->stream->crosses_bus =
      job->stream->is_cuda && job->engine->output_form == GST_DEPTH_FORM_PLAIN;
}

void
gst_depth_job_set_notes (GstDepthJob *job, GstStructure *notes)
{
  job->flight->notes = notes;
}

void
gst_depth_job_set_pose (GstDepthJob *job, const gdouble world_from_camera[16])
{
  job->pose = world_from_camera;
}

void
gst_depth_structure_append (GstStructure *structure, const gchar *field, GType type, ...)
{
  GValue item = G_VALUE_INIT, array = G_VALUE_INIT;
  g_autofree gchar *problem = nullptr;
  va_list args;

  va_start (args, type);
  G_VALUE_COLLECT_INIT (&item, type, args, 0, &problem);
  va_end (args);
  if (!gst_structure_has_field (structure, field))
    gst_structure_take_value (structure, field, g_value_init (&array, GST_TYPE_ARRAY));
  gst_value_array_append_and_take_value ((GValue *) gst_structure_get_value (structure, field),
                                         &item);
}

void
gst_depth_structure_merge (GstStructure *into, const GstStructure *from)
{
  for (gint i = 0; i < gst_structure_n_fields (from); i++) {
    const gchar *name = gst_structure_nth_field_name (from, i);

    gst_structure_set_value (into, name, gst_structure_get_value (from, name));
  }
}

static void
add_to_total (GstStructure *stats, const gchar *name, guint64 count)
{
  guint64 total = 0;

  gst_structure_get_uint64 (stats, name, &total);
  gst_structure_set (stats, name, G_TYPE_UINT64, total + count, nullptr);
}

/* Of a finished frame, under the lock. */
static void
record (GstDepthEngine *engine, const GstDepthFlight *flight)
{
  GstStructure *stats = engine->stats;

  add_to_total (stats, "frames", 1);
  gst_structure_set (stats, "timestamp", G_TYPE_UINT64, flight->pts, nullptr);
  if (flight->started || !flight->computed)
    gst_structure_set (stats, "frame-time", G_TYPE_UINT64,
                       flight->started ? dk_fence_elapsed_ns (flight->started, flight->computed)
                                       : flight->host_time,
                       nullptr);

  for (guint i = 0; i < flight->n_named; i++) {
    const gchar *name = flight->counter_names[i];

    gst_structure_set (stats, name, G_TYPE_UINT, flight->counts[i], nullptr);
    if (g_str_has_prefix (name, "dropped-")) {
      gchar total_name[GST_DEPTH_MAX_NAME];

      g_snprintf (total_name, sizeof total_name, "total-%s", name);
      add_to_total (stats, total_name, flight->counts[i]);
      if (flight->counts[i] > 0 && !engine->first_drop)
        engine->first_drop = g_strdup_printf ("%s=%u", name, flight->counts[i]);
    }
  }
  if (flight->notes)
    engine->report (engine->element, flight->notes, flight->counts, stats);
}

static void
forget (GstDepthFlight *flight)
{
  dk_fence_clear (&flight->started);
  dk_fence_clear (&flight->computed);
  dk_fence_clear (&flight->finished);
  gst_depth_counts_recall (&flight->lent);
  gst_clear_structure (&flight->notes);
  flight->n_named = 0;
  flight->pending = FALSE;
}

/* Records, oldest first, the frames that have been computed. Under the lock. */
static void
record_computed (GstDepthEngine *engine)
{
  for (guint age = GST_DEPTH_FRAMES_IN_FLIGHT; age > 0; age--) {
    GstDepthFlight *flight = &engine->flights[(engine->n_begun + GST_DEPTH_FRAMES_IN_FLIGHT - age) %
                                              GST_DEPTH_FRAMES_IN_FLIGHT];

    if (flight->pending && !dk_fence_passed (flight->computed))
      return;
    if (flight->pending)
      record (engine, flight);
    flight->pending = FALSE;
  }
}

/* Waits for a frame, which must be the oldest, and frees its place. */
static gboolean
land (GstDepthEngine *engine, GstDepthFlight *flight, GError **error)
{
  DkError failure = {};
  gboolean ok = dk_fence_throttle (flight->finished, &failure);

  g_mutex_lock (&engine->lock);
  if (flight->pending && ok)
    record (engine, flight);
  forget (flight);
  gboolean warn = engine->first_drop && !engine->warned_of_drops;
  engine->warned_of_drops |= warn;
  g_mutex_unlock (&engine->lock);

  if (warn)
    GST_ELEMENT_WARNING (
        engine->element, STREAM, FAILED,
        ("A frame was over a limit (%s). The stats property counts what is dropped",
         engine->first_drop),
        (nullptr));
  return gst_depth_check_device (&failure, error);
}

gboolean
gst_depth_engine_drain (GstDepthEngine *engine, GError **error)
{
  gboolean ok = TRUE;

  for (guint i = 0; i < GST_DEPTH_FRAMES_IN_FLIGHT; i++)
    ok = land (engine, &engine->flights[(engine->n_begun + i) % GST_DEPTH_FRAMES_IN_FLIGHT],
               ok ? error : nullptr) &&
         ok;
  return ok;
}

void
gst_depth_engine_land_all (GstDepthEngine *engine)
{
  gst_depth_engine_drain (engine, nullptr);
  g_array_set_size (engine->job->mapped, 0);
  g_clear_pointer (&engine->first_drop, g_free);
}

GstStructure *
gst_depth_engine_get_stats (GstDepthEngine *engine)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&engine->lock);

  record_computed (engine);
  GstStructure *stats = gst_structure_copy (engine->stats);
  if (engine->device) {
    const DkDeviceInfo *info = dk_device_info (engine->device);

    gst_structure_set (stats, "backend", G_TYPE_STRING, info->is_cuda ? "cuda" : "cpu", "device",
                       G_TYPE_STRING, info->description, nullptr);
  }
  return stats;
}

void
gst_depth_engine_reset_stats (GstDepthEngine *engine)
{
  g_mutex_lock (&engine->lock);
  gst_structure_remove_all_fields (engine->stats);
  add_to_total (engine->stats, "frames", 0);
  engine->n_begun = 0;
  engine->warned_of_drops = FALSE;
  g_mutex_unlock (&engine->lock);
}

static gboolean
give_back_borrowed (GstDepthJob *job, GError **error)
{
  DkError failure = {};

  if (job->mapped->len > 0)
    dk_fence_wait (job->flight->computed, &failure);
  g_array_set_size (job->mapped, 0);
  return gst_depth_check_device (&failure, error);
}

GstDepthJob *
gst_depth_job_begin (GstDepthEngine *engine, GError **error)
{
  GstDepthFlight *flight = &engine->flights[engine->n_begun % GST_DEPTH_FRAMES_IN_FLIGHT];
  GstDepthJob *job = engine->job;

  /* A push that failed was not settled. */
  if (!give_back_borrowed (job, error) || !land (engine, flight, error))
    return nullptr;

  g_mutex_lock (&engine->lock);
  engine->n_begun++;
  g_mutex_unlock (&engine->lock);
  job->flight = flight;
  job->pose = nullptr;
  job->counters = (DkCounters){ nullptr, flight->counts };
  job->stream = gst_depth_job_stream (job, &engine->compute);
  flight->host_time = gst_util_get_timestamp ();
  return job;
}

void
gst_depth_job_start_clock (GstDepthJob *job)
{
  GstDepthEngine *engine = job->engine;

  if (engine->post_messages || engine->n_begun % TIMED_EVERY == 2)
    job->flight->started = dk_stream_fence (job->stream, TRUE);
}

static gboolean
check_streams (GstDepthEngine *engine, GError **error)
{
  return gst_depth_check_device (&engine->upload.error, error) &&
         gst_depth_check_device (&engine->compute.error, error) &&
         gst_depth_check_device (&engine->download.error, error);
}

GstBuffer *
gst_depth_job_finish (GstDepthJob *job, GstClockTime pts, GstClockTime duration, GError **error)
{
  GstDepthEngine *engine = job->engine;
  GstDepthFlight *flight = job->flight;
  GstBuffer *output = nullptr;

  if (job->staging && !*error)
    gst_depth_job_copy_frame (job, &job->staged, error);
  g_clear_pointer (&job->staging, g_free);
  gst_depth_frame_clear (&job->staged);
  flight->computed = dk_stream_fence (job->stream, flight->started != nullptr);
  flight->finished = dk_fence_ref (flight->computed);
  flight->host_time = gst_util_get_timestamp () - flight->host_time;
  flight->pts = pts;
  for (guint i = 0; i < job->read->len; i++)
    gst_depth_memory_end_read (job->read->pdata[i], flight->computed);
  g_ptr_array_set_size (job->read, 0);
  if (job->written)
    gst_depth_memory_end_write (job->written, flight->computed);

  if (!*error && check_streams (engine, error))
    output = gst_depth_job_make_output (job, pts, duration, error);
  /* Nothing may be left mapped in what is handed on. */
  if (output && (engine->output_form == GST_DEPTH_FORM_CUDA_MEMORY || !job->stream->is_cuda) &&
      !give_back_borrowed (job, error))
    gst_clear_buffer (&output);
  if (output && !check_streams (engine, error))
    gst_clear_buffer (&output);

  g_clear_pointer (&job->written, gst_memory_unref);
  gst_clear_buffer (&job->output);
  gst_depth_frame_clear (&job->frame);
  job->writes_frame = job->stream->crosses_bus = FALSE;
  if (output) {
    GST_BUFFER_PTS (output) = pts;
    GST_BUFFER_DURATION (output) = duration;
    if (job->pose)
      gst_depth_buffer_add_pose (output, job->pose);
    g_mutex_lock (&engine->lock);
    flight->pending = TRUE;
    g_mutex_unlock (&engine->lock);
  }
  return output;
}

gboolean
gst_depth_job_settle (GstDepthJob *job, GError **error)
{
  GstDepthEngine *engine = job->engine;

  if (!give_back_borrowed (job, error))
    return FALSE;
  /* What is finished needn't wait for its place to be wanted. */
  if (!engine->post_messages && job->stream->is_cuda)
    return TRUE;
  if (!gst_depth_engine_drain (engine, error))
    return FALSE;
  if (engine->post_messages)
    gst_element_post_message (engine->element,
                              gst_message_new_element (GST_OBJECT (engine->element),
                                                       gst_depth_engine_get_stats (engine)));
  return TRUE;
}
