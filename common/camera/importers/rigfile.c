/* Reads our own rig file. */
#include "calibrationfile.h"
#include "importer.h"

#define RIG_VERSION 1

static gboolean
read_distortion (GstDepthNode *entry, DkLens *lens, GError **error)
{
  GstDepthNode *name = gst_depth_node_member (entry, "model");
  GstDepthNode *list = gst_depth_node_member (entry, "distortion");
  GstDepthVector k = {};

  if (list && !gst_depth_node_numbers (list, &k))
    return gst_depth_fail_setting (error, "distortion must be a list of at most %d numbers",
                                   DK_MAX_COEFFICIENTS);
  DkLensModel model = k.n ? DK_LENS_BROWN_CONRADY : DK_LENS_NONE;
  if (name && !gst_depth_lens_model_parse (gst_depth_node_text (name), &model, error))
    return FALSE;
  if (!gst_depth_lens_model_check_length (model, k.n, error))
    return FALSE;
  return gst_depth_import_distortion (lens, model, k.v, k.n, "distortion", error);
}

/* A misspelt key would leave its default in place, and so give wrong geometry. */
static gboolean
check_camera_keys (GstDepthNode *entry, GError **error)
{
  static const gchar *const known[] = { "name", "width", "height", "fx",         "fy",
                                        "cx",   "cy",    "model",  "distortion", "depth_scale",
                                        "pose", "fov",   "fov_y",  "crop",       "cy_from_bottom",
                                        nullptr };
  static const gchar *const notes[] = { "id", "serial", "comment", "description", "fps", nullptr };
  gpointer iterator = nullptr;

  for (struct fy_node_pair *pair; (pair = fy_node_mapping_iterate (entry, &iterator));) {
    const gchar *name = gst_depth_node_text (fy_node_pair_key (pair));
    g_autofree gchar *key = g_ascii_strdown (name ? name : "", -1);

    if (g_ascii_isdigit (key[0]))
      return gst_depth_fail_setting (
          error, "\",%.20s\" stands alone: numbers take a decimal point, not a comma", key);
    if (key[0] != '_' && !g_strv_contains (known, key) && !g_strv_contains (notes, key)) {
      g_autofree gchar *list = g_strjoinv (", ", (gchar **) known);

      return gst_depth_fail_setting (
          error, "\"%.60s\" is none of %s (keys of your own start with _)", key, list);
    }
  }
  return gst_depth_node_check_keys (entry, error);
}

static gboolean
read_crop (GstDepthNode *entry, GstDepthCamera *camera, GError **error)
{
  const guint whole[2] = { camera->geometry.lens.width, camera->geometry.lens.height };
  GstDepthVector crop;

  if (!gst_depth_node_member (entry, "crop"))
    return TRUE;
  if (!gst_depth_import_numbers (entry, "crop", 4, &crop, error))
    return FALSE;
  for (guint i = 0; i < 4; i++) {
    if (crop.v[i] < (i < 2 ? 0 : 1) || crop.v[i] != floor (crop.v[i]) ||
        crop.v[i % 2] + crop.v[i % 2 + 2] > whole[i % 2])
      return gst_depth_fail_setting (
          error, "crop must be x, y, width and height, in whole pixels within the picture");
    camera->crop[i] = (guint) crop.v[i];
  }
  return TRUE;
}

static gboolean
read_lens (GstDepthNode *entry, GstDepthCamera *camera, GError **error)
{
  DkLens *lens = &camera->geometry.lens;

  camera->cy_from_bottom = gst_depth_node_member (entry, "cy_from_bottom") != nullptr;
  if (camera->cy_from_bottom && gst_depth_node_member (entry, "cy|width|height|fov"))
    return gst_depth_fail_setting (error, "cy_from_bottom is for a camera with no cy, size or fov");
  if (!gst_depth_node_member (entry, "fov|fov_y"))
    return gst_depth_import_size (entry, "width", "height", lens, error) &&
           gst_depth_import_number (entry, "fx", &lens->fx, error) &&
           gst_depth_import_number (entry, "fy", &lens->fy, error) &&
           gst_depth_import_number (entry, "cx", &lens->cx, error) &&
           gst_depth_import_number (entry, "cy|cy_from_bottom", &lens->cy, error) &&
           read_crop (entry, camera, error);
  if (gst_depth_node_member (entry, "fx|fy|width|height|crop"))
    return gst_depth_fail_setting (error,
                                   "fov stands for fx, fy, width and height: give it or them");
  return gst_depth_import_optional (entry, "cx", &lens->cx, error) &&
         gst_depth_import_optional (entry, "cy", &lens->cy, error) &&
         gst_depth_import_fov (entry, "fov", 1, &camera->fov_deg, error) &&
         (!gst_depth_node_member (entry, "fov_y") ||
          gst_depth_import_fov (entry, "fov_y", 1, &camera->fov_y_deg, error));
}

static gboolean
read_camera (GstDepthNode *entry, GstDepthImport *import, GError **error)
{
  const gchar *name = gst_depth_node_text (gst_depth_node_member (entry, "name"));
  GstDepthCamera camera;

  gst_depth_camera_init (&camera);
  if (name && (strlen (name) >= sizeof camera.name || !g_utf8_validate (name, -1, nullptr)))
    return gst_depth_fail_setting (error, "name must be at most %d bytes of UTF-8",
                                   GST_DEPTH_MAX_NAME - 1);
  const gchar *source = gst_depth_node_text (gst_depth_node_member (entry, "_source"));
  camera.source = source ? (guint32) g_ascii_strtoull (source, nullptr, 10) : 0;
  gboolean has_pose = gst_depth_node_member (entry, "pose") != nullptr;
  if (!check_camera_keys (entry, error) ||
      (has_pose &&
       !gst_depth_import_pose (entry, "pose", FALSE, camera.geometry.world_from_camera, error)) ||
      !gst_depth_import_optional (entry, "depth_scale", &camera.depth_scale_m, error))
    return FALSE;
  if (has_pose && !gst_depth_node_member (
                      entry, "fx|fy|cx|cy|cy_from_bottom|fov|fov_y|width|height|distortion"))
    return gst_depth_import_add_viewpoint (import, &camera, name, error);
  return read_lens (entry, &camera, error) &&
         read_distortion (entry, &camera.geometry.lens, error) &&
         gst_depth_import_add (import, &camera, name, error);
}

gboolean
gst_depth_import_rig (GstDepthImport *import, GError **error)
{
  GstDepthNode *list = gst_depth_node_member (import->root, "cameras"), *entry;
  gpointer iterator = nullptr;
  gdouble version = RIG_VERSION;

  if (!list)
    return TRUE;
  if (!gst_depth_import_optional (import->root, "version", &version, error))
    return FALSE;
  if (version > RIG_VERSION)
    return gst_depth_fail_setting (error, "it is of version %g, and this gst-depth reads up to %d",
                                   version, RIG_VERSION);
  while ((entry = fy_node_sequence_iterate (list, &iterator)))
    if (!read_camera (entry, import, error))
      return gst_depth_fail_in (error, "camera %u: ", import->cameras->len);
  return import->cameras->len > 0 ||
         gst_depth_fail_setting (error, "\"cameras\" must be a list of one or more");
}

GstDepthRig *
gst_depth_rig_parse (const gchar *text, gsize length, GError **error)
{
  g_autoptr (GstDepthDocument) document = gst_depth_document_parse (text, length, FALSE, error);
  g_autoptr (GArray) cameras = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));
  GstDepthImport import = { .root = document ? fy_document_root (document) : nullptr,
                            .cameras = cameras };

  if (!document || !gst_depth_import_rig (&import, error))
    return nullptr;
  if (cameras->len > 0)
    return gst_depth_rig_new ((const GstDepthCamera *) cameras->data, cameras->len);
  (void) gst_depth_fail_setting (error, "it is not a rig file: it has no list of \"cameras\"");
  return nullptr;
}
