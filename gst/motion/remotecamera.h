/* What cudamotionvoxel keeps for a camera whose detector runs elsewhere. */
#pragma once

#include "common/camera/calibration.h"
#include "common/frame/motionframe.h"

/* Zeroed to begin with. */
typedef struct {
  GstCaps *picture; /* the size and calibration of its last frame, as video would state them */

  /*< private >*/
  guint width, height;
  GstDepthRig *carried;
  GBytes *mask; /* the last that came, while the frames name it */
  guint32 mask_id;
  gboolean mask_is_applied;
} GstDepthRemoteCamera;

/* Takes note of what a checked @frame in host memory says of its camera. Fails, and keeps what it
 * knew, if that is news and doesn't suit the @calibration. */
gboolean gst_depth_remote_camera_follow (GstDepthRemoteCamera *camera, const GstDepthFrame *frame,
                                         GstDepthCalibration *calibration, GError **error);
/* Until a late receiver gets the mask, it takes the camera to watch everything. */
void gst_depth_remote_camera_apply_mask (GstDepthRemoteCamera *camera, DkStream *stream,
                                         DkDetector *detector);
void gst_depth_remote_camera_clear (GstDepthRemoteCamera *camera);
