/* Writes PLY files. */
#include "common/frame/cloud.h"
#include "table.h"

/* PLY has no 64-bit integers, so they are stored as doubles, which must not round them. */
static gboolean
check_fits_double (const GstDepthColumn *column, const DkVec3 *positions, GError **error)
{
  g_autoptr (GString) value = g_string_new (nullptr);

  for (gsize row = 0; row < column->array->shape[0]; row++) {
    if (!gst_depth_double_holds (column->array, row * column->width + column->element) &&
        dk_is_finite (positions[row])) {
      gst_depth_column_print (column, row, nullptr, value);
      return gst_depth_fail (
          error, STREAM, ENCODE,
          "\"%s\" has the value %s, which PLY can't hold, since it has no 64-bit "
          "integers: write PCD, CSV or JSON Lines",
          column->name, value->str);
    }
  }
  return TRUE;
}

GstBuffer *
gst_depth_ply_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                     GstDepthEncoding encoding, GError **error)
{
  static const gchar *const type_names[DK_N_TYPES] = { [DK_U8] = "uchar",   [DK_I8] = "char",
                                                       [DK_U16] = "ushort", [DK_I16] = "short",
                                                       [DK_U32] = "uint",   [DK_I32] = "int",
                                                       [DK_F32] = "float",  [DK_F64] = "double" };
  g_autoptr (GArray) columns = gst_depth_columns_of (cloud, nullptr, error);

  if (!columns)
    return nullptr;

  gboolean ascii = encoding == GST_DEPTH_ENCODING_ASCII;
  g_autoptr (GString) header = g_string_new (nullptr);
  g_auto (GstDepthTable) table;

  gst_depth_table_init (&table, columns, FALSE);
  g_string_printf (header, "ply\nformat %s 1.0\ncomment gst-depth%s\nelement vertex %u\n",
                   ascii ? "ascii" : "binary_little_endian",
                   gst_depth_cloud_indexes_reference (cloud) ? " " GST_DEPTH_REFERENCE_COMMENT : "",
                   table.n_kept);
  for (GstDepthColumn *column = table.columns; column < table.columns + table.n_columns; column++) {
    if (!type_names[column->stored_as]) {
      if (!check_fits_double (column, table.columns->array->data, error))
        return nullptr;
      column->stored_as = DK_F64;
    }
    g_string_append_printf (header, "property %s %s\n", type_names[column->stored_as],
                            column->name);
  }
  g_string_append (header, "end_header\n");
  return ascii ? gst_depth_table_write_ascii (&table, writer, header, error)
               : gst_depth_table_write_records (&table, writer, header, error);
}
