#include "document.h"
#include "error.h"

static void
append_report (struct fy_diag *diag, void *report, const char *text, size_t length)
{
  g_string_append_len (report, text, (gssize) length);
}

/* Returns whether the text has a YAML directive. libfyaml 0.7 hangs on some that it doesn't
 * know. */
static gboolean
has_directive (const gchar *text, gsize length)
{
  for (const gchar *at = text; (at = memchr (at, '%', length - (at - text))); at++)
    if (at == text + gst_depth_bom_length (text, length) || (at > text && strchr ("\r\n", at[-1])))
      return TRUE;
  return FALSE;
}

GstDepthDocument *
gst_depth_document_parse (const gchar *text, gsize length, gboolean strict_json, GError **error)
{
  if (!strict_json && has_directive (text, length)) {
    (void) gst_depth_fail_input (error, "no line may begin with %%");
    return nullptr;
  }

  g_autoptr (GString) report = g_string_new (nullptr);
  /* libfyaml 0.7 leaks the errors that it collects, so they are printed to a string instead. Its
   * check for repeated keys takes quadratic time, and is turned off. */
  struct fy_diag_cfg to_report = {
    .output_fn = append_report, .user = report, .level = FYET_ERROR, .module_mask = ~0u
  };
  struct fy_parse_cfg config = { .flags = FYPCF_QUIET | FYPCF_ALLOW_DUPLICATE_KEYS |
                                          FYPCF_DISABLE_ACCELERATORS |
                                          (strict_json ? FYPCF_JSON_FORCE : FYPCF_JSON_NONE),
                                 .diag = fy_diag_create (&to_report) };
  GstDepthDocument *document = fy_document_build_from_string (&config, text, length);

  fy_diag_destroy (config.diag);
  if (document)
    return document;

  g_auto (GStrv) parts =
      g_regex_split_simple (":(\\d+):(\\d+): error: (.*)", report->str, G_REGEX_RAW, 0);
  if (g_strv_length (parts) > 3)
    (void) gst_depth_fail_input (error, "line %s, column %s: %s", parts[1], parts[2], parts[3]);
  else
    (void) gst_depth_fail_input (error, "it is empty, or not text in UTF-8");
  return nullptr;
}

GstDepthDocument *
gst_depth_document_new (void)
{
  const struct fy_parse_cfg config = { .flags = FYPCF_QUIET | FYPCF_ALLOW_DUPLICATE_KEYS |
                                                FYPCF_DISABLE_ACCELERATORS };

  return fy_document_create (&config);
}

const gchar *
gst_depth_node_text (GstDepthNode *scalar)
{
  return scalar && fy_node_is_scalar (scalar) ? fy_node_get_scalar0 (scalar) : nullptr;
}

gboolean
gst_depth_node_is_null (GstDepthNode *node)
{
  const gchar *text = gst_depth_node_text (node);

  return text && fy_node_get_style (node) == FYNS_PLAIN && g_ascii_strcasecmp (text, "null") == 0;
}

static GstDepthNode *
member (GstDepthNode *mapping, const gchar *key, gsize length)
{
  gpointer iterator = nullptr;
  struct fy_node_pair *pair;

  while (mapping && (pair = fy_node_mapping_iterate (mapping, &iterator))) {
    const gchar *name = gst_depth_node_text (fy_node_pair_key (pair));

    if (name && g_ascii_strncasecmp (name, key, length) == 0 && !name[length])
      return gst_depth_node_is_null (fy_node_pair_value (pair)) ? nullptr
                                                                : fy_node_pair_value (pair);
  }
  return nullptr;
}

GstDepthNode *
gst_depth_node_member (GstDepthNode *mapping, const gchar *keys)
{
  for (const gchar *key = keys;; key++) {
    gsize length = strcspn (key, "|");
    GstDepthNode *found = member (mapping, key, length);

    if (found || !*(key += length))
      return found;
  }
}

gboolean
gst_depth_node_check_keys (GstDepthNode *mapping, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  gpointer iterator = nullptr;
  struct fy_node_pair *pair;

  while (mapping && (pair = fy_node_mapping_iterate (mapping, &iterator))) {
    const gchar *name = gst_depth_node_text (fy_node_pair_key (pair));

    if (name && !g_hash_table_add (seen, g_ascii_strdown (name, -1)))
      return gst_depth_fail_input (error, "it has \"%.60s\" twice", name);
  }
  return TRUE;
}

static gboolean
append_number (GstDepthNode *node, GstDepthVector *numbers)
{
  const gchar *text = gst_depth_node_text (node);

  return text && gst_depth_scan_numbers (text, numbers);
}

gboolean
gst_depth_node_numbers (GstDepthNode *node, GstDepthVector *numbers)
{
  gpointer rows = nullptr;
  GstDepthNode *row, *item;
  guint n_rows = 0;

  numbers->n = 0;
  if (node && fy_node_is_mapping (node))
    node = gst_depth_node_member (node, "data");
  /* A list of one matrix, as calibrateCamera() gives for one view, stands for that matrix. */
  if (node && fy_node_sequence_item_count (node) == 1 &&
      fy_node_is_sequence (fy_node_sequence_get_by_index (node, 0)))
    node = fy_node_sequence_get_by_index (node, 0);
  if (!node || !fy_node_is_sequence (node))
    return append_number (node, numbers);

  while ((row = fy_node_sequence_iterate (node, &rows))) {
    gpointer items = nullptr;
    guint before = numbers->n;

    if (!fy_node_is_sequence (row) && !append_number (row, numbers))
      return FALSE;
    while ((item = fy_node_sequence_iterate (row, &items)))
      if (!append_number (item, numbers))
        return FALSE;
    if ((numbers->n - before) * ++n_rows != numbers->n)
      return FALSE;
  }
  return TRUE;
}
