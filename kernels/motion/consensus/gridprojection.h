/* How a camera sees a grid: where a voxel falls in its picture, and what has changed there.
 *
 * Changed pixels are counted in square cells, a few to a voxel's width, and a table of running sums
 * over the cells gives the count in any box from four reads. */
#pragma once

#include "kernels/core/grid.h"
#include "kernels/motion/view.h"

DK_BEGIN_DECLS

/* With more blobs than this, a camera's are of no use for matching. */
#define DK_MAX_BLOBS 16384
#define DK_BLOB_CLASSES 48

/* A connected patch of changed pixels. */
typedef struct {
  uint64_t mass, sum_u, sum_v; /* of the weights above the noise floor */
  uint64_t energy;             /* their squares */
  uint64_t bid;
  uint64_t owner; /* 0, or a rank to settle ties and then an index */
  uint32_t n_pixels, energy_class;
  uint32_t not_left, not_top, right, bottom; /* its outermost cells; inverted, so that 0 is none */
  DkVec3 direction;                          /* through its centre: a unit vector in the world */
  float radius;                              /* as an angle; 0 if the blob may be mere noise */
} DkBlob;

/* Where a cell lies within its blob, as discs_tmpl.c finds it. */
typedef struct {
  uint8_t along_row, contact;
  uint16_t clearance2;
} DkCellShape;

typedef struct {
  DkMotion motion;
  DkRays rays;
  DkPose world_from_camera; /* with the grid's centre as the origin */
  DkVec3 first, step[3]; /* voxel (0, 0, 0)'s centre, and a step along each axis, as it sees them */
  DkVec3 first_centred, voxel_size_m;
  DkVec3 half_voxel;    /* of the box round a voxel, in the camera's frame */
  float fx, fy, cx, cy; /* in cells, from the picture's corner */
  float width, height;  /* in cells */
  DkDistortionf distortion;
  float max_radius;  /* normalised; nothing in the picture is beyond it */
  float max_stretch; /* of the lens, anywhere in the picture */

  uint32_t cell_log2, columns, rows;
  uint32_t *sums; /* (rows + 1) x (columns + 1): the changed pixels above and to the left */

  /* For matching. */
  uint32_t join_cells;            /* cells as near as this are of one blob */
  uint32_t *links;                /* for each cell: 0, or as unionfind.h says */
  uint32_t *n_blobs, *n_by_class; /* a blob's class is the octave of its energy */
  uint32_t *n_unsplit;
  DkBlob *blobs;
  DkCellShape *shapes; /* for each cell */
  uint32_t counter;    /* the first of this camera's */
} DkGridProjection;

/* Fills in all but the memory. @projection must be zeroed. */
void dk_projection_init (DkGridProjection *projection, const DkView *view, const DkGrid *grid);

/* Cells, the right and bottom ends excluded. */
typedef struct {
  int32_t left, top, right, bottom;
} DkBox;

/* A voxel in a picture, in cells. */
typedef struct {
  float u, v, half_u, half_v;
} DkFootprint;

DK_INLINE DkVec3
dk_projection_locate (const DkGridProjection *projection, float x, float y, float z)
{
  return dk_advance (
      dk_advance (dk_advance (projection->first, projection->step[0], x), projection->step[1], y),
      projection->step[2], z);
}

/* A voxel's centre, in metres from the grid's. Any camera knows it. */
DK_INLINE DkVec3
dk_projection_centred (const DkGridProjection *projection, DkVec3 voxel)
{
  return dk_add (projection->first_centred, dk_mul (voxel, projection->voxel_size_m));
}

/* Returns the most that the lens stretches things there. */
DK_INLINE float
dk_projection_project (const DkGridProjection *projection, float x, float y, DkFootprint *footprint)
{
  float distorted[2] = { x, y };
  float radial =
      projection->distortion.bend ? dk_distortf (&projection->distortion, x, y, distorted) : 1;

  footprint->u = fmaf (distorted[0], projection->fx, projection->cx);
  footprint->v = fmaf (distorted[1], projection->fy, projection->cy);
  return projection->distortion.bend == DK_DISTORTION_FISHEYE ? radial : projection->max_stretch;
}

/* Of the voxel whose centre is at @point in the camera's frame. Returns whether that is in view. */
DK_INLINE bool
dk_projection_footprint (const DkGridProjection *projection, DkVec3 point, DkFootprint *footprint)
{
  float inverse_z = 1 / point.z, x = point.x * inverse_z, y = point.y * inverse_z;
  float scale = inverse_z * dk_projection_project (projection, x, y, footprint);

  footprint->half_u =
      fmaf (fabsf (x), projection->half_voxel.z, projection->half_voxel.x) * scale * projection->fx;
  footprint->half_v =
      fmaf (fabsf (y), projection->half_voxel.z, projection->half_voxel.y) * scale * projection->fy;
  return point.z > projection->half_voxel.z && footprint->u >= 0 &&
         footprint->u < projection->width && footprint->v >= 0 &&
         footprint->v < projection->height &&
         (!projection->distortion.bend ||
          x * x + y * y < projection->max_radius * projection->max_radius);
}

/* Whether the voxel's centre, which is in view, isn't masked. */
DK_INLINE bool
dk_projection_watches (const DkGridProjection *projection, const DkFootprint *footprint)
{
  float pixels = (float) (1u << projection->cell_log2);
  size_t pixel = dk_motion_index (projection->motion.tiles_x, (uint32_t) (footprint->u * pixels),
                                  (uint32_t) (footprint->v * pixels));

  return !projection->motion.mask || projection->motion.mask[pixel / 16] >> pixel % 16 & 1;
}

/* The cells that a footprint touches. Its centre may be outside the picture. */
DK_INLINE DkBox
dk_projection_box (const DkGridProjection *projection, const DkFootprint *f)
{
  float columns = (float) projection->columns, rows = (float) projection->rows;
  DkBox box = { (int32_t) DK_CLAMP (f->u - f->half_u, 0.0f, columns),
                (int32_t) DK_CLAMP (f->v - f->half_v, 0.0f, rows),
                (int32_t) DK_CLAMP (f->u + f->half_u + 1, 0.0f, columns),
                (int32_t) DK_CLAMP (f->v + f->half_v + 1, 0.0f, rows) };
  return box;
}

DK_INLINE uint32_t
dk_projection_changed (const DkGridProjection *projection, DkBox box)
{
  const uint32_t *top = projection->sums + box.top * (projection->columns + 1),
                 *bottom = projection->sums + box.bottom * (projection->columns + 1);

  return bottom[box.right] - bottom[box.left] - top[box.right] + top[box.left];
}

/* How far in the picture, before the lens, a ball reaches from its centre, which is at radius @r.
 */
DK_INLINE float
dk_normalised_reach (DkVec3 centre, float r, float radius_m)
{
  return radius_m * sqrtf (1 + r * r) / (centre.z - radius_m);
}

/* Whether it is sure to watch every voxel within @radius_m of @point, in the camera's frame. */
DK_INLINE bool
dk_projection_watches_all (const DkGridProjection *projection, DkVec3 point, float radius_m)
{
  float x = point.x / point.z, y = point.y / point.z, r = sqrtf (x * x + y * y);
  float reach = dk_normalised_reach (point, r, radius_m),
        stretched = reach * projection->max_stretch;
  DkFootprint at;

  dk_projection_project (projection, x, y, &at);
  return !projection->motion.mask && point.z > 1.5f * radius_m &&
         r + reach < projection->max_radius &&
         fabsf (at.u - projection->width / 2) + stretched * projection->fx <
             projection->width / 2 &&
         fabsf (at.v - projection->height / 2) + stretched * projection->fy <
             projection->height / 2;
}

/* Whether anything may have changed within @radius_m of @point, in the camera's frame. */
DK_INLINE bool
dk_projection_may_have_changed (const DkGridProjection *projection, DkVec3 point, float radius_m)
{
  DkFootprint around = { 0, 0, INFINITY, INFINITY };

  if (point.z < -radius_m)
    return false;
  if (point.z > 1.5f * radius_m) {
    float x = point.x / point.z, y = point.y / point.z, r = sqrtf (x * x + y * y);
    float reach = dk_normalised_reach (point, r, radius_m);
    /* Drawing the centre in to the picture's rim brings it no further from any point within. */
    float inwards = r > projection->max_radius ? projection->max_radius / r : 1;

    if (r - reach > projection->max_radius)
      return false;
    dk_projection_project (projection, x * inwards, y * inwards, &around);
    around.half_u = reach * projection->max_stretch * projection->fx;
    around.half_v = reach * projection->max_stretch * projection->fy;
  } else if (sqrtf (point.x * point.x + point.y * point.y) - radius_m >
             projection->max_radius * (point.z + radius_m)) {
    return false;
  }
  return dk_projection_changed (projection, dk_projection_box (projection, &around)) > 0;
}

DK_END_DECLS
