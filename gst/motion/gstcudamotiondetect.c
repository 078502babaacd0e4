/**
 * SECTION:element-cudamotiondetect
 *
 * Runs the detector of cudamotionvoxel beside a camera, and puts out only the changed pixels, for a
 * cudamotionvoxel on another machine.
 *
 * |[
 * gst-launch-1.0 depthtestsrc output=picture target-radius=0.04 num-buffers=30 ! \
 *     cudamotiondetect ! gdppay ! filesink location=motion.gdp
 * ]|
 */
#include "common/base/transform.h"
#include "common/frame/motionframe.h"
#include "detector.h"
#include "gst/elements.h"
#include "mask.h"

/* One frame in so many carries the mask, for receivers that joined late or lost the last copy. */
#define MASK_INTERVAL 30

G_DECLARE_FINAL_TYPE (GstCudaMotionDetect, gst_cuda_motion_detect, GST, CUDA_MOTION_DETECT,
                      GstDepthTransform)

struct _GstCudaMotionDetect {
  GstDepthTransform parent;
  GstDepthCalibration calibration;
  GstDepthMask mask;
  DkSparseParams params;

  GBytes *mask_bits, *packed_mask;
  guint since_mask; /* frames since the mask was last sent */
  DkSparseDetector state;
};

G_DEFINE_TYPE (GstCudaMotionDetect, gst_cuda_motion_detect, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudamotiondetect, "cudamotiondetect", GST_RANK_NONE,
                             gst_cuda_motion_detect_get_type ())

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstCudaMotionDetect *self = GST_CUDA_MOTION_DETECT (base);

  if (!gst_depth_calibration_configure (&self->calibration, error))
    return FALSE;
  gst_depth_rig_file_warn (&self->calibration.file, self, FALSE);
  return gst_depth_mask_update (&self->mask, error);
}

/* A mask's ID is a hash of its contents, so that the ID stays the same after a restart. */
static void
repack_mask (GstCudaMotionDetect *self)
{
  GBytes *bits = self->mask.bits;

  if (bits == self->mask_bits)
    return;
  g_clear_pointer (&self->mask_bits, g_bytes_unref);
  g_clear_pointer (&self->packed_mask, g_bytes_unref);
  self->params.mask_id = self->since_mask = 0;
  if (bits) {
    self->mask_bits = g_bytes_ref (bits);
    self->packed_mask = gst_depth_motion_pack_mask (bits);
    self->params.mask_id = g_bytes_hash (self->packed_mask) | 1u << 31;
  }
}

/* A receiver that has the calibration doesn't get the tag, and only a quarter turn shows in the
 * size. */
static gboolean
check_orientation (GstPad *pad, GError **error)
{
  GstVideoOrientationMethod pending = gst_depth_orientation_pending (pad);
  gint turns = gst_depth_orientation_quarter_turns (pending);

  return (turns >= 0 && turns != 2) || gst_depth_orientation_refuse (pending, error);
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaMotionDetect *self = GST_CUDA_MOTION_DETECT (base);
  DkSparseParams *params = &self->params;
  gboolean calibrated = gst_depth_calibration_is_given (&self->calibration, base->port.caps);

  if (!(calibrated ? gst_depth_calibration_get (&self->calibration, base->port.pad, base->port.caps,
                                                input, error) != nullptr
                   : check_orientation (base->port.pad, error)) ||
      !gst_depth_job_read_image (job, &base->port, input, &params->picture, error) ||
      !gst_depth_mask_apply (&self->mask, job->stream, &self->state.detector, &params->picture, 0,
                             error))
    return FALSE;

  gsize mask_bytes = 0;
  repack_mask (self);
  gconstpointer mask = self->packed_mask && self->since_mask == 0
                           ? g_bytes_get_data (self->packed_mask, &mask_bytes)
                           : nullptr;
  self->since_mask = (self->since_mask + 1) % MASK_INTERVAL;

  g_auto (GstDepthFrame) frame;
  if (!gst_depth_frame_init_motion (&frame, params->picture.width, params->picture.height,
                                    calibrated ? self->calibration.current : nullptr, mask_bytes,
                                    error) ||
      !gst_depth_job_write_frame (job, &frame, error))
    return FALSE;
  if (mask)
    dk_copy (job->stream, gst_depth_motion_mask (&frame)->data, mask, mask_bytes);
  params->output = gst_depth_motion_arrays (&frame);
  params->counters = job->counters;
  DK_CALL (detect_sparse, job->stream, &self->state, params);
  return TRUE;
}

static void
reset (GstDepthTransform *base)
{
  GST_CUDA_MOTION_DETECT (base)->state.detector.has_history = FALSE;
  GST_CUDA_MOTION_DETECT (base)->since_mask = 0;
}

static void
stop (GstDepthTransform *base)
{
  GstCudaMotionDetect *self = GST_CUDA_MOTION_DETECT (base);

  dk_sparse_detector_clear (&self->state);
  gst_depth_calibration_clear (&self->calibration);
  gst_depth_mask_clear (&self->mask);
  repack_mask (self);
}

static void
gst_cuda_motion_detect_class_init (GstCudaMotionDetectClass *klass)
{
  gst_depth_element_class_describe (klass, "Motion detector", "Filter/Analyzer/Video",
                                    "Puts out the changed pixels of video, for fusion elsewhere",
                                    GST_DEPTH_DETECTOR_CAPS, GST_DEPTH_MOTION_CAPS);
  gst_depth_properties_install (klass, gst_depth_detector_properties,
                                G_STRUCT_OFFSET (GstCudaMotionDetect, params.detect));
  gst_depth_properties_install (klass, gst_depth_mask_properties,
                                G_STRUCT_OFFSET (GstCudaMotionDetect, mask));
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaMotionDetect, calibration));
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.reset = reset;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_motion_detect_init (GstCudaMotionDetect *self)
{
}
