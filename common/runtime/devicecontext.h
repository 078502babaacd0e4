/* An element's device context: the device that it computes on, its streams, its frames in flight
 * and its statistics.
 *
 * Unless a function says otherwise, it is for the streaming thread, or for when that isn't running.
 */
#pragma once

#include "inflight.h"

G_BEGIN_DECLS

typedef enum {
  GST_DEPTH_BACKEND_AUTO,
  GST_DEPTH_BACKEND_CUDA,
  GST_DEPTH_BACKEND_CPU,
} GstDepthBackend;

typedef struct {
  GstElement *element;
  gboolean host_only; /* An element that never needs a GPU sets this when it is made. */

  /* These are the fields of properties. */
  GstDepthBackend backend;
  gint device_id;
  gboolean post_messages;

  GMutex lock;             /* guards changes of the next two, for other threads */
  DkDevice *device;        /* null until it is opened */
  GstObject *cuda_context; /* the GstCudaContext of that device, or null */
  GstDepthBackend opened_backend;
  gint opened_device_id;
  gboolean has_moved; /* It has left the context that it opened, until the next start. */

  DkStream compute, upload, download; /* Each is made when it is first used. */
  GstDepthInFlight in_flight;
} GstDepthDeviceContext;

/* Adds backend, cuda-device-id, post-messages and stats, for a context at @offset in the instance.
 */
void gst_depth_device_context_class_init (gpointer klass, gsize offset);
void gst_depth_device_context_init (GstDepthDeviceContext *context, GstElement *element,
                                    GstDepthReportFunc report);
void gst_depth_device_context_finalize (GstDepthDeviceContext *context);

/* Opens the device that the applied properties ask for, unless it is open already. */
gboolean gst_depth_device_context_open (GstDepthDeviceContext *context, GError **error);
/* Before the first frame, moves to another CUDA context. @cuda_context may be null. */
gboolean gst_depth_device_context_move (GstDepthDeviceContext *context, DkDevice *device,
                                        GstObject *cuda_context, GError **error);
/* Waits for all work, and lets go of the streams. The device stays open. */
void gst_depth_device_context_stop (GstDepthDeviceContext *context);
void gst_depth_device_context_close (GstDepthDeviceContext *context);

/* Returns @stream, which is one of the context's three, ready for use. */
DkStream *gst_depth_device_context_stream (GstDepthDeviceContext *context, DkStream *stream);
/* Takes memory from *@pool, which it creates on first use. The caller unrefs the pool. */
GstMemory *gst_depth_device_context_acquire (GstDepthDeviceContext *context,
                                             GstDepthAllocator **pool, DkMemoryKind kind,
                                             gsize size, GError **error);
/* Fails if any of the streams has. */
gboolean gst_depth_device_context_check (const GstDepthDeviceContext *context, GError **error);

/* Any thread may call these two. */
GstStructure *gst_depth_device_context_get_stats (GstDepthDeviceContext *context);
gboolean gst_depth_device_context_answer_query (GstDepthDeviceContext *context, GstQuery *query);

G_END_DECLS
