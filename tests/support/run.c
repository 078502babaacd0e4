#include "test.h"

/* A wait looks for an error this often. Results end a wait at once, whatever this is. */
#define ERROR_POLL_INTERVAL (10 * GST_MSECOND)

#define FOR_BOTH(pipeline, run)                          \
  for (GstElement *pipeline = (run)->pipeline; pipeline; \
       (pipeline) = (pipeline) == (run)->twin ? nullptr : (run)->twin)

static gboolean
is_ours (gpointer object)
{
  return g_object_class_find_property (G_OBJECT_GET_CLASS (object), "backend") != nullptr;
}

/* The caller frees the result. Streaming threads call this, so it can't use text(). */
static gchar *
describe_error (GstMessage *message)
{
  g_autoptr (GError) error = nullptr;

  gst_message_parse_error (message, &error, nullptr);
  return g_strdup_printf ("%s: %s", GST_MESSAGE_SRC_NAME (message), error->message);
}

static GstBusSyncReply
abort_on_error (GstBus *, GstMessage *message, gpointer)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    g_error ("%s", describe_error (message));
  return GST_BUS_PASS;
}

void
fail_on_bus_errors (GstBus *bus)
{
  gst_bus_set_sync_handler (bus, abort_on_error, nullptr, nullptr);
}

/* A GStreamer element that is stopping refuses events, which a source that is just starting reports
 * as a general error. Pipelines of GStreamer's own elements do that too. */
static bool
is_from_stopping (GstMessage *message)
{
  g_autoptr (GError) error = nullptr;

  gst_message_parse_error (message, &error, nullptr);
  return GST_IS_BASE_SRC (message->src) &&
         g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED) &&
         GST_STATE_TARGET (GST_OBJECT_PARENT (message->src)) <= GST_STATE_READY;
}

/* Notes a run's first error as it is posted. The bus can't serve as that record: looking into it
 * would discard messages that the test wants, and stopping a pipeline empties it. */
static GstBusSyncReply
record_error (GstBus *, GstMessage *message, gpointer data)
{
  Run *run = data;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR && !is_from_stopping (message)) {
    gchar *error = describe_error (message);

    if (!g_atomic_pointer_compare_and_exchange (&run->first_error, nullptr, error))
      g_free (error);
  }
  return GST_BUS_PASS;
}

static const gchar *
first_error (Run *run)
{
  return g_atomic_pointer_get (&run->first_error);
}

void
run_assert_no_error (Run *run)
{
  if (first_error (run))
    g_error ("%s", first_error (run));
}

void
run_allow_errors (Run *run)
{
  run->allows_errors = true;
}

static void
assert_no_unexpected_error (Run *run)
{
  if (!run->allows_errors)
    run_assert_no_error (run);
}

static void
free_run (gpointer data)
{
  Run *run = data;

  run_set_state (run, GST_STATE_NULL);
  gst_object_unref (run->pipeline);
  gst_clear_object (&run->twin);
  g_free (run);
}

/* GStreamer 1.22's parser keeps a reference to a pad that exists from the start, for each
 * `pad::property` that it sets. That leak would hide one of ours. */
static void
mend_parser_leak (GstElement *element)
{
  for (GList *link = element->sinkpads; link && is_ours (element); link = link->next)
    while (GST_PAD_TEMPLATE_PRESENCE (GST_PAD_PAD_TEMPLATE (link->data)) == GST_PAD_ALWAYS &&
           GST_OBJECT_REFCOUNT_VALUE (link->data) > 1)
      gst_object_unref (link->data);
}

static GstElement *
parse (Run *run, const gchar *description)
{
  g_autoptr (GError) error = nullptr;
  GstElement *pipeline =
      gst_parse_launch_full (description, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);

  g_assert_no_error (error);
  if (GST_ELEMENT_BUS (pipeline))
    gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), record_error, run, nullptr);
  if (GST_IS_BIN (pipeline))
    for (GList *child = GST_BIN_CHILDREN (pipeline); child; child = child->next)
      mend_parser_leak (child->data);
  return gst_object_ref_sink (pipeline);
}

Run *
run_new_alone (const gchar *description)
{
  Run *run = keep (g_new0 (Run, 1), free_run);

  run->pipeline = parse (run, description);
  return run;
}

Run *
run_new (const gchar *description)
{
  Run *run = run_new_alone (description);

  run->twin = parse (run, description);
  for (GList *child = GST_BIN_CHILDREN (run->twin); child; child = child->next)
    if (is_ours (child->data))
      gst_util_set_object_arg (child->data, "backend", "cpu");
  return run;
}

/* A pipeline counts as failed a moment before a streaming thread's error reaches its bus. */
static bool
error_follows (Run *run)
{
  for (guint i = 0; i < 10 * GST_SECOND / ERROR_POLL_INTERVAL && !first_error (run); i++)
    g_usleep (GST_TIME_AS_USECONDS (ERROR_POLL_INTERVAL));
  return first_error (run);
}

void
run_set_state (Run *run, GstState state)
{
  /* An error that explains a failure may be one that the test is about to expect, so it is left for
   * the next pull or wait to report. */
  FOR_BOTH (pipeline, run)
    if (gst_element_set_state (pipeline, state) == GST_STATE_CHANGE_FAILURE && !error_follows (run))
      g_error ("the change to %s failed, and no error says why",
               g_enum_to_string (GST_TYPE_STATE, state));

  /* The streaming threads have stopped, and a restart begins with no error. */
  if (state <= GST_STATE_READY) {
    assert_no_unexpected_error (run);
    g_clear_pointer (&run->first_error, g_free);
  }
}

void
run_wait_for_state (Run *run)
{
  FOR_BOTH (pipeline, run) {
    GstClockTime deadline = gst_util_get_timestamp () + TEST_TIMEOUT;
    GstStateChangeReturn result;

    do {
      result = gst_element_get_state (pipeline, nullptr, nullptr, ERROR_POLL_INTERVAL);
      run_assert_no_error (run);
    } while (result == GST_STATE_CHANGE_ASYNC && gst_util_get_timestamp () < deadline);
    g_assert_cmpint (result, ==, GST_STATE_CHANGE_SUCCESS);
  }
}

Run *
run_start (const gchar *description)
{
  Run *run = run_new (description);

  run_set_state (run, GST_STATE_PLAYING);
  return run;
}

Run *
run_alone (const gchar *description)
{
  Run *run = run_new_alone (description);

  run_set_state (run, GST_STATE_PLAYING);
  return run;
}

static GstElement *
find (GstElement *pipeline, const gchar *name)
{
  GstElement *element = gst_bin_get_by_name (GST_BIN (pipeline), name);

  g_assert_nonnull (element);
  gst_object_unref (element);
  return element;
}

GstElement *
run_element (Run *run, const gchar *name)
{
  return find (run->pipeline, name);
}

void
run_set (Run *run, const gchar *object, const gchar *property, const gchar *value)
{
  FOR_BOTH (pipeline, run) {
    g_autoptr (GObject) target = nullptr;

    g_assert_true (gst_child_proxy_lookup (GST_CHILD_PROXY (pipeline),
                                           text ("%s::%s", object, property), &target, nullptr));
    gst_util_set_object_arg (target, property, value);
  }
}

const GstStructure *
run_stats (Run *run, const gchar *element)
{
  GstStructure *stats;

  g_object_get (run_element (run, element), "stats", &stats, nullptr);
  return keep (stats, (GDestroyNotify) gst_structure_free);
}

const gchar *
run_caps (Run *run, const gchar *element)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (run_element (run, element), "src");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  return keep (gst_caps_to_string (caps), g_free);
}

/* As in run_set_state(), an error that explains a refusal is left for the next pull or wait. */
static void
assert_accepted (Run *run, const gchar *source, GstFlowReturn flow)
{
  if (flow != GST_FLOW_OK && !first_error (run))
    g_error ("the source \"%s\" takes no more: %s", source, gst_flow_get_name (flow));
}

void
run_push (Run *run, const gchar *source, const gchar *caps_text, GstBuffer *buffer, guint index)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);

  buffer = gst_buffer_make_writable (buffer);
  GST_BUFFER_PTS (buffer) = gst_util_uint64_scale (index, GST_SECOND, 30);
  GST_BUFFER_DURATION (buffer) = GST_SECOND / 30;
  FOR_BOTH (pipeline, run) {
    GstAppSrc *appsrc = GST_APP_SRC (find (pipeline, source));

    gst_app_src_set_caps (appsrc, caps);
    assert_accepted (run, source, gst_app_src_push_buffer (appsrc, gst_buffer_ref (buffer)));
  }
  gst_buffer_unref (buffer);
}

void
run_end (Run *run, const gchar *source)
{
  FOR_BOTH (pipeline, run)
    assert_accepted (run, source,
                     gst_app_src_end_of_stream (GST_APP_SRC (find (pipeline, source))));
}

static const gchar *
error_text (GstMessage *message)
{
  return keep (describe_error (message), g_free);
}

/* @pipeline is @run's own or its twin. Unless errors are among @types, one from either is fatal. */
static GstMessage *
wait_for (Run *run, GstElement *pipeline, GstMessageType types, GstClockTime timeout)
{
  GstClockTime deadline = gst_util_get_timestamp () + MIN (timeout, TEST_TIMEOUT);
  bool wants_errors = types & GST_MESSAGE_ERROR;
  GstMessage *message;

  do {
    message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline),
                                          MIN (timeout, ERROR_POLL_INTERVAL), types);
    if (!wants_errors && !(message && run->allows_errors))
      run_assert_no_error (run);
  } while (!message && gst_util_get_timestamp () < deadline);

  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    run_allow_errors (run);
  return keep (message, (GDestroyNotify) gst_mini_object_unref);
}

GstMessage *
run_wait_for (Run *run, GstMessageType types, GstClockTime timeout)
{
  GstMessage *message = wait_for (run, run->pipeline, types, timeout);

  if (!message && !GST_CLOCK_TIME_IS_VALID (timeout))
    g_error ("no message of the types 0x%x came", (guint) types);
  return message;
}

void
run_to_end (Run *run)
{
  FOR_BOTH (pipeline, run) {
    if (!wait_for (run, pipeline, GST_MESSAGE_EOS, TEST_TIMEOUT))
      g_error ("the stream did not end");
  }
}

static void
expect_error (Run *run, GstElement *pipeline, const gchar *cause)
{
  GstMessage *message = wait_for (run, pipeline, GST_MESSAGE_ERROR | GST_MESSAGE_EOS, TEST_TIMEOUT);

  if (!message || GST_MESSAGE_TYPE (message) != GST_MESSAGE_ERROR)
    g_error ("there was no error about \"%s\"", cause);
  assert_contains (error_text (message), cause);
  g_assert_true (is_ours (message->src));

  /* A source adds a general error of its own when its stream stops, so that one doesn't count. */
  GstObject *culprit = message->src;
  while ((message = wait_for (run, pipeline, GST_MESSAGE_ERROR, 20 * GST_MSECOND)))
    if (message->src == culprit && !strstr (error_text (message), "Internal data stream error"))
      g_error ("a second error: %s", error_text (message));
}

void
run_expect_error (Run *run, const gchar *cause)
{
  FOR_BOTH (pipeline, run)
    expect_error (run, pipeline, cause);
}

/* This leaves the bus alone, so that tests can read their messages afterwards. */
static GstSample *
pull_sample (Run *run, GstElement *pipeline, const gchar *name)
{
  GstAppSink *sink = GST_APP_SINK (find (pipeline, name));
  GstClockTime deadline = gst_util_get_timestamp () + TEST_TIMEOUT;

  while (gst_util_get_timestamp () < deadline) {
    GstSample *sample = gst_app_sink_try_pull_sample (sink, ERROR_POLL_INTERVAL);

    if (sample) {
      assert_no_unexpected_error (run);
      return sample;
    }
    /* A sink that has not started yet also claims to be at its end, so its state is read first. A
     * source ends its stream after an error, so the error is looked for last. */
    bool is_playing = GST_STATE (sink) == GST_STATE_PLAYING, is_at_end = gst_app_sink_is_eos (sink);
    run_assert_no_error (run);
    if (is_at_end && is_playing)
      return nullptr;
    if (is_at_end)
      g_usleep (GST_TIME_AS_USECONDS (ERROR_POLL_INTERVAL));
  }
  g_error ("nothing came out of %s", name);
}

GstSample *
run_pull_sample (Run *run, const gchar *sink)
{
  g_assert_null (run->twin);
  return pull_sample (run, run->pipeline, sink);
}

static GstBuffer *
pull (Run *run, GstElement *pipeline, const gchar *name)
{
  g_autoptr (GstSample) sample = pull_sample (run, pipeline, name);

  return sample ? gst_buffer_ref (gst_sample_get_buffer (sample)) : nullptr;
}

static void
assert_same_to_rounding (GstBuffer *a, GstBuffer *b, gdouble tolerance)
{
  const GstDepthFrame *x = parse_frame (a), *y = parse_frame (b);

  for (guint i = 0; i < x->n_arrays; i++) {
    const gfloat *p = x->arrays[i].data, *q = y->arrays[i].data;
    gsize bytes = gst_depth_array_bytes (&x->arrays[i]);
    gdouble error = 0, sum = 0;

    if (x->arrays[i].type != DK_F32)
      g_assert_cmpmem (p, bytes, q, bytes);
    for (gsize j = 0; x->arrays[i].type == DK_F32 && j < bytes / sizeof (gfloat); j++) {
      if (p[j] != q[j] && !(isnan (p[j]) && isnan (q[j])))
        error += fabs ((gdouble) p[j] - q[j]);
      sum += isfinite (q[j]) ? fabs ((gdouble) q[j]) : 0;
    }
    g_assert_cmpfloat (error, <=, tolerance * sum);
  }
}

GstBuffer *
run_pull (Run *run, const gchar *sink)
{
  GstBuffer *buffer =
      keep (pull (run, run->pipeline, sink), (GDestroyNotify) gst_mini_object_unref);

  if (!run->twin)
    return buffer;

  g_autoptr (GstBuffer) twin = pull (run, run->twin, sink);
  g_assert_cmpint (buffer != nullptr, ==, twin != nullptr);
  if (!buffer)
    return nullptr;
  g_assert_cmpuint (gst_buffer_get_size (buffer), ==, gst_buffer_get_size (twin));
  if (run->tolerance > 0) {
    assert_same_to_rounding (buffer, twin, run->tolerance);
  } else if (gst_buffer_get_size (twin) > 0) {
    GstMapInfo map;

    g_assert_true (gst_buffer_map (twin, &map, GST_MAP_READ));
    if (gst_buffer_memcmp (buffer, 0, map.data, map.size) != 0)
      g_error ("the back ends' outputs differ");
    gst_buffer_unmap (twin, &map);
  }
  return buffer;
}

static GstBuffer *
pull_before_end (Run *run, const gchar *sink)
{
  GstBuffer *buffer = run_pull (run, sink);

  if (!buffer)
    g_error ("the stream into \"%s\" ended early", sink);
  return buffer;
}

const GstDepthFrame *
run_pull_frame (Run *run, const gchar *sink)
{
  return parse_frame (pull_before_end (run, sink));
}

void
run_skip (Run *run, const gchar *sink, guint n_buffers)
{
  for (guint i = 0; i < n_buffers; i++)
    pull_before_end (run, sink);
}

const GstDepthFrame *
process_cloud (const gchar *elements, guint n_rows, const TestArray *arrays)
{
  Run *run = run_start (text (IN "! %s !" OUT, elements));

  run_push (run, "in", POINTS, make_cloud (n_rows, arrays), 0);
  return run_pull_frame (run, "out");
}
