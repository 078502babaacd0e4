/* Reads the camera profile of EasyWand and Argus, which holds the lens distortion that a DLT table
 * lacks. */
#pragma once

#include "importer.h"

G_BEGIN_DECLS

/* Looks for the profile beside the import's DLT table, and completes the cameras from it. Their
 * rows must still count as the table's do. If there is no profile, it adds a caveat. */
gboolean gst_depth_import_dlt_profile (GstDepthImport *import, GError **error);

G_END_DECLS
