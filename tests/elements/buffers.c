/* These tests check how buffers pass between elements. */
#include "tests/support/test.h"

#define SOURCE(n) \
  "depthtestsrc name=s noise=2 num-buffers=" #n " ! video/x-raw(ANY),width=160,height=120"
#define RESIDENT "memory:DepthDevice"

TEST (buffers, stay_resident_between_our_elements_only)
{
  Run *run = run_start (SOURCE (1) " ! cudadeproject name=d ! queue ! cudavoxelize name=v !" OUT);

  run_skip (run, "out", 1);
  assert_contains (run_caps (run, "s"), RESIDENT);
  assert_contains (run_caps (run, "d"), RESIDENT);
  g_assert_null (strstr (run_caps (run, "v"), RESIDENT));
}

TEST (buffers, every_route_gives_the_same_result)
{
  const gchar *const routes[] = {
    ("cudadeproject organized=false ! " POINTS " ! cudavoxelize"),
    "identity ! video/x-raw ! cudadeproject organized=false backend=cpu ! cudavoxelize",
    "cudadeproject organized=false ! cudavoxelize backend=cpu",
    "cudadeproject backend=cpu ! cudavoxelize",
    "videoconvert ! video/x-raw,format=GRAY16_BE ! cudadeproject ! cudavoxelize",
    "gdppay ! gdpdepay ! cudadeproject ! gdppay ! gdpdepay ! cudavoxelize",
  };

  for (guint i = 0; i < G_N_ELEMENTS (routes); i++) {
    if (strstr (routes[i], "gdppay") && !test_needs_elements ("gdppay"))
      continue;
    Run *direct = run_alone (SOURCE (5) " ! cudadeproject ! cudavoxelize !" OUT);
    Run *run = run_alone (text (SOURCE (5) " ! %s !" OUT, routes[i]));

    for (guint frame = 0; frame < 5; frame++)
      assert_same_bytes (run_pull (run, "out"), run_pull (direct, "out"));
  }
}

TEST (buffers, a_tee_to_a_file_and_to_our_element_gives_both_a_right_result)
{
  for (guint i = 0; i < 2; i++) {
    const gchar *files = text ("multifilesink location=%s", temp_path ("%d.safetensors")),
                *ours = "cudavoxelize !" OUT;
    Run *run =
        run_alone (text (SOURCE (4) " ! cudadeproject ! tee name=t t. ! queue ! %s t. ! queue ! %s",
                         i ? files : ours, i ? ours : files));
    Run *points = run_alone (SOURCE (4) " ! cudadeproject !" OUT);
    Run *voxels = run_alone (SOURCE (4) " ! cudadeproject ! cudavoxelize !" OUT);

    for (guint frame = 0; frame < 4; frame++)
      assert_same_bytes (run_pull (run, "out"), run_pull (voxels, "out"));
    run_to_end (run);
    for (guint frame = 0; frame < 4; frame++)
      assert_same_bytes (read_file (temp_path (text ("%u.safetensors", frame))),
                         run_pull (points, "out"));
  }
}

TEST (buffers, a_tee_to_our_elements_stays_resident)
{
  Run *run =
      run_start (SOURCE (8) " ! cudadeproject name=d ! tee name=t ! queue ! cudavoxelize !" OUT
                            "t. ! queue ! cudavoxelize mode=first ! appsink name=other sync=false");

  for (guint frame = 0; frame < 8; frame++) {
    guint n_voxels = rows_of (run_pull_frame (run, "out"), "position");

    g_assert_cmpuint (n_voxels, >, 0);
    g_assert_cmpuint (rows_of (run_pull_frame (run, "other"), "position"), ==, n_voxels);
  }
  assert_contains (run_caps (run, "d"), RESIDENT);
}

TEST (buffers, one_that_is_held_is_never_reused)
{
  for (guint resident = 0; resident < 2; resident++) {
    Run *run = run_alone (text (SOURCE (40) " ! cudadeproject ! " POINTS "%s !" OUT "max-buffers=1",
                                resident ? "(" RESIDENT ")" : ""));
    GstBuffer *held = run_pull (run, "out");
    gsize size = gst_buffer_get_size (held);
    const guint8 *before = buffer_bytes (held);
    GstSample *later;

    while ((later = run_pull_sample (run, "out")))
      gst_sample_unref (later);
    g_assert_cmpuint (stat_of (run_stats (run, "s"), "frames"), ==, 40);
    /* The buffer must also outlive the element that made it. */
    run_set_state (run, GST_STATE_NULL);
    g_assert_cmpmem (buffer_bytes (held), size, before, size);
  }
}

TEST (buffers, a_deep_copy_of_a_resident_frame_is_still_that_frame)
{
  Run *first =
      run_alone (SOURCE (1) " ! cudadeproject organized=false ! " POINTS "(" RESIDENT ") !" OUT);
  Run *direct = run_alone (SOURCE (1) " ! cudadeproject ! cudavoxelize !" OUT);
  Run *second = run_start (IN "! cudavoxelize !" OUT);

  run_push (second, "in", POINTS "(" RESIDENT ")", gst_buffer_copy_deep (run_pull (first, "out")),
            0);
  assert_same_bytes (run_pull (second, "out"), run_pull (direct, "out"));
}

TEST (buffers, stopping_and_restarting_repeats_the_stream_and_frees_the_memory)
{
  guint64 idle = dk_device_counters ().device_bytes;
  Run *run = run_new (SOURCE (3) " ! cudadeproject ! cudavoxelize ! cudarender3d ! "
                                 "video/x-raw,width=96 ! videoconvert ! video/x-raw,format=GRAY8 ! "
                                 "cudamotionvoxel mode=sum detect=difference sink_0::fx=90 "
                                 "sink_0::fy=90 sink_0::cx=48 sink_0::cy=27 "
                                 "range=-1,-1,1,1,1,2 voxel-size=0.1 decay=1 ! cudarender3d ! "
                                 "video/x-raw,width=64 ! fakesink enable-last-sample=false");
  Run *points = run_new (SOURCE (-1) " ! cudadeproject ! cudavoxelize !" OUT "max-buffers=1");
  GstBuffer *first[3];

  gst_clear_object (&points->twin);

  for (guint cycle = 0; cycle < 4; cycle++) {
    run_set_state (run, GST_STATE_PLAYING);
    run_to_end (run);
    run_set_state (run, cycle % 2 ? GST_STATE_NULL : GST_STATE_READY);
    g_assert_cmpuint (dk_device_counters ().device_bytes, ==, idle);
  }
  for (guint cycle = 0; cycle < 3; cycle++) {
    run_set_state (points, GST_STATE_PLAYING);
    for (guint frame = 0; frame < 3; frame++) {
      GstBuffer *buffer = run_pull (points, "out");

      first[frame] = cycle ? first[frame] : buffer;
      assert_same_bytes (buffer, first[frame]);
    }
    run_set_state (points, cycle % 2 ? GST_STATE_NULL : GST_STATE_READY);
    /* An appsink keeps its queue in READY, so the test empties it by going to NULL. */
    gst_element_set_state (run_element (points, "out"), GST_STATE_NULL);
  }
}

typedef struct {
  guint n;
  DkDeviceCounters warm, last;
} Watch;

static GstPadProbeReturn
watch_tally (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;

  watch->last = dk_device_counters ();
  if (++watch->n == 10)
    watch->warm = watch->last;
  return GST_PAD_PROBE_OK;
}

static Watch
watch_steady_state (const gchar *description)
{
  Run *run = run_new (description);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (run_element (run, "end"), "sink");
  Watch watch = {};

  gst_clear_object (&run->twin);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, watch_tally, &watch, nullptr);
  run_set_state (run, GST_STATE_PLAYING);
  run_to_end (run);
  run_set_state (run, GST_STATE_NULL);
  g_assert_cmpuint (watch.n, ==, 40);
  g_assert_cmpuint (watch.last.launches, >, watch.warm.launches);
  g_assert_cmpuint (watch.last.allocations, ==, watch.warm.allocations);
  return watch;
}

TEST (buffers, steady_state_allocates_copies_and_waits_for_nothing)
{
  for (guint organized = 0; organized < 2; organized++) {
    Watch watch = watch_steady_state (
        text (SOURCE (40) " ! cudadeproject organized=%u ! cudavoxelize ! cudarender3d ! "
                          "video/x-raw(" RESIDENT "),width=320 ! fakesink name=end",
              organized));

    g_assert_cmpuint (watch.last.copies, ==, watch.warm.copies);
    g_assert_cmpuint (watch.last.host_waits, ==, watch.warm.host_waits);
  }
}

TEST (buffers, host_to_host_allocates_nothing_and_copies_at_most_once_each_way)
{
  const struct {
    const gchar *element;
    guint copies;
  } cases[] = { { "cudadeproject fx=100 fy=100 cx=80 cy=60", 0 },
                { "cudadeproject fx=100 fy=100 cx=80 cy=60 organized=false", 2 },
                { "cudadepthfilter spatial=true", 2 } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    Watch watch = watch_steady_state (
        text ("videotestsrc num-buffers=40 ! video/x-raw,format=GRAY16_LE,width=160,height=120 ! "
              "%s ! fakesink name=end",
              cases[i].element));

    g_assert_cmpuint (watch.last.copies - watch.warm.copies, ==,
                      test_on_gpu () ? cases[i].copies * 30 : 0);
  }
}

TEST (buffers, the_plain_form_is_a_safetensors_file_with_no_gaps)
{
  const gfloat points[][3] = { { 0, 0, 0 }, { 1, 0, 0 }, { 2, 0, 0 } };
  const guint8 flags[] = { 7, 8, 9 };
  const gdouble times[] = { 0.5, 1.5, 2.5 };
  Run *run = run_start (IN "! cudavoxelize voxel-size=1 !" OUT);

  run_push (run, "in", POINTS,
            make_cloud (3, (TestArray[]){ { "a \\\"b\\\"\\n", "U8", 1, 0, flags },
                                          POSITIONS (points),
                                          { "time", "F64", 8, 0, times },
                                          {} }),
            3);
  GstBuffer *buffer = run_pull (run, "out");
  const guint8 *file = buffer_bytes (buffer);
  gsize data_start = 8 + GST_READ_UINT64_LE (file);
  g_autofree gchar *header = g_strchomp (g_strndup ((const gchar *) file + 8, data_start - 8));

  g_assert_cmpuint (data_start % 256, ==, 0);
  g_assert_cmpuint (gst_buffer_get_size (buffer), ==, data_start + 111);
  g_assert_cmpstr (
      header, ==,
      "{\"__metadata__\":{\"gst-depth-version\":\"1\",\"media-type\":\"application/x-point-cloud\","
      "\"pts\":\"100000000\",\"duration\":\"33333333\",\"voxels\":\"3\",\"dropped-points\":\"0\","
      "\"dropped-voxels\":\"0\"},"
      "\"time\":{\"dtype\":\"F64\",\"shape\":[3],\"data_offsets\":[0,24]},"
      "\"position\":{\"dtype\":\"F32\",\"shape\":[3,3],\"data_offsets\":[24,60]},"
      "\"count\":{\"dtype\":\"I32\",\"shape\":[3],\"data_offsets\":[60,72]},"
      "\"coords\":{\"dtype\":\"I32\",\"shape\":[3,3],\"data_offsets\":[72,108]},"
      "\"a \\\"b\\\"\\u000a\":{\"dtype\":\"U8\",\"shape\":[3],\"data_offsets\":[108,111]}}");
  g_assert_cmpmem (file + data_start, 24, times, sizeof times);
  g_assert_cmpmem (file + data_start + 108, 3, flags, sizeof flags);
}

TEST (buffers, each_frame_posts_its_stats_on_request)
{
  Run *run =
      run_alone (SOURCE (3) " ! cudadeproject organized=false post-messages=true ! fakesink");

  for (guint frame = 0; frame < 3; frame++) {
    const GstStructure *stats =
        gst_message_get_structure (run_wait_for (run, GST_MESSAGE_ELEMENT, GST_CLOCK_TIME_NONE));

    g_assert_cmpstr (gst_structure_get_name (stats), ==, "depth-stats");
    g_assert_cmpuint (stat_of (stats, "frames"), ==, frame + 1);
    g_assert_cmpuint (stat_of (stats, "timestamp"), ==, frame * GST_SECOND / 30);
    g_assert_cmpuint (stat_of (stats, "points"), ==, (guint64) 160 * 120);
    g_assert_cmpuint (stat_of (stats, "frame-time"), >, 0);
  }
}

/* On a GPU, a picture in pinned memory is uploaded early, while the output of the previous set of
 * inputs is still being pushed. */
TEST (buffers, pictures_that_wait_their_turn_keep_their_own_pixels_size_and_time)
{
  const gchar *balls =
      "videotestsrc num-buffers=10 pattern=ball ! video/x-raw,format=RGB,framerate=20/1";
  Run *run = run_start (
      text ("cudaalign name=a to=depth color::calibration=%s !" OUT
            "depthtestsrc num-buffers=30 ! video/x-raw,width=64,height=48,framerate=30/1 ! a.depth "
            "concat name=c ! a.color %s,width=64,height=48 ! c. %s,width=128,height=96 ! c.",
            temp_file ("color.json",
                       "{cameras: [{width: 64, height: 48, fx: 40, fy: 40, cx: 32, cy: 24}]}"),
            balls, balls));
  GstBuffer *last = run_pull (run, "out");
  guint n_changes = 0;

  for (GstBuffer *next; (next = run_pull (run, "out")); last = next)
    n_changes += gst_buffer_memcmp (next, 0, buffer_bytes (last), gst_buffer_get_size (last)) != 0;
  g_assert_cmpuint (n_changes, >=, 19);
}
