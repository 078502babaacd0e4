/* Keeps cudamotionvoxel's statistics for each camera, which show whose calibration is wrong. */
#pragma once

#include "common/camera/camera.h"
#include "kernels/motion/view.h"

typedef struct {
  guint n_cameras;
  gfloat sums[GST_DEPTH_MAX_CAMERAS][DK_CAMERA_COUNTERS]; /* older frames count for less */
} GstDepthAgreement;

/* Adds a frame's counters, and sets changed-pixels, agreement and reprojection-error in @stats. */
void gst_depth_agreement_report (GstDepthAgreement *agreement, guint n_cameras,
                                 const guint32 *counts, GstStructure *stats);
