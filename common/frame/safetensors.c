#include "safetensors.h"
#include "cloud.h"
#include "common/camera/importers/calibrationfile.h"
#include "common/util/document.h"
#include "common/util/error.h"
#include "grid.h"

#define FORMAT_VERSION 1
#define LENGTH_BYTES 8
#define HEADER_ALIGNMENT 256
#define MAX_HEADER_BYTES (4 << 20)
#define MAX_DATA_BYTES 0x1p36
#define MAX_ROW_ELEMENTS (1u << 31)

void
gst_depth_safetensors_order (const GstDepthFrame *frame, guint order[GST_DEPTH_MAX_ARRAYS])
{
  guint n = 0;

  for (guint size = 8; size > 0; size /= 2)
    for (guint i = 0; i < frame->n_arrays; i++)
      if (dk_type_size (frame->arrays[i].type) == size)
        order[n++] = i;
}

static void
append_text (GString *json, const gchar *key, const gchar *text)
{
  g_string_append_printf (json, ",\"%s\":", key);
  gst_depth_append_json_string (json, text);
}

static void
append_count (GString *json, const gchar *key, guint64 count)
{
  g_string_append_printf (json, ",\"%s\":\"%" G_GUINT64_FORMAT "\"", key, count);
}

static void
append_metadata (GString *json, const GstDepthFrame *frame, const guint32 *counts,
                 GstDepthTimes times)
{
  g_string_append (json,
                   "\"__metadata__\":{\"gst-depth-version\":\"" G_STRINGIFY (FORMAT_VERSION) "\"");
  append_text (json, "media-type", gst_depth_frame_kind_media_type (frame->kind));
  if (GST_CLOCK_TIME_IS_VALID (times.pts))
    append_count (json, "pts", times.pts);
  if (GST_CLOCK_TIME_IS_VALID (times.duration))
    append_count (json, "duration", times.duration);
  if (frame->width) {
    append_count (json, "width", frame->width);
    append_count (json, "height", frame->height);
  }
  if (frame->grid.size[0]) {
    g_autofree gchar *range = gst_depth_grid_range_text (&frame->grid);
    g_autofree gchar *voxel_size = gst_depth_grid_voxel_size_text (&frame->grid);

    append_text (json, "range", range);
    append_text (json, "voxel-size", voxel_size);
  }
  if (gst_depth_frame_has_origin (frame)) {
    g_string_append (json, ",\"origin\":\"");
    gst_depth_append_numbers (json, frame->origin, 3);
    g_string_append_c (json, '"');
  }
  if (frame->cameras)
    append_text (json, "calibration", frame->cameras->json);
  if (gst_depth_cloud_indexes_reference (frame))
    append_text (json, "neighbors-of", "reference");
  for (guint i = 0; i < frame->n_counters; i++)
    append_count (json, frame->counter_names[i], counts[i]);
  g_string_append_c (json, '}');
}

GString *
gst_depth_safetensors_header (const GstDepthFrame *frame, const guint32 *counts, GstClockTime pts,
                              GstClockTime duration)
{
  GString *json = g_string_set_size (g_string_sized_new (1024), LENGTH_BYTES);
  guint order[GST_DEPTH_MAX_ARRAYS];
  gsize offset = 0;

  g_string_append_c (json, '{');
  append_metadata (json, frame, counts, (GstDepthTimes){ pts, duration });
  gst_depth_safetensors_order (frame, order);
  for (guint i = 0; i < frame->n_arrays; i++) {
    const GstDepthArray *array = &frame->arrays[order[i]];
    gsize end = offset + gst_depth_array_bytes (array);

    g_string_append_c (json, ',');
    gst_depth_append_json_string (json, array->name);
    g_string_append_printf (json, ":{\"dtype\":\"%s\",\"shape\":[",
                            gst_depth_type_name (array->type));
    for (guint dim = 0; dim < array->n_dims; dim++)
      g_string_append_printf (json, dim ? ",%u" : "%u", array->shape[dim]);
    g_string_append_printf (json, "],\"data_offsets\":[%zu,%zu]}", offset, end);
    offset = end;
  }
  g_string_append_c (json, '}');

  while (json->len % HEADER_ALIGNMENT)
    g_string_append_c (json, ' ');
  GST_WRITE_UINT64_LE (json->str, json->len - LENGTH_BYTES);
  return json;
}

gsize
gst_depth_safetensors_header_bound (const GstDepthFrame *frame)
{
  const gsize fixed = 2048, per_array = 6 * GST_DEPTH_MAX_NAME + 256;
  gsize calibration = frame->cameras ? 2 * strlen (frame->cameras->json) : 0;

  return DK_ROUND_UP (fixed + frame->n_arrays * per_array + calibration, HEADER_ALIGNMENT);
}

/* Keys are compared exactly, since another program's "Origin" is not our "origin". */
static GstDepthNode *
member (GstDepthNode *mapping, const gchar *key)
{
  gpointer iterator = nullptr;
  struct fy_node_pair *pair;

  while (mapping && (pair = fy_node_mapping_iterate (mapping, &iterator)))
    if (g_strcmp0 (gst_depth_node_text (fy_node_pair_key (pair)), key) == 0)
      return fy_node_pair_value (pair);
  return nullptr;
}

static const gchar *
text_of (GstDepthNode *metadata, const gchar *key)
{
  return gst_depth_node_text (member (metadata, key));
}

/* A file that has neither of these keys may be another program's, and use our other keys for its
 * own notes. */
static gboolean
is_marked_as_ours (GstDepthNode *metadata)
{
  return member (metadata, "gst-depth-version") || member (metadata, "media-type");
}

/* Returns the value of a key that we use for numbers, unless it is another program's words. */
static const gchar *
numbers_of (GstDepthNode *metadata, const gchar *key)
{
  const gchar *text = text_of (metadata, key);
  gboolean is_numeric = text && strpbrk (text, G_CSET_DIGITS) &&
                        !text[strspn (text, G_CSET_DIGITS "+-.eE,;()[] \t\r\n")];

  return is_numeric || (text && is_marked_as_ours (metadata)) ? text : nullptr;
}

static gboolean
read_count (GstDepthNode *metadata, const gchar *key, guint64 max, guint64 *count, GError **error)
{
  const gchar *text = numbers_of (metadata, key);

  if (text && !g_ascii_string_to_unsigned (text, 10, 0, max, count, nullptr))
    return gst_depth_fail_input (error, "%s is \"%.40s\", not a count", key, text);
  return TRUE;
}

static gboolean
read_grid (GstDepthNode *metadata, DkGrid *grid, GError **error)
{
  const gchar *range_text = numbers_of (metadata, "range");
  const gchar *size_text = text_of (metadata, "voxel-size");
  GstDepthVector range, size;

  if (!range_text || (!size_text && !is_marked_as_ours (metadata)))
    return TRUE;
  if (!gst_depth_parse_vector (range_text, &range) || range.n != 6 ||
      !gst_depth_parse_vector (size_text, &size) || (size.n != 1 && size.n != 3))
    return gst_depth_fail_input (error, "range must be 6 numbers, and voxel-size 1 or 3");
  return gst_depth_grid_init (grid, &range, &size, error);
}

static gboolean
read_origin (GstDepthNode *metadata, gdouble origin[3], GError **error)
{
  const gchar *text = numbers_of (metadata, "origin");
  GstDepthVector numbers = { 3 };

  if (text && (!gst_depth_parse_vector (text, &numbers) || numbers.n != 3 ||
               !dk_is_finite (dk_vec3_from_doubles (numbers.v))))
    return gst_depth_fail_input (error, "origin must be 3 numbers");
  memcpy (origin, numbers.v, 3 * sizeof *origin);
  return TRUE;
}

static gboolean
read_metadata (GstDepthNode *metadata, GstDepthFrame *frame, GstDepthTimes *times, GError **error)
{
  const gchar *media_type = text_of (metadata, "media-type");
  const gchar *calibration = text_of (metadata, "calibration");
  guint64 version = FORMAT_VERSION, width = 0, height = 0;

  if (!read_count (metadata, "gst-depth-version", G_MAXUINT, &version, error))
    return FALSE;
  if (version > FORMAT_VERSION)
    return gst_depth_fail_input (error, "it is of version %u, and this gst-depth reads up to %d",
                                 (guint) version, FORMAT_VERSION);
  if (media_type && !gst_depth_frame_kind_parse (media_type, &frame->kind))
    return gst_depth_fail_input (error, "its media-type \"%.40s\" is unknown", media_type);
  /* Another program may give the name of a file there, while a calibration has keys or lines. */
  if (calibration && (strpbrk (calibration, "{\n") || is_marked_as_ours (metadata)) &&
      !(frame->cameras = gst_depth_rig_parse (calibration, strlen (calibration), error)))
    return gst_depth_fail_in (error, "its calibration: ");

  gboolean ok = read_count (metadata, "pts", G_MAXINT64, &times->pts, error) &&
                read_count (metadata, "duration", G_MAXINT64, &times->duration, error) &&
                read_count (metadata, "width", G_MAXUINT, &width, error) &&
                read_count (metadata, "height", G_MAXUINT, &height, error) &&
                read_grid (metadata, &frame->grid, error) &&
                read_origin (metadata, frame->origin, error);
  frame->width = width;
  frame->height = height;
  return ok;
}

static gboolean
is_count (gdouble number, gdouble max)
{
  return number >= 0 && number <= max && number == floor (number);
}

static gboolean
read_array (GstDepthNode *entry, const guint8 *data, gsize size, GstDepthArray *array,
            GError **error)
{
  const gchar *type = gst_depth_node_text (gst_depth_node_member (entry, "dtype"));
  GstDepthVector shape, offsets;
  gdouble row_elements = 1;

  if (!type || !gst_depth_type_parse (type, &array->type))
    return gst_depth_fail_input (error, "dtype \"%.20s\" is not supported", type ? type : "");

  gboolean ok = gst_depth_node_numbers (gst_depth_node_member (entry, "shape"), &shape) &&
                shape.n >= 1 && shape.n <= GST_DEPTH_MAX_DIMS;
  for (array->n_dims = 0; ok && array->n_dims < shape.n; array->n_dims++) {
    ok = is_count (shape.v[array->n_dims], G_MAXINT32);
    array->shape[array->n_dims] = ok ? (guint) shape.v[array->n_dims] : 0;
    row_elements *= array->n_dims ? array->shape[array->n_dims] : 1;
  }
  if (!ok || row_elements > MAX_ROW_ELEMENTS)
    return gst_depth_fail_input (error, "shape must be 1 to %d counts", GST_DEPTH_MAX_DIMS);

  if (!gst_depth_node_numbers (gst_depth_node_member (entry, "data_offsets"), &offsets) ||
      offsets.n != 2 || !is_count (offsets.v[0], G_MAXDOUBLE) ||
      offsets.v[1] - offsets.v[0] != array->shape[0] * row_elements * dk_type_size (array->type))
    return gst_depth_fail_input (error, "data_offsets don't fit the shape");
  if (offsets.v[1] > (gdouble) size)
    return gst_depth_fail_input (error, "it ends at byte %.0f of the data, but there are only %zu",
                                 offsets.v[1], size);
  array->data = (gpointer) (data + (gsize) offsets.v[0]);
  return TRUE;
}

static gboolean
read_arrays (GstDepthNode *root, const guint8 *data, gsize size, GstDepthFrame *frame,
             GError **error)
{
  gpointer iterator = nullptr;
  struct fy_node_pair *pair;
  gsize total = 0;

  while ((pair = fy_node_mapping_iterate (root, &iterator)) &&
         frame->n_arrays <= GST_DEPTH_MAX_ARRAYS) {
    const gchar *name = gst_depth_node_text (fy_node_pair_key (pair));

    if (g_strcmp0 (name, "__metadata__") == 0)
      continue;
    if (!name || strlen (name) >= GST_DEPTH_MAX_NAME || !g_utf8_validate (name, -1, nullptr) ||
        gst_depth_frame_find (frame, name))
      return gst_depth_fail_input (error, "arrays need distinct names of at most %d bytes",
                                   GST_DEPTH_MAX_NAME - 1);

    GstDepthArray *array = gst_depth_frame_add (frame, name, DK_U8, 0, 0, GST_DEPTH_UNCOUNTED);
    if (!read_array (fy_node_pair_value (pair), data, size, array, error))
      return gst_depth_fail_in (error, "array \"%s\": ", name);
    total += gst_depth_array_bytes (array);
  }
  if (total != size && frame->n_arrays <= GST_DEPTH_MAX_ARRAYS)
    return gst_depth_fail_input (error, "its arrays take %zu bytes, but %zu follow the header",
                                 total, size);
  GstDepthNode *metadata = gst_depth_node_member (root, "__metadata__");
  if (g_strcmp0 (gst_depth_node_text (gst_depth_node_member (metadata, "neighbors-of")),
                 "reference") == 0)
    gst_depth_cloud_set_indexes_reference (frame);
  return TRUE;
}

static gboolean
fail_as_a_whole (GError **error)
{
  return gst_depth_fail_input (error,
                               "it is not a whole safetensors file with a header of at most %d MiB",
                               MAX_HEADER_BYTES >> 20);
}

/* Returns the header's length from the first LENGTH_BYTES + 1 bytes, or 0 if they can't be the
 * start of a safetensors file. */
static gsize
header_length (const guint8 *data)
{
  guint64 length;

  memcpy (&length, data, sizeof length);
  length = GUINT64_FROM_LE (length);

  return length <= MAX_HEADER_BYTES && data[LENGTH_BYTES] == '{' ? length : 0;
}

gboolean
gst_depth_safetensors_begins (const guint8 *data, gsize size)
{
  return size > LENGTH_BYTES && header_length (data) > 0;
}

gboolean
gst_depth_safetensors_measure (GstAdapter *bytes, gsize *size, GError **error)
{
  guint8 start[LENGTH_BYTES + 1];

  *size = 0;
  if (gst_adapter_available (bytes) < sizeof start)
    return TRUE;
  gst_adapter_copy (bytes, start, 0, sizeof start);
  gsize length = header_length (start);
  if (length == 0)
    return fail_as_a_whole (error);
  if (gst_adapter_available (bytes) < LENGTH_BYTES + length)
    return TRUE;

  g_autoptr (GBytes) header = gst_adapter_copy_bytes (bytes, LENGTH_BYTES, length);
  g_autoptr (GstDepthDocument) document =
      gst_depth_document_parse (g_bytes_get_data (header, nullptr), length, TRUE, error);
  gpointer iterator = nullptr;
  struct fy_node_pair *pair;
  GstDepthVector offsets;
  gdouble end = 0;

  if (!document)
    return gst_depth_fail_in (error, "its header: ");
  while ((pair = fy_node_mapping_iterate (fy_document_root (document), &iterator)))
    if (gst_depth_node_numbers (gst_depth_node_member (fy_node_pair_value (pair), "data_offsets"),
                                &offsets) &&
        offsets.n == 2)
      end = MAX (end, offsets.v[1]);
  if (end > MAX_DATA_BYTES)
    return gst_depth_fail_input (error, "its header claims %.0f bytes, and the most is %.0f", end,
                                 MAX_DATA_BYTES);
  *size = LENGTH_BYTES + length + (gsize) end;
  return TRUE;
}

gboolean
gst_depth_safetensors_parse (const guint8 *data, gsize size, GstDepthFrameKind kind,
                             GstDepthFrame *frame, GstDepthTimes *times, GError **error)
{
  gsize length = size > LENGTH_BYTES ? header_length (data) : 0;

  gst_depth_frame_init (frame, kind, nullptr);
  *times = (GstDepthTimes){ GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE };
  if (length == 0 || length > size - LENGTH_BYTES)
    return fail_as_a_whole (error);

  const guint8 *header = data + LENGTH_BYTES;
  g_autoptr (GstDepthDocument) document =
      gst_depth_document_parse ((const gchar *) header, length, TRUE, error);
  if (!document)
    return gst_depth_fail_in (error, "its header: ");

  GstDepthNode *root = fy_document_root (document);
  if (!read_metadata (member (root, "__metadata__"), frame, times, error) ||
      !read_arrays (root, header + length, size - LENGTH_BYTES - length, frame, error) ||
      !gst_depth_frame_validate_with_data (frame, error))
    return FALSE;
  gst_depth_cloud_infer_indexes (frame);
  return TRUE;
}

gboolean
gst_depth_safetensors_counter (const guint8 *data, const gchar *name, guint *value)
{
  g_autoptr (GstDepthDocument) document = gst_depth_document_parse (
      (const gchar *) data + LENGTH_BYTES, header_length (data), TRUE, nullptr);
  guint64 count = G_MAXUINT64;

  read_count (member (fy_document_root (document), "__metadata__"), name, G_MAXUINT, &count,
              nullptr);
  *value = (guint) count;
  return count <= G_MAXUINT;
}
