/* Computes where depthtestsrc's targets are at each moment, and where its built-in cameras
 * stand. */
#pragma once

#include "common/camera/rig.h"
#include "common/util/text.h"
#include "kernels/render/scene.h"

typedef struct {
  DkSceneKind kind;
  gint n_targets, seed;
  gdouble target_radius_m;
  GstDepthVector range;
} GstDepthTestScene;

DkScene gst_depth_test_scene_at (const GstDepthTestScene *scene, GstClockTime time);

/* Returns the cameras "cam0", "cam1" and so on, which stand round the range and look at its
 * middle. */
GstDepthRig *gst_depth_test_scene_ring (const GstDepthTestScene *scene, guint n_cameras,
                                        guint width, guint height);
