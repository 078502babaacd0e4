/* Implements GstDepthView, through which an application reads the arrays of a sample. */
#include "common/frame/counts.h"
#include "common/frame/safetensors.h"
#include "private.h"

struct _GstDepthView {
  GObject parent;
  GstSample *sample;
  GstBuffer *buffer;
  GstMemory *memory; /* the buffer's memory, if it is ours and is read in place on its device */
  GstMapInfo map;    /* the buffer's mapping otherwise */
  gint device;

  GstDepthFrame frame; /* its pointers are offsets in the buffer */
  gboolean is_plain;   /* whether the mapping is a safetensors file */
  gsize image_stride;
  const gchar *names[GST_DEPTH_MAX_ARRAYS + 1];

  GMutex lock; /* guards the rest */
  gboolean has_counts;
  guint32 counts[GST_DEPTH_MAX_NAMED_COUNTERS];
  gpointer host_copies[GST_DEPTH_MAX_ARRAYS];
  GSList *streams; /* of UsedStream */
};

/* The view remembers each stream with the context that it was found in, since the view may be
 * released on a thread that has another. */
typedef struct {
  gpointer handle;
  DkStream stream;
} UsedStream;

G_DEFINE_TYPE (GstDepthView, gst_depth_view, G_TYPE_OBJECT)

static gboolean
map_buffer (GstDepthView *self, GError **error)
{
  return gst_buffer_map (self->buffer, &self->map, GST_MAP_READ) ||
         gst_depth_fail (error, RESOURCE, READ, "the buffer can't be read");
}

static gboolean
find_memory (GstDepthView *self, GError **error)
{
  GstMemory *memory = gst_depth_buffer_only_memory (self->buffer);
  DkDevice *device = gst_depth_memory_device (memory);

  if (!device)
    return map_buffer (self, error);
  self->memory = memory;
  if (dk_device_info (device)->is_cuda)
    self->device = dk_device_info (device)->ordinal;
  return TRUE;
}

static gboolean
make_offsets (GstDepthView *self, gconstpointer base, GError **error)
{
  gsize size = gst_buffer_get_size (self->buffer);

  for (guint i = 0; i < self->frame.n_arrays; i++) {
    GstDepthArray *array = &self->frame.arrays[i];
    gsize offset = (guintptr) array->data - (guintptr) base;

    if (offset > size || size - offset < gst_depth_array_bytes (array))
      return gst_depth_fail_input (error, "the buffer is too short for its frame");
    array->data = GSIZE_TO_POINTER (offset);
  }
  return TRUE;
}

/* Gives the view an array with the type and shape of @tensor, at @offset in its buffer. */
static const GstDepthArray *
add_array (GstDepthView *self, const gchar *name, const GstDepthTensor *tensor, gsize offset)
{
  GstDepthArray *array =
      gst_depth_frame_add (&self->frame, name, (DkType) tensor->type, 0, 0, GST_DEPTH_UNCOUNTED);

  array->n_dims = tensor->n_dims;
  memcpy (array->shape, tensor->shape, sizeof array->shape);
  array->data = GSIZE_TO_POINTER (offset);
  return array;
}

static gboolean
open_image (GstDepthView *self, GstCaps *caps, GError **error)
{
  GstDepthTensor image;
  gsize offset;

  if (!gst_depth_image_to_tensor (caps, self->buffer, &image, &offset, error))
    return FALSE;

  add_array (self, "image", &image, offset);
  self->image_stride = image.stride;
  self->frame.height = image.shape[0];
  self->frame.width = image.shape[1];
  return find_memory (self, error);
}

static gboolean
open_sample (GstDepthView *self, GError **error)
{
  GstCaps *caps = gst_sample_get_caps (self->sample);
  GstDepthFrameKind kind;
  GstDepthTimes times;

  if (!self->buffer || !caps || !gst_caps_is_fixed (caps))
    return gst_depth_fail_input (error, "the sample needs a buffer and fixed caps");

  const GstDepthFrame *resident = gst_depth_buffer_get_frame (self->buffer);
  if (resident) {
    gst_depth_frame_copy (&self->frame, resident);
    return make_offsets (self, resident->counters, error) && find_memory (self, error);
  }

  const gchar *media_type = gst_structure_get_name (gst_caps_get_structure (caps, 0));
  if (g_str_equal (media_type, "video/x-raw") || g_str_equal (media_type, "video/x-depth"))
    return open_image (self, caps, error);
  if (!gst_depth_frame_kind_parse (media_type, &kind))
    return gst_depth_fail_input (error, "%s is neither a frame nor raw video", media_type);
  if (!map_buffer (self, error))
    return FALSE;
  if (!gst_depth_safetensors_parse (self->map.data, self->map.size, kind, &self->frame, &times,
                                    error))
    return gst_depth_fail_in (error, "the buffer is not a valid frame: ");
  self->is_plain = TRUE;
  return make_offsets (self, self->map.data, error);
}

GstDepthView *
gst_depth_view_new (GstSample *sample, GError **error)
{
  g_return_val_if_fail (GST_IS_SAMPLE (sample), nullptr);

  g_autoptr (GstDepthView) self = g_object_new (GST_DEPTH_TYPE_VIEW, nullptr);
  self->sample = gst_sample_ref (sample);
  self->buffer = gst_sample_get_buffer (sample);
  if (!open_sample (self, error))
    return nullptr;
  for (guint i = 0; i < self->frame.n_arrays; i++)
    self->names[i] = self->frame.arrays[i].name;
  return g_steal_pointer (&self);
}

static gboolean
fetch_counts (GstDepthView *self, GError **error)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!self->has_counts)
    self->has_counts = gst_depth_buffer_read_counts (self->buffer, self->counts, error);
  return self->has_counts;
}

static gpointer
address_of (GstDepthView *self, gsize offset)
{
  return self->memory ? gst_depth_memory_at (self->memory, offset) : self->map.data + offset;
}

/* Moves @tensor, which is array @index with its exact shape, to a copy that the view keeps. */
static gboolean
copy_to_host (GstDepthView *self, gsize index, GstDepthTensor *tensor, GError **error)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!self->host_copies[index]) {
    gsize size = gst_depth_tensor_span (tensor);
    g_autofree gpointer copy = g_try_malloc (MAX (size, 1));

    if (!copy)
      return gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT, "no room for a copy of %zu bytes",
                             size);
    if (!gst_depth_buffer_extract (self->buffer, GPOINTER_TO_SIZE (self->frame.arrays[index].data),
                                   copy, size, error))
      return FALSE;
    self->host_copies[index] = g_steal_pointer (&copy);
  }
  tensor->data = self->host_copies[index];
  tensor->device = GST_DEPTH_HOST;
  return TRUE;
}

gboolean
gst_depth_view_map (GstDepthView *self, const gchar *name, GstDepthAccess access,
                    GstDepthTensor *tensor, GError **error)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self) && name && tensor, FALSE);

  const GstDepthArray *found = gst_depth_frame_find (&self->frame, name);
  if (!found) {
    g_autofree gchar *names = g_strjoinv (", ", (gchar **) self->names);

    return gst_depth_fail (error, RESOURCE, NOT_FOUND, "the frame has no array \"%s\", only %s",
                           name, names);
  }

  GstDepthArray array = *found;
  gboolean counted = array.counter != GST_DEPTH_UNCOUNTED;
  gboolean bounded = counted && access == GST_DEPTH_ACCESS_BOUNDED && self->memory;
  if (counted && !bounded) {
    if (!fetch_counts (self, error))
      return FALSE;
    gst_depth_array_trim (&array, self->counts);
  }

  *tensor = gst_depth_tensor_like (&array);
  tensor->data = address_of (self, GPOINTER_TO_SIZE (array.data));
  tensor->device = self->device;
  if (self->image_stride)
    tensor->stride = self->image_stride;
  if (bounded) {
    tensor->count = address_of (self, array.counter * sizeof (guint32));
    tensor->counted_dim = array.counted_dim;
  }

  /* The arrays in a file from another program may be unaligned, and are then copied. */
  gboolean copies = self->device == GST_DEPTH_HOST
                        ? (guintptr) tensor->data % dk_type_size (array.type) != 0
                        : access == GST_DEPTH_ACCESS_HOST;
  return !copies || copy_to_host (self, found - self->frame.arrays, tensor, error);
}

/* Returns new memory that holds the rows of @tensor, which is an array of @self, with no gaps. */
static GstMemory *
copy_tensor (GstDepthView *self, const GstDepthTensor *tensor, GError **error)
{
  gboolean on_gpu = tensor->device != GST_DEPTH_HOST;
  g_autoptr (DkDevice) device =
      on_gpu ? dk_device_ref (gst_depth_memory_device (self->memory)) : dk_device_cpu ();
  g_autoptr (GstDepthAllocator) allocator = gst_depth_allocator_new (device, DK_MEMORY_DEVICE, 1);
  gsize row_bytes = gst_depth_tensor_row_bytes (tensor);
  g_autoptr (GstMemory) memory =
      gst_depth_allocator_acquire (allocator, MAX (row_bytes * tensor->shape[0], 1), error);
  DkStream stream;

  if (!memory)
    return nullptr;
  dk_stream_init (&stream, device);
  if (on_gpu)
    gst_depth_memory_begin_read (self->memory, &stream);
  dk_copy_rows (&stream, gst_depth_memory_data (memory), row_bytes, tensor->data, tensor->stride,
                row_bytes, tensor->shape[0]);
  /* After this wait, neither memory needs a fence for the copy. */
  dk_stream_sync (&stream);
  gboolean ok = gst_depth_check_device (&stream.error, error);
  dk_stream_clear (&stream);
  return ok ? g_steal_pointer (&memory) : nullptr;
}

GstDepthView *
gst_depth_view_copy_array (GstDepthView *self, const gchar *name, GstDepthAccess access,
                           GError **error)
{
  GstDepthTensor tensor;
  GstMemory *memory;

  g_return_val_if_fail (access != GST_DEPTH_ACCESS_BOUNDED, nullptr);

  if (!gst_depth_view_map (self, name, access, &tensor, error) ||
      !(memory = copy_tensor (self, &tensor, error)))
    return nullptr;

  GstDepthView *copy = g_object_new (GST_DEPTH_TYPE_VIEW, nullptr);
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  copy->sample = gst_sample_new (buffer, nullptr, nullptr, nullptr);
  copy->buffer = buffer;
  copy->memory = memory;
  copy->device = tensor.device;
  copy->names[0] = add_array (copy, name, &tensor, 0)->name;
  return copy;
}

gboolean
gst_depth_view_use_on_stream (GstDepthView *self, gpointer handle, GError **error)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self), FALSE);

  if (self->device == GST_DEPTH_HOST)
    return TRUE;

  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  for (const GSList *link = self->streams; link; link = link->next)
    if (((const UsedStream *) link->data)->handle == handle)
      return TRUE;

  g_autofree UsedStream *used = g_new (UsedStream, 1);
  used->handle = handle;
  dk_stream_borrow (&used->stream, gst_depth_memory_device (self->memory), handle);
  gst_depth_memory_begin_read (self->memory, &used->stream);
  if (!gst_depth_check_device (&used->stream.error, error)) {
    dk_stream_clear (&used->stream);
    return FALSE;
  }
  self->streams = g_slist_prepend (self->streams, g_steal_pointer (&used));
  return TRUE;
}

static void
end_use_on_stream (gpointer data, gpointer memory)
{
  g_autofree UsedStream *used = data;
  DkFence *done = dk_stream_fence (&used->stream, FALSE);

  gst_depth_memory_end_read (memory, done);
  dk_fence_clear (&done);
  dk_stream_clear (&used->stream);
}

gboolean
gst_depth_view_get_counter (GstDepthView *self, const gchar *name, guint *value, GError **error)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self) && name && value, FALSE);

  for (guint i = 0; i < self->frame.n_counters; i++) {
    if (g_str_equal (self->frame.counter_names[i], name)) {
      if (!fetch_counts (self, error))
        return FALSE;
      *value = self->counts[i];
      return TRUE;
    }
  }
  return (self->is_plain && gst_depth_safetensors_counter (self->map.data, name, value)) ||
         gst_depth_fail (error, RESOURCE, NOT_FOUND, "the frame has no counter \"%s\"", name);
}

gint
gst_depth_view_get_device (GstDepthView *self)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self), GST_DEPTH_HOST);

  return self->device;
}

const gchar *const *
gst_depth_view_get_names (GstDepthView *self)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self), nullptr);

  return self->names;
}

void
gst_depth_view_get_origin (GstDepthView *self, gdouble *x, gdouble *y, gdouble *z)
{
  g_return_if_fail (GST_DEPTH_IS_VIEW (self) && x && y && z);

  *x = self->frame.origin[0];
  *y = self->frame.origin[1];
  *z = self->frame.origin[2];
}

gboolean
gst_depth_view_get_image_size (GstDepthView *self, guint *width, guint *height)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self) && width && height, FALSE);

  *width = self->frame.width;
  *height = self->frame.height;
  return *width > 0;
}

const gchar *
gst_depth_view_get_calibration (GstDepthView *self)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self), nullptr);

  return self->frame.cameras ? self->frame.cameras->json : nullptr;
}

gint
gst_depth_view_get_slot (GstDepthView *self)
{
  g_return_val_if_fail (GST_DEPTH_IS_VIEW (self), -1);

  return gst_depth_memory_slot (self->memory);
}

static void
gst_depth_view_finalize (GObject *object)
{
  GstDepthView *self = GST_DEPTH_VIEW (object);

  g_slist_foreach (self->streams, end_use_on_stream, self->memory);
  g_slist_free (self->streams);
  for (guint i = 0; i < GST_DEPTH_MAX_ARRAYS; i++)
    g_free (self->host_copies[i]);
  if (self->map.memory)
    gst_buffer_unmap (self->buffer, &self->map);
  gst_depth_frame_clear (&self->frame);
  g_clear_pointer (&self->sample, gst_sample_unref);
  g_mutex_clear (&self->lock);
  G_OBJECT_CLASS (gst_depth_view_parent_class)->finalize (object);
}

static void
gst_depth_view_class_init (GstDepthViewClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_depth_view_finalize;
}

static void
gst_depth_view_init (GstDepthView *self)
{
  self->device = GST_DEPTH_HOST;
  g_mutex_init (&self->lock);
}
