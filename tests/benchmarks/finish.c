/* Implements finish, the sink that times a benchmark's buffers and prints the result. */
#include "bench.h"
#include "common/frame/kinds.h"
#include "common/frame/video.h"
#include "common/util/elementclass.h"
#include "common/util/error.h"
#include "common/util/properties.h"

#define WARM_UP_BUFFERS 8
#define ROUNDS 5
#define ROUND_NS (40 * GST_MSECOND)
#define MIN_ROUND_BUFFERS 6

struct _BenchFinish {
  GstBaseSink parent;
  const gchar *label;
  gboolean on_host;

  guint64 seen, round_end, round_buffers;
  GstClockTime round_start, first_done;
  gint round; /* -1 is a trial that sizes the others */
  gdouble ms[ROUNDS];
  DkDeviceCounters warm;
};

G_DEFINE_TYPE (BenchFinish, bench_finish, GST_TYPE_BASE_SINK)

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (STRING, BenchFinish, label, "label", "Of the row", .initial_text = nullptr),
  GST_DEPTH_PROPERTY (BOOLEAN, BenchFinish, on_host, "host",
                      "Take buffers in host memory, and map each", .initial = FALSE),
  {},
};

static gboolean
start (GstBaseSink *base)
{
  gboolean changed;

  return gst_depth_properties_apply (base, &changed, nullptr);
}

static gboolean
propose_allocation (GstBaseSink *base, GstQuery *query)
{
  if (!BENCH_FINISH (base)->on_host)
    gst_query_add_allocation_meta (query, gst_depth_frame_meta_api (), nullptr);
  return TRUE;
}

static gdouble
payload_bytes (GstBuffer *buffer)
{
  const GstDepthFrame *resident = gst_depth_buffer_get_frame (buffer);
  guint32 counts[GST_DEPTH_MAX_NAMED_COUNTERS];
  gdouble bytes = 0;

  if (!resident)
    return (gdouble) gst_buffer_get_size (buffer);

  g_auto (GstDepthFrame) frame;
  gst_depth_frame_copy (&frame, resident);
  gst_depth_buffer_extract (buffer, 0, counts, frame.n_counters * sizeof (guint32), nullptr);
  gst_depth_frame_trim (&frame, counts);
  for (guint i = 0; i < frame.n_arrays; i++)
    bytes += (gdouble) gst_depth_array_bytes (&frame.arrays[i]);
  return bytes;
}

static gint
compare_doubles (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
         (*(const gdouble *) a < *(const gdouble *) b);
}

static void
print_row (BenchFinish *self, GstBuffer *last)
{
  DkDeviceCounters tally = dk_device_counters ();
  gdouble bytes = payload_bytes (last);
  Traffic traffic = { bytes, 0, self->on_host ? bytes : 0 };
  GstClockTime began = 0;

  for (GList *child = GST_BIN_CHILDREN (GST_OBJECT_PARENT (self)); child; child = child->next) {
    if (BENCH_IS_REPLAY (child->data)) {
      bench_replay_add_traffic (child->data, &traffic);
      began = MAX (began, bench_replay_began (child->data));
    }
  }
  qsort (self->ms, ROUNDS, sizeof self->ms[0], compare_doubles);

  const Traffic *ceilings = bench_ceilings ();
  gdouble median_ms = self->ms[ROUNDS / 2],
          floor_ms =
              MAX (traffic.device / ceilings->device,
                   MAX (traffic.upload / ceilings->upload, traffic.download / ceilings->download));
  g_print (
      "%-44s %9.4f %6.1f%% %9.4f %6.0f%% %8.1f %6" G_GUINT64_FORMAT " %9.2f\n",
      self->label ? self->label : "", median_ms,
      100 * (self->ms[ROUNDS - 1] - self->ms[0]) / median_ms, floor_ms, 100 * floor_ms / median_ms,
      (gdouble) (tally.launches - self->warm.launches) / (gdouble) (ROUNDS * self->round_buffers),
      tally.allocations - self->warm.allocations,
      began ? (gdouble) GST_CLOCK_DIFF (began, self->first_done) / GST_MSECOND : NAN);
}

static GstFlowReturn
render (GstBaseSink *base, GstBuffer *buffer)
{
  BenchFinish *self = BENCH_FINISH (base);
  GstMemory *memory = gst_buffer_get_size (buffer) ? gst_buffer_peek_memory (buffer, 0) : nullptr;
  GstMapInfo map;

  if (self->round == ROUNDS)
    return GST_FLOW_EOS;
  if (self->on_host && gst_buffer_map (buffer, &map, GST_MAP_READ))
    gst_buffer_unmap (buffer, &map);
  self->seen++;
  if (self->seen > 1 && self->seen < self->round_end)
    return GST_FLOW_OK;
  if (gst_depth_memory_is (memory, bench_device (), DK_MEMORY_DEVICE))
    gst_depth_memory_make_idle (memory);

  GstClockTime now = gst_util_get_timestamp ();
  if (self->seen == 1) {
    self->first_done = now;
    return GST_FLOW_OK;
  }
  gdouble ns = (gdouble) (now - self->round_start) / (gdouble) self->round_buffers;
  if (self->seen == WARM_UP_BUFFERS) {
    self->round = -1;
  } else if (self->round < 0) {
    self->round_buffers = MAX (MIN_ROUND_BUFFERS, (guint64) (ROUND_NS / ns));
    /* Starting from an idle device costs a round about one buffer's latency. */
    if (dk_device_info (bench_device ())->is_cuda && ns < 20 * GST_MSECOND)
      self->round_buffers = MAX (self->round_buffers, 40);
    self->warm = dk_device_counters ();
    self->round = 0;
  } else {
    self->ms[self->round++] = ns / GST_MSECOND;
  }
  if (self->round == ROUNDS) {
    print_row (self, buffer);
    return GST_FLOW_EOS;
  }
  self->round_start = now;
  self->round_end = self->seen + self->round_buffers;
  return GST_FLOW_OK;
}

static gboolean
event (GstBaseSink *base, GstEvent *received)
{
  if (GST_EVENT_TYPE (received) == GST_EVENT_EOS && BENCH_FINISH (base)->round != ROUNDS)
    GST_ELEMENT_ERROR (base, STREAM, FAILED, ("too few buffers came to be timed"), (nullptr));
  return GST_BASE_SINK_CLASS (bench_finish_parent_class)->event (base, received);
}

static void
bench_finish_class_init (BenchFinishClass *klass)
{
  gst_depth_element_class_describe (klass, "Finish", "Sink", "Times complete buffers", "ANY",
                                    nullptr);
  gst_depth_properties_install (klass, properties, 0);
  GST_BASE_SINK_CLASS (klass)->start = start;
  GST_BASE_SINK_CLASS (klass)->propose_allocation = propose_allocation;
  GST_BASE_SINK_CLASS (klass)->render = render;
  GST_BASE_SINK_CLASS (klass)->event = event;
}

static void
bench_finish_init (BenchFinish *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_async_enabled (GST_BASE_SINK (self), FALSE);
  self->round_end = WARM_UP_BUFFERS;
  self->round_buffers = MIN_ROUND_BUFFERS;
}
