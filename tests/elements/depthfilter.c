/* These tests cover cudadepthfilter, and depth that is given as floats. */
#include "tests/support/test.h"

#define GRAY16 GST_VIDEO_FORMAT_GRAY16_LE

/* Filters one frame. The width must be even, so that the output's rows have no padding. */
static const guint16 *
step (Run *run, const guint16 *depth, guint width, guint height, guint index)
{
  run_push (run, "in", video_caps (GRAY16, width, height),
            make_picture (GRAY16, width, height, depth, 3), index);
  return (const guint16 *) buffer_bytes (run_pull (run, "out"));
}

static const guint16 *
filter (const gchar *properties, const guint16 *depth, guint width, guint height)
{
  return step (run_start (text (IN "! cudadepthfilter %s !" OUT, properties)), depth, width, height,
               0);
}

#define assert_depths(got, ...)                                                            \
  g_assert_cmpmem (got, sizeof ((guint16[]){ __VA_ARGS__ }), ((guint16[]){ __VA_ARGS__ }), \
                   sizeof ((guint16[]){ __VA_ARGS__ }))

TEST (depthfilter, does_nothing_until_asked)
{
  assert_depths (filter ("", (guint16[]){ 1, 900, 0, 65534 }, 4, 1), 1, 900, 0, 65534);
}

TEST (depthfilter, decimation_takes_the_median_or_mean_of_the_valid)
{
  const guint16 depth[4][8] = { { 10, 90, 0, 0, 5, 0, 0, 0 },
                                { 20, 30, 0, 65535, 0, 0, 0, 0 },
                                { 70, 0, 50, 60, 0, 0, 0, 0 },
                                { 0, 0, 0, 40, 0, 0, 8, 0 } };

  assert_depths (filter ("decimation=2", *depth, 8, 4), 20, 0, 5, 0, 70, 50, 0, 8);
  assert_depths (filter ("decimation=3", *depth, 8, 4), 30, 5);
  assert_depths (filter ("decimation=4", *depth, 8, 4), 46, 7);
  run_expect_error (
      run_alone ("depthtestsrc ! video/x-raw,width=8 ! cudadepthfilter decimation=7 ! fakesink"),
      "leaves nothing");
}

TEST (depthfilter, a_wall_stays_in_place_when_decimation_changes)
{
  TestCamera camera = camera_new (212, 121, 150);
  const gchar *rig = rig_file (&camera, 1);
  const gchar *const chains[] = {
    text ("cudadepthfilter name=f calibration=%s ! cudadeproject", rig),
    text ("cudadepthfilter name=f ! cudadeproject calibration=%s", rig),
    text ("cudadepthfilter decimation=2 ! cudadepthfilter name=f ! cudadeproject fx=%g fy=%g cx=%g "
          "cy=%g",
          camera.fx, camera.fy, camera.cx, camera.cy),
  };
  guint16 *wall = scratch_array (guint16, 212 * 121);

  /* The wall is the plane z = 2 + 0.4 y, and its depth is in steps of 0.1 mm. */
  for (guint i = 0; i < 212 * 121; i++)
    wall[i] = (guint16) round (20000 / (1 - 0.4 * (floor (i / 212.0) - camera.cy) / camera.fy));
  for (gsize i = 0; i < G_N_ELEMENTS (chains); i++) {
    Run *run = run_start (text (IN "! %s depth-scale=0.0001 !" OUT, chains[i]));

    for (guint frame = 0, factor = 1; factor <= 7; frame++, factor += 2) {
      run_set (run, "f", "decimation", text ("%u", factor));
      run_push (run, "in", video_caps (GRAY16, 212, 121), make_picture (GRAY16, 212, 121, wall, 0),
                frame);
      const GstDepthFrame *cloud = run_pull_frame (run, "out");
      guint total = factor * (i == 2 ? 2 : 1);

      g_assert_cmpuint (cloud->width, ==, 212 / total);
      for (guint row = 0; row < rows_of (cloud, "position"); row++) {
        const gfloat *p = positions_of (cloud)[row];

        /* The last chain first decimates by 2. That takes the lower median of two rows, which is
         * half a pixel off, so it has a wider tolerance. */
        assert_near (p[2], 2 + 0.4 * p[1], i == 2 ? 0.006 : 0.001);
        assert_near (p[0] / p[2] * camera.fx + camera.cx, (row % cloud->width + 0.5) * total - 0.5,
                     1e-3);
      }
    }
  }
}

TEST (depthfilter, spatial_smoothing_keeps_edges_and_holes)
{
  GRand *random = test_random (1);
  guint16 *depth = scratch_array (guint16, 70 * 50);
  gdouble before = 0, after = 0;

  for (guint i = 0; i < 70 * 50; i++)
    depth[i] = i % 97 == 0 ? 0 : (i % 70 < 33 ? 1000 : 1050) + g_rand_int_range (random, -6, 7);
  const guint16 *smooth = filter ("spatial=true", depth, 70, 50);
  for (guint i = 0; i < 70 * 50; i++) {
    gint truth = depth[i] == 0 ? 0 : i % 70 < 33 ? 1000 : 1050;

    assert_near (smooth[i], truth, truth ? 3 : 0);
    before += pow (depth[i] - truth, 2);
    after += pow (smooth[i] - truth, 2);
  }
  g_assert_cmpfloat (after, <, before / 16);
  g_assert_cmpmem (filter ("spatial=true spatial-alpha=1", depth, 70, 50), 7000, depth, 7000);
}

TEST (depthfilter, temporal_smoothing_follows_motion_and_bridges_holes)
{
  Run *run = run_start (IN "! cudadepthfilter temporal=true !" OUT);

  assert_depths (step (run, (guint16[]){ 1000, 1000, 1000, 0 }, 4, 1, 0), 1000, 1000, 1000, 0);
  assert_depths (step (run, (guint16[]){ 1010, 1500, 1000, 700 }, 4, 1, 1), 1004, 1500, 1000, 700);
  assert_depths (step (run, (guint16[]){ 1014, 0, 0, 0 }, 4, 1, 2), 1008, 0, 1000, 0);
  for (guint frame = 3; frame < 6; frame++)
    g_assert_cmpuint (step (run, (guint16[4]){}, 4, 1, frame)[2], ==, frame < 5 ? 1000 : 0);
  /* A change of size clears the filter's history. */
  assert_depths (step (run, (guint16[]){ 1000, 0 }, 2, 1, 6), 1000, 0);
}

TEST (depthfilter, holes_are_filled_from_their_row)
{
  const gchar *const modes[] = { "left", "farthest", "nearest" };
  const guint16 expected[][4] = { { 0, 500, 900, 300 },
                                  { 500, 900, 900, 300 },
                                  { 500, 500, 300, 300 } };
  guint16 depth[2][140] = { { [5] = 500, [100] = 900, [104] = 300 } };

  for (gsize i = 0; i < G_N_ELEMENTS (modes); i++) {
    const guint16 *filled = filter (text ("holes=%s", modes[i]), *depth, 140, 2);

    for (guint u = 0; u < 280; u++)
      g_assert_cmpuint (filled[u], ==,
                        u >= 140      ? 0
                        : depth[0][u] ? depth[0][u]
                                      : expected[i][(u > 5) + (u > 100) + (u > 104)]);
  }
}

TEST (depthfilter, flying_pixels_go_and_thin_things_stay)
{
  const guint16 line[] = { 1000, 1010, 1500, 2000, 2010, 1000, 2010, 0, 900, 2000 };

  assert_depths (filter ("flying-pixels=true", line, 10, 1), 1000, 1010, 0, 2000, 2010, 1000, 2010,
                 0, 900, 2000);
  assert_depths (filter ("flying-pixels=true", (guint16[]){ 900, 900, 1400, 900, 2000, 900 }, 2, 3),
                 900, 900, 0, 900, 2000, 900);
}

static guint
flood (guint16 *depth, gint u, gint v, guint16 value, guint16 *patch)
{
  if (u < 0 || v < 0 || u >= 70 || v >= 40 || depth[v * 70 + u] != value)
    return 0;
  depth[v * 70 + u] = 0;
  patch[0] = v * 70 + u;

  guint n = 1;
  for (gint side = 0; side < 4; side++)
    n += flood (depth, u + (side == 0) - (side == 1), v + (side == 2) - (side == 3), value,
                patch + n);
  return n;
}

TEST (depthfilter, speckles_are_patches_of_up_to_a_size)
{
  guint16 depth[70 * 40], patch[70 * 40];
  GRand *random = test_random (2);

  for (guint i = 0; i < G_N_ELEMENTS (depth); i++)
    depth[i] = MIN (g_rand_int_range (random, 0, 4), 2) * 1000;
  const guint16 *cleaned = filter ("speckle-size=9", depth, 70, 40);
  for (guint i = 0; i < G_N_ELEMENTS (depth); i++)
    g_assert_true (depth[i] != 0 || cleaned[i] == 0);
  for (guint i = 0; i < G_N_ELEMENTS (depth); i++) {
    guint16 value = depth[i];
    guint n = value ? flood (depth, (gint) i % 70, (gint) i / 70, value, patch) : 0;

    for (guint k = 0; k < n; k++)
      g_assert_cmpuint (cleaned[patch[k]], ==, n > 9 ? value : 0);
  }
}

TEST (depthfilter, float_depth_is_metres_and_has_its_own_holes)
{
  const gchar *const chains[] = { "", "cudadepthfilter temporal=true spatial=true !" };
  const gfloat depth[] = { 1.5f, 0, NAN, INFINITY, -1, 100.25f, 0.0001f, 2 };

  for (gsize i = 0; i < 4; i++) {
    guint n = 7 + i % 2;
    Run *run = run_start (
        text (IN "! %s cudadeproject fx=1 fy=1 cx=0 cy=0 depth-scale=0.0002 !" OUT, chains[i / 2]));

    run_push (run, "in", text ("video/x-depth,format=F32LE,width=%u,height=1,framerate=30/1", n),
              gst_buffer_new_memdup (depth, n * sizeof *depth), 0);
    const GstDepthFrame *cloud = run_pull_frame (run, "out");
    for (guint u = 0; u < n; u++) {
      if (u >= 1 && u <= 4)
        g_assert_true (isnan (positions_of (cloud)[u][2]));
      else
        g_assert_cmpmem (positions_of (cloud)[u], 12,
                         ((gfloat[]){ (gfloat) u * depth[u], 0, depth[u] }), 12);
    }
  }
}

TEST (depthfilter, all_steps_together_agree_between_back_ends)
{
  Run *run = run_start ("depthtestsrc noise=9 num-buffers=3 ! "
                        "video/x-raw(ANY),width=322,height=201 ! cudadepthfilter decimation=2 "
                        "flying-pixels=true speckle-size=30 spatial=true spatial-alpha=0.1 "
                        "temporal=true holes=farthest ! video/x-raw,format=GRAY16_BE !" OUT);

  for (guint i = 0; i < 3; i++) {
    GstBuffer *buffer = run_pull (run, "out");
    const guint8 *rows = buffer_bytes (buffer);

    g_assert_cmpuint (gst_buffer_get_size (buffer), ==, 324 * 100);
    /* The back ends would also agree on a blank picture. The room is closed and holes are filled,
     * so every pixel has a depth, which can't exceed the room's diagonal of 9 m. */
    for (guint pixel = 0; pixel < 161 * 100; pixel++) {
      guint depth_mm = GST_READ_UINT16_BE (rows + pixel / 161 * 324 + pixel % 161 * 2);

      g_assert_cmpuint (depth_mm, >, 0);
      g_assert_cmpuint (depth_mm, <, 9000);
    }
  }
}

TEST (depthfilter, a_recording_replays_bit_for_bit)
{
  const gchar *source = "depthtestsrc noise=50 num-buffers=3 ! video/x-raw,width=66,height=40",
              *path = temp_path ("depth");
  const gchar *const ways[][2] = { { "gdppay", "gdpdepay" },
                                   { "avenc_ffv1 ! matroskamux", "matroskademux ! avdec_ffv1" } };

  for (gsize i = 0;
       i < G_N_ELEMENTS (ways) && (i == 0 || test_needs_elements ("avenc_ffv1 matroskamux")); i++) {
    Run *recorder = run_alone (text ("%s ! %s ! filesink location=%s", source, ways[i][0], path));

    run_to_end (recorder);
    run_set_state (recorder, GST_STATE_NULL);
    Run *direct = run_alone (text ("%s !" OUT, source));
    Run *replay =
        run_alone (text ("filesrc location=%s ! %s ! cudadepthfilter !" OUT, path, ways[i][1]));
    for (guint frame = 0; frame < 3; frame++)
      assert_same_bytes (run_pull (replay, "out"), run_pull (direct, "out"));
    g_assert_null (run_pull (replay, "out"));
  }
}

TEST (depthfilter, the_depth_scale_goes_with_the_stream)
{
  const gchar *file =
      temp_file ("k", "{cameras: [{width: 2, height: 1, fx: 1, fy: 1, cx: 0, cy: 0}]}");
  const gchar *const chains[] = { text ("calibration=%s ! cudadeproject calibration=%s", file,
                                        file),
                                  "! cudadepthfilter ! cudadeproject fx=1 fy=1 cx=0 cy=0" };

  for (gsize i = 0; i < G_N_ELEMENTS (chains); i++) {
    Run *run = run_start (text (IN "! cudadepthfilter depth-scale=0.0002 %s !" OUT, chains[i]));

    run_push (run, "in", video_caps (GRAY16, 2, 1),
              make_picture (GRAY16, 2, 1, (guint16[]){ 5000, 0 }, 0), 0);
    assert_near (positions_of (run_pull_frame (run, "out"))[0][2], 1, 1e-6);
  }
}
