#include "synchronizer.h"
#include "common/util/log.h"

/* This stands in for the period of inputs that state no rate. */
constexpr GstClockTime ASSUMED_PERIOD = GST_SECOND / 30;
/* A longer gap in all inputs at once is a jump in time, and isn't filled with empty sets. */
constexpr gint MAX_GAP_PERIODS = 100;
/* A live set that is so many periods overdue is given up, to catch up with the clock. */
constexpr gint OVERDUE_PERIODS = 2;
/* Decoders, and this element too, take their time over their first frames. If one of the first sets
 * is overdue, those that follow may be as late and this much later. That extra timeout shrinks by a
 * third of a period with each set, and ends with the first set that is on time. */
constexpr guint STARTING_SETS = 3;
constexpr GstClockTime STARTUP_TIMEOUT = 500 * GST_MSECOND;
/* Each live set makes up this share of a small offset between the sets and their frames. */
constexpr gdouble PHASE_GAIN = 0.25;

void
gst_depth_synchronizer_reset (GstDepthSynchronizer *sync)
{
  sync->time = sync->last_time = GST_CLOCK_TIME_NONE;
  sync->extra_timeout = sync->n_sets = 0;
}

gboolean
gst_depth_input_rate (const GstDepthAggregatorPad *pad, gint *fps_n, gint *fps_d)
{
  return pad->port.caps &&
         gst_structure_get_fraction (gst_caps_get_structure (pad->port.caps, 0), "framerate", fps_n,
                                     fps_d) &&
         *fps_n > 0;
}

GstClockTime
gst_depth_input_period (const GstDepthAggregatorPad *pad)
{
  gint fps_n, fps_d;

  if (!gst_depth_input_rate (pad, &fps_n, &fps_d))
    return ASSUMED_PERIOD;
  return MAX (
      (GstClockTime) ((gdouble) GST_SECOND * fps_d / fps_n / ABS (pad->parent.segment.rate)), 1);
}

static void
anchor (GstDepthSynchronizer *sync, GstClockTime time)
{
  if (GST_CLOCK_TIME_IS_VALID (sync->last_time))
    time = MAX (time, sync->last_time + 1);
  sync->time = sync->anchor = time;
  sync->n_since_anchor = 0;
}

void
gst_depth_synchronizer_follow_rate (GstDepthAggregator *self, GstDepthAggregatorPad **pads,
                                    guint n_pads)
{
  GstDepthSynchronizer *sync = &self->sync;
  GstClockTime period = ASSUMED_PERIOD;
  gint best_n = 0, best_d = 1, fps_n, fps_d;

  for (guint i = 0; i < n_pads; i++) {
    if (gst_depth_input_rate (pads[i], &fps_n, &fps_d) &&
        gst_util_fraction_compare (fps_n, fps_d, best_n, best_d) > 0) {
      best_n = fps_n;
      best_d = fps_d;
      period = gst_depth_input_period (pads[i]);
      sync->exact_period =
          (gdouble) GST_SECOND * fps_d / fps_n / ABS (pads[i]->parent.segment.rate);
    }
  }
  if (best_n == 0)
    sync->exact_period = (gdouble) period;
  if (period == sync->period && best_n == sync->fps_n && best_d == sync->fps_d)
    return;

  sync->period = period;
  sync->fps_n = best_n;
  sync->fps_d = best_d;
  if (GST_CLOCK_TIME_IS_VALID (sync->time))
    anchor (sync, sync->time);
  /* A set's last frame is due half a period after its time, and is given as long again. */
  gst_aggregator_set_latency (&self->parent, period, period);
  gst_pad_mark_reconfigure (self->parent.srcpad);
}

gboolean
gst_depth_input_peek (GstDepthAggregatorPad *pad)
{
  g_autoptr (GstBuffer) next = gst_aggregator_pad_peek_buffer (&pad->parent);
  const GstSegment *segment = &pad->parent.segment;

  pad->has_next = next != nullptr;
  pad->next_time = GST_CLOCK_TIME_NONE;
  if (!next || segment->format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID (next))
    return TRUE;

  guint64 start = GST_BUFFER_PTS (next),
          stop = start + (GST_BUFFER_DURATION_IS_VALID (next) ? GST_BUFFER_DURATION (next) : 0);
  if (!gst_segment_clip (segment, GST_FORMAT_TIME, start, stop, &start, &stop)) {
    GST_DEPTH_LOG_DROPPED (pad, next, "it is outside the segment");
    gst_aggregator_pad_drop_buffer (&pad->parent);
    return FALSE;
  }
  pad->next_time =
      gst_segment_to_running_time (segment, GST_FORMAT_TIME, segment->rate > 0 ? start : stop);
  return TRUE;
}

GstBuffer *
gst_depth_input_pop (GstDepthAggregatorPad *pad)
{
  GstBuffer *buffer = gst_aggregator_pad_pop_buffer (&pad->parent);

  if (buffer)
    gst_depth_continuity_follow_buffer (&pad->port.continuity, buffer);
  return buffer;
}

GstBuffer *
gst_depth_input_pop_frame (GstDepthAggregatorPad *pad)
{
  GstBuffer *buffer = gst_depth_input_pop (pad);

  if (buffer && gst_depth_buffer_is_gap (buffer))
    gst_clear_buffer (&buffer);
  return buffer;
}

static void
drop_late_frame (GstDepthAggregator *self, GstDepthAggregatorPad *pad, GstClockTimeDiff lateness)
{
  g_autoptr (GstBuffer) frame = gst_depth_input_pop (pad);

  if (!frame || !GST_CLOCK_TIME_IS_VALID (pad->next_time))
    return;

  GST_DEPTH_LOG_DROPPED (pad, frame, "it is %" GST_STIME_FORMAT " behind the next set",
                         GST_STIME_ARGS (lateness));
  GstClockTime pts = GST_BUFFER_PTS (frame);
  GstMessage *message =
      gst_message_new_qos (GST_OBJECT (self), TRUE, pad->next_time,
                           gst_segment_to_stream_time (&pad->parent.segment, GST_FORMAT_TIME, pts),
                           pts, GST_BUFFER_DURATION (frame));
  gst_message_set_qos_values (message, lateness, 1, 1000000);
  gst_message_set_qos_stats (message, GST_FORMAT_BUFFERS, pad->n_used, ++pad->n_late);
  gst_element_post_message (GST_ELEMENT (self), message);
  gst_pad_push_event (GST_PAD (pad),
                      gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 1, lateness, pad->next_time));
}

/* Returns how long ago the set was due downstream, or 0 unless the pipeline is live and playing. */
static GstClockTimeDiff
overdue (GstDepthAggregator *self, GstClockTime latency)
{
  if (!GST_CLOCK_TIME_IS_VALID (latency) || GST_STATE (self) != GST_STATE_PLAYING)
    return 0;

  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  GST_OBJECT_LOCK (self);
  latency = MAX (latency, self->sync.pipeline_latency);
  GST_OBJECT_UNLOCK (self);
  return GST_CLOCK_TIME_IS_VALID (now) ? GST_CLOCK_DIFF (self->sync.time + latency, now) : 0;
}

/* Returns whether there was anything to drop or to skip, or more time was granted. */
static gboolean
catch_up (GstDepthAggregator *self, GPtrArray *pads, GstClockTime latency)
{
  GstDepthSynchronizer *sync = &self->sync;
  GstClockTimeDiff period = (GstClockTimeDiff) sync->period, behind = overdue (self, latency);

  if (behind <= 0)
    sync->extra_timeout = 0;
  behind -= (GstClockTimeDiff) sync->extra_timeout;
  gboolean acted = behind > OVERDUE_PERIODS * period;
  if (acted && sync->n_sets < STARTING_SETS) {
    sync->extra_timeout += behind + STARTUP_TIMEOUT;
    return TRUE;
  }
  if (acted) {
    GST_DEPTH_LOG_DROP (self, "skipped %" G_GINT64_FORMAT " sets, to keep up with the clock",
                        behind / period);
    sync->n_since_anchor += behind / period - 1;
    gst_depth_synchronizer_advance (self);
  }
  for (guint i = 0; i < pads->len; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];
    GstClockTimeDiff lateness = GST_CLOCK_DIFF (pad->next_time, sync->time);

    if (GST_CLOCK_TIME_IS_VALID (pad->next_time) && lateness >= period - period / 4) {
      drop_late_frame (self, pad, lateness);
      acted = TRUE;
    }
  }
  return acted;
}

void
gst_depth_input_announce (GstDepthAggregator *self, GstDepthAggregatorPad *pad,
                          GstDepthInputState state)
{
  static const gchar *const names[] = { "running", "stalled", "ended" };
  static const gchar *const texts[] = { "%s is back", "%s has stalled: going on without it",
                                        "%s has ended: going on without it" };

  if (state == pad->state)
    return;
  pad->state = state;
  g_autofree gchar *name = gst_pad_get_name (pad);
  gst_element_message_full_with_details (
      GST_ELEMENT (self), state == GST_DEPTH_INPUT_STALLED ? GST_MESSAGE_WARNING : GST_MESSAGE_INFO,
      GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, g_strdup_printf (texts[state], name),
      g_strdup_printf ("%s: %s", name, names[state]), __FILE__, GST_FUNCTION, __LINE__,
      gst_structure_new ("depth-input", "pad", G_TYPE_STRING, name, "state", G_TYPE_STRING,
                         names[state], nullptr));
}

static void
take_frame (GstDepthAggregator *self, GstDepthAggregatorPad *pad)
{
  GstClockTime time = self->sync.time;
  gboolean timed = GST_CLOCK_TIME_IS_VALID (pad->next_time);

  if (pad->has_next && (!timed || pad->next_time <= time + self->sync.period / 2))
    pad->buffer = gst_depth_input_pop_frame (pad);
  pad->skew = pad->buffer && timed ? GST_CLOCK_DIFF (time, pad->next_time) : 0;

  if (pad->buffer || !GST_CLOCK_TIME_IS_VALID (pad->last_time) || pad->last_time > time)
    pad->last_time = time;
  if (pad->buffer) {
    pad->n_used++;
    gst_depth_input_announce (self, pad, GST_DEPTH_INPUT_RUNNING);
  } else if (gst_aggregator_pad_is_eos (&pad->parent)) {
    gst_depth_input_announce (self, pad, GST_DEPTH_INPUT_ENDED);
  } else if (time - pad->last_time > GST_DEPTH_STALL_PERIODS * gst_depth_input_period (pad)) {
    gst_depth_input_announce (self, pad, GST_DEPTH_INPUT_STALLED);
  }
}

/* The first frame may have been stamped by its arrival, as over RTP. If that left the sets halfway
 * between frames, those of one instant would fall now into one set and now into the next. So sets
 * drift towards the frames of the fastest inputs, and away from that halfway point. */
static void
follow_phase (GstDepthSynchronizer *sync, GPtrArray *pads)
{
  gdouble radian = sync->exact_period / (2 * G_PI), pull = 0;
  guint n = 0;

  for (guint i = 0; i < pads->len; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];

    if (pad->buffer && gst_depth_input_period (pad) == sync->period) {
      pull += sin ((gdouble) pad->skew / radian);
      n++;
    }
  }
  if (n > 0)
    sync->anchor += (GstClockTimeDiff) (PHASE_GAIN * radian * pull / n);
}

GstDepthSetStatus
gst_depth_synchronizer_collect (GstDepthAggregator *self, GPtrArray *pads, gboolean timed_out)
{
  GstDepthSynchronizer *sync = &self->sync;
  GstClockTime earliest = GST_CLOCK_TIME_NONE, latency = gst_aggregator_get_latency (&self->parent);
  gboolean any_next = FALSE, all_ended = pads->len > 0, live = GST_CLOCK_TIME_IS_VALID (latency);

  for (guint i = 0; i < pads->len; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];

    if (!gst_depth_input_peek (pad))
      return GST_DEPTH_SET_NOT_YET;
    gboolean ended = !pad->has_next && gst_aggregator_pad_is_eos (&pad->parent);
    /* Such a pad was added after the parent last looked. */
    if (!pad->has_next && !ended && !timed_out && !gst_aggregator_pad_is_inactive (&pad->parent))
      return GST_DEPTH_SET_NOT_YET;
    earliest = MIN (earliest, pad->next_time);
    any_next |= pad->has_next;
    all_ended &= ended;
  }
  if (all_ended)
    return GST_DEPTH_SET_END;

  gst_depth_synchronizer_follow_rate (self, (GstDepthAggregatorPad **) pads->pdata, pads->len);
  gboolean begun = GST_CLOCK_TIME_IS_VALID (sync->time), timed = GST_CLOCK_TIME_IS_VALID (earliest);
  if (!begun) {
    GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));

    anchor (sync, timed ? earliest : live && GST_CLOCK_TIME_IS_VALID (now) ? now : 0);
  }
  if (live && (timed || !any_next) && catch_up (self, pads, latency))
    return GST_DEPTH_SET_NOT_YET;

  /* Inputs whose rate is unknown, or isn't what they state, set the pace themselves. */
  if (timed && (earliest + sync->period < sync->time || (!timed_out && sync->fps_n == 0) ||
                (!timed_out && earliest > sync->time + MAX_GAP_PERIODS * sync->period)))
    anchor (sync, earliest);

  if (!any_next && sync->fps_n == 0) {
    gst_depth_synchronizer_advance (self);
    return GST_DEPTH_SET_NOT_YET;
  }
  for (guint i = 0; i < pads->len; i++)
    take_frame (self, pads->pdata[i]);
  if (live && sync->fps_n > 0)
    follow_phase (sync, pads);
  sync->last_time = sync->time;
  sync->extra_timeout -= MIN (sync->extra_timeout, sync->period / 3);
  sync->n_sets++;
  return GST_DEPTH_SET_READY;
}

void
gst_depth_synchronizer_advance (GstDepthAggregator *self)
{
  GstDepthSynchronizer *sync = &self->sync;

  sync->time =
      sync->anchor + (GstClockTime) ((gdouble) ++sync->n_since_anchor * sync->exact_period);
}
