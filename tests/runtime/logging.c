/* These tests read what GST_DEBUG=depth*:5 would show. */
#include "tests/support/test.h"

static GString *lines;
G_LOCK_DEFINE_STATIC (lines);

static void
collect (GstDebugCategory *category, GstDebugLevel, const gchar *, const gchar *, gint, GObject *,
         GstDebugMessage *message, gpointer)
{
  const gchar *line = gst_debug_message_get (message);

  G_LOCK (lines);
  g_string_append_printf (lines, "%s: %s\n", gst_debug_category_get_name (category), line);
  G_UNLOCK (lines);
}

/* GStreamer leaks its old list of log functions on purpose, since other threads may be reading it.
 */
static void
replace_log_function (GstLogFunction old, GstLogFunction new)
{
  test_count_leaks (false);
  gst_debug_remove_log_function (old);
  gst_debug_add_log_function (new, nullptr, nullptr);
  test_count_leaks (true);
}

static const gchar *
log_of (Run *run)
{
  lines = g_string_new ("");
  replace_log_function (gst_debug_log_default, collect);
  gst_debug_set_threshold_for_name ("depth*", GST_LEVEL_DEBUG);
  run_set_state (run, GST_STATE_PLAYING);
  run_to_end (run);
  run_set_state (run, GST_STATE_NULL);
  gst_debug_unset_threshold_for_name ("depth*");
  replace_log_function (collect, gst_debug_log_default);
  return keep (g_string_free (lines, FALSE), g_free);
}

TEST (logging, it_tells_what_was_negotiated)
{
  const gchar *log = log_of (
      run_new_alone ("depthtestsrc num-buffers=1 ! cudadeproject ! cudavoxelize ! fakesink"));

  assert_contains (log, "depth: computing on ");
  assert_contains (log, "depthcaps: puts out the resident form: " POINTS "(memory:DepthDevice)");
  assert_contains (log, "depthcaps: something downstream doesn't ask for resident buffers");
  assert_contains (log, "depthcaps: puts out the plain form: " POINTS);
  g_assert_null (strstr (log, "depthdrop"));
}

TEST (logging, it_tells_why_a_frame_was_dropped)
{
  const gchar *log = log_of (run_new_alone (
      "depthtestsrc num-buffers=3 ! video/x-raw(ANY),framerate=1/1 ! cudadeproject ! c.points "
      "depthtestsrc num-buffers=30 output=picture ! video/x-raw(ANY),framerate=10/1 ! c.color "
      "cudacolorize name=c ! fakesink"));

  assert_contains (log,
                   "depthdrop: dropped the frame at 0:00:00.100000000: the next one is nearer");
}

TEST (logging, it_tells_what_was_copied)
{
  Run *run = run_new_alone (IN "! cudavoxelize ! fakesink");

  /* The arrays of this cloud are neither aligned nor pinned, so both back ends copy them. */
  run_push (run, "in", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (((gfloat[]){ 1, 2, 3 })), {} }), 0);
  run_end (run, "in");
  assert_contains (log_of (run), "depthcopy: copying ");
}
