/* An output port is what the runtime keeps for a source pad: its caps and form, its pools, and any
 * allocator that an application has offered. It belongs to the streaming thread. */
#pragma once

#include "common/memory/appallocator.h"
#include "devicecontext.h"
#include "form.h"

G_BEGIN_DECLS

typedef struct {
  GstPad *pad;
  GstDepthDeviceContext *context;

  GstCaps *caps; /* null until they are negotiated */
  GstDepthForm form;
  GstVideoInfo video;
  gboolean has_reported_refusal;
  gboolean is_discont; /* The next buffer gets that flag. */

  GstDepthAllocator *resident, *pinned;
  GstBufferPool *cuda_pool;
  GstDepthAppAllocator *app_allocator; /* or null; only for the resident form */
} GstDepthOutputPort;

/* Narrows @possible, which it takes, to the one structure whose form suits what is downstream. */
GstCaps *gst_depth_output_port_choose_form (GstDepthOutputPort *port, GstCaps *possible);
/* Posts an error that downstream takes nothing of @offer, unless that is only because it is
 * stopping, or the error has been posted. */
void gst_depth_output_port_report_refusal (GstDepthOutputPort *port, GstCaps *offer);
/* Returns FALSE for video caps that can't be read. */
gboolean gst_depth_output_port_set_caps (GstDepthOutputPort *port, GstCaps *caps);
/* Does both with what downstream takes of @offer. The caller then sends the port's caps on. */
GstFlowReturn gst_depth_output_port_negotiate (GstDepthOutputPort *port, GstCaps *offer);
/* Returns whether the port has no caps, or downstream has asked for new ones, which it clears. */
gboolean gst_depth_output_port_check_reconfigure (GstDepthOutputPort *port);

/* Returns a buffer of GStreamer's CUDA memory that suits the caps, or null. */
GstBuffer *gst_depth_output_port_acquire_cuda_buffer (GstDepthOutputPort *port);
/* Forgets the caps, and lets go of all memory. */
void gst_depth_output_port_clear (GstDepthOutputPort *port);

G_END_DECLS
