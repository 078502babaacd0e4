/* GstMemory on a device, or pinned on the host, that knows what work on it is still under way.
 *
 * An allocator is also the pool: it takes back the memory that nobody holds any more, while the
 * device may still be working on it. Whoever uses it next is ordered after that work.
 *
 * Mapping it for the CPU always works, and waits for whatever it has to. */
#pragma once

#include "kernels/backend/device.h"

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_DEPTH_CAPS_FEATURE_DEVICE "memory:DepthDevice"

G_DECLARE_FINAL_TYPE (GstDepthAllocator, gst_depth_allocator, GST_DEPTH, ALLOCATOR, GstAllocator)

/* @rotation blocks take turns, so that a writer needn't wait for the last one's readers. */
GstDepthAllocator *gst_depth_allocator_new (DkDevice *device, DkMemoryKind kind, guint rotation);
GstMemory *gst_depth_allocator_acquire (GstDepthAllocator *allocator, gsize size, GError **error);

/* Bytes that are someone else's. */
typedef struct {
  guint8 *data;
  gsize size, offset;
} GstDepthPart;

/* No bytes, only an order of work. Freeing it waits for that work. */
GstMemory *gst_depth_memory_new_empty (DkDevice *device);
/* Read-only memory that is @base and then the @parts, whose offsets it sets. It holds @base, shares
 * its order of work, and calls @notify after it has let go of it. */
GstMemory *gst_depth_memory_extend (GstMemory *base, GstDepthPart *parts, guint n_parts,
                                    gpointer user_data, GDestroyNotify notify);

/* Bytes that get written. */
typedef struct {
  gsize offset, size;
  /* Unless this is 0, only so many rows are, as a word of an earlier extent says. */
  gsize row_bytes, count_offset;
} GstDepthExtent;

/* For new memory of which the rest is left as it was. A map shows that rest as zeros. */
void gst_depth_memory_set_extents (GstMemory *memory, const GstDepthExtent *extents, guint n);

/* NULL unless it has exactly one. */
GstMemory *gst_depth_buffer_only_memory (GstBuffer *buffer);
/* NULL unless @memory is ours, and of DK_MEMORY_DEVICE. */
DkDevice *gst_depth_memory_device (GstMemory *memory);
/* Whether @memory is ours, of that @kind, and good on @device. The rest take only such memory. */
gboolean gst_depth_memory_is (GstMemory *memory, DkDevice *device, DkMemoryKind kind);
guint8 *gst_depth_memory_data (GstMemory *memory);
/* Extended memory is not in one piece, so each array has to be looked up. */
guint8 *gst_depth_memory_at (GstMemory *memory, gsize offset);

/* Work on a stream is bracketed by one of these pairs. None of them makes the host wait. */
void gst_depth_memory_begin_read (GstMemory *memory, DkStream *stream);
void gst_depth_memory_end_read (GstMemory *memory, DkFence *done);
void gst_depth_memory_begin_write (GstMemory *memory, DkStream *stream);
void gst_depth_memory_end_write (GstMemory *memory, DkFence *ready);

/* Waits until it has been written. */
gboolean gst_depth_memory_wait (GstMemory *memory, GError **error);
/* Waits until the host may write to it. A failure shows when it is next used. */
void gst_depth_memory_make_idle (GstMemory *memory);

/* Copies a part of a buffer to the host, without fetching the rest from a device. */
gboolean gst_depth_buffer_extract (GstBuffer *buffer, gsize offset, gpointer to, gsize size,
                                   GError **error);

G_END_DECLS
