#include "block.h"
#include "common/util/error.h"

#define ALIGNMENT 256

G_DEFINE_TYPE (GstDepthAllocator, gst_depth_allocator, GST_TYPE_ALLOCATOR)

static void
drop_fence (gpointer fence)
{
  dk_fence_clear ((DkFence *[]){ fence });
}

gboolean
gst_depth_block_wait (Block *block, gboolean to_write, DkError *failure)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&block->lock);
  gboolean ok = (to_write ? dk_fence_throttle : dk_fence_wait) (block->ready, failure);

  for (guint i = 0; to_write && i < block->done->len; i++)
    ok = dk_fence_throttle (block->done->pdata[i], failure) && ok;
  return ok;
}

static void
free_block (GstDepthAllocator *self, Block *block)
{
  if (block->data) {
    g_ptr_array_add (block->done, dk_fence_ref (block->ready));
    dk_free_after (self->device, self->kind, block->data, block->size,
                   (DkFence *const *) block->done->pdata, block->done->len);
  } else {
    gst_depth_block_wait (block, TRUE, nullptr);
  }
  dk_fence_clear (&block->ready);
  g_ptr_array_unref (block->done);
  g_mutex_clear (&block->lock);
  g_free (block);
}

static Block *
block_around (guint8 *data, gsize size)
{
  Block *block = g_new (Block, 1);

  *block = (Block){ .data = data,
                    .size = size,
                    .done = g_ptr_array_new_with_free_func (drop_fence),
                    .link.data = block };
  g_mutex_init (&block->lock);
  return block;
}

static Block *
new_block (GstDepthAllocator *self, gsize size, GError **error)
{
  DkError failure = {};
  guint8 *data = dk_alloc (self->device, self->kind, size, &failure);

  return gst_depth_check_device (&failure, error) ? block_around (data, size) : nullptr;
}

static Block *
take_block (GstDepthAllocator *self, gsize size, GError **error)
{
  GList *oldest = nullptr;

  GST_OBJECT_LOCK (self);
  if (self->spare.length >= self->rotation)
    oldest = g_queue_pop_head_link (&self->spare);
  /* All blocks grow to the largest size so far, so that varying sizes soon stop allocating. */
  if (size > self->block_size)
    self->block_size = dk_grown_size (size, self->block_size);
  gsize block_size = self->block_size;
  GST_OBJECT_UNLOCK (self);

  if (oldest && ((Block *) oldest->data)->size == block_size)
    return oldest->data;
  if (oldest)
    free_block (self, oldest->data);
  return new_block (self, block_size, error);
}

static GstMemory *
new_memory (GstDepthAllocator *self, Block *block, Extension *extension, gsize size)
{
  Memory *memory = g_new0 (Memory, 1);

  gst_memory_init (&memory->parent, extension ? GST_MEMORY_FLAG_READONLY : 0, GST_ALLOCATOR (self),
                   nullptr, size, extension ? 0 : ALIGNMENT - 1, 0, size);
  memory->block = block;
  memory->extension = extension;
  return &memory->parent;
}

GstMemory *
gst_depth_allocator_acquire (GstDepthAllocator *self, gsize size, GError **error)
{
  Block *block = take_block (self, size, error);

  return block ? new_memory (self, block, nullptr, size) : nullptr;
}

GstMemory *
gst_depth_memory_new_empty (DkDevice *device)
{
  g_autoptr (GstDepthAllocator) allocator = gst_depth_allocator_new (device, DK_MEMORY_DEVICE, 1);

  return new_memory (allocator, block_around (nullptr, 0), nullptr, 0);
}

GstMemory *
gst_depth_memory_extend (GstMemory *base, GstDepthPart *parts, guint n_parts, gpointer user_data,
                         GDestroyNotify notify)
{
  Extension *extension = g_malloc (sizeof *extension + n_parts * sizeof *parts);
  gsize size = BLOCK_OF (base)->size;

  *extension = (Extension){ gst_memory_ref (base), user_data, notify, n_parts };
  for (guint i = 0; i < n_parts; i++) {
    parts[i].offset = DK_ROUND_UP (size, ALIGNMENT);
    size = parts[i].offset + parts[i].size;
    extension->parts[i] = parts[i];
  }
  return new_memory (ALLOCATOR_OF (base), BLOCK_OF (base), extension, size);
}

void
gst_depth_memory_set_extents (GstMemory *memory, const GstDepthExtent *extents, guint n)
{
  ((Memory *) memory)->extents = g_memdup2 (extents, n * sizeof *extents);
  ((Memory *) memory)->n_extents = n;
}

static GstMemory *
allocator_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  gsize total = params->prefix + size + params->padding;
  GstMemory *memory = nullptr;
  GstMapInfo map;

  if (params->align < ALIGNMENT)
    memory = gst_depth_allocator_acquire (GST_DEPTH_ALLOCATOR (allocator), total, nullptr);
  /* Pinned memory is only an optimisation, so fall back to system memory. */
  if (!memory)
    return gst_allocator_alloc (nullptr, size, params);

  if (total > size && gst_memory_map (memory, &map, GST_MAP_WRITE)) {
    memset (map.data, 0, params->prefix);
    memset (map.data + params->prefix + size, 0, params->padding);
    gst_memory_unmap (memory, &map);
  }
  gst_memory_resize (memory, (gssize) params->prefix, size);
  GST_MINI_OBJECT_FLAG_SET (memory, params->flags);
  return memory;
}

static void
release_block (GstDepthAllocator *self, Block *block)
{
  if (!block->data) {
    free_block (self, block);
    return;
  }
  GST_OBJECT_LOCK (self);
  g_queue_push_tail_link (&self->spare, &block->link);
  GST_OBJECT_UNLOCK (self);
}

static void
free_extension (Extension *extension)
{
  gst_memory_unref (extension->base);
  extension->notify (extension->user_data);
  g_free (extension);
}

static void
allocator_free (GstAllocator *allocator, GstMemory *memory)
{
  if (!memory->parent && EXTENSION_OF (memory))
    free_extension (EXTENSION_OF (memory));
  else if (!memory->parent)
    release_block (GST_DEPTH_ALLOCATOR (allocator), BLOCK_OF (memory));
  g_free (((Memory *) memory)->extents);
  g_free (memory);
}

static GstMemory *
memory_share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *parent = memory->parent ? memory->parent : memory;
  Memory *part = g_new0 (Memory, 1);

  gst_memory_init (&part->parent,
                   GST_MINI_OBJECT_FLAGS (parent) | GST_MINI_OBJECT_FLAG_LOCK_READONLY,
                   memory->allocator, parent, memory->maxsize, memory->align,
                   memory->offset + offset, size < 0 ? memory->size - offset : (gsize) size);
  part->block = BLOCK_OF (memory);
  part->extension = EXTENSION_OF (memory);
  return &part->parent;
}

guint8 *
gst_depth_block_address (GstMemory *memory, gsize offset)
{
  const Extension *extension = EXTENSION_OF (memory);

  for (guint i = extension ? extension->n_parts : 0; i-- > 0;)
    if (offset >= extension->parts[i].offset)
      return extension->parts[i].data + (offset - extension->parts[i].offset);
  return BLOCK_OF (memory)->data + offset;
}

gboolean
gst_depth_memory_wait (GstMemory *memory, GError **error)
{
  DkError failure = {};

  gst_depth_block_wait (BLOCK_OF (memory), FALSE, &failure);
  return gst_depth_check_device (&failure, error);
}

void
gst_depth_memory_make_idle (GstMemory *memory)
{
  gst_depth_block_wait (BLOCK_OF (memory), TRUE, nullptr);
}

GstMemory *
gst_depth_buffer_only_memory (GstBuffer *buffer)
{
  return gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : nullptr;
}

DkDevice *
gst_depth_memory_device (GstMemory *memory)
{
  return memory && GST_DEPTH_IS_ALLOCATOR (memory->allocator) &&
                 ALLOCATOR_OF (memory)->kind == DK_MEMORY_DEVICE
             ? ALLOCATOR_OF (memory)->device
             : nullptr;
}

DkDevice *
gst_depth_memory_lender (GstMemory *memory)
{
  DkDevice *device = gst_depth_memory_device (memory);

  return device && EXTENSION_OF (memory) ? device : nullptr;
}

gboolean
gst_depth_memory_is (GstMemory *memory, DkDevice *device, DkMemoryKind kind)
{
  if (!memory || !GST_DEPTH_IS_ALLOCATOR (memory->allocator) || ALLOCATOR_OF (memory)->kind != kind)
    return FALSE;
  /* An application's bytes are valid only in the context that they were allocated in. */
  return (EXTENSION_OF (memory) ? dk_device_same_context
                                : dk_device_shares_memory) (ALLOCATOR_OF (memory)->device, device);
}

guint8 *
gst_depth_memory_data (GstMemory *memory)
{
  return gst_depth_memory_at (memory, 0);
}

guint8 *
gst_depth_memory_at (GstMemory *memory, gsize offset)
{
  return gst_depth_block_address (memory, memory->offset + offset);
}

void
gst_depth_memory_begin_read (GstMemory *memory, DkStream *stream)
{
  Block *block = BLOCK_OF (memory);

  g_mutex_lock (&block->lock);
  dk_stream_await (stream, block->ready);
  g_mutex_unlock (&block->lock);
}

void
gst_depth_memory_end_read (GstMemory *memory, DkFence *done)
{
  Block *block = BLOCK_OF (memory);

  if (!done)
    return;
  g_mutex_lock (&block->lock);
  for (guint i = block->done->len; i-- > 0;)
    if (dk_fence_implies (done, block->done->pdata[i]))
      g_ptr_array_remove_index_fast (block->done, i);
  g_ptr_array_add (block->done, dk_fence_ref (done));
  g_mutex_unlock (&block->lock);
}

void
gst_depth_memory_begin_write (GstMemory *memory, DkStream *stream)
{
  Block *block = BLOCK_OF (memory);

  g_mutex_lock (&block->lock);
  dk_stream_await (stream, block->ready);
  for (guint i = 0; i < block->done->len; i++)
    dk_stream_await (stream, block->done->pdata[i]);
  g_mutex_unlock (&block->lock);
}

void
gst_depth_memory_end_write (GstMemory *memory, DkFence *ready)
{
  Block *block = BLOCK_OF (memory);

  g_mutex_lock (&block->lock);
  g_ptr_array_set_size (block->done, 0);
  dk_fence_clear (&block->ready);
  block->ready = dk_fence_ref (ready);
  g_mutex_unlock (&block->lock);
}

GstDepthAllocator *
gst_depth_allocator_new (DkDevice *device, DkMemoryKind kind, guint rotation)
{
  GstDepthAllocator *self = g_object_new (gst_depth_allocator_get_type (), nullptr);

  self->device = dk_device_ref (device);
  self->kind = kind;
  self->rotation = dk_device_info (device)->is_cuda ? rotation : 1;
  /* Other elements may allocate pinned memory from us. This flag keeps them from allocating device
   * memory, so their copies of it go to system memory. */
  if (kind == DK_MEMORY_DEVICE)
    GST_OBJECT_FLAG_SET (self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  return gst_object_ref_sink (self);
}

static void
gst_depth_allocator_finalize (GObject *object)
{
  GstDepthAllocator *self = GST_DEPTH_ALLOCATOR (object);
  GList *link;

  while ((link = g_queue_pop_head_link (&self->spare)))
    free_block (self, link->data);
  dk_device_unref (self->device);
  G_OBJECT_CLASS (gst_depth_allocator_parent_class)->finalize (object);
}

static void
gst_depth_allocator_class_init (GstDepthAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_depth_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = allocator_alloc;
  GST_ALLOCATOR_CLASS (klass)->free = allocator_free;
}

static void
gst_depth_allocator_init (GstDepthAllocator *self)
{
  GstAllocator *allocator = GST_ALLOCATOR (self);

  allocator->mem_type = "DepthMemory";
  allocator->mem_map_full = gst_depth_memory_map;
  allocator->mem_unmap_full = gst_depth_memory_unmap;
  allocator->mem_share = memory_share;
}
