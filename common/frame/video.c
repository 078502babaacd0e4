#include "video.h"

gboolean
gst_depth_caps_are_video (const GstCaps *caps)
{
  return caps && gst_caps_get_size (caps) > 0 &&
         g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (caps, 0)), "video/");
}

gboolean
gst_depth_video_info_from_caps (GstVideoInfo *video, const GstCaps *caps)
{
  static const GstVideoFormatInfo float_depth = { .name = "F32LE",
                                                  .flags = GST_VIDEO_FORMAT_FLAG_GRAY |
                                                           GST_VIDEO_FORMAT_FLAG_LE,
                                                  .bits = 32,
                                                  .n_components = 1,
                                                  .depth = { 32 },
                                                  .pixel_stride = { 4 },
                                                  .n_planes = 1 };
  const GstStructure *fields = gst_caps_get_structure (caps, 0);

  if (!gst_structure_has_name (fields, "video/x-depth")) {
    gboolean ok = gst_video_info_from_caps (video, caps);

    /* YUV has the limited range unless it says otherwise. */
    if (ok && GST_VIDEO_INFO_IS_YUV (video) &&
        video->colorimetry.range == GST_VIDEO_COLOR_RANGE_UNKNOWN)
      video->colorimetry.range = GST_VIDEO_COLOR_RANGE_16_235;
    return ok;
  }
  gst_video_info_init (video);
  video->finfo = &float_depth;
  if (!gst_structure_get (fields, "width", G_TYPE_INT, &video->width, "height", G_TYPE_INT,
                          &video->height, nullptr) ||
      video->width > G_MAXINT / 4)
    return FALSE;
  video->stride[0] = 4 * video->width;
  video->size = (gsize) video->stride[0] * video->height;
  return TRUE;
}

void
gst_depth_fixate_size (GstStructure *video, gint preferred_width, gint preferred_height,
                       gint *width, gint *height)
{
  guint64 wanted = preferred_width;

  if (gst_structure_get_int (video, "height", height))
    wanted = gst_util_uint64_scale_int_round (*height, preferred_width, preferred_height);
  gst_structure_fixate_field_nearest_int (video, "width", (gint) MIN (wanted, G_MAXINT));
  gst_structure_get_int (video, "width", width);
  wanted = gst_util_uint64_scale_int_round (*width, preferred_height, preferred_width);
  gst_structure_fixate_field_nearest_int (video, "height", (gint) MIN (wanted, G_MAXINT));
  gst_structure_get_int (video, "height", height);
}

void
gst_depth_image_init (DkImage *image, const GstVideoInfo *video, guint8 *plane, gsize stride)
{
  const GstVideoFormatInfo *format = video->finfo;
  gboolean rgb = GST_VIDEO_FORMAT_INFO_IS_RGB (format);

  *image = (DkImage){
    .data = plane + format->poffset[0],
    .stride = stride,
    .width = video->width,
    .height = video->height,
    .pixel_stride = format->pixel_stride[0],
    .bits = format->depth[0],
    .shift = format->shift[0],
    .big_endian = format->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE (format),
    .to_green = (gint8) (rgb ? (gint) format->poffset[1] - (gint) format->poffset[0] : 0),
    .to_blue = (gint8) (rgb ? (gint) format->poffset[2] - (gint) format->poffset[0] : 0),
    .limited_range = video->colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235,
  };
}
