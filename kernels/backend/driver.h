/* What the shared code asks of a back end. This header is private to kernels/backend/. */
#pragma once

#include "device.h"

#include <pthread.h>
#include <stdatomic.h>

/* A synchronous back end has no contexts, streams or events, and leaves those entries null. A
 * handle is that of a stream. */
typedef struct {
  /* These two work in the order of the stream, or at once if @handle is null. */
  void *(*alloc) (DkDevice *device, void *handle, DkMemoryKind kind, size_t size, DkError *error);
  void (*free) (DkDevice *device, void *handle, DkMemoryKind kind, void *data);
  void (*copy_rows) (DkStream *stream, void *to, size_t to_stride, const void *from,
                     size_t from_stride, size_t row_bytes, size_t rows);
  void (*fill) (DkStream *stream, void *data, uint8_t value, size_t size);

  bool (*reaches) (DkDevice *device, const void *data); /* null if the back end can't tell */
  void (*enter) (DkDevice *device);
  void (*leave) (void);

  /* Sets the stream's handle, and may move the stream to another context of its GPU. */
  void (*stream_borrow) (DkStream *stream, void *handle);
  void *(*stream_new) (DkDevice *device, DkError *error);
  void (*stream_free) (DkDevice *device, void *handle);
  void (*stream_sync) (DkDevice *device, void *handle, DkError *error);
  void (*stream_await) (DkDevice *device, void *handle, void *event, DkError *error);

  void *(*event_new) (DkStream *stream, bool timed);
  void (*event_free) (DkDevice *device, void *event);
  void (*event_record) (DkStream *stream, void *handle, void *event);
  bool (*event_passed) (DkDevice *device, void *event);
  bool (*event_wait) (DkDevice *device, void *event, DkError *error);
  uint64_t (*event_elapsed_ns) (DkDevice *device, void *from, void *to);
} DkDriver;

struct DkDevice {
  const DkDriver *driver;
  DkDeviceInfo info;
  int multiprocessors;
  bool overlaps_launches;
  bool is_primary;
  void *pools[2];    /* the GPU's cudaMemPool_t for each DkMemoryKind, or null if it has none */
  void *idle_stream; /* has no work, so what is allocated or freed on it is so at once */

  atomic_int references;
  atomic_size_t bytes_in_use;
  void *owner;
  void (*release) (void *owner);

  pthread_mutex_t lock;
  DkFence *spare_fences[2]; /* untimed, timed */
};

/* A queue is the counted part of a stream. Scratch memory holds it, so that the memory can be freed
 * in the stream's order whenever its owner likes. */
struct DkQueue {
  DkDevice *device;
  void *handle;
  atomic_int references;
};

typedef struct {
  atomic_uint_fast64_t allocations, copies, host_waits, launches, device_bytes;
} DkAtomicCounters;

extern DkAtomicCounters dk_counters;

DkDevice *dk_device_new (const DkDriver *driver);
/* Returns the CPU with no new reference. It lasts as long as the process. */
DkDevice *dk_the_cpu (void);
void dk_queue_unref (DkQueue *queue);
/* Returns a new stream that waits for the @fences, or null if they have all been passed. */
void *dk_stream_handle_after (DkDevice *device, DkFence *const *fences, size_t n_fences);
