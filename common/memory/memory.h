/* Provides GstMemory on a device, or pinned on the host, whose fences track the work that is still
 * under way on it.
 *
 * An allocator is also the pool. It takes back the memory that nobody holds any more, even while
 * the device is still working on it, and whoever uses it next is ordered after that work.
 *
 * Mapping such memory for the CPU always works, and waits for whatever it has to. All functions may
 * be called on any thread. */
#pragma once

#include "kernels/backend/device.h"

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_DEPTH_CAPS_FEATURE_DEVICE "memory:DepthDevice"

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DkDevice, dk_device_unref)

G_DECLARE_FINAL_TYPE (GstDepthAllocator, gst_depth_allocator, GST_DEPTH, ALLOCATOR, GstAllocator)

/* On a GPU, @rotation blocks take turns, so that a writer needn't wait for the readers of the
 * previous block. */
GstDepthAllocator *gst_depth_allocator_new (DkDevice *device, DkMemoryKind kind, guint rotation);
[[nodiscard]] GstMemory *gst_depth_allocator_acquire (GstDepthAllocator *allocator, gsize size,
                                                      GError **error);

/* A part is a range of bytes that belong to an application. */
typedef struct {
  guint8 *data;
  gsize size, offset;
} GstDepthPart;

/* Returns memory that has no bytes, only fences. Freeing it waits for them. */
GstMemory *gst_depth_memory_new_empty (DkDevice *device);
/* Returns read-only memory that is @base and then the @parts, whose offsets it sets. It holds @base
 * and shares its fences, and calls @notify after it has let go of it. */
GstMemory *gst_depth_memory_extend (GstMemory *base, GstDepthPart *parts, guint n_parts,
                                    gpointer user_data, GDestroyNotify notify);

/* An extent is a range of bytes that get written. */
typedef struct {
  gsize offset, size;
  /* If row_bytes isn't 0, only some rows get written. Their count is the 32-bit word at
   * count_offset, which lies in an earlier extent. */
  gsize row_bytes, count_offset;
} GstDepthExtent;

/* Says which parts of new memory get written. A map shows the rest as zeros. */
void gst_depth_memory_set_extents (GstMemory *memory, const GstDepthExtent *extents, guint n);

/* Returns null unless the buffer has exactly one memory. */
GstMemory *gst_depth_buffer_only_memory (GstBuffer *buffer);
/* Returns null unless @memory is ours, and of DK_MEMORY_DEVICE. */
DkDevice *gst_depth_memory_device (GstMemory *memory);
/* Returns that device only if the memory has parts that belong to an application. */
DkDevice *gst_depth_memory_lender (GstMemory *memory);
/* Returns whether @memory is ours, of that @kind, and valid on @device. The functions below take
 * only such memory. */
gboolean gst_depth_memory_is (GstMemory *memory, DkDevice *device, DkMemoryKind kind);
guint8 *gst_depth_memory_data (GstMemory *memory);
/* Extended memory is not in one piece, so the address of each array has to be looked up. */
guint8 *gst_depth_memory_at (GstMemory *memory, gsize offset);

/* Work on a stream is bracketed by one of these pairs. None of them makes the host wait. */
void gst_depth_memory_begin_read (GstMemory *memory, DkStream *stream);
void gst_depth_memory_end_read (GstMemory *memory, DkFence *done);
void gst_depth_memory_begin_write (GstMemory *memory, DkStream *stream);
void gst_depth_memory_end_write (GstMemory *memory, DkFence *ready);

/* Waits until the memory has been written. */
gboolean gst_depth_memory_wait (GstMemory *memory, GError **error);
/* Waits until the host may write to the memory. A failure shows when it is next used. */
void gst_depth_memory_make_idle (GstMemory *memory);

/* Copies a part of a buffer to the host, without fetching the rest from a device. */
gboolean gst_depth_buffer_extract (GstBuffer *buffer, gsize offset, gpointer to, gsize size,
                                   GError **error);

G_END_DECLS
