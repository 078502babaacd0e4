/* A learnt background. For templates.
 *
 * Each pixel keeps a mean, its usual distance from that mean, and a confidence that each frame
 * raises if it matches and lowers if it doesn't. At no confidence the pixel starts again from what
 * it sees. So whatever was there at the start is soon forgotten, and whatever comes to stay is soon
 * learnt.
 *
 * That is slow for a thing that lingers from the first frame on. So while the background is young,
 * a pixel that looks like plain surroundings, such as sky, is taken for background at once.
 *
 * Before each frame, samples of the whole picture give the change of its light and its noise. */
#pragma once

#include "detect.h"
#include "luma.h"

#define DK_LIGHT_SAMPLES 2048
#define DK_LIGHT_BINS 1024

/* Levels are in 1/256 of an 8-bit step, and a pixel's spread in 1/8 of one. */
#define DK_LEVEL 256
#define DK_SPREAD_UNIT (DK_LEVEL / 8)
#define DK_GAIN_ONE 4096

/* A motionless thing becomes background after this many frames. */
#define DK_MAX_CONFIDENCE 150
/* What looking like its surroundings is worth to a pixel. */
#define DK_PLAIN_CONFIDENCE 45
#define DK_NOT_PLAIN 0xffff
/* Of the picture's standard deviation, and of a pixel's spread. */
#define DK_SIGMAS 5.5f
#define DK_SPREADS 3
/* Compression leaves still areas with no noise at all, and a few steps of it near edges. */
#define DK_LEAST_THRESHOLD 8.0f

typedef struct {
  DkMotionStatus status; /* blind if nothing learnt so far fits this frame */
  uint32_t gain;         /* from the background to this frame */
  uint32_t max_confidence;
  uint32_t threshold, spread_factor;
  float usual_sigma; /* negative until it has been measured */
} DkLight;

typedef struct {
  uint32_t counts[DK_LIGHT_BINS];
} DkLightHistogram;

typedef struct {
  DkWordRun mean;
  DkByteRun spread, confidence;
} DkBackgroundRun;

DK_DEVICE uint16_t
dk_background_mean (const DkBackgroundRun *runs, size_t pixel)
{
  return runs[pixel / DK_RUN_PIXELS].mean.at[pixel % DK_RUN_PIXELS];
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

/* The median's bin, or @otherwise if there are few counts. Leaves the histogram empty. */
DK_DEVICE uint32_t
dk_light_median (DkLightHistogram *histogram, uint32_t otherwise)
{
  uint32_t total = 0, before = 0, median = 0;

  dk_team_sync ();
  DK_EACH_LANE (bin, DK_LIGHT_BINS)
    total += histogram->counts[bin];
  total = dk_team_sum (total);
  DK_EACH_LANE (bin, DK_LIGHT_BINS) {
    uint32_t count = histogram->counts[bin];

    median = before + dk_team_sum_before (count) <= total / 2 ? bin : median;
    before += dk_team_sum (count);
    histogram->counts[bin] = 0;
  }
  dk_team_sync ();
  median = dk_team_max (median);
  return total >= DK_LIGHT_SAMPLES / 16 ? median : otherwise;
}

/* The median ratio of the samples that are neither black nor clipped. The bins are a float's top
 * bits: 256 to the octave, from 1/4 to 4. */
DK_DEVICE uint32_t
dk_light_gain (const uint16_t *samples, DkLightHistogram *histogram)
{
  const uint32_t shift = 15, lowest = dk_float_bits (0.25f) >> shift, unity = DK_LIGHT_BINS / 2;

  DK_EACH_SHARE (i, own, DK_LIGHT_SAMPLES) {
    uint32_t mean = samples[2 * i], now = samples[2 * i + 1];

    if (mean >= 16 * DK_LEVEL && mean < 250 * DK_LEVEL && now < 255) {
      float ratio = DK_CLAMP ((float) (now * DK_LEVEL) / (float) mean, 0.25f, 3.98f);
      dk_shared_add (
          &histogram->counts[((dk_float_bits (ratio) + (1u << (shift - 1))) >> shift) - lowest],
          1u);
    }
  }
  uint32_t bin = dk_light_median (histogram, unity);
  /* The means follow slight changes by themselves. */
  return dk_distance (bin, unity) <= 2
             ? DK_GAIN_ONE
             : (uint32_t) (dk_bits_float ((bin + lowest) << shift) * DK_GAIN_ONE);
}

/* @samples are pairs of a mean and a luma, or NULL before anything is learnt. For a whole team. */
DK_DEVICE void
dk_light_update (DkLight *light, const uint16_t *samples, float fixed_threshold,
                 DkLightHistogram *histogram)
{
  const uint32_t bins_per_step = 16;
  DkLight next = { { 1, 0 }, DK_GAIN_ONE, DK_MAX_CONFIDENCE, 0, 0, -1 };

  if (samples) {
    float usual = light->usual_sigma;

    DK_EACH_LANE (bin, DK_LIGHT_BINS)
      histogram->counts[bin] = 0;
    dk_team_sync ();
    next.gain = dk_light_gain (samples, histogram);
    DK_EACH_SHARE (i, own, DK_LIGHT_SAMPLES) {
      uint32_t distance =
          dk_distance (dk_apply_gain (samples[2 * i], next.gain), samples[2 * i + 1] * DK_LEVEL);
      dk_shared_add (
          &histogram->counts[DK_MIN (distance * bins_per_step / DK_LEVEL, DK_LIGHT_BINS - 1u)], 1u);
    }

    /* Half of all normal noise lies within 0.6745 deviations. */
    float sigma = (float) dk_light_median (histogram, 0) / (0.6745f * bins_per_step);
    float surprising = 2 * usual + 3;
    next.status.blind = usual >= 0 && sigma > surprising;
    next.usual_sigma = usual < 0 ? sigma : usual + (dk_minf (sigma, surprising) - usual) / 8;
    /* A jump in exposure is never quite one gain. What it doesn't fit is given up at once. */
    next.max_confidence =
        dk_distance (next.gain, DK_GAIN_ONE) > DK_GAIN_ONE / 24 ? 2 : DK_MAX_CONFIDENCE;
    next.spread_factor = isnan (fixed_threshold) ? DK_SPREADS * DK_SPREAD_UNIT : 0;
    next.threshold =
        (uint32_t) (DK_LEVEL * (isnan (fixed_threshold)
                                    ? dk_maxf (DK_SIGMAS * dk_maxf (sigma, next.usual_sigma),
                                               DK_LEAST_THRESHOLD)
                                    : fixed_threshold));
    next.status.noise_floor = isnan (fixed_threshold) ? next.threshold / DK_LEVEL : 0;
  }
  if (dk_team_leads ())
    *light = next;
}

/* The median of the means on a lattice round a tile if most are near it, or else DK_NOT_PLAIN. */
DK_DEVICE uint16_t
dk_plain_level (const DkBackgroundRun *runs, const DkMotion *motion, uint32_t tile,
                const DkLight *light)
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

/* Before the update: makes background of the pixels that are near a plain level. */
DK_DEVICE void
dk_background_trust (DkBackgroundRun *run, DkByteRun luma, uint32_t level, const DkLight *light)
{
  for (int i = 0; i < DK_RUN_PIXELS; i++) {
    uint32_t now = luma.at[i] * DK_LEVEL;

    if (dk_distance (now, level) > light->threshold)
      continue;
    if (dk_distance (run->mean.at[i], level) > light->threshold / 2 &&
        dk_distance (run->mean.at[i], now) > light->threshold / 2) {
      run->mean.at[i] = (uint16_t) now;
      run->spread.at[i] = 0;
    }
    run->confidence.at[i] = DK_MAX (run->confidence.at[i], (uint8_t) DK_PLAIN_CONFIDENCE);
  }
}

/* Learns from a run of pixels, and returns their weights. */
DK_DEVICE DkByteRun
dk_background_update (DkBackgroundRun *stored, DkByteRun luma, const DkLight *light)
{
  DkBackgroundRun run = *stored;
  DkByteRun weights;

  DK_UNROLL
  for (int i = 0; i < DK_RUN_PIXELS; i++) {
    int32_t now = luma.at[i] * DK_LEVEL,
            mean = (int32_t) dk_apply_gain (run.mean.at[i], light->gain);
    int32_t spread = run.spread.at[i],
            confidence = DK_MIN (run.confidence.at[i], (int32_t) light->max_confidence);
    int32_t distance = now > mean ? now - mean : mean - now;
    int32_t threshold =
        DK_MAX ((int32_t) light->threshold, spread * (int32_t) light->spread_factor);
    bool moves = distance > threshold;
    /* A young mean is close to a plain average. */
    int32_t slowness = confidence < 2 ? 1 : confidence < 5 ? 2 : confidence < 11 ? 3 : 4;

    weights.at[i] = moves && !light->status.blind ? (uint8_t) DK_DIV_UP (distance, DK_LEVEL) : 0;
    /* These steps settle at the upper quartile of the distances, so that a noisy pixel raises its
     * own threshold. What stands well out of the noise leaves it alone. */
    spread += distance <= spread * DK_SPREAD_UNIT ? -1 : distance < 2 * threshold ? 3 : 0;
    confidence += moves ? -1 : 1;
    mean += moves ? 0 : (now - mean + (1 << (slowness - 1))) >> slowness;

    bool restarts = confidence <= 0 || light->status.blind;
    run.mean.at[i] = (uint16_t) (restarts ? now : mean);
    run.spread.at[i] = (uint8_t) (light->status.blind ? 0 : DK_CLAMP (spread, 0, 255));
    run.confidence.at[i] = (uint8_t) (restarts ? 1 : confidence);
  }
  *stored = run;
  return weights;
}
