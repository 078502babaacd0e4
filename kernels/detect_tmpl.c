#include "detect.h"
#include "luma.h"

#define RUNS_PER_ROW (DK_TILE / DK_RUN_PIXELS)
#define RUNS_PER_TILE (DK_TILE_PIXELS / DK_RUN_PIXELS)

typedef struct {
  DkImage picture;
  DkMotion motion;
  uint32_t *total_changed;
  uint8_t threshold;
  DkByteRun *previous; /* laid out like the weights */
} Args;

/* A lane's part of a tile. */
typedef struct {
  DkByteRun runs[DK_LANE_SHARE (RUNS_PER_TILE)];
} Share;

DK_DEVICE void
load_tile (const Args *a, uint32_t tile, Share *luma)
{
  uint32_t left = tile % a->motion.tiles_x * DK_TILE, top = tile / a->motion.tiles_x * DK_TILE;

  DK_EACH_SHARE (run, own, RUNS_PER_TILE)
    luma->runs[own] = dk_luma_run (&a->picture, left + run % RUNS_PER_ROW * DK_RUN_PIXELS,
                                   top + run / RUNS_PER_ROW);
}

DK_DEVICE void
store_weights (const Args *a, uint32_t tile, const Share *weights)
{
  uint32_t changed = 0;

  DK_EACH_SHARE (run, own, RUNS_PER_TILE)
    for (int i = 0; i < DK_RUN_PIXELS / 4; i++)
      changed += dk_count_nonzero_bytes (weights->runs[own].words[i]);
  changed = dk_team_sum (changed);

  if (dk_team_leads ()) {
    a->motion.changed[tile] = (uint16_t) changed;
    if (changed)
      dk_atomic_add (a->total_changed, changed);
  }
  if (changed) {
    DK_EACH_SHARE (run, own, RUNS_PER_TILE)
      ((DkByteRun *) a->motion.weights)[tile * RUNS_PER_TILE + run] = weights->runs[own];
  }
}

DK_DEVICE void
weigh_by_luma (const Args *a, uint32_t tile)
{
  Share luma;

  load_tile (a, tile, &luma);
  store_weights (a, tile, &luma);
}
DK_TEAM_KERNEL (weigh_by_luma, Args)

DK_DEVICE void
weigh_by_difference (const Args *a, uint32_t tile)
{
  DkByteRun *previous = a->previous + tile * RUNS_PER_TILE;
  Share before, luma, weights;

  DK_EACH_SHARE (run, own, RUNS_PER_TILE)
    before.runs[own] = previous[run];
  load_tile (a, tile, &luma);

  DK_EACH_SHARE (run, own, RUNS_PER_TILE) {
    DkByteRun now = luma.runs[own], then = before.runs[own], weight = { { 0 } };
    uint32_t differs = 0;

    for (int i = 0; i < DK_RUN_PIXELS / 4; i++)
      differs |= now.words[i] ^ then.words[i];
    if (differs) {
      previous[run] = now;
      DK_UNROLL
      for (int i = 0; i < DK_RUN_PIXELS; i++) {
        uint8_t distance = DK_MAX (now.at[i], then.at[i]) - DK_MIN (now.at[i], then.at[i]);

        weight.at[i] = distance > a->threshold ? distance : 0;
      }
    }
    weights.runs[own] = weight;
  }
  store_weights (a, tile, &weights);
}
DK_TEAM_KERNEL (weigh_by_difference, Args)

void
DK_FN (detect) (DkStream *stream, DkDetector *detector, const DkDetectParams *params,
                const DkImage *picture, uint32_t *total_changed)
{
  DkMotion *motion = &detector->motion;
  bool continues = detector->has_history && detector->method == params->method &&
                   motion->width == picture->width && motion->height == picture->height;

  motion->width = picture->width;
  motion->height = picture->height;
  motion->tiles_x = DK_DIV_UP (picture->width, DK_TILE);
  motion->n_tiles = motion->tiles_x * DK_DIV_UP (picture->height, DK_TILE);
  size_t n_pixels = (size_t) motion->n_tiles * DK_TILE_PIXELS;
  motion->changed =
      (uint16_t *) dk_scratch (stream, &detector->changed, motion->n_tiles * sizeof (uint16_t));
  motion->weights = (uint8_t *) dk_scratch (stream, &detector->weights, n_pixels);

  Args a = { .picture = *picture, .motion = *motion, .total_changed = total_changed };
  switch (params->method) {
    case DK_DETECT_NONE:
      DK_FOR (stream, weigh_by_luma, dk_rows (motion->n_tiles), &a);
      break;
    case DK_DETECT_DIFFERENCE:
      /* No difference exceeds 255, so a first picture is only remembered. */
      a.threshold = continues ? (uint8_t) DK_MIN (params->threshold, 255) : 255;
      a.previous = (DkByteRun *) dk_scratch_zeroed (stream, &detector->history, n_pixels);
      DK_FOR (stream, weigh_by_difference, dk_rows (motion->n_tiles), &a);
      break;
  }
  detector->method = params->method;
  detector->has_history = true;
}
