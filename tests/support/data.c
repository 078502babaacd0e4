#include "test.h"

GstBuffer *
make_safetensors (const gchar *header, gconstpointer data, gsize size)
{
  guint64 length = strlen (header);
  guint8 *file = g_malloc (8 + length + size + 1);

  GST_WRITE_UINT64_LE (file, length);
  g_strlcpy ((gchar *) file + 8, header, length + 1);
  if (size)
    memcpy (file + 8 + length, data, size);
  return gst_buffer_new_wrapped (file, 8 + length + size);
}

GstBuffer *
make_cloud (guint n_rows, const TestArray *arrays)
{
  g_autoptr (GString) header = g_string_new (nullptr);
  g_autoptr (GByteArray) data = g_byte_array_new ();

  for (const TestArray *array = arrays; array->name; array++) {
    guint begin = data->len;

    g_byte_array_append (data, array->data, n_rows * MAX (array->width, 1) * array->element_size);
    g_string_append_printf (
        header, "%s\"%s\": {\"dtype\": \"%s\", \"shape\": [%u%s], \"data_offsets\": [%u, %u]}",
        array == arrays ? "{" : ", ", array->name, array->dtype, n_rows,
        array->width ? text (", %u", array->width) : "", begin, data->len);
  }
  g_string_append (header, header->len % 2 ? "} " : "}");
  return make_safetensors (header->str, data->data, data->len);
}

GstBuffer *
make_grid (const guint size[3], const gfloat *values)
{
  gsize bytes = sizeof (gfloat) * size[0] * size[1] * size[2];

  return make_safetensors (
      text ("{\"__metadata__\":{\"media-type\":\"" GRID
            "\",\"range\":\"-1,0,10,%g,%g,%g\",\"voxel-size\":\"0.5\"},"
            "\"value\":{\"dtype\":\"F32\",\"shape\":[%u,%u,%u],\"data_offsets\":[0,%zu]}}",
            size[0] / 2.0 - 1, size[1] / 2.0, size[2] / 2.0 + 10, size[0], size[1], size[2], bytes),
      values, bytes);
}

GstBuffer *
make_picture (GstVideoFormat format, guint width, guint height, gconstpointer rows, guint padding)
{
  gsize row_bytes = (gsize) width * gst_video_format_get_info (format)->pixel_stride[0];
  gint strides[GST_VIDEO_MAX_PLANES] = { (gint) (row_bytes + padding) };
  gsize offsets[GST_VIDEO_MAX_PLANES] = { padding }, size = padding + (gsize) strides[0] * height;
  guint8 *data = memset (g_malloc (size), 0xee, size);

  for (gsize v = 0; v < height; v++)
    memcpy (data + padding + v * strides[0], (const guint8 *) rows + v * row_bytes, row_bytes);
  GstBuffer *buffer = gst_buffer_new_wrapped (data, size);
  gst_buffer_add_video_meta_full (buffer, 0, format, width, height, 1, offsets, strides);
  return buffer;
}

const gchar *
video_caps (GstVideoFormat format, guint width, guint height)
{
  return text ("video/x-raw,format=%s,width=%u,height=%u,framerate=30/1",
               gst_video_format_to_string (format), width, height);
}

const gchar *
numbers (const gdouble *values, guint n)
{
  const gchar *result = "";

  for (guint i = 0; i < n; i++)
    result = text ("%s%s%.17g", result, i ? "," : "", values[i]);
  return result;
}
