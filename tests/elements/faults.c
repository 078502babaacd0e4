/* These tests put every element through faults that it must withstand. It must give a correct
 * result or one clear error, and free all its device memory. */
#include "tests/support/subjects.h"

#include <gst/depth/depth.h>

#define N_FRAMES 4

typedef struct {
  guint n_frames;
  const gchar *digest; /* The MD5 sum of the frames' bytes. */
  const gchar *error;  /* The first error, or NULL. */
} Outcome;

/* Replaces each buffer with a copy. An appsink keeps its last buffer even when it has stopped,
 * which would look like a leak of device memory. */
static GstPadProbeReturn
copy_out (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_autoptr (GstBuffer) original = info->data;

  info->data = gst_buffer_copy_deep (original);
  return GST_PAD_PROBE_OK;
}

static Run *
prepare (const gchar *name, gint n_frames, gboolean plain)
{
  Run *run = run_new_alone (subject_pipeline (name, n_frames, plain));

  gst_pad_add_probe (GST_BASE_SINK_PAD (run_element (run, "out")), GST_PAD_PROBE_TYPE_BUFFER,
                     copy_out, nullptr, nullptr);
  return run;
}

static gboolean
has (Run *run, const gchar *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (run->pipeline), name);

  return element != nullptr;
}

static GstPad *
src_pad_of (Run *run, const gchar *name)
{
  return keep (gst_element_get_static_pad (run_element (run, name), "src"), gst_object_unref);
}

/* Plays until the stream ends, an error is posted, or @max_frames have come out. */
static Outcome
play (Run *run, guint max_frames)
{
  GstAppSink *sink = GST_APP_SINK (run_element (run, "out"));
  g_autoptr (GChecksum) sum = g_checksum_new (G_CHECKSUM_MD5);
  Outcome outcome = {};
  gboolean ended = FALSE;

  run_set_state (run, GST_STATE_PLAYING);
  for (GstClockTime start = gst_util_get_timestamp ();
       outcome.n_frames < max_frames && !outcome.error;) {
    g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (sink, ended ? 0 : GST_MSECOND);
    g_autoptr (GstMessage) message =
        sample ? nullptr
               : gst_bus_pop_filtered (GST_ELEMENT_BUS (run->pipeline),
                                       GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
    g_autoptr (GError) error = nullptr;

    g_assert_cmpuint (gst_util_get_timestamp () - start, <, TEST_TIMEOUT);
    if (sample) {
      GstBuffer *buffer = gst_sample_get_buffer (sample);

      if (gst_buffer_get_size (buffer) > 0)
        g_checksum_update (sum, buffer_bytes (buffer), (gssize) gst_buffer_get_size (buffer));
      outcome.n_frames++;
    } else if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
      gst_message_parse_error (message, &error, nullptr);
      outcome.error = text ("%s: %s", GST_MESSAGE_SRC_NAME (message), error->message);
      run_allow_errors (run);
    } else if (ended) {
      break;
    }
    ended |= message != nullptr;
  }
  outcome.digest = text ("%s", g_checksum_get_string (sum));
  return outcome;
}

/* Stops the run, and asserts that no device memory is in use. No other run may hold any. */
static void
finish (Run *run)
{
  run_set_state (run, GST_STATE_NULL);
  g_assert_cmpuint (dk_device_counters ().device_bytes, ==, 0);
}

static Outcome
play_all (Run *run)
{
  Outcome outcome = play (run, G_MAXUINT);

  finish (run);
  return outcome;
}

static void
assert_same (Outcome outcome, Outcome expected)
{
  g_assert_cmpstr (outcome.error, ==, nullptr);
  g_assert_cmpuint (outcome.n_frames, ==, expected.n_frames);
  g_assert_cmpstr (outcome.digest, ==, expected.digest);
}

/* Plays an endless pipeline, which must give all of these frames. */
static Outcome
play_exactly (Run *run, guint n_frames)
{
  Outcome outcome = play (run, n_frames);

  g_assert_cmpstr (outcome.error, ==, nullptr);
  g_assert_cmpuint (outcome.n_frames, ==, n_frames);
  return outcome;
}

static Outcome
usual_outcome (const gchar *name)
{
  Outcome outcome = play_all (prepare (name, N_FRAMES, FALSE));

  g_assert_cmpstr (outcome.error, ==, nullptr);
  g_assert_cmpuint (outcome.n_frames, ==, N_FRAMES);
  return outcome;
}

TEST (faults, the_form_of_the_input_and_what_was_in_memory_change_no_byte)
{
  EACH_SUBJECT (name) {
    dk_inject_faults (0x5a, -1);
    Outcome expected = usual_outcome (name);

    dk_inject_faults (0xc3, -1);
    assert_same (play_all (prepare (name, N_FRAMES, TRUE)), expected);
  }
}

TEST (faults, a_resident_buffer_shows_nothing_of_what_was_in_memory)
{
  EACH_SUBJECT (name) {
    Outcome outcomes[2];

    for (guint i = 0; i < 2; i++) {
      Run *run = prepare (name, N_FRAMES, FALSE);

      dk_inject_faults (i ? 0xc3 : 0x5a, -1);
      gst_depth_accept_resident (run_element (run, "out"));
      outcomes[i] = play_all (run);
    }
    g_assert_cmpuint (outcomes[0].n_frames, ==, N_FRAMES);
    assert_same (outcomes[0], outcomes[1]);
  }
}

TEST (faults, a_thousand_changes_of_state_leave_no_trace)
{
  EACH_SUBJECT (name) {
    Outcome expected = usual_outcome (name);
    Run *run = prepare (name, N_FRAMES, FALSE);
    GRand *random = test_random (1);

    for (guint i = 0; i < 1000; i++) {
      GstState state = i % 2 ? g_rand_int_range (random, GST_STATE_NULL, GST_STATE_PAUSED)
                             : g_rand_int_range (random, GST_STATE_PAUSED, GST_STATE_PLAYING + 1);

      run_set_state (run, state);
      if (i % 8 == 0)
        run_wait_for_state (run);
    }
    finish (run);
    assert_same (play_all (run), expected);
  }
}

TEST (faults, a_seek_to_the_start_gives_the_same_again)
{
  EACH_SUBJECT (name) {
    Run *run = prepare (name, -1, FALSE);
    Outcome expected = play_exactly (run, N_FRAMES);

    for (guint i = 0; i < 12; i++) {
      g_assert_true (gst_element_seek_simple (run->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                              (i + 1) % 3 * GST_SECOND));
      run_wait_for_state (run);
      if (i % 3 == 2)
        assert_same (play (run, N_FRAMES), expected);
    }
    finish (run);
  }
}

TEST (faults, sizes_may_change_while_playing)
{
  EACH_SUBJECT (name) {
    Run *run = prepare (name, -1, FALSE);

    for (guint i = 0; i < 9; i++) {
      const gchar *filter = i % 3 == 2 && has (run, "picture") ? "picture" : text ("size%u", i % 3);

      play_exactly (run, 12);
      if (has (run, filter))
        run_set (run, filter, "caps",
                 text ("video/x-raw%s,width=%u,height=%u", *filter == 's' ? "(ANY)" : "",
                       3 + i * 37 % 90, 2 + i * 23 % 50));
    }
    play_exactly (run, 12);
    finish (run);
  }
}

/* Returns values at and near the ends of a property's range, as text. */
static GStrv
awkward_values (GParamSpec *spec)
{
  g_autoptr (GStrvBuilder) values = g_strv_builder_new ();

  if (G_IS_PARAM_SPEC_BOOLEAN (spec))
    g_strv_builder_add_many (values, "true", "false", nullptr);
  if (G_IS_PARAM_SPEC_INT (spec))
    g_strv_builder_add_many (values, text ("%d", G_PARAM_SPEC_INT (spec)->minimum),
                             text ("%d", MIN (G_PARAM_SPEC_INT (spec)->maximum, 999)), nullptr);
  if (G_IS_PARAM_SPEC_DOUBLE (spec))
    g_strv_builder_add_many (values, numbers (&G_PARAM_SPEC_DOUBLE (spec)->minimum, 1),
                             numbers (&G_PARAM_SPEC_DOUBLE (spec)->maximum, 1), nullptr);
  for (guint i = 0;
       G_IS_PARAM_SPEC_ENUM (spec) && i < G_PARAM_SPEC_ENUM (spec)->enum_class->n_values; i++)
    g_strv_builder_add (values, G_PARAM_SPEC_ENUM (spec)->enum_class->values[i].value_nick);
  for (guint i = 0;
       G_IS_PARAM_SPEC_FLAGS (spec) && i < G_PARAM_SPEC_FLAGS (spec)->flags_class->n_values; i++)
    g_strv_builder_add (values, G_PARAM_SPEC_FLAGS (spec)->flags_class->values[i].value_nick);
  if (G_IS_PARAM_SPEC_STRING (spec))
    g_strv_builder_add_many (values, "%s:", "1e300,0,-1e300", "0,0,0,1,1,1",
                             "0,-1,0,1e30,1,0,0,0,0,0,1,0", nullptr);
  return g_strv_builder_end (values);
}

TEST (faults, any_property_may_change_while_playing)
{
  EACH_SUBJECT (name) {
    g_autoptr (GstElement) model = gst_element_factory_make (name, nullptr);
    guint n_specs;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties (G_OBJECT_GET_CLASS (model), &n_specs);

    for (guint i = 0; i < n_specs; i++) {
      g_auto (GStrv) values = awkward_values (specs[i]);

      if (!(specs[i]->flags & GST_PARAM_MUTABLE_PLAYING) || !(specs[i]->flags & G_PARAM_WRITABLE) ||
          specs[i]->owner_type == GST_TYPE_AGGREGATOR)
        continue;
      if (!values[0])
        g_error ("awkward_values() has none for the type of %s", specs[i]->name);
      for (guint k = 0; values[k]; k++) {
        Run *run = prepare (name, -1, FALSE);

        play_exactly (run, 1);
        /* The element may refuse the value, even after the last frame that is pulled. */
        run_allow_errors (run);
        run_set (run, "it", specs[i]->name, values[k]);
        Outcome outcome = play (run, 11);
        if (outcome.error && !g_str_has_prefix (outcome.error, "it: "))
          g_error ("%s=%s: %s", specs[i]->name, values[k], outcome.error);
        if (!outcome.error)
          g_assert_cmpuint (outcome.n_frames, ==, 11);
        finish (run);
      }
    }
  }
}

TEST (faults, an_unlinked_output_is_an_error)
{
  EACH_SUBJECT (name) {
    Run *run = prepare (name, -1, FALSE);

    play_exactly (run, 1);
    gst_pad_unlink (src_pad_of (run, "it"), GST_PAD_PEER (src_pad_of (run, "it")));
    g_assert_nonnull (play_all (run).error);
  }
}

static GstPadProbeReturn
note_block (GstPad *pad, GstPadProbeInfo *info, gpointer queue)
{
  g_async_queue_push (queue, pad);
  return GST_PAD_PROBE_OK;
}

static void
wait_until_blocked (Run *run, GAsyncQueue *blocked)
{
  GstClockTime deadline = gst_util_get_timestamp () + TEST_TIMEOUT;

  while (!g_async_queue_timeout_pop (blocked, 10 * G_TIME_SPAN_MILLISECOND)) {
    run_assert_no_error (run);
    g_assert_cmpuint (gst_util_get_timestamp (), <, deadline);
  }
}

TEST (faults, a_stalled_pad_only_delays)
{
  const gchar *const places[] = { "feed0", "feed1", "it" };

  EACH_SUBJECT (name) {
    Outcome expected = usual_outcome (name);

    for (guint i = 0; i < 2 * G_N_ELEMENTS (places); i++) {
      GAsyncQueue *blocked = keep (g_async_queue_new (), (GDestroyNotify) g_async_queue_unref);
      Run *run = prepare (name, N_FRAMES, FALSE);

      if (!has (run, places[i / 2]))
        continue;
      gulong probe = gst_pad_add_probe (src_pad_of (run, places[i / 2]),
                                        GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER,
                                        note_block, blocked, nullptr);
      run_set_state (run, GST_STATE_PLAYING);
      wait_until_blocked (run, blocked);
      if (i % 2) {
        finish (run);
        continue;
      }
      gst_pad_remove_probe (src_pad_of (run, places[i / 2]), probe);
      assert_same (play_all (run), expected);
    }
  }
}

typedef enum {
  NO_TIME,
  GAP,
  SHORTEN,
  SCRAMBLE,
} Harm;

typedef struct {
  Harm harm;
  guint seed, n_seen;
} Saboteur;

static void
scramble (GstBuffer *buffer, guint seed)
{
  static const guint8 bytes[] = { '9', '0', '"', '-', 0xff, 0x7f, 0x80, 0, '[', ',' };
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  gint size = (gint) gst_buffer_get_size (buffer);

  /* An even seed changes a byte or two of the header, and an odd one many bytes of the data. */
  for (guint i = 0; i < (seed % 2 ? 400 : 1 + seed / 2 % 2); i++)
    gst_buffer_fill (buffer,
                     seed % 2 ? g_rand_int_range (random, size * 2 / 3, size)
                              : g_rand_int_range (random, 0, MIN (size, 800)),
                     &bytes[g_rand_int_range (random, 0, sizeof bytes)], 1);
}

static GstPadProbeReturn
sabotage (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Saboteur *saboteur = data;

  if (saboteur->n_seen++ != 1 && saboteur->harm != NO_TIME)
    return GST_PAD_PROBE_OK;
  g_autoptr (GstBuffer) original = info->data;
  GstBuffer *buffer = info->data = gst_buffer_copy_deep (original);
  gsize size = gst_buffer_get_size (buffer);

  switch (saboteur->harm) {
    case NO_TIME:
      GST_BUFFER_PTS (buffer) = GST_BUFFER_DTS (buffer) = GST_BUFFER_DURATION (buffer) =
          GST_CLOCK_TIME_NONE;
      break;
    case GAP:
      gst_pad_push_event (
          pad, gst_event_new_gap (GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer)));
      return GST_PAD_PROBE_DROP;
    case SHORTEN:
      gst_buffer_set_size (buffer,
                           (gssize) ((gsize[]){ 0, 1, size / 2, size - 1 })[saboteur->seed]);
      break;
    case SCRAMBLE:
      scramble (buffer, saboteur->seed);
      break;
  }
  return GST_PAD_PROBE_OK;
}

/* Applies @harm to each of every element's first two inputs in turn, once for each seed. */
static void
try_harm (Harm harm, guint n_seeds)
{
  EACH_SUBJECT (name) {
    for (guint i = 0; i < 2 * n_seeds; i++) {
      Run *run = prepare (name, N_FRAMES, TRUE);
      const gchar *feed = text ("feed%u", i % 2);
      Saboteur saboteur = { harm, i / 2 };

      if (!has (run, feed)) {
        g_assert_cmpuint (run_element (run, "it")->numsinkpads, <=, i % 2);
        continue;
      }
      gst_pad_add_probe (src_pad_of (run, feed), GST_PAD_PROBE_TYPE_BUFFER, sabotage, &saboteur,
                         nullptr);
      Outcome outcome = play_all (run);
      if (outcome.error && (harm < SHORTEN || !g_str_has_prefix (outcome.error, "it: ")))
        g_error ("%s", outcome.error);
      /* The second buffer is the damaged one, so an error before it has another cause. */
      g_assert_cmpuint (saboteur.n_seen, >=, 2);
      if (!outcome.error)
        g_assert_cmpuint (outcome.n_frames, >=, N_FRAMES - (harm != NO_TIME));
    }
  }
}

TEST (faults, frames_need_no_timestamps)
{
  try_harm (NO_TIME, 1);
}

TEST (faults, a_gap_costs_at_most_its_frame)
{
  try_harm (GAP, 1);
}

TEST (faults, a_short_buffer_is_an_error_or_is_left_out)
{
  try_harm (SHORTEN, 4);
}

TEST (faults, damaged_frames_do_no_harm)
{
  try_harm (SCRAMBLE, 24);
}

TEST (faults, eight_pipelines_at_once_agree)
{
  EACH_SUBJECT (name) {
    Outcome expected = usual_outcome (name);
    Run *runs[8];

    for (gsize i = 0; i < G_N_ELEMENTS (runs); i++)
      runs[i] = prepare (name, N_FRAMES, i % 2);
    for (gsize i = 0; i < G_N_ELEMENTS (runs); i++)
      run_set_state (runs[i], GST_STATE_PLAYING);
    for (gsize i = 0; i < G_N_ELEMENTS (runs); i++) {
      assert_same (play (runs[i], G_MAXUINT), expected);
      run_set_state (runs[i], GST_STATE_NULL);
    }
    finish (runs[0]);
  }
}

TEST (faults, any_allocation_may_fail)
{
  EACH_SUBJECT (name) {
    guint64 before = dk_device_counters ().allocations;
    Outcome expected = usual_outcome (name);
    guint64 n_allocations = dk_device_counters ().allocations - before, n_errors = 0;

    for (guint64 n = 0; n < n_allocations; n++) {
      Run *run = prepare (name, N_FRAMES, FALSE);

      dk_inject_faults (0x5a, (gint64) n);
      Outcome outcome = play_all (run);
      if (outcome.error)
        assert_contains (outcome.error, "no room for");
      else
        assert_same (outcome, expected);
      n_errors += outcome.error != nullptr;
      /* The same pipeline must work once allocations succeed again. */
      dk_inject_faults (0x5a, -1);
      if (n % 4 == 0)
        assert_same (play_all (run), expected);
    }
    g_assert_cmpuint (n_errors, >, 0);
  }
}
