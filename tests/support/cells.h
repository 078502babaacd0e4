/* A plain sequential grouping of points by voxel: the reference for cudavoxelize. */
#pragma once

#include "test.h"

typedef struct {
  gdouble voxel_size[3];
  gboolean bounded;
  gdouble range[6];
  guint max_voxels; /* 0: no limit */
} Cells;

typedef struct {
  gint32 cell[3];
  GArray *points; /* of guint, ascending */
} Voxel;

typedef struct {
  GPtrArray *voxels;      /* by first appearance */
  gint64 *voxel_of_point; /* or -1 */
  guint dropped_points, dropped_voxels;
} Grouping;

const gchar *cells_properties (const Cells *cells);
Grouping group_points (const Cells *cells, const gfloat (*points)[3], guint n);
#define voxel_at(grouping, i) ((const Voxel *) (grouping).voxels->pdata[i])
#define point_of(voxel, i) g_array_index ((voxel)->points, guint, i)

/* Clumps within @reach of the origin, so that voxels have from one point to many; a few aren't
 * finite. */
gfloat (*random_points (GRand *random, guint n, gdouble reach))[3];
