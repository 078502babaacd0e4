/* The rays of a tile of pixels, taken together. For templates.
 *
 * The rays that cross a voxel are those within its outline, which in each row of pixels is one
 * interval, and that is summed from the row's running totals. Lengths are as in slabs.h. */
#pragma once

#include "kernels/camera/rays.h"
#include "kernels/motion/detect/detect.h"
#include "slicesweep.h"

/* The direction through pixel (u, v) of a tile is origin + u right + v down. */
typedef struct {
  DkVec3 origin, right, down;
  uint32_t first_row, end_row;        /* those with a weight */
  float b_low, b_high, c_low, c_high; /* its slopes */
  DkVec3 voxel_size_m;
} DkFrustum;

/* Of a tile's weights. The odd number of words in a row spreads the rows over the banks. */
typedef struct {
  uint16_t before[DK_TILE][DK_TILE + 2];
} DkRowTotals;

DK_DEVICE DkVec3
dk_frustum_at (const DkFrustum *beam, float u, float v)
{
  return dk_advance (dk_advance (beam->origin, beam->right, u), beam->down, v);
}

/* Fits the beam of the tile at @left and @top, in the camera's frame. Returns whether the lens
 * bends it by at most @max_bend, in normalised coordinates. */
DK_DEVICE bool
dk_frustum_fit (DkFrustum *beam, const DkRays *rays, uint32_t left, uint32_t top, float max_bend)
{
  beam->origin = dk_ray_direction (rays, left, top);
  beam->right = dk_vec3 (rays->inverse_fx, 0, 0);
  beam->down = dk_vec3 (0, rays->inverse_fy, 0);
  if (!rays->corrections)
    return true;

  /* Sampling at the Gauss points makes this the least-squares fit. */
  const uint32_t low = 6, high = 25;
  const float middle = (DK_TILE - 1) / 2.0f, per_pixel = 0.5f / (high - low);
  DkVec3 p = dk_ray_direction (rays, left + low, top + low),
         q = dk_ray_direction (rays, left + high, top + low);
  DkVec3 r = dk_ray_direction (rays, left + low, top + high),
         s = dk_ray_direction (rays, left + high, top + high);
  beam->right = dk_scale (dk_add (dk_sub (q, p), dk_sub (s, r)), per_pixel);
  beam->down = dk_scale (dk_add (dk_sub (r, p), dk_sub (s, q)), per_pixel);
  beam->origin = dk_advance (dk_scale (dk_add (dk_add (p, q), dk_add (r, s)), 0.25f),
                             dk_add (beam->right, beam->down), -middle);

  bool straight = true;
  for (uint32_t corner = 0; corner < 4; corner++) {
    uint32_t u = corner % 2 * (DK_TILE - 1), v = corner / 2 * (DK_TILE - 1);
    DkVec3 bend = dk_sub (dk_ray_direction (rays, left + u, top + v),
                          dk_frustum_at (beam, (float) u, (float) v));

    straight = straight && dk_length (bend) <= max_bend;
  }
  return straight;
}

/* Sums the rows of the tile's weights, and finds those that have any. For a whole team. */
DK_DEVICE void
dk_frustum_total_rows (DkFrustum *beam, DkRowTotals *totals, const uint32_t *words)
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
  beam->first_row = dk_team_min (first_row);
  beam->end_row = dk_team_max (end_row);
  dk_team_sync ();
}

/* Turns the beam into the frame of its heading, which it returns; or -1 if it is too wide. */
DK_DEVICE int
dk_frustum_aim (DkFrustum *beam, const DkPose *turn, DkVec3 voxel_size_m)
{
  int heading =
      dk_heading_of (dk_rotate (turn, dk_frustum_at (beam, DK_TILE / 2.0f, DK_TILE / 2.0f)));

  beam->origin = dk_turn_to_heading (dk_rotate (turn, beam->origin), heading);
  beam->right = dk_turn_to_heading (dk_rotate (turn, beam->right), heading);
  beam->down = dk_turn_to_heading (dk_rotate (turn, beam->down), heading);
  beam->voxel_size_m = dk_turn_to_heading (voxel_size_m, heading & ~1);
  beam->b_low = beam->c_low = INFINITY;
  beam->b_high = beam->c_high = -INFINITY;
  for (uint32_t corner = 0; corner < 4; corner++) {
    DkVec3 d = dk_frustum_at (beam, corner % 2 ? DK_TILE - 1 : 0,
                              (float) (corner / 2 ? beam->end_row - 1 : beam->first_row));
    float b = d.y / d.x, c = d.z / d.x;

    if (!(d.x > 0 && fabsf (b) < 2 && fabsf (c) < 2))
      return -1;
    beam->b_low = DK_MIN (beam->b_low, b);
    beam->b_high = DK_MAX (beam->b_high, b);
    beam->c_low = DK_MIN (beam->c_low, c);
    beam->c_high = DK_MAX (beam->c_high, c);
  }
  return heading;
}

/* A limit on the columns of a tile's row v: at + slope v. */
typedef struct {
  float at, slope;
} DkRowLimit;

/* A ray meets a box if it meets the box's shadow along each of the three axes. A shadow is a
 * rectangle, and the rays that meet it lie between two of its corners. That is one limit on each
 * side of a row, except near the shadow's vanishing line, where both may fall on the same side:
 * those go into the second half of the arrays. */
typedef struct {
  DkRowLimit left[6], right[6];
  bool lopsided;
} DkOutline;

/* Of the pixels where at + per_column u + per_row v >= 0. Returns whether they are to its right. */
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

DK_DEVICE void
dk_outline_shadow (DkOutline *outline, int i, const DkFrustum *beam, int x, int y, DkVec3 low,
                   DkVec3 high)
{
  const DkRowLimit no_left = { -INFINITY, 0 }, no_right = { INFINITY, 0 };
  float x0 = dk_axis (low, x), x1 = dk_axis (high, x), y0 = dk_axis (low, y),
        y1 = dk_axis (high, y);

  outline->left[i] = outline->left[i + 3] = no_left;
  outline->right[i] = outline->right[i + 3] = no_right;
  if (x0 < 0 && x1 > 0 && y0 < 0 && y1 > 0)
    return;

  /* The corners furthest clockwise (p) and anticlockwise (q). */
  float px = y0 > 0 || (x1 < 0 && y1 > 0) ? x1 : x0, py = x1 < 0 || (y1 < 0 && x0 < 0) ? y1 : y0;
  float qy = x0 > 0 || (y1 < 0 && x1 > 0) ? y1 : y0, qx = y1 < 0 || (x1 < 0 && y0 < 0) ? x1 : x0;
#define CROSS(cx, cy, d) ((cx) * dk_axis (d, y) - (cy) * dk_axis (d, x))
  DkRowLimit p, q;
  bool p_left = dk_row_limit (CROSS (px, py, beam->origin), CROSS (px, py, beam->right),
                              CROSS (px, py, beam->down), true, &p);
  bool q_left = dk_row_limit (-CROSS (qx, qy, beam->origin), -CROSS (qx, qy, beam->right),
                              -CROSS (qx, qy, beam->down), !p_left, &q);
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

DK_DEVICE DkCovered
dk_frustum_sum_within (const DkFrustum *beam, const DkRowTotals *totals, const DkOutline *outline,
                       int n_limits, bool locate)
{
  DkCovered covered = { 0, 0, 0 };
  float v = (float) beam->first_row;

  for (uint32_t row = beam->first_row; row < beam->end_row; row++, v++) {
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

/* The sum of the rays through a voxel. They are all attenuated like the one in their middle. */
DK_DEVICE float
dk_frustum_sum_through (const DkFrustum *beam, const DkRowTotals *totals, DkVec3 low, DkVec3 high,
                        float attenuation)
{
  DkOutline outline;

  outline.lopsided = false;
  dk_outline_shadow (&outline, 0, beam, 0, 1, low, high);
  dk_outline_shadow (&outline, 1, beam, 0, 2, low, high);
  dk_outline_shadow (&outline, 2, beam, 1, 2, low, high);
  if (attenuation == 0 && !outline.lopsided)
    return (float) dk_frustum_sum_within (beam, totals, &outline, 3, false).weight;

  DkCovered covered = outline.lopsided ? dk_frustum_sum_within (beam, totals, &outline, 6, true)
                                       : dk_frustum_sum_within (beam, totals, &outline, 3, true);
  if (covered.weight == 0)
    return 0;
  float weight = (float) covered.weight;
  DkVec3 d =
      dk_frustum_at (beam, (float) covered.twice_u / (2 * weight), (float) covered.v / weight);
  float entry = dk_maxf (
      dk_entry_on_axis (low.x, high.x, d.x),
      dk_maxf (dk_entry_on_axis (low.y, high.y, d.y), dk_entry_on_axis (low.z, high.z, d.z)));
  return weight / fmaf (attenuation, entry * dk_length (dk_mul (d, beam->voxel_size_m)), 1);
}
