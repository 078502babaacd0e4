/* Works with rigid transforms, as row-major 4x4 matrices. An output may be one of the inputs. */
#pragma once

#include "common/util/text.h"

G_BEGIN_DECLS

void gst_depth_pose_init (gdouble pose[16]);
/* Checks that @pose is rigid. The error refers to it as @what. */
gboolean gst_depth_pose_validate (const gdouble pose[16], const gchar *what, GError **error);

/* Makes a pose from 16 numbers, or from the first 12. With none, it makes the identity. */
void gst_depth_pose_from_numbers (gdouble pose[16], const GstDepthVector *numbers);
/* Makes a pose from a row-major 3x3 @rotation and a @translation. */
void gst_depth_pose_from_parts (gdouble pose[16], const gdouble rotation[9],
                                const gdouble translation[3]);
/* Returns FALSE if the quaternion isn't of unit length. */
gboolean gst_depth_pose_from_quaternion (gdouble pose[16], const gdouble wxyz[4],
                                         const gdouble translation[3]);
/* @rotation is the axis times the angle in radians, as OpenCV's Rodrigues() takes it. */
void gst_depth_pose_from_rotation_vector (gdouble pose[16], const gdouble rotation[3],
                                          const gdouble translation[3]);
void gst_depth_pose_to_quaternion (const gdouble pose[16], gdouble wxyz[4]);

void gst_depth_pose_multiply (gdouble c_from_a[16], const gdouble c_from_b[16],
                              const gdouble b_from_a[16]);
void gst_depth_pose_invert (gdouble a_from_b[16], const gdouble b_from_a[16]);
/* Changes @pose so that the coordinates it gives are relative to @origin. */
void gst_depth_pose_rebase (gdouble pose[16], const gdouble origin[3]);

/* Picks an @origin relative to which float32 is accurate around @place. Along each axis it is 0 if
 * that is near enough. */
void gst_depth_origin_near (const gdouble place[3], gdouble origin[3]);

G_END_DECLS
