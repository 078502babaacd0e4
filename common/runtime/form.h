/* The forms in which a buffer can hold a frame or a picture. */
#pragma once

#include "common/frame/video.h"

G_BEGIN_DECLS

typedef enum {
  GST_DEPTH_FORM_PLAIN,       /* in host memory, where any element can read it */
  GST_DEPTH_FORM_RESIDENT,    /* in our memory on the device */
  GST_DEPTH_FORM_CUDA_MEMORY, /* in GStreamer's CUDA memory */
} GstDepthForm;

/* Returns the form of the structure at @index. */
GstDepthForm gst_depth_form_of (const GstCaps *caps, guint index);
/* Returns new caps with the first structure of that @form, or null if there is none. */
GstCaps *gst_depth_caps_first_of_form (const GstCaps *caps, GstDepthForm form);
const gchar *gst_depth_form_name (GstDepthForm form);

G_END_DECLS
