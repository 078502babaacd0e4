/* Moves an element to the CUDA context of the memory that it is given.
 *
 * Our own memory is valid in every context of its GPU, but a decoder's or an application's is valid
 * only in its own. From any other, an element would have to copy it through the host. */
#pragma once

#include "inputport.h"
#include "outputport.h"

G_BEGIN_DECLS

/* Looks at the @outputs, an array of pointers to ports, and at the @inputs, an array of
 * GstDepthInput. It does nothing after the first frame, or on the CPU. */
gboolean gst_depth_adopt_cuda_context (GstDepthDeviceContext *context, GPtrArray *outputs,
                                       GArray *inputs, GError **error);

G_END_DECLS
