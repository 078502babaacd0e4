/* Runs a pipeline to its end, and prints the process's memory as buffers reach the sink "out".
 *
 *   depth-soak EVERY PIPELINE
 */
#include "kernels/backend/device.h"

#include <gst/gst.h>
#include <malloc.h>
#include <stdio.h>

typedef struct {
  guint64 every, seen;
} Count;

static GstPadProbeReturn
report (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Count *count = data;

  if (++count->seen % count->every == 0) {
    struct mallinfo2 heap = mallinfo2 ();
    DkDeviceCounters tally = dk_device_counters ();

    printf ("%9" G_GUINT64_FORMAT " buffers: %zu kB of heap, %" G_GUINT64_FORMAT
            " kB on the device, %" G_GUINT64_FORMAT " allocations there\n",
            count->seen, (heap.uordblks + heap.hblkhd) / 1000, tally.device_bytes / 1000,
            tally.allocations);
    fflush (stdout);
  }
  return GST_PAD_PROBE_OK;
}

/* Messages that nobody reads would pile up. */
static GstBusSyncReply
keep_the_end (GstBus *bus, GstMessage *message, gpointer unused)
{
  if (GST_MESSAGE_TYPE (message) & (GST_MESSAGE_EOS | GST_MESSAGE_ERROR))
    return GST_BUS_PASS;
  gst_message_unref (message);
  return GST_BUS_DROP;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = nullptr;
  Count count = {};

  gst_init (&argc, &argv);
  g_autoptr (GstElement) pipeline =
      argc == 3 && g_ascii_string_to_unsigned (argv[1], 10, 1, G_MAXUINT64, &count.every, &error)
          ? gst_parse_launch_full (argv[2], nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error)
          : nullptr;
  g_autoptr (GstElement) sink =
      GST_IS_BIN (pipeline) ? gst_bin_get_by_name (GST_BIN (pipeline), "out") : nullptr;
  if (sink && sink->sinkpads) {
    gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, report, &count, nullptr);
    gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), keep_the_end, nullptr, nullptr);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    g_autoptr (GstMessage) end =
        gst_bus_timed_pop (GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE);
    gst_element_set_state (pipeline, GST_STATE_NULL);
    if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_EOS)
      return 0;
    gst_message_parse_error (end, &error, nullptr);
  }
  fprintf (stderr, "%s\n",
           error ? error->message : "usage: depth-soak EVERY PIPELINE, with a sink named out");
  return 1;
}
