/* These tests check how the frames of several inputs are matched by time into sets, both from files
 * and live. The live tests drive a test clock. */
#include "tests/support/test.h"

#include <gst/check/gstharness.h>

static const GstClockTime PERIOD = GST_SECOND / 30;
#define FUSE                                                                          \
  "cudamotionvoxel name=m mode=sum detect=none range=-1,-1,1,1,1,2 voxel-size=2,2,1 " \
  "post-messages=true "
#define CAMERA "depthtestsrc output=picture"

/* Returns the statistics of the next set of matched frames, or NULL at the end of the stream. */
static const GstStructure *
next_set (Run *run)
{
  GstMessage *message =
      run_wait_for (run, GST_MESSAGE_ELEMENT | GST_MESSAGE_EOS, GST_CLOCK_TIME_NONE);

  return GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS ? nullptr
                                                       : gst_message_get_structure (message);
}

TEST (synchronizer, files_of_mixed_rates_and_sizes_lose_no_frame)
{
  Run *run =
      run_alone (FUSE "! fakesink " CAMERA
                      " num-buffers=25 ! video/x-raw,width=64,framerate=25/1 ! m.sink_0 " CAMERA
                      " num-buffers=60 ! video/x-raw,width=40,framerate=30/1 ! m.sink_1 " CAMERA
                      " num-buffers=14 ! video/x-raw,width=96,framerate=7/1 ! m.sink_2");
  guint used[3] = {}, n_sets = 0;

  for (const GstStructure *set; (set = next_set (run)); n_sets++) {
    assert_near (stat_of (set, "timestamp"), (gdouble) n_sets * GST_SECOND / 30, 1);
    for (guint i = 0; i < 3; i++) {
      used[i] += (guint) stat_at (set, "present", i);
      assert_near (stat_at (set, "skew", i), 0, GST_SECOND / 60.0 + 1);
    }
  }
  g_assert_cmpuint (n_sets, ==, 60);
  g_assert_true (used[0] == 25 && used[1] == 60 && used[2] == 14);
}

TEST (synchronizer, a_file_that_is_faster_than_it_says_loses_no_frame)
{
  Run *run = run_alone (FUSE "! fakesink " IN "! m.sink_0");
  guint n_sets = 0;
  const guint8 pixel = 9;

  run_set (run, "m::sink_0", "calibration",
           temp_file ("rig", "{cameras: [{width: 1, height: 1, fx: 1, fy: 1, cx: 0, cy: 0}]}"));
  for (guint i = 0; i < 40; i++)
    run_push (run, "in", "video/x-raw,format=GRAY8,width=1,height=1,framerate=10/1",
              make_picture (GST_VIDEO_FORMAT_GRAY8, 1, 1, &pixel, 0), i);
  run_end (run, "in");
  for (const GstStructure *set; (set = next_set (run)); n_sets++)
    assert_near (stat_of (set, "timestamp"), (gdouble) (n_sets * PERIOD), 0.11 * GST_SECOND);
  g_assert_cmpuint (n_sets, ==, 40);
}

TEST (synchronizer, a_file_that_ends_early_is_named)
{
  Run *run = run_alone (FUSE "! fakesink " CAMERA " num-buffers=2 ! m.sink_0 " CAMERA
                             " num-buffers=4 ! m.sink_1");
  const GstStructure *details;

  gst_message_parse_info_details (run_wait_for (run, GST_MESSAGE_INFO, GST_CLOCK_TIME_NONE),
                                  &details);
  g_assert_cmpstr (gst_structure_get_string (details, "pad"), ==, "sink_0");
  g_assert_cmpstr (gst_structure_get_string (details, "state"), ==, "ended");
  g_assert_cmpuint (stat_of (next_set (run), "missing-cameras"), ==, 1);
}

TEST (synchronizer, a_seek_starts_afresh_at_that_time)
{
  Run *run = run_alone ("cudamotionvoxel name=m mode=sum detect=difference decay=1 "
                        "range=-2,-2,0,2,2,2 voxel-size=1 !" OUT "max-buffers=1 " CAMERA
                        " ! video/x-raw,width=64 ! m.sink_0 " CAMERA
                        " camera=1 ! video/x-raw,width=64 ! m.sink_1");
  const guint32 zeros[32] = {};

  run_skip (run, "out", 3);
  g_assert_true (gst_element_seek (run->pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                   GST_SEEK_TYPE_SET, 10 * GST_SECOND, GST_SEEK_TYPE_SET,
                                   10 * GST_SECOND + 3 * PERIOD));
  for (guint i = 0; i < 3; i++) {
    GstBuffer *grid = run_pull (run, "out");

    assert_near (GST_BUFFER_PTS (grid), 10 * GST_SECOND + i * PERIOD, 2);
    g_assert_cmpint (
        memcmp (array_of (parse_frame (grid), "value", DK_F32, 8), zeros, sizeof zeros) == 0, ==,
        i == 0);
  }
  g_assert_null (run_pull (run, "out"));
}

typedef struct {
  GstHarness *out, *cameras[3];
  GstBus *bus;
} Live;

static void
plug_in (Live *live, guint camera)
{
  GstHarness *h = live->cameras[camera] =
      gst_harness_new_with_element (live->out->element, text ("sink_%u", camera), nullptr);
  g_autoptr (GstPad) pad = gst_pad_get_peer (h->srcpad);

  /* A new harness sets a clock of its own, so the element is given the shared one again. */
  gst_element_set_clock (live->out->element, GST_CLOCK (keep (gst_harness_get_testclock (live->out),
                                                              gst_object_unref)));
  g_object_set (pad, "fx", 1.0, "fy", 1.0, "cx", 0.0, "cy", 0.0, nullptr);
  gst_harness_set_src_caps_str (h, "video/x-raw,format=GRAY8,width=1,height=1,framerate=30/1");
}

static void
free_live (gpointer data)
{
  Live *live = data;

  gst_element_set_state (live->out->element, GST_STATE_NULL);
  gst_bus_set_flushing (live->bus, TRUE);
  for (guint i = 0; i < 3; i++)
    g_clear_pointer (&live->cameras[i], gst_harness_teardown);
  gst_harness_teardown (live->out);
  gst_object_unref (live->bus);
  g_free (live);
}

static Live *
start_live (void)
{
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_parse_launch (FUSE "post-messages=false", nullptr));
  Live *live = g_new0 (Live, 1);

  gst_element_set_bus (element, live->bus = gst_bus_new ());
  fail_on_bus_errors (live->bus);
  live->out = gst_harness_new_with_element (element, nullptr, "src");
  plug_in (live, 0);
  plug_in (live, 1);
  return keep (live, free_live);
}

/* Camera N's one pixel is 2^N, so the grid's one voxel says whose frames were used. */
static void
send (Live *live, guint camera, guint frame)
{
  const guint8 pixel = 1 << camera;
  GstBuffer *buffer = make_picture (GST_VIDEO_FORMAT_GRAY8, 1, 1, &pixel, 0);

  GST_BUFFER_PTS (buffer) = gst_util_uint64_scale (frame, GST_SECOND, 30);
  GST_BUFFER_DURATION (buffer) = PERIOD;
  g_assert_cmpint (gst_harness_push (live->cameras[camera], buffer), ==, GST_FLOW_OK);
}

static void
expect_set (Live *live, guint frame, guint cameras)
{
  g_autoptr (GstBuffer) grid = gst_harness_pull (live->out);

  assert_near (GST_BUFFER_PTS (grid), (gdouble) frame * GST_SECOND / 30, 2);
  g_assert_cmpfloat (*(const gfloat *) array_of (parse_frame (grid), "value", DK_F32, 1), ==,
                     cameras);
}

/* Moves the clock past the frame's deadline. The element may not have begun to wait on the clock
 * yet, so this keeps releasing waits until there is output. */
static void
run_out_of_time (Live *live, guint frame)
{
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (live->out);
  GstClockTime deadline = gst_util_get_timestamp () + TEST_TIMEOUT;

  gst_test_clock_set_time (clock, (frame + 1) * PERIOD + GST_MSECOND);
  while (gst_harness_buffers_in_queue (live->out) == 0) {
    GstClockID released = gst_test_clock_process_next_clock_id (clock);

    g_clear_pointer (&released, gst_clock_id_unref);
    g_assert_cmpuint (gst_util_get_timestamp (), <, deadline);
    g_usleep (500);
  }
}

/* Sends a frame from each camera in the bit mask @cameras, and expects a set of just those. Unless
 * @complete is set, the element has to time out first. */
static void
live_set (Live *live, guint frame, guint cameras, gboolean complete)
{
  for (guint i = 0; i < 3; i++)
    if (cameras >> i & 1)
      send (live, i, frame);
  if (!complete)
    run_out_of_time (live, frame);
  expect_set (live, frame, cameras);
}

static void
expect_state (Live *live, const gchar *pad, const gchar *state)
{
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (live->bus, GST_MESSAGE_WARNING | GST_MESSAGE_INFO);
  const GstStructure *details = nullptr;

  g_assert_nonnull (message);
  (GST_MESSAGE_TYPE (message) == GST_MESSAGE_INFO
       ? gst_message_parse_info_details
       : gst_message_parse_warning_details) (message, &details);
  g_assert_cmpstr (gst_structure_get_string (details, "pad"), ==, pad);
  g_assert_cmpstr (gst_structure_get_string (details, "state"), ==, state);
}

TEST (synchronizer, a_live_camera_that_stalls_returns_or_ends_never_stops_the_others)
{
  Live *live = start_live ();
  guint frame = 0;

  live_set (live, frame++, 3, TRUE);
  g_assert_cmpuint (gst_harness_query_latency (live->out), ==, PERIOD);
  while (frame < 7)
    live_set (live, frame++, 1, FALSE);
  expect_state (live, "sink_1", "stalled");
  live_set (live, frame++, 0, FALSE);
  live_set (live, frame++, 3, TRUE);
  expect_state (live, "sink_1", "running");

  gst_harness_push_event (live->cameras[0], gst_event_new_eos ());
  live_set (live, frame++, 2, TRUE);
  expect_state (live, "sink_0", "ended");
}

TEST (synchronizer, a_live_camera_that_never_starts_never_stops_the_others)
{
  Live *live = start_live ();

  send (live, 1, 300);
  run_out_of_time (live, 300);
  expect_set (live, 300, 2);
}

TEST (synchronizer, live_cameras_come_and_go_while_playing)
{
  Live *live = start_live ();

  live_set (live, 0, 3, TRUE);
  plug_in (live, 2);
  live_set (live, 1, 7, TRUE);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (live->out->element, "sink_0");
  gst_element_release_request_pad (live->out->element, pad);
  live_set (live, 2, 6, TRUE);
}

TEST (synchronizer, a_pads_pose_changes_while_playing)
{
  Live *live = start_live ();

  live_set (live, 0, 3, TRUE);
  gst_child_proxy_set (GST_CHILD_PROXY (live->out->element), "sink_1::pose",
                       "1,0,0,5, 0,1,0,0, 0,0,1,0", nullptr);
  send (live, 0, 1);
  send (live, 1, 1);
  expect_set (live, 1, 1);
}

static void
set_clock (Live *live, guint frame)
{
  gst_test_clock_set_time (keep (gst_harness_get_testclock (live->out), gst_object_unref),
                           frame * PERIOD + GST_MSECOND);
}

static guint
count_dropped (Live *live)
{
  guint dropped = 0;

  for (GstMessage *message; (message = gst_bus_pop_filtered (live->bus, GST_MESSAGE_QOS));
       gst_message_unref (message))
    dropped++;
  return dropped;
}

TEST (synchronizer, under_overload_frames_are_dropped_with_a_message_to_catch_up)
{
  Live *live = start_live ();

  for (guint frame = 0; frame < 4; frame++)
    live_set (live, frame, 3, TRUE);
  /* The clock jumps as if the last set had taken ten periods to process. */
  set_clock (live, 13);
  for (guint frame = 4; frame <= 12; frame++)
    for (guint camera = 0; camera < 2; camera++)
      send (live, camera, frame);
  expect_set (live, 12, 3);
  g_assert_cmpuint (count_dropped (live), ==, 16);
}

TEST (synchronizer, decoders_that_start_a_second_late_lose_no_frame)
{
  Live *live = start_live ();
  guint frame = 0;

  set_clock (live, 30);
  send (live, 0, frame);
  /* The element waits for the other camera, whose decoder is slower still. */
  g_assert_true (
      gst_harness_wait_for_clock_id_waits (live->out, 1, GST_TIME_AS_SECONDS (TEST_TIMEOUT)));
  set_clock (live, 36);
  send (live, 1, frame);
  expect_set (live, frame++, 3);
  for (; frame < 80; frame++) {
    set_clock (live, MAX (36 + frame / 2, frame));
    live_set (live, frame, 3, TRUE);
  }
  g_assert_cmpuint (count_dropped (live), ==, 0);
  /* Once the element has caught up, it waits no longer than usual for a missing camera. */
  live_set (live, frame, 1, FALSE);
}
