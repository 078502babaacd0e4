/**
 * SECTION:element-cudarender3d
 *
 * Draws point clouds or voxel grids as video. The view frames the data by itself, and orbits it.
 *
 * |[
 * gst-launch-1.0 depthtestsrc ! cudadeproject ! cudarender3d ! videoconvert ! autovideosink
 * ]|
 */
#include "common/base/transform.h"
#include "common/frame/cloud.h"
#include "gst/elements.h"
#include "kernels/render/render.h"

#define FORMATS "{ RGBA, BGRA, RGBx, BGRx }"
#define DEFAULT_WIDTH 1280
#define DEFAULT_HEIGHT 720
#define RADIANS(degrees) ((degrees) * (G_PI / 180))
/* A cloud from one camera has no back, so by default the view only swings this far to either
 * side. */
#define SWING_DEGREES 35

G_DECLARE_FINAL_TYPE (GstCudaRender3d, gst_cuda_render_3d, GST, CUDA_RENDER_3D, GstDepthTransform)

typedef enum {
  ORBIT_AUTO,
  ORBIT_CIRCLE,
  ORBIT_SWING,
} Orbit;

struct _GstCudaRender3d {
  GstDepthTransform parent;
  gint up;
  Orbit orbit;
  gdouble azimuth_deg, elevation_deg, orbit_deg_per_s, zoom, point_size_m;
  DkColormap colormap;
  const gchar *color_by;
  gboolean shade;

  gboolean oriented;
  DkVec3 up_axis, front;
  DkRender state;
};

G_DEFINE_TYPE (GstCudaRender3d, gst_cuda_render_3d, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudarender3d, "cudarender3d", GST_RANK_NONE,
                             gst_cuda_render_3d_get_type ())

/* Axes count from 1, and are negative when they point the other way. */
static const GEnumValue ups[] = {
  { 0, "The axis nearest to the cameras' own up, or with no cameras z", "auto" },
  { 1, "+x", "x" },
  { 2, "+y", "y" },
  { 3, "+z", "z" },
  { -1, "-x", "minus-x" },
  { -2, "-y", "minus-y" },
  { -3, "-z", "minus-z" },
  {},
};

static const GEnumValue orbits[] = {
  { ORBIT_AUTO, "Swing for the cloud of one camera, else circle", "auto" },
  { ORBIT_CIRCLE, "All the way round", "circle" },
  { ORBIT_SWING, "From side to side", "swing" },
  {},
};

static const GEnumValue colormaps[] = {
  { DK_COLORMAP_AUTO, "A cloud's own colours or else turbo; inferno for a grid", "auto" },
  { DK_COLORMAP_TURBO, "Blue, green, yellow, red", "turbo" },
  { DK_COLORMAP_VIRIDIS, "Purple, green, yellow", "viridis" },
  { DK_COLORMAP_INFERNO, "Black, red, yellow", "inferno" },
  { DK_COLORMAP_GRAY, "Grey to white", "gray" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaRender3d, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (ENUM, up, "up", "Which way is up", .values = ups),
  PROPERTY (DOUBLE, azimuth_deg, "azimuth", "Degrees round from behind the first camera, at time 0",
            -360, 360, 20),
  PROPERTY (DOUBLE, elevation_deg, "elevation", "Degrees above the horizon", -90, 90, 25),
  PROPERTY (ENUM, orbit, "orbit", "How the view moves", .values = orbits),
  PROPERTY (DOUBLE, orbit_deg_per_s, "orbit-speed", "Degrees a second (0: a still view)", -3600,
            3600, 15),
  PROPERTY (DOUBLE, zoom, "zoom", "How many times nearer than the framing to be", 0.01, 100, 1),
  PROPERTY (DOUBLE, point_size_m, "point-size",
            "A point's diameter in metres (0: from the cloud's density)", 0, 1e6, 0),
  PROPERTY (ENUM, colormap, "colormap",
            "For a point's distance from its camera, or its height; or a voxel's value",
            .values = colormaps),
  PROPERTY (STRING, color_by, "color-by",
            "The array that colours a cloud, or NAME:N for element N of a wide one (default: its "
            "colours, distances or heights)",
            .initial_text = nullptr),
  PROPERTY (BOOLEAN, shade, "shade", "Light a cloud by its normals, if it has them",
            .initial = TRUE),
  {},
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GST_CUDA_RENDER_3D (base)->oriented = FALSE;
  return TRUE;
}

static void
fixate (GstDepthTransform *base, GstStructure *output)
{
  gint width, height;

  gst_depth_fixate_size (output, DEFAULT_WIDTH, DEFAULT_HEIGHT, &width, &height);
}

static DkVec3
signed_axis (gint axis)
{
  return dk_scale (dk_vec3 (ABS (axis) == 1, ABS (axis) == 2, ABS (axis) == 3), axis < 0 ? -1 : 1);
}

/* Chooses the up and front directions. This is done only once, so that the view stays fixed when a
 * camera moves. */
static void
orient (GstCudaRender3d *self, const GstDepthRig *rig)
{
  DkVec3 cameras_up = dk_vec3 (0, 0, 0), back = dk_vec3 (-1, 0, 0);
  gint up = 3;

  for (guint i = rig ? rig->n_cameras : 0; i-- > 0;) {
    DkPose pose = dk_camera_pose (&rig->cameras[i].geometry);

    if (!gst_depth_camera_has_lens (&rig->cameras[i]))
      continue;
    cameras_up = dk_add (cameras_up, dk_rotate (&pose, dk_vec3 (0, -1, 0)));
    back = dk_rotate (&pose, dk_vec3 (0, 0, -1));
  }
  for (gint axis = -3; axis <= 3; axis++)
    if (axis && dk_dot (cameras_up, signed_axis (axis)) > dk_dot (cameras_up, signed_axis (up)))
      up = axis;
  up = self->up ? self->up : up;

  self->up_axis = signed_axis (up);
  back = dk_advance (back, self->up_axis, -dk_dot (back, self->up_axis));
  self->front = dk_length (back) > 1e-3 ? dk_normalize (back) : signed_axis (ABS (up) % 3 + 1);
  self->oriented = TRUE;
}

static gdouble
azimuth_deg (GstCudaRender3d *self, GstClockTime pts, gboolean one_sided)
{
  gdouble travelled =
      GST_CLOCK_TIME_IS_VALID (pts) ? self->orbit_deg_per_s * (gdouble) pts / GST_SECOND : 0;

  if (self->orbit == ORBIT_CIRCLE || (self->orbit == ORBIT_AUTO && !one_sided))
    return self->azimuth_deg + travelled;
  /* The swing is centred on the camera and starts from the azimuth, if that is within the swing.
   * Otherwise it is centred on the azimuth. */
  gdouble middle = fabs (self->azimuth_deg) <= SWING_DEGREES ? 0 : self->azimuth_deg;
  return middle + SWING_DEGREES * sin (asin ((self->azimuth_deg - middle) / SWING_DEGREES) +
                                       travelled / SWING_DEGREES);
}

static void
draw_grid (GstCudaRender3d *self, GstDepthJob *job, const GstDepthFrame *grid,
           const DkRenderView *view)
{
  guint n_cameras = grid->cameras ? grid->cameras->n_cameras : 0;
  g_autofree DkCamera *cameras = g_new (DkCamera, n_cameras);
  DkRenderGridParams params = { *view, gst_depth_frame_find (grid, "value")->data, grid->grid,
                                cameras };

  for (guint i = 0; i < n_cameras; i++)
    if (grid->cameras->cameras[i].geometry.lens.width)
      cameras[params.n_cameras++] = grid->cameras->cameras[i].geometry;
  DK_CALL (render_grid, job->stream, &self->state, &params);
}

static gboolean
choose_colors (GstCudaRender3d *self, const GstDepthFrame *cloud, DkRenderPointsParams *params,
               GError **error)
{
  const gchar *wanted = self->color_by                       ? self->color_by
                        : self->colormap == DK_COLORMAP_AUTO ? "color"
                                                             : nullptr;
  const GstDepthArray *array = wanted ? gst_depth_frame_find (cloud, wanted) : nullptr;
  guint64 element = 0;

  if (array && g_str_equal (wanted, "color")) {
    params->colors = array->data;
  } else if (g_strcmp0 (wanted, "normal") == 0 && gst_depth_array_is (array, DK_F32, 3)) {
    params->colors_by_normal = TRUE;
  } else if (self->color_by) {
    g_auto (GStrv) parts = g_strsplit (wanted, ":", 2);
    gboolean indexed = !array && parts[1];

    if (!array && !(array = gst_depth_frame_find (cloud, parts[0])))
      return gst_depth_fail_setting (error, "color-by is \"%s\", but the cloud has no such array",
                                     wanted);
    if ((indexed && !g_ascii_string_to_unsigned (parts[1], 10, 0, G_MAXUINT, &element, nullptr)) ||
        element >= gst_depth_array_width (array))
      return gst_depth_fail_setting (
          error, "color-by is \"%s\", but that array has %zu elements, counted from 0", wanted,
          gst_depth_array_width (array));
    params->values = gst_depth_column (array, nullptr);
    params->element = element;
  }
  return TRUE;
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaRender3d *self = GST_CUDA_RENDER_3D (base);
  DkRenderView view = { .elevation = RADIANS (self->elevation_deg),
                        .zoom = self->zoom,
                        .colormap = self->colormap };
  g_auto (GstDepthFrame) frame;

  if (!gst_depth_job_read_frame (job, &base->port, input, &frame, error) ||
      !gst_depth_job_write_image (job, &view.picture, error))
    return FALSE;

  gboolean one_sided = frame.kind == GST_DEPTH_POINTS && gst_depth_cloud_camera (&frame);
  if (!self->oriented)
    orient (self, frame.cameras);
  view.up = self->up_axis;
  view.front = self->front;
  view.azimuth = RADIANS (azimuth_deg (self, GST_BUFFER_PTS (input), one_sided));
  if (frame.kind == GST_DEPTH_GRID) {
    draw_grid (self, job, &frame, &view);
    return TRUE;
  }

  const GstDepthArray *normal = gst_depth_frame_find (&frame, "normal");
  DkVec3 viewpoint = gst_depth_cloud_viewpoint (&frame, 0);
  DkRenderPointsParams params = {
    .view = view,
    .positions = gst_depth_cloud_positions (&frame),
    .points = gst_depth_cloud_rows (&frame),
    .normals = gst_depth_array_is (normal, DK_F32, 3) ? normal->data : nullptr,
    .shades = self->shade,
    .viewpoint = one_sided ? &viewpoint : nullptr,
    .point_size_m = self->point_size_m,
  };
  if (!choose_colors (self, &frame, &params, error))
    return FALSE;
  DK_CALL (render_points, job->stream, &self->state, &params);
  return TRUE;
}

/* When time jumps, the view is framed anew. */
static void
reset (GstDepthTransform *base)
{
  dk_scratch_clear (&GST_CUDA_RENDER_3D (base)->state.framing);
}

static void
stop (GstDepthTransform *base)
{
  dk_render_clear (&GST_CUDA_RENDER_3D (base)->state);
}

static void
gst_cuda_render_3d_class_init (GstCudaRender3dClass *klass)
{
  gst_depth_element_class_describe (
      klass, "3-D view", "Filter/Converter/Video", "Draws point clouds or voxel grids as video",
      GST_DEPTH_POINTS_CAPS "; " GST_DEPTH_GRID_CAPS,
      GST_DEPTH_VIDEO_CAPS (FORMATS) GST_DEPTH_OR_CUDA_CAPS (FORMATS));
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.fixate = fixate;
  klass->parent_class.process = process;
  klass->parent_class.reset = reset;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_render_3d_init (GstCudaRender3d *self)
{
}
