/* What the operators that fuse cameras are given for each. */
#pragma once

#include "detect.h"
#include "rays.h"

typedef struct {
  const DkCamera *camera;
  DkRays rays;
  DkMotion motion;
} DkView;
