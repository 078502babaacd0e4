/* Writes the Point Cloud Library's PCD files. */
#include "common/frame/cloud.h"
#include "common/util/text.h"
#include "kernels/backend/cpu/threadpool.h"
#include "table.h"
#include "viewpoint.h"

#include <lzf.h>

/* Returns how many columns from @i on make one field. PCL has a field for each axis, but a single
 * field for a whole histogram. */
static guint
field_width (const GstDepthTable *table, guint i)
{
  return table->columns[i].is_named ? 1 : table->columns[i].width;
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

/* The columns' names are distinct, but two of them may still get the same name in PCL's terms. */
static gboolean
check_names (const GstDepthTable *table, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < table->n_columns; i += field_width (table, i))
    if (!g_hash_table_add (seen, table->columns[i].name))
      return gst_depth_fail_input (error, "two arrays would both be the field \"%s\"",
                                   table->columns[i].name);
  return TRUE;
}

/* Appends a line with the position and quaternion of @sensor, or of no motion if that is null. */
static void
append_pose (GString *header, const gchar *keyword, const GstDepthCamera *sensor)
{
  gdouble numbers[7] = { 0, 0, 0, 1 };

  if (sensor) {
    const gdouble *pose = sensor->geometry.world_from_camera;

    memcpy (numbers, (gdouble[]){ pose[3], pose[7], pose[11] }, 3 * sizeof (gdouble));
    gst_depth_pose_to_quaternion (pose, numbers + 3);
  }
  g_string_append_printf (header, "\n%s", keyword);
  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    gst_depth_append_numbers (g_string_append_c (header, ' '), numbers + i, 1);
}

static GString *
pcd_header (const GstDepthFrame *cloud, const GstDepthTable *table, GstDepthEncoding encoding)
{
  static const gchar *const keywords[] = { "FIELDS", "SIZE", "TYPE", "COUNT" },
                            *const encodings[] = { "binary", "binary", "ascii",
                                                   "binary_compressed" };
  GString *header = g_string_new ("# .PCD v0.7 - Point Cloud Data file format");
  const GstDepthCamera *sensor =
      cloud->cameras && cloud->cameras->n_cameras == 1 ? cloud->cameras->cameras : nullptr;
  gboolean is_unapplied = sensor && gst_depth_viewpoint_is_unapplied (sensor);

  if (sensor && !is_unapplied && !dk_matrix_is_identity (sensor->geometry.world_from_camera))
    append_pose (header, GST_DEPTH_PCD_POSE_COMMENT, sensor);
  g_string_append (header, "\nVERSION 0.7");
  for (gsize line = 0; line < G_N_ELEMENTS (keywords); line++) {
    g_string_append_printf (header, "\n%s", keywords[line]);
    for (guint i = 0; i < table->n_columns; i += field_width (table, i)) {
      DkType type = table->columns[i].stored_as;

      if (line % 2)
        g_string_append_printf (header, " %u",
                                line == 1 ? dk_type_size (type) : field_width (table, i));
      else
        g_string_append_printf (header, line == 0 ? " %s" : " %.1s",
                                line == 0 ? table->columns[i].name : gst_depth_type_name (type));
    }
  }
  g_string_append_printf (header, "\nWIDTH %u\nHEIGHT %u",
                          cloud->width ? cloud->width : table->n_kept,
                          MAX (cloud->width ? cloud->height : 0, 1));
  append_pose (header, "VIEWPOINT", is_unapplied ? sensor : nullptr);
  g_string_append_printf (header, "\nPOINTS %u\nDATA %s\n", table->n_kept, encodings[encoding]);
  return header;
}

/* LZF looks back 8 kB at most and has no end mark, so pieces can be compressed separately and
 * joined. At worst, a piece grows by 1/32. */
#define PIECE_BYTES ((gsize) 128 << 10)
#define PIECE_ROOM (PIECE_BYTES + PIECE_BYTES / 16)

typedef struct {
  const guint8 *from;
  guint8 *to;
  gsize size;
  guint *sizes; /* of each piece, compressed */
} Compression;

static void
compress_pieces (gconstpointer data, guint begin, guint end)
{
  const Compression *work = data;

  for (gsize i = begin; i < end; i++)
    work->sizes[i] =
        lzf_compress (work->from + i * PIECE_BYTES, MIN (PIECE_BYTES, work->size - i * PIECE_BYTES),
                      work->to + i * PIECE_ROOM, PIECE_ROOM);
}

/* Returns the compressed size. @to must have PIECE_ROOM bytes for each piece. */
static gsize
compress_all (const guint8 *from, gsize size, guint8 *to)
{
  gsize n_pieces = DK_DIV_UP (size, PIECE_BYTES), total = 0;
  g_autofree guint *sizes = g_new (guint, n_pieces);

  dk_parallel_for (compress_pieces, &(Compression){ from, to, size, sizes }, n_pieces, 1);
  for (gsize i = 0; i < n_pieces; total += sizes[i++])
    memmove (to + total, to + i * PIECE_ROOM, sizes[i]);
  return total;
}

/* The data is its compressed and uncompressed sizes, and then an LZF stream that holds all the
 * values of one field after another. */
static GstBuffer *
write_compressed (const GstDepthTable *table, GstDepthFileWriter *writer, const GString *header,
                  GError **error)
{
  gsize size = gst_depth_table_bytes (table), room = DK_DIV_UP (size, PIECE_BYTES) * PIECE_ROOM;
  guint32 sizes[2] = { 0, size };
  guint8 *fields, *to;

  if (size > G_MAXINT32) {
    (void) gst_depth_fail (
        error, STREAM, ENCODE,
        "a compressed PCD file holds at most 2 GiB of points: use encoding=binary");
    return nullptr;
  }
  GstBuffer *file =
      gst_depth_file_writer_acquire (writer, header->len + sizeof sizes + room, &to, error);
  g_autoptr (GstBuffer) scratch =
      file ? gst_depth_file_writer_acquire (writer, size, &fields, error) : nullptr;
  if (!scratch) {
    gst_clear_buffer (&file);
    return nullptr;
  }

  guint8 *field = fields;
  for (guint i = 0; i < table->n_columns; i += field_width (table, i))
    field = gst_depth_table_pack (table, i, field_width (table, i), field);
  to = mempcpy (to, header->str, header->len);
  sizes[0] = compress_all (fields, size, to + sizeof sizes);
  memcpy (to, sizes, sizeof sizes);
  gst_buffer_set_size (file, (gssize) (header->len + sizeof sizes + sizes[0]));
  return file;
}

GstBuffer *
gst_depth_pcd_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                     GstDepthEncoding encoding, GError **error)
{
  g_autoptr (GArray) columns = gst_depth_columns_of (cloud, nullptr, error);

  if (!columns)
    return nullptr;
  use_pcl_names (columns);
  /* Open3D reads the doubles of a binary PCD file as zeros. */
  if (encoding == GST_DEPTH_ENCODING_AUTO && gst_depth_frame_has_origin (cloud))
    encoding = GST_DEPTH_ENCODING_ASCII;

  g_auto (GstDepthTable) table;
  gst_depth_table_init (&table, columns, cloud->width > 0);
  if (!check_names (&table, error))
    return nullptr;

  g_autoptr (GString) header = pcd_header (cloud, &table, encoding);
  if (gst_depth_cloud_indexes_reference (cloud))
    g_string_insert (header, strchr (header->str, '\n') - header->str,
                     "\n# gst-depth " GST_DEPTH_REFERENCE_COMMENT);
  switch (encoding) {
    case GST_DEPTH_ENCODING_ASCII:
      return gst_depth_table_write_ascii (&table, writer, header, error);
    case GST_DEPTH_ENCODING_COMPRESSED:
      return write_compressed (&table, writer, header, error);
    default:
      return gst_depth_table_write_records (&table, writer, header, error);
  }
}
