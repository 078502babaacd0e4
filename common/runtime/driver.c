#include "driver.h"
#include "adoption.h"
#include "common/util/log.h"
#include "metas.h"

#define GST_CAT_DEFAULT gst_depth_debug

#define EACH_INPUT(input, step)                                             \
  for (const GstDepthInput *input = (GstDepthInput *) (step)->inputs->data; \
       input && input < (GstDepthInput *) (step)->inputs->data + (step)->inputs->len; input++)

void
gst_depth_step_add_input (GstDepthStep *step, GstDepthInputPort *port, GstBuffer *buffer)
{
  g_array_append_vals (step->inputs, &(GstDepthInput){ port, buffer }, 1);
}

GstFlowReturn
gst_depth_pad_push (GstPad *pad, GstBuffer *buffer)
{
  if (!gst_depth_buffer_is_gap (buffer))
    return gst_pad_push (pad, buffer);

  gst_pad_push_event (pad,
                      gst_event_new_gap (GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer)));
  gst_buffer_unref (buffer);
  return GST_PAD_IS_FLUSHING (pad) ? GST_FLOW_FLUSHING : GST_FLOW_OK;
}

static void
inherit_from_inputs (GstDepthDriver *self, GstDepthOutputPort *port, GstBuffer *output)
{
  EACH_INPUT (input, &self->step)
    gst_depth_buffer_inherit_metas (output, input->buffer);
  if (self->step.inherits_flags)
    gst_depth_buffer_inherit_flags (output,
                                    g_array_index (self->step.inputs, GstDepthInput, 0).buffer);
  /* Of several outputs for one input, only each port's first has that flag. */
  GST_BUFFER_FLAG_UNSET (output, GST_BUFFER_FLAG_DISCONT);
  if (port->is_discont)
    GST_BUFFER_FLAG_SET (output, GST_BUFFER_FLAG_DISCONT);
  port->is_discont = FALSE;
}

static gboolean
push (GstDepthDriver *self, GstDepthOutputPort *port, GstBuffer *output)
{
  GST_LOG_OBJECT (port->pad, "pushing %" GST_PTR_FORMAT, output);
  self->flow = port == &self->output ? self->funcs->push (self->context.element, output)
                                     : gst_depth_side_pad_push (port, self->segment, output);
  if (self->ports->len > 1)
    self->flow = gst_flow_combiner_update_pad_flow (self->flows, port->pad, self->flow);
  if (self->flow != GST_FLOW_OK)
    GST_DEPTH_LOG_DROP (port->pad, "downstream takes no more: %s", gst_flow_get_name (self->flow));
  return self->flow == GST_FLOW_OK;
}

static gboolean
deliver (gpointer self, GstDepthOutputPort *port, GstBuffer *output, GError **error)
{
  DkDevice *device = ((GstDepthDriver *) self)->context.device;

  inherit_from_inputs (self, port, output);
  dk_device_leave (device);
  gboolean goes_on = push (self, port, output);
  dk_device_enter (device);
  return goes_on;
}

void
gst_depth_driver_class_init (gpointer klass, gsize offset)
{
  gst_depth_device_context_class_init (klass, offset + offsetof (GstDepthDriver, context));
}

static void
add_port (GstDepthDriver *self, GstDepthOutputPort *port)
{
  g_ptr_array_add (self->ports, port);
  gst_flow_combiner_add_pad (self->flows, port->pad);
}

void
gst_depth_driver_init (GstDepthDriver *self, gpointer element, GstPad *src_pad,
                       const GstSegment *segment, const GstDepthDriverFuncs *funcs)
{
  gst_depth_device_context_init (&self->context, element, funcs->report);
  self->output = (GstDepthOutputPort){ .pad = src_pad, .context = &self->context };
  self->funcs = funcs;
  self->segment = segment;
  self->ports = g_ptr_array_new ();
  self->flows = gst_flow_combiner_new ();
  self->step.inputs = g_array_new (FALSE, FALSE, sizeof (GstDepthInput));
  add_port (self, &self->output);
  gst_depth_job_init (&self->job, &self->output, deliver, self);
}

void
gst_depth_driver_finalize (GstDepthDriver *self)
{
  gst_depth_job_finalize (&self->job);
  g_array_unref (self->step.inputs);
  gst_flow_combiner_free (self->flows);
  g_ptr_array_unref (self->ports);
  gst_depth_device_context_finalize (&self->context);
}

GstDepthOutputPort *
gst_depth_driver_add_output (GstDepthDriver *self, const gchar *template, const gchar *name)
{
  GstDepthOutputPort *port = gst_depth_side_pad_add (&self->output, template, name);

  add_port (self, port);
  return port;
}

static gboolean
start (GstDepthDriver *self, GError **error)
{
  GstElement *element = self->context.element;
  gboolean changed;

  if (!gst_depth_properties_apply (element, &changed, error) ||
      !gst_depth_device_context_open (&self->context, error) ||
      !self->funcs->configure (element, TRUE, error))
    return FALSE;
  gst_depth_in_flight_restart (&self->context.in_flight);
  gst_flow_combiner_reset (self->flows);
  self->step.pts = self->step.duration = GST_CLOCK_TIME_NONE;
  return TRUE;
}

static void
stop (GstDepthDriver *self)
{
  gst_depth_device_context_stop (&self->context);
  for (guint i = 0; i < self->ports->len; i++)
    gst_depth_output_port_clear (self->ports->pdata[i]);
  self->funcs->stop (self->context.element);
}

GstStateChangeReturn
gst_depth_driver_change_state (GstDepthDriver *self, GstStateChange transition,
                               gpointer parent_class)
{
  GstElement *element = self->context.element;
  GstStateChangeReturn result = GST_STATE_CHANGE_FAILURE;
  gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED, changed;
  g_autoptr (GError) error = nullptr;

  /* Decoders look for a CUDA context on their way to READY, so ours has to be there by then. A
   * property that is wrong may still be mended in that state, so it is no error yet. */
  if (transition == GST_STATE_CHANGE_NULL_TO_READY) {
    gst_depth_properties_apply (element, &changed, nullptr);
    gst_depth_device_context_open (&self->context, &error);
  } else if (starts) {
    start (self, &error);
  }

  if (error)
    gst_depth_post_error (element, error);
  else
    result = GST_ELEMENT_CLASS (parent_class)->change_state (element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  else if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    gst_depth_device_context_close (&self->context);
  return result;
}

static gboolean
apply_properties (GstDepthDriver *self, GError **error)
{
  GstElement *element = self->context.element;
  gboolean changed;

  if (gst_depth_properties_apply (element, &changed, error) &&
      self->funcs->configure (element, changed, error))
    return TRUE;
  gst_depth_properties_invalidate (element);
  return FALSE;
}

static void
mark_discont (GstDepthDriver *self)
{
  for (guint i = 0; i < self->ports->len; i++)
    ((GstDepthOutputPort *) self->ports->pdata[i])->is_discont = TRUE;
}

/* Outputs that take the flags of the first input get its DISCONT, whether or not time has jumped.
 */
static void
follow_discontinuities (GstDepthDriver *self)
{
  EACH_INPUT (input, &self->step) {
    const gchar *jump = g_steal_pointer (&input->port->continuity.jump);

    if (jump || (self->step.inherits_flags && input == (gpointer) self->step.inputs->data &&
                 GST_BUFFER_IS_DISCONT (input->buffer)))
      mark_discont (self);
    if (jump)
      GST_DEBUG_OBJECT (input->port->pad, "resetting at %" GST_TIME_FORMAT ": %s",
                        GST_TIME_ARGS (GST_BUFFER_PTS (input->buffer)), jump);
    if (jump && self->funcs->reset)
      self->funcs->reset (self->context.element, input->port);
  }
}

void
gst_depth_driver_flush (GstDepthDriver *self)
{
  GST_DEBUG_OBJECT (self->context.element, "resetting after a flush");
  gst_flow_combiner_reset (self->flows);
  if (self->funcs->reset)
    self->funcs->reset (self->context.element, nullptr);
}

static void
release_inputs (GstDepthDriver *self)
{
  g_array_set_size (self->step.inputs, 0);
  self->step.inherits_flags = FALSE;
  if (self->funcs->release)
    self->funcs->release (self->context.element);
}

static void
forward_gap (GstDepthDriver *self)
{
  release_inputs (self);
  /* A GAP event needs a time, and may not come before the caps. */
  gboolean can_forward = GST_CLOCK_TIME_IS_VALID (self->step.pts) && self->output.caps;
  GST_DEPTH_LOG_DROP (self->context.element, "no frame at %" GST_TIME_FORMAT ": an input has none",
                      GST_TIME_ARGS (self->step.pts));
  if (!can_forward)
    return;

  GstBuffer *gap = gst_buffer_new ();
  GST_BUFFER_PTS (gap) = self->step.pts;
  GST_BUFFER_DURATION (gap) = self->step.duration;
  GST_BUFFER_FLAG_SET (gap, GST_BUFFER_FLAG_GAP);
  push (self, &self->output, gap);
}

static void
run_job (GstDepthDriver *self, GstDepthProcessFunc method, gboolean has_input, GError **error)
{
  GstDepthJob *job = &self->job;

  /* A small frame's time is that of its calls to CUDA, so the context is entered once for them all.
   */
  dk_device_enter (self->context.device);
  gboolean succeeded = gst_depth_job_begin (job, self->step.pts, self->step.duration, error) &&
                       method (self->context.element, job, error) && !*error;
  GstBuffer *output = gst_depth_job_end (job, succeeded, has_input, error);
  dk_device_leave (self->context.device);

  if (output)
    inherit_from_inputs (self, job->output.port, output);
  release_inputs (self);
  if (output)
    push (self, job->output.port, output);
  gst_depth_job_retire (job, *error ? nullptr : error);
}

GstFlowReturn
gst_depth_driver_step (GstDepthDriver *self)
{
  GstElement *element = self->context.element;
  GstDepthStep *step = &self->step;
  g_autoptr (GError) error = nullptr;

  step->is_gap = FALSE;
  self->flow = apply_properties (self, &error) ? self->funcs->prepare (element, step, &error)
                                               : GST_FLOW_ERROR;
  if (self->flow != GST_FLOW_OK) {
    release_inputs (self);
  } else if (step->is_gap) {
    forward_gap (self);
  } else if (gst_depth_adopt_cuda_context (&self->context, self->ports, step->inputs, &error)) {
    follow_discontinuities (self);
    run_job (self, self->funcs->process, TRUE, &error);
  } else {
    release_inputs (self);
  }
  return error ? gst_depth_post_error (element, error) : self->flow;
}

GstFlowReturn
gst_depth_driver_drain (GstDepthDriver *self, GstDepthProcessFunc drain)
{
  GstElement *element = self->context.element;
  g_autoptr (GError) error = nullptr;

  self->flow = GST_FLOW_OK;
  /* An element that has had no frame has nothing to drain, and may have no caps. */
  if (drain && self->context.in_flight.n_begun > 0)
    run_job (self, drain, FALSE, &error);
  if (error || !gst_depth_in_flight_retire_all (&self->context.in_flight, &error))
    return gst_depth_post_error (element, error);
  /* No buffer is left to take this flow upstream, where a source would report it. */
  if (self->flow == GST_FLOW_NOT_LINKED || self->flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR (element, self->flow);
  return self->flow;
}
