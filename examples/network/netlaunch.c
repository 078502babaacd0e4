/* Runs a pipeline as gst-launch-1.0 does, on a clock that several machines share.
 *
 *   netlaunch serve ADDRESS PORT PIPELINE...    offers this machine's clock there
 *   netlaunch follow ADDRESS PORT PIPELINE...   waits for that clock, and keeps to it
 *
 * Every pipeline's base time is 0, so a live source stamps its buffers with the shared clock's own
 * time, whenever its process was started.
 *
 * Whatever arrives in session N of an rtpbin named "rtp" goes to the funnel named "session_N". A
 * sender that restarts comes as a new stream, which gst-launch-1.0 would leave unlinked. */
#include <gst/gst.h>
#include <gst/net/net.h>

#define STREAM_PREFIX "recv_rtp_src_"

static void
link_stream (GstElement *rtpbin, GstPad *pad, GstBin *pipeline)
{
  if (!g_str_has_prefix (GST_PAD_NAME (pad), STREAM_PREFIX))
    return;

  guint session = g_ascii_strtoull (GST_PAD_NAME (pad) + strlen (STREAM_PREFIX), NULL, 10);
  g_autofree gchar *name = g_strdup_printf ("session_%u", session);
  g_autoptr (GstElement) funnel = gst_bin_get_by_name (pipeline, name);
  GstPad *input = funnel ? gst_element_request_pad_simple (funnel, "sink_%u") : NULL;

  if (input) {
    g_object_set_data_full (G_OBJECT (pad), "input", input, gst_object_unref);
    gst_pad_link (pad, input);
  }
}

static void
release_stream (GstElement *rtpbin, GstPad *pad, gpointer unused)
{
  GstPad *input = g_object_get_data (G_OBJECT (pad), "input");
  g_autoptr (GstElement) funnel = input ? gst_pad_get_parent_element (input) : NULL;

  if (funnel)
    gst_element_release_request_pad (funnel, input);
}

static void
print_message (GstMessage *message)
{
  const GstStructure *fields = gst_message_get_structure (message);
  g_autoptr (GError) error = NULL;

  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_ELEMENT) {
    gst_structure_get (fields, "gerror", G_TYPE_ERROR, &error, NULL);
    g_printerr ("%s from %s: %s\n", GST_MESSAGE_TYPE_NAME (message), GST_MESSAGE_SRC_NAME (message),
                error->message);
  } else if (gst_message_has_name (message, "depth-stats")) {
    g_autofree gchar *text = gst_structure_to_string (fields);

    g_printerr ("%s\n", text);
  }
}

/* Returns whether the pipeline reached its end without an error. */
static gboolean
run (GstPipeline *pipeline, GstClock *clock)
{
  const GstMessageType printed =
      GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_INFO | GST_MESSAGE_ELEMENT;
  g_autoptr (GstElement) rtpbin = gst_bin_get_by_name (GST_BIN (pipeline), "rtp");
  g_autoptr (GstBus) bus = gst_pipeline_get_bus (pipeline);
  GstMessageType type;

  if (rtpbin) {
    g_signal_connect (rtpbin, "pad-added", G_CALLBACK (link_stream), pipeline);
    g_signal_connect (rtpbin, "pad-removed", G_CALLBACK (release_stream), NULL);
  }
  gst_pipeline_use_clock (pipeline, clock);
  gst_element_set_start_time (GST_ELEMENT (pipeline), GST_CLOCK_TIME_NONE);
  gst_element_set_base_time (GST_ELEMENT (pipeline), 0);
  gst_element_set_state (GST_ELEMENT (pipeline), GST_STATE_PLAYING);
  do {
    g_autoptr (GstMessage) message = gst_bus_timed_pop (bus, GST_CLOCK_TIME_NONE);

    type = GST_MESSAGE_TYPE (message);
    if (type == GST_MESSAGE_LATENCY)
      gst_bin_recalculate_latency (GST_BIN (pipeline));
    else if (type & printed && !GST_MESSAGE_TYPE_IS_EXTENDED (message))
      print_message (message);
  } while (type != GST_MESSAGE_EOS && type != GST_MESSAGE_ERROR);
  gst_element_set_state (GST_ELEMENT (pipeline), GST_STATE_NULL);
  return type == GST_MESSAGE_EOS;
}

int
main (int argc, char **argv)
{
  g_autoptr (GstNetTimeProvider) provider = NULL;
  g_autoptr (GstClock) clock = NULL;
  g_autoptr (GError) error = NULL;
  guint64 port;

  gst_init (&argc, &argv);
  if (argc < 5 || (!g_str_equal (argv[1], "serve") && !g_str_equal (argv[1], "follow")) ||
      !g_ascii_string_to_unsigned (argv[3], 10, 1, G_MAXUINT16, &port, NULL)) {
    g_printerr ("usage: %s serve|follow ADDRESS PORT PIPELINE...\n", argv[0]);
    return 2;
  }

  g_autoptr (GstElement) pipeline =
      gst_parse_launchv_full ((const gchar **) argv + 4, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!GST_IS_PIPELINE (pipeline)) {
    g_printerr ("%s\n", error ? error->message : "a pipeline has more than one element");
    return 1;
  }

  if (g_str_equal (argv[1], "follow")) {
    clock = gst_net_client_clock_new ("shared", argv[2], (gint) port, 0);
    while (!gst_clock_wait_for_sync (clock, 5 * GST_SECOND))
      g_printerr ("waiting for the clock at %s, port %s\n", argv[2], argv[3]);
  } else {
    clock = gst_system_clock_obtain ();
    provider = gst_net_time_provider_new (clock, argv[2], (gint) port);
    if (!provider) {
      g_printerr ("can't offer the clock at %s, port %s\n", argv[2], argv[3]);
      return 1;
    }
  }
  return run (GST_PIPELINE (pipeline), clock) ? 0 : 1;
}
