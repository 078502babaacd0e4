/* Implements GstDepthPool, through which an element writes its frames into an application's
 * arrays. */
#include "private.h"

/* A pad doesn't signal that it is flushing, so a writer that waits polls it at this interval. */
#define LOOK_FOR_FLUSH_US 20000

typedef struct {
  GstDepthPool *pool; /* held while the slot is taken */
  gint number;
  GstDepthLoan *loan;
  /* This holds the counters, and the arrays that the loan lacks. Its fences cover the whole
   * slot. */
  GstMemory *own;
} GstDepthSlot;

struct _GstDepthPool {
  GObject parent;
  GAsyncQueue *free_slots;
  gint n_slots;
  DkDevice *device; /* of the first slot */
};

static void app_allocator_init (GstDepthAppAllocatorInterface *interface);

G_DEFINE_TYPE_WITH_CODE (GstDepthPool, gst_depth_pool, G_TYPE_OBJECT,
                         G_IMPLEMENT_INTERFACE (GST_TYPE_DEPTH_APP_ALLOCATOR, app_allocator_init))

static GQuark
slot_quark (void)
{
  return g_quark_from_static_string ("GstDepthSlot");
}

static void
drop_own_memory (GstDepthSlot *slot)
{
  gst_depth_memory_make_idle (slot->own);
  gst_memory_unref (slot->own);
}

static void
free_slot (gpointer data)
{
  GstDepthSlot *slot = data;

  drop_own_memory (slot);
  g_object_unref (slot->loan);
  g_free (slot);
}

GstDepthPool *
gst_depth_pool_new (void)
{
  return g_object_new (GST_DEPTH_TYPE_POOL, nullptr);
}

gboolean
gst_depth_pool_add (GstDepthPool *self, GstDepthLoan *loan, gpointer stream, GError **error)
{
  g_return_val_if_fail (GST_DEPTH_IS_POOL (self) && GST_DEPTH_IS_LOAN (loan), FALSE);

  if (loan->in_use)
    return gst_depth_fail_input (error, "a slot needs a loan of its own, and this one is in use");
  if (!gst_depth_loan_check_dense (loan, GST_DEPTH_VECTOR_ALIGNMENT, error))
    return FALSE;
  GstMemory *own = gst_depth_loan_begin (loan, stream, error);
  if (!own)
    return FALSE;

  GstDepthSlot *slot = g_new (GstDepthSlot, 1);
  *slot = (GstDepthSlot){ self, g_atomic_int_add (&self->n_slots, 1), g_object_ref (loan), own };
  if (slot->number == 0)
    self->device = dk_device_ref (loan->device);
  g_async_queue_push (self->free_slots, slot);
  return TRUE;
}

gboolean
gst_depth_pool_attach (GstDepthPool *self, GstElement *sink, GError **error)
{
  g_return_val_if_fail (GST_DEPTH_IS_POOL (self) && GST_IS_ELEMENT (sink), FALSE);

  if (g_atomic_int_get (&self->n_slots) < 2)
    return gst_depth_fail_setting (error, "a pool needs at least two slots: a sink holds on to a "
                                          "frame until it has the next");
  gst_depth_sink_offer (sink, GST_DEPTH_APP_ALLOCATOR (self));
  return TRUE;
}

/* Waits for a free slot. It returns null if @src_pad is flushing. */
static GstDepthSlot *
take_slot (GstDepthPool *self, GstPad *src_pad)
{
  GstDepthSlot *slot;

  while (!(slot = g_async_queue_timeout_pop (self->free_slots, LOOK_FOR_FLUSH_US)))
    if (GST_PAD_IS_FLUSHING (src_pad))
      return nullptr;
  g_object_ref (self);
  return slot;
}

static void
put_back (gpointer slot)
{
  GstDepthPool *pool = ((GstDepthSlot *) slot)->pool;

  g_async_queue_push (pool->free_slots, slot);
  g_object_unref (pool);
}

static gboolean
can_hold (const GstDepthTensor *room, const GstDepthTensor *array)
{
  guint batch = room->n_dims == array->n_dims + 1 && room->shape[0] == 1;
  const guint *shape = room->shape + batch;

  return room->type == array->type && room->n_dims - batch == array->n_dims &&
         shape[0] >= array->shape[0] &&
         memcmp (shape + 1, array->shape + 1, (array->n_dims - 1) * sizeof *shape) == 0;
}

static const GstDepthArray *
find_array (const GstDepthAppRequest *request, const gchar *name)
{
  for (guint i = 0; i < request->n_arrays; i++)
    if (g_str_equal (request->arrays[i].name, name))
      return &request->arrays[i];
  return nullptr;
}

static gboolean
check_fit (GstDepthLoan *loan, const GstDepthAppRequest *request, GError **error)
{
  DkDevice *device = request->device;

  if (!dk_device_same_context (loan->device, device))
    return gst_depth_fail_setting (error, "the pool is on %s, but the element computes on %s",
                                   dk_device_info (loan->device)->description,
                                   dk_device_info (device)->description);
  for (const GstDepthLent *lent = loan->arrays; lent < loan->arrays + loan->n_arrays; lent++) {
    const GstDepthArray *array = find_array (request, lent->name);

    if (!array)
      return gst_depth_fail_setting (error, "the pool has \"%s\", but the frame has no such array",
                                     lent->name);
    GstDepthTensor needed = gst_depth_tensor_like (array);
    if (!can_hold (&lent->tensor, &needed)) {
      g_autofree gchar *has = gst_depth_tensor_describe (&lent->tensor);
      g_autofree gchar *needs = gst_depth_tensor_describe (&needed);

      return gst_depth_fail_setting (error, "the pool's \"%s\" is %s, but the frame needs %s",
                                     lent->name, has, needs);
    }
  }
  return TRUE;
}

static gboolean
reserve (GstDepthSlot *slot, gsize size, GError **error)
{
  if (size <= slot->own->size)
    return TRUE;

  g_autoptr (GstAllocator) allocator =
      GST_ALLOCATOR (gst_depth_allocator_new (slot->loan->device, DK_MEMORY_DEVICE, 1));
  GstMemory *larger = gst_depth_allocator_acquire (GST_DEPTH_ALLOCATOR (allocator),
                                                   dk_grown_size (size, slot->own->size), error);
  if (!larger)
    return FALSE;
  drop_own_memory (slot);
  slot->own = larger;
  return TRUE;
}

/* The memory holds the prefix, then the arrays that the slot lacks, and then the slot's arrays. */
static GstMemory *
acquire (GstDepthAppAllocator *allocator, const GstDepthAppRequest *request, gsize *offsets,
         GError **error)
{
  GstDepthSlot *slot = take_slot (GST_DEPTH_POOL (allocator), request->src_pad);
  gsize own_size = request->prefix, lent_at[GST_DEPTH_MAX_ARRAYS];

  if (!slot)
    return nullptr;

  GstDepthLoan *loan = slot->loan;
  for (guint i = 0; i < request->n_arrays; i++) {
    offsets[i] = own_size;
    if (!gst_depth_loan_find (loan, request->arrays[i].name))
      own_size += gst_depth_array_padded_bytes (&request->arrays[i]);
  }
  if (!check_fit (loan, request, error) || !reserve (slot, own_size, error)) {
    put_back (slot);
    return nullptr;
  }

  GstMemory *memory = gst_depth_loan_extend (loan, slot->own, lent_at, slot, put_back);
  for (guint i = 0; i < loan->n_arrays; i++)
    offsets[find_array (request, loan->arrays[i].name) - request->arrays] = lent_at[i];
  gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), slot_quark (), slot, nullptr);
  return memory;
}

static DkDevice *
get_device (GstDepthAppAllocator *allocator)
{
  return GST_DEPTH_POOL (allocator)->device;
}

static void
app_allocator_init (GstDepthAppAllocatorInterface *interface)
{
  interface->get_device = get_device;
  interface->acquire = acquire;
}

gint
gst_depth_memory_slot (GstMemory *memory)
{
  const GstDepthSlot *slot =
      memory ? gst_mini_object_get_qdata (GST_MINI_OBJECT (memory), slot_quark ()) : nullptr;

  return slot ? slot->number : -1;
}

static void
gst_depth_pool_finalize (GObject *object)
{
  g_async_queue_unref (GST_DEPTH_POOL (object)->free_slots);
  g_clear_pointer (&GST_DEPTH_POOL (object)->device, dk_device_unref);
  G_OBJECT_CLASS (gst_depth_pool_parent_class)->finalize (object);
}

static void
gst_depth_pool_class_init (GstDepthPoolClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_depth_pool_finalize;
}

static void
gst_depth_pool_init (GstDepthPool *self)
{
  self->free_slots = g_async_queue_new_full (free_slot);
}
