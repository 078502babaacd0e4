/* Converts tensors to and from DLPack, in the unversioned form that all its consumers read. */
#include "private.h"

#include <dlpack/dlpack.h>

/* This is kDLBool, which headers before DLPack 0.8 lack. */
#define BOOL_CODE 6

static const guint8 type_codes[DK_N_TYPES] = {
  [DK_BOOL] = BOOL_CODE, [DK_U8] = kDLUInt,   [DK_I8] = kDLInt,   [DK_U16] = kDLUInt,
  [DK_I16] = kDLInt,     [DK_F16] = kDLFloat, [DK_U32] = kDLUInt, [DK_I32] = kDLInt,
  [DK_F32] = kDLFloat,   [DK_U64] = kDLUInt,  [DK_I64] = kDLInt,  [DK_F64] = kDLFloat,
};

typedef struct {
  DLManagedTensor managed;
  int64_t shape[GST_DEPTH_MAX_DIMS], strides[GST_DEPTH_MAX_DIMS];
} Export;

static void
delete_export (DLManagedTensor *managed)
{
  g_object_unref (managed->manager_ctx);
  g_free (managed);
}

gpointer
gst_depth_view_to_dlpack (GstDepthView *view, const gchar *name, GstDepthAccess access,
                          GError **error)
{
  GstDepthTensor tensor;

  g_return_val_if_fail (access != GST_DEPTH_ACCESS_BOUNDED, nullptr);

  if (!gst_depth_view_map (view, name, access, &tensor, error))
    return nullptr;

  Export *export = g_new (Export, 1);
  guint element = dk_type_size ((DkType) tensor.type);
  int64_t step = 1;
  for (guint i = tensor.n_dims; i-- > 0; step *= tensor.shape[i]) {
    export->shape[i] = tensor.shape[i];
    export->strides[i] = i > 0 ? step : (int64_t) (tensor.stride / element);
  }
  export->managed = (DLManagedTensor){
    .dl_tensor = { .data = tensor.data,
                   .device = { tensor.device == GST_DEPTH_HOST ? kDLCPU : kDLCUDA,
                               MAX (tensor.device, 0) },
                   .ndim = (gint) tensor.n_dims,
                   .dtype = { type_codes[tensor.type], 8 * element, 1 },
                   .shape = export->shape,
                   .strides = export->strides },
    .manager_ctx = g_object_ref (view),
    .deleter = delete_export,
  };
  return export;
}

static gboolean
import_type (DLDataType from, const gchar *name, GstDepthTensor *tensor, GError **error)
{
  for (DkType type = 0; type < DK_N_TYPES; type++) {
    if (from.code == type_codes[type] && from.bits == 8 * dk_type_size (type) && from.lanes == 1) {
      tensor->type = (GstDepthDataType) type;
      return TRUE;
    }
  }
  return gst_depth_fail_input (
      error, "\"%s\" must hold bools, integers, or floats of 16 to 64 bits", name);
}

static gboolean
import_device (DLDevice from, const gchar *name, GstDepthTensor *tensor, GError **error)
{
  if (from.device_type == kDLCPU || from.device_type == kDLCUDAHost)
    tensor->device = GST_DEPTH_HOST;
  else if (from.device_type == kDLCUDA || from.device_type == kDLCUDAManaged)
    tensor->device = from.device_id;
  else
    return gst_depth_fail_input (error, "\"%s\" is neither on the host nor on a CUDA device", name);
  return TRUE;
}

static gboolean
import_layout (const DLTensor *from, const gchar *name, GstDepthTensor *tensor, GError **error)
{
  gboolean empty = FALSE;

  tensor->data = GSIZE_TO_POINTER (GPOINTER_TO_SIZE (from->data) + from->byte_offset);
  tensor->n_dims = from->ndim;
  for (guint i = 0; i < MIN (tensor->n_dims, GST_DEPTH_MAX_DIMS); i++) {
    tensor->shape[i] = MIN ((guint64) from->shape[i], G_MAXUINT);
    empty |= from->shape[i] == 0;
  }
  if (!gst_depth_tensor_validate (tensor, name, error))
    return FALSE;
  if (!from->strides || empty)
    return TRUE;

  /* A dimension of size 1 may have any stride, since it is never stepped along. */
  int64_t step = 1;
  for (guint i = tensor->n_dims; i-- > 0; step *= tensor->shape[i])
    if (tensor->shape[i] > 1 && (i > 0 ? from->strides[i] != step : from->strides[i] < step))
      return gst_depth_fail_input (error, "\"%s\" is not in row-major order: make it contiguous",
                                   name);
  if (tensor->shape[0] > 1)
    tensor->stride =
        (gsize) MIN (from->strides[0], G_MAXUINT) * dk_type_size ((DkType) tensor->type);
  return TRUE;
}

static void
delete_import (gpointer data)
{
  DLManagedTensor *managed = data;

  if (managed->deleter)
    managed->deleter (managed);
}

gboolean
gst_depth_loan_add_dlpack (GstDepthLoan *loan, const gchar *name, gpointer managed, GError **error)
{
  g_return_val_if_fail (name && managed, FALSE);

  const DLTensor *from = &((DLManagedTensor *) managed)->dl_tensor;
  GstDepthTensor tensor = {};
  if (import_type (from->dtype, name, &tensor, error) &&
      import_device (from->device, name, &tensor, error) &&
      import_layout (from, name, &tensor, error))
    return gst_depth_loan_add (loan, name, &tensor, managed, delete_import, error);
  delete_import (managed);
  return FALSE;
}
