/* Grid projection: where a voxel falls in a camera's picture, and how much has changed there.
 *
 * Changed pixels are counted in square cells, a few to a voxel's width. A summed-area table over
 * the cells gives the count in any box from four reads. */
#pragma once

#include "kernels/core/grid.h"
#include "kernels/motion/view.h"

DK_BEGIN_DECLS

/* A camera with more blobs than this is left out of the frame's data association. */
constexpr int DK_MAX_BLOBS = 16384;
/* Blobs are counted in this many classes, one for each octave of their energy. */
constexpr int DK_BLOB_CLASSES = 48;

/* A blob is a connected component of changed pixels. */
typedef struct {
  uint64_t mass, sum_u, sum_v; /* moments of the weights' excess over the noise floor */
  uint64_t energy;             /* the sum of the squared excesses */
  uint64_t priority;           /* the highest of the candidates that want this blob */
  /* This is 0 until the blob is assigned. Then it has a rank that breaks ties in its high half, and
   * the candidate's index in its low half. */
  uint64_t owner;
  uint32_t n_pixels, energy_class;
  /* The bounding box, in cells. Left and top are inverted, so that all four start at 0 and rise. */
  uint32_t not_left, not_top, right, bottom;
  DkVec3 direction; /* through its centre: a unit vector in the world */
  float radius;     /* as an angle; 0 if the blob may be mere noise */
} DkBlob;

/* What discs_tmpl.c finds out about a cell of a blob: the distance to the outline along its row,
 * the squared distance in any direction, and how many samples round its inscribed disc are outside
 * the blob. */
typedef struct {
  uint8_t along_row, contact;
  uint16_t clearance2;
} DkCellShape;

typedef struct {
  DkMotion motion;
  DkRays rays;
  DkPose world_from_camera; /* with the grid's centre as the origin */
  /* The centre of voxel (0, 0, 0), and a step along each of the grid's axes, in the camera's
   * frame. */
  DkVec3 first, step[3];
  DkVec3 first_centred; /* that centre, in metres from the grid's */
  DkVec3 voxel_size_m;
  DkVec3 half_voxel;    /* half of a voxel's bounding box in the camera's frame */
  float fx, fy, cx, cy; /* in cells, from the picture's corner */
  float width, height;  /* in cells */
  DkDistortionf distortion;
  float max_radius;        /* normalised; nothing in the picture is beyond it */
  float max_magnification; /* the lens's greatest magnification in the picture */

  uint32_t cell_log2, columns, rows;
  /* The summed-area table has (rows + 1) x (columns + 1) entries. Each counts the changed pixels
   * above it and to its left. */
  uint32_t *sums;

  /* These are only for data association. */
  uint32_t join_cells;            /* cells as near as this are of one blob */
  uint32_t *links;                /* for each cell: 0, or as unionfind.h says */
  uint32_t *n_blobs, *n_by_class; /* a blob's class is the octave of its energy */
  uint32_t *n_unsplit;            /* the number of blobs before any is split */
  DkBlob *blobs;
  DkCellShape *shapes; /* for each cell */
  uint32_t counter;    /* the first of this camera's */
} DkGridProjection;

/* Fills in all but the memory. @projection must be zeroed. */
void dk_projection_init (DkGridProjection *projection, const DkView *view, const DkGrid *grid);

/* A box of cells, which excludes its right and bottom ends. */
typedef struct {
  int32_t left, top, right, bottom;
} DkBox;

/* A voxel's centre and half size in a picture, in cells. */
typedef struct {
  float u, v, half_u, half_v;
} DkFootprint;

/* Turns a voxel's indices into its centre in the camera's frame. */
DK_INLINE DkVec3
dk_projection_locate (const DkGridProjection *projection, float x, float y, float z)
{
  return dk_advance (
      dk_advance (dk_advance (projection->first, projection->step[0], x), projection->step[1], y),
      projection->step[2], z);
}

/* Returns a voxel's centre, in metres from the grid's centre. Every camera's projection gives the
 * same answer. */
DK_INLINE DkVec3
dk_projection_centred (const DkGridProjection *projection, DkVec3 voxel)
{
  return dk_add (projection->first_centred, dk_mul (voxel, projection->voxel_size_m));
}

/* Sets the footprint's centre from normalised coordinates. Returns the most that the lens magnifies
 * there. */
DK_INLINE float
dk_projection_project (const DkGridProjection *projection, float x, float y, DkFootprint *footprint)
{
  float distorted[2] = { x, y };
  float radial =
      projection->distortion.kind ? dk_distortf (&projection->distortion, x, y, distorted) : 1;

  footprint->u = fmaf (distorted[0], projection->fx, projection->cx);
  footprint->v = fmaf (distorted[1], projection->fy, projection->cy);
  return projection->distortion.kind == DK_DISTORTION_FISHEYE ? radial
                                                              : projection->max_magnification;
}

/* Finds the footprint of the voxel whose centre is at @point in the camera's frame. Returns whether
 * that centre is in view. */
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
         (!projection->distortion.kind ||
          x * x + y * y < projection->max_radius * projection->max_radius);
}

/* Tells whether the mask lets the camera watch a voxel's centre, which must be in view. */
DK_INLINE bool
dk_projection_watches (const DkGridProjection *projection, const DkFootprint *footprint)
{
  float pixels = (float) (1u << projection->cell_log2);
  size_t pixel = dk_motion_index (projection->motion.tiles_x, (uint32_t) (footprint->u * pixels),
                                  (uint32_t) (footprint->v * pixels));

  return !projection->motion.mask || projection->motion.mask[pixel / 16] >> pixel % 16 & 1;
}

/* Returns the cells that a footprint touches. Its centre may be outside the picture. */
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

/* A ball's image is bounded only if its centre is more than this many radii in front of the
 * camera. */
constexpr float DK_MIN_BALL_DEPTH_RADII = 1.5f;

/* Returns how far a ball's image reaches from its centre's, in normalised coordinates before
 * distortion. The centre's image is at radius @r. */
DK_INLINE float
dk_normalised_reach (DkVec3 centre, float r, float radius_m)
{
  return radius_m * sqrtf (1 + r * r) / (centre.z - radius_m);
}

/* Tells whether the camera is sure to watch every voxel within @radius_m of @point, which is in the
 * camera's frame. */
DK_INLINE bool
dk_projection_watches_all (const DkGridProjection *projection, DkVec3 point, float radius_m)
{
  float x = point.x / point.z, y = point.y / point.z, r = sqrtf (x * x + y * y);
  float reach = dk_normalised_reach (point, r, radius_m),
        magnified = reach * projection->max_magnification;
  DkFootprint at;

  dk_projection_project (projection, x, y, &at);
  return !projection->motion.mask && point.z > DK_MIN_BALL_DEPTH_RADII * radius_m &&
         r + reach < projection->max_radius &&
         fabsf (at.u - projection->width / 2) + magnified * projection->fx <
             projection->width / 2 &&
         fabsf (at.v - projection->height / 2) + magnified * projection->fy <
             projection->height / 2;
}

/* Tells whether anything may have changed within @radius_m of @point, which is in the camera's
 * frame. */
DK_INLINE bool
dk_projection_may_have_changed (const DkGridProjection *projection, DkVec3 point, float radius_m)
{
  DkFootprint around = { .u = 0, .v = 0, .half_u = INFINITY, .half_v = INFINITY };

  if (point.z < -radius_m)
    return false;
  if (point.z > DK_MIN_BALL_DEPTH_RADII * radius_m) {
    float x = point.x / point.z, y = point.y / point.z, r = sqrtf (x * x + y * y);
    float reach = dk_normalised_reach (point, r, radius_m);
    /* Moving the centre in to the picture's rim takes it no further from any point within the
     * picture. */
    float inwards = r > projection->max_radius ? projection->max_radius / r : 1;

    if (r - reach > projection->max_radius)
      return false;
    dk_projection_project (projection, x * inwards, y * inwards, &around);
    around.half_u = reach * projection->max_magnification * projection->fx;
    around.half_v = reach * projection->max_magnification * projection->fy;
  } else if (sqrtf (point.x * point.x + point.y * point.y) - radius_m >
             projection->max_radius * (point.z + radius_m)) {
    return false;
  }
  return dk_projection_changed (projection, dk_projection_box (projection, &around)) > 0;
}

DK_END_DECLS
