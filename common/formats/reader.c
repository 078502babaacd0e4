/* Recognises the kind of a point cloud file, runs its reader, and manages its records. */
#include "reader.h"
#include "common/util/text.h"
#include "kernels/core/element.h"

void
gst_depth_file_widen_coordinate (GstDepthFileField *field)
{
  if (field->type == DK_F32 && !field->name[1] && strchr ("xyzXYZ", field->name[0]))
    field->type = DK_F64;
}

gsize
gst_depth_file_record_bytes (const GstDepthPointFile *file)
{
  gsize bytes = 0;

  for (guint i = 0; i < file->fields->len; i++) {
    const GstDepthFileField *field = &g_array_index (file->fields, GstDepthFileField, i);

    bytes += (gsize) field->count * dk_type_size (field->type);
  }
  return bytes;
}

void
gst_depth_file_use_records (GstDepthPointFile *file, gconstpointer records)
{
  gsize stride = gst_depth_file_record_bytes (file), offset = 0;

  for (guint i = 0; i < file->fields->len; i++) {
    GstDepthFileField *field = &g_array_index (file->fields, GstDepthFileField, i);

    field->data = (const guint8 *) records + (file->n_points ? offset : 0);
    field->stride = stride;
    offset += (gsize) field->count * dk_type_size (field->type);
  }
}

gboolean
gst_depth_file_allocate (GstDepthPointFile *file, gsize least_bytes_each, GError **error)
{
  gsize size = file->n_points * gst_depth_file_record_bytes (file),
        left = file->rest.end - file->rest.at;

  if (file->n_points * least_bytes_each > left + 1)
    return gst_depth_fail_input (
        error, "it is cut short: %zu bytes can't hold %" G_GUINT64_FORMAT " points", left,
        file->n_points);
  if (!(file->decoded = g_try_malloc (size + 1)))
    return gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT, "no room for %zu bytes of points", size);
  gst_depth_file_use_records (file, file->decoded);
  return TRUE;
}

gboolean
gst_depth_file_fail_in_row (const GstDepthFileRows *rows, guint64 row, GError **error)
{
  return gst_depth_fail_in (error, "%s %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT ": ",
                            rows->name, row + 1, rows->count);
}

gdouble
gst_depth_file_load (const guint8 *value, DkType type, gboolean big_endian)
{
  gsize size = dk_type_size (type);
  union {
    guint64 aligned;
    guint8 bytes[8];
  } native;

  for (gsize i = 0; i < size; i++)
    native.bytes[i] = value[big_endian ? size - 1 - i : i];
  return dk_element_load (native.bytes, type, 0);
}

GstDepthPointFileKind
gst_depth_point_file_kind (const guint8 *start, gsize size)
{
  static const gchar *const pcd_words[] = { "version", "fields", "columns", nullptr };
  GstDepthSpan text = { (const gchar *) start + gst_depth_bom_length (start, size),
                        (const gchar *) start + MIN (size, GST_DEPTH_POINT_FILE_PROBE_BYTES) },
               line;
  gchar word[GST_DEPTH_MAX_NAME];

  /* A stored safetensors frame begins with a 64-bit length, which has zero bytes in it. */
  if (memchr (start, 0, MIN (size, 8)))
    return GST_DEPTH_FILE_OTHER;
  if (!gst_depth_span_line (&text, &line) || !gst_depth_span_word (&line, word) ||
      line.at == text.end)
    return size < GST_DEPTH_POINT_FILE_PROBE_BYTES ? GST_DEPTH_FILE_UNDECIDED
                                                   : GST_DEPTH_FILE_OTHER;
  g_autofree gchar *lower = g_ascii_strdown (word, -1);
  return g_str_equal (lower, "ply")           ? GST_DEPTH_FILE_PLY
         : g_strv_contains (pcd_words, lower) ? GST_DEPTH_FILE_PCD
                                              : GST_DEPTH_FILE_OTHER;
}

gboolean
gst_depth_point_file_read (const guint8 *data, gsize size, GstDepthAllocateFunc allocate,
                           gpointer user_data, gdouble *rounding_m, GError **error)
{
  g_autoptr (GArray) fields = g_array_new (FALSE, TRUE, sizeof (GstDepthFileField));
  GstDepthPointFile file = { { (const gchar *) data + gst_depth_bom_length (data, size),
                               (const gchar *) data + size },
                             fields };

  gst_depth_pose_init (file.world_from_sensor);
  gboolean ok = gst_depth_point_file_kind (data, size) == GST_DEPTH_FILE_PLY
                    ? gst_depth_ply_read (&file, error)
                    : gst_depth_pcd_read (&file, error);
  /* PCL pads its files with zeros. Anything else would be points that the header doesn't count. */
  while (file.rest.at < file.rest.end && (!*file.rest.at || *file.rest.at == '\x1a'))
    file.rest.at++;
  GstDepthSpan line;
  gsize left = file.rest.end - file.rest.at;
  if (ok && gst_depth_span_line (&file.rest, &line))
    ok = gst_depth_fail_input (error,
                               "%zu bytes follow what its header describes: a count is too low, or "
                               "it is several files in one",
                               left);
  ok = ok && gst_depth_file_make_cloud (&file, allocate, user_data, rounding_m, error);
  g_free (file.decoded);
  return ok;
}
