#include "orientation.h"
#include "common/util/error.h"
#include "common/util/upstream.h"
#include "streamcamera.h"

static GstVideoOrientationMethod
read_tag (GstPad *pad)
{
  GstVideoOrientationMethod orientation = GST_VIDEO_ORIENTATION_IDENTITY;
  GstEvent *event;

  /* There is one such event for the stream's tags, and one for the file's. */
  for (guint i = 0; (event = gst_pad_get_sticky_event (pad, GST_EVENT_TAG, i)); i++) {
    GstTagList *tags;

    gst_event_parse_tag (event, &tags);
    gst_video_orientation_from_tag (tags, &orientation);
    gst_event_unref (event);
  }
  return orientation;
}

/* Returns what @element does to pictures, if it is one like videoflip. */
static GstVideoOrientationMethod
applied_by (GstElement *element)
{
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  g_autoptr (GstPad) sink = nullptr;

  if (GST_IS_VIDEO_DIRECTION (element))
    g_object_get (element, "video-direction", &method, nullptr);
  if (method == GST_VIDEO_ORIENTATION_AUTO && (sink = gst_element_get_static_pad (element, "sink")))
    return read_tag (sink);
  return method;
}

static gboolean
find_any_turn (GstElement *element, const GstStructure *in, const GstStructure *out, gpointer found)
{
  return *(gboolean *) found = applied_by (element) != GST_VIDEO_ORIENTATION_IDENTITY;
}

/* Before 1.24, videoflip leaves the tag as it is. */
GstVideoOrientationMethod
gst_depth_orientation_pending (GstPad *sink_pad)
{
  GstVideoOrientationMethod tagged = read_tag (sink_pad);
  gboolean is_turned = FALSE;

  if (tagged != GST_VIDEO_ORIENTATION_IDENTITY)
    gst_depth_search_upstream (sink_pad, find_any_turn, &is_turned);
  return is_turned ? GST_VIDEO_ORIENTATION_IDENTITY : tagged;
}

static gboolean
find_turn_of_carried (GstElement *element, const GstStructure *in, const GstStructure *out,
                      gpointer name)
{
  if (g_strcmp0 (gst_structure_get_string (in, GST_DEPTH_CAPS_FIELD_CALIBRATION),
                 gst_structure_get_string (out, GST_DEPTH_CAPS_FIELD_CALIBRATION)) != 0)
    return TRUE;
  if (applied_by (element) != GST_VIDEO_ORIENTATION_IDENTITY)
    *(gchar **) name = gst_element_get_name (element);
  return *(gchar **) name != nullptr;
}

gboolean
gst_depth_orientation_check_carried (GstPad *sink_pad, GError **error)
{
  g_autofree gchar *name = nullptr;

  gst_depth_search_upstream (sink_pad, find_turn_of_carried, &name);
  return !name ||
         gst_depth_fail_input (
             error,
             "%s has turned or mirrored the video, so the stream's calibration no longer fits it: "
             "remove that element, or set calibration to a file for the turned pictures",
             name);
}

gboolean
gst_depth_orientation_refuse (GstVideoOrientationMethod pending, GError **error)
{
  gint turns = gst_depth_orientation_quarter_turns (pending);
  g_autofree gchar *how =
      turns < 0 ? g_strdup ("mirrored") : g_strdup_printf ("rotated by %d degrees", 90 * turns);

  return gst_depth_fail_input (
      error,
      "the video's orientation tag says to show it %s. If the calibration is for the picture as "
      "shown, as OpenCV's is, put videoflip video-direction=auto before this element. If it is for "
      "the picture as stored, put taginject tags=image-orientation=rotate-0 there",
      how);
}

gint
gst_depth_orientation_quarter_turns (GstVideoOrientationMethod orientation)
{
  switch (orientation) {
    case GST_VIDEO_ORIENTATION_IDENTITY:
      return 0;
    case GST_VIDEO_ORIENTATION_90R:
      return 1;
    case GST_VIDEO_ORIENTATION_180:
      return 2;
    case GST_VIDEO_ORIENTATION_90L:
      return 3;
    default:
      return -1;
  }
}

void
gst_depth_camera_turn_back (GstDepthCamera *camera, guint quarter_turns)
{
  /* In a quarter turn, the stored x axis becomes the shown y, and the stored y the shown -x. */
  static const gdouble shown_from_stored[16] = { [1] = -1, [4] = 1, [10] = 1, [15] = 1 };
  DkLens *lens = &camera->geometry.lens;

  for (guint i = 0; i < quarter_turns; i++) {
    const DkLens shown = *lens;

    gst_depth_camera_set_size (camera, shown.height, shown.width);
    lens->fx = shown.fy;
    lens->fy = shown.fx;
    lens->cx = shown.cy;
    lens->cy = shown.width - 1 - shown.cx;
    /* These are the tangential coefficients, in the models that have any. */
    if (lens->model != DK_LENS_KANNALA_BRANDT) {
      lens->k[2] = 0 - shown.k[3];
      lens->k[3] = shown.k[2];
    }
    gst_depth_pose_multiply (camera->geometry.world_from_camera, camera->geometry.world_from_camera,
                             shown_from_stored);
  }
}
