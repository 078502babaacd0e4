/* These tests cover cudamotiondetect, and how cudamotionvoxel and cudapointmerge treat frames that
 * come from another machine. */
#include "tests/support/test.h"

#define MOTION "application/x-sparse-motion"
#define FUSE "cudamotionvoxel range=-1.2,-1.2,0.6,1.2,1.2,2 voxel-size=0.06 "
#define SINK(name) " appsink name=" name " sync=false async=false wait-on-eos=false "
#define LENS "fx=30 fy=30 cx=20 cy=18"
#define N_CAMERAS 4

/* Returns the picture that a motion frame describes, decoded as docs/network.md specifies. */
static const guint8 *
decode (const GstDepthFrame *frame)
{
  const guint32 (*strips)[4] = array_of (frame, "strips", DK_U32, 4);
  const guint16 *runs = array_of (frame, "runs", DK_U16, 1);
  const guint8 *weights = array_of (frame, "weights", DK_U8, 1);
  guint8 *picture = scratch_array (guint8, frame->width * frame->height);
  guint across = (frame->width + 31) / 32, n_strips = rows_of (frame, "strips");

  for (guint s = 0; s < n_strips; s++) {
    guint end = s + 1 < n_strips ? strips[s + 1][2] : rows_of (frame, "runs"), from = strips[s][3];
    gint bit = -1;

    for (guint r = strips[s][2]; r < end; r++) {
      bit = runs[r] >> 15 ? g_bit_nth_lsf (strips[s][1], bit) : bit;
      guint tile = strips[s][0] * 32 + bit, length = (runs[r] >> 10 & 31) + 1;
      guint u = tile % across * 32 + (runs[r] & 31), v = tile / across * 32 + (runs[r] >> 5 & 31);

      memcpy (picture + v * frame->width + u, weights + from, length);
      from += length;
    }
  }
  return picture;
}

static guint8 *
speckles (guint n_pixels, gdouble share)
{
  guint8 *pixels = scratch_array (guint8, n_pixels);
  GRand *random = test_random (n_pixels);

  for (guint i = 0; i < n_pixels; i++)
    pixels[i] = g_rand_double (random) < share ? g_rand_int_range (random, 1, 256) : 0;
  return pixels;
}

static void
push_picture (Run *run, guint width, guint height, const guint8 *pixels, guint index)
{
  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY8, width, height),
            make_picture (GST_VIDEO_FORMAT_GRAY8, width, height, pixels, 0), index);
}

/* Returns the motion frame of a picture. With detect=none, each pixel's value is its weight. */
static GstBuffer *
detect (const gchar *properties, guint width, guint height, const guint8 *pixels)
{
  Run *run = run_start (text (IN "! cudamotiondetect detect=none %s !" OUT, properties));

  push_picture (run, width, height, pixels, 0);
  return run_pull (run, "out");
}

TEST (remote, frames_hold_every_weight_and_never_much_exceed_the_picture)
{
  const guint sizes[][2] = { { 1, 1 }, { 33, 31 }, { 1100, 70 }, { 1500, 800 } };
  const gdouble shares[] = { 0, 0.001, 0.2, 0.5, 0.9, 1 };

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    for (guint k = 0; k < G_N_ELEMENTS (shares); k++) {
      guint width = sizes[i][0], height = sizes[i][1], n = width * height, changed = 0;
      const guint8 *pixels = speckles (n, shares[k]);
      GstBuffer *buffer = detect ("", width, height, pixels);
      const GstDepthFrame *frame = parse_frame (buffer);

      for (guint p = 0; p < n; p++)
        changed += pixels[p] != 0;
      g_assert_cmpuint (frame->width, ==, width);
      g_assert_cmpuint (frame->height, ==, height);
      g_assert_null (frame->cameras);
      g_assert_cmpmem (decode (frame), n, pixels, n);
      g_assert_cmpuint (counter_of (buffer, "changed-pixels"), ==, changed);
      g_assert_cmpfloat (gst_buffer_get_size (buffer), <=, 800 + MIN (1.07 * n, 3.6 * changed));
    }
  }
}

static gdouble
mbit_per_s (const guint8 *pixels_8k)
{
  return (gdouble) gst_buffer_get_size (detect (LENS, 7680, 4320, pixels_8k)) * 8 * 30 / 1e6;
}

/* The limits leave 5 % of each bit rate for the packets' headers. */
TEST (remote, a_thousandth_of_8k_keeps_to_its_bit_rates)
{
  const guint n = 7680 * 4320;
  guint8 *discs = scratch_array (guint8, n);
  GRand *random = test_random (3);

  for (guint covered = 0; covered < n / 1000;) {
    gint r = g_rand_int_range (random, 16, 65), u = g_rand_int_range (random, r, 7680 - r),
         v = g_rand_int_range (random, r, 4320 - r);

    for (gint y = -r; y <= r; y++)
      for (gint x = -r; x <= r; x++)
        if (x * x + y * y <= r * r) {
          covered += discs[(v + y) * 7680 + u + x] == 0;
          discs[(v + y) * 7680 + u + x] = g_rand_int_range (random, 1, 256);
        }
  }
  g_assert_cmpfloat (mbit_per_s (discs), <=, 0.95 * 20);
  g_assert_cmpfloat (mbit_per_s (speckles (n, 0.001)), <=, 0.95 * 35);
}

/* Writes a mask whose left half is black, except for a few pixels, and returns its path. */
static const gchar *
half_mask (void)
{
  GString *file = g_string_new ("P5\n40 30\n255\n");

  for (guint i = 0; i < 40 * 30; i++)
    g_string_append_c (file, i % 40 < 20 && i % 37 ? '\x01' : '\xff');
  return temp_file ("mask.pgm", keep (g_string_free (file, FALSE), g_free));
}

static const gchar *
camera (guint index, guint n_frames)
{
  return text ("depthtestsrc output=picture scene=sky noise=3 targets=6 "
               "target-radius=0.06 cameras=%d camera=%u num-buffers=%u ! "
               "video/x-raw,width=200,height=150",
               N_CAMERAS, index, n_frames);
}

typedef struct {
  const gchar *fusion, *detector, *link, *mask;
  guint n_remote, n_frames;
} Rig;

/* Feeds the same video to two cudamotionvoxel elements. "near" gets it directly, and "far" gets it
 * through cudamotiondetect and the elements in rig.link. */
static Run *
start_both (Rig rig)
{
  const gchar *mask = rig.mask ? text ("mask=%s", rig.mask) : nullptr;
  const gchar *description =
      text (FUSE "name=near %s %s %s%s !" SINK ("local") FUSE "name=far %s %s !" SINK ("remote"),
            rig.fusion, rig.detector, mask ? "sink_0::" : "", mask ? mask : "", rig.fusion,
            rig.n_remote < N_CAMERAS ? rig.detector : "");

  for (guint i = 0; i < N_CAMERAS; i++)
    description = text ("%s %s ! tee name=t%u ! queue ! near.sink_%u t%u. ! queue ! %s far.sink_%u",
                        description, camera (i, rig.n_frames), i, i, i,
                        i < rig.n_remote ? text ("cudamotiondetect %s %s ! %s", rig.detector,
                                                 mask && i == 0 ? mask : "", rig.link)
                                         : "",
                        i);
  return run_start (description);
}

static gdouble
grid_sum (GstBuffer *grid, GstBuffer *subtracted)
{
  const GstDepthFrame *frame = parse_frame (grid);
  const gfloat *a = frame->arrays[0].data,
               *b = subtracted ? parse_frame (subtracted)->arrays[0].data : nullptr;
  gdouble sum = 0;

  for (gsize i = 0; i < gst_depth_array_bytes (frame->arrays) / sizeof *a; i++)
    sum += fabs ((gdouble) a[i] - (b ? b[i] : 0));
  return sum;
}

/* Returns the sum of all the local grids. */
static gdouble
assert_same_grids (Rig rig, gdouble tolerance)
{
  Run *run = start_both (rig);
  gdouble total = 0;

  run->tolerance = tolerance;
  for (guint i = 0; i < rig.n_frames; i++) {
    GstBuffer *local = run_pull (run, "local"), *remote = run_pull (run, "remote");

    if (tolerance > 0)
      g_assert_cmpfloat (grid_sum (local, remote), <=, tolerance * grid_sum (local, nullptr));
    else
      assert_same_bytes (local, remote);
    total += grid_sum (local, nullptr);
  }
  g_assert_cmpfloat (total, >, 0);
  run_to_end (run);
  for (guint i = 0; i < N_CAMERAS; i++)
    g_assert_cmpfloat (stat_at (run_stats (run, "far"), "changed-pixels", i), ==,
                       stat_at (run_stats (run, "near"), "changed-pixels", i));
  return total;
}

TEST (remote, consensus_is_that_of_local_video)
{
  assert_same_grids ((Rig){ "", "", "", nullptr, N_CAMERAS, 10 }, 0);
  assert_same_grids (
      (Rig){ "min-cameras=2", "detect=difference threshold=9", "", nullptr, N_CAMERAS, 3 }, 0);
}

TEST (remote, sum_is_that_of_local_video)
{
  assert_same_grids ((Rig){ "mode=sum", "", "", nullptr, N_CAMERAS, 4 }, 1e-5);
}

TEST (remote, video_and_motion_go_side_by_side)
{
  assert_same_grids ((Rig){ "", "threshold=20", "", nullptr, 2, 6 }, 0);
}

TEST (remote, a_mask_counts_as_it_does_locally)
{
  if (!test_needs_elements ("pnmdec"))
    return;
  assert_same_grids ((Rig){ "", "", "", half_mask (), N_CAMERAS, 6 }, 0);
  /* The grids would also be the same if both sides ignored the mask. */
  gdouble masked =
      assert_same_grids ((Rig){ "mode=coverage", "", "", half_mask (), N_CAMERAS, 3 }, 0);
  gdouble unmasked = assert_same_grids ((Rig){ "mode=coverage", "", "", nullptr, N_CAMERAS, 3 }, 0);
  g_assert_cmpfloat (masked, <, unmasked);
}

TEST (remote, gdp_and_stored_frames_change_nothing)
{
  if (!test_needs_elements ("gdppay capssetter"))
    return;
  assert_same_grids ((Rig){ "", "", "gdppay ! gdpdepay !", nullptr, N_CAMERAS, 4 }, 0);
  const gchar *replay =
      "capssetter join=false replace=true caps=application/octet-stream ! pointclouddec !";
  assert_same_grids ((Rig){ "", "", replay, nullptr, N_CAMERAS, 4 }, 0);
}

/* Starts a cudamotionvoxel for one camera that looks along z into a few voxels. */
static Run *
start_receiver (const gchar *properties)
{
  return run_start (text (IN
                          "! m.sink_0 cudamotionvoxel name=m range=-1,-1,1,1,1,2 voxel-size=0.25 "
                          "mode=coverage min-cameras=1 %s !" OUT,
                          properties));
}

static GstBuffer *
receive (Run *run, GstBuffer *frame, guint index)
{
  run_push (run, "in", MOTION ",framerate=30/1", gst_buffer_ref (frame), index);
  return run_pull (run, "out");
}

static guint
n_rejected (Run *run, guint pad)
{
  run_to_end (run);
  return (guint) stat_at (run_stats (run, "m"), "rejected-frames", pad);
}

TEST (remote, a_late_receiver_has_the_calibration_at_once_and_the_mask_soon)
{
  if (!test_needs_elements ("pnmdec"))
    return;

  Run *sender =
      run_start (text (IN "! cudamotiondetect name=d " LENS " mask=%s !" OUT, half_mask ()));
  Run *early = start_receiver (""), *late = start_receiver ("");
  const guint8 *pixels = speckles (40 * 30, 1);
  gdouble unmasked = 0;

  for (guint i = 0; i < 33; i++) {
    push_picture (sender, 40, 30, pixels, i);
    GstBuffer *frame = run_pull (sender, "out"), *masked = receive (early, frame, i);

    g_assert_cmpfloat (grid_sum (masked, nullptr), >, 0);
    if (i >= 30)
      g_assert_cmpfloat (grid_sum (receive (late, frame, i), masked), ==, 0);
    else if (i >= 5)
      g_assert_cmpfloat (unmasked = grid_sum (receive (late, frame, i), nullptr), >,
                         grid_sum (masked, nullptr));
  }

  run_set (sender, "d", "mask", "");
  push_picture (sender, 40, 30, pixels, 33);
  g_assert_cmpfloat (grid_sum (receive (late, run_pull (sender, "out"), 33), nullptr), ==,
                     unmasked);
}

TEST (remote, a_sender_may_come_back_with_another_size_and_pose)
{
  Run *run = start_receiver ("");

  receive (run, detect (LENS, 40, 36, speckles (40 * 36, 0.1)), 0);
  GstBuffer *moved = detect (LENS " pose=1,0,0,0.5,0,1,0,0,0,0,1,0", 90, 50, speckles (4500, 0.1));
  const DkCamera *seen = &parse_frame (receive (run, moved, 1))->cameras->cameras[0].geometry;
  g_assert_cmpuint (seen->lens.width, ==, 90);
  g_assert_cmpfloat (seen->world_from_camera[3], ==, 0.5);
}

TEST (remote, wrong_settings_are_errors)
{
  const gchar *const cases[][2] = {
    { "", "sink_0: the stream has no calibration" },
    { text ("calibration=%s",
            temp_file ("rig.json",
                       "{cameras: [{width: 90, height: 10, fx: 9, fy: 9, cx: 4, cy: 4}]}")),
      "90x10" },
    { text ("sink_0::fx=9 sink_0::fy=9 sink_0::cx=4 sink_0::cy=4 sink_0::mask=%s", half_mask ()),
      "set it on this cudamotiondetect" },
  };
  GstBuffer *frame = detect ("", 40, 30, speckles (40 * 30, 0.1));

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    if (strstr (cases[i][0], "mask=") && !test_needs_elements ("pnmdec"))
      continue;
    Run *run = start_receiver (cases[i][0]);

    run_push (run, "in", MOTION, gst_buffer_ref (frame), 0);
    run_expect_error (run, cases[i][1]);
  }
}

typedef struct {
  const gchar *reason;
  guint width, height;
  guint32 strip[4];
  guint16 runs[2];
  guint n_weights, n_mask;
} Forgery;

static GstBuffer *
forge (const Forgery *f)
{
  struct {
    guint32 status[3], strip[4];
    guint16 runs[2];
    guint8 rest[64];
  } data = { { 0, 0, f->n_mask } };
  guint end = 32 + f->n_weights;
  const gchar *mask = text (",\"mask\":{\"dtype\":\"U8\",\"shape\":[%u],\"data_offsets\":[%u,%u]}",
                            f->n_mask, end, end + f->n_mask);

  memcpy (data.strip, f->strip, sizeof data.strip);
  memcpy (data.runs, f->runs, sizeof data.runs);
  memset (data.rest, 7, sizeof data.rest);
  return keep (
      make_safetensors (
          text ("{\"__metadata__\":{\"width\":\"%u\",\"height\":\"%u\"},"
                "\"status\":{\"dtype\":\"U32\",\"shape\":[3],\"data_offsets\":[0,12]},"
                "\"strips\":{\"dtype\":\"U32\",\"shape\":[1,4],\"data_offsets\":[12,28]},"
                "\"runs\":{\"dtype\":\"U16\",\"shape\":[2],\"data_offsets\":[28,32]},"
                "\"weights\":{\"dtype\":\"U8\",\"shape\":[%u],\"data_offsets\":[32,%u]}%s}",
                f->width, f->height, f->n_weights, end, f->n_mask ? mask : ""),
          &data, end + f->n_mask),
      (GDestroyNotify) gst_mini_object_unref);
}

TEST (remote, each_kind_of_damage_is_named_and_counted_and_the_stream_goes_on)
{
  const Forgery sound = { nullptr, 40, 36, { 0, 3 }, { 0x8000, 0x8000 }, 2 };
  const Forgery cases[] = {
    { "is 0x36", 0, 36, { 0, 3 }, { 0x8000, 0x8000 }, 2 },
    { "is 60000x60000", 60000, 60000, { 0, 3 }, { 0x8000, 0x8000 }, 2 },
    { "max-frame-size", 16000, 16000, { 0, 3 }, { 0x8000, 0x8000 }, 2 },
    { "outside the picture", 40, 36, { 0, 0x11 }, { 0x8000, 0x8000 }, 2 },
    { "outside the picture", 40, 36, { 1 << 27, 3 }, { 0x8000, 0x8000 }, 2 },
    { "empty", 40, 36, { 0, 0 }, { 0x8000, 0x8000 }, 2 },
    { "doesn't begin", 40, 36, { 0, 3, 1, 0 }, { 0x8000, 0x8000 }, 2 },
    { "doesn't begin", 40, 36, { 0, 3, 0, 1 }, { 0x8000, 0x8000 }, 2 },
    { "no runs", 40, 36, { 0, 7 }, { 0x8000, 0x8000 }, 2 },
    { "no runs", 40, 36, { 0, 3 }, { 0x0000, 0x8000 }, 2 },
    { "leaves", 40, 36, { 0, 3 }, { 0x841f, 0x8000 }, 3 },
    { "leaves", 40, 36, { 0, 3 }, { 0x8000, 0x8008 }, 2 },
    { "leaves", 40, 36, { 0, 5 }, { 0x8000, 0x8080 }, 2 },
    { "out of order", 40, 36, { 0, 1 }, { 0x8400, 0x0001 }, 3 },
    { "don't fit", 40, 36, { 0, 1 }, { 0x8000, 0x8000 }, 1 },
    { "don't fit", 40, 36, { 0, 3 }, { 0xfc00, 0x8000 }, 2 },
    { "its mask", 40, 36, { 0, 3 }, { 0x8000, 0x8000 }, 2, 20 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    Run *run = start_receiver ("sink_0::fx=30 sink_0::fy=30 sink_0::cx=20 sink_0::cy=18");
    g_autoptr (GError) warning = nullptr;

    g_assert_cmpfloat (grid_sum (receive (run, forge (&cases[i]), 0), nullptr), ==, 0);
    gst_message_parse_warning (run_wait_for (run, GST_MESSAGE_WARNING, GST_CLOCK_TIME_NONE),
                               &warning, nullptr);
    assert_contains (warning->message, cases[i].reason);
    g_assert_cmpfloat (grid_sum (receive (run, forge (&sound), 1), nullptr), >, 0);
    run_end (run, "in");
    g_assert_cmpuint (n_rejected (run, 0), ==, 1);
    g_assert_cmpfloat (stat_at (run_stats (run, "m"), "changed-pixels", 0), ==, 2);
  }
}

TEST (remote, no_bytes_stop_the_receiver)
{
  const guint n_frames = 400;
  GstBuffer *sound = detect (LENS, 70, 40, speckles (70 * 40, 0.1));
  Run *run = start_receiver ("mode=consensus match=on");
  GstBuffer *expected = receive (run, sound, 0);
  GRand *random = test_random (8);
  gint size = (gint) gst_buffer_get_size (sound);

  for (guint i = 1; i < n_frames; i++) {
    g_autoptr (GstBuffer) damaged = gst_buffer_copy_deep (sound);
    gint at = g_rand_int_range (random, 0, size);

    if (i % 10 == 0)
      gst_buffer_set_size (damaged, at);
    else
      gst_buffer_memset (damaged, at, buffer_bytes (sound)[at] ^ 1 << g_rand_int (random) % 8, 1);
    g_assert_nonnull (receive (run, damaged, i));
  }
  g_assert_cmpfloat (grid_sum (expected, nullptr), >, 0);
  g_assert_cmpfloat (grid_sum (receive (run, sound, n_frames), expected), ==, 0);
  run_end (run, "in");
  g_assert_cmpuint (n_rejected (run, 0), >, n_frames / 3);
}

TEST (remote, a_merge_leaves_out_damaged_and_oversized_clouds)
{
  static const gfloat zeros[300] = {};
  const TestArray plain[] = { POSITIONS (zeros), {} },
                  narrow[] = { POSITIONS (zeros), { "extra", "F32", 4, 1, zeros }, {} },
                  wide[] = { POSITIONS (zeros),
                             { "stray", "F32", 4, 1, zeros },
                             { "extra", "F32", 4, 2, zeros },
                             {} };
  const struct {
    GstBuffer *cloud;
    guint n_kept;
  } cases[] = {
    { make_safetensors ("{\"position\":", zeros, 24), 0 },
    { make_cloud (5, narrow), 5 },
    { make_cloud (100, plain), 0 },
    { make_cloud (5, wide), 0 },
    { make_cloud (7, plain), 7 },
  };
  Run *run = run_start (IN "! m.sink_0 appsrc name=other format=time ! m.sink_1 "
                           "cudapointmerge name=m max-frame-size=1000 !" OUT);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    run_push (run, "in", POINTS ",framerate=30/1", make_cloud (2, plain), i);
    run_push (run, "other", POINTS ",framerate=30/1", cases[i].cloud, i);
    const GstDepthFrame *merged = run_pull_frame (run, "out");

    g_assert_cmpuint (rows_of (merged, "position"), ==, 2 + cases[i].n_kept);
    g_assert_null (gst_depth_frame_find (merged, "stray"));
  }
  run_end (run, "in");
  run_end (run, "other");
  g_assert_cmpuint (n_rejected (run, 1), ==, 3);
  g_assert_cmpfloat (stat_at (run_stats (run, "m"), "rejected-frames", 0), ==, 0);
}

/* Nothing here waits for the clock: the latency is far longer than the test. */
TEST (remote, live_sets_that_begin_between_frames_move_to_them)
{
  const GstClockTime period = 40 * GST_MSECOND;
  const gfloat point[3] = {};
  Run *run = run_alone (
      "cudapointmerge name=m latency=1000000000000 !" OUT
      "appsrc name=in0 is-live=true format=time caps=" POINTS ",framerate=25/1 ! m.sink_0 "
      "appsrc name=in1 is-live=true format=time caps=" POINTS ",framerate=25/1 ! m.sink_1");

  for (guint n = 0; n < 2; n++) {
    GstAppSrc *source = GST_APP_SRC (run_element (run, text ("in%u", n)));

    /* Both sensors start half a period off their later times. After that, one is 1 ms early and the
     * other 1 ms late. */
    for (guint i = 0; i < 80; i++) {
      GstBuffer *cloud = make_cloud (1, (TestArray[]){ POSITIONS (point), {} });

      GST_BUFFER_PTS (cloud) =
          i == 0 ? period / 2 - GST_MSECOND / 2 : i * period - GST_MSECOND + 2 * n * GST_MSECOND;
      gst_app_src_push_buffer (source, cloud);
    }
    gst_app_src_end_of_stream (source);
  }
  run_to_end (run);

  const GstStructure *stats = run_stats (run, "m");
  g_assert_cmpuint (stat_of (stats, "missing-cameras"), ==, 0);
  assert_near (stat_of (stats, "timestamp"), 79 * period, 1e5);
  assert_near (stat_at (stats, "skew", 0), -1e6, 1e5);
  assert_near (stat_at (stats, "skew", 1), 1e6, 1e5);
}
