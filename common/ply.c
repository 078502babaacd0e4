#include "ply.h"
#include "columns.h"
#include "kernels/element.h"

/* PLY has no half floats and no 64-bit integers. */
static const struct {
  const gchar *name;
  DkType stored_as;
} types[DK_N_TYPES] = {
  [DK_BOOL] = { "uchar", DK_BOOL }, [DK_U8] = { "uchar", DK_U8 },
  [DK_I8] = { "char", DK_I8 },      [DK_U16] = { "ushort", DK_U16 },
  [DK_I16] = { "short", DK_I16 },   [DK_F16] = { "float", DK_F32 },
  [DK_U32] = { "uint", DK_U32 },    [DK_I32] = { "int", DK_I32 },
  [DK_F32] = { "float", DK_F32 },   [DK_U64] = { "double", DK_F64 },
  [DK_I64] = { "double", DK_F64 },  [DK_F64] = { "double", DK_F64 },
};

static guint8 *
write_value (guint8 *to, const GstDepthColumn *column, gsize row)
{
  DkType type = column->array->type, stored_as = types[type].stored_as;
  gsize i = row * column->width + column->element, size = dk_type_size (stored_as);

  if (stored_as == type && size == 4)
    return mempcpy (to, (const guint32 *) column->array->data + i, 4);
  if (stored_as == type)
    return mempcpy (to, (const guint8 *) column->array->data + i * size, size);

  gdouble wide = dk_element_load (column->array->data, type, i);
  gfloat narrow = (gfloat) wide;
  return mempcpy (to, stored_as == DK_F64 ? (gconstpointer) &wide : &narrow, size);
}

GstBuffer *
gst_depth_ply_encode (const GstDepthFrame *cloud, GError **error)
{
  g_autoptr (GArray) list = gst_depth_columns_of (cloud, NULL, error);

  if (!list)
    return NULL;

  const GstDepthColumn *columns = (const GstDepthColumn *) list->data;
  const DkVec3 *positions = columns->array->data;
  gsize n_rows = columns->array->shape[0], row_bytes = 0, n_finite = 0;
  g_autoptr (GString) header = g_string_new (NULL);

  for (gsize row = 0; row < n_rows; row++)
    n_finite += dk_is_finite (positions[row]);
  g_string_printf (header,
                   "ply\nformat binary_little_endian 1.0\ncomment gst-depth\nelement vertex %zu\n",
                   n_finite);
  for (guint i = 0; i < list->len; i++) {
    g_string_append_printf (header, "property %s %s\n", types[columns[i].array->type].name,
                            columns[i].name);
    row_bytes += dk_type_size (types[columns[i].array->type].stored_as);
  }
  g_string_append (header, "end_header\n");

  gsize size = header->len + n_finite * row_bytes;
  guint8 *file = g_malloc (size), *to = mempcpy (file, header->str, header->len);
  for (gsize row = 0; row < n_rows; row++)
    for (guint i = 0, n = dk_is_finite (positions[row]) ? list->len : 0; i < n; i++)
      to = write_value (to, &columns[i], row);
  return gst_buffer_new_wrapped (file, size);
}
