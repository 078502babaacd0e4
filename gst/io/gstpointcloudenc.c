/**
 * SECTION:element-pointcloudenc
 *
 * Writes point clouds in a file format: each as a file of its own, or all as the rows of one table.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=10 ! cudadeproject ! pointcloudenc format=ply ! \
 *     multifilesink location=cloud-%03d.ply
 * ]|
 */
#include "common/base/transform.h"
#include "common/formats/layout.h"
#include "common/formats/pointfile.h"
#include "gst/elements.h"

G_DECLARE_FINAL_TYPE (GstPointCloudEnc, gst_point_cloud_enc, GST, POINT_CLOUD_ENC,
                      GstDepthTransform)

typedef enum {
  FORMAT_PLY,
  FORMAT_BIN,
  FORMAT_CSV,
  FORMAT_JSONL,
  FORMAT_PCD,
} Format;

struct _GstPointCloudEnc {
  GstDepthTransform parent;
  Format format;
  GstDepthEncoding encoding;
  const gchar *layout_text;
  GstDepthLayout layout;
  GstDepthFileWriter writer;
  guint64 n_written;
  gchar *csv_header;
};

G_DEFINE_TYPE (GstPointCloudEnc, gst_point_cloud_enc, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (pointcloudenc, "pointcloudenc", GST_RANK_NONE,
                             gst_point_cloud_enc_get_type ())

static const GEnumValue formats[] = {
  { FORMAT_PLY, "PLY", "ply" },
  { FORMAT_BIN, "Packed records, as the layout says", "bin" },
  { FORMAT_CSV, "A row for each point, with its time, under one header", "csv" },
  { FORMAT_JSONL, "A line of JSON for each point, with its time", "jsonl" },
  { FORMAT_PCD, "The Point Cloud Library's PCD", "pcd" },
  {},
};

static const GEnumValue encodings[] = {
  { GST_DEPTH_ENCODING_AUTO, "Binary, but text for a PCD file in map coordinates", "auto" },
  { GST_DEPTH_ENCODING_BINARY, "Little-endian records", "binary" },
  { GST_DEPTH_ENCODING_ASCII, "Text", "ascii" },
  { GST_DEPTH_ENCODING_COMPRESSED, "PCD's binary_compressed", "compressed" },
  {},
};

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (ENUM, GstPointCloudEnc, format, "format", "The file format",
                      .values = formats, .before_start = TRUE),
  GST_DEPTH_PROPERTY (ENUM, GstPointCloudEnc, encoding, "encoding",
                      "How PLY and PCD store their points", .values = encodings),
  GST_DEPTH_PROPERTY (STRING, GstPointCloudEnc, layout_text, "layout",
                      "For format=bin: " GST_DEPTH_LAYOUT_BLURB, .initial_text = "xyzi"),
  {},
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);

  if (self->encoding == GST_DEPTH_ENCODING_COMPRESSED && self->format != FORMAT_PCD)
    return gst_depth_fail_setting (error, "encoding=compressed is only for format=pcd");
  return gst_depth_layout_parse (&self->layout, self->layout_text ? self->layout_text : "", error);
}

static gboolean
output_caps (GstDepthTransform *base, const GstStructure *input, GstStructure *output)
{
  static const gchar *const media_types[] = { "application/x-ply", "application/octet-stream",
                                              "text/csv", "application/jsonl",
                                              "application/x-pcd" };

  return gst_structure_has_name (output, media_types[GST_POINT_CLOUD_ENC (base)->format]);
}

/* Returns whether a sink downstream writes a single file, which is the only kind of file sink that
 * can seek. A tee would give only its first branch's answer, so this asks each branch. */
static gboolean
goes_into_one_file (GstPad *src_pad, gpointer unused)
{
  g_autoptr (GstQuery) query = gst_query_new_seeking (GST_FORMAT_BYTES);
  g_autoptr (GstPad) peer = gst_pad_get_peer (src_pad);
  gboolean seekable = FALSE;

  if (peer && gst_pad_query (peer, query))
    gst_query_parse_seeking (query, nullptr, &seekable, nullptr, nullptr);
  return seekable || (peer && gst_pad_forward (peer, goes_into_one_file, nullptr));
}

static GstBuffer *
encode (GstPointCloudEnc *self, const GstDepthFrame *cloud, GstClockTime pts, GError **error)
{
  const GstSegment *segment = &self->parent.parent.segment;
  GstClockTime time = segment->format == GST_FORMAT_TIME
                          ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, pts)
                          : pts;
  gboolean grows = self->format == FORMAT_CSV || self->format == FORMAT_JSONL;

  if (!grows && self->n_written == 1 && goes_into_one_file (self->parent.parent.srcpad, nullptr)) {
    (void) gst_depth_fail (error, STREAM, ENCODE,
                           "such a file holds one cloud, and a second has come: use multifilesink "
                           "to get a file for each");
    return nullptr;
  }
  switch (self->format) {
    case FORMAT_PLY:
      return gst_depth_ply_write (&self->writer, cloud, self->encoding, error);
    case FORMAT_PCD:
      return gst_depth_pcd_write (&self->writer, cloud, self->encoding, error);
    case FORMAT_BIN:
      return gst_depth_layout_pack (&self->layout, &self->writer, cloud, error);
    default:
      return gst_depth_rows_write (&self->writer, cloud, time,
                                   self->format == FORMAT_CSV ? &self->csv_header : nullptr, error);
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

/* This is also called after a flush, at which filesink empties its file. */
static void
stop (GstDepthTransform *base)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);

  self->n_written = 0;
  g_clear_pointer (&self->csv_header, g_free);
  gst_depth_file_writer_clear (&self->writer);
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
  klass->parent_class.flush = stop;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_point_cloud_enc_init (GstPointCloudEnc *self)
{
  self->parent.driver.context.host_only = TRUE;
}
