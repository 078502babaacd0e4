#include "cpu_threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Enough spans per thread to even out uneven work. */
#define SPANS_PER_THREAD 16

typedef struct Loop {
  DkSpanFunc func;
  const void *args;
  uint32_t n, span;
  atomic_uint_fast64_t next_item;
  int helpers;
  struct Loop *next;
} Loop;

static struct {
  pthread_once_t once;
  pthread_mutex_t lock;
  pthread_cond_t loop_added, helper_left;
  Loop *loops;
  int n_threads;
} pool = { .once = PTHREAD_ONCE_INIT,
           .lock = PTHREAD_MUTEX_INITIALIZER,
           .loop_added = PTHREAD_COND_INITIALIZER,
           .helper_left = PTHREAD_COND_INITIALIZER };

static void
work_on (Loop *loop)
{
  uint64_t begin;

  while ((begin = atomic_fetch_add (&loop->next_item, loop->span)) < loop->n)
    loop->func (loop->args, (uint32_t) begin, (uint32_t) DK_MIN (begin + loop->span, loop->n));
#ifdef __SSE2__
  /* Stores past the cache need more than a lock to be seen. */
  __builtin_ia32_sfence ();
#endif
}

static void *
help_forever (void *unused)
{
  pthread_setname_np (pthread_self (), "gst-depth");
  pthread_mutex_lock (&pool.lock);
  for (;;) {
    Loop *loop = pool.loops;

    while (loop && loop->next_item >= loop->n)
      loop = loop->next;
    if (!loop) {
      pthread_cond_wait (&pool.loop_added, &pool.lock);
      continue;
    }
    loop->helpers++;
    pthread_mutex_unlock (&pool.lock);
    work_on (loop);
    pthread_mutex_lock (&pool.lock);
    if (--loop->helpers == 0)
      pthread_cond_broadcast (&pool.helper_left);
  }
  return NULL;
}

static void
start_threads (void)
{
  cpu_set_t cpus;
  int wanted = sched_getaffinity (0, sizeof cpus, &cpus) == 0 ? CPU_COUNT (&cpus) : 1;
  pthread_t thread;

  pool.n_threads = 1;
  while (pool.n_threads < wanted && pthread_create (&thread, NULL, help_forever, NULL) == 0) {
    pthread_detach (thread);
    pool.n_threads++;
  }
}

int
dk_threads_count (void)
{
  pthread_once (&pool.once, start_threads);
  return pool.n_threads;
}

void
dk_threads_run (DkSpanFunc func, const void *args, uint32_t n, uint32_t grain)
{
  uint32_t even_span = n / (dk_threads_count () * SPANS_PER_THREAD);
  Loop loop = { .func = func, .args = args, .n = n, .span = DK_MAX (grain, even_span) };

  if (n <= loop.span) {
    work_on (&loop);
    return;
  }

  pthread_mutex_lock (&pool.lock);
  loop.next = pool.loops;
  pool.loops = &loop;
  pthread_cond_broadcast (&pool.loop_added);
  pthread_mutex_unlock (&pool.lock);

  work_on (&loop);

  pthread_mutex_lock (&pool.lock);
  while (loop.helpers > 0)
    pthread_cond_wait (&pool.helper_left, &pool.lock);
  Loop **link = &pool.loops;
  while (*link != &loop)
    link = &(*link)->next;
  *link = loop.next;
  pthread_mutex_unlock (&pool.lock);
}
