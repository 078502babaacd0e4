/* The part of the host's interface that all back ends share. */
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEGABYTES(bytes) ((double) (bytes) / 1e6)

struct DkFence {
  DkDevice *device;
  void *event;
  uint64_t stream_id;
  bool timed;
  atomic_int references;
  atomic_bool passed;
  DkFence *next_spare;
};

static struct {
  atomic_uint_fast64_t allocations, copies, host_waits, launches, device_bytes;
} tally;

static atomic_uchar poison_byte = 0x5a;
static atomic_int_fast64_t allocations_until_failure = -1;

void
dk_inject_faults (uint8_t poison, int64_t n)
{
  poison_byte = poison;
  allocations_until_failure = n;
}

DkDeviceCounters
dk_device_counters (void)
{
  return (DkDeviceCounters){ tally.allocations, tally.copies, tally.host_waits, tally.launches,
                             tally.device_bytes };
}

void
dk_count_launch (void)
{
  tally.launches++;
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
dk_device_shares_memory (const DkDevice *a, const DkDevice *b)
{
  return a->info.context == b->info.context;
}

bool
dk_device_reaches (DkDevice *device, const void *data)
{
  return !device->driver->reaches || device->driver->reaches (device, data);
}

void *
dk_alloc (DkDevice *device, DkMemoryKind kind, size_t size, DkError *error)
{
  size_t in_use = device->bytes_in_use, total = device->info.memory_bytes;
  DkError cause = {};
  void *data = nullptr;

  /* Linux would promise the memory, and kill the process when it is touched. */
  if (size <= total && in_use <= total - size && allocations_until_failure-- != 0)
    data = device->driver->alloc (device, kind, DK_ROUND_UP (DK_MAX (size, 1), 256), &cause);

  if (data) {
    tally.allocations++;
    if (kind == DK_MEMORY_DEVICE) {
      device->bytes_in_use += size;
      tally.device_bytes += size;
    }
  } else if (cause.status == DK_ERROR_FAILED) {
    dk_fail (error, cause.status, "%s", cause.message);
  } else {
    dk_fail (error, DK_ERROR_NO_MEMORY, "no room for %.0f MB more %s on %s, with %.0f MB in use",
             MEGABYTES (size), kind == DK_MEMORY_PINNED ? "of pinned host memory" : "memory",
             device->info.description, MEGABYTES (in_use));
  }
  return data;
}

void
dk_free (DkDevice *device, DkMemoryKind kind, void *data, size_t size)
{
  device->driver->free (device, kind, data);
  if (kind == DK_MEMORY_DEVICE) {
    device->bytes_in_use -= size;
    tally.device_bytes -= size;
  }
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
    device->driver->stream_new (stream);
}

void
dk_stream_borrow (DkStream *stream, DkDevice *device, void *handle)
{
  *stream = stream_on (device);
  if (device->driver->stream_borrow)
    stream->handle = device->driver->stream_borrow (handle);
}

void
dk_stream_give_back (DkStream *stream)
{
  stream->handle = nullptr;
  dk_stream_clear (stream);
}

void
dk_stream_clear (DkStream *stream)
{
  if (stream->handle) {
    stream->device->driver->stream_sync (stream);
    stream->device->driver->stream_free (stream);
  }
  if (stream->device)
    dk_device_unref (stream->device);
  *stream = (DkStream){};
}

bool
dk_stream_sync (DkStream *stream)
{
  if (stream->handle) {
    tally.host_waits++;
    stream->device->driver->stream_sync (stream);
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
  tally.copies++;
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

static bool poison_wanted;

static void
read_poison_switch (void)
{
  poison_wanted = getenv ("GST_DEPTH_POISON") != nullptr;
}

void
dk_poison (DkStream *stream, void *data, size_t size)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, read_poison_switch);
  if (poison_wanted)
    dk_fill (stream, data, poison_byte, size);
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

void
dk_stream_await (DkStream *stream, DkFence *fence)
{
  if (fence && !fence->passed && fence->stream_id != stream->id && dk_stream_ok (stream))
    stream->device->driver->stream_await (stream, fence->event);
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
    tally.host_waits++;
  return dk_fence_throttle (fence, error);
}

uint64_t
dk_fence_elapsed_ns (DkFence *from, DkFence *to)
{
  return to->device->driver->event_elapsed_ns (to->device, from->event, to->event);
}

size_t
dk_grown_size (size_t size, size_t outgrown)
{
  return outgrown ? DK_MAX (size, outgrown + outgrown / 4) : size;
}

void *
dk_scratch (DkStream *stream, DkScratch *scratch, size_t size)
{
  if (!dk_stream_ok (stream))
    return nullptr;
  if (scratch->data && size <= scratch->size)
    return scratch->data;

  size = dk_grown_size (size, scratch->size);
  dk_scratch_clear (scratch);
  void *data = dk_alloc (stream->device, DK_MEMORY_DEVICE, size, &stream->error);
  if (data) {
    *scratch = (DkScratch){ dk_device_ref (stream->device), data, size };
    dk_poison (stream, data, size);
  }
  return data;
}

void *
dk_scratch_zeroed (DkStream *stream, DkScratch *scratch, size_t size)
{
  bool is_new = !scratch->data || size > scratch->size;
  void *data = dk_scratch (stream, scratch, size);

  if (is_new)
    dk_fill (stream, data, 0, scratch->size);
  return data;
}

void
dk_scratch_clear (DkScratch *scratch)
{
  if (scratch->data) {
    dk_free (scratch->device, DK_MEMORY_DEVICE, scratch->data, scratch->size);
    dk_device_unref (scratch->device);
  }
  *scratch = (DkScratch){};
}

const void *
dk_constants (DkStream *stream, DkConstants *constants, const void *data, size_t size)
{
  void *copy = dk_scratch (stream, &constants->memory, size);

  if (copy && size > 0 && (size != constants->size || memcmp (data, constants->last, size) != 0)) {
    free (constants->last);
    constants->last = memcpy (dk_host_new (size), data, size);
    constants->size = size;
    /* CUDA has staged pageable memory by the time this returns. */
    dk_copy (stream, copy, data, size);
  }
  return copy;
}

void
dk_constants_clear (DkConstants *constants)
{
  dk_scratch_clear (&constants->memory);
  free (constants->last);
  *constants = (DkConstants){};
}
