/* Carries a camera's calibration along a video stream, in its caps and on its buffers. */
#pragma once

#include "camera.h"

G_BEGIN_DECLS

/* This string field of video caps holds a rig file with the stream's one camera. */
#define GST_DEPTH_CAPS_FIELD_CALIBRATION "depth-calibration"

/* This double field of video caps gives the metres per step, for a stream with no calibration. */
#define GST_DEPTH_CAPS_FIELD_SCALE "depth-scale"

/* These integer fields of video caps give the decimation factor, and the size before decimation. */
#define GST_DEPTH_CAPS_FIELD_DECIMATION "depth-decimation"
#define GST_DEPTH_CAPS_FIELD_FULL_WIDTH "depth-full-width"
#define GST_DEPTH_CAPS_FIELD_FULL_HEIGHT "depth-full-height"

typedef struct {
  gint factor, width, height;
} GstDepthDecimation;

/* Reads those fields. The factor is 1 if they are absent, or no longer match the video's size. */
GstDepthDecimation gst_depth_decimation_from_caps (const GstStructure *video);

/* Sets the size and the calibration of @camera in @video. @announced is the camera that the caps
 * last had, and is updated. If only the pose differs, the caps keep the announced one, since a
 * changing pose travels on the buffers. */
void gst_depth_camera_to_caps (const GstDepthCamera *camera, GstDepthCamera *announced,
                               GstStructure *video);
/* Returns whether @camera differs from @announced in more than its pose, and so needs new caps. */
gboolean gst_depth_camera_is_news (const GstDepthCamera *camera, const GstDepthCamera *announced);

/* Attaches a pose to a @buffer whose pose is not the one in its caps. If the buffer already has a
 * pose, that stays. */
void gst_depth_buffer_add_pose (GstBuffer *buffer, const gdouble world_from_camera[16]);
/* Returns null if no pose is attached to the buffer. */
const gdouble *gst_depth_buffer_get_pose (GstBuffer *buffer);

G_END_DECLS
