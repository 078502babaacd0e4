#include "aggregator.h"
#include "aggregator/pair.h"
#include "aggregator/seek.h"
#include "aggregator/synchronizer.h"
#include "aggregator/validation.h"
#include "common/util/log.h"

static void child_proxy_init (GstChildProxyInterface *interface);

G_DEFINE_TYPE (GstDepthAggregatorPad, gst_depth_aggregator_pad, GST_TYPE_AGGREGATOR_PAD)
G_DEFINE_ABSTRACT_TYPE_WITH_CODE (GstDepthAggregator, gst_depth_aggregator, GST_TYPE_AGGREGATOR,
                                  G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY, child_proxy_init))

#define SELF(object) ((GstDepthAggregator *) (object))
#define PAD(object) ((GstDepthAggregatorPad *) (object))
#define CLASS_OF(object) ((GstDepthAggregatorClass *) G_OBJECT_GET_CLASS (object))
#define PARENT_CLASS GST_AGGREGATOR_CLASS (gst_depth_aggregator_parent_class)
#define PADS(array) (GstDepthAggregatorPad **) (array)->pdata, (array)->len

static void
stop_pad (GstDepthAggregatorPad *pad)
{
  GstDepthAggregatorPadClass *klass = (GstDepthAggregatorPadClass *) G_OBJECT_GET_CLASS (pad);

  if (klass->stop)
    klass->stop (pad);
  gst_depth_input_port_clear (&pad->port);
  gst_clear_caps (&pad->next_caps);
  gst_clear_buffer (&pad->held);
  pad->state = GST_DEPTH_INPUT_RUNNING;
  pad->last_time = GST_CLOCK_TIME_NONE;
  pad->n_used = pad->n_late = pad->n_rejected = 0;
  pad->has_admitted = FALSE;
}

static void
gst_depth_aggregator_pad_finalize (GObject *object)
{
  stop_pad (PAD (object));
  G_OBJECT_CLASS (gst_depth_aggregator_pad_parent_class)->finalize (object);
}

static void
gst_depth_aggregator_pad_class_init (GstDepthAggregatorPadClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_depth_aggregator_pad_finalize;
}

static void
gst_depth_aggregator_pad_init (GstDepthAggregatorPad *pad)
{
  pad->port.pad = GST_PAD (pad);
  pad->last_time = GST_CLOCK_TIME_NONE;
}

static gint
compare_numbers (gconstpointer a, gconstpointer b)
{
  guint x = (*(GstDepthAggregatorPad *const *) a)->number,
        y = (*(GstDepthAggregatorPad *const *) b)->number;

  return (x > y) - (x < y);
}

/* Returns the sink pads as they are now, by number. */
static GPtrArray *
list_pads (gpointer self)
{
  GPtrArray *pads = g_ptr_array_new_with_free_func (gst_object_unref);

  GST_OBJECT_LOCK (self);
  for (GList *link = GST_ELEMENT (self)->sinkpads; link; link = link->next)
    g_ptr_array_add (pads, gst_object_ref (link->data));
  GST_OBJECT_UNLOCK (self);
  g_ptr_array_sort (pads, compare_numbers);
  return pads;
}

static gboolean
configure (gpointer self, gboolean changed, GError **error)
{
  g_autoptr (GPtrArray) pads =
      SELF (self)->pads ? g_ptr_array_ref (SELF (self)->pads) : list_pads (self);

  if (pads->len > GST_DEPTH_MAX_CAMERAS)
    return gst_depth_fail_setting (error, "there can be at most %d inputs", GST_DEPTH_MAX_CAMERAS);
  for (guint i = 0; i < pads->len; i++) {
    gboolean pad_changed;

    if (!gst_depth_properties_apply (pads->pdata[i], &pad_changed, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads->pdata[i]));
    changed |= pad_changed;
  }
  return !changed || !CLASS_OF (self)->configure ||
         CLASS_OF (self)->configure (self, PADS (pads), error);
}

static void
stop (gpointer self)
{
  g_autoptr (GPtrArray) pads = list_pads (self);

  for (guint i = 0; i < pads->len; i++)
    stop_pad (pads->pdata[i]);
  CLASS_OF (self)->stop (self);
  gst_depth_pair_stop (self);
  SELF (self)->sync = (GstDepthSynchronizer){};
  gst_depth_synchronizer_reset (&SELF (self)->sync);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED ||
      transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    gst_depth_late_links_set_waiting (&SELF (element)->late_links,
                                      transition == GST_STATE_CHANGE_READY_TO_PAUSED);
  return gst_depth_driver_change_state (&SELF (element)->driver, transition, PARENT_CLASS);
}

/* The output's caps depend on the set, so that is where they are chosen. */
static gboolean
negotiate_later (GstAggregator *base)
{
  gst_pad_mark_reconfigure (base->srcpad);
  return TRUE;
}

static GstFlowReturn
negotiate (GstDepthAggregator *self)
{
  GstPad *src = self->parent.srcpad;
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (src);
  g_autoptr (GstCaps) ours = gst_caps_copy (template);

  gst_caps_set_simple (ours, "framerate", GST_TYPE_FRACTION, self->sync.fps_n, self->sync.fps_d,
                       nullptr);
  for (guint i = gst_caps_get_size (ours); CLASS_OF (self)->output_caps && i-- > 0;)
    if (!CLASS_OF (self)->output_caps (self, gst_caps_get_structure (ours, i)))
      gst_caps_remove_structure (ours, i);

  GstFlowReturn flow = gst_depth_output_port_negotiate (&self->driver.output, ours);
  if (flow == GST_FLOW_OK)
    gst_aggregator_set_src_caps (&self->parent, self->driver.output.caps);
  return flow;
}

static GstStructure *
describe_set (GPtrArray *pads)
{
  GstStructure *notes = gst_structure_new_empty ("notes");
  guint missing = 0;

  for (guint i = 0; i < pads->len; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];

    gst_depth_structure_append (notes, "pads", G_TYPE_UINT, pad->number);
    gst_depth_structure_append (notes, "present", G_TYPE_BOOLEAN, pad->buffer != nullptr);
    gst_depth_structure_append (notes, "skew", G_TYPE_INT64, pad->skew);
    gst_depth_structure_append (notes, "late-frames", G_TYPE_UINT64, pad->n_late);
    gst_depth_structure_append (notes, "rejected-frames", G_TYPE_UINT64, pad->n_rejected);
    missing += pad->buffer == nullptr;
  }
  gst_structure_set (notes, "missing-cameras", G_TYPE_UINT, missing, nullptr);
  return notes;
}

static void
report (gpointer element, const GstStructure *notes, const guint32 *counts, GstStructure *stats)
{
  const GValue *pads = gst_structure_get_value (notes, "pads");

  gst_depth_structure_merge (stats, notes);
  if (pads && CLASS_OF (element)->report)
    CLASS_OF (element)->report (SELF (element), gst_value_array_get_size (pads), counts, stats);
}

/* Moves the source pad's position past the set, and gives the set's time on that pad. */
static GstClockTime
stamp (GstDepthAggregator *self, GstClockTime *duration)
{
  GstSegment *segment = &GST_AGGREGATOR_PAD (self->parent.srcpad)->segment;
  GstClockTime start = self->sync.time;

  gst_depth_synchronizer_advance (self);
  GST_OBJECT_LOCK (self);
  GstClockTime length = (GstClockTime) ((gdouble) (self->sync.time - start) * ABS (segment->rate));
  GstClockTime pts = gst_segment_position_from_running_time (
      segment, GST_FORMAT_TIME, segment->rate > 0 ? start : self->sync.time);
  if (GST_CLOCK_TIME_IS_VALID (pts))
    segment->position = segment->rate > 0 ? pts + length : pts;
  GST_OBJECT_UNLOCK (self);
  *duration = self->sync.fps_n > 0 ? length : GST_CLOCK_TIME_NONE;
  return pts;
}

static GstFlowReturn
prepare (gpointer element, GstDepthStep *step, GError **error)
{
  GstDepthAggregator *self = element;
  GPtrArray *pads = self->pads;
  GstDepthAggregatorPad *first = pads->pdata[0];

  step->pts = self->is_pair ? gst_depth_pair_stamp (self, first, &step->duration)
                            : stamp (self, &step->duration);
  step->is_gap = self->is_pair && gst_depth_buffer_is_gap (first->buffer);
  /* A gap is prepared like a frame only to find the caps that must precede it. */
  if (step->is_gap && (self->driver.output.caps || !first->port.caps))
    return GST_FLOW_OK;

  for (guint i = 0; i < pads->len; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];

    if (pad->buffer && !gst_depth_input_port_check_caps (&pad->port, error)) {
      g_prefix_error (error, "%s: ", GST_PAD_NAME (pad));
      return GST_FLOW_ERROR;
    }
    if (!gst_depth_validate_input (self, pad, error))
      return GST_FLOW_ERROR;
    if (pad->buffer && (!pad->held || pad->is_new))
      gst_depth_step_add_input (step, &pad->port, pad->buffer);
  }
  if (CLASS_OF (self)->prepare &&
      !CLASS_OF (self)->prepare (self, PADS (pads), step->is_gap ? nullptr : error)) {
    step->is_gap = TRUE;
    return *error ? GST_FLOW_ERROR : GST_FLOW_OK;
  }
  return gst_depth_output_port_check_reconfigure (&self->driver.output) ? negotiate (self)
                                                                        : GST_FLOW_OK;
}

static gboolean
process (gpointer element, GstDepthJob *job, GError **error)
{
  GstDepthAggregator *self = element;

  gst_aggregator_selected_samples (element, job->pts, GST_CLOCK_TIME_NONE, job->duration, nullptr);
  gst_depth_job_set_notes (job, describe_set (self->pads));
  gboolean ok = CLASS_OF (self)->process (self, job, PADS (self->pads), error);
  for (guint i = 0; i < self->pads->len; i++)
    PAD (self->pads->pdata[i])->is_new = FALSE;
  return ok;
}

static gboolean
drain (gpointer self, GstDepthJob *job, GError **error)
{
  return CLASS_OF (self)->drain (self, job, error);
}

/* Starts to upload the next set, since downstream may wait for this one while the bus is idle. */
static void
upload_next_set (GstDepthAggregator *self)
{
  for (guint i = 0; i < self->pads->len && self->driver.context.compute.is_cuda; i++) {
    GstDepthAggregatorPad *pad = self->pads->pdata[i];
    g_autoptr (GstBuffer) next = gst_aggregator_pad_peek_buffer (&pad->parent);

    if (next)
      gst_depth_job_upload_early (&self->driver.job, &pad->port, next);
    else
      gst_depth_input_port_drop_early (&pad->port);
  }
}

static void
release (gpointer self)
{
  for (guint i = 0; i < SELF (self)->pads->len; i++)
    gst_depth_release_input (SELF (self)->pads->pdata[i]);
}

static GstPadProbeReturn
send_as_event (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = gst_depth_pad_push (pad, info->data);
  return GST_PAD_PROBE_HANDLED;
}

static GstFlowReturn
push (gpointer self, GstBuffer *output)
{
  GstPad *pad = GST_AGGREGATOR_SRC_PAD (self);

  if (!gst_depth_buffer_is_gap (output)) {
    upload_next_set (self);
    return gst_aggregator_finish_buffer (self, output);
  }

  /* Before 1.26, the parent sends a pending segment only ahead of a buffer. So a gap goes through
   * it as a buffer, and becomes an event on the pad. */
  gulong probe =
      gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, send_as_event, nullptr, nullptr);
  GstFlowReturn flow = gst_aggregator_finish_buffer (self, output);
  gst_pad_remove_probe (pad, probe);
  return flow;
}

static void
reset (gpointer self, GstDepthInputPort *port)
{
  for (guint i = 0; i < SELF (self)->pads->len && CLASS_OF (self)->reset; i++)
    if (!port || port->pad == SELF (self)->pads->pdata[i])
      CLASS_OF (self)->reset (self, SELF (self)->pads->pdata[i]);
}

static GstFlowReturn
run_set (GstDepthAggregator *self, gboolean timed_out)
{
  GPtrArray *pads = self->pads;

  if (g_atomic_int_compare_and_exchange (&self->flushed, TRUE, FALSE)) {
    gst_depth_synchronizer_reset (&self->sync);
    if (self->is_pair)
      gst_depth_pair_flush (self, pads->pdata[1]);
    for (guint i = 0; i < pads->len; i++)
      gst_depth_continuity_restart (&PAD (pads->pdata[i])->port.continuity);
    gst_depth_driver_flush (&self->driver);
  }

  GstDepthSetStatus status =
      self->is_pair ? gst_depth_pair_collect (self, pads->pdata[0], pads->pdata[1], timed_out)
                    : gst_depth_synchronizer_collect (self, pads, timed_out);
  if (status == GST_DEPTH_SET_NOT_YET)
    return GST_AGGREGATOR_FLOW_NEED_DATA;
  if (status == GST_DEPTH_SET_END)
    return gst_depth_driver_drain (&self->driver, CLASS_OF (self)->drain ? drain : nullptr) ==
                   GST_FLOW_ERROR
               ? GST_FLOW_ERROR
               : GST_FLOW_EOS;

  return gst_depth_driver_step (&self->driver);
}

static GstFlowReturn
aggregate (GstAggregator *base, gboolean timed_out)
{
  GstDepthAggregator *self = SELF (base);

  /* A live set doesn't wait for an input that is late. */
  if (!self->is_pair && gst_depth_late_links_are_awaited (&self->late_links) &&
      !GST_CLOCK_TIME_IS_VALID (gst_aggregator_get_latency (base)) &&
      gst_depth_late_links_wait (&self->late_links))
    return GST_AGGREGATOR_FLOW_NEED_DATA;

  self->pads = list_pads (self);
  GstFlowReturn flow = run_set (self, timed_out);
  g_clear_pointer (&self->pads, g_ptr_array_unref);
  if (flow != GST_AGGREGATOR_FLOW_NEED_DATA)
    gst_depth_late_links_set_waiting (&self->late_links, FALSE);
  return flow;
}

/* Until the first set, the parent knows when the earliest frame came. */
static GstClockTime
get_next_time (GstAggregator *base)
{
  GstClockTime time = SELF (base)->sync.time;

  if (SELF (base)->is_pair)
    return gst_depth_pair_next_time (GST_ELEMENT (base)->sinkpads->data);
  return GST_CLOCK_TIME_IS_VALID (time) && !g_atomic_int_get (&SELF (base)->flushed)
             ? time + SELF (base)->sync.extra_timeout
             : gst_aggregator_simple_get_next_time (base);
}

/* The parent calls this while its thread is stopped. */
static GstFlowReturn
flush (GstAggregator *base)
{
  g_autoptr (GPtrArray) pads = list_pads (base);

  for (guint i = 0; i < pads->len; i++)
    gst_depth_input_port_drop_early (&PAD (pads->pdata[i])->port);
  g_atomic_int_set (&SELF (base)->flushed, TRUE);
  return GST_FLOW_OK;
}

static gboolean
sink_event (GstAggregator *base, GstAggregatorPad *pad, GstEvent *event)
{
  GstCaps *caps;

  /* A flush has to stop the thread that may be waiting for links. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START)
    gst_depth_late_links_set_waiting (&SELF (base)->late_links, FALSE);
  /* The parent turns a gap into a buffer, which is followed in its turn. */
  if (GST_EVENT_TYPE (event) != GST_EVENT_GAP)
    gst_depth_continuity_follow_event (&PAD (pad)->port.continuity, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    gst_event_parse_caps (event, &caps);
    /* A frame that is held keeps the caps that it came with. */
    if (PAD (pad)->held) {
      gst_caps_replace (&PAD (pad)->next_caps, caps);
    } else if (!gst_depth_input_port_set_caps (&PAD (pad)->port, caps)) {
      gst_event_unref (event);
      return FALSE;
    }
  }
  return PARENT_CLASS->sink_event (base, pad, event);
}

static GstFlowReturn
sink_event_pre_queue (GstAggregator *base, GstAggregatorPad *pad, GstEvent *event)
{
  if (!gst_depth_input_port_admits (&PAD (pad)->port, event)) {
    gst_event_unref (event);
    return GST_FLOW_NOT_NEGOTIATED;
  }
  if (SELF (base)->is_pair && GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    gst_depth_pair_expect_links (SELF (base));
  return PARENT_CLASS->sink_event_pre_queue (base, pad, event);
}

static gboolean
src_event (GstAggregator *base, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK) {
    g_autoptr (GPtrArray) pads = list_pads (base);

    return gst_depth_seek_inputs (base, pads, event, PARENT_CLASS->src_event);
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_LATENCY) {
    GST_OBJECT_LOCK (base);
    gst_event_parse_latency (event, &SELF (base)->sync.pipeline_latency);
    GST_OBJECT_UNLOCK (base);
  }
  return PARENT_CLASS->src_event (base, event);
}

/* An input takes what its template says, whatever is downstream. */
static gboolean
sink_query (GstAggregator *base, GstAggregatorPad *pad, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    return gst_pad_query_default (GST_PAD (pad), GST_OBJECT (base), query);
  return gst_depth_input_port_answer_query (&PAD (pad)->port, &SELF (base)->driver.context,
                                            query) ||
         PARENT_CLASS->sink_query (base, pad, query);
}

/* An allocation query needs nothing that is queued, and so needn't wait behind it. */
static gboolean
sink_query_pre_queue (GstAggregator *base, GstAggregatorPad *pad, GstQuery *query)
{
  return gst_depth_input_port_answer_query (&PAD (pad)->port, &SELF (base)->driver.context,
                                            query) ||
         PARENT_CLASS->sink_query_pre_queue (base, pad, query);
}

static gboolean
src_query (GstAggregator *base, GstQuery *query)
{
  return gst_depth_device_context_answer_query (&SELF (base)->driver.context, query) ||
         PARENT_CLASS->src_query (base, query);
}

static GstAggregatorPad *
create_new_pad (GstAggregator *base, GstPadTemplate *template, const gchar *name,
                const GstCaps *caps)
{
  GstAggregatorPad *pad = PARENT_CLASS->create_new_pad (base, template, name, caps);

  if (!pad)
    return nullptr;
  PAD (pad)->number = g_ascii_strtoull (GST_PAD_NAME (pad) + strlen ("sink_"), nullptr, 10);
  gst_depth_late_links_restore (&SELF (base)->late_links, GST_PAD (pad), name);
  return pad;
}

static GstPad *
request_new_pad (GstElement *element, GstPadTemplate *template, const gchar *name,
                 const GstCaps *caps)
{
  GstPad *pad = GST_ELEMENT_CLASS (PARENT_CLASS)->request_new_pad (element, template, name, caps);

  if (pad)
    gst_child_proxy_child_added (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  return pad;
}

static void
release_pad (GstElement *element, GstPad *pad)
{
  gst_depth_late_links_reserve (&SELF (element)->late_links, pad);
  gst_child_proxy_child_removed (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  GST_ELEMENT_CLASS (PARENT_CLASS)->release_pad (element, pad);
}

static GObject *
get_child_by_index (GstChildProxy *self, guint index)
{
  g_autoptr (GPtrArray) pads = list_pads (self);

  return index < pads->len ? gst_object_ref (pads->pdata[index]) : nullptr;
}

static guint
get_children_count (GstChildProxy *self)
{
  g_autoptr (GPtrArray) pads = list_pads (self);

  return pads->len;
}

static void
child_proxy_init (GstChildProxyInterface *interface)
{
  interface->get_child_by_index = get_child_by_index;
  interface->get_children_count = get_children_count;
}

static void
gst_depth_aggregator_finalize (GObject *object)
{
  gst_depth_late_links_finalize (&SELF (object)->late_links);
  gst_depth_driver_finalize (&SELF (object)->driver);
  G_OBJECT_CLASS (gst_depth_aggregator_parent_class)->finalize (object);
}

static void
gst_depth_aggregator_class_init (GstDepthAggregatorClass *klass)
{
  GstElementClass *element = GST_ELEMENT_CLASS (klass);
  GstAggregatorClass *base = &klass->parent;

  G_OBJECT_CLASS (klass)->finalize = gst_depth_aggregator_finalize;
  element->change_state = change_state;
  element->request_new_pad = request_new_pad;
  element->release_pad = release_pad;
  base->create_new_pad = create_new_pad;
  base->aggregate = aggregate;
  base->negotiate = negotiate_later;
  base->get_next_time = get_next_time;
  base->flush = flush;
  base->sink_event = sink_event;
  base->sink_event_pre_queue = sink_event_pre_queue;
  base->src_event = src_event;
  base->sink_query = sink_query;
  base->sink_query_pre_queue = sink_query_pre_queue;
  base->src_query = src_query;
  gst_depth_driver_class_init (klass, offsetof (GstDepthAggregator, driver));
}

static void
gst_depth_aggregator_init (GstDepthAggregator *self)
{
  static const GstDepthDriverFuncs funcs = { .configure = configure,
                                             .prepare = prepare,
                                             .process = process,
                                             .release = release,
                                             .push = push,
                                             .reset = reset,
                                             .report = report,
                                             .stop = stop };
  GstPad *src = self->parent.srcpad;

  gst_depth_driver_init (&self->driver, self, src, &GST_AGGREGATOR_PAD (src)->segment, &funcs);
  gst_depth_late_links_init (&self->late_links, GST_ELEMENT (self));
  gst_depth_synchronizer_reset (&self->sync);
  g_object_set (self, "start-time-selection", GST_AGGREGATOR_START_TIME_SELECTION_FIRST, nullptr);
}
