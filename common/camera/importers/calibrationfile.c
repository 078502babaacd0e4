/* Finds out what kind of calibration a file is, and hands it to its reader. */
#include "calibrationfile.h"
#include "importer.h"

/* Tries each importer in turn, and stops at the first that finds a camera. */
static gboolean
try_each (GstDepthImporter *const *importers, GstDepthImport *import, GError **error)
{
  for (; *importers && import->cameras->len == 0; importers++)
    if (!(*importers) (import, error))
      return FALSE;
  return TRUE;
}

/* OpenCV's "%YAML:1.0" is not valid YAML, so it is commented out. A ROS topic dump has further
 * messages after "---", which are ignored. */
static GstDepthDocument *
parse_yaml (gchar *text, GError **error)
{
  g_autoptr (GRegex) directive =
      g_regex_new ("^%YAML", G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_CASELESS, 0, nullptr);
  g_autoptr (GRegex) first =
      g_regex_new ("^[\\w{\\[]", G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  g_autoptr (GMatchInfo) at_directive = nullptr;
  g_autoptr (GMatchInfo) at_first = nullptr;
  gint start = 0;

  if (g_regex_match (directive, text, 0, &at_directive) &&
      g_match_info_fetch_pos (at_directive, 0, &start, nullptr))
    text[start] = '#';
  const gchar *end = g_regex_match (first, text, 0, &at_first) &&
                             g_match_info_fetch_pos (at_first, 0, &start, nullptr)
                         ? strstr (text + start, "\n---")
                         : nullptr;
  GstDepthDocument *document =
      gst_depth_document_parse (text, end ? (gsize) (end + 1 - text) : strlen (text), FALSE, error);

  if (!document && strstr (text, "//"))
    g_prefix_error (error, "comments start with #, not //: ");
  return document;
}

/* In TOML, the first line that is neither a comment nor a table's header sets a key with "=". */
static gboolean
is_toml (const gchar *text)
{
  g_autofree gchar *copy = g_strdup (text);
  gchar *rest = copy, *line;

  while ((line = gst_depth_import_next_line (&rest)) &&
         g_regex_match_simple ("^\\[[^,{]+\\]\\s*(#|$)", line, G_REGEX_RAW, 0))
    continue;
  return line && g_regex_match_simple ("^[\\w.\"'-]+\\s*=", line, G_REGEX_RAW, 0);
}

static gboolean
import_text (GstDepthImport *import, gchar *text, GError **error)
{
  static GstDepthImporter *const of_text[] = { gst_depth_import_colmap, gst_depth_import_kitti,
                                               gst_depth_import_dlt, gst_depth_import_matrix,
                                               nullptr };
  static GstDepthImporter *const of_documents[] = {
    gst_depth_import_anipose,      gst_depth_import_rig,
    gst_depth_import_azure_kinect, gst_depth_import_kalibr,
    gst_depth_import_nerfstudio,   gst_depth_import_open3d,
    gst_depth_import_opencv,       gst_depth_import_pixeltovoxel,
    gst_depth_import_realsense,    nullptr
  };

  import->text = text;
  if (!try_each (of_text, import, error))
    return FALSE;
  if (import->cameras->len > 0)
    return TRUE;

  gboolean xml = text[strspn (text, " \t\r\n")] == '<';
  g_autoptr (GstDepthDocument) document =
      xml              ? gst_depth_document_parse_xml (text, strlen (text), error)
      : is_toml (text) ? gst_depth_document_parse_toml (text, error)
                       : parse_yaml (text, error);
  if (!document)
    return FALSE;
  import->root = fy_document_root (document);
  if (xml)
    import->root = gst_depth_node_member (import->root, "opencv_storage");
  return (xml || gst_depth_node_check_keys (import->root, error)) &&
         try_each (of_documents, import, error) &&
         (import->cameras->len > 0 ||
          gst_depth_fail_setting (
              error, "it is not a rig file, a 3x3 matrix, a DLT table of 11 rows, or a calibration "
                     "of ROS, OpenCV, Kalibr, Open3D, RealSense, Azure Kinect, Anipose, Caliscope, "
                     "Pose2Sim, COLMAP, KITTI, nerfstudio or Pixeltovoxelprojector"));
}

static GstDepthRig *
import_file (const gchar *path, GstDepthPixelOrigin pixel_origin, GError **error)
{
  gsize length;
  g_autofree gchar *text =
      gst_depth_import_read (path, GST_DEPTH_MAX_CALIBRATION_BYTES, &length, error);
  g_autoptr (GArray) cameras = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));
  g_autoptr (GArray) variants = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));
  GstDepthImport import = {
    .path = path, .pixel_origin = pixel_origin, .cameras = cameras, .variants = variants
  };

  if (text && strlen (text) < length) {
    (void) gst_depth_fail_input (error, "it is not text in UTF-8");
  } else if (text && import_text (&import, text + gst_depth_bom_length (text, length), error)) {
    guint n_cameras = cameras->len;

    g_array_append_vals (cameras, variants->data, variants->len);
    GstDepthRig *rig = gst_depth_rig_new_with_variants ((const GstDepthCamera *) cameras->data,
                                                        n_cameras, variants->len);
    memcpy (rig->caveats, import.caveats, sizeof rig->caveats);
    return rig;
  }
  for (guint i = 0; i < GST_DEPTH_N_CAVEATS; i++)
    g_free (import.caveats[i]);
  return nullptr;
}

GstDepthRig *
gst_depth_rig_load (const gchar *path, GError **error)
{
  return gst_depth_rig_load_full (path, GST_DEPTH_PIXEL_ORIGIN_AUTO, error);
}

GstDepthRig *
gst_depth_rig_load_full (const gchar *path, GstDepthPixelOrigin pixel_origin, GError **error)
{
  /* A COLMAP model may be named by its folder, or by either of its files. */
  gboolean is_folder = g_file_test (path, G_FILE_TEST_IS_DIR);
  g_autofree gchar *name = g_path_get_basename (path),
                   *folder = is_folder ? g_strdup (path) : g_path_get_dirname (path);
  g_autofree gchar *model = g_build_filename (folder, "cameras.txt", nullptr);
  const gchar *file =
      (is_folder || g_str_equal (name, "images.txt")) && g_file_test (model, G_FILE_TEST_EXISTS)
          ? model
          : path;
  GstDepthRig *rig = import_file (file, pixel_origin, error);

  if (!rig)
    g_prefix_error (error, "calibration %s: ", file);
  return rig;
}
