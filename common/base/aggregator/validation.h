/* Checks the plain frames of a set, which may have come over a network, and leaves out those that
 * are unfit. It is private to the aggregator. */
#pragma once

#include "common/base/aggregator.h"

G_BEGIN_DECLS

/* Fails only if a setting is to blame. */
gboolean gst_depth_validate_input (GstDepthAggregator *aggregator, GstDepthAggregatorPad *pad,
                                   GError **error);
/* Lets go of the pad's frame in the set, whether or not it was validated. */
void gst_depth_release_input (GstDepthAggregatorPad *pad);

G_END_DECLS
