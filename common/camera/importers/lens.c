/* Reads intrinsics and lens distortion in the forms that calibration files have in common. */
#include "importer.h"

/* A skew below this is ignored, since it moves no pixel of a usual picture by over half a pixel. */
#define MAX_SKEW_PX 1.0

gboolean
gst_depth_import_intrinsics (DkLens *lens, const gdouble *matrix, gsize columns, const gchar *keys,
                             GError **error)
{
  gdouble k[9];

  for (gsize i = 0; i < 9; i++)
    k[i] = matrix[i / 3 * columns + i % 3];
  if (k[2] == 0 && k[5] == 0)
    gst_depth_import_transpose (k, 3);
  if (k[3] != 0 || k[6] != 0 || k[7] != 0 || k[8] != 1)
    return gst_depth_fail_setting (
        error, "%.*s must be of the form fx 0 cx, 0 fy cy, 0 0 1%s", GST_DEPTH_FIRST_OF (keys),
        k[0] == 0 ? "; zeros mean that the camera is not calibrated" : "");
  if (fabs (k[1]) > MAX_SKEW_PX)
    return gst_depth_fail_setting (error, "%.*s has a skew of %g, which no lens model here has",
                                   GST_DEPTH_FIRST_OF (keys), k[1]);
  lens->fx = k[0];
  lens->fy = k[4];
  lens->cx = k[2];
  lens->cy = k[5];
  return TRUE;
}

gboolean
gst_depth_import_projection (GstDepthCamera *camera, const gdouble p[12], const gchar *keys,
                             GError **error)
{
  DkLens *lens = &camera->geometry.lens;
  gdouble *pose = camera->geometry.world_from_camera;

  if (!gst_depth_import_intrinsics (lens, p, 4, keys, error))
    return FALSE;
  /* The last column is K times the camera's offset. */
  pose[3] = (p[3] - lens->cx * p[11]) / lens->fx;
  pose[7] = (p[7] - lens->cy * p[11]) / lens->fy;
  pose[11] = p[11];
  return TRUE;
}

gboolean
gst_depth_import_distortion (DkLens *lens, DkLensModel model, const gdouble *k, guint n,
                             const gchar *keys, GError **error)
{
  guint length = gst_depth_lens_model_length (model);

  for (guint i = length; i < n; i++)
    if (k[i] != 0)
      return length ? gst_depth_fail_setting (error,
                                              "%.*s has %u numbers, but its model takes at most %u",
                                              GST_DEPTH_FIRST_OF (keys), n, length)
                    : gst_depth_fail_setting (error, "model is none, but %.*s is not zero",
                                              GST_DEPTH_FIRST_OF (keys));
  memset (lens->k, 0, sizeof lens->k);
  memcpy (lens->k, k, MIN (n, length) * sizeof *k);
  lens->model = n == 0 && model == DK_LENS_BROWN_CONRADY ? DK_LENS_NONE : model;
  return TRUE;
}

gboolean
gst_depth_import_model (GstDepthNode *mapping, const gchar *keys, DkLensModel *model,
                        GError **error)
{
  /* Tools also differ in letter case, in punctuation, and in the prefix that they give the name. */
  static const gchar *const patterns[] = {
    [DK_LENS_NONE] = "none",
    [DK_LENS_BROWN_CONRADY] = ("brownconrady|plumbbob|rationalpolynomial|radtan|radialtangential|"
                               "(full)?opencv|(simple)?(pinhole|radial)|perspective|standard"),
    [DK_LENS_INVERSE_BROWN_CONRADY] = "inversebrownconrady",
    [DK_LENS_MODIFIED_BROWN_CONRADY] = "modifiedbrownconrady",
    [DK_LENS_KANNALA_BRANDT] = "kannalabrandt[48]?|kb4|equi(distant)?|(opencv)?fisheye",
    [DK_LENS_FTHETA] = "ftheta|fov",
  };
  GstDepthNode *node = gst_depth_node_member (mapping, keys);
  const gchar *name = node && !gst_depth_node_text (node) ? "?" : gst_depth_node_text (node);

  if (!name || !*name)
    return TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (patterns); i++) {
    g_autofree gchar *pattern = g_strdup_printf ("^(.*distortion(model)?)?(%s)$", patterns[i]);
    g_autoptr (GRegex) regex = g_regex_new (pattern, 0, 0, nullptr);

    if (gst_depth_import_spelling_matches (name, regex)) {
      *model = i;
      return TRUE;
    }
  }
  return gst_depth_fail_setting (error,
                                 "%.*s is \"%.60s\", which is none of the lens models: "
                                 "Brown-Conrady, Kannala-Brandt and ftheta",
                                 GST_DEPTH_FIRST_OF (keys), name);
}

gboolean
gst_depth_import_opencv_model (GstDepthNode *mapping, DkLensModel *model, GError **error)
{
  *model = DK_LENS_BROWN_CONRADY;
  if (!gst_depth_import_model (mapping,
                               gst_depth_import_key (mapping, "(dist(ortion)?|lens)(model|type)",
                                                     "camera_model|cameraModel|model"),
                               model, error))
    return FALSE;
  if (gst_depth_import_flag (mapping,
                             gst_depth_import_key (mapping, "(is|use)?fisheye(model)?", "fisheye")))
    *model = DK_LENS_KANNALA_BRANDT;
  return TRUE;
}

gboolean
gst_depth_import_opencv_lens (GstDepthNode *mapping, const gchar *matrix_key,
                              const gchar *distortion_key, DkLens *lens, GError **error)
{
  DkLensModel model;
  GstDepthVector matrix, k;

  /* A file with no coefficients is cut short, or has an unknown name for them. */
  if (!gst_depth_node_member (mapping, distortion_key))
    return gst_depth_fail_setting (error, "%s is missing", distortion_key);
  return gst_depth_import_numbers (mapping, matrix_key, 9, &matrix, error) &&
         gst_depth_import_intrinsics (lens, matrix.v, 3, matrix_key, error) &&
         gst_depth_import_opencv_model (mapping, &model, error) &&
         gst_depth_import_numbers (mapping, distortion_key, 0, &k, error) &&
         (k.n == 0 || k.n >= MIN (4, gst_depth_lens_model_length (model)) ||
          gst_depth_import_numbers (mapping, distortion_key, 4, &k, error)) &&
         gst_depth_import_distortion (lens, model, k.v, k.n, distortion_key, error);
}
