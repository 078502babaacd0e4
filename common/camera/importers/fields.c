/* Reads the fields that calibration files have in common. */
#include "importer.h"

/* A skew below this is ignored, since it moves no pixel of a usual picture by over half a pixel. */
#define MAX_SKEW_PX 1.0

#define FIRST_OF(keys) (gint) strcspn (keys, "|"), keys

gboolean
gst_depth_import_number (GstDepthNode *mapping, const gchar *keys, gdouble *number, GError **error)
{
  if (!gst_depth_node_member (mapping, keys))
    return gst_depth_fail_setting (error, "%.*s is missing", FIRST_OF (keys));
  return gst_depth_import_optional (mapping, keys, number, error);
}

gboolean
gst_depth_import_optional (GstDepthNode *mapping, const gchar *keys, gdouble *number,
                           GError **error)
{
  GstDepthNode *node = gst_depth_node_member (mapping, keys);

  return !node || gst_depth_parse_number (gst_depth_node_text (node), number) ||
         gst_depth_fail_setting (error, "%.*s must be a number, such as 1.5", FIRST_OF (keys));
}

gboolean
gst_depth_import_numbers (GstDepthNode *mapping, const gchar *keys, guint n,
                          GstDepthVector *numbers, GError **error)
{
  GstDepthNode *node = gst_depth_node_member (mapping, keys);

  numbers->n = 0;
  if (!node)
    return n == 0 || gst_depth_fail_setting (error, "%.*s is missing", FIRST_OF (keys));
  if (gst_depth_node_numbers (node, numbers) && (n == 0 || numbers->n == n))
    return TRUE;
  return gst_depth_fail_setting (error, "%.*s must be %s%u numbers", FIRST_OF (keys),
                                 n ? "" : "at most ", n ? n : (guint) G_N_ELEMENTS (numbers->v));
}

gboolean
gst_depth_import_side (gdouble number, const gchar *keys, guint32 *pixels, GError **error)
{
  if (number < 1 || number > GST_DEPTH_MAX_SIDE || number != floor (number))
    return gst_depth_fail_setting (error, "%.*s is %g, but must be a whole number from 1 to %d",
                                   FIRST_OF (keys), number, GST_DEPTH_MAX_SIDE);
  *pixels = (guint32) number;
  return TRUE;
}

gboolean
gst_depth_import_size (GstDepthNode *mapping, const gchar *width_keys, const gchar *height_keys,
                       DkLens *lens, GError **error)
{
  gdouble side = 0;

  return (!gst_depth_node_member (mapping, width_keys) &&
          !gst_depth_node_member (mapping, height_keys)) ||
         (gst_depth_import_number (mapping, width_keys, &side, error) &&
          gst_depth_import_side (side, width_keys, &lens->width, error) &&
          gst_depth_import_number (mapping, height_keys, &side, error) &&
          gst_depth_import_side (side, height_keys, &lens->height, error));
}

gboolean
gst_depth_import_size_pair (GstDepthNode *mapping, const gchar *keys, DkLens *lens, GError **error)
{
  GstDepthNode *node = gst_depth_node_member (mapping, keys);
  GstDepthVector size;

  if (!node || gst_depth_node_member (node, "width"))
    return gst_depth_import_size (node, "width", "height", lens, error);
  return gst_depth_import_numbers (mapping, keys, 2, &size, error) &&
         gst_depth_import_side (size.v[0], keys, &lens->width, error) &&
         gst_depth_import_side (size.v[1], keys, &lens->height, error);
}

/* Scripts write either metres per step or steps per metre. No camera's step is over a metre, so a
 * value above 1 is inverted. */
gboolean
gst_depth_import_depth_scale (GstDepthNode *mapping, GstDepthCamera *camera, GError **error)
{
  gboolean ok = gst_depth_import_optional (mapping, "depth_scale", &camera->depth_scale_m, error);

  camera->depth_scale_m =
      camera->depth_scale_m > 1 ? 1 / camera->depth_scale_m : camera->depth_scale_m;
  return ok;
}

gboolean
gst_depth_import_fov (GstDepthNode *mapping, const gchar *keys, gdouble per_degree,
                      GstDepthCamera *camera, GError **error)
{
  if (!gst_depth_import_number (mapping, keys, &camera->fov_deg, error))
    return FALSE;
  camera->fov_deg /= per_degree;
  return (camera->fov_deg >= 0.001 && camera->fov_deg < 179) ||
         gst_depth_fail_setting (error, "%.*s is %g degrees, but must be from 0.001 to below 179",
                                 FIRST_OF (keys), camera->fov_deg);
}

static void
transpose (gdouble *matrix, gsize side)
{
  for (gsize i = 0; i < side; i++) {
    for (gsize j = 0; j < i; j++) {
      gdouble below = matrix[i * side + j];

      matrix[i * side + j] = matrix[j * side + i];
      matrix[j * side + i] = below;
    }
  }
}

static gboolean
check_rigid (const gdouble pose[16], const gchar *keys, GError **error)
{
  g_autofree gchar *key = g_strndup (keys, strcspn (keys, "|"));

  return gst_depth_pose_validate (pose, key, error);
}

gboolean
gst_depth_import_pose (GstDepthNode *mapping, const gchar *keys, gboolean column_major,
                       gdouble pose[16], GError **error)
{
  GstDepthVector numbers;

  if (!gst_depth_node_numbers (gst_depth_node_member (mapping, keys), &numbers) ||
      (numbers.n != 16 && (numbers.n != 12 || column_major)))
    return gst_depth_fail_setting (error, "%.*s must be 4 rows of 4 numbers", FIRST_OF (keys));
  gst_depth_pose_from_numbers (pose, &numbers);
  if (column_major)
    transpose (pose, 4);
  return check_rigid (pose, keys, error);
}

gboolean
gst_depth_import_motion (GstDepthNode *mapping, const gchar *rotation_keys,
                         const gchar *translation_keys, gboolean column_major, gdouble pose[16],
                         GError **error)
{
  GstDepthVector rotation, translation;

  if (!gst_depth_import_numbers (mapping, rotation_keys, 9, &rotation, error) ||
      !gst_depth_import_numbers (mapping, translation_keys, 3, &translation, error))
    return FALSE;
  if (column_major)
    transpose (rotation.v, 3);
  gst_depth_pose_from_parts (pose, rotation.v, translation.v);
  return check_rigid (pose, rotation_keys, error);
}

gboolean
gst_depth_import_intrinsics (DkLens *lens, const gdouble *matrix, gsize columns, const gchar *keys,
                             GError **error)
{
  gdouble k[9];

  for (gsize i = 0; i < 9; i++)
    k[i] = matrix[i / 3 * columns + i % 3];
  if (k[2] == 0 && k[5] == 0)
    transpose (k, 3);
  if (k[3] != 0 || k[6] != 0 || k[7] != 0 || k[8] != 1)
    return gst_depth_fail_setting (
        error, "%.*s must be of the form fx 0 cx, 0 fy cy, 0 0 1%s", FIRST_OF (keys),
        k[0] == 0 ? "; zeros mean that the camera is not calibrated" : "");
  if (fabs (k[1]) > MAX_SKEW_PX)
    return gst_depth_fail_setting (error, "%.*s has a skew of %g, which no lens model here has",
                                   FIRST_OF (keys), k[1]);
  lens->fx = k[0];
  lens->fy = k[4];
  lens->cx = k[2];
  lens->cy = k[5];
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
                                              FIRST_OF (keys), n, length)
                    : gst_depth_fail_setting (error, "model is none, but %.*s is not zero",
                                              FIRST_OF (keys));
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
                               "opencv|(simple)?pinhole|perspective"),
    [DK_LENS_INVERSE_BROWN_CONRADY] = "inversebrownconrady",
    [DK_LENS_MODIFIED_BROWN_CONRADY] = "modifiedbrownconrady",
    [DK_LENS_KANNALA_BRANDT] = "kannalabrandt4?|equi(distant)?|(opencv)?fisheye",
    [DK_LENS_FTHETA] = "ftheta|fov",
  };
  GstDepthNode *node = gst_depth_node_member (mapping, keys);
  const gchar *name = node && !gst_depth_node_text (node) ? "?" : gst_depth_node_text (node);
  g_autoptr (GString) letters = g_string_new (nullptr);

  if (!name || !*name)
    return TRUE;
  for (const gchar *c = name; *c; c++)
    if (g_ascii_isalnum (*c))
      g_string_append_c (letters, g_ascii_tolower (*c));
  for (guint i = 0; i < G_N_ELEMENTS (patterns); i++) {
    g_autofree gchar *pattern = g_strdup_printf ("^(.*distortion(model)?)?(%s)$", patterns[i]);

    if (g_regex_match_simple (pattern, letters->str, 0, 0)) {
      *model = i;
      return TRUE;
    }
  }
  return gst_depth_fail_setting (error,
                                 "%.*s is \"%.60s\", which is none of the lens models: "
                                 "Brown-Conrady, Kannala-Brandt and ftheta",
                                 FIRST_OF (keys), name);
}

void
gst_depth_import_from_opengl (gdouble world_from_camera[16])
{
  for (gsize row = 0; row < 3; row++)
    for (gsize column = 1; column < 3; column++)
      world_from_camera[4 * row + column] = 0 - world_from_camera[4 * row + column];
}
