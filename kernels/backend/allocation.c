/* Allocates device memory, pinned memory and scratch, and keeps account of them. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t ALIGNMENT = 256;
constexpr double BYTES_PER_MB = 1e6;

static atomic_uchar poison_byte = 0x5a;
static atomic_int_fast64_t allocations_until_failure = -1;
static bool poison_wanted;

void
dk_inject_faults (uint8_t poison, int64_t n)
{
  poison_byte = poison;
  allocations_until_failure = n;
}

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

/* Returns the device that such memory is charged to. Pinned memory is the host's. */
static DkDevice *
owner_of (DkDevice *device, DkMemoryKind kind)
{
  return kind == DK_MEMORY_PINNED ? dk_the_cpu () : device;
}

/* Allocates in the order of the stream @handle, or at once if that is null. */
static void *
allocate (DkDevice *device, void *handle, DkMemoryKind kind, size_t size, DkError *error)
{
  DkDevice *owner = owner_of (device, kind);
  size_t in_use = owner->bytes_in_use, total = owner->info.memory_bytes;
  DkError cause = {};
  void *data = nullptr;

  /* Linux would promise more memory than it has, and kill the process that touches it. */
  if (size <= total && in_use <= total - size && allocations_until_failure-- != 0)
    data = device->driver->alloc (device, handle, kind, DK_ROUND_UP (DK_MAX (size, 1), ALIGNMENT),
                                  &cause);

  if (data) {
    dk_counters.allocations++;
    dk_counters.device_bytes += kind == DK_MEMORY_DEVICE ? size : 0;
    owner->bytes_in_use += size;
  } else if (cause.status == DK_ERROR_FAILED) {
    dk_fail (error, cause.status, "%s", cause.message);
  } else {
    dk_fail (error, DK_ERROR_NO_MEMORY, "no room for %.0f MB more %s on %s, with %.0f MB in use",
             (double) size / BYTES_PER_MB,
             kind == DK_MEMORY_PINNED ? "of pinned host memory" : "memory", owner->info.description,
             (double) in_use / BYTES_PER_MB);
  }
  return data;
}

/* Frees in the order of the stream @handle, or at once if that is null. */
static void
release (DkDevice *device, void *handle, DkMemoryKind kind, void *data, size_t size)
{
  device->driver->free (device, handle, kind, data);
  dk_counters.device_bytes -= kind == DK_MEMORY_DEVICE ? size : 0;
  owner_of (device, kind)->bytes_in_use -= size;
}

void *
dk_alloc (DkDevice *device, DkMemoryKind kind, size_t size, DkError *error)
{
  return allocate (device, nullptr, kind, size, error);
}

void
dk_free (DkDevice *device, DkMemoryKind kind, void *data, size_t size)
{
  release (device, nullptr, kind, data, size);
}

void
dk_free_after (DkDevice *device, DkMemoryKind kind, void *data, size_t size, DkFence *const *fences,
               size_t n_fences)
{
  void *handle = dk_stream_handle_after (device, fences, n_fences);

  release (device, handle, kind, data, size);
  /* CUDA destroys a stream only once its work is done, and the call doesn't wait for that. */
  if (handle)
    device->driver->stream_free (device, handle);
}

size_t
dk_grown_size (size_t size, size_t outgrown)
{
  return outgrown ? DK_MAX (size, outgrown + outgrown / 4) : size;
}

static void
use_on_stream (DkScratch *scratch, DkStream *stream)
{
  if (scratch->queue == stream->queue)
    return;
  if (scratch->queue)
    dk_queue_unref (scratch->queue);
  scratch->queue = stream->queue;
  scratch->queue->references++;
}

static DkScratch
new_scratch (DkStream *stream, size_t size)
{
  DkScratch scratch = { .data = allocate (stream->device, stream->handle, DK_MEMORY_DEVICE, size,
                                          &stream->error) };

  if (scratch.data) {
    scratch.size = size;
    use_on_stream (&scratch, stream);
  }
  return scratch;
}

/* Returns whether @scratch has @size bytes already. */
static bool
reuse (DkStream *stream, DkScratch *scratch, size_t size)
{
  if (scratch->data)
    use_on_stream (scratch, stream);
  return scratch->data && size <= scratch->size;
}

void *
dk_scratch (DkStream *stream, DkScratch *scratch, size_t size)
{
  if (!dk_stream_ok (stream))
    return nullptr;
  if (reuse (stream, scratch, size))
    return scratch->data;

  size = dk_grown_size (size, scratch->size);
  dk_scratch_clear (scratch);
  *scratch = new_scratch (stream, size);
  dk_poison (stream, scratch->data, scratch->size);
  return scratch->data;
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

void *
dk_scratch_extend (DkStream *stream, DkScratch *scratch, size_t size)
{
  if (!dk_stream_ok (stream))
    return nullptr;
  if (reuse (stream, scratch, size))
    return scratch->data;

  DkScratch larger = new_scratch (stream, dk_grown_size (size, scratch->size));
  if (!larger.data)
    return nullptr;
  dk_copy (stream, larger.data, scratch->data, scratch->size);
  dk_fill (stream, (uint8_t *) larger.data + scratch->size, 0, larger.size - scratch->size);
  dk_scratch_clear (scratch);
  *scratch = larger;
  return scratch->data;
}

void
dk_scratch_clear (DkScratch *scratch)
{
  if (scratch->data) {
    release (scratch->queue->device, scratch->queue->handle, DK_MEMORY_DEVICE, scratch->data,
             scratch->size);
    dk_queue_unref (scratch->queue);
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
