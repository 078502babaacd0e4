/* Writes PLY and PCD files. */
#include "common/columns.h"
#include "common/error.h"
#include "common/pointfile.h"
#include "common/text.h"

#include <lzf.h>

#define COLUMN(i) (&g_array_index (table->columns, GstDepthColumn, i))

typedef struct {
  GArray *columns;
  const DkVec3 *positions;
  gsize n_rows, n_kept; /* unless all rows are kept, those with finite positions are */
} Table;

static Table
table_of (GArray *columns, gboolean keeps_holes)
{
  const GstDepthArray *position = g_array_index (columns, GstDepthColumn, 0).array;
  Table table = { columns, position->data, position->shape[0] };

  for (gsize row = 0; row < table.n_rows; row++)
    table.n_kept += keeps_holes || dk_is_finite (table.positions[row]);
  return table;
}

static gboolean
is_kept (const Table *table, gsize row)
{
  return table->n_kept == table->n_rows || dk_is_finite (table->positions[row]);
}

static gsize
bytes_of (const Table *table)
{
  gsize bytes = 0;

  for (guint i = 0; i < table->columns->len; i++)
    bytes += table->n_kept * dk_type_size (COLUMN (i)->stored_as);
  return bytes;
}

static guint8 *
pack_records (const Table *table, guint first, guint n_columns, guint8 *to)
{
  for (gsize row = 0; row < table->n_rows; row++)
    for (guint i = first, end = is_kept (table, row) ? first + n_columns : 0; i < end; i++)
      to = gst_depth_column_store (COLUMN (i), row, to);
  return to;
}

/* Takes the @header. */
static GstBuffer *
finish_file (GString *header, const Table *table, GstDepthEncoding encoding)
{
  gsize size = header->len;

  if (encoding <= GST_DEPTH_ENCODING_BINARY) {
    g_string_set_size (header, size + bytes_of (table));
    pack_records (table, 0, table->columns->len, (guint8 *) header->str + size);
  }
  for (gsize row = 0; encoding == GST_DEPTH_ENCODING_ASCII && row < table->n_rows; row++) {
    for (guint i = 0, n = is_kept (table, row) ? table->columns->len : 0; i < n; i++) {
      gst_depth_column_print (COLUMN (i), row, NULL, header);
      g_string_append_c (header, i + 1 < n ? ' ' : '\n');
    }
  }
  size = header->len;
  return gst_buffer_new_wrapped (g_string_free (header, FALSE), size);
}

GstBuffer *
gst_depth_ply_write (const GstDepthFrame *cloud, GstDepthEncoding encoding, GError **error)
{
  static const gchar *const type_names[DK_N_TYPES] = {
    [DK_U8] = "uchar", [DK_I8] = "char", [DK_U16] = "ushort", [DK_I16] = "short",
    [DK_U32] = "uint", [DK_I32] = "int", [DK_F32] = "float",  [DK_F64] = "double"
  };
  g_autoptr (GArray) columns = gst_depth_columns_of (cloud, NULL, error);

  if (!columns)
    return NULL;

  Table table = table_of (columns, FALSE);
  GString *header = g_string_new (NULL);
  g_string_printf (header, "ply\nformat %s 1.0\ncomment gst-depth\nelement vertex %zu\n",
                   encoding == GST_DEPTH_ENCODING_ASCII ? "ascii" : "binary_little_endian",
                   table.n_kept);
  for (guint i = 0; i < columns->len; i++) {
    GstDepthColumn *column = &g_array_index (columns, GstDepthColumn, i);

    /* PLY has no 64-bit integers. */
    column->stored_as = type_names[column->stored_as] ? column->stored_as : DK_F64;
    g_string_append_printf (header, "property %s %s\n", type_names[column->stored_as],
                            column->name);
  }
  return finish_file (g_string_append (header, "end_header\n"), &table, encoding);
}

/* How many columns from @i on are one field. PCL has a field for each axis, but one for a
 * histogram. */
static guint
field_width (const Table *table, guint i)
{
  return COLUMN (i)->is_named ? 1 : COLUMN (i)->width;
}

static void
use_pcl_names (GArray *columns)
{
  for (guint i = 0; i < columns->len; i++) {
    GstDepthColumn *column = &g_array_index (columns, GstDepthColumn, i);

    if (!column->is_named && column->width > 1) {
      *strrchr (column->name, '_') = '\0';
    } else if (column->is_named && g_str_equal (column->array->name, "normal")) {
      g_snprintf (column->name, sizeof column->name, "normal_%c", "xyz"[column->element]);
    } else if (column->is_named && g_str_equal (column->array->name, "color")) {
      g_strlcpy (column->name, "rgba", sizeof column->name);
      column->stored_as = DK_U32;
      column->packs_color = TRUE;
      g_array_remove_range (columns, i + 1, 3);
    }
  }
}

static GString *
pcd_header (const GstDepthFrame *cloud, const Table *table, GstDepthEncoding encoding)
{
  static const gchar *const keywords[] = { "FIELDS", "SIZE", "TYPE", "COUNT" },
                            *const encodings[] = { "binary", "binary", "ascii",
                                                   "binary_compressed" };
  GString *header = g_string_new ("# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7");
  gdouble viewpoint[7] = { 0, 0, 0, 1 };

  for (gsize line = 0; line < G_N_ELEMENTS (keywords); line++) {
    g_string_append_printf (header, "\n%s", keywords[line]);
    for (guint i = 0; i < table->columns->len; i += field_width (table, i)) {
      DkType type = COLUMN (i)->stored_as;

      if (line % 2)
        g_string_append_printf (header, " %u",
                                line == 1 ? dk_type_size (type) : field_width (table, i));
      else
        g_string_append_printf (header, line == 0 ? " %s" : " %.1s",
                                line == 0 ? COLUMN (i)->name : gst_depth_type_name (type));
    }
  }
  g_string_append_printf (header, "\nWIDTH %zu\nHEIGHT %u\nVIEWPOINT",
                          cloud->width ? cloud->width : table->n_kept,
                          MAX (cloud->width ? cloud->height : 0, 1));
  if (cloud->cameras && cloud->cameras->n_cameras == 1) {
    const gdouble *pose = cloud->cameras->cameras->geometry.world_from_camera;

    memcpy (viewpoint, (gdouble[]){ pose[3], pose[7], pose[11] }, 3 * sizeof (gdouble));
    gst_depth_pose_to_quaternion (pose, viewpoint + 3);
  }
  for (gsize i = 0; i < G_N_ELEMENTS (viewpoint); i++)
    gst_depth_append_numbers (g_string_append_c (header, ' '), viewpoint + i, 1);
  g_string_append_printf (header, "\nPOINTS %zu\nDATA %s\n", table->n_kept, encodings[encoding]);
  return header;
}

/* Two sizes, and then LZF of one field after another, which at worst grows by a 32nd. */
static void
append_compressed (GString *file, const Table *table)
{
  guint32 sizes[2] = { 0, bytes_of (table) }, room = sizes[1] + sizes[1] / 16 + 64;
  g_autofree guint8 *fields = g_malloc (sizes[1] + 1);
  guint8 *to = fields;
  gsize start = file->len;

  for (guint i = 0; i < table->columns->len; i += field_width (table, i))
    to = pack_records (table, i, field_width (table, i), to);
  g_string_set_size (file, start + sizeof sizes + room);
  sizes[0] = lzf_compress (fields, sizes[1], file->str + start + sizeof sizes, room);
  memcpy (file->str + start, sizes, sizeof sizes);
  g_string_truncate (file, start + sizeof sizes + sizes[0]);
}

GstBuffer *
gst_depth_pcd_write (const GstDepthFrame *cloud, GstDepthEncoding encoding, GError **error)
{
  g_autoptr (GArray) columns = gst_depth_columns_of (cloud, NULL, error);

  if (!columns)
    return NULL;
  use_pcl_names (columns);
  /* Open3D reads the doubles of a binary PCD file as zeros. */
  if (encoding == GST_DEPTH_ENCODING_AUTO && gst_depth_frame_has_origin (cloud))
    encoding = GST_DEPTH_ENCODING_ASCII;

  Table table = table_of (columns, cloud->width > 0);
  if (encoding == GST_DEPTH_ENCODING_COMPRESSED && bytes_of (&table) > G_MAXINT32) {
    (void) gst_depth_fail (
        error, STREAM, ENCODE,
        "a compressed PCD file holds at most 2 GiB of points: use encoding=binary");
    return NULL;
  }
  GString *header = pcd_header (cloud, &table, encoding);
  if (encoding == GST_DEPTH_ENCODING_COMPRESSED)
    append_compressed (header, &table);
  return finish_file (header, &table, encoding);
}
