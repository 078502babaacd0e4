/* These tests check the lookup table that gives each pixel's ray through a distorting lens. */
#include "kernels/camera/raybatch.h"
#include "tests/support/test.h"

/* Checks that rays project back onto their pixels. Returns the spacing of the table's entries in
 * pixels, and counts the sampled pixels that have no ray. */
static guint
check_round_trip (TestCamera camera, guint *n_holes)
{
  DkError error = {};
  DkDevice *device = test_on_gpu () ? dk_device_cuda (0, &error) : dk_device_cpu ();
  g_autoptr (GstDepthRig) rig = gst_depth_rig_load (rig_file (&camera, 1), nullptr);
  DkLens lens = rig->cameras->geometry.lens;
  DkRayTable table = {};
  DkStream stream;

  dk_stream_init (&stream, device);
  DK_CALL (ray_table_update, &stream, &table, &lens);
  guint64 launches = dk_device_counters ().launches;
  DK_CALL (ray_table_update, &stream, &table, &lens);
  g_assert_cmpuint (dk_device_counters ().launches, ==, launches);

  DkRays rays = table.rays;
  rays.corrections = keep (g_malloc (table.memory.size), g_free);
  dk_copy (&stream, (gpointer) rays.corrections, table.memory.data, table.memory.size);
  g_assert_true (dk_stream_sync (&stream));

  *n_holes = 0;
  for (guint i = 0; i < camera.width * camera.height; i += 1 + camera.width / 800 * 6) {
    guint u = i % camera.width, v = i / camera.width;
    DkVec3 ray = dk_ray_direction (&rays, u, v);
    gdouble pixel[2];
    DkRayBatch run;

    dk_rays_of_batch (&rays, u - u % DK_SIMD, v, &run);
    g_assert_true (isnan (ray.x) ? isnan (run.x[u % DK_SIMD])
                                 : run.x[u % DK_SIMD] == ray.x && run.y[u % DK_SIMD] == ray.y);
    *n_holes += isnan (ray.x) != 0;
    if (!isnan (ray.x) && camera_project (&camera, (gdouble[]){ ray.x, ray.y, 1 }, pixel))
      g_assert_cmpfloat (hypot (pixel[0] - u, pixel[1] - v), <=, 0.005);
  }
  dk_ray_table_clear (&table);
  dk_stream_clear (&stream);
  dk_device_unref (device);
  return 1 << rays.step_log2;
}

TEST (rays, an_8k_table_is_coarse_and_accurate)
{
  TestCamera camera = camera_new (7680, 4320, 5376);
  guint n_holes;

  memcpy (camera.k, (gdouble[]){ -0.05, 0.06, 0.001, -0.001, -0.02 }, 5 * sizeof (gdouble));
  g_assert_cmpuint (check_round_trip (camera, &n_holes), >=, 8);
  g_assert_cmpuint (n_holes, ==, 0);
}

TEST (rays, a_strong_rational_lens_is_accurate_to_its_corners)
{
  TestCamera camera = camera_new (641, 577, 504);
  guint n_holes;

  memcpy (camera.k, (gdouble[]){ 0.548, -0.021, 2e-5, -7e-5, -0.0027, 0.89, 0.086, -0.014 },
          sizeof camera.k);
  check_round_trip (camera, &n_holes);
  g_assert_cmpuint (n_holes, ==, 0);
}

/* The distorted radius r (1 - 0.4 r^2) has its maximum, 0.6086, at r = 0.9129. No ray reaches a
 * pixel that is farther from the centre. */
TEST (rays, pixels_beyond_the_fold_have_none)
{
  TestCamera camera = camera_new (320, 240, 250);
  guint n_holes, beyond = 0;

  camera.k[0] = -0.4;
  check_round_trip (camera, &n_holes);
  for (guint v = 0; v < 240; v++)
    for (guint u = 0; u < 320; u++)
      beyond += hypot ((u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy) > 0.608581;
  g_assert_cmpuint (beyond, >, 10000);
  assert_near (n_holes, beyond, 10);
}

TEST (rays, every_model_is_accurate_over_the_whole_picture)
{
  const TestCamera lenses[] = {
    { .model = "inverse-brown-conrady", .fx = 600, .k = { -0.2, 0.1, 0.01, -0.02, 0.01 } },
    { .model = "modified-brown-conrady", .fx = 600, .k = { 0.15, -0.1, -0.01, 0.02, 0.05 } },
    { .model = "kannala-brandt", .fx = 300, .k = { 0.02, -0.01, 0.004, -0.001 } },
    { .model = "kannala-brandt", .fx = 300 },
    { .model = "ftheta", .fx = 280, .k = { 0.92 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (lenses); i++) {
    TestCamera camera = camera_new (640, 480, lenses[i].fx);
    guint n_holes;

    camera.model = lenses[i].model;
    memcpy (camera.k, lenses[i].k, sizeof camera.k);
    check_round_trip (camera, &n_holes);
    g_assert_cmpuint (n_holes, ==, 0);
  }
}

TEST (rays, a_fisheye_has_none_beyond_a_right_angle)
{
  TestCamera camera = camera_new (256, 256, 95);
  guint n_holes, beyond = 0;

  camera.model = "kannala-brandt";
  check_round_trip (camera, &n_holes);
  for (guint v = 0; v < 256; v++)
    for (guint u = 0; u < 256; u++)
      beyond += hypot ((u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy) > atan (100);
  g_assert_cmpuint (beyond, >, 2000);
  assert_near (n_holes, beyond, 10);
}
