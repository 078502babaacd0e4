#include "cells.h"

const gchar *
cells_properties (const Cells *cells)
{
  return text ("voxel-size=%s max-voxels=%u%s", numbers (cells->voxel_size, 3), cells->max_voxels,
               cells->bounded ? text (" range=%s", numbers (cells->range, 6)) : "");
}

static gboolean
find_cell (const Cells *cells, const gfloat point[3], gint32 cell[3])
{
  for (gint i = 0; i < 3; i++) {
    gfloat c = floorf ((point[i] - (gfloat) cells->range[i]) / (gfloat) cells->voxel_size[i]);

    if (!isfinite (c) ||
        (cells->bounded &&
         (c < 0 || c >= round ((cells->range[i + 3] - cells->range[i]) / cells->voxel_size[i]))))
      return FALSE;
    cell[i] = (gint32) c;
  }
  return TRUE;
}

static guint
hash_cell (gconstpointer key)
{
  const guint32 *cell = key;

  return cell[0] * 73856093u ^ cell[1] * 19349663u ^ cell[2] * 83492791u;
}

static gboolean
equal_cells (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, 3 * sizeof (gint32)) == 0;
}

static void
free_voxel (gpointer voxel)
{
  g_array_unref (((Voxel *) voxel)->points);
  g_free (voxel);
}

Grouping
group_points (const Cells *cells, const gfloat (*points)[3], guint n)
{
  g_autoptr (GHashTable) rows = g_hash_table_new (hash_cell, equal_cells);
  Grouping result = { keep (g_ptr_array_new_with_free_func (free_voxel),
                            (GDestroyNotify) g_ptr_array_unref),
                      scratch_array (gint64, n) };
  guint max_voxels = cells->max_voxels ? cells->max_voxels : G_MAXUINT;

  for (guint i = 0; i < n; i++) {
    Voxel voxel;
    gpointer row;

    result.voxel_of_point[i] = -1;
    if (!find_cell (cells, points[i], voxel.cell))
      continue;
    if (!g_hash_table_lookup_extended (rows, voxel.cell, nullptr, &row)) {
      voxel.points = g_array_new (FALSE, FALSE, sizeof (guint));
      row = GUINT_TO_POINTER (result.voxels->len);
      g_ptr_array_add (result.voxels, g_memdup2 (&voxel, sizeof voxel));
      g_hash_table_insert (rows, result.voxels->pdata[result.voxels->len - 1], row);
    }
    g_array_append_val (voxel_at (result, GPOINTER_TO_UINT (row))->points, i);
    if (GPOINTER_TO_UINT (row) < max_voxels)
      result.voxel_of_point[i] = GPOINTER_TO_UINT (row);
    else
      result.dropped_points++;
  }
  if (result.voxels->len > max_voxels) {
    result.dropped_voxels = result.voxels->len - max_voxels;
    g_ptr_array_set_size (result.voxels, (gint) max_voxels);
  }
  return result;
}

gfloat (*random_points (GRand *random, guint n, gdouble reach))[3]
{
  const gfloat odd[] = { NAN, INFINITY, -INFINITY };
  gfloat (*points)[3] = (gfloat (*)[3]) scratch_array (gfloat, 3 * n);

  for (guint i = 0; i < n; i++) {
    gint kind = g_rand_int_range (random, 0, 100);
    guint near = i == 0 ? 0 : kind < 50 ? i - 1 : (guint) g_rand_int_range (random, 0, (gint) i);

    for (gint axis = 0; axis < 3; axis++) {
      gdouble step = g_rand_double_range (random, -reach, reach);
      points[i][axis] = (gfloat) (kind < 80 && i > 0 && isfinite (points[near][axis])
                                      ? points[near][axis] + step / 300
                                      : step);
    }
    if (kind == 99)
      points[i][i % 3] = odd[i / 3 % 3];
  }
  return points;
}
