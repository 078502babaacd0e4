/* These tests cover cudaalign and cudacolorize. The scene is a slanted wall with a ball in front of
 * it. */
#include "tests/support/test.h"

#define GRAY16 GST_VIDEO_FORMAT_GRAY16_LE
#define SOURCE(name) "appsrc format=time max-bytes=0 name=" name
#define ALIGN(properties) \
  "cudaalign name=a " properties SOURCE ("d") " ! a.depth " SOURCE ("c") " ! a.color"

static const gdouble ball[4] = { 0.02, 0, 0.6, 0.1 };

/* Returns the depth at which a pixel's ray meets the scene. The wall is z = 2 + 0.5 x. */
static gdouble
trace (const TestCamera *camera, gdouble u, gdouble v, gboolean *on_ball, gdouble point[3])
{
  gdouble d[3], along = 0, length2 = 0, off2 = 0;

  g_assert_true (camera_ray (camera, u, v, d));
  for (guint k = 0; k < 3; k++) {
    along += d[k] * (ball[k] - camera->pose[4 * k + 3]);
    length2 += d[k] * d[k];
    off2 += pow (ball[k] - camera->pose[4 * k + 3], 2);
  }
  gdouble root2 = along * along - length2 * (off2 - ball[3] * ball[3]);
  *on_ball = root2 > 0;
  gdouble z = *on_ball ? (along - sqrt (root2)) / length2
                       : (2 + 0.5 * camera->pose[3] - camera->pose[11]) / (d[2] - 0.5 * d[0]);
  for (guint k = 0; k < 3; k++)
    point[k] = camera->pose[4 * k + 3] + z * d[k];
  return z;
}

typedef enum {
  OUTSIDE,
  WALL,
  BALL,
  UNSURE, /* The point is within the margin of a border between those. */
} Sight;

static Sight
sight_of (const TestCamera *camera, const gdouble point[3], gdouble margin)
{
  gdouble pixel[2], hit[3];
  Sight sight = UNSURE;

  g_assert_true (camera_project (camera, point, pixel));
  for (guint corner = 0; corner < 4; corner++) {
    gdouble u = pixel[0] + (corner & 1 ? margin : -margin),
            v = pixel[1] + (corner & 2 ? margin : -margin);
    gboolean inside = u > -0.5 && v > -0.5 && u < camera->width - 0.5 && v < camera->height - 0.5,
             on_ball = FALSE;

    if (inside)
      trace (camera, u, v, &on_ball, hit);
    Sight here = !inside ? OUTSIDE : on_ball ? BALL : WALL;
    if (corner > 0 && here != sight)
      return UNSURE;
    sight = here;
  }
  return sight;
}

static void
make_cameras (TestCamera cameras[2], const gchar *color_model)
{
  cameras[0] = camera_new (120, 90, 110);
  cameras[0].k[0] = 0.05;
  cameras[1] = camera_new (250, 170, 300);
  cameras[1].model = color_model;
  cameras[1].k[0] = g_strcmp0 (color_model, "ftheta") == 0 ? 0.9 : -0.1;
  memcpy (cameras[1].pose,
          (gdouble[]){ cos (0.05), 0, sin (0.05), 0.08, 0, 1, 0, 0.01, -sin (0.05), 0, cos (0.05),
                       -0.04 },
          12 * sizeof (gdouble));
}

static void
push_depth (Run *run, const TestCamera *camera, guint index)
{
  guint16 *depth = scratch_array (guint16, camera->width * camera->height);
  gdouble point[3];
  gboolean on_ball;

  for (guint v = 0; v < camera->height; v++)
    for (guint u = 0; u < camera->width; u++)
      depth[v * camera->width + u] = (guint16) round (1000 * trace (camera, u, v, &on_ball, point));
  run_push (run, "d", video_caps (GRAY16, camera->width, camera->height),
            make_picture (GRAY16, camera->width, camera->height, depth, 2), index);
}

/* Red is the column, green the row, and blue is 255 on the ball. */
static void
push_color (Run *run, const TestCamera *camera, guint index)
{
  guint8 *rgb = scratch_array (guint8, 3 * camera->width * camera->height), *to = rgb;
  gdouble point[3];
  gboolean on_ball;

  for (guint v = 0; v < camera->height; v++) {
    for (guint u = 0; u < camera->width; u++) {
      trace (camera, u, v, &on_ball, point);
      to = mempcpy (to, ((guint8[]){ u, v, on_ball ? 255 : 0 }), 3);
    }
  }
  run_push (run, "c", video_caps (GST_VIDEO_FORMAT_RGB, camera->width, camera->height),
            make_picture (GST_VIDEO_FORMAT_RGB, camera->width, camera->height, rgb, 5), index);
}

static const gchar *const models[] = { nullptr, "inverse-brown-conrady", "kannala-brandt",
                                       "ftheta" };

TEST (rgbd, depth_is_drawn_into_the_colour_camera_with_no_cracks)
{
  for (gsize m = 0; m < G_N_ELEMENTS (models); m++) {
    TestCamera cameras[2];
    guint n_shadowed = 0, n_right = 0;

    make_cameras (cameras, models[m]);
    Run *run = run_start (text (ALIGN ("calibration=%s !" OUT), rig_file (cameras, 2)));
    push_depth (run, &cameras[0], 0);
    push_color (run, &cameras[1], 0);
    const guint16 *aligned = (const guint16 *) buffer_bytes (run_pull (run, "out"));

    for (guint i = 0; i < 250 * 170; i++) {
      gdouble point[3];
      gboolean on_ball;
      gdouble z = trace (&cameras[1], i % 250, floor (i / 250.0), &on_ball, point);
      Sight to_depth = sight_of (&cameras[0], point, 2);

      if (to_depth == UNSURE || sight_of (&cameras[1], point, 5) == UNSURE)
        continue;
      gboolean measured = to_depth == (on_ball ? BALL : WALL);
      assert_near (aligned[i], measured ? 1000 * z : 0, measured ? 15 : 0);
      n_right += measured;
      n_shadowed += !measured && to_depth == BALL;
    }
    g_assert_cmpuint (n_right, >, 25000);
    g_assert_cmpuint (n_shadowed, >, 500);
  }
}

static void
check_colors (const TestCamera cameras[2], const guint8 (*colors)[4], gdouble margin)
{
  guint counts[3] = {};

  for (guint i = 0; i < 120 * 90; i++) {
    gdouble point[3], pixel[2];
    gboolean on_ball;

    trace (&cameras[0], i % 120, floor (i / 120.0), &on_ball, point);
    Sight sight = sight_of (&cameras[1], point, margin);
    if (sight == UNSURE || (on_ball && sight_of (&cameras[0], point, 3) == UNSURE))
      continue;
    gboolean visible = sight == (on_ball ? BALL : WALL);
    counts[visible ? 0 : sight == OUTSIDE ? 1 : 2]++;
    camera_project (&cameras[1], point, pixel);
    g_assert_cmpuint (colors[i][3], ==, visible ? 255 : 0);
    assert_near (colors[i][0], visible ? pixel[0] : 0, 0.6);
    assert_near (colors[i][1], visible ? pixel[1] : 0, 0.6);
  }
  for (guint i = 0; i < 3; i++)
    g_assert_cmpuint (counts[i], >, 100);
}

TEST (rgbd, colour_is_not_painted_on_what_lies_behind)
{
  for (gsize m = 0; m < G_N_ELEMENTS (models); m++) {
    TestCamera cameras[2];

    make_cameras (cameras, models[m]);
    Run *run = run_start (text (ALIGN ("to=depth calibration=%s !" OUT), rig_file (cameras, 2)));
    push_depth (run, &cameras[0], 0);
    push_color (run, &cameras[1], 0);
    check_colors (cameras, (const guint8 (*)[4]) buffer_bytes (run_pull (run, "out")), 3);
  }
}

static const GstDepthFrame *
colorize (const TestCamera cameras[2], const gchar *deproject_and_then)
{
  const gchar *rig = rig_file (cameras, 2);
  Run *run = run_start (
      text ("cudacolorize name=a calibration=%s camera=1 !" OUT SOURCE (
                "d") " ! cudadeproject calibration=%s %s ! a.points " SOURCE ("c") " ! a.color",
            rig, rig, deproject_and_then));

  push_depth (run, &cameras[0], 0);
  push_color (run, &cameras[1], 0);
  return run_pull_frame (run, "out");
}

TEST (rgbd, points_get_the_colours_that_the_camera_sees_them_in)
{
  /* The colour camera moves with the depth camera that it shares a file with. */
  const gchar *const chains[] = {
    "", "organized=false", "pose=0,0,1,5,-1,0,0,6,0,-1,0,7",
    "! cudapointfilter transform=0,0,1,500000,-1,0,0,4000000,0,-1,0,7"
  };
  TestCamera cameras[2];

  make_cameras (cameras, nullptr);
  for (gsize i = 0; i < G_N_ELEMENTS (chains); i++)
    check_colors (cameras, array_of (colorize (cameras, chains[i]), "color", DK_U8, 4), 3);
}

TEST (rgbd, points_of_no_known_size_hide_others_too)
{
  TestCamera cameras[2];

  make_cameras (cameras, nullptr);
  const GstDepthFrame *cloud = colorize (cameras, "");
  Run *run = run_start (text ("cudacolorize name=a calibration=%s !" OUT IN
                              "! a.points " SOURCE ("c") " ! a.color",
                              rig_file (&cameras[1], 1)));
  run_push (run, "in", POINTS,
            make_cloud (120 * 90, (TestArray[]){ POSITIONS (positions_of (cloud)), {} }), 0);
  push_color (run, &cameras[1], 0);
  check_colors (cameras, array_of (run_pull_frame (run, "out"), "color", DK_U8, 4), 5);
}

TEST (rgbd, a_lidars_ground_does_not_hide_itself)
{
  gfloat (*points)[3] = (gpointer) scratch_array (gfloat, 3 * 40 * 200);
  guint8 *grey = memset (scratch_array (guint8, 400 * 300), 77, 400 * 300);
  Run *run = run_start ("cudacolorize name=a fx=300 fy=300 cx=200 cy=150 !" OUT IN
                        "! a.points " SOURCE ("c") " ! a.color");

  for (guint i = 0; i < 40 * 200; i++) {
    gfloat reach = 1.7f / tanf (0.01f + 0.007f * floorf ((gfloat) i / 200)),
           azimuth = 0.004f * (gfloat) (i % 200) - 0.4f;

    memcpy (points[i], (gfloat[]){ reach * sinf (azimuth), 1.7f, reach * cosf (azimuth) },
            sizeof points[i]);
  }
  run_push (run, "in", POINTS, make_cloud (40 * 200, (TestArray[]){ POSITIONS (points), {} }), 0);
  run_push (run, "c", video_caps (GST_VIDEO_FORMAT_GRAY8, 400, 300),
            make_picture (GST_VIDEO_FORMAT_GRAY8, 400, 300, grey, 0), 0);
  const guint32 *colors = array_of (run_pull_frame (run, "out"), "color", DK_U8, 4);
  for (guint i = 0; i < 40 * 200; i++)
    g_assert_cmphex (colors[i], ==, 0xff4d4d4d);
}

TEST (rgbd, aligned_depth_carries_the_colour_cameras_calibration)
{
  TestCamera cameras[2];

  make_cameras (cameras, nullptr);
  const gchar *rig = rig_file (cameras, 2), *const settings[] = { "",
                                                                  text ("calibration=%s", rig) };
  for (gsize i = 0; i < G_N_ELEMENTS (settings); i++) {
    Run *run = run_start (
        text (ALIGN ("calibration=%s depth::depth-scale=0.0010001 ! cudadeproject %s !" OUT), rig,
              settings[i]));

    push_depth (run, &cameras[0], 0);
    push_color (run, &cameras[1], 0);
    const GstDepthFrame *cloud = run_pull_frame (run, "out");
    const gfloat *corner = positions_of (cloud)[250 * 10 + 20];
    g_assert_cmpuint (cloud->width, ==, 250);
    g_assert_cmpfloat (cloud->cameras->cameras->depth_scale_m, ==, 0.0010001);
    assert_near (corner[2], 2 + 0.5 * corner[0], 0.01);
  }
}

#define TINY                                                                             \
  "depth::fx=4 depth::fy=4 depth::cx=3 depth::cy=2 color::fx=4 color::fy=4 color::cx=3 " \
  "color::cy=2"

TEST (rgbd, every_colour_format_gives_the_same_colours)
{
  const gchar *const formats[] = { "BGR",  "xRGB",
                                   "ABGR", "NV12",
                                   "NV21", "I420,colorimetry=bt709",
                                   "YV12", "Y42B,colorimetry=1:4:0:0",
                                   "Y444", "YUY2",
                                   "UYVY" };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    Run *run = run_start (text (
        "cudaalign name=a to=depth " TINY " !" OUT
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xff808080 ! "
        "video/x-raw,format=GRAY16_LE,width=7,height=5 ! a.depth "
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffd06020 ! "
        "video/x-raw,format=RGB,width=7,height=5 ! videoconvert ! video/x-raw,format=%s ! a.color",
        formats[i]));
    const guint8 *rgba = buffer_bytes (run_pull (run, "out"));

    for (guint k = 0; k < 7 * 5 * 4; k++)
      assert_near (rgba[k], ((guint8[]){ 0xd0, 0x60, 0x20, 0xff })[k % 4], 2);
  }
}

static void
push_flat (Run *run, const gchar *source, guint8 value, guint width, guint index, const gchar *rate)
{
  GstVideoFormat format = *source == 'd' ? GRAY16 : GST_VIDEO_FORMAT_GRAY8;

  run_push (run, source,
            text ("video/x-raw,format=%s,width=%u,height=5,framerate=%s",
                  gst_video_format_to_string (format), width, rate),
            make_picture (format, width, 5,
                          memset (scratch_array (guint8, 10 * width), value, 10 * width), 0),
            index);
}

TEST (rgbd, each_depth_frame_meets_the_nearest_colour_frame)
{
  Run *run = run_start (ALIGN ("to=depth " TINY " !" OUT));

  for (guint frame = 0; frame < 18; frame++)
    push_flat (run, "d", 4, 7, frame, "30/1");
  /* The colour frames change size while the element still needs the previous one. */
  for (guint frame = 0; frame <= 6; frame += 3)
    push_flat (run, "c", 100 + frame, 7 + 10 * frame, frame, "10/1");
  run_end (run, "d");
  run_end (run, "c");
  for (guint frame = 0; frame < 18; frame++) {
    GstBuffer *buffer = run_pull (run, "out");

    g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==, gst_util_uint64_scale (frame, GST_SECOND, 30));
    g_assert_cmpuint (buffer_bytes (buffer)[4 * 17], ==,
                      frame > 15 ? 0 : 100 + MIN ((frame + 1) / 3 * 3, 6));
  }
  g_assert_null (run_pull (run, "out"));
}

TEST (rgbd, a_still_picture_suits_every_frame)
{
  Run *run = run_start (ALIGN ("to=depth " TINY " !" OUT));

  push_flat (run, "c", 99, 7, 0, "0/1");
  run_end (run, "c");
  for (guint frame = 0; frame < 3; frame++) {
    push_flat (run, "d", 4, 7, 50 * frame, "30/1");
    g_assert_cmpuint (buffer_bytes (run_pull (run, "out"))[0], ==, 99);
  }
}

TEST (rgbd, live_points_go_on_when_the_colour_camera_is_lost)
{
  Run *run = run_alone (
      "cudacolorize name=a !" OUT
      "depthtestsrc is-live=true ! video/x-raw(ANY),width=32 ! cudadeproject ! a.points "
      "depthtestsrc is-live=true output=picture ! video/x-raw,width=32 ! valve name=v ! a.color");

  for (guint round = 0; round < 3; round++) {
    guint8 wanted = round == 1 ? 0 : 255;

    run_set (run, "v", "drop", wanted ? "false" : "true");
    for (guint tries = 0;
         ((const guint8 *) array_of (run_pull_frame (run, "out"), "color", DK_U8, 4))[3] != wanted;
         tries++)
      g_assert_cmpuint (tries, <, 3000);
  }
  g_assert_nonnull (run_wait_for (run, GST_MESSAGE_WARNING, 0));
}

TEST (rgbd, what_is_missing_is_named)
{
  const TestCamera cameras[] = { camera_new (64, 48, 10), camera_new (64, 48, 20) };
  const gchar *points = "depthtestsrc ! video/x-raw(ANY),width=64 ! cudadeproject ! a.points";

  run_expect_error (run_alone (text ("cudacolorize name=a ! fakesink %s", points)),
                    "\"color\" is still not linked");
  run_expect_error (
      run_alone (text ("cudacolorize name=a ! fakesink %s videotestsrc ! a.color", points)),
      "color: the stream has no calibration");
  run_expect_error (
      run_alone (text ("cudacolorize name=a calibration=%s ! fakesink %s videotestsrc ! a.color",
                       rig_file (cameras, 2), points)),
      "set camera");
  run_expect_error (
      run_alone (
          "cudaalign name=a ! fakesink depthtestsrc ! a.depth fakesrc num-buffers=0 ! a.color"),
      "ended with no frame");
  run_expect_error (
      run_alone ("cudaalign name=a ! fakesink depthtestsrc is-live=true num-buffers=2 ! a.depth"),
      "still not linked");
}

/* The Kinect's colour camera is 32 mm from its depth camera, and a mug is 0.2 m from both. */
TEST (rgbd, a_kinects_factory_calibration_colours_its_capture)
{
  const gchar *folder =
      test_needs_data () ? text ("%s/rgbd/azure_kinect", test_needs_data ()) : nullptr;
  guint n_points = 0, n_coloured = 0, n_hidden = 0;
  gdouble pixel[2];

  if (!folder || !test_needs_elements ("jpegdec"))
    return;
  const GstDepthFrame *cloud =
      run_pull_frame (run_start (text ("cudacolorize name=a calibration=%s/calibration.json !" OUT
                                       "filesrc location=%s/color.jpg ! jpegdec ! a.color "
                                       "filesrc location=%s/depth.png ! pngdec ! cudadeproject "
                                       "calibration=%s/calibration.json organized=false ! a.points",
                                       folder, folder, folder, folder)),
                      "out");
  g_autoptr (GstDepthRig) rig = gst_depth_rig_load (text ("%s/rig.json", folder), nullptr);
  TestCamera camera = camera_from (&rig->cameras[1]);
  const guint8 (*colors)[4] = array_of (cloud, "color", DK_U8, 4);

  for (; n_points < rows_of (cloud, "color"); n_points++) {
    const gfloat *p = positions_of (cloud)[n_points];
    gboolean in_view = camera_project (&camera, (gdouble[]){ p[0], p[1], p[2] }, pixel) &&
                       fabs (pixel[0] - 639.5) < 640.01 && fabs (pixel[1] - 359.5) < 360.01;

    g_assert_true (in_view || colors[n_points][3] == 0);
    n_coloured += colors[n_points][3] > 0;
    n_hidden += in_view && colors[n_points][3] == 0;
  }
  g_assert_cmpuint (n_points, ==, 281945);
  g_assert_cmpuint (n_coloured, >, n_points / 2);
  g_assert_cmpuint (n_hidden, >, 2000);
  g_assert_cmpuint (n_hidden, <, n_coloured / 10);
}

static guint
count_coloured (const gchar *colorize, const gchar *before)
{
  const GstDepthFrame *cloud = run_pull_frame (
      run_start (text ("cudacolorize name=a %s !" OUT
                       "videotestsrc ! video/x-raw,width=64,height=48 ! a.color videotestsrc "
                       "pattern=solid-color "
                       "foreground-color=0xff101010 ! "
                       "video/x-raw,format=GRAY16_LE,width=64,height=48 ! %s ! a.points",
                       colorize, before)),
      "out");
  guint n = 0;

  for (guint i = 0; i < 64 * 48; i++)
    n += ((const guint32 *) array_of (cloud, "color", DK_U8, 4))[i] != 0;
  return n;
}

#define AWAY " pose=-1,0,0,0,0,1,0,0,0,0,-1,0"
#define SMALL "width: 96, height: 72, fy: 90, cx: 48, cy: 36"

TEST (rgbd, only_a_camera_from_the_same_file_takes_the_colour_camera_along)
{
  const gchar *one = text ("calibration=%s", temp_file ("one", "{cameras: [{fx: 90, " SMALL "}]}"));
  const gchar *other =
      text ("calibration=%s", temp_file ("other", "{cameras: [{fx: 91, " SMALL "}]}"));

  g_assert_cmpuint (count_coloured (one, text ("cudadeproject %s fx=70" AWAY, one)), ==, 64 * 48);
  g_assert_cmpuint (count_coloured (one, text ("cudadepthfilter %s ! cudadeproject" AWAY, one)), ==,
                    64 * 48);
  g_assert_cmpuint (count_coloured (one, text ("cudadeproject %s" AWAY, other)), ==, 0);
}

TEST (rgbd, a_joined_rig_pairs_the_cameras_of_one_device)
{
  const gchar *rig =
      text ("calibration=%s", temp_file ("rig", "{cameras: [{name: a-depth, fx: 90, " SMALL
                                                "}, {name: a-color, fx: 900, " SMALL "}, "
                                                "{name: b-depth, fx: 90, " SMALL
                                                "}, {name: b-color, fx: 90, " SMALL "}]}"));

  g_assert_cmpuint (count_coloured (rig, text ("cudadeproject %s camera=b-depth", rig)), ==,
                    64 * 48);
  run_expect_error (
      run_alone (text (
          "cudaalign name=a %s ! fakesink depthtestsrc ! a.depth videotestsrc ! a.color", rig)),
      "set camera");
}

TEST (rgbd, a_seek_keeps_a_still_and_is_refused_for_a_stream_that_cannot)
{
  for (guint ends = 0; ends < 2; ends++) {
    Run *run = run_alone (
        "cudaalign name=a to=depth " TINY
        " depth::pose=1,0,0,0,0,1,0,0,0,0,1,0 ! appsink name=out sync=false max-buffers=1 "
        "depthtestsrc ! video/x-raw,width=7,height=5 ! a.depth " SOURCE ("c") " ! a.color");

    for (guint frame = 0; frame < (ends ? 1 : 40); frame++)
      push_flat (run, "c", 99, 7, frame, ends ? "0/1" : "30/1");
    if (ends)
      run_end (run, "c");
    run_skip (run, "out", 3);
    g_assert_cmpint (gst_element_seek_simple (run->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                              9 * GST_SECOND),
                     ==, ends);
    GstBuffer *next = run_pull (run, "out");
    g_assert_cmpuint (GST_BUFFER_PTS (next), ==, ends ? 9 * GST_SECOND : GST_SECOND / 10);
    g_assert_cmpuint (buffer_bytes (next)[4 * 17], ==, 99);
  }
}
