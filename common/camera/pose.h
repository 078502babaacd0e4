/* Rigid motions as row-major 4x4 matrices. An output may be one of the inputs. */
#pragma once

#include "common/util/text.h"

G_BEGIN_DECLS

void gst_depth_pose_init (gdouble pose[16]);
/* The error calls it @what. */
gboolean gst_depth_pose_validate (const gdouble pose[16], const gchar *what, GError **error);

/* From 16 numbers, or the first 12. With none it is the identity. */
void gst_depth_pose_from_numbers (gdouble pose[16], const GstDepthVector *numbers);
/* From a row-major 3x3 @rotation. */
void gst_depth_pose_from_parts (gdouble pose[16], const gdouble rotation[9],
                                const gdouble translation[3]);
/* FALSE if the quaternion isn't of unit length. */
gboolean gst_depth_pose_from_quaternion (gdouble pose[16], const gdouble wxyz[4],
                                         const gdouble translation[3]);
void gst_depth_pose_to_quaternion (const gdouble pose[16], gdouble wxyz[4]);

void gst_depth_pose_multiply (gdouble c_from_a[16], const gdouble c_from_b[16],
                              const gdouble b_from_a[16]);
void gst_depth_pose_invert (gdouble a_from_b[16], const gdouble b_from_a[16]);
/* Makes it give coordinates that count from @origin. */
void gst_depth_pose_rebase (gdouble pose[16], const gdouble origin[3]);

/* An origin from which float32 reaches the surroundings of @place; 0 where that will do. */
void gst_depth_origin_near (const gdouble place[3], gdouble origin[3]);

G_END_DECLS
