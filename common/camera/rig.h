/* A rig is a list of calibrated cameras. */
#pragma once

#include "camera.h"

G_BEGIN_DECLS

/* Immutable, and counted. */
typedef struct {
  gchar *json; /* as a rig file */
  guint n_cameras;
  GstDepthCamera cameras[];
} GstDepthRig;

GstDepthRig *gst_depth_rig_new (const GstDepthCamera *cameras, guint n_cameras);
/* Makes *@rig one of these cameras, or NULL if there are none. It is kept if it already is. */
void gst_depth_rig_update (GstDepthRig **rig, const GstDepthCamera *cameras, guint n_cameras);
GstDepthRig *gst_depth_rig_ref (GstDepthRig *rig);
void gst_depth_rig_unref (GstDepthRig *rig);
/* By name, or else by index. */
const GstDepthCamera *gst_depth_rig_find (const GstDepthRig *rig, const gchar *which,
                                          GError **error);

/* Returns the text of a rig file, with @line_break between the cameras. */
gchar *gst_depth_rig_format (const GstDepthCamera *cameras, guint n_cameras,
                             const gchar *line_break);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthRig, gst_depth_rig_unref)

G_END_DECLS
