/* Checks of the operators that fuse the motion of several cameras into a grid. */
#include "kernels/motion/motion.h"
#include "detect.h"
#include "inputs.h"

static constexpr uint32_t MAX_CAMERAS = 34;
static constexpr uint32_t MAX_BALLS = 40;

typedef enum {
  BALLS,
  NOTHING,
  EVERYTHING,
  SPECKLES,
} Content;

typedef struct {
  const char *name;
  uint32_t n_cameras, width, height;
  int32_t size[3];
  Content content;
  uint32_t n_balls;
  double radius_m;
  /* The cameras stand so far from the middle of a grid that is 4 m wide. */
  double distance_m;
} Scene;

static const Scene scenes[] = {
  { "one ball", 3, 96, 64, { 16, 16, 16 }, BALLS, 1, 0.2, 6 },
  { "no cameras", 0, 96, 64, { 5, 4, 3 }, NOTHING, .distance_m = 6 },
  { "one camera", 1, 67, 45, { 17, 15, 9 }, BALLS, 3, 0.2, 6 },
  { "two cameras", 2, 97, 65, { 9, 31, 33 }, BALLS, 3, 0.15, 6 },
  { "small balls", 5, 161, 120, { 40, 37, 33 }, BALLS, 12, 0.06, 6 },
  { "overlapping balls", 4, 200, 150, { 32, 32, 32 }, BALLS, 14, 0.25, 6 },
  { "a crowd with ghosts", 4, 128, 96, { 31, 33, 24 }, BALLS, MAX_BALLS, 0.07, 6 },
  { "more cameras than a warp", MAX_CAMERAS, 48, 33, { 12, 13, 14 }, BALLS, 3, 0.25, 6 },
  { "cameras in the grid", 4, 96, 64, { 20, 21, 19 }, BALLS, 8, 0.15, 1.5 },
  { "one voxel", 3, 96, 64, { 1, 1, 1 }, BALLS, 2, 0.3, 6 },
  { "one layer", 3, 96, 64, { 65, 33, 1 }, BALLS, 4, 0.2, 6 },
  { "voxels smaller than pixels", 3, 15, 9, { 33, 32, 31 }, BALLS, 2, 0.5, 6 },
  { "one pixel", 3, 1, 1, { 8, 8, 8 }, EVERYTHING, .distance_m = 6 },
  { "nothing changed", 3, 96, 64, { 16, 16, 16 }, NOTHING, .distance_m = 6 },
  { "all pixels changed", 3, 97, 65, { 18, 17, 16 }, EVERYTHING, .distance_m = 6 },
  { "speckles", 3, 128, 96, { 24, 24, 24 }, SPECKLES, .distance_m = 6 },
};

/* Every third camera has its detector elsewhere, and sends sparse motion. */
typedef struct {
  DkMotionCamera cameras[MAX_CAMERAS];
  DkSparseDetector senders[MAX_CAMERAS];
  DkMotionVoxel fusion;
} State;

typedef struct {
  unsigned next_case;
  const Scene *scene;
  DkCamera cameras[MAX_CAMERAS];
  DkView views[MAX_CAMERAS];
  DkMotionVoxelParams params;
} Rig;

static void
clear_state (State *state)
{
  for (uint32_t i = 0; i < MAX_CAMERAS; i++) {
    dk_motion_camera_clear (&state->cameras[i]);
    dk_sparse_detector_clear (&state->senders[i]);
  }
  dk_motion_voxel_clear (&state->fusion);
}

/* Hides the left third of the picture. */
static void
set_mask (Harness *h, DkDetector *detector, const Scene *scene, bool is_masked)
{
  DkImage image = host_image (h, (DkImage){ .pixel_stride = 1, .bits = 8 }, 3, 1);

  image.data[1] = image.data[2] = 255;
  g_autofree uint16_t *bits =
      is_masked ? dk_mask_new (&image, scene->width, scene->height, 0) : nullptr;
  dk_detector_set_mask (h->stream, detector, bits, dk_mask_bytes (scene->width, scene->height));
  dk_stream_sync (h->stream);
}

/* Each scene comes up twice, with other parameters. */
static bool
next_rig (Harness *h, Rig *rig, State *state)
{
  unsigned index = rig->next_case++;

  if (index == 2 * G_N_ELEMENTS (scenes))
    return false;
  const Scene *scene = rig->scene = &scenes[index % G_N_ELEMENTS (scenes)];

  begin_case (h, "%s, round %zu", scene->name, index / G_N_ELEMENTS (scenes));
  unsigned lens = choose (h, "lens", 0, 0, LENSES);
  bool is_masked = choose (h, "mask", false, false, true);
  for (uint32_t i = 0; i < scene->n_cameras; i++) {
    double angle = 2 * G_PI * (i + uniform (h, 0, 0.4)) / MAX (scene->n_cameras, 3);
    DkVec3 from =
        dk_scale (dk_vec3 (cos (angle), sin (angle), uniform (h, -0.2, 0.5)), scene->distance_m);
    DkVec3 at = random_point (h, 0.3);

    rig->cameras[i] = aimed_camera (random_lens (h, lens, scene->width, scene->height), from, at);
    set_mask (h, &state->cameras[i].detector, scene, is_masked && i == 0);
    state->cameras[i].detector.has_history = state->senders[i].detector.has_history = false;
  }
  state->fusion.has_last_grid = false;

  rig->params =
      (DkMotionVoxelParams){ .views = rig->views,
                             .detect = { .method = DK_DETECT_NONE, .threshold = NAN },
                             .n_counters = MAX (scene->n_cameras, 1) * DK_CAMERA_COUNTERS };
  for (int axis = 0; axis < 3; axis++) {
    rig->params.grid.min[axis] = -2;
    rig->params.grid.voxel_size[axis] = 4.0 / scene->size[axis];
    rig->params.grid.size[axis] = scene->size[axis];
  }
  return true;
}

/* Draws a ball as a disc. It ignores distortion, which makes the cameras agree less than fully. */
static void
draw_ball (Harness *h, const DkImage *image, const DkCamera *camera, DkVec3 centre, double radius_m)
{
  DkPose pose = dk_camera_pose (camera);
  DkVec3 offset = dk_sub (centre, pose.translation);
  double x = dk_dot (offset, dk_rotate (&pose, dk_vec3 (1, 0, 0)));
  double y = dk_dot (offset, dk_rotate (&pose, dk_vec3 (0, 1, 0)));
  double z = dk_dot (offset, dk_rotate (&pose, dk_vec3 (0, 0, 1)));

  if (z <= radius_m)
    return;
  double centre_u = camera->lens.cx + camera->lens.fx * x / z;
  double centre_v = camera->lens.cy + camera->lens.fy * y / z;
  double radius = camera->lens.fx * radius_m / z;
  for (int v = (int) fmax (centre_v - radius, 0); v <= fmin (centre_v + radius, image->height - 1);
       v++)
    for (int u = (int) fmax (centre_u - radius, 0); u <= fmin (centre_u + radius, image->width - 1);
         u++)
      if ((u - centre_u) * (u - centre_u) + (v - centre_v) * (v - centre_v) <= radius * radius)
        *dk_image_at (image, u, v) = 128 + below (h, 128);
}

static DkImage
input_view (Harness *h, const Scene *scene, const DkCamera *camera, const DkVec3 *balls)
{
  DkImage image =
      host_image (h, (DkImage){ .pixel_stride = 1, .bits = 8 }, scene->width, scene->height);

  for (uint32_t i = 0; i < image.width * image.height; i++)
    if (scene->content == EVERYTHING || (scene->content == SPECKLES && below (h, 30) == 0))
      image.data[i] = 1 + below (h, 255);
  for (uint32_t i = 0; i < scene->n_balls; i++)
    draw_ball (h, &image, camera, balls[i], scene->radius_m);
  return input_image (h, "picture", image);
}

/* Begins a frame: gives the rig its outputs, and each camera a view of new balls. */
static void
add_views (Harness *h, Rig *rig, State *state)
{
  DkMotionVoxelParams *params = &rig->params;
  DkVec3 balls[MAX_BALLS];

  for (uint32_t i = 0; i < rig->scene->n_balls; i++)
    balls[i] = random_point (h, 1.7);
  params->values = output (h, "values", DK_F32, 1, dk_rows (dk_grid_voxels (&params->grid)));
  params->counters.device = output (h, "counters", DK_U32, 1, dk_rows (params->n_counters));
  dk_motion_begin (h->stream, params);
  for (uint32_t i = 0; i < rig->scene->n_cameras; i++) {
    DkImage picture = input_view (h, rig->scene, &rig->cameras[i], balls);

    if (i % 3 == 2) {
      DkSparse sparse = detect_sparse_motion (h, &state->senders[i], &params->detect, &picture);

      DK_CALL (motion_add_sparse, h->stream, params, &state->cameras[i], &rig->cameras[i], &sparse,
               i * DK_CAMERA_COUNTERS);
    } else {
      DK_CALL (motion_add, h->stream, params, &state->cameras[i], &rig->cameras[i], &picture,
               i * DK_CAMERA_COUNTERS);
    }
  }
}

static void
fuse (Harness *h, Rig *rig, State *state)
{
  rig->params.counters.host = pinned_output (h, "host counters", rig->params.n_counters);
  DK_CALL (motion_fuse, h->stream, &state->fusion, &rig->params);
}

void
check_backproject (Harness *h)
{
  State *state = new_state (h, State, clear_state);

  for (Rig rig = {}; next_rig (h, &rig, state);) {
    rig.params.mode = DK_FUSE_SUM;
    rig.params.attenuation = choose (h, "attenuation", 0, 0, 0.3, 1e12);
    add_views (h, &rig, state);
    DkBackprojectParams params = { .views = rig.views,
                                   .n_views = rig.params.n_views,
                                   .grid = rig.params.grid,
                                   .attenuation = rig.params.attenuation,
                                   .values = rig.params.values };
    DK_CALL (backproject, h->stream, &state->fusion.backproject, &params);
    check_frame (h);

    /* This mode of motion_fuse() is checked here, because it needs this row's tolerance. */
    add_views (h, &rig, state);
    fuse (h, &rig, state);
    check_frame (h);
  }
}

static void
choose_votes (Harness *h, Rig *rig)
{
  rig->params.min_cameras = choose (h, "min cameras", 0, 0, 1, 2, 3);
  rig->params.associate = choose (h, "match", false, true, true);
}

static DkConsensusParams
consensus_params (const Rig *rig)
{
  return (DkConsensusParams){ .views = rig->views,
                              .n_views = rig->params.n_views,
                              .grid = rig->params.grid,
                              .min_cameras = rig->params.min_cameras,
                              .associate = rig->params.associate,
                              .values = rig->params.values,
                              .counters = rig->params.counters.device };
}

void
check_consensus (Harness *h)
{
  State *state = new_state (h, State, clear_state);

  for (Rig rig = {}; next_rig (h, &rig, state);) {
    choose_votes (h, &rig);
    for (int frame = 0; frame < 2; frame++) {
      add_views (h, &rig, state);
      DkConsensusParams params = consensus_params (&rig);
      /* The second frame takes the other way of scoring. */
      params.associate ^= frame;
      DK_CALL (consensus, h->stream, &state->fusion.consensus, &params);
      check_frame (h);
    }
  }
}

void
check_coverage (Harness *h)
{
  State *state = new_state (h, State, clear_state);

  for (Rig rig = {}; next_rig (h, &rig, state);) {
    choose_votes (h, &rig);
    add_views (h, &rig, state);
    DkConsensusParams params = consensus_params (&rig);
    DK_CALL (coverage, h->stream, &state->fusion.consensus, &params);
    check_frame (h);
  }
}

void
check_motion_fuse (Harness *h)
{
  State *state = new_state (h, State, clear_state);

  for (Rig rig = {}; next_rig (h, &rig, state);) {
    choose_votes (h, &rig);
    rig.params.mode = choose (h, "mode", DK_FUSE_CONSENSUS, DK_FUSE_CONSENSUS, DK_FUSE_CONSENSUS,
                              DK_FUSE_COVERAGE);
    rig.params.detect.method =
        choose (h, "method", DK_DETECT_BACKGROUND, DK_DETECT_DIFFERENCE, DK_DETECT_NONE);
    rig.params.decay = choose (h, "decay", 0, 1e-15, 0.6, 1);
    for (int frame = 0; frame < 3; frame++) {
      add_views (h, &rig, state);
      fuse (h, &rig, state);
      check_frame (h);
    }
  }
}
