/* Devices, streams and fences, as far as all back ends share them. */
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct DkFence {
  DkDevice *device;
  void *event;
  uint64_t stream_id;
  bool timed;
  atomic_int references;
  atomic_bool passed;
  DkFence *next_spare;
};

DkAtomicCounters dk_counters;

DkDeviceCounters
dk_device_counters (void)
{
  return (DkDeviceCounters){ .allocations = dk_counters.allocations,
                             .copies = dk_counters.copies,
                             .host_waits = dk_counters.host_waits,
                             .launches = dk_counters.launches,
                             .device_bytes = dk_counters.device_bytes };
}

bool
dk_fail (DkError *error, DkStatus status, const char *format, ...)
{
  if (error && error->status == DK_OK) {
    va_list args;

    error->status = status;
    va_start (args, format);
    vsnprintf (error->message, sizeof error->message, format, args);
    va_end (args);
  }
  return false;
}

void *
dk_host_new (size_t size)
{
  void *memory = calloc (1, DK_MAX (size, 1));

  if (!memory)
    abort ();
  return memory;
}

DkDevice *
dk_device_new (const DkDriver *driver)
{
  DkDevice *device = dk_host_new (sizeof *device);

  device->driver = driver;
  device->references = 1;
  pthread_mutex_init (&device->lock, nullptr);
  return device;
}

#if !HAVE_CUDA
DkDevice *
dk_device_cuda (int ordinal, DkError *error)
{
  dk_fail (error, DK_ERROR_NO_DEVICE, "gst-depth was built without CUDA");
  return nullptr;
}
#endif

DkDevice *
dk_device_ref (DkDevice *device)
{
  device->references++;
  return device;
}

void
dk_device_unref (DkDevice *device)
{
  if (--device->references > 0)
    return;

  for (int timed = 0; timed < 2; timed++) {
    for (DkFence *fence = device->spare_fences[timed], *next; fence; fence = next) {
      next = fence->next_spare;
      device->driver->event_free (device, fence->event);
      free (fence);
    }
  }
  if (device->idle_stream)
    device->driver->stream_free (device, device->idle_stream);
  if (device->release)
    device->release (device->owner);
  pthread_mutex_destroy (&device->lock);
  free (device);
}

const DkDeviceInfo *
dk_device_info (const DkDevice *device)
{
  return &device->info;
}

bool
dk_device_same_context (const DkDevice *a, const DkDevice *b)
{
  return a->info.context == b->info.context;
}

bool
dk_device_shares_memory (const DkDevice *a, const DkDevice *b)
{
  return dk_device_same_context (a, b) ||
         (a->pools[DK_MEMORY_DEVICE] && a->pools[DK_MEMORY_DEVICE] == b->pools[DK_MEMORY_DEVICE]);
}

void
dk_device_enter (DkDevice *device)
{
  if (device->driver->enter)
    device->driver->enter (device);
}

void
dk_device_leave (DkDevice *device)
{
  if (device->driver->leave)
    device->driver->leave ();
}

bool
dk_device_reaches (DkDevice *device, const void *data)
{
  return !device->driver->reaches || device->driver->reaches (device, data);
}

static DkStream
stream_on (DkDevice *device)
{
  static atomic_uint_fast64_t last_id;

  return (DkStream){ .device = dk_device_ref (device),
                     .id = ++last_id,
                     .is_cuda = device->info.is_cuda };
}

void
dk_stream_init (DkStream *stream, DkDevice *device)
{
  *stream = stream_on (device);
  if (device->driver->stream_new)
    stream->handle = device->driver->stream_new (device, &stream->error);
  stream->queue = dk_host_new (sizeof *stream->queue);
  *stream->queue =
      (DkQueue){ .device = dk_device_ref (device), .handle = stream->handle, .references = 1 };
}

void
dk_stream_borrow (DkStream *stream, DkDevice *device, void *handle)
{
  *stream = stream_on (device);
  if (device->driver->stream_borrow)
    device->driver->stream_borrow (stream, handle);
}

void
dk_queue_unref (DkQueue *queue)
{
  if (--queue->references > 0)
    return;

  if (queue->handle) {
    /* The wait also returns the scratch memory that was just freed to the system. */
    queue->device->driver->stream_sync (queue->device, queue->handle, nullptr);
    queue->device->driver->stream_free (queue->device, queue->handle);
  }
  dk_device_unref (queue->device);
  free (queue);
}

void
dk_stream_clear (DkStream *stream)
{
  if (stream->queue && stream->handle)
    stream->device->driver->stream_sync (stream->device, stream->handle, nullptr);
  if (stream->queue)
    dk_queue_unref (stream->queue);
  if (stream->device)
    dk_device_unref (stream->device);
  *stream = (DkStream){};
}

bool
dk_stream_sync (DkStream *stream)
{
  if (stream->handle) {
    dk_counters.host_waits++;
    stream->device->driver->stream_sync (stream->device, stream->handle, &stream->error);
  }
  return dk_stream_ok (stream);
}

void
dk_copy_rows (DkStream *stream, void *to, size_t to_stride, const void *from, size_t from_stride,
              size_t row_bytes, size_t rows)
{
  if (!dk_stream_ok (stream) || row_bytes == 0 || rows == 0)
    return;

  if (to_stride == row_bytes && from_stride == row_bytes) {
    to_stride = from_stride = row_bytes *= rows;
    rows = 1;
  }
  dk_counters.copies++;
  stream->device->driver->copy_rows (stream, to, to_stride, from, from_stride, row_bytes, rows);
}

void
dk_copy (DkStream *stream, void *to, const void *from, size_t size)
{
  dk_copy_rows (stream, to, size, from, size, size, 1);
}

void
dk_fill (DkStream *stream, void *data, uint8_t value, size_t size)
{
  if (dk_stream_ok (stream) && size > 0)
    stream->device->driver->fill (stream, data, value, size);
}

uint32_t
dk_rows_fetch (DkStream *stream, DkRows rows)
{
  uint32_t count = rows.bound;

  if (rows.count) {
    dk_copy (stream, &count, rows.count, sizeof count);
    dk_stream_sync (stream);
  }
  return dk_stream_ok (stream) ? count : 0;
}

static DkFence *
record_fence (DkStream *stream, void *stream_handle, bool timed)
{
  DkDevice *device = stream->device;

  pthread_mutex_lock (&device->lock);
  DkFence *fence = device->spare_fences[timed];
  if (fence)
    device->spare_fences[timed] = fence->next_spare;
  pthread_mutex_unlock (&device->lock);

  if (!fence) {
    void *event = device->driver->event_new (stream, timed);

    if (!event)
      return nullptr;
    fence = dk_host_new (sizeof *fence);
    fence->event = event;
    fence->timed = timed;
  }
  fence->device = dk_device_ref (device);
  fence->stream_id = stream_handle == stream->handle ? stream->id : 0;
  fence->references = 1;
  fence->passed = false;
  device->driver->event_record (stream, stream_handle, fence->event);
  return fence;
}

DkFence *
dk_stream_fence (DkStream *stream, bool timed)
{
  return stream->handle ? record_fence (stream, stream->handle, timed) : nullptr;
}

/* A stream that has failed still waits, since its later fences stand in for this one. */
void
dk_stream_await (DkStream *stream, DkFence *fence)
{
  if (fence && !fence->passed && fence->stream_id != stream->id && stream->handle)
    stream->device->driver->stream_await (stream->device, stream->handle, fence->event,
                                          &stream->error);
}

void
dk_stream_await_foreign (DkStream *stream, void *handle)
{
  DkFence *fence = record_fence (stream, handle, false);

  dk_stream_await (stream, fence);
  dk_fence_clear (&fence);
}

DkFence *
dk_fence_ref (DkFence *fence)
{
  if (fence)
    fence->references++;
  return fence;
}

void
dk_fence_clear (DkFence **slot)
{
  DkFence *fence = *slot;

  *slot = nullptr;
  if (!fence || --fence->references > 0)
    return;

  DkDevice *device = fence->device;
  pthread_mutex_lock (&device->lock);
  fence->next_spare = device->spare_fences[fence->timed];
  device->spare_fences[fence->timed] = fence;
  pthread_mutex_unlock (&device->lock);
  dk_device_unref (device);
}

bool
dk_fence_passed (DkFence *fence)
{
  if (fence && !fence->passed && fence->device->driver->event_passed (fence->device, fence->event))
    fence->passed = true;
  return !fence || fence->passed;
}

bool
dk_fence_implies (const DkFence *later, const DkFence *earlier)
{
  return !earlier || earlier->passed || (later && later->stream_id == earlier->stream_id);
}

bool
dk_fence_throttle (DkFence *fence, DkError *error)
{
  if (!fence || fence->passed)
    return true;
  if (!fence->device->driver->event_wait (fence->device, fence->event, error))
    return false;
  fence->passed = true;
  return true;
}

bool
dk_fence_wait (DkFence *fence, DkError *error)
{
  if (fence)
    dk_counters.host_waits++;
  return dk_fence_throttle (fence, error);
}

uint64_t
dk_fence_elapsed_ns (DkFence *from, DkFence *to)
{
  return to->device->driver->event_elapsed_ns (to->device, from->event, to->event);
}

void *
dk_stream_handle_after (DkDevice *device, DkFence *const *fences, size_t n_fences)
{
  void *handle = nullptr;

  for (size_t i = 0; i < n_fences; i++) {
    if (dk_fence_passed (fences[i]))
      continue;
    if (!handle)
      handle = device->driver->stream_new (device, nullptr);
    if (handle)
      device->driver->stream_await (device, handle, fences[i]->event, nullptr);
    else
      dk_fence_throttle (fences[i], nullptr);
  }
  return handle;
}
