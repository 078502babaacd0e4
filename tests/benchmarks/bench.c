/* Times pipelines per buffer, in steady state and up to the device's completion.
 *
 *   depth-bench LABEL PIPELINE [LABEL PIPELINE]...
 *
 * A pipeline is written as for gst-launch-1.0, ends in `finish`, and usually begins with `replay`:
 *
 *   depth-bench vga 'replay from="depthtestsrc num-buffers=4" ! cudadeproject ! finish'
 */
#include "bench.h"

#include <stdio.h>

#define CEILING_BYTES ((gsize) 512 << 20)

DkDevice *
bench_device (void)
{
  static DkDevice *device;

  if (!device && g_strcmp0 (g_getenv ("GST_DEPTH_BACKEND"), "cpu") != 0)
    device = dk_device_cuda (0, NULL);
  if (!device)
    device = dk_device_cpu ();
  return device;
}

/* The best of a few large copies, in bytes per millisecond. */
static gdouble
copy_rate (gpointer to, gconstpointer from, gsize size, guint repeats)
{
  GstClockTime best = GST_CLOCK_TIME_NONE;
  DkStream stream;

  dk_stream_init (&stream, bench_device ());
  for (guint attempt = 0; attempt < 4; attempt++) {
    GstClockTime start = gst_util_get_timestamp ();

    for (guint i = 0; i < repeats; i++)
      dk_copy (&stream, to, from, size);
    dk_stream_sync (&stream);
    best = MIN (best, gst_util_get_timestamp () - start);
  }
  dk_stream_clear (&stream);
  return (gdouble) size * repeats / ((gdouble) best / GST_MSECOND);
}

static Traffic
measure_ceilings (void)
{
  DkDevice *device = bench_device ();
  gboolean on_gpu = dk_device_info (device)->is_cuda;
  guint8 *memory = dk_alloc (device, DK_MEMORY_DEVICE, 2 * CEILING_BYTES, NULL);
  guint8 *host = on_gpu ? dk_alloc (device, DK_MEMORY_PINNED, CEILING_BYTES / 4, NULL) : NULL;
  Traffic rates = { 0, INFINITY, INFINITY };

  if (!memory || (on_gpu && !host))
    g_error ("no memory to measure the ceilings with");
  /* Untouched pages would all be the one page of zeros. */
  copy_rate (memory + CEILING_BYTES, memory, CEILING_BYTES, 1);
  rates.device = 2 * copy_rate (memory, memory + CEILING_BYTES, CEILING_BYTES, on_gpu ? 8 : 1);
  printf ("On %s. Copy: %.0f GB/s read and written", dk_device_info (device)->description,
          rates.device / 1e6);
  if (host) {
    rates.upload = copy_rate (memory, host, CEILING_BYTES / 4, 1);
    rates.download = copy_rate (host, memory, CEILING_BYTES / 4, 1);
    printf (", %.1f GB/s up, %.1f GB/s down", rates.upload / 1e6, rates.download / 1e6);
    dk_free (device, DK_MEMORY_PINNED, host, CEILING_BYTES / 4);
  }
  dk_free (device, DK_MEMORY_DEVICE, memory, 2 * CEILING_BYTES);
  printf (".\n");
  return rates;
}

static gboolean
report (const gchar *label, GstElement *pipeline, const Traffic *ceilings)
{
  Traffic traffic = { 0 };
  Timing timing = { 0 };
  gboolean timed = FALSE;

  for (GList *child = GST_BIN_CHILDREN (pipeline); child; child = child->next) {
    if (BENCH_IS_REPLAY (child->data))
      bench_replay_add_traffic (child->data, &traffic);
    else if (BENCH_IS_FINISH (child->data))
      timed = bench_finish_get (child->data, &timing, &traffic);
  }
  if (!timed) {
    printf ("%-44s too few buffers reached a finish\n", label);
    return FALSE;
  }

  gdouble floor_ms =
      MAX (traffic.device / ceilings->device,
           MAX (traffic.upload / ceilings->upload, traffic.download / ceilings->download));
  printf ("%-44s %9.4f %6.1f%% %9.4f %6.0f%% %8.1f %6" G_GUINT64_FORMAT "\n", label,
          timing.median_ms, 100 * (timing.most_ms - timing.least_ms) / timing.median_ms, floor_ms,
          100 * floor_ms / timing.median_ms, timing.launches, timing.allocations);
  return TRUE;
}

static gboolean
run (const gchar *label, const gchar *description, const Traffic *ceilings)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  gboolean ok = FALSE;

  if (pipeline) {
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
        GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
      gst_message_parse_error (end, &error, NULL);
    else
      ok = report (label, pipeline, ceilings);
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  if (error)
    printf ("%-44s %s\n", label, error->message);
  fflush (stdout);
  return ok;
}

int
main (int argc, char **argv)
{
  gboolean ok = TRUE;

  gst_init (&argc, &argv);
  if (argc < 3 || argc % 2 == 0) {
    fprintf (stderr, "usage: %s LABEL PIPELINE [LABEL PIPELINE]...\n", argv[0]);
    return 2;
  }
  gst_element_register (NULL, "replay", GST_RANK_NONE, bench_replay_get_type ());
  gst_element_register (NULL, "finish", GST_RANK_NONE, bench_finish_get_type ());

  Traffic ceilings = measure_ceilings ();
  printf ("%-44s %9s %7s %9s %7s %8s %6s\n", "", "ms", "spread", "floor ms", "share", "launches",
          "allocs");
  for (gint i = 1; i < argc; i += 2)
    ok = run (argv[i], argv[i + 1], &ceilings) && ok;
  return ok ? 0 : 1;
}
