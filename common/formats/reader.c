/* Runs the reader for the kind of a point cloud file, and manages its records. */
#include "reader.h"
#include "common/util/text.h"
#include "kernels/core/element.h"

gsize
gst_depth_file_record_bytes (const GstDepthPointFile *file)
{
  gsize bytes = 0;

  for (guint i = 0; i < file->fields->len; i++)
    bytes += gst_depth_field_bytes (&g_array_index (file->fields, GstDepthFileField, i));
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
    offset += gst_depth_field_bytes (field);
  }
}

void
gst_depth_file_use_layout (GstDepthPointFile *file, const GstDepthLayout *layout,
                           gconstpointer records)
{
  for (guint i = 0; i < layout->n_fields; i++) {
    GstDepthFileField field = layout->fields[i];

    field.data = file->n_points ? (const guint8 *) records + field.offset : records;
    field.stride = layout->record_bytes;
    g_array_append_val (file->fields, field);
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

/* PCL pads its files with zeros. Anything else would be points that the header doesn't count. */
static gboolean
check_end (GstDepthSpan rest, GError **error)
{
  GstDepthSpan line;

  while (rest.at < rest.end && (!*rest.at || *rest.at == '\x1a'))
    rest.at++;
  gsize left = rest.end - rest.at;
  return !gst_depth_span_line (&rest, &line) ||
         gst_depth_fail_input (error,
                               "%zu bytes follow what its header describes: a count is too low, or "
                               "it is several files in one",
                               left);
}

static gboolean
read_fields (GstDepthPointFile *file, const GstDepthReading *reading, GError **error)
{
  gsize size = file->rest.end - file->rest.at;

  if (reading->kind == GST_DEPTH_FILE_NPY)
    return gst_depth_npy_read (file, reading->layout, error);
  if (reading->layout) {
    file->n_points = size / reading->layout->record_bytes;
    gst_depth_file_use_layout (file, reading->layout, file->rest.at);
    return TRUE;
  }
  file->rest.at += gst_depth_bom_length (file->rest.at, size);
  return (reading->kind == GST_DEPTH_FILE_PLY ? gst_depth_ply_read (file, error)
                                              : gst_depth_pcd_read (file, error)) &&
         check_end (file->rest, error);
}

gboolean
gst_depth_point_file_read (const guint8 *data, gsize size, GstDepthReading *reading, GError **error)
{
  g_autoptr (GArray) fields = g_array_new (FALSE, TRUE, sizeof (GstDepthFileField));
  /* An empty buffer maps to a null pointer, to which nothing may be added. */
  const gchar *start = size ? (const gchar *) data : "";
  GstDepthPointFile file = { .rest = { start, start + size },
                             .fields = fields,
                             .is_from_layout = reading->layout != nullptr };

  gst_depth_pose_init (file.world_from_sensor);
  gboolean ok =
      read_fields (&file, reading, error) && gst_depth_file_make_cloud (&file, reading, error);
  g_free (file.decoded);
  return ok;
}
