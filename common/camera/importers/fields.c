/* Reads the fields that calibration files have in common. */
#include "importer.h"

#define PICTURE "(image|img|frame|camera)"

gboolean
gst_depth_import_flag (GstDepthNode *mapping, const gchar *keys)
{
  const gchar *text = gst_depth_node_text (gst_depth_node_member (mapping, keys));
  gdouble number;

  return gst_depth_parse_number (text, &number)
             ? number != 0
             : text && g_regex_match_simple ("^(true|yes|on)$", text,
                                             G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

gboolean
gst_depth_import_number (GstDepthNode *mapping, const gchar *keys, gdouble *number, GError **error)
{
  if (!gst_depth_node_member (mapping, keys))
    return gst_depth_fail_setting (error, "%.*s is missing", GST_DEPTH_FIRST_OF (keys));
  return gst_depth_import_optional (mapping, keys, number, error);
}

gboolean
gst_depth_import_optional (GstDepthNode *mapping, const gchar *keys, gdouble *number,
                           GError **error)
{
  GstDepthNode *node = gst_depth_node_member (mapping, keys);

  return !node || gst_depth_parse_number (gst_depth_node_text (node), number) ||
         gst_depth_fail_setting (error, "%.*s must be a number, such as 1.5",
                                 GST_DEPTH_FIRST_OF (keys));
}

gboolean
gst_depth_import_numbers (GstDepthNode *mapping, const gchar *keys, guint n,
                          GstDepthVector *numbers, GError **error)
{
  GstDepthNode *node = gst_depth_node_member (mapping, keys);

  numbers->n = 0;
  if (!node)
    return n == 0 || gst_depth_fail_setting (error, "%.*s is missing", GST_DEPTH_FIRST_OF (keys));
  if (gst_depth_node_numbers (node, numbers) && (n == 0 || numbers->n == n))
    return TRUE;
  return gst_depth_fail_setting (error, "%.*s must be %s%u numbers", GST_DEPTH_FIRST_OF (keys),
                                 n ? "" : "at most ", n ? n : (guint) G_N_ELEMENTS (numbers->v));
}

gboolean
gst_depth_import_side (gdouble number, const gchar *keys, guint32 *pixels, GError **error)
{
  if (number < 1 || number > GST_DEPTH_MAX_SIDE || number != floor (number))
    return gst_depth_fail_setting (error, "%.*s is %g, but must be a whole number from 1 to %d",
                                   GST_DEPTH_FIRST_OF (keys), number, GST_DEPTH_MAX_SIDE);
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

gboolean
gst_depth_import_any_size (GstDepthNode *mapping, DkLens *lens, GError **error)
{
  return gst_depth_import_size (
             mapping, gst_depth_import_key (mapping, PICTURE "(width|w)", "width"),
             gst_depth_import_key (mapping, PICTURE "(height|h)", "height"), lens, error) &&
         gst_depth_import_size_pair (
             mapping, gst_depth_import_key (mapping, PICTURE "(size|resolution)", "resolution"),
             lens, error);
}

/* Scripts write either metres per step or steps per metre. No camera's step is over a metre, so a
 * value above 1 is inverted. */
gboolean
gst_depth_import_depth_scale (GstDepthNode *mapping, GstDepthCamera *camera, GError **error)
{
  gboolean ok =
      gst_depth_import_optional (mapping, "depth_scale|depthScale", &camera->depth_scale_m, error);

  camera->depth_scale_m =
      camera->depth_scale_m > 1 ? 1 / camera->depth_scale_m : camera->depth_scale_m;
  return ok;
}

gboolean
gst_depth_import_fov (GstDepthNode *mapping, const gchar *keys, gdouble per_degree,
                      gdouble *fov_deg, GError **error)
{
  if (!gst_depth_import_number (mapping, keys, fov_deg, error))
    return FALSE;
  *fov_deg /= per_degree;
  return (*fov_deg >= 0.001 && *fov_deg < 179) ||
         gst_depth_fail_setting (error, "%.*s is %g degrees, but must be from 0.001 to below 179",
                                 GST_DEPTH_FIRST_OF (keys), *fov_deg);
}

void
gst_depth_import_transpose (gdouble *matrix, gsize side)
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
    return gst_depth_fail_setting (error, "%.*s must be 4 rows of 4 numbers",
                                   GST_DEPTH_FIRST_OF (keys));
  gst_depth_pose_from_numbers (pose, &numbers);
  if (column_major)
    gst_depth_import_transpose (pose, 4);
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
    gst_depth_import_transpose (rotation.v, 3);
  gst_depth_pose_from_parts (pose, rotation.v, translation.v);
  return check_rigid (pose, rotation_keys, error);
}

void
gst_depth_import_from_opengl (gdouble world_from_camera[16])
{
  for (gsize row = 0; row < 3; row++)
    for (gsize column = 1; column < 3; column++)
      world_from_camera[4 * row + column] = 0 - world_from_camera[4 * row + column];
}
