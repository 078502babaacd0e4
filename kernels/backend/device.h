/* Devices, their memory, and the order of work on them: the host's side of a back end.
 *
 * Work is queued on a stream. A stream remembers its first failure and ignores all work after it,
 * so callers queue a whole frame and check once. A stream belongs to one thread at a time; devices
 * and fences may be shared. On the CPU, work is finished when the call returns. */
#pragma once

#include "base.h"

DK_BEGIN_DECLS

typedef enum {
  DK_OK,
  DK_ERROR_NO_DEVICE, /* none to be had; any other failure is of a device that is there */
  DK_ERROR_NO_MEMORY,
  DK_ERROR_FAILED,
} DkStatus;

typedef struct {
  DkStatus status;
  char message[320];
} DkError;

/* Keeps the first failure only. Returns false. */
bool dk_fail (DkError *error, DkStatus status, const char *format, ...)
    __attribute__ ((format (printf, 3, 4)));

typedef struct DkDevice DkDevice;

typedef struct {
  bool is_cuda;
  int ordinal;
  void *context; /* CUcontext */
  size_t memory_bytes;
  char description[320];
} DkDeviceInfo;

/* The constructors return a reference, or NULL with @error set. */
DkDevice *dk_device_cpu (void);
/* A GPU through its primary context, the one that PyTorch and TensorRT use. */
DkDevice *dk_device_cuda (int ordinal, DkError *error);
/* A GPU through someone else's context. @release is called on @owner when that is no longer used.
 */
DkDevice *dk_device_cuda_wrap (int ordinal, void *context, void *owner, void (*release) (void *),
                               DkError *error);
DkDevice *dk_device_ref (DkDevice *device);
void dk_device_unref (DkDevice *device);
const DkDeviceInfo *dk_device_info (const DkDevice *device);
/* Whether pointers and fences of one are good on the other. */
bool dk_device_shares_memory (const DkDevice *a, const DkDevice *b);
/* False if it is known that kernels on @device can't read @data. */
bool dk_device_reaches (DkDevice *device, const void *data);

typedef enum {
  DK_MEMORY_DEVICE,
  DK_MEMORY_PINNED, /* host memory that the device reaches directly */
} DkMemoryKind;

/* Aligned to 256 bytes. Freeing waits for the device's work. */
void *dk_alloc (DkDevice *device, DkMemoryKind kind, size_t size, DkError *error);
void dk_free (DkDevice *device, DkMemoryKind kind, void *data, size_t size);

typedef struct {
  DkDevice *device;
  void *handle; /* cudaStream_t */
  uint64_t id;
  bool is_cuda;
  bool crosses_bus; /* while set, kernels get few blocks: they will wait for pinned memory */
  DkError error;
} DkStream;

/* A failure to create the stream is its first failure. */
void dk_stream_init (DkStream *stream, DkDevice *device);
/* Waits for its work. Harmless on a zeroed stream. */
void dk_stream_clear (DkStream *stream);
bool dk_stream_sync (DkStream *stream);
/* Someone else's cudaStream_t, for fences. It is given back, not cleared, and that doesn't wait. */
void dk_stream_borrow (DkStream *stream, DkDevice *device, void *handle);
void dk_stream_give_back (DkStream *stream);

static inline bool
dk_stream_ok (const DkStream *stream)
{
  return stream->error.status == DK_OK;
}

/* Either side may be host memory. */
void dk_copy (DkStream *stream, void *to, const void *from, size_t size);
void dk_copy_rows (DkStream *stream, void *to, size_t to_stride, const void *from,
                   size_t from_stride, size_t row_bytes, size_t rows);
void dk_fill (DkStream *stream, void *data, uint8_t value, size_t size);

/* Waits for the count, if it is on the device. 0 if the stream has failed. */
uint32_t dk_rows_fetch (DkStream *stream, DkRows rows);

/* A point in a stream's work. NULL is a fence that has been passed, and the only kind on the CPU.
 */
typedef struct DkFence DkFence;

DkFence *dk_stream_fence (DkStream *stream, bool timed);
/* Later work on @stream waits for @fence, which is of the same device. The host doesn't. */
void dk_stream_await (DkStream *stream, DkFence *fence);
/* Orders @stream after the work so far on someone else's cudaStream_t of the same context. */
void dk_stream_await_foreign (DkStream *stream, void *handle);
DkFence *dk_fence_ref (DkFence *fence);
void dk_fence_clear (DkFence **fence);
bool dk_fence_passed (DkFence *fence);
/* Whether passing @later implies having passed @earlier. */
bool dk_fence_implies (const DkFence *later, const DkFence *earlier);
/* The host waits because it needs a result. */
bool dk_fence_wait (DkFence *fence, DkError *error);
/* The host waits because it is too far ahead: the same, but not tallied. */
bool dk_fence_throttle (DkFence *fence, DkError *error);
/* Between two timed fences that have been passed. */
uint64_t dk_fence_elapsed_ns (DkFence *from, DkFence *to);

/* Device memory that an operator keeps from frame to frame. Starts zeroed. */
typedef struct {
  DkDevice *device;
  void *data;
  size_t size;
} DkScratch;

/* At least @size bytes, or NULL if the stream has failed. Growing loses the contents. */
void *dk_scratch (DkStream *stream, DkScratch *scratch, size_t size);
/* The same, but new memory is zero. */
void *dk_scratch_zeroed (DkStream *stream, DkScratch *scratch, size_t size);
void dk_scratch_clear (DkScratch *scratch);
/* What to allocate for @size bytes when @outgrown were too few, so that sizes soon settle. */
size_t dk_grown_size (size_t size, size_t outgrown);

/* Cuts arrays out of one piece of scratch memory: once with no memory, to add up its size, and
 * again. */
typedef struct {
  uint8_t *memory;
  size_t size;
} DkLayout;

static inline void *
dk_layout_take (DkLayout *layout, size_t bytes)
{
  void *start = layout->memory ? layout->memory + layout->size : nullptr;

  layout->size += DK_ROUND_UP (bytes, 256);
  return start;
}

#define DK_TAKE(layout, Type, n) ((Type *) dk_layout_take (layout, sizeof (Type) * (size_t) (n)))

/* Runs the statement that follows for both passes, unless the stream fails. */
#define DK_LAY_OUT(layout, stream, scratch)                                         \
  for (DkLayout layout = { nullptr, 0 }, *layout##_pass = &(layout); layout##_pass; \
       layout##_pass = dk_layout_next (&(layout), stream, scratch))

static inline DkLayout *
dk_layout_next (DkLayout *layout, DkStream *stream, DkScratch *scratch)
{
  layout->memory =
      layout->memory ? nullptr : (uint8_t *) dk_scratch (stream, scratch, layout->size);
  layout->size = 0;
  return layout->memory ? layout : nullptr;
}

/* A small table that the host makes for kernels, and that seldom changes. */
typedef struct {
  DkScratch memory;
  void *last;
  size_t size;
} DkConstants;

/* The device's copy of @data, made only if a byte differs from the last call's: padding too. */
const void *dk_constants (DkStream *stream, DkConstants *constants, const void *data, size_t size);
void dk_constants_clear (DkConstants *constants);

/* Zeroed host memory, for free(). Like GLib, gives up when the host can't spare a few bytes. */
void *dk_host_new (size_t size);

/* With GST_DEPTH_POISON set, fills memory that is about to be written, to expose what isn't. */
void dk_poison (DkStream *stream, void *data, size_t size);

/* For tests: sets that byte, and makes the allocation after the next @n fail, unless @n is
 * negative. */
void dk_inject_faults (uint8_t poison, int64_t n);

/* What the process has asked of all devices so far. */
typedef struct {
  uint64_t allocations;
  uint64_t copies;
  uint64_t host_waits;
  uint64_t launches;
  uint64_t device_bytes; /* in use now */
} DkDeviceCounters;

DkDeviceCounters dk_device_counters (void);

/* An operator has one entry point per back end, and DK_CALL picks the stream's. */
#define DK_OPERATOR(name, ...)                        \
  void dk_cpu_##name (DkStream *stream, __VA_ARGS__); \
  void dk_cuda_##name (DkStream *stream, __VA_ARGS__)

#if HAVE_CUDA
#define DK_CALL(name, stream, ...) \
  ((stream)->is_cuda ? dk_cuda_##name : dk_cpu_##name) (stream, __VA_ARGS__)
#else
#define DK_CALL(name, stream, ...) dk_cpu_##name (stream, __VA_ARGS__)
#endif

DK_END_DECLS
