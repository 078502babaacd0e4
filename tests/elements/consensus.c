/* These tests run cudamotionvoxel mode=consensus on scenes whose targets' positions are known. */
#include "tests/support/test.h"

#define RANGE "range=-1.2,-1.2,0.6,1.2,1.2,2"
/* A target of this radius is 3 pixels across when it is at the far side of the range. */
#define SMALLEST_M 0.016
#define NOBODY G_MAXUINT

typedef struct {
  guint n_cameras, n_targets, seed, n_frames;
  gdouble radius_m;
  guint covered;
  const gchar *properties, *format;
} Scene;

typedef struct {
  guint targets, found, peaks, true_peaks;
} Score;

static gdouble
voxel_m (gdouble radius_m)
{
  return radius_m > SMALLEST_M ? 0.03 : 0.02;
}

/* Returns how many frames are left out of the score. The detector can't learn the background behind
 * a target until the target has left its starting place, which takes a large one longer. */
static guint
learning_frames (gdouble radius_m)
{
  return radius_m <= 0.03 ? 6 : (guint) (radius_m * 550);
}

static Run *
start (Scene scene, const gchar *tail)
{
  const gchar *common =
      text ("depthtestsrc scene=sky num-buffers=%u targets=%u seed=%u target-radius=%g",
            scene.n_frames, scene.n_targets, scene.seed, scene.radius_m);
  const gchar *description = text (
      "cudamotionvoxel name=m %s ! %s" OUT
      "%s output=truth ! appsink name=truth sync=false async=false wait-on-eos=false",
      scene.properties ? scene.properties : text (RANGE " voxel-size=%g", voxel_m (scene.radius_m)),
      tail, common);

  for (guint i = 0; i < scene.n_cameras; i++)
    description = text ("%s %s %s output=picture noise=3 cameras=%u camera=%u ! %s m.sink_%u",
                        description, common, i == scene.covered ? "targets=0" : "", scene.n_cameras,
                        i, scene.format ? scene.format : "", i);
  return run_start (description);
}

static gdouble
nearest (const GstDepthFrame *cloud, const gfloat point[3])
{
  gdouble least = INFINITY;

  for (guint i = 0; i < rows_of (cloud, "position"); i++) {
    const gfloat *p = positions_of (cloud)[i];

    /* MIN() and MAX() would lose a NaN. */
    g_assert_true (isfinite (p[0] + p[1] + p[2]));
    least = MIN (least, hypotf (hypotf (p[0] - point[0], p[1] - point[1]), p[2] - point[2]));
  }
  return least;
}

static Run *
add_score (Scene scene, gdouble tolerance_m, Score *score)
{
  Run *run = start (scene, "cudagridpeaks !");

  g_assert_cmpuint (scene.n_frames, >, learning_frames (scene.radius_m));
  for (guint frame = 0; frame < scene.n_frames; frame++) {
    const GstDepthFrame *peaks = run_pull_frame (run, "out"),
                        *truth = run_pull_frame (run, "truth");
    gboolean learnt = frame >= learning_frames (scene.radius_m);

    for (guint i = 0; i < scene.n_targets && learnt; i++, score->targets++)
      score->found += nearest (peaks, positions_of (truth)[i]) <= tolerance_m;
    for (guint i = 0; i < rows_of (peaks, "position") && learnt; i++, score->peaks++)
      score->true_peaks += nearest (truth, positions_of (peaks)[i]) <= tolerance_m;
  }
  return run;
}

static void
assert_score (Score score)
{
  g_test_message ("recall %u / %u, precision %u / %u", score.found, score.targets, score.true_peaks,
                  score.peaks);
  g_assert_cmpuint (score.targets, >, 0);
  g_assert_cmpfloat (score.found, >=, 0.99 * score.targets);
  g_assert_cmpfloat (score.true_peaks, >=, 0.98 * score.peaks);
  g_assert_cmpfloat (score.peaks, <=, 1.02 * score.targets);
}

/* Scores rigs of @first to @last cameras. One rig sees only 29 targets, and two that pass each
 * other cost it 1 % of its recall, so the strict limits apply to the sum over all rigs. */
static void
check_rigs (gdouble radius_m, guint first, guint last, guint step, gboolean cover)
{
  const guint targets[] = { 1, 8, 20 };
  const gchar *seed = g_getenv ("GST_DEPTH_TEST_SEED");
  Score score = {};

#ifdef __SANITIZE_ADDRESS__
  /* Under ASan the other rigs would take a quarter of an hour, and they run the same code. */
  last = first;
#endif
  for (guint n = first; n <= last; n += step) {
    Score before = score;

    for (guint i = 0; i < G_N_ELEMENTS (targets); i++) {
      Scene scene = { n,
                      targets[i],
                      (seed ? g_ascii_strtoull (seed, nullptr, 10) : 1000) + 10 * n + i,
                      learning_frames (radius_m) + 10,
                      radius_m,
                      cover ? n / 2 : NOBODY };
      run_set_state (add_score (scene, 1.5 * voxel_m (radius_m), &score), GST_STATE_NULL);
    }
    g_test_message ("%u cameras: recall %u / %u, precision %u / %u", n, score.found - before.found,
                    score.targets - before.targets, score.true_peaks - before.true_peaks,
                    score.peaks - before.peaks);
    g_assert_cmpfloat (score.found - before.found, >=, 0.97 * (score.targets - before.targets));
  }
  assert_score (score);
}

TEST (consensus, finds_targets_of_three_pixels_with_three_to_six_cameras)
{
  check_rigs (SMALLEST_M, 3, 6, 1, FALSE);
}

TEST (consensus, finds_them_with_ten)
{
  check_rigs (SMALLEST_M, 10, 10, 1, FALSE);
}

TEST (consensus, finds_them_while_one_of_five_or_more_is_covered)
{
  check_rigs (SMALLEST_M, 5, 8, 3, TRUE);
}

/* These targets are up to 30 pixels across, so many of them overlap in every view. */
TEST (consensus, finds_larger_targets)
{
  check_rigs (0.04, 3, 4, 1, FALSE);
  check_rigs (0.08, 4, 6, 2, FALSE);
}

TEST (consensus, finds_larger_targets_while_a_camera_is_covered)
{
  check_rigs (0.06, 5, 7, 2, TRUE);
}

TEST (consensus, an_empty_sky_gives_no_peaks)
{
  const Scene empty = { .n_cameras = 3,
                        .n_targets = 0,
                        .seed = 1,
                        .n_frames = 20,
                        .radius_m = SMALLEST_M,
                        .covered = NOBODY };
  Run *run = start (empty, "cudagridpeaks !");

  /* No target hides the background, so even the first frames count. */
  for (guint frame = 0; frame < empty.n_frames; frame++)
    g_assert_cmpuint (rows_of (run_pull_frame (run, "out"), "position"), ==, 0);
}

TEST (consensus, takes_colour_and_ten_bits)
{
  const gchar *const formats[] = { "video/x-raw,format=RGBA !",
                                   "videoconvert ! video/x-raw,format=P010_10LE !" };

  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    Score score = {};

    add_score ((Scene){ 3, 2, 2, 9, SMALLEST_M, NOBODY, .format = formats[i] },
               1.5 * voxel_m (SMALLEST_M), &score);
    assert_score (score);
  }
}

static void
make_ring (TestCamera *cameras, guint n, gdouble k1)
{
  for (guint i = 0; i < n; i++) {
    cameras[i] = camera_new (480, 360, 290);
    cameras[i].k[0] = k1;
    cameras[i].k[1] = k1 * k1 / 2;
    camera_aim (&cameras[i], (gdouble[]){ 2.4 * cos (1.2 * i), 2.4 * sin (1.2 * i), 1.5 + 0.2 * i },
                (gdouble[]){ 0, 0, 1.3 });
  }
}

static Run *
start_with_rigs (const gchar *taken_with, const gchar *believed, guint n_cameras,
                 const gchar *properties)
{
  const gchar *source = "depthtestsrc scene=sky num-buffers=12 targets=4 seed=5 target-radius=0.02";
  const gchar *description = text (
      "cudamotionvoxel name=m calibration=%s " RANGE " voxel-size=0.02 %s ! cudagridpeaks !" OUT
      "%s output=truth ! appsink name=truth sync=false async=false wait-on-eos=false",
      believed, properties, source);

  for (guint i = 0; i < n_cameras; i++)
    description = text ("%s %s output=picture calibration=%s camera=%u ! m.sink_%u", description,
                        source, taken_with, i, i);
  return run_start (description);
}

/* Returns the largest distance from a target to its nearest peak in the last three frames. */
static gdouble
worst_error (Run *run)
{
  gdouble worst = 0;

  for (guint frame = 0; frame < 12; frame++) {
    const GstDepthFrame *peaks = run_pull_frame (run, "out"),
                        *truth = run_pull_frame (run, "truth");

    for (guint i = 0; i < 4 && frame >= 9; i++)
      worst = MAX (worst, nearest (peaks, positions_of (truth)[i]));
  }
  return worst;
}

TEST (consensus, lens_distortion_counts)
{
  TestCamera bent[3], straight[3];

  make_ring (bent, 3, -0.3);
  make_ring (straight, 3, 0);
  g_assert_cmpfloat (worst_error (start_with_rigs (rig_file (bent, 3), rig_file (bent, 3), 3, "")),
                     <, 0.015);
  g_assert_cmpfloat (
      worst_error (start_with_rigs (rig_file (bent, 3), rig_file (straight, 3), 3, "")), >, 0.04);
}

TEST (consensus, fisheye_lenses_work)
{
  TestCamera cameras[3];

  make_ring (cameras, 3, 0.01);
  for (guint i = 0; i < 3; i++) {
    cameras[i].model = i ? "kannala-brandt" : "ftheta";
    cameras[i].k[0] = i ? 0.01 : 0.9;
    cameras[i].k[1] = 0;
    /* The camera looks past the targets, so that they are off its axis, where the lens distorts. */
    cameras[i].cx = 340;
    camera_aim (&cameras[i], (gdouble[]){ 2.4 * cos (1.2 * i), 2.4 * sin (1.2 * i), 1.5 + 0.2 * i },
                (gdouble[]){ -sin (1.2 * i), cos (1.2 * i), 1.3 });
  }
  g_assert_cmpfloat (
      worst_error (start_with_rigs (rig_file (cameras, 3), rig_file (cameras, 3), 3, "")), <,
      0.015);
}

TEST (consensus, the_stats_point_at_the_camera_whose_pose_is_wrong)
{
  TestCamera right[5], wrong[5];

  make_ring (right, 5, 0);
  make_ring (wrong, 5, 0);
  wrong[3].pose[11] += 0.2;
  Run *run = start_with_rigs (rig_file (right, 5), rig_file (wrong, 5), 5, "");
  g_assert_cmpfloat (worst_error (run), <, 0.015);

  const GstStructure *stats = run_stats (run, "m");
  for (guint i = 0; i < 5; i++) {
    assert_near (stat_at (stats, "agreement", i), i != 3, 0.15);
    g_assert_cmpfloat (stat_at (stats, "changed-pixels", i), >, 20);
    g_assert_true (i == 3 || (stat_at (stats, "reprojection-error", i) >= 0 &&
                              stat_at (stats, "reprojection-error", i) < 1.5));
  }
}

static void
voxel_centre (const GstDepthFrame *grid, gsize i, gdouble centre[3])
{
  const gint32 *size = grid->grid.size;
  const gsize at[3] = { i / size[2] / size[1], i / size[2] % size[1], i % size[2] };

  for (guint k = 0; k < 3; k++)
    centre[k] = grid->grid.min[k] + ((gdouble) at[k] + 0.5) * grid->grid.voxel_size[k];
}

/* Each of three cameras sees one bright pixel. The first camera stands inside the grid. */
TEST (consensus, a_plain_vote_scores_only_within_the_footprints_of_enough_cameras)
{
  const gdouble target[3] = { 0.31, -0.22, 0.13 };
  TestCamera cameras[3];
  gdouble lit[3][2];
  Run *run;

  for (guint c = 0; c < 3; c++) {
    cameras[c] = camera_new (643, 481, 900);
    camera_aim (&cameras[c], (gdouble[]){ c ? 3 * cos (c) : -0.9, c ? 3 * sin (c) : 0.1, 0.4 * c },
                (gdouble[]){ 0.2, -0.1, 0 });
    camera_project (&cameras[c], target, lit[c]);
  }
  run = run_start (text ("cudamotionvoxel name=m calibration=%s range=-1,-1,-1,1,1,1.1 "
                         "voxel-size=0.05 detect=none !" OUT
                         "appsrc name=in0 format=time ! m.sink_0 appsrc name=in1 format=time ! "
                         "m.sink_1 appsrc name=in2 format=time ! m.sink_2",
                         rig_file (cameras, 3)));

  for (guint needed = 1; needed <= 4; needed++) {
    run_set (run, "m", "min-cameras", text ("%u", needed));
    for (guint c = 0; c < 3; c++) {
      guint8 *pixels = scratch_array (guint8, 643 * 481);

      pixels[(guint) round (lit[c][1]) * 643 + (guint) round (lit[c][0])] = 200;
      run_push (run, text ("in%u", c), video_caps (GST_VIDEO_FORMAT_GRAY8, 643, 481),
                make_picture (GST_VIDEO_FORMAT_GRAY8, 643, 481, pixels, 0), needed);
    }
    const GstDepthFrame *grid = run_pull_frame (run, "out");
    const gfloat *values = array_of (grid, "value", DK_F32, 40 * 42);
    gsize best = 0, n_scoring = 0;

    for (gsize i = 0; i < (gsize) 40 * 40 * 42; i++) {
      gdouble centre[3], at[2];
      guint surely = 0, maybe = 0;

      voxel_centre (grid, i, centre);
      for (guint c = 0; c < 3; c++) {
        const gdouble *m = cameras[c].pose;
        gdouble depth =
            m[2] * (centre[0] - m[3]) + m[6] * (centre[1] - m[7]) + m[10] * (centre[2] - m[11]);
        gboolean in_view = camera_project (&cameras[c], centre, at) && at[0] > -1 && at[0] < 643 &&
                           at[1] > -1 && at[1] < 481;
        gdouble voxels_off =
            MAX (fabs (at[0] - lit[c][0]), fabs (at[1] - lit[c][1])) * depth / 900 / 0.05;

        surely += in_view && depth > 0.2 && voxels_off < 0.45;
        maybe += in_view && voxels_off < 1.5;
      }
      g_assert_true (values[i] > 0 ? maybe >= needed : surely < needed);
      best = values[i] > values[best] ? i : best;
      n_scoring += values[i] > 0;
    }
    gdouble centre[3];
    voxel_centre (grid, best, centre);
    g_assert_cmpint (n_scoring > 0, ==, needed < 4);
    for (guint k = 0; k < 3 && needed < 4; k++)
      assert_near (centre[k], target[k], 0.075);
  }
}

TEST (consensus, coverage_counts_the_cameras_that_see_each_voxel)
{
  const GstDepthFrame *grid = run_pull_frame (
      start ((Scene){ 4, 0, 1, 1, 1, NOBODY, "mode=coverage range=-4,-4,-1,4,4,4 voxel-size=0.25" },
             ""),
      "out");
  const gfloat *values = array_of (grid, "value", DK_F32, 32 * 20);
  guint wrong = 0, histogram[5] = {};

  for (gsize i = 0; i < (gsize) 32 * 32 * 20; i++) {
    gdouble centre[3], at[2];
    guint n = 0;

    voxel_centre (grid, i, centre);
    for (guint c = 0; c < 4; c++) {
      TestCamera camera = camera_from (&grid->cameras->cameras[c]);
      n += camera_project (&camera, centre, at) && at[0] >= -0.5 && at[0] < 639.5 &&
           at[1] >= -0.5 && at[1] < 479.5;
    }
    wrong += values[i] != (gfloat) (n >= 2 ? n : 0);
    histogram[n]++;
  }
  /* A camera doesn't count for the voxel that it is in. */
  g_assert_cmpuint (wrong, <=, 8);
  g_assert_true (histogram[1] > 100 && histogram[2] > 100 && histogram[4] > 100);
}

TEST (consensus, with_no_range_it_derives_one_and_says_so)
{
  Score score = {};
  Run *run = add_score ((Scene){ 4, 3, 7, 9, 0.03, NOBODY, "" }, 0.05, &score);
  const GstStructure *details;
  GstDepthVector range;

  assert_score (score);
  gst_message_parse_info_details (run_wait_for (run, GST_MESSAGE_INFO, 0), &details);
  g_assert_true (gst_depth_parse_vector (gst_structure_get_string (details, "range"), &range));
  for (guint k = 0; k < 2; k++)
    g_assert_true (range.v[k] < -1.1 && range.v[k] > -8 && range.v[k + 3] > 1.1 &&
                   range.v[k + 3] < 8);
}

TEST (consensus, warns_of_a_range_that_no_two_cameras_see)
{
  Run *run = start ((Scene){ 3, 1, 7, 2, 0.03, NOBODY, "range=0,0,90,1,1,91 voxel-size=0.5" }, "");
  g_autoptr (GError) warning = nullptr;

  run_skip (run, "out", 1);
  gst_message_parse_warning (run_wait_for (run, GST_MESSAGE_WARNING, 0), &warning, nullptr);
  g_assert_nonnull (strstr (warning->message, "No two cameras see the range"));
}
