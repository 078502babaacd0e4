/* These tests cover depthtestsrc. */
#include "tests/support/test.h"

TEST (testsrc, works_with_no_properties)
{
  Run *run = run_start ("depthtestsrc name=s num-buffers=2 !" OUT);
  GstBuffer *first = run_pull (run, "out"), *second = run_pull (run, "out");

  assert_contains (run_caps (run, "s"), "GRAY16_LE");
  g_assert_cmpuint (gst_buffer_get_size (first), ==, (gsize) 640 * 480 * 2);
  g_assert_cmpint (
      memcmp (buffer_bytes (first), buffer_bytes (second), gst_buffer_get_size (first)), !=, 0);
  g_assert_null (run_pull (run, "out"));
}

TEST (testsrc, depth_from_any_camera_lies_on_the_true_targets)
{
  TestCamera bent = camera_new (161, 121, 130);

  bent.k[0] = -0.1;
  camera_aim (&bent, (gdouble[]){ 1, 3, 2 }, (gdouble[]){ 0, 0, 1.3 });
  const gchar *const cameras[] = { "camera=0", "cameras=7 camera=cam5",
                                   text ("calibration=%s", rig_file (&bent, 1)) };

  for (guint c = 0; c < G_N_ELEMENTS (cameras); c++) {
    Run *run = run_start (text (
        "depthtestsrc scene=sky seed=3 num-buffers=3 %s ! cudadeproject organized=false !" OUT
        "depthtestsrc scene=sky seed=3 num-buffers=3 output=truth ! appsink name=truth sync=false",
        cameras[c]));

    for (guint frame = 0; frame < 3; frame++) {
      const GstDepthFrame *cloud = run_pull_frame (run, "out"),
                          *truth = run_pull_frame (run, "truth");

      g_assert_cmpuint (rows_of (cloud, "position"), >, 100);
      g_assert_cmpuint (rows_of (truth, "position"), ==, 3);
      for (guint i = 0; i < rows_of (cloud, "position"); i++) {
        gdouble off_surface = INFINITY;

        for (guint t = 0; t < 3; t++) {
          const gfloat *p = positions_of (cloud)[i], *q = positions_of (truth)[t];
          off_surface = MIN (off_surface,
                             fabs (hypotf (hypotf (p[0] - q[0], p[1] - q[1]), p[2] - q[2]) - 0.15));
        }
        g_assert_cmpfloat (off_surface, <, 0.001);
      }
    }
  }
}

TEST (testsrc, noise_has_the_stated_deviation_and_padding_is_zero)
{
  const gchar *caps = "num-buffers=1 output=picture ! video/x-raw,width=201,height=100 !" OUT;
  const guint8 *clean = buffer_bytes (run_pull (run_start (text ("depthtestsrc %s", caps)), "out"));
  const guint8 *noisy =
      buffer_bytes (run_pull (run_start (text ("depthtestsrc noise=4 %s", caps)), "out"));
  gdouble squares = 0;

  for (guint i = 0; i < 204 * 100; i++) {
    squares += pow (noisy[i] - clean[i], 2);
    g_assert_true (i % 204 < 201 || noisy[i] == 0);
  }
  assert_near (sqrt (squares / 20100), 4, 0.1);
}

TEST (testsrc, a_seek_shows_that_moment)
{
  Run *straight = run_alone ("depthtestsrc output=truth num-buffers=31 !" OUT),
      *run = run_alone ("depthtestsrc output=truth !" OUT "max-buffers=1");
  GstBuffer *expected = nullptr;

  for (guint i = 0; i < 31; i++)
    expected = run_pull (straight, "out");
  run_skip (run, "out", 1);
  g_assert_true (
      gst_element_seek_simple (run->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SECOND));
  g_assert_cmpint (gst_buffer_memcmp (run_pull (run, "out"), 0, buffer_bytes (expected),
                                      gst_buffer_get_size (expected)),
                   ==, 0);
}

TEST (testsrc, another_output_counts_from_the_next_start)
{
  Run *run = run_alone ("depthtestsrc name=s !" OUT "max-buffers=1");

  run_skip (run, "out", 1);
  run_set (run, "s", "output", "truth");
  run_skip (run, "out", 8);
  assert_contains (run_caps (run, "s"), "GRAY16_LE");
  /* The run goes to NULL, because an appsink keeps its queue in READY. */
  run_set_state (run, GST_STATE_NULL);
  run_set_state (run, GST_STATE_PLAYING);
  g_assert_cmpuint (rows_of (run_pull_frame (run, "out"), "position"), ==, 3);
}
