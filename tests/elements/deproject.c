#include "tests/support/test.h"

#define TOLERANCE_M 1e-5

typedef struct {
  gdouble scale, min, max;
  gboolean organized;
} Options;

static guint16 *
random_depth (GRand *random, guint n)
{
  guint16 *depth = scratch_array (guint16, n);

  for (guint i = 0; i < n; i++) {
    gint kind = g_rand_int_range (random, 0, 20);
    depth[i] = kind == 0 ? 0 : kind == 1 ? 65535 : g_rand_int_range (random, 1, 8000);
  }
  return depth;
}

/* Compares @cloud with the reference deprojection of @depth, and returns the number of valid
 * pixels. */
static guint
check_cloud (const GstDepthFrame *cloud, const TestCamera *camera, const guint16 *depth,
             Options options)
{
  const gfloat (*points)[3] = positions_of (cloud);
  guint row = 0, n_valid = 0;

  for (guint i = 0; i < camera->width * camera->height; i++) {
    gdouble z = depth[i] * options.scale, ray[3];
    guint u = i % camera->width, v = i / camera->width;
    gboolean valid = depth[i] != 0 && depth[i] != 65535 && z >= options.min - 1e-9 &&
                     z <= options.max + 1e-9 && camera_ray (camera, u, v, ray);

    if (!valid && !options.organized)
      continue;
    g_assert_cmpuint (row, <, rows_of (cloud, "position"));
    for (guint axis = 0; axis < 3; axis++) {
      if (valid)
        assert_near (points[row][axis], camera->pose[4 * axis + 3] + ray[axis] * z, TOLERANCE_M);
      else
        g_assert_true (isnan (points[row][axis]));
    }
    row++;
    n_valid += valid;
  }
  g_assert_cmpuint (rows_of (cloud, "position"), ==, row);
  g_assert_cmpuint (cloud->width, ==, options.organized ? camera->width : 0);
  return n_valid;
}

static void
push_depth (Run *run, const TestCamera *camera, const guint16 *depth, gboolean big_endian,
            guint padding, guint index)
{
  GstVideoFormat format = big_endian ? GST_VIDEO_FORMAT_GRAY16_BE : GST_VIDEO_FORMAT_GRAY16_LE;
  guint n = camera->width * camera->height;
  guint16 *stored = scratch_array (guint16, n);

  for (guint i = 0; i < n; i++)
    stored[i] = big_endian ? GUINT16_TO_BE (depth[i]) : GUINT16_TO_LE (depth[i]);
  run_push (run, "in", video_caps (format, camera->width, camera->height),
            make_picture (format, camera->width, camera->height, stored, padding), index);
}

TEST (deproject, matches_the_reference_at_any_size_stride_and_byte_order)
{
  const guint sizes[][3] = { { 64, 48, 0 },  { 1, 1, 0 },     { 3, 5, 1 },  { 37, 29, 6 },
                             { 132, 7, 24 }, { 260, 131, 3 }, { 64, 48, 0 } };
  GRand *random = test_random (1);

  for (guint variant = 0; variant < 4; variant++) {
    Options options = { 0.001, 0, INFINITY, .organized = variant & 1 };
    Run *run = run_start (text (IN "! cudadeproject name=d organized=%d !" OUT, options.organized));

    for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
      TestCamera camera =
          camera_new (sizes[i][0], sizes[i][1], 0.8 * MAX (sizes[i][0], sizes[i][1]));
      const guint16 *depth = random_depth (random, camera.width * camera.height);

      if (variant & 2) {
        memcpy (camera.k, (gdouble[]){ -0.2, 0.08, 0.002, -0.001, 0.01 }, 5 * sizeof (gdouble));
        camera_aim (&camera, (gdouble[]){ 1, -2, 1.5 }, (gdouble[]){ 0.2, 0.3, 0 });
      }
      run_set (run, "d", "calibration", rig_file (&camera, 1));
      push_depth (run, &camera, depth, (i + variant) % 2, sizes[i][2], i);
      check_cloud (run_pull_frame (run, "out"), &camera, depth, options);
    }
  }
}

TEST (deproject, interpolates_the_lens_of_a_large_picture)
{
  TestCamera camera = camera_new (2048, 96, 3000);
  const guint16 *depth = random_depth (test_random (2), camera.width * camera.height);

  memcpy (camera.k, (gdouble[]){ -0.05, 0.06, 0.001, -0.001, -0.02 }, 5 * sizeof (gdouble));
  Run *run = run_start (text (IN "! cudadeproject calibration=%s !" OUT, rig_file (&camera, 1)));
  push_depth (run, &camera, depth, FALSE, 0, 0);
  check_cloud (run_pull_frame (run, "out"), &camera, depth, (Options){ 0.001, 0, INFINITY, TRUE });
}

TEST (deproject, depth_limits_include_their_ends)
{
  const guint16 depth[] = { 299, 300, 301, 699, 700, 701, 0, 65535 };
  TestCamera camera = camera_new (8, 1, 10);
  Run *run = run_start (
      text (IN "! cudadeproject calibration=%s min-depth=0.3 max-depth=0.7 organized=false !" OUT,
            rig_file (&camera, 1)));

  push_depth (run, &camera, depth, FALSE, 0, 0);
  g_assert_cmpuint (check_cloud (run_pull_frame (run, "out"), &camera, depth,
                                 (Options){ 0.001, 0.3, 0.7, FALSE }),
                    ==, 4);
}

TEST (deproject, a_frame_of_holes_gives_an_empty_cloud_with_its_time)
{
  TestCamera camera = camera_new (20, 10, 20);
  Run *run =
      run_start (text (IN "! cudadeproject calibration=%s organized=false ! cudavoxelize !" OUT,
                       rig_file (&camera, 1)));

  push_depth (run, &camera, scratch_array (guint16, 200), FALSE, 0, 30);
  GstBuffer *buffer = run_pull (run, "out");
  g_assert_cmpuint (rows_of (parse_frame (buffer), "position"), ==, 0);
  g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==, GST_SECOND);
  assert_contains (text ("%.200s", buffer_bytes (buffer) + 8), "\"pts\":\"1000000000\"");
}

TEST (deproject, properties_override_the_file_while_playing)
{
  TestCamera camera = camera_new (40, 30, 50);
  const guint16 *depth = random_depth (test_random (3), 1200);
  Run *run =
      run_start (text (IN "! cudadeproject name=d calibration=%s !" OUT, rig_file (&camera, 1)));

  push_depth (run, &camera, depth, FALSE, 0, 0);
  check_cloud (run_pull_frame (run, "out"), &camera, depth, (Options){ 0.001, 0, INFINITY, TRUE });

  camera.fx = 61.5;
  camera.cy = -3;
  camera_aim (&camera, (gdouble[]){ 2, 1, 0 }, (gdouble[]){ 0, 0, 1 });
  run_set (run, "d", "fx", "61.5");
  run_set (run, "d", "cy", "-3");
  run_set (run, "d", "depth-scale", "0.0002");
  run_set (run, "d", "pose", numbers (camera.pose, 16));
  push_depth (run, &camera, depth, FALSE, 0, 1);
  const GstDepthFrame *cloud = run_pull_frame (run, "out");
  check_cloud (cloud, &camera, depth, (Options){ 0.0002, 0, INFINITY, TRUE });
  g_assert_cmpfloat (cloud->cameras->cameras[0].geometry.world_from_camera[3], ==, 2);
}

TEST (deproject, real_captures_match_the_reference)
{
  static const struct {
    const gchar *file, *rig;
    gdouble focal, cx, cy, scale;
    guint n_valid;
  } captures[] = {
    { "tum/depth.png", nullptr, 525, 319.5, 239.5, 0.0002, 248250 },
    { "7scenes/frame-000850.depth.png", nullptr, 585, 320, 240, 0.001, 0 },
    { "redwood/depth/00000.png", nullptr, 525, 319.5, 239.5, 0.001, 0 },
    { "realsense_d435/depth.png", "realsense_d435/rig.json", .scale = 0.001, .n_valid = 286520 },
    { "azure_kinect/depth.png", "azure_kinect/rig.json", .scale = 0.001, .n_valid = 281945 },
  };
  const gchar *data = test_needs_data ();

  for (guint i = 0; data && i < G_N_ELEMENTS (captures); i++) {
    const gchar *rig = captures[i].rig ? text ("%s/rgbd/%s", data, captures[i].rig) : nullptr;
    g_autoptr (GstDepthRig) loaded = rig ? gst_depth_rig_load (rig, nullptr) : nullptr;
    TestCamera camera = camera_new (640, 480, 1);

    camera.fx = camera.fy = captures[i].focal;
    camera.cx = captures[i].cx;
    camera.cy = captures[i].cy;
    if (loaded)
      camera = camera_from (&loaded->cameras[0]);
    Run *run = run_start (text (
        "filesrc location=%s/rgbd/%s ! pngdec ! tee name=t ! queue ! appsink name=raw sync=false "
        "t. ! cudadeproject %s !" OUT,
        data, captures[i].file,
        rig ? text ("calibration=%s", rig)
            : text ("fx=%g fy=%g cx=%g cy=%g depth-scale=%g", camera.fx, camera.fy, camera.cx,
                    camera.cy, captures[i].scale)));
    guint16 *depth = (guint16 *) buffer_bytes (run_pull (run, "raw"));

    for (guint p = 0; p < camera.width * camera.height; p++)
      depth[p] = GUINT16_FROM_BE (depth[p]);
    guint n_valid = check_cloud (run_pull_frame (run, "out"), &camera, depth,
                                 (Options){ captures[i].scale, 0, INFINITY, TRUE });
    g_assert_cmpuint (n_valid, >, 200000);
    g_assert_true (captures[i].n_valid == 0 || n_valid == captures[i].n_valid);
  }
}
