/* An input port is what the runtime keeps for a sink pad: its caps, whether its time has jumped,
 * and the pools that bring its buffers to the device. It belongs to the streaming thread. */
#pragma once

#include "common/frame/kinds.h"
#include "continuity.h"
#include "devicecontext.h"
#include "form.h"

G_BEGIN_DECLS

/* A piece says where some rows of bytes lie in a buffer, and where they go in an upload. */
typedef struct {
  gsize from, from_stride, to, to_stride, row_bytes, rows;
} GstDepthPiece;

/* This is a picture that was sent to the device before its job began. */
typedef struct {
  GstBuffer *buffer; /* null if there is none */
  GstDepthPiece planes[GST_VIDEO_MAX_PLANES];
  guint n_planes;
  GstMemory *memory;
} GstDepthEarlyUpload;

typedef struct {
  GstPad *pad; /* set when the port is made; the rest starts zeroed */
  GstCaps *caps;
  GstVideoInfo video;
  GstDepthContinuity continuity;
  gboolean has_read; /* a picture with these caps */
  GstCaps *refused;  /* the last caps that got an error; only for upstream's thread */

  GstDepthAllocator *offered; /* to upstream; under the pad's object lock */
  GstDepthAllocator *bounce, *uploaded;
  guint n_planes_uploaded; /* of a picture, since the last early upload */
  GstDepthEarlyUpload early;
} GstDepthInputPort;

/* This is a buffer on its way from a port into a job. */
typedef struct {
  GstDepthInputPort *port;
  GstBuffer *buffer;
} GstDepthInput;

/* Returns whether the pad takes @event, which may be of any type. If it brings caps of the wrong
 * kind, this posts an error that says so. It is for the thread that sends the event. */
gboolean gst_depth_input_port_admits (GstDepthInputPort *port, GstEvent *event);
/* Returns FALSE for video caps that can't be read. */
gboolean gst_depth_input_port_set_caps (GstDepthInputPort *port, GstCaps *caps);
/* Fails if no caps have come. */
gboolean gst_depth_input_port_check_caps (const GstDepthInputPort *port, GError **error);
/* Returns FALSE if the caps are not those of frames. */
gboolean gst_depth_input_port_frame_kind (const GstDepthInputPort *port, GstDepthFrameKind *kind);
/* Checks that @map holds a plain frame that suits the caps, and points @frame into it. */
gboolean gst_depth_input_port_parse (const GstDepthInputPort *port, const GstMapInfo *map,
                                     GstDepthFrame *frame, GError **error);
void gst_depth_input_port_drop_early (GstDepthInputPort *port);
/* Lets go of everything but the pad. */
void gst_depth_input_port_clear (GstDepthInputPort *port);

/* Answers a context, allocation or accept-caps query, on any thread. It returns FALSE for others.
 * Any caps are accepted, since otherwise they would never arrive, and only the source would report
 * it. */
gboolean gst_depth_input_port_answer_query (GstDepthInputPort *port, GstDepthDeviceContext *context,
                                            GstQuery *query);

G_END_DECLS
