/* An analytic test scene, drawn as depth or as a picture. The world's z axis points up. */
#pragma once

#include "kernels/camera/rays.h"
#include "kernels/core/image.h"

DK_BEGIN_DECLS

constexpr int DK_SCENE_MAX_TARGETS = 64;

typedef enum {
  DK_SCENE_ROOM, /* the inside of -3 < x, y < 3, 0 < z < 3, with furniture */
  DK_SCENE_SKY,  /* nothing but a backdrop */
} DkSceneKind;

typedef struct {
  DkSceneKind kind;
  DkVec3 targets[DK_SCENE_MAX_TARGETS]; /* centres of balls */
  uint32_t n_targets;
  float target_radius_m;
} DkScene;

typedef struct {
  const DkScene *scene;
  const DkCamera *camera;
  DkImage image;        /* 16 bits: depth; 8 bits: a grey or an RGBA picture */
  double depth_scale_m; /* of depth */
  double noise;         /* the standard deviation, in the image's steps */
  uint32_t noise_seed;
} DkSceneParams;

DK_OPERATOR (draw_scene, DkRayTable *rays, const DkSceneParams *params);

DK_END_DECLS
