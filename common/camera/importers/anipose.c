/* Reads the TOML of Anipose, and of Caliscope, Pose2Sim and FreeMoCap, which took up its format. It
 * has a table for each camera, with OpenCV's intrinsics and extrinsics. */
#include "importer.h"

typedef struct {
  const gchar *key;
  GstDepthNode *table;
} Entry;

static gboolean
has_pose (GstDepthNode *table)
{
  return gst_depth_node_member (table, "rotation|translation") != nullptr;
}

static gint
compare_keys (gconstpointer a, gconstpointer b)
{
  return strverscmp (((const Entry *) a)->key, ((const Entry *) b)->key);
}

/* Anipose and Caliscope order cameras by the numbers in their keys. Pose2Sim's keys may be any
 * names, and it follows the order of the file. */
static GArray *
list_entries (GstDepthNode *tables)
{
  g_autoptr (GRegex) numbered = g_regex_new ("^(cam)?\\d{1,3}$", 0, 0, nullptr);
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  gboolean all_numbered = TRUE, recognized = FALSE;
  gpointer iterator = nullptr;

  for (struct fy_node_pair *pair; tables && (pair = fy_node_mapping_iterate (tables, &iterator));) {
    Entry entry = { .key = gst_depth_node_text (fy_node_pair_key (pair)),
                    .table = fy_node_pair_value (pair) };

    if (entry.key && gst_depth_node_member (entry.table, "matrix|distortions|size")) {
      recognized |= gst_depth_node_member (entry.table, "distortions|rotation_count") != nullptr;
      all_numbered &= gst_depth_import_spelling_matches (entry.key, numbered);
      g_array_append_val (entries, entry);
    }
  }
  if (!recognized)
    g_array_set_size (entries, 0);
  if (all_numbered)
    g_array_sort (entries, compare_keys);
  return entries;
}

static gchar *
name_of (const Entry *entry)
{
  const gchar *name = gst_depth_node_text (gst_depth_node_member (entry->table, "name"));

  /* Caliscope's keys are bare numbers, which would be taken for indices. It calls them cam_N. */
  return name ? g_strdup (name)
              : g_strconcat (g_ascii_isdigit (*entry->key) ? "cam_" : "", entry->key, nullptr);
}

static gboolean
read_camera (GstDepthImport *import, GstDepthNode *table, const gchar *name, GError **error)
{
  GstDepthCamera camera;

  gst_depth_camera_init (&camera);
  return gst_depth_import_size_pair (table, "size", &camera.geometry.lens, error) &&
         gst_depth_import_opencv_lens (table, "matrix", "distortions", &camera.geometry.lens,
                                       error) &&
         (!has_pose (table) ||
          gst_depth_import_extrinsics (table, "rotation", "translation",
                                       camera.geometry.world_from_camera, error)) &&
         gst_depth_import_add (import, &camera, name, error);
}

/* Caliscope lists cameras that it was told to ignore or couldn't calibrate, and doesn't count
 * them. */
static gboolean
is_unused (GstDepthNode *table, gboolean any_has_pose)
{
  return gst_depth_node_member (table, "rotation_count") &&
         (gst_depth_import_flag (table, "ignore") || !gst_depth_node_member (table, "matrix") ||
          (any_has_pose && !has_pose (table)));
}

gboolean
gst_depth_import_anipose (GstDepthImport *import, GError **error)
{
  GstDepthNode *nested = gst_depth_node_member (import->root, "cameras");
  g_autoptr (GArray) list = list_entries (nested ? nested : import->root);
  const Entry *entries = (const Entry *) list->data;
  g_autoptr (GString) unused = g_string_new (nullptr);
  gboolean any_has_pose = FALSE;

  for (guint i = 0; i < list->len; i++)
    any_has_pose |= has_pose (entries[i].table);
  for (guint i = 0; i < list->len; i++) {
    g_autofree gchar *name = name_of (&entries[i]);

    if (is_unused (entries[i].table, any_has_pose))
      g_string_append_printf (unused, "%s%s", unused->len ? ", " : "", name);
    else if (any_has_pose && !has_pose (entries[i].table))
      return gst_depth_fail_setting (error, "%.60s: rotation is missing", entries[i].key);
    else if (!read_camera (import, entries[i].table, name, error))
      return gst_depth_fail_in (error, "%.60s: ", entries[i].key);
  }
  if (unused->len && import->cameras->len == 0)
    return gst_depth_fail_setting (error, "its cameras are all ignored or not calibrated: %.200s",
                                   unused->str);
  if (unused->len)
    gst_depth_import_caveat (import, GST_DEPTH_CAVEAT_OTHER,
                             "cameras that are ignored or not calibrated have no index: %.200s",
                             unused->str);
  if (import->cameras->len > 1 && !any_has_pose)
    gst_depth_import_caveat (
        import, GST_DEPTH_CAVEAT_OTHER,
        "no camera has a rotation and a translation, so all are at the origin");
  gst_depth_import_doubt_unit (import, GST_DEPTH_USUAL_RIG_M);
  return TRUE;
}
