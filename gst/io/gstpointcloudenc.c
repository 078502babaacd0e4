/**
 * SECTION:element-pointcloudenc
 *
 * Writes point clouds in a file format: each as a file of its own, or all as the rows of one table.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=10 ! cudadeproject ! pointcloudenc ! \
 *     multifilesink location=cloud-%03d.ply
 * ]|
 */
#include "common/base/transform.h"
#include "common/formats/pointfile.h"
#include "fileformat.h"
#include "gst/elements.h"

G_DECLARE_FINAL_TYPE (GstPointCloudEnc, gst_point_cloud_enc, GST, POINT_CLOUD_ENC,
                      GstDepthTransform)

struct _GstPointCloudEnc {
  GstDepthTransform parent;
  FileFormat wanted_format;
  GstDepthEncoding encoding;
  const gchar *layout_text;
  GstDepthLayout layout;
  FormatChoice choice; /* made with the caps */
  gboolean has_warned;
  GstDepthFileWriter writer;
  guint64 n_written;
  gchar *csv_header;
};

G_DEFINE_TYPE (GstPointCloudEnc, gst_point_cloud_enc, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (pointcloudenc, "pointcloudenc", GST_RANK_NONE,
                             gst_point_cloud_enc_get_type ())

static const GEnumValue encodings[] = {
  { GST_DEPTH_ENCODING_AUTO, "Binary, but text for a PCD file in map coordinates", "auto" },
  { GST_DEPTH_ENCODING_BINARY, "Little-endian records", "binary" },
  { GST_DEPTH_ENCODING_ASCII, "Text", "ascii" },
  { GST_DEPTH_ENCODING_COMPRESSED, "PCD's binary_compressed", "compressed" },
  {},
};

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (ENUM, GstPointCloudEnc, wanted_format, "format", "The file format",
                      .values = file_formats, .initial = FORMAT_AUTO, .before_start = TRUE),
  GST_DEPTH_PROPERTY (ENUM, GstPointCloudEnc, encoding, "encoding",
                      "How PLY and PCD store their points", .values = encodings),
  GST_DEPTH_PROPERTY (STRING, GstPointCloudEnc, layout_text, "layout",
                      "For format=bin: " GST_DEPTH_LAYOUT_BLURB " (default: xyzi)",
                      .initial_text = nullptr),
  {},
};

static gboolean
check_encoding (const GstPointCloudEnc *self, FileFormat format, GError **error)
{
  return self->encoding != GST_DEPTH_ENCODING_COMPRESSED || format == FORMAT_PCD ||
         format == FORMAT_AUTO ||
         gst_depth_fail_setting (error, "encoding=compressed is only for format=pcd");
}

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);

  return check_encoding (self, self->wanted_format, error) &&
         (!self->layout_text || gst_depth_layout_parse (&self->layout, self->layout_text, error));
}

static gboolean
output_caps (GstDepthTransform *base, const GstStructure *input, GstStructure *output)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);
  FileFormat fallback = self->encoding == GST_DEPTH_ENCODING_COMPRESSED ? FORMAT_PCD
                        : self->layout_text                             ? FORMAT_BIN
                                                                        : FORMAT_PLY;

  g_clear_error (&self->choice.objection);
  self->choice = file_format_choose (base->parent.srcpad, self->wanted_format, fallback);
  if (!self->layout_text)
    gst_depth_layout_parse (&self->layout, self->choice.is_nuscenes ? "nuscenes" : "xyzi", nullptr);
  return gst_structure_has_name (output, file_format_media_type (self->choice.format));
}

/* Negotiation can't fail with a message, so the first cloud brings up what it has found. */
static gboolean
check_choice (GstPointCloudEnc *self, GError **error)
{
  const GError *objection = self->choice.objection;

  if (objection && !self->choice.is_only_doubt)
    return gst_depth_fail_setting (error, "%s", objection->message);
  if (objection && !self->has_warned)
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS, ("%s", objection->message), (nullptr));
  self->has_warned |= objection != nullptr;
  return check_encoding (self, self->choice.format, error);
}

static GstBuffer *
encode (GstPointCloudEnc *self, const GstDepthFrame *cloud, GstClockTime pts, GError **error)
{
  const GstSegment *segment = &self->parent.parent.segment;
  GstClockTime time = segment->format == GST_FORMAT_TIME
                          ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, pts)
                          : pts;
  FileFormat format = self->choice.format;
  gboolean grows = format == FORMAT_CSV || format == FORMAT_JSONL;

  if (!check_choice (self, error))
    return nullptr;
  if (!grows && self->n_written == 1 && goes_into_one_file (self->parent.parent.srcpad)) {
    (void) gst_depth_fail (error, STREAM, ENCODE,
                           "such a file holds one cloud, and a second has come: use multifilesink "
                           "to get a file for each");
    return nullptr;
  }
  switch (format) {
    case FORMAT_PLY:
      return gst_depth_ply_write (&self->writer, cloud, self->encoding, error);
    case FORMAT_PCD:
      return gst_depth_pcd_write (&self->writer, cloud, self->encoding, error);
    case FORMAT_BIN:
      return gst_depth_records_write (&self->writer, cloud, &self->layout, error);
    default:
      return gst_depth_rows_write (&self->writer, cloud, time,
                                   format == FORMAT_CSV ? &self->csv_header : nullptr, error);
  }
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);
  g_auto (GstDepthFrame) cloud;
  GstBuffer *output = gst_depth_job_read_frame (job, &base->port, input, &cloud, error)
                          ? encode (self, &cloud, GST_BUFFER_PTS (input), error)
                          : nullptr;

  if (!output)
    return FALSE;
  gst_depth_job_write_buffer (job, output);
  self->n_written++;
  return TRUE;
}

/* At a flush, filesink empties its file. */
static void
flush (GstDepthTransform *base)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);

  self->n_written = 0;
  g_clear_pointer (&self->csv_header, g_free);
  gst_depth_file_writer_clear (&self->writer);
}

static void
stop (GstDepthTransform *base)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);

  flush (base);
  g_clear_error (&self->choice.objection);
  self->has_warned = FALSE;
}

static void
gst_point_cloud_enc_class_init (GstPointCloudEncClass *klass)
{
  gst_depth_element_class_describe (klass, "Point cloud encoder", "Codec/Encoder",
                                    "Writes point clouds in a file format", GST_DEPTH_POINTS_CAPS,
                                    "application/x-ply; application/x-pcd; "
                                    "application/octet-stream; text/csv; application/jsonl");
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.output_caps = output_caps;
  klass->parent_class.flush = flush;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_point_cloud_enc_init (GstPointCloudEnc *self)
{
  self->parent.driver.context.host_only = TRUE;
}
