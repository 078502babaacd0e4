/* JSON and YAML, through libfyaml. Private to the library. */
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

/* All of these take NULL, and a node of the wrong kind, for one that is absent. */

/* The first of @keys, which are separated by '|', in any letter case. A null value is absent too.
 */
GstDepthNode *gst_depth_node_member (GstDepthNode *mapping, const gchar *keys);
/* Fails if that would be ambiguous for any key. */
gboolean gst_depth_node_check_keys (GstDepthNode *mapping, GError **error);
const gchar *gst_depth_node_text (GstDepthNode *scalar);
/* Numbers in a scalar, a list or equally long lists; or those as the "data" of a mapping. */
gboolean gst_depth_node_numbers (GstDepthNode *node, GstDepthVector *numbers);

G_END_DECLS
