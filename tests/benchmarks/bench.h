/* The two elements that a benchmark's pipeline begins and ends with. */
#pragma once

#include "common/safetensors.h"

#include <gst/base/base.h>

/* What has to cross the device's memory and the bus for one buffer, at the least. */
typedef struct {
  gdouble device, upload, download;
} Traffic;

/* The device of GST_DEPTH_BACKEND. */
DkDevice *bench_device (void);

/* replay: runs a pipeline to its end beforehand, then repeats its buffers at no cost. */
G_DECLARE_FINAL_TYPE (BenchReplay, bench_replay, BENCH, REPLAY, GstPushSrc)
void bench_replay_add_traffic (BenchReplay *replay, Traffic *traffic);

/* finish: waits for buffers to be complete, times them, and ends the stream. */
G_DECLARE_FINAL_TYPE (BenchFinish, bench_finish, BENCH, FINISH, GstBaseSink)

typedef struct {
  gdouble median_ms, least_ms, most_ms; /* a buffer, over the rounds */
  gdouble launches;                     /* a buffer */
  guint64 allocations;                  /* after the warm-up */
} Timing;

/* FALSE if the stream ended too early. */
gboolean bench_finish_get (BenchFinish *finish, Timing *timing, Traffic *traffic);
