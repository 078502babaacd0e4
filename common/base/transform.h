/* The base class of an element with one input. A subclass is a table of properties, its caps, and a
 * process function. All of its methods are called with the properties applied, and on the streaming
 * thread unless they say otherwise. */
#pragma once

#include "common/runtime/driver.h"

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

typedef struct {
  GstBaseTransform parent;
  GstDepthDriver driver;
  GstDepthInputPort port;

  /*< private >*/
  GstBuffer *input; /* of the step that is under way */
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
  /* Makes any number of outputs from @input, as job.h describes. */
  gboolean (*process) (GstDepthTransform *self, GstDepthJob *job, GstBuffer *input, GError **error);
  /* Optional. Puts out what the subclass still holds at the end of the stream. */
  gboolean (*drain) (GstDepthTransform *self, GstDepthJob *job, GError **error);
  /* Optional. Adds to the statistics from a finished frame that has notes, on any thread. */
  void (*report) (const GstStructure *notes, const guint32 *counts, GstStructure *stats);
  /* Optional. Forgets earlier frames, because time has jumped. */
  void (*reset) (GstDepthTransform *self);
  /* Optional. Follows reset if the cause is a flush, at which downstream discards its data too. */
  void (*flush) (GstDepthTransform *self);
  /* Frees what the subclass keeps between frames. */
  void (*stop) (GstDepthTransform *self);
} GstDepthTransformClass;

#define GST_TYPE_DEPTH_TRANSFORM (gst_depth_transform_get_type ())
GType gst_depth_transform_get_type (void);

/* This is an output_caps method that gives the output all of the input's fields. */
gboolean gst_depth_transform_keep_fields (GstDepthTransform *self, const GstStructure *input,
                                          GstStructure *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthTransform, gst_object_unref)

G_END_DECLS
