/* Point Transformer V3 input, cudavoxelize's mode "ptv3": a point for each voxel, in z-order
 * (Morton order). Only the voxels are sorted, not the points, and the sort key leaves out the bits
 * that no cell of the range has. */
#include "voxelhash.h"

typedef struct {
  DkVoxelHash hash;
  DkPtv3Params p;
  uint32_t max_voxels, padded_rows;
  uint32_t axis_bits[3];
  uint64_t *keys;
  uint32_t *order, *row_of_voxel;
} Args;

/* Puts two zeros between the bits, to interleave three coordinates into a Morton code. */
DK_DEVICE uint64_t
spread (int32_t coordinate)
{
  uint64_t x = (uint64_t) coordinate;

  x = (x | x << 32) & 0x001f00000000ffffu;
  x = (x | x << 16) & 0x001f0000ff0000ffu;
  x = (x | x << 8) & 0x100f00f00f00f00fu;
  x = (x | x << 4) & 0x10c30c30c30c30c3u;
  return (x | x << 2) & 0x1249249249249249u;
}

DK_DEVICE void
make_key (const Args *a, uint32_t voxel)
{
  DkCell cell = dk_cell_of (&a->hash, a->hash.positions[a->hash.voxels[voxel].first]);
  const int32_t coordinates[3] = { cell.x, cell.y, cell.z };
  uint64_t key = 0;

  for (uint32_t bit = DK_MAX (a->axis_bits[0], DK_MAX (a->axis_bits[1], a->axis_bits[2]));
       bit-- > 0;)
    for (int axis = 0; axis < 3; axis++)
      key = bit < a->axis_bits[axis] ? key << 1 | (coordinates[axis] >> bit & 1) : key;
  a->keys[voxel] = key;
}
DK_KERNEL (make_key, Args)

DK_DEVICE DkFloat4
features_of (const Args *a, uint32_t point)
{
  DkVec3 p = a->hash.positions[point];
  float intensity = dk_feature_value (&a->p.intensity, point, 0);
  DkFloat4 features = { { p.x, p.y, p.z,
                          a->p.intensity.type == DK_U8 ? intensity / 255 : intensity } };

  return features;
}

DK_DEVICE void
write_voxel (const Args *a, uint32_t row)
{
  const DkVoxelHash *hash = &a->hash;
  uint32_t n_opened = *hash->n_opened, n_kept = DK_MIN (n_opened, a->max_voxels),
           n_rows = a->padded_rows ? a->padded_rows : n_kept;
  DkFloat4 features = { { 0, 0, 0, 0 } };
  DkCell cell = { 0, 0, 0 };
  int64_t source = -1;

  if (row < n_opened) {
    DkCellHead head = hash->voxels[a->order[row]];

    a->row_of_voxel[a->order[row]] = row;
    if (row < n_kept) {
      source = head.first;
      features = features_of (a, head.first);
      cell = dk_cell_of (hash, hash->positions[head.first]);
    } else {
      dk_voxel_hash_drop (hash, row, head.count);
    }
  }
  if (row >= n_rows)
    return;

  ((DkFloat4 *) a->p.voxel_features)[row] = features;
  a->p.source_index[row] = source;
  a->p.voxel_coords[3 * (size_t) row] = cell.x;
  a->p.voxel_coords[3 * (size_t) row + 1] = cell.y;
  a->p.voxel_coords[3 * (size_t) row + 2] = cell.z;
  a->p.voxel_hashes[row] =
      (int64_t) (spread (cell.x) << 2 | spread (cell.y) << 1 | spread (cell.z));
  a->p.voxel_hashes[(size_t) n_rows + row] =
      (int64_t) (spread (cell.y) << 2 | spread (cell.x) << 1 | spread (cell.z));
}
DK_KERNEL (write_voxel, Args)

DK_DEVICE void
write_point (const Args *a, uint32_t i)
{
  const DkVoxelHash *hash = &a->hash;

  if (i == 0) {
    dk_voxel_hash_publish (hash, a->max_voxels);
    dk_counters_publish (hash->counters, DK_VOXELIZE_KEPT_POINTS, *dk_marks_total (hash->kept));
  }
  if (i >= dk_rows_count (hash->points))
    return;
  a->p.crop_mask[i] = hash->slots[i] != DK_NONE;
  if (!a->p.crop_mask[i])
    return;

  uint32_t row = a->row_of_voxel[dk_voxel_hash_voxel_of (hash, i)],
           k = dk_marks_rank (hash->kept, i);
  a->p.inverse_map[k] = row < a->max_voxels ? (int64_t) row : -1;
  if (a->p.source_features) {
    ((DkFloat4 *) a->p.source_features)[k] = features_of (a, i);
    a->p.crop_indices[k] = i;
  }
}
DK_KERNEL (write_point, Args)

void
DK_FN (voxelize_ptv3) (DkStream *stream, DkVoxelize *state, const DkVoxelizeParams *params,
                       const DkPtv3Params *ptv3)
{
  Args a = { .p = *ptv3, .max_voxels = params->max_voxels, .padded_rows = params->padded_rows };
  DkVoxelizeParams uncapped = *params;
  uint32_t n_points = params->points.bound;
  int key_bits = 0;

  /* The cap on voxels keeps those with the lowest codes, so it can be applied only after the
   * sort. */
  uncapped.max_voxels = UINT32_MAX;
  DK_FN (voxel_hash_begin) (stream, state, &uncapped, DK_CELLS_LATTICE, 0, &a.hash);
  for (int axis = 0; axis < 3; key_bits += (int) a.axis_bits[axis++])
    while (1u << a.axis_bits[axis] < a.hash.size[axis])
      a.axis_bits[axis]++;
  DkRows opened = { a.hash.max_voxels, a.hash.n_opened };

  DK_LAY_OUT (layout, stream, &state->extra) {
    a.keys = DK_TAKE (&layout, uint64_t, opened.bound);
    a.order = DK_TAKE (&layout, uint32_t, opened.bound);
    a.row_of_voxel = DK_TAKE (&layout, uint32_t, opened.bound);
  }

  DK_FN (voxel_hash_group) (stream, &a.hash);
  DK_FOR (stream, make_key, opened, &a);
  DK_FN (argsort) (stream, a.keys, opened, DK_MAX (key_bits, 1), a.order, &state->sort);
  DK_FOR (stream, write_voxel,
          a.padded_rows ? dk_rows (DK_MAX (a.padded_rows, opened.bound)) : opened, &a);
  DK_FOR (stream, write_point, dk_rows (DK_MAX (n_points, 1u)), &a);

  DkRows voxels = { params->max_voxels, params->counters.device + DK_VOXELIZE_VOXELS };
  DkRows sources = { n_points, params->counters.device + DK_VOXELIZE_KEPT_POINTS };
  for (uint32_t i = 0; i < ptv3->n_others; i++) {
    DK_FN (gather_rows)
    (stream, &ptv3->of_voxels[i], ptv3->source_index,
     a.padded_rows ? dk_rows (a.padded_rows) : voxels);
    if (ptv3->crop_indices)
      DK_FN (gather_rows) (stream, &ptv3->of_sources[i], ptv3->crop_indices, sources);
  }
}
