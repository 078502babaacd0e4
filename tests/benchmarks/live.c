/* Plays encoded clips in a loop as live cameras at 30 frames a second, through a decoder,
 * cudamotionvoxel and cudagridpeaks, and reports drops, latency and memory.
 *
 *   depth-live SECONDS DECODER PROPERTIES CLIP...
 *
 * CLIP is H.265 as a byte stream that starts with a key frame; PROPERTIES are cudamotionvoxel's. */
#include "common/frame/safetensors.h"

#include <gst/app/app.h>
#include <stdio.h>

#define FPS 30
/* Decoders are slow on their first frames, so these are left out of the timings. */
#define SETTLING_FRAMES (3 * FPS)

typedef struct {
  GMutex lock;
  guint n_frames;
  GstClockTime *last_input, *result; /* of each frame, by the system's clock */
  guint64 n_peaks;
} Times;

static Times times;

static guint
frame_of (GstBuffer *buffer)
{
  return MIN (gst_util_uint64_scale_round (GST_BUFFER_PTS (buffer), FPS, GST_SECOND),
              times.n_frames);
}

static GstPadProbeReturn
note_input (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_mutex_lock (&times.lock);
  times.last_input[frame_of (info->data)] = gst_util_get_timestamp ();
  g_mutex_unlock (&times.lock);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
note_result (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_auto (GstDepthFrame) peaks;
  GstDepthTimes unused_times;
  GstMapInfo map;

  gst_buffer_map (info->data, &map, GST_MAP_READ);
  times.result[frame_of (info->data)] = gst_util_get_timestamp ();
  if (gst_depth_safetensors_parse (map.data, map.size, GST_DEPTH_POINTS, &peaks, &unused_times,
                                   nullptr) &&
      frame_of (info->data) >= SETTLING_FRAMES)
    times.n_peaks += peaks.arrays[0].shape[0];
  gst_buffer_unmap (info->data, &map);
  return GST_PAD_PROBE_OK;
}

static void
watch (GstElement *pipeline, const gchar *element_name, const gchar *pad_name,
       GstPadProbeCallback callback)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), element_name);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, callback, nullptr, nullptr);
}

/* Returns an array of GstSample, with one for each picture. */
static GPtrArray *
read_clip (const gchar *path)
{
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "filesrc name=file ! h265parse ! video/x-h265,stream-format=byte-stream,alignment=au ! "
      "appsink name=sink sync=false",
      nullptr);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GPtrArray *pictures = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_mini_object_unref);

  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "file::location", path, nullptr);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstSample *sample;
       (sample = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 5 * GST_SECOND));)
    g_ptr_array_add (pictures, sample);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (pictures->len == 0)
    g_error ("%s has no pictures", path);
  return pictures;
}

/* Hands each camera's picture in at the moment when it would have been taken. */
static void
play (GstElement *pipeline, GPtrArray *clips)
{
  for (guint frame = 0; frame < times.n_frames; frame++) {
    GstClockTime pts = gst_util_uint64_scale (frame, GST_SECOND, FPS),
                 now = gst_element_get_current_running_time (pipeline);

    if (now < pts)
      g_usleep (GST_TIME_AS_USECONDS (pts - now));
    for (guint i = 0; i < clips->len; i++) {
      const GPtrArray *clip = clips->pdata[i];
      GstSample *sample = clip->pdata[frame % clip->len];
      GstBuffer *buffer = gst_buffer_copy (gst_sample_get_buffer (sample));
      g_autofree gchar *name = g_strdup_printf ("camera%u", i);
      g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), name);

      GST_BUFFER_PTS (buffer) = GST_BUFFER_DTS (buffer) = pts;
      GST_BUFFER_DURATION (buffer) = GST_SECOND / FPS;
      GST_BUFFER_FLAG_UNSET (buffer, GST_BUFFER_FLAG_DISCONT);
      gst_app_src_set_caps (GST_APP_SRC (source), gst_sample_get_caps (sample));
      gst_app_src_push_buffer (GST_APP_SRC (source), buffer);
    }
  }
}

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const GstClockTime *) a > *(const GstClockTime *) b) -
         (*(const GstClockTime *) a < *(const GstClockTime *) b);
}

static gboolean
report (GstElement *pipeline, guint64 device_bytes)
{
  /* The last half second is left out, since the decoders still hold those frames. */
  guint n = times.n_frames - SETTLING_FRAMES - FPS / 2, dropped_early = 0, dropped = 0;
  g_autofree GstClockTime *delays = g_new (GstClockTime, n);

  for (GstMessage *message; (message = gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline),
                                                             GST_MESSAGE_QOS | GST_MESSAGE_ERROR));
       gst_message_unref (message)) {
    g_autoptr (GError) error = nullptr;
    guint64 time = 0;

    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
      gst_message_parse_error (message, &error, nullptr);
      printf ("%s\n", error->message);
      gst_message_unref (message);
      return FALSE;
    }
    gst_message_parse_qos (message, nullptr, &time, nullptr, nullptr, nullptr);
    ++*(time * FPS / GST_SECOND < SETTLING_FRAMES ? &dropped_early : &dropped);
  }
  for (guint i = 0; i < n; i++) {
    GstClockTime input = times.last_input[SETTLING_FRAMES + i],
                 result = times.result[SETTLING_FRAMES + i];

    delays[i] = input && result > input ? result - input : 1000 * GST_SECOND;
  }
  qsort (delays, n, sizeof *delays, compare_times);
  GstClockTime median = delays[n / 2], most = delays[n - 1 - n / 100];
  printf ("%u sets after the first %d. Frames dropped: %u (%u before). Peaks a set: %.1f. Device "
          "memory: %.2f GB.\n"
          "From the last decoded input to the result: median %.2f ms, 99 %% within %.2f ms, worst "
          "%.2f ms.\n",
          n, SETTLING_FRAMES, dropped, dropped_early,
          (gdouble) times.n_peaks / (times.n_frames - SETTLING_FRAMES),
          (gdouble) device_bytes / 1e9, (gdouble) median / 1e6, (gdouble) most / 1e6,
          (gdouble) delays[n - 1] / 1e6);
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = nullptr;
  guint64 seconds;

  gst_init (&argc, &argv);
  if (argc < 5 || !g_ascii_string_to_unsigned (argv[1], 10, 5, 100000, &seconds, nullptr)) {
    fprintf (stderr, "usage: %s SECONDS DECODER PROPERTIES CLIP...\nSECONDS is 5 or more.\n",
             argv[0]);
    return 2;
  }
  times.n_frames = seconds * FPS;
  times.last_input = g_new0 (GstClockTime, times.n_frames + 1);
  times.result = g_new0 (GstClockTime, times.n_frames + 1);

  g_autoptr (GPtrArray) clips = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  g_autoptr (GString) description = g_string_new (nullptr);
  g_string_printf (description, "cudamotionvoxel name=m %s ! cudagridpeaks ! fakesink name=end",
                   argv[3]);
  for (guint i = 0; i < (guint) argc - 4; i++) {
    g_ptr_array_add (clips, read_clip (argv[4 + i]));
    g_string_append_printf (
        description,
        " appsrc name=camera%u is-live=true format=time min-latency=%" G_GUINT64_FORMAT
        " max-bytes=0 ! %s ! m.sink_%u",
        i, (guint64) GST_SECOND / FPS, argv[2], i);
  }
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (description->str, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline) {
    printf ("%s\n", error->message);
    return 1;
  }
  for (guint i = 0; i < clips->len; i++) {
    g_autofree gchar *name = g_strdup_printf ("sink_%u", i);
    watch (pipeline, "m", name, note_input);
  }
  watch (pipeline, "end", "sink", note_result);

  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
    play (pipeline, clips);
  gboolean ok = report (pipeline, dk_device_counters ().device_bytes);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return ok ? 0 : 1;
}
