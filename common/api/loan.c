/* Implements GstDepthLoan, which wraps an application's arrays in a buffer without copying them. */
#include "common/frame/video.h"
#include "private.h"

G_DEFINE_TYPE (GstDepthLoan, gst_depth_loan, G_TYPE_OBJECT)

GstDepthLoan *
gst_depth_loan_new (void)
{
  return g_object_new (GST_DEPTH_TYPE_LOAN, nullptr);
}

const GstDepthLent *
gst_depth_loan_find (GstDepthLoan *self, const gchar *name)
{
  for (guint i = 0; i < self->n_arrays; i++)
    if (g_str_equal (self->arrays[i].name, name))
      return &self->arrays[i];
  return nullptr;
}

static gboolean
check_room (GstDepthLoan *self, const gchar *name, GError **error)
{
  if (self->in_use)
    return gst_depth_fail_input (error, "\"%s\" can't be added to a loan that is in use", name);
  if (self->n_arrays == GST_DEPTH_MAX_ARRAYS)
    return gst_depth_fail_input (error, "a frame can have at most %d arrays", GST_DEPTH_MAX_ARRAYS);
  if (strlen (name) >= GST_DEPTH_MAX_NAME || !g_utf8_validate (name, -1, nullptr) ||
      g_str_equal (name, "__metadata__") || gst_depth_loan_find (self, name))
    return gst_depth_fail_input (error, "arrays need distinct names of at most %d bytes",
                                 GST_DEPTH_MAX_NAME - 1);
  return TRUE;
}

/* The first array decides the loan's device, and the others must be on the same one. */
static gboolean
check_device (GstDepthLoan *self, const gchar *name, const GstDepthTensor *tensor, GError **error)
{
  DkError failure = {};

  if (tensor->device < GST_DEPTH_HOST)
    return gst_depth_fail_input (error, "\"%s\" is on device %d, which is none", name,
                                 tensor->device);
  if (self->n_arrays > 0 && tensor->device != self->arrays[0].tensor.device)
    return gst_depth_fail_input (error, "\"%s\" and \"%s\" are on different devices", name,
                                 self->arrays[0].name);
  if (self->n_arrays == 0) {
    g_clear_pointer (&self->device, dk_device_unref);
    self->device = tensor->device == GST_DEPTH_HOST ? dk_device_cpu ()
                                                    : dk_device_cuda (tensor->device, &failure);
    if (!gst_depth_check_device (&failure, error))
      return gst_depth_fail_in (
          error, "\"%s\" is on GPU %d (host memory has the device GST_DEPTH_HOST), but ", name,
          tensor->device);
  }
  if (tensor->shape[0] > 0 && tensor->data && !dk_device_reaches (self->device, tensor->data))
    return gst_depth_fail_input (
        error,
        "the address of \"%s\" is not one of GPU %d (host memory has the device GST_DEPTH_HOST)",
        name, tensor->device);
  return TRUE;
}

gboolean
gst_depth_loan_add (GstDepthLoan *self, const gchar *name, const GstDepthTensor *tensor,
                    gpointer user_data, GDestroyNotify give_back, GError **error)
{
  /* Elements take a null pointer for a missing array, not for an empty one. */
  static alignas (GST_DEPTH_VECTOR_ALIGNMENT) guint8 nothing;

  g_return_val_if_fail (GST_DEPTH_IS_LOAN (self) && name && tensor, FALSE);

  if (!check_room (self, name, error) || !gst_depth_tensor_validate (tensor, name, error) ||
      !check_device (self, name, tensor, error)) {
    if (give_back)
      give_back (user_data);
    return FALSE;
  }

  GstDepthLent *lent = &self->arrays[self->n_arrays++];
  *lent = (GstDepthLent){ .tensor = *tensor, .user_data = user_data, .give_back = give_back };
  g_strlcpy (lent->name, name, sizeof lent->name);
  if (tensor->stride == 0 || tensor->shape[0] <= 1)
    lent->tensor.stride = gst_depth_tensor_row_bytes (tensor);
  if (gst_depth_tensor_span (&lent->tensor) == 0)
    lent->tensor.data = &nothing;
  return TRUE;
}

gboolean
gst_depth_loan_check_dense (GstDepthLoan *self, gsize alignment, GError **error)
{
  for (const GstDepthLent *lent = self->arrays; lent < self->arrays + self->n_arrays; lent++) {
    if (lent->tensor.stride != gst_depth_tensor_row_bytes (&lent->tensor))
      return gst_depth_fail_input (error, "\"%s\" has gaps between its rows: make it contiguous",
                                   lent->name);
    if ((guintptr) lent->tensor.data % alignment)
      return gst_depth_fail_input (error, "\"%s\" must start at a multiple of %zu bytes",
                                   lent->name, alignment);
  }
  return TRUE;
}

GstMemory *
gst_depth_loan_begin (GstDepthLoan *self, gpointer handle, GError **error)
{
  DkStream stream;

  if (self->n_arrays == 0) {
    (void) gst_depth_fail_input (error, "there are no arrays");
    return nullptr;
  }

  g_autoptr (GstMemory) memory = gst_depth_memory_new_empty (self->device);
  dk_stream_borrow (&stream, self->device, handle);
  DkFence *ready = dk_stream_fence (&stream, FALSE);
  gst_depth_memory_end_write (memory, ready);
  dk_fence_clear (&ready);
  gboolean ok = gst_depth_check_device (&stream.error, error);
  dk_stream_clear (&stream);
  self->in_use |= ok;
  return ok ? g_steal_pointer (&memory) : nullptr;
}

GstMemory *
gst_depth_loan_extend (GstDepthLoan *self, GstMemory *base, gsize *offsets, gpointer user_data,
                       GDestroyNotify notify)
{
  GstDepthPart parts[GST_DEPTH_MAX_ARRAYS];

  for (guint i = 0; i < self->n_arrays; i++)
    parts[i] = (GstDepthPart){ .data = self->arrays[i].tensor.data,
                               .size = gst_depth_tensor_span (&self->arrays[i].tensor) };
  GstMemory *memory = gst_depth_memory_extend (base, parts, self->n_arrays, user_data, notify);
  for (guint i = 0; i < self->n_arrays; i++)
    offsets[i] = parts[i].offset;
  return memory;
}

static GstBuffer *
to_buffer (GstDepthLoan *self, gpointer stream, gsize *offsets, GError **error)
{
  g_autoptr (GstMemory) base = gst_depth_loan_begin (self, stream, error);

  if (!base)
    return nullptr;

  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (
      buffer, gst_depth_loan_extend (self, base, offsets, g_object_ref (self), g_object_unref));
  return buffer;
}

GstBuffer *
gst_depth_loan_to_image (GstDepthLoan *self, gpointer stream, GstCaps **caps, GError **error)
{
  g_return_val_if_fail (GST_DEPTH_IS_LOAN (self), nullptr);

  if (self->n_arrays != 1) {
    (void) gst_depth_fail_input (error, "an image is one array, not %u", self->n_arrays);
    return nullptr;
  }

  const GstDepthTensor *image = &self->arrays[0].tensor;
  g_autoptr (GstCaps) own_caps = gst_depth_image_caps (image, error);
  gsize offsets[GST_VIDEO_MAX_PLANES] = {};
  gint strides[GST_VIDEO_MAX_PLANES] = { (gint) image->stride };
  GstBuffer *buffer = own_caps ? to_buffer (self, stream, offsets, error) : nullptr;

  if (!buffer)
    return nullptr;
  GstVideoFormat format = gst_video_format_from_string (
      gst_structure_get_string (gst_caps_get_structure (own_caps, 0), "format"));
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, format, image->shape[1],
                                  image->shape[0], 1, offsets, strides);
  if (caps)
    *caps = g_steal_pointer (&own_caps);
  return buffer;
}

static gboolean
describe_cloud (GstDepthLoan *self, const gdouble *origin, GstDepthFrame *frame, GError **error)
{
  gboolean on_gpu = self->n_arrays > 0 && dk_device_info (self->device)->is_cuda;

  gst_depth_frame_init (frame, GST_DEPTH_POINTS, nullptr);
  for (guint i = 0; origin && i < 3; i++)
    if (!isfinite ((gfloat) (frame->origin[i] = origin[i])))
      return gst_depth_fail_input (error, "the origin must be finite");
  for (const GstDepthLent *lent = self->arrays; lent < self->arrays + self->n_arrays; lent++) {
    GstDepthArray *array = gst_depth_frame_add (frame, lent->name, (DkType) lent->tensor.type, 0, 0,
                                                GST_DEPTH_UNCOUNTED);

    array->n_dims = lent->tensor.n_dims;
    memcpy (array->shape, lent->tensor.shape, array->n_dims * sizeof *array->shape);
  }
  return gst_depth_frame_validate (frame, error) &&
         gst_depth_loan_check_dense (self, on_gpu ? GST_DEPTH_VECTOR_ALIGNMENT : 1, error);
}

GstBuffer *
gst_depth_loan_to_cloud (GstDepthLoan *self, const gdouble *origin, gpointer stream, GstCaps **caps,
                         GError **error)
{
  static GstStaticCaps cloud_caps =
      GST_STATIC_CAPS ("application/x-point-cloud(" GST_DEPTH_CAPS_FEATURE_DEVICE ")");

  g_return_val_if_fail (GST_DEPTH_IS_LOAN (self), nullptr);

  g_auto (GstDepthFrame) frame;
  gsize offsets[GST_DEPTH_MAX_ARRAYS] = {};
  GstBuffer *buffer = describe_cloud (self, origin, &frame, error)
                          ? to_buffer (self, stream, offsets, error)
                          : nullptr;

  if (!buffer)
    return nullptr;
  for (guint i = 0; i < frame.n_arrays; i++)
    frame.arrays[i].data = GSIZE_TO_POINTER (offsets[i]);
  gst_depth_buffer_set_frame (buffer, &frame);
  if (caps)
    *caps = gst_static_caps_get (&cloud_caps);
  return buffer;
}

static void
gst_depth_loan_finalize (GObject *object)
{
  GstDepthLoan *self = GST_DEPTH_LOAN (object);

  for (const GstDepthLent *lent = self->arrays; lent < self->arrays + self->n_arrays; lent++)
    if (lent->give_back)
      lent->give_back (lent->user_data);
  g_clear_pointer (&self->device, dk_device_unref);
  G_OBJECT_CLASS (gst_depth_loan_parent_class)->finalize (object);
}

static void
gst_depth_loan_class_init (GstDepthLoanClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_depth_loan_finalize;
}

static void
gst_depth_loan_init (GstDepthLoan *self)
{
}
