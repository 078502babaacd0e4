/* Tile frustums: the rays of a tile of pixels, back-projected together. It is for templates.
 *
 * The rays that cross a voxel are those within its outline in the picture. In each row of pixels
 * that is one interval, whose weight comes from the row's prefix sums. Lengths are as in
 * slicesweep.h. */
#pragma once

#include "kernels/camera/rays.h"
#include "kernels/motion/detect/detect.h"
#include "slicesweep.h"

/* The direction through pixel (u, v) of a tile is origin + u right + v down. */
typedef struct {
  DkVec3 origin, right, down;
  uint32_t first_row, end_row;        /* the rows that have a weight */
  float b_low, b_high, c_low, c_high; /* the range of the rays' slopes */
  DkVec3 voxel_size_m;
} DkFrustum;

/* The prefix sums along each row of a tile's weights. A row has an odd number of words, which
 * spreads the rows over the banks of shared memory. */
typedef struct {
  uint16_t before[DK_TILE][DK_TILE + 2];
} DkRowTotals;

DK_DEVICE DkVec3
dk_frustum_at (const DkFrustum *frustum, float u, float v)
{
  return dk_advance (dk_advance (frustum->origin, frustum->right, u), frustum->down, v);
}

/* Fits a pinhole frustum to the tile at @left and @top, in the camera's frame. Returns whether the
 * lens's rays depart from it by at most @max_distortion, in normalised coordinates. */
[[nodiscard]] DK_DEVICE bool
dk_frustum_fit (DkFrustum *frustum, const DkRays *rays, uint32_t left, uint32_t top,
                float max_distortion)
{
  frustum->origin = dk_ray_direction (rays, left, top);
  frustum->right = dk_vec3 (rays->inverse_fx, 0, 0);
  frustum->down = dk_vec3 (0, rays->inverse_fy, 0);
  if (!rays->corrections)
    return true;

  /* Sampling at the Gauss points makes this the least-squares fit. */
  const uint32_t low = 6, high = 25;
  const float middle = (DK_TILE - 1) / 2.0f, per_pixel = 0.5f / (high - low);
  DkVec3 p = dk_ray_direction (rays, left + low, top + low),
         q = dk_ray_direction (rays, left + high, top + low);
  DkVec3 r = dk_ray_direction (rays, left + low, top + high),
         s = dk_ray_direction (rays, left + high, top + high);
  frustum->right = dk_scale (dk_add (dk_sub (q, p), dk_sub (s, r)), per_pixel);
  frustum->down = dk_scale (dk_add (dk_sub (r, p), dk_sub (s, q)), per_pixel);
  frustum->origin = dk_advance (dk_scale (dk_add (dk_add (p, q), dk_add (r, s)), 0.25f),
                                dk_add (frustum->right, frustum->down), -middle);

  bool fits = true;
  for (uint32_t corner = 0; corner < 4; corner++) {
    uint32_t u = corner % 2 * (DK_TILE - 1), v = corner / 2 * (DK_TILE - 1);
    DkVec3 residual = dk_sub (dk_ray_direction (rays, left + u, top + v),
                              dk_frustum_at (frustum, (float) u, (float) v));

    fits = fits && dk_length (residual) <= max_distortion;
  }
  return fits;
}

/* Makes the prefix sums of the tile's weights, and finds the rows that have any. The whole team
 * must call it. */
DK_DEVICE void
dk_frustum_total_rows (DkFrustum *frustum, DkRowTotals *totals, const uint32_t *words)
{
  uint32_t first_row = DK_TILE, end_row = 0;

  DK_EACH_LANE (row, DK_TILE) {
    uint32_t total = 0;

    totals->before[row][0] = 0;
    DK_UNROLL
    for (uint32_t u = 0; u < DK_TILE; u++) {
      total += words[(row * DK_TILE + u) / 4] >> u % 4 * 8 & 255;
      totals->before[row][u + 1] = (uint16_t) total;
    }
    first_row = total ? DK_MIN (first_row, row) : first_row;
    end_row = total ? row + 1 : end_row;
  }
  frustum->first_row = dk_team_min (first_row);
  frustum->end_row = dk_team_max (end_row);
  dk_team_sync ();
}

/* Rotates the frustum into the frame of its heading. Returns that heading, or -1 if the frustum is
 * too wide for one sweep. */
DK_DEVICE int
dk_frustum_aim (DkFrustum *frustum, const DkPose *turn, DkVec3 voxel_size_m)
{
  /* A ray may drift by less than this many voxels in a slice. */
  constexpr float max_slope = 2;
  int heading =
      dk_heading_of (dk_rotate (turn, dk_frustum_at (frustum, DK_TILE / 2.0f, DK_TILE / 2.0f)));

  frustum->origin = dk_turn_to_heading (dk_rotate (turn, frustum->origin), heading);
  frustum->right = dk_turn_to_heading (dk_rotate (turn, frustum->right), heading);
  frustum->down = dk_turn_to_heading (dk_rotate (turn, frustum->down), heading);
  frustum->voxel_size_m = dk_turn_to_heading (voxel_size_m, heading & ~1);
  frustum->b_low = frustum->c_low = INFINITY;
  frustum->b_high = frustum->c_high = -INFINITY;
  for (uint32_t corner = 0; corner < 4; corner++) {
    DkVec3 d = dk_frustum_at (frustum, corner % 2 ? DK_TILE - 1 : 0,
                              (float) (corner / 2 ? frustum->end_row - 1 : frustum->first_row));
    float b = d.y / d.x, c = d.z / d.x;

    if (!(d.x > 0 && fabsf (b) < max_slope && fabsf (c) < max_slope))
      return -1;
    frustum->b_low = DK_MIN (frustum->b_low, b);
    frustum->b_high = DK_MAX (frustum->b_high, b);
    frustum->c_low = DK_MIN (frustum->c_low, c);
    frustum->c_high = DK_MAX (frustum->c_high, c);
  }
  return heading;
}

/* A line that limits the columns of a tile. In row v it is at column at + slope v. */
typedef struct {
  float at, slope;
} DkRowLimit;

/* A voxel's outline in a tile. A ray meets a box if it does so in the orthographic projection along
 * each of the three axes. In each of those the box's shadow is a rectangle, and the rays that meet
 * it lie between two of its corners. That gives one limit on each side of a row. Near the shadow's
 * vanishing line both may fall on the same side; then the second goes into the second half of the
 * arrays, and the outline is lopsided. */
typedef struct {
  DkRowLimit left[6], right[6];
  bool lopsided;
} DkOutline;

/* Finds the edge of the half-plane at + per_column u + per_row v >= 0. Returns whether the
 * half-plane is to its right, which makes it a left limit. */
DK_DEVICE bool
dk_row_limit (float at, float per_column, float per_row, bool prefer_left, DkRowLimit *limit)
{
  float least = 1e-7f * fabsf (per_row) + 1e-20f;

  if (fabsf (per_column) < least)
    per_column = prefer_left ? least : -least;
  float scale = -1 / per_column;
  limit->at = at * scale;
  limit->slope = per_row * scale;
  return per_column > 0;
}

/* Sets limits @i of the outline from the box's shadow on the plane of axes @x and @y. */
DK_DEVICE void
dk_outline_shadow (DkOutline *outline, int i, const DkFrustum *frustum, int x, int y, DkVec3 low,
                   DkVec3 high)
{
  const DkRowLimit no_left = { -INFINITY, 0 }, no_right = { INFINITY, 0 };
  float x0 = dk_axis (low, x), x1 = dk_axis (high, x), y0 = dk_axis (low, y),
        y1 = dk_axis (high, y);

  outline->left[i] = outline->left[i + 3] = no_left;
  outline->right[i] = outline->right[i + 3] = no_right;
  if (x0 < 0 && x1 > 0 && y0 < 0 && y1 > 0)
    return;

  /* p is the shadow's corner that is furthest clockwise, and q the one furthest anticlockwise. */
  float px = y0 > 0 || (x1 < 0 && y1 > 0) ? x1 : x0, py = x1 < 0 || (y1 < 0 && x0 < 0) ? y1 : y0;
  float qy = x0 > 0 || (y1 < 0 && x1 > 0) ? y1 : y0, qx = y1 < 0 || (x1 < 0 && y0 < 0) ? x1 : x0;
#define CROSS(cx, cy, d) ((cx) * dk_axis (d, y) - (cy) * dk_axis (d, x))
  DkRowLimit p, q;
  bool p_left = dk_row_limit (CROSS (px, py, frustum->origin), CROSS (px, py, frustum->right),
                              CROSS (px, py, frustum->down), true, &p);
  bool q_left = dk_row_limit (-CROSS (qx, qy, frustum->origin), -CROSS (qx, qy, frustum->right),
                              -CROSS (qx, qy, frustum->down), !p_left, &q);
#undef CROSS

  outline->left[i] = p_left ? p : q_left ? q : no_left;
  outline->right[i] = !p_left ? p : !q_left ? q : no_right;
  if (p_left == q_left) {
    outline->left[i + 3] = p_left ? q : no_left;
    outline->right[i + 3] = p_left ? no_right : q;
    outline->lopsided = true;
  }
}

typedef struct {
  uint32_t weight;
  uint32_t twice_u, v; /* weighted sums */
} DkCovered;

/* Sums the weights within an outline. With @locate, it also makes the sums for their centroid. */
DK_DEVICE DkCovered
dk_frustum_sum_within (const DkFrustum *frustum, const DkRowTotals *totals,
                       const DkOutline *outline, int n_limits, bool locate)
{
  DkCovered covered = { 0, 0, 0 };
  float v = (float) frustum->first_row;

  for (uint32_t row = frustum->first_row; row < frustum->end_row; row++, v++) {
    float left = 0, right = DK_TILE;

    DK_UNROLL
    for (int i = 0; i < n_limits; i++) {
      left = dk_maxf (left, fmaf (outline->left[i].slope, v, outline->left[i].at));
      right = dk_minf (right, fmaf (outline->right[i].slope, v, outline->right[i].at));
    }
    if (left < right) {
      uint32_t begin = dk_ceil_small (left), end = dk_ceil_small (right);
      uint32_t weight = totals->before[row][end] - totals->before[row][begin];

      covered.weight += weight;
      if (locate) {
        covered.twice_u += weight * (begin + end - 1);
        covered.v += weight * row;
      }
    }
  }
  return covered;
}

DK_DEVICE float
dk_entry_on_axis (float low, float high, float d)
{
  return low > 0 && d > 0 ? low / d : high < 0 && d < 0 ? high / d : 0;
}

/* Returns the summed weight of the rays through a voxel. All are attenuated like the ray through
 * their centroid. */
DK_DEVICE float
dk_frustum_sum_through (const DkFrustum *frustum, const DkRowTotals *totals, DkVec3 low,
                        DkVec3 high, float attenuation)
{
  DkOutline outline;

  outline.lopsided = false;
  dk_outline_shadow (&outline, 0, frustum, 0, 1, low, high);
  dk_outline_shadow (&outline, 1, frustum, 0, 2, low, high);
  dk_outline_shadow (&outline, 2, frustum, 1, 2, low, high);
  if (attenuation == 0 && !outline.lopsided)
    return (float) dk_frustum_sum_within (frustum, totals, &outline, 3, false).weight;

  DkCovered covered = outline.lopsided ? dk_frustum_sum_within (frustum, totals, &outline, 6, true)
                                       : dk_frustum_sum_within (frustum, totals, &outline, 3, true);
  if (covered.weight == 0)
    return 0;
  float weight = (float) covered.weight;
  DkVec3 d =
      dk_frustum_at (frustum, (float) covered.twice_u / (2 * weight), (float) covered.v / weight);
  float entry = dk_maxf (
      dk_entry_on_axis (low.x, high.x, d.x),
      dk_maxf (dk_entry_on_axis (low.y, high.y, d.y), dk_entry_on_axis (low.z, high.z, d.z)));
  return weight / fmaf (attenuation, entry * dk_length (dk_mul (d, frustum->voxel_size_m)), 1);
}
