/* A rig is a list of calibrated cameras. */
#pragma once

#include "camera.h"

G_BEGIN_DECLS

/* This says where a file's pixels count from, for a format that leaves it open. */
typedef enum {
  GST_DEPTH_PIXEL_ORIGIN_AUTO,
  GST_DEPTH_PIXEL_ORIGIN_TOP_LEFT,
  GST_DEPTH_PIXEL_ORIGIN_BOTTOM_LEFT,
} GstDepthPixelOrigin;

/* A caveat says what a calibration file leaves open, and what was assumed. */
typedef enum {
  GST_DEPTH_CAVEAT_RECTIFIED, /* whether the pictures are raw or rectified */
  GST_DEPTH_CAVEAT_UNIT,      /* whether lengths are in metres */
  GST_DEPTH_CAVEAT_OTHER,
  GST_DEPTH_N_CAVEATS,
} GstDepthCaveat;

/* A rig is immutable once it is shared, and reference-counted. */
typedef struct {
  gchar *json;                         /* the cameras as the text of a rig file */
  gchar *caveats[GST_DEPTH_N_CAVEATS]; /* each is null if there is none */
  /* Variants follow the cameras. They are the same cameras with other pictures, such as rectified
   * ones, and are found only by name. */
  guint n_cameras, n_variants;
  GstDepthCamera cameras[];
} GstDepthRig;

GstDepthRig *gst_depth_rig_new (const GstDepthCamera *cameras, guint n_cameras);
GstDepthRig *gst_depth_rig_new_with_variants (const GstDepthCamera *cameras, guint n_cameras,
                                              guint n_variants);
/* Replaces *@rig with a rig of these cameras, or with null if there are none. If it already has
 * exactly these cameras, it is kept. */
void gst_depth_rig_update (GstDepthRig **rig, const GstDepthCamera *cameras, guint n_cameras);
GstDepthRig *gst_depth_rig_ref (GstDepthRig *rig);
void gst_depth_rig_unref (GstDepthRig *rig);
/* Finds a camera or a variant by its name, or else a camera by its index. */
const GstDepthCamera *gst_depth_rig_find (const GstDepthRig *rig, const gchar *which,
                                          GError **error);

/* Returns the text of a rig file, with @line_break between the cameras. */
gchar *gst_depth_rig_format (const GstDepthCamera *cameras, guint n_cameras,
                             const gchar *line_break);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstDepthRig, gst_depth_rig_unref)

G_END_DECLS
