/* These tests cover files that describe both a raw and a rectified picture. */
#include "tests/support/rigs.h"

#define P(tx) "[400, 0, 300, " #tx ", 0, 400, 250, 0, 0, 0, 1, 0]"
#define ROS                                    \
  "image_width: 640\nimage_height: 480\nK: " K \
  "\nD: [-0.2, 0, 0, 0, 0]\nR: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nP: "

/* Sends a wall at 2 m through @elements, in which the text FILE stands for the @calibration. */
static Run *
run_wall (const gchar *elements, const gchar *calibration)
{
  GString *description = g_string_new (text (IN "! %s !" OUT, elements));
  guint16 *depth = scratch_array (guint16, 640 * 480);

  g_string_replace (description, "FILE", temp_file ("camera_info.yaml", calibration), 0);
  Run *run = run_alone (keep (g_string_free (description, FALSE), g_free));
  for (guint i = 0; i < 640 * 480; i++)
    depth[i] = 2000;
  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 640, 480),
            make_picture (GST_VIDEO_FORMAT_GRAY16_LE, 640, 480, depth, 0), 0);
  return run;
}

static const gchar *
next_warning (Run *run)
{
  GstMessage *message = run_wait_for (run, GST_MESSAGE_WARNING, 0);
  g_autoptr (GError) warning = nullptr;

  if (message)
    gst_message_parse_warning (message, &warning, nullptr);
  return text ("%s", warning ? warning->message : "");
}

TEST (rectified, depth_follows_p_with_no_distortion)
{
  Run *run = run_wall ("cudadeproject calibration=FILE camera=rectified", ROS P (0));
  const gfloat *corner = positions_of (run_pull_frame (run, "out"))[0];

  assert_near (corner[0], -300 * 2 / 400.0, 1e-5);
  assert_near (corner[1], -250 * 2 / 400.0, 1e-5);
  assert_near (corner[2], 2, 1e-5);
  g_assert_cmpstr (next_warning (run), ==, "");
}

TEST (rectified, depth_gets_one_warning_if_the_choice_is_open)
{
  const struct {
    const gchar *elements, *calibration;
    gboolean is_open;
  } cases[] = {
    { "cudadeproject calibration=FILE", ROS P (0), TRUE },
    { "cudadepthfilter calibration=FILE ! cudadeproject", ROS P (0), TRUE },
    { "cudadeproject calibration=FILE camera=raw", ROS P (0) },
    { "cudadeproject calibration=FILE", ROS "[500, 0, 320, 0, 0, 510, 240, 0, 0, 0, 1, 0]" },
    { "cudadeproject calibration=FILE", ROS "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    Run *run = run_wall (cases[i].elements, cases[i].calibration);

    g_assert_cmpfloat (run_pull_frame (run, "out")->cameras->cameras->geometry.lens.k[0], ==, -0.2);
    if (cases[i].is_open)
      assert_contains (next_warning (run), "set camera to rectified");
    g_assert_cmpstr (next_warning (run), ==, "");
  }
}

/* P's last column is -fx times the baseline. */
TEST (rectified, the_right_camera_of_a_pair_lies_at_its_baseline)
{
  const GstDepthRig *pair =
      load_rig_text ("{M1: " K ", D1: [], M2: " K
                     ", D2: [], R: [0, 0.1, 0], T: [-0.12, 0, 0], P1: " P (0) ", P2: " P (-48) "}");

  g_assert_cmpuint (pair->n_cameras, ==, 2);
  assert_position (gst_depth_rig_find (pair, "left-rectified", nullptr), 0, 0, 0);
  assert_position (gst_depth_rig_find (pair, "right-rectified", nullptr), 0.12, 0, 0);
  assert_position (gst_depth_rig_find (load_rig_text (ROS P (-48)), "rectified", nullptr), 0.12, 0,
                   0);
}

TEST (rectified, binning_and_a_pose_count_for_it_too)
{
  const GstDepthCamera *camera = gst_depth_rig_find (
      load_rig_text (ROS P (0) "\nbinning_x: 2\nbinning_y: 2\nrectification_matrix: [0, -1, 0, 1, "
                               "0, 0, 0, 0, 1]\nT: [0, 0, 3]"),
      "rectified", nullptr);

  g_assert_cmpuint (camera->geometry.lens.width, ==, 320);
  g_assert_cmpfloat (camera->geometry.lens.fx, ==, 200);
  assert_position (camera, 0, 0, -3);
  assert_near (camera->geometry.world_from_camera[1], 1, 1e-12);
}
