/* A rig is a list of calibrated cameras. */
#pragma once

#include "camera.h"

G_BEGIN_DECLS

/* A rig is immutable and reference-counted. */
typedef struct {
  gchar *json; /* the cameras as the text of a rig file */
  guint n_cameras;
  GstDepthCamera cameras[];
} GstDepthRig;

GstDepthRig *gst_depth_rig_new (const GstDepthCamera *cameras, guint n_cameras);
/* Replaces *@rig with a rig of these cameras, or with null if there are none. If it already has
 * exactly these cameras, it is kept. */
void gst_depth_rig_update (GstDepthRig **rig, const GstDepthCamera *cameras, guint n_cameras);
GstDepthRig *gst_depth_rig_ref (GstDepthRig *rig);
void gst_depth_rig_unref (GstDepthRig *rig);
/* Finds a camera by its name, or else by its index. */
const GstDepthCamera *gst_depth_rig_find (const GstDepthRig *rig, const gchar *which,
                                          GError **error);

/* Returns the text of a rig file, with @line_break between the cameras. */
gchar *gst_depth_rig_format (const GstDepthCamera *cameras, guint n_cameras,
                             const gchar *line_break);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthRig, gst_depth_rig_unref)

G_END_DECLS
