/* Implements replay, the source that records a pipeline's buffers and repeats them for a
 * benchmark. */
#include "bench.h"
#include "common/frame/kinds.h"
#include "common/frame/video.h"
#include "common/util/elementclass.h"
#include "common/util/error.h"
#include "common/util/properties.h"

#include <gst/app/app.h>

/* The buffers rotate through copies that add up to this many bytes, so that no cache serves
 * them. */
#define ROTATION_BYTES 120e6
#define MAX_ROTATION 256

typedef enum {
  RESIDENT,
  OFFERED,
  PAGEABLE,
} Place;

struct _BenchReplay {
  GstPushSrc parent;
  const gchar *from;
  Place place;
  gint skip;

  GstCaps *caps;
  GPtrArray *originals, *buffers;
  gdouble mean_bytes;
  guint64 index;
  GstClockTime began;
};

G_DEFINE_TYPE (BenchReplay, bench_replay, GST_TYPE_PUSH_SRC)

static const GEnumValue places[] = {
  { RESIDENT, "On the device", "resident" },
  { OFFERED, "In the host memory that the next element offers", "host" },
  { PAGEABLE, "In ordinary host memory", "pageable" },
  {},
};

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (STRING, BenchReplay, from, "from", "A pipeline without its sink",
                      .initial_text = nullptr),
  GST_DEPTH_PROPERTY (ENUM, BenchReplay, place, "memory", "Where the buffers are",
                      .values = places),
  GST_DEPTH_PROPERTY (INT, BenchReplay, skip, "skip", "Leave out so many of the first buffers", 0,
                      G_MAXINT, 0),
  {},
};

static gboolean
record (BenchReplay *self, GError **error)
{
  g_autofree gchar *description =
      g_strdup_printf ("%s ! appsink name=recorder sync=false", self->from);
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (description, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, error);

  if (!pipeline)
    return FALSE;
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "recorder");
  g_object_set (sink, "wait-on-eos", FALSE, nullptr);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    gst_message_parse_error (end, error, nullptr);

  for (GstSample *sample; (sample = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 0));
       gst_sample_unref (sample)) {
    gst_caps_replace (&self->caps, gst_sample_get_caps (sample));
    if (self->skip-- <= 0)
      g_ptr_array_add (self->originals, gst_buffer_ref (gst_sample_get_buffer (sample)));
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return !*error && ((self->caps && self->originals->len > 0) ||
                     gst_depth_fail_input (error, "\"%s\" gave no buffer with caps", self->from));
}

static gboolean
start (GstBaseSrc *base)
{
  BenchReplay *self = BENCH_REPLAY (base);
  g_autoptr (GError) error = nullptr;
  gboolean changed;

  self->originals = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_mini_object_unref);
  self->buffers = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_mini_object_unref);
  if (!gst_depth_properties_apply (self, &changed, &error) || !record (self, &error)) {
    gst_depth_post_error (self, error);
    return FALSE;
  }

  self->caps = gst_caps_make_writable (self->caps);
  gst_caps_set_simple (self->caps, "framerate", GST_TYPE_FRACTION, 30, 1, nullptr);
  if (self->place == RESIDENT)
    gst_caps_set_features (self->caps, 0,
                           gst_caps_features_from_string (GST_DEPTH_CAPS_FEATURE_DEVICE));
  return TRUE;
}

static gboolean
stop (GstBaseSrc *base)
{
  BenchReplay *self = BENCH_REPLAY (base);

  g_clear_pointer (&self->originals, g_ptr_array_unref);
  g_clear_pointer (&self->buffers, g_ptr_array_unref);
  gst_clear_caps (&self->caps);
  return TRUE;
}

static gboolean
negotiate (GstBaseSrc *base)
{
  return gst_base_src_set_caps (base, BENCH_REPLAY (base)->caps);
}

static GstBuffer *
place_copy (BenchReplay *self, GstBuffer *original, GstAllocator *allocator)
{
  GstBuffer *copy = gst_buffer_new_allocate (allocator, gst_buffer_get_size (original), nullptr);
  GstDepthFrameKind kind;
  GstMapInfo map;

  gst_buffer_map (original, &map, GST_MAP_READ);
  gst_buffer_fill (copy, 0, map.data, map.size);
  /* A plain frame that is copied to the device becomes resident once a meta describes its
   * layout. */
  if (self->place == RESIDENT &&
      gst_depth_frame_kind_parse (gst_structure_get_name (gst_caps_get_structure (self->caps, 0)),
                                  &kind)) {
    g_auto (GstDepthFrame) frame;
    GstDepthTimes times;

    if (gst_depth_safetensors_parse (map.data, map.size, kind, &frame, &times, nullptr)) {
      frame.counters = (guint32 *) map.data;
      gst_depth_buffer_set_frame (copy, &frame);
    }
  }
  gst_buffer_unmap (original, &map);
  return copy;
}

static void
prepare (BenchReplay *self)
{
  g_autoptr (GstAllocator) allocator = nullptr;
  guint n = self->originals->len;
  gdouble bytes = 0;

  if (self->place == RESIDENT)
    allocator = GST_ALLOCATOR (gst_depth_allocator_new (bench_device (), DK_MEMORY_DEVICE, 1));
  else if (self->place == OFFERED)
    gst_base_src_get_allocator (GST_BASE_SRC (self), &allocator, nullptr);

  for (guint i = 0; i % n || i == 0 || (bytes < ROTATION_BYTES && i < MAX_ROTATION); i++) {
    g_ptr_array_add (self->buffers, place_copy (self, self->originals->pdata[i % n], allocator));
    bytes += (gdouble) gst_buffer_get_size (self->originals->pdata[i % n]);
  }
  self->mean_bytes = bytes / self->buffers->len;
  g_ptr_array_set_size (self->originals, 0);
}

static GstFlowReturn
create (GstPushSrc *base, GstBuffer **buffer)
{
  BenchReplay *self = BENCH_REPLAY (base);

  if (self->buffers->len == 0) {
    prepare (self);
    self->began = gst_util_get_timestamp ();
  }
  *buffer = gst_buffer_copy (self->buffers->pdata[self->index % self->buffers->len]);
  GST_BUFFER_PTS (*buffer) = gst_util_uint64_scale (self->index++, GST_SECOND, 30);
  GST_BUFFER_DURATION (*buffer) = GST_SECOND / 30;
  return GST_FLOW_OK;
}

GstClockTime
bench_replay_began (BenchReplay *self)
{
  return self->began;
}

void
bench_replay_add_traffic (BenchReplay *self, Traffic *traffic)
{
  traffic->device += self->mean_bytes;
  traffic->upload += self->place == RESIDENT ? 0 : self->mean_bytes;
}

static void
bench_replay_class_init (BenchReplayClass *klass)
{
  gst_depth_element_class_describe (klass, "Replay", "Source", "Repeats prepared buffers", nullptr,
                                    "ANY");
  gst_depth_properties_install (klass, properties, 0);
  GST_BASE_SRC_CLASS (klass)->start = start;
  GST_BASE_SRC_CLASS (klass)->stop = stop;
  GST_BASE_SRC_CLASS (klass)->negotiate = negotiate;
  GST_PUSH_SRC_CLASS (klass)->create = create;
}

static void
bench_replay_init (BenchReplay *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}
