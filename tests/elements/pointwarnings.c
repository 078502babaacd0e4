/* These tests cover what the elements for clouds say about limits, and about settings that can't be
 * meant. */
#include "tests/support/test.h"

typedef gfloat Point[3];

constexpr guint N = 1000;

/* Returns a cube of 10 x 10 x 10 points with one corner at the origin. */
static Point *
cube (gfloat step_m)
{
  Point *points = (Point *) scratch_array (gfloat, 3 * N);

  for (guint i = 0; i < N; i++)
    for (guint axis = 0, digits = i; axis < 3; axis++, digits /= 10)
      points[i][axis] = (gfloat) (digits % 10) * step_m;
  return points;
}

static void
push (Run *run, const gchar *source, const Point *points, guint index)
{
  run_push (
      run, source, POINTS,
      make_cloud (N, (TestArray[]){ POSITIONS (points), { "intensity", "F32", 4, 0, points }, {} }),
      index);
}

/* Sends a frame of holes and then more frames of @points than can be in flight. cudanearest gets
 * the
 * @reference. */
static Run *
start (const gchar *element, const Point *points, const Point *reference)
{
  gboolean is_pair = g_str_has_prefix (element, "cudanearest");
  Run *run = run_alone (is_pair ? text ("%s name=n !" OUT IN
                                        "! n.points appsrc format=time name=ref ! n.reference",
                                        element)
                                : text (IN "! %s !" OUT, element));

  if (is_pair) {
    push (run, "ref", reference, 0);
    run_end (run, "ref");
  }
  for (guint i = 0; i < 6; i++)
    push (run, "in", i ? points : cube (NAN), i);
  run_end (run, "in");
  return run;
}

/* Expects exactly one warning, with @part in it, or none if that is null. */
static void
expect_warning (Run *run, const gchar *part)
{
  guint n = 0;

  for (GstMessage *message;
       GST_MESSAGE_TYPE (message = run_wait_for (run, GST_MESSAGE_WARNING | GST_MESSAGE_EOS,
                                                 GST_CLOCK_TIME_NONE)) == GST_MESSAGE_WARNING;
       n++) {
    g_autoptr (GError) warning = nullptr;

    gst_message_parse_warning (message, &warning, nullptr);
    assert_contains (warning->message, part ? part : "(no warning at all)");
  }
  g_assert_cmpuint (n, ==, part != nullptr);
}

static void
check (const gchar *element, gfloat step_m, const gchar *warning)
{
  g_test_message ("%s", element);
  expect_warning (start (element, cube (step_m), cube (step_m)), warning);
}

#define ALL " range=0,0,0,10,10,10 voxel-size=2 "

TEST (pointwarnings, name_the_limit_that_drops)
{
  check ("cudavoxelize voxel-size=2 max-voxels=100", 1, "125 voxels, and max-voxels=100 drops 25");
  check ("cudavoxelize mode=ptv3" ALL "max-voxels=110 rows=100", 1, "rows=100 drops 25");
  check ("cudavoxelize mode=hard" ALL "max-voxels=100 rows=110", 1, "max-voxels=100 drops 25");
  check ("cudavoxelize mode=pillars" ALL "max-points=7", 1, "max-points=7, which drops 125 points");
  check ("cudavoxelize mode=pillar-points" ALL "rows=600", 1,
         "1000 points in the range, and rows=600 drops the last 400");
  check ("cudavoxelize voxel-size=1e-9", 1,
         "voxel-size=1e-09 reaches 2.15 m from the origin, and 973 points");
}

TEST (pointwarnings, name_the_limit_on_peaks)
{
  Run *run = run_alone (IN "! cudagridpeaks max-peaks=1 !" OUT);

  run_push (run, "in", GRID, make_grid ((guint[]){ 5, 1, 1 }, (gfloat[]){ 1, 0, 2, 0, 3 }), 0);
  run_end (run, "in");
  expect_warning (run, "max-peaks=1 drops the 2 weakest");
}

TEST (pointwarnings, name_the_settings_that_leave_no_point)
{
  const gchar *const modes[] = { "centroid", "first", "hard", "pillars", "pillar-points", "ptv3" };

  for (guint i = 0; i < G_N_ELEMENTS (modes); i++)
    check (text ("cudavoxelize mode=%s range=0,0,300,9,9,4000", modes[i]), 0.5f,
           "range=0,0,300,9,9,4000. Lengths are in metres, and the input runs from 0 to 4.5 in x");
  check ("cudapointfilter range=0,0,300,9,9,4000", 0.5f, "left by range=0,0,300,9,9,4000.");
  check ("cudapointfilter range=0,0,0,9,9,9 invert=true keep-organized=true", 0.5f,
         "invert=true range=0,0,0,9,9,9.");
  /* These clouds are in millimetres. */
  check ("cudapointfilter radius=0.05 mean-k=4", 20, "radius=0.05 min-neighbors=2.");
  check ("cudapointfeatures radius=0.05", 20, "No point has a normal with radius=0.05.");
}

TEST (pointwarnings, name_a_length_in_millimetres)
{
  check ("cudavoxelize voxel-size=5", 0.5f, "only 4.5 m across. For 5 mm, set voxel-size=0.005");
  check ("cudavoxelize voxel-size=50", 15, "set voxel-size=0.05");
  check ("cudapointfilter radius=30", 0.5f, "set radius=0.03");
  check ("cudapointfeatures radius=30", 0.5f, "set radius=0.03");
  check ("cudanearest radius=30", 0.5f, "set radius=0.03");
}

TEST (pointwarnings, name_the_settings_that_a_mode_does_not_use)
{
  check ("cudavoxelize mode=pillars" ALL "normalize=z-score", 1,
         "normalize is for mode=pillar-points");
  check ("cudavoxelize mode=pillar-points" ALL "max-voxels=9 intensity-mean=3", 1,
         "max-voxels is for any other mode, intensity-mean is for normalize=z-score");
}

TEST (pointwarnings, tell_of_a_missing_intensity)
{
  expect_warning (run_alone ("depthtestsrc num-buffers=5 ! video/x-raw(ANY),width=32 ! "
                             "cudadeproject ! cudavoxelize mode=ptv3 range=-9,-9,-9,9,9,9 !" OUT),
                  "no array \"intensity\"");
}

TEST (pointwarnings, are_not_given_for_sound_settings)
{
  check ("cudavoxelize", 0.01f, nullptr);
  check ("cudavoxelize voxel-size=20", 100, nullptr);
  check ("cudavoxelize mode=pillars voxel-size=0.16,0.16,20 range=0,0,0,1,1,20", 0.5f, nullptr);
  check ("cudapointfilter range=0,0,0,2,2,2 radius=0.6 mean-k=4", 0.5f, nullptr);
  check ("cudapointfeatures radius=3", 2, nullptr);
  check ("cudanearest radius=3", 2, nullptr);
}

TEST (pointwarnings, settings_are_judged_again_when_they_change)
{
  Run *run = run_alone (IN "! cudapointfilter name=f range=0,0,0,1,1,1 !" OUT);

  for (guint i = 0; i < 2; i++) {
    push (run, "in", cube (1), i);
    run_skip (run, "out", 1);
    run_set (run, "f", "range", "20,0,0,21,1,1");
  }
  run_end (run, "in");
  expect_warning (run, "range=20,0,0,21,1,1");
}

static const gchar *const searches[] = { "cudapointfeatures features=neighbors+normals+fpfh",
                                         "cudapointfilter radius=1.5",
                                         "cudapointfilter mean-k=4 std-ratio=100", "cudanearest" };

TEST (pointwarnings, a_search_treats_far_points_as_holes)
{
  Point *points = cube (1);

  points[5][0] = points[6][0] = points[7][0] = 1e30f;
  points[8][2] = -G_MAXFLOAT;
  for (guint i = 0; i < G_N_ELEMENTS (searches); i++) {
    Run *run = start (searches[i], points, cube (1));

    run_skip (run, "out", 1);
    const GstDepthFrame *out = run_pull_frame (run, "out");
    const GstDepthArray *neighbors = gst_depth_frame_find (out, "neighbors");
    g_assert_cmpuint (rows_of (out, "position"), ==, neighbors ? N : N - 4);
    for (gsize row = 0; row < N && neighbors; row++)
      g_assert_cmpint (((const gint32 *) neighbors->data)[row * neighbors->shape[1]], ==,
                       row >= 5 && row <= 8 ? -1 : (gint) row);
    expect_warning (run, "beyond 1e+18 m");
  }
  expect_warning (start ("cudanearest", cube (1), points), "beyond 1e+18 m");
}

TEST (pointwarnings, a_search_refuses_a_cloud_of_only_far_points)
{
  Point *points = cube (1e30f);

  points[0][0] = NAN;
  for (guint i = 0; i < G_N_ELEMENTS (searches); i++)
    run_expect_error (start (searches[i], points, points),
                      "every point has a coordinate beyond 1e+18 m");
}
