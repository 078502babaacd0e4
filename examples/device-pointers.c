/* Hands each frame's points to our own code in place, and prints the nearest one's depth. On a GPU
 * that code is nearest.cu, and nothing is copied or waited for before it is launched. */
#include "nearest.h"

#include <gst/app/app.h>
#include <gst/depth/depth.h>
#include <math.h>

#define PIPELINE                                                                       \
  "depthtestsrc num-buffers=5 ! cudadeproject pose=1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 ! " \
  "cudavoxelize voxel-size=0.02 ! appsink name=out sync=false max-buffers=2"

static gfloat
nearest_on_host (const gfloat *positions, guint32 count)
{
  gfloat nearest = INFINITY;

  for (gsize i = 0; i < count; i++)
    nearest = fminf (nearest, positions[3 * i + 2]);
  return nearest;
}

static gboolean
report (GstSample *sample, gpointer *stream, GError **error)
{
  g_autoptr (GstDepthView) view = gst_depth_view_new (sample, error);
  GstDepthTensor points;

  if (!view || !gst_depth_view_map (view, "position", GST_DEPTH_ACCESS_BOUNDED, &points, error))
    return FALSE;
  if (points.device == GST_DEPTH_HOST) {
    g_print ("points at %p on the host, nearest %.3f m\n", points.data,
             nearest_on_host (points.data, *points.count));
    return TRUE;
  }

#ifdef WITH_CUDA
  if (!*stream)
    *stream = nearest_start (points.device);
  if (!gst_depth_view_use_on_stream (view, *stream, error))
    return FALSE;
  nearest_launch (*stream, points.data, points.count);
  /* The view can be released now: its memory won't be written again before the kernel has run. */
  g_clear_object (&view);
  g_print ("points at %p on GPU %d, nearest %.3f m\n", points.data, points.device,
           nearest_result (*stream));
#endif
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  gpointer stream = NULL;

  gst_init (&argc, &argv);
  g_autoptr (GstElement) pipeline = gst_parse_launch (PIPELINE, &error);
  if (!error) {
    g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "out");
    g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);

    gst_depth_accept_resident (sink);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    do {
      g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), GST_SECOND);
      g_autoptr (GstMessage) failure = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);

      if (failure)
        gst_message_parse_error (failure, &error, NULL);
      else if (sample)
        report (sample, &stream, &error);
    } while (!error && !gst_app_sink_is_eos (GST_APP_SINK (sink)));
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }

#ifdef WITH_CUDA
  if (stream)
    nearest_stop (stream);
#endif
  if (error)
    g_printerr ("%s\n", error->message);
  return error != NULL;
}
