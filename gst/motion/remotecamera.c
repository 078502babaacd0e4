#include "remotecamera.h"
#include "mask.h"

void
gst_depth_remote_camera_clear (GstDepthRemoteCamera *self)
{
  gst_clear_caps (&self->picture);
  g_clear_pointer (&self->carried, gst_depth_rig_unref);
  g_clear_pointer (&self->mask, g_bytes_unref);
  *self = (GstDepthRemoteCamera){};
}

static gboolean
follow_picture (GstDepthRemoteCamera *self, const GstDepthFrame *frame,
                GstDepthCalibration *calibration, GError **error)
{
  const gchar *rig = frame->cameras ? frame->cameras->json : nullptr;

  if (frame->width == self->width && frame->height == self->height &&
      g_strcmp0 (rig, self->carried ? self->carried->json : nullptr) == 0)
    return TRUE;

  g_autoptr (GstCaps) picture =
      gst_caps_new_simple ("video/x-raw", "width", G_TYPE_INT, frame->width, "height", G_TYPE_INT,
                           frame->height, nullptr);
  if (rig)
    gst_caps_set_simple (picture, GST_DEPTH_CAPS_FIELD_CALIBRATION, G_TYPE_STRING, rig, nullptr);
  if (!gst_depth_calibration_get (calibration, nullptr, picture, nullptr, error))
    return FALSE;

  gst_caps_replace (&self->picture, picture);
  g_clear_pointer (&self->carried, gst_depth_rig_unref);
  self->carried = gst_depth_rig_ref (frame->cameras);
  self->width = frame->width;
  self->height = frame->height;
  return TRUE;
}

gboolean
gst_depth_remote_camera_follow (GstDepthRemoteCamera *self, const GstDepthFrame *frame,
                                GstDepthCalibration *calibration, GError **error)
{
  g_autoptr (GBytes) mask = nullptr;
  DkSparseStatus status;

  memcpy (&status, (gconstpointer) gst_depth_motion_arrays (frame).status, sizeof status);
  if (self->mask && status.mask_id == self->mask_id && frame->width == self->width &&
      frame->height == self->height)
    mask = g_bytes_ref (self->mask);
  else if (gst_depth_motion_mask (frame) && !(mask = gst_depth_motion_unpack_mask (frame, error)))
    return FALSE;
  if (!follow_picture (self, frame, calibration, error))
    return FALSE;

  self->mask_is_applied &= mask == self->mask;
  g_clear_pointer (&self->mask, g_bytes_unref);
  self->mask = g_steal_pointer (&mask);
  self->mask_id = status.mask_id;
  return TRUE;
}

void
gst_depth_remote_camera_apply_mask (GstDepthRemoteCamera *self, DkStream *stream,
                                    DkDetector *detector)
{
  if (!self->mask_is_applied)
    gst_depth_detector_set_mask (stream, detector, self->mask);
  self->mask_is_applied = TRUE;
}
