/* What a video stream carries of its camera, in its caps and on its buffers. */
#pragma once

#include "camera.h"

G_BEGIN_DECLS

/* A string in video caps: a rig file with the one camera. */
#define GST_DEPTH_CAPS_FIELD_CALIBRATION "depth-calibration"

/* A double in video caps: metres per step, for a stream with no calibration. */
#define GST_DEPTH_CAPS_FIELD_SCALE "depth-scale"

/* Integers in video caps: by how much a picture of what size was decimated to give this one. */
#define GST_DEPTH_CAPS_FIELD_DECIMATION "depth-decimation"
#define GST_DEPTH_CAPS_FIELD_FULL_WIDTH "depth-full-width"
#define GST_DEPTH_CAPS_FIELD_FULL_HEIGHT "depth-full-height"

typedef struct {
  gint factor, width, height;
} GstDepthDecimation;

/* A factor of 1 if those fields are absent, or no longer true. */
GstDepthDecimation gst_depth_decimation_from_caps (const GstStructure *video);

/* Gives @video the size and the calibration of @camera. A pose that changes goes with the buffers
 * and leaves the caps alone, so they keep that of @announced, which is what they had before. */
void gst_depth_camera_to_caps (const GstDepthCamera *camera, GstDepthCamera *announced,
                               GstStructure *video);
/* Whether that would change them. */
gboolean gst_depth_camera_is_news (const GstDepthCamera *camera, const GstDepthCamera *announced);

/* For a @buffer whose pose is not the one in its caps. A pose that it already has stays. */
void gst_depth_buffer_add_pose (GstBuffer *buffer, const gdouble world_from_camera[16]);
/* NULL if it has none. */
const gdouble *gst_depth_buffer_get_pose (GstBuffer *buffer);

G_END_DECLS
