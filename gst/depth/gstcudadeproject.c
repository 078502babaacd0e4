/**
 * SECTION:element-cudadeproject
 *
 * Turns depth video into point clouds, in the frame of the camera's pose.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=1 ! cudadeproject max-depth=5 ! pointcloudenc ! \
 *     filesink location=room.ply
 * ]|
 */
#include "common/base/transform.h"
#include "gst/elements.h"
#include "kernels/depth/deproject.h"
#include "kernels/depth/depthrange.h"

G_DECLARE_FINAL_TYPE (GstCudaDeproject, gst_cuda_deproject, GST, CUDA_DEPROJECT, GstDepthTransform)

struct _GstCudaDeproject {
  GstDepthTransform parent;
  GstDepthCalibration calibration;
  gdouble min_depth_m, max_depth_m;
  gboolean organized;

  gboolean has_checked_limits, has_warned_of_scale; /* since the start */
  DkScratch range;
  DkDeproject state;
};

G_DEFINE_TYPE (GstCudaDeproject, gst_cuda_deproject, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudadeproject, "cudadeproject", GST_RANK_NONE,
                             gst_cuda_deproject_get_type ())

/* A max-depth above this that no 16-bit depth can reach is taken to be in millimetres. */
constexpr gdouble LEAST_MILLIMETRES = 200;

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaDeproject, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (DOUBLE, min_depth_m, "min-depth", "Nearer pixels are holes, in metres", 0, G_MAXDOUBLE,
            0),
  PROPERTY (DOUBLE, max_depth_m, "max-depth", "Farther pixels are holes, in metres (0: no limit)",
            0, G_MAXDOUBLE, 0),
  PROPERTY (BOOLEAN, organized, "organized",
            "A point for each pixel, with NaN for holes; or else the valid ones only",
            .initial = TRUE),
  {},
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstCudaDeproject *self = GST_CUDA_DEPROJECT (base);

  if (self->max_depth_m > 0 && self->min_depth_m > self->max_depth_m)
    return gst_depth_fail_setting (error, "min-depth (%g) is beyond max-depth (%g)",
                                   self->min_depth_m, self->max_depth_m);
  if (!gst_depth_calibration_configure (&self->calibration, error))
    return FALSE;
  gst_depth_rig_file_warn (&self->calibration.file, self, !self->calibration.which);
  return TRUE;
}

/* Looks at the first picture that has any depth, and says so if the limits leave nothing of it, or
 * can't be metres. That takes one wait for the device. */
static gboolean
check_limits (GstCudaDeproject *self, DkStream *stream, const DkDeprojectParams *params,
              GError **error)
{
  gdouble unit_m = dk_depth_unit_m (&params->depth, params->depth_scale_m);
  gdouble reach_m = params->depth.bits == 32 ? INFINITY : G_MAXUINT16 * unit_m;
  DkDepthRange range = {};

  if (self->min_depth_m > reach_m)
    return gst_depth_fail_setting (error,
                                   "min-depth=%g and max-depth=%g leave no point: they are in "
                                   "metres, and with depth-scale=%g no depth exceeds %.4g m",
                                   self->min_depth_m, self->max_depth_m, unit_m, reach_m);

  DkDepthRange *on_device = dk_scratch (stream, &self->range, sizeof range);
  DK_CALL (depth_range, stream, &params->depth, (gfloat) (params->min_depth_m / unit_m),
           (gfloat) (params->max_depth_m / unit_m), on_device);
  dk_copy (stream, &range, on_device, sizeof range);
  if (!dk_stream_sync (stream) || range.greatest == 0)
    return TRUE;

  gfloat depths[2];
  memcpy (depths, (guint32[]){ ~range.least_inverted, range.greatest }, sizeof depths);
  self->has_checked_limits = TRUE;
  if (range.n_within == 0 || self->max_depth_m > MAX (reach_m, LEAST_MILLIMETRES))
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS,
                         ("min-depth=%g and max-depth=%g are in metres, and %s of the first frame, "
                          "whose depths are from %.4g to %.4g m",
                          self->min_depth_m, self->max_depth_m,
                          range.n_within ? "cut nothing off the far end" : "leave no point",
                          depths[0] * unit_m, depths[1] * unit_m),
                         (nullptr));
  return TRUE;
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaDeproject *self = GST_CUDA_DEPROJECT (base);
  const GstDepthCamera *camera =
      gst_depth_calibration_get (&self->calibration, base->port.pad, base->port.caps, input, error);
  DkImage depth;

  if (self->organized)
    gst_depth_job_stream_through (job);
  if (!camera || !gst_depth_job_read_depth (job, &base->port, input, &depth, error))
    return FALSE;
  if (!self->has_warned_of_scale)
    self->has_warned_of_scale =
        gst_depth_warn_of_scale (base->port.pad, base->port.caps, self->calibration.depth_scale_m);

  g_auto (GstDepthFrame) cloud;
  gst_depth_frame_init (&cloud, GST_DEPTH_POINTS, self->calibration.current);
  DkCamera nearby = camera->geometry;
  const gdouble *pose = nearby.world_from_camera;
  gst_depth_origin_near ((gdouble[]){ pose[3], pose[7], pose[11] }, cloud.origin);
  gst_depth_pose_rebase (nearby.world_from_camera, cloud.origin);
  cloud.width = self->organized ? depth.width : 0;
  cloud.height = self->organized ? depth.height : 0;
  gint counter =
      self->organized ? GST_DEPTH_UNCOUNTED : gst_depth_frame_add_counter (&cloud, "points");
  GstDepthArray *position =
      gst_depth_frame_add (&cloud, "position", DK_F32, depth.width * depth.height, 3, counter);
  if (!gst_depth_job_write_frame (job, &cloud, error))
    return FALSE;

  DkDeprojectParams params = {
    .depth = depth,
    .camera = &nearby,
    .depth_scale_m = camera->depth_scale_m,
    .min_depth_m = self->min_depth_m,
    .max_depth_m = self->max_depth_m > 0 ? self->max_depth_m : INFINITY,
    .organized = self->organized,
    .positions = position->data,
    .counters = job->counters,
  };
  if (!self->has_checked_limits && self->min_depth_m + self->max_depth_m > 0 &&
      !check_limits (self, job->stream, &params, error))
    return FALSE;
  DK_CALL (deproject, job->stream, &self->state, &params);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  GstCudaDeproject *self = GST_CUDA_DEPROJECT (base);

  dk_deproject_clear (&self->state);
  dk_scratch_clear (&self->range);
  gst_depth_calibration_clear (&self->calibration);
  self->has_checked_limits = self->has_warned_of_scale = FALSE;
}

static void
gst_cuda_deproject_class_init (GstCudaDeprojectClass *klass)
{
  gst_depth_element_class_describe (klass, "Depth to points", "Filter/Converter/Video",
                                    "Turns depth video into point clouds", GST_DEPTH_DEPTH_CAPS,
                                    GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaDeproject, calibration));
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_deproject_init (GstCudaDeproject *self)
{
  self->calibration.prefers_depth = TRUE;
}
