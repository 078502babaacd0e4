/* The course of a job, from its beginning through its outputs to its retirement. */
#include "job.h"
#include "common/camera/streamcamera.h"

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

void
gst_depth_job_init (GstDepthJob *job, GstDepthOutputPort *default_port, GstDepthDeliverFunc deliver,
                    gpointer deliver_data)
{
  job->context = default_port->context;
  job->default_port = default_port;
  job->deliver = deliver;
  job->deliver_data = deliver_data;
  job->read = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_memory_unref);
  job->mapped = g_array_new (FALSE, FALSE, sizeof (GstDepthMapping));
  g_array_set_clear_func (job->mapped, unmap);
}

void
gst_depth_job_finalize (GstDepthJob *job)
{
  g_ptr_array_unref (job->read);
  g_array_unref (job->mapped);
}

void
gst_depth_job_stream_through (GstDepthJob *job)
{
  job->stream->crosses_bus = job->stream->is_cuda && job->output.port->form == GST_DEPTH_FORM_PLAIN;
}

void
gst_depth_job_set_port (GstDepthJob *job, GstDepthOutputPort *port)
{
  job->output.port = port;
}

void
gst_depth_job_set_times (GstDepthJob *job, GstClockTime pts, GstClockTime duration)
{
  job->output.pts = pts;
  job->output.duration = duration;
}

void
gst_depth_job_set_pose (GstDepthJob *job, const gdouble world_from_camera[16])
{
  job->output.pose = world_from_camera;
}

void
gst_depth_job_set_notes (GstDepthJob *job, GstStructure *notes)
{
  gst_clear_structure (&job->output.in_flight->notes);
  job->output.in_flight->notes = notes;
}

void
gst_depth_job_add_review (GstDepthJob *job, GstDepthReviewFunc func, gconstpointer facts,
                          gsize size)
{
  gst_depth_in_flight_add_review (job->output.in_flight, func, facts, size);
}

static gboolean
begin_output (GstDepthJob *job, GError **error)
{
  GstDepthOutput *output = &job->output;

  if (!(output->in_flight = gst_depth_in_flight_begin (&job->context->in_flight, error)))
    return FALSE;
  output->port = job->default_port;
  output->pose = nullptr;
  output->in_flight->host_time = gst_util_get_timestamp ();
  gst_depth_job_set_times (job, job->pts, job->duration);
  job->counters = (DkCounters){ .host = output->in_flight->counts };
  return TRUE;
}

gboolean
gst_depth_job_begin (GstDepthJob *job, GstClockTime pts, GstClockTime duration, GError **error)
{
  job->stream = gst_depth_device_context_stream (job->context, &job->context->compute);
  job->pts = pts;
  job->duration = duration;
  job->has_pushed = FALSE;
  return begin_output (job, error);
}

/* GStreamer's CUDA memory has no fences, so the host waits until the device is done with it. */
static gboolean
wait_for_device (GstDepthJob *job, GError **error)
{
  DkError failure = {};

  if (job->output.in_flight)
    dk_fence_wait (job->output.in_flight->computed, &failure);
  else if (!dk_stream_sync (job->stream))
    failure = job->stream->error;
  return gst_depth_check_device (&failure, error);
}

static gboolean
unmap_inputs (GstDepthJob *job, GError **error)
{
  gboolean ok = job->mapped->len == 0 || wait_for_device (job, error);

  g_array_set_size (job->mapped, 0);
  return ok;
}

static gboolean
unmap_output (GstDepthJob *job, GError **error)
{
  GstMapInfo *map = &job->output.cuda_map;

  if (!map->memory)
    return TRUE;
  gboolean ok = wait_for_device (job, error);
  gst_memory_unmap (map->memory, map);
  map->memory = nullptr;
  return ok;
}

/* Ends the output's work on the device, and returns its buffer if it @is_wanted and there is one.
 */
static GstBuffer *
end_output (GstDepthJob *job, gboolean is_wanted, GError **error)
{
  GstDepthOutput *output = &job->output;
  GstDepthInFlightFrame *frame = output->in_flight;
  GstBuffer *buffer = nullptr;

  if (is_wanted && output->staging)
    is_wanted = gst_depth_job_copy_frame (job, &output->staged, error);

  frame->computed = dk_stream_fence (job->stream, frame->started != nullptr);
  frame->finished = dk_fence_ref (frame->computed);
  frame->host_time = gst_util_get_timestamp () - frame->host_time;
  frame->pts = output->pts;
  for (guint i = 0; i < job->read->len; i++)
    gst_depth_memory_end_read (job->read->pdata[i], frame->computed);
  if (output->written)
    gst_depth_memory_end_write (output->written, frame->computed);

  /* A buffer may not be mapped when it is handed on. */
  gboolean unmapped = unmap_output (job, is_wanted ? error : nullptr);
  if (is_wanted && unmapped && gst_depth_device_context_check (job->context, error) &&
      (output->written || output->buffer))
    buffer = gst_depth_output_to_buffer (job, error);
  if (buffer && !gst_depth_device_context_check (job->context, error))
    gst_clear_buffer (&buffer);

  g_clear_pointer (&output->written, gst_memory_unref);
  gst_clear_buffer (&output->buffer);
  gst_depth_frame_clear (&output->frame);
  g_clear_pointer (&output->staging, g_free);
  gst_depth_frame_clear (&output->staged);
  output->is_frame = job->stream->crosses_bus = FALSE;
  if (buffer) {
    GST_BUFFER_PTS (buffer) = output->pts;
    GST_BUFFER_DURATION (buffer) = output->duration;
    if (output->pose)
      gst_depth_buffer_add_pose (buffer, output->pose);
    gst_depth_in_flight_submit (&job->context->in_flight, frame);
  }
  return buffer;
}

/* Posting the statistics of a frame takes a wait for it. On the CPU there is nothing to wait for,
 * so frames are retired at once, and any warning about them comes in time. */
static gboolean
retire_and_report (GstDepthJob *job, GError **error)
{
  GstDepthDeviceContext *context = job->context;

  if (!context->post_messages && job->stream->is_cuda)
    return TRUE;
  if (!gst_depth_in_flight_retire_all (&context->in_flight, error))
    return FALSE;
  if (context->post_messages)
    gst_element_post_message (
        context->element, gst_message_new_element (GST_OBJECT (context->element),
                                                   gst_depth_device_context_get_stats (context)));
  return TRUE;
}

gboolean
gst_depth_job_push (GstDepthJob *job, GError **error)
{
  GstBuffer *buffer = end_output (job, TRUE, error);

  job->output.in_flight = nullptr;
  job->has_pushed = TRUE;
  return buffer && job->deliver (job->deliver_data, job->output.port, buffer, error) &&
         retire_and_report (job, error) && begin_output (job, error);
}

GstBuffer *
gst_depth_job_end (GstDepthJob *job, gboolean succeeded, gboolean had_input, GError **error)
{
  GstBuffer *buffer = job->output.in_flight ? end_output (job, succeeded, error) : nullptr;

  job->counts_as_frame = buffer || (succeeded && !*error && had_input && !job->has_pushed);
  if (job->counts_as_frame && !buffer)
    gst_depth_in_flight_submit (&job->context->in_flight, job->output.in_flight);
  g_ptr_array_set_size (job->read, 0);
  /* On the CPU the inputs are done with, and an output that shares their memory must be free. */
  if (!job->stream->is_cuda)
    g_array_set_size (job->mapped, 0);
  return buffer;
}

gboolean
gst_depth_job_retire (GstDepthJob *job, GError **error)
{
  return unmap_inputs (job, error) && (!job->counts_as_frame || retire_and_report (job, error));
}
