/**
 * SECTION:element-cudadepthfilter
 *
 * Cleans depth video. Every step is off until it is asked for.
 *
 * |[
 * gst-launch-1.0 depthtestsrc noise=8 num-buffers=1 ! \
 *     cudadepthfilter decimation=2 flying-pixels=true spatial=true ! cudadeproject ! \
 *     pointcloudenc ! filesink location=room.ply
 * ]|
 */
#include "common/base/transform.h"
#include "gst/elements.h"
#include "kernels/depth/depthfilter.h"

G_DECLARE_FINAL_TYPE (GstCudaDepthFilter, gst_cuda_depth_filter, GST, CUDA_DEPTH_FILTER,
                      GstDepthTransform)

struct _GstCudaDepthFilter {
  GstDepthTransform parent;
  GstDepthCalibration calibration;
  GstDepthCamera announced;
  DkDepthFilterParams params, last_params;
  DkDepthFilter state;
};

G_DEFINE_TYPE (GstCudaDepthFilter, gst_cuda_depth_filter, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudadepthfilter, "cudadepthfilter", GST_RANK_NONE,
                             gst_cuda_depth_filter_get_type ())

static const GEnumValue persistences[] = {
  { DK_PERSISTENCE (1, 0), "Never", "off" },
  { DK_PERSISTENCE (8, 8), "If valid in all of the last 8 frames", "8-of-8" },
  { DK_PERSISTENCE (2, 3), "If valid in 2 of the last 3", "2-of-3" },
  { DK_PERSISTENCE (2, 4), "If valid in 2 of the last 4", "2-of-4" },
  { DK_PERSISTENCE (2, 8), "If valid in 2 of the last 8", "2-of-8" },
  { DK_PERSISTENCE (1, 2), "If valid in 1 of the last 2", "1-of-2" },
  { DK_PERSISTENCE (1, 5), "If valid in 1 of the last 5", "1-of-5" },
  { DK_PERSISTENCE (1, 8), "If valid in 1 of the last 8", "1-of-8" },
  { DK_PERSISTENCE (0, 0), "However long ago", "always" },
  {},
};

static const GEnumValue hole_fillings[] = {
  { DK_HOLES_NONE, "Leave them", "none" },
  { DK_HOLES_LEFT, "With the depth to their left", "left" },
  { DK_HOLES_FARTHEST, "With the farther of the depths to their left and right", "farthest" },
  { DK_HOLES_NEAREST, "With the nearer of those", "nearest" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, DkDepthFilterParams, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (INT, decimation, "decimation",
            "Make one pixel of each block with sides of so many pixels", 1, DK_MAX_DECIMATION, 1),
  PROPERTY (BOOLEAN, flying_pixels, "flying-pixels",
            "Remove pixels that hang between a near and a far surface", .initial = FALSE),
  PROPERTY (INT, speckle_size, "speckle-size", "Remove separate patches of up to so many pixels", 0,
            G_MAXINT, 0),
  PROPERTY (DOUBLE, edge_ratio, "edge-ratio",
            "For flying-pixels and speckle-size, the share of their depth by which neighbouring "
            "pixels of one surface may differ",
            0, 1, 0.03),
  PROPERTY (BOOLEAN, spatial, "spatial", "Smooth each picture, but not across edges",
            .initial = FALSE),
  PROPERTY (DOUBLE, spatial_alpha, "spatial-alpha",
            "A pixel's own weight in spatial smoothing: 1 doesn't smooth", 0.1, 1, 0.5),
  PROPERTY (DOUBLE, spatial_delta, "spatial-delta",
            "Neighbours that differ by so many steps of depth-scale have an edge between them", 0,
            65535, 20),
  PROPERTY (INT, spatial_passes, "spatial-passes", "How many times to smooth", 1, 5, 2),
  PROPERTY (BOOLEAN, temporal, "temporal", "Smooth each pixel over time", .initial = FALSE),
  PROPERTY (DOUBLE, temporal_alpha, "temporal-alpha",
            "The new frame's weight in temporal smoothing: 1 doesn't smooth", 0, 1, 0.4),
  PROPERTY (DOUBLE, temporal_delta, "temporal-delta",
            "A change of so many steps of depth-scale is motion, and isn't smoothed", 0, 65535, 20),
  PROPERTY (ENUM, persistence, "persistence", "With temporal, when a hole keeps its last depth",
            .values = persistences, .initial = DK_PERSISTENCE (2, 4)),
  PROPERTY (ENUM, holes, "holes", "How to fill the holes that are left", .values = hole_fillings),
  {},
};

static void
reset (GstDepthTransform *base)
{
  GST_CUDA_DEPTH_FILTER (base)->state.width = 0;
}

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstCudaDepthFilter *self = GST_CUDA_DEPTH_FILTER (base);

  if (!gst_depth_calibration_configure (&self->calibration, error))
    return FALSE;
  gst_depth_rig_file_warn (&self->calibration.file, self, !self->calibration.which);
  return TRUE;
}

/* Returns the output's camera. With no calibration it returns null with no error, since the filter
 * itself needs none. */
static const GstDepthCamera *
find_camera (GstCudaDepthFilter *self, GstCaps *caps, GstBuffer *input, GstDepthCamera *camera,
             GError **error)
{
  const GstDepthCamera *full =
      gst_depth_calibration_is_given (&self->calibration, caps)
          ? gst_depth_calibration_get (&self->calibration, input ? self->parent.port.pad : nullptr,
                                       caps, input, error)
          : nullptr;
  gint factor = self->params.decimation;

  if (!full)
    return nullptr;
  *camera = *full;
  if (factor > 1)
    dk_lens_resample (&camera->geometry.lens, 0, 0, factor, factor);
  gst_depth_camera_set_size (camera, MAX (full->geometry.lens.width / factor, 1),
                             MAX (full->geometry.lens.height / factor, 1));
  return camera;
}

/* Returns the depth scale of a stream that has no calibration. */
static gdouble
depth_scale_of (GstCudaDepthFilter *self, const GstStructure *input)
{
  gdouble stated = GST_DEPTH_DEFAULT_DEPTH_SCALE_M;

  gst_structure_get_double (input, GST_DEPTH_CAPS_FIELD_SCALE, &stated);
  return isnan (self->calibration.depth_scale_m) ? stated : self->calibration.depth_scale_m;
}

/* Errors in the calibration are ignored here, and are reported with the first frame. */
static gboolean
output_caps (GstDepthTransform *base, const GstStructure *input, GstStructure *output)
{
  GstCudaDepthFilter *self = GST_CUDA_DEPTH_FILTER (base);
  g_autoptr (GstCaps) caps = gst_caps_new_full (gst_structure_copy (input), nullptr);
  GstDepthDecimation full = gst_depth_decimation_from_caps (input);
  GstDepthCamera camera;

  full.factor = (gint) MIN ((gint64) full.factor * self->params.decimation, G_MAXINT);
  gst_structure_set (output, "width", G_TYPE_INT, MAX (full.width / full.factor, 1), "height",
                     G_TYPE_INT, MAX (full.height / full.factor, 1), nullptr);
  if (full.factor > 1)
    gst_structure_set (output, GST_DEPTH_CAPS_FIELD_DECIMATION, G_TYPE_INT, full.factor,
                       GST_DEPTH_CAPS_FIELD_FULL_WIDTH, G_TYPE_INT, full.width,
                       GST_DEPTH_CAPS_FIELD_FULL_HEIGHT, G_TYPE_INT, full.height, nullptr);
  if (find_camera (self, caps, nullptr, &camera, nullptr))
    gst_depth_camera_to_caps (&camera, &self->announced, output);
  else if (depth_scale_of (self, input) != GST_DEPTH_DEFAULT_DEPTH_SCALE_M)
    gst_structure_set (output, GST_DEPTH_CAPS_FIELD_SCALE, G_TYPE_DOUBLE,
                       depth_scale_of (self, input), nullptr);
  return gst_structure_has_name (output, gst_structure_get_name (input));
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaDepthFilter *self = GST_CUDA_DEPTH_FILTER (base);
  DkDepthFilterParams *params = &self->params, *last = &self->last_params;
  GstDepthCamera decimated;
  const GstDepthCamera *camera = find_camera (self, base->port.caps, input, &decimated, error);

  if (*error || !gst_depth_job_read_depth (job, &base->port, input, &params->in, error))
    return FALSE;
  if (MIN (params->in.width, params->in.height) < (guint) params->decimation)
    return gst_depth_fail_setting (error, "decimation=%d leaves nothing of frames of %ux%u",
                                   params->decimation, params->in.width, params->in.height);
  params->depth_scale_m = camera
                              ? camera->depth_scale_m
                              : depth_scale_of (self, gst_caps_get_structure (base->port.caps, 0));
  if (!gst_depth_scale_validate (params->depth_scale_m, error) ||
      !gst_depth_job_write_image (job, &params->out, error))
    return FALSE;

  if (camera)
    gst_depth_job_set_pose (job, self->calibration.current->cameras->geometry.world_from_camera);
  if (params->temporal != last->temporal || params->in.bits != last->in.bits ||
      params->depth_scale_m != last->depth_scale_m)
    reset (base);
  *last = *params;
  DK_CALL (filter_depth, job->stream, &self->state, params);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  GstCudaDepthFilter *self = GST_CUDA_DEPTH_FILTER (base);

  dk_depth_filter_clear (&self->state);
  gst_depth_calibration_clear (&self->calibration);
  gst_depth_camera_init (&self->announced);
}

static void
gst_cuda_depth_filter_class_init (GstCudaDepthFilterClass *klass)
{
  gst_depth_element_class_describe (klass, "Depth filter", "Filter/Effect/Video",
                                    "Decimates, smooths and cleans depth video",
                                    GST_DEPTH_DEPTH_CAPS, GST_DEPTH_DEPTH_CAPS);
  gst_depth_properties_install (klass, properties, G_STRUCT_OFFSET (GstCudaDepthFilter, params));
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaDepthFilter, calibration));
  klass->parent_class.configure = configure;
  klass->parent_class.output_caps = output_caps;
  klass->parent_class.process = process;
  klass->parent_class.reset = reset;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_depth_filter_init (GstCudaDepthFilter *self)
{
  self->calibration.prefers_depth = TRUE;
}
