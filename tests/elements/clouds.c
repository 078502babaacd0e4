/* These tests cover cudapointmerge and cudapointfilter. */
#include "tests/support/test.h"

#define MERGE                                                                                     \
  "cudapointmerge name=m !" OUT "appsrc format=time name=a ! m.sink_0 appsrc format=time name=b " \
  "! cudapointfilter transform=1,0,0,0,0,1,0,0,0,0,1,10 ! m.sink_1"

static const gfloat four[][3] = { { 0, 0, 0 }, { NAN, 0, 0 }, { 1, 2, 3 }, { 5, 0, 0 } };
static const guint8 labels[] = { 10, 11, 12, 13 };

TEST (clouds, merging_keeps_the_arrays_of_all_inputs)
{
  Run *run = run_start (MERGE);

  run_push (run, "a", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (four[2]),
                                          { "intensity", "U8", 1, 0, labels },
                                          { "color", "U8", 1, 4, labels },
                                          {} }),
            0);
  run_end (run, "a");
  for (guint frame = 0; frame < 2; frame++)
    run_push (run, "b", POINTS,
              make_cloud (2, (TestArray[]){ POSITIONS (four[2]),
                                            { "intensity", "F32", 4, 0, (gfloat[]){ 0.5f, 2 } },
                                            {} }),
              frame);

  const GstDepthFrame *both = run_pull_frame (run, "out");
  assert_array (both, "position", DK_F32, 3, gfloat, 1, 2, 3, 1, 2, 13, 5, 0, 10);
  assert_array (both, "intensity", DK_F32, 1, gfloat, 10, 0.5f, 2);
  assert_array (both, "color", DK_U8, 4, guint32, 0x0d0c0b0a, 0, 0);
  assert_array (both, "viewpoint", DK_U16, 1, guint16, 0, 1, 1);
  g_assert_cmpfloat (both->cameras->cameras[1].geometry.world_from_camera[11], ==, 10);
  /* The output keeps an input's arrays after that input has ended. */
  const GstDepthFrame *second = run_pull_frame (run, "out");
  assert_array (second, "color", DK_U8, 4, guint32, 0, 0);
}

TEST (clouds, merging_invents_no_normals_and_no_viewpoints)
{
  Run *run = run_start (MERGE);

  run_push (
      run, "a", POINTS,
      make_cloud (
          1, (TestArray[]){ POSITIONS (four), { "viewpoint", "U16", 2, 0, (guint16[]){ 1 } }, {} }),
      0);
  run_push (run, "b", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (four), { "normal", "F32", 4, 3, four }, {} }),
            0);
  const GstDepthFrame *both = run_pull_frame (run, "out");
  assert_array (both, "viewpoint", DK_U16, 1, guint16, 0, 1);
  g_assert_true (isnan (*(const gfloat *) array_of (both, "normal", DK_F32, 3)));
}

TEST (clouds, a_sensor_with_no_intensity_does_not_dilute_a_voxels_mean)
{
  const TestArray intensities[] = { { "intensity", "F32", 4, 0, (gfloat[]){ 80 } },
                                    { "intensity", "U8", 1, 0, (guint8[]){ 80 } } };

  for (gsize i = 0; i < G_N_ELEMENTS (intensities); i++) {
    Run *run =
        run_start ("cudapointmerge name=m ! cudavoxelize !" OUT
                   "appsrc format=time name=a ! m.sink_0 appsrc format=time name=b ! m.sink_1");

    run_push (run, "a", POINTS, make_cloud (1, (TestArray[]){ POSITIONS (four), {} }), 0);
    run_push (run, "b", POINTS,
              make_cloud (1, (TestArray[]){ POSITIONS (four), intensities[i], {} }), 0);
    const GstDepthFrame *voxels = run_pull_frame (run, "out");
    assert_array (voxels, "count", DK_I32, 1, gint32, 2);
    assert_array (voxels, "intensity", DK_F32, 1, gfloat, 80);
  }
}

TEST (clouds, arrays_of_different_widths_cannot_be_merged)
{
  Run *run = run_alone (MERGE);

  run_push (run, "a", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (four), { "f", "U8", 1, 2, labels }, {} }), 0);
  run_push (run, "b", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (four), { "f", "U8", 1, 3, labels }, {} }), 0);
  run_expect_error (run, "sink_1: \"f\" has 3 values");
}

TEST (clouds, a_live_merge_goes_on_when_a_camera_is_lost)
{
  Run *run = run_alone ("cudapointmerge name=m !" OUT
                        "depthtestsrc is-live=true ! video/x-raw(ANY),width=32 ! cudadeproject "
                        "organized=false ! m.sink_0 "
                        "depthtestsrc is-live=true camera=1 ! video/x-raw,width=16 ! valve name=v "
                        "! cudadeproject ! m.sink_1");

  for (guint round = 0; round < 3; round++) {
    run_set (run, "v", "drop", round == 1 ? "true" : "false");
    for (guint tries = 0;
         rows_of (run_pull_frame (run, "out"), "position") != 32 * 24 + (round == 1 ? 0 : 16 * 12);
         tries++)
      g_assert_cmpuint (tries, <, 3000);
  }
}

static guint
count_room_voxels (gboolean posed, guint n_frames)
{
  const gchar *folder = text ("%s/rgbd/7scenes", test_needs_data ()),
              *description = "cudapointmerge name=m ! cudavoxelize voxel-size=0.1 !" OUT;

  for (guint i = 0; i < n_frames; i++) {
    const gchar *frame = text ("%s/frame-%06u", folder, 845 + 5 * i);
    GstBuffer *file = read_file (text ("%s.pose.txt", frame));
    GstDepthVector pose = {};

    g_assert_true (gst_depth_scan_numbers (
        text ("%.*s", (gint) gst_buffer_get_size (file), buffer_bytes (file)), &pose));
    description =
        text ("%s filesrc location=%s.depth.png ! pngdec ! cudadeproject "
              "calibration=%s/camera-intrinsics.txt %s ! m.sink_%u",
              description, frame, folder, posed ? text ("pose=%s", numbers (pose.v, 16)) : "", i);
  }
  return rows_of (run_pull_frame (run_start (description), "out"), "position");
}

/* With the right poses the frames' surfaces coincide, so eight frames fill few more voxels than
 * one. */
TEST (clouds, real_frames_with_their_poses_form_one_room)
{
  if (!test_needs_data ())
    return;
  guint one = count_room_voxels (TRUE, 1), all = count_room_voxels (TRUE, 8),
        unposed = count_room_voxels (FALSE, 8);

  g_test_message ("%u voxels from one frame, %u from all, %u without the poses", one, all, unposed);
  g_assert_cmpuint (all, <, 2 * one);
  g_assert_cmpuint (unposed, >, 3 * all / 2);
}

static const GstDepthFrame *
filter_four (const gchar *properties)
{
  return process_cloud (
      text ("cudapointfilter %s", properties), 4,
      (TestArray[]){
          { "label", "U8", 1, 0, labels }, POSITIONS (four), { "normal", "F32", 4, 3, four }, {} });
}

TEST (clouds, a_box_keeps_what_is_inside_or_outside)
{
  assert_array (filter_four (""), "label", DK_U8, 1, guint8, 10, 12, 13);
  assert_array (filter_four ("range=0,0,0,5,5,5"), "label", DK_U8, 1, guint8, 10, 12);
  assert_array (filter_four ("range=0,0,0,5,5,5 invert=true"), "position", DK_F32, 3, gfloat, 5, 0,
                0);
  g_assert_cmpuint (
      rows_of (filter_four ("range=7,7,7,8,8,8 ! cudapointfilter mean-k=3 radius=1"), "label"), ==,
      0);

  const GstDepthFrame *kept = filter_four ("range=0,0,0,5,5,5 keep-organized=true");
  assert_array (kept, "label", DK_U8, 1, guint8, 10, 11, 12, 13);
  g_assert_true (isnan (positions_of (kept)[3][0]) && positions_of (kept)[2][0] == 1);
}

TEST (clouds, a_transform_comes_before_the_box_and_turns_normals)
{
  const GstDepthFrame *moved =
      filter_four ("transform=0,-1,0,10,1,0,0,0,0,0,1,0 range=7,0,1,9,2,4");

  assert_array (moved, "position", DK_F32, 3, gfloat, 8, 1, 3);
  assert_array (moved, "normal", DK_F32, 3, gfloat, -2, 1, 3);
  run_expect_error (run_alone ("depthtestsrc ! cudadeproject ! cudapointfilter "
                               "transform=2,0,0,0,0,1,0,0,0,0,1,0 ! fakesink"),
                    "transform is not rigid");
}

static gint
compare_doubles (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
         (*(const gdouble *) a < *(const gdouble *) b);
}

TEST (clouds, outliers_are_those_of_a_reference)
{
  enum {
    N = 1203
  };
  gfloat points[N][3];
  gint32 ids[N];
  gdouble means[N], third[N], sum = 0, squares = 0;
  GRand *random = test_random (3);

  for (guint i = 0; i < N; i++) {
    ids[i] = (gint32) i;
    for (guint k = 0; k < 3; k++)
      points[i][k] = (gfloat) g_rand_double (random) * (k < 2 || i % 20 == 0 ? 1 : 0.01f);
  }
  for (guint i = 0; i < N; i++) {
    gdouble distances[N];

    for (guint j = 0; j < N; j++)
      distances[j] =
          hypot (hypot ((gdouble) points[i][0] - points[j][0], points[i][1] - points[j][1]),
                 points[i][2] - points[j][2]);
    qsort (distances, N, sizeof *distances, compare_doubles);
    third[i] = distances[3];
    means[i] = (distances[1] + distances[2] + distances[3] + distances[4]) / 4;
    sum += means[i];
    squares += means[i] * means[i];
  }
  for (guint statistical = 0; statistical < 2; statistical++) {
    const GstDepthFrame *kept =
        process_cloud (statistical ? "cudapointfilter mean-k=4 std-ratio=1"
                                   : "cudapointfilter radius=0.04 min-neighbors=3",
                       N, (TestArray[]){ POSITIONS (points), { "id", "I32", 4, 0, ids }, {} });
    guint n = 0;

    for (guint i = 0; i < N; i++)
      if (statistical ? means[i] <= sum / N + sqrt ((squares - sum * sum / N) / (N - 1))
                      : third[i] <= 0.04)
        g_assert_cmpint (((const gint32 *) array_of (kept, "id", DK_I32, 1))[n++], ==, i);
    g_assert_cmpuint (rows_of (kept, "id"), ==, n);
    g_assert_cmpuint (n, <, N - 40);
  }
}
