#include "latelinks.h"

/* This is ample for finding the streams of a file, also on a network share. */
constexpr gint LINK_TIMEOUT_S = 10;

/* These mark a pad that was requested by name and has never been linked, and one that was reserved.
 */
static const gchar UNUSED[] = "gst-depth-unused";
static const gchar WAS_RESERVED[] = "gst-depth-was-reserved";

/* A reservation ends only when the pad is in the element, where the aggregator waits for its data.
 */
static void
on_pad_added (GstElement *element, GstPad *pad, GstDepthLateLinks *self)
{
  g_mutex_lock (&self->lock);
  if (element == self->element)
    g_hash_table_remove (self->reserved, GST_PAD_NAME (pad));
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}

void
gst_depth_late_links_init (GstDepthLateLinks *self, GstElement *element)
{
  self->element = element;
  self->reserved = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, gst_object_unref);
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  g_signal_connect (element, "pad-added", G_CALLBACK (on_pad_added), self);
}

void
gst_depth_late_links_finalize (GstDepthLateLinks *self)
{
  g_hash_table_unref (self->reserved);
  g_mutex_clear (&self->lock);
  g_cond_clear (&self->changed);
}

static void
copy_properties (GObject *from, GObject *to)
{
  guint n;
  g_autofree GParamSpec **pspecs = g_object_class_list_properties (G_OBJECT_GET_CLASS (to), &n);

  for (guint i = 0; i < n; i++) {
    g_auto (GValue) value = G_VALUE_INIT;

    if ((pspecs[i]->flags & (G_PARAM_READWRITE | G_PARAM_CONSTRUCT_ONLY)) != G_PARAM_READWRITE ||
        pspecs[i]->owner_type == GST_TYPE_OBJECT)
      continue;
    g_object_get_property (from, pspecs[i]->name, &value);
    g_object_set_property (to, pspecs[i]->name, &value);
  }
}

static void
on_linked (GstPad *pad, GstPad *peer, gpointer unused)
{
  g_object_set_data (G_OBJECT (pad), UNUSED, nullptr);
}

void
gst_depth_late_links_restore (GstDepthLateLinks *self, GstPad *pad, const gchar *requested)
{
  if (g_strcmp0 (requested, GST_PAD_NAME (pad)) != 0)
    return;
  g_object_set_data (G_OBJECT (pad), UNUSED, pad);
  g_signal_connect (pad, "linked", G_CALLBACK (on_linked), nullptr);

  g_mutex_lock (&self->lock);
  GObject *released = g_hash_table_lookup (self->reserved, requested);
  if (released) {
    copy_properties (released, G_OBJECT (pad));
    g_object_set_data (G_OBJECT (pad), WAS_RESERVED, pad);
  }
  g_mutex_unlock (&self->lock);
}

void
gst_depth_late_links_reserve (GstDepthLateLinks *self, GstPad *pad)
{
  if (!g_object_get_data (G_OBJECT (pad), UNUSED))
    return;
  g_mutex_lock (&self->lock);
  g_hash_table_replace (self->reserved, gst_pad_get_name (pad), gst_object_ref (pad));
  g_mutex_unlock (&self->lock);
}

void
gst_depth_late_links_set_waiting (GstDepthLateLinks *self, gboolean is_waiting)
{
  g_mutex_lock (&self->lock);
  self->is_waiting = is_waiting;
  self->deadline = 0;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}

gboolean
gst_depth_late_links_are_awaited (GstDepthLateLinks *self)
{
  [[maybe_unused]] g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->is_waiting;
}

/* The parser requests nothing in advance for "decodebin ! m." or "demux.video_0 ! m.sink_0". If
 * @pad was linked in such a way, this adds the siblings of its source that are of the same type. */
static gboolean
add_like_sources (GstElement *element, GstPad *pad, gpointer sources)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  g_autoptr (GstElement) source = peer ? gst_pad_get_parent_element (peer) : nullptr;
  g_autoptr (GstObject) bin = source ? gst_element_get_parent (source) : nullptr;

  if (!GST_IS_BIN (bin) || g_object_get_data (G_OBJECT (pad), WAS_RESERVED) || !peer->padtemplate ||
      peer->padtemplate->presence != GST_PAD_SOMETIMES)
    return TRUE;
  GST_OBJECT_LOCK (bin);
  for (GList *link = GST_BIN_CHILDREN (bin); link; link = link->next)
    if (G_OBJECT_TYPE (link->data) == G_OBJECT_TYPE (source))
      g_ptr_array_add (sources, gst_object_ref (link->data));
  GST_OBJECT_UNLOCK (bin);
  return TRUE;
}

static gboolean
is_unlinked (GstElement *element, GstPad *pad, gpointer unused)
{
  return !gst_pad_is_linked (pad);
}

/* Returns the name of a pad or an element whose link is missing, or null. The caller holds the
 * lock. */
static const gchar *
find_missing (GstDepthLateLinks *self, GPtrArray *sources)
{
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, self->reserved);
  if (g_hash_table_iter_next (&iter, &name, nullptr))
    return name;
  for (guint i = 0; i < sources->len; i++) {
    GstElement *source = sources->pdata[i];

    if (source->numsrcpads == 0 || gst_element_foreach_src_pad (source, is_unlinked, nullptr))
      return GST_ELEMENT_NAME (source);
  }
  return nullptr;
}

gboolean
gst_depth_late_links_wait (GstDepthLateLinks *self)
{
  g_autoptr (GPtrArray) sources = g_ptr_array_new_with_free_func (gst_object_unref);
  g_autofree gchar *overdue = nullptr;
  gboolean has_blocked = FALSE;

  gst_element_foreach_sink_pad (self->element, add_like_sources, sources);
  for (guint i = 0; i < sources->len; i++) {
    GClosure *closure = g_cclosure_new (G_CALLBACK (on_pad_added), self, nullptr);

    /* The element must outlive a call that is under way when the handler is disconnected. */
    g_object_watch_closure (G_OBJECT (self->element), closure);
    g_signal_connect_closure (sources->pdata[i], "pad-added", closure, TRUE);
  }

  g_mutex_lock (&self->lock);
  if (self->deadline == 0)
    self->deadline = g_get_monotonic_time () + LINK_TIMEOUT_S * G_TIME_SPAN_SECOND;
  while (self->is_waiting && find_missing (self, sources)) {
    has_blocked = TRUE;
    if (!g_cond_wait_until (&self->changed, &self->lock, self->deadline)) {
      overdue = g_strdup (find_missing (self, sources));
      self->is_waiting = FALSE;
    }
  }
  g_mutex_unlock (&self->lock);

  for (guint i = 0; i < sources->len; i++)
    g_signal_handlers_disconnect_by_data (sources->pdata[i], self);
  if (overdue)
    GST_ELEMENT_WARNING (
        self->element, CORE, PAD,
        ("%s is not linked after %d s: going on without it", overdue, LINK_TIMEOUT_S), (nullptr));
  return has_blocked;
}
