/* Cameras, and the rig file that holds them. */
#pragma once

#include "kernels/camera.h"

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_DEPTH_MAX_NAME 64
#define GST_DEPTH_MAX_CAMERAS 1000
#define GST_DEPTH_DEFAULT_DEPTH_SCALE_M 0.001

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME];
  DkCamera geometry;
  gdouble depth_scale_m;
} GstDepthCamera;

/* No lens, at the origin. */
void gst_depth_camera_init (GstDepthCamera *camera);
/* Fails for what no real camera could be. */
/* Fails if a float near @coordinate_m may be rounded by more than @tolerance_m. */
gboolean gst_depth_check_precision (const gchar *what, gdouble coordinate_m, gdouble tolerance_m,
                                    GError **error);
gboolean gst_depth_camera_validate (const GstDepthCamera *camera, GError **error);
gboolean gst_depth_camera_equal (const GstDepthCamera *a, const GstDepthCamera *b);
/* From 16 numbers, or the first 12. */
void gst_depth_camera_set_pose (GstDepthCamera *camera, const gdouble *row_major, guint n);

/* Whether one size is the other scaled. A scaled side may have been rounded. */
gboolean gst_depth_same_aspect (guint width, guint height, guint other_width, guint other_height);

/* Immutable, and counted. */
typedef struct {
  gchar *json; /* as a rig file */
  guint n_cameras;
  GstDepthCamera cameras[];
} GstDepthRig;

GstDepthRig *gst_depth_rig_new (const GstDepthCamera *cameras, guint n_cameras);
/* Makes *@rig one of these cameras, or NULL if there are none. It is kept if it already is. */
void gst_depth_rig_update (GstDepthRig **rig, const GstDepthCamera *cameras, guint n_cameras);
GstDepthRig *gst_depth_rig_parse (const gchar *text, gsize length, GError **error);
GstDepthRig *gst_depth_rig_load (const gchar *path, GError **error);
GstDepthRig *gst_depth_rig_ref (GstDepthRig *rig);
void gst_depth_rig_unref (GstDepthRig *rig);
/* By name, or else by index. */
const GstDepthCamera *gst_depth_rig_find (const GstDepthRig *rig, const gchar *which,
                                          GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthRig, gst_depth_rig_unref)

G_END_DECLS
