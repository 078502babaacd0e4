#include "error.h"

gboolean
gst_depth_check_device (const DkError *failure, GError **error)
{
  static const gint codes[] = {
    [DK_ERROR_NO_DEVICE] = GST_RESOURCE_ERROR_NOT_FOUND,
    [DK_ERROR_NO_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
    [DK_ERROR_FAILED] = GST_RESOURCE_ERROR_FAILED,
  };

  if (failure->status == DK_OK)
    return TRUE;
  g_set_error_literal (error, GST_RESOURCE_ERROR, codes[failure->status], failure->message);
  return FALSE;
}

/* gst-launch-1.0 1.22 hangs on an error that a streaming thread posts before its main loop runs. */
static void
let_the_application_start (GstElement *element)
{
  g_autoptr (GstObject) parent = gst_object_get_parent (GST_OBJECT (element));
  GstState state = GST_STATE_PLAYING, target = GST_STATE_VOID_PENDING;

  if (parent) {
    GST_OBJECT_LOCK (parent);
    state = GST_STATE (parent);
    target = GST_STATE_TARGET (parent);
    GST_OBJECT_UNLOCK (parent);
  }
  if (state < GST_STATE_PAUSED && target == GST_STATE_PAUSED)
    g_usleep (100 * G_TIME_SPAN_MILLISECOND);
}

GstFlowReturn
gst_depth_post_error (gpointer element, const GError *error)
{
  let_the_application_start (element);
  /* A message may quote bytes of a file. */
  gst_element_message_full (element, GST_MESSAGE_ERROR, error->domain, error->code,
                            g_utf8_make_valid (error->message, -1), nullptr, __FILE__, GST_FUNCTION,
                            __LINE__);
  return GST_FLOW_ERROR;
}
