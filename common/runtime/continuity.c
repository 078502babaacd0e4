#include "continuity.h"

/* Frames that were lost over a shorter time than this leave the scene much as it was. */
constexpr GstClockTimeDiff LONGEST_LOSS = 250 * GST_MSECOND;
/* The same holds for so many of the usual steps, in a stream that is slow or is always losing. */
constexpr gint LOST_STEPS = 4;
/* After a seek, the next frame counts as following on if it is within so many of the usual steps.
 */
constexpr gdouble STEPS_OVER_A_SEEK = 1.5;
/* The usual step is a recent maximum, of which each frame takes away this part. */
constexpr gint STEP_DECAY = 8;

gboolean
gst_depth_buffer_is_gap (GstBuffer *buffer)
{
  return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0;
}

static gboolean
find_stream_time (const GstSegment *segment, GstClockTime pts, GstClockTimeDiff *time)
{
  guint64 magnitude = pts;
  gint sign = GST_CLOCK_TIME_IS_VALID (pts);

  if (sign && segment->format == GST_FORMAT_TIME)
    sign = gst_segment_to_stream_time_full (segment, GST_FORMAT_TIME, pts, &magnitude);
  /* The bound keeps the sums of steps from overflowing, whatever a stream claims. */
  *time = sign * (GstClockTimeDiff) MIN (magnitude, G_MAXINT64 / 2 / LOST_STEPS);
  return sign != 0;
}

static void
follow_time (GstDepthContinuity *self, GstClockTime pts, GstClockTime duration, gboolean discont)
{
  GstClockTimeDiff time;

  if (!find_stream_time (&self->segment, pts, &time))
    return;

  gboolean plays_backwards = self->segment.rate * self->segment.applied_rate < 0;
  GstClockTimeDiff step = plays_backwards ? self->last_time - time : time - self->last_time;
  GstClockTimeDiff longest_loss = MAX (LONGEST_LOSS, LOST_STEPS * self->usual_step);

  if (!self->has_time)
    step = GST_CLOCK_TIME_IS_VALID (duration) ? (GstClockTimeDiff) MIN (duration, GST_SECOND) : 0;
  else if (self->has_new_segment &&
           (step < 0 || (gdouble) step > STEPS_OVER_A_SEEK * (gdouble) self->usual_step))
    self->jump = "a new segment starts elsewhere";
  else if (step < (discont ? 0 : -longest_loss))
    self->jump = "time went backwards";
  else if (discont && step > longest_loss)
    self->jump = "a DISCONT skips ahead";

  /* A seek says nothing about how far apart the frames are. */
  if (!self->has_new_segment || !self->has_time)
    self->usual_step =
        MAX (MIN (step, longest_loss), self->usual_step - self->usual_step / STEP_DECAY);
  self->last_time = time;
  self->has_time = TRUE;
  self->has_new_segment = FALSE;
}

void
gst_depth_continuity_follow_buffer (GstDepthContinuity *self, GstBuffer *buffer)
{
  follow_time (self, GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer),
               GST_BUFFER_IS_DISCONT (buffer));
}

void
gst_depth_continuity_follow_event (GstDepthContinuity *self, GstEvent *event)
{
  GstClockTime pts, duration;
  const gchar *stream_id;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      gst_event_parse_stream_start (event, &stream_id);
      if (self->stream_id && g_strcmp0 (stream_id, self->stream_id) != 0)
        self->jump = "a new stream starts";
      g_free (self->stream_id);
      self->stream_id = g_strdup (stream_id);
      break;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &self->segment);
      self->has_new_segment = TRUE;
      break;
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &pts, &duration);
      follow_time (self, pts, duration, FALSE);
      break;
    default:
      break;
  }
}

void
gst_depth_continuity_restart (GstDepthContinuity *self)
{
  self->jump = nullptr;
  self->has_time = FALSE;
  self->usual_step = 0;
}

void
gst_depth_continuity_clear (GstDepthContinuity *self)
{
  g_free (self->stream_id);
  *self = (GstDepthContinuity){};
}
