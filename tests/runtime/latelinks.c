/* These tests link an aggregator's pads late, as decodebin does. */
#include "tests/support/test.h"

#define FUSE "cudamotionvoxel name=m mode=sum detect=none range=-1,-1,1,1,1,2 voxel-size=2,2,1 "

/* Returns a source whose picture of two white pixels comes out of decodebin after @delay_ms. */
static const gchar *
decoded (guint delay_ms)
{
  return text (" filesrc location=%s ! identity sleep-time=%u ! decodebin",
               temp_file ("white.pgm", "P5\n# Two white pixels.\n2 1\n255\n\xff\xff"),
               1000 * delay_ms);
}

/* Both pixels of both cameras see the one voxel. */
static const gchar *
rig (void)
{
  return rig_file ((TestCamera[]){ camera_new (2, 1, 50), camera_new (2, 1, 50) }, 2);
}

static gfloat
only_value (Run *run)
{
  gfloat value = *(const gfloat *) array_of (run_pull_frame (run, "out"), "value", DK_F32, 1);

  g_assert_null (run_pull (run, "out"));
  g_assert_null (run_wait_for (run, GST_MESSAGE_WARNING, 0));
  return value;
}

TEST (latelinks, the_properties_of_a_pad_apply)
{
  if (!test_needs_elements ("decodebin pnmdec"))
    return;

  const gchar *camera = text (FUSE "sink_0::calibration=%s sink_0::camera=1", rig ());
  const gchar *mask = temp_file ("mask.pgm", "P2\n# The right pixel is masked.\n2 1\n255\n255 0\n");
  gfloat whole = only_value (run_alone (text ("%s !" OUT "%s ! m.sink_0", camera, decoded (0))));
  gfloat masked = only_value (
      run_alone (text ("%s sink_0::mask=%s !" OUT "%s ! m.sink_0", camera, mask, decoded (0))));

  g_assert_cmpfloat (whole, >, 0);
  assert_near (masked, whole / 2, whole * 1e-3);
}

TEST (latelinks, all_files_start_with_the_first_set)
{
  if (!test_needs_elements ("decodebin pnmdec"))
    return;

  const gchar *fuse = text (FUSE "calibration=%s !" OUT, rig ());
  gfloat one = only_value (run_alone (text ("%s %s ! m.sink_0", fuse, decoded (0))));
  const gchar *const links[][2] = { { "! m.sink_0", "! m.sink_1" },
                                    { "! m.", "! m." },
                                    { "! m.sink_0", "! m." },
                                    { "! queue ! m.", "! m." },
                                    { "name=a a.src_0 ! m.sink_0", "name=b b.src_0 ! m.sink_1" } };

  for (gsize i = 0; i < G_N_ELEMENTS (links); i++) {
    const gchar *first = decoded (0), *second = decoded (200);

    assert_near (only_value (run_alone (
                     text ("%s %s %s %s %s", fuse, first, links[i][0], second, links[i][1]))),
                 2 * one, one * 1e-3);
  }
}

static GstPadProbeReturn
post_set (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  gst_element_post_message (GST_PAD_PARENT (pad),
                            gst_message_new_application (nullptr, gst_structure_new_empty ("set")));
  return GST_PAD_PROBE_OK;
}

/* An idle decodebin keeps a pipeline from playing, so each set is announced on the bus instead. */
static Run *
run_with_idle_decodebin (const gchar *source, const gchar *after_it)
{
  Run *run = run_new_alone (
      text (FUSE "calibration=%s ! fakesink %s appsrc ! decodebin %s", rig (), source, after_it));

  gst_pad_add_probe (run_element (run, "m")->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, post_set,
                     nullptr, nullptr);
  run_set_state (run, GST_STATE_PLAYING);
  return run;
}

/* A wait that runs out ends with a warning, which would come first. */
static void
assert_a_set_follows (Run *run)
{
  GstMessage *message =
      run_wait_for (run, GST_MESSAGE_WARNING | GST_MESSAGE_APPLICATION, GST_CLOCK_TIME_NONE);

  g_assert_cmpint (GST_MESSAGE_TYPE (message), ==, GST_MESSAGE_APPLICATION);
}

TEST (latelinks, an_idle_decodebin_elsewhere_is_not_waited_for)
{
  if (!test_needs_elements ("decodebin pnmdec"))
    return;

  const gchar *const sources[] = {
    text ("%s ! m.sink_0", decoded (0)), text ("%s ! m.", decoded (0)),
    "videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8,width=2,height=1 ! m."
  };
  for (gsize i = 0; i < G_N_ELEMENTS (sources); i++) {
    assert_a_set_follows (run_with_idle_decodebin (sources[i], "! fakesink"));
    assert_a_set_follows (run_with_idle_decodebin (sources[i], ""));
  }
}

TEST (latelinks, a_link_that_never_comes_is_named)
{
  if (!test_needs_elements ("decodebin pnmdec"))
    return;

  Run *run = run_with_idle_decodebin (text ("%s ! m.sink_0", decoded (0)), "! m.sink_1");
  g_autoptr (GError) warning = nullptr;

  gst_message_parse_warning (run_wait_for (run, GST_MESSAGE_WARNING, GST_CLOCK_TIME_NONE), &warning,
                             nullptr);
  assert_contains (warning->message, "sink_1 is not linked");
  assert_a_set_follows (run);
}

TEST (latelinks, stopping_ends_the_wait)
{
  if (!test_needs_elements ("decodebin pnmdec"))
    return;

  Run *run = run_with_idle_decodebin (text ("%s ! m.sink_0", decoded (0)), "! m.sink_1");

  g_assert_null (run_wait_for (run, GST_MESSAGE_WARNING, 300 * GST_MSECOND));
  run_set_state (run, GST_STATE_READY);
  g_assert_null (run_wait_for (run, GST_MESSAGE_WARNING, 0));
}
