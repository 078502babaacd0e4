/* Reads the direct linear transformation (DLT) tables of EasyWand, DLTcal and Argus. A camera's 11
 * coefficients are its 3x4 projection matrix, row by row, divided by the last entry. That hides the
 * matrix's sign, and so whether the camera faces forwards or backwards. Nor does the table say
 * whether rows count from the top or from the bottom. */
#include "dltprofile.h"
#include "numbertable.h"

#define N_COEFFICIENTS 11
/* A DLT is fitted with a skew, which our lens models lack. Up to this many pixels of error at the
 * picture's edge get a caveat, and more are refused. */
#define MAX_SKEW_ERROR_PX 10
/* Cameras that converge or diverge by this many radians on average are taken to converge. */
#define CLEAR_CONVERGENCE 0.3

static gdouble
dot (const gdouble *a, const gdouble *b)
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Factors @p into K [R | t] by RQ decomposition, with the world's origin in front of the camera.
 * The camera's pose may then be a reflection. */
static gboolean
decompose (const gdouble p[12], GstDepthCamera *camera, gdouble *skew_error_px)
{
  gdouble k[3][3] = {}, *pose = camera->geometry.world_from_camera;

  gst_depth_camera_init (camera);
  memcpy (pose, p, 12 * sizeof *p);
  for (gint i = 2; i >= 0; i--) {
    gdouble *row = pose + 4 * i, length = sqrt (dot (row, row));

    for (gint j = 2; j > i; j--) {
      k[i][j] = dot (row, pose + 4 * j);
      for (gint n = 0; n < 4; n++)
        row[n] -= k[i][j] * pose[4 * j + n];
    }
    k[i][i] = sqrt (dot (row, row));
    if (!(k[i][i] > 1e-6 * length))
      return FALSE;
    for (gint n = 0; n < 4; n++)
      row[n] /= k[i][i];
  }
  gst_depth_pose_invert (pose, pose);
  camera->geometry.lens = (DkLens){ .fx = k[0][0] / k[2][2],
                                    .fy = k[1][1] / k[2][2],
                                    .cx = k[0][2] / k[2][2],
                                    .cy = k[1][2] / k[2][2] };
  *skew_error_px = fabs (k[0][1] / k[1][1] * camera->geometry.lens.cy);
  return TRUE;
}

static gboolean
is_reflection (const gdouble pose[16])
{
  DkPose narrow = dk_pose_from_matrix (pose);

  return dk_dot (dk_cross (narrow.row[0], narrow.row[1]), narrow.row[2]) < 0;
}

static void
reverse_axis (GstDepthCamera *camera, gsize axis)
{
  for (gsize row = 0; row < 3; row++)
    camera->geometry.world_from_camera[4 * row + axis] *= -1;
}

/* A camera with all three axes reversed has the same projection, and the other handedness. */
static void
turn_around (GstDepthCamera *camera)
{
  for (gsize axis = 0; axis < 3; axis++)
    reverse_axis (camera, axis);
}

/* Returns roughly the mean angle by which the optical axes of two cameras converge. */
static gdouble
mean_convergence (const GstDepthCamera *cameras, guint n)
{
  gdouble mean = 0;

  for (guint i = 0; i < n; i++) {
    for (guint j = 0; j < i; j++) {
      const gdouble *a = cameras[i].geometry.world_from_camera,
                    *b = cameras[j].geometry.world_from_camera;
      const gdouble baseline[] = { b[3] - a[3], b[7] - a[7], b[11] - a[11] },
                    turn[] = { a[2] - b[2], a[6] - b[6], a[10] - b[10] };

      if (dot (baseline, baseline) > 0)
        mean += dot (turn, baseline) / sqrt (dot (baseline, baseline)) / (n * (n - 1) / 2.0);
    }
  }
  return mean;
}

/* All of a table's cameras have the same handedness, which leaves two solutions. The right one has
 * cameras that converge or, if they are near parallel, that mostly face the origin. */
static void
face_the_scene (GstDepthCamera *cameras, guint n)
{
  guint n_turned = 0;

  for (guint i = 0; i < n; i++) {
    if (is_reflection (cameras[i].geometry.world_from_camera)) {
      turn_around (&cameras[i]);
      n_turned++;
    }
  }
  gdouble convergence = mean_convergence (cameras, n);
  if (fabs (convergence) > CLEAR_CONVERGENCE || 2 * n_turned == n ? convergence < 0
                                                                  : 2 * n_turned > n)
    for (guint i = 0; i < n; i++)
      turn_around (&cameras[i]);
}

static gboolean
is_from_argus (const GstDepthImport *import)
{
  return g_regex_match_simple ("dlt-coefficients[^/]*$", import->path, G_REGEX_RAW, 0);
}

/* In a right-handed world, rows that count from the bottom make the cameras reflections. Argus
 * counts from the bottom too, but mirrors its world instead unless it was given three axes. Its
 * table is for points from elsewhere if the rows of all cameras run down along the world's z. */
static gboolean
counts_from_bottom (const GstDepthImport *import)
{
  const GstDepthCamera *cameras = (const GstDepthCamera *) import->cameras->data;
  gboolean upright = TRUE;

  if (import->pixel_origin != GST_DEPTH_PIXEL_ORIGIN_AUTO)
    return import->pixel_origin == GST_DEPTH_PIXEL_ORIGIN_BOTTOM_LEFT;
  for (guint i = 0; i < import->cameras->len; i++)
    upright &= cameras[i].geometry.world_from_camera[9] < -0.5;
  return is_reflection (cameras->geometry.world_from_camera) ||
         (is_from_argus (import) && !upright);
}

/* Makes the rows count from the top. In Argus a row is the height minus y, and elsewhere 1 less. */
static void
flip_rows (GstDepthCamera *camera, gboolean from_argus)
{
  DkLens *lens = &camera->geometry.lens;

  reverse_axis (camera, 1);
  lens->k[2] = 0 - lens->k[2];
  lens->cy -= from_argus;
  camera->cy_from_bottom = TRUE;
  if (lens->width)
    gst_depth_camera_set_size (camera, lens->width, lens->height);
}

static gboolean
convert_conventions (GstDepthImport *import, GError **error)
{
  gboolean from_bottom = counts_from_bottom (import);

  for (guint i = 0; i < import->cameras->len; i++) {
    GstDepthCamera *camera = &g_array_index (import->cameras, GstDepthCamera, i);
    gdouble *pose = camera->geometry.world_from_camera;

    if (from_bottom)
      flip_rows (camera, is_from_argus (import));
    if (is_reflection (pose)) {
      for (gsize column = 0; column < 4; column++)
        pose[4 + column] *= -1;
      gst_depth_import_caveat (import, GST_DEPTH_CAVEAT_OTHER,
                               "with rows counted from the %s its world is left-handed, so y is "
                               "negated. gst-depth-rig --pixel-origin says how rows count",
                               from_bottom ? "bottom" : "top");
    }
    if (!gst_depth_camera_validate (camera, error))
      return gst_depth_fail_in (error, "%s: ", camera->name);
  }
  return TRUE;
}

/* Reads the coefficients of a column or, if the table is @transposed, of a row. */
static gboolean
read_camera (GstDepthImport *import, const GstDepthNumberTable *table, gboolean transposed,
             guint index, GError **error)
{
  g_autofree gchar *name = g_strdup_printf ("cam%u", index + 1);
  gdouble p[12] = { [N_COEFFICIENTS] = 1 }, skew_error_px;
  GstDepthCamera camera;

  for (guint i = 0; i < (transposed ? table->n_columns : table->n_rows); i++)
    if (isnan (p[i] = gst_depth_number_table_at (table, transposed ? index : i,
                                                 transposed ? i : index)))
      return gst_depth_fail_setting (error, "%s: DLT coefficient %u is not a number", name, i + 1);
  if (p[N_COEFFICIENTS] != 1)
    return gst_depth_fail_setting (error,
                                   "%s: a DLT has 11 coefficients, and a 12th must be 1. If this "
                                   "is a camera profile, give the DLT table beside it",
                                   name);
  if (!decompose (p, &camera, &skew_error_px))
    return gst_depth_fail_setting (error, "%s: its DLT coefficients describe no perspective camera",
                                   name);
  if (skew_error_px > MAX_SKEW_ERROR_PX)
    return gst_depth_fail_setting (error,
                                   "%s: its skew moves pixels by up to %.1f, and no lens model "
                                   "here has one. Fit a modified DLT, which has none",
                                   name, skew_error_px);
  if (skew_error_px > 1)
    gst_depth_import_caveat (import, GST_DEPTH_CAVEAT_OTHER,
                             "the skew of %s is left out, which moves pixels by up to %.1f", name,
                             skew_error_px);
  return gst_depth_import_add_viewpoint (import, &camera, name, error);
}

static gboolean
is_dlt_length (guint n)
{
  return n == N_COEFFICIENTS || n == N_COEFFICIENTS + 1;
}

gboolean
gst_depth_import_dlt (GstDepthImport *import, GError **error)
{
  g_auto (GstDepthNumberTable) table = {};

  /* The rows of a document's matrix could pass for a table, with its keys as the title. */
  if (strpbrk (import->text, "[{<") || !gst_depth_number_table_parse (&table, import->text) ||
      !(is_dlt_length (table.n_rows) || is_dlt_length (table.n_columns)))
    return TRUE;

  gboolean transposed = !is_dlt_length (table.n_rows) ||
                        (table.n_rows > N_COEFFICIENTS && table.n_columns == N_COEFFICIENTS &&
                         gst_depth_number_table_at (&table, N_COEFFICIENTS, 0) != 1);
  guint n = transposed ? table.n_rows : table.n_columns;
  if (n > GST_DEPTH_MAX_CAMERAS)
    return gst_depth_fail_setting (error, "it has more than %d cameras", GST_DEPTH_MAX_CAMERAS);
  for (guint i = 0; i < n; i++)
    if (!read_camera (import, &table, transposed, i, error))
      return FALSE;
  face_the_scene ((GstDepthCamera *) import->cameras->data, n);
  gst_depth_import_doubt_unit (import, GST_DEPTH_USUAL_RIG_M);
  return gst_depth_import_dlt_profile (import, error) && convert_conventions (import, error);
}
