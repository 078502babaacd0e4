#include "counts.h"

struct GstDepthCounts {
  GMutex lock;
  const guint32 *values; /* the pinned ones, or the copy */
  guint32 copy[GST_DEPTH_MAX_NAMED_COUNTERS];
};

static GQuark
counts_quark (void)
{
  return g_quark_from_static_string ("GstDepthCounts");
}

static void
clear (gpointer counts)
{
  g_mutex_clear (&((GstDepthCounts *) counts)->lock);
}

static void
release (gpointer counts)
{
  g_atomic_rc_box_release_full (counts, clear);
}

GstDepthCounts *
gst_depth_counts_lend (GstMemory *frame, const guint32 *pinned)
{
  GstDepthCounts *counts = g_atomic_rc_box_new (GstDepthCounts);

  g_mutex_init (&counts->lock);
  counts->values = pinned;
  gst_mini_object_set_qdata (GST_MINI_OBJECT (frame), counts_quark (),
                             g_atomic_rc_box_acquire (counts), release);
  return counts;
}

void
gst_depth_counts_recall (GstDepthCounts **lent)
{
  GstDepthCounts *counts = g_steal_pointer (lent);

  if (!counts)
    return;
  g_mutex_lock (&counts->lock);
  counts->values = memcpy (counts->copy, counts->values, sizeof counts->copy);
  g_mutex_unlock (&counts->lock);
  release (counts);
}

gboolean
gst_depth_buffer_read_counts (GstBuffer *buffer, guint32 values[GST_DEPTH_MAX_NAMED_COUNTERS],
                              GError **error)
{
  gsize size = gst_depth_buffer_get_frame (buffer)->n_counters * sizeof *values;
  GstMemory *memory = gst_depth_buffer_only_memory (buffer);
  GstDepthCounts *counts =
      memory ? gst_mini_object_get_qdata (GST_MINI_OBJECT (memory), counts_quark ()) : nullptr;

  if (!counts)
    return gst_depth_buffer_extract (buffer, 0, values, size, error);
  if (!gst_depth_memory_wait (memory, error))
    return FALSE;
  g_mutex_lock (&counts->lock);
  memcpy (values, counts->values, size);
  g_mutex_unlock (&counts->lock);
  return TRUE;
}
