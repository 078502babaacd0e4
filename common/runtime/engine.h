/* What every element needs, whatever its GStreamer base class: a device, streams and pools, frames
 * in flight, and statistics. A base class embeds an engine and calls it from its own virtual
 * methods.
 *
 * Unless a function says otherwise it is for the streaming thread, or for when that isn't running.
 */
#pragma once

#include "common/camera/calibration.h"
#include "common/frame/counts.h"
#include "common/frame/kinds.h"
#include "common/util/error.h"

#include <gst/depth/pool.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_DEPTH_FRAMES_IN_FLIGHT 3

#define GST_DEPTH_VIDEO_CAPS(formats) \
  GST_VIDEO_CAPS_MAKE (formats)       \
  "; " GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_DEPTH_CAPS_FEATURE_DEVICE, formats)
#define GST_DEPTH_FLOAT_FIELDS                                                                  \
  ", format = (string) F32LE, width = " GST_VIDEO_SIZE_RANGE ", height = " GST_VIDEO_SIZE_RANGE \
  ", framerate = " GST_VIDEO_FPS_RANGE
#define GST_DEPTH_DEPTH_CAPS                                                                \
  GST_DEPTH_VIDEO_CAPS ("{ GRAY16_LE, GRAY16_BE }")                                         \
  "; video/x-depth" GST_DEPTH_FLOAT_FIELDS "; video/x-depth(" GST_DEPTH_CAPS_FEATURE_DEVICE \
  ")" GST_DEPTH_FLOAT_FIELDS
#define GST_DEPTH_COLOR_FORMATS                                                                \
  "{ RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, NV12, NV21, I420, YV12, Y42B, " \
  "Y444, YUY2, UYVY, GRAY8 }"
#define GST_DEPTH_COLOR_CAPS \
  GST_DEPTH_VIDEO_CAPS (GST_DEPTH_COLOR_FORMATS) GST_DEPTH_OR_CUDA_CAPS (GST_DEPTH_COLOR_FORMATS)
#define GST_DEPTH_CAPS_FEATURE_CUDA "memory:CUDAMemory"
#if HAVE_GST_CUDA
#define GST_DEPTH_OR_CUDA_CAPS(formats) \
  "; " GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_DEPTH_CAPS_FEATURE_CUDA, formats)
#else
#define GST_DEPTH_OR_CUDA_CAPS(formats) ""
#endif

typedef enum {
  GST_DEPTH_BACKEND_AUTO,
  GST_DEPTH_BACKEND_CUDA,
  GST_DEPTH_BACKEND_CPU,
} GstDepthBackend;

typedef enum {
  GST_DEPTH_FORM_PLAIN,
  GST_DEPTH_FORM_RESIDENT,
  GST_DEPTH_FORM_CUDA_MEMORY,
} GstDepthForm;

/* A frame in flight. */
typedef struct {
  gboolean pending;
  DkFence *started, *computed, *finished; /* started only if it is timed */
  GstClockTime host_time, pts;
  guint32 *counts;      /* pinned */
  GstDepthCounts *lent; /* those, to a resident frame; or NULL */
  guint n_named;
  const gchar *counter_names[GST_DEPTH_MAX_NAMED_COUNTERS];
  GstStructure *notes; /* what the host knows of it, or NULL */
} GstDepthFlight;

typedef struct GstDepthEngine GstDepthEngine;
typedef struct GstDepthJob GstDepthJob;

struct GstDepthEngine {
  /* Set when the element is made. */
  GstElement *element;
  gboolean host_only;
  /* Turns a finished frame's notes and counters into fields of @stats. On any thread. */
  void (*report) (GstElement *element, const GstStructure *notes, const guint32 *counts,
                  GstStructure *stats);

  /* Properties. */
  GstDepthBackend backend;
  gint device_id;
  gboolean post_messages;

  DkDevice *device;
  GstDepthBackend opened_backend;
  gint opened_device_id;
  DkStream compute, upload, download;
  GstDepthAllocator *resident, *plain;
  GstDepthJob *job;

  GstCaps *output_caps;
  GstDepthForm output_form;
  GstVideoInfo output_video;
  GstBufferPool *cuda_pool;
  GstDepthPool *app_pool; /* for resident frames, if the application has one */

  /* Guards the following, and changes of the device, for other threads. */
  GMutex lock;
  GstObject *cuda_context;
  GstDepthFlight flights[GST_DEPTH_FRAMES_IN_FLIGHT];
  guint64 n_begun;
  GstStructure *stats;
  gchar *first_drop;
  gboolean warned_of_drops;
};

/* Adds backend, cuda-device-id, post-messages and stats, for an engine at @offset. */
void gst_depth_engine_class_init (gpointer klass, gsize offset);
/* Sets an element's metadata and pad templates. Either caps may be NULL. */
void gst_depth_element_class_describe (gpointer klass, const gchar *name,
                                       const gchar *classification, const gchar *description,
                                       const gchar *sink_caps, const gchar *src_caps);
/* A template for other pads than those. A name with % in it is for request pads. */
void gst_depth_element_class_add_pad (gpointer klass, const gchar *name, const gchar *caps,
                                      GType pad_type);

void gst_depth_engine_init (GstDepthEngine *engine, gpointer element);
void gst_depth_engine_finalize (GstDepthEngine *engine);

/* Before the first frame, moves to the context of CUDA memory in @buffer. */
gboolean gst_depth_engine_adopt_context (GstDepthEngine *engine, GstBuffer *buffer, GError **error);

/* GstElementClass.change_state for a base class, which has @configure check its properties before
 * anything flows, and @stop free its memory. */
GstStateChangeReturn gst_depth_engine_change_state (
    GstDepthEngine *engine, GstStateChange transition, gpointer parent_class,
    gboolean (*configure) (gpointer element, GError **error), void (*stop) (gpointer element));

typedef struct GstDepthUpload GstDepthUpload;

/* What is kept for a sink pad. Zeroed to begin with. */
typedef struct {
  GstCaps *caps;
  GstVideoInfo video;
  GstDepthAllocator *offered; /* under the engine's lock */
  GstDepthAllocator *bounce, *uploaded;
  guint n_planes_uploaded; /* of a picture, since the last early upload */
  GstDepthUpload *early;   /* or NULL */
} GstDepthInputPort;

gboolean gst_depth_input_port_set_caps (GstDepthInputPort *port, GstCaps *caps);
gboolean gst_depth_input_port_check_caps (const GstDepthInputPort *port, GError **error);
void gst_depth_input_port_drop_early (GstDepthInputPort *port);
void gst_depth_input_port_clear (GstDepthInputPort *port, GstDepthEngine *engine);

/* Answers a context query, or on a sink pad an allocation query. On any thread. */
gboolean gst_depth_engine_query (GstDepthEngine *engine, GstDepthInputPort *port, GstQuery *query);
/* Narrows @possible, which it takes, to the one structure whose form suits what is downstream. */
GstCaps *gst_depth_engine_choose_form (GstDepthEngine *engine, GstPad *src_pad, GstCaps *possible);
gboolean gst_depth_engine_set_output_caps (GstDepthEngine *engine, GstCaps *caps);
/* Both of those, for a base class with no negotiation of its own. The caller sends @caps on. */
GstFlowReturn gst_depth_engine_negotiate (GstDepthEngine *engine, GstPad *src_pad, GstCaps *offer,
                                          GstCaps **caps);

/* As gst_video_info_from_caps(), and for video/x-depth too. */
gboolean gst_depth_video_info_from_caps (GstVideoInfo *video, const GstCaps *caps);

/* Picks the size of @video nearest to a preferred one, keeping its shape if one side is given. */
void gst_depth_fixate_size (GstStructure *video, gint preferred_width, gint preferred_height,
                            gint *width, gint *height);

G_END_DECLS
