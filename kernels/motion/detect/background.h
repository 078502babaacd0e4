/* Background subtraction with a learnt model of each pixel. It is for templates.
 *
 * Each pixel keeps a mean, a spread, which is its usual distance from that mean, and a confidence.
 * A frame raises the confidence if it fits the mean, and lowers it if it doesn't. At no confidence,
 * the pixel starts again from what it sees. So whatever was there at the start is soon forgotten,
 * and whatever comes to stay is soon learnt.
 *
 * That is slow for a target that lingers from the first frame on. So while the background is young,
 * a pixel that looks like its plain surroundings, such as sky, is taken for background at once. */
#pragma once

#include "luma.h"
#include "weights.h"

#include <stdlib.h>

/* These are fixed-point units. A mean or a threshold is a level, in 1/256 of an 8-bit step. A
 * pixel's spread is in 1/8 of a step, and a gain in 1/4096. */
constexpr int DK_LEVEL = 256;
constexpr int DK_SPREAD_UNIT = DK_LEVEL / 8;
constexpr int DK_GAIN_ONE = 4096;

/* Confidence is counted in frames, so a motionless object becomes background after this many. */
constexpr int DK_MAX_CONFIDENCE = 150;
/* A pixel that looks like its plain surroundings gets at least this confidence. */
constexpr int DK_PLAIN_CONFIDENCE = 45;
/* This is the plain level of a tile whose surroundings aren't plain. */
constexpr int DK_NOT_PLAIN = 0xffff;

/* A pixel's spread rises by this many units when a frame is further from the mean, and otherwise
 * falls by one. It therefore settles at the upper quartile of the distances. */
constexpr int DK_SPREAD_RISE = 3;
/* A distance of this many thresholds or more isn't noise, and doesn't raise the spread. */
constexpr int DK_OUTLIER_THRESHOLDS = 2;
/* The mean moves half of the way to a frame at first. From each of these confidences on, that rate
 * halves, so that a young mean is close to a plain average. */
constexpr int DK_RATE_4_CONFIDENCE = 2;
constexpr int DK_RATE_8_CONFIDENCE = 5;
constexpr int DK_RATE_16_CONFIDENCE = 11;

/* A frame's gain and noise, and the thresholds that follow from them. */
typedef struct {
  DkMotionStatus status; /* blind if nothing learnt so far fits this frame */
  uint32_t gain;         /* from the background to this frame */
  uint32_t max_confidence;
  uint32_t threshold;     /* a level, for the whole picture */
  uint32_t spread_factor; /* turns a pixel's spread into its own threshold */
  float usual_sigma;      /* of the noise, in 8-bit steps; negative until it is measured */
} DkGainNoise;

typedef struct {
  DkWordBatch mean;
  DkByteBatch spread, confidence;
} DkBackgroundBatch;

typedef struct {
  DkImage picture;
  uint32_t tiles_x;
  const DkBackgroundBatch *background; /* null before anything is learnt */
  float fixed_threshold;               /* in 8-bit steps; NaN to follow the noise */
  DkGainNoise *gain_noise;
} DkGainNoiseParams;

DK_BEGIN_DECLS
DK_OPERATOR (estimate_gain_noise, const DkGainNoiseParams *params);
DK_END_DECLS

DK_DEVICE uint16_t
dk_background_mean (const DkBackgroundBatch *batches, size_t pixel)
{
  return batches[pixel / DK_BATCH_PIXELS].mean.at[pixel % DK_BATCH_PIXELS];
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

/* Samples the means on a lattice round a tile. If most are near their median, the surroundings are
 * plain, and it returns that median. Otherwise, or if the gain is changing, it returns
 * DK_NOT_PLAIN. */
DK_DEVICE uint16_t
dk_plain_level (const DkBackgroundBatch *batches, const DkMotion *motion, uint32_t tile,
                const DkGainNoise *gain_noise)
{
  constexpr int SIDE = 5;
  constexpr int N = SIDE * SIDE;
  constexpr int SPACING_PX = 20;
  /* This many fifths of the samples must be near the median. */
  constexpr int MIN_NEAR_FIFTHS = 3;
  int32_t u = (int32_t) (dk_tile_left (motion, tile) + DK_TILE / 2),
          v = (int32_t) (dk_tile_top (motion, tile) + DK_TILE / 2);
  uint32_t means[N], median = 0, near = 0;

  DK_UNROLL
  for (int32_t i = 0; i < N; i++)
    means[i] = dk_background_mean (
        batches,
        dk_motion_index (
            motion->tiles_x,
            DK_CLAMP (u + (i % SIDE - SIDE / 2) * SPACING_PX, 0, (int32_t) motion->width - 1),
            DK_CLAMP (v + (i / SIDE - SIDE / 2) * SPACING_PX, 0, (int32_t) motion->height - 1)));
  /* The median is selected bit by bit, from the highest. */
  for (uint32_t bit = 1u << 15; bit; bit /= 2) {
    uint32_t below = 0;

    DK_UNROLL
    for (int i = 0; i < N; i++)
      below += means[i] < (median | bit);
    median |= below <= N / 2 ? bit : 0;
  }
  DK_UNROLL
  for (int i = 0; i < N; i++)
    near += dk_distance (means[i], median) <= gain_noise->threshold;
  return (uint16_t) (5 * near >= MIN_NEAR_FIFTHS * N && gain_noise->gain == DK_GAIN_ONE
                         ? median
                         : DK_NOT_PLAIN);
}

/* Makes background of the pixels that are near a plain @level. It is called before
 * dk_background_update(). Both use masks in place of branches, so that the C compiler uses
 * vectors. */
DK_DEVICE void
dk_background_trust (DkBackgroundBatch *stored, DkByteBatch luma, int32_t level,
                     const DkGainNoise *gain_noise)
{
  const int32_t threshold = (int32_t) gain_noise->threshold;
  DkBackgroundBatch batch = *stored;

  DK_EACH_OF (i, DK_BATCH_PIXELS) {
    int32_t now = luma.at[i] * DK_LEVEL, mean = batch.mean.at[i],
            confidence = batch.confidence.at[i];
    int32_t is_plain = abs (now - level) <= threshold ? -1 : 0;
    int32_t restarts = DK_MIN (abs (mean - level), abs (mean - now)) > threshold / 2 ? is_plain : 0;

    batch.mean.at[i] = (uint16_t) (mean + ((now - mean) & restarts));
    batch.spread.at[i] &= (uint8_t) ~restarts;
    batch.confidence.at[i] = (uint8_t) DK_MAX (confidence, DK_PLAIN_CONFIDENCE & is_plain);
  }
  *stored = batch;
}

/* Learns from a batch of pixels, and returns their weights. */
DK_DEVICE DkByteBatch
dk_background_update (DkBackgroundBatch *stored, DkByteBatch luma, const DkGainNoise *gain_noise)
{
  const int32_t unless_blind = gain_noise->status.blind ? 0 : -1;
  DkBackgroundBatch batch = *stored;
  DkByteBatch weights;

  DK_EACH_OF (i, DK_BATCH_PIXELS) {
    int32_t now = luma.at[i] * DK_LEVEL,
            mean = (int32_t) dk_apply_gain (batch.mean.at[i], gain_noise->gain);
    int32_t spread = batch.spread.at[i],
            confidence = DK_MIN (batch.confidence.at[i], (int32_t) gain_noise->max_confidence);
    int32_t distance = abs (now - mean);
    int32_t threshold =
        DK_MAX ((int32_t) gain_noise->threshold, spread * (int32_t) gain_noise->spread_factor);
    int32_t moves = distance > threshold ? -1 : 0;
    int32_t rate_shift = 1 + (confidence >= DK_RATE_4_CONFIDENCE) +
                         (confidence >= DK_RATE_8_CONFIDENCE) +
                         (confidence >= DK_RATE_16_CONFIDENCE);
    int32_t rise = distance < DK_OUTLIER_THRESHOLDS * threshold ? DK_SPREAD_RISE : 0;

    weights.at[i] = (uint8_t) (DK_DIV_UP ((uint32_t) distance, DK_LEVEL) & moves & unless_blind);
    /* The spread follows the distances, so that a noisy pixel raises its own threshold. */
    spread += distance <= spread * DK_SPREAD_UNIT ? -1 : rise;
    confidence = (confidence + (moves | 1)) & unless_blind;
    mean += (now - mean + (1 << (rate_shift - 1))) >> rate_shift & ~moves;

    batch.mean.at[i] = (uint16_t) (confidence <= 0 ? now : mean);
    batch.spread.at[i] = (uint8_t) (DK_CLAMP (spread, 0, 255) & unless_blind);
    batch.confidence.at[i] = (uint8_t) DK_MAX (confidence, 1);
  }
  *stored = batch;
  return weights;
}
