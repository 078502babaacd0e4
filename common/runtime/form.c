#include "form.h"

static gboolean
has_feature (const GstCaps *caps, guint index, const gchar *name)
{
  GstCapsFeatures *features = gst_caps_get_features (caps, index);

  return !gst_caps_features_is_any (features) && gst_caps_features_contains (features, name);
}

GstDepthForm
gst_depth_form_of (const GstCaps *caps, guint index)
{
  return has_feature (caps, index, GST_DEPTH_CAPS_FEATURE_DEVICE) ? GST_DEPTH_FORM_RESIDENT
         : has_feature (caps, index, GST_DEPTH_CAPS_FEATURE_CUDA) ? GST_DEPTH_FORM_CUDA_MEMORY
                                                                  : GST_DEPTH_FORM_PLAIN;
}

GstCaps *
gst_depth_caps_first_of_form (const GstCaps *caps, GstDepthForm form)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    if (gst_depth_form_of (caps, i) == form)
      return gst_caps_copy_nth (caps, i);
  return nullptr;
}

const gchar *
gst_depth_form_name (GstDepthForm form)
{
  static const gchar *const names[] = { [GST_DEPTH_FORM_PLAIN] = "plain",
                                        [GST_DEPTH_FORM_RESIDENT] = "resident",
                                        [GST_DEPTH_FORM_CUDA_MEMORY] = "CUDA memory" };

  return names[form];
}
