#include "testscene.h"

/* This is the radius of the ring of cameras, in half diagonals of the range's floor. */
#define RING_RADIUS 1.8
/* The focal length is in units of the picture's shorter side, and gives a field of view of 67
 * degrees across that. */
#define FOCAL_LENGTH 0.75

static gdouble
middle (const GstDepthTestScene *scene, gint axis)
{
  return (scene->range.v[axis] + scene->range.v[axis + 3]) / 2;
}

static gdouble
half_side (const GstDepthTestScene *scene, gint axis)
{
  return (scene->range.v[axis + 3] - scene->range.v[axis]) / 2;
}

static gdouble
next_fraction (guint32 *state)
{
  return (*state = dk_hash (*state + 0x9e3779b9u)) / 4294967296.0;
}

/* A target goes round an ellipse of its own while it rises and falls, and so never stands still. */
static DkVec3
target_at (const GstDepthTestScene *scene, guint32 index, gdouble seconds)
{
  guint32 state = dk_hash (scene->seed) + dk_hash (~index);
  gdouble turns_per_s = (0.15 + 0.15 * next_fraction (&state)) * (index % 2 ? -1 : 1);
  gdouble angle = 2 * G_PI * (next_fraction (&state) + turns_per_s * seconds), at[3];

  for (gint axis = 0; axis < 3; axis++) {
    gdouble swing = 0.5 + 0.4 * next_fraction (&state),
            offset = (1 - swing) * (2 * next_fraction (&state) - 1);
    gdouble phase = axis < 2 ? angle + axis * G_PI / 2 : angle * (0.6 + next_fraction (&state));

    at[axis] = middle (scene, axis) + half_side (scene, axis) * (offset + swing * sin (phase));
  }
  return dk_vec3_from_doubles (at);
}

DkScene
gst_depth_test_scene_at (const GstDepthTestScene *scene, GstClockTime time)
{
  DkScene moment = { .kind = scene->kind,
                     .n_targets = scene->n_targets,
                     .target_radius_m = (gfloat) scene->target_radius_m };

  for (guint i = 0; i < moment.n_targets; i++)
    moment.targets[i] = target_at (scene, i, (gdouble) time / GST_SECOND);
  return moment;
}

GstDepthRig *
gst_depth_test_scene_ring (const GstDepthTestScene *scene, guint n_cameras, guint width,
                           guint height)
{
  g_autofree GstDepthCamera *cameras = g_new (GstDepthCamera, n_cameras);
  gdouble radius = RING_RADIUS * hypot (half_side (scene, 0), half_side (scene, 1)),
          focal = FOCAL_LENGTH * MIN (width, height);

  for (guint i = 0; i < n_cameras; i++) {
    /* Uneven angles and heights keep cameras from facing each other along one line. */
    gdouble angle = 0.3 + 2 * G_PI * (i + 0.15 * (i / 2 % 2)) / MAX (n_cameras, 3),
            rise = radius * (0.16 + 0.08 * (i % 3));
    gdouble c = cos (angle), s = sin (angle), level = radius / hypot (radius, rise),
            dip = rise / hypot (radius, rise);
    const gdouble pose[] = {
      -s, c * dip, -c * level, middle (scene, 0) + radius * c, /* */
      c,  s * dip, -s * level, middle (scene, 1) + radius * s, /* */
      0,  -level,  -dip,       middle (scene, 2) + rise,
    };

    gst_depth_camera_init (&cameras[i]);
    g_snprintf (cameras[i].name, sizeof cameras[i].name, "cam%u", i);
    cameras[i].geometry.lens = (DkLens){ .width = width,
                                         .height = height,
                                         .fx = focal,
                                         .fy = focal,
                                         .cx = (width - 1) / 2.0,
                                         .cy = (height - 1) / 2.0 };
    gst_depth_camera_set_pose (&cameras[i], pose, G_N_ELEMENTS (pose));
  }
  return gst_depth_rig_new (cameras, n_cameras);
}
