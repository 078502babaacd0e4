/* Runs benchmarks one after another in one process.
 *
 *   depth-bench PIPELINE...
 *
 * A pipeline is written as for gst-launch-1.0, ends in `finish`, and usually begins with `replay`.
 * If it also has an appsink named out, each frame is pulled as an application would. */
#include <gst/app/app.h>
#include <gst/depth/depth.h>

static gboolean
use_frame (GstSample *sample, GError **error)
{
  g_autoptr (GstDepthView) view = gst_depth_view_new (sample, error);
  GstDepthTensor tensor;

  if (!view)
    return FALSE;
  for (const gchar *const *name = gst_depth_view_get_names (view); *name; name++)
    if (!gst_depth_view_map (view, *name, GST_DEPTH_ACCESS_DEVICE, &tensor, error))
      return FALSE;
  return gst_depth_view_use_on_stream (view, nullptr, error);
}

static gboolean
play (GstElement *pipeline, GError **error)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "out");
  g_autoptr (GstMessage) end = nullptr;

  if (sink)
    gst_depth_accept_resident (sink);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while (!end) {
    g_autoptr (GstSample) sample =
        sink ? gst_app_sink_try_pull_sample (GST_APP_SINK (sink), GST_SECOND) : nullptr;

    if (sample && !use_frame (sample, error))
      return FALSE;
    if (!sample)
      end = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_SECOND / 10,
                                        GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  }
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    gst_message_parse_error (end, error, nullptr);
  return !*error;
}

int
main (int argc, char **argv)
{
  gint status = 0;

  gst_init (&argc, &argv);
  for (gint i = 1; i < argc; i++) {
    g_autoptr (GError) error = nullptr;
    g_autoptr (GstElement) pipeline =
        gst_parse_launch_full (argv[i], nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);

    if (!pipeline || !play (pipeline, &error)) {
      g_printerr ("%s\n  in %s\n", error->message, argv[i]);
      status = 1;
    }
    if (pipeline)
      gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  return status;
}
