#include "transform.h"
#include "common/util/log.h"

G_DEFINE_ABSTRACT_TYPE (GstDepthTransform, gst_depth_transform, GST_TYPE_BASE_TRANSFORM)

#define SELF(object) ((GstDepthTransform *) (object))
#define CLASS_OF(object) ((GstDepthTransformClass *) G_OBJECT_GET_CLASS (object))
#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_depth_transform_parent_class)

static gboolean
configure (gpointer self, gboolean changed, GError **error)
{
  if (changed && CLASS_OF (self)->output_caps)
    gst_base_transform_reconfigure_src (self);
  return !changed || !CLASS_OF (self)->configure || CLASS_OF (self)->configure (self, error);
}

static void
stop (gpointer self)
{
  if (CLASS_OF (self)->stop)
    CLASS_OF (self)->stop (self);
  gst_depth_input_port_clear (&SELF (self)->port);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_driver_change_state (&SELF (element)->driver, transition, PARENT_CLASS);
}

/* Queries come on any thread, so this can't look at properties: it relates only the frame rates. */
static GstCaps *
transform_caps (GstBaseTransform *base, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) other =
      gst_pad_get_pad_template_caps (direction == GST_PAD_SINK ? base->srcpad : base->sinkpad);
  g_autoptr (GstCaps) result = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GValue *rate = gst_structure_get_value (gst_caps_get_structure (caps, i), "framerate");
    GstCaps *at_rate = gst_caps_copy (other);

    /* Frames needn't state a rate. */
    if (rate && (direction == GST_PAD_SINK || gst_value_is_fixed (rate)))
      gst_caps_set_value (at_rate, "framerate", rate);
    result = gst_caps_merge (result, at_rate);
  }
  return filter ? gst_caps_intersect_full (filter, result, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&result);
}

gboolean
gst_depth_transform_keep_fields (GstDepthTransform *self, const GstStructure *input,
                                 GstStructure *output)
{
  gst_depth_structure_merge (output, input);
  return TRUE;
}

static GstCaps *
possible_output (GstDepthTransform *self, GstCaps *input, GstCaps *allowed)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (self->parent.srcpad);
  g_autoptr (GstCaps) ours = gst_caps_copy (template);

  for (guint i = gst_caps_get_size (ours); CLASS_OF (self)->output_caps && i-- > 0;)
    if (!CLASS_OF (self)->output_caps (self, gst_caps_get_structure (input, 0),
                                       gst_caps_get_structure (ours, i)))
      gst_caps_remove_structure (ours, i);
  /* With no peer, the parent suggests the input's caps. */
  if (!gst_pad_is_linked (self->parent.srcpad))
    return g_steal_pointer (&ours);
  if (!gst_caps_can_intersect (allowed, ours))
    gst_depth_output_port_report_refusal (&self->driver.output, ours);
  return gst_caps_intersect_full (allowed, ours, GST_CAPS_INTERSECT_FIRST);
}

static GstCaps *
fixate_caps (GstBaseTransform *base, GstPadDirection direction, GstCaps *input, GstCaps *allowed)
{
  GstDepthTransform *self = SELF (base);
  GstCaps *output = gst_depth_output_port_choose_form (&self->driver.output,
                                                       possible_output (self, input, allowed));

  gst_caps_unref (allowed);
  if (CLASS_OF (self)->fixate && !gst_caps_is_empty (output))
    CLASS_OF (self)->fixate (self, gst_caps_get_structure (output, 0));
  return gst_caps_fixate (output);
}

static gboolean
set_caps (GstBaseTransform *base, GstCaps *input, GstCaps *output)
{
  return gst_depth_input_port_set_caps (&SELF (base)->port, input) &&
         gst_depth_output_port_set_caps (&SELF (base)->driver.output, output);
}

static gboolean
query (GstBaseTransform *base, GstPadDirection direction, GstQuery *question)
{
  GstDepthDeviceContext *context = &SELF (base)->driver.context;

  return (direction == GST_PAD_SINK
              ? gst_depth_input_port_answer_query (&SELF (base)->port, context, question)
              : gst_depth_device_context_answer_query (context, question)) ||
         PARENT_CLASS->query (base, direction, question);
}

/* The output port allocates, so the parent needs no pool. */
static gboolean
decide_allocation (GstBaseTransform *base, GstQuery *answer)
{
  return TRUE;
}

static gboolean
drain (gpointer self, GstDepthJob *job, GError **error)
{
  return CLASS_OF (self)->drain (self, job, error);
}

static gboolean
sink_event (GstBaseTransform *base, GstEvent *event)
{
  GstDepthTransform *self = SELF (base);

  if (!gst_depth_input_port_admits (&self->port, event)) {
    gst_event_unref (event);
    return FALSE;
  }
  gst_depth_continuity_follow_event (&self->port.continuity, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    gst_depth_driver_drain (&self->driver, CLASS_OF (self)->drain ? drain : nullptr);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    gst_depth_continuity_restart (&self->port.continuity);
    gst_depth_driver_flush (&self->driver);
  }
  return PARENT_CLASS->sink_event (base, event);
}

static GstFlowReturn
prepare (gpointer element, GstDepthStep *step, GError **error)
{
  GstDepthTransform *self = element;

  step->pts = GST_BUFFER_PTS (self->input);
  step->duration = GST_BUFFER_DURATION (self->input);
  step->is_gap = gst_depth_buffer_is_gap (self->input);
  gst_depth_continuity_follow_buffer (&self->port.continuity, self->input);
  if (step->is_gap)
    return GST_FLOW_OK;
  if (!gst_depth_input_port_check_caps (&self->port, error))
    return GST_FLOW_ERROR;

  /* The parent renegotiates if it has to, and then queues the buffer unless QoS drops it. */
  GstFlowReturn flow =
      PARENT_CLASS->submit_input_buffer (element, FALSE, gst_buffer_ref (self->input));
  gst_clear_buffer (&self->parent.queued_buf);
  if (flow == GST_BASE_TRANSFORM_FLOW_DROPPED) {
    GST_DEPTH_LOG_DROPPED (self, self->input, "downstream's QoS says that it would be late");
    self->driver.output.is_discont = TRUE;
  }
  step->inherits_flags = TRUE;
  gst_depth_step_add_input (step, &self->port, self->input);
  return flow;
}

static gboolean
process (gpointer self, GstDepthJob *job, GError **error)
{
  return CLASS_OF (self)->process (self, job, SELF (self)->input, error);
}

static void
release (gpointer self)
{
  gst_clear_buffer (&SELF (self)->input);
}

static GstFlowReturn
push (gpointer self, GstBuffer *output)
{
  GstBaseTransform *base = self;

  if (base->segment.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID (output))
    base->segment.position =
        GST_BUFFER_PTS (output) +
        (GST_BUFFER_DURATION_IS_VALID (output) ? GST_BUFFER_DURATION (output) : 0);
  return gst_depth_pad_push (base->srcpad, output);
}

static void
reset (gpointer self, GstDepthInputPort *port)
{
  if (CLASS_OF (self)->reset)
    CLASS_OF (self)->reset (self);
  if (!port && CLASS_OF (self)->flush)
    CLASS_OF (self)->flush (self);
}

static void
report (gpointer self, const GstStructure *notes, const guint32 *counts, GstStructure *stats)
{
  CLASS_OF (self)->report (notes, counts, stats);
}

static GstFlowReturn
submit_input_buffer (GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
  SELF (base)->input = input;
  return gst_depth_driver_step (&SELF (base)->driver);
}

/* The driver has pushed the outputs already. */
static GstFlowReturn
generate_output (GstBaseTransform *base, GstBuffer **output)
{
  return GST_FLOW_OK;
}

static void
gst_depth_transform_finalize (GObject *object)
{
  gst_depth_driver_finalize (&SELF (object)->driver);
  G_OBJECT_CLASS (gst_depth_transform_parent_class)->finalize (object);
}

static void
gst_depth_transform_class_init (GstDepthTransformClass *klass)
{
  GstBaseTransformClass *base = &klass->parent;

  G_OBJECT_CLASS (klass)->finalize = gst_depth_transform_finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  base->transform_caps = transform_caps;
  base->fixate_caps = fixate_caps;
  base->set_caps = set_caps;
  base->query = query;
  base->decide_allocation = decide_allocation;
  base->sink_event = sink_event;
  base->submit_input_buffer = submit_input_buffer;
  base->generate_output = generate_output;
  gst_depth_driver_class_init (klass, offsetof (GstDepthTransform, driver));
}

static void
gst_depth_transform_init (GstDepthTransform *self)
{
  static const GstDepthDriverFuncs funcs = { .configure = configure,
                                             .prepare = prepare,
                                             .process = process,
                                             .release = release,
                                             .push = push,
                                             .reset = reset,
                                             .report = report,
                                             .stop = stop };

  self->port.pad = self->parent.sinkpad;
  gst_depth_driver_init (&self->driver, self, self->parent.srcpad, &self->parent.segment, &funcs);
}
