/* Implements cudavoxelize's modes: what each needs, and which arrays it makes. */
#pragma once

#include "common/runtime/job.h"
#include "kernels/voxelize/voxelize.h"

typedef enum {
  GST_DEPTH_VOXELS_CENTROID,
  GST_DEPTH_VOXELS_FIRST,
  GST_DEPTH_VOXELS_HARD,
  GST_DEPTH_VOXELS_PILLARS,
  GST_DEPTH_VOXELS_PILLAR_POINTS,
  GST_DEPTH_VOXELS_PTV3,
} GstDepthVoxelMode;

typedef enum {
  GST_DEPTH_NORMALIZE_NONE,
  GST_DEPTH_NORMALIZE_THRESHOLD,
  GST_DEPTH_NORMALIZE_MIN_MAX,
  GST_DEPTH_NORMALIZE_Z_SCORE,
} GstDepthNormalize;

constexpr gint GST_DEPTH_USUAL_MAX_POINTS = 32;
constexpr gdouble GST_DEPTH_USUAL_MAX_INTENSITY = 255;

/* These are the fields of the element's properties. */
typedef struct {
  GstDepthVoxelMode mode;
  GstDepthVector voxel_size, range;
  gint max_voxels, max_points, rows;
  const gchar *features;
  DkType dtype;
  GstDepthNormalize normalize;
  gdouble intensity_threshold, intensity_min, intensity_max, epsilon;
  gdouble intensity_mean, intensity_std, center_z; /* NaN while they are unset */
  gboolean source_points;

  DkGrid grid; /* derived from voxel_size and range */
} GstDepthVoxelSettings;

static inline GstDepthFrameKind
gst_depth_voxel_mode_kind (GstDepthVoxelMode mode)
{
  return mode <= GST_DEPTH_VOXELS_FIRST ? GST_DEPTH_POINTS : GST_DEPTH_TENSORS;
}

static inline gboolean
gst_depth_voxel_mode_has_max_points (GstDepthVoxelMode mode)
{
  return mode == GST_DEPTH_VOXELS_HARD || mode == GST_DEPTH_VOXELS_PILLARS;
}

static inline gdouble
gst_depth_voxel_shortest_side_m (const GstDepthVoxelSettings *settings)
{
  const gdouble *sides = settings->grid.voxel_size;

  return MIN (sides[0], MIN (sides[1], sides[2]));
}

gboolean gst_depth_voxels_make (const GstDepthVoxelSettings *settings, DkVoxelize *state,
                                GstDepthJob *job, GstDepthInFlight *in_flight,
                                const GstDepthFrame *cloud, GError **error);
