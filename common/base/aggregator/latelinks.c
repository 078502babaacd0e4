#include "latelinks.h"

/* This is ample for finding the streams of a file, also on a network share. */
constexpr gint LINK_TIMEOUT_S = 10;

/* This key marks a pad that was requested by name and has never been linked. */
static const gchar UNUSED[] = "gst-depth-unused";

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
  if (released)
    copy_properties (released, G_OBJECT (pad));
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

static gboolean
has_sometimes_output (GstElement *element)
{
  for (const GList *link = gst_element_get_pad_template_list (element); link; link = link->next)
    if (GST_PAD_TEMPLATE_DIRECTION (link->data) == GST_PAD_SRC &&
        GST_PAD_TEMPLATE_PRESENCE (link->data) == GST_PAD_SOMETIMES)
      return TRUE;
  return FALSE;
}

static GPtrArray *
list_siblings (GstElement *element)
{
  g_autoptr (GstObject) bin = gst_element_get_parent (element);
  GPtrArray *siblings = g_ptr_array_new_with_free_func (gst_object_unref);

  if (GST_IS_BIN (bin)) {
    GST_OBJECT_LOCK (bin);
    for (GList *link = GST_BIN_CHILDREN (bin); link; link = link->next)
      g_ptr_array_add (siblings, gst_object_ref (link->data));
    GST_OBJECT_UNLOCK (bin);
  }
  return siblings;
}

/* Returns the siblings whose pads come late, and for which someone is waiting to link them. */
static GPtrArray *
list_late_sources (GPtrArray *siblings)
{
  guint pad_added = g_signal_lookup ("pad-added", GST_TYPE_ELEMENT);
  GPtrArray *sources = g_ptr_array_new ();

  for (guint i = 0; i < siblings->len; i++)
    if (has_sometimes_output (siblings->pdata[i]) &&
        g_signal_has_handler_pending (siblings->pdata[i], pad_added, 0, FALSE))
      g_ptr_array_add (sources, siblings->pdata[i]);
  return sources;
}

static gboolean
count_linked (GstElement *element, GstPad *pad, gpointer count)
{
  *(gint *) count += gst_pad_is_linked (pad);
  return TRUE;
}

static gboolean
count_unlinked (GstElement *element, GstPad *pad, gpointer count)
{
  *(gint *) count += !gst_pad_is_linked (pad);
  return TRUE;
}

/* Names an input whose link is missing, or returns null. The caller holds the lock.
 *
 * For "decodebin ! m.", the parser requests nothing in advance. But if more sources are still to be
 * linked than there are free sink pads, then one of them is bound for a request pad. Sources are
 * counted first, so that a link made meanwhile leads to another look and not to an early start. */
static const gchar *
find_missing (GstDepthLateLinks *self, GPtrArray *siblings, GPtrArray *sources)
{
  gint n_sources = 0, n_free_sinks = 0;
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, self->reserved);
  if (g_hash_table_iter_next (&iter, &name, nullptr))
    return name;

  for (guint i = 0; i < sources->len; i++) {
    gint n_linked = 0;

    gst_element_foreach_src_pad (sources->pdata[i], count_linked, &n_linked);
    n_sources += n_linked == 0;
  }
  for (guint i = 0; i < siblings->len; i++)
    gst_element_foreach_sink_pad (siblings->pdata[i], count_unlinked, &n_free_sinks);
  return n_sources > n_free_sinks ? "an input" : nullptr;
}

gboolean
gst_depth_late_links_wait (GstDepthLateLinks *self)
{
  g_autoptr (GPtrArray) siblings = list_siblings (self->element);
  g_autoptr (GPtrArray) sources = list_late_sources (siblings);
  g_autofree gchar *overdue = nullptr;
  gboolean has_blocked = FALSE;

  for (guint i = 0; i < sources->len; i++) {
    GClosure *closure = g_cclosure_new (G_CALLBACK (on_pad_added), self, nullptr);

    /* The element must outlive a call that is under way when the handler is disconnected. */
    g_object_watch_closure (G_OBJECT (self->element), closure);
    g_signal_connect_closure (sources->pdata[i], "pad-added", closure, TRUE);
  }

  g_mutex_lock (&self->lock);
  if (self->deadline == 0)
    self->deadline = g_get_monotonic_time () + LINK_TIMEOUT_S * G_TIME_SPAN_SECOND;
  while (self->is_waiting && find_missing (self, siblings, sources)) {
    has_blocked = TRUE;
    if (!g_cond_wait_until (&self->changed, &self->lock, self->deadline)) {
      overdue = g_strdup (find_missing (self, siblings, sources));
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
