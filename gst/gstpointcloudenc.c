/**
 * SECTION:element-pointcloudenc
 *
 * Writes each point cloud as a file, one to a buffer.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=10 ! cudadeproject ! pointcloudenc format=ply !
 * multifilesink location=cloud-%03d.ply
 * ]|
 */
#include "common/ply.h"
#include "common/transform.h"
#include "elements.h"

G_DECLARE_FINAL_TYPE (GstPointCloudEnc, gst_point_cloud_enc, GST, POINT_CLOUD_ENC,
                      GstDepthTransform)

typedef enum {
  FORMAT_PLY,
} Format;

struct _GstPointCloudEnc {
  GstDepthTransform parent;
  Format format;
  guint64 n_written;
};

G_DEFINE_TYPE (GstPointCloudEnc, gst_point_cloud_enc, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (pointcloudenc, "pointcloudenc", GST_RANK_NONE,
                             gst_point_cloud_enc_get_type ())

static const GEnumValue formats[] = {
  { FORMAT_PLY, "Binary PLY", "ply" },
  { 0 },
};

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (ENUM, GstPointCloudEnc, format, "format", "The file format",
                      .values = formats, .before_start = TRUE),
  { 0 },
};

/* Of the sinks that write files, only those that write a single one can seek in it. */
static gboolean
goes_into_one_file (GstDepthTransform *base)
{
  g_autoptr (GstQuery) query = gst_query_new_seeking (GST_FORMAT_BYTES);
  gboolean seekable = FALSE;

  if (gst_pad_peer_query (base->parent.srcpad, query))
    gst_query_parse_seeking (query, NULL, &seekable, NULL, NULL);
  return seekable;
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstPointCloudEnc *self = GST_POINT_CLOUD_ENC (base);

  if (self->n_written == 1 && goes_into_one_file (base))
    return gst_depth_fail (error, STREAM, ENCODE,
                           "a PLY file holds one cloud, and a second has come: use multifilesink "
                           "to get a file for each");

  g_auto (GstDepthFrame) cloud;
  GstBuffer *file = gst_depth_job_read_frame (job, &base->inlet, input, &cloud, error)
                        ? gst_depth_ply_encode (&cloud, error)
                        : NULL;
  if (!file)
    return FALSE;
  gst_depth_job_write_buffer (job, file);
  self->n_written++;
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  GST_POINT_CLOUD_ENC (base)->n_written = 0;
}

static void
gst_point_cloud_enc_class_init (GstPointCloudEncClass *klass)
{
  gst_depth_element_class_describe (klass, "Point cloud encoder", "Codec/Encoder",
                                    "Writes point clouds in a file format", GST_DEPTH_POINTS_CAPS,
                                    "application/x-ply");
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_point_cloud_enc_init (GstPointCloudEnc *self)
{
  self->parent.engine.host_only = TRUE;
}
