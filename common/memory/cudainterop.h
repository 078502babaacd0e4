/* Wraps every use of gstreamer-cuda-1.0, and so holds every check of its version. Without that
 * library no context is shared, and no memory is CUDA memory. It is private to the library.
 *
 * A "context" here is a GstCudaContext. */
#pragma once

#include "kernels/backend/device.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Asks the element's neighbours, its bins and the application for a context. Any answer arrives
 * through GstElementClass.set_context. */
void gst_depth_cuda_ask_for_context (GstElement *element);
/* Returns a reference to the context in @offer if it is on the GPU @ordinal, or else null. An
 * @ordinal of -1 accepts any GPU. */
GstObject *gst_depth_cuda_take_context (GstContext *offer, gint ordinal);
/* Wraps the device's own context, and offers it to the pipeline. Returns a reference or NULL. */
GstObject *gst_depth_cuda_share_context (GstElement *element, DkDevice *device);
gboolean gst_depth_cuda_answer_query (GstElement *element, GstQuery *query, GstObject *context);
DkDevice *gst_depth_cuda_device (GstObject *context, DkError *error);

/* Returns the context of CUDA memory, with no new reference, or null for any other memory. */
GstObject *gst_depth_cuda_memory_context (GstMemory *memory);
/* Returns whether @memory is CUDA memory in the context of @device. */
gboolean gst_depth_cuda_memory_is_on (GstMemory *memory, DkDevice *device);
/* Maps such memory on the device, and makes @stream wait for the memory's own stream. Returns the
 * memory's layout. */
const GstVideoInfo *gst_depth_cuda_memory_map (GstMemory *memory, GstMapFlags flags,
                                               DkStream *stream, GstMapInfo *map);
/* Returns an active pool of CUDA memory, or null. */
GstBufferPool *gst_depth_cuda_pool_new (GstObject *context, GstCaps *caps, gsize size);

G_END_DECLS
