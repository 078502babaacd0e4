#include "calibration.h"
#include "common/camera/importers/calibrationfile.h"
#include "common/util/error.h"

/* Scaling to a rounded size leaves pixels that are this far from square. */
constexpr gdouble SQUARE_PIXEL_TOLERANCE = 0.01;

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstDepthCalibration, __VA_ARGS__)

const GstDepthProperty gst_depth_calibration_properties[] = {
  PROPERTY (STRING, file.path, "calibration",
            "A rig file or another tool's calibration, in place of one that the stream carries",
            .initial_text = nullptr),
  PROPERTY (STRING, which, "camera",
            "Name or index of the file's camera (default: that of a numbered pad, or else the one "
            "that suits the stream)",
            .initial_text = nullptr),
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
  PROPERTY (
      OPTIONAL, depth_scale_m, "depth-scale",
      "Metres per step of 16-bit depth; if set, overrides the calibration and the usual 0.001",
      -G_MAXDOUBLE, G_MAXDOUBLE),
  {},
};

void
gst_depth_rig_file_clear (GstDepthRigFile *file)
{
  g_clear_pointer (&file->loaded_path, g_free);
  g_clear_pointer (&file->rig, gst_depth_rig_unref);
  memset (file->warned, 0, sizeof file->warned);
}

void
gst_depth_rig_file_warn (GstDepthRigFile *file, gpointer element, gboolean for_unnamed_depth)
{
  for (GstDepthCaveat i = 0; file->rig && i < GST_DEPTH_N_CAVEATS; i++) {
    if (!file->rig->caveats[i] || file->warned[i] ||
        (i == GST_DEPTH_CAVEAT_RECTIFIED && !for_unnamed_depth))
      continue;
    g_autofree gchar *text = g_utf8_make_valid (file->rig->caveats[i], -1);

    GST_ELEMENT_WARNING (element, LIBRARY, SETTINGS, ("%s", text), (nullptr));
    file->warned[i] = TRUE;
  }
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
  return gst_depth_check_depth_scale (self->depth_scale_m, error) &&
         gst_depth_rig_file_update (&self->file, error);
}

static const GstDepthRig *
rig_of (const GstDepthCalibration *self)
{
  return self->file.rig ? self->file.rig : self->default_rig;
}

static const GstDepthCamera *
find_named (const GstDepthRig *rig, const gchar *name)
{
  for (guint i = 0; name && *name && i < rig->n_cameras; i++)
    if (g_ascii_strcasecmp (rig->cameras[i].name, name) == 0)
      return &rig->cameras[i];
  return nullptr;
}

static guint32
digest_of (const GstDepthCamera *entry)
{
  const DkLens *lens = &entry->geometry.lens;
  gdouble numbers[16 + 4] = { lens->fx, lens->cx, lens->cy, entry->fov_deg };
  guint32 words[2 * G_N_ELEMENTS (numbers)], digest = g_str_hash (entry->name);

  memcpy (numbers + 4, entry->geometry.world_from_camera, 16 * sizeof (gdouble));
  memcpy (words, numbers, sizeof words);
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++)
    digest = dk_hash (digest ^ words[i]);
  return digest | 1;
}

/* Returns the rig's entry that the stream's camera was made from. Failing that, if the rig has
 * several cameras, it returns the one with the same name. */
static const GstDepthCamera *
find_source (const GstDepthRig *rig, const GstDepthCamera *seen)
{
  for (guint i = 0; seen && seen->source && i < rig->n_cameras + rig->n_variants; i++)
    if (digest_of (&rig->cameras[i]) == seen->source)
      return &rig->cameras[i];
  return seen && rig->n_cameras > 1 ? find_named (rig, seen->name) : nullptr;
}

static const GstDepthCamera *
choose_entry (GstDepthCalibration *self, const GstDepthCamera *carried, GError **error)
{
  const GstDepthRig *rig = rig_of (self);
  const GstDepthCamera *named;

  if (self->which)
    return gst_depth_rig_find (rig, self->which, error);
  if (rig->n_cameras == 1 && (self->file.rig || !self->is_numbered))
    return rig->cameras;
  if (!self->is_numbered &&
      ((named = find_source (rig, carried)) ||
       (named = find_named (rig, self->prefers_depth ? "depth" : self->default_name))))
    return named;
  if (self->default_index < 0 || (*self->default_name && rig->n_cameras > 2))
    (void) gst_depth_fail_setting (
        error, "the calibration has %u cameras, and none is named \"%s\": set camera",
        rig->n_cameras, self->default_name);
  else if ((guint) self->default_index >= rig->n_cameras)
    (void) gst_depth_fail_setting (error, "the calibration has no camera %d: it ends at %u",
                                   self->default_index, rig->n_cameras - 1);
  else
    return &rig->cameras[self->default_index];
  return nullptr;
}

const GstDepthCamera *
gst_depth_calibration_entry (GstDepthCalibration *self, GError **error)
{
  return rig_of (self) ? choose_entry (self, nullptr, error) : nullptr;
}

static gboolean
has_intrinsics (const GstDepthCalibration *self)
{
  return !isnan (self->fx + self->fy + self->cx + self->cy);
}

gboolean
gst_depth_calibration_is_given (const GstDepthCalibration *self, GstCaps *caps)
{
  return rig_of (self) ||
         !(isnan (self->fx) && isnan (self->fy) && isnan (self->cx) && isnan (self->cy)) ||
         self->pose.n > 0 ||
         gst_structure_has_field (gst_caps_get_structure (caps, 0),
                                  GST_DEPTH_CAPS_FIELD_CALIBRATION);
}

static void
override (gdouble *value, gdouble property)
{
  if (!isnan (property))
    *value = property;
}

/* Returns the width of a pixel over its height. */
static gdouble
pixel_aspect_of (const GstStructure *video)
{
  gint n = 1, d = 1;

  gst_structure_get_fraction (video, "pixel-aspect-ratio", &n, &d);
  return n > 0 && fabs ((gdouble) n / d - 1) > SQUARE_PIXEL_TOLERANCE ? (gdouble) n / d : 1;
}

/* Fits a camera from a file. If pixels aren't square, the file may describe the picture as shown.
 */
static gboolean
fit_to_size (GstDepthCamera *camera, guint width, guint height, gdouble pixel_aspect,
             GError **error)
{
  DkLens *lens = &camera->geometry.lens;
  guint shown_width = (guint) CLAMP (round (width * pixel_aspect), 1, G_MAXINT);

  if (camera->fov_deg == 0 &&
      (gst_depth_same_aspect (lens->width, lens->height, width, height) ||
       !gst_depth_same_aspect (lens->width, lens->height, shown_width, height)))
    shown_width = width;
  if (!gst_depth_camera_fit (camera, shown_width, height, error))
    return FALSE;
  if (shown_width != width)
    dk_lens_resample (lens, 0, 0, (gdouble) shown_width / width, 1);
  return TRUE;
}

/* Wider pixels make fx smaller, so fy / fx should be nearer to their aspect ratio than to 1. */
static gboolean
check_pixel_aspect (const DkLens *lens, gdouble pixel_aspect, GError **error)
{
  gdouble ratio = lens->fy / lens->fx;

  return !(fabs (log (ratio / pixel_aspect)) > fabs (log (ratio))) ||
         gst_depth_fail_input (error,
                               "the video's pixel-aspect-ratio is %.4g, but with fx=%g and fy=%g "
                               "the calibration's is %.4g. Calibrate these very frames, or if "
                               "their pixels are square, correct the caps with capssetter",
                               pixel_aspect, lens->fx, lens->fy, ratio);
}

/* Files and properties describe the camera's own pictures, which may since have been decimated.
 * They describe them as shown, so the camera is fitted to the turned size. */
static gboolean
fit_to_video (GstDepthCalibration *self, const GstStructure *video, GError **error)
{
  GstDepthDecimation full = gst_depth_decimation_from_caps (video);
  gdouble pixel_aspect = pixel_aspect_of (video);

  if (self->quarter_turns % 2) {
    full =
        (GstDepthDecimation){ .factor = full.factor, .width = full.height, .height = full.width };
    pixel_aspect = 1 / pixel_aspect;
  }

  guint width = full.width / full.factor, height = full.height / full.factor;
  DkLens *lens = &self->resolved.geometry.lens,
         given = { .fx = self->fx, .fy = self->fy, .cx = self->cx, .cy = self->cy };

  if (!has_intrinsics (self) && (lens->width != width || lens->height != height)) {
    if (!rig_of (self) && lens->width)
      return gst_depth_fail_input (
          error,
          "the stream's calibration is for %ux%u but its frames are %ux%u: after "
          "cropping or scaling, set calibration, or fx, fy, cx and cy",
          lens->width, lens->height, width, height);
    if (!fit_to_size (&self->resolved, full.width, full.height, pixel_aspect, error))
      return FALSE;
    if (full.factor > 1)
      dk_lens_resample (lens, 0, 0, full.factor, full.factor);
  }
  gst_depth_camera_set_size (&self->resolved, width, height);
  if (full.factor > 1)
    dk_lens_resample (&given, 0, 0, full.factor, full.factor);
  override (&lens->fx, given.fx);
  override (&lens->fy, given.fy);
  override (&lens->cx, given.cx);
  override (&lens->cy, given.cy);
  return check_pixel_aspect (lens, pixel_aspect, error);
}

/* Returns whether the calibration's middle suits the stored picture better than one turned on its
 * side. A camera that has only a field of view suits both alike. */
static gboolean
suits_stored_shape (const GstDepthCalibration *self, const GstStructure *video)
{
  GstDepthDecimation full = gst_depth_decimation_from_caps (video);
  const DkLens *lens = &self->resolved.geometry.lens;
  gdouble wideness = has_intrinsics (self)    ? self->cx - self->cy
                     : self->resolved.fov_deg ? 0
                     : lens->width            ? (gdouble) lens->width - lens->height
                                              : lens->cx - lens->cy;

  return wideness * (full.width - full.height) > 0;
}

static gboolean
choose_turns (GstDepthCalibration *self, const GstStructure *video, GError **error)
{
  GstVideoOrientationMethod pending = self->resolved_orientation;
  gint turns = gst_depth_orientation_quarter_turns (pending);

  if (self->is_carried || (turns % 2 == 1 && suits_stored_shape (self, video)))
    turns = 0;
  if (turns < 0 || (turns > 0 && !self->can_turn))
    return gst_depth_orientation_refuse (pending, error);
  self->quarter_turns = turns;
  return TRUE;
}

static gboolean
resolve (GstDepthCalibration *self, const GstStructure *video, GError **error)
{
  const GstDepthRig *rig = rig_of (self);
  const gchar *text = gst_structure_get_string (video, GST_DEPTH_CAPS_FIELD_CALIBRATION);
  g_autoptr (GstDepthRig) carried =
      text ? gst_depth_rig_parse (text, strlen (text), rig ? nullptr : error) : nullptr;
  const GstDepthCamera *source = carried ? carried->cameras : nullptr;

  if (rig && !(source = choose_entry (self, source, error)))
    return FALSE;
  if (!source && text)
    return gst_depth_fail_in (error, "the stream's calibration: ");
  if (!source && !has_intrinsics (self))
    return gst_depth_fail_setting (
        error,
        "the stream has no calibration: set calibration to a file, or all of fx, fy, cx and cy");

  gst_depth_camera_init (&self->resolved);
  if (source)
    self->resolved = *source;
  if (rig)
    self->resolved.source = digest_of (source);
  self->is_carried = !rig && carried;
  if (!choose_turns (self, video, error) || !fit_to_video (self, video, error))
    return FALSE;
  /* Most files give no depth scale, and then the stream's own is used. */
  if (self->resolved.depth_scale_m == GST_DEPTH_DEFAULT_DEPTH_SCALE_M && carried)
    self->resolved.depth_scale_m = carried->cameras->depth_scale_m;
  if (self->resolved.depth_scale_m == GST_DEPTH_DEFAULT_DEPTH_SCALE_M)
    gst_structure_get_double (video, GST_DEPTH_CAPS_FIELD_SCALE, &self->resolved.depth_scale_m);
  override (&self->resolved.depth_scale_m, self->depth_scale_m);
  gst_depth_camera_set_pose (&self->resolved, self->pose.v, self->pose.n);
  gst_depth_camera_turn_back (&self->resolved, self->quarter_turns);
  self->pose_from_stream = !rig && self->pose.n == 0;
  return TRUE;
}

void
gst_depth_calibration_default_to_color (GstDepthCalibration *self, const GstDepthCamera *partner)
{
  gchar name[GST_DEPTH_MAX_NAME] = "color";

  if (partner && g_str_has_suffix (partner->name, "depth"))
    g_snprintf (name, sizeof name, "%.*scolor", (gint) (strlen (partner->name) - strlen ("depth")),
                partner->name);
  if (!g_str_equal (name, self->default_name))
    gst_clear_caps (&self->resolved_for);
  g_strlcpy (self->default_name, name, sizeof self->default_name);
}

void
gst_depth_calibration_pose_beside (const GstDepthCalibration *self, const GstDepthCamera *partner,
                                   gdouble pose[16])
{
  const GstDepthCamera *entry =
      rig_of (self) && self->pose.n == 0 ? find_source (rig_of (self), partner) : nullptr;

  memcpy (pose, self->current->cameras->geometry.world_from_camera, 16 * sizeof *pose);
  if (entry && !dk_same_pose (&entry->geometry, &partner->geometry)) {
    gdouble moved[16];

    gst_depth_pose_invert (moved, entry->geometry.world_from_camera);
    gst_depth_pose_multiply (moved, partner->geometry.world_from_camera, moved);
    gst_depth_pose_multiply (pose, moved, pose);
  }
}

const GstDepthCamera *
gst_depth_calibration_get (GstDepthCalibration *self, GstPad *pad, GstCaps *caps, GstBuffer *buffer,
                           GError **error)
{
  const GstStructure *video = gst_caps_get_structure (caps, 0);
  GstVideoOrientationMethod pending =
      pad ? gst_depth_orientation_pending (pad) : GST_VIDEO_ORIENTATION_IDENTITY;

  /* Turning by 180 degrees or mirroring may begin with no change of caps, so this is for each
   * frame. */
  if (pad && !rig_of (self) && !(has_intrinsics (self) && self->pose.n > 0) &&
      gst_structure_has_field (video, GST_DEPTH_CAPS_FIELD_CALIBRATION) &&
      !gst_depth_orientation_check_carried (pad, error))
    return nullptr;
  if (self->resolved_for != caps || self->resolved_orientation != pending) {
    gst_clear_caps (&self->resolved_for);
    self->resolved_orientation = pending;
    if (!resolve (self, video, error))
      return nullptr;
    self->resolved_for = gst_caps_ref (caps);
  }

  GstDepthCamera camera = self->resolved;
  const gdouble *pose =
      buffer && self->pose_from_stream ? gst_depth_buffer_get_pose (buffer) : nullptr;
  if (pose)
    gst_depth_camera_set_pose (&camera, pose, 16);

  if (!gst_depth_camera_validate (&camera, error))
    return nullptr;
  if (pad && !self->has_doubted_lens)
    self->has_doubted_lens = gst_depth_warn_of_lens (pad, &camera.geometry.lens);
  gst_depth_rig_update (&self->current, &camera, 1);
  return &self->current->cameras[0];
}

gboolean
gst_depth_calibration_lacks_pose (const GstDepthCalibration *self)
{
  return self->pose_from_stream && !self->is_carried;
}

gboolean
gst_depth_calibration_may_lack_pose (const GstDepthCalibration *self)
{
  return self->pose.n == 0 && (rig_of (self) ? rig_of (self)->n_cameras == 1 : !self->is_carried);
}

void
gst_depth_calibration_clear (GstDepthCalibration *self)
{
  self->has_doubted_lens = FALSE;
  self->quarter_turns = 0;
  gst_depth_rig_file_clear (&self->file);
  gst_clear_caps (&self->resolved_for);
  g_clear_pointer (&self->current, gst_depth_rig_unref);
}
