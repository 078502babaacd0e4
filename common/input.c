/* Brings a job's inputs to its device, from wherever they are. */
#include "cudainterop.h"
#include "job.h"
#include "safetensors.h"

#define ARRAY_ALIGNMENT 256
#define ROW_ALIGNMENT 16

/* Rows of bytes in a buffer, and where they go in an upload. */
typedef struct {
  gsize from, from_stride, to, to_stride, row_bytes, rows;
} Piece;

/* A picture that was sent to the device before its job began. */
struct GstDepthUpload {
  GstBuffer *buffer;
  Piece planes[GST_VIDEO_MAX_PLANES];
  guint n_planes;
  GstMemory *memory;
};

static guint8 *
read_resident (GstDepthJob *job, GstMemory *memory)
{
  gst_depth_memory_begin_read (memory, job->stream);
  g_ptr_array_add (job->read, gst_memory_ref (memory));
  return gst_depth_memory_data (memory);
}

static void
copy_pieces (DkStream *stream, guint8 *to, const guint8 *from, const Piece *pieces, guint n)
{
  for (const Piece *p = pieces; p < pieces + n; p++)
    dk_copy_rows (stream, to + p->to, p->to_stride, from + p->from, p->from_stride, p->row_bytes,
                  p->rows);
}

static void
copy_pieces_on_host (guint8 *to, const guint8 *from, const Piece *pieces, guint n)
{
  DkDevice *cpu = dk_device_cpu ();
  DkStream stream;

  dk_stream_init (&stream, cpu);
  copy_pieces (&stream, to, from, pieces, n);
  dk_stream_clear (&stream);
  dk_device_unref (cpu);
}

static gboolean
map_for_host (GstBuffer *buffer, GstMapInfo *map, GError **error)
{
  return gst_buffer_map (buffer, map, GST_MAP_READ) ||
         gst_depth_fail (error, RESOURCE, READ, "the input buffer can't be read");
}

/* Copies the pieces into pinned memory, laid out as on the device. All threads together do that
 * faster than the driver would, and the buffer is free at once. */
static GstMemory *
bounce (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, const Piece *pieces, guint n,
        gsize size, GError **error)
{
  g_autoptr (GstMemory) pinned =
      gst_depth_job_acquire (job, &inlet->bounce, DK_MEMORY_PINNED, size, error);
  GstMapInfo map;

  if (!pinned || !map_for_host (buffer, &map, error))
    return NULL;
  gst_depth_memory_make_idle (pinned);
  copy_pieces_on_host (gst_depth_memory_data (pinned), map.data, pieces, n);
  gst_buffer_unmap (buffer, &map);
  return g_steal_pointer (&pinned);
}

static void
start_upload (GstDepthJob *job, GstMemory *target, GstMemory *pinned, const Piece *pieces, guint n)
{
  DkStream *stream = gst_depth_job_stream (job, &job->engine->upload);

  gst_depth_memory_begin_read (pinned, stream);
  gst_depth_memory_begin_write (target, stream);
  copy_pieces (stream, gst_depth_memory_data (target), gst_depth_memory_data (pinned), pieces, n);
  DkFence *uploaded = dk_stream_fence (stream, FALSE);
  gst_depth_memory_end_read (pinned, uploaded);
  gst_depth_memory_end_write (target, uploaded);
  dk_fence_clear (&uploaded);
}

static gboolean
is_pinned (GstDepthJob *job, GstMemory *memory)
{
  return gst_depth_memory_is (memory, job->engine->device, DK_MEMORY_PINNED);
}

/* Returns @size bytes on the device that hold the pieces. */
static guint8 *
upload (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, const Piece *pieces, guint n,
        gsize size, GError **error)
{
  g_autoptr (GstMemory) target =
      gst_depth_job_acquire (job, &inlet->uploaded, DK_MEMORY_DEVICE, size, error);
  GstMemory *source = gst_depth_buffer_only_memory (buffer);
  GstMapInfo map;

  if (!target)
    return NULL;
  if (!job->stream->is_cuda) {
    if (!map_for_host (buffer, &map, error))
      return NULL;
    copy_pieces (job->stream, gst_depth_memory_data (target), map.data, pieces, n);
    gst_buffer_unmap (buffer, &map);
  } else if (is_pinned (job, source)) {
    start_upload (job, target, source, pieces, n);
  } else {
    g_autoptr (GstMemory) bounced = bounce (job, inlet, buffer, pieces, n, size, error);

    if (!bounced)
      return NULL;
    start_upload (job, target, bounced, &(Piece){ 0, size, 0, size, size, 1 }, 1);
  }
  return read_resident (job, target);
}

/* Leaves @buffer mapped until the job is over. */
static void
keep_mapped (GstDepthJob *job, GstBuffer *buffer, const GstMapInfo *map, gboolean on_device)
{
  GstDepthMapping mapping = { gst_buffer_ref (buffer), *map, on_device };

  g_array_append_val (job->mapped, mapping);
}

void
gst_depth_image_init (DkImage *image, const GstVideoInfo *video, guint8 *plane, gsize stride)
{
  const GstVideoFormatInfo *format = video->finfo;
  gboolean rgb = GST_VIDEO_FORMAT_INFO_IS_RGB (format);

  *image = (DkImage){
    .data = plane + format->poffset[0],
    .stride = stride,
    .width = video->width,
    .height = video->height,
    .pixel_stride = format->pixel_stride[0],
    .bits = format->depth[0],
    .shift = format->shift[0],
    .big_endian = format->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE (format),
    .to_green = (gint8) (rgb ? (gint) format->poffset[1] - (gint) format->poffset[0] : 0),
    .to_blue = (gint8) (rgb ? (gint) format->poffset[2] - (gint) format->poffset[0] : 0),
  };
}

/* Where the first @n planes lie in the @buffer, and would in an upload, whose size it adds up. */
static gboolean
plan_planes (const GstVideoInfo *video, GstBuffer *buffer, guint n, Piece *planes,
             gsize *upload_size, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  gsize size = gst_buffer_get_size (buffer);

  if ((guint64) video->width * video->height > DK_MAX_ROWS)
    return gst_depth_fail_input (error, "frames of %dx%d are too large: the most is %u pixels",
                                 video->width, video->height, DK_MAX_ROWS);
  for (guint plane = 0; plane < n; plane++) {
    gssize stride = meta ? meta->stride[plane] : video->stride[plane];
    gsize offset = meta ? meta->offset[plane] : video->offset[plane], row_bytes = 0, rows = 0;

    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (video); c++) {
      if (GST_VIDEO_INFO_COMP_PLANE (video, c) == plane) {
        row_bytes = MAX (row_bytes, (gsize) GST_VIDEO_INFO_COMP_WIDTH (video, c) *
                                        GST_VIDEO_INFO_COMP_PSTRIDE (video, c));
        rows = GST_VIDEO_INFO_COMP_HEIGHT (video, c);
      }
    }
    if (stride < (gssize) row_bytes || offset > size ||
        size - offset < (rows - 1) * stride + row_bytes)
      return gst_depth_fail_input (
          error, "a buffer of %zu bytes with a stride of %zd can't hold a %dx%d %s frame", size,
          stride, video->width, video->height, GST_VIDEO_INFO_NAME (video));
    planes[plane] =
        (Piece){ offset,    stride, *upload_size, DK_ROUND_UP (row_bytes, ROW_ALIGNMENT),
                 row_bytes, rows };
    *upload_size += planes[plane].to_stride * rows;
  }
  return TRUE;
}

void
gst_depth_inlet_drop_early (GstDepthInlet *inlet)
{
  if (inlet->early) {
    gst_buffer_unref (inlet->early->buffer);
    gst_memory_unref (inlet->early->memory);
  }
  g_clear_pointer (&inlet->early, g_free);
}

void
gst_depth_job_upload_early (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer)
{
  GstMemory *source = gst_depth_buffer_only_memory (buffer);
  GstDepthUpload early = { .n_planes = inlet->n_planes_uploaded };
  gsize size = 0;

  inlet->n_planes_uploaded = 0;
  if (inlet->early && inlet->early->buffer == buffer)
    return;
  gst_depth_inlet_drop_early (inlet);
  if (early.n_planes == 0 || !is_pinned (job, source) ||
      !plan_planes (&inlet->video, buffer, early.n_planes, early.planes, &size, NULL) ||
      !(early.memory = gst_depth_job_acquire (job, &inlet->uploaded, DK_MEMORY_DEVICE, size, NULL)))
    return;
  start_upload (job, early.memory, source, early.planes, early.n_planes);
  early.buffer = gst_buffer_ref (buffer);
  inlet->early = g_memdup2 (&early, sizeof early);
}

static guint8 *
upload_planes (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, const Piece *planes,
               guint n, gsize size, GError **error)
{
  const GstDepthUpload *early = inlet->early;

  inlet->n_planes_uploaded = n;
  if (!early || early->buffer != buffer || early->n_planes != n ||
      memcmp (early->planes, planes, n * sizeof *planes) != 0)
    return upload (job, inlet, buffer, planes, n, size, error);

  guint8 *data = read_resident (job, early->memory);
  gst_depth_inlet_drop_early (inlet);
  return data;
}

static gboolean
is_aligned_plane (GstMemory *memory, const Piece *plane)
{
  return (((guintptr) gst_depth_memory_data (memory) + plane->from) | plane->from_stride) %
             ROW_ALIGNMENT ==
         0;
}

/* Returns memory on the device in which the first @n planes lie as the pieces' "from" says. */
static guint8 *
read_planes (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, guint n, Piece *planes,
             GError **error)
{
  GstMemory *memory = gst_depth_buffer_only_memory (buffer);
  DkDevice *device = job->engine->device;
  gsize upload_size = 0;
  GstMapInfo map;

  if (!plan_planes (&inlet->video, buffer, n, planes, &upload_size, error))
    return NULL;
  if (gst_depth_memory_is (memory, device, DK_MEMORY_DEVICE) ||
      (job->stream->crosses_bus && is_pinned (job, memory) && is_aligned_plane (memory, planes)))
    return read_resident (job, memory);

  if (gst_depth_cuda_memory_is_on (memory, device)) {
    const GstVideoInfo *layout =
        gst_depth_cuda_memory_map (memory, GST_MAP_READ, job->stream, &map);

    if (!layout) {
      (void) gst_depth_fail (error, RESOURCE, READ, "the input's CUDA memory can't be read");
      return NULL;
    }
    keep_mapped (job, buffer, &map, TRUE);
    for (guint i = 0; i < n; i++)
      planes[i] = (Piece){ layout->offset[i], layout->stride[i] };
    return map.data;
  }

  if (!job->stream->is_cuda) {
    if (!map_for_host (buffer, &map, error))
      return NULL;
    keep_mapped (job, buffer, &map, FALSE);
    return map.data;
  }
  guint8 *uploaded = upload_planes (job, inlet, buffer, planes, n, upload_size, error);
  for (guint i = 0; i < n; i++)
    planes[i] = (Piece){ planes[i].to, planes[i].to_stride };
  return uploaded;
}

gboolean
gst_depth_job_read_image (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, DkImage *image,
                          GError **error)
{
  Piece plane;
  guint8 *memory = read_planes (job, inlet, buffer, 1, &plane, error);

  if (memory)
    gst_depth_image_init (image, &inlet->video, memory + plane.from, plane.from_stride);
  return memory != NULL;
}

static void
set_yuv_matrix (DkPicture *picture, const GstVideoInfo *video)
{
  gint offset[GST_VIDEO_MAX_COMPONENTS], scale[GST_VIDEO_MAX_COMPONENTS];
  gdouble kr, kb;

  if (!gst_video_color_matrix_get_Kr_Kb (video->colorimetry.matrix, &kr, &kb))
    gst_video_color_matrix_get_Kr_Kb (GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
  gst_video_color_range_offsets (video->colorimetry.range, video->finfo, offset, scale);
  const gdouble kg = 1 - kr - kb,
                matrix[3][3] = { { 1, 0, 2 * (1 - kr) },
                                 { 1, -2 * kb * (1 - kb) / kg, -2 * kr * (1 - kr) / kg },
                                 { 1, 2 * (1 - kb), 0 } };
  picture->is_yuv = TRUE;
  for (gint i = 0; i < 3; i++) {
    for (gint c = 0; c < 3; c++) {
      picture->rgb_from_yuv[i][c] = (gfloat) (255 * matrix[i][c] / scale[c]);
      picture->rgb_from_yuv[i][3] -= picture->rgb_from_yuv[i][c] * (gfloat) offset[c];
    }
  }
}

gboolean
gst_depth_job_read_picture (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer,
                            DkPicture *picture, GError **error)
{
  const GstVideoFormatInfo *format = inlet->video.finfo;
  Piece planes[GST_VIDEO_MAX_PLANES];
  const guint8 *memory = read_planes (job, inlet, buffer, format->n_planes, planes, error);

  *picture = (DkPicture){ 0 };
  for (guint i = 0; memory && i < 3; i++) {
    guint c = MIN (i, format->n_components - 1);
    const Piece *plane = &planes[format->plane[c]];

    picture->components[i] =
        (DkComponent){ memory + plane->from + format->poffset[c], plane->from_stride,
                       format->pixel_stride[c], format->w_sub[c], format->h_sub[c] };
  }
  if (GST_VIDEO_FORMAT_INFO_IS_YUV (format))
    set_yuv_matrix (picture, &inlet->video);
  return memory != NULL;
}

gboolean
gst_depth_job_read_bytes (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer,
                          const guint8 **bytes, GError **error)
{
  gsize size = gst_buffer_get_size (buffer);
  GstMapInfo map;

  if (job->stream->is_cuda)
    return (*bytes = upload (job, inlet, buffer, &(Piece){ 0, size, 0, size, size, 1 }, 1, size,
                             error)) != NULL;
  if (!map_for_host (buffer, &map, error))
    return FALSE;
  keep_mapped (job, buffer, &map, FALSE);
  *bytes = map.data;
  return TRUE;
}

static void
move_arrays (GstDepthFrame *frame, gconstpointer old_base, guint8 *new_base)
{
  for (guint i = 0; i < frame->n_arrays; i++)
    frame->arrays[i].data = new_base + ((guintptr) frame->arrays[i].data - (guintptr) old_base);
}

/* Lays the arrays, which lie at their offsets from @base, out anew. Returns the size of that. */
static gsize
plan_pieces (const GstDepthFrame *frame, gconstpointer base, Piece *pieces)
{
  gsize size = 0;

  for (guint i = 0; i < frame->n_arrays; i++) {
    gsize bytes = gst_depth_array_bytes (&frame->arrays[i]);

    pieces[i] =
        (Piece){ (guintptr) frame->arrays[i].data - (guintptr) base, bytes, size, bytes, bytes, 1 };
    size += DK_ROUND_UP (bytes, ARRAY_ALIGNMENT);
  }
  return size;
}

static gboolean
upload_arrays (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, GstDepthFrame *frame,
               gconstpointer base, GError **error)
{
  Piece pieces[GST_DEPTH_MAX_ARRAYS];
  guint8 *data = upload (job, inlet, buffer, pieces, frame->n_arrays,
                         plan_pieces (frame, base, pieces), error);

  for (guint i = 0; data && i < frame->n_arrays; i++)
    frame->arrays[i].data = data + pieces[i].to;
  return data != NULL;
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
gst_depth_inlet_frame_kind (const GstDepthInlet *inlet, GstDepthFrameKind *kind)
{
  return gst_depth_frame_kind_parse (
      gst_structure_get_name (gst_caps_get_structure (inlet->caps, 0)), kind);
}

gboolean
gst_depth_inlet_parse (const GstDepthInlet *inlet, const GstMapInfo *map, GstDepthFrame *frame,
                       GError **error)
{
  GstDepthFrameKind kind = GST_DEPTH_POINTS;
  GstDepthTimes times;

  gst_depth_inlet_frame_kind (inlet, &kind);
  if (!gst_depth_safetensors_parse (map->data, map->size, kind, frame, &times, error))
    return gst_depth_fail_in (error, "the input is not a valid frame: ");
  return frame->kind == kind ||
         gst_depth_fail_input (error, "the caps say %s, but the frame is %s",
                               gst_depth_frame_kind_media_type (kind),
                               gst_depth_frame_kind_media_type (frame->kind));
}

gboolean
gst_depth_job_read_parsed (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer,
                           gconstpointer base, GstDepthFrame *frame, GError **error)
{
  GstMapInfo map;

  if (!job->stream->is_cuda) {
    if (!map_for_host (buffer, &map, error))
      return FALSE;
    keep_mapped (job, buffer, &map, FALSE);
    move_arrays (frame, base, map.data);
    base = map.data;
    if (is_aligned (frame))
      return TRUE;
  }
  return upload_arrays (job, inlet, buffer, frame, base, error);
}

static gboolean
read_plain (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer, GstDepthFrame *frame,
            GError **error)
{
  GstMapInfo map;

  gst_depth_frame_init (frame, GST_DEPTH_POINTS, NULL);
  if (!map_for_host (buffer, &map, error))
    return FALSE;

  gboolean ok = gst_depth_inlet_parse (inlet, &map, frame, error) &&
                gst_depth_job_read_parsed (job, inlet, buffer, map.data, frame, error);
  gst_buffer_unmap (buffer, &map);
  return ok;
}

/* From another device, or from a copy in system memory. Only the rows that count are fetched. */
static gboolean
read_from_elsewhere (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer,
                     GstDepthFrame *frame, GError **error)
{
  guint32 counts[GST_DEPTH_MAX_NAMED_COUNTERS];
  Piece pieces[GST_DEPTH_MAX_ARRAYS];

  if (!gst_depth_buffer_read_counts (buffer, counts, error))
    return FALSE;
  gst_depth_frame_trim (frame, counts);
  gsize size = plan_pieces (frame, g_steal_pointer (&frame->counters), pieces);
  DkMemoryKind kind = job->stream->is_cuda ? DK_MEMORY_PINNED : DK_MEMORY_DEVICE;
  GstMemory *memory = gst_depth_job_acquire (job, &inlet->bounce, kind, size, error);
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
  return job->stream->is_cuda ? upload_arrays (job, inlet, fetched, frame, data, error)
                              : read_resident (job, memory) != NULL;
}

gboolean
gst_depth_job_read_frame (GstDepthJob *job, GstDepthInlet *inlet, GstBuffer *buffer,
                          GstDepthFrame *frame, GError **error)
{
  const GstDepthFrame *resident = gst_depth_buffer_get_frame (buffer);
  GstMemory *memory = gst_depth_buffer_only_memory (buffer);

  if (!resident)
    return read_plain (job, inlet, buffer, frame, error);

  gst_depth_frame_copy (frame, resident);
  if (!gst_depth_memory_is (memory, job->engine->device, DK_MEMORY_DEVICE))
    return read_from_elsewhere (job, inlet, buffer, frame, error);

  frame->counters = (guint32 *) read_resident (job, memory);
  for (GstDepthArray *array = frame->arrays; array < frame->arrays + frame->n_arrays; array++)
    array->data =
        gst_depth_memory_at (memory, (guintptr) array->data - (guintptr) resident->counters);
  if (!job->stream->is_cuda)
    gst_depth_frame_trim (frame, frame->counters);
  return TRUE;
}
