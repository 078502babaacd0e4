/* These tests check cudamotionvoxel's background model and masks. They observe three cameras'
 * counts of changed pixels, and the peaks of the fused grid. */
#include "tests/support/test.h"

#define WIDTH 160
#define HEIGHT 120
#define N_CAMERAS 3

typedef struct {
  Run *run;
  TestCamera cameras[N_CAMERAS];
  GRand *random;
  guint index;
  gdouble noise, light[N_CAMERAS], gamma[N_CAMERAS];
  const gdouble *target;
} Rig;

static Rig
start (const gchar *properties)
{
  Rig rig = { .random = test_random (1), .noise = 2, .light = { 1, 1, 1 }, .gamma = { 1, 1, 1 } };

  for (guint i = 0; i < N_CAMERAS; i++) {
    rig.cameras[i] = camera_new (WIDTH, HEIGHT, 170);
    camera_aim (&rig.cameras[i], (gdouble[]){ 3 * cos (1.9 * i), 3 * sin (1.9 * i), 0.5 * i },
                (gdouble[]){ 0, 0, 0 });
  }
  rig.run = run_start (text ("cudamotionvoxel name=m calibration=%s range=-1,-1,-1,1,1,1 "
                             "voxel-size=0.05 %s ! cudagridpeaks !" OUT
                             "appsrc name=in0 format=time ! m.sink_0 appsrc name=in1 format=time ! "
                             "m.sink_1 appsrc name=in2 format=time ! m.sink_2",
                             rig_file (rig.cameras, N_CAMERAS), properties));
  return rig;
}

/* Shows each camera a textured wall, and returns the number of peaks. */
static guint
step (Rig *rig)
{
  for (guint c = 0; c < N_CAMERAS; c++) {
    g_autofree guint8 *pixels = g_malloc ((gsize) WIDTH * HEIGHT);
    gdouble at[2] = { -9, -9 };

    if (rig->target)
      camera_project (&rig->cameras[c], rig->target, at);
    for (guint i = 0; i < WIDTH * HEIGHT; i++) {
      guint u = i % WIDTH, v = i / WIDTH;
      gdouble level =
          hypot (u - at[0], v - at[1]) < 1.6 ? 250 : 50 + 25 * ((u / 7 + v / 5 + c) % 5);
      gdouble normal = sqrt (-2 * log (1 - g_rand_double (rig->random))) *
                       cos (2 * G_PI * g_rand_double (rig->random));

      pixels[i] = (guint8) CLAMP (255 * pow (level / 255, rig->gamma[c]) * rig->light[c] +
                                      rig->noise * normal + 0.5,
                                  0, 255);
    }
    run_push (rig->run, text ("in%u", c), video_caps (GST_VIDEO_FORMAT_GRAY8, WIDTH, HEIGHT),
              make_picture (GST_VIDEO_FORMAT_GRAY8, WIDTH, HEIGHT, pixels, 0), rig->index);
  }
  rig->index++;
  return rows_of (run_pull_frame (rig->run, "out"), "position");
}

static gdouble
changed (Rig *rig, guint camera)
{
  return stat_at (run_stats (rig->run, "m"), "changed-pixels", camera);
}

static void
assert_still (Rig *rig, guint n_frames)
{
  for (guint i = 0; i < n_frames; i++) {
    g_assert_cmpuint (step (rig), ==, 0);
    for (guint c = 0; c < N_CAMERAS; c++)
      g_assert_cmpfloat (changed (rig, c), <, 5);
  }
}

static void
assert_sees_a_target (Rig *rig)
{
  rig->target = (gdouble[]){ 0.1, -0.2, 0.3 };
  g_assert_cmpuint (step (rig), ==, 1);
  rig->target = nullptr;
}

TEST (detect, the_threshold_follows_the_noise)
{
  const gdouble levels[] = { 0, 1, 7 };

  for (guint i = 0; i < G_N_ELEMENTS (levels); i++) {
    Rig rig = start ("");

    rig.noise = levels[i];
    assert_still (&rig, 12);
    assert_sees_a_target (&rig);
  }
}

TEST (detect, a_set_threshold_holds_whatever_the_noise)
{
  Rig rig = start ("threshold=2");

  step (&rig);
  step (&rig);
  g_assert_cmpfloat (changed (&rig, 0), >, WIDTH * HEIGHT / 4.0);
}

TEST (detect, slow_changes_of_light_are_no_motion)
{
  Rig rig = start ("");

  for (guint i = 0; i < 80; i++) {
    for (guint c = 0; c < N_CAMERAS; c++)
      rig.light[c] = 1 - 0.004 * i;
    assert_still (&rig, 1);
  }
  assert_sees_a_target (&rig);
}

TEST (detect, a_jump_in_exposure_is_no_motion_and_blinds_for_no_frame)
{
  Rig rig = start ("");

  assert_still (&rig, 10);
  rig.light[1] = 1.5;
  assert_sees_a_target (&rig);
  g_assert_cmpfloat (changed (&rig, 1), <, 20);
  assert_still (&rig, 3);
  rig.light[0] = rig.light[1] = rig.light[2] = 0.6;
  assert_still (&rig, 3);
}

TEST (detect, a_jump_that_is_no_gain_is_learnt_anew)
{
  Rig rig = start ("");

  assert_still (&rig, 20);
  rig.gamma[2] = 0.4;
  for (guint i = 0; i < 4; i++)
    g_assert_cmpuint (step (&rig), ==, 0);
  assert_still (&rig, 5);
  assert_sees_a_target (&rig);
}

TEST (detect, what_was_there_at_the_start_is_soon_forgotten_and_what_stops_is_learnt)
{
  const gdouble here[] = { 0.2, 0.2, 0 }, there[] = { -0.3, 0, 0.2 };
  Rig rig = start ("");

  rig.target = here;
  step (&rig);
  rig.target = nullptr;
  step (&rig);
  assert_still (&rig, 10);

  rig.target = there;
  for (guint i = 0; i < 9; i++)
    g_assert_cmpuint (step (&rig), ==, 1);
  for (guint i = 0; i < 4; i++)
    step (&rig);
  assert_still (&rig, 2);
}

/* Writes a PNG mask whose left half is black, and returns its path. */
static const gchar *
mask_file (guint width, guint height)
{
  const gchar *path = temp_path (text ("mask%u.png", width));
  guint8 *pixels = scratch_array (guint8, 3 * width * height);
  Run *run = run_alone (text (IN "! pngenc ! filesink location=%s", path));

  for (guint i = 0; i < 3 * width * height; i++)
    pixels[i] = i / 3 % width < width / 2 ? 0 : 255;
  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_RGB, width, height),
            make_picture (GST_VIDEO_FORMAT_RGB, width, height, pixels, 0), 0);
  run_end (run, "in");
  run_to_end (run);
  return path;
}

TEST (detect, a_mask_hides_motion_from_its_camera)
{
  if (!test_needs_elements ("decodebin"))
    return;

  Rig rig = start (text ("sink_0::mask=%s", mask_file (80, 60)));
  assert_still (&rig, 5);
  /* The first camera looks along -x, with y to its right. */
  rig.target = (gdouble[]){ 0, -0.4, 0 };
  g_assert_cmpuint (step (&rig), ==, 0);
  g_assert_cmpfloat (changed (&rig, 0), ==, 0);
  g_assert_cmpfloat (changed (&rig, 1), >, 4);
  rig.target = (gdouble[]){ 0, 0.4, 0 };
  g_assert_cmpuint (step (&rig), ==, 1);

  run_set (rig.run, "m::sink_0", "mask", "");
  rig.target = (gdouble[]){ 0, -0.4, 0 };
  g_assert_cmpuint (step (&rig), ==, 1);

  run_expect_error (run_alone (text ("depthtestsrc output=picture ! cudamotionvoxel "
                                     "range=0,0,0,1,1,1 sink_0::mask=%s ! fakesink",
                                     mask_file (64, 64))),
                    "64x64 but the frames are 640x480");
  run_expect_error (run_alone (text ("depthtestsrc output=picture ! cudamotionvoxel "
                                     "range=0,0,0,1,1,1 sink_0::mask=%s ! fakesink",
                                     temp_file ("mask.png", "not a picture"))),
                    "mask.png");
}
