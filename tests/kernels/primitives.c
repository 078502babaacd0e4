/* These tests call the interface of kernels/backend/ directly. */
#include "kernels/backend/primitives.h"
#include "kernels/backend/backend.h"
#include "kernels/core/element.h"
#include "tests/support/test.h"

TEST (primitives, marks_are_ranked_in_order)
{
  DkError error = {};
  DkDevice *device = test_on_gpu () ? dk_device_cuda (0, &error) : dk_device_cpu ();
  const guint sizes[] = { 0, 1, 31, 1025, 100003 };
  DkScratch memory = {}, scan = {};
  GRand *random = test_random (1);
  DkStream stream;

  dk_stream_init (&stream, device);
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    guint32 n = sizes[i], *bits = scratch_array (guint32, n),
            *before = scratch_array (guint32, n + 1), total = 0;
    guint32 *on_device = dk_scratch (&stream, &memory, (2 * n + 1) * sizeof (guint32));

    for (guint word = 0; word < n; word++)
      bits[word] = g_rand_int (random);
    dk_copy (&stream, on_device, bits, n * sizeof (guint32));
    DK_CALL (rank_marks, &stream, (DkMarks){ on_device, on_device + n, n }, &scan);
    dk_copy (&stream, before, on_device + n, (n + 1) * sizeof (guint32));
    g_assert_true (dk_stream_sync (&stream));

    for (guint item = 0; item < 32 * n; item++) {
      g_assert_cmpuint (dk_marks_rank ((DkMarks){ bits, before, n }, item), ==, total);
      total += bits[item / 32] >> item % 32 & 1;
    }
    g_assert_cmpuint (before[n], ==, total);
  }
  dk_scratch_clear (&memory);
  dk_scratch_clear (&scan);
  dk_stream_clear (&stream);
  dk_device_unref (device);
}

TEST (primitives, a_stream_keeps_its_first_failure_and_does_no_more)
{
  DkDevice *device = dk_device_cpu ();
  DkScratch memory = {};
  guint8 byte = 1;
  DkStream stream;

  dk_stream_init (&stream, device);
  g_assert_null (dk_scratch (&stream, &memory, (gsize) 1 << 50));
  g_assert_null (dk_scratch (&stream, &memory, 1));
  dk_fill (&stream, &byte, 2, 1);
  g_assert_cmpuint (byte, ==, 1);
  g_assert_cmpint (stream.error.status, ==, DK_ERROR_NO_MEMORY);
  assert_contains (stream.error.message, "1125899907 MB");
  dk_stream_clear (&stream);
  dk_device_unref (device);
}

static void
visit (const void *args, guint32 begin, guint32 end)
{
  for (guint32 i = begin; i < end; i++)
    (*(guint8 *const *) args)[i]++;
}

static gpointer
run_loops (gpointer visits)
{
  for (guint i = 0; i < 200; i++)
    dk_parallel_for (visit, &visits, 10007, 16);
  return nullptr;
}

TEST (primitives, the_thread_pool_serves_many_callers_at_once)
{
  guint8 (*visits)[10007] = keep (g_malloc0 (4 * sizeof *visits), g_free);
  GThread *threads[4];

  for (guint i = 0; i < 4; i++)
    threads[i] = g_thread_new ("caller", run_loops, visits[i]);
  for (guint i = 0; i < 4; i++) {
    g_thread_join (threads[i]);
    for (gsize item = 0; item < sizeof visits[i]; item++)
      g_assert_cmpuint (visits[i][item], ==, 200);
  }
}

TEST (primitives, half_floats_round_to_nearest_even)
{
  g_assert_cmpfloat (dk_half_to_double (0x3c00), ==, 1);
  g_assert_cmpfloat (dk_half_to_double (0xfbff), ==, -65504);
  g_assert_cmpfloat (dk_half_to_double (1), ==, 0x1p-24);
  g_assert_cmphex (dk_double_to_half (65520), ==, 0x7c00);
  g_assert_true (isnan (dk_half_to_double (dk_double_to_half (NAN))));
  for (guint16 bits = 0; bits < 0x7bff; bits++) {
    gdouble low = dk_half_to_double (bits), high = dk_half_to_double (bits + 1);

    g_assert_cmphex (dk_double_to_half (-low), ==, bits | 0x8000);
    g_assert_cmphex (dk_double_to_half ((low + high) / 2), ==, bits + bits % 2);
  }
}
