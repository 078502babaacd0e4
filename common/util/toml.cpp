/* Parses TOML with toml++, into a document like those of JSON and YAML. This is the only C++ on the
 * host, since Debian 12 has no TOML library for C. */
#include "document.h"
#include "error.h"

/* toml++ 3.3 asserts on some malformed text just before it would report the error. */
#define TOML_ASSERT(condition) static_assert (true)
#define TOML_EXCEPTIONS 0
#define TOML_MAX_NESTED_VALUES 16
#include <toml++/toml.h>

#include <algorithm>
#include <vector>

static GstDepthNode *
scalar (GstDepthDocument *document, std::string_view text)
{
  return fy_node_create_scalar_copy (document, text.data (), text.size ());
}

static GstDepthNode *
convert (GstDepthDocument *document, const toml::node &node)
{
  if (const toml::table *table = node.as_table ()) {
    GstDepthNode *mapping = fy_node_create_mapping (document);
    std::vector<const toml::key *> keys;

    /* toml++ sorts a table's keys, but a document has them in the order of the file. */
    for (const auto &[key, value] : *table)
      keys.push_back (&key);
    std::ranges::sort (keys,
                       [] (auto a, auto b) { return a->source ().begin < b->source ().begin; });
    for (const toml::key *key : keys)
      fy_node_mapping_append (mapping, scalar (document, *key),
                              convert (document, *table->get (*key)));
    return mapping;
  }
  if (const toml::array *array = node.as_array ()) {
    GstDepthNode *sequence = fy_node_create_sequence (document);

    for (const toml::node &item : *array)
      fy_node_sequence_append (sequence, convert (document, item));
    return sequence;
  }

  gchar digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (node.is_number ())
    return scalar (document,
                   g_ascii_dtostr (digits, sizeof digits, node.value_or (gdouble{ NAN })));
  if (node.is_boolean ())
    return scalar (document, node.value_or (false) ? "true" : "false");
  return scalar (document, node.value_or (std::string_view{ "" }));
}

GstDepthDocument *
gst_depth_document_parse_toml (const gchar *text, GError **error)
{
  /* toml++ limits the nesting of values, but would recurse without limit into a dotted key. */
  if (g_regex_match_simple (R"((\.[ \t]*+([\w-]++|"(\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){32})",
                            text, G_REGEX_RAW, GRegexMatchFlags{})) {
    (void) gst_depth_fail_input (error, "a key may have at most 32 parts");
    return nullptr;
  }

  toml::parse_result parsed = toml::parse (text);
  if (!parsed) {
    const toml::parse_error &cause = parsed.error ();

    (void) gst_depth_fail_input (error, "line %u, column %u: %.*s", cause.source ().begin.line,
                                 cause.source ().begin.column, (gint) cause.description ().size (),
                                 cause.description ().data ());
    return nullptr;
  }
  GstDepthDocument *document = gst_depth_document_new ();
  fy_document_set_root (document, convert (document, parsed.table ()));
  return document;
}
