/* Loads a mask, which is an image file that says where a camera's motion is ignored. */
#pragma once

#include "kernels/motion/detect/detect.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* The struct starts zeroed. */
typedef struct {
  const gchar *path; /* a property's field */
  gchar *loaded_path;
  GstSample *image;
  GBytes *bits; /* as they were last applied, or NULL */
  guint applied_width, applied_height, applied_turns;
} GstDepthMask;

/* Reads the file if its name has changed. */
gboolean gst_depth_mask_update (GstDepthMask *mask, GError **error);
/* Brings the detector's mask up to date for @picture. */
gboolean gst_depth_mask_apply (GstDepthMask *mask, DkStream *stream, DkDetector *detector,
                               const DkImage *picture, guint quarter_turns, GError **error);
void gst_depth_mask_clear (GstDepthMask *mask);

/* Calls dk_detector_set_mask() with @bits, which may be null. */
void gst_depth_detector_set_mask (DkStream *stream, DkDetector *detector, GBytes *bits);

G_END_DECLS
