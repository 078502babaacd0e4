/* Reads calibrations from text: our own rig file, and the files of other tools. */
#pragma once

#include "common/camera/rig.h"

G_BEGIN_DECLS

/* Parses a rig file, and accepts no other format. */
GstDepthRig *gst_depth_rig_parse (const gchar *text, gsize length, GError **error);
/* Loads any kind of calibration, which it recognises by content. */
GstDepthRig *gst_depth_rig_load (const gchar *path, GError **error);
/* Does the same. A DLT table doesn't say where its pixels count from, which @pixel_origin can. */
GstDepthRig *gst_depth_rig_load_full (const gchar *path, GstDepthPixelOrigin pixel_origin,
                                      GError **error);

G_END_DECLS
