#include "bench.h"
#include "common/engine.h"

#define WARM_UP_BUFFERS 8
#define ROUNDS 5
#define ROUND_NS (40 * GST_MSECOND)
#define MIN_ROUND_BUFFERS 6

struct _BenchFinish {
  GstBaseSink parent;
  gboolean on_host;

  guint64 seen, round_end, round_buffers;
  GstClockTime round_start;
  gint round; /* -1 is a trial that sizes the others */
  gdouble ms[ROUNDS];
  DkTally warm, last;
  gdouble bytes;
};

G_DEFINE_TYPE (BenchFinish, bench_finish, GST_TYPE_BASE_SINK)

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (BOOLEAN, BenchFinish, on_host, "host",
                      "Take buffers in host memory, and map each", .initial = FALSE),
  { 0 },
};

static gboolean
start (GstBaseSink *base)
{
  gboolean changed;

  return gst_depth_properties_apply (base, &changed, NULL);
}

static gboolean
propose_allocation (GstBaseSink *base, GstQuery *query)
{
  if (!BENCH_FINISH (base)->on_host)
    gst_query_add_allocation_meta (query, gst_depth_frame_meta_api (), NULL);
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
  gst_depth_buffer_extract (buffer, 0, counts, frame.n_counters * sizeof (guint32), NULL);
  gst_depth_frame_trim (&frame, counts);
  for (guint i = 0; i < frame.n_arrays; i++)
    bytes += (gdouble) gst_depth_array_bytes (&frame.arrays[i]);
  return bytes;
}

static GstFlowReturn
render (GstBaseSink *base, GstBuffer *buffer)
{
  BenchFinish *self = BENCH_FINISH (base);
  GstMemory *memory = gst_buffer_get_size (buffer) ? gst_buffer_peek_memory (buffer, 0) : NULL;
  GstMapInfo map;

  if (self->round == ROUNDS)
    return GST_FLOW_EOS;
  if (self->on_host && gst_buffer_map (buffer, &map, GST_MAP_READ))
    gst_buffer_unmap (buffer, &map);
  if (++self->seen < self->round_end)
    return GST_FLOW_OK;
  if (gst_depth_memory_is (memory, bench_device (), DK_MEMORY_DEVICE))
    gst_depth_memory_make_idle (memory);

  GstClockTime now = gst_util_get_timestamp ();
  gdouble ns = (gdouble) (now - self->round_start) / (gdouble) self->round_buffers;
  if (self->seen == WARM_UP_BUFFERS) {
    self->round = -1;
  } else if (self->round < 0) {
    self->round_buffers = MAX (MIN_ROUND_BUFFERS, (guint64) (ROUND_NS / ns));
    /* Starting from an idle device costs a round about one buffer's latency. */
    if (dk_device_info (bench_device ())->is_cuda && ns < 20 * GST_MSECOND)
      self->round_buffers = MAX (self->round_buffers, 40);
    self->warm = dk_tally ();
    self->round = 0;
  } else {
    self->ms[self->round++] = ns / GST_MSECOND;
  }
  if (self->round == ROUNDS) {
    self->last = dk_tally ();
    self->bytes = payload_bytes (buffer);
    return GST_FLOW_EOS;
  }
  self->round_start = now;
  self->round_end = self->seen + self->round_buffers;
  return GST_FLOW_OK;
}

static gint
compare_doubles (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
         (*(const gdouble *) a < *(const gdouble *) b);
}

gboolean
bench_finish_get (BenchFinish *self, Timing *timing, Traffic *traffic)
{
  qsort (self->ms, ROUNDS, sizeof self->ms[0], compare_doubles);
  *timing = (Timing){ self->ms[ROUNDS / 2], self->ms[0], self->ms[ROUNDS - 1],
                      (gdouble) (self->last.launches - self->warm.launches) /
                          (gdouble) (ROUNDS * self->round_buffers),
                      self->last.allocations - self->warm.allocations };
  traffic->device += self->bytes;
  traffic->download += self->on_host ? self->bytes : 0;
  return self->round == ROUNDS;
}

static void
bench_finish_class_init (BenchFinishClass *klass)
{
  gst_depth_element_class_describe (klass, "Finish", "Sink", "Times complete buffers", "ANY", NULL);
  gst_depth_properties_install (klass, properties, 0);
  GST_BASE_SINK_CLASS (klass)->start = start;
  GST_BASE_SINK_CLASS (klass)->propose_allocation = propose_allocation;
  GST_BASE_SINK_CLASS (klass)->render = render;
}

static void
bench_finish_init (BenchFinish *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
  self->round_end = WARM_UP_BUFFERS;
  self->round_buffers = MIN_ROUND_BUFFERS;
}
