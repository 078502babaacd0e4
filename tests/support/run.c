#include "test.h"

/* Long enough for a sanitizer. Nothing is timed by it. */
#define TIMEOUT (300 * GST_SECOND)

#define FOR_BOTH(pipeline, run)                          \
  for (GstElement *pipeline = (run)->pipeline; pipeline; \
       (pipeline) = (pipeline) == (run)->twin ? nullptr : (run)->twin)

static gboolean
is_ours (gpointer object)
{
  return g_object_class_find_property (G_OBJECT_GET_CLASS (object), "backend") != nullptr;
}

static void
free_run (gpointer data)
{
  Run *run = data;

  FOR_BOTH (pipeline, run)
    gst_element_set_state (pipeline, GST_STATE_NULL);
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
parse (const gchar *description)
{
  g_autoptr (GError) error = nullptr;
  GstElement *pipeline =
      gst_parse_launch_full (description, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);

  g_assert_no_error (error);
  if (GST_IS_BIN (pipeline))
    for (GList *child = GST_BIN_CHILDREN (pipeline); child; child = child->next)
      mend_parser_leak (child->data);
  return gst_object_ref_sink (pipeline);
}

Run *
run_new_alone (const gchar *description)
{
  Run *run = keep (g_new0 (Run, 1), free_run);

  run->pipeline = parse (description);
  return run;
}

Run *
run_new (const gchar *description)
{
  Run *run = run_new_alone (description);

  run->twin = parse (description);
  for (GList *child = GST_BIN_CHILDREN (run->twin); child; child = child->next)
    if (is_ours (child->data))
      gst_util_set_object_arg (child->data, "backend", "cpu");
  return run;
}

void
run_set_state (Run *run, GstState state)
{
  FOR_BOTH (pipeline, run)
    gst_element_set_state (pipeline, state);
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

void
run_push (Run *run, const gchar *source, const gchar *caps_text, GstBuffer *buffer, guint index)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);

  buffer = gst_buffer_make_writable (buffer);
  GST_BUFFER_PTS (buffer) = gst_util_uint64_scale (index, GST_SECOND, 30);
  GST_BUFFER_DURATION (buffer) = GST_SECOND / 30;
  FOR_BOTH (pipeline, run) {
    gst_app_src_set_caps (GST_APP_SRC (find (pipeline, source)), caps);
    gst_app_src_push_buffer (GST_APP_SRC (find (pipeline, source)), gst_buffer_ref (buffer));
  }
  gst_buffer_unref (buffer);
}

void
run_end (Run *run, const gchar *source)
{
  FOR_BOTH (pipeline, run)
    gst_app_src_end_of_stream (GST_APP_SRC (find (pipeline, source)));
}

static const gchar *
error_text (GstMessage *message)
{
  g_autoptr (GError) error = nullptr;

  gst_message_parse_error (message, &error, nullptr);
  return text ("%s: %s", GST_MESSAGE_SRC_NAME (message), error->message);
}

static GstMessage *
wait_for (GstElement *pipeline, GstMessageType types, GstClockTime timeout)
{
  GstMessage *message =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), timeout, types | GST_MESSAGE_ERROR);

  if (message && !(GST_MESSAGE_TYPE (message) & types))
    g_error ("%s", error_text (message));
  return keep (message, (GDestroyNotify) gst_mini_object_unref);
}

GstMessage *
run_wait_for (Run *run, GstMessageType types, GstClockTime timeout)
{
  return wait_for (run->pipeline, types, MIN (timeout, TIMEOUT));
}

void
run_to_end (Run *run)
{
  FOR_BOTH (pipeline, run)
    g_assert_nonnull (wait_for (pipeline, GST_MESSAGE_EOS, TIMEOUT));
}

void
run_expect_error (Run *run, const gchar *cause)
{
  GstMessage *message = wait_for (run->pipeline, GST_MESSAGE_ERROR | GST_MESSAGE_EOS, TIMEOUT);

  if (!message || GST_MESSAGE_TYPE (message) != GST_MESSAGE_ERROR)
    g_error ("there was no error about \"%s\"", cause);
  assert_contains (error_text (message), cause);
  g_assert_true (is_ours (message->src));

  /* Sources upstream add their general complaint. */
  GstObject *culprit = message->src;
  while ((message = wait_for (run->pipeline, GST_MESSAGE_ERROR, 20 * GST_MSECOND)))
    if (message->src == culprit && !strstr (error_text (message), "Internal data stream error"))
      g_error ("a second error: %s", error_text (message));
}

/* Leaves the bus alone unless nothing comes, so that tests can read their messages. */
static GstBuffer *
pull (GstElement *pipeline, const gchar *name)
{
  GstAppSink *sink = GST_APP_SINK (find (pipeline, name));

  for (GstClockTime waited = 0; waited < TIMEOUT; waited += 5 * GST_SECOND) {
    g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (sink, 5 * GST_SECOND);

    if (sample)
      return gst_buffer_ref (gst_sample_get_buffer (sample));
    if (gst_app_sink_is_eos (sink) && GST_STATE (sink) == GST_STATE_PLAYING)
      return nullptr;
  }
  wait_for (pipeline, 0, 0);
  g_error ("nothing came out of %s", name);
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
  GstBuffer *buffer = keep (pull (run->pipeline, sink), (GDestroyNotify) gst_mini_object_unref);

  if (!run->twin)
    return buffer;

  g_autoptr (GstBuffer) twin = pull (run->twin, sink);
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

const GstDepthFrame *
run_pull_frame (Run *run, const gchar *sink)
{
  return parse_frame (run_pull (run, sink));
}

const GstDepthFrame *
process_cloud (const gchar *elements, guint n_rows, const TestArray *arrays)
{
  Run *run = run_start (text (IN "! %s !" OUT, elements));

  run_push (run, "in", POINTS, make_cloud (n_rows, arrays), 0);
  return run_pull_frame (run, "out");
}
