/* Measures what an application pays for a resident frame that is waiting in an appsink: the time to
 * pull it, map an array, order a stream after it, and release it. */
#include <gst/app/app.h>
#include <gst/depth/depth.h>

#define N_FRAMES 500
#define PIPELINE                                                                                \
  "depthtestsrc num-buffers=%d ! video/x-raw(ANY),width=64,height=48 ! cudadeproject ! "        \
  "cudavoxelize mode=hard range=-4,-4,-1,4,4,3 voxel-size=0.5 max-points=4 ! appsink name=out " \
  "sync=false wait-on-eos=false"

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const GstClockTime *) a > *(const GstClockTime *) b) -
         (*(const GstClockTime *) a < *(const GstClockTime *) b);
}

static void
measure (const gchar *title, GstDepthAccess access)
{
  g_autofree gchar *description = g_strdup_printf (PIPELINE, N_FRAMES);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, nullptr);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "out");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  GstClockTime times[N_FRAMES];
  GstDepthTensor voxels;

  gst_depth_accept_resident (sink);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (end) != GST_MESSAGE_EOS)
    g_error ("the pipeline failed");

  for (guint i = 0; i < N_FRAMES; i++) {
    GstClockTime start = gst_util_get_timestamp ();
    GstSample *sample = gst_app_sink_pull_sample (GST_APP_SINK (sink));
    GError *error = nullptr;
    GstDepthView *view = gst_depth_view_new (sample, &error);

    if (!view || !gst_depth_view_map (view, "voxels", access, &voxels, &error) ||
        !gst_depth_view_use_on_stream (view, nullptr, &error))
      g_error ("%s", error->message);
    g_object_unref (view);
    gst_sample_unref (sample);
    times[i] = gst_util_get_timestamp () - start;
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);

  qsort (times, N_FRAMES, sizeof *times, compare_times);
  GstClockTime median = times[N_FRAMES / 2], slow = times[N_FRAMES * 99 / 100];
  g_print ("C, %s, on the %s: median %.2f us, 99th percentile %.2f us\n", title,
           voxels.device == GST_DEPTH_HOST ? "host" : "GPU", (gdouble) median / 1e3,
           (gdouble) slow / 1e3);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  measure ("bounded shape", GST_DEPTH_ACCESS_BOUNDED);
  measure ("exact shape", GST_DEPTH_ACCESS_DEVICE);
  return 0;
}
