/* The base class of an element with one input and one output. A subclass is a table of properties,
 * its caps, and a process function. All of its methods are called with the properties applied. */
#pragma once

#include "common/runtime/job.h"

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

typedef struct {
  GstBaseTransform parent;
  GstDepthEngine engine;
  GstDepthInputPort port;
  gboolean unsettled;
} GstDepthTransform;

typedef struct {
  GstBaseTransformClass parent;

  /* Optional. Checks the properties: at the start, and after any has changed. */
  gboolean (*configure) (GstDepthTransform *self, GError **error);
  /* Optional. Narrows one structure of the source pad's template to what an @input would give,
   * or returns FALSE to leave it out. The frame rate is taken care of. */
  gboolean (*output_caps) (GstDepthTransform *self, const GstStructure *input,
                           GstStructure *output);
  /* Optional. Picks values where downstream left a choice. */
  void (*fixate) (GstDepthTransform *self, GstStructure *output);
  gboolean (*process) (GstDepthTransform *self, GstDepthJob *job, GstBuffer *input, GError **error);
  /* Optional. Adds to the statistics from a finished frame that has notes. On any thread. */
  void (*report) (const GstStructure *notes, const guint32 *counts, GstStructure *stats);
  /* Optional. Forgets the past, after a seek. */
  void (*flush) (GstDepthTransform *self);
  /* Frees what the subclass keeps between frames. */
  void (*stop) (GstDepthTransform *self);
} GstDepthTransformClass;

#define GST_TYPE_DEPTH_TRANSFORM (gst_depth_transform_get_type ())
GType gst_depth_transform_get_type (void);

/* An output_caps method that gives the output all of the input's fields. */
gboolean gst_depth_transform_keep_fields (GstDepthTransform *self, const GstStructure *input,
                                          GstStructure *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthTransform, gst_object_unref)

G_END_DECLS
