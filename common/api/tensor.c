/* Measures, describes and validates the tensors of the public API. */
#include "private.h"

#define SAME_TYPE(ours, theirs) static_assert ((gint) GST_DEPTH_DATA_TYPE_##ours == (gint) theirs)
SAME_TYPE (BOOL, DK_BOOL);
SAME_TYPE (UINT8, DK_U8);
SAME_TYPE (INT8, DK_I8);
SAME_TYPE (UINT16, DK_U16);
SAME_TYPE (INT16, DK_I16);
SAME_TYPE (FLOAT16, DK_F16);
SAME_TYPE (UINT32, DK_U32);
SAME_TYPE (INT32, DK_I32);
SAME_TYPE (FLOAT32, DK_F32);
SAME_TYPE (UINT64, DK_U64);
SAME_TYPE (INT64, DK_I64);
SAME_TYPE (FLOAT64, DK_F64);
static_assert (G_N_ELEMENTS (((GstDepthTensor *) nullptr)->shape) == GST_DEPTH_MAX_DIMS);

gsize
gst_depth_tensor_row_bytes (const GstDepthTensor *tensor)
{
  gsize bytes = dk_type_size ((DkType) tensor->type);

  for (guint i = 1; i < tensor->n_dims; i++)
    bytes *= tensor->shape[i];
  return bytes;
}

gsize
gst_depth_tensor_span (const GstDepthTensor *tensor)
{
  return tensor->shape[0] == 0
             ? 0
             : (tensor->shape[0] - 1) * tensor->stride + gst_depth_tensor_row_bytes (tensor);
}

GstDepthTensor
gst_depth_tensor_like (const GstDepthArray *array)
{
  GstDepthTensor tensor = { .type = (GstDepthDataType) array->type, .n_dims = array->n_dims };

  memcpy (tensor.shape, array->shape, sizeof tensor.shape);
  tensor.stride = gst_depth_tensor_row_bytes (&tensor);
  return tensor;
}

gchar *
gst_depth_tensor_describe (const GstDepthTensor *tensor)
{
  GString *text = g_string_new (gst_depth_type_name ((DkType) tensor->type));

  for (guint i = 0; i < tensor->n_dims; i++)
    g_string_append_printf (text, i ? ",%u" : " [%u", tensor->shape[i]);
  return g_string_free (g_string_append_c (text, ']'), FALSE);
}

gboolean
gst_depth_tensor_validate (const GstDepthTensor *tensor, const gchar *name, GError **error)
{
  gdouble row_elements = 1;

  if ((guint) tensor->type >= DK_N_TYPES)
    return gst_depth_fail_input (error, "\"%s\" has the unknown type %d", name, tensor->type);
  if (tensor->n_dims < 1 || tensor->n_dims > GST_DEPTH_MAX_DIMS)
    return gst_depth_fail_input (error, "\"%s\" must have 1 to %d dimensions", name,
                                 GST_DEPTH_MAX_DIMS);
  for (guint i = 1; i < tensor->n_dims; i++)
    row_elements *= tensor->shape[i];

  gsize element = dk_type_size ((DkType) tensor->type);
  if (tensor->shape[0] > G_MAXINT32 || row_elements * (gdouble) element > G_MAXINT32 ||
      tensor->stride > G_MAXINT32)
    return gst_depth_fail_input (error, "\"%s\" has too many rows, or too long ones", name);
  if (tensor->stride != 0 && tensor->stride < gst_depth_tensor_row_bytes (tensor))
    return gst_depth_fail_input (error, "\"%s\" has rows of %zu bytes, but a stride of %zu", name,
                                 gst_depth_tensor_row_bytes (tensor), tensor->stride);
  if ((guintptr) tensor->data % element || tensor->stride % element)
    return gst_depth_fail_input (
        error, "the address and stride of \"%s\" must be multiples of %zu bytes", name, element);
  if (tensor->count)
    return gst_depth_fail_input (error, "\"%s\" must have an exact shape, not a count", name);
  if (!tensor->data && tensor->shape[0] * row_elements > 0)
    return gst_depth_fail_input (error, "\"%s\" has no data", name);
  return TRUE;
}
