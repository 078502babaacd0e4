#include "camera.h"
#include "document.h"
#include "error.h"

#include <errno.h>
#include <float.h>
#include <glib/gstdio.h>

#define RIG_VERSION 1
#define MAX_FILE_BYTES (2 << 20)
#define MAX_SIDE 65535
/* Leaves room for rotations typed with two decimals. */
#define RIGID_TOLERANCE 0.02

static const struct {
  const gchar *name;
  guint lengths; /* a bit for each number of coefficients that it may have */
  const gchar *lengths_text;
} models[] = {
  [DK_LENS_NONE] = { "none", ~0u, "any" },
  [DK_LENS_BROWN_CONRADY] = { "brown-conrady", 1 << 4 | 1 << 5 | 1 << 8, "4, 5 or 8" },
};

void
gst_depth_camera_init (GstDepthCamera *camera)
{
  memset (camera, 0, sizeof *camera);
  camera->depth_scale_m = GST_DEPTH_DEFAULT_DEPTH_SCALE_M;
  for (gint i = 0; i < 16; i += 5)
    camera->geometry.world_from_camera[i] = 1;
}

void
gst_depth_camera_set_pose (GstDepthCamera *camera, const gdouble *row_major, guint n)
{
  memcpy (camera->geometry.world_from_camera, row_major, n * sizeof (gdouble));
}

gboolean
gst_depth_camera_equal (const GstDepthCamera *a, const GstDepthCamera *b)
{
  return dk_lens_equal (&a->geometry.lens, &b->geometry.lens) &&
         dk_same_pose (&a->geometry, &b->geometry) && a->depth_scale_m == b->depth_scale_m &&
         g_str_equal (a->name, b->name);
}

gboolean
gst_depth_same_aspect (guint width, guint height, guint other_width, guint other_height)
{
  return fabs ((gdouble) width * other_height - (gdouble) other_width * height) <
         MAX (MAX (width, height), MAX (other_width, other_height));
}

static gboolean
validate_pose (const DkCamera *camera, GError **error)
{
  const gdouble *m = camera->world_from_camera;
  DkPose pose = dk_camera_pose (camera);

  if (fabs (m[12]) + fabs (m[13]) + fabs (m[14]) + fabs (m[15] - 1) > 1e-6)
    return gst_depth_fail_setting (error, "pose must be row-major, with 0,0,0,1 as its last row");
  for (gint i = 0; i < 3; i++)
    for (gint j = 0; j <= i; j++)
      if (!(fabs ((gdouble) dk_dot (pose.row[i], pose.row[j]) - (i == j)) <= RIGID_TOLERANCE))
        return gst_depth_fail_setting (error, "pose is not rigid: it scales or shears");
  if (dk_dot (dk_cross (pose.row[0], pose.row[1]), pose.row[2]) < 0)
    return gst_depth_fail_setting (error, "pose is not rigid: it mirrors");
  if (!dk_is_finite (pose.translation))
    return gst_depth_fail_setting (error, "pose is too far from the origin");
  return TRUE;
}

gboolean
gst_depth_camera_validate (const GstDepthCamera *camera, GError **error)
{
  const DkLens *lens = &camera->geometry.lens;

  if (!(lens->fx >= 1e-3 && lens->fy >= 1e-3 && lens->fx <= 1e9 && lens->fy <= 1e9))
    return gst_depth_fail_setting (
        error, "fx and fy are %g and %g, but must be positive focal lengths in pixels", lens->fx,
        lens->fy);
  if (!(fabs (lens->cx) <= 1e6 && fabs (lens->cy) <= 1e6))
    return gst_depth_fail_setting (error, "cx and cy are %g and %g, but must be in pixels",
                                   lens->cx, lens->cy);
  if (!(camera->depth_scale_m >= 1e-12 && camera->depth_scale_m <= 1e12))
    return gst_depth_fail_setting (
        error, "the depth scale is %g, but must be metres per step, from 1e-12 to 1e12",
        camera->depth_scale_m);
  return validate_pose (&camera->geometry, error);
}

gboolean
gst_depth_check_precision (const gchar *what, gdouble coordinate_m, gdouble tolerance_m,
                           GError **error)
{
  return fabs (coordinate_m) * FLT_EPSILON / 2 <= tolerance_m ||
         gst_depth_fail_setting (error,
                                 "%s is %.0f m from the origin, too far for 32-bit positions: move "
                                 "the origin of the poses nearer to the cameras",
                                 what, fabs (coordinate_m));
}

static gboolean
read_number (GstDepthNode *entry, const gchar *key, gdouble *number, GError **error)
{
  GstDepthNode *node = gst_depth_node_member (entry, key);

  if (!node)
    return gst_depth_fail_setting (error, "%s is missing", key);
  if (!gst_depth_parse_number (gst_depth_node_text (node), number))
    return gst_depth_fail_setting (error, "%s must be a number, such as 1.5", key);
  return TRUE;
}

static gboolean
read_side (GstDepthNode *entry, const gchar *key, guint32 *pixels, GError **error)
{
  gdouble number;

  if (!read_number (entry, key, &number, error))
    return FALSE;
  if (number < 1 || number > MAX_SIDE || number != floor (number))
    return gst_depth_fail_setting (error, "%s is %g, but must be a whole number from 1 to %d", key,
                                   number, MAX_SIDE);
  *pixels = (guint32) number;
  return TRUE;
}

static gboolean
find_model (const gchar *name, DkLensModel *model, GError **error)
{
  g_autoptr (GString) known = g_string_new (NULL);

  for (*model = 0; *model < G_N_ELEMENTS (models); ++*model) {
    if (name && g_ascii_strcasecmp (name, models[*model].name) == 0)
      return TRUE;
    g_string_append_printf (known, "%s%s", *model ? ", " : "", models[*model].name);
  }
  return gst_depth_fail_setting (error, "model is \"%s\", but must be one of %s", name ? name : "",
                                 known->str);
}

static gboolean
read_distortion (GstDepthNode *entry, DkLens *lens, GError **error)
{
  GstDepthNode *model = gst_depth_node_member (entry, "model");
  GstDepthNode *list = gst_depth_node_member (entry, "distortion");
  GstDepthVector k = { 0 };

  if (list && (!gst_depth_node_numbers (list, &k) || k.n > DK_MAX_COEFFICIENTS))
    return gst_depth_fail_setting (error, "distortion must be a list of at most %d numbers",
                                   DK_MAX_COEFFICIENTS);
  memcpy (lens->k, k.v, k.n * sizeof (gdouble));
  lens->model = DK_LENS_BROWN_CONRADY;
  gboolean any = dk_lens_distorts (lens);

  if (!model)
    lens->model = k.n ? DK_LENS_BROWN_CONRADY : DK_LENS_NONE;
  else if (!find_model (gst_depth_node_text (model), &lens->model, error))
    return FALSE;
  if (any && lens->model == DK_LENS_NONE)
    return gst_depth_fail_setting (error, "model is none, but distortion is not zero");
  if (!(models[lens->model].lengths >> k.n & 1))
    return gst_depth_fail_setting (error, "distortion has %u numbers, but %s takes %s", k.n,
                                   models[lens->model].name, models[lens->model].lengths_text);
  return TRUE;
}

/* A misspelt key would leave its default in place, and so give wrong geometry. */
static gboolean
check_camera_keys (GstDepthNode *entry, GError **error)
{
  static const gchar *const known[] = {
    "name", "width", "height",     "fx",          "fy",   "cx",
    "cy",   "model", "distortion", "depth_scale", "pose", NULL
  };
  static const gchar *const notes[] = { "id", "serial", "comment", "description", "fps", NULL };
  gpointer iterator = NULL;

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
read_camera (GstDepthNode *entry, GstDepthCamera *camera, GError **error)
{
  const gchar *name = gst_depth_node_text (gst_depth_node_member (entry, "name"));
  GstDepthNode *pose_node = gst_depth_node_member (entry, "pose");
  DkLens *lens = &camera->geometry.lens;
  GstDepthVector pose = { 0 };

  gst_depth_camera_init (camera);
  if (name && (strlen (name) >= sizeof camera->name || !g_utf8_validate (name, -1, NULL)))
    return gst_depth_fail_setting (error, "name must be at most %d bytes of UTF-8",
                                   GST_DEPTH_MAX_NAME - 1);
  g_strlcpy (camera->name, name ? name : "", sizeof camera->name);
  if (pose_node && !(gst_depth_node_numbers (pose_node, &pose) && (pose.n == 12 || pose.n == 16)))
    return gst_depth_fail_setting (error, "pose must be 4 rows of 4 numbers");
  gst_depth_camera_set_pose (camera, pose.v, pose.n);

  return check_camera_keys (entry, error) && read_side (entry, "width", &lens->width, error) &&
         read_side (entry, "height", &lens->height, error) &&
         read_number (entry, "fx", &lens->fx, error) &&
         read_number (entry, "fy", &lens->fy, error) &&
         read_number (entry, "cx", &lens->cx, error) &&
         read_number (entry, "cy", &lens->cy, error) && read_distortion (entry, lens, error) &&
         (!gst_depth_node_member (entry, "depth_scale") ||
          read_number (entry, "depth_scale", &camera->depth_scale_m, error)) &&
         gst_depth_camera_validate (camera, error);
}

static gboolean
read_cameras (GstDepthNode *root, GArray *cameras, GError **error)
{
  GstDepthNode *list = gst_depth_node_member (root, "cameras"), *entry;
  gpointer iterator = NULL;
  gdouble version = RIG_VERSION;

  if (!gst_depth_node_check_keys (root, error))
    return FALSE;
  if (gst_depth_node_member (root, "version") && !read_number (root, "version", &version, error))
    return FALSE;
  if (version > RIG_VERSION)
    return gst_depth_fail_setting (error, "it is of version %g, and this gst-depth reads up to %d",
                                   version, RIG_VERSION);

  while (list && (entry = fy_node_sequence_iterate (list, &iterator))) {
    GstDepthCamera camera;

    if (cameras->len == GST_DEPTH_MAX_CAMERAS)
      return gst_depth_fail_setting (error, "it has more than %d cameras", GST_DEPTH_MAX_CAMERAS);
    if (!read_camera (entry, &camera, error))
      return gst_depth_fail_in (error, "camera %u: ", cameras->len);
    g_array_append_val (cameras, camera);
  }
  if (cameras->len == 0)
    return gst_depth_fail_setting (error, "it is not a rig file: it has no list of \"cameras\"");
  return TRUE;
}

GstDepthRig *
gst_depth_rig_parse (const gchar *text, gsize length, GError **error)
{
  g_autoptr (GstDepthDocument) document = gst_depth_document_parse (text, length, FALSE, error);
  g_autoptr (GArray) cameras = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));

  if (!document && g_strstr_len (text, (gssize) length, "//"))
    g_prefix_error (error, "comments start with #, not //: ");
  if (!document || !read_cameras (fy_document_root (document), cameras, error))
    return NULL;
  return gst_depth_rig_new ((const GstDepthCamera *) cameras->data, cameras->len);
}

static gboolean
read_file (const gchar *path, gchar **text, gsize *length, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return gst_depth_fail (error, RESOURCE, NOT_FOUND, "%s", g_strerror (errno));
  if (!S_ISREG (status.st_mode) || status.st_size > MAX_FILE_BYTES)
    return gst_depth_fail (error, RESOURCE, READ, "it must be a regular file of at most %d MiB",
                           MAX_FILE_BYTES >> 20);
  if (!g_file_get_contents (path, text, length, &cause))
    return gst_depth_fail (error, RESOURCE, OPEN_READ, "%s", cause->message);
  return TRUE;
}

GstDepthRig *
gst_depth_rig_load (const gchar *path, GError **error)
{
  g_autofree gchar *text = NULL;
  gsize length;
  GstDepthRig *rig =
      read_file (path, &text, &length, error) ? gst_depth_rig_parse (text, length, error) : NULL;

  if (!rig)
    g_prefix_error (error, "calibration %s: ", path);
  return rig;
}

static void
append_member (GString *json, const gchar *key, const gdouble *numbers, guint n)
{
  g_string_append_printf (json, n > 1 ? ",\"%s\":[" : ",\"%s\":", key);
  gst_depth_append_numbers (json, numbers, n);
  g_string_append (json, n > 1 ? "]" : "");
}

static void
append_camera (GString *json, const GstDepthCamera *camera)
{
  const DkLens *lens = &camera->geometry.lens;

  g_string_append (json, "{\"name\":");
  gst_depth_append_json_string (json, camera->name);
  g_string_append_printf (json, ",\"width\":%u,\"height\":%u", lens->width, lens->height);
  append_member (json, "fx", &lens->fx, 1);
  append_member (json, "fy", &lens->fy, 1);
  append_member (json, "cx", &lens->cx, 1);
  append_member (json, "cy", &lens->cy, 1);
  g_string_append_printf (json, ",\"model\":\"%s\"", models[lens->model].name);
  if (lens->model != DK_LENS_NONE)
    append_member (json, "distortion", lens->k, g_bit_nth_msf (models[lens->model].lengths, -1));
  append_member (json, "depth_scale", &camera->depth_scale_m, 1);
  for (gsize row = 0; row < 4; row++) {
    g_string_append (json, row ? "],[" : ",\"pose\":[[");
    gst_depth_append_numbers (json, camera->geometry.world_from_camera + 4 * row, 4);
  }
  g_string_append (json, "]]}");
}

GstDepthRig *
gst_depth_rig_new (const GstDepthCamera *cameras, guint n_cameras)
{
  GstDepthRig *rig = g_atomic_rc_box_alloc (sizeof *rig + n_cameras * sizeof *cameras);
  GString *json = g_string_new ("{\"cameras\":[");

  rig->n_cameras = n_cameras;
  for (guint i = 0; i < n_cameras; i++) {
    rig->cameras[i] = cameras[i];
    g_string_append (json, i ? "," : "");
    append_camera (json, &cameras[i]);
  }
  rig->json = g_string_free (g_string_append (json, "]}"), FALSE);
  return rig;
}

void
gst_depth_rig_update (GstDepthRig **rig, const GstDepthCamera *cameras, guint n_cameras)
{
  gboolean same = *rig && (*rig)->n_cameras == n_cameras;

  for (guint i = 0; i < n_cameras && same; i++)
    same = gst_depth_camera_equal (&cameras[i], &(*rig)->cameras[i]);
  if (!same) {
    g_clear_pointer (rig, gst_depth_rig_unref);
    *rig = n_cameras ? gst_depth_rig_new (cameras, n_cameras) : NULL;
  }
}

GstDepthRig *
gst_depth_rig_ref (GstDepthRig *rig)
{
  return rig ? g_atomic_rc_box_acquire (rig) : NULL;
}

static void
clear_rig (gpointer rig)
{
  g_free (((GstDepthRig *) rig)->json);
}

void
gst_depth_rig_unref (GstDepthRig *rig)
{
  g_atomic_rc_box_release_full (rig, clear_rig);
}

const GstDepthCamera *
gst_depth_rig_find (const GstDepthRig *rig, const gchar *which, GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);
  const GstDepthCamera *found = NULL;
  guint64 index;

  for (guint i = 0; i < rig->n_cameras; i++) {
    if (g_str_equal (rig->cameras[i].name, which)) {
      if (found) {
        (void) gst_depth_fail_setting (error, "the calibration has two cameras named \"%s\"",
                                       which);
        return NULL;
      }
      found = &rig->cameras[i];
    }
    g_string_append_printf (names, "%s%u \"%s\"", i ? ", " : "", i, rig->cameras[i].name);
  }
  if (found)
    return found;
  if (g_ascii_string_to_unsigned (which, 10, 0, rig->n_cameras - 1, &index, NULL))
    return &rig->cameras[index];
  (void) gst_depth_fail_setting (error, "the calibration has no camera %s, only %s", which,
                                 names->str);
  return NULL;
}
