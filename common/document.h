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

/* All of these take NULL, and a node of the wrong kind, for one that is absent. */

/* Matches @key in any letter case. A null value is absent too. */
GstDepthNode *gst_depth_node_member (GstDepthNode *mapping, const gchar *key);
/* Fails if that would be ambiguous for any key. */
gboolean gst_depth_node_check_keys (GstDepthNode *mapping, GError **error);
const gchar *gst_depth_node_text (GstDepthNode *scalar);
/* A number, a list of them, or a list of equally long lists. */
gboolean gst_depth_node_numbers (GstDepthNode *node, GstDepthVector *numbers);

G_END_DECLS
