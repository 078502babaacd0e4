#include "subjects.h"

#define CAMERA "depthtestsrc num-buffers=@n camera=@i noise=2 targets=5 target-radius=0.3"
#define SIZE " ! capsfilter name=size@i caps=\"video/x-raw(ANY),width=40,height=30\""
#define CLOUD CAMERA SIZE " ! cudadeproject max-depth=4.5 organized=false"

/* Each input is fed by the first of these sources whose caps its pad template accepts. */
static const struct {
  const gchar *caps, *source;
} feeders[] = {
  { "video/x-raw,format=RGBA", CAMERA " output=picture" SIZE },
  { "video/x-raw,format=GRAY16_LE", CAMERA SIZE },
  { POINTS, CLOUD },
  { GRID, CAMERA " output=picture" SIZE
                 " ! cudamotionvoxel mode=sum detect=none range=-1,-1,0,1,1,2 voxel-size=0.2" },
  { "application/x-ply", CLOUD " ! pointcloudenc" },
};

const gchar *const *
subjects (void)
{
  GList *features = gst_registry_get_feature_list_by_plugin (gst_registry_get (), "depth");
  const gchar **names = scratch_array (const gchar *, g_list_length (features));
  guint n = 0;

  for (GList *link = features; link; link = link->next)
    if (GST_IS_ELEMENT_FACTORY (link->data))
      names[n++] = g_intern_string (GST_OBJECT_NAME (link->data));
  gst_plugin_feature_list_free (features);
  g_assert_cmpuint (n, >, 10);
  return names;
}

static const gchar *
feed (GstPadTemplate *template, guint index, gint n_frames, gboolean plain)
{
  for (gsize i = 0; i < G_N_ELEMENTS (feeders); i++) {
    g_autoptr (GstCaps) caps = gst_caps_from_string (feeders[i].caps);
    g_autoptr (GString) source = g_string_new (feeders[i].source);
    const gchar *pad = GST_PAD_TEMPLATE_NAME_TEMPLATE (template);

    if (!gst_caps_can_intersect (caps, GST_PAD_TEMPLATE_CAPS (template)))
      continue;
    g_string_replace (source, "@n", text ("%d", n_frames), 0);
    g_string_replace (source, "@i", text ("%u", index), 0);
    return text (" %s ! capsfilter name=feed%u caps=%s ! it.%s", source->str, index,
                 plain ? gst_structure_get_name (gst_caps_get_structure (caps, 0)) : "ANY",
                 strchr (pad, '%') ? text ("sink_%u", index) : pad);
  }
  g_error ("nothing can feed %s", GST_OBJECT_NAME (template));
}

const gchar *
subject_pipeline (const gchar *factory, gint n_frames, gboolean plain)
{
  g_autoptr (GstElement) element = gst_element_factory_make (factory, nullptr);
  GObjectClass *klass = G_OBJECT_GET_CLASS (element);
  g_autoptr (GstCaps) pictures = gst_caps_from_string ("video/x-raw,format=BGRx");
  gboolean draws = gst_caps_can_intersect (
      pictures, GST_PAD_TEMPLATE_CAPS (gst_element_get_pad_template (element, "src")));
  gboolean is_source = GST_OBJECT_FLAG_IS_SET (element, GST_ELEMENT_FLAG_SOURCE);
  const gchar *description = text (
      "%s name=it %s %s ! %s appsink name=out sync=false wait-on-eos=false max-buffers=8", factory,
      g_object_class_find_property (klass, "voxel-size") ? "voxel-size=0.2 range=-2,-2,0,2,2,2"
                                                         : "",
      is_source ? text ("num-buffers=%d", n_frames) : "",
      draws || is_source ? "capsfilter name=picture caps=video/x-raw,width=41,height=31 !" : "");
  guint index = 0;

  for (GList *link = gst_element_get_pad_template_list (element); link; link = link->next) {
    GstPadTemplate *template = link->data;

    for (guint i = 0;
         template->direction == GST_PAD_SINK && i < (template->presence == GST_PAD_REQUEST ? 3 : 1);
         i++)
      description = text ("%s%s", description, feed (template, index++, n_frames, plain));
  }
  return description;
}
