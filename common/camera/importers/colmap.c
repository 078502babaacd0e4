/* Reads COLMAP's text model. If images.txt is beside cameras.txt, each image becomes a camera, in
 * the order of their names. COLMAP puts the first pixel's centre at 0.5. */
#include "importer.h"

/* This limit is high because most of images.txt is the images' feature points. */
#define MAX_IMAGES_BYTES (512 << 20)

static const struct {
  const gchar *name;
  guint n_focal, n_coefficients;
  DkLensModel model;
} models[] = {
  { "SIMPLE_PINHOLE", 1, 0, DK_LENS_NONE },
  { "PINHOLE", 2, 0, DK_LENS_NONE },
  { "SIMPLE_RADIAL", 1, 1, DK_LENS_BROWN_CONRADY },
  { "RADIAL", 1, 2, DK_LENS_BROWN_CONRADY },
  { "OPENCV", 2, 4, DK_LENS_BROWN_CONRADY },
  { "FULL_OPENCV", 2, 8, DK_LENS_BROWN_CONRADY },
  { "SIMPLE_RADIAL_FISHEYE", 1, 1, DK_LENS_KANNALA_BRANDT },
  { "RADIAL_FISHEYE", 1, 2, DK_LENS_KANNALA_BRANDT },
  { "OPENCV_FISHEYE", 2, 4, DK_LENS_KANNALA_BRANDT },
  { "FOV", 2, 1, DK_LENS_FTHETA },
};

/* Commas separate a line's fields, unless each stands alone between the digits of a number. They
 * are then decimal signs, as COLMAP writes them in some locales. */
static const gchar *
separators_of (const gchar *line)
{
  return strchr (line, ',') &&
                 g_regex_match_simple ("(?<!\\d),|,(?!\\d)|,[^\\s,]*+,", line, G_REGEX_RAW, 0)
             ? " \t,"
             : " \t";
}

static gchar *
next_word (gchar **rest, const gchar *separators)
{
  if (!*rest)
    return "";

  gchar *word = strsep (rest, separators);
  if (*rest)
    *rest += strspn (*rest, separators);
  return g_strdelimit (word, ",", '.');
}

/* Reads a line of the form CAMERA_ID MODEL WIDTH HEIGHT PARAMS[]. */
static gboolean
read_camera (GstDepthImport *import, gchar *line, GError **error)
{
  const gchar *separators = separators_of (line), *id = next_word (&line, separators),
              *model = next_word (&line, separators);
  GstDepthVector numbers = {};
  GstDepthCamera camera;
  DkLens *lens = &camera.geometry.lens;
  gsize i = 0;

  while (i < G_N_ELEMENTS (models) && g_ascii_strcasecmp (model, models[i].name) != 0)
    i++;
  if (i == G_N_ELEMENTS (models))
    return gst_depth_fail_setting (
        error, "MODEL is \"%.60s\", which is none of the lens models here", model);
  if (!line ||
      !gst_depth_scan_numbers (g_strdelimit (line, ",", strchr (separators, ',') ? ' ' : '.'),
                               &numbers) ||
      numbers.n != 4 + models[i].n_focal + models[i].n_coefficients)
    return gst_depth_fail_setting (error, "%s takes WIDTH, HEIGHT and %u PARAMS", model,
                                   2 + models[i].n_focal + models[i].n_coefficients);

  const gdouble *centre = numbers.v + 2 + models[i].n_focal;
  gst_depth_camera_init (&camera);
  *lens = (DkLens){ 0, 0, numbers.v[2], centre[-1], centre[0] - 0.5, centre[1] - 0.5 };
  return gst_depth_import_side (numbers.v[0], "WIDTH", &lens->width, error) &&
         gst_depth_import_side (numbers.v[1], "HEIGHT", &lens->height, error) &&
         gst_depth_import_distortion (lens, models[i].model, centre + 2, models[i].n_coefficients,
                                      "PARAMS", error) &&
         gst_depth_import_add (import, &camera, id, error);
}

/* Reads a line of the form IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME. It skips a line of feature
 * points, which has only numbers, in threes. */
static gboolean
read_image (GstDepthImport *import, const GArray *cameras, gchar *line, GError **error)
{
  const gchar *separators = separators_of (line), *words[9];
  gdouble numbers[9], tenth;
  guint n = 0;

  while (n < 9 && gst_depth_parse_number (words[n] = next_word (&line, separators), &numbers[n]))
    n++;
  if (n % 3 == 0 && n > 0 && (!line || !*line) && (n == 9 || !*words[n]))
    return TRUE;
  if (n < 9)
    return gst_depth_fail_setting (error, "an image must be 9 numbers and a NAME");

  g_autofree gchar *first = g_strndup (line, strcspn (line, separators));
  if (line[strlen (first)] && gst_depth_parse_number (g_strdelimit (first, ",", '.'), &tenth))
    return TRUE;
  for (guint i = 0; i < cameras->len; i++) {
    GstDepthCamera camera = g_array_index (cameras, GstDepthCamera, i);
    gdouble *pose = camera.geometry.world_from_camera;

    if (!g_str_equal (camera.name, words[8]))
      continue;
    if (!gst_depth_pose_from_quaternion (pose, numbers + 1, numbers + 5))
      return gst_depth_fail_setting (error, "%.60s: QW, QX, QY, QZ is not a unit quaternion", line);
    gst_depth_pose_invert (pose, pose);
    return gst_depth_import_add (import, &camera, line, error);
  }
  return gst_depth_fail_setting (error, "%.60s: CAMERA_ID %.20s is not in cameras.txt", line,
                                 words[8]);
}

static gboolean
read_images (GstDepthImport *import, const gchar *path, GError **error)
{
  g_autoptr (GArray) cameras = g_array_copy (import->cameras);
  gsize length;
  g_autofree gchar *text = gst_depth_import_read (path, MAX_IMAGES_BYTES, &length, error);
  gchar *rest = text ? text + gst_depth_bom_length (text, length) : nullptr;

  g_array_set_size (import->cameras, 0);
  for (gchar *line; (line = gst_depth_import_next_line (&rest));)
    if (!read_image (import, cameras, line, error))
      return FALSE;
  if (text && import->cameras->len == 0)
    g_array_append_vals (import->cameras, cameras->data, cameras->len);
  return text != nullptr;
}

/* Sorts in natural order, so that cam2 comes before cam10. */
static gint
compare_names (gconstpointer a, gconstpointer b)
{
  return strverscmp (((const GstDepthCamera *) a)->name, ((const GstDepthCamera *) b)->name);
}

gboolean
gst_depth_import_colmap (GstDepthImport *import, GError **error)
{
  g_autofree gchar *copy = g_strdup (import->text);
  gchar *rest = copy, *line = gst_depth_import_next_line (&rest);

  if (!line || !g_regex_match_simple ("^\\d+[\\s,]+[a-z][a-z_]{2,}([\\s,]|$)", line,
                                      G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return TRUE;
  for (; line; line = gst_depth_import_next_line (&rest))
    if (!read_camera (import, line, error))
      return gst_depth_fail_in (error, "camera %.20s: ", line);

  g_autofree gchar *folder = g_path_get_dirname (import->path);
  g_autofree gchar *images = g_build_filename (folder, "images.txt", nullptr);
  if (g_file_test (images, G_FILE_TEST_EXISTS) && !read_images (import, images, error))
    return gst_depth_fail_in (error, "%s: ", images);
  g_array_sort (import->cameras, compare_names);
  return TRUE;
}
