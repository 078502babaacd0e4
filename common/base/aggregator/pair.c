#include "pair.h"
#include "common/util/log.h"

/* Demuxers and decodebin link their pads when they know their streams. */
constexpr GstClockTime LINK_TIMEOUT = 5 * GST_SECOND;
/* One sensor of a device may start this much later than the other. */
constexpr GstClockTimeDiff LONGEST_START = GST_SECOND;

GstDepthAggregatorPad *
gst_depth_aggregator_add_pair (GstDepthAggregator *self, const gchar *leader, const gchar *follower)
{
  GstDepthAggregatorPad *pad = nullptr;

  self->is_pair = TRUE;
  for (guint i = 0; i < 2; i++) {
    const gchar *name = i ? follower : leader;

    pad = (GstDepthAggregatorPad *) gst_pad_new_from_template (
        gst_element_get_pad_template (GST_ELEMENT (self), name), name);
    pad->number = i;
    gst_element_add_pad (GST_ELEMENT (self), GST_PAD (pad));
  }
  return pad;
}

static void
hold_next (GstDepthAggregatorPad *pad)
{
  g_autoptr (GstBuffer) frame = gst_depth_input_pop_frame (pad);
  g_autoptr (GstCaps) caps = frame ? g_steal_pointer (&pad->next_caps) : nullptr;

  if (!frame)
    return;
  if (caps && !gst_depth_input_port_set_caps (&pad->port, caps))
    gst_clear_caps (&pad->port.caps);
  pad->interval =
      pad->held && GST_CLOCK_TIME_IS_VALID (pad->next_time) && pad->next_time > pad->last_time
          ? pad->next_time - pad->last_time
          : GST_CLOCK_TIME_NONE;
  if (pad->held && pad->is_new)
    GST_DEPTH_LOG_DROPPED (pad, pad->held, "the next one is nearer to the first input's frame");
  gst_buffer_replace (&pad->held, frame);
  pad->last_time = pad->next_time;
  pad->is_new = TRUE;
}

/* Returns how far the held frame is from @time, or 0 if either has no time. */
static GstClockTimeDiff
skew_from (const GstDepthAggregatorPad *pad, GstClockTime time)
{
  return GST_CLOCK_TIME_IS_VALID (time) && GST_CLOCK_TIME_IS_VALID (pad->last_time)
             ? GST_CLOCK_DIFF (time, pad->last_time)
             : 0;
}

/* Moves on to the frame that is nearest to @time. Returns FALSE if a nearer one may still come. */
static gboolean
catch_up (GstDepthAggregatorPad *pad, GstClockTime time, gboolean timed_out)
{
  gboolean timed = GST_CLOCK_TIME_IS_VALID (time) && GST_CLOCK_TIME_IS_VALID (pad->next_time);

  if (pad->has_next && pad->held && timed &&
      GST_CLOCK_DIFF (time, pad->next_time) >= MAX (-skew_from (pad, time), 1))
    return TRUE;
  if (pad->has_next)
    hold_next (pad);
  else if (timed_out || gst_aggregator_pad_is_eos (&pad->parent))
    return TRUE;

  gint fps_n, fps_d;
  GstClockTime leeway =
      gst_depth_input_rate (pad, &fps_n, &fps_d) ? gst_depth_input_period (pad) / 2 : 0;
  return pad->held && -skew_from (pad, time) <= (GstClockTimeDiff) leeway;
}

/* A single picture with no rate is a still, and suits any time. */
static gboolean
is_fresh (const GstDepthAggregatorPad *pad)
{
  gint fps_n, fps_d;
  GstClockTime period =
      gst_depth_input_rate (pad, &fps_n, &fps_d) ? gst_depth_input_period (pad) : pad->interval;

  return pad->held && (pad->lasts || !GST_CLOCK_TIME_IS_VALID (period) ||
                       (GstClockTime) ABS (pad->skew) <= GST_DEPTH_STALL_PERIODS * period);
}

static gboolean
check_link (GstElement *element, GstPad *pad, gpointer unused)
{
  if (gst_pad_is_linked (pad))
    return TRUE;
  GST_ELEMENT_ERROR (element, CORE, PAD, ("the pad \"%s\" is still not linked", GST_PAD_NAME (pad)),
                     (nullptr));
  return FALSE;
}

static void
check_links_if_idle (GstDepthAggregator *self)
{
  if (gst_depth_in_flight_n_begun (&self->driver.context.in_flight) == 0)
    gst_element_foreach_sink_pad (GST_ELEMENT (self), check_link, nullptr);
}

GstDepthSetStatus
gst_depth_pair_collect (GstDepthAggregator *self, GstDepthAggregatorPad *leader,
                        GstDepthAggregatorPad *follower, gboolean timed_out)
{
  if (!gst_depth_input_peek (leader) || !gst_depth_input_peek (follower))
    return GST_DEPTH_SET_NOT_YET;
  if (!leader->has_next && gst_aggregator_pad_is_eos (&leader->parent)) {
    check_links_if_idle (self);
    return GST_DEPTH_SET_END;
  }
  if (!leader->has_next)
    return GST_DEPTH_SET_NOT_YET;

  gst_depth_synchronizer_follow_rate (self, &leader, 1);
  if (!catch_up (follower, leader->next_time, timed_out) ||
      !(leader->buffer = gst_depth_input_pop (leader)))
    return GST_DEPTH_SET_NOT_YET;

  follower->skew = skew_from (follower, leader->next_time);
  if (is_fresh (follower)) {
    follower->buffer = gst_buffer_ref (follower->held);
    gst_depth_input_announce (self, follower, GST_DEPTH_INPUT_RUNNING);
  } else if (gst_aggregator_pad_is_eos (&follower->parent)) {
    gst_depth_input_announce (self, follower, GST_DEPTH_INPUT_ENDED);
  } else if (follower->skew <= 0) {
    gst_depth_input_announce (self, follower, GST_DEPTH_INPUT_STALLED);
  } else if (follower->skew > LONGEST_START && !self->has_warned_of_skew) {
    self->has_warned_of_skew = TRUE;
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
                         ("the next frame of %s is %.1f s ahead of that of %s: going on without "
                          "it. Are the two on one clock?",
                          GST_PAD_NAME (follower), (gdouble) follower->skew / GST_SECOND,
                          GST_PAD_NAME (leader)),
                         (nullptr));
  }
  return GST_DEPTH_SET_READY;
}

GstClockTime
gst_depth_pair_next_time (GstDepthAggregatorPad *leader)
{
  while (!gst_depth_input_peek (leader))
    continue;
  if (leader->has_next && GST_CLOCK_TIME_IS_VALID (leader->next_time))
    return leader->next_time;
  return leader->has_next || gst_aggregator_pad_is_eos (&leader->parent) ? 0 : GST_CLOCK_TIME_NONE;
}

GstClockTime
gst_depth_pair_stamp (GstDepthAggregator *self, GstDepthAggregatorPad *leader,
                      GstClockTime *duration)
{
  GstSegment segment = leader->parent.segment;

  segment.position = segment.start;
  if (segment.format == GST_FORMAT_TIME &&
      !gst_segment_is_equal (&segment, &self->leaders_segment)) {
    self->leaders_segment = segment;
    gst_aggregator_update_segment (&self->parent, &segment);
  }
  GST_OBJECT_LOCK (self);
  if (GST_BUFFER_PTS_IS_VALID (leader->buffer))
    GST_AGGREGATOR_PAD (self->parent.srcpad)->segment.position = GST_BUFFER_PTS (leader->buffer);
  GST_OBJECT_UNLOCK (self);
  *duration = GST_BUFFER_DURATION (leader->buffer);
  return GST_BUFFER_PTS (leader->buffer);
}

/* If the second input has ended and can't seek, as a still image or a map file can't, its last
 * frame stays in use after a seek. */
void
gst_depth_pair_flush (GstDepthAggregator *self, GstDepthAggregatorPad *follower)
{
  self->leaders_segment.format = GST_FORMAT_UNDEFINED;
  follower->last_time = follower->lasts ? 0 : follower->last_time;
  if (!follower->lasts && !g_atomic_int_get (&follower->sat_out_seek))
    gst_clear_buffer (&follower->held);
}

static gboolean
check_links (GstClock *clock, GstClockTime time, GstClockID id, gpointer weak)
{
  g_autoptr (GstElement) element = g_weak_ref_get (weak);

  if (element)
    check_links_if_idle ((GstDepthAggregator *) element);
  return TRUE;
}

static void
free_weak (gpointer weak)
{
  g_weak_ref_clear (weak);
  g_free (weak);
}

void
gst_depth_pair_expect_links (GstDepthAggregator *self)
{
  const GList *pads = GST_ELEMENT (self)->sinkpads;

  if (gst_pad_is_linked (pads->data) && gst_pad_is_linked (pads->next->data))
    return;

  g_autoptr (GstClock) clock = gst_system_clock_obtain ();
  GST_OBJECT_LOCK (self);
  if (!self->link_timer) {
    GWeakRef *weak = g_new (GWeakRef, 1);

    g_weak_ref_init (weak, self);
    self->link_timer =
        gst_clock_new_single_shot_id (clock, gst_clock_get_time (clock) + LINK_TIMEOUT);
    gst_clock_id_wait_async (self->link_timer, check_links, weak, free_weak);
  }
  GST_OBJECT_UNLOCK (self);
}

void
gst_depth_pair_stop (GstDepthAggregator *self)
{
  if (self->link_timer)
    gst_clock_id_unschedule (self->link_timer);
  g_clear_pointer (&self->link_timer, gst_clock_id_unref);
  self->has_warned_of_skew = FALSE;
  self->leaders_segment.format = GST_FORMAT_UNDEFINED;
}
