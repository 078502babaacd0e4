/* Defines the kinds of frame: their media types, and what makes a frame of each kind valid. A new
 * kind is a value of GstDepthFrameKind and a row of the table in kinds.c. */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

#define GST_DEPTH_POINTS_TYPE "application/x-point-cloud"
#define GST_DEPTH_GRID_TYPE "application/x-voxel-grid"
#define GST_DEPTH_TENSORS_TYPE "application/x-tensors"

#define GST_DEPTH_BOTH_FORMS(media_type) \
  media_type "; " media_type "(" GST_DEPTH_CAPS_FEATURE_DEVICE ")"
#define GST_DEPTH_POINTS_CAPS GST_DEPTH_BOTH_FORMS (GST_DEPTH_POINTS_TYPE)
#define GST_DEPTH_GRID_CAPS GST_DEPTH_BOTH_FORMS (GST_DEPTH_GRID_TYPE)
#define GST_DEPTH_TENSORS_CAPS GST_DEPTH_BOTH_FORMS (GST_DEPTH_TENSORS_TYPE)

const gchar *gst_depth_frame_kind_media_type (GstDepthFrameKind kind);
/* Returns FALSE if @media_type is not that of a frame. */
gboolean gst_depth_frame_kind_parse (const gchar *media_type, GstDepthFrameKind *kind);
/* Returns the caps of every kind in every form that it has, for a pad template. */
gchar *gst_depth_frame_kinds_caps (void);
/* Gives @caps the media type of @frame, and the fields that go with it. */
void gst_depth_frame_to_caps (const GstDepthFrame *frame, GstStructure *caps);

/* Checks that the frame has the arrays that its kind promises. It doesn't read their data. */
[[nodiscard]] gboolean gst_depth_frame_validate (const GstDepthFrame *frame, GError **error);
/* Also checks the data, for a frame in host memory that came from outside. */
[[nodiscard]] gboolean gst_depth_frame_validate_with_data (const GstDepthFrame *frame,
                                                           GError **error);

G_END_DECLS
