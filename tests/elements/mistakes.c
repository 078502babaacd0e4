/* Input of the wrong kind, and settings that can't be meant, get one message that names them. */
#include "tests/support/test.h"

#define LENS "fx=50 fy=50 cx=31 cy=20"
#define SIZE ",width=64,height=40,framerate=30/1"
#define DEPTH "videotestsrc num-buffers=3 ! video/x-raw,format=GRAY16_LE" SIZE " ! "
#define CLOUD "depthtestsrc num-buffers=3 ! cudadeproject ! "
#define FLOATS "video/x-depth,format=F32LE" SIZE

/* The caps come only with the first buffer, as a decoder's do, so linking can't refuse them. */
static void
expect_refusal (const gchar *elements, const gchar *caps, GstBuffer *buffer, const gchar *cause)
{
  Run *run = run_start (text (IN "! %s", elements));

  g_test_message ("%s", elements);
  run_push (run, "in", caps, buffer, 0);
  run_expect_error (run, cause);
}

TEST (mistakes, input_of_the_wrong_kind)
{
  const gchar *const cases[][3] = {
    { "cudadeproject", "video/x-raw,format=RGB" SIZE,
      "got video/x-raw in RGB, but takes video/x-raw in GRAY16_LE, GRAY16_BE; or video/x-depth in "
      "F32LE" },
    { "queue ! tee ! cudadepthfilter", "video/x-raw,format=GRAY8" SIZE,
      "got video/x-raw in GRAY8, but takes" },
    { "identity ! cudavoxelize", "video/x-raw,format=GRAY16_LE" SIZE, "but takes " POINTS },
    { "pointcloudenc", GRID, "got " GRID ", but takes " POINTS },
    { "cudagridpeaks", POINTS, "got " POINTS ", but takes " GRID },
    { "cudamotionvoxel", "image/jpeg",
      "the pad \"sink_0\" got image/jpeg, but takes video/x-raw in GRAY8" },
    { "a.depth cudaalign name=a", "video/x-raw,format=RGB" SIZE,
      "the pad \"depth\" got video/x-raw in RGB, which is for the pad \"color\"" },
    { "a.color cudacolorize name=a", POINTS, "which is for the pad \"points\"" },
    { "cudadeproject", "video/x-depth,format=F32LE,width=64,height=40",
      "only with a format, width, height and framerate" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    expect_refusal (text ("%s ! fakesink", cases[i][0]), cases[i][1],
                    gst_buffer_new_allocate (nullptr, 64 * 40 * 3, nullptr), cases[i][2]);
}

static GstBuffer *
bytes_after (const gchar *header, gsize size)
{
  return gst_buffer_new_wrapped (memcpy (g_malloc0 (size), header, strlen (header)), size);
}

TEST (mistakes, a_buffer_that_is_more_than_a_frame)
{
  const gchar *deproject = "cudadeproject " LENS " ! fakesink",
              *steps = "video/x-raw,format=GRAY16_LE" SIZE;

  expect_refusal (deproject, FLOATS, bytes_after ("\x93NUMPY", 10240 + 128), "a NumPy file");
  expect_refusal (deproject, steps, bytes_after ("\x93NUMPY", 5120), "a NumPy file");
  expect_refusal (deproject, steps, bytes_after ("P5 64 40 65535\n", 5120 + 15),
                  "a PGM or PFM file");
  const gchar *file = temp_file ("depth.npy", text ("\x93NUMPY%5242s", ""));
  run_expect_error (
      run_alone (
          text ("filesrc location=%s ! rawvideoparse format=gray16-le width=64 height=40 ! %s",
                file, deproject)),
      "a NumPy file");
  expect_refusal (deproject, steps, bytes_after ("", 10240),
                  "has 10240 bytes, but a 64x40 GRAY16_LE frame has 5120");
  expect_refusal (deproject, steps, bytes_after ("", 130 * 40), "padded rows");
  expect_refusal ("cudamotiondetect ! fakesink", "video/x-raw,format=GRAY8" SIZE,
                  bytes_after ("", 7680), "has 7680 bytes");

  /* A driver's buffer ends at the end of a page. */
  Run *run = run_start (IN "! cudadeproject " LENS " !" OUT);
  run_push (run, "in", steps, bytes_after ("", 8192), 0);
  run_skip (run, "out", 1);
}

TEST (mistakes, errors)
{
  const gchar *const cases[][2] = {
    { CLOUD "cudavoxelize mode=hard range=0,0,0,1,1,1 ! pointcloudenc",
      "puts out application/x-tensors, but downstream takes only " POINTS },
    { "videotestsrc ! video/x-raw,format=RGB ! videoconvert name=v ! cudadeproject " LENS,
      "v makes this depth of RGB, which has 8 bits" },
    { DEPTH "cudadeproject " LENS " min-depth=300 max-depth=4000",
      "min-depth=300 and max-depth=4000 leave no point" },
    { DEPTH "cudadeproject " LENS " depth-scale=1000", "set depth-scale=0.001" },
    { DEPTH "cudadepthfilter depth-scale=5000", "set depth-scale=0.0002" },
    { "videotestsrc ! c.color " CLOUD "c.points cudacolorize name=c", "or registered=true" },
    { "videotestsrc ! video/x-raw,width=99,height=9 ! c.color " CLOUD
      "c.points cudacolorize name=c registered=true",
      "another aspect ratio" },
    { "videotestsrc ! c.color " CLOUD
      "pointcloudenc ! pointclouddec ! c.points cudacolorize name=c registered=true",
      "the cloud of one depth camera" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (run_alone (text ("%s ! fakesink", cases[i][0])), cases[i][1]);
}

/* Returns the text of the only warning that a whole run posts, or "" if there is none. */
static const gchar *
only_warning (const gchar *description)
{
  Run *run = run_alone (text ("%s ! fakesink", description));
  const gchar *found = "";

  for (GstMessage *message;
       GST_MESSAGE_TYPE (message = run_wait_for (run, GST_MESSAGE_WARNING | GST_MESSAGE_EOS,
                                                 GST_CLOCK_TIME_NONE)) == GST_MESSAGE_WARNING;) {
    g_autoptr (GError) warning = nullptr;

    gst_message_parse_warning (message, &warning, nullptr);
    g_assert_cmpstr (found, ==, "");
    found = text ("%s", warning->message);
  }
  return found;
}

#define PICTURE "videotestsrc num-buffers=3 ! video/x-raw,format=RGB" SIZE " ! "
#define FAR "pose=0,0,1,3,-1,0,0,2,0,-1,0,1"

TEST (mistakes, warnings)
{
  const gchar *lens_file = temp_file ("color.txt", "50 0 31\n0 50 20\n0 0 1\n");
  /* Four of that character make the float 3.004. */
  const gchar *floats = text ("filesrc blocksize=10240 location=%s ! " FLOATS,
                              temp_file ("floats", keep (g_strnfill (20480, '@'), g_free)));
  const gchar *const cases[][2] = {
    { "depthtestsrc num-buffers=3 ! cudadeproject min-depth=30 max-depth=60",
      "min-depth=30 and max-depth=60 are in metres, and leave no point" },
    { text ("%s ! cudadeproject min-depth=300 max-depth=4000 " LENS, floats),
      "leave no point of the first frame, whose depths are from 3.004 to 3.004 m" },
    { "depthtestsrc num-buffers=3 ! cudadeproject max-depth=4000",
      "max-depth=4000 are in metres, and cut nothing" },
    { text ("%s ! cudadeproject depth-scale=0.001 " LENS, floats),
      "depth-scale=0.001 has no effect" },
    { DEPTH "cudadeproject " LENS " depth-scale=1", "depth-scale=1 makes each step" },
    { DEPTH "cudadeproject " LENS " " FAR
            " ! pointcloudenc format=pcd ! pointclouddec ! c.points " PICTURE
            "c.color cudacolorize name=c " LENS,
      "the colour camera has no pose" },
    { DEPTH "cudadeproject fx=50 fy=50 cx=319.5 cy=239.5",
      "cx=319.5 cy=239.5, is outside the picture of 64x40" },
    { DEPTH "cudadeproject fx=0.8 fy=0.8 cx=0.5 cy=0.5", "focal lengths are in pixels" },
    { PICTURE "m. cudamotionvoxel name=m mode=sum range=0,0,1,1,1,2 voxel-size=1 sink_0::fx=50 "
              "sink_0::fy=50 sink_0::cx=31 sink_0::cy=-20",
      "is outside the picture" },
    { DEPTH "videoscale name=s ! video/x-raw,width=128,height=80 ! cudadeproject " LENS,
      "s blends depth across edges" },
    { text (DEPTH "cudadeproject " LENS " " FAR " ! c.points " PICTURE
                  "c.color cudacolorize name=c calibration=%s",
            lens_file),
      "color: the colour camera has no pose" },
    { text (DEPTH "a.depth " PICTURE "a.color cudaalign name=a calibration=%s depth::" FAR,
            lens_file),
      "" },
    { DEPTH "cudadeproject " LENS
            " ! c.points videotestsrc num-buffers=3 timestamp-offset=9000000000 ! video/x-raw" SIZE
            " ! c.color cudacolorize name=c " LENS,
      "color is 9.0 s ahead" },
    { "depthtestsrc num-buffers=3 ! cudadeproject min-depth=0.3 max-depth=100", "" },
    { DEPTH
      "videoscale method=nearest-neighbour ! video/x-raw,width=128,height=80 ! cudadeproject " LENS,
      "" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const gchar *warning = only_warning (cases[i][0]);

    assert_contains (warning, cases[i][1]);
    g_assert_cmpint (*warning != '\0', ==, *cases[i][1] != '\0');
  }
}

TEST (mistakes, the_camera_named_depth_is_the_default_for_depth)
{
  const gchar *rig = temp_file (
      "rig.json", "{cameras: [{name: color, width: 1, height: 1, fx: 1, fy: 1, cx: 0, cy: 0}, "
                  "{name: depth, width: 1, height: 1, fx: 2, fy: 2, cx: 0.5, cy: 0}]}");
  Run *run = run_start (text (IN "! cudadeproject calibration=%s !" OUT, rig));

  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 1, 1),
            make_picture (GST_VIDEO_FORMAT_GRAY16_LE, 1, 1, &(guint16){ 1000 }, 0), 0);
  g_assert_cmpfloat (positions_of (run_pull_frame (run, "out"))[0][0], ==, -0.25);
}
