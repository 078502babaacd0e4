/* Calibrations as text: our own rig file, and the files of other tools. */
#pragma once

#include "common/camera/rig.h"

G_BEGIN_DECLS

/* Only a rig file. */
GstDepthRig *gst_depth_rig_parse (const gchar *text, gsize length, GError **error);
/* Any kind of calibration, found by its content. @path is for files that come in pairs. */
GstDepthRig *gst_depth_rig_import (const gchar *text, gsize length, const gchar *path,
                                   GError **error);
GstDepthRig *gst_depth_rig_load (const gchar *path, GError **error);

G_END_DECLS
