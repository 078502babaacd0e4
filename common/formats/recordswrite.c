/* Writes clouds as packed records. */
#include "columns.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/element.h"
#include "pointfile.h"

typedef struct {
  guint8 *records;
  gsize n_records, record_bytes, n_copied;
  DkField copied[DK_MAX_FIELDS + 3]; /* A packed colour takes up to four. */
} Packing;

static void
copy_blocks (gconstpointer data, guint begin, guint end)
{
  const Packing *packing = data;

  for (gsize block = begin; block < end; block++) {
    gsize first = block * DK_BLOCK_RECORDS, n = MIN (DK_BLOCK_RECORDS, packing->n_records - first);
    guint8 *records = packing->records + first * packing->record_bytes;

    for (const DkField *field = packing->copied; field < packing->copied + packing->n_copied;
         field++)
      dk_copy_strided (records + field->offset, packing->record_bytes,
                       field->rows + first * field->row_bytes, field->row_bytes, field->bytes, n);
  }
}

static gboolean
is_long (DkType type)
{
  return type == DK_I64 || type == DK_U64;
}

/* An integer must fit exactly. A float may be rounded, but not to infinity, nor a double by whole
 * units, as a time since 1970 would be in a float. */
static gboolean
survives (const GstDepthArray *array, gsize i, DkType type, gdouble stored)
{
  gdouble value = dk_element_load (array->data, array->type, i);

  if (!dk_type_is_float (array->type) || !dk_type_is_float (type))
    return stored == value && gst_depth_double_holds (array, i);
  return !isfinite (value) || fabs (stored - value) < (array->type == DK_F64 ? 1 : INFINITY);
}

/* Stores element @i of @array, times @scale, as a @type. Returns FALSE if that can't hold it. */
static gboolean
convert_value (const GstDepthArray *array, gsize i, gdouble scale, DkType type, guint8 *to)
{
  gdouble value = dk_element_load (array->data, array->type, i) * scale;
  union {
    gint64 i64;
    guint8 bytes[8];
  } converted;

  /* Between 64-bit integers only the signedness differs. The bits are copied, since a double would
   * round them. */
  if (is_long (type) && is_long (array->type)) {
    converted.i64 = ((const gint64 *) array->data)[i];
    memcpy (to, converted.bytes, sizeof converted);
    return converted.i64 >= 0;
  }
  if (!dk_type_holds (type, value))
    return FALSE;
  dk_element_store (converted.bytes, type, 0, value);
  memcpy (to, converted.bytes, dk_type_size (type));
  return scale != 1 || survives (array, i, type, dk_element_load (converted.bytes, type, 0));
}

/* Colour channels get the range that readers expect of their type. */
static gdouble
scale_of (const GstDepthFileField *field)
{
  if (field->role != GST_DEPTH_ROLE_CHANNELS)
    return 1;
  return dk_type_is_float (field->type) ? 1 / 255.0 : field->type == DK_U16 ? 257 : 1;
}

static gboolean
convert_field (const Packing *packing, const GstDepthFileField *field, const GstDepthArray *array,
               GError **error)
{
  gsize size = dk_type_size (field->type), width = gst_depth_array_width (array);
  gdouble scale = scale_of (field);

  for (gsize row = 0; row < packing->n_records; row++) {
    guint8 *to = packing->records + row * packing->record_bytes + field->offset;

    for (gsize k = 0, i = row * width + field->element; k < field->count; k++, i++)
      if (!convert_value (array, i, scale, field->type, to + k * size))
        return gst_depth_fail_input (
            error, "\"%s\" has the value %g, which the layout's %s can't hold: the cloud has %s",
            field->name, dk_element_load (array->data, array->type, i),
            gst_depth_type_name (field->type), gst_depth_type_name (array->type));
  }
  return TRUE;
}

static void
pack_color (Packing *packing, const GstDepthFileField *field, const GstDepthArray *color)
{
  for (guint c = 0; c < (field->role == GST_DEPTH_ROLE_PACKED_RGBA ? 4 : 3); c++)
    packing->copied[packing->n_copied++] =
        (DkField){ .rows = (guint8 *) color->data + c,
                   .row_bytes = 4,
                   .offset = field->offset + gst_depth_packed_color_bytes[c],
                   .bytes = 1 };
}

/* Converts the @field now, or notes it to be copied with the others. */
static gboolean
pack_field (Packing *packing, GstDepthFileField field, const GstDepthFrame *cloud, GError **error)
{
  const GstDepthArray *namesake = gst_depth_frame_find (cloud, field.name),
                      *array = gst_depth_frame_find (cloud, gst_depth_field_array (&field));

  /* An array of the field's very name comes before the one that this name usually stands for. */
  if (namesake && namesake != array && field.role != GST_DEPTH_ROLE_POSITION) {
    array = namesake;
    field.role = GST_DEPTH_ROLE_OTHER;
    field.element = 0;
  }

  gsize width = field.role == GST_DEPTH_ROLE_OTHER ? field.count
                : field.role == GST_DEPTH_ROLE_POSITION || field.role == GST_DEPTH_ROLE_NORMAL ? 3
                                                                                               : 4;
  if (!array || gst_depth_array_width (array) != width)
    return gst_depth_fail_input (error,
                                 "the layout has \"%s\", but the cloud has no such array of that "
                                 "width. A field named _ is written as zeros",
                                 gst_depth_field_array (&field));
  if (gst_depth_field_is_packed_color (&field))
    pack_color (packing, &field, array);
  else if (array->type == field.type)
    packing->copied[packing->n_copied++] = gst_depth_layout_place (&field, array);
  else
    return convert_field (packing, &field, array, error);
  return TRUE;
}

static gboolean
has_gaps (const GstDepthLayout *layout)
{
  guint bytes = 0;

  for (guint i = 0; i < layout->n_fields; i++)
    bytes += gst_depth_field_bytes (&layout->fields[i]) -
             (layout->fields[i].role == GST_DEPTH_ROLE_PACKED_RGB);
  return bytes < layout->record_bytes;
}

GstBuffer *
gst_depth_records_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                         const GstDepthLayout *layout, GError **error)
{
  Packing packing = { .n_records = gst_depth_frame_find (cloud, "position")->shape[0],
                      .record_bytes = layout->record_bytes };
  gsize size = packing.n_records * packing.record_bytes;

  if (gst_depth_frame_has_origin (cloud)) {
    (void) gst_depth_fail_input (
        error, "the cloud is too far from the origin for a record's 32-bit positions: use "
               "another format, or move it with cudapointfilter's transform");
    return nullptr;
  }
  g_autoptr (GstBuffer) file =
      gst_depth_file_writer_acquire (writer, size, &packing.records, error);
  if (!file)
    return nullptr;

  if (has_gaps (layout))
    memset (packing.records, 0, size);
  for (const GstDepthFileField *field = layout->fields; field < layout->fields + layout->n_fields;
       field++)
    if (!pack_field (&packing, *field, cloud, error))
      return nullptr;
  dk_parallel_for (copy_blocks, &packing, DK_DIV_UP (packing.n_records, DK_BLOCK_RECORDS),
                   DK_BLOCKS_GRAIN);
  return g_steal_pointer (&file);
}
