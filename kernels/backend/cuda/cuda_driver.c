/* This back end makes an NVIDIA GPU a device. */
#include "cuda_driver.h"
#include "kernels/backend/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

constexpr int MAX_GPUS = 64;
constexpr int OLDEST_CAPABILITY = 75;
/* A kernel whose count is on the device gets at most so many blocks for each multiprocessor. */
constexpr uint64_t COUNTED_BLOCKS_PER_SM = 32;
/* A pool takes memory from the system in pieces of 32 MiB, which is slow. It keeps so much when
 * that is free, so that small pipelines start quickly. */
constexpr uint64_t POOL_KEEPS_BYTES = 64 << 20;

/* The runtime has no calls for contexts, and linking the driver would keep the plugin from loading
 * where there is none. So these are looked up at run time. */
static struct {
  typeof (cuDevicePrimaryCtxRetain) *retain_primary;
  typeof (cuCtxPushCurrent) *push;
  typeof (cuCtxPopCurrent) *pop;
  typeof (cuCtxGetCurrent) *get_current;
  typeof (cuStreamGetCtx) *get_stream_context;
  typeof (cuThreadExchangeStreamCaptureMode) *exchange_capture_mode;
  int n_gpus;
  DkError error;
} cuda;

/* This is the thread's state between dk_cuda_enter() and dk_cuda_leave(). */
static thread_local struct {
  unsigned depth;
  uint64_t pushed; /* has a bit for each level, the innermost lowest, that pushed a context */
  CUstreamCaptureMode outer_mode;
} entered;

#define CALL(device, error, call)       \
  do {                                  \
    dk_cuda_enter (device);             \
    dk_cuda_check (call, #call, error); \
    dk_cuda_leave ();                   \
  } while (0)
#define STREAM_CALL(stream, call) CALL ((stream)->device, &(stream)->error, call)

/* While any thread captures a graph in the global mode, as PyTorch does, other threads may not
 * allocate or wait unless they are in the relaxed mode. None of our streams is ever captured. */
void
dk_cuda_enter (DkDevice *device)
{
  CUcontext current = nullptr;

  if (entered.depth++ == 0) {
    entered.outer_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuda.exchange_capture_mode (&entered.outer_mode);
  }
  cuda.get_current (&current);
  entered.pushed = entered.pushed << 1 | (current != device->info.context);
  if (entered.pushed & 1)
    cuda.push (device->info.context);
}

void
dk_cuda_leave (void)
{
  CUcontext context;

  if (entered.pushed & 1)
    cuda.pop (&context);
  entered.pushed >>= 1;
  if (--entered.depth == 0)
    cuda.exchange_capture_mode (&entered.outer_mode);
}

void
dk_range_push (const char *name)
{
  nvtxRangePushA (name);
}

void
dk_range_pop (void)
{
  nvtxRangePop ();
}

bool
dk_cuda_check (cudaError_t result, const char *what, DkError *error)
{
  if (result == cudaSuccess)
    return true;

  /* Clear the last CUDA error, or CUB's next call would report it. */
  cudaGetLastError ();
  return dk_fail (error, result == cudaErrorMemoryAllocation ? DK_ERROR_NO_MEMORY : DK_ERROR_FAILED,
                  "CUDA failed: %s, in %s", cudaGetErrorString (result), what);
}

/* This is for a call whose failure needs no message. */
static bool
succeeds (cudaError_t result)
{
  return dk_cuda_check (result, "", nullptr);
}

/* A GPU without memory pools, as some virtual ones are, gets the calls that wait for all its work.
 */
static void *
cuda_alloc (DkDevice *device, void *handle, DkMemoryKind kind, size_t size, DkError *error)
{
  void *data = nullptr;

  if (device->pools[kind]) {
    CALL (device, error,
          cudaMallocFromPoolAsync (&data, size, device->pools[kind],
                                   handle ? handle : device->idle_stream));
    if (!handle)
      CALL (device, error, cudaStreamSynchronize (device->idle_stream));
  } else if (kind == DK_MEMORY_PINNED) {
    CALL (device, error, cudaHostAlloc (&data, size, cudaHostAllocPortable | cudaHostAllocMapped));
  } else {
    CALL (device, error, cudaMalloc (&data, size));
  }
  return error->status == DK_OK ? data : nullptr;
}

static void
cuda_free (DkDevice *device, void *handle, DkMemoryKind kind, void *data)
{
  if (device->pools[kind]) {
    CALL (device, nullptr, cudaFreeAsync (data, handle ? handle : device->idle_stream));
    /* A pool returns its free memory to the system when the host next waits for a stream. */
    if (!handle)
      CALL (device, nullptr, cudaStreamSynchronize (device->idle_stream));
  } else {
    if (handle)
      CALL (device, nullptr, cudaStreamSynchronize (handle));
    CALL (device, nullptr, kind == DK_MEMORY_PINNED ? cudaFreeHost (data) : cudaFree (data));
  }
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

static void
cuda_stream_borrow (DkStream *stream, void *handle)
{
  CUcontext context = nullptr;

  /* The per-thread stream would be another one on another thread. The legacy stream is ordered with
   * all of those, both ways. */
  stream->handle = !handle || handle == cudaStreamPerThread ? cudaStreamLegacy : handle;
  if (stream->device->is_primary)
    return;

  /* Each context has a legacy stream of its own, and the caller means that of its current one. */
  if (stream->handle == cudaStreamLegacy)
    cuda.get_current (&context);
  else
    cuda.get_stream_context (handle, &context);
  DkDevice *primary = context == stream->device->info.context
                          ? nullptr
                          : dk_device_cuda (stream->device->info.ordinal, &stream->error);
  if (primary) {
    dk_device_unref (stream->device);
    stream->device = primary;
  }
}

static void *
cuda_stream_new (DkDevice *device, DkError *error)
{
  cudaStream_t handle = nullptr;

  CALL (device, error, cudaStreamCreateWithFlags (&handle, cudaStreamNonBlocking));
  return handle;
}

static void
cuda_stream_free (DkDevice *device, void *handle)
{
  CALL (device, nullptr, cudaStreamDestroy (handle));
}

static void
cuda_stream_sync (DkDevice *device, void *handle, DkError *error)
{
  CALL (device, error, cudaStreamSynchronize (handle));
}

static void
cuda_stream_await (DkDevice *device, void *handle, void *event, DkError *error)
{
  CALL (device, error, cudaStreamWaitEvent (handle, event, 0));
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
    blocks = DK_MIN (blocks, stream->device->multiprocessors * COUNTED_BLOCKS_PER_SM);
  /* More blocks would only wait for the bus, and keep other streams' kernels out. */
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

  dk_counters.launches++;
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
    cuda.get_current = dlsym (library, "cuCtxGetCurrent");
    cuda.get_stream_context = dlsym (library, "cuStreamGetCtx");
    cuda.exchange_capture_mode = dlsym (library, "cuThreadExchangeStreamCaptureMode");
  }
}

static bool
find_gpu (int ordinal, DkError *error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, load_driver);
  if (cuda.error.status != DK_OK)
    dk_fail (error, cuda.error.status, "%s", cuda.error.message);
  else if (ordinal < 0 || ordinal >= MAX_GPUS || ordinal >= cuda.n_gpus)
    dk_fail (error, DK_ERROR_FAILED, "there is no GPU %d: they are numbered 0 to %d", ordinal,
             cuda.n_gpus - 1);
  else
    return true;
  return false;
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
  if (!succeeds (cudaFuncGetAttributes (&code, dk_cuda_probe_kernel ())))
    return dk_fail (error, DK_ERROR_FAILED,
                    "this build has no code for %s: build with -Dgpu_archs=%d%d", info->description,
                    gpu.major, gpu.minor);

  /* Only code compiled for 9.0 or later waits for the kernel before it. */
  device->overlaps_launches = code.ptxVersion >= 90;
  return true;
}

/* Returns null if the GPU or the driver has no such pools. */
static cudaMemPool_t
new_pool (DkDevice *device, DkMemoryKind kind)
{
  const struct cudaMemLocation gpu = { .type = cudaMemLocationTypeDevice,
                                       .id = device->info.ordinal };
  const struct cudaMemLocation host = { .type = cudaMemLocationTypeHost };
  const struct cudaMemPoolProps properties = { .allocType = cudaMemAllocationTypePinned,
                                               .location = kind == DK_MEMORY_PINNED ? host : gpu };
  const struct cudaMemAccessDesc access = { .location = gpu,
                                            .flags = cudaMemAccessFlagsProtReadWrite };
  uint64_t kept = POOL_KEEPS_BYTES;
  cudaMemPool_t pool;
  void *trial;

  if (!succeeds (cudaMemPoolCreate (&pool, &properties)))
    return nullptr;
  /* A pool's first allocation takes some 10 ms, which the first frame shouldn't have to wait for.
   */
  if (succeeds (cudaMemPoolSetAttribute (pool, cudaMemPoolAttrReleaseThreshold, &kept)) &&
      (kind == DK_MEMORY_DEVICE || succeeds (cudaMemPoolSetAccess (pool, &access, 1))) &&
      succeeds (cudaMallocFromPoolAsync (&trial, 1, pool, device->idle_stream)) &&
      succeeds (cudaFreeAsync (trial, device->idle_stream)))
    return pool;
  cudaMemPoolDestroy (pool);
  return nullptr;
}

/* A pool belongs to a GPU and not to a context, so all contexts share ours. They are separate from
 * the default pool, whose settings are the application's. */
static void
find_pools (DkDevice *device)
{
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static struct {
    bool tried;
    cudaMemPool_t pools[2];
  } gpus[MAX_GPUS];
  int ordinal = device->info.ordinal;

  pthread_mutex_lock (&lock);
  for (DkMemoryKind kind = DK_MEMORY_DEVICE; kind <= DK_MEMORY_PINNED; kind++) {
    if (!gpus[ordinal].tried)
      gpus[ordinal].pools[kind] = new_pool (device, kind);
    device->pools[kind] = gpus[ordinal].pools[kind];
  }
  gpus[ordinal].tried = true;
  pthread_mutex_unlock (&lock);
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
    .enter = dk_cuda_enter,
    .leave = dk_cuda_leave,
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
    ok = inspect_gpu (device, error) && (device->idle_stream = cuda_stream_new (device, error));
    if (ok)
      find_pools (device);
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
    if (primaries[ordinal])
      primaries[ordinal]->is_primary = true;
  }
  DkDevice *device = primaries[ordinal] ? dk_device_ref (primaries[ordinal]) : nullptr;
  pthread_mutex_unlock (&lock);
  return device;
}
