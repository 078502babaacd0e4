/* Points out calibrations that are valid but can hardly be meant. */
#pragma once

#include "camera.h"

G_BEGIN_DECLS

/* Fails for a depth scale that must be steps per metre in place of metres per step. */
gboolean gst_depth_check_depth_scale (gdouble depth_scale_m, GError **error);

/* Each of these returns whether it has posted a warning on the element of @pad. */

/* The principal point is outside the picture, or the focal length isn't in pixels. */
gboolean gst_depth_warn_of_lens (GstPad *pad, const DkLens *lens);
/* A colour camera is at the origin, as one with no pose is, and its depth camera is far from it. */
gboolean gst_depth_warn_of_missing_pose (GstPad *pad, const gdouble world_from_color[16],
                                         const GstDepthCamera *depth_camera);
/* The property depth-scale, which may be NaN, is set for video that holds metres, or is a metre or
 * more. */
gboolean gst_depth_warn_of_scale (GstPad *pad, const GstCaps *caps, gdouble depth_scale_m);

G_END_DECLS
