/* This plain sequential grouping of points by voxel is the reference for cudavoxelize. */
#pragma once

#include "test.h"

typedef struct {
  gdouble voxel_size[3];
  gboolean bounded;
  gdouble range[6];
  guint max_voxels; /* 0 means no limit. */
} Cells;

typedef struct {
  gint32 cell[3];
  GArray *points; /* The points' indices, as guint, in ascending order. */
} Voxel;

typedef struct {
  GPtrArray *voxels;      /* They are in the order of their first points. */
  gint64 *voxel_of_point; /* It is -1 for a point in no voxel that was kept. */
  guint dropped_points, dropped_voxels;
} Grouping;

const gchar *cells_properties (const Cells *cells);
Grouping group_points (const Cells *cells, const gfloat (*points)[3], guint n);
#define voxel_at(grouping, i) ((const Voxel *) (grouping).voxels->pdata[i])
#define point_of(voxel, i) g_array_index ((voxel)->points, guint, i)

/* Returns points within @reach of the origin. They form clumps, so that voxels have from one point
 * to many, and about 1 % of them are not finite. */
gfloat (*random_points (GRand *random, guint n, gdouble reach))[3];
