#include "fileformat.h"
#include "common/util/error.h"

const GEnumValue file_formats[] = {
  { FORMAT_PLY, "PLY", "ply" },
  { FORMAT_BIN, "Packed records, as the layout says", "bin" },
  { FORMAT_CSV, "A row for each point, with its time, under one header", "csv" },
  { FORMAT_JSONL, "A line of JSON for each point, with its time", "jsonl" },
  { FORMAT_PCD, "The Point Cloud Library's PCD", "pcd" },
  { FORMAT_AUTO, "As the caps downstream or the file's extension say, or else PLY", "auto" },
  {},
};

/* A file with one of these extensions would be taken for a format that we don't write. */
static const gchar *const foreign_extensions[] = {
  "3ds",   "asc",     "bag",    "bz2", "copc", "dae",  "db3",   "drc",  "dxf",
  "e57",   "fbx",     "frames", "glb", "gltf", "gz",   "h5",    "hdf5", "jpeg",
  "jpg",   "json",    "las",    "laz", "mat",  "mcap", "npy",   "npz",  "obj",
  "off",   "parquet", "pkl",    "png", "pt",   "pth",  "pts",   "ptx",  "safetensors",
  "splat", "stl",     "tsv",    "txt", "usd",  "usdz", "vtk",   "vtp",  "xyz",
  "xyzi",  "xyzn",    "xyzrgb", "xz",  "zip",  "zst",  nullptr,
};

const gchar *
file_format_media_type (FileFormat format)
{
  static const gchar *const media_types[] = { [FORMAT_PLY] = "application/x-ply",
                                              [FORMAT_BIN] = "application/octet-stream",
                                              [FORMAT_CSV] = "text/csv",
                                              [FORMAT_JSONL] = "application/jsonl",
                                              [FORMAT_PCD] = "application/x-pcd" };

  return media_types[format];
}

static gboolean collect_beyond (GstPad *src_pad, gpointer locations);

/* Adds the location of each sink that gets the bytes of @src_pad as they are. */
static void
collect_locations (GstPad *src_pad, GPtrArray *locations)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (src_pad);
  g_autoptr (GstElement) next = peer ? gst_pad_get_parent_element (peer) : nullptr;
  GParamSpec *spec =
      next ? g_object_class_find_property (G_OBJECT_GET_CLASS (next), "location") : nullptr;
  gchar *location = nullptr;

  if (spec && spec->value_type == G_TYPE_STRING && spec->flags & G_PARAM_READABLE &&
      GST_OBJECT_FLAG_IS_SET (next, GST_ELEMENT_FLAG_SINK))
    g_object_get (next, "location", &location, nullptr);
  if (location)
    g_ptr_array_add (locations, location);
  else if (peer)
    gst_pad_forward (peer, collect_beyond, locations);
}

/* Queues, tees and the pads of bins put out any caps. An element that changes the bytes has caps of
 * its own, and the files beyond it are not ours. */
static gboolean
collect_beyond (GstPad *src_pad, gpointer locations)
{
  g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (src_pad);

  if (gst_caps_is_any (caps))
    collect_locations (src_pad, locations);
  return FALSE;
}

/* Returns the extension in lower case. It is empty if there is none, or if it is only a number, as
 * in cloud.%05d. */
static gchar *
extension_of (const gchar *location)
{
  const gchar *dot = strrchr (location, '.');
  gboolean is_extension = dot && !strpbrk (dot, "/%") && strpbrk (dot, G_CSET_a_2_z G_CSET_A_2_Z);

  return g_ascii_strdown (is_extension ? dot + 1 : "", -1);
}

/* Returns FORMAT_AUTO if the extension is none of ours. */
static FileFormat
format_of (const gchar *location)
{
  g_autofree gchar *extension = extension_of (location);
  FileFormat format = 0;

  while (format < FORMAT_AUTO && !g_str_equal (extension, file_formats[format].value_nick))
    format++;
  return g_str_equal (extension, "ndjson") ? FORMAT_JSONL : format;
}

/* Returns @preferred unless the peer's caps rule it out, and otherwise the first that they allow.
 */
static FileFormat
format_within_caps (GstPad *src_pad, FileFormat preferred, gboolean *is_narrowed)
{
  g_autoptr (GstCaps) allowed = gst_pad_peer_query_caps (src_pad, nullptr);
  FileFormat found = FORMAT_AUTO;

  *is_narrowed = !gst_caps_is_any (allowed);
  for (FileFormat format = 0; format < FORMAT_AUTO; format++) {
    g_autoptr (GstCaps) caps = gst_caps_new_empty_simple (file_format_media_type (format));

    if (gst_caps_can_intersect (caps, allowed) && (found == FORMAT_AUTO || format == preferred))
      found = format;
  }
  return found == FORMAT_AUTO ? preferred : found;
}

/* Objects if the name of a file doesn't suit the choice. A format that the user @has_stated is
 * written all the same. */
static void
check_name (FormatChoice *choice, const gchar *location, gboolean has_stated)
{
  g_autofree gchar *extension = extension_of (location);
  const gchar *nick = file_formats[choice->format].value_nick;
  FileFormat named = format_of (location);
  gboolean is_foreign = g_strv_contains (foreign_extensions, extension);

  if (named == choice->format || !*extension || (has_stated && named == FORMAT_AUTO) ||
      (choice->objection && !choice->is_only_doubt))
    return;

  g_clear_error (&choice->objection);
  choice->is_only_doubt = has_stated || (named == FORMAT_AUTO && !is_foreign);
  if (choice->is_only_doubt)
    (void) gst_depth_fail_setting (&choice->objection, "%s gets format=%s, despite its extension",
                                   location, nick);
  else if (is_foreign)
    (void) gst_depth_fail_setting (
        &choice->objection,
        "%s: .%s files can't be written. End the name in .ply, .pcd, .bin, .csv or .jsonl, or set "
        "format to keep it",
        location, extension);
  else
    (void) gst_depth_fail_setting (
        &choice->objection,
        "%s shares its bytes with a .%s file: give each format a pointcloudenc of its own",
        location, nick);
}

FormatChoice
file_format_choose (GstPad *src_pad, FileFormat wanted, FileFormat fallback)
{
  g_autoptr (GPtrArray) locations = g_ptr_array_new_with_free_func (g_free);
  FormatChoice choice = { .format = wanted };
  gboolean has_stated = wanted != FORMAT_AUTO;

  collect_locations (src_pad, locations);
  for (guint i = 0; i < locations->len && choice.format == FORMAT_AUTO; i++) {
    g_autofree gchar *lower = g_ascii_strdown (locations->pdata[i], -1);

    choice.format = format_of (lower);
    choice.is_nuscenes = g_str_has_suffix (lower, ".pcd.bin");
  }
  if (!has_stated)
    choice.format = format_within_caps (
        src_pad, choice.format == FORMAT_AUTO ? fallback : choice.format, &has_stated);
  for (guint i = 0; i < locations->len; i++)
    check_name (&choice, locations->pdata[i], has_stated);
  return choice;
}

/* A sink that writes a single file is the only kind of file sink that can seek. A tee would give
 * only its first branch's answer, so this asks each branch. */
static gboolean
can_seek (GstPad *src_pad, gpointer unused)
{
  g_autoptr (GstQuery) query = gst_query_new_seeking (GST_FORMAT_BYTES);
  g_autoptr (GstPad) peer = gst_pad_get_peer (src_pad);
  gboolean seekable = FALSE;

  if (peer && gst_pad_query (peer, query))
    gst_query_parse_seeking (query, nullptr, &seekable, nullptr, nullptr);
  return seekable || (peer && gst_pad_forward (peer, can_seek, nullptr));
}

gboolean
goes_into_one_file (GstPad *src_pad)
{
  return can_seek (src_pad, nullptr);
}
