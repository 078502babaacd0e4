/* The counters of a resident frame, for the host.
 *
 * Fetching them from a GPU would take longer than all else that a reader does. The writer has them
 * in pinned memory anyway, so it lends that to the frame, and leaves a copy when it wants it back.
 */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

typedef struct GstDepthCounts GstDepthCounts;

GstDepthCounts *gst_depth_counts_lend (GstMemory *frame, const guint32 *pinned);
/* Once the frame is finished. *@counts may be NULL, and will be. */
void gst_depth_counts_recall (GstDepthCounts **counts);

/* The named counters of a @buffer with a resident frame. Waits for it. On any thread. */
gboolean gst_depth_buffer_read_counts (GstBuffer *buffer,
                                       guint32 values[GST_DEPTH_MAX_NAMED_COUNTERS],
                                       GError **error);

G_END_DECLS
