/* What reading pictures and reading frames have in common. This header is private to the job. */
#pragma once

#include "common/util/log.h"
#include "job.h"

G_BEGIN_DECLS

/* Orders the job after the writer of @memory, holds it until the job ends, and returns its data. */
guint8 *gst_depth_job_read_resident (GstDepthJob *job, GstMemory *memory);
gboolean gst_depth_map_for_host (GstBuffer *buffer, GstMapInfo *map, GError **error);
/* Returns @size bytes on the device that hold the pieces of @buffer. */
guint8 *gst_depth_job_upload (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                              const GstDepthPiece *pieces, guint n, gsize size, GError **error);
/* Leaves @buffer mapped until the job is over. */
void gst_depth_job_keep_mapped (GstDepthJob *job, GstBuffer *buffer, const GstMapInfo *map,
                                gboolean on_device);
/* Queues the copy of the pieces from @pinned to @target, on the stream for uploads. */
void gst_depth_job_start_upload (GstDepthJob *job, GstMemory *target, GstMemory *pinned,
                                 const GstDepthPiece *pieces, guint n);
/* Returns whether the job's device can fetch @memory, which may be null, by itself. */
gboolean gst_depth_job_is_pinned (GstDepthJob *job, GstMemory *memory);

G_END_DECLS
