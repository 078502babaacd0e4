/* These tests cover cudarender3d. */
#include "tests/support/test.h"

#define WIDTH 161
#define HEIGHT 121
#define SIZE "width=161,height=121"
#define STILL "cudarender3d azimuth=0 elevation=0 orbit-speed=0"

typedef struct {
  guint n;
  gdouble u, v;
  guint left, right, top, bottom;
} Blob;

/* Measures the pixels in which @channel is clearly brighter than the other two. With -1, it
 * measures those in which any channel is bright. */
static Blob
find_blob (GstBuffer *picture, gint channel)
{
  const guint8 *p = buffer_bytes (picture);
  Blob blob = { .left = WIDTH, .top = HEIGHT };

  for (guint i = 0; i < WIDTH * HEIGHT; i++, p += 4) {
    guint u = i % WIDTH, v = i / WIDTH;

    g_assert_cmpuint (p[3], ==, 255);
    if (channel < 0 ? MAX (p[0], MAX (p[1], p[2])) < 50
                    : p[channel] < 30 + MAX (p[(channel + 1) % 3], p[(channel + 2) % 3]))
      continue;
    blob = (Blob){ blob.n + 1,          blob.u + u,        blob.v + v,          MIN (blob.left, u),
                   MAX (blob.right, u), MIN (blob.top, v), MAX (blob.bottom, v) };
  }
  blob.u /= blob.n;
  blob.v /= blob.n;
  return blob;
}

static GstBuffer *
draw_coloured (const gchar *element, const gchar *format, const gfloat (*points)[3])
{
  const guint8 colors[][4] = { { 255, 0, 0, 255 }, { 0, 255, 0, 255 }, { 0, 0, 255, 255 } };
  Run *run = run_start (
      text (IN "! %s point-size=0.3 ! video/x-raw,format=%s," SIZE " !" OUT, element, format));

  run_push (
      run, "in", POINTS,
      make_cloud (3, (TestArray[]){ POSITIONS (points), { "color", "U8", 1, 4, colors }, {} }), 60);
  return run_pull (run, "out");
}

/* With no camera the view is along x, with z up, and so y to the left. */
TEST (render, is_not_mirrored_and_keeps_colours_in_each_format)
{
  const gfloat points[][3] = { { 0, 1, -1 }, { 0, 0, 1 }, { 0, -1, -1 } };

  for (gint bgr = 0; bgr < 2; bgr++) {
    GstBuffer *picture = draw_coloured (STILL " zoom=0.8", bgr ? "BGRx" : "RGBA", points);
    Blob red = find_blob (picture, bgr ? 2 : 0), green = find_blob (picture, 1),
         blue = find_blob (picture, bgr ? 0 : 2);

    assert_near (green.u, 80, 0.5);
    g_assert_cmpfloat (green.v, <, 30);
    g_assert_cmpfloat (red.u, <, 50);
    g_assert_cmpfloat (blue.u, >, 110);
  }
}

TEST (render, the_nearest_point_hides_the_others_until_the_view_orbits)
{
  const gfloat points[][3] = { { 1, 0, 0 }, { -1, 0, 0 }, { 0, 0, 0 } };
  GstBuffer *front = draw_coloured (STILL, "RGBA", points);
  GstBuffer *back =
      draw_coloured ("cudarender3d azimuth=0 elevation=0 orbit-speed=90", "RGBA", points);

  g_assert_cmpuint (find_blob (front, 1).n, >, 100);
  g_assert_cmpuint (find_blob (front, 0).n + find_blob (front, 2).n, ==, 0);
  g_assert_cmpuint (find_blob (back, 0).n, >, 100);
  g_assert_cmpuint (find_blob (back, 1).n, ==, 0);
}

TEST (render, frames_any_cloud_by_itself_whatever_its_outliers)
{
  const gdouble scales[] = { 0.01, 500 };
  GRand *random = test_random (1);

  for (guint s = 0; s < G_N_ELEMENTS (scales); s++) {
    gfloat *points = scratch_array (gfloat, 3 * 5000);
    Run *run = run_start (IN "! cudarender3d ! video/x-raw," SIZE " !" OUT);

    for (guint i = 0; i < 3 * 5000; i++)
      points[i] = i % 1501 == 0   ? 1e30f
                  : i % 1502 == 0 ? NAN
                                  : (gfloat) (scales[s] * g_rand_double_range (random, 40, 41));
    run_push (run, "in", POINTS, make_cloud (0, (TestArray[]){ POSITIONS (points), {} }), 0);
    g_assert_cmpuint (find_blob (run_pull (run, "out"), -1).n, ==, 0);

    run_push (run, "in", POINTS, make_cloud (5000, (TestArray[]){ POSITIONS (points), {} }), 1);
    Blob blob = find_blob (run_pull (run, "out"), -1);
    assert_near (blob.u, 80, 6);
    assert_near (blob.v, 60, 8);
    g_assert_cmpuint (blob.n, >, WIDTH * HEIGHT / 4);
    g_assert_cmpuint (blob.left, >, 5);
    g_assert_cmpuint (blob.right, <, WIDTH - 5);
  }
}

static GstBuffer *
draw_grid (const gchar *metadata, gint lit)
{
  gfloat values[9 * 9 * 9] = {};
  Run *run = run_start (IN "! " STILL " up=z colormap=turbo ! video/x-raw," SIZE " !" OUT);

  values[lit] = 1e-3f;
  run_push (run, "in", "application/x-voxel-grid",
            make_safetensors (
                text ("{\"__metadata__\":{\"range\":\"0,0,0,9,9,9\",\"voxel-size\":\"1\"%s},"
                      "\"value\":{\"dtype\":\"F32\",\"shape\":[9,9,9],\"data_offsets\":[0,2916]}}",
                      metadata),
                values, sizeof values),
            0);
  return run_pull (run, "out");
}

TEST (render, a_grid_shows_its_voxels_and_its_cameras)
{
  GstBuffer *bare = draw_grid ("", (4 * 9 + 4) * 9 + 8);
  GstBuffer *seen =
      draw_grid (",\"calibration\":\"{cameras: [{width: 9, height: 9, fx: 9, fy: 9, cx: 4, cy: 4, "
                 "pose: [[0,0,1,-2], [-1,0,0,8], [0,-1,0,4.5]]}]}\"",
                 (4 * 9 + 4) * 9 + 8);
  const guint8 *without = buffer_bytes (bare), *with = buffer_bytes (seen);
  guint cyan_without = 0, cyan_with = 0;

  assert_near (find_blob (bare, 0).u, 80, 1);
  g_assert_cmpfloat (find_blob (bare, 0).v, <, 40);
  for (gsize i = 0; i < (gsize) WIDTH * HEIGHT; i++) {
    cyan_without += i % WIDTH < 65 && without[4 * i + 2] > 170;
    cyan_with += i % WIDTH < 65 && with[4 * i + 2] > 170;
  }
  g_assert_cmpuint (cyan_without, ==, 0);
  g_assert_cmpuint (cyan_with, >, 10);
}

TEST (render, a_whole_scene_is_the_same_on_both_back_ends)
{
  Run *run = run_start ("depthtestsrc num-buffers=3 noise=3 ! video/x-raw(ANY),width=200 ! "
                        "cudadeproject ! cudarender3d ! video/x-raw," SIZE " !" OUT);

  for (guint frame = 0; frame < 3; frame++)
    g_assert_cmpuint (find_blob (run_pull (run, "out"), -1).n, >, WIDTH * HEIGHT / 5);
}

static GstBuffer *
draw_with_arrays (const gchar *properties)
{
  const gfloat points[][3] = { { 0, 1, -1 }, { 0, 0, 1 }, { 0, -1, -1 } },
               normals[][3] = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } };
  const gint16 values[][2] = { { 9, -5 }, { 9, 0 }, { 9, 5 } };
  Run *run = run_start (
      text (IN "! " STILL " zoom=0.8 point-size=0.3 %s ! video/x-raw,format=RGBA," SIZE " !" OUT,
            properties));

  run_push (run, "in", POINTS,
            make_cloud (3, (TestArray[]){ POSITIONS (points),
                                          { "normal", "F32", 4, 3, normals },
                                          { "v", "I16", 2, 2, values },
                                          {} }),
            0);
  return run_pull (run, "out");
}

TEST (render, colours_by_any_array)
{
  /* The default colour map, Turbo, runs from blue to red. */
  GstBuffer *by_value = draw_with_arrays ("color-by=v:1 shade=false"),
            *by_normal = draw_with_arrays ("color-by=normal shade=false");

  g_assert_cmpfloat (find_blob (by_value, 2).u, <, WIDTH / 3.0);
  g_assert_cmpfloat (find_blob (by_value, 0).u, >, WIDTH * 2 / 3.0);
  g_assert_cmpfloat (find_blob (by_normal, 0).u, <, WIDTH / 3.0);
  g_assert_cmpfloat (find_blob (by_normal, 1).v, <, HEIGHT / 3.0);
  run_expect_error (
      run_alone ("depthtestsrc ! cudadeproject ! cudarender3d color-by=heat ! fakesink"),
      "no such array");
  run_expect_error (
      run_alone ("depthtestsrc ! cudadeproject ! cudarender3d color-by=position:3 ! fakesink"),
      "has 3 elements");
}

TEST (render, what_faces_the_eye_is_brightest)
{
  GstBuffer *flat = draw_with_arrays ("color-by=v:1 shade=false"),
            *shaded = draw_with_arrays ("color-by=v:1");
  gdouble kept[2];

  for (gint i = 0; i < 2; i++) {
    Blob blob = find_blob (flat, 2 * i);
    gsize at = 4 * ((gsize) blob.v * WIDTH + (gsize) blob.u) + 2 * i;

    kept[i] = (gdouble) buffer_bytes (shaded)[at] / buffer_bytes (flat)[at];
  }
  g_assert_cmpfloat (kept[1], >, kept[0] + 0.15);
}
