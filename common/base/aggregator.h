/* The base class of an element with several inputs and one output. It matches their frames by
 * running time, and goes on when a live input stalls. The inputs are either any number of equals,
 * sink_%u, or a pair in which the first leads. All of its methods are called with the properties of
 * the element and of its pads applied. */
#pragma once

#include "common/runtime/job.h"

#include <gst/base/gstaggregator.h>

G_BEGIN_DECLS

typedef enum {
  GST_DEPTH_INPUT_RUNNING,
  GST_DEPTH_INPUT_STALLED,
  GST_DEPTH_INPUT_ENDED,
} GstDepthInputState;

typedef struct {
  GstAggregatorPad parent;
  guint number; /* as in its name */
  GstDepthInputPort port;
  GstBuffer *buffer; /* its frame in the set, or NULL */
  /* For the second of a pair. */
  gboolean lasts;  /* its frame never grows too old */
  gboolean is_new; /* this one has not been in a processed set */

  /*< private >*/
  GstCaps *next_caps;
  GstBuffer *held;
  GstClockTime interval;
  gint sat_out_seek;
  gboolean has_next;
  GstClockTime next_time, last_time;
  GstClockTimeDiff skew;
  GstDepthInputState state;
  guint64 n_used, n_late, n_rejected;
  gboolean is_parsed, has_admitted;
  GstMapInfo map; /* of the buffer, while it is parsed */
  GstDepthFrame frame;
} GstDepthAggregatorPad;

typedef struct {
  GstAggregatorPadClass parent;

  /* Frees what the subclass keeps for this input. */
  void (*stop) (GstDepthAggregatorPad *pad);
} GstDepthAggregatorPadClass;

typedef struct {
  gint fps_n, fps_d; /* of the sets; 0/1 if no input states a rate */
  GstClockTime period;
  gdouble exact_period;
  GstClockTime time; /* of the next set; none until the first frame */
  GstClockTime last_time, anchor;
  guint64 n_since_anchor, n_sets;
  GstClockTime
      extra_timeout; /* how much later than its time a set is given up on, after a slow start */
  GstClockTime pipeline_latency; /* under the object lock */
} GstDepthSynchronizer;

typedef struct {
  GstAggregator parent;
  GstDepthEngine engine;

  /*< private >*/
  GstDepthSynchronizer sync;
  gboolean is_pair;
  GstSegment leaders_segment;
  GstClockID link_timer;
  gint flushed;
  guint autoplugger_waits;
  gint max_frame_bytes;
} GstDepthAggregator;

/* Whether a sound @frame in host memory suits the element. If a pad's first doesn't, the settings
 * are taken to be wrong, unless the error is GST_STREAM_ERROR_DECODE. Later ones are rejected. */
typedef gboolean (*GstDepthAdmitFunc) (GstDepthAggregator *self, GstDepthAggregatorPad *pad,
                                       const GstDepthFrame *frame, GError **error);

typedef struct {
  GstAggregatorClass parent;

  /* Optional. Checks the properties: at the start, and after any of the element's or a pad's has
   * changed. */
  gboolean (*configure) (GstDepthAggregator *self, GstDepthAggregatorPad **pads, guint n_pads,
                         GError **error);
  /* Optional. Before each set, whose frames the pads hold; may ask for new output caps by marking
   * the source pad for reconfiguration. FALSE with no error skips the set. */
  gboolean (*prepare) (GstDepthAggregator *self, GstDepthAggregatorPad **pads, guint n_pads,
                       GError **error);
  /* Optional. Narrows one structure of the source pad's template, or returns FALSE to leave it out.
   */
  gboolean (*output_caps) (GstDepthAggregator *self, GstStructure *output);
  gboolean (*process) (GstDepthAggregator *self, GstDepthJob *job, GstDepthAggregatorPad **pads,
                       guint n_pads, GError **error);
  /* Optional. Adds to the statistics from a finished frame's counters. On any thread. */
  void (*report) (GstDepthAggregator *self, guint n_pads, const guint32 *counts,
                  GstStructure *stats);
  /* Optional. Forgets the past, after a seek. */
  void (*flush) (GstDepthAggregator *self, GstDepthAggregatorPad **pads, guint n_pads);
  /* Frees what the subclass keeps between frames. */
  void (*stop) (GstDepthAggregator *self);

  /*< private >*/
  GstDepthAdmitFunc admit;
} GstDepthAggregatorClass;

#define GST_TYPE_DEPTH_AGGREGATOR (gst_depth_aggregator_get_type ())
#define GST_TYPE_DEPTH_AGGREGATOR_PAD (gst_depth_aggregator_pad_get_type ())
GType gst_depth_aggregator_get_type (void);
GType gst_depth_aggregator_pad_get_type (void);

/* For the init of a class whose inputs may come over a network. A plain frame that is damaged or
 * too large is then counted and left out of its set, before that is prepared. */
void gst_depth_aggregator_class_validate_frames (GstDepthAggregatorClass *klass,
                                                 GstDepthAdmitFunc admit);
/* gst_depth_job_read_frame() for the pad's buffer, which isn't parsed again if it was screened. */
gboolean gst_depth_aggregator_pad_read_frame (GstDepthAggregatorPad *pad, GstDepthJob *job,
                                              GstDepthFrame *frame, GError **error);

/* For an instance's init: makes the pads of these templates. Each frame of the first gives an
 * output with its times, and meets the second's that is nearest in time. Returns the second pad. */
GstDepthAggregatorPad *gst_depth_aggregator_add_pair (GstDepthAggregator *self, const gchar *leader,
                                                      const gchar *follower);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthAggregator, gst_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthAggregatorPad, gst_object_unref)

G_END_DECLS
