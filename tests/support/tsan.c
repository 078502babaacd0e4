/* GLib builds its locks on futexes, which ThreadSanitizer can't see. These wrappers replace GLib's
 * functions, in GStreamer's libraries too, and report each lock and unlock to the sanitizer. */
#include <glib.h>

#ifdef __SANITIZE_THREAD__
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name) ((typeof (name) *) find (&(real_##name), #name))

static gpointer real_g_mutex_lock, real_g_mutex_unlock, real_g_cond_wait, real_g_cond_wait_until;

__attribute__ ((no_sanitize_thread)) static gpointer
find (gpointer *known, const gchar *name)
{
  return *known ? *known : (*known = dlsym (RTLD_NEXT, name));
}

void
g_mutex_lock (GMutex *mutex)
{
  REAL (g_mutex_lock) (mutex);
  __tsan_acquire (mutex);
}

void
g_mutex_unlock (GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_mutex_unlock) (mutex);
}

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_cond_wait) (cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end_time)
{
  __tsan_release (mutex);
  gboolean signalled = REAL (g_cond_wait_until) (cond, mutex, end_time);
  __tsan_acquire (mutex);
  return signalled;
}
#endif
