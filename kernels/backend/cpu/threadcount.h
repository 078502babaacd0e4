/* Decides how many threads the pool has. */
#pragma once

constexpr int DK_MAX_THREADS = 1024;

/* Returns what GST_DEPTH_THREADS says: 0 if it isn't set, and -1 if it is no valid number. */
int dk_threads_requested (void);

/* Returns the CPUs' worth of time that the process's cgroups allow, rounded up, or 0 if they set no
 * quota. @root is where /proc and /sys lie: "" except in tests. */
int dk_cpu_quota (const char *root);

/* Returns the requested number, or else one for each CPU that the affinity and the quota allow. */
int dk_threads_wanted (void);
