/* Gives a job the planes of a video frame. */
#include "common/memory/cudainterop.h"
#include "inputcheck.h"
#include "upload.h"

/* Kernels load rows as vectors of so many bytes. */
constexpr gsize ROW_ALIGNMENT = 16;

/* Finds where the first @n planes lie in the @buffer and where they would in an upload, and adds up
 * the size of that upload. */
static gboolean
plan_planes (const GstVideoInfo *video, GstBuffer *buffer, guint n, GstDepthPiece *planes,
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
    planes[plane] = (GstDepthPiece){ .from = offset,
                                     .from_stride = stride,
                                     .to = *upload_size,
                                     .to_stride = DK_ROUND_UP (row_bytes, ROW_ALIGNMENT),
                                     .row_bytes = row_bytes,
                                     .rows = rows };
    *upload_size += planes[plane].to_stride * rows;
  }
  return TRUE;
}

void
gst_depth_job_upload_early (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer)
{
  GstMemory *source = gst_depth_buffer_only_memory (buffer);
  GstDepthEarlyUpload early = { .n_planes = port->n_planes_uploaded };
  gsize size = 0;

  port->n_planes_uploaded = 0;
  if (port->early.buffer == buffer)
    return;
  gst_depth_input_port_drop_early (port);
  if (early.n_planes == 0 || !gst_depth_job_is_pinned (job, source) ||
      !plan_planes (&port->video, buffer, early.n_planes, early.planes, &size, nullptr) ||
      !(early.memory = gst_depth_device_context_acquire (job->context, &port->uploaded,
                                                         DK_MEMORY_DEVICE, size, nullptr)))
    return;
  gst_depth_job_start_upload (job, early.memory, source, early.planes, early.n_planes);
  early.buffer = gst_buffer_ref (buffer);
  port->early = early;
  GST_DEPTH_LOG_COPY (port->pad, "uploading %zu bytes from pinned memory, ahead of their job",
                      size);
}

static guint8 *
upload_planes (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
               const GstDepthPiece *planes, guint n, gsize size, GError **error)
{
  const GstDepthEarlyUpload *early = &port->early;

  port->n_planes_uploaded = n;
  if (early->buffer != buffer || early->n_planes != n ||
      memcmp (early->planes, planes, n * sizeof *planes) != 0)
    return gst_depth_job_upload (job, port, buffer, planes, n, size, error);

  guint8 *data = gst_depth_job_read_resident (job, early->memory);
  gst_depth_input_port_drop_early (port);
  return data;
}

static gboolean
is_aligned_plane (GstMemory *memory, const GstDepthPiece *plane)
{
  return (((guintptr) gst_depth_memory_data (memory) + plane->from) | plane->from_stride) %
             ROW_ALIGNMENT ==
         0;
}

/* Returns memory on the device in which the first @n planes lie as the pieces' "from" says. */
static guint8 *
read_planes (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer, guint n,
             GstDepthPiece *planes, GError **error)
{
  GstMemory *memory = gst_depth_buffer_only_memory (buffer);
  DkDevice *device = job->context->device;
  gsize upload_size = 0;
  GstMapInfo map;

  gboolean is_plain = gst_depth_form_of (port->caps, 0) == GST_DEPTH_FORM_PLAIN;
  if ((is_plain && !gst_depth_check_raw_frame (&port->video, buffer, !port->has_read, error)) ||
      !plan_planes (&port->video, buffer, n, planes, &upload_size, error))
    return nullptr;
  port->has_read = TRUE;
  if (gst_depth_memory_is (memory, device, DK_MEMORY_DEVICE) ||
      (job->stream->crosses_bus && gst_depth_job_is_pinned (job, memory) &&
       is_aligned_plane (memory, planes)))
    return gst_depth_job_read_resident (job, memory);

  if (gst_depth_cuda_memory_is_on (memory, device)) {
    const GstVideoInfo *layout =
        gst_depth_cuda_memory_map (memory, GST_MAP_READ, job->stream, &map);

    if (!layout) {
      (void) gst_depth_fail (error, RESOURCE, READ, "the input's CUDA memory can't be read");
      return nullptr;
    }
    gst_depth_job_keep_mapped (job, buffer, &map, TRUE);
    for (guint i = 0; i < n; i++)
      planes[i] = (GstDepthPiece){ .from = layout->offset[i], .from_stride = layout->stride[i] };
    return map.data;
  }

  if (!job->stream->is_cuda) {
    if (!gst_depth_map_for_host (buffer, &map, error))
      return nullptr;
    gst_depth_job_keep_mapped (job, buffer, &map, FALSE);
    return map.data;
  }
  guint8 *uploaded = upload_planes (job, port, buffer, planes, n, upload_size, error);
  for (guint i = 0; i < n; i++)
    planes[i] = (GstDepthPiece){ .from = planes[i].to, .from_stride = planes[i].to_stride };
  return uploaded;
}

gboolean
gst_depth_job_read_image (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                          DkImage *image, GError **error)
{
  GstDepthPiece plane;
  guint8 *memory = read_planes (job, port, buffer, 1, &plane, error);

  if (memory)
    gst_depth_image_init (image, &port->video, memory + plane.from, plane.from_stride);
  return memory != nullptr;
}

gboolean
gst_depth_job_read_depth (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                          DkImage *depth, GError **error)
{
  return (port->has_read || gst_depth_check_depth_origin (port->pad, error)) &&
         gst_depth_job_read_image (job, port, buffer, depth, error);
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
gst_depth_job_read_picture (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                            DkPicture *picture, GError **error)
{
  const GstVideoFormatInfo *format = port->video.finfo;
  GstDepthPiece planes[GST_VIDEO_MAX_PLANES] = {};
  const guint8 *memory = read_planes (job, port, buffer, format->n_planes, planes, error);

  *picture = (DkPicture){};
  for (guint i = 0; memory && i < 3; i++) {
    guint c = MIN (i, format->n_components - 1);
    const GstDepthPiece *plane = &planes[format->plane[c]];

    picture->components[i] =
        (DkComponent){ memory + plane->from + format->poffset[c], plane->from_stride,
                       format->pixel_stride[c], format->w_sub[c], format->h_sub[c] };
  }
  if (GST_VIDEO_FORMAT_INFO_IS_YUV (format))
    set_yuv_matrix (picture, &port->video);
  return memory != nullptr;
}
