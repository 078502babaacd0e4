/* Holds the state that cudamotionvoxel keeps for a camera whose detector runs elsewhere. */
#pragma once

#include "common/camera/calibration.h"
#include "common/frame/motionframe.h"

/* The struct starts zeroed. */
typedef struct {
  GstCaps *picture; /* the size and calibration of its last frame, as video would state them */

  /*< private >*/
  guint width, height;
  GstDepthRig *carried;
  GBytes *mask; /* the last mask received, for as long as the frames have its ID */
  guint32 mask_id;
  gboolean mask_is_applied;
} GstDepthRemoteCamera;

/* Records the size, calibration and mask of a checked @frame in host memory. If the size or the
 * calibration has changed and doesn't suit @calibration, it fails and keeps its previous state. */
gboolean gst_depth_remote_camera_follow (GstDepthRemoteCamera *camera, const GstDepthFrame *frame,
                                         GstDepthCalibration *calibration, GError **error);
/* Passes the mask on to @detector. Until a receiver that joined late gets the mask, it assumes that
 * the camera watches its whole picture. */
void gst_depth_remote_camera_apply_mask (GstDepthRemoteCamera *camera, DkStream *stream,
                                         DkDetector *detector);
void gst_depth_remote_camera_clear (GstDepthRemoteCamera *camera);
