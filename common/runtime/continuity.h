/* Tells whether time has jumped on an input, so that what an element has learnt from earlier frames
 * no longer holds.
 *
 * Flags alone don't say so. A leaky queue or a lost packet marks a DISCONT for one missing frame,
 * and a source may repeat its segment. So the frames' stream times decide, except that a new stream
 * always counts as a jump. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The struct starts zeroed, and belongs to the streaming thread. */
typedef struct {
  const gchar *jump; /* what has made time jump since the element last cleared this, or null */

  /*< private >*/
  gchar *stream_id;
  GstSegment segment;
  gboolean has_new_segment, has_time;
  GstClockTimeDiff last_time; /* in stream time */
  GstClockTimeDiff usual_step;
} GstDepthContinuity;

/* Every serialised event and every buffer of the input passes through these, in order. */
void gst_depth_continuity_follow_event (GstDepthContinuity *continuity, GstEvent *event);
void gst_depth_continuity_follow_buffer (GstDepthContinuity *continuity, GstBuffer *buffer);
/* Forgets the frames so far, when the element is reset anyway. */
void gst_depth_continuity_restart (GstDepthContinuity *continuity);
void gst_depth_continuity_clear (GstDepthContinuity *continuity);

/* Returns whether @buffer stands for a GAP event: it has that flag, and no bytes. */
gboolean gst_depth_buffer_is_gap (GstBuffer *buffer);

G_END_DECLS
