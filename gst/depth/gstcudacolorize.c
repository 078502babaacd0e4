/**
 * SECTION:element-cudacolorize
 *
 * Gives the points of a depth camera or a lidar the colours that a camera sees them in. What that
 * camera can't see gets alpha 0.
 *
 * |[
 * gst-launch-1.0 cudacolorize name=c ! pointcloudenc ! filesink location=room.ply \
 *     depthtestsrc num-buffers=1 ! cudadeproject ! c.points \
 *     depthtestsrc num-buffers=1 output=picture ! video/x-raw,format=RGBA ! c.color
 * ]|
 */
#include "common/base/aggregator.h"
#include "common/runtime/derivedcloud.h"
#include "gst/elements.h"
#include "kernels/depth/colorize.h"

G_DECLARE_FINAL_TYPE (GstCudaColorize, gst_cuda_colorize, GST, CUDA_COLORIZE, GstDepthAggregator)

struct _GstCudaColorize {
  GstDepthAggregator parent;
  GstDepthCalibration calibration;
  DkColorize state;
};

G_DEFINE_TYPE (GstCudaColorize, gst_cuda_colorize, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudacolorize, "cudacolorize", GST_RANK_NONE,
                             gst_cuda_colorize_get_type ())

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  return gst_depth_calibration_configure (&GST_CUDA_COLORIZE (base)->calibration, error);
}

static void
paint (GstCudaColorize *self, DkStream *stream, const GstDepthFrame *cloud,
       const DkPicture *picture, guint32 *colors)
{
  const GstDepthCamera *depth_camera = gst_depth_cloud_camera (cloud);
  DkCamera nearby = depth_camera ? depth_camera->geometry : (DkCamera){};
  gdouble pose[16];

  gst_depth_calibration_pose_beside (&self->calibration, depth_camera, pose);
  gst_depth_pose_rebase (pose, cloud->origin);
  gst_depth_pose_invert (pose, pose);
  gst_depth_pose_rebase (nearby.world_from_camera, cloud->origin);
  DkColorizeParams params = {
    .picture = *picture,
    .lens = &self->calibration.current->cameras->geometry.lens,
    .camera_from_points = pose,
    /* A cloud with a "count" array holds voxels, which lie farther apart than the camera's
     * pixels. */
    .depth_camera = depth_camera && !gst_depth_frame_find (cloud, "count") ? &nearby : nullptr,
    .positions = gst_depth_cloud_positions (cloud),
    .points = gst_depth_cloud_rows (cloud),
  };
  params.colors = colors;
  DK_CALL (colorize, stream, &self->state, &params);
}

static gboolean
process (GstDepthAggregator *base, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
         GError **error)
{
  static const gchar *const replaced[] = { "color", nullptr };
  GstCudaColorize *self = GST_CUDA_COLORIZE (base);
  GstDepthAggregatorPad *points = pads[0], *color = pads[1];
  g_auto (GstDepthFrame) in;
  DkPicture picture;

  if (!gst_depth_job_read_frame (job, &points->port, points->buffer, &in, error))
    return gst_depth_fail_in (error, "points: ");
  gst_depth_calibration_default_to_color (&self->calibration, gst_depth_cloud_camera (&in));
  if (color->buffer &&
      (!gst_depth_calibration_get (&self->calibration, color->port.caps, color->buffer, error) ||
       !gst_depth_job_read_picture (job, &color->port, color->buffer, &picture, error)))
    return gst_depth_fail_in (error, "color: ");

  g_auto (GstDepthFrame) out;
  gst_depth_cloud_derive (&out, &in, TRUE, replaced);
  GstDepthArray *colors = gst_depth_cloud_add (&out, "color", DK_U8, 4);
  if (!gst_depth_cloud_pass_on (job, &out, &in, replaced, error))
    return FALSE;
  if (color->buffer)
    paint (self, job->stream, &in, &picture, colors->data);
  else
    dk_fill (job->stream, colors->data, 0, gst_depth_array_bytes (colors));
  return TRUE;
}

static void
stop (GstDepthAggregator *base)
{
  dk_colorize_clear (&GST_CUDA_COLORIZE (base)->state);
  gst_depth_calibration_clear (&GST_CUDA_COLORIZE (base)->calibration);
}

static void
gst_cuda_colorize_class_init (GstCudaColorizeClass *klass)
{
  gst_depth_element_class_describe (klass, "Colour for points", "Filter/Converter",
                                    "Colours a point cloud from a calibrated camera's video",
                                    nullptr, nullptr);
  gst_depth_element_class_add_pad (klass, "points", GST_DEPTH_POINTS_CAPS,
                                   GST_TYPE_DEPTH_AGGREGATOR_PAD);
  gst_depth_element_class_add_pad (klass, "color", GST_DEPTH_COLOR_CAPS,
                                   GST_TYPE_DEPTH_AGGREGATOR_PAD);
  gst_depth_element_class_add_pad (klass, "src", GST_DEPTH_POINTS_CAPS, GST_TYPE_AGGREGATOR_PAD);
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaColorize, calibration));
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_colorize_init (GstCudaColorize *self)
{
  self->calibration.default_index = -1;
  gst_depth_aggregator_add_pair (&self->parent, "points", "color");
}
