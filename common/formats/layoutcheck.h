/* Notices records that are read with the wrong layout, from the autocorrelation of their bytes. */
#pragma once

#include "layout.h"

G_BEGIN_DECLS

/* Fewer records than this can match in any way by chance. */
constexpr gsize GST_DEPTH_LEAST_RECORDS_TO_CHECK = 64;

/* Looks at a sample of the @records, of which there must be that many. It fails if they clearly
 * have another size. If the layout is only doubtful, it sets @doubt to a sentence that says why,
 * which the caller frees. */
gboolean gst_depth_layout_check (const GstDepthLayout *layout, GstBuffer *records, gchar **doubt,
                                 GError **error);

G_END_DECLS
