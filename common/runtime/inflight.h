/* The frames that an element has queued on its device, and the statistics of those that are done.
 *
 * The host runs ahead of the device by up to GST_DEPTH_FRAMES_IN_FLIGHT frames. To retire a frame
 * is to wait for it, add it to the statistics, and free its place. Unless a function says
 * otherwise, it is for the streaming thread, or for when that isn't running. */
#pragma once

#include "common/frame/counts.h"

G_BEGIN_DECLS

constexpr guint GST_DEPTH_FRAMES_IN_FLIGHT = 3;

typedef struct {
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
} GstDepthInFlightFrame;

/* Turns a finished frame's notes and counters into fields of @stats. It is called on any thread. */
typedef void (*GstDepthReportFunc) (gpointer element, const GstStructure *notes,
                                    const guint32 *counts, GstStructure *stats);

typedef struct {
  GstElement *element;
  GstDepthReportFunc report;

  GMutex lock; /* guards the rest, for threads that read the statistics */
  GstDepthInFlightFrame frames[GST_DEPTH_FRAMES_IN_FLIGHT];
  guint64 n_begun;
  GstStructure *stats;
  gchar *first_drop;
  gboolean warned_of_drops;
} GstDepthInFlight;

void gst_depth_in_flight_init (GstDepthInFlight *in_flight, GstElement *element,
                               GstDepthReportFunc report);
void gst_depth_in_flight_finalize (GstDepthInFlight *in_flight);
/* Allocates the counters of all frames, or returns null. */
guint32 *gst_depth_in_flight_new_counters (DkDevice *device, GError **error);
/* These take such counters, and free them. No frame may be in flight. */
void gst_depth_in_flight_open (GstDepthInFlight *in_flight, guint32 *counters);
void gst_depth_in_flight_close (GstDepthInFlight *in_flight, DkDevice *device);
/* Forgets the statistics, for a new start. */
void gst_depth_in_flight_restart (GstDepthInFlight *in_flight);

/* Retires the oldest frame, and returns its place for a new one. */
GstDepthInFlightFrame *gst_depth_in_flight_begin (GstDepthInFlight *in_flight, GError **error);
/* Says that all of the frame's work has been queued, and that it counts in the statistics. */
void gst_depth_in_flight_submit (GstDepthInFlight *in_flight, GstDepthInFlightFrame *frame);
/* Retires all frames, so that the statistics are complete and no failure goes unseen. */
gboolean gst_depth_in_flight_retire_all (GstDepthInFlight *in_flight, GError **error);

/* Any thread may call these two, and neither waits for the device. */
guint64 gst_depth_in_flight_n_begun (GstDepthInFlight *in_flight);
GstStructure *gst_depth_in_flight_get_stats (GstDepthInFlight *in_flight);

G_END_DECLS
