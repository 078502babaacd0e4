#include "validation.h"
#include "common/util/log.h"

#define CLASS_OF(object) ((GstDepthAggregatorClass *) G_OBJECT_GET_CLASS (object))

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (INT, GstDepthAggregator, max_frame_bytes, "max-frame-size",
                      "A frame in system memory is rejected if it has, or unpacks to, more bytes",
                      1, G_MAXINT, 128 << 20),
  {},
};

void
gst_depth_aggregator_class_validate_frames (GstDepthAggregatorClass *klass, GstDepthAdmitFunc admit)
{
  gst_depth_properties_install (klass, properties, 0);
  klass->admit = admit;
}

void
gst_depth_release_input (GstDepthAggregatorPad *pad)
{
  if (pad->is_parsed) {
    gst_depth_frame_clear (&pad->frame);
    gst_buffer_unmap (pad->buffer, &pad->map);
  }
  pad->is_parsed = FALSE;
  gst_clear_buffer (&pad->buffer);
}

static gboolean
check_size (GstDepthAggregator *self, guint64 bytes, GError **error)
{
  return bytes <= (guint64) self->max_frame_bytes ||
         gst_depth_fail_input (error,
                               "it takes %" G_GUINT64_FORMAT " bytes, and max-frame-size is %d",
                               bytes, self->max_frame_bytes);
}

static gboolean
parse (GstDepthAggregator *self, GstDepthAggregatorPad *pad, GError **error)
{
  GstDepthFrame *frame = &pad->frame;

  if (!check_size (self, gst_buffer_get_size (pad->buffer), error))
    return FALSE;
  if (!gst_buffer_map (pad->buffer, &pad->map, GST_MAP_READ))
    return gst_depth_fail (error, RESOURCE, READ, "it can't be read");
  pad->is_parsed = TRUE;
  return gst_depth_input_port_parse (&pad->port, &pad->map, frame, error) &&
         (frame->kind != GST_DEPTH_MOTION ||
          check_size (self, (guint64) frame->width * frame->height, error));
}

static void
reject (GstDepthAggregator *self, GstDepthAggregatorPad *pad, const GError *reason)
{
  g_autofree gchar *name = gst_pad_get_name (pad), *why = g_utf8_make_valid (reason->message, -1);

  GST_DEPTH_LOG_DROPPED (pad, pad->buffer, "%s", why);
  gst_depth_release_input (pad);
  pad->skew = 0;
  if (pad->n_rejected++ == 0)
    GST_ELEMENT_WARNING_WITH_DETAILS (self, STREAM, DECODE,
                                      ("%s: a frame was rejected: %s", name, why),
                                      ("The stats property counts this and any further ones"),
                                      ("pad", G_TYPE_STRING, name, nullptr));
}

gboolean
gst_depth_validate_input (GstDepthAggregator *self, GstDepthAggregatorPad *pad, GError **error)
{
  g_autoptr (GError) reason = nullptr;
  GstDepthFrameKind kind;

  if (!CLASS_OF (self)->admit || !pad->buffer || gst_depth_buffer_get_frame (pad->buffer) ||
      !gst_depth_input_port_frame_kind (&pad->port, &kind))
    return TRUE;

  gboolean is_valid = parse (self, pad, &reason);
  if (is_valid && CLASS_OF (self)->admit (self, pad, &pad->frame, &reason)) {
    pad->has_admitted = TRUE;
  } else if (!is_valid || pad->has_admitted ||
             g_error_matches (reason, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE)) {
    reject (self, pad, reason);
  } else {
    g_propagate_prefixed_error (error, g_steal_pointer (&reason), "%s: ", GST_PAD_NAME (pad));
    return FALSE;
  }
  return TRUE;
}

gboolean
gst_depth_aggregator_pad_read_frame (GstDepthAggregatorPad *pad, GstDepthJob *job,
                                     GstDepthFrame *frame, GError **error)
{
  if (!pad->is_parsed)
    return gst_depth_job_read_frame (job, &pad->port, pad->buffer, frame, error);
  gst_depth_frame_copy (frame, &pad->frame);
  return gst_depth_job_read_parsed (job, &pad->port, pad->buffer, pad->map.data, frame, error);
}
