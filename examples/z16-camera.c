/* Pushes a camera SDK's Z16 frames through appsrc, with no copy, and writes z16-N.ply for each.
 *
 * The two sdk_ functions stand in for your camera's, such as rs2_pipeline_wait_for_frames() and
 * rs2_release_frame(). Z16 is GStreamer's GRAY16_LE. */
#include <gst/app/app.h>
#include <gst/depth/depth.h>

#define PIPELINE                                                       \
  "appsrc name=in format=time ! "                                      \
  "cudadeproject fx=200 fy=200 cx=159.5 cy=119.5 depth-scale=0.001 ! " \
  "cudavoxelize voxel-size=0.02 ! pointcloudenc ! multifilesink location=z16-%d.ply"

enum {
  WIDTH = 320,
  HEIGHT = 240,
  STRIDE = 384,
  N_FRAMES = 3
};

typedef struct {
  guint16 pixels[HEIGHT][STRIDE];
  guint64 time_ns;
} SdkFrame;

/* Returns a frame of a wall that starts 1 m away, and recedes by 10 cm a frame. */
static SdkFrame *
sdk_wait_for_frame (guint number)
{
  SdkFrame *frame = g_new0 (SdkFrame, 1);

  for (guint v = 0; v < HEIGHT; v++)
    for (guint u = 0; u < WIDTH; u++)
      frame->pixels[v][u] = 1000 + 100 * number;
  frame->time_ns = number * GST_SECOND / 30;
  return frame;
}

static void
sdk_release_frame (gpointer frame)
{
  g_free (frame);
}

/* The frame goes back to the SDK when the pipeline has finished with it. */
static gboolean
push (GstAppSrc *source, SdkFrame *frame, GError **error)
{
  const GstDepthTensor depth = { .data = frame->pixels,
                                 .device = GST_DEPTH_HOST,
                                 .type = GST_DEPTH_DATA_TYPE_UINT16,
                                 .n_dims = 2,
                                 .shape = { HEIGHT, WIDTH },
                                 .stride = sizeof frame->pixels[0] };
  g_autoptr (GstDepthLoan) loan = gst_depth_loan_new ();
  g_autoptr (GstCaps) caps = NULL;
  GstBuffer *buffer;

  if (!gst_depth_loan_add (loan, "depth", &depth, frame, sdk_release_frame, error) ||
      !(buffer = gst_depth_loan_to_image (loan, NULL, &caps, error)))
    return FALSE;
  GST_BUFFER_PTS (buffer) = frame->time_ns;
  gst_app_src_set_caps (source, caps);
  return gst_app_src_push_buffer (source, buffer) == GST_FLOW_OK;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (&argc, &argv);
  g_autoptr (GstElement) pipeline = gst_parse_launch (PIPELINE, &error);
  if (!error) {
    g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "in");
    g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
    gboolean flowing = gst_element_set_state (pipeline, GST_STATE_PLAYING);

    for (guint i = 0; flowing && i < N_FRAMES; i++)
      flowing = push (GST_APP_SRC (source), sdk_wait_for_frame (i), &error);
    gst_app_src_end_of_stream (GST_APP_SRC (source));

    g_autoptr (GstMessage) end =
        gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    if (!error && GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
      gst_message_parse_error (end, &error, NULL);
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }

  if (error)
    g_printerr ("%s\n", error->message);
  else
    g_print ("Wrote z16-0.ply to z16-%d.ply\n", N_FRAMES - 1);
  return error != NULL;
}
