/* The base class of an element that makes frames of files. It cuts its input into frames, whether a
 * file comes in blocks or whole, and gives them caps and times. All of its methods are called with
 * the properties applied. */
#pragma once

#include "common/runtime/driver.h"

#include <gst/base/gstadapter.h>

G_BEGIN_DECLS

#define GST_DEPTH_UNTIL_THE_END G_MAXSIZE

typedef enum {
  GST_DEPTH_FRAMING_AUTO,
  GST_DEPTH_FRAMING_BUFFER,
  GST_DEPTH_FRAMING_STREAM,
} GstDepthFraming;

typedef struct {
  GstElement parent;
  GstDepthDriver driver;
  GstDepthInputPort port;

  /*< private >*/
  GstDepthFraming framing;
  gdouble rate;
  GstAdapter *bytes;
  GstSegment segment, output_segment;
  GstDepthFraming framing_found;
  gboolean segment_sent, failed;
  gint64 file_size;
  gsize frame_size;  /* of the frame that has begun, or 0 */
  gint fps_n, fps_d; /* 0/1 until known */
  GstClockTime next_time;
  guint64 n_frames, n_decoded;

  /* These describe the bytes that have just come. */
  gboolean file_ends;
  GstClockTime pts, duration;
  GstBuffer *input; /* the frame of the step that is under way */
} GstDepthDecoder;

typedef struct {
  GstElementClass parent;

  /* Checks the properties: at the start, and after any has changed. */
  gboolean (*configure) (GstDepthDecoder *self, GError **error);
  /* Sets @size to that of the frame at the start of @bytes, to 0 if it can't tell yet, or to
   * GST_DEPTH_UNTIL_THE_END. The file has at least @file_size bytes. */
  gboolean (*measure) (GstDepthDecoder *self, GstAdapter *bytes, guint64 file_size, gsize *size,
                       GError **error);
  /* Checks a whole frame. May change @caps, which are a point cloud's, and the times of @input. */
  gboolean (*inspect) (GstDepthDecoder *self, GstBuffer *input, GstStructure *caps, GError **error);
  gboolean (*process) (GstDepthDecoder *self, GstDepthJob *job, GstBuffer *input, GError **error);
} GstDepthDecoderClass;

#define GST_TYPE_DEPTH_DECODER (gst_depth_decoder_get_type ())
GType gst_depth_decoder_get_type (void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthDecoder, gst_object_unref)

G_END_DECLS
