/**
 * SECTION:element-pointclouddec
 *
 * Reads PLY, PCD and .npy files, lidar sweeps that are packed records, and frames that were stored
 * as safetensors.
 *
 * |[
 * gst-launch-1.0 multifilesrc location=%06d.bin ! pointclouddec layout=kitti ! \
 *     cudarender3d ! videoconvert ! autovideosink
 * ]|
 */
#include "common/base/decoder.h"
#include "common/formats/layoutcheck.h"
#include "common/formats/pointfile.h"
#include "common/frame/safetensors.h"
#include "gst/elements.h"

#define NOTABLE_ROUNDING_M 0.0005

G_DECLARE_FINAL_TYPE (GstPointCloudDec, gst_point_cloud_dec, GST, POINT_CLOUD_DEC, GstDepthDecoder)

struct _GstPointCloudDec {
  GstDepthDecoder parent;
  const gchar *layout_text;
  gboolean applies_viewpoint;
  GstDepthLayout layout;
  gboolean has_checked_layout, has_warned_of_viewpoint;
  GstDepthPointFileKind kind; /* of the frame that has begun */
};

G_DEFINE_TYPE (GstPointCloudDec, gst_point_cloud_dec, GST_TYPE_DEPTH_DECODER)
GST_ELEMENT_REGISTER_DEFINE (pointclouddec, "pointclouddec", GST_RANK_PRIMARY,
                             gst_point_cloud_dec_get_type ())

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (STRING, GstPointCloudDec, layout_text, "layout",
                      "Of packed records, or of an .npy file's columns. " GST_DEPTH_LAYOUT_BLURB
                      " (default: the input is PLY, PCD, .npy or stored frames)",
                      .initial_text = nullptr),
  GST_DEPTH_PROPERTY (BOOLEAN, GstPointCloudDec, applies_viewpoint, "apply-viewpoint",
                      "Move a PCD file's points by its VIEWPOINT, as pcl_viewer does",
                      .initial = FALSE),
  {},
};

static gboolean
configure (GstDepthDecoder *base, GError **error)
{
  GstPointCloudDec *self = GST_POINT_CLOUD_DEC (base);

  self->has_checked_layout = self->has_warned_of_viewpoint = FALSE;
  return !self->layout_text || gst_depth_layout_parse (&self->layout, self->layout_text, error);
}

static gboolean
is_point_file (const GstPointCloudDec *self)
{
  return self->kind == GST_DEPTH_FILE_PLY || self->kind == GST_DEPTH_FILE_PCD ||
         self->kind == GST_DEPTH_FILE_NPY;
}

/* Says what a file that begins with @start is, instead of what @error says, if that is known. */
static gboolean
fail_as_no_frame (const guint8 *start, gsize size, GError **error)
{
  const gchar *foreign = gst_depth_foreign_file_describe (start, size);

  if (!foreign)
    return gst_depth_fail_in (error, "the input is not PLY, PCD, .npy or a stored frame (for bare "
                                     "records with no header, set layout): ");
  g_clear_error (error);
  return gst_depth_fail_input (error, "it is %s", foreign);
}

static gboolean
measure (GstDepthDecoder *base, GstAdapter *bytes, guint64 file_size, gsize *size, GError **error)
{
  GstPointCloudDec *self = GST_POINT_CLOUD_DEC (base);
  guint8 start[GST_DEPTH_POINT_FILE_PROBE_BYTES];
  gsize n = MIN (gst_adapter_available (bytes), sizeof start);

  if (n > 0)
    gst_adapter_copy (bytes, start, 0, n);
  self->kind = gst_depth_point_file_kind (start, n);
  if (is_point_file (self)) {
    *size = GST_DEPTH_UNTIL_THE_END;
    return (!self->layout_text || self->kind == GST_DEPTH_FILE_NPY ||
            gst_depth_fail_setting (error, "it has a header, so layout must not be set")) &&
           (file_size <= GST_DEPTH_MAX_POINT_FILE_BYTES ||
            gst_depth_fail_input (error, "a PLY, PCD or .npy file can have at most %u GiB",
                                  (guint) (GST_DEPTH_MAX_POINT_FILE_BYTES >> 30)));
  }
  if (!self->layout_text)
    return self->kind == GST_DEPTH_FILE_UNDECIDED ||
           gst_depth_safetensors_measure (bytes, size, error) || fail_as_no_frame (start, n, error);
  *size = GST_DEPTH_UNTIL_THE_END;
  return file_size / self->layout.record_bytes <= DK_MAX_ROWS ||
         gst_depth_fail_input (error, "a sweep can have at most %u points", DK_MAX_ROWS);
}

static gboolean
inspect_records (GstPointCloudDec *self, GstBuffer *input, GError **error)
{
  gsize size = gst_buffer_get_size (input), record = self->layout.record_bytes;
  g_autofree gchar *doubt = nullptr;
  guint8 start[GST_DEPTH_POINT_FILE_PROBE_BYTES];
  gsize n = gst_buffer_extract (input, 0, start, sizeof start);
  const gchar *foreign = gst_depth_foreign_file_describe (start, n);

  if (gst_depth_safetensors_begins (start, n))
    return gst_depth_fail_setting (error, "it is a stored frame, so layout must not be set");
  if (foreign)
    return gst_depth_fail_input (error, "it is not packed records, but %s", foreign);
  if (size % record != 0)
    return gst_depth_fail_input (
        error,
        "%zu bytes are not a whole number of records: layout=%s has %zu bytes to a point, which "
        "leaves %zu over",
        size, self->layout_text, record, size % record);

  /* A source keeps to one layout, so one sweep is enough to check it. */
  if (self->has_checked_layout || size / record < GST_DEPTH_LEAST_RECORDS_TO_CHECK)
    return TRUE;
  if (!gst_depth_layout_check (&self->layout, input, &doubt, error))
    return gst_depth_fail_in (error, "layout=%s: ", self->layout_text);
  self->has_checked_layout = TRUE;
  if (doubt)
    GST_ELEMENT_WARNING (self, STREAM, DECODE, ("layout=%s: %s", self->layout_text, doubt),
                         (nullptr));
  return TRUE;
}

static gboolean
inspect (GstDepthDecoder *base, GstBuffer *input, GstStructure *caps, GError **error)
{
  GstPointCloudDec *self = GST_POINT_CLOUD_DEC (base);
  GstDepthTimes times;
  GstMapInfo map;

  if (is_point_file (self))
    return TRUE;
  if (self->layout_text)
    return inspect_records (self, input, error);
  if (self->kind == GST_DEPTH_FILE_UNDECIDED)
    return gst_depth_fail_input (error, "it is empty, or cut short in its header");
  if (!gst_buffer_map (input, &map, GST_MAP_READ))
    return gst_depth_fail (error, RESOURCE, READ, "the input buffer can't be read");
  g_auto (GstDepthFrame) frame;
  gboolean ok =
      gst_depth_safetensors_parse (map.data, map.size, GST_DEPTH_POINTS, &frame, &times, error);
  gst_buffer_unmap (input, &map);
  if (!ok)
    return gst_depth_fail_in (error, "a stored frame is damaged: ");

  gst_depth_frame_to_caps (&frame, caps);
  if (GST_CLOCK_TIME_IS_VALID (times.pts)) {
    GST_BUFFER_PTS (input) = times.pts;
    GST_BUFFER_DURATION (input) = times.duration;
  }
  return TRUE;
}

static gboolean
decode_records (GstPointCloudDec *self, GstDepthJob *job, GstBuffer *input, GError **error)
{
  const guint8 *records;
  g_auto (GstDepthFrame) cloud;

  gst_depth_layout_describe (&self->layout, gst_buffer_get_size (input) / self->layout.record_bytes,
                             &cloud);
  if (!gst_depth_job_read_bytes (job, &self->parent.port, input, &records, error) ||
      !gst_depth_job_write_frame (job, &cloud, error))
    return FALSE;
  gst_depth_layout_unpack (&self->layout, job->stream, records, &cloud);
  return TRUE;
}

static gboolean
allocate_cloud (gpointer job, GstDepthFrame *cloud, GError **error)
{
  return gst_depth_job_write_frame_from_host (job, cloud, error);
}

static void
warn_about (GstPointCloudDec *self, const GstDepthReading *reading)
{
  if (reading->rounding_m > NOTABLE_ROUNDING_M)
    GST_ELEMENT_WARNING (self, STREAM, DECODE,
                         ("The cloud is so wide that its coordinates are rounded by up to %.2g m",
                          reading->rounding_m),
                         (nullptr));
  if (reading->left_viewpoint && !self->has_warned_of_viewpoint)
    GST_ELEMENT_WARNING (self, STREAM, DECODE,
                         ("The PCD file has a VIEWPOINT, and its points are taken as they are. If "
                          "they are relative to the sensor, set apply-viewpoint=true"),
                         (nullptr));
  self->has_warned_of_viewpoint |= reading->left_viewpoint;
}

static gboolean
decode_on_host (GstPointCloudDec *self, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstDepthReading reading = { .kind = self->kind,
                              .layout = self->layout_text ? &self->layout : nullptr,
                              .applies_viewpoint = self->applies_viewpoint,
                              .allocate = allocate_cloud,
                              .user_data = job };
  GstMapInfo map;

  if (!gst_buffer_map (input, &map, GST_MAP_READ))
    return gst_depth_fail (error, RESOURCE, READ, "the input buffer can't be read");
  gboolean ok = gst_depth_point_file_read (map.data, map.size, &reading, error);
  gst_buffer_unmap (input, &map);
  if (ok)
    warn_about (self, &reading);
  return ok;
}

static gboolean
process (GstDepthDecoder *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstPointCloudDec *self = GST_POINT_CLOUD_DEC (base);

  if (is_point_file (self) || (self->layout_text && !gst_depth_layout_only_copies (&self->layout)))
    return decode_on_host (self, job, input, error);
  if (self->layout_text)
    return decode_records (self, job, input, error);
  if (base->driver.output.form == GST_DEPTH_FORM_PLAIN) {
    gst_depth_job_write_buffer (job, gst_buffer_copy (input));
    return TRUE;
  }

  g_auto (GstDepthFrame) frame;
  return gst_depth_job_read_frame (job, &base->port, input, &frame, error) &&
         gst_depth_job_pass_frame (job, input, &frame, error);
}

static void
gst_point_cloud_dec_class_init (GstPointCloudDecClass *klass)
{
  g_autofree gchar *frames = gst_depth_frame_kinds_caps ();

  gst_depth_element_class_describe (klass, "Point cloud decoder", "Codec/Decoder",
                                    "Reads PLY, PCD, .npy, packed point records and stored frames",
                                    GST_DEPTH_FILE_CAPS "; application/octet-stream", frames);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.measure = measure;
  klass->parent_class.inspect = inspect;
  klass->parent_class.process = process;
}

static void
gst_point_cloud_dec_init (GstPointCloudDec *self)
{
}
