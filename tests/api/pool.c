/* These tests make elements write into an application's own memory. */
#include "tests/support/app.h"

#define ROWS (64 * 48)
#define CLOUD(n)                                                                                   \
  "depthtestsrc noise=2 num-buffers=" #n " ! video/x-raw(ANY),width=64,height=48 ! cudadeproject " \
  "!"
#define VOXELS(n) CLOUD (n) " cudavoxelize voxel-size=0.2 ! queue !"

/* Makes a pool of two slots. Each lends one of @slots as the array @name. */
static GstDepthPool *
pool_of (const gchar *name, const GstDepthTensor slots[2], gint *given_back)
{
  GstDepthPool *pool = gst_depth_pool_new ();

  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstDepthLoan) loan = lend (name, &slots[i], given_back);

    g_assert_true (gst_depth_pool_add (pool, loan, nullptr, nullptr));
  }
  return pool;
}

static const GstDepthTensor *
two_tensors (GstDepthDataType type, guint rows, guint width)
{
  GstDepthTensor *slots = scratch_array (GstDepthTensor, 2);

  for (guint i = 0; i < 2; i++)
    slots[i] = device_tensor (type, rows, width, nullptr);
  return slots;
}

TEST (pool, frames_are_written_to_its_slots_and_the_rest_beside_them)
{
  const GstDepthTensor *slots = two_tensors (GST_DEPTH_DATA_TYPE_FLOAT32, ROWS, 3);
  g_autoptr (GstDepthPool) pool = pool_of ("position", slots, nullptr);
  Run *run = run_for_app (VOXELS (8) OUT, pool), *plain = run_alone (VOXELS (8) OUT);

  for (guint i = 0; i < 8; i++) {
    const GstDepthFrame *expected = run_pull_frame (plain, "out");
    g_autoptr (GstDepthView) view = pull_view (run);
    GstDepthTensor written = map_array (view, "position", GST_DEPTH_ACCESS_DEVICE);

    g_assert_cmpint (gst_depth_view_get_slot (view), ==, i % 2);
    g_assert_true (written.data == slots[i % 2].data);
    g_assert_cmpmem (fetch_tensor (&slots[i % 2]), written.shape[0] * 12, positions_of (expected),
                     rows_of (expected, "position") * 12);
    assert_array_is (view, expected, "count");
    assert_array_is (view, expected, "coords");
  }
}

TEST (pool, its_frames_can_go_on_into_another_pipeline)
{
  g_autoptr (GstDepthPool) pool =
      pool_of ("position", two_tensors (GST_DEPTH_DATA_TYPE_FLOAT32, ROWS, 3), nullptr);
  GstBuffer *frame = run_pull (run_for_app (VOXELS (1) OUT, pool), "out");
  GstBuffer *expected = run_pull (run_alone (VOXELS (1) " pointcloudenc !" OUT), "out");

  for (guint deep = 0; deep < 2; deep++) {
    Run *run = run_alone (IN "! pointcloudenc !" OUT);

    run_push (run, "in", POINTS "(memory:DepthDevice)",
              deep ? gst_buffer_copy_deep (frame) : gst_buffer_ref (frame), 0);
    assert_same_bytes (run_pull (run, "out"), expected);
  }
}

TEST (pool, a_writer_that_waits_for_a_slot_can_be_stopped)
{
  gint given_back = 0;
  GstDepthPool *pool =
      pool_of ("position", two_tensors (GST_DEPTH_DATA_TYPE_FLOAT32, ROWS, 3), &given_back);
  Run *run = run_for_app (VOXELS (100) OUT, pool);
  const GstDepthFrame *expected = run_pull_frame (run_alone (VOXELS (1) OUT), "out");
  GstDepthView *held[] = { pull_view (run), pull_view (run) };

  g_assert_null (
      gst_app_sink_try_pull_sample (GST_APP_SINK (run_element (run, "out")), GST_SECOND / 10));
  /* The writer is waiting, and has not given up. */
  g_assert_false (gst_app_sink_is_eos (GST_APP_SINK (run_element (run, "out"))));
  run_set_state (run, GST_STATE_NULL);
  assert_array_is (held[0], expected, "position");

  /* The sink also holds a reference to the pool, so it has to go before the slots come back. */
  gst_bin_remove (GST_BIN (run->pipeline), run_element (run, "out"));
  g_object_unref (pool);
  g_object_unref (held[1]);
  g_assert_cmpint (given_back, ==, 0);
  g_object_unref (held[0]);
  g_assert_cmpint (given_back, ==, 2);
}

TEST (pool, slots_that_do_not_fit_are_an_error)
{
  const struct {
    const gchar *name;
    GstDepthDataType type;
    guint rows, width;
    const gchar *cause;
  } cases[] = {
    { "position", GST_DEPTH_DATA_TYPE_FLOAT32, 10, 3,
      "F32 [10,3], but the frame needs F32 [3072,3]" },
    { "position", GST_DEPTH_DATA_TYPE_FLOAT32, ROWS, 4, "F32 [3072,4]" },
    { "position", GST_DEPTH_DATA_TYPE_INT32, ROWS, 3, "I32 [3072,3]" },
    { "points", GST_DEPTH_DATA_TYPE_FLOAT32, ROWS, 3, "no such array" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstDepthPool) pool = pool_of (
        cases[i].name, two_tensors (cases[i].type, cases[i].rows, cases[i].width), nullptr);

    run_expect_error (run_for_app (CLOUD (1) OUT, pool), cases[i].cause);
  }
}

TEST (pool, what_could_not_work_is_refused)
{
  g_autoptr (GstDepthPool) pool = gst_depth_pool_new ();
  g_autoptr (GstElement) sink = gst_object_ref_sink (gst_element_factory_make ("appsink", nullptr));
  GstDepthTensor tensor = device_tensor (GST_DEPTH_DATA_TYPE_FLOAT32, 8, 3, nullptr);
  g_autoptr (GstDepthLoan) empty = gst_depth_loan_new (),
                           loan = lend ("position", &tensor, nullptr);
  g_autoptr (GError) error = nullptr;

  tensor.data = (gfloat *) tensor.data + 1;
  g_autoptr (GstDepthLoan) askew = lend ("position", &tensor, nullptr);
  assert_refused (gst_depth_pool_add (pool, askew, nullptr, &error), error, "multiple of 16 bytes");
  assert_refused (gst_depth_pool_add (pool, empty, nullptr, &error), error, "no arrays");
  g_assert_true (gst_depth_pool_add (pool, loan, nullptr, nullptr));
  assert_refused (gst_depth_pool_add (pool, loan, nullptr, &error), error, "in use");
  assert_refused (gst_depth_pool_attach (pool, sink, &error), error, "at least two slots");
}
