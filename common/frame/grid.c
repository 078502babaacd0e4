#include "grid.h"
#include "common/util/error.h"

/* Float32 arithmetic on lengths between these limits neither overflows nor underflows. */
#define LEAST_M 1e-12
#define MOST_M 1e12

gboolean
gst_depth_range_validate (const GstDepthVector *range, GError **error)
{
  for (guint i = 0; i < range->n / 2; i++) {
    gdouble min = range->v[i], max = range->v[i + 3];

    if (!(min < max))
      return gst_depth_fail_setting (error,
                                     "range is empty: %c runs from %g to %g. The order is "
                                     "xmin,ymin,zmin,xmax,ymax,zmax",
                                     "xyz"[i], min, max);
    if (min < -MOST_M || max > MOST_M)
      return gst_depth_fail_setting (error, "range must lie within %g m of the origin", MOST_M);
  }
  return TRUE;
}

gboolean
gst_depth_grid_init (DkGrid *grid, const GstDepthVector *range, const GstDepthVector *voxel_size,
                     GError **error)
{
  memset (grid, 0, sizeof *grid);
  if (voxel_size->n == 0)
    return gst_depth_fail_setting (error, "voxel-size is not set");
  if (!gst_depth_range_validate (range, error))
    return FALSE;

  for (guint i = 0; i < 3; i++) {
    gdouble size = grid->voxel_size[i] = voxel_size->v[i % voxel_size->n];

    if (!(size >= LEAST_M && size <= MOST_M))
      return gst_depth_fail_setting (error, "voxel-size is %g, but must be from %g to %g m", size,
                                     LEAST_M, MOST_M);
    if (range->n == 0)
      continue;

    gdouble extent = range->v[i + 3] - range->v[i], voxels = round (extent / size);
    if (voxels < 1)
      return gst_depth_fail_setting (error,
                                     "range is empty: its %g m along %c hold no voxel of %g m. "
                                     "Both range and voxel-size are in metres",
                                     extent, "xyz"[i], size);
    if (voxels > G_MAXINT32)
      return gst_depth_fail_setting (
          error, "the grid is too large: %.0f voxels along %c, and at most %d fit", voxels,
          "xyz"[i], G_MAXINT32);
    grid->min[i] = range->v[i];
    grid->size[i] = (gint32) voxels;
  }
  return TRUE;
}

gboolean
gst_depth_grid_check_dense (const DkGrid *grid, GError **error)
{
  if (dk_grid_voxels (grid) <= G_MAXINT32)
    return TRUE;
  return gst_depth_fail (
      error, RESOURCE, NO_SPACE_LEFT,
      "the grid is too large: %d x %d x %d voxels take %.1f GB, and the most is 8.5 GB. "
      "Raise voxel-size or narrow range",
      grid->size[0], grid->size[1], grid->size[2], dk_grid_voxels (grid) * sizeof (gfloat) / 1e9);
}

gchar *
gst_depth_grid_range_text (const DkGrid *grid)
{
  GString *text = g_string_new (nullptr);

  gst_depth_append_numbers (text, grid->min, 3);
  for (gint i = 0; i < 3; i++) {
    gchar digits[G_ASCII_DTOSTR_BUF_SIZE];

    /* Print only 14 digits, or a product such as 0.1 * 3 would show its rounding error. */
    g_ascii_formatd (digits, sizeof digits, "%.14g",
                     grid->min[i] + grid->size[i] * grid->voxel_size[i]);
    g_string_append_printf (text, ",%s", digits);
  }
  return g_string_free (text, FALSE);
}

gchar *
gst_depth_grid_voxel_size_text (const DkGrid *grid)
{
  GString *text = g_string_new (nullptr);

  gst_depth_append_numbers (text, grid->voxel_size, 3);
  return g_string_free (text, FALSE);
}

gboolean
gst_depth_grid_equal (const DkGrid *a, const DkGrid *b)
{
  for (gint i = 0; i < 3; i++)
    if (a->min[i] != b->min[i] || a->voxel_size[i] != b->voxel_size[i] || a->size[i] != b->size[i])
      return FALSE;
  return TRUE;
}

void
gst_depth_grid_to_caps (const DkGrid *grid, GstStructure *caps)
{
  g_autofree gchar *range = gst_depth_grid_range_text (grid),
                   *voxel_size = gst_depth_grid_voxel_size_text (grid);

  gst_structure_set (caps, "range", G_TYPE_STRING, range, "voxel-size", G_TYPE_STRING, voxel_size,
                     nullptr);
}
