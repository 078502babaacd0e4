/**
 * SECTION:element-cudaalign
 *
 * Brings the depth and the colour of an RGB-D camera into one view: the depth into the colour
 * camera's, or the colour into the depth camera's.
 *
 * |[
 * gst-launch-1.0 cudaalign name=a to=depth ! pngenc ! filesink location=aligned.png \
 *     depthtestsrc cameras=30 camera=0 num-buffers=1 ! a.depth \
 *     depthtestsrc cameras=30 camera=1 num-buffers=1 output=picture ! a.color
 * ]|
 */
#include "common/base/aggregator.h"
#include "gst/elements.h"
#include "kernels/depth/align.h"
#include "kernels/depth/colorize.h"

G_DECLARE_FINAL_TYPE (GstCudaAlignPad, gst_cuda_align_pad, GST, CUDA_ALIGN_PAD,
                      GstDepthAggregatorPad)
G_DECLARE_FINAL_TYPE (GstCudaAlign, gst_cuda_align, GST, CUDA_ALIGN, GstDepthAggregator)

/* These values are also the indices of the pads. */
typedef enum {
  DEPTH,
  COLOR,
} View;

struct _GstCudaAlignPad {
  GstDepthAggregatorPad parent;
  GstDepthCalibration calibration;
};

struct _GstCudaAlign {
  GstDepthAggregator parent;
  GstDepthRigFile calibration;
  View to;

  GstDepthCamera cameras[2], output, announced;
  const gchar *media_type; /* a static string */
  View negotiated_to;
  gboolean has_warned;
  DkAlign align;
  DkColorize colorize;
};

G_DEFINE_TYPE (GstCudaAlignPad, gst_cuda_align_pad, GST_TYPE_DEPTH_AGGREGATOR_PAD)
G_DEFINE_TYPE (GstCudaAlign, gst_cuda_align, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudaalign, "cudaalign", GST_RANK_NONE, gst_cuda_align_get_type ())

static const GEnumValue views[] = {
  { DEPTH, "RGBA, as the depth camera sees it", "depth" },
  { COLOR, "Depth, as the colour camera sees it", "color" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaAlign, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (STRING, calibration.path, "calibration",
            "A rig file or another tool's calibration. The pads take the cameras with their names, "
            "or those of a file of two",
            .initial_text = nullptr),
  PROPERTY (ENUM, to, "to", "Whose view the output has", .values = views, .initial = COLOR),
  {},
};

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaAlign *self = GST_CUDA_ALIGN (base);

  if (!gst_depth_rig_file_update (&self->calibration, error))
    return FALSE;
  for (View view = DEPTH; view <= COLOR; view++) {
    GstDepthCalibration *calibration = &GST_CUDA_ALIGN_PAD (pads[view])->calibration;

    calibration->default_rig = self->calibration.rig;
    g_strlcpy (calibration->default_name, views[view].value_nick, GST_DEPTH_MAX_NAME);
    calibration->default_index = view;
    if (!gst_depth_calibration_configure (calibration, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads[view]));
    gst_depth_rig_file_warn (calibration->file.rig ? &calibration->file : &self->calibration, self,
                             view == DEPTH && !calibration->which);
  }
  return TRUE;
}

static void
warn_of_settings (GstCudaAlign *self, GstDepthAggregatorPad **pads)
{
  const GstDepthCalibration *depth = &GST_CUDA_ALIGN_PAD (pads[DEPTH])->calibration,
                            *color = &GST_CUDA_ALIGN_PAD (pads[COLOR])->calibration;

  self->has_warned = self->has_warned ||
                     gst_depth_warn_of_scale (GST_PAD (pads[DEPTH]), pads[DEPTH]->port.caps,
                                              depth->depth_scale_m) ||
                     (gst_depth_calibration_may_lack_pose (color) &&
                      gst_depth_warn_of_missing_pose (
                          GST_PAD (pads[COLOR]), self->cameras[COLOR].geometry.world_from_camera,
                          &self->cameras[DEPTH]));
}

static gboolean
prepare (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaAlign *self = GST_CUDA_ALIGN (base);

  /* Until the colour stream has begun, its size is unknown. */
  if (!pads[COLOR]->port.caps)
    return gst_aggregator_pad_is_eos (&pads[COLOR]->parent) &&
           gst_depth_fail_input (error, "color: the stream ended with no frame");
  for (View view = DEPTH; view <= COLOR; view++) {
    const GstDepthCamera *camera = gst_depth_calibration_get (
        &GST_CUDA_ALIGN_PAD (pads[view])->calibration, GST_PAD (pads[view]), pads[view]->port.caps,
        pads[view]->buffer, error);

    if (!camera)
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads[view]));
    self->cameras[view] = *camera;
    gst_depth_calibration_default_to_color (&GST_CUDA_ALIGN_PAD (pads[COLOR])->calibration,
                                            &self->cameras[DEPTH]);
  }
  gst_depth_calibration_pose_beside (&GST_CUDA_ALIGN_PAD (pads[COLOR])->calibration,
                                     &self->cameras[DEPTH],
                                     self->cameras[COLOR].geometry.world_from_camera);
  warn_of_settings (self, pads);

  const gchar *media_type = self->to == COLOR && !GST_VIDEO_INFO_FORMAT (&pads[DEPTH]->port.video)
                                ? "video/x-depth"
                                : "video/x-raw";
  self->output = self->cameras[self->to];
  self->output.depth_scale_m = self->cameras[DEPTH].depth_scale_m;
  if (gst_depth_camera_is_news (&self->output, &self->announced) ||
      g_strcmp0 (media_type, self->media_type) != 0 || self->to != self->negotiated_to)
    gst_pad_mark_reconfigure (base->parent.srcpad);
  self->media_type = media_type;
  self->negotiated_to = self->to;
  return TRUE;
}

static gboolean
output_caps (GstDepthAggregator *base, GstStructure *output)
{
  GstCudaAlign *self = GST_CUDA_ALIGN (base);

  gst_depth_camera_to_caps (&self->output, &self->announced, output);
  return gst_structure_has_name (output, self->media_type) &&
         (g_strcmp0 (gst_structure_get_string (output, "format"), "RGBA") == 0) ==
             (self->to == DEPTH);
}

static gboolean
process (GstDepthAggregator *base, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
         GError **error)
{
  GstCudaAlign *self = GST_CUDA_ALIGN (base);
  DkCamera depth_camera = self->cameras[DEPTH].geometry;
  const DkCamera *color_camera = &self->cameras[COLOR].geometry;
  gdouble color_from_depth[16], depth_scale_m = self->output.depth_scale_m;
  DkPicture picture = {};
  DkImage depth, output;

  if (!gst_depth_job_read_depth (job, &pads[DEPTH]->port, pads[DEPTH]->buffer, &depth, error))
    return gst_depth_fail_in (error, "depth: ");
  if (self->to == DEPTH && pads[COLOR]->buffer &&
      !gst_depth_job_read_picture (job, &pads[COLOR]->port, pads[COLOR]->buffer, &picture, error))
    return gst_depth_fail_in (error, "color: ");
  if (!gst_depth_job_write_image (job, &output, error))
    return FALSE;

  gst_depth_job_set_pose (job, self->output.geometry.world_from_camera);
  gst_depth_pose_invert (color_from_depth, color_camera->world_from_camera);
  gst_depth_pose_multiply (color_from_depth, color_from_depth, depth_camera.world_from_camera);
  gst_depth_pose_init (depth_camera.world_from_camera);
  if (self->to == COLOR) {
    DkAlignParams params = {
      depth, output, &depth_camera.lens, &color_camera->lens, color_from_depth, depth_scale_m
    };

    DK_CALL (align_depth, job->stream, &self->align, &params);
  } else {
    DkColorizeParams params = { picture,
                                &color_camera->lens,
                                color_from_depth,
                                &depth_camera,
                                nullptr,
                                dk_rows (depth.width * depth.height),
                                depth,
                                depth_scale_m,
                                (guint32 *) output.data };

    DK_CALL (colorize, job->stream, &self->colorize, &params);
  }
  return TRUE;
}

static void
stop (GstDepthAggregator *base)
{
  GstCudaAlign *self = GST_CUDA_ALIGN (base);

  dk_align_clear (&self->align);
  dk_colorize_clear (&self->colorize);
  gst_depth_rig_file_clear (&self->calibration);
  gst_depth_camera_init (&self->announced);
  self->has_warned = FALSE;
}

static void
stop_pad (GstDepthAggregatorPad *pad)
{
  gst_depth_calibration_clear (&GST_CUDA_ALIGN_PAD (pad)->calibration);
}

static void
gst_cuda_align_pad_class_init (GstCudaAlignPadClass *klass)
{
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstCudaAlignPad, calibration));
  klass->parent_class.stop = stop_pad;
}

static void
gst_cuda_align_pad_init (GstCudaAlignPad *pad)
{
}

static void
gst_cuda_align_class_init (GstCudaAlignClass *klass)
{
  GstDepthAggregatorClass *base = &klass->parent_class;

  gst_depth_element_class_describe (
      klass, "Depth and colour alignment", "Filter/Converter/Video",
      "Brings depth into a colour camera's view, or colour into a depth camera's", nullptr,
      nullptr);
  gst_depth_element_class_add_pad (klass, "depth", GST_DEPTH_DEPTH_CAPS,
                                   gst_cuda_align_pad_get_type ());
  gst_depth_element_class_add_pad (klass, "color", GST_DEPTH_COLOR_CAPS,
                                   gst_cuda_align_pad_get_type ());
  gst_depth_element_class_add_pad (klass, "src",
                                   GST_DEPTH_DEPTH_CAPS "; " GST_DEPTH_VIDEO_CAPS ("RGBA"),
                                   GST_TYPE_AGGREGATOR_PAD);
  gst_depth_properties_install (klass, properties, 0);
  base->configure = configure;
  base->prepare = prepare;
  base->output_caps = output_caps;
  base->process = process;
  base->stop = stop;
}

static void
gst_cuda_align_init (GstCudaAlign *self)
{
  gst_depth_aggregator_add_pair (&self->parent, "depth", "color");
}
