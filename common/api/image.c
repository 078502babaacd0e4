/* Maps video formats to tensors, and back. */
#include "common/frame/video.h"
#include "private.h"

typedef struct {
  const gchar *format;
  GstDepthDataType type;
  guint channels; /* 0 for two dimensions */
} Format;

/* A tensor gets the first format that fits its type and shape. */
static const Format formats[] = {
  { "GRAY16_LE", GST_DEPTH_DATA_TYPE_UINT16, 0 }, { "F32LE", GST_DEPTH_DATA_TYPE_FLOAT32, 0 },
  { "GRAY8", GST_DEPTH_DATA_TYPE_UINT8, 0 },      { "RGB", GST_DEPTH_DATA_TYPE_UINT8, 3 },
  { "BGR", GST_DEPTH_DATA_TYPE_UINT8, 3 },        { "RGBA", GST_DEPTH_DATA_TYPE_UINT8, 4 },
  { "BGRA", GST_DEPTH_DATA_TYPE_UINT8, 4 },       { "RGBx", GST_DEPTH_DATA_TYPE_UINT8, 4 },
  { "BGRx", GST_DEPTH_DATA_TYPE_UINT8, 4 },
};

gboolean
gst_depth_image_to_tensor (GstCaps *caps, GstBuffer *buffer, GstDepthTensor *tensor, gsize *offset,
                           GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const Format *format = nullptr;
  GstVideoInfo video;

  if (!gst_depth_video_info_from_caps (&video, caps))
    return gst_depth_fail_input (error, "the video's caps are not valid");
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    if (g_str_equal (formats[i].format, GST_VIDEO_INFO_NAME (&video)))
      format = &formats[i];
  if (!format)
    return gst_depth_fail_input (error,
                                 "%s video is not an array: ask for GRAY8, GRAY16_LE, RGB or RGBA",
                                 GST_VIDEO_INFO_NAME (&video));

  gint stride = meta ? meta->stride[0] : video.stride[0];
  gsize size = gst_buffer_get_size (buffer);
  *offset = meta ? meta->offset[0] : 0;
  *tensor = (GstDepthTensor){ .type = format->type,
                              .n_dims = format->channels ? 3 : 2,
                              .shape = { video.height, video.width, format->channels },
                              .stride = MAX (stride, 0) };
  if (tensor->stride < gst_depth_tensor_row_bytes (tensor) ||
      tensor->stride % dk_type_size ((DkType) tensor->type) || *offset > size ||
      size - *offset < gst_depth_tensor_span (tensor))
    return gst_depth_fail_input (
        error, "a buffer of %zu bytes with a stride of %d is no array of %dx%d %s pixels", size,
        stride, video.width, video.height, format->format);
  return TRUE;
}

GstCaps *
gst_depth_image_caps (const GstDepthTensor *tensor, GError **error)
{
  for (const Format *format = formats; format < formats + G_N_ELEMENTS (formats); format++) {
    if (tensor->type != format->type || tensor->n_dims != (format->channels ? 3 : 2) ||
        (format->channels && tensor->shape[2] != format->channels) ||
        gst_depth_tensor_span (tensor) == 0)
      continue;

    GstCaps *caps = gst_caps_new_simple (
        format->type == GST_DEPTH_DATA_TYPE_FLOAT32 ? "video/x-depth" : "video/x-raw", "format",
        G_TYPE_STRING, format->format, "width", G_TYPE_INT, (gint) tensor->shape[1], "height",
        G_TYPE_INT, (gint) tensor->shape[0], "framerate", GST_TYPE_FRACTION, 0, 1, nullptr);
    if (tensor->device != GST_DEPTH_HOST)
      gst_caps_set_features (caps, 0,
                             gst_caps_features_from_string (GST_DEPTH_CAPS_FEATURE_DEVICE));
    return caps;
  }

  g_autofree gchar *given = gst_depth_tensor_describe (tensor);
  (void) gst_depth_fail_input (
      error, "an image is U8, U16 or F32 [height,width], or U8 [height,width,3 or 4], not %s",
      given);
  return nullptr;
}
