/* An NVIDIA GPU as a device. */
#include "cuda_driver.h"
#include "kernels/backend/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

#define MAX_GPUS 64
#define OLDEST_CAPABILITY 75

/* The runtime has no calls for contexts, and linking the driver would keep the plugin from loading
 * where there is none. */
static struct {
  typeof (cuDevicePrimaryCtxRetain) *retain_primary;
  typeof (cuCtxPushCurrent) *push;
  typeof (cuCtxPopCurrent) *pop;
  int n_gpus;
  DkError error;
} cuda;

#define CALL(device, error, call)       \
  do {                                  \
    dk_cuda_enter (device);             \
    dk_cuda_check (call, #call, error); \
    dk_cuda_leave ();                   \
  } while (0)
#define STREAM_CALL(stream, call) CALL ((stream)->device, &(stream)->error, call)

void
dk_cuda_enter (DkDevice *device)
{
  cuda.push (device->info.context);
}

void
dk_cuda_leave (void)
{
  CUcontext context;

  cuda.pop (&context);
}

bool
dk_cuda_check (cudaError_t result, const char *what, DkError *error)
{
  if (result == cudaSuccess)
    return true;

  /* Or CUB would take it for its own. */
  cudaGetLastError ();
  return dk_fail (error, result == cudaErrorMemoryAllocation ? DK_ERROR_NO_MEMORY : DK_ERROR_FAILED,
                  "CUDA failed: %s, in %s", cudaGetErrorString (result), what);
}

static void *
cuda_alloc (DkDevice *device, DkMemoryKind kind, size_t size, DkError *error)
{
  void *data = nullptr;

  if (kind == DK_MEMORY_PINNED)
    CALL (device, error, cudaHostAlloc (&data, size, cudaHostAllocPortable | cudaHostAllocMapped));
  else
    CALL (device, error, cudaMalloc (&data, size));
  return data;
}

static void
cuda_free (DkDevice *device, DkMemoryKind kind, void *data)
{
  CALL (device, nullptr, cudaDeviceSynchronize ());
  CALL (device, nullptr, kind == DK_MEMORY_PINNED ? cudaFreeHost (data) : cudaFree (data));
}

static void
cuda_copy_rows (DkStream *stream, void *to, size_t to_stride, const void *from, size_t from_stride,
                size_t row_bytes, size_t rows)
{
  if (rows == 1)
    STREAM_CALL (stream, cudaMemcpyAsync (to, from, row_bytes, cudaMemcpyDefault, stream->handle));
  else
    STREAM_CALL (stream, cudaMemcpy2DAsync (to, to_stride, from, from_stride, row_bytes, rows,
                                            cudaMemcpyDefault, stream->handle));
}

static void
cuda_fill (DkStream *stream, void *data, uint8_t value, size_t size)
{
  STREAM_CALL (stream, cudaMemsetAsync (data, value, size, stream->handle));
}

static bool
cuda_reaches (DkDevice *device, const void *data)
{
  struct cudaPointerAttributes memory = { .type = cudaMemoryTypeUnregistered };

  CALL (device, nullptr, cudaPointerGetAttributes (&memory, data));
  return memory.type == cudaMemoryTypeDevice ? memory.device == device->info.ordinal
                                             : memory.type != cudaMemoryTypeUnregistered;
}

/* The per-thread stream would be another one on another thread. The legacy stream is ordered with
 * all of those, both ways. */
static void *
cuda_stream_borrow (void *handle)
{
  return !handle || handle == cudaStreamPerThread ? cudaStreamLegacy : handle;
}

static void
cuda_stream_new (DkStream *stream)
{
  cudaStream_t handle = nullptr;

  STREAM_CALL (stream, cudaStreamCreateWithFlags (&handle, cudaStreamNonBlocking));
  stream->handle = handle;
}

static void
cuda_stream_free (DkStream *stream)
{
  STREAM_CALL (stream, cudaStreamDestroy (stream->handle));
}

static void
cuda_stream_sync (DkStream *stream)
{
  STREAM_CALL (stream, cudaStreamSynchronize (stream->handle));
}

static void
cuda_stream_await (DkStream *stream, void *event)
{
  STREAM_CALL (stream, cudaStreamWaitEvent (stream->handle, event, 0));
}

static void *
cuda_event_new (DkStream *stream, bool timed)
{
  cudaEvent_t event = nullptr;

  STREAM_CALL (stream, cudaEventCreateWithFlags (&event, timed ? 0 : cudaEventDisableTiming));
  return event;
}

static void
cuda_event_free (DkDevice *device, void *event)
{
  CALL (device, nullptr, cudaEventDestroy (event));
}

static void
cuda_event_record (DkStream *stream, void *stream_handle, void *event)
{
  STREAM_CALL (stream, cudaEventRecord (event, stream_handle));
}

static bool
cuda_event_passed (DkDevice *device, void *event)
{
  dk_cuda_enter (device);
  bool passed = cudaEventQuery (event) == cudaSuccess;
  dk_cuda_leave ();
  return passed;
}

static bool
cuda_event_wait (DkDevice *device, void *event, DkError *error)
{
  dk_cuda_enter (device);
  bool ok = dk_cuda_check (cudaEventSynchronize (event), "a frame's work", error);
  dk_cuda_leave ();
  return ok;
}

static uint64_t
cuda_event_elapsed_ns (DkDevice *device, void *from, void *to)
{
  float ms = 0;

  CALL (device, nullptr, cudaEventElapsedTime (&ms, from, to));
  return (uint64_t) (ms * 1e6);
}

void
dk_cuda_launch (DkStream *stream, DkCudaKernel kernel, const void *args, DkRows items)
{
  if (!dk_stream_ok (stream) || items.bound == 0)
    return;

  /* A count may lie far below its bound, and even empty blocks take time. */
  uint64_t blocks = DK_DIV_UP ((uint64_t) items.bound * kernel.lanes, kernel.block_threads);
  if (items.count)
    blocks = DK_MIN (blocks, (uint64_t) stream->device->multiprocessors * 32);
  /* More would only wait for the bus, and keep other streams' kernels out. */
  if (stream->crosses_bus)
    blocks = DK_MIN (blocks, (uint64_t) DK_DIV_UP (stream->device->multiprocessors, 2));

  cudaLaunchAttribute overlap = { .id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1 };
  cudaLaunchConfig_t config = { .gridDim = { (unsigned) blocks, 1, 1 },
                                .blockDim = { kernel.block_threads, 1, 1 },
                                .dynamicSmemBytes = sizeof (uint32_t) * kernel.shared_words *
                                                    (kernel.block_threads / kernel.lanes),
                                .stream = stream->handle,
                                .attrs = &overlap,
                                .numAttrs = stream->device->overlaps_launches };
  void *parameters[] = { (void *) args, &items };

  dk_count_launch ();
  STREAM_CALL (stream, cudaLaunchKernelExC (&config, kernel.function, parameters));
}

static void
load_driver (void)
{
  void *library = dlopen ("libcuda.so.1", RTLD_NOW);

  if (!library) {
    dk_fail (&cuda.error, DK_ERROR_NO_DEVICE, "no NVIDIA driver is installed");
    return;
  }

  /* The runtime refuses an old driver before it looks for a GPU, so the driver is asked first. */
  typeof (cuInit) *init = dlsym (library, "cuInit");
  typeof (cuDriverGetVersion) *get_version = dlsym (library, "cuDriverGetVersion");
  CUresult started = init (0);
  int version = 0;

  if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY) {
    dk_fail (&cuda.error, DK_ERROR_NO_DEVICE, "the NVIDIA driver finds no GPU");
  } else if (get_version (&version) == CUDA_SUCCESS && version / 1000 < CUDART_VERSION / 1000) {
    dk_fail (&cuda.error, DK_ERROR_FAILED,
             "the NVIDIA driver is for CUDA %d.%d, but this build needs one for CUDA %d or later",
             version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
  } else if (dk_cuda_check (cudaGetDeviceCount (&cuda.n_gpus), "starting the driver",
                            &cuda.error)) {
    cuda.retain_primary = dlsym (library, "cuDevicePrimaryCtxRetain");
    cuda.push = dlsym (library, "cuCtxPushCurrent_v2");
    cuda.pop = dlsym (library, "cuCtxPopCurrent_v2");
  }
}

static bool
find_gpu (int ordinal, DkError *error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, load_driver);
  if (cuda.error.status != DK_OK)
    return dk_fail (error, cuda.error.status, "%s", cuda.error.message);
  if (ordinal >= DK_MIN (cuda.n_gpus, MAX_GPUS))
    return dk_fail (error, DK_ERROR_FAILED, "there is no GPU %d: they are numbered 0 to %d",
                    ordinal, cuda.n_gpus - 1);
  return true;
}

static bool
inspect_gpu (DkDevice *device, DkError *error)
{
  DkDeviceInfo *info = &device->info;
  struct cudaDeviceProp gpu;
  struct cudaFuncAttributes code;

  if (!dk_cuda_check (cudaGetDeviceProperties (&gpu, info->ordinal), "opening the GPU", error))
    return false;
  info->memory_bytes = gpu.totalGlobalMem;
  device->multiprocessors = gpu.multiProcessorCount;
  snprintf (info->description, sizeof info->description, "GPU %d (%s, capability %d.%d, %.1f GB)",
            info->ordinal, gpu.name, gpu.major, gpu.minor, (double) gpu.totalGlobalMem / 1e9);

  if (gpu.major * 10 + gpu.minor < OLDEST_CAPABILITY)
    return dk_fail (error, DK_ERROR_FAILED, "%s is too old: capability 7.5 or later is needed",
                    info->description);
  if (!dk_cuda_check (cudaFuncGetAttributes (&code, dk_cuda_probe_kernel ()), "", nullptr))
    return dk_fail (error, DK_ERROR_FAILED,
                    "this build has no code for %s: build with -Dgpu_archs=%d%d", info->description,
                    gpu.major, gpu.minor);

  /* Only code compiled for 9.0 or later waits for the kernel before it. */
  device->overlaps_launches = code.ptxVersion >= 90;
  return true;
}

DkDevice *
dk_device_cuda_wrap (int ordinal, void *context, void *owner, void (*release) (void *),
                     DkError *error)
{
  static const DkDriver driver = {
    .alloc = cuda_alloc,
    .free = cuda_free,
    .copy_rows = cuda_copy_rows,
    .fill = cuda_fill,
    .reaches = cuda_reaches,
    .stream_borrow = cuda_stream_borrow,
    .stream_new = cuda_stream_new,
    .stream_free = cuda_stream_free,
    .stream_sync = cuda_stream_sync,
    .stream_await = cuda_stream_await,
    .event_new = cuda_event_new,
    .event_free = cuda_event_free,
    .event_record = cuda_event_record,
    .event_passed = cuda_event_passed,
    .event_wait = cuda_event_wait,
    .event_elapsed_ns = cuda_event_elapsed_ns,
  };
  DkDevice *device = dk_device_new (&driver);

  device->info = (DkDeviceInfo){ .is_cuda = true, .ordinal = ordinal, .context = context };
  device->owner = owner;
  device->release = release;

  bool ok = find_gpu (ordinal, error);
  if (ok) {
    dk_cuda_enter (device);
    ok = inspect_gpu (device, error);
    dk_cuda_leave ();
  }
  if (ok)
    return device;
  dk_device_unref (device);
  return nullptr;
}

DkDevice *
dk_device_cuda (int ordinal, DkError *error)
{
  /* A primary context takes a good part of a second to start, so it is kept for the process. */
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static DkDevice *primaries[MAX_GPUS];

  if (!find_gpu (ordinal, error))
    return nullptr;

  pthread_mutex_lock (&lock);
  if (!primaries[ordinal]) {
    CUcontext context;
    /* The two APIs number their errors alike. */
    cudaError_t result = (cudaError_t) cuda.retain_primary (&context, ordinal);

    if (dk_cuda_check (result, "opening the GPU", error))
      primaries[ordinal] = dk_device_cuda_wrap (ordinal, context, nullptr, nullptr, error);
  }
  DkDevice *device = primaries[ordinal] ? dk_device_ref (primaries[ordinal]) : nullptr;
  pthread_mutex_unlock (&lock);
  return device;
}
