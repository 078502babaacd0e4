/* Matches the frames of several inputs into sets, by running time. It is private to the aggregator.
 *
 * Sets follow each other at the rate of the fastest input. Each frame joins the set nearest to its
 * time, or the next one if its input has a frame there already. */
#pragma once

#include "common/base/aggregator.h"

G_BEGIN_DECLS

typedef enum {
  GST_DEPTH_SET_READY,   /* at sync->time, with each pad's buffer or none */
  GST_DEPTH_SET_NOT_YET, /* frames were dropped or time was skipped: look again */
  GST_DEPTH_SET_END,
} GstDepthSetStatus;

void gst_depth_synchronizer_reset (GstDepthSynchronizer *sync);
GstDepthSetStatus gst_depth_synchronizer_collect (GstDepthAggregator *aggregator, GPtrArray *pads,
                                                  gboolean timed_out);
void gst_depth_synchronizer_advance (GstDepthAggregator *aggregator);
/* Takes the rate of the fastest of these, and declares the latency that goes with it. */
void gst_depth_synchronizer_follow_rate (GstDepthAggregator *aggregator,
                                         GstDepthAggregatorPad **pads, guint n_pads);

/* An input that has been silent for so many of its own periods has stalled. */
constexpr guint GST_DEPTH_STALL_PERIODS = 3;

gboolean gst_depth_input_rate (const GstDepthAggregatorPad *pad, gint *fps_n, gint *fps_d);
/* Returns the time between the input's frames, in running time. */
GstClockTime gst_depth_input_period (const GstDepthAggregatorPad *pad);
/* Peeks at the pad's next frame, and notes its running time, which is none if it has no time.
 * Returns FALSE if that was outside the segment, and so has been discarded. */
gboolean gst_depth_input_peek (GstDepthAggregatorPad *pad);
/* Takes the pad's next buffer, which may be a gap, or returns null if there is none. */
GstBuffer *gst_depth_input_pop (GstDepthAggregatorPad *pad);
/* Does the same, but returns null for a gap too. */
GstBuffer *gst_depth_input_pop_frame (GstDepthAggregatorPad *pad);
/* Posts a message if the input's @state has changed. */
void gst_depth_input_announce (GstDepthAggregator *aggregator, GstDepthAggregatorPad *pad,
                               GstDepthInputState state);

G_END_DECLS
