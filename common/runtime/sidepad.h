/* A side pad is a source pad beside "src". GStreamer's base classes know only the one, so the
 * stream's events are repeated here for the others. */
#pragma once

#include "outputport.h"

G_BEGIN_DECLS

/* Adds a pad of that @template to the element, and returns its port. The port lasts as long as the
 * pad, which follows the flushes, gaps and end of the @main port's pad. */
GstDepthOutputPort *gst_depth_side_pad_add (GstDepthOutputPort *main, const gchar *template,
                                            const gchar *name);
/* Gives the port what downstream takes of @offer, and sends those caps. An element calls this when
 * gst_depth_output_port_check_reconfigure() says so, or its offer changes. */
GstFlowReturn gst_depth_side_pad_negotiate (GstDepthOutputPort *port, GstCaps *offer);
/* Takes @buffer. The pad first sends @segment, unless that is the one that it sent last. */
GstFlowReturn gst_depth_side_pad_push (GstDepthOutputPort *port, const GstSegment *segment,
                                       GstBuffer *buffer);

G_END_DECLS
