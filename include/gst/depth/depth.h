/* gst-depth for applications: frames out of an appsink and into an appsrc, with no copy.
 *
 *   cc app.c $(pkg-config --cflags --libs gstreamer-depth-1.0 gstreamer-app-1.0)
 *
 * No CUDA header is needed. A stream is a cudaStream_t or CUstream of the GPU's primary context,
 * which is the one that the CUDA runtime, PyTorch and TensorRT use. NULL is the default stream.
 * For host memory, streams are ignored. Errors are in GStreamer's own domains. */
#pragma once

#include <gst/depth/loan.h>
#include <gst/depth/pool.h>
#include <gst/depth/tensor.h>
#include <gst/depth/view.h>
