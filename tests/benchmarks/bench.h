/* Declares the two elements that a benchmark's pipeline begins and ends with. */
#pragma once

#include "common/frame/safetensors.h"

#include <gst/base/base.h>

/* These are the fewest bytes that must cross the device's memory and the bus for one buffer. */
typedef struct {
  gdouble device, upload, download;
} Traffic;

/* Returns the device that GST_DEPTH_BACKEND selects. */
DkDevice *bench_device (void);
/* Returns that device's copy rates, in bytes a millisecond. The first call measures and prints
 * them. */
const Traffic *bench_ceilings (void);

/* The element replay runs a pipeline to its end beforehand, and then repeats its buffers at no
 * cost. */
G_DECLARE_FINAL_TYPE (BenchReplay, bench_replay, BENCH, REPLAY, GstPushSrc)
void bench_replay_add_traffic (BenchReplay *replay, Traffic *traffic);
/* Returns when replay sent its first buffer, by gst_util_get_timestamp(). */
GstClockTime bench_replay_began (BenchReplay *replay);

/* The element finish waits for buffers to be complete, times them, prints a row of the table, and
 * ends the stream. */
G_DECLARE_FINAL_TYPE (BenchFinish, bench_finish, BENCH, FINISH, GstBaseSink)
