#include "source.h"
#include "common/util/log.h"

constexpr gint DEFAULT_FPS = 30;

G_DEFINE_ABSTRACT_TYPE (GstDepthSource, gst_depth_source, GST_TYPE_PUSH_SRC)

#define SELF(object) ((GstDepthSource *) (object))
#define CLASS_OF(object) ((GstDepthSourceClass *) G_OBJECT_GET_CLASS (object))
#define PARENT_CLASS GST_BASE_SRC_CLASS (gst_depth_source_parent_class)

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (BOOLEAN, GstDepthSource, is_live, "is-live",
                      "Keep to the clock, as a camera does", .before_start = TRUE),
  {},
};

static gboolean
configure (gpointer self, gboolean changed, GError **error)
{
  if (!changed)
    return TRUE;
  gst_base_src_set_live (self, SELF (self)->is_live);
  SELF (self)->needs_caps = TRUE;
  return CLASS_OF (self)->configure (self, error);
}

static void
rewind_to (GstDepthSource *self, GstClockTime time)
{
  g_queue_clear_full (&self->outputs, (GDestroyNotify) gst_buffer_unref);
  self->next_time = time;
}

static void
stop (gpointer self)
{
  rewind_to (self, 0);
  CLASS_OF (self)->stop (self);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_driver_change_state (&SELF (element)->driver, transition, PARENT_CLASS);
}

static gboolean
negotiate (GstBaseSrc *base)
{
  GstDepthSource *self = SELF (base);
  g_autoptr (GstCaps) ours = CLASS_OF (self)->output_caps (self);
  g_autoptr (GError) error = nullptr;

  gst_caps_set_simple (ours, "framerate", GST_TYPE_FRACTION_RANGE, 1, G_MAXINT, G_MAXINT, 1,
                       nullptr);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (base->srcpad, ours);
  GstCaps *possible = gst_caps_intersect_full (wanted, ours, GST_CAPS_INTERSECT_FIRST);
  g_autoptr (GstCaps) caps = gst_depth_output_port_choose_form (&self->driver.output, possible);
  if (gst_caps_is_empty (caps)) {
    gst_depth_output_port_report_refusal (&self->driver.output, ours);
    return FALSE;
  }
  if (!CLASS_OF (self)->fixate (self, caps, &error)) {
    gst_depth_post_error (self, error);
    return FALSE;
  }

  GstStructure *structure = gst_caps_get_structure (caps, 0);
  gst_structure_fixate_field_nearest_fraction (structure, "framerate", DEFAULT_FPS, 1);
  if (gst_structure_has_field (structure, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction (structure, "pixel-aspect-ratio", 1, 1);
  gst_structure_fixate (structure);
  GST_OBJECT_LOCK (self);
  gst_structure_get_fraction (structure, "framerate", &self->fps_n, &self->fps_d);
  GST_OBJECT_UNLOCK (self);
  self->needs_caps = FALSE;
  return gst_depth_output_port_set_caps (&self->driver.output, caps) &&
         gst_base_src_set_caps (base, caps);
}

/* The output port allocates, and the parent would fill any pool that is left here. */
static gboolean
decide_allocation (GstBaseSrc *base, GstQuery *answer)
{
  while (gst_query_get_n_allocation_pools (answer) > 0)
    gst_query_remove_nth_allocation_pool (answer, 0);
  return TRUE;
}

static gboolean
query (GstBaseSrc *base, GstQuery *question)
{
  GstDepthSource *self = SELF (base);

  if (GST_QUERY_TYPE (question) != GST_QUERY_LATENCY)
    return gst_depth_device_context_answer_query (&self->driver.context, question) ||
           PARENT_CLASS->query (base, question);

  GST_OBJECT_LOCK (self);
  GstClockTime period = gst_util_uint64_scale (GST_SECOND, self->fps_d, self->fps_n);
  GST_OBJECT_UNLOCK (self);
  gst_query_set_latency (question, gst_base_src_is_live (base), period, GST_CLOCK_TIME_NONE);
  return TRUE;
}

static gboolean
is_seekable (GstBaseSrc *base)
{
  return !gst_base_src_is_live (base);
}

static gboolean
do_seek (GstBaseSrc *base, GstSegment *segment)
{
  segment->time = segment->start;
  rewind_to (SELF (base), segment->position);
  return segment->rate > 0;
}

static GstClockTime
time_of (GstDepthSource *self, guint64 index)
{
  return gst_util_uint64_scale (index, self->fps_d * GST_SECOND, self->fps_n);
}

/* Like a camera, a live source starts at the present, and skips what it has been too slow for. */
static guint64
next_index (GstDepthSource *self)
{
  guint64 index =
      gst_util_uint64_scale_round (self->next_time, self->fps_n, self->fps_d * GST_SECOND);
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));

  if (!gst_base_src_is_live (GST_BASE_SRC (self)) || !GST_CLOCK_TIME_IS_VALID (now))
    return index;

  guint64 due = gst_util_uint64_scale (now, self->fps_n, self->fps_d * GST_SECOND);
  if (due > index)
    GST_DEPTH_LOG_DROP (self, "skipped %" G_GUINT64_FORMAT " frames, to keep up with the clock",
                        due - index);
  return MAX (index, due);
}

/* The parent shifts all timestamps by how late the first buffer is, if it has to wait for that one.
 * Sources on one clock would then disagree on when things happen. */
static void
get_times (GstBaseSrc *base, GstBuffer *buffer, GstClockTime *start, GstClockTime *end)
{
  if (gst_base_src_is_live (base) && SELF (base)->driver.context.in_flight.n_begun > 1) {
    *start = GST_BUFFER_PTS (buffer);
    *end = *start + GST_BUFFER_DURATION (buffer);
  }
}

static GstFlowReturn
prepare (gpointer element, GstDepthStep *step, GError **error)
{
  GstDepthSource *self = element;
  GstBaseSrc *base = element;

  if (self->needs_caps && !gst_base_src_negotiate (base))
    return GST_PAD_IS_FLUSHING (base->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;

  self->index = next_index (self);
  step->pts = time_of (self, self->index);
  if (GST_CLOCK_TIME_IS_VALID (base->segment.stop) && step->pts >= base->segment.stop)
    return GST_FLOW_EOS;
  self->next_time = time_of (self, self->index + 1);
  step->duration = self->next_time - step->pts;
  return GST_FLOW_OK;
}

static gboolean
process (gpointer self, GstDepthJob *job, GError **error)
{
  guint64 index = SELF (self)->index;

  return CLASS_OF (self)->process (self, job, index, time_of (self, index), error);
}

static GstFlowReturn
push (gpointer self, GstBuffer *output)
{
  GST_BUFFER_OFFSET (output) = SELF (self)->index;
  GST_BUFFER_OFFSET_END (output) = SELF (self)->index + 1;
  g_queue_push_tail (&SELF (self)->outputs, output);
  return GST_FLOW_OK;
}

static GstFlowReturn
create (GstPushSrc *base, GstBuffer **output)
{
  GstDepthSource *self = SELF (base);
  GstFlowReturn flow = GST_FLOW_OK;

  while (flow == GST_FLOW_OK && !(*output = g_queue_pop_head (&self->outputs)))
    flow = GST_PAD_IS_FLUSHING (self->driver.output.pad) ? GST_FLOW_FLUSHING
                                                         : gst_depth_driver_step (&self->driver);
  return flow;
}

static void
gst_depth_source_finalize (GObject *object)
{
  gst_depth_driver_finalize (&SELF (object)->driver);
  G_OBJECT_CLASS (gst_depth_source_parent_class)->finalize (object);
}

static void
gst_depth_source_class_init (GstDepthSourceClass *klass)
{
  GstBaseSrcClass *base = GST_BASE_SRC_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = gst_depth_source_finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  base->negotiate = negotiate;
  base->decide_allocation = decide_allocation;
  base->query = query;
  base->is_seekable = is_seekable;
  base->do_seek = do_seek;
  base->get_times = get_times;
  klass->parent.create = create;
  gst_depth_driver_class_init (klass, offsetof (GstDepthSource, driver));
  gst_depth_properties_install (klass, properties, 0);
}

static void
gst_depth_source_init (GstDepthSource *self)
{
  static const GstDepthDriverFuncs funcs = {
    .configure = configure, .prepare = prepare, .process = process, .push = push, .stop = stop
  };
  GstBaseSrc *base = GST_BASE_SRC (self);

  gst_depth_driver_init (&self->driver, self, base->srcpad, &base->segment, &funcs);
  gst_base_src_set_format (base, GST_FORMAT_TIME);
  self->fps_n = DEFAULT_FPS;
  self->fps_d = 1;
}
