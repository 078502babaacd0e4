/* Multi-camera motion fusion: turns the pictures of several cameras into a voxel grid of motion. */
#pragma once

#include "kernels/motion/backproject/backproject.h"
#include "kernels/motion/consensus/consensus.h"
#include "kernels/motion/detect/sparse.h"

DK_BEGIN_DECLS

/* The state that is kept for each camera from frame to frame. */
typedef struct {
  DkDetector detector;
  DkRayTable rays;
} DkMotionCamera;

typedef struct {
  DkBackproject backproject;
  DkConsensus consensus;
  DkScratch last_grid;
  bool has_last_grid; /* clear it to forget that grid */
} DkMotionVoxel;

typedef enum {
  DK_FUSE_CONSENSUS,
  DK_FUSE_SUM,
  DK_FUSE_COVERAGE,
} DkFuseMode;

typedef struct {
  DkView *views; /* with an element for every camera */
  uint32_t n_views;
  DkDetectParams detect;
  DkFuseMode mode;
  double attenuation;
  int min_cameras;
  bool associate;
  double decay; /* the share of the last grid that is kept */
  DkGrid grid;
  float *values;
  DkCounters counters;
  uint32_t n_counters;
} DkMotionVoxelParams;

/* For each set of pictures, call this, then motion_add() for each camera that has a picture, and
 * then motion_fuse(). That way one camera is processed while the next one's picture is still being
 * uploaded. @counter is the index of a camera's first counter. */
static inline void
dk_motion_begin (DkStream *stream, DkMotionVoxelParams *params)
{
  params->n_views = 0;
  dk_fill (stream, params->counters.device, 0, params->n_counters * sizeof (uint32_t));
}

DK_OPERATOR (motion_add, DkMotionVoxelParams *params, DkMotionCamera *kept, const DkCamera *camera,
             const DkImage *picture, uint32_t counter);
/* This replaces motion_add() for a camera whose detector ran elsewhere. */
DK_OPERATOR (motion_add_sparse, DkMotionVoxelParams *params, DkMotionCamera *kept,
             const DkCamera *camera, const DkSparse *sparse, uint32_t counter);
DK_OPERATOR (motion_fuse, DkMotionVoxel *state, const DkMotionVoxelParams *params);

static inline void
dk_motion_camera_clear (DkMotionCamera *camera)
{
  dk_detector_clear (&camera->detector);
  dk_ray_table_clear (&camera->rays);
}

static inline void
dk_motion_voxel_clear (DkMotionVoxel *state)
{
  dk_backproject_clear (&state->backproject);
  dk_consensus_clear (&state->consensus);
  dk_scratch_clear (&state->last_grid);
  state->has_last_grid = false;
}

DK_END_DECLS
