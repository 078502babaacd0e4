/* Carries a sensor's pose through a PCD file. It is private to the library.
 *
 * pcl_viewer moves a file's points by its VIEWPOINT, while PCL's algorithms and Open3D take them as
 * they are. Our points lie in the world already, so we write the identity there, on which all tools
 * agree, and put the sensor's pose in a comment. A VIEWPOINT that was read and not applied is
 * written back as it came. */
#pragma once

#include "common/frame/frame.h"

G_BEGIN_DECLS

/* The same seven numbers follow this as follow VIEWPOINT. */
#define GST_DEPTH_PCD_POSE_COMMENT "# SENSOR_POSE"

/* Gives @cloud a sensor with this pose, which may be a VIEWPOINT that @is_unapplied. */
void gst_depth_viewpoint_attach (GstDepthFrame *cloud, const gdouble world_from_sensor[16],
                                 gboolean is_unapplied);
/* Returns whether the sensor's pose is such a VIEWPOINT, and the cloud hasn't been moved since. */
gboolean gst_depth_viewpoint_is_unapplied (const GstDepthCamera *sensor);

/* Changes the origin of a @cloud that is to be moved into the world. Returns the motion that is
 * left for gst_depth_viewpoint_move_points(). */
DkPose gst_depth_viewpoint_move_origin (GstDepthFrame *cloud, const gdouble world_from_sensor[16]);
/* Moves the positions and turns the normals of a @cloud in host memory. */
void gst_depth_viewpoint_move_points (const GstDepthFrame *cloud, const DkPose *motion);

G_END_DECLS
