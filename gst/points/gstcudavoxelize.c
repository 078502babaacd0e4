/**
 * SECTION:element-cudavoxelize
 *
 * Groups a cloud's points by voxel: to downsample the cloud, or to make the input of a detection
 * network. The same points always give the same bytes.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=1 ! cudadeproject ! \
 *     cudavoxelize voxel-size=0.02 ! pointcloudenc ! filesink location=room.ply
 * ]|
 */
#include "common/base/transform.h"
#include "common/frame/cloud.h"
#include "common/frame/grid.h"
#include "gst/elements.h"
#include "plausibility.h"
#include "voxellimits.h"

G_DECLARE_FINAL_TYPE (GstCudaVoxelize, gst_cuda_voxelize, GST, CUDA_VOXELIZE, GstDepthTransform)

struct _GstCudaVoxelize {
  GstDepthTransform parent;
  GstDepthVoxelSettings settings;
  DkVoxelize state;
  GstDepthPlausibility plausibility;
};

G_DEFINE_TYPE (GstCudaVoxelize, gst_cuda_voxelize, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudavoxelize, "cudavoxelize", GST_RANK_NONE,
                             gst_cuda_voxelize_get_type ())

static const GEnumValue modes[] = {
  { GST_DEPTH_VOXELS_CENTROID, "A cloud: the mean of each voxel's points", "centroid" },
  { GST_DEPTH_VOXELS_FIRST, "A cloud: each voxel's first point", "first" },
  { GST_DEPTH_VOXELS_HARD, "Each voxel's first points, as spconv and mmcv give them", "hard" },
  { GST_DEPTH_VOXELS_PILLARS, "The same with PointPillars' ten features", "pillars" },
  { GST_DEPTH_VOXELS_PILLAR_POINTS, "Eighteen features and a pillar for each point",
    "pillar-points" },
  { GST_DEPTH_VOXELS_PTV3, "Voxels in z-order, for Point Transformer v3", "ptv3" },
  {},
};

static const GEnumValue dtypes[] = {
  { DK_F32, "32-bit floats", "f32" },
  { DK_F16, "16-bit floats", "f16" },
  {},
};

static const GEnumValue normalizations[] = {
  { GST_DEPTH_NORMALIZE_NONE, "As it is", "none" },
  { GST_DEPTH_NORMALIZE_THRESHOLD, "clamp (i, 0, threshold) / threshold", "threshold" },
  { GST_DEPTH_NORMALIZE_MIN_MAX, "clamp ((i - min) / (max - min), 0, 1)", "min-max" },
  { GST_DEPTH_NORMALIZE_Z_SCORE, "(i - mean) / std", "z-score" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstDepthVoxelSettings, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (ENUM, mode, "mode", "What to make of a voxel", .values = modes),
  PROPERTY (VECTOR, voxel_size, "voxel-size", "A voxel's side, or its sides x,y,z, in metres",
            .lengths = { 1, 3 }, .initial_text = "0.05"),
  PROPERTY (VECTOR, range, "range",
            "Keep only xmin,ymin,zmin,xmax,ymax,zmax, in metres. The modes for networks need it",
            .lengths = { 6 }),
  PROPERTY (INT, max_voxels, "max-voxels",
            "Drop the points that would open more voxels than this (0: no limit)", 0, G_MAXINT, 0),
  PROPERTY (INT, max_points, "max-points", "Points that a voxel keeps, for hard and pillars", 1,
            DK_MAX_VOXEL_POINTS, GST_DEPTH_USUAL_MAX_POINTS),
  PROPERTY (
      INT, rows, "rows",
      "Pad a network's input to so many voxels, or for pillar-points to so many points of the "
      "range (0: no padding)",
      0, DK_MAX_ROWS, 0),
  PROPERTY (STRING, features, "features",
            "For hard, the comma-separated arrays that describe a point (default: position, and "
            "intensity if there is one)",
            .initial_text = nullptr),
  PROPERTY (ENUM, dtype, "dtype", "The type of the features of pillars", .values = dtypes,
            .initial = DK_F32),
  PROPERTY (ENUM, normalize, "normalize", "How pillar-points treats the intensity i",
            .values = normalizations),
  PROPERTY (DOUBLE, intensity_threshold, "intensity-threshold",
            "The intensity that normalize=threshold makes 1", 0, G_MAXFLOAT,
            GST_DEPTH_USUAL_MAX_INTENSITY),
  PROPERTY (DOUBLE, intensity_min, "intensity-min", "The intensity that normalize=min-max makes 0",
            -G_MAXFLOAT, G_MAXFLOAT, 0),
  PROPERTY (DOUBLE, intensity_max, "intensity-max", "The intensity that normalize=min-max makes 1",
            -G_MAXFLOAT, G_MAXFLOAT, GST_DEPTH_USUAL_MAX_INTENSITY),
  PROPERTY (
      OPTIONAL, intensity_mean, "intensity-mean",
      "The intensity that normalize=z-score takes off; unless set, each frame's mean, or 0 if "
      "intensity-std is set",
      -G_MAXFLOAT, G_MAXFLOAT),
  PROPERTY (OPTIONAL, intensity_std, "intensity-std",
            "The intensity that normalize=z-score divides by; unless set, each frame's standard "
            "deviation, or 1 if intensity-mean is set",
            0, G_MAXFLOAT),
  PROPERTY (DOUBLE, epsilon, "epsilon", "The least that normalize divides by", 1e-30, G_MAXFLOAT,
            1e-6),
  PROPERTY (
      OPTIONAL, center_z, "center-z",
      "The height that pillar-points measures from, in metres; unless set, the middle of the range",
      -G_MAXFLOAT, G_MAXFLOAT),
  PROPERTY (BOOLEAN, source_points, "source-points", "For ptv3, also put out the kept points",
            .initial = FALSE),
  {},
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstDepthVoxelSettings *s = &GST_CUDA_VOXELIZE (base)->settings;
  const gchar *mode = modes[s->mode].value_nick;

  gst_depth_plausibility_settings_changed (&GST_CUDA_VOXELIZE (base)->plausibility);
  if (gst_depth_voxel_mode_kind (s->mode) == GST_DEPTH_TENSORS && s->range.n == 0)
    return gst_depth_fail_setting (
        error, "mode=%s needs a range: the one that the network was trained with", mode);
  if (s->dtype == DK_F16 && s->mode != GST_DEPTH_VOXELS_PILLARS)
    return gst_depth_fail_setting (error, "dtype=f16 is for mode=pillars, not mode=%s", mode);
  if (s->normalize == GST_DEPTH_NORMALIZE_THRESHOLD && s->intensity_threshold == 0)
    return gst_depth_fail_setting (error,
                                   "normalize=threshold needs an intensity-threshold above 0");
  if (s->normalize == GST_DEPTH_NORMALIZE_MIN_MAX && s->intensity_min >= s->intensity_max)
    return gst_depth_fail_setting (
        error, "normalize=min-max needs intensity-min (%g) to be below intensity-max (%g)",
        s->intensity_min, s->intensity_max);
  if (!gst_depth_grid_init (&s->grid, &s->range, &s->voxel_size, error))
    return FALSE;
  if (s->mode == GST_DEPTH_VOXELS_PILLAR_POINTS &&
      (gdouble) s->grid.size[0] * s->grid.size[1] > DK_MAX_ROWS)
    return gst_depth_fail_setting (
        error, "the grid is too large: mode=%s can have at most %u pillars", mode, DK_MAX_ROWS);
  for (gint i = 0; i < 3 && s->mode == GST_DEPTH_VOXELS_PTV3; i++)
    if (dk_ptv3_cells (s->range.v[i], s->range.v[i + 3], s->grid.voxel_size[i]) >
        1 << DK_PTV3_AXIS_BITS)
      return gst_depth_fail_setting (
          error, "the grid is too large: mode=%s can have at most %d voxels along %c", mode,
          1 << DK_PTV3_AXIS_BITS, "xyz"[i]);
  return TRUE;
}

static gboolean
output_caps (GstDepthTransform *base, const GstStructure *input, GstStructure *output)
{
  GstDepthFrameKind kind = gst_depth_voxel_mode_kind (GST_CUDA_VOXELIZE (base)->settings.mode);

  return gst_structure_has_name (output, gst_depth_frame_kind_media_type (kind));
}

static void
check_settings (GstCudaVoxelize *self, GstDepthJob *job, const GstDepthFrame *cloud)
{
  const GstDepthVoxelSettings *s = &self->settings;
  g_autoptr (GString) complaint = g_string_new ("No point is in");

  gst_depth_voxel_settings_warn_of_unused (s, modes[s->mode].value_nick,
                                           &self->parent.driver.context.in_flight);
  if (s->range.n > 0)
    gst_depth_append_setting (complaint, "range", s->range.v, s->range.n);
  GstDepthExpectation expected = { .length_name = "voxel-size",
                                   .length_m = gst_depth_voxel_shortest_side_m (s),
                                   .complaint = s->range.n > 0 ? complaint->str : nullptr,
                                   .results = gst_depth_cloud_positions (cloud),
                                   .result_rows = gst_depth_cloud_rows (cloud),
                                   .range = &s->range };
  gst_depth_plausibility_check (&self->plausibility, job, cloud, &expected);
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaVoxelize *self = GST_CUDA_VOXELIZE (base);
  g_auto (GstDepthFrame) cloud;

  if (!gst_depth_job_read_frame (job, &base->port, input, &cloud, error) ||
      !gst_depth_voxels_make (&self->settings, &self->state, job, &base->driver.context.in_flight,
                              &cloud, error))
    return FALSE;
  gst_depth_voxel_limits_watch (&self->settings, job);
  if (gst_depth_plausibility_is_due (&self->plausibility))
    check_settings (self, job, &cloud);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  dk_voxelize_clear (&GST_CUDA_VOXELIZE (base)->state);
  gst_depth_plausibility_clear (&GST_CUDA_VOXELIZE (base)->plausibility);
}

static void
gst_cuda_voxelize_class_init (GstCudaVoxelizeClass *klass)
{
  gst_depth_element_class_describe (klass, "Points to voxels", "Filter/Converter",
                                    "Thins a point cloud, or makes a network's input of it",
                                    GST_DEPTH_POINTS_CAPS,
                                    GST_DEPTH_POINTS_CAPS "; " GST_DEPTH_TENSORS_CAPS);
  gst_depth_properties_install (klass, properties, G_STRUCT_OFFSET (GstCudaVoxelize, settings));
  klass->parent_class.configure = configure;
  klass->parent_class.output_caps = output_caps;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_voxelize_init (GstCudaVoxelize *self)
{
}
