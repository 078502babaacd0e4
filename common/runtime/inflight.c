#include "inflight.h"
#include "common/util/error.h"
#include "common/util/log.h"

constexpr gsize ALL_COUNTERS_BYTES = GST_DEPTH_FRAMES_IN_FLIGHT * GST_DEPTH_COUNTERS_BYTES;

typedef struct {
  GstDepthReviewFunc func;
  max_align_t facts[];
} Review;

void
gst_depth_in_flight_init (GstDepthInFlight *self, GstElement *element, GstDepthReportFunc report)
{
  self->element = element;
  self->report = report;
  self->stats = gst_structure_new_empty ("depth-stats");
  g_mutex_init (&self->lock);
  gst_depth_in_flight_restart (self);
}

void
gst_depth_in_flight_finalize (GstDepthInFlight *self)
{
  g_slist_free (self->warned);
  gst_structure_free (self->stats);
  g_mutex_clear (&self->lock);
}

guint32 *
gst_depth_in_flight_new_counters (DkDevice *device, GError **error)
{
  DkError failure = {};
  guint32 *counters = dk_alloc (device, DK_MEMORY_PINNED, ALL_COUNTERS_BYTES, &failure);

  gst_depth_check_device (&failure, error);
  return counters;
}

void
gst_depth_in_flight_open (GstDepthInFlight *self, guint32 *counters)
{
  for (gsize i = 0; i < GST_DEPTH_FRAMES_IN_FLIGHT; i++)
    self->frames[i].counts = counters + i * GST_DEPTH_MAX_COUNTERS;
}

void
gst_depth_in_flight_close (GstDepthInFlight *self, DkDevice *device)
{
  dk_free (device, DK_MEMORY_PINNED, self->frames[0].counts, ALL_COUNTERS_BYTES);
}

static void
add_to_total (GstStructure *stats, const gchar *name, guint64 count)
{
  guint64 total = 0;

  gst_structure_get_uint64 (stats, name, &total);
  gst_structure_set (stats, name, G_TYPE_UINT64, total + count, nullptr);
}

void
gst_depth_in_flight_restart (GstDepthInFlight *self)
{
  g_mutex_lock (&self->lock);
  gst_structure_remove_all_fields (self->stats);
  add_to_total (self->stats, "frames", 0);
  self->n_begun = 0;
  g_mutex_unlock (&self->lock);
  g_clear_slist (&self->warned, nullptr);
}

void
gst_depth_in_flight_warn (GstDepthInFlight *self, const gchar *format, ...)
{
  va_list arguments;

  if (g_slist_find (self->warned, format))
    return;
  self->warned = g_slist_prepend (self->warned, (gpointer) format);
  va_start (arguments, format);
  g_autofree gchar *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  GST_ELEMENT_WARNING (self->element, STREAM, FAILED, ("%s", text), (nullptr));
}

void
gst_depth_in_flight_add_review (GstDepthInFlightFrame *frame, GstDepthReviewFunc func,
                                gconstpointer facts, gsize size)
{
  Review *review = g_malloc (sizeof *review + size);

  review->func = func;
  if (size > 0)
    memcpy (review->facts, facts, size);
  frame->reviews = g_slist_append (frame->reviews, review);
}

static gboolean
run_reviews (GstDepthInFlight *self, const GstDepthInFlightFrame *frame, GError **error)
{
  for (const GSList *link = frame->reviews; link; link = link->next) {
    const Review *review = link->data;

    if (!review->func (self, review->facts, frame->counts, error))
      return FALSE;
  }
  return TRUE;
}

static void
record_drops (GstDepthInFlight *self, const gchar *name, guint32 count, GstClockTime pts)
{
  gchar total_name[GST_DEPTH_MAX_NAME];

  g_snprintf (total_name, sizeof total_name, "total-%s", name);
  add_to_total (self->stats, total_name, count);
  if (count > 0)
    GST_DEPTH_LOG_DROP (self->element, "the frame at %" GST_TIME_FORMAT " was over a limit: %s=%u",
                        GST_TIME_ARGS (pts), name, count);
}

/* Adds a computed frame to the statistics. The caller holds the lock. */
static void
record (GstDepthInFlight *self, const GstDepthInFlightFrame *frame)
{
  GstStructure *stats = self->stats;

  add_to_total (stats, "frames", 1);
  gst_structure_set (stats, "timestamp", G_TYPE_UINT64, frame->pts, nullptr);
  if (frame->started || !frame->computed)
    gst_structure_set (stats, "frame-time", G_TYPE_UINT64,
                       frame->started ? dk_fence_elapsed_ns (frame->started, frame->computed)
                                      : frame->host_time,
                       nullptr);

  for (guint i = 0; i < frame->n_named; i++) {
    const gchar *name = frame->counter_names[i];

    gst_structure_set (stats, name, G_TYPE_UINT, frame->counts[i], nullptr);
    if (g_str_has_prefix (name, "dropped-"))
      record_drops (self, name, frame->counts[i], frame->pts);
  }
  if (frame->notes)
    self->report (self->element, frame->notes, frame->counts, stats);
}

/* Returns the frames from the oldest, at @index 0, to the newest. */
static GstDepthInFlightFrame *
by_age (GstDepthInFlight *self, guint index)
{
  return &self->frames[(self->n_begun + index) % GST_DEPTH_FRAMES_IN_FLIGHT];
}

/* All older frames must have been retired. */
static gboolean
retire (GstDepthInFlight *self, GstDepthInFlightFrame *frame, GError **error)
{
  DkError failure = {};
  gboolean ok = dk_fence_throttle (frame->finished, &failure);

  g_mutex_lock (&self->lock);
  if (frame->is_pending && ok)
    record (self, frame);
  dk_fence_clear (&frame->started);
  dk_fence_clear (&frame->computed);
  dk_fence_clear (&frame->finished);
  gst_depth_counts_recall (&frame->lent);
  gst_clear_structure (&frame->notes);
  frame->n_named = 0;
  frame->is_pending = FALSE;
  g_mutex_unlock (&self->lock);

  ok = gst_depth_check_device (&failure, error) &&
       (!frame->is_submitted || run_reviews (self, frame, error));
  g_clear_slist (&frame->reviews, g_free);
  frame->is_submitted = FALSE;
  /* The frames behind one that has failed would only repeat its error. */
  for (guint i = 0; i < GST_DEPTH_FRAMES_IN_FLIGHT && !ok; i++)
    self->frames[i].is_submitted = FALSE;
  return ok;
}

GstDepthInFlightFrame *
gst_depth_in_flight_begin (GstDepthInFlight *self, GError **error)
{
  GstDepthInFlightFrame *frame = by_age (self, 0);

  if (!retire (self, frame, error))
    return nullptr;
  g_mutex_lock (&self->lock);
  self->n_begun++;
  g_mutex_unlock (&self->lock);
  return frame;
}

void
gst_depth_in_flight_submit (GstDepthInFlight *self, GstDepthInFlightFrame *frame)
{
  g_mutex_lock (&self->lock);
  frame->is_submitted = frame->is_pending = TRUE;
  g_mutex_unlock (&self->lock);
}

gboolean
gst_depth_in_flight_retire_all (GstDepthInFlight *self, GError **error)
{
  gboolean ok = TRUE;

  for (guint i = 0; i < GST_DEPTH_FRAMES_IN_FLIGHT; i++)
    ok = retire (self, by_age (self, i), ok ? error : nullptr) && ok;
  return ok;
}

guint64
gst_depth_in_flight_n_begun (GstDepthInFlight *self)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->n_begun;
}

GstStructure *
gst_depth_in_flight_get_stats (GstDepthInFlight *self)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (guint i = 0; i < GST_DEPTH_FRAMES_IN_FLIGHT; i++) {
    GstDepthInFlightFrame *frame = by_age (self, i);

    if (!frame->is_pending)
      continue;
    if (!dk_fence_passed (frame->computed))
      break;
    record (self, frame);
    frame->is_pending = FALSE;
  }
  return gst_structure_copy (self->stats);
}
