/* A camera as a calibration describes it: its name, lens, pose and depth scale. */
#pragma once

#include "kernels/camera/camera.h"
#include "pose.h"

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_DEPTH_MAX_NAME 64
#define GST_DEPTH_MAX_CAMERAS 1000
#define GST_DEPTH_MAX_SIDE 65535 /* pixels */
#define GST_DEPTH_DEFAULT_DEPTH_SCALE_M 0.001

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME];
  DkCamera geometry;
  gdouble depth_scale_m;
  guint32 source; /* a digest of the entry of a file that it was made from, or 0 */

  /* Until it is fitted to a picture, it may have no size, or one of these. */
  gdouble fov_deg; /* across the width; cx and cy then count from the middle */
  guint crop[4];   /* x, y, width and height of what pictures of that shape show */
} GstDepthCamera;

/* No lens, at the origin. */
void gst_depth_camera_init (GstDepthCamera *camera);
/* A lidar or a scanner has none, and is only a point of view. */
gboolean gst_depth_camera_has_lens (const GstDepthCamera *camera);
/* Fails for what no real camera could be. */
gboolean gst_depth_camera_validate (const GstDepthCamera *camera, GError **error);
/* That for its depth scale alone. */
gboolean gst_depth_scale_validate (gdouble depth_scale_m, GError **error);
/* Makes a file's camera that of pictures of this size. */
gboolean gst_depth_camera_fit (GstDepthCamera *camera, guint width, guint height, GError **error);
/* The same, for intrinsics that are already in such pixels. */
void gst_depth_camera_set_size (GstDepthCamera *camera, guint width, guint height);
gboolean gst_depth_camera_equal (const GstDepthCamera *a, const GstDepthCamera *b);
/* From 16 numbers, or the first 12. */
void gst_depth_camera_set_pose (GstDepthCamera *camera, const gdouble *row_major, guint n);

/* Whether one size is the other scaled. A scaled side may have been rounded. */
gboolean gst_depth_same_aspect (guint width, guint height, guint other_width, guint other_height);

G_END_DECLS
