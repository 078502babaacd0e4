/* Reads calibrations from text: our own rig file, and the files of other tools. */
#pragma once

#include "common/camera/rig.h"

G_BEGIN_DECLS

/* Parses a rig file, and accepts no other format. */
GstDepthRig *gst_depth_rig_parse (const gchar *text, gsize length, GError **error);
/* Parses any kind of calibration, which it recognises by content. @path is used to find the second
 * file of a format that has two. */
GstDepthRig *gst_depth_rig_import (const gchar *text, gsize length, const gchar *path,
                                   GError **error);
GstDepthRig *gst_depth_rig_load (const gchar *path, GError **error);

G_END_DECLS
