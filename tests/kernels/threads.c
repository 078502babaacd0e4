/* These tests check how many threads the CPU back end takes. */
#include "kernels/backend/cpu/threadcount.h"
#include "tests/support/test.h"

#include <glib/gstdio.h>

static void
remove_path (gpointer path)
{
  g_remove (path);
}

/* Makes a tree of pairs of a path and its contents, and returns the quota that it states. */
static int
quota_of (const gchar *const *files)
{
  static guint n_trees;
  const gchar *root = temp_path (text ("root%u", n_trees++));

  for (; *files; files += 2) {
    g_auto (GStrv) names = g_strsplit (files[0], "/", -1);
    const gchar *path = root;

    for (gchar **name = names; *name; path = text ("%s/%s", path, *name++))
      if (g_mkdir (path, 0700) == 0)
        keep ((gpointer) path, remove_path);
    g_assert_true (
        g_file_set_contents (keep ((gpointer) path, remove_path), files[1], -1, nullptr));
  }
  return dk_cpu_quota (root);
}

#define QUOTA_OF(...) quota_of ((const gchar *const[]){ __VA_ARGS__, nullptr })
#define GROUPS "proc/self/cgroup"

TEST (threads, a_containers_quota_is_found)
{
  g_assert_cmpint (QUOTA_OF (GROUPS, "0::/\n", "sys/fs/cgroup/cpu.max", "200000 100000\n"), ==, 2);
  g_assert_cmpint (QUOTA_OF (GROUPS, "0::/\n", "sys/fs/cgroup/cpu.max", "50000 100000\n"), ==, 1);
  g_assert_cmpint (QUOTA_OF (GROUPS, "0::/\n", "sys/fs/cgroup/cpu.max", "max 100000\n"), ==, 0);
  g_assert_cmpint (QUOTA_OF (GROUPS, "0::/a/b\n", "sys/fs/cgroup/a/cpu.max", "250000 100000\n",
                             "sys/fs/cgroup/a/b/cpu.max", "800000 100000\n"),
                   ==, 3);
  g_assert_cmpint (QUOTA_OF (GROUPS, "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n",
                             "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n",
                             "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"),
                   ==, 4);
  g_assert_cmpint (QUOTA_OF (GROUPS, "4:cpu:/\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
                             "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"),
                   ==, 0);
}

TEST (threads, a_variable_overrides_the_number)
{
  const gchar *before =
      text ("%s", g_getenv ("GST_DEPTH_THREADS") ? g_getenv ("GST_DEPTH_THREADS") : "");

  g_setenv ("GST_DEPTH_THREADS", "77", TRUE);
  g_assert_cmpint (dk_threads_wanted (), ==, 77);
  g_setenv ("GST_DEPTH_THREADS", "many", TRUE);
  run_expect_error (run_alone ("depthtestsrc ! fakesink"), "GST_DEPTH_THREADS is \"many\"");
  g_setenv ("GST_DEPTH_THREADS", before, TRUE);
}
