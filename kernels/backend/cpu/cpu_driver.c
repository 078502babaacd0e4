/* This back end makes the CPU a device. Its work is done by the thread pool. */
#include "kernels/backend/backend.h"
#include "kernels/backend/driver.h"
#include "threadcount.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t HUGE_PAGE_BYTES = 2 << 20;
/* A thread copies or fills so much at a time. */
constexpr size_t PIECE_BYTES = 256 << 10;

static void *
cpu_alloc (DkDevice *device, void *handle, DkMemoryKind kind, size_t size, DkError *error)
{
  bool huge = size >= HUGE_PAGE_BYTES;
  void *data;

  if (posix_memalign (&data, huge ? HUGE_PAGE_BYTES : 256, size) != 0)
    return nullptr;
  if (huge)
    madvise (data, size, MADV_HUGEPAGE);
  return data;
}

static void
cpu_free (DkDevice *device, void *handle, DkMemoryKind kind, void *data)
{
  free (data);
}

/* A transfer is a copy, or a fill if it has no source. The threads share it in pieces. */
typedef struct {
  uint8_t *to;
  const uint8_t *from;
  size_t to_stride, from_stride, row_bytes;
  uint8_t value;
} Transfer;

static void
transfer_pieces (const void *args, uint32_t begin, uint32_t end)
{
  const Transfer *t = args;
  size_t pieces_per_row = DK_DIV_UP (t->row_bytes, PIECE_BYTES);

  for (size_t piece = begin; piece < end; piece++) {
    size_t row = piece / pieces_per_row, offset = piece % pieces_per_row * PIECE_BYTES;
    size_t size = DK_MIN (PIECE_BYTES, t->row_bytes - offset);
    uint8_t *to = t->to + row * t->to_stride + offset;

    if (t->from)
      memcpy (to, t->from + row * t->from_stride + offset, size);
    else
      memset (to, t->value, size);
  }
}

static void
transfer (const Transfer *t, size_t rows)
{
  dk_parallel_for (transfer_pieces, t, (uint32_t) (rows * DK_DIV_UP (t->row_bytes, PIECE_BYTES)),
                   (uint32_t) DK_DIV_UP (PIECE_BYTES, t->row_bytes));
}

static void
cpu_copy_rows (DkStream *stream, void *to, size_t to_stride, const void *from, size_t from_stride,
               size_t row_bytes, size_t rows)
{
  transfer (&(Transfer){ .to = to,
                         .from = from,
                         .to_stride = to_stride,
                         .from_stride = from_stride,
                         .row_bytes = row_bytes },
            rows);
}

static void
cpu_fill (DkStream *stream, void *data, uint8_t value, size_t size)
{
  transfer (&(Transfer){ .to = data, .row_bytes = size, .value = value }, 1);
}

static DkDevice *the_cpu;

static void
open_cpu (void)
{
  static const DkDriver driver = {
    .alloc = cpu_alloc, .free = cpu_free, .copy_rows = cpu_copy_rows, .fill = cpu_fill
  };

  the_cpu = dk_device_new (&driver);
  DkDeviceInfo *info = &the_cpu->info;
  info->memory_bytes = (size_t) sysconf (_SC_PHYS_PAGES) * (size_t) sysconf (_SC_PAGESIZE);
  snprintf (info->description, sizeof info->description, "the CPU (%d threads, %.1f GB)",
            dk_threads_wanted (), (double) info->memory_bytes / 1e9);
}

DkDevice *
dk_the_cpu (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, open_cpu);
  return the_cpu;
}

DkDevice *
dk_device_cpu (void)
{
  return dk_device_ref (dk_the_cpu ());
}

bool
dk_check_environment (DkError *error)
{
  return dk_threads_requested () >= 0 ||
         dk_fail (error, DK_ERROR_FAILED,
                  "GST_DEPTH_THREADS is \"%s\", but must be a number from 1 to %d",
                  getenv ("GST_DEPTH_THREADS"), DK_MAX_THREADS);
}

void
dk_cpu_launch (DkStream *stream, DkSpanFunc func, const void *args, DkRows items, uint32_t grain)
{
  if (dk_stream_ok (stream)) {
    dk_counters.launches++;
    dk_parallel_for (func, args, dk_rows_count (items), grain);
  }
}
