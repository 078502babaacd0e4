/* Looks at what has been done to a video stream before it reaches a pad. Converters leave no mark
 * on caps or buffers, so the elements themselves have to be found. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Sees an element whose input has the caps @in and whose output has @out. It returns TRUE to end
 * the search there. */
typedef gboolean (*GstDepthUpstreamFunc) (GstElement *element, const GstStructure *in,
                                          const GstStructure *out, gpointer user_data);

/* Visits the elements before @sink_pad, nearest first, for as long as each makes raw video of raw
 * video from one input. It looks inside bins, and stops at this library's elements. */
void gst_depth_search_upstream (GstPad *sink_pad, GstDepthUpstreamFunc visit, gpointer user_data);

G_END_DECLS
