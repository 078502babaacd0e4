/* Motion detection by background subtraction or frame differencing, or with the luma itself as the
 * weight. A team takes a tile. */
#include "background.h"
#include "detect.h"
#include "luma.h"

/* Frame differencing uses this threshold, in 8-bit steps, when none is set. */
constexpr int DEFAULT_THRESHOLD = 10;
constexpr int BATCHES_PER_ROW = DK_TILE / DK_BATCH_PIXELS;
constexpr int BATCHES_PER_TILE = DK_TILE_PIXELS / DK_BATCH_PIXELS;

typedef struct {
  DkImage picture;
  DkMotion motion;
  uint32_t *total_changed;
  uint8_t threshold;
  DkByteBatch *previous; /* laid out like the weights */
  DkBackgroundBatch *background;
  DkGainNoise *gain_noise;
  uint16_t *plain_levels;
  bool continues; /* the history fits this picture and this method */
} Args;

/* A lane's part of a tile. */
typedef struct {
  DkByteBatch batches[DK_LANE_SHARE (BATCHES_PER_TILE)];
} Share;

DK_DEVICE void
load_tile (const Args *a, uint32_t tile, Share *luma)
{
  uint32_t left = dk_tile_left (&a->motion, tile), top = dk_tile_top (&a->motion, tile);

  DK_EACH_SHARE (batch, own, BATCHES_PER_TILE)
    luma->batches[own] =
        dk_luma_batch (&a->picture, left + batch % BATCHES_PER_ROW * DK_BATCH_PIXELS,
                       top + batch / BATCHES_PER_ROW);
}

/* Applies the mask, counts the tile's changed pixels, and stores its weights if there are any. */
DK_DEVICE void
store_weights (const Args *a, uint32_t tile, Share *weights)
{
  uint32_t changed = 0;

  if (a->motion.mask) {
    DK_EACH_SHARE (batch, own, BATCHES_PER_TILE) {
      uint32_t bits = a->motion.mask[tile * BATCHES_PER_TILE + batch];

      /* The product moves four bits into four bytes. */
      for (int i = 0; i < DK_BATCH_PIXELS / 4; i++)
        weights->batches[own].words[i] &= ((bits >> 4 * i & 15) * 0x00204081u & 0x01010101u) * 255;
    }
  }

  DK_EACH_SHARE (batch, own, BATCHES_PER_TILE)
    for (int i = 0; i < DK_BATCH_PIXELS / 4; i++)
      changed += dk_count_nonzero_bytes (weights->batches[own].words[i]);
  changed = dk_team_sum (changed);

  if (dk_team_leads ()) {
    a->motion.changed[tile] = (uint16_t) changed;
    if (changed)
      dk_atomic_add (a->total_changed, changed);
  }
  if (changed) {
    DK_EACH_SHARE (batch, own, BATCHES_PER_TILE)
      ((DkByteBatch *) a->motion.weights)[tile * BATCHES_PER_TILE + batch] = weights->batches[own];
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
  DkByteBatch *previous = a->previous + tile * BATCHES_PER_TILE;
  Share before, luma, weights;

  DK_EACH_SHARE (batch, own, BATCHES_PER_TILE)
    before.batches[own] = previous[batch];
  load_tile (a, tile, &luma);

  DK_EACH_SHARE (batch, own, BATCHES_PER_TILE) {
    DkByteBatch now = luma.batches[own], then = before.batches[own], weight = { {} };
    uint32_t differs = 0;

    for (int i = 0; i < DK_BATCH_PIXELS / 4; i++)
      differs |= now.words[i] ^ then.words[i];
    if (differs) {
      previous[batch] = now;
      DK_UNROLL
      for (int i = 0; i < DK_BATCH_PIXELS; i++) {
        uint8_t distance = DK_MAX (now.at[i], then.at[i]) - DK_MIN (now.at[i], then.at[i]);

        weight.at[i] = distance > a->threshold ? distance : 0;
      }
    }
    weights.batches[own] = weight;
  }
  store_weights (a, tile, &weights);
}
DK_TEAM_KERNEL (weigh_by_difference, Args)

DK_DEVICE void
find_plain_level (const Args *a, uint32_t tile)
{
  a->plain_levels[tile] = dk_plain_level (a->background, &a->motion, tile, a->gain_noise);
}
DK_KERNEL (find_plain_level, Args)

DK_DEVICE void
trust_plain_pixels (const Args *a, uint32_t tile)
{
  DkBackgroundBatch *background = a->background + tile * BATCHES_PER_TILE;
  Share luma;

  if (a->plain_levels[tile] == DK_NOT_PLAIN)
    return;
  load_tile (a, tile, &luma);
  DK_EACH_SHARE (batch, own, BATCHES_PER_TILE)
    dk_background_trust (&background[batch], luma.batches[own], a->plain_levels[tile],
                         a->gain_noise);
}
DK_TEAM_KERNEL (trust_plain_pixels, Args)

DK_DEVICE void
weigh_by_background (const Args *a, uint32_t tile)
{
  DkBackgroundBatch *background = a->background + tile * BATCHES_PER_TILE;
  DkGainNoise gain_noise = *a->gain_noise;
  Share luma;

  load_tile (a, tile, &luma);
  DK_EACH_SHARE (batch, own, BATCHES_PER_TILE)
    luma.batches[own] = dk_background_update (&background[batch], luma.batches[own], &gain_noise);
  store_weights (a, tile, &luma);
}
DK_TEAM_KERNEL (weigh_by_background, Args)

static void
follow_background (DkStream *stream, DkDetector *detector, Args *a, float threshold)
{
  DkRows tiles = dk_rows (a->motion.n_tiles);

  a->background = (DkBackgroundBatch *) dk_scratch_zeroed (stream, &detector->history,
                                                           (size_t) tiles.bound * BATCHES_PER_TILE *
                                                               sizeof (DkBackgroundBatch));
  DkGainNoiseParams estimate = { .picture = a->picture,
                                 .tiles_x = a->motion.tiles_x,
                                 .background = a->continues ? a->background : nullptr,
                                 .fixed_threshold = threshold,
                                 .gain_noise = a->gain_noise };
  DK_FN (estimate_gain_noise) (stream, &estimate);
  detector->age = a->continues ? detector->age + (detector->age < DK_MAX_CONFIDENCE) : 0;
  if (a->continues && detector->age < DK_MAX_CONFIDENCE) {
    DK_FOR (stream, find_plain_level, tiles, a);
    DK_FOR (stream, trust_plain_pixels, tiles, a);
  }
  DK_FOR (stream, weigh_by_background, tiles, a);
}

void
DK_FN (detect) (DkStream *stream, DkDetector *detector, const DkDetectParams *params,
                const DkImage *picture, uint32_t *total_changed)
{
  DkMotion *motion = &detector->motion;
  Args a = { .picture = *picture,
             .total_changed = total_changed,
             .continues = detector->has_history && detector->method == params->method &&
                          motion->width == picture->width && motion->height == picture->height };

  *motion = dk_motion_sized (picture->width, picture->height);
  size_t n_pixels = (size_t) motion->n_tiles * DK_TILE_PIXELS;
  DK_LAY_OUT (layout, stream, &detector->memory) {
    motion->weights = DK_TAKE (&layout, uint8_t, n_pixels);
    motion->changed = DK_TAKE (&layout, uint16_t, motion->n_tiles);
    a.plain_levels = DK_TAKE (&layout, uint16_t, motion->n_tiles);
    a.gain_noise = DK_TAKE (&layout, DkGainNoise, 1);
  }
  if (!dk_stream_ok (stream))
    return;
  motion->mask = dk_detector_mask (detector);
  motion->status = &a.gain_noise->status;
  a.motion = *motion;

  bool blind = !a.continues && params->method != DK_DETECT_NONE;
  if (params->method != DK_DETECT_BACKGROUND && (!a.continues || detector->was_blind))
    dk_fill (stream, &a.gain_noise->status, blind, sizeof a.gain_noise->status);
  switch (params->method) {
    case DK_DETECT_NONE:
      DK_FOR (stream, weigh_by_luma, dk_rows (motion->n_tiles), &a);
      break;
    case DK_DETECT_DIFFERENCE:
      /* No difference exceeds 255, so a first picture is only remembered. */
      a.threshold = blind                       ? 255
                    : isnan (params->threshold) ? DEFAULT_THRESHOLD
                                                : (uint8_t) params->threshold;
      a.previous = (DkByteBatch *) dk_scratch_zeroed (stream, &detector->history, n_pixels);
      DK_FOR (stream, weigh_by_difference, dk_rows (motion->n_tiles), &a);
      break;
    case DK_DETECT_BACKGROUND:
      follow_background (stream, detector, &a, (float) params->threshold);
      break;
  }
  detector->method = params->method;
  detector->has_history = true;
  detector->was_blind = blind;
}
