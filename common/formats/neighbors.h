/* Keeps a cloud's neighbour lists right in PLY, PCD and text files. It is private to the library.
 */
#pragma once

#include "columns.h"

G_BEGIN_DECLS

/* This comment in the header of a file says that its neighbours are rows of another cloud. */
#define GST_DEPTH_REFERENCE_COMMENT "neighbors-of reference"

/* Tells whether a file that starts at @header and ends at @end has that comment. */
gboolean gst_depth_header_has_reference_comment (const gchar *header, const gchar *end);

/* This holds copies of the arrays "neighbors" and "distances". It starts zeroed. */
typedef struct {
  GstDepthArray arrays[2];
} GstDepthRenumbered;

/* If @columns list neighbours in their own cloud, this points them at copies in @renumbered that
 * count only the rows with finite positions. */
void gst_depth_columns_renumber (GArray *columns, GstDepthRenumbered *renumbered);
void gst_depth_renumbered_clear (GstDepthRenumbered *renumbered);

G_END_DECLS
