/* Declares the internals of our GstMemory, which memory.c and mapping.c share. */
#pragma once

#include "memory.h"

typedef struct {
  guint8 *data;
  gsize size;
  GMutex lock;
  DkFence *ready;
  GPtrArray *done; /* of DkFence: the last read on each stream */
  GList link;
} Block;

typedef struct {
  GstMemory *base;
  gpointer user_data;
  GDestroyNotify notify;
  guint n_parts;
  GstDepthPart parts[];
} Extension;

typedef struct {
  GstMemory parent;
  Block *block;
  Extension *extension;    /* or NULL */
  GstDepthExtent *extents; /* NULL if all of it has been written */
  guint n_extents;
} Memory;

struct _GstDepthAllocator {
  GstAllocator parent;
  DkDevice *device;
  DkMemoryKind kind;
  guint rotation;
  gsize block_size;
  GQueue spare; /* of Block, oldest first; under the object lock */
};

#define ALLOCATOR_OF(memory) ((GstDepthAllocator *) (memory)->allocator)
#define BLOCK_OF(memory) (((Memory *) (memory))->block)
#define EXTENSION_OF(memory) (((Memory *) (memory))->extension)

gboolean gst_depth_block_wait (Block *block, gboolean to_write, DkError *failure);

/* @offset counts from the start of the block. */
guint8 *gst_depth_block_address (GstMemory *memory, gsize offset);

gpointer gst_depth_memory_map (GstMemory *memory, GstMapInfo *map, gsize size);
void gst_depth_memory_unmap (GstMemory *memory, GstMapInfo *map);
