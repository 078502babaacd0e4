/* Run-length encoding and decoding of motion. A team takes a strip. In packing, each lane takes a
 * row of a tile; in unpacking, it takes a run. */
#include "kernels/backend/backend.h"
#include "sparse.h"

#define TILE_LOADS (DK_TILE_PIXELS / sizeof (DkByteBatch))

/* @n first counts what a strip holds. After the scan, it counts what comes before the strip. */
typedef struct {
  uint32_t tiles;
  uint32_t n[DK_SPARSE_CHANGED];
} StripCounts;

typedef struct {
  DkMotion motion;
  DkSparse sparse;
  StripCounts *strip_counts;
  uint32_t mask_id;
  DkCounters counters;
  DkMotionStatus *status;
  uint32_t *total_changed;
} Args;

/* Returns a bit for each pixel of a tile's row that is in a run: the changed ones, and the gaps of
 * one or two between them. */
DK_DEVICE uint32_t
cover_row (const uint8_t *weights)
{
  uint32_t bits = 0;

  DK_UNROLL
  for (uint32_t u = 0; u < DK_TILE; u += DK_BATCH_PIXELS) {
    DkByteBatch batch;

    dk_load (&batch, weights + u);
    DK_UNROLL
    for (uint32_t i = 0; i < DK_BATCH_PIXELS; i++)
      bits |= (uint32_t) (batch.at[i] != 0) << (u + i);
  }
  return bits | (bits << 1 & (bits >> 1 | bits >> 2)) | (bits << 2 & bits >> 1);
}

DK_DEVICE uint32_t
run_starts (uint32_t cover)
{
  return cover & ~(cover << 1);
}

DK_DEVICE void
count_strip (const Args *a, uint32_t strip)
{
  uint32_t first = strip * DK_STRIP_TILES, tiles = 0, n_runs = 0, n_weights = 0;

  DK_EACH_LANE (i, DK_STRIP_TILES)
    tiles |= dk_team_bit (i, first + i < a->motion.n_tiles && a->motion.changed[first + i] > 0);
  for (uint32_t left = tiles; left; left &= left - 1) {
    DK_EACH_LANE (row, DK_TILE) {
      uint32_t cover =
          cover_row (dk_tile_weights (&a->motion, first + dk_lowest_bit (left)) + row * DK_TILE);

      n_runs += dk_popcount (run_starts (cover));
      n_weights += dk_popcount (cover);
    }
  }

  StripCounts counts = { .tiles = tiles,
                         .n = { tiles != 0, dk_team_sum (n_runs), dk_team_sum (n_weights) } };
  if (dk_team_leads ())
    a->strip_counts[strip] = counts;
}
DK_TEAM_KERNEL (count_strip, Args)

/* Does an exclusive scan over the strips. There is a team for each counter. */
DK_DEVICE void
scan_counts (const Args *a, uint32_t counter)
{
  uint32_t total = 0;

  DK_EACH_LANE (strip, DK_ROUND_UP (a->sparse.n_strips, DK_TEAM_LANES)) {
    uint32_t n = strip < a->sparse.n_strips ? a->strip_counts[strip].n[counter] : 0;
    uint32_t before = total + dk_team_exclusive_scan (n);

    if (strip < a->sparse.n_strips)
      a->strip_counts[strip].n[counter] = before;
    total += dk_team_sum (n);
  }
  if (dk_team_leads ())
    dk_counters_publish (a->counters, counter, total);
  if (dk_team_leads () && counter == 0) {
    DkSparseStatus status = { .motion = *a->motion.status, .mask_id = a->mask_id };

    *a->sparse.status = status;
    dk_counters_publish (a->counters, DK_SPARSE_CHANGED, *a->total_changed);
  }
}
DK_TEAM_KERNEL (scan_counts, Args)

DK_DEVICE void
pack_tile (const Args *a, const uint8_t *tile, uint32_t *next_run, uint32_t *next_weight)
{
  uint32_t first_run = *next_run;

  DK_EACH_LANE (row, DK_TILE) {
    const uint8_t *weights = tile + row * DK_TILE;
    uint32_t cover = cover_row (weights), starts = run_starts (cover), ends = cover & ~(cover >> 1);
    uint32_t run = *next_run + dk_team_exclusive_scan (dk_popcount (starts)),
             weight = *next_weight + dk_team_exclusive_scan (dk_popcount (cover));

    *next_run += dk_team_sum (dk_popcount (starts));
    *next_weight += dk_team_sum (dk_popcount (cover));
    for (; starts; starts &= starts - 1, ends &= ends - 1, run++) {
      uint32_t u = dk_lowest_bit (starts), length = dk_lowest_bit (ends) + 1 - u;

      a->sparse.runs[run] = (uint16_t) (dk_run_new (row * DK_TILE + u, length) |
                                        (run == first_run ? DK_RUN_OPENS_TILE : 0));
      memcpy (a->sparse.weights + weight, weights + u, length);
      weight += length;
    }
  }
}

DK_DEVICE void
pack_strip (const Args *a, uint32_t index)
{
  StripCounts before = a->strip_counts[index];
  DkStrip strip = { .index = index,
                    .tiles = before.tiles,
                    .first_run = before.n[DK_SPARSE_RUNS],
                    .first_weight = before.n[DK_SPARSE_WEIGHTS] };
  uint32_t run = strip.first_run, weight = strip.first_weight;

  if (strip.tiles && dk_team_leads ())
    a->sparse.strips[before.n[DK_SPARSE_STRIPS]] = strip;
  for (uint32_t left = strip.tiles; left; left &= left - 1)
    pack_tile (a, dk_tile_weights (&a->motion, index * DK_STRIP_TILES + dk_lowest_bit (left)), &run,
               &weight);
}
DK_TEAM_KERNEL (pack_strip, Args)

void
DK_FN (detect_sparse) (DkStream *stream, DkSparseDetector *state, const DkSparseParams *params)
{
  uint32_t n_strips = params->output.n_strips;
  Args a = { .sparse = params->output,
             .strip_counts = (StripCounts *) dk_scratch (stream, &state->strips,
                                                         n_strips * sizeof (StripCounts)),
             .mask_id = params->mask_id,
             .counters = params->counters,
             .total_changed = params->counters.device + DK_SPARSE_CHANGED };

  dk_fill (stream, a.total_changed, 0, sizeof *a.total_changed);
  DK_FN (detect) (stream, &state->detector, &params->detect, &params->picture, a.total_changed);
  a.motion = state->detector.motion;
  DK_FOR (stream, count_strip, dk_rows (n_strips), &a);
  DK_FOR (stream, scan_counts, dk_rows (DK_SPARSE_CHANGED), &a);
  DK_FOR (stream, pack_strip, dk_rows (n_strips), &a);
}

DK_DEVICE uint32_t
nth_tile (DkStrip strip, uint32_t n)
{
  for (; n > 0; n--)
    strip.tiles &= strip.tiles - 1;
  return strip.index * DK_STRIP_TILES + dk_lowest_bit (strip.tiles);
}

DK_DEVICE void
scatter_runs (const Args *a, DkStrip strip, uint32_t n_runs)
{
  uint32_t n_opened = 0, weight = strip.first_weight;

  DK_EACH_LANE (i, DK_ROUND_UP (n_runs, DK_TEAM_LANES)) {
    uint32_t run = i < n_runs ? a->sparse.runs[strip.first_run + i] : 0;
    uint32_t length = i < n_runs ? dk_run_length (run) : 0, opens = run / DK_RUN_OPENS_TILE;
    uint32_t tile = nth_tile (strip, n_opened + dk_team_exclusive_scan (opens) + opens - 1),
             from = weight + dk_team_exclusive_scan (length);

    memcpy (dk_tile_weights (&a->motion, tile) + dk_run_start (run), a->sparse.weights + from,
            length);
    n_opened += dk_team_sum (opens);
    weight += dk_team_sum (length);
  }
}

DK_DEVICE uint32_t
count_changed (const uint8_t *tile)
{
  uint32_t changed = 0;

  DK_EACH_LANE (i, DK_TILE_PIXELS / 4)
    changed += dk_count_nonzero_bytes (((const uint32_t *) tile)[i]);
  return dk_team_sum (changed);
}

/* One extra team, after the last strip, copies the status. */
DK_DEVICE void
unpack_strip (const Args *a, uint32_t i)
{
  const DkSparse *sparse = &a->sparse;

  if (i == sparse->n_strips) {
    if (dk_team_leads ())
      *a->status = sparse->status->motion;
    return;
  }

  const DkByteBatch still = { {} };
  DkStrip strip = sparse->strips[i];
  uint32_t first = strip.index * DK_STRIP_TILES, total = 0;
  uint32_t end_run = i + 1 < sparse->n_strips ? sparse->strips[i + 1].first_run : sparse->n_runs;

  for (uint32_t left = strip.tiles; left; left &= left - 1)
    DK_EACH_LANE (k, TILE_LOADS)
      dk_store (dk_tile_weights (&a->motion, first + dk_lowest_bit (left)) + k * sizeof still,
                &still);
  dk_team_sync ();
  scatter_runs (a, strip, end_run - strip.first_run);
  dk_team_sync ();
  for (uint32_t left = strip.tiles; left; left &= left - 1) {
    uint32_t tile = first + dk_lowest_bit (left),
             changed = count_changed (dk_tile_weights (&a->motion, tile));

    if (dk_team_leads ())
      a->motion.changed[tile] = (uint16_t) changed;
    total += changed;
  }
  if (dk_team_leads ())
    dk_atomic_add (a->total_changed, total);
}
DK_TEAM_KERNEL (unpack_strip, Args)

void
DK_FN (unpack_sparse) (DkStream *stream, DkDetector *detector, const DkSparse *sparse,
                       uint32_t *total_changed)
{
  Args a = { .motion = dk_motion_sized (sparse->width, sparse->height),
             .sparse = *sparse,
             .total_changed = total_changed };

  DK_LAY_OUT (layout, stream, &detector->memory) {
    a.motion.weights = DK_TAKE (&layout, uint8_t, (size_t) a.motion.n_tiles *DK_TILE_PIXELS);
    a.motion.changed = DK_TAKE (&layout, uint16_t, a.motion.n_tiles);
    a.motion.status = a.status = DK_TAKE (&layout, DkMotionStatus, 1);
  }
  a.motion.mask = dk_detector_mask (detector);
  dk_fill (stream, a.motion.changed, 0, a.motion.n_tiles * sizeof *a.motion.changed);
  DK_FOR (stream, unpack_strip, dk_rows (sparse->n_strips + 1), &a);
  detector->motion = a.motion;
  detector->has_history = false;
}
