/* These tests cover the modes of cudavoxelize that give a point cloud. */
#include "tests/support/cells.h"

typedef struct {
  guint n;
  const gfloat (*position)[3];
  gfloat *intensity, (*normal)[3];
  guint8 (*color)[4];
  guint16 *ring;
  gdouble *time;
} Cloud;

static Cloud
cloud_of (GRand *random, const gfloat (*positions)[3], guint n)
{
  Cloud cloud = { n,
                  positions,
                  scratch_array (gfloat, n),
                  (gfloat (*)[3]) scratch_array (gfloat, 3 * n),
                  (guint8 (*)[4]) scratch_array (guint32, n),
                  scratch_array (guint16, n),
                  scratch_array (gdouble, n) };

  for (guint i = 0; i < n; i++) {
    /* A few intensities are huge, and must not spoil the means of other voxels. */
    cloud.intensity[i] = (gfloat) (g_rand_double (random) * (i % 50 ? 1e-3 : 1e20));
    for (guint k = 0; k < 4; k++) {
      cloud.normal[i][k % 3] = (gfloat) g_rand_double_range (random, -1, 1);
      cloud.color[i][k] = g_rand_int (random);
    }
    cloud.ring[i] = i;
    cloud.time[i] = 1e9 + i;
  }
  return cloud;
}

static GstBuffer *
pack (const Cloud *c)
{
  return make_cloud (c->n, (TestArray[]){ { "ring", "U16", 2, 0, c->ring },
                                          POSITIONS (c->position),
                                          { "color", "U8", 1, 4, c->color },
                                          { "intensity", "F32", 4, 0, c->intensity },
                                          { "normal", "F32", 4, 3, c->normal },
                                          { "time", "F64", 8, 0, c->time },
                                          {} });
}

static void
check_voxel (const GstDepthFrame *out, guint row, const Voxel *voxel, const Cloud *c,
             const Cells *cells, gboolean centroid)
{
  guint first = point_of (voxel, 0), n = centroid ? voxel->points->len : 1;
  gdouble position[4] = {}, normal[4] = {}, color[4] = {}, intensity = 0;

  for (guint i = 0; i < n; i++) {
    for (guint k = 0; k < 4; k++) {
      position[k] += c->position[point_of (voxel, i)][k % 3];
      normal[k] += c->normal[point_of (voxel, i)][k % 3];
      color[k] += c->color[point_of (voxel, i)][k];
    }
    intensity += c->intensity[point_of (voxel, i)];
  }
  for (guint k = 0; k < 3; k++) {
    assert_near (positions_of (out)[row][k], position[k] / n,
                 n == 1 ? 0 : 3e-7 * cells->voxel_size[k] + 1.2e-7 * fabs (position[k] / n));
    assert_near (((const gfloat *) array_of (out, "normal", DK_F32, 3))[3 * row + k], normal[k] / n,
                 1e-7);
    g_assert_cmpint (((const gint32 *) array_of (out, "coords", DK_I32, 3))[3 * row + k], ==,
                     voxel->cell[k]);
  }
  for (guint k = 0; k < 4; k++)
    g_assert_cmpuint (((const guint8 *) array_of (out, "color", DK_U8, 4))[4 * row + k], ==,
                      floor (color[k] / n + 0.5));
  assert_near (((const gfloat *) array_of (out, "intensity", DK_F32, 1))[row], intensity / n,
               2e-7 * intensity / n);
  g_assert_cmpint (((const gint32 *) array_of (out, "count", DK_I32, 1))[row], ==,
                   voxel->points->len);
  g_assert_cmpuint (((const guint16 *) array_of (out, "ring", DK_U16, 1))[row], ==, c->ring[first]);
  g_assert_cmpfloat (((const gdouble *) array_of (out, "time", DK_F64, 1))[row], ==,
                     c->time[first]);
}

static Run *
start (const Cells *cells, gboolean centroid)
{
  return run_start (text (IN "! cudavoxelize name=v mode=%s %s !" OUT,
                          centroid ? "centroid" : "first", cells_properties (cells)));
}

static const GstDepthFrame *
check (Run *run, const Cloud *cloud, const Cells *cells, gboolean centroid)
{
  Grouping expected = group_points (cells, cloud->position, cloud->n);

  run_push (run, "in", POINTS, pack (cloud), 0);
  const GstDepthFrame *out = run_pull_frame (run, "out");
  g_assert_cmpuint (rows_of (out, "position"), ==, expected.voxels->len);
  for (guint row = 0; row < expected.voxels->len; row++)
    check_voxel (out, row, voxel_at (expected, row), cloud, cells, centroid);

  const GstStructure *stats = run_stats (run, "v");
  g_assert_cmpuint (stat_of (stats, "voxels"), ==, expected.voxels->len);
  g_assert_cmpuint (stat_of (stats, "dropped-points"), ==, expected.dropped_points);
  g_assert_cmpuint (stat_of (stats, "dropped-voxels"), ==, expected.dropped_voxels);
  return out;
}

TEST (voxelize, matches_the_reference_as_sweeps_change_size)
{
  const Cells grids[] = {
    { { 0.1, 0.1, 0.1 } },
    { { 0.3, 0.2, 0.7 }, TRUE, { -4, -1, -2.1, 2, 5, 3.5 } },
    { { 2, 2, 2 }, TRUE, { -4, -4, -4, 4, 4, 4 } },
    { { 0.1, 0.1, 0.1 }, .max_voxels = 700 },
  };
  const guint sizes[] = { 1000, 0, 1, 33, 20011, 4096 };
  GRand *random = test_random (1);

  for (guint i = 0; i < 2 * G_N_ELEMENTS (grids); i++) {
    Run *run = start (&grids[i / 2], i % 2);

    for (guint j = 0; j < G_N_ELEMENTS (sizes); j++) {
      Cloud cloud = cloud_of (random, random_points (random, sizes[j], 5), sizes[j]);
      check (run, &cloud, &grids[i / 2], i % 2);
    }
  }
}

TEST (voxelize, a_hundred_metres_at_a_millimetre_need_no_range)
{
  const Cells cells = { { 0.001, 0.001, 0.001 } };
  GRand *random = test_random (2);
  Cloud cloud = cloud_of (random, random_points (random, 5000, 50), 5000);
  guint64 before = dk_device_counters ().device_bytes;

  check (start (&cells, TRUE), &cloud, &cells, TRUE);
  g_assert_cmpuint (dk_device_counters ().device_bytes - before, <, 10e6);
}

TEST (voxelize, centroids_far_from_the_origin_stay_in_their_cells)
{
  const Cells cells = { { 0.1, 0.1, 0.1 } };
  GRand *random = test_random (3);
  gfloat (*points)[3] = random_points (random, 30000, 1);

  for (guint i = 0; i < 30000; i++) {
    points[i][0] += 200000;
    points[i][2] = 0.05f;
  }
  Cloud cloud = cloud_of (random, points, 30000);
  const GstDepthFrame *out = check (start (&cells, TRUE), &cloud, &cells, TRUE);
  for (guint i = 0; i < 3 * rows_of (out, "position"); i++)
    g_assert_cmpint (floorf (positions_of (out)[i / 3][i % 3] / 0.1f), ==,
                     ((const gint32 *) array_of (out, "coords", DK_I32, 3))[i]);
}

TEST (voxelize, a_million_points_share_one_cell)
{
  const Cells cells = { { 100, 100, 100 }, TRUE, { -50, -50, -50, 50, 50, 50 } };
  GRand *random = test_random (4);
  Cloud cloud = cloud_of (random, random_points (random, 1000000, 20), 1000000);

  g_assert_cmpuint (rows_of (check (start (&cells, TRUE), &cloud, &cells, TRUE), "position"), ==,
                    1);
}

TEST (voxelize, a_cell_beyond_32_bits_is_counted_as_dropped_and_warned_of)
{
  const gfloat points[][3] = { { 1, 2, 3 }, { 1e12f, 0, 0 }, { NAN, 0, 0 } };
  Run *run = run_start (IN "! cudavoxelize name=v voxel-size=0.01 !" OUT);

  for (guint i = 0; i < 2; i++) {
    run_push (run, "in", POINTS, make_cloud (3, (TestArray[]){ POSITIONS (points), {} }), i);
    g_assert_cmpuint (rows_of (run_pull_frame (run, "out"), "position"), ==, 1);
  }
  run_end (run, "in");
  g_assert_cmpint (GST_MESSAGE_TYPE (run_wait_for (run, GST_MESSAGE_WARNING | GST_MESSAGE_EOS,
                                                   GST_CLOCK_TIME_NONE)),
                   ==, GST_MESSAGE_WARNING);
  g_assert_cmpint (GST_MESSAGE_TYPE (run_wait_for (run, GST_MESSAGE_WARNING | GST_MESSAGE_EOS,
                                                   GST_CLOCK_TIME_NONE)),
                   ==, GST_MESSAGE_EOS);
  g_assert_cmpuint (stat_of (run_stats (run, "v"), "total-dropped-points"), ==, 2);
}

/* The cloud's origin is 2^30 cells out, so the sum of the two would wrap round. */
TEST (voxelize, a_cell_number_never_wraps)
{
  const gfloat points[][3] = { { 0, 0, 0 }, { 0x1.8p30f, 0, 0 }, { 0, -0x1.8p30f, 0 } };
  Run *run = run_start (IN "! cudavoxelize name=v voxel-size=1 !" OUT);

  run_push (
      run, "in", POINTS,
      make_safetensors ("{\"__metadata__\":{\"origin\":\"1073741824,-1073741824,0\"},\"position\":"
                        "{\"dtype\":\"F32\",\"shape\":[3,3],\"data_offsets\":[0,36]}}",
                        points, sizeof points),
      0);
  const GstDepthFrame *out = run_pull_frame (run, "out");
  assert_array (out, "coords", DK_I32, 3, gint32, 1 << 30, -(1 << 30), 0);
  g_assert_cmpuint (stat_of (run_stats (run, "v"), "dropped-points"), ==, 2);
}

TEST (voxelize, unknown_values_do_not_count_towards_a_mean)
{
  const gfloat points[][3] = { { 0.125f }, { 0.25f }, { 0.375f }, { 0.75f },
                               { 1.5f },   { 2.5f },  { 2.5f } },
               intensity[] = { NAN, 1, INFINITY, 4, NAN, 0, 3 },
               normals[][3] = { { NAN, NAN, NAN }, { 0, 0, 1 }, { 1, NAN, 0 }, { 0, 0, 1 },
                                { NAN, NAN, NAN }, { 0, 1, 0 }, { 0, 1, 0 } };
  /* Opaque black is a colour. */
  const guint8 colors[][4] = {
    {}, { 200, 100, 50, 255 }, {}, {}, {}, { 0, 0, 0, 255 }, { 100, 0, 0, 255 }
  };
  const GstDepthFrame *out = process_cloud ("cudavoxelize voxel-size=1", 7,
                                            (TestArray[]){ POSITIONS (points),
                                                           { "color", "U8", 1, 4, colors },
                                                           { "intensity", "F32", 4, 0, intensity },
                                                           { "normal", "F32", 4, 3, normals },
                                                           {} });

  assert_array (out, "position", DK_F32, 3, gfloat, 0.375f, 0, 0, 1.5f, 0, 0, 2.5f, 0, 0);
  assert_array (out, "count", DK_I32, 1, gint32, 4, 1, 2);
  assert_array (out, "color", DK_U8, 4, guint8, 200, 100, 50, 255, 0, 0, 0, 0, 50, 0, 0, 255);
  assert_array (out, "intensity", DK_F32, 1, gfloat, 2.5f, NAN, 1.5f);
  assert_array (out, "normal", DK_F32, 3, gfloat, 0, 0, 1, NAN, NAN, NAN, 0, 1, 0);
}

/* The voxels' points are spread over many chunks and warps, and the second frame shows that the
 * first leaves no counts behind. */
TEST (voxelize, unknown_values_are_left_out_of_large_voxels_in_every_frame)
{
  constexpr guint n = 30000;
  gfloat (*points)[3] = (gfloat (*)[3]) scratch_array (gfloat, 3 * n);
  guint32 *colors = scratch_array (guint32, n);
  gdouble *intensity = scratch_array (gdouble, n);
  Run *run = run_start (IN "! cudavoxelize voxel-size=1 !" OUT);

  for (guint frame = 0; frame < 2; frame++) {
    for (guint i = 0; i < n; i++) {
      gboolean is_known = frame == 1 || i % 7 == 3 || i > 20000;

      points[i][0] = (gfloat) (i % 2);
      colors[i] = is_known ? 0xff102030 + i % 2 : 0;
      intensity[i] = is_known ? 6.0 + i % 2 : NAN;
    }
    run_push (run, "in", POINTS,
              make_cloud (n, (TestArray[]){ POSITIONS (points),
                                            { "color", "U8", 1, 4, colors },
                                            { "intensity", "F64", 8, 0, intensity },
                                            {} }),
              frame);
    const GstDepthFrame *out = run_pull_frame (run, "out");
    assert_array (out, "color", DK_U8, 4, guint32, 0xff102030, 0xff102031);
    assert_array (out, "intensity", DK_F64, 1, gdouble, 6, 7);
  }
}

TEST (voxelize, a_real_capture_goes_from_png_to_ply)
{
  const gchar *data = test_needs_data ();
  const Cells cells = { { 0.02, 0.02, 0.02 } };

  if (!data)
    return;
  const gchar *head = text ("filesrc location=%s/rgbd/azure_kinect/depth.png ! pngdec ! "
                            "cudadeproject calibration=%s/rgbd/azure_kinect/rig.json",
                            data, data);
  const GstDepthFrame *cloud = run_pull_frame (run_start (text ("%s !" OUT, head)), "out");
  Grouping expected = group_points (&cells, positions_of (cloud), rows_of (cloud, "position"));
  const gchar *ply = (const gchar *) buffer_bytes (run_pull (
      run_start (text ("%s ! cudavoxelize voxel-size=0.02 ! pointcloudenc format=ply !" OUT, head)),
      "out"));
  const gchar *rows = strstr (ply, "end_header\n") + strlen ("end_header\n");

  /* The reference groups the pipeline's own cloud, which must not be empty. */
  g_assert_cmpuint (expected.voxels->len, >, 1000);
  assert_contains (text ("%.100s", ply), text ("element vertex %u\n", expected.voxels->len));
  for (gsize row = 0; row < expected.voxels->len; row++) {
    const Voxel *voxel = voxel_at (expected, row);

    for (gsize k = 0; k < 3; k++) {
      gdouble sum = 0;
      gfloat written;

      for (guint i = 0; i < voxel->points->len; i++)
        sum += positions_of (cloud)[point_of (voxel, i)][k];
      memcpy (&written, (const guint8 *) rows + 28 * row + 4 * k, sizeof written);
      assert_near (written, sum / voxel->points->len, 1e-6);
    }
  }
}
