#include "transform.h"

G_DEFINE_ABSTRACT_TYPE (GstDepthTransform, gst_depth_transform, GST_TYPE_BASE_TRANSFORM)

#define SELF(object) ((GstDepthTransform *) (object))
#define CLASS_OF(object) ((GstDepthTransformClass *) G_OBJECT_GET_CLASS (object))
#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_depth_transform_parent_class)

static gboolean
configure (gpointer self, GError **error)
{
  return !CLASS_OF (self)->configure || CLASS_OF (self)->configure (self, error);
}

static void
stop (gpointer self)
{
  if (CLASS_OF (self)->stop)
    CLASS_OF (self)->stop (self);
  gst_depth_input_port_clear (&SELF (self)->port, &SELF (self)->engine);
  SELF (self)->unsettled = FALSE;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_engine_change_state (&SELF (element)->engine, transition, PARENT_CLASS,
                                        configure, stop);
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
  return gst_caps_intersect_full (allowed, ours, GST_CAPS_INTERSECT_FIRST);
}

static GstCaps *
fixate_caps (GstBaseTransform *base, GstPadDirection direction, GstCaps *input, GstCaps *allowed)
{
  GstDepthTransform *self = SELF (base);
  GstCaps *output = gst_depth_engine_choose_form (&self->engine, base->srcpad,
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
         gst_depth_engine_set_output_caps (&SELF (base)->engine, output);
}

static gboolean
query (GstBaseTransform *base, GstPadDirection direction, GstQuery *question)
{
  return gst_depth_engine_query (&SELF (base)->engine,
                                 direction == GST_PAD_SINK ? &SELF (base)->port : nullptr,
                                 question) ||
         PARENT_CLASS->query (base, direction, question);
}

/* The engine allocates. */
static gboolean
decide_allocation (GstBaseTransform *base, GstQuery *answer)
{
  return TRUE;
}

static gboolean
sink_event (GstBaseTransform *base, GstEvent *event)
{
  g_autoptr (GError) error = nullptr;

  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS &&
      !gst_depth_engine_drain (&SELF (base)->engine, &error))
    gst_depth_post_error (base, error);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP && CLASS_OF (base)->flush)
    CLASS_OF (base)->flush (SELF (base));
  return PARENT_CLASS->sink_event (base, event);
}

static GstFlowReturn
submit_input_buffer (GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
  g_autoptr (GError) error = nullptr;
  gboolean changed;

  if (!gst_depth_input_port_check_caps (&SELF (base)->port, &error) ||
      !gst_depth_properties_apply (base, &changed, &error) ||
      (changed && !configure (base, &error))) {
    gst_depth_properties_invalidate (base);
    gst_buffer_unref (input);
    return gst_depth_post_error (base, error);
  }
  if (changed && CLASS_OF (base)->output_caps)
    gst_base_transform_reconfigure_src (base);
  return PARENT_CLASS->submit_input_buffer (base, discont, input);
}

/* The parent calls this until it gives nothing, so the second call comes after the push. */
static GstFlowReturn
generate_output (GstBaseTransform *base, GstBuffer **output)
{
  GstDepthTransform *self = SELF (base);
  g_autoptr (GstBuffer) input = g_steal_pointer (&base->queued_buf);
  g_autoptr (GError) error = nullptr;
  GstDepthJob *job;

  if (!input && self->unsettled) {
    gst_depth_job_settle (self->engine.job, &error);
  } else if (input && (job = gst_depth_job_begin (&self->engine, &error))) {
    CLASS_OF (self)->process (self, job, input, &error);
    *output =
        gst_depth_job_finish (job, GST_BUFFER_PTS (input), GST_BUFFER_DURATION (input), &error);
    if (*output) {
      GstBufferFlags own = GST_BUFFER_FLAGS (*output) & GST_BUFFER_FLAG_SYNC_AFTER;

      PARENT_CLASS->copy_metadata (base, input, *output);
      GST_BUFFER_FLAG_SET (*output, own);
    }
  }
  self->unsettled = *output != nullptr;
  return error ? gst_depth_post_error (self, error) : GST_FLOW_OK;
}

static void
report (GstElement *element, const GstStructure *notes, const guint32 *counts, GstStructure *stats)
{
  CLASS_OF (element)->report (notes, counts, stats);
}

static void
gst_depth_transform_finalize (GObject *object)
{
  gst_depth_engine_finalize (&SELF (object)->engine);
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
  gst_depth_engine_class_init (klass, G_STRUCT_OFFSET (GstDepthTransform, engine));
}

static void
gst_depth_transform_init (GstDepthTransform *self)
{
  gst_depth_engine_init (&self->engine, self);
  self->engine.report = report;
}
