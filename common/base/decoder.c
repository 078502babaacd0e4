#include "decoder.h"

static void gst_depth_decoder_class_init (gpointer klass, gpointer data);
static void gst_depth_decoder_init (GTypeInstance *instance, gpointer klass);
static gpointer parent_class;

#define SELF(object) ((GstDepthDecoder *) (object))
#define CLASS_OF(object) ((GstDepthDecoderClass *) G_OBJECT_GET_CLASS (object))

/* By hand, since the pads need the subclass's templates. */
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
configure (gpointer self, GError **error)
{
  return CLASS_OF (self)->configure (self, error);
}

static void
forget_position (GstDepthDecoder *self)
{
  gst_adapter_clear (self->bytes);
  gst_segment_init (&self->segment, GST_FORMAT_BYTES);
  self->segment_sent = self->failed = FALSE;
  self->frame_size = self->next_time = self->n_frames = self->n_decoded = 0;
}

static void
stop (gpointer object)
{
  GstDepthDecoder *self = object;

  forget_position (self);
  gst_depth_input_port_clear (&self->port, &self->engine);
  self->framing_found = GST_DEPTH_FRAMING_AUTO;
  self->fps_n = 0;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_engine_change_state (&SELF (element)->engine, transition, parent_class,
                                        configure, stop);
}

/* multifilesrc numbers its bytes as filesrc does, but it alone can say which file it is at. */
static void
find_framing (GstDepthDecoder *self, GstBuffer *first)
{
  g_autoptr (GstQuery) query = gst_query_new_position (GST_FORMAT_BUFFERS);
  gboolean blocks = self->segment.format == GST_FORMAT_BYTES &&
                    (!first || GST_BUFFER_OFFSET_IS_VALID (first)) &&
                    !gst_pad_peer_query (self->sink_pad, query);

  self->framing_found = self->framing ? self->framing
                        : blocks      ? GST_DEPTH_FRAMING_STREAM
                                      : GST_DEPTH_FRAMING_BUFFER;
  if (self->framing_found != GST_DEPTH_FRAMING_STREAM ||
      !gst_pad_peer_query_duration (self->sink_pad, GST_FORMAT_BYTES, &self->file_size))
    self->file_size = -1;
}

/* The first frame settles the rate: by its duration, by the caps, or by the property. */
static void
stamp (GstDepthDecoder *self, GstBuffer *input)
{
  g_autoptr (GstCaps) caps = self->fps_n ? nullptr : gst_pad_get_current_caps (self->sink_pad);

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

/* Takes @plain. */
static GstFlowReturn
negotiate (GstDepthDecoder *self, GstStructure *plain)
{
  gst_structure_set (plain, "framerate", GST_TYPE_FRACTION, self->fps_n, self->fps_d, nullptr);
  g_autoptr (GstCaps) frames = gst_caps_new_full (plain, nullptr);
  if (!gst_pad_check_reconfigure (self->src_pad) && self->port.caps &&
      gst_caps_is_equal (frames, self->port.caps))
    return GST_FLOW_OK;

  g_autoptr (GstCaps) both = gst_caps_copy (frames);
  gst_caps_append_structure_full (both, gst_structure_copy (plain),
                                  gst_caps_features_from_string (GST_DEPTH_CAPS_FEATURE_DEVICE));
  g_autoptr (GstCaps) caps = nullptr;
  GstFlowReturn flow = gst_depth_engine_negotiate (&self->engine, self->src_pad, both, &caps);
  if (flow == GST_FLOW_OK) {
    gst_depth_input_port_set_caps (&self->port, frames);
    gst_pad_push_event (self->src_pad, gst_event_new_caps (caps));
  }
  return flow;
}

/* A recording starts when its first frame was taken. */
static void
send_segment (GstDepthDecoder *self, GstClockTime first_time)
{
  GstSegment segment = self->segment;

  if (segment.format != GST_FORMAT_TIME) {
    gst_segment_init (&segment, GST_FORMAT_TIME);
    segment.start = segment.position = segment.time = first_time;
  }
  gst_pad_push_event (self->src_pad, gst_event_new_segment (&segment));
  self->segment_sent = TRUE;
}

static GstFlowReturn
decode_frame (GstDepthDecoder *self, GstBuffer *input, GError **error)
{
  g_autoptr (GstStructure) caps =
      gst_structure_new_empty (gst_depth_frame_kind_media_type (GST_DEPTH_POINTS));
  GstFlowReturn flow;

  if (!CLASS_OF (self)->inspect (self, input, caps, error))
    return GST_FLOW_ERROR;
  stamp (self, input);
  if ((flow = negotiate (self, g_steal_pointer (&caps))) != GST_FLOW_OK)
    return flow;
  if (!self->segment_sent)
    send_segment (self, GST_BUFFER_PTS (input));

  GstDepthJob *job = gst_depth_job_begin (&self->engine, error);
  if (!job)
    return GST_FLOW_ERROR;
  CLASS_OF (self)->process (self, job, input, error);
  GstBuffer *output =
      gst_depth_job_finish (job, GST_BUFFER_PTS (input), GST_BUFFER_DURATION (input), error);
  if (!output)
    return GST_FLOW_ERROR;
  self->n_decoded++;
  flow = gst_pad_push (self->src_pad, output);
  return gst_depth_job_settle (job, error) ? flow : GST_FLOW_ERROR;
}

/* Decodes the frames that are complete. At the end of a file, which has @pts, that must be all. */
static GstFlowReturn
decode_available (GstDepthDecoder *self, gboolean file_ends, GstClockTime pts,
                  GstClockTime duration, GError **error)
{
  GstFlowReturn flow = GST_FLOW_OK;
  gsize available;

  do {
    available = gst_adapter_available (self->bytes);
    if ((self->frame_size == 0 || self->frame_size == GST_DEPTH_UNTIL_THE_END) &&
        !CLASS_OF (self)->measure (self, self->bytes, MAX (self->file_size, (gint64) available),
                                   &self->frame_size, error))
      return GST_FLOW_ERROR;
    if (!file_ends && (self->frame_size == 0 || self->frame_size > available))
      break;

    /* The subclass says what is wrong with a frame that is cut short. */
    gsize size = self->frame_size ? MIN (self->frame_size, available) : available;
    g_autoptr (GstBuffer) input =
        size ? gst_buffer_make_writable (gst_adapter_take_buffer (self->bytes, size))
             : gst_buffer_new ();
    GST_BUFFER_PTS (input) = pts;
    GST_BUFFER_DURATION (input) = duration;
    self->frame_size = 0;
    available -= size;
    flow = decode_frame (self, input, error);
  } while (flow == GST_FLOW_OK && available > 0);
  return flow;
}

/* Names the file, if the source says which it is reading. */
static GstFlowReturn
post_error_in_file (GstDepthDecoder *self, GError **error)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree gchar *uri = nullptr, *path = nullptr;

  if (gst_pad_peer_query (self->sink_pad, query))
    gst_query_parse_uri (query, &uri);
  if (uri && (path = gst_uri_get_location (uri)))
    g_prefix_error (error, "%s: ", path);
  if (self->framing_found == GST_DEPTH_FRAMING_BUFFER && self->n_decoded > 0)
    g_prefix_error (error, "after %" G_GUINT64_FORMAT " frames: ", self->n_decoded);
  return gst_depth_post_error (self, *error);
}

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstDepthDecoder *self = SELF (parent);
  g_autoptr (GError) error = nullptr;
  gboolean changed;

  if (!self->framing_found)
    find_framing (self, buffer);
  gboolean whole = self->framing_found == GST_DEPTH_FRAMING_BUFFER;
  GstClockTime pts = whole && self->segment.format == GST_FORMAT_TIME ? GST_BUFFER_PTS (buffer)
                                                                      : GST_CLOCK_TIME_NONE;
  GstClockTime duration = whole ? GST_BUFFER_DURATION (buffer) : GST_CLOCK_TIME_NONE;
  if (gst_buffer_get_size (buffer) > 0)
    gst_adapter_push (self->bytes, buffer);
  else
    gst_buffer_unref (buffer);

  if (!gst_depth_properties_apply (self, &changed, &error) ||
      (changed && !configure (self, &error))) {
    gst_depth_properties_invalidate (self);
    self->failed = TRUE;
    return gst_depth_post_error (self, error);
  }
  GstFlowReturn flow = decode_available (self, whole, pts, duration, &error);
  /* What is left after a refusal is not a file that was cut short. */
  self->failed = flow != GST_FLOW_OK;
  return error ? post_error_in_file (self, &error) : flow;
}

static void
finish_stream (GstDepthDecoder *self)
{
  g_autoptr (GError) error = nullptr;
  GstFlowReturn flow = GST_FLOW_OK;

  if (!self->framing_found)
    find_framing (self, nullptr);
  /* An empty file is a sweep with no points. */
  if (self->framing_found == GST_DEPTH_FRAMING_STREAM && !self->failed &&
      (gst_adapter_available (self->bytes) > 0 || (self->n_frames == 0 && self->file_size == 0)))
    flow = decode_available (self, TRUE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, &error);
  if (error || !gst_depth_engine_drain (&self->engine, &error))
    post_error_in_file (self, &error);
  else if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstDepthDecoder *self = SELF (parent);

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &self->segment);
      self->segment_sent &= self->segment.format != GST_FORMAT_TIME;
      [[fallthrough]];
    case GST_EVENT_CAPS:
      gst_event_unref (event);
      return TRUE;
    case GST_EVENT_FLUSH_STOP:
      forget_position (self);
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
  return gst_depth_engine_query (&SELF (parent)->engine, nullptr, question) ||
         gst_pad_query_default (pad, parent, question);
}

static void
finalize (GObject *object)
{
  gst_depth_engine_finalize (&SELF (object)->engine);
  g_object_unref (SELF (object)->bytes);
  G_OBJECT_CLASS (parent_class)->finalize (object);
}

static void
gst_depth_decoder_class_init (gpointer klass, gpointer data)
{
  parent_class = g_type_class_peek_parent (klass);
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  gst_depth_engine_class_init (klass, G_STRUCT_OFFSET (GstDepthDecoder, engine));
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
  GstDepthDecoder *self = SELF (instance);

  gst_depth_engine_init (&self->engine, self);
  self->bytes = gst_adapter_new ();
  self->sink_pad = add_pad (self, klass, "sink", sink_event);
  self->src_pad = add_pad (self, klass, "src", src_event);
  gst_pad_set_chain_function (self->sink_pad, chain);
  forget_position (self);
}
