#include "layout.h"
#include "common/util/error.h"

#define MAX_RECORD_BYTES 65535
#define XYZIRC "x,y,z,intensity:u8,return_type:u8,channel:u16"

/* The last four are Autoware's point types. Those are plain C++ structs, so each field is aligned
 * to its size. */
static const gchar *const named_layouts[][2] = {
  { "xyz", "x,y,z" },
  { "xyzi", "x,y,z,intensity" },
  { "kitti", "x,y,z,intensity" },
  { "nuscenes", "x,y,z,intensity,ring" },
  { "xyzirc", XYZIRC },
  { "xyzirct", XYZIRC ",time:u32" },
  { "xyzircaedt", XYZIRC ",azimuth,elevation,distance,time:u32" },
  { "xyziradrt", "x,y,z,intensity,ring:u16,azimuth@20,distance,return_type:u8,time:f64@32" },
};

static guint
end_of (const GstDepthFileField *field)
{
  return field->offset + gst_depth_field_bytes (field);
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
parse_field (const gchar *text, guint next_offset, GstDepthFileField *field, GError **error)
{
  g_autoptr (GRegex) form = g_regex_new (
      "^([\\w\\x80-\\xff]{1,63})(?:\\s*:\\s*([a-z]+\\d*?)(?:x(\\d+))?)?(?:\\s*@\\s*(\\d+))?$",
      G_REGEX_CASELESS | G_REGEX_RAW, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  if (!g_regex_match (form, text, 0, &match))
    return gst_depth_fail_setting (error, "\"%s\" is not of the form name:type@offset", text);

  g_autofree gchar *name = g_match_info_fetch (match, 1), *type = g_match_info_fetch (match, 2);
  g_autofree gchar *count = g_match_info_fetch (match, 3), *offset = g_match_info_fetch (match, 4);

  *field = (GstDepthFileField){ .type = DK_F32, .count = 1, .offset = next_offset };
  g_strlcpy (field->name, name, sizeof field->name);
  if (!name[1] && strchr ("XYZ", name[0]))
    field->name[0] = g_ascii_tolower (name[0]);
  if (type && *type && !gst_depth_type_parse (type, &field->type))
    return gst_depth_fail_setting (
        error, "\"%s\" is no type: use u8, i8, u16, i16, u32, i32, u64, i64, f16, f32 or f64",
        type);
  if (!parse_count (count, 1, &field->count) || !parse_count (offset, 0, &field->offset) ||
      end_of (field) > MAX_RECORD_BYTES)
    return gst_depth_fail_setting (error, "\"%s\" must be within a record of at most %d bytes",
                                   text, MAX_RECORD_BYTES);
  return TRUE;
}

static gboolean
add_field (GstDepthLayout *layout, const GstDepthFileField *field, const gchar *text,
           GError **error)
{
  for (const GstDepthFileField *other = layout->fields; other < layout->fields + layout->n_fields;
       other++) {
    if (g_str_equal (other->name, field->name))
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
check_positions (const GstDepthLayout *layout, GError **error)
{
  gboolean found = FALSE;

  for (const GstDepthFileField *field = layout->fields; field < layout->fields + layout->n_fields;
       field++) {
    found |= field->role == GST_DEPTH_ROLE_POSITION;
    if (field->role == GST_DEPTH_ROLE_POSITION && field->type != DK_F32)
      return gst_depth_fail_setting (error, "x, y and z must each be one f32");
  }
  return found || gst_depth_fail_setting (
                      error, "it needs x, y and z, or to be one of " GST_DEPTH_LAYOUT_BLURB);
}

static gboolean
parse_fields (GstDepthLayout *layout, const gchar *list, GError **error)
{
  g_auto (GStrv) items = g_strsplit (list, ",", -1);
  guint next_offset = 0, size = 0;

  layout->n_fields = layout->record_bytes = 0;
  for (gchar **item = items; *item; item++) {
    GstDepthFileField field;

    if (g_ascii_strncasecmp (g_strstrip (*item), "size=", 5) == 0) {
      if (!parse_count (*item + 5, 1, &size))
        return gst_depth_fail_setting (error, "size must be from 1 to %d bytes", MAX_RECORD_BYTES);
      continue;
    }
    /* A field named _ is padding. */
    if (!parse_field (*item, next_offset, &field, error) ||
        (!g_str_equal (field.name, "_") && !add_field (layout, &field, *item, error)))
      return FALSE;
    next_offset = end_of (&field);
    layout->record_bytes = MAX (layout->record_bytes, next_offset);
  }
  gst_depth_fields_recognize (layout->fields, layout->n_fields);
  if (!check_positions (layout, error))
    return FALSE;
  if (size && size < layout->record_bytes)
    return gst_depth_fail_setting (error, "size is %u, but the fields reach to byte %u", size,
                                   layout->record_bytes);
  layout->record_bytes = MAX (layout->record_bytes, size);
  layout->states_size = size > 0;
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

gchar *
gst_depth_layout_names_of_size (guint record_bytes)
{
  GString *names = g_string_new (nullptr);
  GstDepthLayout layout;

  for (gsize i = 0; i < G_N_ELEMENTS (named_layouts); i++)
    if (parse_fields (&layout, named_layouts[i][1], nullptr) && layout.record_bytes == record_bytes)
      g_string_append_printf (names, "%s%s", names->len ? " or " : "layout=", named_layouts[i][0]);
  return g_string_free (names, names->len == 0);
}

gboolean
gst_depth_layout_only_copies (const GstDepthLayout *layout)
{
  for (const GstDepthFileField *field = layout->fields; field < layout->fields + layout->n_fields;
       field++)
    if (field->role == GST_DEPTH_ROLE_CHANNELS || gst_depth_field_is_packed_color (field) ||
        (field->role == GST_DEPTH_ROLE_NORMAL && field->type != DK_F32))
      return FALSE;
  return TRUE;
}

DkField
gst_depth_layout_place (const GstDepthFileField *field, const GstDepthArray *array)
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
  for (const GstDepthFileField *field = layout->fields; field < layout->fields + layout->n_fields;
       field++) {
    guint width = field->role == GST_DEPTH_ROLE_NORMAL ? 3 : field->count;

    if (field->role != GST_DEPTH_ROLE_POSITION && field->element == 0)
      gst_depth_frame_add (cloud, gst_depth_field_array (field), field->type, n_records,
                           width > 1 ? width : 0, GST_DEPTH_UNCOUNTED);
  }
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
    params.fields[i] = gst_depth_layout_place (
        &layout->fields[i],
        gst_depth_frame_find (cloud, gst_depth_field_array (&layout->fields[i])));
  DK_CALL (unpack_records, stream, &params);
}
