/**
 * SECTION:element-cudamotionvoxel
 *
 * Fuses the video of calibrated cameras into a 3-D map of motion.
 *
 * |[
 * gst-launch-1.0 cudamotionvoxel name=m mode=sum detect=difference range=-2,-2,0,2,2,3
 * voxel-size=0.04 ! cudarender3d ! videoconvert ! autovideosink \ depthtestsrc output=picture
 * camera=0 ! m.sink_0  depthtestsrc output=picture camera=1 ! m.sink_1
 * ]|
 */
#include "common/aggregator.h"
#include "common/grid.h"
#include "elements.h"
#include "kernels/motion.h"

#define FORMATS                                                                                   \
  "{ GRAY8, NV12, I420, YV12, NV21, NV16, NV24, Y42B, Y444, Y41B, A420, YUY2, UYVY, YVYU, AYUV, " \
  "GRAY16_LE, GRAY16_BE, P010_10LE, P012_LE, P016_LE, I420_10LE, I422_10LE, Y444_10LE, "          \
  "I420_12LE, "                                                                                   \
  "I422_12LE, Y444_12LE, Y444_16LE, RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR }"

G_DECLARE_FINAL_TYPE (GstCudaMotionVoxelPad, gst_cuda_motion_voxel_pad, GST, CUDA_MOTION_VOXEL_PAD,
                      GstDepthAggregatorPad)
G_DECLARE_FINAL_TYPE (GstCudaMotionVoxel, gst_cuda_motion_voxel, GST, CUDA_MOTION_VOXEL,
                      GstDepthAggregator)

struct _GstCudaMotionVoxelPad {
  GstDepthAggregatorPad parent;
  GstDepthCalibration calibration;
  DkMotionCamera state;
};

struct _GstCudaMotionVoxel {
  GstDepthAggregator parent;
  GstDepthRigFile calibration;
  GstDepthVector range, voxel_size;
  DkMotionVoxelParams params;
  GstDepthRig *cameras; /* of the pads that have had a frame */
  DkMotionVoxel state;
};

G_DEFINE_TYPE (GstCudaMotionVoxelPad, gst_cuda_motion_voxel_pad, GST_TYPE_DEPTH_AGGREGATOR_PAD)
G_DEFINE_TYPE (GstCudaMotionVoxel, gst_cuda_motion_voxel, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudamotionvoxel, "cudamotionvoxel", GST_RANK_NONE,
                             gst_cuda_motion_voxel_get_type ())

static const GEnumValue modes[] = {
  { DK_FUSE_SUM, "Each changed pixel adds to every voxel on its ray", "sum" },
  { 0 },
};

static const GEnumValue detectors[] = {
  { DK_DETECT_DIFFERENCE, "The difference from the frame before", "difference" },
  { DK_DETECT_NONE, "The pixel's own value", "none" },
  { 0 },
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaMotionVoxel, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (STRING, calibration.path, "calibration",
            "Rig file. Pad N takes camera N, unless its own properties say otherwise",
            .initial_text = NULL),
  PROPERTY (ENUM, params.mode, "mode", "How the cameras are combined", .values = modes),
  PROPERTY (VECTOR, range, "range", "The grid's xmin,ymin,zmin,xmax,ymax,zmax, in metres",
            .lengths = { 6 }),
  PROPERTY (VECTOR, voxel_size, "voxel-size", "A voxel's side, or its sides x,y,z, in metres",
            .lengths = { 1, 3 }),
  PROPERTY (ENUM, params.detect.method, "detect", "What gives a pixel its weight",
            .values = detectors),
  PROPERTY (DOUBLE, params.detect.threshold, "threshold",
            "A change must exceed this, in 8-bit steps", 0, 255, 10),
  PROPERTY (DOUBLE, params.attenuation, "attenuation",
            "A ray adds weight / (1 + attenuation * metres), with mode=sum", 0, 1e12, 0),
  PROPERTY (DOUBLE, params.decay, "decay", "The share of the last grid that is kept", 0, 1, 0),
  { 0 },
};

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);
  DkGrid grid;

  if (self->range.n == 0)
    return gst_depth_fail_setting (error, "range is not set");
  if (!gst_depth_grid_init (&grid, &self->range, &self->voxel_size, error) ||
      !gst_depth_grid_check_dense (&grid, error) ||
      !gst_depth_rig_file_update (&self->calibration, error))
    return FALSE;
  if (!gst_depth_grid_equal (&grid, &self->params.grid)) {
    self->params.grid = grid;
    self->state.has_last_grid = FALSE;
    gst_pad_mark_reconfigure (base->parent.srcpad);
  }

  for (guint i = 0; i < n_pads; i++) {
    GstDepthCalibration *calibration = &GST_CUDA_MOTION_VOXEL_PAD (pads[i])->calibration;

    calibration->default_rig = self->calibration.rig;
    calibration->default_index = pads[i]->number;
    if (!gst_depth_calibration_configure (calibration, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads[i]));
  }
  return TRUE;
}

static void
output_caps (GstDepthAggregator *base, GstStructure *output)
{
  gst_depth_grid_to_caps (&GST_CUDA_MOTION_VOXEL (base)->params.grid, output);
}

static gboolean
prepare (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);
  g_autoptr (GArray) cameras = g_array_sized_new (FALSE, FALSE, sizeof (GstDepthCamera), n_pads);

  for (guint i = 0; i < n_pads; i++) {
    GstDepthCalibration *calibration = &GST_CUDA_MOTION_VOXEL_PAD (pads[i])->calibration;

    if (pads[i]->buffer &&
        !gst_depth_calibration_get (calibration, pads[i]->inlet.caps, pads[i]->buffer, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads[i]));
    if (calibration->current)
      g_array_append_val (cameras, calibration->current->cameras[0]);
  }
  gst_depth_rig_update (&self->cameras, (const GstDepthCamera *) cameras->data, cameras->len);
  return TRUE;
}

static gboolean
process (GstDepthAggregator *base, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
         GError **error)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);
  g_autofree DkMotionInput *inputs = g_new (DkMotionInput, n_pads);
  DkMotionVoxelParams params = self->params;

  for (guint i = 0; i < n_pads; i++) {
    GstCudaMotionVoxelPad *pad = GST_CUDA_MOTION_VOXEL_PAD (pads[i]);

    if (!pads[i]->buffer)
      continue;
    DkMotionInput *input = &inputs[params.n_inputs++];
    *input = (DkMotionInput){ .state = &pad->state,
                              .camera = &pad->calibration.current->cameras[0].geometry,
                              .counter = i };
    if (!gst_depth_job_read_image (job, &pads[i]->inlet, pads[i]->buffer, &input->picture, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pad));
  }

  g_auto (GstDepthFrame) frame;
  GstDepthArray *value = gst_depth_frame_init_grid (&frame, &params.grid, self->cameras);
  if (!gst_depth_job_write_frame (job, &frame, error))
    return gst_depth_fail_in (error, "a grid of %u x %u x %u voxels: ", value->shape[0],
                              value->shape[1], value->shape[2]);

  params.inputs = inputs;
  params.values = value->data;
  params.counters = job->counters;
  params.n_counters = n_pads;
  DK_RUN (motion_voxel, job->stream, &self->state, &params);
  return TRUE;
}

static void
report (guint n_pads, const guint32 *counts, GstStructure *stats)
{
  gst_structure_remove_field (stats, "changed-pixels");
  for (guint i = 0; i < n_pads; i++)
    gst_depth_structure_append (stats, "changed-pixels", G_TYPE_UINT, counts[i]);
}

static void
flush (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads)
{
  GST_CUDA_MOTION_VOXEL (base)->state.has_last_grid = FALSE;
  for (guint i = 0; i < n_pads; i++)
    GST_CUDA_MOTION_VOXEL_PAD (pads[i])->state.detector.has_history = FALSE;
}

static void
stop (GstDepthAggregator *base)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);

  dk_motion_voxel_clear (&self->state);
  gst_depth_rig_file_clear (&self->calibration);
  g_clear_pointer (&self->cameras, gst_depth_rig_unref);
}

static void
stop_pad (GstDepthAggregatorPad *base)
{
  dk_motion_camera_clear (&GST_CUDA_MOTION_VOXEL_PAD (base)->state);
  gst_depth_calibration_clear (&GST_CUDA_MOTION_VOXEL_PAD (base)->calibration);
}

static void
gst_cuda_motion_voxel_pad_class_init (GstCudaMotionVoxelPadClass *klass)
{
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaMotionVoxelPad, calibration));
  klass->parent_class.stop = stop_pad;
}

static void
gst_cuda_motion_voxel_pad_init (GstCudaMotionVoxelPad *pad)
{
}

static void
gst_cuda_motion_voxel_class_init (GstCudaMotionVoxelClass *klass)
{
  GstDepthAggregatorClass *base = &klass->parent_class;

  gst_depth_element_class_describe (
      klass, "Cameras to a map of motion", "Filter/Analyzer/Video",
      "Fuses the video of calibrated cameras into a voxel grid of motion", NULL, NULL);
  gst_depth_element_class_add_pad (klass, "sink_%u",
                                   GST_DEPTH_VIDEO_CAPS (FORMATS) GST_DEPTH_OR_CUDA_CAPS (FORMATS),
                                   gst_cuda_motion_voxel_pad_get_type ());
  gst_depth_element_class_add_pad (klass, "src", GST_DEPTH_GRID_CAPS, GST_TYPE_AGGREGATOR_PAD);
  gst_depth_properties_install (klass, properties, 0);
  base->configure = configure;
  base->prepare = prepare;
  base->output_caps = output_caps;
  base->process = process;
  base->report = report;
  base->flush = flush;
  base->stop = stop;
}

static void
gst_cuda_motion_voxel_init (GstCudaMotionVoxel *self)
{
}
