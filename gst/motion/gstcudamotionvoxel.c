/**
 * SECTION:element-cudamotionvoxel
 *
 * Fuses the video of calibrated cameras into a 3-D map of motion. In place of video, a pad also
 * takes what cudamotiondetect has made of it.
 *
 * |[
 * gst-launch-1.0 cudamotionvoxel name=m ! cudagridpeaks ! pointcloudenc format=csv ! \
 *     filesink location=found.csv \
 *     depthtestsrc output=picture target-radius=0.04 num-buffers=30 camera=0 ! m.sink_0 \
 *     depthtestsrc output=picture target-radius=0.04 num-buffers=30 camera=1 ! m.sink_1 \
 *     depthtestsrc output=picture target-radius=0.04 num-buffers=30 camera=2 ! m.sink_2
 * ]|
 */
#include "agreement.h"
#include "common/base/aggregator.h"
#include "common/camera/commonview.h"
#include "common/frame/grid.h"
#include "detector.h"
#include "gst/elements.h"
#include "kernels/motion/motion.h"
#include "mask.h"
#include "remotecamera.h"

static_assert (GST_DEPTH_MAX_CAMERAS <= DK_MAX_VIEWS);
static_assert (GST_DEPTH_MAX_CAMERAS * DK_CAMERA_COUNTERS <= GST_DEPTH_MAX_COUNTERS);

G_DECLARE_FINAL_TYPE (GstCudaMotionVoxelPad, gst_cuda_motion_voxel_pad, GST, CUDA_MOTION_VOXEL_PAD,
                      GstDepthAggregatorPad)
G_DECLARE_FINAL_TYPE (GstCudaMotionVoxel, gst_cuda_motion_voxel, GST, CUDA_MOTION_VOXEL,
                      GstDepthAggregator)

typedef enum {
  MATCH_AUTO,
  MATCH_ON,
  MATCH_OFF,
} Match;

struct _GstCudaMotionVoxelPad {
  GstDepthAggregatorPad parent;
  GstDepthCalibration calibration;
  GstDepthMask mask;
  GstDepthRemoteCamera remote;
  DkMotionCamera state;
};

struct _GstCudaMotionVoxel {
  GstDepthAggregator parent;
  GstDepthRigFile calibration;
  GstDepthVector range, voxel_size;
  DkMotionVoxelParams params;
  Match match;

  GstDepthRig *cameras; /* of the pads, as far as they are known */
  GstDepthVector configured[2], derived_range;
  guint derived_from; /* the number of cameras that the grid was derived from */
  gboolean grid_is_current, too_few, range_was_checked;
  GstDepthAgreement agreement;
  DkMotionVoxel state;
};

G_DEFINE_TYPE (GstCudaMotionVoxelPad, gst_cuda_motion_voxel_pad, GST_TYPE_DEPTH_AGGREGATOR_PAD)
G_DEFINE_TYPE (GstCudaMotionVoxel, gst_cuda_motion_voxel, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudamotionvoxel, "cudamotionvoxel", GST_RANK_NONE,
                             gst_cuda_motion_voxel_get_type ())

static const GEnumValue modes[] = {
  { DK_FUSE_CONSENSUS, "A voxel scores where enough cameras see motion", "consensus" },
  { DK_FUSE_SUM, "Each changed pixel adds to every voxel on its ray", "sum" },
  { DK_FUSE_COVERAGE, "How many cameras watch each voxel, to check a calibration", "coverage" },
  {},
};

static const GEnumValue matches[] = {
  { MATCH_AUTO, "On unless min-cameras is set", "auto" },
  { MATCH_ON, "Each patch of motion counts for one thing", "on" },
  { MATCH_OFF, "A plain vote", "off" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaMotionVoxel, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (STRING, calibration.path, "calibration",
            "A rig file or another tool's calibration. Pad N takes camera N, unless its own "
            "properties say otherwise",
            .initial_text = nullptr),
  PROPERTY (ENUM, params.mode, "mode", "How the cameras are combined", .values = modes),
  PROPERTY (VECTOR, range, "range",
            "The grid's xmin,ymin,zmin,xmax,ymax,zmax, in metres (default: what the cameras see "
            "together)",
            .lengths = { 6 }),
  PROPERTY (
      VECTOR, voxel_size, "voxel-size",
      "A voxel's side, or its sides x,y,z, in metres (default: from the range and the cameras)",
      .lengths = { 1, 3 }),
  PROPERTY (INT, params.min_cameras, "min-cameras",
            "How many cameras must agree (0: two thirds of those that see the voxel, and at least "
            "3 if 3 are working)",
            0, GST_DEPTH_MAX_CAMERAS, 0),
  PROPERTY (ENUM, match, "match",
            "Match patches of motion across cameras, to remove ghosts and centre the score",
            .values = matches),
  PROPERTY (DOUBLE, params.attenuation, "attenuation",
            "A ray adds weight / (1 + attenuation * metres), with mode=sum", 0, 1e12, 0),
  PROPERTY (DOUBLE, params.decay, "decay", "The share of the last grid that is kept", 0, 1, 0),
  {},
};

static gboolean
use_grid (GstCudaMotionVoxel *self, const GstDepthVector *range, const GstDepthVector *voxel_size,
          GError **error)
{
  DkGrid grid;

  if (!gst_depth_grid_init (&grid, range, voxel_size, error) ||
      !gst_depth_grid_check_dense (&grid, error))
    return FALSE;
  self->grid_is_current = TRUE;
  if (gst_depth_grid_equal (&grid, &self->params.grid))
    return TRUE;

  self->params.grid = grid;
  self->state.has_last_grid = FALSE;
  gst_pad_mark_reconfigure (self->parent.parent.srcpad);
  if (range != &self->range || voxel_size != &self->voxel_size) {
    g_autofree gchar *range_text = gst_depth_grid_range_text (&grid),
                     *size_text = gst_depth_grid_voxel_size_text (&grid);

    GST_ELEMENT_INFO_WITH_DETAILS (
        self, LIBRARY, SETTINGS, ("The grid was derived from the cameras"),
        ("range=%s voxel-size=%s", range_text, size_text),
        ("range", G_TYPE_STRING, range_text, "voxel-size", G_TYPE_STRING, size_text, nullptr));
  }
  return TRUE;
}

/* A derived grid stays fixed when cameras move or leave, and is derived again when more join. */
static gboolean
derive_grid (GstCudaMotionVoxel *self, guint n_pads, GError **error)
{
  guint n_cameras = self->cameras ? self->cameras->n_cameras : 0;

  if (self->grid_is_current && n_cameras <= self->derived_from)
    return TRUE;
  if (n_cameras < (self->range.n ? 1 : MIN (n_pads, 2)))
    return FALSE;
  if (self->range.n == 0 && (self->derived_range.n == 0 || n_cameras > self->derived_from) &&
      !gst_depth_common_range (self->cameras, &self->derived_range, error))
    return FALSE;
  self->derived_from = MAX (self->derived_from, n_cameras);

  const GstDepthVector *range = self->range.n ? &self->range : &self->derived_range;
  GstDepthVector voxel_size = { 1, { gst_depth_suitable_voxel_size (self->cameras, range) } };
  return use_grid (self, range, self->voxel_size.n ? &self->voxel_size : &voxel_size, error);
}

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);

  self->params.associate =
      self->match == MATCH_AUTO ? self->params.min_cameras == 0 : self->match == MATCH_ON;
  self->grid_is_current &= gst_depth_vector_equal (&self->range, &self->configured[0]) &&
                           gst_depth_vector_equal (&self->voxel_size, &self->configured[1]);
  self->range_was_checked &= gst_depth_vector_equal (&self->range, &self->configured[0]);
  self->configured[0] = self->range;
  self->configured[1] = self->voxel_size;
  if (!gst_depth_range_validate (&self->range, error) ||
      !gst_depth_rig_file_update (&self->calibration, error) ||
      (self->range.n && self->voxel_size.n &&
       !use_grid (self, &self->range, &self->voxel_size, error)))
    return FALSE;

  for (guint i = 0; i < n_pads; i++) {
    GstCudaMotionVoxelPad *pad = GST_CUDA_MOTION_VOXEL_PAD (pads[i]);

    pad->calibration.default_rig = self->calibration.rig;
    pad->calibration.default_index = (gint) MIN (pads[i]->number, G_MAXINT);
    pad->calibration.is_numbered = pad->calibration.can_turn = TRUE;
    if (!gst_depth_calibration_configure (&pad->calibration, error) ||
        !gst_depth_mask_update (&pad->mask, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pad));
    gst_depth_rig_file_warn (
        pad->calibration.file.rig ? &pad->calibration.file : &self->calibration, self, FALSE);
  }
  return TRUE;
}

static gboolean
output_caps (GstDepthAggregator *base, GstStructure *output)
{
  gst_depth_grid_to_caps (&GST_CUDA_MOTION_VOXEL (base)->params.grid, output);
  return TRUE;
}

static void
warn_if_hopeless (GstCudaMotionVoxel *self, guint n_pads)
{
  guint needed = self->params.min_cameras ? self->params.min_cameras : 2;

  if (n_pads < needed && !self->too_few)
    GST_ELEMENT_WARNING (
        self, LIBRARY, SETTINGS,
        ("Nothing can score: %u cameras must agree, and there are %u", needed, n_pads), (nullptr));
  self->too_few = n_pads < needed;

  if (self->range_was_checked || self->range.n == 0 || n_pads < 2 || !self->cameras ||
      self->cameras->n_cameras < n_pads)
    return;
  self->range_was_checked = TRUE;
  if (!gst_depth_range_is_seen (self->cameras, self->range))
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS,
                         ("No two cameras see the range from different directions"),
                         ("Poses are camera-to-world, with z forward"));
}

static gboolean
admit (GstDepthAggregator *base, GstDepthAggregatorPad *input, const GstDepthFrame *frame,
       GError **error)
{
  GstCudaMotionVoxelPad *pad = GST_CUDA_MOTION_VOXEL_PAD (input);

  return gst_depth_remote_camera_follow (&pad->remote, frame, &pad->calibration, error);
}

static gboolean
is_remote (const GstCudaMotionVoxelPad *pad)
{
  GstDepthFrameKind kind;

  return gst_depth_input_port_frame_kind (&pad->parent.port, &kind);
}

static gboolean
calibrate (GstCudaMotionVoxelPad *pad, GError **error)
{
  if (!is_remote (pad)) {
    gst_depth_remote_camera_clear (&pad->remote);
    return gst_depth_calibration_get (&pad->calibration, GST_PAD (pad), pad->parent.port.caps,
                                      pad->parent.buffer, error) != nullptr;
  }
  if (pad->mask.path)
    return gst_depth_fail_setting (error, "mask is for video: set it on this cudamotiondetect");
  return gst_depth_calibration_get (&pad->calibration, nullptr, pad->remote.picture, nullptr,
                                    error) != nullptr;
}

static gboolean
prepare (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);
  g_autoptr (GArray) cameras = g_array_sized_new (FALSE, FALSE, sizeof (GstDepthCamera), n_pads);

  for (guint i = 0; i < n_pads; i++) {
    GstDepthCalibration *calibration = &GST_CUDA_MOTION_VOXEL_PAD (pads[i])->calibration;

    if (pads[i]->buffer && !calibrate (GST_CUDA_MOTION_VOXEL_PAD (pads[i]), error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads[i]));
    const GstDepthCamera *camera = calibration->current
                                       ? calibration->current->cameras
                                       : gst_depth_calibration_entry (calibration, nullptr);
    if (camera && camera->geometry.lens.width)
      g_array_append_vals (cameras, camera, 1);
  }
  gst_depth_rig_update (&self->cameras, (const GstDepthCamera *) cameras->data, cameras->len);

  if (self->params.mode == DK_FUSE_CONSENSUS)
    warn_if_hopeless (self, n_pads);
  return (self->range.n && self->voxel_size.n) || derive_grid (self, n_pads, error);
}

static gboolean
add_video (GstCudaMotionVoxelPad *pad, GstDepthJob *job, DkMotionVoxelParams *params, guint counter,
           GError **error)
{
  DkImage picture;

  if (!gst_depth_job_read_image (job, &pad->parent.port, pad->parent.buffer, &picture, error) ||
      !gst_depth_mask_apply (&pad->mask, job->stream, &pad->state.detector, &picture,
                             pad->calibration.quarter_turns, error))
    return FALSE;
  DK_CALL (motion_add, job->stream, params, &pad->state,
           &pad->calibration.current->cameras[0].geometry, &picture, counter);
  return TRUE;
}

static gboolean
add_remote (GstCudaMotionVoxelPad *pad, GstDepthJob *job, DkMotionVoxelParams *params,
            guint counter, GError **error)
{
  g_auto (GstDepthFrame) frame;

  if (!gst_depth_aggregator_pad_read_frame (&pad->parent, job, &frame, error))
    return FALSE;

  DkSparse sparse = gst_depth_motion_arrays (&frame);
  gst_depth_remote_camera_apply_mask (&pad->remote, job->stream, &pad->state.detector);
  DK_CALL (motion_add_sparse, job->stream, params, &pad->state,
           &pad->calibration.current->cameras[0].geometry, &sparse, counter);
  return TRUE;
}

static gboolean
process (GstDepthAggregator *base, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
         GError **error)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);
  g_autofree DkView *views = g_new0 (DkView, n_pads);
  DkMotionVoxelParams params = self->params;
  g_auto (GstDepthFrame) frame;
  GstDepthArray *value = gst_depth_frame_init_grid (&frame, &params.grid, self->cameras);

  if (!gst_depth_job_write_frame (job, &frame, error))
    return gst_depth_fail_in (error, "a grid of %u x %u x %u voxels: ", value->shape[0],
                              value->shape[1], value->shape[2]);
  params.views = views;
  params.values = value->data;
  params.counters = job->counters;
  params.n_counters = n_pads * DK_CAMERA_COUNTERS;
  dk_motion_begin (job->stream, &params);

  for (guint i = 0; i < n_pads; i++) {
    GstCudaMotionVoxelPad *pad = GST_CUDA_MOTION_VOXEL_PAD (pads[i]);

    if (pads[i]->buffer && !(is_remote (pad) ? add_remote : add_video) (
                               pad, job, &params, i * DK_CAMERA_COUNTERS, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pad));
  }
  DK_CALL (motion_fuse, job->stream, &self->state, &params);
  return TRUE;
}

static void
report (GstDepthAggregator *base, guint n_pads, const guint32 *counts, GstStructure *stats)
{
  gst_depth_agreement_report (&GST_CUDA_MOTION_VOXEL (base)->agreement, n_pads, counts, stats);
}

static void
reset (GstDepthAggregator *base, GstDepthAggregatorPad *pad)
{
  GST_CUDA_MOTION_VOXEL (base)->state.has_last_grid = FALSE;
  GST_CUDA_MOTION_VOXEL_PAD (pad)->state.detector.has_history = FALSE;
}

static void
stop (GstDepthAggregator *base)
{
  GstCudaMotionVoxel *self = GST_CUDA_MOTION_VOXEL (base);

  dk_motion_voxel_clear (&self->state);
  gst_depth_rig_file_clear (&self->calibration);
  g_clear_pointer (&self->cameras, gst_depth_rig_unref);
  self->params.grid = (DkGrid){};
  self->agreement.n_cameras = self->derived_from = self->derived_range.n = 0;
  self->grid_is_current = self->too_few = self->range_was_checked = FALSE;
}

static void
stop_pad (GstDepthAggregatorPad *base)
{
  dk_motion_camera_clear (&GST_CUDA_MOTION_VOXEL_PAD (base)->state);
  gst_depth_remote_camera_clear (&GST_CUDA_MOTION_VOXEL_PAD (base)->remote);
  gst_depth_mask_clear (&GST_CUDA_MOTION_VOXEL_PAD (base)->mask);
  gst_depth_calibration_clear (&GST_CUDA_MOTION_VOXEL_PAD (base)->calibration);
}

static void
gst_cuda_motion_voxel_pad_class_init (GstCudaMotionVoxelPadClass *klass)
{
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaMotionVoxelPad, calibration));
  gst_depth_properties_install (klass, gst_depth_mask_properties,
                                G_STRUCT_OFFSET (GstCudaMotionVoxelPad, mask));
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
      "Fuses the video of calibrated cameras into a voxel grid of motion", nullptr, nullptr);
  gst_depth_element_class_add_pad (klass, "sink_%u",
                                   GST_DEPTH_DETECTOR_CAPS "; " GST_DEPTH_MOTION_CAPS,
                                   gst_cuda_motion_voxel_pad_get_type ());
  gst_depth_element_class_add_pad (klass, "src", GST_DEPTH_GRID_CAPS, GST_TYPE_AGGREGATOR_PAD);
  gst_depth_properties_install (klass, properties, 0);
  gst_depth_properties_install (klass, gst_depth_detector_properties,
                                G_STRUCT_OFFSET (GstCudaMotionVoxel, params.detect));
  gst_depth_aggregator_class_validate_frames (base, admit);
  base->configure = configure;
  base->prepare = prepare;
  base->output_caps = output_caps;
  base->process = process;
  base->report = report;
  base->reset = reset;
  base->stop = stop;
}

static void
gst_cuda_motion_voxel_init (GstCudaMotionVoxel *self)
{
}
