/* The z-buffer of zbuffer.h on the CPU. */
#include "zbuffer.h"

#include <sched.h>

constexpr int BAND_ROWS = 8;
constexpr int N_BANDS = 512;

/* An atomic for each cell would cost more than all the rest of the work. So a thread locks the
 * bands of rows that it draws in, which the boxes of one batch mostly share. All z-buffers use the
 * same locks, and each lock has its own cache line. */
static struct {
  alignas (64) bool locked;
} bands[N_BANDS];

typedef struct {
  int32_t first, last;
} Bands;

static int32_t
band_of (int32_t row)
{
  return (int32_t) DK_MIN ((uint32_t) row / BAND_ROWS, N_BANDS - 1);
}

static void
lock_bands (Bands wanted)
{
  for (int32_t i = wanted.first; i <= wanted.last; i++)
    while (__atomic_test_and_set (&bands[i].locked, __ATOMIC_ACQUIRE))
      sched_yield ();
}

static void
unlock_bands (Bands held)
{
  for (int32_t i = held.first; i <= held.last; i++)
    __atomic_clear (&bands[i].locked, __ATOMIC_RELEASE);
}

static void
raise_cell (uint32_t *cell, uint32_t key)
{
  *cell = DK_MAX (*cell, key);
}

static void
draw_box (uint32_t *cells, ptrdiff_t columns, const DkBoxBatch *boxes, uint32_t l)
{
  int32_t left = boxes->left[l], right = boxes->right[l], top = boxes->top[l],
          bottom = boxes->bottom[l];
  uint32_t key = boxes->keys[l];

  /* Most boxes are at most 2 x 2, so their corners cover them. Loops of one or two iterations would
   * often be mispredicted. */
  if (((right - left) | (bottom - top)) >> 1 == 0) {
    raise_cell (&cells[top * columns + left], key);
    raise_cell (&cells[top * columns + right], key);
    raise_cell (&cells[bottom * columns + left], key);
    raise_cell (&cells[bottom * columns + right], key);
    return;
  }
  for (int32_t y = top; y <= bottom; y++)
    for (int32_t x = left; x <= right; x++)
      raise_cell (&cells[y * columns + x], key);
}

DK_CPU_VARIANTS static void
draw_boxes (uint32_t *cells, int32_t columns, const DkBoxBatch *boxes)
{
  int32_t top = INT32_MAX, bottom = -1;
  uint32_t drawn = 0;

  DK_EACH_OF_BATCH (l) {
    drawn |= dk_team_bit (l, boxes->keys[l] != 0);
    top = DK_MIN (top, boxes->keys[l] ? boxes->top[l] : INT32_MAX);
    bottom = DK_MAX (bottom, boxes->keys[l] ? boxes->bottom[l] : 0);
  }
  Bands all = { band_of (top), band_of (bottom) };

  /* Boxes that lie close together are drawn under one set of locks, and others one by one. */
  if (all.last - all.first < (int32_t) DK_SIMD / 2) {
    lock_bands (all);
    for (; drawn; drawn &= drawn - 1)
      draw_box (cells, columns, boxes, dk_lowest_bit (drawn));
    unlock_bands (all);
  }
  for (; drawn; drawn &= drawn - 1) {
    uint32_t l = dk_lowest_bit (drawn);
    Bands own = { band_of (boxes->top[l]), band_of (boxes->bottom[l]) };

    lock_bands (own);
    draw_box (cells, columns, boxes, l);
    unlock_bands (own);
  }
}

void
dk_draw_boxes (uint32_t *cells, int32_t columns, const DkBoxBatch *boxes)
{
  draw_boxes (cells, columns, boxes);
}
