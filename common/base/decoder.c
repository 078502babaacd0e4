#include "decoder.h"
#include "common/util/log.h"

static void gst_depth_decoder_class_init (gpointer klass, gpointer data);
static void gst_depth_decoder_init (GTypeInstance *instance, gpointer klass);
static gpointer parent_class;

#define SELF(object) ((GstDepthDecoder *) (object))
#define CLASS_OF(object) ((GstDepthDecoderClass *) G_OBJECT_GET_CLASS (object))

/* G_DEFINE_TYPE hides the class from the instance's init, which needs the subclass's templates. */
GType
gst_depth_decoder_get_type (void)
{
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type,
                       g_type_register_static_simple (
                           GST_TYPE_ELEMENT, "GstDepthDecoder", sizeof (GstDepthDecoderClass),
                           gst_depth_decoder_class_init, sizeof (GstDepthDecoder),
                           gst_depth_decoder_init, G_TYPE_FLAG_ABSTRACT));
  return type;
}

static const GEnumValue framings[] = {
  { GST_DEPTH_FRAMING_AUTO, "Stream if the buffers are consecutive blocks of one file", "auto" },
  { GST_DEPTH_FRAMING_BUFFER, "Each buffer is a whole file", "buffer" },
  { GST_DEPTH_FRAMING_STREAM, "All buffers together are one file", "stream" },
  {},
};

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (ENUM, GstDepthDecoder, framing, "framing", "Where a file ends",
                      .values = framings, .before_start = TRUE),
  GST_DEPTH_PROPERTY (DOUBLE, GstDepthDecoder, rate, "rate",
                      "Frames a second, for input that has no times and states no rate", 1e-3, 1e6,
                      10, .before_start = TRUE),
  {},
};

static gboolean
configure (gpointer self, gboolean changed, GError **error)
{
  return !changed || CLASS_OF (self)->configure (self, error);
}

static void
forget_position (GstDepthDecoder *self)
{
  gst_adapter_clear (self->bytes);
  gst_depth_continuity_restart (&self->port.continuity);
  gst_segment_init (&self->segment, GST_FORMAT_BYTES);
  self->segment_sent = self->failed = FALSE;
  self->frame_size = self->next_time = self->n_frames = self->n_decoded = 0;
}

static void
stop (gpointer object)
{
  GstDepthDecoder *self = object;

  forget_position (self);
  gst_depth_input_port_clear (&self->port);
  self->framing_found = GST_DEPTH_FRAMING_AUTO;
  self->fps_n = 0;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_driver_change_state (&SELF (element)->driver, transition, parent_class);
}

/* multifilesrc numbers its bytes as filesrc does, but it alone can say which file it is at. */
static void
find_framing (GstDepthDecoder *self, GstBuffer *first)
{
  g_autoptr (GstQuery) query = gst_query_new_position (GST_FORMAT_BUFFERS);
  gboolean blocks = self->segment.format == GST_FORMAT_BYTES &&
                    (!first || GST_BUFFER_OFFSET_IS_VALID (first)) &&
                    !gst_pad_peer_query (self->port.pad, query);

  self->framing_found = self->framing ? self->framing
                        : blocks      ? GST_DEPTH_FRAMING_STREAM
                                      : GST_DEPTH_FRAMING_BUFFER;
  if (self->framing_found != GST_DEPTH_FRAMING_STREAM ||
      !gst_pad_peer_query_duration (self->port.pad, GST_FORMAT_BYTES, &self->file_size))
    self->file_size = -1;
}

/* The first frame settles the rate: by its duration, by the caps, or by the property. */
static void
stamp (GstDepthDecoder *self, GstBuffer *input)
{
  g_autoptr (GstCaps) caps = self->fps_n ? nullptr : gst_pad_get_current_caps (self->port.pad);

  if (caps && gst_caps_get_size (caps) > 0)
    gst_structure_get_fraction (gst_caps_get_structure (caps, 0), "framerate", &self->fps_n,
                                &self->fps_d);
  if (self->fps_n <= 0 && GST_BUFFER_DURATION_IS_VALID (input) && GST_BUFFER_DURATION (input) > 0)
    gst_video_guess_framerate (GST_BUFFER_DURATION (input), &self->fps_n, &self->fps_d);
  if (self->fps_n <= 0)
    gst_util_double_to_fraction (self->rate, &self->fps_n, &self->fps_d);

  if (!GST_BUFFER_PTS_IS_VALID (input)) {
    GST_BUFFER_PTS (input) = self->next_time;
    GST_BUFFER_DURATION (input) =
        gst_util_uint64_scale (self->n_frames + 1, self->fps_d * GST_SECOND, self->fps_n) -
        gst_util_uint64_scale (self->n_frames, self->fps_d * GST_SECOND, self->fps_n);
  }
  self->next_time = GST_BUFFER_PTS (input) +
                    (GST_BUFFER_DURATION_IS_VALID (input) ? GST_BUFFER_DURATION (input) : 0);
  self->n_frames++;
}

/* Offers frames with the caps @plain, which it takes, in both forms. */
static GstFlowReturn
negotiate (GstDepthDecoder *self, GstStructure *plain)
{
  gst_structure_set (plain, "framerate", GST_TYPE_FRACTION, self->fps_n, self->fps_d, nullptr);
  g_autoptr (GstCaps) frames = gst_caps_new_full (plain, nullptr);
  if (!gst_pad_check_reconfigure (self->driver.output.pad) && self->port.caps &&
      gst_caps_is_equal (frames, self->port.caps))
    return GST_FLOW_OK;

  g_autoptr (GstCaps) both = gst_caps_copy (frames);
  gst_caps_append_structure_full (both, gst_structure_copy (plain),
                                  gst_caps_features_from_string (GST_DEPTH_CAPS_FEATURE_DEVICE));
  GstFlowReturn flow = gst_depth_output_port_negotiate (&self->driver.output, both);
  if (flow == GST_FLOW_OK) {
    gst_depth_input_port_set_caps (&self->port, frames);
    gst_pad_push_event (self->driver.output.pad, gst_event_new_caps (self->driver.output.caps));
  }
  return flow;
}

/* A recording starts when its first frame was taken. */
static void
send_segment (GstDepthDecoder *self, GstClockTime first_time)
{
  GstSegment *segment = &self->output_segment;

  *segment = self->segment;
  if (segment->format != GST_FORMAT_TIME) {
    gst_segment_init (segment, GST_FORMAT_TIME);
    segment->start = segment->position = segment->time = first_time;
  }
  gst_pad_push_event (self->driver.output.pad, gst_event_new_segment (segment));
  self->segment_sent = TRUE;
}

/* Makes @error name the file, if the source says which it is reading. It returns FALSE. */
static gboolean
fail_in_file (GstDepthDecoder *self, GError **error)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree gchar *uri = nullptr, *path = nullptr;

  if (gst_pad_peer_query (self->port.pad, query))
    gst_query_parse_uri (query, &uri);
  if (uri && (path = gst_uri_get_location (uri)))
    g_prefix_error (error, "%s: ", path);
  if (self->framing_found == GST_DEPTH_FRAMING_BUFFER && self->n_decoded > 0)
    g_prefix_error (error, "after %" G_GUINT64_FORMAT " frames: ", self->n_decoded);
  return FALSE;
}

/* Takes the next frame as the input, if it is complete. At the end of a file, whatever is left
 * counts as a frame, so that the subclass can say what is wrong with it. */
static gboolean
cut_frame (GstDepthDecoder *self, GError **error)
{
  gsize available = gst_adapter_available (self->bytes);

  if ((self->frame_size == 0 || self->frame_size == GST_DEPTH_UNTIL_THE_END) &&
      !CLASS_OF (self)->measure (self, self->bytes, MAX (self->file_size, (gint64) available),
                                 &self->frame_size, error))
    return FALSE;
  if (!self->file_ends && (self->frame_size == 0 || self->frame_size > available))
    return TRUE;

  gsize size = self->frame_size ? MIN (self->frame_size, available) : available;
  self->input = size ? gst_buffer_make_writable (gst_adapter_take_buffer (self->bytes, size))
                     : gst_buffer_new ();
  GST_BUFFER_PTS (self->input) = self->pts;
  GST_BUFFER_DURATION (self->input) = self->duration;
  self->frame_size = 0;
  return TRUE;
}

static GstFlowReturn
prepare (gpointer element, GstDepthStep *step, GError **error)
{
  GstDepthDecoder *self = element;
  g_autoptr (GstStructure) caps =
      gst_structure_new_empty (gst_depth_frame_kind_media_type (GST_DEPTH_POINTS));

  if (!cut_frame (self, error) ||
      (self->input && !CLASS_OF (self)->inspect (self, self->input, caps, error))) {
    fail_in_file (self, error);
    return GST_FLOW_ERROR;
  }
  if (!self->input)
    return GST_DEPTH_FLOW_SKIP;

  stamp (self, self->input);
  step->pts = GST_BUFFER_PTS (self->input);
  step->duration = GST_BUFFER_DURATION (self->input);
  gst_depth_step_add_input (step, &self->port, self->input);
  GstFlowReturn flow = negotiate (self, g_steal_pointer (&caps));
  if (flow == GST_FLOW_OK && !self->segment_sent)
    send_segment (self, step->pts);
  return flow;
}

static gboolean
process (gpointer self, GstDepthJob *job, GError **error)
{
  if (!CLASS_OF (self)->process (self, job, SELF (self)->input, error))
    return fail_in_file (self, error);
  SELF (self)->n_decoded++;
  return TRUE;
}

static void
release (gpointer self)
{
  gst_clear_buffer (&SELF (self)->input);
}

static GstFlowReturn
push (gpointer self, GstBuffer *output)
{
  return gst_pad_push (SELF (self)->driver.output.pad, output);
}

/* Decodes the frames that are complete. At the end of a file, which has @pts, that must be all. */
static GstFlowReturn
decode_available (GstDepthDecoder *self, gboolean file_ends, GstClockTime pts,
                  GstClockTime duration)
{
  GstFlowReturn flow;

  self->file_ends = file_ends;
  self->pts = pts;
  self->duration = duration;
  do
    flow = gst_depth_driver_step (&self->driver);
  while (flow == GST_FLOW_OK && gst_adapter_available (self->bytes) > 0);
  /* What is left after a refusal is not a file that was cut short. */
  self->failed = flow < GST_FLOW_OK;
  return self->failed ? flow : GST_FLOW_OK;
}

/* A gap may not come before the caps, which only a frame can tell. */
static void
forward_gap (GstDepthDecoder *self, GstClockTime pts, GstClockTime duration)
{
  if (!self->driver.output.caps || !GST_CLOCK_TIME_IS_VALID (pts) ||
      self->segment.format != GST_FORMAT_TIME) {
    GST_DEPTH_LOG_DROP (self, "dropped a gap that has no time, or comes before the first frame");
    return;
  }
  if (!self->segment_sent)
    send_segment (self, pts);
  gst_pad_push_event (self->driver.output.pad, gst_event_new_gap (pts, duration));
}

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstDepthDecoder *self = SELF (parent);
  g_autoptr (GstBuffer) input = buffer;

  gst_depth_continuity_follow_buffer (&self->port.continuity, input);
  if (gst_depth_buffer_is_gap (input)) {
    forward_gap (self, GST_BUFFER_PTS (input), GST_BUFFER_DURATION (input));
    return GST_FLOW_OK;
  }

  if (!self->framing_found)
    find_framing (self, input);
  gboolean whole = self->framing_found == GST_DEPTH_FRAMING_BUFFER;
  GstClockTime pts = whole && self->segment.format == GST_FORMAT_TIME ? GST_BUFFER_PTS (input)
                                                                      : GST_CLOCK_TIME_NONE;
  GstClockTime duration = whole ? GST_BUFFER_DURATION (input) : GST_CLOCK_TIME_NONE;
  if (gst_buffer_get_size (input) > 0)
    gst_adapter_push (self->bytes, g_steal_pointer (&input));
  return decode_available (self, whole, pts, duration);
}

static void
finish_stream (GstDepthDecoder *self)
{
  GstFlowReturn flow = GST_FLOW_OK;

  if (!self->framing_found)
    find_framing (self, nullptr);
  /* An empty file is a sweep with no points. */
  if (self->framing_found == GST_DEPTH_FRAMING_STREAM && !self->failed &&
      (gst_adapter_available (self->bytes) > 0 || (self->n_frames == 0 && self->file_size == 0)))
    flow = decode_available (self, TRUE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE);
  if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR (self, flow);
  else if (flow != GST_FLOW_ERROR)
    gst_depth_driver_drain (&self->driver, nullptr);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstDepthDecoder *self = SELF (parent);
  GstClockTime pts, duration;

  gst_depth_continuity_follow_event (&self->port.continuity, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &pts, &duration);
      forward_gap (self, pts, duration);
      gst_event_unref (event);
      return TRUE;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &self->segment);
      self->segment_sent &= self->segment.format != GST_FORMAT_TIME;
      [[fallthrough]];
    case GST_EVENT_CAPS:
      gst_event_unref (event);
      return TRUE;
    case GST_EVENT_FLUSH_STOP:
      forget_position (self);
      gst_depth_driver_flush (&self->driver);
      break;
    case GST_EVENT_EOS:
      finish_stream (self);
      break;
    default:
      break;
  }
  return gst_pad_event_default (pad, parent, event);
}

/* Bytes upstream are not frames downstream, so only a seek in time can be passed on. */
static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFormat format = GST_FORMAT_TIME;

  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    gst_event_parse_seek (event, nullptr, &format, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (format == GST_FORMAT_TIME)
    return gst_pad_event_default (pad, parent, event);
  gst_event_unref (event);
  return FALSE;
}

static gboolean
query (GstPad *pad, GstObject *parent, GstQuery *question)
{
  GstCaps *filter;

  /* The template is for decodebin to choose by. Bytes are bytes, whatever their caps call them. */
  if (GST_PAD_IS_SINK (pad) && GST_QUERY_TYPE (question) == GST_QUERY_CAPS) {
    g_autoptr (GstCaps) any = gst_caps_new_any ();

    gst_query_parse_caps (question, &filter);
    gst_query_set_caps_result (question, filter ? filter : any);
    return TRUE;
  }
  return gst_depth_device_context_answer_query (&SELF (parent)->driver.context, question) ||
         gst_pad_query_default (pad, parent, question);
}

static void
finalize (GObject *object)
{
  gst_depth_driver_finalize (&SELF (object)->driver);
  g_object_unref (SELF (object)->bytes);
  G_OBJECT_CLASS (parent_class)->finalize (object);
}

static void
gst_depth_decoder_class_init (gpointer klass, gpointer data)
{
  parent_class = g_type_class_peek_parent (klass);
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  gst_depth_driver_class_init (klass, offsetof (GstDepthDecoder, driver));
  gst_depth_properties_install (klass, properties, 0);
}

static GstPad *
add_pad (GstDepthDecoder *self, gpointer klass, const gchar *name, GstPadEventFunction event)
{
  GstPad *pad = gst_pad_new_from_template (gst_element_class_get_pad_template (klass, name), name);

  gst_pad_set_event_function (pad, event);
  gst_pad_set_query_function (pad, query);
  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

static void
gst_depth_decoder_init (GTypeInstance *instance, gpointer klass)
{
  static const GstDepthDriverFuncs funcs = { .configure = configure,
                                             .prepare = prepare,
                                             .process = process,
                                             .release = release,
                                             .push = push,
                                             .stop = stop };
  GstDepthDecoder *self = SELF (instance);

  self->bytes = gst_adapter_new ();
  self->port.pad = add_pad (self, klass, "sink", sink_event);
  gst_depth_driver_init (&self->driver, self, add_pad (self, klass, "src", src_event),
                         &self->output_segment, &funcs);
  gst_pad_set_chain_function (self->port.pad, chain);
  forget_position (self);
}
