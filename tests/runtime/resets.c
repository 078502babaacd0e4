/* These tests check that elements forget earlier frames when time jumps, and only then. */
#include "tests/support/repeater.h"
#include "tests/support/test.h"

#include <gst/check/gstharness.h>

constexpr GstClockTime PERIOD = 40 * GST_MSECOND;

typedef enum {
  NOTHING,
  DISCONT,
  NEW_STREAM,
  NEW_SEGMENT, /* which starts at the next frame, as after a seek that doesn't flush */
  SAME_SEGMENT,
  FLUSH,
} Cause;

typedef struct {
  Cause cause;
  guint next; /* the number of the frame that follows frame 104 */
  gboolean resets;
} Case;

static const Case cases[] = {
  { NOTHING, 105, FALSE },    { NOTHING, 900, FALSE },   { NOTHING, 5, TRUE },
  { DISCONT, 105, FALSE },    { DISCONT, 107, FALSE },   { DISCONT, 900, TRUE },
  { DISCONT, 103, TRUE },     { NEW_STREAM, 105, TRUE }, { NEW_SEGMENT, 105, FALSE },
  { NEW_SEGMENT, 108, TRUE }, { NEW_SEGMENT, 0, TRUE },  { SAME_SEGMENT, 105, FALSE },
  { FLUSH, 105, TRUE },
};

static void
push (GstHarness *harness, GstBuffer *buffer, guint index, gboolean discont)
{
  GST_BUFFER_PTS (buffer) = index * PERIOD;
  GST_BUFFER_DURATION (buffer) = PERIOD;
  if (discont)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  g_assert_cmpint (gst_harness_push (harness, buffer), ==, GST_FLOW_OK);
}

/* Pushes the frames 100 to 104 as copies of @before, and then @after as the case says. */
static void
play_case (GstHarness *harness, Case c, GstBuffer *before, GstBuffer *after)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->srcpad);
  GstSegment segment;

  for (guint i = 100; i < 105; i++)
    push (harness, gst_buffer_copy (before), i, i == 100);
  gst_buffer_unref (before);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  if (c.cause == NEW_SEGMENT) {
    segment.start = segment.time = segment.position = c.next * PERIOD;
    segment.base = 105 * PERIOD;
  } else if (c.cause == NEW_STREAM) {
    gst_harness_push_event (harness, gst_event_new_stream_start ("another"));
    gst_harness_push_event (harness, gst_event_new_caps (caps));
  } else if (c.cause == FLUSH) {
    gst_harness_push_event (harness, gst_event_new_flush_start ());
    gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  }
  if (c.cause >= NEW_STREAM)
    gst_harness_push_event (harness, gst_event_new_segment (&segment));
  push (harness, after, c.next, c.cause == DISCONT);
  gst_harness_push_event (harness, gst_event_new_eos ());
}

static GstHarness *
new_harness (GstElement *element, const gchar *sink_pad, const gchar *caps)
{
  GstHarness *harness = keep (gst_harness_new_with_element (element, sink_pad, "src"),
                              (GDestroyNotify) gst_harness_teardown);

  gst_object_unref (element);
  gst_harness_set_live (harness, FALSE);
  gst_harness_set_src_caps_str (harness, caps);
  return harness;
}

static GstElement *
make (const gchar *description)
{
  return gst_object_ref_sink (gst_parse_launch (description, nullptr));
}

static GstBuffer *
last_output (GstHarness *harness)
{
  GstBuffer *last = nullptr;

  for (GstBuffer *buffer; gst_harness_pull_until_eos (harness, &buffer) && buffer;)
    last = keep (buffer, (GDestroyNotify) gst_mini_object_unref);
  return last;
}

static GstBuffer *
one_point (void)
{
  return make_cloud (1, (TestArray[]){ POSITIONS (((gfloat[]){ 1, 2, 3 })), {} });
}

TEST (resets, only_a_real_jump_in_time_resets)
{
  repeater_register ();
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstHarness *harness = new_harness (make ("testrepeater"), "sink", POINTS);

    g_test_message ("case %zu", i);
    play_case (harness, cases[i], one_point (), one_point ());
    const gfloat *tally = positions_of (parse_frame (last_output (harness)))[0];
    g_assert_cmpfloat (tally[0], ==, cases[i].resets ? 1 : 6);
    g_assert_cmpfloat (tally[1], ==, cases[i].resets);
  }
}

static GstBuffer *
one_pixel (GstVideoFormat format, guint16 value)
{
  return make_picture (format, 1, 1, &value, 0);
}

TEST (resets, a_temporal_filter_starts_afresh)
{
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstHarness *harness = new_harness (make ("cudadepthfilter temporal=true"), "sink",
                                       video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 1, 1));

    g_test_message ("case %zu", i);
    play_case (harness, cases[i], one_pixel (GST_VIDEO_FORMAT_GRAY16_LE, 1000),
               one_pixel (GST_VIDEO_FORMAT_GRAY16_LE, 1010));
    g_assert_cmpint (GST_READ_UINT16_LE (buffer_bytes (last_output (harness))) == 1010, ==,
                     cases[i].resets);
  }
}

TEST (resets, a_cut_between_two_scenes_is_no_motion)
{
  const Case cuts[] = { { NOTHING, 105, FALSE },     { DISCONT, 107, FALSE },
                        { DISCONT, 900, TRUE },      { NEW_STREAM, 105, TRUE },
                        { NEW_SEGMENT, 105, FALSE }, { NEW_SEGMENT, 0, TRUE } };
  const gchar *rig =
      temp_file ("rig", "{cameras: [{width: 1, height: 1, fx: 1, fy: 1, cx: 0, cy: 0}]}");

  for (gsize i = 0; i < G_N_ELEMENTS (cuts); i++) {
    GstElement *element = make (text ("cudamotionvoxel mode=sum detect=difference "
                                      "range=-1,-1,1,1,1,2 voxel-size=2,2,1 calibration=%s",
                                      rig));
    GstHarness *harness =
        new_harness (element, "sink_0", "video/x-raw,format=GRAY8,width=1,height=1,framerate=25/1");

    g_test_message ("case %zu", i);
    play_case (harness, cuts[i], one_pixel (GST_VIDEO_FORMAT_GRAY8, 10),
               one_pixel (GST_VIDEO_FORMAT_GRAY8, 200));
    const gfloat *value = array_of (parse_frame (last_output (harness)), "value", DK_F32, 1);
    g_assert_cmpint (*value == 0, ==, cuts[i].resets);
  }
}
