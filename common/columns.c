#include "columns.h"
#include "error.h"

#define MAX_COLUMNS 4096

static const struct {
  const gchar *array;
  gsize width;
  const gchar *columns[4];
} conventions[] = {
  { "position", 3, { "x", "y", "z" } },
  { "normal", 3, { "nx", "ny", "nz" } },
  { "color", 4, { "red", "green", "blue", "alpha" } },
};

static void
name_column (GstDepthColumn *column, const gchar *reserved)
{
  const gchar *array = column->array->name;

  if (column->width == 1 && *array)
    g_snprintf (column->name, sizeof column->name, "%s%s",
                g_strcmp0 (array, reserved) ? "" : "point_", array);
  else
    g_snprintf (column->name, sizeof column->name, "%s_%zu", array, column->element);
  for (gsize i = 0; i < G_N_ELEMENTS (conventions); i++)
    if (g_str_equal (array, conventions[i].array) && column->width == conventions[i].width)
      g_strlcpy (column->name, conventions[i].columns[column->element], sizeof column->name);
  g_strcanon (column->name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}

static gboolean
add_columns (GArray *columns, GHashTable *names, const GstDepthArray *array, const gchar *reserved,
             GError **error)
{
  GstDepthColumn column = { .array = array, .width = gst_depth_array_width (array) };

  if (columns->len + column.width > MAX_COLUMNS)
    return gst_depth_fail_input (error, "a point can have at most %d values in a file",
                                 MAX_COLUMNS);
  for (; column.element < column.width; column.element++) {
    name_column (&column, reserved);
    if (!g_hash_table_add (names, g_strdup (column.name)))
      return gst_depth_fail_input (error, "two arrays would both be the column \"%s\"",
                                   column.name);
    g_array_append_val (columns, column);
  }
  return TRUE;
}

GArray *
gst_depth_columns_of (const GstDepthFrame *cloud, const gchar *reserved, GError **error)
{
  g_autoptr (GArray) columns = g_array_new (FALSE, FALSE, sizeof (GstDepthColumn));
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  const GstDepthArray *position = gst_depth_frame_find (cloud, "position");
  gboolean ok = add_columns (columns, names, position, reserved, error);

  for (guint i = 0; i < cloud->n_arrays && ok; i++)
    ok = &cloud->arrays[i] == position ||
         add_columns (columns, names, &cloud->arrays[i], reserved, error);
  return ok ? g_steal_pointer (&columns) : NULL;
}
