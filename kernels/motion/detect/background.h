/* A learnt background. For templates.
 *
 * Each pixel keeps a mean, its usual distance from that mean, and a confidence that each frame
 * raises if it matches and lowers if it doesn't. At no confidence the pixel starts again from what
 * it sees. So whatever was there at the start is soon forgotten, and whatever comes to stay is soon
 * learnt.
 *
 * That is slow for a thing that lingers from the first frame on. So while the background is young,
 * a pixel that looks like plain surroundings, such as sky, is taken for background at once.
 */
#pragma once

#include "detect.h"
#include "luma.h"

#include <stdlib.h>

/* Levels are in 1/256 of an 8-bit step, and a pixel's spread in 1/8 of one. */
#define DK_LEVEL 256
#define DK_SPREAD_UNIT (DK_LEVEL / 8)
#define DK_GAIN_ONE 4096

/* A motionless thing becomes background after this many frames. */
#define DK_MAX_CONFIDENCE 150
/* What looking like its surroundings is worth to a pixel. */
#define DK_PLAIN_CONFIDENCE 45
#define DK_NOT_PLAIN 0xffff

typedef struct {
  DkMotionStatus status; /* blind if nothing learnt so far fits this frame */
  uint32_t gain;         /* from the background to this frame */
  uint32_t max_confidence;
  uint32_t threshold, spread_factor;
  float usual_sigma; /* negative until it has been measured */
} DkGainNoise;

typedef struct {
  DkWordBatch mean;
  DkByteBatch spread, confidence;
} DkBackgroundBatch;

typedef struct {
  DkImage picture;
  uint32_t tiles_x;
  const DkBackgroundBatch *background; /* NULL before anything is learnt */
  float fixed_threshold;               /* or NaN */
  DkGainNoise *light;
} DkGainNoiseParams;

DK_BEGIN_DECLS
DK_OPERATOR (estimate_gain_noise, const DkGainNoiseParams *params);
DK_END_DECLS

DK_DEVICE uint16_t
dk_background_mean (const DkBackgroundBatch *runs, size_t pixel)
{
  return runs[pixel / DK_BATCH_PIXELS].mean.at[pixel % DK_BATCH_PIXELS];
}

DK_DEVICE uint32_t
dk_apply_gain (uint32_t level, uint32_t gain)
{
  return DK_MIN ((level * gain + DK_GAIN_ONE / 2) / DK_GAIN_ONE, 255u * DK_LEVEL);
}

DK_DEVICE uint32_t
dk_distance (uint32_t a, uint32_t b)
{
  return a > b ? a - b : b - a;
}

/* The median of the means on a lattice round a tile if most are near it, or else DK_NOT_PLAIN. */
DK_DEVICE uint16_t
dk_plain_level (const DkBackgroundBatch *runs, const DkMotion *motion, uint32_t tile,
                const DkGainNoise *light)
{
  enum {
    SIDE = 5,
    N = SIDE * SIDE,
    SPACING = 20
  };
  int32_t u = (int32_t) (dk_tile_left (motion, tile) + DK_TILE / 2),
          v = (int32_t) (dk_tile_top (motion, tile) + DK_TILE / 2);
  uint32_t means[N], median = 0, near = 0;

  DK_UNROLL
  for (int32_t i = 0; i < N; i++)
    means[i] = dk_background_mean (
        runs, dk_motion_index (
                  motion->tiles_x,
                  DK_CLAMP (u + (i % SIDE - SIDE / 2) * SPACING, 0, (int32_t) motion->width - 1),
                  DK_CLAMP (v + (i / SIDE - SIDE / 2) * SPACING, 0, (int32_t) motion->height - 1)));
  for (uint32_t bit = 1u << 15; bit; bit /= 2) {
    uint32_t below = 0;

    DK_UNROLL
    for (int i = 0; i < N; i++)
      below += means[i] < (median | bit);
    median |= below <= N / 2 ? bit : 0;
  }
  DK_UNROLL
  for (int i = 0; i < N; i++)
    near += dk_distance (means[i], median) <= light->threshold;
  return (uint16_t) (5 * near >= 3 * N && light->gain == DK_GAIN_ONE ? median : DK_NOT_PLAIN);
}

/* Before the update: makes background of the pixels that are near a plain level. This and the
 * update use masks in place of branches, so that the C compiler uses vectors. */
DK_DEVICE void
dk_background_trust (DkBackgroundBatch *stored, DkByteBatch luma, int32_t level,
                     const DkGainNoise *light)
{
  const int32_t threshold = (int32_t) light->threshold;
  DkBackgroundBatch run = *stored;

  DK_EACH_OF (i, DK_BATCH_PIXELS)
  {
    int32_t now = luma.at[i] * DK_LEVEL, mean = run.mean.at[i], confidence = run.confidence.at[i];
    int32_t is_plain = abs (now - level) <= threshold ? -1 : 0;
    int32_t restarts = DK_MIN (abs (mean - level), abs (mean - now)) > threshold / 2 ? is_plain : 0;

    run.mean.at[i] = (uint16_t) (mean + ((now - mean) & restarts));
    run.spread.at[i] &= (uint8_t) ~restarts;
    run.confidence.at[i] = (uint8_t) DK_MAX (confidence, DK_PLAIN_CONFIDENCE & is_plain);
  }
  *stored = run;
}

/* Learns from a run of pixels, and returns their weights. */
DK_DEVICE DkByteBatch
dk_background_update (DkBackgroundBatch *stored, DkByteBatch luma, const DkGainNoise *light)
{
  const int32_t unless_blind = light->status.blind ? 0 : -1;
  DkBackgroundBatch run = *stored;
  DkByteBatch weights;

  DK_EACH_OF (i, DK_BATCH_PIXELS)
  {
    int32_t now = luma.at[i] * DK_LEVEL,
            mean = (int32_t) dk_apply_gain (run.mean.at[i], light->gain);
    int32_t spread = run.spread.at[i],
            confidence = DK_MIN (run.confidence.at[i], (int32_t) light->max_confidence);
    int32_t distance = abs (now - mean);
    int32_t threshold =
        DK_MAX ((int32_t) light->threshold, spread * (int32_t) light->spread_factor);
    int32_t moves = distance > threshold ? -1 : 0;
    /* A young mean is close to a plain average. */
    int32_t slowness = 1 + (confidence >= 2) + (confidence >= 5) + (confidence >= 11);
    int32_t rise = distance < 2 * threshold ? 3 : 0;

    weights.at[i] = (uint8_t) (DK_DIV_UP ((uint32_t) distance, DK_LEVEL) & moves & unless_blind);
    /* These steps settle at the upper quartile of the distances, so that a noisy pixel raises its
     * own threshold. What stands well out of the noise leaves it alone. */
    spread += distance <= spread * DK_SPREAD_UNIT ? -1 : rise;
    confidence = (confidence + (moves | 1)) & unless_blind;
    mean += (now - mean + (1 << (slowness - 1))) >> slowness & ~moves;

    run.mean.at[i] = (uint16_t) (confidence <= 0 ? now : mean);
    run.spread.at[i] = (uint8_t) (DK_CLAMP (spread, 0, 255) & unless_blind);
    run.confidence.at[i] = (uint8_t) DK_MAX (confidence, 1);
  }
  *stored = run;
  return weights;
}
