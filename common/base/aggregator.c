#include "aggregator.h"
#include "pair.h"
#include "seek.h"
#include "synchronizer.h"
#include "validation.h"

#define AUTOPLUGGER_POLL (2 * GST_MSECOND)
#define AUTOPLUGGER_PATIENCE (10 * GST_SECOND)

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
stop_pad (GstDepthAggregatorPad *pad, GstDepthEngine *engine)
{
  GstDepthAggregatorPadClass *klass = (GstDepthAggregatorPadClass *) G_OBJECT_GET_CLASS (pad);

  if (klass->stop)
    klass->stop (pad);
  gst_depth_input_port_clear (&pad->port, engine);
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
  stop_pad (PAD (object), nullptr);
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
  pad->last_time = GST_CLOCK_TIME_NONE;
}

static gint
compare_numbers (gconstpointer a, gconstpointer b)
{
  guint x = (*(GstDepthAggregatorPad *const *) a)->number,
        y = (*(GstDepthAggregatorPad *const *) b)->number;

  return (x > y) - (x < y);
}

/* The sink pads as they are now, by number. */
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
apply_properties (GstDepthAggregator *self, GPtrArray *pads, gboolean starting, GError **error)
{
  gboolean any_changed, changed;

  if (!gst_depth_properties_apply (self, &any_changed, error))
    return FALSE;
  gboolean ok =
      pads->len <= GST_DEPTH_MAX_CAMERAS ||
      gst_depth_fail_setting (error, "there can be at most %d inputs", GST_DEPTH_MAX_CAMERAS);
  for (guint i = 0; i < pads->len && ok; i++) {
    ok = gst_depth_properties_apply (pads->pdata[i], &changed, error) ||
         gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads->pdata[i]));
    any_changed |= changed;
  }
  ok = ok && ((!any_changed && !starting) || !CLASS_OF (self)->configure ||
              CLASS_OF (self)->configure (self, PADS (pads), error));
  if (!ok)
    gst_depth_properties_invalidate (self);
  return ok;
}

static gboolean
configure (gpointer self, GError **error)
{
  g_autoptr (GPtrArray) pads = list_pads (self);

  return apply_properties (self, pads, TRUE, error);
}

static void
stop (gpointer self)
{
  g_autoptr (GPtrArray) pads = list_pads (self);

  for (guint i = 0; i < pads->len; i++)
    stop_pad (pads->pdata[i], &SELF (self)->engine);
  CLASS_OF (self)->stop (self);
  gst_depth_pair_stop (self);
  SELF (self)->autoplugger_waits = 0;
  SELF (self)->sync = (GstDepthSynchronizer){};
  gst_depth_synchronizer_reset (&SELF (self)->sync);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_engine_change_state (&SELF (element)->engine, transition, PARENT_CLASS,
                                        configure, stop);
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

  g_autoptr (GstCaps) caps = nullptr;
  GstFlowReturn flow = gst_depth_engine_negotiate (&self->engine, src, ours, &caps);
  if (flow == GST_FLOW_OK)
    gst_aggregator_set_src_caps (&self->parent, caps);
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
report (GstElement *element, const GstStructure *notes, const guint32 *counts, GstStructure *stats)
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
process_set (GstDepthAggregator *self, GPtrArray *pads, GstBuffer **output, GError **error)
{
  GstDepthAggregatorClass *klass = CLASS_OF (self);
  GstClockTime duration, pts = self->is_pair
                                   ? gst_depth_pair_stamp (self, pads->pdata[0], &duration)
                                   : stamp (self, &duration);
  GstFlowReturn flow;

  for (guint i = 0; i < pads->len; i++) {
    GstDepthAggregatorPad *pad = pads->pdata[i];

    if (pad->buffer && !gst_depth_input_port_check_caps (&pad->port, error)) {
      g_prefix_error (error, "%s: ", GST_PAD_NAME (pad));
      return GST_FLOW_ERROR;
    }
  }
  if (!apply_properties (self, pads, FALSE, error))
    return GST_FLOW_ERROR;
  for (guint i = 0; i < pads->len; i++)
    if (!gst_depth_validate_input (self, pads->pdata[i], error))
      return GST_FLOW_ERROR;
  if (klass->prepare && !klass->prepare (self, PADS (pads), error))
    return *error ? GST_FLOW_ERROR : GST_FLOW_OK;
  for (guint i = 0; i < pads->len; i++)
    if (PAD (pads->pdata[i])->buffer &&
        !gst_depth_engine_adopt_context (&self->engine, PAD (pads->pdata[i])->buffer, error))
      return GST_FLOW_ERROR;
  if ((gst_pad_check_reconfigure (self->parent.srcpad) || !self->engine.output_caps) &&
      (flow = negotiate (self)) != GST_FLOW_OK)
    return flow;

  GstDepthJob *job = gst_depth_job_begin (&self->engine, error);
  if (!job)
    return GST_FLOW_ERROR;
  gst_aggregator_selected_samples (&self->parent, pts, GST_CLOCK_TIME_NONE, duration, nullptr);
  gst_depth_job_set_notes (job, describe_set (pads));
  klass->process (self, job, PADS (pads), error);
  for (guint i = 0; i < pads->len; i++)
    PAD (pads->pdata[i])->is_new = FALSE;
  *output = gst_depth_job_finish (job, pts, duration, error);
  return *output ? GST_FLOW_OK : GST_FLOW_ERROR;
}

/* An autoplugger asks for its pad only once it knows its stream, so the first file to be ready
 * would run ahead of the others. Until they are ready, such bins are still changing state. Returns
 * whether there was one to wait for. */
static gboolean
wait_for_autopluggers (GstDepthAggregator *self)
{
  g_autoptr (GstObject) parent = gst_object_get_parent (GST_OBJECT (self));
  g_autolist (GstObject) siblings = nullptr;

  if (!GST_IS_BIN (parent) || self->autoplugger_waits >= AUTOPLUGGER_PATIENCE / AUTOPLUGGER_POLL)
    return FALSE;
  GST_OBJECT_LOCK (parent);
  siblings =
      g_list_copy_deep (GST_BIN_CHILDREN (parent), (GCopyFunc) (GCallback) gst_object_ref, nullptr);
  GST_OBJECT_UNLOCK (parent);

  for (GList *link = siblings; link; link = link->next) {
    GstState state;

    if (!GST_IS_BIN (link->data) || GST_OBJECT_FLAG_IS_SET (link->data, GST_ELEMENT_FLAG_SINK) ||
        gst_element_is_locked_state (link->data))
      continue;
    if (gst_element_get_state (link->data, &state, nullptr, 0) == GST_STATE_CHANGE_ASYNC ||
        state < GST_STATE_PAUSED) {
      g_usleep (GST_TIME_AS_USECONDS (AUTOPLUGGER_POLL));
      self->autoplugger_waits++;
      return TRUE;
    }
  }
  return FALSE;
}

/* Whoever takes the output may wait for it, and meanwhile the bus would be idle. */
static void
upload_next_set (GstDepthAggregator *self, GPtrArray *pads)
{
  for (guint i = 0; i < pads->len && self->engine.compute.is_cuda; i++) {
    g_autoptr (GstBuffer) next = gst_aggregator_pad_peek_buffer (pads->pdata[i]);
    GstDepthInputPort *port = &PAD (pads->pdata[i])->port;

    if (next)
      gst_depth_job_upload_early (self->engine.job, port, next);
    else
      gst_depth_input_port_drop_early (port);
  }
}

static GstFlowReturn
aggregate (GstAggregator *base, gboolean timed_out)
{
  GstDepthAggregator *self = SELF (base);
  g_autoptr (GError) error = nullptr;
  GstBuffer *output = nullptr;

  if (self->engine.n_begun == 0 && !GST_CLOCK_TIME_IS_VALID (gst_aggregator_get_latency (base)) &&
      wait_for_autopluggers (self))
    return GST_AGGREGATOR_FLOW_NEED_DATA;

  g_autoptr (GPtrArray) pads = list_pads (self);

  if (g_atomic_int_compare_and_exchange (&self->flushed, TRUE, FALSE)) {
    gst_depth_synchronizer_reset (&self->sync);
    if (self->is_pair)
      gst_depth_pair_flush (self, pads->pdata[1]);
    if (CLASS_OF (self)->flush)
      CLASS_OF (self)->flush (self, PADS (pads));
  }

  switch (self->is_pair ? gst_depth_pair_collect (self, pads->pdata[0], pads->pdata[1], timed_out)
                        : gst_depth_synchronizer_collect (self, pads, timed_out)) {
    case GST_DEPTH_SET_NOT_YET:
      return GST_AGGREGATOR_FLOW_NEED_DATA;
    case GST_DEPTH_SET_END:
      return gst_depth_engine_drain (&self->engine, &error) ? GST_FLOW_EOS
                                                            : gst_depth_post_error (self, error);
    case GST_DEPTH_SET_READY:
      break;
  }

  GstFlowReturn flow = process_set (self, pads, &output, &error);
  for (guint i = 0; i < pads->len; i++)
    gst_depth_release_input (pads->pdata[i]);
  if (output) {
    upload_next_set (self, pads);
    flow = gst_aggregator_finish_buffer (base, output);
    gst_depth_job_settle (self->engine.job, &error);
  }
  return error ? gst_depth_post_error (self, error) : flow;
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
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS || GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    return gst_pad_query_default (GST_PAD (pad), GST_OBJECT (base), query);
  return gst_depth_engine_query (&SELF (base)->engine, &PAD (pad)->port, query) ||
         PARENT_CLASS->sink_query (base, pad, query);
}

/* An allocation query needs nothing that is queued, and so needn't wait behind it. */
static gboolean
sink_query_pre_queue (GstAggregator *base, GstAggregatorPad *pad, GstQuery *query)
{
  return gst_depth_engine_query (&SELF (base)->engine, &PAD (pad)->port, query) ||
         PARENT_CLASS->sink_query_pre_queue (base, pad, query);
}

static gboolean
src_query (GstAggregator *base, GstQuery *query)
{
  return gst_depth_engine_query (&SELF (base)->engine, nullptr, query) ||
         PARENT_CLASS->src_query (base, query);
}

static GstAggregatorPad *
create_new_pad (GstAggregator *base, GstPadTemplate *template, const gchar *name,
                const GstCaps *caps)
{
  GstAggregatorPad *pad = PARENT_CLASS->create_new_pad (base, template, name, caps);

  if (pad)
    PAD (pad)->number = g_ascii_strtoull (GST_PAD_NAME (pad) + strlen ("sink_"), nullptr, 10);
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
  gst_depth_engine_finalize (&SELF (object)->engine);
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
  gst_depth_engine_class_init (klass, G_STRUCT_OFFSET (GstDepthAggregator, engine));
}

static void
gst_depth_aggregator_init (GstDepthAggregator *self)
{
  gst_depth_engine_init (&self->engine, self);
  self->engine.report = report;
  gst_depth_synchronizer_reset (&self->sync);
  g_object_set (self, "start-time-selection", GST_AGGREGATOR_START_TIME_SELECTION_FIRST, nullptr);
}
