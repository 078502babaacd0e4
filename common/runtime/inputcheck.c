#include "inputcheck.h"
#include "common/formats/filekind.h"
#include "common/util/error.h"
#include "common/util/upstream.h"

/* Drivers round a buffer's size up to whole pages. */
constexpr gsize PAGE_BYTES = 4096;

static void
append_formats (GString *text, const GValue *formats)
{
  gboolean is_list = GST_VALUE_HOLDS_LIST (formats);

  for (guint i = 0; i < (is_list ? gst_value_list_get_size (formats) : 1); i++) {
    const GValue *format = is_list ? gst_value_list_get_value (formats, i) : formats;

    if (G_VALUE_HOLDS_STRING (format))
      g_string_append_printf (text, "%s%s", i ? ", " : " in ", g_value_get_string (format));
  }
}

gchar *
gst_depth_caps_describe (const GstCaps *caps)
{
  GString *text = g_string_new ("");

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GstStructure *fields = gst_caps_get_structure (caps, i);
    const GValue *formats = gst_structure_get_value (fields, "format");

    /* The same type in another memory would only repeat it. */
    if (strstr (text->str, gst_structure_get_name (fields)))
      continue;
    g_string_append_printf (text, "%s%s", text->len ? "; or " : "",
                            gst_structure_get_name (fields));
    if (formats)
      append_formats (text, formats);
  }
  return g_string_free (text, FALSE);
}

typedef struct {
  GstCaps *caps;
  gchar *name;
} PadSearch;

static gboolean
find_suitable_pad (GstElement *element, GstPad *pad, gpointer data)
{
  PadSearch *search = data;

  if (gst_caps_is_subset (search->caps, GST_PAD_TEMPLATE_CAPS (pad->padtemplate)))
    search->name = gst_pad_get_name (pad);
  return !search->name;
}

gboolean
gst_depth_check_input_caps (GstPad *pad, GstCaps *caps, GError **error)
{
  g_autoptr (GstCaps) allowed = gst_pad_get_pad_template_caps (pad);

  if (gst_caps_is_subset (caps, allowed))
    return TRUE;

  g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);
  g_autofree gchar *got = gst_depth_caps_describe (caps),
                   *takes = gst_depth_caps_describe (allowed);
  PadSearch search = { .caps = caps };

  if (element)
    gst_element_foreach_sink_pad (element, find_suitable_pad, &search);
  g_autofree gchar *other = search.name;
  if (other)
    return gst_depth_fail (error, CORE, NEGOTIATION,
                           "the pad \"%s\" got %s, which is for the pad \"%s\". It takes %s",
                           GST_PAD_NAME (pad), got, other, takes);

  /* If the type and the format are right, the fault is in another field or in the memory. */
  g_autoptr (GstCaps) kind =
      gst_caps_new_empty_simple (gst_structure_get_name (gst_caps_get_structure (caps, 0)));
  const GValue *format = gst_structure_get_value (gst_caps_get_structure (caps, 0), "format");
  if (format)
    gst_caps_set_value (kind, "format", format);
  g_autofree gchar *all = gst_caps_to_string (caps);
  if (gst_caps_can_intersect (kind, allowed))
    return gst_depth_fail (
        error, CORE, NEGOTIATION,
        "the pad \"%s\" got %s, but takes that type only in system memory or from these elements, "
        "and video only with a format, width, height and framerate",
        GST_PAD_NAME (pad), all);
  return gst_depth_fail (error, CORE, NEGOTIATION, "the pad \"%s\" got %s, but takes %s",
                         GST_PAD_NAME (pad), got, takes);
}

static gboolean
starts_as_pnm (const guint8 *start)
{
  return start[0] == 'P' && (start[1] == '5' || start[1] == 'f' || start[1] == 'F') &&
         g_ascii_isspace (start[2]) && (g_ascii_isdigit (start[3]) || start[3] == '#');
}

gboolean
gst_depth_check_raw_frame (const GstVideoInfo *video, GstBuffer *buffer, gboolean is_first,
                           GError **error)
{
  gsize size = gst_buffer_get_size (buffer);
  gsize excess = gst_buffer_get_video_meta (buffer) ? 0 : size - MIN (size, video->size);
  guint8 start[16] = {};

  if (excess == 0 && !is_first)
    return TRUE;
  gst_buffer_extract (buffer, 0, start, sizeof start);
  if (starts_as_pnm (start) ||
      gst_depth_point_file_kind (start, sizeof start) == GST_DEPTH_FILE_NPY)
    return gst_depth_fail_input (error,
                                 "the buffer is from a %s file, whose header would be read as "
                                 "pixels: decode it, or pass only its raw samples",
                                 starts_as_pnm (start) ? "PGM or PFM" : "NumPy");

  /* Padding on each row adds at least a byte for each. */
  gsize allowed = size % PAGE_BYTES == 0 ? MAX (PAGE_BYTES, (gsize) video->stride[0])
                                         : (gsize) MIN (video->stride[0], video->height);
  return excess < allowed ||
         gst_depth_fail_input (
             error,
             "a buffer has %zu bytes, but a %dx%d %s frame has %zu: correct the caps, cut the "
             "stream into frames with rawvideoparse, or describe padded rows with a video meta",
             size, video->width, video->height, GST_VIDEO_INFO_NAME (video), video->size);
}

typedef struct {
  GstPad *pad;
  GError **error;
  gboolean is_sound;
} DepthSearch;

static gboolean
scales_by_nearest (GstElement *element)
{
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), "method");
  gint method;

  if (!G_IS_PARAM_SPEC_ENUM (spec))
    return FALSE;
  g_object_get (element, "method", &method, nullptr);
  return g_str_has_prefix (
      g_enum_get_value (G_PARAM_SPEC_ENUM (spec)->enum_class, method)->value_nick, "nearest");
}

static gboolean
find_harm (GstElement *element, const GstStructure *in, const GstStructure *out, gpointer data)
{
  DepthSearch *search = data;
  const gchar *format = gst_structure_get_string (in, "format"),
              *klass = gst_element_get_metadata (element, GST_ELEMENT_METADATA_KLASS);
  const GstVideoFormatInfo *info =
      format ? gst_video_format_get_info (gst_video_format_from_string (format)) : nullptr;
  gboolean is_resized =
      gst_value_compare (gst_structure_get_value (in, "width"),
                         gst_structure_get_value (out, "width")) != GST_VALUE_EQUAL ||
      gst_value_compare (gst_structure_get_value (in, "height"),
                         gst_structure_get_value (out, "height")) != GST_VALUE_EQUAL;

  /* Such an element only relabels bytes, as capssetter does, so what came before says nothing. */
  if (!klass || !strstr (klass, "Video"))
    return !gst_structure_is_equal (in, out);
  if (info && info->n_components > 0 && info->depth[0] <= 8)
    search->is_sound =
        gst_depth_fail_input (search->error,
                              "%s makes this depth of %s, which has 8 bits and so is a picture of "
                              "depth at best: it takes the sensor's 16-bit or float depth",
                              GST_ELEMENT_NAME (element), format);
  else if (is_resized && strstr (klass, "Scaler") && !scales_by_nearest (element))
    GST_ELEMENT_WARNING (GST_PAD_PARENT (search->pad), STREAM, FORMAT,
                         ("%s blends depth across edges and holes, which makes up points. Use "
                          "method=nearest-neighbour, or cudadepthfilter's decimation",
                          GST_ELEMENT_NAME (element)),
                         (nullptr));
  return !search->is_sound;
}

gboolean
gst_depth_check_depth_origin (GstPad *pad, GError **error)
{
  DepthSearch search = { .pad = pad, .error = error, .is_sound = TRUE };

  gst_depth_search_upstream (pad, find_harm, &search);
  return search.is_sound;
}
