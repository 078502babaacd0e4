/* What the operators that fuse cameras are given for each. */
#pragma once

#include "kernels/camera/rays.h"
#include "kernels/motion/detect/detect.h"

enum {
  DK_CAMERA_CHANGED,   /* pixels */
  DK_CAMERA_IN_VIEW,   /* things found that it could have seen */
  DK_CAMERA_CONFIRMED, /* those that it did see */
  DK_CAMERA_ERROR,     /* how far from there it saw them, summed, in sixteenths of a pixel */
  DK_CAMERA_COUNTERS
};

typedef struct {
  const DkCamera *camera;
  DkRays rays;
  DkMotion motion;
  uint32_t counter; /* the first of its DK_CAMERA_COUNTERS */
} DkView;
