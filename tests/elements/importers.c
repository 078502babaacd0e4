/* These tests read the calibration files of other tools. */
#include "tests/support/rigs.h"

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
    const GstDepthRig *rig = load_rig (sample_path (samples[i].name));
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
  assert_position (&load_rig (sample_path ("kalibr_camchain.yaml"))->cameras[1], 0.101, 0.002,
                   0.001);
  assert_position (&load_rig (sample_path ("pixeltovoxel_metadata_4cam.json"))->cameras[1], 0, 603,
                   0);
  const GstDepthRig *colmap = load_rig (sample_path ("colmap"));
  g_assert_cmpstr (colmap->cameras[3].name, ==, "03.jpg");
  g_assert_cmpstr (load_rig (sample_path ("colmap/images.txt"))->json, ==, colmap->json);

  /* KITTI's label puts a pedestrian at this point, and in the box from (712, 143) to (811, 308) of
   * camera 2. */
  TestCamera kitti = camera_from (&load_rig (sample_path ("kitti_calib_000000.txt"))->cameras[2]);
  g_assert_true (camera_project (&kitti, (gdouble[]){ 8.74, -1.87, -0.65 }, pixel));
  assert_near (pixel[0], 762, 10);
  assert_near (pixel[1], 225, 10);
}

TEST (importers, an_azure_kinects_modes_are_parts_of_its_sensors)
{
  if (!test_needs_data ())
    return;
  const GstDepthRig *factory = load_rig (sample_path ("../rgbd/azure_kinect/calibration.json"));
  const GstDepthRig *expected = load_rig (sample_path ("../rgbd/azure_kinect/rig.json"));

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
    const gchar *expected = load_rig_text (original)->json,
                *crlf = keep (g_strjoinv ("\r\n", lines), g_free);

    g_assert_cmpstr (load_rig_text (text ("\xef\xbb\xbf%s\r\n\r\n", crlf))->json, ==, expected);
    g_assert_cmpstr (load_rig_text (keep (g_strjoinv (" \n\n", lines), g_free))->json, ==,
                     expected);
    if (*original != '<')
      g_assert_cmpstr (load_rig_text (text ("# mine\n%s", original))->json, ==, expected);
  }
}

#define RS "{width: 640, height: 480, fx: 500, fy: 510, ppx: 320, ppy: 240"
#define LEVEL "fov_degrees: 60, yaw: 0, pitch: 0, roll: 0"
#define TURNED "[0, 1, 0, -1, 0, 0, 0, 0, 1]"

/* Returns fx, fy, cx and cy of a file's first camera, for frames of 640x480. */
static const gchar *
intrinsics_at_vga (const gchar *contents)
{
  GstDepthCamera camera = load_rig_text (contents)->cameras[0];
  const DkLens *lens = &camera.geometry.lens;

  g_assert_true (gst_depth_camera_fit (&camera, 640, 480, nullptr));
  return text ("%g %g %g %g", lens->fx, lens->fy, lens->cx, lens->cy);
}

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
    "{Camera-Matrix: " K
    ", DistortionCoeffs: [0, 0, 0, 0], ImageSize: [640, 480], newCameraMatrix: [1]}",
    "{intrinsicMatrix: " K
    ", distortion: none, dist_coefs: [0, 0, 0, 0], frame_width: 640, frame_height: 480}",
    "[camera_matrix]\ndata = " K "\n[dist]\ndata = []",
    "{fx: 500, fy: 510, cx: 320, cy: 240, k1: 0, k2: 0}",
    "7, OPENCV, 640, 480, 500, 510, 320.5, 240.5, 0, 0, 0, 0",
    "7 PINHOLE 640 480 500,510,320.5,240.5",
    "7 PINHOLE 640 480 500,0 510 320,5 240,5",
    "7 OPENCV 640 480 500 510 320.5 240.5 0 0 0 0",
    "{frames: [{fl_x: 500, fl_y: 510, cx: 320.5, cy: 240.5, transform_matrix: [[1, 0, 0, 0], [0, "
    "1, 0, 0], [0, 0, 1, 0]]}]}",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++)
    g_assert_cmpstr (intrinsics_at_vga (files[i]), ==, "500 510 320 240");
}

/* Each file says that a point x1 in the first camera's axes is x2 = R x1 + (0.1, 0, 0) in the
 * second's, where R turns x to y. */
TEST (importers, extrinsics_become_camera_to_world_poses)
{
  const gchar *const files[] = {
    "{depth: " RS "}, color: " RS "}, depth_to_color: {rotation: " TURNED
    ", translation: [0.1, 0, 0]}}",
    "{M1: " K ", D1: [], M2: " K ", D2: [], R: [0, -1, 0, 1, 0, 0, 0, 0, 1], T: [0.1, 0, 0]}",
    "{mtxL: " K ", distL: [], mtx_R: " K
    ", dist_R: [], rvec: [0, 0, 1.5707963267948966], tvec: [0.1, 0, 0]}",
    "{leftCameraMatrix: " K ", leftDistCoeffs: [], rightCameraMatrix: " K ", rightDistCoeffs: [], "
    "rotationMatrix: [0, -1, 0, 1, 0, 0, 0, 0, 1], translationVector: [0.1, 0, 0]}",
    "{parameters: [{intrinsic_matrix: " K "}, {intrinsic: {intrinsic_matrix: " K "}, "
    "extrinsic: [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0.1, 0, 0, 1]}]}",
    "cam0: {intrinsics: [5, 5, 3, 2], resolution: [6, 4], T_cam_imu: [1, 0, 0, 0, 0, 1, 0, 0, 0, "
    "0, 1, 7]}\n"
    "cam1: {intrinsics: [5, 5, 3, 2], resolution: [6, 4], T_cam_imu: [0, -1, 0, 0.1, 1, 0, 0, 0, "
    "0, 0, 1, 7]}",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    const GstDepthCamera *second = &load_rig_text (files[i])->cameras[1];

    assert_position (second, 0, 0.1, 0);
    assert_near (second->geometry.world_from_camera[1], 1, 1e-12);
  }
}

TEST (importers, what_a_file_says_in_other_words_counts)
{
  const GstDepthCamera *camera =
      load_rig_text ("cameraMatrix: " K
                     "\ndistortionCoefficients: [0.1, 0, 0, 0]\ncamera_model: fisheye\n"
                     "cameraResolution: [640, 480]\ndepth_scale: 5000")
          ->cameras;

  g_assert_cmpint (camera->geometry.lens.model, ==, DK_LENS_KANNALA_BRANDT);
  g_assert_cmpuint (camera->geometry.lens.height, ==, 480);
  g_assert_cmpfloat (camera->depth_scale_m, ==, 0.0002);
  g_assert_cmpfloat (
      load_rig_text (RS ", distortion_coeffs: [-0.3, 0, 0, 0]}")->cameras->geometry.lens.k[0], ==,
      -0.3);

  temp_file ("calib_velo_to_cam.txt",
             "calib_time: 15-Mar-2012\nR: 0 -1 0 0 0 -1 1 0 0\nT: 0 0 -0.3\n");
  camera = load_rig_text ("R_rect_00: 1 0 0 0 1 0 0 0 1\nP_rect_02: 5 0 3 0.5 0 5 2 0 0 0 1 0\n")
               ->cameras;
  assert_position (camera, 0.3, 0.1, 0);
}

/* Each rotation turns x to y, so the camera is at -R' t = (0, 0.1, 0). */
TEST (importers, a_single_cameras_extrinsics_become_its_pose)
{
  const gchar *const files[] = {
    "{K: " K ", D: [], rvec: [[0], [0], [1.5707963267948966]], tvec: [0.1, 0, 0]}",
    "{K: " K ", D: [], rvecs: [0, 0, 1.5707963267948966], tvecs: [0.1, 0, 0]}",
    "{K: " K ", D: [], rvecs: [[[0], [0], [1.5707963267948966]]], tvecs: [[[0.1], [0], [0]]]}",
    "{K: " K ", D: [], extrinsics: {rvec: [0, 0, 1.5707963267948966], tvec: [0.1, 0, 0]}}",
    "{K: " K ", D: [], R: [0, -1, 0, 1, 0, 0, 0, 0, 1], T: [0.1, 0, 0]}",
    "{K: " K ", D: [], extrinsic_matrix: [0, -1, 0, 0.1, 1, 0, 0, 0, 0, 0, 1, 0]}",
    RS ", rot_matrix: [0, -1, 0, 1, 0, 0, 0, 0, 1], tvec: [0.1, 0, 0]}",
    "<opencv_storage><CameraMatrix><data>500 0 320 0 510 240 0 0 1</data></CameraMatrix>"
    "<DistortionCoeffs><data>0 0 0 0</data></DistortionCoeffs><RotationVector><data>0 0 "
    "1.5707963267948966</data>"
    "</RotationVector><TranslationVector><data>0.1 0 0</data></TranslationVector></opencv_storage>",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    const GstDepthRig *rig = load_rig_text (files[i]);

    assert_position (rig->cameras, 0, 0.1, 0);
    assert_near (rig->cameras->geometry.world_from_camera[1], 1, 1e-12);
    g_assert_cmpstr (caveats_of (rig), ==, "");
  }

  /* A key of this name doesn't say which way it maps. */
  assert_contains (
      caveats_of (load_rig_text ("{K: " K ", D: [], pose: {rvec: [0, 0, 1], tvec: [1, 0, 0]}}")),
      "\"pose\" is not read");

  const GstDepthRig *views = load_rig_text (
      "{K: " K ", D: [], rvecs: [[0, 0, 1], [0, 1, 0]], tvecs: [[1, 2, 3], [4, 5, 6]]}");
  assert_position (views->cameras, 0, 0, 0);
  g_assert_cmpstr (caveats_of (views), ==, "");
  assert_contains (caveats_of (load_rig_text ("{K: " K ", D: [], cameraPosition: [1, 2, 3]}")),
                   "\"cameraPosition\" is not read");
  assert_contains (caveats_of (load_rig_text ("{M1: " K ", D1: [], M2: " K
                                              ", D2: [], R: [0, 0, 0], T: [-60, 0, 0]}")),
                   "no unit of length");
}

TEST (importers, distortion_counts_however_it_is_given)
{
  const struct {
    const gchar *file;
    DkLensModel model;
  } cases[] = {
    { "{intrinsic_matrix: " K ", dist_coefs: [0.1, 0, 0.3, 0]}", DK_LENS_BROWN_CONRADY },
    { RS ", distortionCoeffs: [0.1, 0, 0.3, 0]}", DK_LENS_BROWN_CONRADY },
    { RS ", k1: 0.1, p1: 0.3}", DK_LENS_BROWN_CONRADY },
    { RS ", k1: 0.1, k3: 0.3, model: fisheye}", DK_LENS_KANNALA_BRANDT },
    { RS ", coeffs: [0.1, 0, 0.3, 0], is_fisheye: True}", DK_LENS_KANNALA_BRANDT },
    { "{K: " K ", D: [0.1, 0, 0.3, 0], fisheye: true, camera_model: pinhole}",
      DK_LENS_KANNALA_BRANDT },
    { "{K: " K ", D: [0.1, 0, 0.3, 0], distortionType: equidistant}", DK_LENS_KANNALA_BRANDT },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const DkLens *lens = &load_rig_text (cases[i].file)->cameras->geometry.lens;

    g_assert_cmpint (lens->model, ==, cases[i].model);
    g_assert_cmpstr (numbers (lens->k, 4), ==, numbers ((gdouble[]){ 0.1, 0, 0.3, 0 }, 4));
  }
}

TEST (importers, colmap_images_with_commas)
{
  const gchar *const files[] = {
    "1, 1, 0, 0, 0, 0.5, 0, 0, 7, a,b.jpg\n1.5, 2, -1, 3, 4, -1, 5, 6, -1, 7, 8, -1\n",
    "1 1,0,0,0 0.5,0,0 7 a,b.jpg\n",
    "1 1 0 0 0 0,5 0 0 7 1,2.jpg\n1,5 2 -1 3 4 -1 5 6 -1 7,5 8 -1\n"
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    temp_file ("images.txt", files[i]);
    const GstDepthRig *rig = load_rig_text ("7 PINHOLE 640 480 500 510 320 240");

    g_assert_cmpuint (rig->n_cameras, ==, 1);
    g_assert_cmpstr (rig->cameras->name, ==, i < 2 ? "a,b.jpg" : "1,2.jpg");
    assert_position (rig->cameras, -0.5, 0, 0);
  }
}

#define FRAME(path) "{file_path: " path ", transform_matrix: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]"
#define FRAMES "frames: [" FRAME ("r_9") "}, " FRAME ("r_2") "}, " FRAME ("r_10") "}]}"

TEST (importers, nerf_frames_are_sorted_as_their_tool_sorts_them)
{
  const GstDepthCamera *ngp = load_rig_text ("{camera_angle_x: 1, " FRAMES)->cameras,
                       *studio =
                           load_rig_text ("{fl_x: 5, fl_y: 5, cx: 3, cy: 2, " FRAMES)->cameras;

  g_assert_cmpstr (text ("%s %s %s", ngp[0].name, ngp[1].name, ngp[2].name), ==, "r_2 r_9 r_10");
  g_assert_cmpstr (text ("%s %s %s", studio[0].name, studio[1].name, studio[2].name), ==,
                   "r_10 r_2 r_9");
}

/* An angle of 90 degrees makes the focal length half the side. */
TEST (importers, nerf_intrinsics_as_instant_ngp_reads_them)
{
#define RIGHT "1.5707963267948966"
  const gchar *const cases[][2] = {
    { "{camera_angle_x: " RIGHT ", " FRAMES, "320 320 319.5 239.5" },
    { "{camera_angle_x: " RIGHT ", camera_angle_y: " RIGHT ", " FRAMES, "320 240 319.5 239.5" },
    { "{camera_angle_x: " RIGHT ", camera_angle_y: " RIGHT
      ", w: 640, h: 480, cx: 300, cy: 250, " FRAMES,
      "320 240 299.5 249.5" },
    { "{camera_angle_y: " RIGHT ", w: 640, h: 480, " FRAMES, "240 240 319.5 239.5" },
    { "{camera_angle_x: 1, fl_x: 500, w: 640, h: 480, camera_model: SIMPLE_RADIAL, " FRAMES,
      "500 500 319.5 239.5" },
    { "{fl_x: 500, fl_y: 510, w: 640, h: 480, frames: [" FRAME ("a") ", x_fov: 90}]}",
      "320 320 319.5 239.5" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    g_assert_cmpstr (intrinsics_at_vga (cases[i][0]), ==, cases[i][1]);
}

TEST (importers, pixeltovoxel_defaults)
{
  const gchar *stated = load_rig_text ("[{camera_position: [9, 0, 0], " LEVEL "}]")->json;

  g_assert_cmpstr (load_rig_text ("[{camera_position: [9, 0, 0]}]")->json, ==, stated);
}

/* Rz (90) Ry (0) Rx (90) makes a camera that looks along -z, with y up, look along -x with z up. */
TEST (importers, pixeltovoxel_angles_and_field_of_view)
{
  GstDepthCamera camera =
      load_rig_text ("[{camera_position: [9, 0, 0], yaw: 90, pitch: 90, roll: 0, fov_degrees: 90}]")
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
    { "k: [500, 0, 320]\nd: []", ": k must be 9 numbers" },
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
    { "k: " K "\nd: []\nrvec: [0, 0]\ntvec: [0, 0, 1]", "rvec must be a rotation vector or" },
    { "k: " K "\nd: []\nrvec: [0, 0, 0]\ntvec: [0, 1]", "tvec must be 3 numbers" },
    { "{camera_angle_x: 1, cx: 3, frames: [{}]}", "w and h are missing" },
    { "{camera_angle_x: 1, latlong: true, frames: [{}]}", "none of the lens models" },
    { "<!-- nothing -->", "not a rig file" },
    { "%ODD \xff", "begin with %" },
    { "<opencv_storage><camera_matrix>", "unexpectedly" },
    { keep (g_strnfill (9 << 20, ' '), g_free), "at most 8 MiB" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_rig_refused (cases[i][0], cases[i][1]);
}

TEST (importers, a_file_with_no_size_is_refused_for_frames_it_cannot_be_for)
{
  const gchar *head = text ("cudadeproject calibration=%s ! fakesink", temp_file ("k.txt", K));

  run_to_end (run_alone (text ("depthtestsrc num-buffers=1 ! %s", head)));
  run_expect_error (run_alone (text ("depthtestsrc ! video/x-raw,width=1280 ! %s", head)),
                    "states no size");
}
