/* Gives a job the arrays of a frame, in either form. */
#include "common/frame/safetensors.h"
#include "input.h"

static void
move_arrays (GstDepthFrame *frame, gconstpointer old_base, guint8 *new_base)
{
  for (guint i = 0; i < frame->n_arrays; i++)
    frame->arrays[i].data = new_base + ((guintptr) frame->arrays[i].data - (guintptr) old_base);
}

/* Lays the arrays, which lie at their offsets from @base, out anew. Returns the size of that. */
static gsize
plan_pieces (const GstDepthFrame *frame, gconstpointer base, GstDepthPiece *pieces)
{
  gsize size = 0;

  for (guint i = 0; i < frame->n_arrays; i++) {
    gsize bytes = gst_depth_array_bytes (&frame->arrays[i]);

    pieces[i] = (GstDepthPiece){
      (guintptr) frame->arrays[i].data - (guintptr) base, bytes, size, bytes, bytes, 1
    };
    size += DK_ROUND_UP (bytes, GST_DEPTH_ARRAY_ALIGNMENT);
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
gst_depth_input_port_frame_kind (const GstDepthInputPort *port, GstDepthFrameKind *kind)
{
  return gst_depth_frame_kind_parse (
      gst_structure_get_name (gst_caps_get_structure (port->caps, 0)), kind);
}

gboolean
gst_depth_input_port_parse (const GstDepthInputPort *port, const GstMapInfo *map,
                            GstDepthFrame *frame, GError **error)
{
  GstDepthFrameKind kind = GST_DEPTH_POINTS;
  GstDepthTimes times;

  gst_depth_input_port_frame_kind (port, &kind);
  if (!gst_depth_safetensors_parse (map->data, map->size, kind, frame, &times, error))
    return gst_depth_fail_in (error, "the input is not a valid frame: ");
  return frame->kind == kind ||
         gst_depth_fail_input (error, "the caps say %s, but the frame is %s",
                               gst_depth_frame_kind_media_type (kind),
                               gst_depth_frame_kind_media_type (frame->kind));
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

/* From another device, or from a copy in system memory. Only the rows that count are fetched. */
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
  GstMemory *memory = gst_depth_job_acquire (job, &port->bounce, kind, size, error);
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
  if (!gst_depth_memory_is (memory, job->engine->device, DK_MEMORY_DEVICE))
    return read_from_elsewhere (job, port, buffer, frame, error);

  frame->counters = (guint32 *) gst_depth_job_read_resident (job, memory);
  for (GstDepthArray *array = frame->arrays; array < frame->arrays + frame->n_arrays; array++)
    array->data =
        gst_depth_memory_at (memory, (guintptr) array->data - (guintptr) resident->counters);
  if (!job->stream->is_cuda)
    gst_depth_frame_trim (frame, frame->counters);
  return TRUE;
}
