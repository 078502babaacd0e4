#include "dltprofile.h"
#include "numbertable.h"

/* These are the columns of a profile. One with no distortion ends before K1. */
enum {
  NUMBER,
  FOCAL,
  WIDTH,
  HEIGHT,
  CX,
  CY,
  ASPECT,
  K1,
  K2,
  P1,
  P2,
  K3,
  N_COLUMNS
};

/* A wand calibration refines the profile's focal length by less than this fraction. */
#define MAX_FOCAL_CHANGE 0.25

static gboolean
read_profile (const gchar *path, const GArray *cameras, GstDepthNumberTable *profile,
              GError **error)
{
  g_autofree gchar *text =
      gst_depth_import_read (path, GST_DEPTH_MAX_CALIBRATION_BYTES, nullptr, error);

  if (!text)
    return FALSE;
  if (!gst_depth_number_table_parse (profile, text) ||
      (profile->n_columns != K1 && profile->n_columns != N_COLUMNS) ||
      (profile->n_rows != 1 && profile->n_rows != cameras->len))
    return gst_depth_fail_setting (
        error,
        "it must have a row of %d numbers for each of the %u cameras, as for a pinhole model",
        N_COLUMNS, cameras->len);
  for (guint i = 0; i < profile->cells->len; i++)
    if (isnan (g_array_index (profile->cells, gdouble, i)))
      return gst_depth_fail_setting (error, "row %u, column %u is not a number",
                                     i / profile->n_columns + 1, i % profile->n_columns + 1);
  for (guint i = 0; i < cameras->len; i++) {
    gdouble focal = gst_depth_number_table_at (profile, i % profile->n_rows, FOCAL),
            fitted = g_array_index (cameras, GstDepthCamera, i).geometry.lens.fx;

    if (fabs (focal / fitted - 1) > MAX_FOCAL_CHANGE)
      return gst_depth_fail_setting (
          error, "it gives camera %u a focal length of %g, but the table gives %g", i + 1, focal,
          fitted);
  }
  return TRUE;
}

/* Returns the name of a table or a profile without the ending that its tool gave it. */
static gchar *
stem_of (const gchar *name)
{
  g_auto (GStrv) parts =
      g_regex_split_simple ("[-_]*(dlt[-_]?coef|(clicker-|camera[-_]?)?profile|\\.[^.]*$)", name,
                            G_REGEX_CASELESS | G_REGEX_RAW, 0);

  return g_strdup (parts[0] ? parts[0] : "");
}

/* Lists the profiles that are named like the table or, if there are none, all that suit it. Argus's
 * other profiles, for bundle adjustment and for single cameras, have other columns. */
static GPtrArray *
find_profiles (const GstDepthImport *import)
{
  g_autofree gchar *folder = g_path_get_dirname (import->path),
                   *base = g_path_get_basename (import->path), *stem = stem_of (base);
  g_autoptr (GDir) entries = g_dir_open (folder, 0, nullptr);
  g_autoptr (GPtrArray) namesakes = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) others = g_ptr_array_new_with_free_func (g_free);

  for (const gchar *name; entries && (name = g_dir_read_name (entries));) {
    if (!g_regex_match_simple ("profile.*\\.txt$", name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
      continue;
    g_autofree gchar *path = g_build_filename (folder, name, nullptr), *its_stem = stem_of (name);
    g_auto (GstDepthNumberTable) profile = {};

    if (g_str_equal (stem, its_stem))
      g_ptr_array_add (namesakes, g_steal_pointer (&path));
    else if (read_profile (path, import->cameras, &profile, nullptr))
      g_ptr_array_add (others, g_steal_pointer (&path));
  }
  return g_ptr_array_ref (namesakes->len ? namesakes : others);
}

/* The tools don't use a profile's size, so it is often wrong, or just twice the principal point. It
 * is believed if it could be a video's, whose sides are nearly always multiples of 8. */
static gboolean
is_real_side (gdouble side, gdouble centre)
{
  return side > 0 && side <= GST_DEPTH_MAX_SIDE && fmod (side, 8) == 0 &&
         fabs (centre / side - 0.5) < 0.05;
}

static void
apply_row (const gdouble *row, guint n_columns, DkLens *lens)
{
  /* The coefficients are for radii in units of the profile's own focal length. */
  gdouble scale = lens->fx / row[FOCAL];

  if (is_real_side (row[WIDTH], lens->cx) && is_real_side (row[HEIGHT], lens->cy)) {
    lens->width = (guint32) row[WIDTH];
    lens->height = (guint32) row[HEIGHT];
  }
  if (n_columns == N_COLUMNS)
    gst_depth_import_distortion (lens, DK_LENS_BROWN_CONRADY,
                                 (gdouble[]){ row[K1] * pow (scale, 2), row[K2] * pow (scale, 4),
                                              row[P1] * scale, row[P2] * scale,
                                              row[K3] * pow (scale, 6) },
                                 5, "", nullptr);
}

gboolean
gst_depth_import_dlt_profile (GstDepthImport *import, GError **error)
{
  g_autoptr (GPtrArray) paths = find_profiles (import);
  g_auto (GstDepthNumberTable) profile = {};

  if (paths->len == 0) {
    gst_depth_import_caveat (
        import, GST_DEPTH_CAVEAT_OTHER,
        "a DLT table has no lens distortion, and no camera profile (*profile*.txt) beside it suits "
        "it, so the pictures are taken to be undistorted");
    return TRUE;
  }
  if (paths->len > 1)
    return gst_depth_fail_setting (
        error, "both %s and %s could be its camera profile: leave only one beside it",
        (gchar *) paths->pdata[0], (gchar *) paths->pdata[1]);
  if (!read_profile (paths->pdata[0], import->cameras, &profile, error))
    return gst_depth_fail_in (error, "%s: ", (gchar *) paths->pdata[0]);
  for (guint i = 0; i < import->cameras->len; i++)
    apply_row (&g_array_index (profile.cells, gdouble, i % profile.n_rows * profile.n_columns),
               profile.n_columns,
               &g_array_index (import->cameras, GstDepthCamera, i).geometry.lens);
  return TRUE;
}
