/* Reads the Point Cloud Library's PCD files. */
#include "common/util/text.h"
#include "reader.h"
#include "viewpoint.h"

#include <lzf.h>

#define IS(word, name) (g_ascii_strcasecmp (word, name) == 0)
/* Three bytes of LZF stand for at most 264. */
#define MAX_COMPRESSION 88

typedef enum {
  FIELDS,
  SIZE,
  TYPE,
  COUNT,
  WIDTH,
  HEIGHT,
  VIEWPOINT,
  POINTS,
  DATA,
  N_ENTRIES
} Entry;

static const gchar *const entry_names[N_ENTRIES] = { "FIELDS",    "SIZE",   "TYPE",
                                                     "COUNT",     "WIDTH",  "HEIGHT",
                                                     "VIEWPOINT", "POINTS", "DATA" };

/* Stores the text after each keyword in @entries. An entry that is absent keeps a null start. */
static gboolean
read_header (GstDepthSpan *rest, GstDepthSpan entries[N_ENTRIES], GError **error)
{
  gchar keyword[GST_DEPTH_MAX_NAME];
  GstDepthSpan line;

  for (const gchar *start = rest->at; !entries[DATA].at &&
                                      rest->at - start < GST_DEPTH_MAX_HEADER_BYTES &&
                                      gst_depth_span_line (rest, &line);) {
    Entry entry = FIELDS;

    gst_depth_span_word (&line, keyword);
    while (entry < N_ENTRIES && !IS (keyword, entry_names[entry]) && !IS (keyword, "COLUMNS"))
      entry++;
    if (entry < N_ENTRIES && entries[entry].at)
      return gst_depth_fail_input (error, "it has %s twice", keyword);
    if (entry < N_ENTRIES)
      entries[entry] = line;
  }
  return entries[DATA].at ||
         gst_depth_fail_input (error, "it is cut short: DATA is missing, or not within %d MiB",
                               GST_DEPTH_MAX_HEADER_BYTES >> 20);
}

/* Old files have no SIZE or TYPE, and all their fields are floats. */
static gboolean
read_field (GstDepthSpan entries[N_ENTRIES], GstDepthFileField *field, GError **error)
{
  gchar letter[GST_DEPTH_MAX_NAME] = "F";
  guint64 size = 4, count = 1;

  if ((entries[SIZE].at && !gst_depth_span_count (&entries[SIZE], "SIZE", 8, &size, error)) ||
      (entries[COUNT].at &&
       !gst_depth_span_count (&entries[COUNT], "COUNT", GST_DEPTH_MAX_FILE_VALUES, &count, error)))
    return FALSE;
  if (entries[TYPE].at)
    gst_depth_span_word (&entries[TYPE], letter);
  field->count = count;
  g_autofree gchar *name = g_strdup_printf ("%s%u", letter, 8 * (guint) size);
  return gst_depth_type_parse (name, &field->type) ||
         gst_depth_fail_input (error, "TYPE \"%s\" with SIZE %u is no type", letter, (guint) size);
}

static gboolean
read_fields (GstDepthPointFile *file, GstDepthSpan entries[N_ENTRIES], gsize *n_values,
             GError **error)
{
  GstDepthFileField field = { .data = nullptr };

  for (GstDepthSpan name; name = gst_depth_span_token (&entries[FIELDS]), name.at < name.end;) {
    if (!gst_depth_span_to_name (name, &field, error))
      return FALSE;
    if (!read_field (entries, &field, error))
      return gst_depth_fail_in (error, "field %s: ", field.name);
    if ((*n_values += field.count) > GST_DEPTH_MAX_FILE_VALUES)
      return gst_depth_fail_input (error, "FIELDS and COUNT give a point more than %d values",
                                   GST_DEPTH_MAX_FILE_VALUES);
    if (field.count > 0)
      g_array_append_val (file->fields, field);
  }
  for (Entry entry = SIZE; entry <= COUNT; entry++)
    if (gst_depth_span_word (&entries[entry], field.name))
      return gst_depth_fail_input (error, "%s has more entries than FIELDS", entry_names[entry]);
  return *n_values > 0 || gst_depth_fail_input (error, "FIELDS is missing");
}

static gboolean
read_counts (GstDepthPointFile *file, GstDepthSpan entries[N_ENTRIES], GError **error)
{
  guint64 counts[N_ENTRIES] = { [HEIGHT] = 1 };

  for (Entry entry = WIDTH; entry <= POINTS; entry++)
    if (entry != VIEWPOINT && entries[entry].at &&
        !gst_depth_span_count (&entries[entry], entry_names[entry], DK_MAX_ROWS, &counts[entry],
                               error))
      return FALSE;
  guint64 area = counts[WIDTH] * counts[HEIGHT];
  if (!entries[POINTS].at && (!entries[WIDTH].at || area > DK_MAX_ROWS))
    return gst_depth_fail_input (error, "POINTS is missing");
  file->n_points = entries[POINTS].at ? counts[POINTS] : area;
  if (area != 0 && area != file->n_points)
    return gst_depth_fail_input (error,
                                 "POINTS is %u, but WIDTH times HEIGHT is %" G_GUINT64_FORMAT,
                                 (guint) file->n_points, area);
  if (counts[WIDTH] > 1 && counts[HEIGHT] > 1) {
    file->width = counts[WIDTH];
    file->height = counts[HEIGHT];
  }
  return TRUE;
}

static gboolean
read_pose (GstDepthPointFile *file, GstDepthSpan entry, const gchar *keyword, GError **error)
{
  g_autofree gchar *text = entry.at ? g_strndup (entry.at, entry.end - entry.at) : nullptr;
  GstDepthVector numbers = {};

  if (!text)
    return TRUE;
  text[strcspn (text, "#\r\n")] = '\0';
  if (!gst_depth_scan_numbers (text, &numbers) || numbers.n != 7 ||
      !dk_is_finite (dk_vec3_from_doubles (numbers.v)))
    return gst_depth_fail_input (error, "%s must be a position and a quaternion: 7 numbers",
                                 keyword);
  /* Some writers put zeros for the quaternion. */
  if (!gst_depth_pose_from_quaternion (file->world_from_sensor, numbers.v + 3, numbers.v))
    gst_depth_pose_from_quaternion (file->world_from_sensor, (gdouble[4]){ 1 }, numbers.v);
  return TRUE;
}

static gboolean
read_viewpoint (GstDepthPointFile *file, GstDepthSpan header, GstDepthSpan entry, GError **error)
{
  static const gchar mark[] = GST_DEPTH_PCD_POSE_COMMENT " ";
  const gchar *comment = memmem (header.at, header.end - header.at, mark, strlen (mark));

  if (!read_pose (file, entry, "VIEWPOINT", error))
    return FALSE;
  file->has_viewpoint = !dk_matrix_is_identity (file->world_from_sensor);
  return file->has_viewpoint || !comment ||
         read_pose (file, (GstDepthSpan){ comment + strlen (mark), header.end },
                    GST_DEPTH_PCD_POSE_COMMENT, error);
}

static gboolean
read_ascii_point (gconstpointer data, GstDepthSpan *line, guint8 *to, GError **error)
{
  const GArray *fields = data;
  gchar word[GST_DEPTH_MAX_NAME];

  for (guint i = 0; i < fields->len; i++) {
    const GstDepthFileField *field = &g_array_index (fields, GstDepthFileField, i);

    for (guint k = 0; k < field->count; k++)
      if (!gst_depth_file_parse_value (line, field, &to, error))
        return FALSE;
  }
  return !gst_depth_span_word (line, word) ||
         gst_depth_fail_input (error, "\"%s\" follows its last field", word);
}

static gboolean
read_ascii (GstDepthPointFile *file, gsize n_values, GError **error)
{
  for (guint i = 0; i < file->fields->len; i++)
    gst_depth_file_prepare_for_text (&g_array_index (file->fields, GstDepthFileField, i));
  if (!gst_depth_file_allocate (file, n_values, error))
    return gst_depth_fail_in (error, "POINTS: ");

  GstDepthFileRows points = { .name = "point",
                              .count = file->n_points,
                              .records = file->decoded,
                              .record_bytes = gst_depth_file_record_bytes (file),
                              .parse = read_ascii_point,
                              .data = file->fields };
  return gst_depth_file_parse_rows (file, &points, error);
}

static gboolean
take_bytes (GstDepthPointFile *file, gsize size, GError **error)
{
  gsize left = file->rest.end - file->rest.at;

  if (size > left)
    return gst_depth_fail_input (error,
                                 "it is cut short: DATA has %zu bytes, but POINTS %u takes %zu",
                                 left, (guint) file->n_points, size);
  file->rest.at += size;
  return TRUE;
}

/* The data is its compressed and uncompressed sizes, and then an LZF stream that holds all the
 * values of one field after another. */
static gboolean
read_compressed (GstDepthPointFile *file, GError **error)
{
  const gchar *start = file->rest.at;
  gsize size = file->n_points * gst_depth_file_record_bytes (file), offset = 0;
  guint32 sizes[2];

  if (size == 0 && start == file->rest.end)
    return TRUE;
  if (!take_bytes (file, sizeof sizes, error))
    return FALSE;
  memcpy (sizes, start, sizeof sizes);
  if (!take_bytes (file, sizes[0], error))
    return FALSE;
  if (sizes[1] != size || size > (gsize) MAX_COMPRESSION * sizes[0])
    return gst_depth_fail_input (error,
                                 "DATA has %u compressed bytes for %u, but POINTS %u takes %zu",
                                 sizes[0], sizes[1], (guint) file->n_points, size);
  if (!gst_depth_file_allocate (file, 0, error))
    return FALSE;
  if (size > 0 && lzf_decompress (start + sizeof sizes, sizes[0], file->decoded, size) != size)
    return gst_depth_fail_input (error, "DATA is damaged: it doesn't decompress");

  for (guint i = 0; i < file->fields->len; i++) {
    GstDepthFileField *field = &g_array_index (file->fields, GstDepthFileField, i);

    field->data = file->decoded + offset;
    field->stride = gst_depth_field_bytes (field);
    offset += field->stride * file->n_points;
  }
  return TRUE;
}

gboolean
gst_depth_pcd_read (GstDepthPointFile *file, GError **error)
{
  GstDepthSpan entries[N_ENTRIES] = { { nullptr } };
  const gchar *start = file->rest.at;
  gchar encoding[GST_DEPTH_MAX_NAME];
  gsize n_values = 0;

  file->indexes_reference = gst_depth_header_has_reference_comment (file->rest.at, file->rest.end);
  if (!read_header (&file->rest, entries, error) ||
      !read_fields (file, entries, &n_values, error) || !read_counts (file, entries, error) ||
      !read_viewpoint (file, (GstDepthSpan){ start, file->rest.at }, entries[VIEWPOINT], error))
    return FALSE;
  gst_depth_span_word (&entries[DATA], encoding);
  if (IS (encoding, "ascii"))
    return read_ascii (file, n_values, error);
  if (IS (encoding, "binary_compressed"))
    return read_compressed (file, error);
  if (!IS (encoding, "binary"))
    return gst_depth_fail_input (
        error, "DATA is \"%s\", but must be ascii, binary or binary_compressed", encoding);
  gst_depth_file_use_records (file, file->rest.at);
  return take_bytes (file, file->n_points * gst_depth_file_record_bytes (file), error);
}
