/* Bad settings and bad input give one error that names the cause. */
#include "tests/support/test.h"

#include <malloc.h>

#define BARE_DEPTH "videotestsrc ! video/x-raw,format=GRAY16_LE ! "
#define CLOUD "depthtestsrc ! cudadeproject ! "
#define MOTION "depthtestsrc output=picture ! cudamotionvoxel "

TEST (errors, settings)
{
  const gchar *const cases[][2] = {
    { BARE_DEPTH "cudadeproject", "no calibration" },
    { BARE_DEPTH "cudadeproject fx=500 fy=500", "all of fx, fy, cx and cy" },
    { BARE_DEPTH "cudadeproject fx=0 fy=500 cx=1 cy=1", "positive focal lengths" },
    { BARE_DEPTH "cudadeproject calibration=/nonexistent/rig.json",
      "/nonexistent/rig.json: No such file" },
    { BARE_DEPTH "cudadeproject calibration=/dev/zero", "regular file" },
    { "depthtestsrc ! cudadeproject depth-scale=-1", "depth scale is -1" },
    { BARE_DEPTH "cudadepthfilter spatial=true depth-scale=0", "depth scale is 0" },
    { "depthtestsrc ! cudadeproject min-depth=2 max-depth=1", "min-depth (2) is beyond" },
    { "depthtestsrc ! cudadeproject pose=1,2,3", "pose is \"1,2,3\", but must be 12 or 16" },
    { "depthtestsrc ! cudadeproject pose=1,1,1,1,1,1,1,1,1,1,1,1", "not rigid" },
    { "fakesrc ! cudadeproject", "the input has no caps" },
    { "fakesrc ! cudavoxelize", "the input has no caps" },
    { "fakesrc ! cudarender3d", "the input has no caps" },
    { "fakesrc ! cudagridstats", "the input has no caps" },
    { "fakesrc ! pointcloudenc", "the input has no caps" },
    { "fakesrc ! cudamotionvoxel", "sink_0: the input has no caps" },
    { CLOUD "cudavoxelize mode=hard range=0,0,0,1,1,1 dtype=f16", "dtype=f16 is for mode=pillars" },
    { "depthtestsrc camera=4", "no camera 4" },
    { CLOUD "cudavoxelize voxel-size=0,05", "voxel-size is \"0,05\", but must be 1 or 3" },
    { CLOUD "cudavoxelize voxel-size=5cm", "voxel-size is \"5cm\"" },
    { CLOUD "cudavoxelize voxel-size=nan", "voxel-size is \"nan\"" },
    { CLOUD "cudavoxelize voxel-size=0", "voxel-size is 0" },
    { CLOUD "cudavoxelize range=0,0,0,1,1,1,", "must be 6 comma-separated" },
    { CLOUD "cudavoxelize range=-1,1,-1,1,-1,1", "range is empty: y runs from 1 to -1" },
    { CLOUD "cudavoxelize range=0,0,0,1,1,0.01", "hold no voxel" },
    { CLOUD "cudavoxelize mode=hard", "mode=hard needs a range" },
    { CLOUD "cudavoxelize mode=pillars", "mode=pillars needs a range" },
    { CLOUD "cudavoxelize mode=pillar-points", "mode=pillar-points needs a range" },
    { CLOUD "cudavoxelize mode=ptv3", "mode=ptv3 needs a range" },
    { CLOUD "cudavoxelize mode=ptv3 range=0,0,0,1,1,3000 voxel-size=0.001",
      "at most 2097152 voxels along z" },
    { CLOUD "cudavoxelize mode=hard range=0,0,0,1,1,1 features=position,ring",
      "\"ring\", but the cloud has no such array" },
    { MOTION, "range is not set" },
    { MOTION "range=0,0,0,1,1,1 sink_0::mask=/nonexistent/mask.png",
      "sink_0: mask /nonexistent/mask.png" },
    { MOTION "range=0,0,1,1,1,1 voxel-size=0.1", "range is empty: z" },
    { MOTION "range=0,0,0,100,100,100 voxel-size=0.01",
      "grid is too large: 10000 x 10000 x 10000" },
    { MOTION "range=0,0,0,1,1,1 voxel-size=0.1 sink_0::pose=x", "sink_0: pose is \"x\"" },
    { "videotestsrc ! cudamotionvoxel range=0,0,0,1,1,1 voxel-size=0.1",
      "sink_0: the stream has no calibration" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (run_alone (text ("%s ! fakesink", cases[i][0])), cases[i][1]);
}

TEST (errors, a_gpu_that_is_not_there)
{
  run_expect_error (
      run_alone (
          "depthtestsrc backend=cpu ! cudadeproject backend=cuda cuda-device-id=63 ! fakesink"),
      "can't use CUDA");
}

TEST (errors, a_grid_that_the_device_has_no_room_for)
{
  DkError error = {};
  DkDevice *device = test_on_gpu () ? dk_device_cuda (0, &error) : dk_device_cpu ();
  const gsize piece = (gsize) 1 << 30;
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();

  /* The loop takes all of the device's memory. On the CPU that uses only address space, unless
   * malloc() fills each block. Meson asks for that with MALLOC_PERTURB_, so the test turns it
   * off. */
  mallopt (M_PERTURB, 0);
  for (gpointer memory; (memory = dk_alloc (device, DK_MEMORY_DEVICE, piece, nullptr));)
    g_ptr_array_add (taken, memory);
  dk_free (device, DK_MEMORY_DEVICE, g_ptr_array_steal_index (taken, 0), piece);
  run_expect_error (run_alone (MOTION "range=0,0,0,1,1,1 voxel-size=0.001 ! fakesink"),
                    "1000 x 1000 x 1000 voxels: no room for 4000 MB");
  for (guint i = 0; i < taken->len; i++)
    dk_free (device, DK_MEMORY_DEVICE, taken->pdata[i], piece);
  dk_device_unref (device);

  g_assert_nonnull (
      run_pull (run_start ("depthtestsrc num-buffers=1 ! cudadeproject !" OUT), "out"));
}

TEST (errors, a_setting_that_goes_wrong_while_playing)
{
  Run *run = run_alone (CLOUD "cudavoxelize name=v !" OUT "max-buffers=1 drop=true");

  run_skip (run, "out", 1);
  run_set (run, "v", "voxel-size", "-1");
  run_expect_error (run, "voxel-size is -1");
}

TEST (errors, a_short_video_buffer)
{
  Run *run = run_alone (IN "! cudadeproject fx=9 fy=9 cx=0 cy=0 ! fakesink");

  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 10, 10),
            gst_buffer_new_wrapped (g_malloc0 (199), 199), 0);
  run_expect_error (run, "199 bytes");
}

#define POSITION(dtype, shape, offsets) \
  "\"position\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define TWO_POINTS POSITION ("F32", "2,3", "0,24")

TEST (errors, damaged_plain_frames)
{
  const gchar *const cases[][2] = {
    { "", "not a whole safetensors file" },
    { "{\"position\":", "its header" },
    { "{}", "take 0 bytes, but 24 follow" },
    { "{" POSITION ("F32", "3,3", "0,36") "}", "only 24" },
    { "{" POSITION ("F32", "2,3", "4,24") "}", "data_offsets" },
    { "{" POSITION ("F32", "2,3", "-24,0") "}", "data_offsets" },
    { "{" POSITION ("F32", "4294967298,3", "0,24") "}", "shape" },
    { "{" POSITION ("BF16", "4,3", "0,24") "}", "BF16" },
    { "{" POSITION ("F64", "1,3", "0,24") "}", "F32 [N,3]" },
    { "{" POSITION ("F32", "1,3",
                    "0,12") ",\"ring\":{\"dtype\":\"U8\",\"shape\":[12],\"data_offsets\":[12,24]}}",
      "12 rows for 1 points" },
    { "{\"__metadata__\":{\"gst-depth-version\":\"2\"}," TWO_POINTS "}", "version 2" },
    { "{\"__metadata__\":{\"width\":\"5\",\"height\":\"5\"}," TWO_POINTS "}", "5x5" },
    { "{\"__metadata__\":{\"calibration\":\"{}\"}," TWO_POINTS "}", "its calibration" },
    { "{\"__metadata__\":{\"media-type\":\"application/x-tensors\"}," TWO_POINTS "}",
      "the frame is application/x-tensors" },
  };
  const guint8 zeros[24] = {};

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    Run *run = run_alone (IN "! cudavoxelize ! fakesink");

    run_push (run, "in", POINTS, make_safetensors (cases[i][0], zeros, sizeof zeros), 0);
    run_expect_error (run, cases[i][1]);
  }
}

/* The rest of this file tests tests/support/run.c: an error that a test doesn't expect must fail it
 * promptly, with the error's text. */

/* This is far below TEST_TIMEOUT, and leaves time to start a process under a sanitizer. */
#define PROMPT_FAILURE_US (60 * G_TIME_SPAN_SECOND)

/* The first branch fails, and nothing ever reaches "out", not even the end of a stream. */
#define FAILS_BESIDE_A_SILENT_SINK                                                  \
  "depthtestsrc ! cudadeproject min-depth=2 max-depth=1 ! fakesink async=false " IN \
  "! appsink name=out"
#define ITS_ERROR "*cudadeproject*min-depth (2) is beyond*"

/* Runs @body in a process of its own, which must fail with a message that matches @pattern. */
static void
assert_fails_promptly (void (*body) (void), const gchar *pattern)
{
  if (g_test_subprocess ()) {
    body ();
    return;
  }
  g_test_trap_subprocess (nullptr, PROMPT_FAILURE_US, G_TEST_SUBPROCESS_DEFAULT);
  g_assert_false (g_test_trap_reached_timeout ());
  g_test_trap_assert_failed ();
  g_test_trap_assert_stderr (pattern);
}

/* Defines a test whose body must fail in that way. */
#define FAILING_TEST(name, pattern)        \
  static void name (void);                 \
  TEST (errors, name)                      \
  {                                        \
    assert_fails_promptly (name, pattern); \
  }                                        \
  static void name (void)

FAILING_TEST (an_unexpected_one_fails_a_pull, ITS_ERROR)
{
  run_skip (run_start (FAILS_BESIDE_A_SILENT_SINK), "out", 1);
}

FAILING_TEST (an_unexpected_one_fails_the_pull_of_a_sample, ITS_ERROR)
{
  g_assert_nonnull (run_pull_sample (run_alone (FAILS_BESIDE_A_SILENT_SINK), "out"));
}

FAILING_TEST (an_unexpected_one_fails_a_wait_for_the_end, ITS_ERROR)
{
  run_to_end (run_start (FAILS_BESIDE_A_SILENT_SINK));
}

FAILING_TEST (an_unexpected_one_fails_a_wait_for_a_state, ITS_ERROR)
{
  run_wait_for_state (run_start (FAILS_BESIDE_A_SILENT_SINK));
}

FAILING_TEST (an_unexpected_one_is_not_taken_for_the_end_of_the_stream, ITS_ERROR)
{
  if (!run_pull (run_alone ("depthtestsrc ! cudadeproject min-depth=2 max-depth=1 !" OUT), "out"))
    g_error ("the pull returned");
}

FAILING_TEST (one_in_the_twin_fails_a_wait_on_the_other_pipeline, ITS_ERROR)
{
  Run *run = run_new (FAILS_BESIDE_A_SILENT_SINK);

  gst_element_set_state (run->twin, GST_STATE_PLAYING);
  run_wait_for (run, GST_MESSAGE_APPLICATION, GST_CLOCK_TIME_NONE);
}

FAILING_TEST (one_that_stops_the_start_fails_a_pull_after_a_push, "*filesrc*No file name*")
{
  Run *run = run_start ("filesrc ! fakesink " IN "!" OUT);

  run_push (run, "in", POINTS, gst_buffer_new (), 0);
  run_skip (run, "out", 1);
}

FAILING_TEST (one_that_nothing_waits_for_fails_the_test_at_its_end, "*filesrc*No file name*")
{
  run_start ("filesrc ! fakesink");
}

FAILING_TEST (one_on_a_bus_outside_a_run_fails_the_test, "*filesrc*No file name*")
{
  GstElement *source = gst_element_factory_make ("filesrc", nullptr);
  GstBus *bus = gst_bus_new ();

  fail_on_bus_errors (bus);
  gst_element_set_bus (source, bus);
  gst_element_set_state (source, GST_STATE_PLAYING);
}

FAILING_TEST (a_failed_start_with_no_message_fails_the_test, "*change to GST_STATE_PLAYING failed*")
{
  Run *run = run_new_alone ("filesrc name=file ! fakesink");

  gst_element_set_bus (run_element (run, "file"), nullptr);
  run_set_state (run, GST_STATE_PLAYING);
}

FAILING_TEST (a_refused_push_fails_the_test, "*\"in\" takes no more: eos*")
{
  Run *run = run_start (IN "!" OUT);

  run_end (run, "in");
  run_push (run, "in", POINTS, gst_buffer_new (), 0);
}

FAILING_TEST (a_stream_that_ends_early_fails_the_test, "*\"out\" ended early*")
{
  run_skip (run_start ("depthtestsrc output=truth num-buffers=2 !" OUT), "out", 3);
}

TEST (errors, a_run_works_again_after_an_expected_one)
{
  Run *run =
      run_start ("depthtestsrc num-buffers=1 ! cudadeproject name=d min-depth=2 max-depth=1 !" OUT);

  run_expect_error (run, "min-depth (2) is beyond");
  run_set_state (run, GST_STATE_NULL);
  run_set (run, "d", "max-depth", "3");
  run_set_state (run, GST_STATE_PLAYING);
  run_skip (run, "out", 1);
  run_to_end (run);
}
