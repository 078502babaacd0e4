/* Matches the frames of several inputs into sets, by running time. Private to the aggregator.
 *
 * Sets follow each other at the rate of the fastest input. Each frame joins the set nearest to its
 * time, or the next one if its input has a frame there already. */
#pragma once

#include "aggregator.h"

G_BEGIN_DECLS

typedef enum {
  GST_DEPTH_SET_READY,   /* at schedule->time, with each pad's buffer or none */
  GST_DEPTH_SET_NOT_YET, /* frames were dropped or time was skipped: look again */
  GST_DEPTH_SET_END,
} GstDepthSetStatus;

void gst_depth_schedule_reset (GstDepthSchedule *schedule);
GstDepthSetStatus gst_depth_schedule_collect (GstDepthAggregator *aggregator, GPtrArray *pads,
                                              gboolean timed_out);
void gst_depth_schedule_advance (GstDepthAggregator *aggregator);

G_END_DECLS
