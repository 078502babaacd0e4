/* Hard voxelization, cudavoxelize's mode "hard": each voxel gets a padded row with the features of
 * its first points. Most voxels have only a point or two, so the teams are small. */
#define DK_GPU_TEAM_LANES 8
#include "voxelrows.h"

DK_DEVICE void
write_features (const Args *a, uint32_t point, uint32_t *to)
{
  for (uint32_t i = 0; i < a->p.n_features; i++)
    for (uint32_t k = 0; k < a->p.features[i].width; k++)
      *to++ = dk_float_bits (dk_feature_value (&a->p.features[i], point, k));
}

DK_DEVICE void
write_voxel (const Args *a, uint32_t voxel)
{
  DK_TEAM_DYNAMIC_SHARED (shared, SHARED_WORDS (a->hash.max_points),
                          SHARED_WORDS (DK_MAX_VOXEL_POINTS));
  Row row = begin_row (a, voxel, shared);

  DK_EACH_LANE (t, row.n_points)
    write_features (a, row.points[t], row.words + (size_t) t * a->point_words);
}
DK_TEAM_KERNEL (write_voxel, Args)

void
DK_FN (voxelize_hard) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                       const DkHardParams *hard)
{
  Args a = { .p = *hard };

  for (uint32_t i = 0; i < hard->n_features; i++)
    a.point_words += hard->features[i].width;
  DkRows items = group_points (stream, state, params, &a);
  DK_FOR_WITH_SHARED (stream, write_voxel, items, &a, SHARED_WORDS (hard->max_points));
}
