/* The frames that an element has queued on its device, and the statistics of those that are done.
 *
 * The host runs ahead of the device by up to GST_DEPTH_FRAMES_IN_FLIGHT frames. To retire a frame
 * is to wait for it, add it to the statistics, and free its place. Unless a function says
 * otherwise, it is for the streaming thread, or for when that isn't running. */
#pragma once

#include "common/frame/counts.h"

G_BEGIN_DECLS

constexpr guint GST_DEPTH_FRAMES_IN_FLIGHT = 3;

typedef struct GstDepthInFlight GstDepthInFlight;

/* Looks at a finished frame's counters as the frame is retired, and may warn or fail. @facts is a
 * copy of what the element knew when it queued the frame. */
typedef gboolean (*GstDepthReviewFunc) (GstDepthInFlight *in_flight, gconstpointer facts,
                                        const guint32 *counts, GError **error);

typedef struct {
  gboolean is_submitted;
  gboolean is_pending; /* It has been queued in full, and isn't in the statistics yet. */
  DkFence *started;    /* null unless the frame is timed */
  DkFence *computed;
  DkFence *finished; /* also follows the download, if there is one */
  GstClockTime host_time, pts;
  guint32 *counts;      /* pinned */
  GstDepthCounts *lent; /* those counts, as a resident frame holds them; or null */
  guint n_named;
  const gchar *counter_names[GST_DEPTH_MAX_NAMED_COUNTERS];
  GstStructure *notes; /* what the host knows of the frame, or null */
  GSList *reviews;
} GstDepthInFlightFrame;

/* Turns a finished frame's notes and counters into fields of @stats. It is called on any thread. */
typedef void (*GstDepthReportFunc) (gpointer element, const GstStructure *notes,
                                    const guint32 *counts, GstStructure *stats);

struct GstDepthInFlight {
  GstElement *element;
  GstDepthReportFunc report;
  GSList *warned; /* of the formats of the warnings since the start */

  GMutex lock; /* guards the rest, for threads that read the statistics */
  GstDepthInFlightFrame frames[GST_DEPTH_FRAMES_IN_FLIGHT];
  guint64 n_begun;
  GstStructure *stats;
};

void gst_depth_in_flight_init (GstDepthInFlight *in_flight, GstElement *element,
                               GstDepthReportFunc report);
void gst_depth_in_flight_finalize (GstDepthInFlight *in_flight);
/* Allocates the counters of all frames, or returns null. */
guint32 *gst_depth_in_flight_new_counters (DkDevice *device, GError **error);
/* These take such counters, and free them. No frame may be in flight. */
void gst_depth_in_flight_open (GstDepthInFlight *in_flight, guint32 *counters);
void gst_depth_in_flight_close (GstDepthInFlight *in_flight, DkDevice *device);
/* Forgets the statistics and the warnings, for a new start. */
void gst_depth_in_flight_restart (GstDepthInFlight *in_flight);

/* Retires the oldest frame, and returns its place for a new one. */
GstDepthInFlightFrame *gst_depth_in_flight_begin (GstDepthInFlight *in_flight, GError **error);
/* Has @func called when the frame is retired, if it has been submitted. It copies the @facts. */
void gst_depth_in_flight_add_review (GstDepthInFlightFrame *frame, GstDepthReviewFunc func,
                                     gconstpointer facts, gsize size);
/* Says that all of the frame's work has been queued, and that it counts in the statistics. */
void gst_depth_in_flight_submit (GstDepthInFlight *in_flight, GstDepthInFlightFrame *frame);
/* Retires all frames, so that the statistics are complete and no failure goes unseen. */
gboolean gst_depth_in_flight_retire_all (GstDepthInFlight *in_flight, GError **error);

/* Posts a warning, unless one with the same static @format has been posted since the start. */
void gst_depth_in_flight_warn (GstDepthInFlight *in_flight, const gchar *format, ...)
    G_GNUC_PRINTF (2, 3);

/* Any thread may call these two, and neither waits for the device. */
guint64 gst_depth_in_flight_n_begun (GstDepthInFlight *in_flight);
GstStructure *gst_depth_in_flight_get_stats (GstDepthInFlight *in_flight);

G_END_DECLS
