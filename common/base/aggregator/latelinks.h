/* Keeps a place for request pads that are linked late, as those after decodebin are.
 *
 * For "decodebin ! m.sink_0", the pipeline parser requests the pad, sets its properties, finds
 * nothing to link it to, and releases it. It requests the pad again when decodebin knows its
 * stream. So a pad that is released without ever having been linked is reserved: the next pad of
 * that name gets its properties, and the first set of frames waits for it, so that no file runs
 * ahead of the others.
 *
 * This is private to the aggregator. Any thread may call these functions. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  GstElement *element;
  GMutex lock; /* guards the rest */
  GCond changed;
  GHashTable *reserved; /* from a name to the released pad */
  gboolean is_waiting;
  gint64 deadline; /* on the monotonic clock, or 0 before the first wait */
} GstDepthLateLinks;

void gst_depth_late_links_init (GstDepthLateLinks *links, GstElement *element);
void gst_depth_late_links_finalize (GstDepthLateLinks *links);

/* Every new pad passes through this before it is added, with the name that was asked for, if any.
 */
void gst_depth_late_links_restore (GstDepthLateLinks *links, GstPad *pad, const gchar *requested);
/* Every pad passes through this before it is removed. */
void gst_depth_late_links_reserve (GstDepthLateLinks *links, GstPad *pad);

/* Turns waiting on, at the start, or off, which also ends a wait that is under way. */
void gst_depth_late_links_set_waiting (GstDepthLateLinks *links, gboolean is_waiting);
gboolean gst_depth_late_links_are_awaited (GstDepthLateLinks *links);
/* Blocks while links are expected, for a limited time. It returns whether it has blocked. */
gboolean gst_depth_late_links_wait (GstDepthLateLinks *links);

G_END_DECLS
