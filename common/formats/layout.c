#include "layout.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/element.h"

#define MAX_RECORD_BYTES 65535
#define XYZIRC "x,y,z,intensity:u8,return_type:u8,channel:u16"

static const gchar *const named_layouts[][2] = {
  { "xyz", "x,y,z" },
  { "xyzi", "x,y,z,intensity" },
  { "kitti", "x,y,z,intensity" },
  { "nuscenes", "x,y,z,intensity,ring" },
  { "xyzirc", XYZIRC },
  { "xyzircaedt", XYZIRC ",azimuth,elevation,distance,time:u32" },
  { "xyziradrt", "x,y,z,intensity,ring:u16,azimuth,distance,return_type:u8,time:f64" },
};

static guint
end_of (const GstDepthField *field)
{
  return field->offset + field->count * dk_type_size (field->type);
}

static gboolean
parse_count (const gchar *text, guint min, guint *count)
{
  guint64 number = *count;
  gboolean ok = !text || !*text ||
                g_ascii_string_to_unsigned (text, 10, min, MAX_RECORD_BYTES, &number, nullptr);

  *count = number;
  return ok;
}

/* Parses a field of the form NAME[:TYPE[xCOUNT]][@OFFSET]. */
static gboolean
parse_field (const gchar *text, guint next_offset, GstDepthField *field, GError **error)
{
  g_autoptr (GRegex) form =
      g_regex_new ("^(\\w{1,63})(?:\\s*:\\s*([a-z]+\\d*?)(?:x(\\d+))?)?(?:\\s*@\\s*(\\d+))?$",
                   G_REGEX_CASELESS | G_REGEX_RAW, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  if (!g_regex_match (form, text, 0, &match))
    return gst_depth_fail_setting (error, "\"%s\" is not of the form name:type@offset", text);

  g_autofree gchar *name = g_match_info_fetch (match, 1), *type = g_match_info_fetch (match, 2);
  g_autofree gchar *count = g_match_info_fetch (match, 3), *offset = g_match_info_fetch (match, 4);
  const gchar *axis = name[1] ? nullptr : strchr ("xyz", g_ascii_tolower (name[0]));

  *field = (GstDepthField){
    .type = DK_F32, .count = 1, .offset = next_offset, .element = axis ? *axis - 'x' : 0
  };
  g_strlcpy (field->name, axis ? "position" : name, sizeof field->name);
  if (type && *type && !gst_depth_type_parse (type, &field->type))
    return gst_depth_fail_setting (
        error, "\"%s\" is no type: use u8, i8, u16, i16, u32, i32, u64, i64, f16, f32 or f64",
        type);
  if (!parse_count (count, 1, &field->count) || !parse_count (offset, 0, &field->offset) ||
      end_of (field) > MAX_RECORD_BYTES)
    return gst_depth_fail_setting (error, "\"%s\" must be within a record of at most %d bytes",
                                   text, MAX_RECORD_BYTES);
  if (g_str_equal (field->name, "position") &&
      (!axis || field->type != DK_F32 || field->count != 1))
    return gst_depth_fail_setting (error, "x, y and z must each be one f32");
  return TRUE;
}

static gboolean
add_field (GstDepthLayout *layout, const GstDepthField *field, const gchar *text, GError **error)
{
  for (const GstDepthField *other = layout->fields; other < layout->fields + layout->n_fields;
       other++) {
    if (g_str_equal (other->name, field->name) && other->element == field->element)
      return gst_depth_fail_setting (error, "\"%s\" comes twice", text);
    if (other->offset < end_of (field) && field->offset < end_of (other))
      return gst_depth_fail_setting (error, "\"%s\" overlaps an earlier field", text);
  }
  if (layout->n_fields == DK_MAX_FIELDS)
    return gst_depth_fail_setting (error, "there can be at most %d fields", DK_MAX_FIELDS);
  layout->fields[layout->n_fields++] = *field;
  return TRUE;
}

static gboolean
parse_fields (GstDepthLayout *layout, const gchar *list, GError **error)
{
  g_auto (GStrv) items = g_strsplit (list, ",", -1);
  guint next_offset = 0, size = 0, n_axes = 0;

  layout->n_fields = layout->record_bytes = 0;
  for (gchar **item = items; *item; item++) {
    GstDepthField field;

    if (g_ascii_strncasecmp (g_strstrip (*item), "size=", 5) == 0) {
      if (!parse_count (*item + 5, 1, &size))
        return gst_depth_fail_setting (error, "size must be from 1 to %d bytes", MAX_RECORD_BYTES);
      continue;
    }
    /* A field named _ is padding. */
    if (!parse_field (*item, next_offset, &field, error) ||
        (!g_str_equal (field.name, "_") && !add_field (layout, &field, *item, error)))
      return FALSE;
    n_axes += g_str_equal (field.name, "position");
    next_offset = end_of (&field);
    layout->record_bytes = MAX (layout->record_bytes, next_offset);
  }
  if (n_axes != 3)
    return gst_depth_fail_setting (error,
                                   "it needs x, y and z, or to be one of " GST_DEPTH_LAYOUT_BLURB);
  if (size && size < layout->record_bytes)
    return gst_depth_fail_setting (error, "size is %u, but the fields reach to byte %u", size,
                                   layout->record_bytes);
  layout->record_bytes = MAX (layout->record_bytes, size);
  return TRUE;
}

gboolean
gst_depth_layout_parse (GstDepthLayout *layout, const gchar *text, GError **error)
{
  const gchar *list = text;

  for (gsize i = 0; i < G_N_ELEMENTS (named_layouts); i++)
    if (g_ascii_strcasecmp (text, named_layouts[i][0]) == 0)
      list = named_layouts[i][1];
  return parse_fields (layout, list, error) || gst_depth_fail_in (error, "layout=%s: ", text);
}

/* Returns where @field lies in a record and in its @array. The two must have the same type. */
static DkField
place_of (const GstDepthField *field, const GstDepthArray *array)
{
  guint size = dk_type_size (field->type);

  return (DkField){ (guint8 *) array->data + field->element * size,
                    gst_depth_array_width (array) * size, field->offset, field->count * size };
}

void
gst_depth_layout_describe (const GstDepthLayout *layout, guint n_records, GstDepthFrame *cloud)
{
  gst_depth_frame_init (cloud, GST_DEPTH_POINTS, nullptr);
  gst_depth_frame_add (cloud, "position", DK_F32, n_records, 3, GST_DEPTH_UNCOUNTED);
  for (const GstDepthField *field = layout->fields; field < layout->fields + layout->n_fields;
       field++)
    if (!gst_depth_frame_find (cloud, field->name))
      gst_depth_frame_add (cloud, field->name, field->type, n_records,
                           field->count > 1 ? field->count : 0, GST_DEPTH_UNCOUNTED);
}

void
gst_depth_layout_unpack (const GstDepthLayout *layout, DkStream *stream, const guint8 *records,
                         const GstDepthFrame *cloud)
{
  DkUnpackParams params = { .records = records,
                            .n_records = cloud->arrays[0].shape[0],
                            .record_bytes = layout->record_bytes,
                            .n_fields = layout->n_fields };

  for (guint i = 0; i < layout->n_fields; i++)
    params.fields[i] =
        place_of (&layout->fields[i], gst_depth_frame_find (cloud, layout->fields[i].name));
  DK_CALL (unpack_records, stream, &params);
}

typedef struct {
  guint8 *records;
  gsize n_records, record_bytes, n_copied;
  DkField copied[DK_MAX_FIELDS];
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

static gboolean
convert_field (const Packing *packing, const GstDepthField *field, const GstDepthArray *array,
               GError **error)
{
  gsize size = dk_type_size (field->type);
  /* Between 64-bit integers only the signedness differs. The bits are copied, since a double would
   * round them. */
  gboolean keeps_bits = is_long (field->type) && is_long (array->type);

  for (gsize row = 0; row < packing->n_records; row++) {
    guint8 *to = packing->records + row * packing->record_bytes + field->offset;

    for (gsize k = 0; k < field->count; k++) {
      gsize i = row * field->count + k;
      gdouble value = dk_element_load (array->data, array->type, i);
      union {
        gint64 i64;
        guint8 bytes[8];
      } converted;

      if (keeps_bits)
        converted.i64 = ((const gint64 *) array->data)[i];
      if (keeps_bits ? converted.i64 < 0 : !dk_type_holds (field->type, value))
        return gst_depth_fail_input (error,
                                     "\"%s\" has the value %g, which the layout's type can't hold",
                                     field->name, value);
      if (!keeps_bits)
        dk_element_store (converted.bytes, field->type, 0, value);
      to = mempcpy (to, converted.bytes, size);
    }
  }
  return TRUE;
}

/* Converts the @field now, or notes it to be copied with the others. */
static gboolean
pack_field (Packing *packing, const GstDepthField *field, const GstDepthArray *array,
            GError **error)
{
  if (!array ||
      gst_depth_array_width (array) != (g_str_equal (field->name, "position") ? 3 : field->count))
    return gst_depth_fail_input (error,
                                 "the layout has \"%s\", but the cloud has no such array of that "
                                 "width. A field named _ is written as zeros",
                                 field->name);
  if (array->type != field->type)
    return convert_field (packing, field, array, error);
  packing->copied[packing->n_copied++] = place_of (field, array);
  return TRUE;
}

static gboolean
has_gaps (const GstDepthLayout *layout)
{
  guint bytes = 0;

  for (guint i = 0; i < layout->n_fields; i++)
    bytes += end_of (&layout->fields[i]) - layout->fields[i].offset;
  return bytes < layout->record_bytes;
}

GstBuffer *
gst_depth_layout_pack (const GstDepthLayout *layout, GstDepthFileWriter *writer,
                       const GstDepthFrame *cloud, GError **error)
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
  for (const GstDepthField *field = layout->fields; field < layout->fields + layout->n_fields;
       field++)
    if (!pack_field (&packing, field, gst_depth_frame_find (cloud, field->name), error))
      return nullptr;
  dk_parallel_for (copy_blocks, &packing, DK_DIV_UP (packing.n_records, DK_BLOCK_RECORDS),
                   DK_BLOCKS_GRAIN);
  return g_steal_pointer (&file);
}
