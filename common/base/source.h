/* The base class of an element that makes frames at a steady rate, live or not. All of its methods
 * are called with the properties applied. */
#pragma once

#include "common/runtime/driver.h"

#include <gst/base/gstpushsrc.h>

G_BEGIN_DECLS

typedef struct {
  GstPushSrc parent;
  GstDepthDriver driver;

  /*< private >*/
  gboolean is_live;
  gint fps_n, fps_d;      /* under the object lock */
  GstClockTime next_time; /* of the next frame, which tells its number at any rate */
  guint64 index;          /* of the frame that is being made */
  gboolean needs_caps;    /* The properties have changed since the last negotiation. */
  GQueue outputs;         /* buffers that the parent has yet to ask for */
} GstDepthSource;

typedef struct {
  GstPushSrcClass parent;

  /* Checks the properties: at the start, and after any has changed. */
  gboolean (*configure) (GstDepthSource *self, GError **error);
  /* Returns the part of the template that the properties allow. */
  GstCaps *(*output_caps) (GstDepthSource *self);
  /* Picks values in the one structure of @caps, and adds its own, after each configure. */
  gboolean (*fixate) (GstDepthSource *self, GstCaps *caps, GError **error);
  /* Its outputs on the pad "src" are pushed when it returns, so it makes only a few at a time. */
  gboolean (*process) (GstDepthSource *self, GstDepthJob *job, guint64 index, GstClockTime pts,
                       GError **error);
  /* Frees what the subclass keeps between frames. */
  void (*stop) (GstDepthSource *self);
} GstDepthSourceClass;

#define GST_TYPE_DEPTH_SOURCE (gst_depth_source_get_type ())
GType gst_depth_source_get_type (void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthSource, gst_object_unref)

G_END_DECLS
