/* Parses JSON, YAML, XML and TOML into libfyaml's documents. It is private to the library. */
#pragma once

#include "text.h"

#include <libfyaml.h>

G_BEGIN_DECLS

typedef struct fy_document GstDepthDocument;
typedef struct fy_node GstDepthNode;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthDocument, fy_document_destroy)

/* The document points into @text. */
GstDepthDocument *gst_depth_document_parse (const gchar *text, gsize length, gboolean strict_json,
                                            GError **error);

/* Elements become the keys of mappings, and their text scalars. Attributes are left out. */
GstDepthDocument *gst_depth_document_parse_xml (const gchar *text, gsize length, GError **error);
/* Dates become empty scalars. */
GstDepthDocument *gst_depth_document_parse_toml (const gchar *text, GError **error);
/* Makes a document with no root, for a parser to fill. */
GstDepthDocument *gst_depth_document_new (void);

/* The functions below treat a null node, or a node of the wrong kind, as absent. */

/* Returns the value of the first of @keys that the mapping has, in any letter case. The keys are
 * separated by '|'. A null value counts as absent. */
GstDepthNode *gst_depth_node_member (GstDepthNode *mapping, const gchar *keys);
/* Fails if the mapping has any key twice, ignoring letter case. */
gboolean gst_depth_node_check_keys (GstDepthNode *mapping, GError **error);
gboolean gst_depth_node_is_null (GstDepthNode *node);
const gchar *gst_depth_node_text (GstDepthNode *scalar);
/* Reads the numbers in a scalar, a list, or a list of equally long lists. If @node is a mapping, it
 * reads them from its member "data". */
gboolean gst_depth_node_numbers (GstDepthNode *node, GstDepthVector *numbers);

G_END_DECLS
