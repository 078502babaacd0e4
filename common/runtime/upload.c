/* Brings a job's inputs to its device, from wherever they are. */
#include "upload.h"

guint8 *
gst_depth_job_read_resident (GstDepthJob *job, GstMemory *memory)
{
  gst_depth_memory_begin_read (memory, job->stream);
  g_ptr_array_add (job->read, gst_memory_ref (memory));
  return gst_depth_memory_data (memory);
}

static void
copy_pieces (DkStream *stream, guint8 *to, const guint8 *from, const GstDepthPiece *pieces, guint n)
{
  for (const GstDepthPiece *p = pieces; p < pieces + n; p++)
    dk_copy_rows (stream, to + p->to, p->to_stride, from + p->from, p->from_stride, p->row_bytes,
                  p->rows);
}

static void
copy_pieces_on_host (guint8 *to, const guint8 *from, const GstDepthPiece *pieces, guint n)
{
  DkDevice *cpu = dk_device_cpu ();
  DkStream stream;

  dk_stream_init (&stream, cpu);
  copy_pieces (&stream, to, from, pieces, n);
  dk_stream_clear (&stream);
  dk_device_unref (cpu);
}

gboolean
gst_depth_map_for_host (GstBuffer *buffer, GstMapInfo *map, GError **error)
{
  return gst_buffer_map (buffer, map, GST_MAP_READ) ||
         gst_depth_fail (error, RESOURCE, READ, "the input buffer can't be read");
}

/* Copies the pieces into pinned memory, laid out as on the device. All threads together do that
 * faster than the driver would, and the buffer is free at once. */
static GstMemory *
bounce (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer, const GstDepthPiece *pieces,
        guint n, gsize size, GError **error)
{
  g_autoptr (GstMemory) pinned =
      gst_depth_device_context_acquire (job->context, &port->bounce, DK_MEMORY_PINNED, size, error);
  GstMapInfo map;

  if (!pinned)
    return nullptr;
  /* Mapping the CUDA memory of another context makes calls that would break a graph's capture. */
  dk_device_enter (job->context->device);
  gboolean is_mapped = gst_depth_map_for_host (buffer, &map, error);
  dk_device_leave (job->context->device);
  if (!is_mapped)
    return nullptr;
  gst_depth_memory_make_idle (pinned);
  copy_pieces_on_host (gst_depth_memory_data (pinned), map.data, pieces, n);
  gst_buffer_unmap (buffer, &map);
  return g_steal_pointer (&pinned);
}

static GstDepthPiece
whole (gsize size)
{
  return (GstDepthPiece){ .from_stride = size, .to_stride = size, .row_bytes = size, .rows = 1 };
}

void
gst_depth_job_start_upload (GstDepthJob *job, GstMemory *target, GstMemory *pinned,
                            const GstDepthPiece *pieces, guint n)
{
  DkStream *stream = gst_depth_device_context_stream (job->context, &job->context->upload);

  gst_depth_memory_begin_read (pinned, stream);
  gst_depth_memory_begin_write (target, stream);
  copy_pieces (stream, gst_depth_memory_data (target), gst_depth_memory_data (pinned), pieces, n);
  DkFence *uploaded = dk_stream_fence (stream, FALSE);
  gst_depth_memory_end_read (pinned, uploaded);
  gst_depth_memory_end_write (target, uploaded);
  dk_fence_clear (&uploaded);
}

gboolean
gst_depth_job_is_pinned (GstDepthJob *job, GstMemory *memory)
{
  return gst_depth_memory_is (memory, job->context->device, DK_MEMORY_PINNED);
}

guint8 *
gst_depth_job_upload (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                      const GstDepthPiece *pieces, guint n, gsize size, GError **error)
{
  g_autoptr (GstMemory) target = gst_depth_device_context_acquire (job->context, &port->uploaded,
                                                                   DK_MEMORY_DEVICE, size, error);
  GstMemory *source = gst_depth_buffer_only_memory (buffer);
  GstMapInfo map;

  if (!target)
    return nullptr;
  if (!job->stream->is_cuda) {
    if (!gst_depth_map_for_host (buffer, &map, error))
      return nullptr;
    GST_DEPTH_LOG_COPY (port->pad, "copying %zu bytes, to align them", size);
    copy_pieces (job->stream, gst_depth_memory_data (target), map.data, pieces, n);
    gst_buffer_unmap (buffer, &map);
  } else if (gst_depth_job_is_pinned (job, source)) {
    GST_DEPTH_LOG_COPY (port->pad, "uploading %zu bytes from pinned memory", size);
    gst_depth_job_start_upload (job, target, source, pieces, n);
  } else {
    g_autoptr (GstMemory) bounced = bounce (job, port, buffer, pieces, n, size, error);

    if (!bounced)
      return nullptr;
    GST_DEPTH_LOG_COPY (port->pad,
                        "copying %zu bytes of %s on the host and then uploading them, since they "
                        "are neither pinned nor in this CUDA context",
                        size, source && source->allocator ? source->allocator->mem_type : "memory");
    gst_depth_job_start_upload (job, target, bounced, (GstDepthPiece[]){ whole (size) }, 1);
  }
  return gst_depth_job_read_resident (job, target);
}

void
gst_depth_job_keep_mapped (GstDepthJob *job, GstBuffer *buffer, const GstMapInfo *map,
                           gboolean on_device)
{
  GstDepthMapping mapping = { gst_buffer_ref (buffer), *map, on_device };

  g_array_append_val (job->mapped, mapping);
}

gboolean
gst_depth_job_read_bytes (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                          const guint8 **bytes, GError **error)
{
  gsize size = gst_buffer_get_size (buffer);
  GstMapInfo map;

  if (job->stream->is_cuda)
    return (*bytes = gst_depth_job_upload (job, port, buffer, (GstDepthPiece[]){ whole (size) }, 1,
                                           size, error)) != nullptr;
  if (!gst_depth_map_for_host (buffer, &map, error))
    return FALSE;
  gst_depth_job_keep_mapped (job, buffer, &map, FALSE);
  *bytes = map.data;
  return TRUE;
}
