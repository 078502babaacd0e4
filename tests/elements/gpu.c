/* These tests share the GPU with others: GStreamer's own CUDA elements, and an application. */
#include "tests/support/app.h"
#include "tests/support/subjects.h"

#include <dlfcn.h>

#define FUSE                                                                           \
  "cudamotionvoxel name=m mode=sum detect=difference threshold=8 range=-2,-2,1,2,2,3 " \
  "voxel-size=0.1 "                                                                    \
  "sink_0::fx=200 sink_0::fy=200 sink_0::cx=160 sink_0::cy=120"
#define CLIP_FRAMES 12

static const gchar *
decoded_clip (void)
{
  return text ("filesrc location=%s ! h265parse ! nvh265dec name=decoder",
               g_test_get_filename (G_TEST_DIST, "data", "ball.h265", nullptr));
}

static void
assert_same_grids (Run *a, Run *b, guint n_frames)
{
  gdouble total = 0;

  for (guint frame = 0; frame < n_frames; frame++) {
    const gfloat *x = array_of (run_pull_frame (a, "out"), "value", DK_F32, 40 * 20);
    const gfloat *y = array_of (run_pull_frame (b, "out"), "value", DK_F32, 40 * 20);

    for (guint i = 0; i < 40 * 40 * 20; i++) {
      assert_near (x[i], y[i], 1e-4 * y[i]);
      total += y[i];
    }
  }
  g_assert_cmpfloat (total, >, 0);
}

TEST (gpu, decoded_frames_are_read_where_they_lie)
{
  if (!test_needs_gpu () || !test_needs_elements ("h265parse nvh265dec"))
    return;

  DkDeviceCounters before = dk_device_counters ();
  Run *counted = run_alone (text (
      "%s ! " FUSE " ! application/x-voxel-grid(memory:DepthDevice) ! fakesink", decoded_clip ()));
  run_to_end (counted);
  assert_contains (run_caps (counted, "decoder"), "memory:CUDAMemory");
  g_assert_cmpuint (stat_of (run_stats (counted, "m"), "frames"), ==, CLIP_FRAMES);
  /* The one copy is of the camera's parameters. */
  g_assert_cmpuint (dk_device_counters ().copies - before.copies, ==, 1);

  assert_same_grids (
      run_alone (text ("%s ! " FUSE " !" OUT, decoded_clip ())),
      run_alone (text ("%s ! video/x-raw ! " FUSE " backend=cpu !" OUT, decoded_clip ())),
      CLIP_FRAMES);
}

TEST (gpu, the_shared_context_is_the_primary_one)
{
  if (!test_needs_gpu () || !test_needs_elements ("cudaupload"))
    return;

  DkDevice *primary = dk_device_cuda (0, nullptr);
  Run *run = run_alone ("videotestsrc num-buffers=1 ! cudaupload ! " FUSE
                        " ! application/x-voxel-grid(memory:DepthDevice) !" OUT);
  g_assert_true (gst_depth_memory_is (gst_buffer_peek_memory (run_pull (run, "out"), 0), primary,
                                      DK_MEMORY_DEVICE));
  dk_device_unref (primary);
}

TEST (gpu, the_context_of_incoming_memory_is_adopted)
{
  if (!test_needs_gpu () || !test_needs_elements ("cudaupload"))
    return;

  const gchar *balls =
      "videotestsrc num-buffers=4 pattern=ball ! video/x-raw,format=NV12,width=320,height=240";
  Run *elsewhere =
      run_alone (text ("%s ! cudaupload name=u ! video/x-raw(memory:CUDAMemory) !" OUT, balls));
  Run *run = run_alone (IN "! " FUSE " !" OUT),
      *reference = run_alone (text ("%s ! " FUSE " backend=cpu !" OUT, balls));
  GstBuffer *frames[4];

  for (guint i = 0; i < 4; i++)
    frames[i] = run_pull (elsewhere, "out");
  run_to_end (reference);
  guint64 copies = dk_device_counters ().copies;
  for (guint i = 0; i < 4; i++)
    run_push (run, "in", run_caps (elsewhere, "u"), gst_buffer_ref (frames[i]), i);
  assert_same_grids (run, reference, 4);
  /* One copy uploads the camera's parameters, and four download the grids. */
  g_assert_cmpuint (dk_device_counters ().copies - copies, ==, 5);
}

TEST (gpu, pictures_are_offered_as_cuda_memory)
{
  if (!test_needs_gpu () || !test_needs_elements ("cudadownload"))
    return;

  const gchar *head = "depthtestsrc num-buffers=3 ! cudadeproject ! cudarender3d name=r";
  Run *run = run_alone (text (
      "%s ! video/x-raw(memory:CUDAMemory) ! cudadownload ! video/x-raw,width=300 !" OUT, head));
  Run *plain = run_alone (text ("%s ! video/x-raw,width=300 !" OUT, head));

  for (guint i = 0; i < 3; i++) {
    GstBuffer *expected = run_pull (plain, "out");
    g_assert_cmpint (gst_buffer_memcmp (run_pull (run, "out"), 0, buffer_bytes (expected),
                                        gst_buffer_get_size (expected)),
                     ==, 0);
  }
}

TEST (gpu, upstream_writes_into_pinned_memory)
{
  if (!test_needs_gpu ())
    return;

  DkDevice *gpu = dk_device_cuda (0, nullptr);
  Run *run =
      run_alone ("videotestsrc name=source num-buffers=9 pattern=ball ! "
                 "video/x-raw,format=GRAY16_LE ! cudadeproject fx=9 fy=9 cx=0 cy=0 ! fakesink");
  g_autoptr (GstBufferPool) pool = nullptr;
  g_autoptr (GstBuffer) buffer = nullptr;

  run_to_end (run);
  pool = gst_base_src_get_buffer_pool (GST_BASE_SRC (run_element (run, "source")));
  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &buffer, nullptr), ==, GST_FLOW_OK);
  g_assert_true (gst_depth_memory_is (gst_buffer_peek_memory (buffer, 0), gpu, DK_MEMORY_PINNED));
  dk_device_unref (gpu);
}

TEST (gpu, a_detector_adopts_the_context_of_its_input_too)
{
  if (!test_needs_gpu () || !test_needs_elements ("cudaupload"))
    return;

  const gchar *uploaded = "videotestsrc num-buffers=4 pattern=ball ! video/x-raw,format=NV12 ! "
                          "cudaupload name=u ! video/x-raw(memory:CUDAMemory) !";
  guint64 start = dk_device_counters ().copies;
  Run *together = run_alone (text ("%s cudamotiondetect !" OUT, uploaded));

  run_to_end (together);
  guint64 usual = dk_device_counters ().copies - start;
  Run *elsewhere = run_alone (text ("%s" OUT, uploaded)),
      *run = run_alone (IN "! cudamotiondetect !" OUT);
  for (guint i = 0; i < 4; i++) {
    GstBuffer *frame = run_pull (elsewhere, "out");

    run_push (run, "in", run_caps (elsewhere, "u"), gst_buffer_ref (frame), i);
    g_assert_cmpuint (gst_buffer_get_size (run_pull (run, "out")), ==,
                      gst_buffer_get_size (run_pull (together, "out")));
  }
  g_assert_cmpuint (dk_device_counters ().copies - start, ==, 2 * usual);
}

/* The application works in the primary context and on its default stream, as PyTorch does. */
TEST (gpu, tensors_are_ordered_when_another_element_made_the_context)
{
  if (!test_needs_gpu () || !test_needs_elements ("cudaupload"))
    return;

  const gchar *clouds = "depthtestsrc noise=2 num-buffers=30 ! cudadeproject !" OUT "max-buffers=1";
  Run *run = run_new_alone (
      text ("%s videotestsrc num-buffers=1 ! cudaupload name=first ! fakesink", clouds));
  Run *plain = run_alone (clouds);
  DkStream app;

  gst_element_set_state (run_element (run, "first"), GST_STATE_PAUSED);
  gst_depth_accept_resident (run_element (run, "out"));
  run_set_state (run, GST_STATE_PLAYING);
  run_skip (plain, "out", 10);
  for (guint i = 0; i < 10; i++) {
    g_autoptr (GstSample) sample = run_pull_sample (run, "out");
    DkDevice *device =
        gst_depth_memory_device (gst_buffer_peek_memory (gst_sample_get_buffer (sample), 0));

    g_assert_false (dk_device_same_context (device, test_device ()));
  }

  const GstDepthFrame *expected = run_pull_frame (plain, "out");
  guint n_rows = rows_of (expected, "position");
  GstDepthTensor copy = device_tensor (GST_DEPTH_DATA_TYPE_FLOAT32, n_rows, 3, nullptr);
  GstDepthView *view = pull_view (run);

  dk_stream_borrow (&app, test_device (), nullptr);
  g_assert_true (gst_depth_view_use_on_stream (view, nullptr, nullptr));
  delay_stream (&app);
  dk_copy (&app, copy.data, map_array (view, "position", GST_DEPTH_ACCESS_BOUNDED).data,
           n_rows * copy.stride);
  for (; view; view = pull_view (run))
    g_object_unref (view);
  g_assert_true (dk_stream_sync (&app));
  dk_stream_clear (&app);
  g_assert_cmpmem (fetch_tensor (&copy), n_rows * copy.stride, positions_of (expected),
                   n_rows * copy.stride);
}

TEST (gpu, pipelines_start_run_and_stop_while_a_graph_is_captured)
{
  if (!test_needs_gpu ())
    return;

  /* These are the driver's own, since the tests are also built without CUDA's headers. */
  constexpr int CAPTURE_MODE_GLOBAL = 0;
  void *driver = dlopen ("libcuda.so.1", RTLD_NOW), *graph = nullptr;
  int (*begin_capture) (void *, int) = dlsym (driver, "cuStreamBeginCapture_v2");
  int (*end_capture) (void *, void **) = dlsym (driver, "cuStreamEndCapture");
  int (*destroy_graph) (void *) = dlsym (driver, "cuGraphDestroy");
  DkStream captured;

  dk_stream_init (&captured, test_device ());
  g_assert_cmpint (begin_capture (captured.handle, CAPTURE_MODE_GLOBAL), ==, 0);
  EACH_SUBJECT (name) {
    Run *run = run_alone (subject_pipeline (name, 6, TRUE));

    run_skip (run, "out", 6);
    run_set_state (run, GST_STATE_NULL);
  }
  g_assert_cmpint (end_capture (captured.handle, &graph), ==, 0);
  destroy_graph (graph);
  dk_stream_clear (&captured);
}
