/* Reads NumPy's .npy files: arrays with a row for each point, and structured arrays. */
#include "common/util/document.h"
#include "reader.h"

#define MAGIC_BYTES 6
#define MAX_DIMS 3
/* The dictionary, the list of fields, a field and its shape are four levels. */
#define MAX_LEVELS 4

typedef struct {
  GstDepthPointFile *file;
  const GstDepthLayout *layout; /* or null */
  guint64 shape[MAX_DIMS];
  guint n_dims;
  gboolean fortran_order, has_byte_order;
} Npy;

/* The header is a Python dictionary. It is also YAML, once its tuples are lists and Python 2's
 * suffix of long integers is gone. */
static gboolean
python_to_yaml (gchar *text, GError **error)
{
  gchar quote = '\0';
  gint level = 0;

  for (gchar *at = text; *at; at++) {
    if (quote || *at == '\'' || *at == '"') {
      quote = (gchar) (!quote ? *at : *at == quote ? '\0' : quote);
      continue;
    }
    *at = (gchar) (*at == '(' ? '[' : *at == ')' ? ']' : *at == 'L' ? ' ' : *at);
    level += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    if (level > MAX_LEVELS)
      return gst_depth_fail_input (error, "a field has fields of its own: flatten the dtype");
  }
  return TRUE;
}

/* Takes the header off the file, and returns it as YAML. */
static gchar *
take_header (GstDepthSpan *rest, GError **error)
{
  gsize size = rest->end - rest->at, length = 0;
  guint version = size > MAGIC_BYTES ? (guint8) rest->at[MAGIC_BYTES] : 1;
  gsize length_at = MAGIC_BYTES + 2, start = length_at + (version == 1 ? 2 : 4);

  if (size >= start)
    length = version == 1 ? GST_READ_UINT16_LE (rest->at + length_at)
                          : GST_READ_UINT32_LE (rest->at + length_at);
  if (version < 1 || version > 3) {
    (void) gst_depth_fail_input (error, "it is of .npy version %u, and 1 to 3 are known", version);
    return nullptr;
  }
  if (start + length > size || length > GST_DEPTH_MAX_HEADER_BYTES) {
    (void) gst_depth_fail_input (error, "it is cut short in its header, or that is over %d MiB",
                                 GST_DEPTH_MAX_HEADER_BYTES >> 20);
    return nullptr;
  }

  g_autofree gchar *text = g_convert (rest->at + start, (gssize) length, "UTF-8",
                                      version < 3 ? "LATIN1" : "UTF-8", nullptr, nullptr, error);
  rest->at += start + length;
  return text && python_to_yaml (text, error) ? g_steal_pointer (&text) : nullptr;
}

static gboolean
read_shape (GstDepthNode *node, guint64 shape[MAX_DIMS], guint *n_dims, GError **error)
{
  GstDepthVector numbers;
  gboolean ok = gst_depth_node_numbers (node, &numbers) && numbers.n > 0 && numbers.n <= MAX_DIMS;
  gdouble product = 1;

  for (*n_dims = 0; ok && *n_dims < numbers.n; ++*n_dims) {
    gdouble length = numbers.v[*n_dims];

    product *= MAX (length, 1);
    ok = length >= 0 && length == floor (length) && product <= GST_DEPTH_MAX_POINT_FILE_BYTES;
    shape[*n_dims] = ok ? (guint64) length : 0;
  }
  return ok || gst_depth_fail_input (
                   error, "the shape must have 1 to %d dimensions, and fit in a file", MAX_DIMS);
}

/* Reads a type such as <f4, which is a byte order, a kind and a size. */
static gboolean
read_type (Npy *npy, GstDepthNode *node, GstDepthFileField *field, GError **error)
{
  const gchar *text = gst_depth_node_text (node);
  guint64 size = 0;

  if (!text || strlen (text) < 3 ||
      !g_ascii_string_to_unsigned (text + 2, 10, 1, GST_DEPTH_MAX_FILE_VALUES, &size, nullptr))
    size = 0;
  if (size > 0 && text[1] == 'V' && field->role == GST_DEPTH_ROLE_PADDING) {
    field->type = DK_U8;
    field->count = size;
    return TRUE;
  }

  g_autofree gchar *name = size && g_ascii_islower (text[1])
                               ? g_strdup_printf ("%c%u", text[1], 8 * (guint) size)
                               : nullptr;
  field->count = 1;
  if (!name || !gst_depth_type_parse (g_str_equal (name, "b8") ? "bool" : name, &field->type))
    return gst_depth_fail_input (
        error, "the dtype \"%.20s\" is not bool, an integer, or a float of up to 64 bits",
        text ? text : "");
  if (size == 1)
    return TRUE;
  if (npy->has_byte_order && npy->file->big_endian != (text[0] == '>'))
    return gst_depth_fail_input (error, "its byte order is not that of the other fields");
  npy->has_byte_order = TRUE;
  npy->file->big_endian = text[0] == '>';
  return TRUE;
}

/* A field is a name, a type and perhaps a shape. Padding has an empty name. */
static gboolean
read_field (Npy *npy, GstDepthNode *entry, GstDepthFileField *field, GError **error)
{
  gpointer parts = nullptr;
  const gchar *name = gst_depth_node_text (fy_node_sequence_iterate (entry, &parts));
  guint64 shape[MAX_DIMS];
  guint n_dims = 0;

  if (!name)
    return gst_depth_fail_input (error, "a field has a title, or no name");
  field->role = *name ? GST_DEPTH_ROLE_OTHER : GST_DEPTH_ROLE_PADDING;
  name = *name ? name : "_";
  if (!gst_depth_span_to_name ((GstDepthSpan){ name, name + strlen (name) }, field, error))
    return FALSE;

  GstDepthNode *type = fy_node_sequence_iterate (entry, &parts),
               *dims = type ? fy_node_sequence_iterate (entry, &parts) : nullptr;
  if (!read_type (npy, type, field, error) || (dims && !read_shape (dims, shape, &n_dims, error)))
    return gst_depth_fail_in (error, "field %s: ", field->name);
  for (guint i = 0; i < n_dims; i++)
    field->count = MIN (field->count * shape[i], GST_DEPTH_MAX_FILE_VALUES + 1);
  return TRUE;
}

/* The first @n_dims dimensions count the points. If those are two, the cloud is organized. */
static gboolean
count_points (Npy *npy, guint n_dims, GError **error)
{
  GstDepthPointFile *file = npy->file;

  file->n_points = npy->shape[0] * (n_dims == 2 ? npy->shape[1] : 1);
  if (n_dims > 2 || (n_dims == 2 && npy->fortran_order))
    return gst_depth_fail_input (
        error, "its points must be a list, or a picture in C order: reshape the array");
  if (file->n_points > DK_MAX_ROWS)
    return gst_depth_fail_input (error, "a cloud can have at most %u points", DK_MAX_ROWS);
  if (n_dims == 2 && npy->shape[0] > 1 && npy->shape[1] > 1) {
    file->height = npy->shape[0];
    file->width = npy->shape[1];
  }
  return TRUE;
}

static gboolean
take_data (Npy *npy, gsize record_bytes, GError **error)
{
  GstDepthSpan *rest = &npy->file->rest;
  gsize size = npy->file->n_points * record_bytes, left = rest->end - rest->at;

  if (size != left)
    return gst_depth_fail_input (error, "%s: its shape takes %zu bytes, but %zu follow the header",
                                 size > left ? "it is cut short" : "it is not just one array", size,
                                 left);
  rest->at += size;
  return TRUE;
}

static gboolean
read_structured (Npy *npy, GstDepthNode *entries, GError **error)
{
  GstDepthPointFile *file = npy->file;
  const gchar *data = file->rest.at;
  gpointer iterator = nullptr;
  gsize n_values = 0;

  if (npy->layout)
    return gst_depth_fail_setting (error, "its fields have names, so layout must not be set");
  for (GstDepthNode *entry; (entry = fy_node_sequence_iterate (entries, &iterator));) {
    GstDepthFileField field = {};

    if (!read_field (npy, entry, &field, error))
      return FALSE;
    if ((n_values += field.count) > GST_DEPTH_MAX_FILE_VALUES)
      return gst_depth_fail_input (error, "a point has more than %d values",
                                   GST_DEPTH_MAX_FILE_VALUES);
    if (field.count > 0)
      g_array_append_val (file->fields, field);
  }
  if (!count_points (npy, npy->n_dims, error) ||
      !take_data (npy, gst_depth_file_record_bytes (file), error))
    return FALSE;
  gst_depth_file_use_records (file, data);
  return TRUE;
}

/* A layout of floats can name columns of any type, each of which stands for four of its bytes. */
static gboolean
names_columns (const GstDepthLayout *layout)
{
  for (guint i = 0; i < layout->n_fields; i++)
    if (layout->fields[i].type != DK_F32 || layout->fields[i].offset % sizeof (gfloat) != 0)
      return FALSE;
  return layout->record_bytes % sizeof (gfloat) == 0;
}

/* Checks that the array has rows of @width values, and counts them. A flat array is cut into such
 * rows. */
static gboolean
count_rows (Npy *npy, guint64 width, GError **error)
{
  guint64 last = npy->shape[npy->n_dims - 1];

  if (npy->n_dims == 1 ? last % width != 0 : last != width)
    return gst_depth_fail_input (error,
                                 "the array's last dimension is %" G_GUINT64_FORMAT
                                 ", but the layout has %" G_GUINT64_FORMAT " values to a point",
                                 last, width);
  if (npy->n_dims == 1) {
    npy->shape[0] /= width;
    npy->fortran_order = FALSE;
  }
  return count_points (npy, MAX (npy->n_dims - 1, 1), error);
}

static gboolean
read_columns (Npy *npy, const GstDepthLayout *layout, DkType type, GError **error)
{
  GstDepthPointFile *file = npy->file;
  const guint8 *data = (const guint8 *) file->rest.at;
  gsize size = dk_type_size (type), width = layout->record_bytes / sizeof (gfloat);

  if (!names_columns (layout))
    return gst_depth_fail_setting (
        error, "the layout only names the array's columns, so it must have no types but f32");
  if (!count_rows (npy, width, error) || !take_data (npy, width * size, error))
    return FALSE;

  for (guint i = 0; i < layout->n_fields; i++) {
    GstDepthFileField field = layout->fields[i];

    if (npy->fortran_order && field.count > 1)
      return gst_depth_fail_input (error, "\"%s\" has several columns, which needs C order",
                                   field.name);
    if (gst_depth_field_is_packed_color (&field) && size != 4)
      return gst_depth_fail_input (error, "\"%s\" is a packed colour, which needs 32-bit columns",
                                   field.name);
    field.type = type;
    field.stride = npy->fortran_order ? size : width * size;
    field.data = data + field.offset / sizeof (gfloat) * size *
                            (npy->fortran_order ? file->n_points : MIN (file->n_points, 1));
    g_array_append_val (file->fields, field);
  }
  return TRUE;
}

/* An array of bytes, such as the data of a PointCloud2, holds the layout's records. */
static gboolean
read_bytes (Npy *npy, GError **error)
{
  const gchar *data = npy->file->rest.at;

  if (!count_rows (npy, npy->layout->record_bytes, error) ||
      !take_data (npy, npy->layout->record_bytes, error))
    return FALSE;
  gst_depth_file_use_layout (npy->file, npy->layout, data);
  return !npy->fortran_order || gst_depth_fail_input (error, "records of bytes need C order");
}

static gboolean
read_plain (Npy *npy, GstDepthNode *dtype, GError **error)
{
  guint64 width = npy->n_dims > 1 ? npy->shape[npy->n_dims - 1] : 1;
  GstDepthFileField element = {};
  GstDepthLayout usual;

  if (!read_type (npy, dtype, &element, error))
    return FALSE;
  if (npy->layout)
    return element.type == DK_U8 ? read_bytes (npy, error)
                                 : read_columns (npy, npy->layout, element.type, error);
  if ((width != 3 && width != 4) || dk_type_size (element.type) == 1)
    return gst_depth_fail_input (
        error,
        "the array is of type %s, with rows of length %" G_GUINT64_FORMAT
        ". It needs a row for each "
        "point, and a layout that names the columns, such as layout=x,y,z,r,g,b",
        gst_depth_type_name (element.type), width);
  return gst_depth_layout_parse (&usual, width == 3 ? "xyz" : "xyzi", error) &&
         read_columns (npy, &usual, element.type, error);
}

gboolean
gst_depth_npy_read (GstDepthPointFile *file, const GstDepthLayout *layout, GError **error)
{
  g_autofree gchar *header = take_header (&file->rest, error);
  g_autoptr (GstDepthDocument) document =
      header ? gst_depth_document_parse (header, strlen (header), FALSE, error) : nullptr;

  if (!document)
    return gst_depth_fail_in (error, "the .npy header: ");

  GstDepthNode *root = fy_document_root (document), *dtype = gst_depth_node_member (root, "descr");
  const gchar *order = gst_depth_node_text (gst_depth_node_member (root, "fortran_order"));
  Npy npy = { .file = file, .layout = layout, .fortran_order = g_strcmp0 (order, "True") == 0 };

  return read_shape (gst_depth_node_member (root, "shape"), npy.shape, &npy.n_dims, error) &&
         (dtype && fy_node_is_sequence (dtype) ? read_structured (&npy, dtype, error)
                                               : read_plain (&npy, dtype, error));
}
