/* These tests compare cudamotionvoxel mode=sum with rays traced one by one in float64. */
#include "tests/support/test.h"

typedef struct {
  gdouble range[6], voxel_size[3], attenuation;
} Grid;

static gint
side (const Grid *grid, gint axis)
{
  return (gint) round ((grid->range[axis + 3] - grid->range[axis]) / grid->voxel_size[axis]);
}

static gsize
cells (const Grid *grid)
{
  return (gsize) side (grid, 0) * side (grid, 1) * side (grid, 2);
}

static void
trace (const Grid *grid, const gdouble origin[3], const gdouble d[3], gdouble weight, gdouble *sums)
{
  gdouble t = 0, leave = INFINITY, length = sqrt (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
  gint cell[3], size[3];

  for (gint i = 0; i < 3; i++) {
    size[i] = side (grid, i);
    gdouble a = (grid->range[i] - origin[i]) / d[i],
            b = (grid->range[i] + size[i] * grid->voxel_size[i] - origin[i]) / d[i];
    t = fmax (t, fmin (a, b));
    leave = fmin (leave, fmax (a, b));
  }
  if (!(t < leave))
    return;
  for (gint i = 0; i < 3; i++)
    cell[i] = CLAMP ((gint) floor ((origin[i] + t * d[i] - grid->range[i]) / grid->voxel_size[i]),
                     0, size[i] - 1);

  for (gint axis = 0; cell[axis] >= 0 && cell[axis] < size[axis];
       cell[axis] += d[axis] > 0 ? 1 : -1) {
    sums[(cell[0] * size[1] + cell[1]) * size[2] + cell[2]] +=
        weight / (1 + grid->attenuation * t * length);
    t = INFINITY;
    for (gint i = 0; i < 3; i++) {
      gdouble next =
          d[i] == 0
              ? INFINITY
              : (grid->range[i] + (cell[i] + (d[i] > 0)) * grid->voxel_size[i] - origin[i]) / d[i];

      axis = next < t ? i : axis;
      t = fmin (t, next);
    }
  }
}

static void
trace_picture (const Grid *grid, const TestCamera *camera, const guint8 *weights, gdouble *sums)
{
  const gdouble origin[3] = { camera->pose[3], camera->pose[7], camera->pose[11] };
  gdouble d[3];

  for (guint v = 0; v < camera->height; v++)
    for (guint u = 0; u < camera->width; u++)
      if (weights[v * camera->width + u] && camera_ray (camera, u, v, d))
        trace (grid, origin, d, weights[v * camera->width + u], sums);
}

static void
assert_grid (const GstDepthFrame *frame, const Grid *grid, const gdouble *expected,
             gdouble tolerance)
{
  const gfloat *values = array_of (frame, "value", DK_F32, side (grid, 1) * side (grid, 2));
  gdouble error = 0, total = 0;

  g_assert_cmpuint (rows_of (frame, "value"), ==, side (grid, 0));
  for (gsize i = 0; i < cells (grid); i++) {
    error += fabs (values[i] - expected[i]);
    total += expected[i];
  }
  g_test_message ("error %.4f %% of %g", 100 * error / total, total);
  g_assert_cmpfloat (error, <=, tolerance * total);
}

/* An empty grid would match a reference whose rays all miss the grid. */
static void
assert_rays_hit (const Grid *grid, const gdouble *expected)
{
  gdouble total = 0;

  for (gsize i = 0; i < cells (grid); i++)
    total += expected[i];
  g_assert_cmpfloat (total, >, 0);
}

static Run *
start (const Grid *grid, const TestCamera *cameras, guint n, const gchar *properties)
{
  const gchar *description = text ("cudamotionvoxel name=m mode=sum calibration=%s range=%s "
                                   "voxel-size=%s attenuation=%g %s !" OUT,
                                   rig_file (cameras, n), numbers (grid->range, 6),
                                   numbers (grid->voxel_size, 3), grid->attenuation, properties);

  for (guint i = 0; i < n; i++)
    description =
        text ("%s appsrc name=in%u format=time max-bytes=0 ! m.sink_%u", description, i, i);
  Run *run = run_start (description);
  run->tolerance = 1e-4;
  return run;
}

static void
push_gray (Run *run, guint pad, const TestCamera *camera, const guint8 *pixels, guint index)
{
  run_push (
      run, text ("in%u", pad), video_caps (GST_VIDEO_FORMAT_GRAY8, camera->width, camera->height),
      make_picture (GST_VIDEO_FORMAT_GRAY8, camera->width, camera->height, pixels, index % 2 * 5),
      index);
}

/* Returns a picture with discs of random values, and single lit pixels between them. */
static guint8 *
blobs (GRand *random, const TestCamera *camera, guint n_discs, gint radius, gdouble speckle)
{
  guint8 *pixels = scratch_array (guint8, camera->width * camera->height);

  for (guint i = 0; i < camera->width * camera->height; i++)
    pixels[i] = g_rand_double (random) < speckle ? g_rand_int_range (random, 1, 256) : 0;
  for (guint i = 0; i < n_discs; i++) {
    gint cu = g_rand_int_range (random, 0, (gint) camera->width),
         cv = g_rand_int_range (random, 0, (gint) camera->height);

    for (gint v = MAX (cv - radius, 0); v < MIN (cv + radius, (gint) camera->height); v++)
      for (gint u = MAX (cu - radius, 0); u < MIN (cu + radius, (gint) camera->width); u++)
        if (hypot (u - cu, v - cv) < radius)
          pixels[v * camera->width + u] = g_rand_int_range (random, 1, 256);
  }
  return pixels;
}

static void
check_cast (const Grid *grid, const TestCamera *camera, const guint8 *pixels)
{
  Run *run = start (grid, camera, 1, "detect=none");
  gdouble *expected = scratch_array (gdouble, cells (grid));

  trace_picture (grid, camera, pixels, expected);
  assert_rays_hit (grid, expected);
  push_gray (run, 0, camera, pixels, 0);
  assert_grid (run_pull_frame (run, "out"), grid, expected, 0.01);
  run_set_state (run, GST_STATE_NULL);
}

TEST (motionsum, matches_the_reference_from_inside_and_outside_the_grid)
{
  GRand *random = test_random (1);

  for (guint i = 0; i < 24; i++) {
    Grid grid = { { -2, -1.5, -1, 2.2, 1.5, 1.8 },
                  { 0.1, i % 3 ? 0.1 : 0.15, i % 3 ? 0.1 : 0.07 },
                  i % 4 == 3 ? 2.0 : 0 };
    const gdouble focal[] = { 30, 200, 600, 2000 };
    TestCamera camera = camera_new (203, 131, focal[i / 6]);
    gdouble from[3], at[3];

    for (gint axis = 0; axis < 3; axis++) {
      from[axis] = g_rand_double_range (random, -1, 1) * (i % 2 ? 6 : 0.9);
      at[axis] = g_rand_double_range (random, -0.8, 0.8);
    }
    camera_aim (&camera, from, at);
    if (i % 5 == 2)
      memcpy (camera.k, (gdouble[]){ 0.02 * (i > 6), 0, 0.002 * (i > 6), -0.001 },
              4 * sizeof (gdouble));
    check_cast (&grid, &camera, blobs (random, &camera, 4, 30, 0.01));
  }
}

TEST (motionsum, matches_the_reference_through_a_strong_lens)
{
  Grid grid = { { -2, -2, -2, 2, 2, 2 }, { 0.125, 0.125, 0.125 }, 0.3 };
  TestCamera camera = camera_new (320, 256, 263);

  memcpy (camera.k, (gdouble[]){ -0.28, 0.11, 0.001, 0.002 }, 4 * sizeof (gdouble));
  camera_aim (&camera, (gdouble[]){ -3, 1, 0.5 }, (gdouble[]){ 0, 0, 0 });
  check_cast (&grid, &camera, blobs (test_random (2), &camera, 8, 40, 0.01));
  camera.model = "kannala-brandt";
  camera.fx = camera.fy = 160;
  camera.k[0] = 0.02;
  camera.k[1] = 0.01;
  check_cast (&grid, &camera, blobs (test_random (2), &camera, 8, 40, 0.01));
}

/* The picture is a crop of an 8K camera's, in which a voxel is tens of pixels wide. */
TEST (motionsum, matches_the_reference_at_high_resolution_over_long_rays)
{
  for (guint i = 0; i < 3; i++) {
    Grid grid = { { -1500, -180, -120, 1500, 180, 120 }, { 6, 6, 6 }, i == 1 ? 0.1 : 0 };
    TestCamera camera = camera_new (512, 256, 6651);

    camera.cx = -1800;
    camera.k[0] = i == 2 ? -0.05 : 0;
    camera_aim (&camera, (gdouble[]){ -1400, 31, 1.5 }, (gdouble[]){ 0, 430, 20 });
    check_cast (&grid, &camera, blobs (test_random (3), &camera, 3, 50, 0.001));
  }
}

/* The grid is larger than a cache, so these rays are cast through it in parts. */
TEST (motionsum, matches_the_reference_for_lone_pixels_in_every_direction)
{
  Grid grid = { { -2, -1.5, -1, 2.2, 1.5, 1.8 }, { 0.02, 0.02, 0.02 }, 0.5 };
  const gdouble places[][3] = {
    { 0.11, 0.23, 0.31 }, { 0.3, -7, 0.1 }, { -0.2, 0.1, 5 }, { 4, 3, -2 }
  };

  for (guint i = 0; i < G_N_ELEMENTS (places); i++) {
    TestCamera camera = camera_new (640, 480, i ? 700 : 60);

    camera_aim (&camera, places[i], (gdouble[]){ -0.2, 0.3, 0.2 });
    check_cast (&grid, &camera, blobs (test_random (i), &camera, 0, 0, 0.002));
  }
}

/* The middle row and column of rays run along the faces of voxels. */
TEST (motionsum, a_camera_on_the_lattice_counts_each_ray_once)
{
  Grid grid = { { -1, -1, -0.05, 1, 1, 3.95 }, { 0.1, 0.1, 0.1 } };
  TestCamera camera = {
    128, 96, 701.3, 701.3, 64, 48, .pose = { 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -1, 0, 0, 0, 1 }
  };
  guint8 *pixels = scratch_array (guint8, 128 * 96);

  for (guint i = 0; i < 128 * 96; i++)
    pixels[i] = i / 128 == 48 || i % 128 == 64 ? 255 : 1;
  check_cast (&grid, &camera, pixels);
}

TEST (motionsum, the_sum_at_the_camera_keeps_its_precision)
{
  Grid grid = { { -1, -1, -1, 1, 1, 1 }, { 0.5, 0.5, 0.5 }, 50 };
  TestCamera camera = camera_new (1280, 1024, 900);

  camera_aim (&camera, (gdouble[]){ -0.7, 0.2, 0.3 }, (gdouble[]){ 1, 0, 0 });
  check_cast (&grid, &camera,
              memset (scratch_array (guint8, 1280 * 1024), 205, (gsize) 1280 * 1024));
}

TEST (motionsum, differences_of_several_cameras_add_up_and_decay)
{
  Grid grid = { { -1, -1, -1, 1, 1, 1 }, { 0.1, 0.1, 0.1 } };
  TestCamera cameras[] = { camera_new (96, 64, 90), camera_new (67, 45, 200) };
  gdouble *expected = scratch_array (gdouble, cells (&grid));
  const guint8 *before[2] = { nullptr };
  GRand *random = test_random (4);

  camera_aim (&cameras[0], (gdouble[]){ 2.03, 0.4, 0.31 }, (gdouble[]){ 0, 0, 0 });
  camera_aim (&cameras[1], (gdouble[]){ -0.33, 0.87, -0.12 }, (gdouble[]){ 0, 0, 0 });
  Run *run = start (&grid, cameras, 2, "detect=difference threshold=40 decay=0.5");

  for (guint index = 0; index < 4; index++) {
    guint changed[2] = {};

    for (gsize i = 0; i < cells (&grid); i++)
      expected[i] *= 0.5;
    for (guint c = 0; c < 2; c++) {
      const guint8 *now = blobs (random, &cameras[c], 2, 14, 0.05);
      guint8 *weights = scratch_array (guint8, cameras[c].width * cameras[c].height);

      for (guint i = 0; before[c] && i < cameras[c].width * cameras[c].height; i++) {
        weights[i] = ABS (now[i] - before[c][i]) > 40 ? ABS (now[i] - before[c][i]) : 0;
        changed[c] += weights[i] > 0;
      }
      trace_picture (&grid, &cameras[c], weights, expected);
      push_gray (run, c, &cameras[c], now, index);
      before[c] = now;
    }
    GstBuffer *buffer = run_pull (run, "out");
    assert_near (GST_BUFFER_PTS (buffer), (gdouble) index * GST_SECOND / 30, 1);
    assert_grid (parse_frame (buffer), &grid, expected, 0.01);
    const GValue *counts = gst_structure_get_value (run_stats (run, "m"), "changed-pixels");
    for (guint c = 0; c < 2; c++)
      g_assert_cmpuint (g_value_get_uint (gst_value_array_get_value (counts, c)), ==, changed[c]);
  }
  assert_contains (run_caps (run, "m"), "range=(string)\"-1\\,-1\\,-1\\,1\\,1\\,1\"");
}

/* Makes a picture with this luma in any format. GStreamer's own packers lay it out, independently
 * of the code under test. */
static GstBuffer *
pack_luma (const GstVideoInfo *video, const guint8 *luma)
{
  GstBuffer *buffer = gst_buffer_new_allocate (nullptr, video->size, nullptr);
  const GstVideoFormatInfo *format = video->finfo,
                           *unpacked = gst_video_format_get_info (format->unpack_format);
  guint16 *line = scratch_array (guint16, 4 * (video->width + 8));
  GstVideoFrame frame;

  gst_buffer_memset (buffer, 0, 0x80, video->size);
  g_assert_true (gst_video_frame_map (&frame, video, buffer, GST_MAP_WRITE));
  for (gint v = 0; v < video->height; v++) {
    for (gint i = 0; i < 4 * video->width; i++) {
      guint value = i % 4 == 1 || (i % 4 && GST_VIDEO_FORMAT_INFO_IS_RGB (format))
                        ? luma[v * video->width + i / 4]
                        : 77;

      if (unpacked->bits == 8)
        ((guint8 *) line)[i] = value;
      else
        line[i] = value << 8 | 0x5a;
    }
    format->pack_func (format, 0, line, 0, frame.data, frame.info.stride, 0, v, video->width);
  }
  gst_video_frame_unmap (&frame);
  return buffer;
}

TEST (motionsum, every_format_gives_the_same_luma)
{
  Grid grid = { { -1, -1, 1, 1, 1, 2 }, { 0.1, 0.1, 0.1 } };
  TestCamera camera = camera_new (72, 34, 60);
  const guint8 *luma = blobs (test_random (5), &camera, 3, 9, 0.1);
  gdouble *expected = scratch_array (gdouble, cells (&grid));
  Run *run = start (&grid, &camera, 1, "detect=none");
  g_autoptr (GstCaps) caps =
      gst_pad_template_get_caps (gst_element_get_pad_template (run_element (run, "m"), "sink_%u"));
  const GValue *formats = gst_structure_get_value (gst_caps_get_structure (caps, 0), "format");

  trace_picture (&grid, &camera, luma, expected);
  assert_rays_hit (&grid, expected);
  g_assert_cmpuint (gst_value_list_get_size (formats), >, 30);
  for (guint i = 0; i < gst_value_list_get_size (formats); i++) {
    GstVideoFormat format =
        gst_video_format_from_string (g_value_get_string (gst_value_list_get_value (formats, i)));
    GstVideoInfo video;

    gst_video_info_set_format (&video, format, camera.width, camera.height);
    /* The samples have the full range, which YUV has to state. */
    run_push (run, "in0",
              text ("%s%s", video_caps (format, camera.width, camera.height),
                    GST_VIDEO_INFO_IS_YUV (&video) ? ",colorimetry=1:4:0:0" : ""),
              pack_luma (&video, luma), i);
    assert_grid (run_pull_frame (run, "out"), &grid, expected, 0.002);
  }
}
