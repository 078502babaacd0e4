/* Sets up a camera's grid projection on the host: the grid in the camera's frame, the bounds of its
 * lens, and the size of its cells. */
#include "gridprojection.h"

/* A voxel in the middle of the grid is at least this many cells wide, if it is that many pixels
 * wide. */
constexpr int CELLS_PER_VOXEL = 3;
/* A cell is at most 2^MAX_CELL_LOG2 pixels wide, so that it lies within one tile. */
constexpr int MAX_CELL_LOG2 = 5;
static_assert (DK_TILE % (1 << MAX_CELL_LOG2) == 0);
/* Changed cells are joined into a blob across half a voxel's width, but at most this many cells. */
constexpr int MAX_JOIN_CELLS = 3;

/* Finds the lens's greatest radius and magnification. It steps outwards until it has left the
 * picture, or the distortion folds back. */
static void
measure_lens (DkGridProjection *projection, const DkLens *lens)
{
  double corner = hypot ((DK_MAX (lens->cx, lens->width - lens->cx) + 1) / lens->fx,
                         (DK_MAX (lens->cy, lens->height - lens->cy) + 1) / lens->fy);
  DkDistortion distortion = dk_lens_distortion (lens);
  double tangential = 6 * (fabs (distortion.k[2]) + fabs (distortion.k[3])), r = 0, image_r = 0,
         magnification = 1;

  while (distortion.kind && image_r - tangential * r * r < corner && r < 100) {
    double step = 0.01 * corner * (1 + r * r), next = r + step,
           next_image_r = next * dk_distortion_radial (&distortion, next * next);

    if (!(next_image_r > image_r))
      break;
    magnification = DK_MAX (magnification, (next_image_r - image_r) / step + tangential * r);
    r = next;
    image_r = next_image_r;
  }
  projection->distortion = dk_distortion_narrow (&distortion);
  projection->max_radius = (float) (distortion.kind ? r : corner);
  projection->max_magnification = (float) magnification;
}

/* Rotates a direction from the world's frame into the camera's. */
static DkVec3
to_camera (const double *world_from_camera, const double direction[3])
{
  double result[3] = {};

  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      result[j] += world_from_camera[4 * i + j] * direction[i];
  return dk_vec3_from_doubles (result);
}

void
dk_projection_init (DkGridProjection *projection, const DkView *view, const DkGrid *grid)
{
  const DkLens *lens = &view->camera->lens;
  const double *pose = view->camera->world_from_camera;
  double to_first[3], from_centre[3], extent2_m = 0;

  projection->motion = view->motion;
  projection->rays = view->rays;
  projection->counter = view->counter;
  for (int i = 0; i < 3; i++) {
    double step[3] = {}, extent_m = grid->size[i] * grid->voxel_size[i];

    step[i] = grid->voxel_size[i];
    DkVec3 s = projection->step[i] = to_camera (pose, step);
    projection->half_voxel =
        dk_advance (projection->half_voxel, dk_vec3 (fabsf (s.x), fabsf (s.y), fabsf (s.z)), 0.5f);
    to_first[i] = grid->min[i] + step[i] / 2 - pose[4 * i + 3];
    from_centre[i] = pose[4 * i + 3] - grid->min[i] - extent_m / 2;
    extent2_m += extent_m * extent_m;
  }
  projection->first = to_camera (pose, to_first);
  projection->voxel_size_m = dk_vec3_from_doubles (grid->voxel_size);
  projection->first_centred =
      dk_mul (projection->voxel_size_m,
              dk_vec3 ((float) (1 - grid->size[0]) / 2, (float) (1 - grid->size[1]) / 2,
                       (float) (1 - grid->size[2]) / 2));
  projection->world_from_camera = dk_camera_pose (view->camera);
  projection->world_from_camera.translation = dk_vec3_from_doubles (from_centre);

  measure_lens (projection, lens);

  double typical_m =
      DK_MAX (dk_length (projection->world_from_camera.translation), sqrt (extent2_m) / 4);
  double voxel_px = DK_MIN (lens->fx, lens->fy) *
                    cbrt (grid->voxel_size[0] * grid->voxel_size[1] * grid->voxel_size[2]) /
                    typical_m;
  while (projection->cell_log2 < MAX_CELL_LOG2 &&
         (2 << projection->cell_log2) * CELLS_PER_VOXEL <= voxel_px)
    projection->cell_log2++;

  uint32_t cell = 1u << projection->cell_log2;
  projection->columns = DK_DIV_UP (lens->width, cell);
  projection->rows = DK_DIV_UP (lens->height, cell);
  projection->width = (float) lens->width / (float) cell;
  projection->height = (float) lens->height / (float) cell;
  projection->fx = (float) (lens->fx / cell);
  projection->fy = (float) (lens->fy / cell);
  projection->cx = (float) ((lens->cx + 0.5) / cell);
  projection->cy = (float) ((lens->cy + 0.5) / cell);
  projection->join_cells = (uint32_t) DK_CLAMP (round (voxel_px / 2 / cell), 1, MAX_JOIN_CELLS);
}
