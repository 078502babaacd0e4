#include "error.h"

gboolean
gst_depth_check_device (const DkError *failure, GError **error)
{
  static const GstResourceError codes[] = {
    [DK_ERROR_NO_DEVICE] = GST_RESOURCE_ERROR_NOT_FOUND,
    [DK_ERROR_NO_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
    [DK_ERROR_FAILED] = GST_RESOURCE_ERROR_FAILED,
  };

  if (failure->status == DK_OK)
    return TRUE;
  g_set_error_literal (error, GST_RESOURCE_ERROR, (gint) codes[failure->status], failure->message);
  return FALSE;
}

GstFlowReturn
gst_depth_post_error (gpointer element, const GError *error)
{
  /* A message may quote bytes of a file. */
  gst_element_message_full (element, GST_MESSAGE_ERROR, error->domain, error->code,
                            g_utf8_make_valid (error->message, -1), NULL, __FILE__, GST_FUNCTION,
                            __LINE__);
  return GST_FLOW_ERROR;
}
