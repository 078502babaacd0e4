/* These tests run gst-depth-rig. */
#include "tests/support/rigs.h"

typedef struct {
  gint status;
  gchar *output, *messages;
} Result;

/* The test program may have been copied out of its build folder. Inside one, the tool must run. */
static const gchar *
needs_tool (void)
{
  const gchar *folder = g_test_get_dir (G_TEST_BUILT),
              *tool = text ("%s/../tools/gst-depth-rig", folder);

  if (g_file_test (text ("%s/../build.ninja", folder), G_FILE_TEST_EXISTS) ||
      g_file_test (tool, G_FILE_TEST_EXISTS))
    return tool;
  g_test_skip ("gst-depth-rig is not beside the tests");
  return nullptr;
}

#define run_tool(...) spawn ((const gchar *[]){ needs_tool (), __VA_ARGS__, nullptr })

static Result
spawn (const gchar **argv)
{
  g_autoptr (GError) error = nullptr;
  Result result;

  g_spawn_sync (nullptr, (gchar **) argv, nullptr, 0, nullptr, nullptr, &result.output,
                &result.messages, &result.status, &error);
  g_assert_no_error (error);
  keep (result.output, g_free);
  keep (result.messages, g_free);
  return result;
}

static const GstDepthRig *
quiet_rig (Result result)
{
  g_assert_cmpstr (result.messages, ==, "");
  g_assert_cmpint (result.status, ==, 0);
  return load_rig_text (result.output);
}

TEST (rigtool, joins_files)
{
  const gchar *pair = temp_file ("pair", "{M1: " K ", D1: [], M2: " K
                                         ", D2: [], R: [1, 0, 0, 0, 1, 0, 0, 0, 1], T: [0, 0, 0]}");

  if (!needs_tool ())
    return;
  const GstDepthRig *rig =
      quiet_rig (run_tool ("--name", "a\"", "--pose", "1,0,0,5,0,1,0,0,0,0,1,0", pair, "-c",
                           "right", "--size=640x480", pair));
  g_assert_cmpuint (rig->n_cameras, ==, 3);
  g_assert_cmpstr (rig->cameras[1].name, ==, "a\"-right");
  assert_position (&rig->cameras[1], 5, 0, 0);
  assert_position (&rig->cameras[2], 0, 0, 0);
  g_assert_cmpuint (rig->cameras[2].geometry.lens.width, ==, 640);
}

TEST (rigtool, a_unit_scales_the_files_positions_but_not_the_pose_option)
{
  const gchar *file = temp_file ("mm", "{K: " K ", D: [], rvec: [0, 0, 0], tvec: [0, 0, 4000]}");

  if (!needs_tool ())
    return;
  const GstDepthRig *rig = quiet_rig (
      run_tool ("--unit", "mm", "--pose", "1,0,0,5,0,1,0,0,0,0,1,0", file, "--unit=0.025", file));
  assert_position (&rig->cameras[0], 5, 0, -4);
  assert_position (&rig->cameras[1], 0, 0, -100);
  assert_contains (run_tool (file).messages, "a camera is 4000 m from the origin");
  assert_contains (run_tool ("--unit=-1", file).messages, "must be m, cm, mm");
}

TEST (rigtool, takes_the_rectified_camera_and_otherwise_says_that_there_is_one)
{
  const gchar *file =
      temp_file ("ros", "{K: " K ", D: [], P: [400, 0, 300, 0, 0, 400, 250, 0, 0, 0, 1, 0]}");

  if (!needs_tool ())
    return;
  g_assert_cmpfloat (quiet_rig (run_tool ("--camera=rectified", file))->cameras->geometry.lens.fx,
                     ==, 400);
  Result open = run_tool (file);
  assert_contains (open.messages, "P differs from K");
  g_assert_cmpuint (load_rig_text (open.output)->n_cameras, ==, 1);
}

/* This is the DLT of a camera at (0, 0, -2) with f = 500, cx = 320 and cy = 200. */
TEST (rigtool, says_where_the_pixels_of_a_dlt_table_count_from)
{
  const gchar *file = temp_file ("dlt.csv", "250\n0\n160\n320\n0\n250\n100\n200\n0\n0\n0.5\n");

  if (!needs_tool ())
    return;
  Result top = run_tool ("--size=640x480", "--pixel-origin=top-left", file),
         bottom = run_tool ("--size=640x480", "--pixel-origin=bottom-left", file);
  assert_near (load_rig_text (top.output)->cameras->geometry.lens.cy, 200, 1e-9);
  assert_near (load_rig_text (bottom.output)->cameras->geometry.lens.cy, 279, 1e-9);
  assert_contains (bottom.messages, "left-handed");
}
