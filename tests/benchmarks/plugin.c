/* Registers the elements replay and finish, and measures the device's copy rates for them. */
#include "bench.h"

#define CEILING_BYTES ((gsize) 512 << 20)

DkDevice *
bench_device (void)
{
  static DkDevice *device;

  if (!device && g_strcmp0 (g_getenv ("GST_DEPTH_BACKEND"), "cpu") != 0)
    device = dk_device_cuda (0, nullptr);
  if (!device)
    device = dk_device_cpu ();
  return device;
}

/* Returns the best rate of a few large copies, in bytes per millisecond. */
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
  guint8 *memory = dk_alloc (device, DK_MEMORY_DEVICE, 2 * CEILING_BYTES, nullptr);
  guint8 *host = on_gpu ? dk_alloc (device, DK_MEMORY_PINNED, CEILING_BYTES / 4, nullptr) : nullptr;
  Traffic rates = { 0, INFINITY, INFINITY };

  if (!memory || (on_gpu && !host))
    g_error ("no memory to measure the ceilings with");
  /* Write the source first, since untouched pages would all map to the one page of zeros. */
  copy_rate (memory + CEILING_BYTES, memory, CEILING_BYTES, 1);
  rates.device = 2 * copy_rate (memory, memory + CEILING_BYTES, CEILING_BYTES, on_gpu ? 8 : 1);
  g_printerr ("On %s. Copy: %.0f GB/s read and written", dk_device_info (device)->description,
              rates.device / 1e6);
  if (host) {
    rates.upload = copy_rate (memory, host, CEILING_BYTES / 4, 1);
    rates.download = copy_rate (host, memory, CEILING_BYTES / 4, 1);
    g_printerr (", %.1f GB/s up, %.1f GB/s down", rates.upload / 1e6, rates.download / 1e6);
    dk_free (device, DK_MEMORY_PINNED, host, CEILING_BYTES / 4);
  }
  dk_free (device, DK_MEMORY_DEVICE, memory, 2 * CEILING_BYTES);
  g_printerr (".\n");
  return rates;
}

const Traffic *
bench_ceilings (void)
{
  static Traffic rates;

  if (rates.device == 0)
    rates = measure_ceilings ();
  return &rates;
}

static gboolean
plugin_init (GstPlugin *plugin)
{
  return gst_element_register (plugin, "replay", GST_RANK_NONE, bench_replay_get_type ()) &&
         gst_element_register (plugin, "finish", GST_RANK_NONE, bench_finish_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, depthbench, "The ends of a benchmark",
                   plugin_init, VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
