/* Bounds and validation of run-length-coded motion, on the host. Unpacking relies on these
 * checks. */
#include "sparse.h"

#include <string.h>

/* Runs start at least this many pixels apart: one changed pixel, and the shortest gap that isn't
 * bridged. */
constexpr int MIN_RUN_PITCH = 4;

DkSparse
dk_sparse_bound (uint32_t width, uint32_t height)
{
  return (DkSparse){
    .width = width,
    .height = height,
    .n_strips = DK_DIV_UP (dk_motion_sized (width, height).n_tiles, DK_STRIP_TILES),
    .n_runs = DK_DIV_UP (width, MIN_RUN_PITCH) * height,
    .n_weights = width * height,
  };
}

typedef struct {
  const DkSparse *sparse;
  DkMotion picture;
  uint32_t run;
  uint64_t weight;
} Cursor;

/* Past the last run, this returns one that opens a tile, which ends the last tile. */
static uint32_t
peek_run (const Cursor *at)
{
  uint16_t run = DK_RUN_OPENS_TILE;

  if (at->run < at->sparse->n_runs)
    memcpy (&run, (const uint8_t *) at->sparse->runs + at->run * sizeof run, sizeof run);
  return run;
}

/* Checks a tile's runs and moves the cursor past them. Returns what is wrong, or null. */
static const char *
check_tile (Cursor *at, uint64_t tile)
{
  const DkMotion *picture = &at->picture;

  if (tile >= picture->n_tiles)
    return "a tile is outside the picture";
  if (at->run == at->sparse->n_runs || !(peek_run (at) & DK_RUN_OPENS_TILE))
    return "a tile has no runs";

  uint32_t columns = DK_MIN (picture->width - dk_tile_left (picture, tile), DK_TILE),
           rows = DK_MIN (picture->height - dk_tile_top (picture, tile), DK_TILE), end = 0;
  do {
    uint32_t start = dk_run_start (peek_run (at)), length = dk_run_length (peek_run (at));

    if (start % DK_TILE + length > columns || start / DK_TILE >= rows)
      return "a run leaves its tile or the picture";
    if (start < end)
      return "runs are out of order";
    end = start + length;
    at->weight += length;
    at->run++;
  } while (!(peek_run (at) & DK_RUN_OPENS_TILE));
  return nullptr;
}

const char *
dk_sparse_fault (const DkSparse *sparse)
{
  Cursor at = { .sparse = sparse, .picture = dk_motion_sized (sparse->width, sparse->height) };
  const char *fault = nullptr;
  int64_t last_index = -1;

  for (uint32_t i = 0; i < sparse->n_strips; i++) {
    DkStrip strip;

    memcpy (&strip, (const uint8_t *) sparse->strips + i * sizeof strip, sizeof strip);
    if (strip.index <= last_index || strip.tiles == 0)
      return "strips are empty or out of order";
    if (strip.first_run != at.run || strip.first_weight != at.weight)
      return "a strip doesn't begin where the last one ends";
    last_index = strip.index;
    for (uint32_t left = strip.tiles; left && !fault; left &= left - 1)
      fault = check_tile (&at, (uint64_t) strip.index * DK_STRIP_TILES + __builtin_ctz (left));
    if (fault)
      return fault;
  }
  return at.run == sparse->n_runs && at.weight == sparse->n_weights
             ? nullptr
             : "the counts of runs and weights don't fit the strips";
}
