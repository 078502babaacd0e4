/* These tests check scratch memory that grows, and whom memory is charged to. */
#include "kernels/backend/driver.h"
#include "tests/support/app.h"

TEST (allocation, extended_scratch_keeps_its_contents)
{
  guint8 *expected = scratch_array (guint8, 1 << 22), *found = scratch_array (guint8, 1 << 22);
  DkScratch scratch = {};
  DkStream stream;

  dk_stream_init (&stream, test_device ());
  for (gsize size = 1; size <= 1 << 22; size *= 4) {
    guint8 *data = dk_scratch_extend (&stream, &scratch, size);

    expected[size - 1] = (guint8) g_bit_storage (size);
    dk_fill (&stream, data + size - 1, expected[size - 1], 1);
  }
  dk_copy (&stream, found, scratch.data, 1 << 22);
  g_assert_true (dk_stream_sync (&stream));
  g_assert_cmpmem (found, 1 << 22, expected, 1 << 22);

  gconstpointer kept = scratch.data;
  dk_inject_faults (0x5a, 0);
  g_assert_null (dk_scratch_extend (&stream, &scratch, 1 << 24));
  g_assert_cmpint (stream.error.status, ==, DK_ERROR_NO_MEMORY);
  g_assert_true (scratch.data == kept);
  dk_scratch_clear (&scratch);
  dk_stream_clear (&stream);
}

static void *
mock_alloc (DkDevice *, void *, DkMemoryKind, size_t size, DkError *)
{
  return g_malloc (size);
}

static void
mock_free (DkDevice *, void *, DkMemoryKind, void *data)
{
  g_free (data);
}

TEST (allocation, pinned_memory_is_charged_to_the_host)
{
  static const DkDriver driver = { .alloc = mock_alloc, .free = mock_free };
  DkDevice gpu = { .driver = &driver, .info.memory_bytes = 1000 };
  DkError error = {};

  void *pinned = dk_alloc (&gpu, DK_MEMORY_PINNED, 5000, &error);
  void *all = dk_alloc (&gpu, DK_MEMORY_DEVICE, 1000, &error);
  g_assert_true (pinned && all);
  g_assert_null (dk_alloc (&gpu, DK_MEMORY_DEVICE, 1, &error));
  dk_free (&gpu, DK_MEMORY_PINNED, pinned, 5000);
  dk_free (&gpu, DK_MEMORY_DEVICE, all, 1000);

  gpu.info.memory_bytes = SIZE_MAX;
  error = (DkError){};
  g_assert_null (dk_alloc (&gpu, DK_MEMORY_PINNED, SIZE_MAX / 2, &error));
  assert_contains (error.message, "pinned host memory on the CPU");
}

TEST (allocation, freeing_does_not_wait_for_other_work)
{
  if (!test_needs_gpu ())
    return;

  DkStream busy;
  DkScratch scratch = {};
  DkError error = {};

  dk_stream_init (&busy, test_device ());
  void *device = dk_alloc (busy.device, DK_MEMORY_DEVICE, 1 << 20, &error);
  void *pinned = dk_alloc (busy.device, DK_MEMORY_PINNED, 1 << 20, &error);
  dk_scratch (&busy, &scratch, 1 << 20);
  delay_stream (&busy);
  DkFence *done = dk_stream_fence (&busy, FALSE);
  dk_free (busy.device, DK_MEMORY_DEVICE, device, 1 << 20);
  dk_free (busy.device, DK_MEMORY_PINNED, pinned, 1 << 20);
  dk_scratch_clear (&scratch);
  g_assert_false (dk_fence_passed (done));
  dk_fence_clear (&done);
  dk_stream_clear (&busy);
}
