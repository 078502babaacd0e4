#include "array.h"

const gchar *
gst_depth_type_name (DkType type)
{
  static const gchar *const names[DK_N_TYPES] = {
    [DK_BOOL] = "BOOL", [DK_U8] = "U8",   [DK_I8] = "I8",   [DK_U16] = "U16",
    [DK_I16] = "I16",   [DK_F16] = "F16", [DK_U32] = "U32", [DK_I32] = "I32",
    [DK_F32] = "F32",   [DK_U64] = "U64", [DK_I64] = "I64", [DK_F64] = "F64",
  };

  return names[type];
}

gboolean
gst_depth_type_parse (const gchar *name, DkType *type)
{
  for (*type = 0; *type < DK_N_TYPES; ++*type)
    if (g_ascii_strcasecmp (name, gst_depth_type_name (*type)) == 0)
      return TRUE;
  return FALSE;
}

void
gst_depth_array_trim (GstDepthArray *array, const guint32 *counts)
{
  if (array->counter != GST_DEPTH_UNCOUNTED)
    array->shape[array->counted_dim] =
        MIN (counts[array->counter], array->shape[array->counted_dim]);
  array->counter = GST_DEPTH_UNCOUNTED;
}

gsize
gst_depth_array_width (const GstDepthArray *array)
{
  gsize width = 1;

  for (guint i = 1; i < array->n_dims; i++)
    width *= array->shape[i];
  return width;
}

gsize
gst_depth_array_bytes (const GstDepthArray *array)
{
  return array->shape[0] * gst_depth_array_width (array) * dk_type_size (array->type);
}

gboolean
gst_depth_array_is (const GstDepthArray *array, DkType type, guint width)
{
  return array && array->type == type && gst_depth_array_width (array) == width;
}

gsize
gst_depth_array_padded_bytes (const GstDepthArray *array)
{
  return DK_ROUND_UP (gst_depth_array_bytes (array), GST_DEPTH_ARRAY_ALIGNMENT);
}
