/* Gives a job the arrays of a frame, in either form. */
#include "upload.h"

static void
move_arrays (GstDepthFrame *frame, gconstpointer old_base, guint8 *new_base)
{
  for (guint i = 0; i < frame->n_arrays; i++)
    frame->arrays[i].data = new_base + ((guintptr) frame->arrays[i].data - (guintptr) old_base);
}

/* Plans the upload of the arrays, which lie at their offsets from @base, and returns its size. */
static gsize
plan_pieces (const GstDepthFrame *frame, gconstpointer base, GstDepthPiece *pieces)
{
  gsize size = 0;

  for (guint i = 0; i < frame->n_arrays; i++) {
    gsize bytes = gst_depth_array_bytes (&frame->arrays[i]);

    pieces[i] = (GstDepthPiece){ .from = (guintptr) frame->arrays[i].data - (guintptr) base,
                                 .from_stride = bytes,
                                 .to = size,
                                 .to_stride = bytes,
                                 .row_bytes = bytes,
                                 .rows = 1 };
    size += gst_depth_array_padded_bytes (&frame->arrays[i]);
  }
  return size;
}

static gboolean
upload_arrays (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer, GstDepthFrame *frame,
               gconstpointer base, GError **error)
{
  GstDepthPiece pieces[GST_DEPTH_MAX_ARRAYS];
  guint8 *data = gst_depth_job_upload (job, port, buffer, pieces, frame->n_arrays,
                                       plan_pieces (frame, base, pieces), error);

  for (guint i = 0; data && i < frame->n_arrays; i++)
    frame->arrays[i].data = data + pieces[i].to;
  return data != nullptr;
}

static gboolean
is_aligned (const GstDepthFrame *frame)
{
  for (guint i = 0; i < frame->n_arrays; i++)
    if ((guintptr) frame->arrays[i].data % dk_type_size (frame->arrays[i].type))
      return FALSE;
  return TRUE;
}

gboolean
gst_depth_job_read_parsed (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                           gconstpointer base, GstDepthFrame *frame, GError **error)
{
  GstMapInfo map;

  if (!job->stream->is_cuda) {
    if (!gst_depth_map_for_host (buffer, &map, error))
      return FALSE;
    gst_depth_job_keep_mapped (job, buffer, &map, FALSE);
    move_arrays (frame, base, map.data);
    base = map.data;
    if (is_aligned (frame))
      return TRUE;
  }
  return upload_arrays (job, port, buffer, frame, base, error);
}

static gboolean
read_plain (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer, GstDepthFrame *frame,
            GError **error)
{
  GstMapInfo map;

  gst_depth_frame_init (frame, GST_DEPTH_POINTS, nullptr);
  if (!gst_depth_map_for_host (buffer, &map, error))
    return FALSE;

  gboolean ok = gst_depth_input_port_parse (port, &map, frame, error) &&
                gst_depth_job_read_parsed (job, port, buffer, map.data, frame, error);
  gst_buffer_unmap (buffer, &map);
  return ok;
}

/* Reads a resident frame from another device, or from a copy in system memory. Only the rows that
 * count are fetched. */
static gboolean
read_from_elsewhere (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                     GstDepthFrame *frame, GError **error)
{
  guint32 counts[GST_DEPTH_MAX_NAMED_COUNTERS];
  GstDepthPiece pieces[GST_DEPTH_MAX_ARRAYS];

  if (!gst_depth_buffer_read_counts (buffer, counts, error))
    return FALSE;
  gst_depth_frame_trim (frame, counts);
  gsize size = plan_pieces (frame, g_steal_pointer (&frame->counters), pieces);
  DkMemoryKind kind = job->stream->is_cuda ? DK_MEMORY_PINNED : DK_MEMORY_DEVICE;
  GST_DEPTH_LOG_COPY (port->pad, "copying %zu bytes to the host, since the frame is not on %s",
                      size, dk_device_info (job->context->device)->description);
  GstMemory *memory =
      gst_depth_device_context_acquire (job->context, &port->bounce, kind, size, error);
  if (!memory)
    return FALSE;

  g_autoptr (GstBuffer) fetched = gst_buffer_new ();
  guint8 *data = gst_depth_memory_data (memory);
  gst_buffer_append_memory (fetched, memory);
  gst_depth_memory_make_idle (memory);
  for (guint i = 0; i < frame->n_arrays; i++) {
    frame->arrays[i].data = data + pieces[i].to;
    if (!gst_depth_buffer_extract (buffer, pieces[i].from, frame->arrays[i].data,
                                   pieces[i].row_bytes, error))
      return FALSE;
  }
  return job->stream->is_cuda ? upload_arrays (job, port, fetched, frame, data, error)
                              : gst_depth_job_read_resident (job, memory) != nullptr;
}

gboolean
gst_depth_job_read_frame (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                          GstDepthFrame *frame, GError **error)
{
  const GstDepthFrame *resident = gst_depth_buffer_get_frame (buffer);
  GstMemory *memory = gst_depth_buffer_only_memory (buffer);

  if (!resident)
    return read_plain (job, port, buffer, frame, error);

  gst_depth_frame_copy (frame, resident);
  if (!gst_depth_memory_is (memory, job->context->device, DK_MEMORY_DEVICE))
    return read_from_elsewhere (job, port, buffer, frame, error);

  frame->counters = (guint32 *) gst_depth_job_read_resident (job, memory);
  for (GstDepthArray *array = frame->arrays; array < frame->arrays + frame->n_arrays; array++)
    array->data =
        gst_depth_memory_at (memory, (guintptr) array->data - (guintptr) resident->counters);
  if (!job->stream->is_cuda)
    gst_depth_frame_trim (frame, frame->counters);
  return TRUE;
}
