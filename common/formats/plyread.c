/* Reads the vertices of a PLY file. Its other elements, and lists, are only stepped over. */
#include "reader.h"

#define IS(word, name) (g_ascii_strcasecmp (word, name) == 0)

typedef struct {
  GstDepthFileField field, length; /* length.count is 0 unless the property is a list */
} Property;

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME];
  guint64 count;
  guint first, n_properties;
} Element;

typedef struct {
  GstDepthPointFile *file;
  GArray *elements, *properties;
  const Element *element; /* the element that is being read */
  gboolean has_format, ascii;
} Ply;

static gboolean
read_type (const gchar *word, GstDepthFileField *field, GError **error)
{
  static const gchar *const names[DK_N_TYPES][2] = {
    [DK_U8] = { "uchar", "uint8" },    [DK_I8] = { "char", "int8" },
    [DK_U16] = { "ushort", "uint16" }, [DK_I16] = { "short", "int16" },
    [DK_U32] = { "uint", "uint32" },   [DK_I32] = { "int", "int32" },
    [DK_F32] = { "float", "float32" }, [DK_F64] = { "double", "float64" },
    [DK_U64] = { "ulong", "uint64" },  [DK_I64] = { "long", "int64" },
  };

  field->count = 1;
  for (field->type = 0; field->type < DK_N_TYPES; field->type++)
    if (names[field->type][0] &&
        (IS (word, names[field->type][0]) || IS (word, names[field->type][1])))
      return TRUE;
  return gst_depth_fail_input (error, "a property has the type \"%s\", which PLY doesn't have",
                               word);
}

static gboolean
read_property (Ply *ply, GstDepthSpan *line, GError **error)
{
  Property property = { .length.name = "a list's length" };
  gchar word[GST_DEPTH_MAX_NAME];

  if (ply->elements->len == 0)
    return gst_depth_fail_input (error, "a property comes before any element");
  if (ply->properties->len == GST_DEPTH_MAX_FILE_VALUES)
    return gst_depth_fail_input (error, "it has more than %d properties",
                                 GST_DEPTH_MAX_FILE_VALUES);
  if (gst_depth_span_word (line, word) && IS (word, "list")) {
    gst_depth_span_word (line, word);
    if (!read_type (word, &property.length, error))
      return FALSE;
    gst_depth_span_word (line, word);
  }
  if (!read_type (word, &property.field, error))
    return FALSE;
  if (!gst_depth_span_to_name (gst_depth_span_token (line), &property.field, error))
    return FALSE;
  if (!*property.field.name)
    return gst_depth_fail_input (error, "a property has no name");
  if (ply->ascii)
    gst_depth_file_prepare_for_text (&property.field);
  g_array_append_val (ply->properties, property);
  g_array_index (ply->elements, Element, ply->elements->len - 1).n_properties++;
  return TRUE;
}

static gboolean
read_header_line (Ply *ply, const gchar *keyword, GstDepthSpan *line, GError **error)
{
  Element element = { .first = ply->properties->len };
  gchar word[GST_DEPTH_MAX_NAME];

  if (IS (keyword, "property"))
    return read_property (ply, line, error);
  if (IS (keyword, "format") && ply->properties->len == 0) {
    gst_depth_span_word (line, word);
    ply->ascii = IS (word, "ascii");
    ply->file->big_endian = IS (word, "binary_big_endian");
    ply->has_format = ply->ascii || ply->file->big_endian || IS (word, "binary_little_endian");
    return ply->has_format ||
           gst_depth_fail_input (error, "format is \"%s\", which PLY doesn't have", word);
  }
  if (IS (keyword, "element")) {
    gst_depth_span_word (line, element.name);
    if (!gst_depth_span_count (line, element.name,
                               IS (element.name, "vertex") ? DK_MAX_ROWS : G_MAXUINT32,
                               &element.count, error))
      return gst_depth_fail_in (error, "element ");
    g_array_append_val (ply->elements, element);
  }
  /* Besides comments, writers put all sorts of notes here. */
  return TRUE;
}

static gboolean
read_header (Ply *ply, GError **error)
{
  GstDepthSpan *rest = &ply->file->rest, line;
  gchar keyword[GST_DEPTH_MAX_NAME];

  for (const gchar *start = rest->at;
       rest->at - start < GST_DEPTH_MAX_HEADER_BYTES && gst_depth_span_line (rest, &line);) {
    gst_depth_span_word (&line, keyword);
    if (IS (keyword, "end_header"))
      return ply->has_format || gst_depth_fail_input (error, "format is missing");
    if (!read_header_line (ply, keyword, &line, error))
      return FALSE;
  }
  return gst_depth_fail_input (error,
                               "it is cut short: end_header is missing, or not within %d MiB",
                               GST_DEPTH_MAX_HEADER_BYTES >> 20);
}

static gboolean
fail_short (const GstDepthFileField *field, GError **error)
{
  return gst_depth_fail_input (error, "it is cut short in %s", field->name);
}

/* Reads a value from a line of text or from binary data, stores it at *@to, and advances *@to. */
static gboolean
take_value (const Ply *ply, GstDepthSpan *from, const GstDepthFileField *field, guint8 **to,
            GError **error)
{
  gsize size = dk_type_size (field->type), left = from->end - from->at;

  if (left < (ply->ascii ? 1 : size))
    return fail_short (field, error);
  if (ply->ascii)
    return gst_depth_file_parse_value (from, field, to, error);
  *to = mempcpy (*to, from->at, size);
  from->at += size;
  return TRUE;
}

static gboolean
skip_list (const Ply *ply, GstDepthSpan *from, const Property *list, GError **error)
{
  gsize size = ply->ascii ? 1 : dk_type_size (list->field.type);
  guint8 value[8];

  if (!take_value (ply, from, &list->length, &(guint8 *){ value }, error))
    return FALSE;
  gdouble n = gst_depth_file_load (value, list->length.type, ply->file->big_endian);
  if (!(n >= 0 && n * (gdouble) size <= (gdouble) (from->end - from->at)))
    return fail_short (&list->field, error);
  if (!ply->ascii)
    from->at += (gsize) n * size;
  for (gsize i = 0; ply->ascii && i < (gsize) n; i++)
    if (!gst_depth_file_parse_value (from, &list->field, &(guint8 *){ value }, error))
      return FALSE;
  return TRUE;
}

/* Reads a row of the current element. It stores the properties that aren't lists at @to, unless
 * that is null. */
static gboolean
read_row (gconstpointer data, GstDepthSpan *from, guint8 *to, GError **error)
{
  const Ply *ply = data;
  const Element *element = ply->element;
  gchar word[GST_DEPTH_MAX_NAME];

  for (guint i = element->first; i < element->first + element->n_properties; i++) {
    const Property *property = &g_array_index (ply->properties, Property, i);
    guint8 spare[8], *nowhere = spare;

    if (!(property->length.count > 0
              ? skip_list (ply, from, property, error)
              : take_value (ply, from, &property->field, to ? &to : &nowhere, error)))
      return FALSE;
  }
  return !ply->ascii || !gst_depth_span_word (from, word) ||
         gst_depth_fail_input (error, "\"%s\" follows its last property", word);
}

static gboolean
read_element (Ply *ply, const Element *element, gboolean is_vertex, GError **error)
{
  GstDepthPointFile *file = ply->file;
  gsize row_bytes = 0, left = file->rest.end - file->rest.at;
  gboolean is_fixed = !ply->ascii;

  for (guint i = element->first; i < element->first + element->n_properties; i++) {
    const Property *property = &g_array_index (ply->properties, Property, i);

    is_fixed &= property->length.count == 0;
    row_bytes += dk_type_size (property->field.type);
    if (is_vertex && property->length.count == 0)
      g_array_append_vals (file->fields, &property->field, 1);
  }
  file->n_points = is_vertex ? element->count : file->n_points;
  if (is_fixed || element->n_properties == 0) {
    if (element->count * row_bytes > left)
      return gst_depth_fail_input (
          error, "it is cut short: %zu bytes can't hold %" G_GUINT64_FORMAT " of element %s", left,
          element->count, element->name);
    if (is_vertex)
      gst_depth_file_use_records (file, file->rest.at);
    file->rest.at += element->count * row_bytes;
    return TRUE;
  }

  if (is_vertex && !gst_depth_file_allocate (file, element->n_properties, error))
    return gst_depth_fail_in (error, "element vertex: ");

  GstDepthFileRows rows = { .name = element->name,
                            .count = element->count,
                            .records = is_vertex ? file->decoded : nullptr,
                            .record_bytes = gst_depth_file_record_bytes (file),
                            .parse = read_row,
                            .data = ply };
  ply->element = element;
  if (ply->ascii)
    return gst_depth_file_parse_rows (file, &rows, error);
  for (guint64 row = 0; row < rows.count; row++)
    if (!read_row (ply, &file->rest, is_vertex ? rows.records + row * rows.record_bytes : nullptr,
                   error))
      return gst_depth_file_fail_in_row (&rows, row, error);
  return TRUE;
}

gboolean
gst_depth_ply_read (GstDepthPointFile *file, GError **error)
{
  g_autoptr (GArray) elements = g_array_new (FALSE, FALSE, sizeof (Element));
  g_autoptr (GArray) properties = g_array_new (FALSE, FALSE, sizeof (Property));
  Ply ply = { file, elements, properties };
  guint n_vertex_elements = 0;

  file->indexes_reference = gst_depth_header_has_reference_comment (file->rest.at, file->rest.end);
  if (!read_header (&ply, error))
    return FALSE;
  for (guint i = 0; i < elements->len; i++) {
    const Element *element = &g_array_index (elements, Element, i);
    gboolean is_vertex = IS (element->name, "vertex");

    if ((n_vertex_elements += is_vertex) > 1)
      break;
    if (!read_element (&ply, element, is_vertex, error))
      return FALSE;
  }
  return n_vertex_elements == 1 || gst_depth_fail_input (error, "it must have one element vertex");
}
