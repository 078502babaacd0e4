/* PointPillars input, cudavoxelize's mode "pillars". It is hard voxelization in which each point
 * also gets its offsets from its pillar's mean and centre. */
#define DK_GPU_TEAM_LANES 32
#include "voxelrows.h"

/* Returns the mean of the row's points, relative to the @first. */
DK_DEVICE DkVec3
mean_offset (const DkVoxelHash *hash, const Row *row, DkVec3 first)
{
  int64_t sum[3] = { 0, 0, 0 };

  if (row->n_points == 1)
    return dk_vec3 (0, 0, 0);
  DK_ROLLED
  DK_EACH_LANE (t, row->n_points) {
    int64_t offset[3];

    dk_voxel_hash_offset (hash, hash->positions[row->points[t]], first, offset);
    for (int axis = 0; axis < 3; axis++)
      sum[axis] += offset[axis];
  }
  for (int axis = 0; axis < 3; axis++)
    sum[axis] = dk_team_sum_wide (sum[axis]);
  return dk_voxel_hash_mean_offset (hash, sum, row->n_points);
}

typedef struct {
  DkVec3 first;  /* its first point */
  DkVec3 mean;   /* relative to the first point */
  DkVec3 centre; /* relative to the range's corner */
} Pillar;

DK_DEVICE void
write_features (const Args *a, const Pillar *pillar, uint32_t point, uint32_t *to)
{
  /* The large shift comes first, so that far from the origin nothing is rounded away. */
  DkVec3 p = a->hash.positions[point], from_mean = dk_sub (dk_sub (p, pillar->first), pillar->mean),
         from_centre = dk_sub (dk_sub (p, a->hash.min), pillar->centre);
  const float f[DK_PILLAR_FEATURES] = {
    p.x,           p.y,          p.z,         dk_feature_value (&a->p.features[0], point, 0),
    from_mean.x,   from_mean.y,  from_mean.z, from_centre.x,
    from_centre.y, from_centre.z
  };

  if (a->p.half) {
    for (size_t k = 0; k < DK_PILLAR_FEATURES / 2; k++)
      to[k] = dk_floats_to_halves (f[2 * k], f[2 * k + 1]);
  } else {
    for (size_t k = 0; k < DK_PILLAR_FEATURES; k++)
      to[k] = dk_float_bits (f[k]);
  }
}

DK_DEVICE void
write_pillar (const Args *a, uint32_t voxel)
{
  const DkVoxelHash *hash = &a->hash;
  DK_TEAM_DYNAMIC_SHARED (shared, SHARED_WORDS (hash->max_points),
                          SHARED_WORDS (DK_MAX_VOXEL_POINTS));
  Row row = begin_row (a, voxel, shared);

  if (row.n_points == 0)
    return;
  DkVec3 first = hash->positions[row.points[0]],
         cell = dk_vec3 ((float) row.cell.x + 0.5f, (float) row.cell.y + 0.5f,
                         (float) row.cell.z + 0.5f);
  Pillar pillar = { .first = first,
                    .mean = mean_offset (hash, &row, first),
                    .centre = dk_mul (cell, hash->voxel_size) };
  DK_ROLLED
  DK_EACH_LANE (t, row.n_points)
    write_features (a, &pillar, row.points[t], row.words + (size_t) t * a->point_words);
}
DK_TEAM_KERNEL (write_pillar, Args)

void
DK_FN (voxelize_pillars) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                          const DkHardParams *hard)
{
  Args a = { .p = *hard, .point_words = hard->half ? DK_PILLAR_FEATURES / 2u : DK_PILLAR_FEATURES };
  DkRows items = group_points (stream, state, params, &a);

  DK_FOR_WITH_SHARED (stream, write_pillar, items, &a, SHARED_WORDS (hard->max_points));
}
