#include "filekind.h"
#include "common/util/text.h"
#include "span.h"

#include <string.h>

/* Fewer bytes than this may all be printable by chance. */
#define LEAST_TEXT_BYTES 48

#define CONVERT ": convert it to PLY or PCD"
#define UNPACK ": unpack it first"
#define EXTRACT ": extract its point clouds first"
#define PICTURE ": decode it with decodebin, and turn depth into points with cudadeproject"

/* A '?' stands for any byte. Each signature fixes at least four, so that records don't begin with
 * one by chance. */
#define SIGNATURE(bytes, what) { bytes, sizeof (bytes) - 1, what }
static const struct {
  const gchar *bytes;
  gsize size;
  const gchar *what;
} signatures[] = {
  SIGNATURE ("LASF????????????????????\1", "a LAS or LAZ file" CONVERT),
  SIGNATURE ("ASTM-E57", "an E57 file" CONVERT),
  SIGNATURE ("DRACO", "a Draco file" CONVERT),
  SIGNATURE ("glTF?\0\0\0", "a glTF file" CONVERT),
  SIGNATURE ("# vtk DataFile", "a VTK file" CONVERT),
  SIGNATURE ("\x89HDF\r\n", "an HDF5 file" EXTRACT),
  SIGNATURE ("MATLAB ", "a MATLAB file" EXTRACT),
  SIGNATURE ("PAR1\x15", "a Parquet file" CONVERT),
  SIGNATURE ("ARROW1", "an Arrow or Feather file" CONVERT),
  SIGNATURE ("\x80\4\x95????\0\0\0\0", "a Python pickle: save the array with numpy.save"),
  SIGNATURE ("\x80\5\x95????\0\0\0\0", "a Python pickle: save the array with numpy.save"),
  SIGNATURE ("#ROSBAG", "a ROS bag" EXTRACT),
  SIGNATURE ("\x89MCAP", "an MCAP recording" EXTRACT),
  SIGNATURE ("SQLite format 3", "an SQLite database, such as a ROS 2 bag" EXTRACT),
  SIGNATURE ("\xd4\xc3\xb2\xa1", "a capture of network packets" EXTRACT),
  SIGNATURE ("\x4d\x3c\xb2\xa1", "a capture of network packets" EXTRACT),
  SIGNATURE ("\n\r\r\n????\x4d\x3c\x2b\x1a", "a capture of network packets" EXTRACT),
  SIGNATURE ("PK\3\4", "a zip archive, such as an .npz file" UNPACK),
  SIGNATURE ("\x1f\x8b\x08\0", "compressed with gzip" UNPACK),
  SIGNATURE ("\x1f\x8b\x08\x04", "compressed with gzip" UNPACK),
  SIGNATURE ("\x1f\x8b\x08\x08", "compressed with gzip" UNPACK),
  SIGNATURE ("BZh?1AY&SY", "compressed with bzip2" UNPACK),
  SIGNATURE ("\3757zXZ\0", "compressed with xz" UNPACK),
  SIGNATURE ("\x28\xb5\x2f\xfd", "compressed with Zstandard" UNPACK),
  SIGNATURE ("\x04\x22\x4d\x18", "compressed with LZ4" UNPACK),
  SIGNATURE ("7z\xbc\xaf\x27\x1c", "a 7-Zip archive" UNPACK),
  SIGNATURE ("\x89PNG\r\n", "a PNG picture" PICTURE),
  SIGNATURE ("\xff\xd8\xff\xe0", "a JPEG picture" PICTURE),
  SIGNATURE ("\xff\xd8\xff\xe1", "a JPEG picture" PICTURE),
  SIGNATURE ("\xff\xd8\xff\xdb", "a JPEG picture" PICTURE),
  SIGNATURE ("II*\0", "a TIFF picture" PICTURE),
  SIGNATURE ("MM\0*", "a TIFF picture" PICTURE),
  SIGNATURE ("\x76\x2f\x31\x01", "an OpenEXR picture" PICTURE),
  SIGNATURE ("\x1a\x45\xdf\xa3", "a Matroska video" PICTURE),
  SIGNATURE ("\0\0??ftyp", "an MP4 video" PICTURE),
  SIGNATURE ("\xff\xfe?\0?\0?\0?\0", "text in UTF-16: save it as PLY or PCD in UTF-8"),
};

static gboolean
begins_with (const guint8 *start, gsize size, const gchar *pattern, gsize pattern_size)
{
  if (size < pattern_size)
    return FALSE;
  for (gsize i = 0; i < pattern_size; i++)
    if (pattern[i] != '?' && (guint8) pattern[i] != start[i])
      return FALSE;
  return TRUE;
}

static gboolean
is_text (const guint8 *start, gsize size)
{
  gsize n_separators = 0, n_numeric = 0, n_beyond_ascii = 0;

  for (gsize i = gst_depth_bom_length (start, size); i < size; i++) {
    if (g_ascii_iscntrl (start[i]) && !g_ascii_isspace (start[i]))
      return FALSE;
    n_separators += g_ascii_isspace (start[i]) || start[i] == ',';
    n_numeric += strchr ("0123456789+-.;", start[i]) != nullptr;
    n_beyond_ascii += start[i] >= 0x80;
  }
  return n_separators > 0 && 8 * n_beyond_ascii < size &&
         (size >= LEAST_TEXT_BYTES || 4 * (n_numeric + n_separators) >= 3 * size);
}

const gchar *
gst_depth_foreign_file_describe (const guint8 *start, gsize size)
{
  const gsize tar_magic_at = 257;

  for (gsize i = 0; i < G_N_ELEMENTS (signatures); i++)
    if (begins_with (start, size, signatures[i].bytes, signatures[i].size))
      return signatures[i].what;
  if (size > tar_magic_at && begins_with (start + tar_magic_at, size - tar_magic_at, "ustar", 5))
    return "a tar archive" UNPACK;
  return is_text (start, size) ? "text with no PLY or PCD header" CONVERT : nullptr;
}

GstDepthPointFileKind
gst_depth_point_file_kind (const guint8 *start, gsize size)
{
  static const gchar *const pcd_words[] = { "version", "fields", "columns", nullptr };
  GstDepthSpan text = { (const gchar *) start + gst_depth_bom_length (start, size),
                        (const gchar *) start + MIN (size, GST_DEPTH_POINT_FILE_PROBE_BYTES) },
               line;
  gchar word[GST_DEPTH_MAX_NAME];

  if (begins_with (start, size, "\x93NUMPY", 6))
    return GST_DEPTH_FILE_NPY;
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
