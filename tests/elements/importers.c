/* These tests read the calibration files of other tools. */
#include "tests/support/test.h"

static const GstDepthRig *
load (const gchar *path)
{
  g_autoptr (GError) error = nullptr;
  GstDepthRig *rig = gst_depth_rig_load (path, &error);

  g_assert_no_error (error);
  /* The rig's JSON, which gst-depth-rig prints, must read back as the same rig. */
  g_autoptr (GstDepthRig) again = gst_depth_rig_parse (rig->json, strlen (rig->json), &error);
  g_assert_no_error (error);
  g_assert_cmpstr (again->json, ==, rig->json);
  return keep (rig, (GDestroyNotify) gst_depth_rig_unref);
}

static const GstDepthRig *
load_text (const gchar *contents)
{
  return load (temp_file ("calibration", contents));
}

static void
assert_position (const GstDepthCamera *camera, gdouble x, gdouble y, gdouble z)
{
  assert_near (camera->geometry.world_from_camera[3], x, 1e-3);
  assert_near (camera->geometry.world_from_camera[7], y, 1e-3);
  assert_near (camera->geometry.world_from_camera[11], z, 1e-3);
}

static const struct {
  const gchar *name;
  guint n_cameras, width, height;
  gdouble fx, cx, k1;
  DkLensModel model;
} samples[] = {
  { "ros_plumb_bob.yaml", 1, 640, 480, 438.783, 305.593, -0.361976, DK_LENS_BROWN_CONRADY },
  { "ros_rational_polynomial.yaml", 1, 2880, 1860, 1501.928, 1425.791, 0.327851,
    DK_LENS_BROWN_CONRADY },
  { "ros_equidistant.yaml", 1, 752, 480, 470.349, 369.154, -0.002822, DK_LENS_KANNALA_BRANDT },
  { "ros2_topic_echo.yaml", 1, 1920, 1080, 1121.151, 950.519, 0.071941, DK_LENS_BROWN_CONRADY },
  { "rostopic_echo.txt", 1, 640, 480, 574.053, 319.5, 0, DK_LENS_BROWN_CONRADY },
  { "opencv_charuco.yml", 1, 640, 480, 452.511, 317.703, 0.121369, DK_LENS_BROWN_CONRADY },
  { "opencv_out_camera_data.xml", 1, 640, 480, 870.302, 320, -0.478515, DK_LENS_BROWN_CONRADY },
  { "kalibr_camchain.yaml", 2, 512, 512, 190.978, 254.932, 0.003482, DK_LENS_KANNALA_BRANDT },
  { "open3d_intrinsics.json", 1, 640, 480, 525, 319.5 },
  { "realsense_intrinsics.json", 1, 848, 480, 603.984, 424.504, 0, DK_LENS_INVERSE_BROWN_CONRADY },
  { "plain_3x3.txt", 1, 0, 0, 585, 320 },
  { "colmap/cameras.txt", 4, 1919, 1079, 1847.53, 959 },
  { "kitti_calib_000000.txt", 4, 0, 0, 707.049, 604.081 },
  { "nerfstudio_transforms.json", 417, 4032, 3024, 2823.689, 2032.281, 0.058230,
    DK_LENS_BROWN_CONRADY },
  { "pixeltovoxel_metadata_1cam.json", 1, 0, 0, 0, 0.5 },
  { "pixeltovoxel_metadata_4cam.json", 4, 0, 0, 0, 0.5 },
  { "../rgbd/azure_kinect/calibration.json", 2, 1024, 1024, 504.608, 524.781, 0.547940,
    DK_LENS_BROWN_CONRADY },
};

static const gchar *
sample_path (const gchar *name)
{
  return text ("%s/calibration/%s", test_needs_data (), name);
}

TEST (importers, real_files_give_their_facts)
{
  for (gsize i = 0; i < G_N_ELEMENTS (samples) && test_needs_data (); i++) {
    const GstDepthRig *rig = load (sample_path (samples[i].name));
    const DkLens *lens = &rig->cameras->geometry.lens;

    g_assert_cmpuint (rig->n_cameras, ==, samples[i].n_cameras);
    g_assert_cmpuint (lens->width, ==, samples[i].width);
    g_assert_cmpuint (lens->height, ==, samples[i].height);
    g_assert_cmpint (lens->model, ==, samples[i].model);
    assert_near (lens->fx, samples[i].fx, 1e-3);
    assert_near (lens->cx, samples[i].cx, 1e-3);
    assert_near (lens->k[0], samples[i].k1, 1e-6);
  }
}

TEST (importers, real_files_give_their_poses)
{
  gdouble pixel[2];

  if (!test_needs_data ())
    return;
  assert_position (&load (sample_path ("kalibr_camchain.yaml"))->cameras[1], 0.101, 0.002, 0.001);
  assert_position (&load (sample_path ("pixeltovoxel_metadata_4cam.json"))->cameras[1], 0, 603, 0);
  const GstDepthRig *colmap = load (sample_path ("colmap"));
  g_assert_cmpstr (colmap->cameras[3].name, ==, "03.jpg");
  g_assert_cmpstr (load (sample_path ("colmap/images.txt"))->json, ==, colmap->json);

  /* KITTI's label puts a pedestrian at this point, and in the box from (712, 143) to (811, 308) of
   * camera 2. */
  TestCamera kitti = camera_from (&load (sample_path ("kitti_calib_000000.txt"))->cameras[2]);
  g_assert_true (camera_project (&kitti, (gdouble[]){ 8.74, -1.87, -0.65 }, pixel));
  assert_near (pixel[0], 762, 10);
  assert_near (pixel[1], 225, 10);
}

TEST (importers, an_azure_kinects_modes_are_parts_of_its_sensors)
{
  if (!test_needs_data ())
    return;
  const GstDepthRig *factory = load (sample_path ("../rgbd/azure_kinect/calibration.json"));
  const GstDepthRig *expected = load (sample_path ("../rgbd/azure_kinect/rig.json"));

  for (guint i = 0; i < 2; i++) {
    const DkCamera *right = &expected->cameras[i].geometry;
    GstDepthCamera camera = factory->cameras[i];

    g_assert_true (gst_depth_camera_fit (&camera, right->lens.width, right->lens.height, nullptr));
    assert_near (camera.geometry.lens.fy, right->lens.fy, 1e-3);
    assert_near (camera.geometry.lens.cx, right->lens.cx, 1e-3);
    assert_near (camera.geometry.lens.cy, right->lens.cy, 1e-3);
    for (guint k = 0; k < 16; k++) {
      assert_near (camera.geometry.lens.k[k % 8], right->lens.k[k % 8], 1e-9);
      assert_near (camera.geometry.world_from_camera[k], right->world_from_camera[k], 1e-6);
    }
  }
}

TEST (importers, files_read_the_same_however_they_were_saved)
{
  for (gsize i = 0; i < G_N_ELEMENTS (samples) && test_needs_data (); i++) {
    GstBuffer *file = read_file (sample_path (samples[i].name));
    const gchar *original = text ("%.*s", (gint) gst_buffer_get_size (file), buffer_bytes (file));
    g_auto (GStrv) lines = g_strsplit (original, "\n", -1);
    const gchar *expected = load_text (original)->json,
                *crlf = keep (g_strjoinv ("\r\n", lines), g_free);

    g_assert_cmpstr (load_text (text ("\xef\xbb\xbf%s\r\n\r\n", crlf))->json, ==, expected);
    g_assert_cmpstr (load_text (keep (g_strjoinv (" \n\n", lines), g_free))->json, ==, expected);
    if (*original != '<')
      g_assert_cmpstr (load_text (text ("# mine\n%s", original))->json, ==, expected);
  }
}

#define K "[500, 0, 320, 0, 510, 240, 0, 0, 1]"
#define RS "{width: 640, height: 480, fx: 500, fy: 510, ppx: 320, ppy: 240"
#define LEVEL "fov_degrees: 60, yaw: 0, pitch: 0, roll: 0"
#define TURNED "[0, 1, 0, -1, 0, 0, 0, 0, 1]"

TEST (importers, other_spellings_of_the_same_camera)
{
  const gchar *const files[] = {
    "{\"width\": 640, \"height\": 480, \"K\": " K ", \"D\": [], \"distortion_model\": \"\"}",
    "k: " K "\nd: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]\n---\nk: [1]\n---\n",
    "width: 2000\nheight: 2000\nk: [1000, 0, 740.5, 0, 1020, 530.5, 0, 0, 1]\nd: []\nbinning_x: "
    "2\nbinning_y: 2\n"
    "roi: {x_offset: 100, y_offset: 50, width: 1280, height: 960}",
    "<opencv_storage><cameraMatrix><data>500 0 320\n0 510 240 0 0 1</data></cameraMatrix>"
    "<distCoeffs><data>0 0 0 0</data></distCoeffs><seen><_>1</_><_>2</_></seen></opencv_storage>",
    RS ", model: distortion.none, coeffs: [0, 0, 0, 0, 0]}",
    RS ", model: RS2_DISTORTION_INVERSE_BROWN_CONRADY}",
    "[[500, 0, 320],\n [0, 510, 240],\n [0, 0, 1]]",
    "500 0 320 0\n0 510 240 0\n0 0 1 0\n0 0 0 1\n",
    "7 OPENCV 640 480 500 510 320.5 240.5 0 0 0 0",
    "{frames: [{fl_x: 500, fl_y: 510, cx: 320.5, cy: 240.5, transform_matrix: [[1, 0, 0, 0], [0, "
    "1, 0, 0], [0, 0, 1, 0]]}]}",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    GstDepthCamera camera = load_text (files[i])->cameras[0];
    const DkLens *lens = &camera.geometry.lens;

    g_assert_true (gst_depth_camera_fit (&camera, 640, 480, nullptr));
    g_assert_cmpstr (text ("%g %g %g %g", lens->fx, lens->fy, lens->cx, lens->cy), ==,
                     "500 510 320 240");
  }
}

/* Each file says that a point x1 in the first camera's axes is x2 = R x1 + (0.1, 0, 0) in the
 * second's, where R turns x to y. */
TEST (importers, extrinsics_become_camera_to_world_poses)
{
  const gchar *const files[] = {
    "{depth: " RS "}, color: " RS "}, depth_to_color: {rotation: " TURNED
    ", translation: [0.1, 0, 0]}}",
    "{M1: " K ", D1: [], M2: " K ", D2: [], R: [0, -1, 0, 1, 0, 0, 0, 0, 1], T: [0.1, 0, 0]}",
    "{parameters: [{intrinsic_matrix: " K "}, {intrinsic: {intrinsic_matrix: " K "}, "
    "extrinsic: [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0.1, 0, 0, 1]}]}",
    "cam0: {intrinsics: [5, 5, 3, 2], resolution: [6, 4], T_cam_imu: [1, 0, 0, 0, 0, 1, 0, 0, 0, "
    "0, 1, 7]}\n"
    "cam1: {intrinsics: [5, 5, 3, 2], resolution: [6, 4], T_cam_imu: [0, -1, 0, 0.1, 1, 0, 0, 0, "
    "0, 0, 1, 7]}",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    const GstDepthCamera *second = &load_text (files[i])->cameras[1];

    assert_position (second, 0, 0.1, 0);
    assert_near (second->geometry.world_from_camera[1], 1, 1e-12);
  }
}

TEST (importers, what_a_file_says_in_other_words_counts)
{
  const GstDepthCamera *camera =
      load_text ("cameraMatrix: " K
                 "\ndistortionCoefficients: [0.1, 0, 0, 0]\ncamera_model: fisheye\n"
                 "cameraResolution: [640, 480]\ndepth_scale: 5000")
          ->cameras;

  g_assert_cmpint (camera->geometry.lens.model, ==, DK_LENS_KANNALA_BRANDT);
  g_assert_cmpuint (camera->geometry.lens.height, ==, 480);
  g_assert_cmpfloat (camera->depth_scale_m, ==, 0.0002);
  g_assert_cmpfloat (
      load_text (RS ", distortion_coeffs: [-0.3, 0, 0, 0]}")->cameras->geometry.lens.k[0], ==,
      -0.3);

  temp_file ("calib_velo_to_cam.txt",
             "calib_time: 15-Mar-2012\nR: 0 -1 0 0 0 -1 1 0 0\nT: 0 0 -0.3\n");
  camera =
      load_text ("R_rect_00: 1 0 0 0 1 0 0 0 1\nP_rect_02: 5 0 3 0.5 0 5 2 0 0 0 1 0\n")->cameras;
  assert_position (camera, 0.3, 0.1, 0);
}

/* Rz (90) Ry (0) Rx (90) makes a camera that looks along -z, with y up, look along -x with z up. */
TEST (importers, pixeltovoxel_angles_and_field_of_view)
{
  GstDepthCamera camera =
      load_text ("[{camera_position: [9, 0, 0], yaw: 90, pitch: 90, roll: 0, fov_degrees: 90}]")
          ->cameras[0];
  gdouble pixel[2];

  g_assert_true (gst_depth_camera_fit (&camera, 200, 100, nullptr));
  TestCamera fitted = camera_from (&camera);
  g_assert_true (camera_project (&fitted, (gdouble[]){ -1, 2, 1 }, pixel));
  assert_near (pixel[0], 120, 1e-9);
  assert_near (pixel[1], 40, 1e-9);
}

TEST (importers, what_is_wrong_is_named)
{
  const gchar *const cases[][2] = {
    { "image_width: 640\nimage_height: 480\ncamera_matrix: {data: " K "}",
      "distortion_coefficients is missing" },
    { "k: [500, 0, 320]\nd: []", "camera_matrix must be 9 numbers" },
    { "k: [0, 0, 0, 0, 0, 0, 0, 0, 0]\nd: []", "not calibrated" },
    { "k: [500, 9, 320, 0, 510, 240, 0, 0, 1]\nd: []", "skew of 9" },
    { "k: " K "\nd: [1, 2]", "must be 4 numbers" },
    { "k: " K "\nd: [0, 0, 0, 0, 0, 0, 0, 0, 1]", "at most 8" },
    { "k: " K "\nd: []\ndistortion_model: double_sphere", "distortion_model is \"double_sphere\"" },
    { "cam0: {camera_model: omni}", "cam0: camera_model is \"omni\"" },
    { "cam0: {intrinsics: [5, 5, 3, 2], resolution: [6e9, 4]}", "resolution is 6e+09" },
    { RS ", model: 9}", "model is \"9\"" },
    { "{depth: " RS "}, color: " RS "}}", "depth_to_color: rotation is missing" },
    { "1 THIN_PRISM_FISHEYE 6 4 1 1 1 1", "MODEL is \"THIN_PRISM_FISHEYE\"" },
    { "1 PINHOLE 640 480 500", "4 PARAMS" },
    { "P0: 5 0 3 0 0 5 2 0 0 0 1 0\nP1: 5 0", "P1 must be 12 numbers" },
    { "585,5 0 320,5\n0 585 240\n0 0 1", "11 numbers" },
    { "{camera_angle_x: 1, frames: [{transform_matrix: [[2, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, "
      "0]]}]}",
      "frame 0: transform_matrix is not rigid" },
    { "[{camera_position: [0, 0, 0], " LEVEL
      "}, {camera_position: [1, 0, 0], frame_index: 1, " LEVEL "}]",
      "another pose" },
    { "{M1: " K ", D1: [], M2: " K ", D2: []}", "R is missing" },
    { "{depth: " RS "}, color: " RS "}, extrinsics: {rotation: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}}",
      "rows or columns" },
    { "{CalibrationInformation: {Cameras: [{Purpose: CALIBRATION_CameraPurposePhotoVideo, "
      "Intrinsics: {ModelType: "
      "CALIBRATION_LensDistortionModelBrownConrady, ModelParameters: [.5, .5, 1, 1, 0, 0, 0, 0, 0, "
      "0, 0, 0, 0, 0]}, "
      "Rt: {Rotation: [1, 0, 0, 0, 1, 0, 0, 0, 1], Translation: [0, 0, 0]}}]}}",
      "SensorWidth and SensorHeight are missing" },
    { "<!-- nothing -->", "not a rig file" },
    { "%ODD \xff", "begin with %" },
    { "<opencv_storage><camera_matrix>", "unexpectedly" },
    { keep (g_strnfill (9 << 20, ' '), g_free), "at most 8 MiB" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = nullptr;
    const gchar *path = temp_file ("bad", cases[i][0]);

    g_assert_null (gst_depth_rig_load (path, &error));
    assert_contains (error->message, path);
    assert_contains (error->message, cases[i][1]);
  }
}

TEST (importers, a_file_with_no_size_is_refused_for_frames_it_cannot_be_for)
{
  const gchar *head = text ("cudadeproject calibration=%s ! fakesink", temp_file ("k.txt", K));

  run_to_end (run_alone (text ("depthtestsrc num-buffers=1 ! %s", head)));
  run_expect_error (run_alone (text ("depthtestsrc ! video/x-raw,width=1280 ! %s", head)),
                    "states no size");
}

TEST (importers, the_tool_joins_files)
{
  const gchar *tool = text ("%s/../tools/gst-depth-rig", g_test_get_dir (G_TEST_BUILT));
  const gchar *pair = temp_file ("pair", "{M1: " K ", D1: [], M2: " K
                                         ", D2: [], R: [1, 0, 0, 0, 1, 0, 0, 0, 1], T: [0, 0, 0]}");
  const gchar *argv[] = { tool,   "--name", "a\"",   "--pose",         "1,0,0,5,0,1,0,0,0,0,1,0",
                          pair,   "-c",     "right", "--size=640x480", pair,
                          nullptr };
  g_autofree gchar *output = nullptr;
  g_autoptr (GError) error = nullptr;
  gint status;

  /* The test program may have been copied out of its build folder. Inside one, the tool must run.
   */
  if (!g_file_test (text ("%s/../build.ninja", g_test_get_dir (G_TEST_BUILT)),
                    G_FILE_TEST_EXISTS) &&
      !g_file_test (tool, G_FILE_TEST_EXISTS)) {
    g_test_skip ("gst-depth-rig is not beside the tests");
    return;
  }
  g_spawn_sync (nullptr, (gchar **) argv, nullptr, 0, nullptr, nullptr, &output, nullptr, &status,
                &error);
  g_assert_no_error (error);
  g_assert_cmpint (status, ==, 0);
  const GstDepthRig *rig = load_text (output);
  g_assert_cmpuint (rig->n_cameras, ==, 3);
  g_assert_cmpstr (rig->cameras[1].name, ==, "a\"-right");
  assert_position (&rig->cameras[1], 5, 0, 0);
  assert_position (&rig->cameras[2], 0, 0, 0);
  g_assert_cmpuint (rig->cameras[2].geometry.lens.width, ==, 640);
}
