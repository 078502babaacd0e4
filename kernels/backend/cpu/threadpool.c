#include "threadpool.h"
#include "threadcount.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* A loop is cut into so many spans for each thread, which evens out uneven work. */
constexpr int SPANS_PER_THREAD = 16;
/* Waking a thread takes as long as a small loop, and loops come in bursts. So a thread spins for so
 * long before it sleeps. */
constexpr int64_t SPIN_NS = 20000;
constexpr int LOCK_TRIES = 100;

typedef struct Loop {
  DkSpanFunc func;
  const void *args;
  uint32_t n, span;
  atomic_uint_fast64_t next_item;
  atomic_uint helpers;
  struct Loop *next;
} Loop;

static struct {
  pthread_once_t once;
  pthread_mutex_t lock;
  pthread_cond_t loop_added, helper_left;
  Loop *loops;
  atomic_uint n_added;
  int n_threads;
} pool = { .once = PTHREAD_ONCE_INIT,
           .lock = PTHREAD_MUTEX_INITIALIZER,
           .loop_added = PTHREAD_COND_INITIALIZER,
           .helper_left = PTHREAD_COND_INITIALIZER };

/* The lock is never held for as long as going to sleep takes, so a thread spins for it first. */
static void
lock_pool (void)
{
  for (int tries = 0; tries < LOCK_TRIES; tries++)
    if (pthread_mutex_trylock (&pool.lock) == 0)
      return;
  pthread_mutex_lock (&pool.lock);
}

static int64_t
now_ns (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * (int64_t) 1000000000 + now.tv_nsec;
}

/* Waits until @word has changed, which happens only under the lock and with a broadcast of
 * @changed. The caller holds the lock, which is released during the wait. */
static void
await_change (const atomic_uint *word, pthread_cond_t *changed)
{
  unsigned old = *word;

  pthread_mutex_unlock (&pool.lock);
  for (int64_t end = now_ns () + SPIN_NS; *word == old && now_ns () < end;)
    continue;
  lock_pool ();
  while (*word == old)
    pthread_cond_wait (changed, &pool.lock);
}

static void
work_on (Loop *loop)
{
  uint64_t begin;

  while ((begin = atomic_fetch_add (&loop->next_item, loop->span)) < loop->n)
    loop->func (loop->args, (uint32_t) begin, (uint32_t) DK_MIN (begin + loop->span, loop->n));
#ifdef __SSE2__
  /* A lock doesn't order non-temporal stores, so other threads might not see them yet. */
  __builtin_ia32_sfence ();
#endif
}

static void *
help_forever (void *unused)
{
  pthread_setname_np (pthread_self (), "gst-depth");
  lock_pool ();
  for (;;) {
    Loop *loop = pool.loops;

    while (loop && loop->next_item >= loop->n)
      loop = loop->next;
    if (!loop) {
      await_change (&pool.n_added, &pool.loop_added);
      continue;
    }
    loop->helpers++;
    pthread_mutex_unlock (&pool.lock);
    work_on (loop);
    lock_pool ();
    loop->helpers--;
    pthread_cond_broadcast (&pool.helper_left);
  }
  return nullptr;
}

static void
start_threads (void)
{
  int wanted = dk_threads_wanted ();
  pthread_t thread;

  pool.n_threads = 1;
  while (pool.n_threads < wanted && pthread_create (&thread, nullptr, help_forever, nullptr) == 0) {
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
dk_parallel_for (DkSpanFunc func, const void *args, uint32_t n, uint32_t grain)
{
  uint32_t even_span = n / (dk_threads_count () * SPANS_PER_THREAD);
  Loop loop = { .func = func, .args = args, .n = n, .span = DK_MAX (grain, even_span) };

  if (n <= loop.span) {
    work_on (&loop);
    return;
  }

  lock_pool ();
  loop.next = pool.loops;
  pool.loops = &loop;
  pool.n_added++;
  pthread_cond_broadcast (&pool.loop_added);
  pthread_mutex_unlock (&pool.lock);

  work_on (&loop);

  lock_pool ();
  while (loop.helpers > 0)
    await_change (&loop.helpers, &pool.helper_left);
  Loop **link = &pool.loops;
  while (*link != &loop)
    link = &(*link)->next;
  *link = loop.next;
  pthread_mutex_unlock (&pool.lock);
}
