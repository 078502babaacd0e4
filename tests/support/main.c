/* This file registers and skips tests, and frees what lives only as long as a test. */
#include "test.h"

#include <glib/gstdio.h>

typedef struct {
  const gchar *path;
  GTestFunc func;
} Test;

static Test tests[512];
static guint n_tests;
static gchar *temp_folder;

void
test_register (const gchar *path, GTestFunc func)
{
  g_assert (n_tests < G_N_ELEMENTS (tests));
  tests[n_tests++] = (Test){ path, func };
}

gpointer
keep (gpointer data, GDestroyNotify destroy)
{
  if (data)
    g_test_queue_destroy (destroy, data);
  return data;
}

const gchar *
text (const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  gchar *result = g_strdup_vprintf (format, args);
  va_end (args);
  return keep (result, g_free);
}

GRand *
test_random (guint seed)
{
  return keep (g_rand_new_with_seed (seed), (GDestroyNotify) g_rand_free);
}

static void
remove_temp_folder (gpointer unused)
{
  g_autoptr (GDir) folder = g_dir_open (temp_folder, 0, nullptr);

  for (const gchar *name; (name = g_dir_read_name (folder));) {
    g_autofree gchar *path = g_build_filename (temp_folder, name, nullptr);
    g_remove (path);
  }
  g_rmdir (temp_folder);
  g_clear_pointer (&temp_folder, g_free);
}

const gchar *
temp_path (const gchar *name)
{
  if (!temp_folder)
    temp_folder = keep (g_dir_make_tmp ("gst-depth-XXXXXX", nullptr), remove_temp_folder);
  return text ("%s/%s", temp_folder, name);
}

const gchar *
temp_file (const gchar *name, const gchar *contents)
{
  const gchar *path = temp_path (name);

  g_remove (path);
  g_assert_true (g_file_set_contents (path, contents, -1, nullptr));
  return path;
}

gboolean
test_on_gpu (void)
{
  static gint answer = -1;

  if (answer < 0) {
    Run *run = run_alone ("depthtestsrc name=s output=truth num-buffers=1 ! fakesink");

    run_to_end (run);
    answer = g_str_equal (gst_structure_get_string (run_stats (run, "s"), "backend"), "cuda");
    run_set_state (run, GST_STATE_NULL);
  }
  return answer;
}

gboolean
test_needs_gpu (void)
{
  if (!test_on_gpu ())
    g_test_skip ("needs a GPU");
  return test_on_gpu ();
}

gboolean
test_needs_elements (const gchar *names)
{
  g_auto (GStrv) list = g_strsplit (names, " ", -1);

  for (gchar **name = list; *name; name++) {
    g_autoptr (GstElementFactory) factory = gst_element_factory_find (*name);

    if (!factory) {
      g_test_skip (text ("needs the element %s", *name));
      return FALSE;
    }
  }
  return TRUE;
}

const gchar *
test_needs_data (void)
{
  const gchar *folder = g_getenv ("GST_DEPTH_TEST_DATA");

  if (folder && *folder)
    return folder;
  g_test_skip ("needs GST_DEPTH_TEST_DATA");
  return nullptr;
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
/* GLib and other plugins' libraries leak as they load, so leaks count from the end of gst_init().
 */
__attribute__ ((used, section (".preinit_array"))) static void (*const ignore_leaks) (void) =
    __lsan_disable;
#endif

void
test_count_leaks (bool counts)
{
#ifdef __SANITIZE_ADDRESS__
  (counts ? __lsan_enable : __lsan_disable) ();
#endif
}

int
main (int argc, char **argv)
{
  g_setenv ("GST_DEPTH_POISON", "1", TRUE);
  gst_init (nullptr, nullptr);
  test_count_leaks (true);
  g_test_init (&argc, &argv, nullptr);
  for (guint i = 0; i < n_tests; i++)
    g_test_add_func (tests[i].path, tests[i].func);
  int status = g_test_run ();
  /* The leak tracer prints its report in gst_deinit(). */
  if (g_getenv ("GST_TRACERS"))
    gst_deinit ();
  return status;
}
