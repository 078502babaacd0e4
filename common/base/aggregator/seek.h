/* Seeks on several inputs, of which some can't. It is private to the aggregator. */
#pragma once

#include "common/base/aggregator.h"

G_BEGIN_DECLS

/* GstAggregator would wait for ever for the flush of such an input. If it has ended, as a still or
 * a map has, it stays so; otherwise the seek is refused before anything is flushed. Takes @seek,
 * which @forward sends upstream. */
gboolean gst_depth_seek_inputs (GstAggregator *aggregator, GPtrArray *pads, GstEvent *seek,
                                gboolean (*forward) (GstAggregator *, GstEvent *));

G_END_DECLS
