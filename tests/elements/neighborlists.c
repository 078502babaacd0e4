/* These tests follow the arrays neighbors and distances through the elements that change rows. */
#include "tests/support/test.h"

/* The points lie on a line, and the second is a hole. With k=3, the rows list 0 2 3, nothing, 2 0
 * 3, 3 2 0 and 4 3 2. */
static const gfloat line[][3] = {
  { 0, 0, 0 }, { NAN, 0, 0 }, { 1, 0, 0 }, { 3, 0, 0 }, { 7, 0, 0 }
};

#define FIND "cudapointfeatures features=neighbors k=3"

static GstBuffer *
make_line (void)
{
  return make_cloud (G_N_ELEMENTS (line), (TestArray[]){ POSITIONS (line), {} });
}

static const GstDepthFrame *
line_after (const gchar *elements)
{
  return process_cloud (text (FIND " ! %s", elements), G_N_ELEMENTS (line),
                        (TestArray[]){ POSITIONS (line), {} });
}

static const gchar *const through_files[] = {
  "pointcloudenc format=ply ! pointclouddec framing=buffer",
  "pointcloudenc format=ply encoding=ascii ! pointclouddec framing=buffer",
  "pointcloudenc format=pcd ! pointclouddec framing=buffer",
  "pointcloudenc format=pcd encoding=compressed ! pointclouddec framing=buffer",
};

TEST (neighborlists, leaving_out_holes_renumbers_them)
{
  for (guint i = 0; i <= G_N_ELEMENTS (through_files); i++) {
    const GstDepthFrame *cloud = line_after (i ? through_files[i - 1] : "cudapointfilter");

    assert_array (cloud, "neighbors", DK_I32, 3, gint32, 0, 1, 2, 1, 0, 2, 2, 1, 0, 3, 2, 1);
    assert_array (cloud, "distances", DK_F32, 3, gfloat, 0, 1, 3, 0, 1, 2, 0, 2, 3, 0, 4, 6);
  }
}

TEST (neighborlists, a_csv_file_counts_its_own_rows)
{
  Run *run = run_start (IN "! " FIND " ! pointcloudenc format=csv !" OUT);

  run_push (run, "in", POINTS, make_line (), 0);
  GstBuffer *csv = run_pull (run, "out");
  assert_contains (text ("%.*s", (gint) gst_buffer_get_size (csv), buffer_bytes (csv)),
                   ",7,0,0,3,2,1,0,4,6\n");
}

TEST (neighborlists, a_removed_point_leaves_every_list)
{
  const gfloat none = INFINITY;
  const gchar *crop = "cudapointfilter range=0.5,-1,-1,2,1,1 invert=true";
  /* A voxel of 2 m also loses only the point at 1. */
  const gchar *const removals[] = { crop, "cudavoxelize mode=first voxel-size=2",
                                    text ("%s keep-organized=true ! %s", crop, through_files[0]) };

  for (guint i = 0; i < G_N_ELEMENTS (removals); i++) {
    const GstDepthFrame *cloud = line_after (removals[i]);

    assert_array (cloud, "neighbors", DK_I32, 3, gint32, 0, 1, -1, 1, 0, -1, 2, 1, -1);
    assert_array (cloud, "distances", DK_F32, 3, gfloat, 0, 3, none, 0, 3, none, 0, 4, none);
  }
  assert_array (line_after (text ("%s keep-organized=true", crop)), "neighbors", DK_I32, 3, gint32,
                0, 3, -1, -1, -1, -1, -1, -1, -1, 3, 0, -1, 4, 3, -1);
}

TEST (neighborlists, a_users_own_are_renumbered_too)
{
  const gint64 rows[][2] = { { 4, 1 }, { 0, 0 }, { 5, 3 }, { 1LL << 32, -1 }, { 2, 0 } };

  assert_array (
      process_cloud ("cudapointfilter", 5,
                     (TestArray[]){ POSITIONS (line), { "neighbors", "I64", 8, 2, rows }, {} }),
      "neighbors", DK_I64, 2, gint64, 3, -1, 2, -1, -1, -1, 1, 0);
}

/* The first release stored cudanearest's output with no mark. */
TEST (neighborlists, distances_tell_whose_rows_unmarked_lists_hold)
{
  const gint32 rows[] = { 2, -1, 0, 2, 3 };
  const gfloat own[] = { 1, INFINITY, 1, 2, 4 }, other[] = { 0.1f, INFINITY, 0.3f, 0.2f, 0.1f };

  assert_array (process_cloud ("cudapointfilter", 5,
                               (TestArray[]){ POSITIONS (line),
                                              { "neighbors", "I32", 4, 1, rows },
                                              { "distances", "F32", 4, 1, own },
                                              {} }),
                "neighbors", DK_I32, 1, gint32, 1, 0, 1, 2);
  assert_array (process_cloud ("cudapointfilter", 5,
                               (TestArray[]){ POSITIONS (line),
                                              { "neighbors", "I32", 4, 1, rows },
                                              { "distances", "F32", 4, 1, other },
                                              {} }),
                "neighbors", DK_I32, 1, gint32, 2, 0, 2, 3);
}

TEST (neighborlists, merging_points_into_voxels_drops_them)
{
  const gchar *const modes[] = { "centroid", "ptv3 range=0,0,0,8,2,2 source-points=true" };

  for (guint i = 0; i < G_N_ELEMENTS (modes); i++) {
    const GstDepthFrame *out = line_after (text ("cudavoxelize voxel-size=2 mode=%s", modes[i]));

    for (guint a = 0; a < out->n_arrays; a++)
      g_assert_false (strstr (out->arrays[a].name, "neighbors") ||
                      strstr (out->arrays[a].name, "distances"));
  }
}

/* On a real size of cloud, each listed row must still be the point at the listed distance. */
TEST (neighborlists, survive_a_chain_of_elements_on_a_depth_picture)
{
  const GstDepthFrame *cloud = run_pull_frame (
      run_start (text (
          "depthtestsrc num-buffers=1 noise=2 ! video/x-raw(ANY),width=160 ! cudadeproject "
          "max-depth=4 ! "
          "cudapointfeatures features=neighbors k=40 ! cudapointfilter mean-k=8 "
          "keep-organized=true ! %s ! "
          "cudapointfilter range=-9,-9,0.1,9,9,9 ! cudavoxelize mode=first voxel-size=0.04 !" OUT,
          through_files[0])),
      "out");
  const gint32 (*rows)[40] = array_of (cloud, "neighbors", DK_I32, 40);
  const gfloat (*distances)[40] = array_of (cloud, "distances", DK_F32, 40);
  guint n = rows_of (cloud, "position"), n_listed = 0;

  for (guint i = 0; i < n; i++) {
    g_assert_cmpint (rows[i][0], ==, i);
    for (guint m = 0; m < 40 && rows[i][m] >= 0; m++, n_listed++) {
      g_assert_cmpint (rows[i][m], <, n);
      const gfloat *p = positions_of (cloud)[i], *q = positions_of (cloud)[rows[i][m]];
      assert_near (distances[i][m], hypot (hypot (p[0] - q[0], p[1] - q[1]), p[2] - q[2]), 1e-6);
    }
  }
  g_assert_cmpuint (n, >, 1000);
  g_assert_cmpuint (n_listed, >, 4 * n);
}

/* The reference's rows are 0 at x = 7, 1 at x = 3 and 2 at x = 0. */
#define NEAREST "appsrc format=time name=ref ! n.reference " IN "! n.points cudanearest name=n"

static void
push_line_and_reference (Run *run)
{
  const gfloat reference[][3] = { { 7, 0, 0 }, { 3, 0, 0 }, { 0, 0, 0 } };

  run_push (run, "ref", POINTS, make_cloud (3, (TestArray[]){ POSITIONS (reference), {} }), 0);
  run_end (run, "ref");
  run_push (run, "in", POINTS, make_line (), 0);
}

TEST (neighborlists, rows_of_a_reference_are_never_renumbered)
{
  const gchar *const ways[] = { "identity",       POINTS,         through_files[0],
                                through_files[2], "cudavoxelize", "cudavoxelize mode=first" };

  for (guint i = 0; i < G_N_ELEMENTS (ways); i++) {
    Run *run =
        run_start (text (NEAREST " ! %s ! cudapointfilter range=0.5,-1,-1,9,1,1 !" OUT, ways[i]));

    push_line_and_reference (run);
    const GstDepthFrame *cloud = run_pull_frame (run, "out");
    assert_array (cloud, "neighbors", DK_I32, 1, gint32, 2, 1, 0);
    assert_array (cloud, "distances", DK_F32, 1, gfloat, 1, 0, 0);
  }
}

#define MERGE "cudapointmerge name=m !" OUT "appsrc format=time name=a ! m.sink_0 "

TEST (neighborlists, merging_clouds_offsets_them_and_invents_none)
{
  const gfloat none = INFINITY;
  Run *run = run_start (MERGE IN "! " FIND " radius=1 ! m.sink_1");

  run_push (run, "a", POINTS, make_cloud (1, (TestArray[]){ POSITIONS (line), {} }), 0);
  run_push (run, "in", POINTS, make_cloud (3, (TestArray[]){ POSITIONS (line), {} }), 0);
  const GstDepthFrame *cloud = run_pull_frame (run, "out");
  assert_array (cloud, "neighbors", DK_I32, 3, gint32, -1, -1, -1, 1, 3, -1, -1, -1, -1, 3, 1, -1);
  assert_array (cloud, "distances", DK_F32, 3, gfloat, none, none, none, 0, 1, none, none, none,
                none, 0, 1, none);
}

TEST (neighborlists, merging_clouds_leaves_rows_of_a_reference_alone)
{
  Run *run = run_start (MERGE NEAREST " ! m.sink_1");

  run_push (run, "a", POINTS, make_cloud (1, (TestArray[]){ POSITIONS (line), {} }), 0);
  push_line_and_reference (run);
  const GstDepthFrame *cloud = run_pull_frame (run, "out");
  assert_array (cloud, "neighbors", DK_I32, 1, gint32, -1, 2, -1, 2, 1, 0);
}

TEST (neighborlists, the_two_kinds_cannot_be_merged)
{
  Run *run = run_alone (MERGE NEAREST " ! m.sink_1");

  run_push (
      run, "a", POINTS,
      make_cloud (
          1, (TestArray[]){ POSITIONS (line), { "neighbors", "I32", 4, 1, (gint32[]){ 0 } }, {} }),
      0);
  push_line_and_reference (run);
  run_expect_error (run, "rows of cudanearest's reference");
}
