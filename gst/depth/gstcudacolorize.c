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
  gboolean registered;

  GstDepthCamera camera; /* of the colour picture */
  gboolean has_warned;
  DkColorize state;
};

G_DEFINE_TYPE (GstCudaColorize, gst_cuda_colorize, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudacolorize, "cudacolorize", GST_RANK_NONE,
                             gst_cuda_colorize_get_type ())

/* Cameras that are this near each other see the same surfaces. */
constexpr gdouble SAME_PLACE_M = 1e-6;

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (
      BOOLEAN, GstCudaColorize, registered, "registered",
      "The picture is aligned with the depth that the cloud was made of, and needs no calibration",
      .initial = FALSE),
  {},
};

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaColorize *self = GST_CUDA_COLORIZE (base);

  if (!gst_depth_calibration_configure (&self->calibration, error))
    return FALSE;
  gst_depth_rig_file_warn (&self->calibration.file, self, FALSE);
  return TRUE;
}

static gboolean
fit_to_picture (GstDepthCamera *camera, guint width, guint height, GError **error)
{
  DkLens *lens = &camera->geometry.lens;
  guint factor = width / MAX (lens->width, 1);

  /* Decimation drops the rows and columns that fill no block, which a plain fit would stretch over.
   */
  if (factor > 0 && width / factor == lens->width && height / factor == lens->height) {
    dk_lens_resample (lens, 0, 0, 1.0 / factor, 1.0 / factor);
    gst_depth_camera_set_size (camera, width, height);
    return TRUE;
  }
  return gst_depth_camera_fit (camera, width, height, nullptr) ||
         gst_depth_fail_input (
             error,
             "registered=true, but the depth is %ux%u and the picture %ux%u, another aspect ratio",
             lens->width, lens->height, width, height);
}

/* Makes the colour camera the @depth_camera, for a picture that may have another size or a
 * rotation. */
static gboolean
register_camera (GstCudaColorize *self, const GstDepthCamera *depth_camera,
                 GstDepthAggregatorPad *color, GError **error)
{
  GstVideoOrientationMethod pending = gst_depth_orientation_pending (GST_PAD (color));
  gint turns = gst_depth_orientation_quarter_turns (pending);
  guint width = color->port.video.width, height = color->port.video.height;

  if (!depth_camera)
    return gst_depth_fail_setting (error,
                                   "registered=true is for the cloud of one depth camera, which "
                                   "this is not: give the colour camera's calibration instead");
  if (turns < 0)
    return gst_depth_orientation_refuse (pending, error);

  const DkLens *lens = &depth_camera->geometry.lens;
  if (turns % 2 && width != height && (width > height) == (lens->width > lens->height))
    turns = 0;
  self->camera = *depth_camera;
  if (!fit_to_picture (&self->camera, turns % 2 ? height : width, turns % 2 ? width : height,
                       error))
    return FALSE;
  gst_depth_camera_turn_back (&self->camera, turns);
  return TRUE;
}

static gboolean
find_camera (GstCudaColorize *self, const GstDepthFrame *cloud, GstDepthAggregatorPad *color,
             GError **error)
{
  const GstDepthCamera *depth_camera = gst_depth_cloud_camera (cloud);
  GstDepthCalibration *calibration = &self->calibration;
  gdouble *pose = self->camera.geometry.world_from_camera;

  if (self->registered)
    return register_camera (self, depth_camera, color, error);
  if (depth_camera && !gst_depth_calibration_is_given (calibration, color->port.caps))
    return gst_depth_fail_setting (
        error, "the stream has no calibration: set calibration to a file, or all of fx, fy, cx and "
               "cy, or registered=true if the picture is aligned with the depth");

  gst_depth_calibration_default_to_color (calibration, depth_camera);
  const GstDepthCamera *camera = gst_depth_calibration_get (calibration, GST_PAD (color),
                                                            color->port.caps, color->buffer, error);
  if (!camera)
    return FALSE;
  self->camera = *camera;
  gst_depth_calibration_pose_beside (calibration, depth_camera, pose);

  /* Intrinsics alone describe a camera that is wherever the depth camera is. A viewpoint with no
   * lens may be a lidar's, from which the cloud has been moved into the camera's frame on purpose.
   */
  gboolean lacks_pose = gst_depth_calibration_lacks_pose (calibration);
  gboolean is_doubtful = depth_camera
                             ? gst_depth_calibration_may_lack_pose (calibration)
                             : lacks_pose && cloud->cameras && cloud->cameras->n_cameras == 1;
  if (depth_camera && lacks_pose)
    gst_depth_pose_multiply (pose, depth_camera->geometry.world_from_camera, pose);
  else if (is_doubtful && !self->has_warned)
    self->has_warned =
        gst_depth_warn_of_missing_pose (GST_PAD (color), pose, cloud->cameras->cameras);
  return TRUE;
}

static void
paint (GstCudaColorize *self, DkStream *stream, const GstDepthFrame *cloud,
       const DkPicture *picture, guint32 *colors)
{
  const GstDepthCamera *depth_camera = gst_depth_cloud_camera (cloud);
  DkCamera nearby = depth_camera ? depth_camera->geometry : (DkCamera){};
  gdouble camera_from_points[16], *from = nearby.world_from_camera,
                                  *to = self->camera.geometry.world_from_camera;
  gboolean is_in_same_place = depth_camera && hypot (hypot (to[3] - from[3], to[7] - from[7]),
                                                     to[11] - from[11]) < SAME_PLACE_M;

  memcpy (camera_from_points, to, sizeof camera_from_points);
  gst_depth_pose_rebase (camera_from_points, cloud->origin);
  gst_depth_pose_invert (camera_from_points, camera_from_points);
  gst_depth_pose_rebase (from, cloud->origin);
  DkColorizeParams params = {
    .picture = *picture,
    .lens = &self->camera.geometry.lens,
    .camera_from_points = camera_from_points,
    /* A cloud with a "count" array holds voxels, which lie farther apart than the camera's
     * pixels. */
    .depth_camera = depth_camera && !gst_depth_frame_find (cloud, "count") ? &nearby : nullptr,
    .positions = gst_depth_cloud_positions (cloud),
    .points = gst_depth_cloud_rows (cloud),
    .nothing_is_hidden = is_in_same_place,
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
  if (color->buffer &&
      (!find_camera (self, &in, color, error) ||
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
  GST_CUDA_COLORIZE (base)->has_warned = FALSE;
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
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_colorize_init (GstCudaColorize *self)
{
  self->calibration.default_index = -1;
  self->calibration.can_turn = TRUE;
  gst_depth_aggregator_add_pair (&self->parent, "points", "color");
}
