/**
 * SECTION:element-depthtestsrc
 *
 * Renders an animated analytic scene as depth, as a picture, or as its targets' true positions.
 * Sources with the same scene properties show the same scene, each from its own camera.
 *
 * |[
 * gst-launch-1.0 depthtestsrc output=picture camera=1 ! videoconvert ! autovideosink
 * ]|
 */
#include "common/base/source.h"
#include "common/frame/grid.h"
#include "gst/elements.h"
#include "testscene.h"

#define DEFAULT_WIDTH 640
#define DEFAULT_HEIGHT 480
#define DEPTH_CAPS GST_DEPTH_VIDEO_CAPS ("{ GRAY16_LE, GRAY16_BE }")
#define PICTURE_CAPS GST_DEPTH_VIDEO_CAPS ("{ GRAY8, RGBA }")

G_DECLARE_FINAL_TYPE (GstDepthTestSrc, gst_depth_test_src, GST, DEPTH_TEST_SRC, GstDepthSource)

typedef enum {
  OUTPUT_DEPTH,
  OUTPUT_PICTURE,
  OUTPUT_TRUTH,
} Output;

struct _GstDepthTestSrc {
  GstDepthSource parent;
  Output output;
  GstDepthCalibration calibration;
  GstDepthTestScene scene;
  gint n_cameras;
  gdouble noise;

  GstDepthRig *ring;
  GstDepthCamera announced; /* the camera that the caps state */
  DkRayTable rays;
};

G_DEFINE_TYPE (GstDepthTestSrc, gst_depth_test_src, GST_TYPE_DEPTH_SOURCE)
GST_ELEMENT_REGISTER_DEFINE (depthtestsrc, "depthtestsrc", GST_RANK_NONE,
                             gst_depth_test_src_get_type ())

static const GEnumValue outputs[] = {
  { OUTPUT_DEPTH, "Depth video", "depth" },
  { OUTPUT_PICTURE, "Grey or colour video", "picture" },
  { OUTPUT_TRUTH, "A point cloud of the targets' centres", "truth" },
  {},
};

static const GEnumValue scenes[] = {
  { DK_SCENE_ROOM, "A furnished room of 6 x 6 x 3 m", "room" },
  { DK_SCENE_SKY, "Nothing but the targets", "sky" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstDepthTestSrc, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (ENUM, output, "output", "What to make of the scene", .values = outputs,
            .before_start = TRUE),
  PROPERTY (ENUM, scene.kind, "scene", "What surrounds the targets", .values = scenes),
  PROPERTY (INT, scene.n_targets, "targets", "How many balls fly about", 0, DK_SCENE_MAX_TARGETS,
            3),
  PROPERTY (DOUBLE, scene.target_radius_m, "target-radius", "A ball's radius in metres", 1e-6, 1e6,
            0.15),
  PROPERTY (VECTOR, scene.range, "range",
            "Where the balls fly: xmin,ymin,zmin,xmax,ymax,zmax in metres", .lengths = { 6 },
            .initial_text = "-1.1,-1.1,0.7,1.1,1.1,1.9"),
  PROPERTY (INT, scene.seed, "seed", "Picks the balls' paths and the noise", 0, G_MAXINT, 0),
  PROPERTY (DOUBLE, noise, "noise",
            "Standard deviation of the sensor's noise, in steps of the output", 0, 65535, 0),
  PROPERTY (INT, n_cameras, "cameras",
            "With no calibration: how many cameras stand in a ring round the range", 1,
            GST_DEPTH_MAX_CAMERAS, 4),
  {},
};

static gboolean
configure (GstDepthSource *base, GError **error)
{
  GstDepthTestSrc *self = GST_DEPTH_TEST_SRC (base);

  if (self->scene.range.n == 0)
    return gst_depth_fail_setting (error, "range is not set");
  if (!gst_depth_range_validate (&self->scene.range, error))
    return FALSE;
  g_clear_pointer (&self->ring, gst_depth_rig_unref);
  self->calibration.default_rig = self->ring =
      gst_depth_test_scene_ring (&self->scene, self->n_cameras, DEFAULT_WIDTH, DEFAULT_HEIGHT);
  return gst_depth_calibration_configure (&self->calibration, error) &&
         gst_depth_calibration_entry (&self->calibration, error);
}

static GstCaps *
output_caps (GstDepthSource *base)
{
  static const gchar *const caps[] = { DEPTH_CAPS, PICTURE_CAPS, GST_DEPTH_POINTS_CAPS };

  return gst_caps_from_string (caps[GST_DEPTH_TEST_SRC (base)->output]);
}

static gboolean
fixate (GstDepthSource *base, GstCaps *caps, GError **error)
{
  GstDepthTestSrc *self = GST_DEPTH_TEST_SRC (base);
  GstStructure *video = gst_caps_get_structure (caps, 0);
  gint width, height;

  if (self->output == OUTPUT_TRUTH)
    return TRUE;

  const DkLens *lens = &gst_depth_calibration_entry (&self->calibration, nullptr)->geometry.lens;
  gst_depth_fixate_size (video, lens->width ? (gint) lens->width : DEFAULT_WIDTH,
                         lens->width ? (gint) lens->height : DEFAULT_HEIGHT, &width, &height);
  /* The built-in cameras suit any aspect ratio, so they are made again for the negotiated size. */
  gst_depth_rig_unref (self->ring);
  self->calibration.default_rig = self->ring =
      gst_depth_test_scene_ring (&self->scene, self->n_cameras, width, height);

  g_autoptr (GstCaps) sized = gst_caps_copy (caps);
  const GstDepthCamera *camera =
      gst_depth_calibration_get (&self->calibration, nullptr, sized, nullptr, error);
  if (!camera)
    return FALSE;
  gst_depth_camera_to_caps (camera, &self->announced, video);
  return TRUE;
}

static gboolean
write_truth (GstDepthTestSrc *self, GstDepthJob *job, const DkScene *scene, GError **error)
{
  g_auto (GstDepthFrame) cloud;

  gst_depth_frame_init (&cloud, GST_DEPTH_POINTS, nullptr);
  GstDepthArray *position =
      gst_depth_frame_add (&cloud, "position", DK_F32, scene->n_targets, 3, GST_DEPTH_UNCOUNTED);
  if (!gst_depth_job_write_frame (job, &cloud, error))
    return FALSE;
  dk_copy (job->stream, position->data, scene->targets, gst_depth_array_bytes (position));
  return TRUE;
}

static gboolean
process (GstDepthSource *base, GstDepthJob *job, guint64 index, GstClockTime time, GError **error)
{
  GstDepthTestSrc *self = GST_DEPTH_TEST_SRC (base);
  DkScene scene = gst_depth_test_scene_at (&self->scene, time);

  if (self->output == OUTPUT_TRUTH)
    return write_truth (self, job, &scene, error);

  const GstDepthCamera *camera = &self->calibration.current->cameras[0];
  DkSceneParams params = {
    .scene = &scene,
    .camera = &camera->geometry,
    .depth_scale_m = camera->depth_scale_m,
    .noise = self->noise,
    .noise_seed =
        dk_hash (dk_hash (self->scene.seed) + g_str_hash (camera->name) +
                 (self->calibration.which ? dk_hash (g_str_hash (self->calibration.which)) : 0)) +
        dk_hash (index),
  };
  if (!gst_depth_job_write_image (job, &params.image, error))
    return FALSE;
  if (!dk_same_pose (&camera->geometry, &self->announced.geometry))
    gst_depth_job_set_pose (job, camera->geometry.world_from_camera);
  DK_CALL (draw_scene, job->stream, &self->rays, &params);
  return TRUE;
}

static void
stop (GstDepthSource *base)
{
  GstDepthTestSrc *self = GST_DEPTH_TEST_SRC (base);

  dk_ray_table_clear (&self->rays);
  gst_depth_calibration_clear (&self->calibration);
  g_clear_pointer (&self->ring, gst_depth_rig_unref);
  gst_depth_camera_init (&self->announced);
}

static void
gst_depth_test_src_class_init (GstDepthTestSrcClass *klass)
{
  gst_depth_element_class_describe (
      klass, "Depth test source", "Source/Video",
      "An animated scene as depth or picture, with its calibration and ground truth", nullptr,
      DEPTH_CAPS "; " PICTURE_CAPS "; " GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  gst_depth_properties_install (klass, gst_depth_calibration_properties,
                                G_STRUCT_OFFSET (GstDepthTestSrc, calibration));
  klass->parent_class.configure = configure;
  klass->parent_class.output_caps = output_caps;
  klass->parent_class.fixate = fixate;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_depth_test_src_init (GstDepthTestSrc *self)
{
}
