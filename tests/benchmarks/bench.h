/* The two elements that a benchmark's pipeline begins and ends with. */
#pragma once

#include "common/frame/safetensors.h"

#include <gst/base/base.h>

/* What has to cross the device's memory and the bus for one buffer, at the least. */
typedef struct {
  gdouble device, upload, download;
} Traffic;

/* The device of GST_DEPTH_BACKEND. */
DkDevice *bench_device (void);
/* Its rates, in bytes a millisecond. The first call measures and prints them. */
const Traffic *bench_ceilings (void);

/* replay: runs a pipeline to its end beforehand, then repeats its buffers at no cost. */
G_DECLARE_FINAL_TYPE (BenchReplay, bench_replay, BENCH, REPLAY, GstPushSrc)
void bench_replay_add_traffic (BenchReplay *replay, Traffic *traffic);
/* When it sent its first buffer, by gst_util_get_timestamp(). */
GstClockTime bench_replay_began (BenchReplay *replay);

/* finish: waits for buffers to be complete, times them, prints a row of the table, and ends the
 * stream. */
G_DECLARE_FINAL_TYPE (BenchFinish, bench_finish, BENCH, FINISH, GstBaseSink)
