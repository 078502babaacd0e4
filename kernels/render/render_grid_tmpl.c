/* Maximum intensity projection of a voxel grid. Each pixel shows the strongest voxel along its ray
 * as a glow. A wire frame shows the grid's box, its floor and the cameras. */
#include "kernels/core/compaction.h"
#include "splatting.h"

#include <stdlib.h>

/* The exposure comes from a histogram of the pixels. Its bins are the top bits of a positive float,
 * which gives eight to the octave. */
constexpr int BIN_SHIFT = 20;
constexpr int N_BINS = 2048;
/* The white point is set so that this fraction of the lit pixels is brighter. */
constexpr float SATURATED_FRACTION = 0.004f;
/* The floor has this many lines in each direction. */
constexpr int FLOOR_LINES = 9;

constexpr uint32_t BOX_ARGB = 0x908fa3c0;
constexpr uint32_t FLOOR_ARGB = 0x388fa3c0;
constexpr uint32_t CAMERA_ARGB = 0xff5fe0ff;
/* A voxel's splat has a radius of this many times the voxel's diagonal. */
constexpr float SPLAT_DIAGONALS = 0.7f;
/* A camera's pyramid is this long, as a fraction of the radius that the view frames. */
constexpr float CAMERA_LENGTH = 0.16f;

typedef struct {
  DkVec3 from, to;
  uint32_t argb;
} Line;

typedef struct {
  DkZBuffer zbuffer;
  DkEye eye;
  const float *values;
  uint32_t n_voxels, size_y, size_z;
  DkVec3 first_centre, voxel_size;
  const Line *lines;
  uint32_t *wires; /* ARGB for each pixel */
  uint32_t *histogram;
  float *white;
} Args;

DK_DEVICE void
draw_voxel (const Args *a, uint32_t i, float value)
{
  uint32_t column = i / a->size_z, x = column / a->size_y;
  DkVec3 cell = dk_vec3 ((float) x, (float) (column % a->size_y), (float) (i % a->size_z));
  DkSplat splat;

  if (!dk_zbuffer_splat (&a->zbuffer, &a->eye,
                         dk_add (a->first_centre, dk_mul (cell, a->voxel_size)),
                         SPLAT_DIAGONALS * dk_length (a->voxel_size), &splat))
    return;
  for (int32_t v = splat.v0; v <= splat.v1; v++) {
    for (int32_t u = splat.u0; u <= splat.u1; u++) {
      float inside = dk_splat_inside (&splat, u, v);

      if (inside > 0)
        dk_zbuffer_draw (&a->zbuffer, u, v, dk_float_bits (value * dk_minf (1.5f * inside, 1)),
                         ~dk_float_bits (splat.centre.z));
    }
  }
}

DK_DEVICE void
draw_voxels (const Args *a, uint32_t segment)
{
  DK_TEAM_SHARED (DkCompaction, compaction);
  uint32_t n = dk_compact (a->values, a->n_voxels, segment, 0, compaction);

  DK_EACH_LANE (i, n) {
    uint32_t voxel = segment * DK_SEGMENT_VALUES + compaction->places[i];

    if (a->values[voxel] < INFINITY)
      draw_voxel (a, voxel, a->values[voxel]);
  }
}
DK_TEAM_KERNEL (draw_voxels, Args)

DK_DEVICE void
count_brightness (const Args *a, uint32_t i)
{
  uint32_t bin = (uint32_t) (a->zbuffer.keys[i] >> 32) >> BIN_SHIFT;
  DkPeers peers = dk_peers (i, a->zbuffer.picture.width * a->zbuffer.picture.height, bin);

  if (bin > 0 && dk_peers_leads (peers))
    dk_atomic_add (&a->histogram[bin], dk_peers_count (peers));
}
DK_KERNEL (count_brightness, Args)

DK_DEVICE void
find_white (const Args *a, uint32_t unused)
{
  uint32_t lit = 0, darker = 0, white_bin = 0;

  DK_EACH_LANE (bin, N_BINS)
    lit += a->histogram[bin];
  lit = dk_team_sum (lit);

  uint32_t wanted = lit - (uint32_t) (SATURATED_FRACTION * (float) lit);
  DK_EACH_LANE (bin, N_BINS) {
    uint32_t count = a->histogram[bin];

    white_bin = darker + dk_team_exclusive_scan (count) < wanted ? bin : white_bin;
    darker += dk_team_sum (count);
  }
  white_bin = dk_team_max (white_bin);
  if (dk_team_leads ())
    *a->white = dk_bits_float ((white_bin + 1) << BIN_SHIFT);
}
DK_TEAM_KERNEL (find_white, Args)

DK_DEVICE DkVec3
clip_near (DkVec3 end, DkVec3 other, float near)
{
  return end.z < near ? dk_mix (end, other, (near - end.z) / (other.z - end.z)) : end;
}

/* Draws an antialiased line. It steps along the longer axis, and shares each step between two
 * pixels. */
DK_DEVICE void
draw_line (const Args *a, uint32_t index)
{
  const DkZBuffer *zbuffer = &a->zbuffer;
  Line line = a->lines[index];
  DkVec3 from = dk_zbuffer_to_eye (zbuffer, &a->eye, line.from),
         to = dk_zbuffer_to_eye (zbuffer, &a->eye, line.to);
  float near = dk_eye_near_m (&a->eye);

  if (from.z < near && to.z < near)
    return;
  DkVec3 p = dk_zbuffer_project (zbuffer, clip_near (from, to, near));
  DkVec3 q = dk_zbuffer_project (zbuffer, clip_near (to, from, near));
  int along = fabsf (q.y - p.y) > fabsf (q.x - p.x);
  uint32_t width = zbuffer->picture.width, height = zbuffer->picture.height;
  float p0 = dk_axis (p, along), q0 = dk_axis (q, along), p1 = dk_axis (p, !along),
        q1 = dk_axis (q, !along);

  DK_EACH_LANE (step, along ? height : width) {
    float t = ((float) step - p0) / (q0 - p0), across = fmaf (q1 - p1, t, p1);

    for (int side = 0; side < 2 && t >= 0 && t <= 1; side++) {
      float pixel = floorf (across) + (float) side;
      uint32_t alpha = (uint32_t) ((float) (line.argb >> 24) * (1 - fabsf (across - pixel)));

      if (pixel >= 0 && pixel < (float) (along ? width : height))
        dk_atomic_max (
            &a->wires[along ? step * width + (uint32_t) pixel : (uint32_t) pixel * width + step],
            alpha << 24 | (line.argb & 0xffffff));
    }
  }
}
DK_TEAM_KERNEL (draw_line, Args)

DK_DEVICE void
shade_pixel (const Args *a, uint32_t i)
{
  const DkZBuffer *zbuffer = &a->zbuffer;
  uint32_t u = i % zbuffer->picture.width, v = i / zbuffer->picture.width, wire = a->wires[i];
  uint64_t key = zbuffer->keys[i];
  DkVec3 color = dk_zbuffer_backdrop (zbuffer, v);
  float opacity = 0;

  if (key) {
    float level = sqrtf (dk_minf (dk_bits_float ((uint32_t) (key >> 32)) / *a->white, 1));
    /* Farther voxels are dimmer, as a cue to depth. */
    float depth_cue =
        DK_CLAMP (1.6f - 0.65f * dk_bits_float (~(uint32_t) key) / a->eye.distance_m, 0.6f, 1.0f);

    opacity = dk_minf (3 * level, 1);
    color = dk_mix (color, dk_scale (dk_zbuffer_color (zbuffer, 0.12f + 0.88f * level), depth_cue),
                    opacity);
  }
  color = dk_mix (color, dk_unpack_rgb (wire), (float) (wire >> 24) / 255 * (1 - 0.4f * opacity));
  dk_zbuffer_put (zbuffer, u, v, color);
}
DK_KERNEL (shade_pixel, Args)

static Line *
add_line (Line *line, DkVec3 from, DkVec3 to, uint32_t argb)
{
  line->from = from;
  line->to = to;
  line->argb = argb;
  return line + 1;
}

static DkVec3
unit (int axis)
{
  return dk_vec3 (axis == 0, axis == 1, axis == 2);
}

static Line *
add_box (Line *line, DkVec3 low, DkVec3 size, DkVec3 up)
{
  for (int axis = 0; axis < 3; axis++) {
    DkVec3 a = dk_mul (size, unit (axis)), b = dk_mul (size, unit ((axis + 1) % 3));
    DkVec3 c = dk_mul (size, unit ((axis + 2) % 3));

    for (int edge = 0; edge < 4; edge++) {
      DkVec3 from = dk_advance (dk_advance (low, b, (float) (edge & 1)), c, (float) (edge >> 1));
      line = add_line (line, from, dk_add (from, a), BOX_ARGB);
    }
    DkVec3 floor_corner = dk_advance (low, a, dk_axis (up, axis) < 0);
    for (int i = 1; i <= FLOOR_LINES && dk_axis (up, axis) != 0; i++) {
      float at = (float) i / (FLOOR_LINES + 1);
      DkVec3 on_b = dk_advance (floor_corner, b, at), on_c = dk_advance (floor_corner, c, at);

      line = add_line (line, on_b, dk_add (on_b, c), FLOOR_ARGB);
      line = add_line (line, on_c, dk_add (on_c, b), FLOOR_ARGB);
    }
  }
  return line;
}

static DkVec3
frustum_corner (const DkCamera *camera, int corner, float length_m)
{
  const DkLens *lens = &camera->lens;
  DkPose pose = dk_camera_pose (camera);
  double u = (corner + 1) & 2 ? lens->width : 0, v = corner & 2 ? lens->height : 0;
  DkVec3 ray =
      dk_vec3 ((float) ((u - lens->cx) / lens->fx), (float) ((v - lens->cy) / lens->fy), 1);

  return dk_transform (&pose, dk_scale (dk_normalize (ray), length_m));
}

static Line *
add_camera (Line *line, const DkCamera *camera, float length_m)
{
  for (int corner = 0; corner < 4; corner++) {
    DkVec3 at = frustum_corner (camera, corner, length_m);

    line = add_line (line, dk_camera_pose (camera).translation, at, CAMERA_ARGB);
    line = add_line (line, at, frustum_corner (camera, (corner + 1) % 4, length_m), CAMERA_ARGB);
  }
  return line;
}

void
DK_FN (render_grid) (DkStream *stream, DkRender *state, const DkRenderGridParams *params)
{
  const DkGrid *grid = &params->grid;
  uint32_t n_pixels = params->view.picture.width * params->view.picture.height;
  DkVec3 low = dk_vec3_from_doubles (grid->min),
         voxel_size = dk_vec3_from_doubles (grid->voxel_size);
  DkVec3 size = dk_mul (
      voxel_size, dk_vec3 ((float) grid->size[0], (float) grid->size[1], (float) grid->size[2]));
  DkVec3 centre = dk_advance (low, size, 0.5f);
  float box_radius_m = dk_length (size) / 2, radius_m = box_radius_m;

  /* Cameras are brought into view unless that would make a speck of the grid. */
  for (uint32_t i = 0; i < params->n_cameras; i++) {
    float away_m = dk_length (dk_sub (dk_camera_pose (&params->cameras[i]).translation, centre));
    radius_m = DK_CLAMP (0.8f * away_m, radius_m, 3 * box_radius_m);
  }

  Line *lines =
      (Line *) dk_host_new ((12 + 6 * FLOOR_LINES + 8 * params->n_cameras) * sizeof (Line));
  Line *end = add_box (lines, low, size, params->view.up);
  for (uint32_t i = 0; i < params->n_cameras; i++)
    end = add_camera (end, &params->cameras[i], CAMERA_LENGTH * radius_m);
  uint32_t n_lines = (uint32_t) (end - lines);

  Args a = {
    .zbuffer = dk_zbuffer_begin (stream, state, &params->view, DK_COLORMAP_INFERNO,
                                 (n_pixels + N_BINS + 1) * sizeof (uint32_t)),
    .values = params->values,
    .n_voxels = (uint32_t) dk_grid_voxels (grid),
    .size_y = (uint32_t) grid->size[1],
    .size_z = (uint32_t) grid->size[2],
    .first_centre = dk_advance (low, voxel_size, 0.5f),
    .voxel_size = voxel_size,
    .lines = (const Line *) dk_constants (stream, &state->lines, lines, n_lines * sizeof (Line)),
  };
  free (lines);
  if (!dk_stream_ok (stream))
    return;
  a.eye = dk_zbuffer_eye (&a.zbuffer, centre, 1.05f * radius_m);
  a.wires = (uint32_t *) (a.zbuffer.keys + n_pixels);
  a.histogram = a.wires + n_pixels;
  a.white = (float *) (a.histogram + N_BINS);

  DK_FOR (stream, draw_voxels, dk_segments (a.n_voxels), &a);
  DK_FOR (stream, draw_line, dk_rows (n_lines), &a);
  DK_FOR (stream, count_brightness, dk_rows (n_pixels), &a);
  DK_FOR (stream, find_white, dk_rows (1), &a);
  DK_FOR (stream, shade_pixel, dk_rows (n_pixels), &a);
}
