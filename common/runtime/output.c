/* Gives a job's operator memory to write to, and makes a buffer of it in the negotiated form. */
#include "common/api/private.h"
#include "common/frame/safetensors.h"
#include "common/memory/cudainterop.h"
#include "job.h"

/* Whether the operator writes straight into the plain file, behind room for its header. */
static gboolean
writes_in_place (GstDepthJob *job)
{
  return job->engine->output_form == GST_DEPTH_FORM_PLAIN &&
         (!job->stream->is_cuda || job->stream->crosses_bus);
}

static GstMemory *
own_memory (GstDepthJob *job, gsize size, GError **error)
{
  if (!job->stream->crosses_bus)
    return gst_depth_job_acquire (job, &job->engine->resident, DK_MEMORY_DEVICE, size, error);

  /* The host will write the header. */
  GstMemory *pinned =
      gst_depth_job_acquire (job, &job->engine->plain, DK_MEMORY_PINNED, size, error);
  if (pinned)
    gst_depth_memory_make_idle (pinned);
  return pinned;
}

/* Takes @memory, which may be NULL, and whose first @size bytes are in one piece. */
static guint8 *
write_resident (GstDepthJob *job, GstMemory *memory, gsize size)
{
  gsize hosts = job->stream->crosses_bus ? GST_DEPTH_COUNTERS_BYTES + job->header_room : 0;

  if (!(job->written = memory))
    return nullptr;

  gst_depth_memory_begin_write (memory, job->stream);
  dk_poison (job->stream, gst_depth_memory_data (memory) + hosts, size - hosts);
  gst_depth_job_start_clock (job);
  return gst_depth_memory_data (memory);
}

static gboolean
writes_to_app_pool (GstDepthEngine *engine)
{
  return engine->app_pool && engine->output_form == GST_DEPTH_FORM_RESIDENT;
}

/* A frame that gets no slot because the pad is flushing goes nowhere, so any memory will do. */
static GstDepthSlot *
take_slot (GstDepthEngine *engine)
{
  if (!writes_to_app_pool (engine))
    return nullptr;

  g_autoptr (GstPad) src_pad = gst_element_get_static_pad (engine->element, "src");
  return gst_depth_pool_take (engine->app_pool, src_pad);
}

gboolean
gst_depth_job_write_frame (GstDepthJob *job, GstDepthFrame *frame, GError **error)
{
  guint order[GST_DEPTH_MAX_ARRAYS];
  gsize offsets[GST_DEPTH_MAX_ARRAYS];

  if (!gst_depth_frame_validate (frame, error))
    return FALSE;
  job->header_room = writes_in_place (job) ? gst_depth_safetensors_header_bound (frame) : 0;
  gsize size = GST_DEPTH_COUNTERS_BYTES + job->header_room;
  GstDepthSlot *slot = take_slot (job->engine);
  gst_depth_safetensors_order (frame, order);
  for (guint i = 0; i < frame->n_arrays; i++) {
    const GstDepthArray *array = &frame->arrays[order[i]];

    offsets[order[i]] = size;
    if (!slot || !gst_depth_slot_has (slot, array->name))
      size += DK_ROUND_UP (gst_depth_array_bytes (array), GST_DEPTH_ARRAY_ALIGNMENT);
  }

  GstMemory *memory =
      slot ? gst_depth_slot_to_memory (slot, job->engine->device, frame, size, offsets, error)
           : own_memory (job, size, error);
  guint8 *base = write_resident (job, memory, size);
  if (!base)
    return FALSE;
  frame->counters = (guint32 *) base;
  gst_depth_frame_copy (&job->frame, frame);
  for (guint i = 0; i < frame->n_arrays; i++) {
    job->frame.arrays[i].data = GSIZE_TO_POINTER (GPOINTER_TO_SIZE (base) + offsets[i]);
    frame->arrays[i].data = gst_depth_memory_at (memory, offsets[i]);
  }

  job->counters.device = frame->counters;
  job->flight->n_named = frame->n_counters;
  memcpy (job->flight->counter_names, frame->counter_names, sizeof frame->counter_names);
  job->writes_frame = TRUE;
  return TRUE;
}

gboolean
gst_depth_job_write_frame_from_host (GstDepthJob *job, GstDepthFrame *frame, GError **error)
{
  DkLayout layout = {};

  if (!job->stream->is_cuda)
    return gst_depth_job_write_frame (job, frame, error);

  for (guint i = 0; i < frame->n_arrays; i++)
    dk_layout_take (&layout, gst_depth_array_bytes (&frame->arrays[i]));
  if (!(job->staging = layout.memory = g_try_malloc (layout.size + 1)))
    return gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT, "no room for %zu bytes of points",
                           layout.size);
  layout.size = 0;
  for (guint i = 0; i < frame->n_arrays; i++)
    frame->arrays[i].data = dk_layout_take (&layout, gst_depth_array_bytes (&frame->arrays[i]));
  gst_depth_frame_copy (&job->staged, frame);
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
  GstDepthEngine *engine = job->engine;
  GstDepthMapping mapping = { .on_device = TRUE };
  const GstVideoInfo *layout = nullptr;

  if (!engine->cuda_pool)
    engine->cuda_pool = gst_depth_cuda_pool_new (engine->cuda_context, engine->output_caps,
                                                 engine->output_video.size);
  if (engine->cuda_pool &&
      gst_buffer_pool_acquire_buffer (engine->cuda_pool, &job->output, nullptr) == GST_FLOW_OK)
    layout = gst_depth_cuda_memory_map (gst_buffer_peek_memory (job->output, 0), GST_MAP_WRITE,
                                        job->stream, &mapping.map);
  if (!layout)
    return gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT,
                           "can't allocate CUDA memory for a picture");

  mapping.buffer = gst_buffer_ref (job->output);
  g_array_append_val (job->mapped, mapping);
  gst_depth_job_start_clock (job);
  begin_image (job, layout, mapping.map.data, image);
  return TRUE;
}

gboolean
gst_depth_job_write_image (GstDepthJob *job, DkImage *image, GError **error)
{
  const GstVideoInfo *video = &job->engine->output_video;

  if ((guint64) video->width * video->height > DK_MAX_ROWS)
    return gst_depth_fail_setting (error, "a picture of %dx%d is too large: the most is %u pixels",
                                   video->width, video->height, DK_MAX_ROWS);
  if (job->engine->output_form == GST_DEPTH_FORM_CUDA_MEMORY)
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
  if (!writes_to_app_pool (job->engine) &&
      (gst_depth_buffer_get_frame (input) != nullptr) ==
          (job->engine->output_form == GST_DEPTH_FORM_RESIDENT)) {
    gst_depth_job_start_clock (job);
    job->output = gst_buffer_copy (input);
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
  for (guint i = 0; i < frame->n_arrays; i++)
    dk_copy (job->stream, copy.arrays[i].data, frame->arrays[i].data,
             gst_depth_array_bytes (&frame->arrays[i]));
  return TRUE;
}

void
gst_depth_job_write_buffer (GstDepthJob *job, GstBuffer *buffer)
{
  job->output = buffer;
}

/* Copies from the written memory into pinned memory, after a @header. Whoever maps the result waits
 * for it; until then the copy overlaps with the next frame. */
static GstMemory *
download (GstDepthJob *job, const GString *header, const GstDepthArray *const *arrays, guint n,
          GError **error)
{
  DkStream *stream = gst_depth_job_stream (job, &job->engine->download);
  gsize size = header ? header->len : 0, at = size;

  for (guint i = 0; i < n; i++)
    size += gst_depth_array_bytes (arrays[i]);
  GstMemory *memory =
      gst_depth_job_acquire (job, &job->engine->plain, DK_MEMORY_PINNED, size, error);
  if (!memory)
    return nullptr;

  guint8 *to = gst_depth_memory_data (memory);
  if (header) {
    /* Waits only if nobody mapped this block's last frame, and that is still on its way. */
    gst_depth_memory_make_idle (memory);
    memcpy (to, header->str, header->len);
  }
  gst_depth_memory_begin_read (job->written, stream);
  gst_depth_memory_begin_write (memory, stream);
  for (guint i = 0; i < n; at += gst_depth_array_bytes (arrays[i++]))
    dk_copy (stream, to + at, arrays[i]->data, gst_depth_array_bytes (arrays[i]));

  dk_fence_clear (&job->flight->finished);
  job->flight->finished = dk_stream_fence (stream, FALSE);
  gst_depth_memory_end_read (job->written, job->flight->finished);
  gst_depth_memory_end_write (memory, job->flight->finished);
  return memory;
}

/* Closes the gaps between the arrays, and puts the header before them. */
static GstMemory *
compact_in_place (GstDepthJob *job, const GString *header, const GstDepthArray *const *arrays,
                  guint n)
{
  guint8 *base = gst_depth_memory_data (job->written);
  guint8 *end = base + GST_DEPTH_COUNTERS_BYTES + job->header_room, *start = end - header->len;

  g_assert (header->len <= job->header_room);
  memcpy (start, header->str, header->len);
  for (guint i = 0; i < n; end += gst_depth_array_bytes (arrays[i++]))
    if (arrays[i]->data != end)
      memmove (end, arrays[i]->data, gst_depth_array_bytes (arrays[i]));
  gst_memory_resize (job->written, start - base, end - start);
  return g_steal_pointer (&job->written);
}

static GstMemory *
make_plain_frame (GstDepthJob *job, GstClockTime pts, GstClockTime duration, GError **error)
{
  GstDepthFrame *frame = &job->frame;
  const GstDepthArray *arrays[GST_DEPTH_MAX_ARRAYS];
  guint order[GST_DEPTH_MAX_ARRAYS];
  DkError failure = {};

  /* The header holds the counts. */
  if (frame->n_counters > 0 && !dk_fence_wait (job->flight->computed, &failure)) {
    gst_depth_check_device (&failure, error);
    return nullptr;
  }
  gst_depth_frame_trim (frame, job->flight->counts);
  gst_depth_safetensors_order (frame, order);
  for (guint i = 0; i < frame->n_arrays; i++)
    arrays[i] = &frame->arrays[order[i]];

  g_autoptr (GString) header =
      gst_depth_safetensors_header (frame, job->flight->counts, pts, duration);
  return writes_in_place (job) ? compact_in_place (job, header, arrays, frame->n_arrays)
                               : download (job, header, arrays, frame->n_arrays, error);
}

static GstMemory *
download_picture (GstDepthJob *job, GError **error)
{
  const GstDepthArray bytes = { .type = DK_U8,
                                .n_dims = 1,
                                .shape = { job->written->size },
                                .data = gst_depth_memory_data (job->written) };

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
gst_depth_job_make_output (GstDepthJob *job, GstClockTime pts, GstClockTime duration,
                           GError **error)
{
  gboolean plain = job->engine->output_form == GST_DEPTH_FORM_PLAIN;

  if (job->output)
    return g_steal_pointer (&job->output);

  GstMemory *memory = plain && job->writes_frame      ? make_plain_frame (job, pts, duration, error)
                      : plain && job->stream->is_cuda ? download_picture (job, error)
                                                      : g_steal_pointer (&job->written);
  if (!memory)
    return nullptr;

  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  if (job->writes_frame && !plain) {
    gst_depth_buffer_set_frame (buffer, &job->frame);
    set_extents (memory, &job->frame);
    if (job->frame.n_counters > 0)
      job->flight->lent = gst_depth_counts_lend (memory, job->flight->counts);
  }
  return buffer;
}
