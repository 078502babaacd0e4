/* The base class of an element with several inputs and one output. It matches their frames by
 * running time, and goes on when a live input stalls. The inputs are either any number of equals,
 * sink_%u, or a pair in which the first leads. All of its methods are called with the properties of
 * the element and of its pads applied. */
#pragma once

#include "aggregator/latelinks.h"
#include "common/runtime/driver.h"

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
  /* These two are for the second input of a pair. */
  gboolean lasts;  /* Its frame never grows too old. */
  gboolean is_new; /* Its frame has not been in a processed set yet. */

  /*< private >*/
  GstCaps *next_caps;    /* that came after the held frame */
  GstBuffer *held;       /* the second input's latest frame */
  GstClockTime interval; /* between its last two frames */
  gint sat_out_seek;     /* It had ended and couldn't seek, so its frame stays in use. */
  gboolean has_next;
  GstClockTime next_time, last_time; /* in running time */
  GstClockTimeDiff skew;             /* of its frame from the set's time */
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
  GstClockTime extra_timeout;    /* by which a set may be late, after a slow start */
  GstClockTime pipeline_latency; /* under the object lock */
} GstDepthSynchronizer;

typedef struct {
  GstAggregator parent;
  GstDepthDriver driver;

  /*< private >*/
  GstDepthSynchronizer sync;
  gboolean is_pair, has_warned_of_skew;
  GstSegment leaders_segment;
  GstClockID link_timer;
  gint flushed;
  GstDepthLateLinks late_links;
  GPtrArray *pads; /* by number, while a set is under way */
  gint max_frame_bytes;
} GstDepthAggregator;

/* Returns whether a valid @frame in host memory suits the element. If a pad's first doesn't, the
 * settings are taken to be wrong, unless the error is GST_STREAM_ERROR_DECODE. Later ones are
 * rejected. */
typedef gboolean (*GstDepthAdmitFunc) (GstDepthAggregator *self, GstDepthAggregatorPad *pad,
                                       const GstDepthFrame *frame, GError **error);

typedef struct {
  GstAggregatorClass parent;

  /* Optional. Checks the properties: at the start, and after any of the element's or a pad's has
   * changed. */
  gboolean (*configure) (GstDepthAggregator *self, GstDepthAggregatorPad **pads, guint n_pads,
                         GError **error);
  /* Optional. Comes before each set, whose frames the pads hold. It asks for new output caps by
   * marking the source pad for reconfiguration, and makes the set a gap by returning FALSE with no
   * error.
   */
  gboolean (*prepare) (GstDepthAggregator *self, GstDepthAggregatorPad **pads, guint n_pads,
                       GError **error);
  /* Optional. Narrows one structure of the source pad's template, or returns FALSE to leave it out.
   */
  gboolean (*output_caps) (GstDepthAggregator *self, GstStructure *output);
  gboolean (*process) (GstDepthAggregator *self, GstDepthJob *job, GstDepthAggregatorPad **pads,
                       guint n_pads, GError **error);
  /* Optional. Puts out what the subclass still holds when all inputs have ended. */
  gboolean (*drain) (GstDepthAggregator *self, GstDepthJob *job, GError **error);
  /* Optional. Adds to the statistics from a finished frame's counters, on any thread. */
  void (*report) (GstDepthAggregator *self, guint n_pads, const guint32 *counts,
                  GstStructure *stats);
  /* Optional. Forgets the earlier frames of @pad, whose time has jumped. */
  void (*reset) (GstDepthAggregator *self, GstDepthAggregatorPad *pad);
  /* Frees what the subclass keeps between frames. */
  void (*stop) (GstDepthAggregator *self);

  /*< private >*/
  GstDepthAdmitFunc admit;
} GstDepthAggregatorClass;

#define GST_TYPE_DEPTH_AGGREGATOR (gst_depth_aggregator_get_type ())
#define GST_TYPE_DEPTH_AGGREGATOR_PAD (gst_depth_aggregator_pad_get_type ())
GType gst_depth_aggregator_get_type (void);
GType gst_depth_aggregator_pad_get_type (void);

/* A class whose inputs may come over a network calls this in its init. A plain frame that is
 * damaged or too large is then counted and left out of its set, before that is prepared. */
void gst_depth_aggregator_class_validate_frames (GstDepthAggregatorClass *klass,
                                                 GstDepthAdmitFunc admit);
/* Reads the pad's buffer as gst_depth_job_read_frame() does, without parsing a validated one again.
 */
gboolean gst_depth_aggregator_pad_read_frame (GstDepthAggregatorPad *pad, GstDepthJob *job,
                                              GstDepthFrame *frame, GError **error);

/* Makes the pads of these templates, in an instance's init. Each frame of the first gives an
 * output with its times, and meets the second's that is nearest in time. Returns the second pad. */
GstDepthAggregatorPad *gst_depth_aggregator_add_pair (GstDepthAggregator *self, const gchar *leader,
                                                      const gchar *follower);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthAggregator, gst_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthAggregatorPad, gst_object_unref)

G_END_DECLS
