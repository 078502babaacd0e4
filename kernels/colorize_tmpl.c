/* What is hidden is found in a depth buffer with about a cell to a point.
 *
 * A depth camera's points have a known size, and cover the cells behind them. Other clouds, such as
 * a lidar's, have gaps of unknown width. There a point is hidden if nearer ones lie on all sides of
 * it, which on a surface that merely slants they don't. */
#include "backend.h"
#include "colorize.h"

/* A cell holds the frame's number above the depth, so that it seldom has to be cleared. */
#define DEPTH_BITS 24
#define DEPTH_MASK ((1u << DEPTH_BITS) - 1)

/* Half the side of a scanner's point, in its pixels: enough to leave no cracks. */
#define POINT_REACH 0.6f
#define MAX_REACH_CELLS 8.0f
/* A surface that the scanner only grazes has wider gaps than that. */
#define CRACK_CELLS 2

#define SURVEY_TILES 16
#define SURROUND_CELLS 4
#define SURROUND_STEP 0.05f

/* Of the points in view, for their density. */
typedef struct {
  uint32_t in_tile[SURVEY_TILES * SURVEY_TILES];
  float cells_per_px;
} Survey;

typedef struct {
  DkPicture picture;
  DkProjector camera;
  const DkVec3 *positions;
  DkImage depth;
  DkRays rays;
  float unit_m;
  uint32_t *colors;

  uint32_t *nearest, epoch;
  float cells_per_px, step;
  DkVec3 scanner_at, scanner_axis;
  float reach_x, reach_y; /* of a point, in cells, if it is as far from both cameras */
  Survey *survey;         /* if there is no scanner */
} Args;

/* A point in the depth buffer. */
typedef struct {
  DkVec3 point, pixel;
  float x, y;
  int32_t columns, rows;
} Spot;

DK_DEVICE bool
find_spot (const Args *a, uint32_t i, Spot *spot)
{
  float scale = a->survey ? a->survey->cells_per_px : a->cells_per_px;

  if (a->positions) {
    spot->point = a->positions[i];
  } else {
    uint32_t u = i % a->depth.width, v = i / a->depth.width;
    float z = dk_depth_load (&a->depth, u, v) * a->unit_m;

    spot->point = dk_scale (dk_ray_direction (&a->rays, u, v), z > 0 ? z : NAN);
  }
  if (!dk_project (&a->camera, spot->point, &spot->pixel) ||
      !dk_projector_shows (&a->camera, spot->pixel))
    return false;
  spot->x = (spot->pixel.x + 0.5f) * scale;
  spot->y = (spot->pixel.y + 0.5f) * scale;
  spot->columns = (int32_t) ((float) a->camera.width * scale) + 1;
  spot->rows = (int32_t) ((float) a->camera.height * scale) + 1;
  return true;
}

/* Nearer is greater. */
DK_DEVICE uint32_t
key_of (const Args *a, float z)
{
  return a->epoch << DEPTH_BITS | (~dk_float_bits (z) >> (31 - DEPTH_BITS) & DEPTH_MASK);
}

DK_DEVICE void
survey_point (const Args *a, uint32_t i)
{
  DkVec3 pixel;

  if (dk_project (&a->camera, a->positions[i], &pixel) && dk_projector_shows (&a->camera, pixel))
    dk_atomic_add (
        &a->survey->in_tile[(uint32_t) (pixel.y + 0.5f) * SURVEY_TILES / a->camera.height *
                                SURVEY_TILES +
                            (uint32_t) (pixel.x + 0.5f) * SURVEY_TILES / a->camera.width],
        1u);
}
DK_KERNEL (survey_point, Args)

DK_DEVICE void
size_cells (const Args *a, uint32_t unused)
{
  uint32_t n_points = 0, n_tiles = 0;

  DK_EACH_LANE (i, SURVEY_TILES * SURVEY_TILES) {
    n_points += a->survey->in_tile[i];
    n_tiles += a->survey->in_tile[i] > 0;
    a->survey->in_tile[i] = 0;
  }
  float tile_px =
      (float) a->camera.width * (float) a->camera.height / (SURVEY_TILES * SURVEY_TILES);
  float density =
      (float) dk_team_sum (n_points) / (dk_maxf ((float) dk_team_sum (n_tiles), 1) * tile_px);
  if (dk_team_leads ())
    a->survey->cells_per_px = dk_minf (sqrtf (density), 1);
}
DK_TEAM_KERNEL (size_cells, Args)

DK_DEVICE void
draw_point (const Args *a, uint32_t i)
{
  Spot spot;

  if (!find_spot (a, i, &spot))
    return;

  /* The cells whose centres it covers, and always its own. */
  float size = fabsf (dk_dot (dk_sub (spot.point, a->scanner_at), a->scanner_axis)) / spot.pixel.z;
  float dx = dk_maxf (dk_minf (size * a->reach_x, MAX_REACH_CELLS) - 0.5f, 0);
  float dy = dk_maxf (dk_minf (size * a->reach_y, MAX_REACH_CELLS) - 0.5f, 0);
  int32_t last_x = DK_MIN ((int32_t) (spot.x + dx), spot.columns - 1),
          last_y = DK_MIN ((int32_t) (spot.y + dy), spot.rows - 1);
  uint32_t key = key_of (a, spot.pixel.z);

  for (int32_t y = (int32_t) dk_maxf (spot.y - dy, 0); y <= last_y; y++)
    for (int32_t x = (int32_t) dk_maxf (spot.x - dx, 0); x <= last_x; x++)
      dk_atomic_max (&a->nearest[y * spot.columns + x], key);
}
DK_KERNEL (draw_point, Args)

DK_DEVICE bool
is_nearer (const Args *a, const Spot *spot, int32_t right, int32_t down, uint32_t key)
{
  int32_t x = DK_CLAMP ((int32_t) spot->x + right, 0, spot->columns - 1),
          y = DK_CLAMP ((int32_t) spot->y + down, 0, spot->rows - 1);

  return a->nearest[y * spot->columns + x] > key;
}

/* In its own cell, or on opposite sides of it. */
DK_DEVICE bool
is_covered (const Args *a, const Spot *spot, uint32_t key)
{
  uint32_t sides = is_nearer (a, spot, 0, 0, key) ? 3 : 0;

  DK_UNROLL
  for (int32_t out = 1; out <= CRACK_CELLS; out++)
    sides |= is_nearer (a, spot, out, 0, key) | is_nearer (a, spot, -out, 0, key) << 1 |
             is_nearer (a, spot, 0, out, key) << 2 | is_nearer (a, spot, 0, -out, key) << 3;
  return (sides & 3) == 3 || sides >> 2 == 3;
}

/* Four blocks of cells lie round the point's own like the sails of a windmill. */
DK_DEVICE bool
is_surrounded (const Args *a, const Spot *spot, uint32_t key)
{
  for (int32_t sail = 0, right = 1, down = 0; sail < 4; sail++) {
    bool found = false;

    for (int32_t out = 1; out <= SURROUND_CELLS && !found; out++)
      for (int32_t aside = 0; aside <= SURROUND_CELLS; aside++)
        found |= is_nearer (a, spot, out * right - aside * down, out * down + aside * right, key);
    if (!found)
      return false;
    int32_t turned = -down;
    down = right;
    right = turned;
  }
  return true;
}

DK_DEVICE void
paint_point (const Args *a, uint32_t i)
{
  Spot spot;
  bool visible = a->picture.components[0].data && find_spot (a, i, &spot);

  if (visible) {
    uint32_t key = key_of (a, spot.pixel.z / (1 + a->step));

    visible = !(a->survey ? is_surrounded (a, &spot, key) : is_covered (a, &spot, key));
  }
  a->colors[i] = visible ? dk_picture_rgba (&a->picture, (uint32_t) (spot.pixel.x + 0.5f),
                                            (uint32_t) (spot.pixel.y + 0.5f))
                         : 0;
}
DK_KERNEL (paint_point, Args)

static void
size_points (Args *a, const DkCamera *scanner, const DkLens *lens)
{
  DkPose pose = dk_camera_pose (scanner);
  double focal = DK_MIN (scanner->lens.fx, scanner->lens.fy),
         cells_per_px = DK_MIN (1.5 * focal / lens->fx, 1);

  a->cells_per_px = (float) cells_per_px;
  a->step = dk_surface_step (DK_MIN (focal, lens->fx));
  a->scanner_at = pose.translation;
  a->scanner_axis = dk_rotate (&pose, dk_vec3 (0, 0, 1));
  a->reach_x = POINT_REACH * (float) (cells_per_px * lens->fx / focal);
  a->reach_y = POINT_REACH * (float) (cells_per_px * lens->fy / focal);
}

void
DK_FN (colorize) (DkStream *stream, DkColorize *state, const DkColorizeParams *params)
{
  const DkLens *lens = params->lens;
  Args a = { .picture = params->picture,
             .camera = dk_projector (&state->fold, lens, params->camera_from_points),
             .positions = params->positions,
             .depth = params->depth,
             .unit_m = (float) dk_depth_unit_m (&params->depth, params->depth_scale_m),
             .colors = params->colors,
             .step = SURROUND_STEP };

  if (params->depth.data) {
    DK_FN (ray_table_update) (stream, &state->rays, &params->scanner->lens);
    a.rays = state->rays.rays;
  }
  if (params->scanner)
    size_points (&a, params->scanner, lens);
  else
    a.survey = (Survey *) dk_scratch_zeroed (stream, &state->survey, sizeof (Survey));
  a.nearest = (uint32_t *) dk_scratch_zeroed (
      stream, &state->nearest, sizeof (uint32_t) * (lens->width + 1) * (lens->height + 1));
  if (++state->epoch >> (32 - DEPTH_BITS)) {
    dk_fill (stream, a.nearest, 0, state->nearest.size);
    state->epoch = 1;
  }
  a.epoch = state->epoch;

  if (a.survey) {
    DK_FOR (stream, survey_point, params->points, &a);
    DK_FOR (stream, size_cells, dk_rows (1), &a);
  }
  DK_FOR (stream, draw_point, params->points, &a);
  DK_FOR (stream, paint_point, params->points, &a);
}
