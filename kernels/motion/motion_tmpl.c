/* Multi-camera motion fusion. It detects motion in each view, calls the chosen way of fusing them,
 * and adds the decayed last grid. */
#include "kernels/backend/backend.h"
#include "motion.h"

/* A decaying value is cut to 0 below this, well before it would become subnormal and slow. */
constexpr float FADED = 1e-20f;

typedef struct {
  float *values, *last;
  float decay;
  DkCounters counters;
} Args;

DK_DEVICE void
add_last_grid (const Args *a, uint32_t i)
{
  float kept = a->last[i] * a->decay;

  a->last[i] = a->values[i] += kept > FADED ? kept : 0;
}
DK_KERNEL (add_last_grid, Args)

DK_DEVICE void
publish_counter (const Args *a, uint32_t i)
{
  dk_counters_publish (a->counters, i, a->counters.device[i]);
}
DK_KERNEL (publish_counter, Args)

static void
apply_decay (DkStream *stream, DkMotionVoxel *state, Args *a, uint32_t n_voxels)
{
  a->last = (float *) dk_scratch (stream, &state->last_grid, n_voxels * sizeof (float));
  if (state->has_last_grid)
    DK_FOR (stream, add_last_grid, dk_rows (n_voxels), a);
  else
    dk_copy (stream, a->last, a->values, n_voxels * sizeof (float));
}

static void
add_view (DkStream *stream, DkMotionVoxelParams *params, DkMotionCamera *kept,
          const DkCamera *camera, uint32_t counter)
{
  DkView *view = &params->views[params->n_views++];

  DK_FN (ray_table_update) (stream, &kept->rays, &camera->lens);
  view->camera = camera;
  view->rays = kept->rays.rays;
  view->motion = kept->detector.motion;
  view->counter = counter;
}

void
DK_FN (motion_add) (DkStream *stream, DkMotionVoxelParams *params, DkMotionCamera *kept,
                    const DkCamera *camera, const DkImage *picture, uint32_t counter)
{
  uint32_t *changed = params->counters.device + counter + DK_CAMERA_CHANGED;

  DK_FN (detect) (stream, &kept->detector, &params->detect, picture, changed);
  add_view (stream, params, kept, camera, counter);
}

void
DK_FN (motion_add_sparse) (DkStream *stream, DkMotionVoxelParams *params, DkMotionCamera *kept,
                           const DkCamera *camera, const DkSparse *sparse, uint32_t counter)
{
  uint32_t *changed = params->counters.device + counter + DK_CAMERA_CHANGED;

  DK_FN (unpack_sparse) (stream, &kept->detector, sparse, changed);
  add_view (stream, params, kept, camera, counter);
}

void
DK_FN (motion_fuse) (DkStream *stream, DkMotionVoxel *state, const DkMotionVoxelParams *params)
{
  Args a = { .values = params->values,
             .decay = (float) params->decay,
             .counters = params->counters };
  DkBackprojectParams backproject = { .views = params->views,
                                      .n_views = params->n_views,
                                      .grid = params->grid,
                                      .attenuation = params->attenuation,
                                      .values = params->values };
  DkConsensusParams vote = { .views = params->views,
                             .n_views = params->n_views,
                             .grid = params->grid,
                             .min_cameras = (uint32_t) params->min_cameras,
                             .associate = params->associate,
                             .values = params->values,
                             .counters = a.counters.device };
  switch (params->mode) {
    case DK_FUSE_CONSENSUS:
      DK_FN (consensus) (stream, &state->consensus, &vote);
      break;
    case DK_FUSE_SUM:
      DK_FN (backproject) (stream, &state->backproject, &backproject);
      break;
    case DK_FUSE_COVERAGE:
      DK_FN (coverage) (stream, &state->consensus, &vote);
      break;
  }

  if (params->decay > 0)
    apply_decay (stream, state, &a, (uint32_t) dk_grid_voxels (&params->grid));
  state->has_last_grid = params->decay > 0;
  DK_FOR (stream, publish_counter, dk_rows (params->n_counters), &a);
}
