#include "mask.h"
#include "common/camera/camera.h"
#include "common/frame/video.h"
#include "common/util/error.h"

#define TIMEOUT (20 * GST_SECOND)

/* Returns the first picture of any file that GStreamer can decode, as GRAY8. */
static GstSample *
decode (const gchar *path, GError **error)
{
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full ("filesrc name=file ! decodebin ! videoconvert ! "
                             "video/x-raw,format=GRAY8 ! fakesink name=picture",
                             nullptr, GST_PARSE_FLAG_FATAL_ERRORS, error);
  GstSample *sample = nullptr;

  if (!pipeline)
    return nullptr;
  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "file::location", path, nullptr);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  g_autoptr (GstMessage) outcome = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), TIMEOUT, GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR);
  gst_child_proxy_get (GST_CHILD_PROXY (pipeline), "picture::last-sample", &sample, nullptr);
  if (!sample && outcome && GST_MESSAGE_TYPE (outcome) == GST_MESSAGE_ERROR)
    gst_message_parse_error (outcome, error, nullptr);
  else if (!sample)
    (void) gst_depth_fail_input (error, "it holds no picture");
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return sample;
}

void
gst_depth_mask_clear (GstDepthMask *mask)
{
  g_clear_pointer (&mask->loaded_path, g_free);
  g_clear_pointer (&mask->image, gst_sample_unref);
  g_clear_pointer (&mask->bits, g_bytes_unref);
  mask->applied_width = 0;
}

gboolean
gst_depth_mask_update (GstDepthMask *mask, GError **error)
{
  if (g_strcmp0 (mask->path, mask->loaded_path) == 0)
    return TRUE;

  gst_depth_mask_clear (mask);
  if (mask->path && !g_file_test (mask->path, G_FILE_TEST_IS_REGULAR))
    return gst_depth_fail (error, RESOURCE, NOT_FOUND, "mask %s: it is missing, or not a file",
                           mask->path);
  if (mask->path && !(mask->image = decode (mask->path, error)))
    return gst_depth_fail_in (error, "mask %s: ", mask->path);
  mask->loaded_path = g_strdup (mask->path);
  return TRUE;
}

void
gst_depth_detector_set_mask (DkStream *stream, DkDetector *detector, GBytes *bits)
{
  gsize size = 0;
  gconstpointer data = bits ? g_bytes_get_data (bits, &size) : nullptr;

  dk_detector_set_mask (stream, detector, data, size);
}

gboolean
gst_depth_mask_apply (GstDepthMask *mask, DkStream *stream, DkDetector *detector,
                      const DkImage *picture, guint quarter_turns, GError **error)
{
  GstVideoInfo video;
  GstVideoFrame frame;
  DkImage image;

  if (!mask->image) {
    gst_depth_detector_set_mask (stream, detector, nullptr);
    return TRUE;
  }
  if (mask->applied_width == picture->width && mask->applied_height == picture->height &&
      mask->applied_turns == quarter_turns)
    return TRUE;

  guint shown_width = quarter_turns % 2 ? picture->height : picture->width,
        shown_height = quarter_turns % 2 ? picture->width : picture->height;
  if (!gst_video_info_from_caps (&video, gst_sample_get_caps (mask->image)) ||
      !gst_depth_same_aspect (video.width, video.height, shown_width, shown_height))
    return gst_depth_fail_setting (
        error, "mask %s is %dx%d but the frames are %ux%u, another aspect ratio", mask->path,
        video.width, video.height, shown_width, shown_height);
  if (!gst_video_frame_map (&frame, &video, gst_sample_get_buffer (mask->image), GST_MAP_READ))
    return gst_depth_fail (error, RESOURCE, READ, "mask %s can't be read", mask->path);
  gst_depth_image_init (&image, &video, frame.data[0], frame.info.stride[0]);
  g_clear_pointer (&mask->bits, g_bytes_unref);
  gpointer bits = dk_mask_new (&image, picture->width, picture->height, quarter_turns);
  mask->bits = g_bytes_new_with_free_func (bits, dk_mask_bytes (picture->width, picture->height),
                                           free, bits);
  gst_depth_detector_set_mask (stream, detector, mask->bits);
  gst_video_frame_unmap (&frame);
  mask->applied_width = picture->width;
  mask->applied_height = picture->height;
  mask->applied_turns = quarter_turns;
  return TRUE;
}
