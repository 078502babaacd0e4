/* Finds out whether pictures reach a pad in another orientation than their calibration describes.
 *
 * A phone stores its video as the sensor lies, and tags how to turn it for display. OpenCV and
 * FFmpeg apply that tag, so calibrations describe the turned picture. GStreamer only passes the tag
 * on. */
#pragma once

#include "camera.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Returns what the stream's tag says is still to be done for display. That is nothing if an element
 * upstream already turns the video. */
GstVideoOrientationMethod gst_depth_orientation_pending (GstPad *sink_pad);
/* Fails if the video was turned or mirrored after a calibration was put in its caps. */
gboolean gst_depth_orientation_check_carried (GstPad *sink_pad, GError **error);
/* Sets an error that says how to deal with a @pending orientation, and returns FALSE. */
gboolean gst_depth_orientation_refuse (GstVideoOrientationMethod pending, GError **error);

/* Returns the number of clockwise quarter turns, or -1 for an orientation that mirrors. */
gint gst_depth_orientation_quarter_turns (GstVideoOrientationMethod orientation);
/* Changes the @camera of a displayed picture into that of the stored one, which is shown after so
 * many clockwise @quarter_turns. */
void gst_depth_camera_turn_back (GstDepthCamera *camera, guint quarter_turns);

G_END_DECLS
