/* Lets the host read the counters of a resident frame without a download.
 *
 * Fetching them from a GPU would take longer than everything else that a reader does. The writer
 * has them in pinned memory anyway, so it lends that memory to the frame, and leaves a copy when it
 * takes the memory back. */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

typedef struct GstDepthCounts GstDepthCounts;

GstDepthCounts *gst_depth_counts_lend (GstMemory *frame, const guint32 *pinned);
/* Takes the pinned memory back, once the frame is finished. It sets *@counts to null, and does
 * nothing if that is null already. */
void gst_depth_counts_recall (GstDepthCounts **counts);

/* Waits for the resident frame in @buffer, and reads its named counters. Any thread may call it. */
gboolean gst_depth_buffer_read_counts (GstBuffer *buffer,
                                       guint32 values[GST_DEPTH_MAX_NAMED_COUNTERS],
                                       GError **error);

G_END_DECLS
