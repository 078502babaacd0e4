#include "commonview.h"
#include "common/util/error.h"
#include "kernels/motion/consensus/gridprojection.h"

#define SAMPLES 56
/* Two views must differ by 10 degrees to triangulate a point. That is possible only within six
 * times the cameras' spread. */
#define COS_LEAST_ANGLE 0.985f
#define REACH 6
#define PREFERRED_VOXELS 8e6
#define LEAST_VOXEL_PX 3

static gdouble
position (const GstDepthCamera *camera, gint axis)
{
  return camera->geometry.world_from_camera[4 * axis + 3];
}

static guint
count_views (const DkGridProjection *projections, guint n, DkIndex at)
{
  DkVec3 first = dk_vec3 (0, 0, 0);
  gboolean differ = FALSE;
  guint count = 0;

  for (const DkGridProjection *projection = projections; projection < projections + n;
       projection++) {
    DkVec3 point = dk_projection_locate (projection, (gfloat) at.x, (gfloat) at.y, (gfloat) at.z);
    DkFootprint footprint;

    if (dk_projection_footprint (projection, point, &footprint)) {
      DkVec3 direction = dk_normalize (dk_rotate (&projection->world_from_camera, point));

      first = count++ ? first : direction;
      differ |= fabsf (dk_dot (first, direction)) < COS_LEAST_ANGLE;
    }
  }
  return differ ? count : 0;
}

static const guint32 lattice[3] = { SAMPLES, SAMPLES, SAMPLES };

/* Lays a @grid of samples over @range, and returns its projection into each camera. */
static DkGridProjection *
look_at_samples (const GstDepthRig *rig, const GstDepthVector *range, DkGrid *grid)
{
  DkGridProjection *projections = g_new0 (DkGridProjection, rig->n_cameras);

  for (gint i = 0; i < 3; i++) {
    grid->min[i] = range->v[i];
    grid->voxel_size[i] = (range->v[i + 3] - range->v[i]) / SAMPLES;
    grid->size[i] = SAMPLES;
  }
  for (guint i = 0; i < rig->n_cameras; i++)
    dk_projection_init (&projections[i], &(DkView){ .camera = &rig->cameras[i].geometry }, grid);
  return projections;
}

/* Narrows @range to the samples that are seen by at least three cameras and by two thirds of all
 * cameras. If there are none, it keeps the samples that the most cameras see. */
static gboolean
narrow (const GstDepthRig *rig, GstDepthVector *range)
{
  DkGrid grid;
  g_autofree DkGridProjection *projections = look_at_samples (rig, range, &grid);
  guint wanted = MAX (3, DK_DIV_UP (2 * rig->n_cameras, 3)), best = 2,
        low[3] = { SAMPLES, SAMPLES, SAMPLES }, high[3] = {};

  for (guint i = 0; i < SAMPLES * SAMPLES * SAMPLES; i++) {
    DkIndex at = dk_unravel (i, lattice);
    guint index[3] = { at.x, at.y, at.z },
          count = MIN (count_views (projections, rig->n_cameras, at), wanted);

    for (gint axis = 0; axis < 3 && count >= best; axis++) {
      low[axis] = count > best ? index[axis] : MIN (low[axis], index[axis]);
      high[axis] = count > best ? index[axis] : MAX (high[axis], index[axis]);
    }
    best = MAX (best, count);
  }
  for (gint i = 0; i < 3 && low[0] < SAMPLES; i++) {
    range->v[i] = grid.min[i] + (low[i] - 0.5) * grid.voxel_size[i];
    range->v[i + 3] = grid.min[i] + (high[i] + 1.5) * grid.voxel_size[i];
  }
  return low[0] < SAMPLES;
}

gboolean
gst_depth_range_is_seen (const GstDepthRig *rig, GstDepthVector range)
{
  const guint n = SAMPLES * SAMPLES * SAMPLES, stride = 30011;
  DkGrid grid;
  g_autofree DkGridProjection *projections = look_at_samples (rig, &range, &grid);

  /* A prime stride visits every sample, and spreads the early ones over the whole range. */
  for (guint i = 0, sample = 0; i < n; i++, sample = (sample + stride) % n)
    if (count_views (projections, rig->n_cameras, dk_unravel (sample, lattice)) > 0)
      return TRUE;
  return FALSE;
}

/* Rounds to a multiple of 10^@exponent, in such a way that the result prints with few digits. */
static gdouble
round_to (gdouble value, gdouble exponent, gdouble (*direction) (gdouble))
{
  gdouble power = pow (10, fabs (exponent));

  return exponent < 0 ? direction (value * power) / power : direction (value / power) * power;
}

gboolean
gst_depth_common_range (const GstDepthRig *rig, GstDepthVector *range, GError **error)
{
  gdouble spread = 0;

  for (guint i = 0; i < rig->n_cameras; i++)
    for (guint j = 0; j < i; j++)
      for (gint axis = 0; axis < 3; axis++)
        spread = MAX (spread,
                      fabs (position (&rig->cameras[i], axis) - position (&rig->cameras[j], axis)));

  /* Narrow views may cross between the samples of a wide search, so smaller boxes are tried too. */
  for (gint closer = 1; closer <= 4 && spread > 0; closer *= 2) {
    range->n = 6;
    for (gint i = 0; i < 6; i++)
      range->v[i] = position (&rig->cameras[0], i % 3) + (i < 3 ? -REACH : REACH) * spread / closer;
    if (!narrow (rig, range))
      continue;
    narrow (rig, range);

    gdouble exponent = floor (log10 (spread)) - 1;
    for (gint i = 0; i < 6; i++)
      range->v[i] = round_to (range->v[i], exponent, i < 3 ? floor : ceil);
    return TRUE;
  }
  range->n = 0;
  return gst_depth_fail_setting (
      error, "range is not set, and no two cameras see the same place from different "
             "directions. Poses are camera-to-world, with z forward");
}

gdouble
gst_depth_suitable_voxel_size (const GstDepthRig *rig, const GstDepthVector *range)
{
  const gdouble *r = range->v;
  gdouble size = cbrt ((r[3] - r[0]) * (r[4] - r[1]) * (r[5] - r[2]) / PREFERRED_VOXELS),
          pixel_m = 0;

  for (const GstDepthCamera *camera = rig->cameras; camera < rig->cameras + rig->n_cameras;
       camera++)
    pixel_m += hypot (hypot (position (camera, 0) - (r[0] + r[3]) / 2,
                             position (camera, 1) - (r[1] + r[4]) / 2),
                      position (camera, 2) - (r[2] + r[5]) / 2) /
               camera->geometry.lens.fx / rig->n_cameras;
  size =
      MIN (MAX (size, LEAST_VOXEL_PX * pixel_m), MIN (r[3] - r[0], MIN (r[4] - r[1], r[5] - r[2])));
  return round_to (size, floor (log10 (size)) - 1, ceil);
}
