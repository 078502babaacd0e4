/* What reading pictures and reading frames have in common. */
#pragma once

#include "job.h"

/* Rows of bytes in a buffer, and where they go in an upload. */
typedef struct {
  gsize from, from_stride, to, to_stride, row_bytes, rows;
} GstDepthPiece;

guint8 *gst_depth_job_read_resident (GstDepthJob *job, GstMemory *memory);
gboolean gst_depth_map_for_host (GstBuffer *buffer, GstMapInfo *map, GError **error);
/* Returns @size bytes on the device that hold the pieces. */
guint8 *gst_depth_job_upload (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                              const GstDepthPiece *pieces, guint n, gsize size, GError **error);
/* Leaves @buffer mapped until the job is over. */
void gst_depth_job_keep_mapped (GstDepthJob *job, GstBuffer *buffer, const GstMapInfo *map,
                                gboolean on_device);
void gst_depth_job_start_upload (GstDepthJob *job, GstMemory *target, GstMemory *pinned,
                                 const GstDepthPiece *pieces, guint n);
gboolean gst_depth_job_is_pinned (GstDepthJob *job, GstMemory *memory);
