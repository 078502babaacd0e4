/* These tests push an application's own memory into a pipeline. */
#include "tests/support/app.h"

#include <dlpack/dlpack.h>

#define DEPROJECT IN "! cudadeproject fx=2 fy=4 cx=0 cy=0 organized=true"
#define F32 GST_DEPTH_DATA_TYPE_FLOAT32
#define U16 GST_DEPTH_DATA_TYPE_UINT16

/* Pushes @loan as a cloud or as an image, and takes the caller's reference to it. */
static void
push_loan (Run *run, GstDepthLoan *loan, gboolean cloud, gpointer stream)
{
  g_autoptr (GError) error = nullptr;
  g_autoptr (GstCaps) caps = nullptr;
  GstBuffer *buffer = cloud ? gst_depth_loan_to_cloud (loan, nullptr, stream, &caps, &error)
                            : gst_depth_loan_to_image (loan, stream, &caps, &error);

  g_assert_no_error (error);
  g_object_unref (loan);
  run_push (run, "in", keep (gst_caps_to_string (caps), g_free), buffer, 0);
}

/* Asserts that @cloud is the deprojection of a 3x2 image whose depth is 1 + u + 3 v metres. */
static void
assert_ramp (const GstDepthFrame *cloud)
{
  g_assert_cmpuint (rows_of (cloud, "position"), ==, 6);
  for (guint v = 0; v < 2; v++) {
    for (guint u = 0; u < 3; u++) {
      const gfloat *p = positions_of (cloud)[3 * v + u];
      gdouble z = 1 + u + 3 * v;

      assert_near (p[0], u * z / 2, 1e-5);
      assert_near (p[1], v * z / 4, 1e-5);
      assert_near (p[2], z, 1e-5);
    }
  }
}

TEST (loan, depth_with_gaps_is_read_from_either_place_and_given_back)
{
  const guint16 steps[] = { 1000, 2000, 3000, 9, 9, 4000, 5000, 6000, 9, 9 };
  const gfloat metres[] = { 1, 2, 3, 9, 9, 4, 5, 6, 9, 9 };
  GstDepthTensor images[] = {
    device_tensor (U16, 2, 5, steps),
    device_tensor (F32, 2, 5, metres),
    { (gpointer) steps, GST_DEPTH_HOST, U16, 2, { 2 }, 10 },
    { (gpointer) metres, GST_DEPTH_HOST, F32, 2, { 2 }, 20 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (images); i++) {
    Run *run = run_start (DEPROJECT " !" OUT);
    gint given_back = 0;

    images[i].shape[1] = 3;
    push_loan (run, lend ("depth", &images[i], &given_back), FALSE, nullptr);
    assert_ramp (run_pull_frame (run, "out"));
    run_set_state (run, GST_STATE_NULL);
    g_assert_cmpint (given_back, ==, 1);
  }
}

TEST (loan, an_image_is_read_in_place_after_the_stream_that_writes_it)
{
  const gfloat metres[] = { 1, 2, 3, 4, 5, 6 };
  GstDepthTensor ramp = device_tensor (F32, 2, 3, metres),
                 image = device_tensor (F32, 2, 3, nullptr);
  Run *run = run_for_app (DEPROJECT " !" OUT, nullptr), *plain = run_alone (DEPROJECT " !" OUT);
  DkStream slow;

  push_loan (plain, lend ("depth", &ramp, nullptr), FALSE, nullptr);
  const GstDepthFrame *expected = run_pull_frame (plain, "out");
  assert_ramp (expected);
  push_loan (run, lend ("depth", &ramp, nullptr), FALSE, nullptr);
  g_object_unref (pull_view (run));

  dk_stream_init (&slow, test_device ());
  delay_stream (&slow);
  dk_copy (&slow, image.data, ramp.data, sizeof metres);
  guint64 copies = dk_device_counters ().copies;
  push_loan (run, lend ("depth", &image, nullptr), FALSE, slow.handle);
  g_autoptr (GstDepthView) view = pull_view (run);
  g_assert_cmpuint (dk_device_counters ().copies, ==, copies);
  assert_array_is (view, expected, "position");
  dk_stream_clear (&slow);
}

TEST (loan, a_cloud_may_lie_in_several_places)
{
  const gfloat points[] = { 0.25f, 0, 0, 5, 0, 0, 0.75f, 0, 0 }, intensity[] = { 10, 7, 20 };
  const GstDepthTensor places[2][2] = {
    { device_tensor (F32, 3, 3, points), device_tensor (F32, 3, 0, intensity) },
    { { (gpointer) points, GST_DEPTH_HOST, F32, 2, { 3, 3 } },
      { (gpointer) intensity, GST_DEPTH_HOST, F32, 1, { 3 } } },
  };

  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstDepthLoan) loan = lend ("position", &places[i % 2][0], nullptr);
    Run *run = run_start (IN "! cudavoxelize voxel-size=1 !" OUT);

    g_assert_true (
        gst_depth_loan_add (loan, "intensity", &places[i % 2][1], nullptr, nullptr, nullptr));
    g_autoptr (GstBuffer) buffer =
        gst_depth_loan_to_cloud (loan, nullptr, nullptr, nullptr, nullptr);
    run_push (run, "in", POINTS "(memory:DepthDevice)",
              i < 2 ? gst_buffer_ref (buffer) : gst_buffer_copy_deep (buffer), 0);
    const GstDepthFrame *thin = run_pull_frame (run, "out");
    g_assert_cmpmem (positions_of (thin), rows_of (thin, "position") * 12,
                     ((gfloat[]){ 0.5f, 0, 0, 5, 0, 0 }), 24);
    g_assert_cmpmem (array_of (thin, "intensity", DK_F32, 1), 8, ((gfloat[]){ 15, 7 }), 8);
    run_set_state (run, GST_STATE_NULL);
  }
}

TEST (loan, an_empty_cloud_needs_no_memory)
{
  GstDepthTensor none = device_tensor (F32, 0, 3, nullptr);
  Run *run = run_start (IN "! cudavoxelize !" OUT);

  none.data = nullptr;
  push_loan (run, lend ("position", &none, nullptr), TRUE, nullptr);
  g_assert_cmpuint (rows_of (run_pull_frame (run, "out"), "position"), ==, 0);
}

TEST (loan, a_writer_downstream_gets_a_copy)
{
  guint8 pixels[] = { 1, 2, 3, 4 };
  g_autoptr (GstDepthLoan) loan = lend (
      "image", &(GstDepthTensor){ pixels, GST_DEPTH_HOST, GST_DEPTH_DATA_TYPE_UINT8, 2, { 2, 2 } },
      nullptr);
  g_autoptr (GstBuffer) buffer = gst_depth_loan_to_image (loan, nullptr, nullptr, nullptr);

  gst_buffer_memset (buffer, 0, 9, 1);
  g_assert_cmpint (gst_buffer_memcmp (buffer, 0, "\x09\x02\x03\x04", 4), ==, 0);
  g_assert_cmpuint (pixels[0], ==, 1);
}

static void
count_deletion (DLManagedTensor *managed)
{
  ++*(gint *) managed->manager_ctx;
}

TEST (loan, dlpack_is_checked_and_always_deleted_once)
{
  gfloat metres[] = { 9, 1, 2, 3, 9, 4, 5, 6 };
  int64_t shape[] = { 2, 3, 1, 1, 1 }, negative[] = { -2, 3 };
  const DLTensor good = {
    metres, { kDLCPU }, 2, { kDLFloat, 32, 1 }, shape, (int64_t[]){ 4, 1 }, 4
  };
  DLTensor bad[] = { good, good, good, good, good, good };
  const gchar *const causes[] = { "must hold", "neither on the host", "row-major",
                                  "row-major", "1 to 4 dimensions",   "too many rows" };
  g_autoptr (GError) error = nullptr;
  GstDepthLoan *loan = gst_depth_loan_new ();
  gint deleted = 0;

  bad[0].dtype = (DLDataType){ kDLBfloat, 16, 1 };
  bad[1].device.device_type = kDLVulkan;
  bad[2].strides = (int64_t[]){ 1, 2 };
  bad[3].strides = (int64_t[]){ -4, 1 };
  bad[4].ndim = 5;
  bad[5].shape = negative;
  for (gint i = 0; i < (gint) G_N_ELEMENTS (bad); i++) {
    DLManagedTensor managed = { bad[i], &deleted, count_deletion };

    assert_refused (gst_depth_loan_add_dlpack (loan, "a", &managed, &error), error, causes[i]);
    g_assert_cmpint (deleted, ==, i + 1);
  }

  DLManagedTensor managed = { good, &deleted, count_deletion };
  Run *run = run_start (DEPROJECT " !" OUT);
  deleted = 0;
  g_assert_true (gst_depth_loan_add_dlpack (loan, "a", &managed, nullptr));
  push_loan (run, loan, FALSE, nullptr);
  assert_ramp (run_pull_frame (run, "out"));
  run_set_state (run, GST_STATE_NULL);
  g_assert_cmpint (deleted, ==, 1);
}

TEST (loan, what_makes_no_sense_is_refused)
{
  gfloat data[16];
  const struct {
    GstDepthTensor tensor;
    const gchar *cause;
  } cases[] = {
    { { nullptr, GST_DEPTH_HOST, F32, 1, { 2 } }, "no data" },
    { { data, GST_DEPTH_HOST, 99, 1, { 2 } }, "unknown type" },
    { { data, GST_DEPTH_HOST, F32, 0 }, "1 to 4 dimensions" },
    { { data, GST_DEPTH_HOST, F32, 2, { 2, 3 }, 8 }, "stride of 8" },
    { { (guint8 *) data + 1, GST_DEPTH_HOST, F32, 1, { 2 } }, "multiples of 4" },
    { { data, GST_DEPTH_HOST, F32, 3, { 1, 1 << 20, 1 << 20 } }, "too long" },
    { { data, -2, F32, 1, { 2 } }, "device -2" },
    { { data, 0, F32, 1, { 2 } }, "GPU 0" },
  };
  g_autoptr (GstDepthLoan) loan = gst_depth_loan_new ();
  g_autoptr (GError) error = nullptr;

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (gst_depth_loan_add (loan, "a", &cases[i].tensor, g_malloc (1), g_free, &error),
                    error, cases[i].cause);
  assert_refused (gst_depth_loan_to_image (loan, nullptr, nullptr, &error), error,
                  "one array, not 0");
  assert_refused (gst_depth_loan_to_cloud (loan, nullptr, nullptr, nullptr, &error), error,
                  "position");

  GstDepthTensor rows = { data, GST_DEPTH_HOST, F32, 2, { 2, 3 }, 16 };
  g_assert_true (gst_depth_loan_add (loan, "position", &rows, nullptr, nullptr, nullptr));
  assert_refused (gst_depth_loan_add (loan, "position", &rows, nullptr, nullptr, &error), error,
                  "distinct names");
  assert_refused (gst_depth_loan_to_cloud (loan, nullptr, nullptr, nullptr, &error), error, "gaps");
  gst_buffer_unref (gst_depth_loan_to_image (loan, nullptr, nullptr, nullptr));
  assert_refused (gst_depth_loan_add (loan, "late", &rows, nullptr, nullptr, &error), error,
                  "in use");
}
