/* Finds keys that each script spells in its own way. */
#include "importer.h"

gboolean
gst_depth_import_spelling_matches (const gchar *text, const GRegex *pattern)
{
  g_autoptr (GString) letters = g_string_new (nullptr);

  for (const gchar *c = text; *c; c++)
    if (g_ascii_isalnum (*c))
      g_string_append_c (letters, g_ascii_tolower (*c));
  return g_regex_match (pattern, letters->str, 0, nullptr);
}

guint
gst_depth_import_count (GstDepthNode *mapping, const gchar *keys)
{
  GstDepthVector numbers;

  return keys && gst_depth_node_numbers (gst_depth_node_member (mapping, keys), &numbers)
             ? numbers.n
             : 0;
}

const gchar *
gst_depth_import_key (GstDepthNode *mapping, const gchar *pattern, const gchar *otherwise)
{
  g_autofree gchar *whole = g_strdup_printf ("^(%s)$", pattern);
  g_autoptr (GRegex) regex = g_regex_new (whole, 0, 0, nullptr);
  const gchar *first = nullptr;
  gpointer iterator = nullptr;

  for (struct fy_node_pair *pair;
       mapping && (pair = fy_node_mapping_iterate (mapping, &iterator));) {
    const gchar *key = gst_depth_node_text (fy_node_pair_key (pair));
    GstDepthNode *value = fy_node_pair_value (pair);
    GstDepthVector numbers;

    if (!key || gst_depth_node_is_null (value) || !gst_depth_import_spelling_matches (key, regex))
      continue;
    if (gst_depth_node_numbers (value, &numbers) && numbers.n > 1)
      return key;
    first = first ? first : key;
  }
  return first ? first : otherwise;
}
