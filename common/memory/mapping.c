/* Gives the CPU access to the bytes of our memory. Offsets count from the start of the block. */
#include "block.h"
#include "common/util/error.h"

static const Memory *
whole_of (GstMemory *memory)
{
  return (Memory *) (memory->parent ? memory->parent : memory);
}

/* Returns whether a map must make a copy, because the memory is on a GPU, is in several pieces, or
 * has unwritten parts with stale bytes. */
static gboolean
maps_a_copy (GstMemory *memory)
{
  GstDepthAllocator *allocator = ALLOCATOR_OF (memory);
  const Extension *extension = EXTENSION_OF (memory);

  return whole_of (memory)->extents ||
         (allocator->kind == DK_MEMORY_DEVICE && dk_device_info (allocator->device)->is_cuda) ||
         (extension && (extension->n_parts > 1 || BLOCK_OF (memory)->data));
}

static gboolean
finish_copying (DkStream *stream, DkError *failure)
{
  gboolean ok = dk_stream_sync (stream);

  *failure = stream->error;
  dk_stream_clear (stream);
  return ok;
}

static void
copy_overlap (DkStream *stream, const GstDepthPart *to, const GstDepthPart *from)
{
  gsize start = MAX (to->offset, from->offset);
  gsize end = MIN (to->offset + to->size, from->offset + from->size);

  if (start < end)
    dk_copy (stream, to->data + (start - to->offset), from->data + (start - from->offset),
             end - start);
}

/* Copies a range of @memory to the host. The memory's writer must have finished. */
static gboolean
fetch (GstMemory *memory, const GstDepthPart *to, DkError *failure)
{
  const Extension *extension = EXTENSION_OF (memory);
  DkStream stream;

  dk_stream_init (&stream, ALLOCATOR_OF (memory)->device);
  copy_overlap (&stream, to, &(GstDepthPart){ BLOCK_OF (memory)->data, BLOCK_OF (memory)->size });
  for (guint i = 0; extension && i < extension->n_parts; i++)
    copy_overlap (&stream, to, &extension->parts[i]);
  return finish_copying (&stream, failure);
}

static gboolean
fetch_written (GstMemory *memory, guint8 *to, gsize size, DkError *failure)
{
  const Memory *whole = whole_of (memory);

  if (!whole->extents)
    return fetch (memory, &(GstDepthPart){ to, size }, failure);
  for (guint i = 0; i < whole->n_extents; i++) {
    const GstDepthExtent *extent = &whole->extents[i];
    GstDepthPart part = { to + extent->offset, extent->size, extent->offset };

    if (extent->row_bytes)
      part.size =
          MIN (part.size, *(const guint32 *) (to + extent->count_offset) * extent->row_bytes);
    if (!fetch (memory, &part, failure))
      return FALSE;
  }
  return TRUE;
}

gpointer
gst_depth_memory_map (GstMemory *memory, GstMapInfo *map, gsize size)
{
  DkError failure = {};

  if (gst_depth_block_wait (BLOCK_OF (memory), (map->flags & GST_MAP_WRITE) != 0, &failure)) {
    if (!maps_a_copy (memory))
      return gst_depth_block_address (memory, 0);

    g_autofree gpointer copy = g_try_malloc0 (MAX (size, 1));
    if (!copy)
      dk_fail (&failure, DK_ERROR_NO_MEMORY, "no room for a copy of %zu bytes", size);
    else if (fetch_written (memory, copy, size, &failure))
      return map->user_data[0] = g_steal_pointer (&copy);
  }
  GST_ERROR_OBJECT (memory->allocator, "can't map: %s", failure.message);
  return nullptr;
}

void
gst_depth_memory_unmap (GstMemory *memory, GstMapInfo *map)
{
  DkError failure = {};
  DkStream stream;

  if (!maps_a_copy (memory))
    return;
  if (map->flags & GST_MAP_WRITE) {
    dk_stream_init (&stream, ALLOCATOR_OF (memory)->device);
    dk_copy (&stream, BLOCK_OF (memory)->data, map->user_data[0], memory->maxsize);
    if (!finish_copying (&stream, &failure))
      GST_ERROR_OBJECT (memory->allocator, "can't write back: %s", failure.message);
  }
  g_free (map->user_data[0]);
}

gboolean
gst_depth_buffer_extract (GstBuffer *buffer, gsize offset, gpointer to, gsize size, GError **error)
{
  GstMemory *memory = gst_depth_buffer_only_memory (buffer);
  DkError failure = {};

  if (size == 0)
    return TRUE;
  if (gst_depth_memory_device (memory) && maps_a_copy (memory) && offset + size <= memory->size) {
    if (gst_depth_block_wait (BLOCK_OF (memory), FALSE, &failure))
      fetch (memory, &(GstDepthPart){ to, size, memory->offset + offset }, &failure);
    return gst_depth_check_device (&failure, error);
  }
  if (gst_buffer_extract (buffer, offset, to, size) != size)
    return gst_depth_fail_input (error, "the buffer is too short for its frame");
  return TRUE;
}
