#include "calibration.h"
#include "error.h"

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstDepthCalibration, __VA_ARGS__)

const GstDepthProperty gst_depth_calibration_properties[] = {
  PROPERTY (STRING, file.path, "calibration",
            "Rig file, in place of a calibration that the stream carries", .initial_text = NULL),
  PROPERTY (STRING, which, "camera",
            "Name or index of the rig's camera (default: the first, or on a pad its number)",
            .initial_text = NULL),
  PROPERTY (OPTIONAL, fx, "fx",
            "Horizontal focal length in pixels; if set, overrides the calibration", -G_MAXDOUBLE,
            G_MAXDOUBLE),
  PROPERTY (OPTIONAL, fy, "fy",
            "Vertical focal length in pixels; if set, overrides the calibration", -G_MAXDOUBLE,
            G_MAXDOUBLE),
  PROPERTY (OPTIONAL, cx, "cx", "Column of the principal point; if set, overrides the calibration",
            -G_MAXDOUBLE, G_MAXDOUBLE),
  PROPERTY (OPTIONAL, cy, "cy", "Row of the principal point; if set, overrides the calibration",
            -G_MAXDOUBLE, G_MAXDOUBLE),
  PROPERTY (VECTOR, pose, "pose",
            "Camera-to-world matrix in metres, row by row; if set, overrides the calibration",
            .lengths = { 12, 16 }),
  PROPERTY (OPTIONAL, depth_scale_m, "depth-scale",
            "Metres per step of depth; if set, overrides the calibration", -G_MAXDOUBLE,
            G_MAXDOUBLE, GST_DEPTH_DEFAULT_DEPTH_SCALE_M),
  { 0 },
};

static gboolean
pose_meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  memcpy (((GstDepthPoseMeta *) meta)->world_from_camera, params, 16 * sizeof (gdouble));
  return TRUE;
}

static gboolean
pose_meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  gst_depth_buffer_add_pose (to, ((GstDepthPoseMeta *) meta)->world_from_camera);
  return TRUE;
}

static const GstMetaInfo *
pose_meta_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info)) {
    /* With no tags, converters keep it. */
    static const gchar *tags[] = { NULL };
    GType api = gst_meta_api_type_register ("GstDepthPoseMetaAPI", tags);

    g_once_init_leave (&info, gst_meta_register (api, "GstDepthPoseMeta", sizeof (GstDepthPoseMeta),
                                                 pose_meta_init, NULL, pose_meta_transform));
  }
  return info;
}

void
gst_depth_buffer_add_pose (GstBuffer *buffer, const gdouble world_from_camera[16])
{
  gst_buffer_add_meta (buffer, pose_meta_info (), (gpointer) world_from_camera);
}

void
gst_depth_rig_file_clear (GstDepthRigFile *file)
{
  g_clear_pointer (&file->loaded_path, g_free);
  g_clear_pointer (&file->rig, gst_depth_rig_unref);
}

gboolean
gst_depth_rig_file_update (GstDepthRigFile *file, GError **error)
{
  if (g_strcmp0 (file->path, file->loaded_path) == 0)
    return TRUE;

  gst_depth_rig_file_clear (file);
  if (file->path && !(file->rig = gst_depth_rig_load (file->path, error)))
    return FALSE;
  file->loaded_path = g_strdup (file->path);
  return TRUE;
}

gboolean
gst_depth_calibration_configure (GstDepthCalibration *self, GError **error)
{
  gst_clear_caps (&self->resolved_for);
  return gst_depth_rig_file_update (&self->file, error);
}

const GstDepthCamera *
gst_depth_calibration_entry (GstDepthCalibration *self, GError **error)
{
  const GstDepthRig *rig = self->file.rig ? self->file.rig : self->default_rig;
  /* A pad's own file of one camera needs no choosing. */
  guint index = self->file.rig && rig->n_cameras == 1 ? 0 : self->default_index;

  if (!rig)
    return NULL;
  if (self->which)
    return gst_depth_rig_find (rig, self->which, error);
  if (index < rig->n_cameras)
    return &rig->cameras[index];
  (void) gst_depth_fail_setting (error, "the calibration has no camera %u: it ends at %u", index,
                                 rig->n_cameras - 1);
  return NULL;
}

static gboolean
fit_to_size (DkLens *lens, guint width, guint height, gboolean may_rescale, GError **error)
{
  gdouble x_scale = (gdouble) width / lens->width, y_scale = (gdouble) height / lens->height;

  if (lens->width == width && lens->height == height)
    return TRUE;
  if (!may_rescale)
    return gst_depth_fail_input (
        error,
        "the stream's calibration is for %ux%u but its frames are %ux%u: after "
        "cropping or scaling, set calibration, or fx, fy, cx and cy",
        lens->width, lens->height, width, height);
  if (!gst_depth_same_aspect (lens->width, lens->height, width, height))
    return gst_depth_fail_input (
        error, "the calibration is for %ux%u but the frames are %ux%u, another aspect ratio",
        lens->width, lens->height, width, height);

  lens->fx *= x_scale;
  lens->fy *= y_scale;
  lens->cx = (lens->cx + 0.5) * x_scale - 0.5;
  lens->cy = (lens->cy + 0.5) * y_scale - 0.5;
  return TRUE;
}

static void
override (gdouble *value, gdouble property)
{
  if (!isnan (property))
    *value = property;
}

static gboolean
resolve (GstDepthCalibration *self, const GstStructure *video, GError **error)
{
  const gchar *carried = gst_structure_get_string (video, GST_DEPTH_CAPS_FIELD_CALIBRATION);
  gboolean has_file = self->file.rig || self->default_rig;
  gboolean has_intrinsics = !isnan (self->fx + self->fy + self->cx + self->cy);
  g_autoptr (GstDepthRig) carried_rig = NULL;
  const GstDepthCamera *source = NULL;
  DkLens *lens = &self->resolved.geometry.lens;
  gint width = 0, height = 0;

  if (has_file) {
    if (!(source = gst_depth_calibration_entry (self, error)))
      return FALSE;
  } else if (carried) {
    if (!(carried_rig = gst_depth_rig_parse (carried, strlen (carried), error)))
      return gst_depth_fail_in (error, "the stream's calibration: ");
    source = &carried_rig->cameras[0];
  } else if (!has_intrinsics) {
    return gst_depth_fail_setting (error,
                                   "the stream has no calibration: set calibration to a rig file, "
                                   "or all of fx, fy, cx and cy");
  }

  gst_depth_camera_init (&self->resolved);
  if (source)
    self->resolved = *source;
  gst_structure_get (video, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, NULL);
  if (!has_intrinsics && !fit_to_size (lens, width, height, has_file, error))
    return FALSE;
  lens->width = width;
  lens->height = height;
  override (&lens->fx, self->fx);
  override (&lens->fy, self->fy);
  override (&lens->cx, self->cx);
  override (&lens->cy, self->cy);
  override (&self->resolved.depth_scale_m, self->depth_scale_m);
  gst_depth_camera_set_pose (&self->resolved, self->pose.v, self->pose.n);
  self->pose_from_stream = !has_file && self->pose.n == 0;
  return TRUE;
}

const GstDepthCamera *
gst_depth_calibration_get (GstDepthCalibration *self, GstCaps *caps, GstBuffer *buffer,
                           GError **error)
{
  if (self->resolved_for != caps) {
    gst_clear_caps (&self->resolved_for);
    if (!resolve (self, gst_caps_get_structure (caps, 0), error))
      return NULL;
    self->resolved_for = gst_caps_ref (caps);
  }

  GstDepthCamera camera = self->resolved;
  GstMeta *meta = buffer && self->pose_from_stream
                      ? gst_buffer_get_meta (buffer, pose_meta_info ()->api)
                      : NULL;
  if (meta)
    gst_depth_camera_set_pose (&camera, ((GstDepthPoseMeta *) meta)->world_from_camera, 16);

  if (!gst_depth_camera_validate (&camera, error))
    return NULL;
  gst_depth_rig_update (&self->current, &camera, 1);
  return &self->current->cameras[0];
}

void
gst_depth_calibration_clear (GstDepthCalibration *self)
{
  gst_depth_rig_file_clear (&self->file);
  gst_clear_caps (&self->resolved_for);
  g_clear_pointer (&self->current, gst_depth_rig_unref);
}
