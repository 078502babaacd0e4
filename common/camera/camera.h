/* Describes a calibrated camera: its name, lens, pose and depth scale. */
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
  guint32 source; /* a hash of the file entry that it was made from, or 0 */

  /* Until a camera is fitted to a picture, it may have no size, or have some of these set. */
  gdouble fov_deg;         /* across the width; cx and cy then count from the middle */
  gdouble fov_y_deg;       /* across the height, or 0 for square pixels */
  gboolean cy_from_bottom; /* cy counts upwards from the centre of the bottom row */
  guint crop[4]; /* x, y, width and height of the part shown by pictures of that aspect ratio */
} GstDepthCamera;

/* Makes a camera with no lens, at the origin. */
void gst_depth_camera_init (GstDepthCamera *camera);
/* A lidar or a scanner has no lens, and is only a viewpoint. */
gboolean gst_depth_camera_has_lens (const GstDepthCamera *camera);
/* Fails if the intrinsics, the depth scale or the pose are impossible for a real camera. */
gboolean gst_depth_camera_validate (const GstDepthCamera *camera, GError **error);
/* Checks only a depth scale, in the same way. */
gboolean gst_depth_scale_validate (gdouble depth_scale_m, GError **error);
/* Scales or crops the intrinsics of a camera from a file to suit pictures of this size. */
gboolean gst_depth_camera_fit (GstDepthCamera *camera, guint width, guint height, GError **error);
/* Sets the size without scaling, for intrinsics that are already for pictures of this size. */
void gst_depth_camera_set_size (GstDepthCamera *camera, guint width, guint height);
gboolean gst_depth_camera_equal (const GstDepthCamera *a, const GstDepthCamera *b);
/* Sets the pose from the 16 numbers of its matrix, or from the first 12. */
void gst_depth_camera_set_pose (GstDepthCamera *camera, const gdouble *row_major, guint n);

/* Returns whether two sizes have the same aspect ratio, allowing for a side rounded in scaling. */
gboolean gst_depth_same_aspect (guint width, guint height, guint other_width, guint other_height);

G_END_DECLS
