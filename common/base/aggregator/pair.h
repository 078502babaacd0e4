/* Matches the frames of two inputs, of which the first leads. It is private to the aggregator. */
#pragma once

#include "synchronizer.h"

G_BEGIN_DECLS

GstDepthSetStatus gst_depth_pair_collect (GstDepthAggregator *aggregator,
                                          GstDepthAggregatorPad *leader,
                                          GstDepthAggregatorPad *follower, gboolean timed_out);
/* Returns the running time after which a live pair waits no longer. */
GstClockTime gst_depth_pair_next_time (GstDepthAggregatorPad *leader);
/* Gives the source pad the leader's segment, and returns the times of its frame. */
GstClockTime gst_depth_pair_stamp (GstDepthAggregator *aggregator, GstDepthAggregatorPad *leader,
                                   GstClockTime *duration);
void gst_depth_pair_flush (GstDepthAggregator *aggregator, GstDepthAggregatorPad *follower);
/* A pad that is never linked would be waited for in silence. This has an error posted instead. */
void gst_depth_pair_expect_links (GstDepthAggregator *aggregator);
void gst_depth_pair_stop (GstDepthAggregator *aggregator);

G_END_DECLS
