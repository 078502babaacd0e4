/* Parses XML with GMarkup, into a document like those of JSON and YAML. */
#include "document.h"
#include "error.h"

#define MAX_DEPTH 64

typedef struct {
  GstDepthDocument *document;
  GstDepthNode *open[MAX_DEPTH + 1]; /* mappings; NULL until an element has a child */
  guint depth;
  GString *text;
} Builder;

static void
start_element (GMarkupParseContext *context, const gchar *name, const gchar **attributes,
               const gchar **values, gpointer data, GError **error)
{
  Builder *builder = data;

  if (builder->depth == MAX_DEPTH) {
    (void) gst_depth_fail_input (error, "elements can be nested at most %d deep", MAX_DEPTH);
    return;
  }
  if (!builder->open[builder->depth])
    builder->open[builder->depth] = fy_node_create_mapping (builder->document);
  builder->depth++;
  g_string_truncate (builder->text, 0);
}

static void
end_element (GMarkupParseContext *context, const gchar *name, gpointer data, GError **error)
{
  Builder *builder = data;
  GstDepthNode *value = g_steal_pointer (&builder->open[builder->depth--]);

  if (!value)
    value = fy_node_create_scalar_copy (builder->document, g_strstrip (builder->text->str), FY_NT);
  GstDepthNode *key = fy_node_create_scalar_copy (builder->document, name, FY_NT);
  if (fy_node_mapping_append (builder->open[builder->depth], key, value) != 0) {
    fy_node_free (key);
    fy_node_free (value);
    (void) gst_depth_fail_input (error, "<%.60s> can't be read", name);
  }
}

static void
add_text (GMarkupParseContext *context, const gchar *text, gsize length, gpointer data,
          GError **error)
{
  g_string_append_len (((Builder *) data)->text, text, (gssize) length);
}

GstDepthDocument *
gst_depth_document_parse_xml (const gchar *text, gsize length, GError **error)
{
  static const GMarkupParser parser = { start_element, end_element, add_text };
  g_autoptr (GstDepthDocument) document = gst_depth_document_new ();
  g_autoptr (GString) content = g_string_new (nullptr);
  Builder builder = { document, .text = content };
  g_autoptr (GMarkupParseContext) context =
      g_markup_parse_context_new (&parser, 0, &builder, nullptr);
  g_autoptr (GError) cause = nullptr;

  if (g_markup_parse_context_parse (context, text, (gssize) length, &cause) &&
      g_markup_parse_context_end_parse (context, &cause)) {
    fy_document_set_root (document,
                          builder.open[0] ? builder.open[0] : fy_node_create_mapping (document));
    return g_steal_pointer (&document);
  }
  for (guint i = 0; i <= builder.depth; i++)
    fy_node_free (builder.open[i]);
  (void) gst_depth_fail_input (error, "%s", cause->message);
  return nullptr;
}
