/* Gives a job's operator memory to write to, and makes a buffer of it in the negotiated form. */
#include "common/frame/safetensors.h"
#include "common/memory/cudainterop.h"
#include "common/util/log.h"
#include "job.h"

/* Timing a frame costs a little, so only one in so many is timed, unless each is reported. */
constexpr guint TIMED_EVERY = 16;
/* The first frame allocates, which says little about the rest, so timing starts with the second. */
constexpr guint FIRST_TIMED = 2;

static void
start_clock (GstDepthJob *job)
{
  GstDepthDeviceContext *context = job->context;

  if (context->post_messages || context->in_flight.n_begun % TIMED_EVERY == FIRST_TIMED)
    job->output.in_flight->started = dk_stream_fence (job->stream, TRUE);
}

/* Returns whether the operator writes straight into the plain file, after room for its header. */
static gboolean
writes_in_place (GstDepthJob *job)
{
  return job->output.port->form == GST_DEPTH_FORM_PLAIN &&
         (!job->stream->is_cuda || job->stream->crosses_bus);
}

static GstMemory *
own_memory (GstDepthJob *job, gsize size, GError **error)
{
  if (!job->stream->crosses_bus)
    return gst_depth_device_context_acquire (job->context, &job->output.port->resident,
                                             DK_MEMORY_DEVICE, size, error);

  /* The host will write the header, so the last reader must be done. */
  GstMemory *pinned = gst_depth_device_context_acquire (job->context, &job->output.port->pinned,
                                                        DK_MEMORY_PINNED, size, error);
  if (pinned)
    gst_depth_memory_make_idle (pinned);
  return pinned;
}

/* Takes @memory, which may be null, and whose first @size bytes are in one piece. */
static guint8 *
write_resident (GstDepthJob *job, GstMemory *memory, gsize size)
{
  gsize left_to_host =
      job->stream->crosses_bus ? GST_DEPTH_COUNTERS_BYTES + job->output.header_room : 0;

  if (!(job->output.written = memory))
    return nullptr;

  gst_depth_memory_begin_write (memory, job->stream);
  dk_poison (job->stream, gst_depth_memory_data (memory) + left_to_host, size - left_to_host);
  start_clock (job);
  return gst_depth_memory_data (memory);
}

/* Returns memory that has *@size bytes and then the arrays, in the order of a plain frame. */
static GstMemory *
own_memory_for_frame (GstDepthJob *job, const GstDepthFrame *frame, gsize *size, gsize *offsets,
                      GError **error)
{
  guint order[GST_DEPTH_MAX_ARRAYS];

  gst_depth_safetensors_order (frame, order);
  for (guint i = 0; i < frame->n_arrays; i++) {
    offsets[order[i]] = *size;
    *size += gst_depth_array_padded_bytes (&frame->arrays[order[i]]);
  }
  return own_memory (job, *size, error);
}

static GstMemory *
app_memory_for_frame (GstDepthJob *job, const GstDepthFrame *frame, gsize prefix, gsize *offsets,
                      GError **error)
{
  GstDepthOutputPort *port = job->output.port;
  GstDepthAppRequest request = { .src_pad = port->pad,
                                 .device = job->context->device,
                                 .prefix = prefix,
                                 .arrays = frame->arrays,
                                 .n_arrays = frame->n_arrays };

  return GST_DEPTH_APP_ALLOCATOR_GET_IFACE (port->app_allocator)
      ->acquire (port->app_allocator, &request, offsets, error);
}

gboolean
gst_depth_job_write_frame (GstDepthJob *job, GstDepthFrame *frame, GError **error)
{
  gsize offsets[GST_DEPTH_MAX_ARRAYS];
  GstMemory *memory = nullptr;

  if (!gst_depth_frame_validate (frame, error))
    return FALSE;
  job->output.header_room = writes_in_place (job) ? gst_depth_safetensors_header_bound (frame) : 0;
  gsize size = GST_DEPTH_COUNTERS_BYTES + job->output.header_room;
  if (job->output.port->app_allocator)
    memory = app_memory_for_frame (job, frame, size, offsets, error);
  /* A frame that gets none because the pad is flushing goes nowhere, so any memory will do. */
  if (!memory && !*error)
    memory = own_memory_for_frame (job, frame, &size, offsets, error);

  guint8 *base = write_resident (job, memory, size);
  if (!base)
    return FALSE;
  frame->counters = (guint32 *) base;
  gst_depth_frame_copy (&job->output.frame, frame);
  for (guint i = 0; i < frame->n_arrays; i++) {
    job->output.frame.arrays[i].data = GSIZE_TO_POINTER (GPOINTER_TO_SIZE (base) + offsets[i]);
    frame->arrays[i].data = gst_depth_memory_at (memory, offsets[i]);
  }

  job->counters.device = frame->counters;
  job->output.in_flight->n_named = frame->n_counters;
  memcpy (job->output.in_flight->counter_names, frame->counter_names, sizeof frame->counter_names);
  job->output.is_frame = TRUE;
  return TRUE;
}

gboolean
gst_depth_job_write_frame_from_host (GstDepthJob *job, GstDepthFrame *frame, GError **error)
{
  DkLayout layout = {};

  if (!job->stream->is_cuda)
    return gst_depth_job_write_frame (job, frame, error);
  if (!gst_depth_frame_validate (frame, error))
    return FALSE;

  for (guint i = 0; i < frame->n_arrays; i++)
    dk_layout_take (&layout, gst_depth_array_bytes (&frame->arrays[i]));
  if (!(job->output.staging = layout.memory = g_try_malloc (layout.size + 1)))
    return gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT, "no room for %zu bytes of points",
                           layout.size);
  layout.size = 0;
  for (guint i = 0; i < frame->n_arrays; i++)
    frame->arrays[i].data = dk_layout_take (&layout, gst_depth_array_bytes (&frame->arrays[i]));
  gst_depth_frame_copy (&job->output.staged, frame);
  return TRUE;
}

/* Nothing else would write what pads the rows. */
static void
begin_image (GstDepthJob *job, const GstVideoInfo *layout, guint8 *memory, DkImage *image)
{
  guint8 *plane = memory + layout->offset[0];

  gst_depth_image_init (image, layout, plane, layout->stride[0]);
  if (image->stride != (gsize) image->width * image->pixel_stride)
    dk_fill (job->stream, plane, 0, image->stride * image->height);
}

static gboolean
write_cuda_memory (GstDepthJob *job, DkImage *image, GError **error)
{
  GstDepthOutput *output = &job->output;
  const GstVideoInfo *layout = nullptr;

  if ((output->buffer = gst_depth_output_port_acquire_cuda_buffer (output->port)))
    layout = gst_depth_cuda_memory_map (gst_buffer_peek_memory (output->buffer, 0), GST_MAP_WRITE,
                                        job->stream, &output->cuda_map);
  if (!layout)
    return gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT,
                           "can't allocate CUDA memory for a picture");

  start_clock (job);
  begin_image (job, layout, output->cuda_map.data, image);
  return TRUE;
}

gboolean
gst_depth_job_write_image (GstDepthJob *job, DkImage *image, GError **error)
{
  const GstVideoInfo *video = &job->output.port->video;

  if ((guint64) video->width * video->height > DK_MAX_ROWS)
    return gst_depth_fail_setting (error, "a picture of %dx%d is too large: the most is %u pixels",
                                   video->width, video->height, DK_MAX_ROWS);
  if (job->output.port->form == GST_DEPTH_FORM_CUDA_MEMORY)
    return write_cuda_memory (job, image, error);

  guint8 *plane = write_resident (job, own_memory (job, video->size, error), video->size);
  if (plane)
    begin_image (job, video, plane, image);
  return plane != nullptr;
}

gboolean
gst_depth_job_pass_frame (GstDepthJob *job, GstBuffer *input, const GstDepthFrame *frame,
                          GError **error)
{
  if (!job->output.port->app_allocator && (gst_depth_buffer_get_frame (input) != nullptr) ==
                                              (job->output.port->form == GST_DEPTH_FORM_RESIDENT)) {
    start_clock (job);
    job->output.buffer = gst_buffer_copy (input);
    return TRUE;
  }
  return gst_depth_job_copy_frame (job, frame, error);
}

gboolean
gst_depth_job_copy_frame (GstDepthJob *job, const GstDepthFrame *frame, GError **error)
{
  g_auto (GstDepthFrame) copy;

  gst_depth_frame_copy (&copy, frame);
  if (!gst_depth_job_write_frame (job, &copy, error))
    return FALSE;
  GST_DEPTH_LOG_COPY (job->output.port->pad, "copying %u arrays into the output's memory",
                      frame->n_arrays);
  for (guint i = 0; i < frame->n_arrays; i++)
    dk_copy (job->stream, copy.arrays[i].data, frame->arrays[i].data,
             gst_depth_array_bytes (&frame->arrays[i]));
  return TRUE;
}

void
gst_depth_job_write_buffer (GstDepthJob *job, GstBuffer *buffer)
{
  job->output.buffer = buffer;
}

/* Copies from the written memory into pinned memory, after a @header. Whoever maps the result waits
 * for it; until then the copy overlaps with the next frame. */
static GstMemory *
download (GstDepthJob *job, const GString *header, const GstDepthArray *const *arrays, guint n,
          GError **error)
{
  DkStream *stream = gst_depth_device_context_stream (job->context, &job->context->download);
  gsize size = header ? header->len : 0, at = size;

  for (guint i = 0; i < n; i++)
    size += gst_depth_array_bytes (arrays[i]);
  GstMemory *memory = gst_depth_device_context_acquire (job->context, &job->output.port->pinned,
                                                        DK_MEMORY_PINNED, size, error);
  if (!memory)
    return nullptr;

  GST_DEPTH_LOG_COPY (job->output.port->pad, "downloading %zu bytes for the plain form", size);
  guint8 *to = gst_depth_memory_data (memory);
  if (header) {
    /* This waits only if nobody mapped this block's last frame, and that is still on its way. */
    gst_depth_memory_make_idle (memory);
    memcpy (to, header->str, header->len);
  }
  gst_depth_memory_begin_read (job->output.written, stream);
  gst_depth_memory_begin_write (memory, stream);
  for (guint i = 0; i < n; at += gst_depth_array_bytes (arrays[i++]))
    dk_copy (stream, to + at, arrays[i]->data, gst_depth_array_bytes (arrays[i]));

  dk_fence_clear (&job->output.in_flight->finished);
  job->output.in_flight->finished = dk_stream_fence (stream, FALSE);
  gst_depth_memory_end_read (job->output.written, job->output.in_flight->finished);
  gst_depth_memory_end_write (memory, job->output.in_flight->finished);
  return memory;
}

/* Closes the gaps between the arrays, and puts the header before them. */
static GstMemory *
compact_in_place (GstDepthJob *job, const GString *header, const GstDepthArray *const *arrays,
                  guint n)
{
  guint8 *base = gst_depth_memory_data (job->output.written);
  guint8 *end = base + GST_DEPTH_COUNTERS_BYTES + job->output.header_room,
         *start = end - header->len;

  g_assert (header->len <= job->output.header_room);
  memcpy (start, header->str, header->len);
  for (guint i = 0; i < n; end += gst_depth_array_bytes (arrays[i++]))
    if (arrays[i]->data != end)
      memmove (end, arrays[i]->data, gst_depth_array_bytes (arrays[i]));
  gst_memory_resize (job->output.written, start - base, end - start);
  return g_steal_pointer (&job->output.written);
}

static GstMemory *
make_plain_frame (GstDepthJob *job, GError **error)
{
  GstDepthFrame *frame = &job->output.frame;
  const GstDepthArray *arrays[GST_DEPTH_MAX_ARRAYS];
  guint order[GST_DEPTH_MAX_ARRAYS];
  DkError failure = {};

  /* The header holds the counts, so the host has to wait for them. */
  if (frame->n_counters > 0 && !dk_fence_wait (job->output.in_flight->computed, &failure)) {
    gst_depth_check_device (&failure, error);
    return nullptr;
  }
  gst_depth_frame_trim (frame, job->output.in_flight->counts);
  gst_depth_safetensors_order (frame, order);
  for (guint i = 0; i < frame->n_arrays; i++)
    arrays[i] = &frame->arrays[order[i]];

  g_autoptr (GString) header = gst_depth_safetensors_header (frame, job->output.in_flight->counts,
                                                             job->output.pts, job->output.duration);
  return writes_in_place (job) ? compact_in_place (job, header, arrays, frame->n_arrays)
                               : download (job, header, arrays, frame->n_arrays, error);
}

static GstMemory *
download_picture (GstDepthJob *job, GError **error)
{
  const GstDepthArray bytes = { .type = DK_U8,
                                .n_dims = 1,
                                .shape = { job->output.written->size },
                                .data = gst_depth_memory_data (job->output.written) };

  return download (job, nullptr, (const GstDepthArray *[]){ &bytes }, 1, error);
}

static void
set_extents (GstMemory *memory, const GstDepthFrame *frame)
{
  GstDepthExtent extents[1 + GST_DEPTH_MAX_ARRAYS];

  extents[0] = (GstDepthExtent){ 0, frame->n_counters * sizeof (guint32) };
  for (guint i = 0; i < frame->n_arrays; i++) {
    const GstDepthArray *array = &frame->arrays[i];
    GstDepthExtent *extent = &extents[1 + i];

    *extent = (GstDepthExtent){ (guintptr) array->data - (guintptr) frame->counters,
                                gst_depth_array_bytes (array) };
    if (array->counter != GST_DEPTH_UNCOUNTED && extent->size > 0) {
      extent->row_bytes = extent->size / array->shape[array->counted_dim];
      extent->count_offset = array->counter * sizeof (guint32);
    }
  }
  gst_depth_memory_set_extents (memory, extents, 1 + frame->n_arrays);
}

GstBuffer *
gst_depth_output_to_buffer (GstDepthJob *job, GError **error)
{
  gboolean plain = job->output.port->form == GST_DEPTH_FORM_PLAIN;

  if (job->output.buffer)
    return g_steal_pointer (&job->output.buffer);

  GstMemory *memory = plain && job->output.is_frame   ? make_plain_frame (job, error)
                      : plain && job->stream->is_cuda ? download_picture (job, error)
                                                      : g_steal_pointer (&job->output.written);
  if (!memory)
    return nullptr;

  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  if (job->output.is_frame && !plain) {
    gst_depth_buffer_set_frame (buffer, &job->output.frame);
    set_extents (memory, &job->output.frame);
    if (job->output.frame.n_counters > 0)
      job->output.in_flight->lent = gst_depth_counts_lend (memory, job->output.in_flight->counts);
  }
  return buffer;
}
