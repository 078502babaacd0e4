/* A view: one camera's calibration and detected motion, as the operators that fuse cameras take
 * it. */
#pragma once

#include "kernels/camera/rays.h"
#include "kernels/motion/detect/detect.h"

enum {
  DK_CAMERA_CHANGED,   /* changed pixels */
  DK_CAMERA_IN_VIEW,   /* targets found that the camera could have seen */
  DK_CAMERA_CONFIRMED, /* those that it did see */
  DK_CAMERA_ERROR,     /* their summed reprojection error, in sixteenths of a pixel */
  DK_CAMERA_COUNTERS
};

typedef struct {
  const DkCamera *camera;
  DkRays rays;
  DkMotion motion;
  uint32_t counter; /* the first of its DK_CAMERA_COUNTERS */
} DkView;
