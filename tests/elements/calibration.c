/* These tests cover rig files, and calibration that travels with a stream. */
#include "tests/support/test.h"

#define LENS "\"width\": 64, \"height\": 48, \"fx\": 50, \"fy\": 51, \"cx\": 31.5, \"cy\": 23.5"
#define RIG(rest) "{\"cameras\": [{" LENS rest "}]}"
#define PLAIN_DEPTH(width, height)                                                           \
  "videotestsrc num-buffers=1 pattern=gradient ! video/x-raw,format=GRAY16_LE,width=" #width \
  ",height=" #height

static GstDepthCamera
camera_used_by (const gchar *description)
{
  return run_pull_frame (run_start (text ("%s !" OUT, description)), "out")->cameras->cameras[0];
}

TEST (calibration, a_file_reads_the_same_however_it_was_saved)
{
  const gchar *const files[] = {
    RIG (", \"model\": \"brown-conrady\", \"distortion\": [0.1, 0, 0, 0]"),
    "\xef\xbb\xbf\r\n{\r\n\t\"Cameras\": [{\r\n\t\t" LENS
    ",\r\n\r\n\t\t\"MODEL\": \"Brown-Conrady\", \"Distortion\": [1e-1, 0, 0, 0, 0], \"pose\": "
    "null}]}\r\n",
    "# left\ncameras:\n  - {" LENS ", distortion: [[+.1, 0, 0, 0]], serial: 7} # the only one\n",
  };
  g_autoptr (GstDepthRig) clean = gst_depth_rig_parse (files[0], strlen (files[0]), nullptr);

  g_assert_cmpfloat (clean->cameras[0].geometry.lens.k[0], ==, 0.1);
  g_assert_cmpfloat (clean->cameras[0].geometry.lens.fy, ==, 51);
  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autoptr (GError) error = nullptr;
    g_autoptr (GstDepthRig) rig = gst_depth_rig_load (temp_file ("rig", files[i]), &error);

    g_assert_no_error (error);
    g_assert_cmpstr (rig->json, ==, clean->json);
  }
}

TEST (calibration, a_bad_file_is_refused_with_the_reason)
{
  const gchar *const cases[][2] = {
    { "", "empty" },
    { "{\"cameras\": [\n{\"fx\": 1,, }", "line 2" },
    { "// left\n" RIG (""), "comments start with #" },
    { "[1, 2]", "not a rig file" },
    { "{\"colour\": 2}", "not a rig file" },
    { "{\"cameras\": [7]}", "camera 0: fx is missing" },
    { "{\"cameras\": [{\"width\": 64.5}]}", "whole number" },
    { "{\"version\": 2, \"cameras\": []}", "version 2" },
    { RIG (", \"FX\": 60"), "\"FX\" twice" },
    { RIG (", \"depth_scale\": \"0,001\""), "depth_scale must be a number" },
    { RIG (", \"fx\": 60"), "\"fx\" twice" },
    { RIG (", \"depth_scale\": 1,5"), "decimal point, not a comma" },
    { RIG (", \"_own\": 1, \"depth-scale\": 1"), "\"depth-scale\" is none of name," },
    { RIG (", \"depth_scale\": 0"), "depth scale" },
    { RIG (", \"model\": \"wobbly\""), "model is \"wobbly\"" },
    { RIG (", \"model\": \"none\", \"distortion\": [1, 0, 0, 0]"), "distortion is not zero" },
    { RIG (", \"distortion\": [1, 0, 0]"), "4, 5 or 8" },
    { RIG (", \"distortion\": [.nan, 0, 0, 0]"), "distortion must be" },
    { RIG (", \"pose\": [[1, 0, 0, 0], [0, 1, 0], [0, 0, 0, 1, 0]]"), "4 rows of 4" },
    { RIG (", \"pose\": [[2, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]"), "scales" },
    { RIG (", \"pose\": [[-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]"), "mirrors" },
    { RIG (", \"pose\": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [3, 0, 0, 1]]"), "row-major" },
    { keep (g_strnfill (1000000, '['), g_free), "Max depth" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = nullptr;
    const gchar *path = temp_file ("rig.json", cases[i][0]);

    g_assert_null (gst_depth_rig_load (path, &error));
    assert_contains (error->message, path);
    assert_contains (error->message, cases[i][1]);
  }
}

TEST (calibration, a_camera_is_picked_by_name_or_index)
{
  const TestCamera cameras[] = { camera_new (64, 48, 10), camera_new (64, 48, 20),
                                 camera_new (64, 48, 30) };
  const gchar *head =
      text (PLAIN_DEPTH (64, 48) " ! cudadeproject calibration=%s", rig_file (cameras, 3));

  g_assert_cmpfloat (camera_used_by (head).geometry.lens.fx, ==, 10);
  g_assert_cmpfloat (camera_used_by (text ("%s camera=c2", head)).geometry.lens.fx, ==, 30);
  g_assert_cmpfloat (camera_used_by (text ("%s camera=1", head)).geometry.lens.fx, ==, 20);
  run_expect_error (run_alone (text ("%s camera=3 ! fakesink", head)),
                    "no camera 3, only 0 \"c0\", 1 \"c1\", 2 \"c2\"");
}

TEST (calibration, a_pad_takes_the_camera_of_its_number_unless_told)
{
  const TestCamera cameras[] = { camera_new (64, 48, 10), camera_new (64, 48, 20),
                                 camera_new (64, 48, 30) };
  Run *run = run_start (text ("cudamotionvoxel name=m mode=sum calibration=%s range=0,0,0,1,1,1 "
                              "voxel-size=1 detect=difference sink_1::camera=c0 !" OUT PLAIN_DEPTH (
                                  64, 48) " ! m.sink_2 " PLAIN_DEPTH (64, 48) " ! m.sink_1",
                              rig_file (cameras, 3)));
  const GstDepthRig *rig = run_pull_frame (run, "out")->cameras;

  g_assert_cmpstr (rig->cameras[0].name, ==, "c0");
  g_assert_cmpstr (rig->cameras[1].name, ==, "c2");
}

TEST (calibration, a_file_is_rescaled_about_pixel_centres)
{
  const gchar *rig = temp_file ("rig.json", RIG (""));
  DkLens lens = camera_used_by (text (PLAIN_DEPTH (32, 24) " ! cudadeproject calibration=%s", rig))
                    .geometry.lens;

  g_assert_cmpfloat (lens.fx, ==, 25);
  g_assert_cmpfloat (lens.cx, ==, 15.5);
  g_assert_cmpfloat (lens.cy, ==, 11.5);
  run_expect_error (
      run_alone (text (PLAIN_DEPTH (60, 48) " ! cudadeproject calibration=%s ! fakesink", rig)),
      "for 64x48 but the frames are 60x48");
}

TEST (calibration, what_a_stream_carries_is_never_rescaled)
{
  run_expect_error (run_alone ("depthtestsrc ! video/x-raw,width=64,height=48 ! videoscale ! "
                               "video/x-raw,width=32,height=24 ! cudadeproject ! fakesink"),
                    "for 64x48 but its frames are 32x24");
}

TEST (calibration, a_name_stays_text_in_caps_and_in_frames)
{
  const gchar *rig = temp_file ("rig.json", RIG (", \"name\": \"a\\\"},{\\\\;\\n\xc3\xa9\""));

  GstDepthCamera camera =
      camera_used_by (text ("depthtestsrc num-buffers=1 calibration=%s ! cudadeproject", rig));

  g_assert_cmpstr (camera.name, ==, "a\"},{\\;\n\xc3\xa9");
}

TEST (calibration, a_changing_pose_follows_the_stream_through_a_converter)
{
  Run *run =
      run_alone ("depthtestsrc name=s ! video/x-raw,width=32,format=GRAY16_LE ! videoconvert ! "
                 "video/x-raw,format=GRAY16_BE ! cudadeproject !" OUT "max-buffers=1");

  g_assert_cmpfloat (run_pull_frame (run, "out")->cameras->cameras[0].geometry.world_from_camera[3],
                     >, 2);
  const gchar *caps = run_caps (run, "s");
  run_set (run, "s", "pose", "1,0,0,0.25, 0,1,0,0, 0,0,1,1");
  /* A few frames with the old pose are already in the pipeline. */
  run_skip (run, "out", 5);
  const GstDepthFrame *cloud = run_pull_frame (run, "out");
  g_assert_cmpfloat (cloud->cameras->cameras[0].geometry.world_from_camera[3], ==, 0.25);
  assert_near (positions_of (cloud)[0][2], 3, 1e-3);
  g_assert_cmpstr (run_caps (run, "s"), ==, caps);
}
