/* Checks of the operators that draw pictures. */
#include "kernels/render/render.h"
#include "inputs.h"
#include "kernels/render/scene.h"

void
check_draw_scene (Harness *h)
{
  enum {
    FEW_TARGETS,
    NO_TARGETS,
    ALL_TARGETS,
    INSIDE_A_TARGET
  };
  static const char *const contents[] = { [FEW_TARGETS] = "a few targets",
                                          [NO_TARGETS] = "no targets",
                                          [ALL_TARGETS] = "the most targets",
                                          [INSIDE_A_TARGET] = "inside a target",
                                          nullptr };
  static const DkImage formats[] = {
    { .pixel_stride = 2, .bits = 16 },
    { .pixel_stride = 2, .bits = 16, .big_endian = true },
    { .pixel_stride = 1, .bits = 8 },
    { .pixel_stride = 4, .bits = 8, .to_green = 1, .to_blue = 2 }
  };
  DkRayTable *rays = new_state (h, DkRayTable, dk_ray_table_clear);

  for (Picture picture = {}; next_picture (h, &picture, contents);) {
    DkVec3 middle = dk_vec3 (0, 0, 1), eye = dk_add (dk_vec3 (2, 1, 1.5f), random_point (h, 0.8));
    DkCamera camera = aimed_camera (
        random_lens (h, choose (h, "lens", LENSES), picture.width, picture.height), eye, middle);
    DkScene scene = { .kind = choose (h, "scene", DK_SCENE_ROOM, DK_SCENE_ROOM, DK_SCENE_SKY),
                      .n_targets = picture.content == NO_TARGETS    ? 0
                                   : picture.content == ALL_TARGETS ? DK_SCENE_MAX_TARGETS
                                                                    : 3,
                      .target_radius_m = choose (h, "radius", 0.01, 0.3) };
    DkSceneParams params = { .scene = &scene,
                             .camera = &camera,
                             .depth_scale_m = choose (h, "depth scale", 0.001, 0.00005),
                             .noise = choose (h, "noise", 0, 3, 1000),
                             .noise_seed = g_rand_int (h->random) };

    for (uint32_t i = 0; i < scene.n_targets; i++)
      scene.targets[i] = dk_add (middle, random_point (h, 1));
    if (picture.content == INSIDE_A_TARGET)
      scene.targets[0] = eye;
    for (size_t i = 0; i < G_N_ELEMENTS (formats); i++) {
      params.image = formats[i];
      params.image.width = picture.width;
      params.image.height = picture.height;
      params.image = output_image (h, "picture", params.image);
      DK_CALL (draw_scene, h->stream, rays, &params);
      check_frame (h);
    }
  }
}

/* A picture's data points at the red of its first pixel. */
static DkImage
output_picture (Harness *h, const char *name, DkImage format)
{
  DkImage picture = output_image (h, name, format);

  picture.data -= MIN (picture.to_blue, 0);
  return picture;
}

static DkRenderView
choose_view (Harness *h)
{
  bool is_bgra = choose (h, "bgra", false, true), is_y_down = choose (h, "y down", false, true);
  DkImage picture = { .width = choose (h, "width", 1, 33, 64, 97, 130),
                      .height = choose (h, "height", 1, 31, 48, 64, 75),
                      .pixel_stride = 4,
                      .bits = 8,
                      .to_green = is_bgra ? -1 : 1,
                      .to_blue = is_bgra ? -2 : 2 };

  return (DkRenderView){
    .picture = output_picture (h, "picture", picture),
    .up = is_y_down ? dk_vec3 (0, -1, 0) : dk_vec3 (0, 0, 1),
    .front = dk_vec3 (-1, 0, 0),
    .azimuth = choose (h, "azimuth", 0, 0.35, 2, -4),
    .elevation = choose (h, "elevation", 0, 0.44, 0.44, -1, G_PI / 2),
    .zoom = choose (h, "zoom", 0.01, 1, 1, 1, 3, 100),
    .colormap = choose (h, "colormap", DK_COLORMAP_AUTO, DK_COLORMAP_TURBO, DK_COLORMAP_VIRIDIS,
                        DK_COLORMAP_INFERNO, DK_COLORMAP_GRAY),
  };
}

static void
render_cloud (Harness *h, DkRender *state, const Cloud *cloud)
{
  enum {
    HEIGHT,
    COLORS,
    VALUES,
    DISTANCE,
    NORMALS
  };
  int coloring = choose (h, "coloring", HEIGHT, COLORS, VALUES, DISTANCE, NORMALS);
  DkVec3 viewpoint = random_point (h, 5);
  DkRenderPointsParams params = {
    .view = choose_view (h),
    .positions = cloud->positions,
    .points = cloud->rows,
    .shades = choose (h, "shades", false, true),
    .viewpoint = coloring == DISTANCE ? &viewpoint : nullptr,
    .colors_by_normal = coloring == NORMALS,
    .point_size_m = cloud->is_large ? 0 : choose (h, "point size", 0, 0, 0.001, 0.2, 1e6),
  };

  if (coloring == NORMALS || choose (h, "normals", false, true))
    params.normals = random_normals (h, cloud);
  if (coloring == COLORS)
    params.colors = random_column (h, cloud, "colors", DK_U8, 4).in;
  if (coloring == VALUES) {
    params.values =
        random_column (h, cloud, "values", choose (h, "type", DK_F32, DK_U8, DK_I64, DK_F16), 2);
    params.element = 1;
  }

  /* The view moves gradually from one frame's framing to the next, which here has fewer points. */
  dk_scratch_clear (&state->framing);
  DK_CALL (render_points, h->stream, state, &params);
  params.points = dk_rows (cloud->n / 3);
  params.view.picture = output_picture (h, "next picture", params.view.picture);
  DK_CALL (render_points, h->stream, state, &params);
  check_frame (h);
}

void
check_render_points (Harness *h)
{
  DkRender *state = new_state (h, DkRender, dk_render_clear);

  for (int round = 0; round < 2; round++)
    for (Cloud cloud = {}; next_cloud (h, &cloud);)
      render_cloud (h, state, &cloud);
}

void
check_render_grid (Harness *h)
{
  DkRender *state = new_state (h, DkRender, dk_render_clear);

  for (int round = 0; round < 2; round++) {
    for (Grid grid = {}; next_grid (h, &grid);) {
      constexpr uint32_t most_cameras = 5;
      DkCamera cameras[most_cameras];
      DkRenderGridParams params = { .view = choose_view (h),
                                    .values = grid.values,
                                    .grid = grid.grid,
                                    .cameras = cameras,
                                    .n_cameras = choose (h, "cameras", 0, 1, most_cameras) };

      for (uint32_t i = 0; i < params.n_cameras; i++) {
        DkVec3 from = random_point (h, 6);

        cameras[i] = aimed_camera (random_lens (h, i, 64, 48), from, dk_vec3 (0, 0, 0));
      }
      DK_CALL (render_grid, h->stream, state, &params);
      check_frame (h);
    }
  }
}
