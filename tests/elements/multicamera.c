/* These tests read the calibrations of multi-camera tools: TOML files and DLT tables. */
#include "tests/support/rigs.h"

TEST (multicamera, real_files_agree_with_their_rigs)
{
  const gchar *const files[][2] = { { "pose2sim", "Calib_qualisys.toml" },
                                    { "caliscope", "camera_array.toml" },
                                    { "bats", "dltCoefs.csv" } };

  for (gsize i = 0; i < G_N_ELEMENTS (files) && test_needs_data (); i++) {
    const gchar *folder = text ("%s/multicam/%s", test_needs_data (), files[i][0]);
    const GstDepthRig *rig = load_rig (text ("%s/%s", folder, files[i][1])),
                      *expected = load_rig (text ("%s/rig.json", folder));

    g_assert_cmpstr (caveats_of (rig), ==, "");
    g_assert_cmpuint (rig->n_cameras, ==, expected->n_cameras);
    for (guint c = 0; c < rig->n_cameras; c++) {
      const DkCamera *right = &expected->cameras[c].geometry;
      GstDepthCamera camera = rig->cameras[c];
      const DkLens *lens = &camera.geometry.lens;

      g_assert_true (
          gst_depth_camera_fit (&camera, right->lens.width, right->lens.height, nullptr));
      assert_near (lens->fx, right->lens.fx, 1e-6);
      assert_near (lens->fy, right->lens.fy, 1e-6);
      assert_near (lens->cx, right->lens.cx, 1e-6);
      assert_near (lens->cy, right->lens.cy, 1e-6);
      /* The bats' rig has a k1 that was refined after their profile was written. */
      for (guint k = 0; k < 8; k++)
        assert_near (lens->k[k], right->lens.k[k],
                     g_str_equal (files[i][0], "bats") ? 0.03 : 1e-12);
      for (guint k = 0; k < 16; k++)
        assert_near (camera.geometry.world_from_camera[k], right->world_from_camera[k], 1e-6);
    }
  }
}

#define LENS                                                                       \
  "size = [ 640.0, 480,]\nmatrix = [ [ 500.0, 0, 320,], [ 0, 510, 240,], [ 0, 0, " \
  "1,],]\ndistortions = [ -0.1, 0, 0, 0,]\n"
#define AT(z) "rotation = [ 0, 0, 0,]\ntranslation = [ 0, 0, -" #z ",]\n"

static const gchar *
names_of (const GstDepthRig *rig)
{
  const gchar *names = "";

  for (guint i = 0; i < rig->n_cameras; i++)
    names = text ("%s%s ", names, rig->cameras[i].name);
  return names;
}

/* Each rotation turns x to y, so the camera is at -R' t = (0, 0.1, 0). */
TEST (multicamera, toml_poses_in_every_form)
{
  const gchar *const poses[] = {
    "rotation = [0, 0, 1.5707963267948966]\ntranslation = [0.1, 0, 0]",
    "rotation = [[0], [0], [1.5707963267948966]]\ntranslation = [[0.1], [0], [0]]",
    ("rotation = [['0', '-1', '0'], ['1', '0', '0'], ['0', '0', '1']]\n"
     "translation = [['0.1'], ['0'], ['0']]"),
  };

  for (gsize i = 0; i < G_N_ELEMENTS (poses); i++) {
    const GstDepthCamera *camera =
        load_rig_text (text ("\xef\xbb\xbf# mine\r\ndate = 2023-01-02\r\n[cam_0]\r\n" LENS
                             "%s\nfisheye = true\n[metadata]\nerror = nan",
                             poses[i]))
            ->cameras;

    assert_position (camera, 0, 0.1, 0);
    assert_near (camera->geometry.world_from_camera[1], 1, 1e-12);
    g_assert_cmpint (camera->geometry.lens.model, ==, DK_LENS_KANNALA_BRANDT);
    g_assert_cmpuint (camera->geometry.lens.width, ==, 640);
  }
}

TEST (multicamera, toml_cameras_have_their_tools_order)
{
  g_assert_cmpstr (names_of (load_rig_text (
                       "[cam_10]\nname = 'A'\n" LENS AT (1) "[cam_2]\nname = 'B'\n" LENS AT (2))),
                   ==, "B A ");
  g_assert_cmpstr (names_of (load_rig_text ("[side]\n" LENS AT (1) "[front]\n" LENS AT (2))), ==,
                   "side front ");

  const GstDepthRig *caliscope = load_rig_text (
      "[cameras.10]\nrotation_count = 1\n" LENS AT (1) "[cameras.2]\nrotation_count = 0\n" LENS
          AT (2) "[cameras.3]\nrotation_count = 0\nignore = true\n" LENS AT (
              3) "[cameras.4]\nrotation_count = 0\nrotation = \"null\"\ntranslation = "
                 "\"null\"\n" LENS);
  g_assert_cmpstr (names_of (caliscope), ==, "cam_2 cam_10 ");
  assert_contains (caveats_of (caliscope), "have no index: cam_3, cam_4");
}

TEST (multicamera, an_element_warns_of_what_a_file_leaves_open)
{
  const gchar *const cases[][2] = {
    { "[cam_0]\n" LENS AT (900) "[cam_1]\n" LENS AT (1), "gst-depth-rig --unit" },
    { "[cam_0]\n" LENS "[cam_1]\n" LENS, "all are at the origin" }
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    Run *run = run_alone (text (
        "cudamotionvoxel name=m mode=sum calibration=%s range=0,0,0,1,1,1 voxel-size=1 ! fakesink "
        "videotestsrc num-buffers=2 ! m.sink_1",
        temp_file ("calibration.toml", cases[i][0])));
    g_autoptr (GError) warning = nullptr;

    gst_message_parse_warning (
        run_wait_for (run, GST_MESSAGE_WARNING | GST_MESSAGE_EOS, GST_CLOCK_TIME_NONE), &warning,
        nullptr);
    assert_contains (warning->message, cases[i][1]);
  }
}

TEST (multicamera, what_is_wrong_is_named)
{
  GString *deep = g_string_new (nullptr);

  for (guint i = 0; i < 200000; i++)
    g_string_append (deep, "a.");
  assert_rig_refused (text ("%sa = 1", (gchar *) keep (g_string_free (deep, FALSE), g_free)),
                      "at most 32 parts");
  assert_rig_refused (text ("a = %s", (gchar *) keep (g_strnfill (200000, '['), g_free)), "nested");
  assert_rig_refused ("[cam_0]\nname = 'A'\nsize = [ 640, }", "line 3, column 15");
  assert_rig_refused ("[cam_0]\n" LENS AT (1) "[cam_1]\n" LENS, "cam_1: rotation is missing");
  assert_rig_refused ("[cam_0]\n" LENS "[cam_1]\nsize = [640, 480]",
                      "cam_1: distortions is missing");
  assert_rig_refused ("[cam_0]\n" LENS "rotation = [0, 90, 0]", "in radians");
  assert_rig_refused ("250\n0\n160\n320\n0\nNaN\n100\n200\n0\n0\n0.5,",
                      "cam1: DLT coefficient 6 is not a number");
  assert_rig_refused ("250\n0\n160\n320\n0\n250\n100\n200\n0\n0\n0", "no perspective camera");
  assert_rig_refused ("250\n50\n160\n320\n0\n250\n100\n200\n0\n0\n0.5",
                      "skew moves pixels by up to 40");
  assert_rig_refused (
      "250,,250\n0,,0\n160,,160\n320,,1\n0,,0\n250,,250\n100,,100\n200,,1\n0,,0\n0,,0\n0.5,,0.5",
      "cam2: DLT coefficient 1 is not a number");
  assert_rig_refused ("1 526 640 512 320 256 1 -0.3 0.1 0 0 0", "give the DLT table");
}

typedef struct {
  const gchar *file, *separator;
  gdouble target[3], spread; /* The cameras stand 6 m from the target, and this far apart. */
  gdouble bottom_row;        /* If not 0, y is this minus the row. */
  gboolean parallel, mirrored, transposed;
} Table;

/* Writes the DLT table of three cameras, from their projection matrices K [R | t]. */
static const gchar *
write_table (const Table *table, TestCamera cameras[3])
{
  const gchar *contents = "";
  gdouble p[3][12];

  for (gint c = 0; c < 3; c++) {
    const gdouble *at = table->target, x = at[0] + (c - 1) * table->spread, *pose = cameras[c].pose;
    gdouble *m = p[c];

    cameras[c] = camera_new (640, 480, 500 + 10 * c);
    cameras[c].cy = 255;
    camera_aim (&cameras[c], (gdouble[]){ x, at[1] - 6, at[2] + 1 + 0.1 * c },
                (gdouble[]){ table->parallel ? x : at[0], at[1], at[2] });
    for (gint i = 0; i < 4; i++) {
      gdouble column[3];

      for (gint j = 0; j < 3; j++)
        column[j] = i < 3 ? pose[4 * i + j] * (i == 1 && table->mirrored ? -1 : 1)
                          : -(pose[j] * pose[3] + pose[4 + j] * pose[7] + pose[8 + j] * pose[11]);
      m[i] = cameras[c].fx * column[0] + cameras[c].cx * column[2];
      m[4 + i] = cameras[c].fy * column[1] + cameras[c].cy * column[2];
      m[8 + i] = column[2];
      if (table->bottom_row != 0)
        m[4 + i] = table->bottom_row * m[8 + i] - m[4 + i];
    }
  }
  for (gint n = 0; n < 33; n++) {
    gint c = table->transposed ? n / 11 : n % 3, i = table->transposed ? n % 11 : n / 3;
    gchar *number = (gchar *) numbers (&(gdouble){ p[c][i] / p[c][11] }, 1);

    contents = text ("%s%s%s", contents,
                     *table->separator == ';' ? g_strdelimit (number, ".", ',') : number,
                     (table->transposed ? i == 10 : c == 2) ? "\r\n" : table->separator);
  }
  return temp_file (table->file, table->transposed ? text ("L1,L2\n%s", contents) : contents);
}

static void
assert_same_view (GstDepthCamera read, const TestCamera *right, const gdouble target[3])
{
  const gdouble point[] = { target[0] + 1.5, target[1] + 0.4, target[2] - 1 };
  gdouble pixel[2], expected[2];

  g_assert_true (gst_depth_camera_fit (&read, 640, 480, nullptr));
  TestCamera camera = camera_from (&read);
  g_assert_true (camera_project (&camera, point, pixel) && camera_project (right, point, expected));
  assert_near (pixel[0], expected[0], 1e-4);
  assert_near (pixel[1], expected[1], 1e-4);
  assert_position (&read, right->pose[3], right->pose[7], right->pose[11]);
}

TEST (multicamera, dlt_tables_of_every_convention_give_their_cameras)
{
  const Table tables[] = {
    { "top.csv", ",", { 0.1, 0.2, 0.3 }, 3 },
    { "bottom.csv", ";", { 0.1, 0.2, 0.3 }, 3, 479 },
    { "origin-behind-all.csv", "\t", { 0, 20, 0 }, 3 },
    { "origin-behind-all-bottom.csv", " ", { 0, 20, 0 }, 3, 479 },
    { "origin-behind-one.csv", ", ", { 15, 0, 0 }, 5, 479 },
    { "parallel.csv", ",", { 0, 1, 0 }, 0.5, .parallel = TRUE, .transposed = TRUE },
    { "parallel-bottom.csv", ",", { 0, 1, 0 }, 0.5, 479, .parallel = TRUE },
    { "axes-dlt-coefficients.csv", ",", { 0, 1, 0 }, 3, 480 },
    { "gravity-dlt-coefficients.csv", ",", { 0, 1, 0 }, 3, 480, .mirrored = TRUE },
    { "top-dlt-coefficients.csv", ",", { 0, 1, 0 }, 3 },
  };

  for (const Table *table = tables; table < tables + G_N_ELEMENTS (tables); table++) {
    TestCamera cameras[3];
    const GstDepthRig *rig = load_rig (write_table (table, cameras));

    g_assert_cmpstr (names_of (rig), ==, "cam1 cam2 cam3 ");
    assert_contains (caveats_of (rig), "taken to be undistorted");
    g_assert_cmpint (strstr (caveats_of (rig), "left-handed") != nullptr, ==, table->mirrored);
    for (guint c = 0; c < 3; c++)
      assert_same_view (rig->cameras[c], &cameras[c], table->target);
  }
}

/* Counting y upwards reverses p1. The second row is for another focal length, 2 * 510 / 2.2, so its
 * radii are 1.1 times ours. */
TEST (multicamera, a_dlt_table_takes_distortion_from_its_profile)
{
  const Table table = { "a_dltCoefs.csv", ",", { 0.1, 0.2, 0.3 }, 3, 479 };
  const gchar *rows = "1 500 640 480 320 224 1 -0.2 0.05 0.01 0.02 0.003\n2 463.63636364 640 320 "
                      "320 224 1 -0.2 0 0 0 0\n3 520 640 480 320 224 1 0 0 0 0 0\n";
  TestCamera cameras[3];
  const gchar *path = write_table (&table, cameras);
  g_autoptr (GError) error = nullptr;

  temp_file ("b_profile.txt", "1 500 640 480 320 240 1 0.3 0 0 0 0");
  temp_file ("c_profile.txt", rows);
  g_assert_null (gst_depth_rig_load (path, &error));
  assert_contains (error->message, "leave only one");

  temp_file ("a_profile.txt", rows);
  const GstDepthRig *rig = load_rig (path);
  memcpy (cameras[0].k, (gdouble[]){ -0.2, 0.05, -0.01, 0.02, 0.003 }, 5 * sizeof (gdouble));
  cameras[1].k[0] = -0.2 * 1.1 * 1.1;
  for (guint c = 0; c < 3; c++)
    assert_same_view (rig->cameras[c], &cameras[c], table.target);
  g_assert_cmpuint (rig->cameras[0].geometry.lens.height, ==, 480);
  g_assert_cmpstr (caveats_of (rig), ==, "");
}
