/* These tests give elements video that is stored turned, is turned on its way, or has pixels that
 * aren't square. */
#include "tests/support/test.h"

constexpr guint WIDTH = 64;
constexpr guint HEIGHT = 40;

/* The camera is that of the picture as shown. Nothing in its lens is symmetrical. */
static TestCamera
shown_camera (void)
{
  TestCamera camera = camera_new (WIDTH, HEIGHT, 50);

  camera.fy = 56;
  camera.cx = 27;
  memcpy (camera.k, (gdouble[]){ -0.1, 0.02, 0.03, -0.05 }, 4 * sizeof (gdouble));
  camera_aim (&camera, (gdouble[]){ 0.3, -2, 0.4 }, (gdouble[]){ 0, 0, 0 });
  return camera;
}

static GstBuffer *
noise (GstVideoFormat format, guint width, guint height)
{
  guint32 *pixels = scratch_array (guint32, width * height);
  GRand *random = test_random (1);

  for (guint i = 0; i < width * height; i++)
    pixels[i] = g_rand_int (random);
  return make_picture (format, width, height, pixels, 0);
}

/* Each way stores the shown picture as a phone would, and tags it. The source is left with no trace
 * of that, as a file has none. */
static const gchar *const ways[][2] = { { "90l", "rotate-90" },
                                        { "180", "rotate-180" },
                                        { "90r", "rotate-270" } };

static void
push_stored (Run *run, const gchar *source, GstVideoFormat format, const gchar *direction)
{
  Run *phone = run_alone (text (IN "! videoflip name=f video-direction=%s !" OUT, direction));

  run_push (phone, "in", video_caps (format, WIDTH, HEIGHT), noise (format, WIDTH, HEIGHT), 0);
  GstBuffer *stored = run_pull (phone, "out");
  run_push (run, source, run_caps (phone, "f"), gst_buffer_ref (stored), 0);
}

static const gfloat *
fuse (const gchar *settings, const gchar *direction, const gchar *tag, const gchar *more)
{
  Run *run =
      run_start (text (IN "! taginject tags=image-orientation=%s ! %s cudamotionvoxel mode=sum "
                          "detect=none range=-1,-1,-1,1,1,1 voxel-size=0.25 %s !" OUT,
                       tag, more, settings));

  run->tolerance = 1e-5;
  push_stored (run, "in", GST_VIDEO_FORMAT_GRAY8, direction);
  return array_of (run_pull_frame (run, "out"), "value", DK_F32, 64);
}

static void
assert_same_grid (const gfloat *a, const gfloat *b)
{
  gdouble error = 0, sum = 0;

  for (guint i = 0; i < 512; i++) {
    error += fabsf (a[i] - b[i]);
    sum += b[i];
  }
  g_assert_cmpfloat (error, <, 2e-3 * sum);
}

TEST (orientation, motion_follows_the_tag_and_so_does_the_mask)
{
  if (!test_needs_elements ("videoflip taginject pnmdec"))
    return;

  const gchar *mask = temp_file (
      "mask.pgm", "P2\n# A corner and a spot are masked.\n8 5\n255\n0 0 0 255 255 255 255 255\n0 0 "
                  "0 255 255 255 255 255\n255 255 255 255 255 255 255 255\n255 255 255 255 255 0 "
                  "255 255\n255 255 255 255 255 255 255 255\n");
  const gchar *settings = text ("calibration=%s sink_0::mask=%s",
                                rig_file ((TestCamera[]){ shown_camera () }, 1), mask);
  const gfloat *expected = fuse (settings, "identity", "rotate-0", "");

  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++) {
    assert_same_grid (fuse (settings, ways[i][0], ways[i][1], ""), expected);
    assert_same_grid (
        fuse (settings, ways[i][0], ways[i][1], "( videoflip video-direction=auto ) ! queue !"),
        expected);
  }
  /* A calibration that has the stored shape can only be for the picture as stored. */
  assert_same_grid (fuse (settings, "identity", "rotate-90", ""), expected);
}

TEST (orientation, colour_follows_the_tag)
{
  if (!test_needs_elements ("videoflip taginject"))
    return;

  TestCamera camera = shown_camera ();
  const guint8 *shown = buffer_bytes (
      keep (noise (GST_VIDEO_FORMAT_RGBx, WIDTH, HEIGHT), (GDestroyNotify) gst_buffer_unref));
  gfloat points[HEIGHT][3];

  for (guint v = 0; v < HEIGHT; v++) {
    gdouble ray[3];

    g_assert_true (camera_ray (&camera, v + 9, v, ray));
    for (guint k = 0; k < 3; k++)
      points[v][k] = (gfloat) (camera.pose[4 * k + 3] + 2 * ray[k]);
  }
  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++) {
    Run *run = run_start (
        text (IN "! c.points appsrc name=rgb format=time ! taginject tags=image-orientation=%s ! "
                 "c.color cudacolorize name=c calibration=%s !" OUT,
              ways[i][1], rig_file (&camera, 1)));

    run_push (run, "in", POINTS, make_cloud (HEIGHT, (TestArray[]){ POSITIONS (points), {} }), 0);
    push_stored (run, "rgb", GST_VIDEO_FORMAT_RGBx, ways[i][0]);
    const guint8 (*colors)[4] = array_of (run_pull_frame (run, "out"), "color", DK_U8, 4);
    for (guint v = 0; v < HEIGHT; v++)
      g_assert_cmpmem (colors[v], 3, shown + 4 * (v * WIDTH + v + 9), 3);
  }
}

TEST (orientation, registered_colour_follows_the_tag)
{
  if (!test_needs_elements ("videoflip taginject"))
    return;

  const guint8 *shown = buffer_bytes (
      keep (noise (GST_VIDEO_FORMAT_RGBx, WIDTH, HEIGHT), (GDestroyNotify) gst_buffer_unref));
  guint16 depth[WIDTH * HEIGHT];

  memset (depth, 7, sizeof depth);
  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++) {
    Run *run = run_start (text (
        IN
        "! cudadeproject fx=50 fy=56 cx=27 cy=21 ! c.points appsrc name=rgb format=time ! "
        "taginject tags=image-orientation=%s ! c.color cudacolorize name=c registered=true !" OUT,
        ways[i][1]));

    run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT),
              make_picture (GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT, depth, 0), 0);
    push_stored (run, "rgb", GST_VIDEO_FORMAT_RGBx, ways[i][0]);
    const guint8 (*colors)[4] = array_of (run_pull_frame (run, "out"), "color", DK_U8, 4);
    for (guint pixel = 0; pixel < WIDTH * HEIGHT; pixel++)
      g_assert_cmpmem (colors[pixel], 3, shown + 4 * pixel, 3);
  }
}

#define DEPTH "videotestsrc ! video/x-raw,format=GRAY16_LE,width=64,height=40"
#define LENS "fx=50 fy=50 cx=31 cy=20"
#define TAG(name) " ! taginject tags=image-orientation=" name " ! "

TEST (orientation, what_can_not_be_followed_is_an_error)
{
  if (!test_needs_elements ("videoflip taginject"))
    return;

  const gchar *const cases[][2] = {
    { DEPTH TAG ("rotate-180") "cudadeproject " LENS, "show it rotated by 180 degrees" },
    { DEPTH TAG ("rotate-90") "cudadeproject fx=50 fy=50 cx=20 cy=31", "rotated by 90 degrees" },
    { DEPTH TAG ("rotate-180") "cudadepthfilter " LENS, "videoflip video-direction=auto" },
    { DEPTH TAG ("rotate-180") "cudamotiondetect", "rotated by 180 degrees" },
    { DEPTH TAG (
          "flip-rotate-0") "cudamotionvoxel sink_0::fx=9 sink_0::fy=9 sink_0::cx=9 sink_0::cy=9",
      "show it mirrored" },
    { "depthtestsrc ! videoflip name=f video-direction=180 ! cudadeproject",
      "f has turned or mirrored" },
    { "depthtestsrc ! videoflip name=f video-direction=90r ! cudadeproject",
      "f has turned or mirrored" },
    { "depthtestsrc ! ( videoflip name=f video-direction=horiz ! queue ) ! tee ! cudadepthfilter",
      "f has turned or mirrored" },
    { "depthtestsrc output=picture ! videoflip name=f video-direction=vert ! videoconvert ! "
      "cudamotionvoxel",
      "f has turned or mirrored" },
    { DEPTH ",pixel-aspect-ratio=4/3 ! cudadeproject " LENS, "pixel-aspect-ratio is 1.333" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (run_alone (text ("%s ! fakesink", cases[i][0])), cases[i][1]);
  run_to_end (run_alone ("depthtestsrc num-buffers=1 ! videoflip ! cudadeproject ! fakesink"));
}

TEST (orientation, anamorphic_video_gets_the_camera_of_the_picture_as_shown)
{
  /* Each of these is a camera of 90 degrees, whose 80x40 square pixels are stored as 40x40. */
  const gchar *const cameras[] = { "width: 80, height: 40, fx: 40, fy: 40, cx: 39.5, cy: 19.5",
                                   "width: 160, height: 80, fx: 80, fy: 80, cx: 79.5, cy: 39.5",
                                   "width: 40, height: 40, fx: 20, fy: 40, cx: 19.5, cy: 19.5",
                                   "fov: 90" };
  guint16 depth[40 * 40] = { 1000 };

  for (gsize i = 0; i < G_N_ELEMENTS (cameras); i++) {
    Run *run = run_start (text (IN "! cudadeproject calibration=%s !" OUT,
                                temp_file ("rig.json", text ("{cameras: [{%s}]}", cameras[i]))));

    run_push (
        run, "in",
        "video/x-raw,format=GRAY16_LE,width=40,height=40,framerate=30/1,pixel-aspect-ratio=2/1",
        make_picture (GST_VIDEO_FORMAT_GRAY16_LE, 40, 40, depth, 0), 0);
    const gfloat *corner = positions_of (run_pull_frame (run, "out"))[0];
    assert_near (corner[0], -39.0 / 40, 1e-6);
    assert_near (corner[1], -19.5 / 40, 1e-6);
  }
}
