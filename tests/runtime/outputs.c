/* These tests check that an element can put out any number of buffers, on several pads, and what
 * those buffers inherit from the inputs. */
#include "tests/support/repeater.h"
#include "tests/support/subjects.h"

#include <gst/base/base.h>

#define EXTRA " appsink name=extra sync=false async=false wait-on-eos=false "

static void
push_point (Run *run, guint index)
{
  const gfloat point[3] = { (gfloat) index, 7, 8 };

  run_push (run, "in", POINTS, make_cloud (1, (TestArray[]){ POSITIONS (point), {} }), index);
}

TEST (outputs, an_input_gives_none_or_many_and_the_end_gives_one_more)
{
  repeater_register ();
  /* Nine are more than the frames that can be in flight. */
  for (guint copies = 0; copies <= 9; copies += 3) {
    Run *run =
        run_start (text (IN "! testrepeater name=r copies=%u ! cudapointfilter !" OUT, copies));

    for (guint frame = 0; frame < 4; frame++)
      push_point (run, frame);
    run_end (run, "in");
    for (guint i = 0; i < 4 * copies; i++) {
      GstBuffer *buffer = run_pull (run, "out");
      guint frame = i / copies;

      g_assert_cmpfloat (positions_of (parse_frame (buffer))[0][0], ==, frame);
      g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==,
                        frame * GST_SECOND / 30 + i % copies * GST_MSECOND);
      g_assert_cmpint (GST_BUFFER_IS_DISCONT (buffer), ==, i == 0);
    }
    g_assert_cmpfloat (positions_of (run_pull_frame (run, "out"))[0][0], ==, 4);
    g_assert_null (run_pull (run, "out"));
    g_assert_cmpuint (stat_of (run_stats (run, "r"), "frames"), ==, 4 * MAX (copies, 1) + 1);
  }
}

TEST (outputs, each_source_pad_has_its_own_form_and_its_own_end)
{
  repeater_register ();
  Run *run =
      run_start (IN "! testrepeater name=r r.src !" OUT "r.extra ! cudapointfilter name=f !" EXTRA);

  for (guint frame = 0; frame < 3; frame++)
    push_point (run, frame);
  run_end (run, "in");
  for (guint frame = 0; frame < 3; frame++) {
    g_assert_cmpfloat (positions_of (run_pull_frame (run, "out"))[0][0], ==, frame);
    g_assert_cmpfloat (positions_of (run_pull_frame (run, "extra"))[0][0], ==, frame);
  }
  run_skip (run, "out", 1);
  g_assert_null (run_pull (run, "out"));
  g_assert_null (run_pull (run, "extra"));

  g_autoptr (GstCaps) caps =
      gst_pad_get_current_caps (GST_BASE_TRANSFORM_SINK_PAD (run_element (run, "f")));
  assert_contains (keep (gst_caps_to_string (caps), g_free), "memory:DepthDevice");
  g_assert_null (strstr (run_caps (run, "r"), "memory:"));
}

TEST (outputs, one_linked_source_pad_is_enough)
{
  repeater_register ();
  Run *run = run_start (IN "! testrepeater name=r r.extra !" EXTRA);

  for (guint frame = 0; frame < 3; frame++)
    push_point (run, frame);
  run_end (run, "in");
  run_skip (run, "extra", 3);
  g_assert_null (run_pull (run, "extra"));
}

/* Stamps each buffer on two clocks, an hour and two hours ahead of its own time. */
static GstPadProbeReturn
add_reference_times (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstBuffer *buffer = info->data = gst_buffer_make_writable (info->data);

  for (guint i = 1; i <= 2; i++) {
    g_autoptr (GstCaps) clock =
        gst_caps_new_empty_simple (i == 1 ? "timestamp/x-ntp" : "timestamp/x-ptp");

    gst_buffer_add_reference_timestamp_meta (
        buffer, clock, GST_BUFFER_PTS (buffer) + i * 3600 * GST_SECOND, GST_CLOCK_TIME_NONE);
  }
  return GST_PAD_PROBE_OK;
}

TEST (outputs, reference_times_pass_through_every_element)
{
  g_autoptr (GstCaps) ptp = gst_caps_new_empty_simple ("timestamp/x-ptp");

  EACH_SUBJECT (name) {
    Run *run = run_new_alone (subject_pipeline (name, 3, FALSE));

    if (run_element (run, "it")->numsinkpads == 0)
      continue;
    for (GList *link = run_element (run, "it")->sinkpads; link; link = link->next)
      gst_pad_add_probe (link->data, GST_PAD_PROBE_TYPE_BUFFER, add_reference_times, nullptr,
                         nullptr);
    run_set_state (run, GST_STATE_PLAYING);
    for (guint frame = 0; frame < 3; frame++) {
      GstBuffer *buffer = run_pull (run, "out");

      g_assert_cmpuint (gst_buffer_get_n_meta (buffer, GST_REFERENCE_TIMESTAMP_META_API_TYPE), ==,
                        2);
      g_assert_cmpuint (gst_buffer_get_reference_timestamp_meta (buffer, ptp)->timestamp, ==,
                        7200 * GST_SECOND + frame * GST_SECOND / 30);
    }
  }
}
