#include "threadcount.h"
#include "kernels/backend/base.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int
dk_threads_requested (void)
{
  const char *text = getenv ("GST_DEPTH_THREADS");
  char *end;

  if (!text || !*text)
    return 0;
  long n = strtol (text, &end, 10);
  return *end == '\0' && n >= 1 && n <= DK_MAX_THREADS ? (int) n : -1;
}

static FILE *
open_in (const char *folder, const char *name)
{
  char path[2 * PATH_MAX];

  snprintf (path, sizeof path, "%s/%s", folder, name);
  return fopen (path, "re");
}

/* Returns the number at @index on a file's first line, or 0 if there is none, as for "max". */
static long
read_number (const char *folder, const char *name, int index)
{
  FILE *file = open_in (folder, name);
  char line[64], *at = line;
  long number = 0;

  if (file && fgets (line, sizeof line, file))
    for (int i = 0; i <= index; i++)
      number = strtol (at, &at, 10);
  if (file)
    fclose (file);
  return number;
}

/* Returns the tightest quota of a group and its ancestors, or INT_MAX. A container often sees its
 * own group at the mount point, under the host's name for it, so missing folders are passed over.
 */
static long
quota_of_group (const char *root, bool is_v2, const char *group)
{
  char folder[PATH_MAX];
  long tightest = INT_MAX;
  const char *mount = is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
  size_t mount_length = strlen (root) + strlen (mount);

  snprintf (folder, sizeof folder, "%s%s%s/", root, mount, group);
  for (char *slash; (slash = strrchr (folder + mount_length, '/'));) {
    *slash = '\0';
    long quota_us = read_number (folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long period_us = read_number (folder, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2);

    if (quota_us > 0 && period_us > 0)
      tightest = DK_MIN (tightest, DK_DIV_UP (quota_us, period_us));
  }
  return tightest;
}

static bool
lists_cpu (char *controllers)
{
  for (const char *name; (name = strsep (&controllers, ","));)
    if (strcmp (name, "cpu") == 0)
      return true;
  return false;
}

int
dk_cpu_quota (const char *root)
{
  FILE *groups = open_in (root, "proc/self/cgroup");
  char line[PATH_MAX];
  long tightest = INT_MAX;

  /* A line is "number:controllers:path", and that of cgroup v2 lists no controllers. */
  while (groups && fgets (line, sizeof line, groups)) {
    char *rest = line;

    strsep (&rest, ":");
    char *controllers = strsep (&rest, ":"), *group = strsep (&rest, "\n");
    bool is_v2 = group && !*controllers;
    if (is_v2 || (group && lists_cpu (controllers))) {
      long quota = quota_of_group (root, is_v2, group);

      tightest = DK_MIN (tightest, quota);
    }
  }
  if (groups)
    fclose (groups);
  return tightest == INT_MAX ? 0 : (int) tightest;
}

int
dk_threads_wanted (void)
{
  int requested = dk_threads_requested ();
  cpu_set_t cpus;

  if (requested > 0)
    return requested;

  int allowed = sched_getaffinity (0, sizeof cpus, &cpus) == 0 ? CPU_COUNT (&cpus) : 1;
  int quota = dk_cpu_quota ("");
  return quota > 0 ? DK_MIN (allowed, quota) : allowed;
}
