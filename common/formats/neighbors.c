#include "neighbors.h"
#include "common/frame/cloud.h"

/* The writers put the comment within so many bytes of the start. */
constexpr gssize COMMENT_REACH_BYTES = 512;

gboolean
gst_depth_header_has_reference_comment (const gchar *header, const gchar *end)
{
  return g_strstr_len (header, MIN (end - header, COMMENT_REACH_BYTES),
                       GST_DEPTH_REFERENCE_COMMENT) != nullptr;
}

static const GstDepthArray *
find_array (const GArray *columns, const gchar *name)
{
  for (guint i = 0; i < columns->len; i++)
    if (g_str_equal (g_array_index (columns, GstDepthColumn, i).array->name, name))
      return g_array_index (columns, GstDepthColumn, i).array;
  return nullptr;
}

/* Points the columns of @array, which may be null, at @copy, and gives that memory to be filled. */
static DkColumn
replace_array (GArray *columns, const GstDepthArray *array, GstDepthArray *copy)
{
  if (array) {
    *copy = *array;
    copy->data = g_malloc (gst_depth_array_bytes (array));
  }
  for (guint i = 0; i < columns->len; i++)
    if (g_array_index (columns, GstDepthColumn, i).array == array)
      g_array_index (columns, GstDepthColumn, i).array = copy;
  return gst_depth_column (array, copy);
}

void
gst_depth_columns_renumber (GArray *columns, GstDepthRenumbered *renumbered)
{
  const GstDepthArray *position = find_array (columns, "position"),
                      *neighbors = find_array (columns, "neighbors"),
                      *distances = find_array (columns, "distances");

  if (gst_depth_array_indexes (neighbors) != GST_DEPTH_INDEXES_OWN_CLOUD)
    return;
  if (!gst_depth_array_holds_distances (distances, neighbors))
    distances = nullptr;

  g_autofree gint32 *new_rows = g_new (gint32, position->shape[0]);
  for (guint row = 0, n_kept = 0; row < position->shape[0]; row++)
    new_rows[row] = dk_is_finite (((const DkVec3 *) position->data)[row]) ? (gint32) n_kept++ : -1;

  DkRenumberParams params = {
    .lists = { .rows = replace_array (columns, neighbors, &renumbered->arrays[0]),
               .distances = replace_array (columns, distances, &renumbered->arrays[1]) },
    .rows = dk_rows (position->shape[0]),
    .new_rows = new_rows,
    .keeps_rows = TRUE,
  };
  DkDevice *cpu = dk_device_cpu ();
  DkStream stream;

  dk_stream_init (&stream, cpu);
  DK_CALL (renumber_neighbors, &stream, &params);
  dk_stream_clear (&stream);
  dk_device_unref (cpu);
}

void
gst_depth_renumbered_clear (GstDepthRenumbered *renumbered)
{
  for (gsize i = 0; i < G_N_ELEMENTS (renumbered->arrays); i++)
    g_free (renumbered->arrays[i].data);
}
