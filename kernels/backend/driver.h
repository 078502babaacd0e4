/* What device.c asks of a back end. Private to kernels/. */
#pragma once

#include "device.h"

#include <pthread.h>
#include <stdatomic.h>

/* A synchronous back end has no streams and no events, and leaves those entries NULL. */
typedef struct {
  void *(*alloc) (DkDevice *device, DkMemoryKind kind, size_t size, DkError *error);
  void (*free) (DkDevice *device, DkMemoryKind kind, void *data);
  void (*copy_rows) (DkStream *stream, void *to, size_t to_stride, const void *from,
                     size_t from_stride, size_t row_bytes, size_t rows);
  void (*fill) (DkStream *stream, void *data, uint8_t value, size_t size);

  bool (*reaches) (DkDevice *device, const void *data); /* NULL if it can't tell */

  void *(*stream_borrow) (void *handle);
  void (*stream_new) (DkStream *stream);
  void (*stream_free) (DkStream *stream);
  void (*stream_sync) (DkStream *stream);
  void (*stream_await) (DkStream *stream, void *event);

  void *(*event_new) (DkStream *stream, bool timed);
  void (*event_free) (DkDevice *device, void *event);
  void (*event_record) (DkStream *stream, void *stream_handle, void *event);
  bool (*event_passed) (DkDevice *device, void *event);
  bool (*event_wait) (DkDevice *device, void *event, DkError *error);
  uint64_t (*event_elapsed_ns) (DkDevice *device, void *from, void *to);
} DkDriver;

struct DkDevice {
  const DkDriver *driver;
  DkDeviceInfo info;
  int multiprocessors;
  bool overlaps_launches;

  atomic_int references;
  atomic_size_t bytes_in_use;
  void *owner;
  void (*release) (void *owner);

  pthread_mutex_t lock;
  DkFence *spare_fences[2]; /* untimed, timed */
};

DkDevice *dk_device_new (const DkDriver *driver);
void dk_count_launch (void);
