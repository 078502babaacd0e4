/* Devices, their memory, and the order of work on them. This is the host's side of a back end.
 *
 * Work is queued on a stream. A stream remembers its first failure and ignores all work after it,
 * so callers queue a whole frame and check once. A stream belongs to one thread at a time, while
 * devices and fences may be shared. On the CPU, work is finished when the call returns.
 *
 * Nothing here waits for a whole GPU, so the application's own work and graph captures go on. */
#pragma once

#include "base.h"

DK_BEGIN_DECLS

typedef enum {
  DK_OK,
  DK_ERROR_NO_DEVICE, /* There is none. Every other failure is that of a device that is there. */
  DK_ERROR_NO_MEMORY,
  DK_ERROR_FAILED,
} DkStatus;

typedef struct {
  DkStatus status;
  char message[320];
} DkError;

/* Records a failure, unless @error has one already. It returns false. */
[[gnu::format (printf, 3, 4)]] bool dk_fail (DkError *error, DkStatus status, const char *format,
                                             ...);

typedef struct DkDevice DkDevice;

typedef struct {
  bool is_cuda;
  int ordinal;
  void *context; /* CUcontext */
  size_t memory_bytes;
  char description[320];
} DkDeviceInfo;

/* Each of the constructors returns a reference, or null with @error set. */
[[nodiscard]] DkDevice *dk_device_cpu (void);
/* Opens a GPU through its primary context, which is the one that PyTorch and TensorRT use. */
[[nodiscard]] DkDevice *dk_device_cuda (int ordinal, DkError *error);
/* Opens a GPU through someone else's context, and calls @release on @owner when done with it. */
[[nodiscard]] DkDevice *dk_device_cuda_wrap (int ordinal, void *context, void *owner,
                                             void (*release) (void *), DkError *error);
DkDevice *dk_device_ref (DkDevice *device);
void dk_device_unref (DkDevice *device);
const DkDeviceInfo *dk_device_info (const DkDevice *device);
/* Returns whether any pointer that is valid on one device is valid on the other. */
bool dk_device_same_context (const DkDevice *a, const DkDevice *b);
/* Returns whether that holds for memory from dk_alloc(), which all contexts of a GPU can use. */
bool dk_device_shares_memory (const DkDevice *a, const DkDevice *b);
/* Returns false if it is known that kernels on @device can't read @data. */
bool dk_device_reaches (DkDevice *device, const void *data);
/* Fails if GST_DEPTH_THREADS is set to something other than a number of threads. */
[[nodiscard]] bool dk_check_environment (DkError *error);

/* A thread that calls CUDA through another library stands between these two calls, which nest.
 * They make the device's context current, and allow calls while another thread captures a graph.
 * Our own calls do that by themselves, but cost less between these. */
void dk_device_enter (DkDevice *device);
void dk_device_leave (DkDevice *device);

typedef struct DkQueue DkQueue;

typedef struct {
  DkDevice *device;
  void *handle;   /* cudaStream_t */
  DkQueue *queue; /* owns the handle, unless that is borrowed */
  uint64_t id;
  bool is_cuda;
  bool crosses_bus; /* While this is set, kernels wait for pinned memory, and so get few blocks. */
  DkError error;
} DkStream;

/* If the stream can't be created, that is its first failure. */
void dk_stream_init (DkStream *stream, DkDevice *device);
/* Takes an application's cudaStream_t on the GPU of @device, to order work with. The stream is in
 * the context of @device if the handle is, and otherwise in the GPU's primary context. */
void dk_stream_borrow (DkStream *stream, DkDevice *device, void *handle);
/* Waits for the stream's work, unless the stream is borrowed. A zeroed stream may be cleared. */
void dk_stream_clear (DkStream *stream);
bool dk_stream_sync (DkStream *stream);

static inline bool
dk_stream_ok (const DkStream *stream)
{
  return stream->error.status == DK_OK;
}

/* Either side of a copy may be host memory. */
void dk_copy (DkStream *stream, void *to, const void *from, size_t size);
void dk_copy_rows (DkStream *stream, void *to, size_t to_stride, const void *from,
                   size_t from_stride, size_t row_bytes, size_t rows);
void dk_fill (DkStream *stream, void *data, uint8_t value, size_t size);

/* Waits for the count, if it is on the device. It returns 0 if the stream has failed. */
uint32_t dk_rows_fetch (DkStream *stream, DkRows rows);

/* A fence is a point in a stream's work. A null fence has been passed, and is the only kind that
 * the CPU has. */
typedef struct DkFence DkFence;

[[nodiscard]] DkFence *dk_stream_fence (DkStream *stream, bool timed);
/* Makes later work on @stream wait for @fence, which is on the same GPU. The host doesn't wait. */
void dk_stream_await (DkStream *stream, DkFence *fence);
/* Orders @stream after the work so far on someone else's cudaStream_t of the same context. */
void dk_stream_await_foreign (DkStream *stream, void *handle);
DkFence *dk_fence_ref (DkFence *fence);
void dk_fence_clear (DkFence **fence);
bool dk_fence_passed (DkFence *fence);
/* Returns whether passing @later implies having passed @earlier. */
bool dk_fence_implies (const DkFence *later, const DkFence *earlier);
/* Makes the host wait because it needs a result. */
bool dk_fence_wait (DkFence *fence, DkError *error);
/* Makes the host wait because it is too far ahead. This doesn't count in host_waits. */
bool dk_fence_throttle (DkFence *fence, DkError *error);
/* Returns the time between two timed fences that have been passed. */
uint64_t dk_fence_elapsed_ns (DkFence *from, DkFence *to);

/* Each operator has an NVTX range of its name, which profilers show. These calls nest. */
void dk_range_push (const char *name);
void dk_range_pop (void);

/* These count what the process has asked of all devices so far. */
typedef struct {
  uint64_t allocations;
  uint64_t copies;
  uint64_t host_waits;
  uint64_t launches;
  uint64_t device_bytes; /* in use now */
} DkDeviceCounters;

DkDeviceCounters dk_device_counters (void);

/* An operator has one entry point for each back end, and DK_CALL picks that of the stream. */
#define DK_OPERATOR(name, ...)                        \
  void dk_cpu_##name (DkStream *stream, __VA_ARGS__); \
  void dk_cuda_##name (DkStream *stream, __VA_ARGS__)

#if HAVE_CUDA
#define DK_CALL(name, stream, ...) \
  (dk_range_push (#name),          \
   ((stream)->is_cuda ? dk_cuda_##name : dk_cpu_##name) (stream, __VA_ARGS__), dk_range_pop ())
#else
#define DK_CALL(name, stream, ...) dk_cpu_##name (stream, __VA_ARGS__)
#endif

/* Memory. */

typedef enum {
  DK_MEMORY_DEVICE,
  DK_MEMORY_PINNED, /* host memory that the device reaches directly */
} DkMemoryKind;

/* Returns memory that is aligned to 256 bytes, and that any stream may use at once. */
[[nodiscard]] void *dk_alloc (DkDevice *device, DkMemoryKind kind, size_t size, DkError *error);
/* Frees memory that no queued work uses. */
void dk_free (DkDevice *device, DkMemoryKind kind, void *data, size_t size);
/* Frees memory once the @fences have been passed. The host doesn't wait for them. */
void dk_free_after (DkDevice *device, DkMemoryKind kind, void *data, size_t size,
                    DkFence *const *fences, size_t n_fences);

/* Scratch is device memory that an operator keeps from frame to frame, and uses on one stream. It
 * is allocated and freed in the order of that stream. The struct starts zeroed. */
typedef struct {
  DkQueue *queue;
  void *data;
  size_t size;
} DkScratch;

/* Returns at least @size bytes, or null if the stream has failed. Growing loses the contents. */
void *dk_scratch (DkStream *stream, DkScratch *scratch, size_t size);
/* Does the same, but fills the memory with zeros whenever it is new. */
void *dk_scratch_zeroed (DkStream *stream, DkScratch *scratch, size_t size);
/* Does the same, but keeps the contents when it grows, and adds zeros after them. The memory may
 * move. If it can't grow, the stream fails and the contents stay as they were. */
void *dk_scratch_extend (DkStream *stream, DkScratch *scratch, size_t size);
/* Any thread may call this, also after the stream has been cleared. */
void dk_scratch_clear (DkScratch *scratch);
/* Returns what to allocate for @size bytes when @outgrown were too few. It leaves a margin, so that
 * sizes that vary soon stop causing allocations. */
size_t dk_grown_size (size_t size, size_t outgrown);

/* A layout cuts arrays out of one piece of scratch memory, in two passes. The first has no memory,
 * and only adds up the size. */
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
#define DK_LAY_OUT(layout, stream, scratch)                             \
  for (DkLayout layout = {}, *layout##_pass = &(layout); layout##_pass; \
       layout##_pass = dk_layout_next (&(layout), stream, scratch))

static inline DkLayout *
dk_layout_next (DkLayout *layout, DkStream *stream, DkScratch *scratch)
{
  layout->memory =
      layout->memory ? nullptr : (uint8_t *) dk_scratch (stream, scratch, layout->size);
  layout->size = 0;
  return layout->memory ? layout : nullptr;
}

/* This is a small table that the host makes for kernels, and that seldom changes. */
typedef struct {
  DkScratch memory;
  void *last;
  size_t size;
} DkConstants;

/* Returns the device's copy of @data. It copies only if a byte differs from the last call's, so the
 * caller must also set the padding. */
const void *dk_constants (DkStream *stream, DkConstants *constants, const void *data, size_t size);
void dk_constants_clear (DkConstants *constants);

/* Returns zeroed host memory for free(). Like GLib, it aborts if the host can't spare it. */
[[nodiscard]] void *dk_host_new (size_t size);

/* If GST_DEPTH_POISON is set, this fills memory that is about to be written, so that any part that
 * isn't written shows. */
void dk_poison (DkStream *stream, void *data, size_t size);

/* This is for tests. It sets the byte that poisons, and lets @n more allocations succeed before one
 * fails. If @n is negative, none fails. */
void dk_inject_faults (uint8_t poison, int64_t n);

DK_END_DECLS
