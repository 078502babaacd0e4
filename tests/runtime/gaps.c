/* These tests check that a gap, as an event or as an empty buffer, reaches the elements downstream.
 */
#include "tests/support/subjects.h"

typedef struct {
  gboolean as_buffer;
  guint first, last; /* the frames that become gaps */
  guint n_seen;
} Gaps;

static GstPadProbeReturn
make_gaps (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Gaps *gaps = data;
  GstBuffer *frame = info->data;
  guint index = gaps->n_seen++;

  if (index < gaps->first || index > gaps->last)
    return GST_PAD_PROBE_OK;
  if (!gaps->as_buffer) {
    gst_pad_push_event (pad,
                        gst_event_new_gap (GST_BUFFER_PTS (frame), GST_BUFFER_DURATION (frame)));
    return GST_PAD_PROBE_DROP;
  }
  info->data = gst_buffer_new ();
  gst_buffer_copy_into (info->data, frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  GST_BUFFER_FLAG_SET (info->data, GST_BUFFER_FLAG_GAP);
  gst_buffer_unref (frame);
  return GST_PAD_PROBE_OK;
}

static GstPad *
src_pad_of (Run *run, const gchar *name)
{
  return keep (gst_element_get_static_pad (run_element (run, name), "src"), gst_object_unref);
}

static void
put_gaps_after (Run *run, const gchar *element, Gaps gaps)
{
  gst_pad_add_probe (src_pad_of (run, element), GST_PAD_PROBE_TYPE_BUFFER, make_gaps,
                     g_memdup2 (&gaps, sizeof gaps), g_free);
}

/* Writes B for each buffer and G for each gap. Either must come after the caps and a segment. */
static GstPadProbeReturn
record (GstPad *pad, GstPadProbeInfo *info, gpointer sequence)
{
  gboolean is_buffer = GST_IS_BUFFER (info->data);

  if (is_buffer || GST_EVENT_TYPE (info->data) == GST_EVENT_GAP) {
    g_autoptr (GstEvent) segment = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);

    g_assert_true (segment && gst_pad_has_current_caps (pad));
    g_string_append_c (sequence, is_buffer ? 'B' : 'G');
  }
  return GST_PAD_PROBE_OK;
}

static const gchar *
sequence_of (const gchar *element, Gaps gaps)
{
  g_autoptr (GString) sequence = g_string_new ("");
  Run *run = run_new_alone (subject_pipeline (element, 4, FALSE));

  put_gaps_after (run, "feed0", gaps);
  gst_pad_add_probe (GST_PAD_PEER (src_pad_of (run, "it")), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
                     record, sequence, nullptr);
  run_set_state (run, GST_STATE_PLAYING);
  run_to_end (run);
  run_set_state (run, GST_STATE_NULL);
  return text ("%s", sequence->str);
}

TEST (gaps, every_element_accounts_for_the_time_of_a_gap)
{
  EACH_SUBJECT (name) {
    g_autoptr (GstElement) model = gst_element_factory_make (name, nullptr);
    /* An element whose inputs are equals goes on with the others. */
    gboolean goes_on = gst_element_get_pad_template (model, "sink_%u") != nullptr;
    /* A decoder has no caps before its first file, so it can't pass that gap on. */
    gboolean is_decoder = g_str_equal (name, "pointclouddec");

    for (gboolean as_buffer = FALSE; as_buffer <= TRUE && !GST_IS_BASE_SRC (model); as_buffer++) {
      g_assert_cmpstr (sequence_of (name, (Gaps){ as_buffer, 1, 2 }), ==,
                       goes_on ? "BBBB" : "BGGB");
      g_assert_cmpstr (sequence_of (name, (Gaps){ as_buffer, 0, 0 }), ==,
                       goes_on      ? "BBBB"
                       : is_decoder ? "BBB"
                                    : "GBBB");
    }
  }
}

TEST (gaps, a_frame_and_19_gaps_give_20_merged_clouds)
{
  Run *run = run_new_alone ("depthtestsrc num-buffers=20 ! cudadeproject name=d ! c.points "
                            "depthtestsrc num-buffers=20 output=picture ! c.color "
                            "cudacolorize name=c ! cudapointmerge !" OUT);

  put_gaps_after (run, "d", (Gaps){ .first = 1, .last = 19 });
  run_set_state (run, GST_STATE_PLAYING);
  for (guint i = 0; i < 20; i++)
    g_assert_cmpint (rows_of (run_pull_frame (run, "out"), "position") > 0, ==, i == 0);
  g_assert_null (run_pull (run, "out"));
}
