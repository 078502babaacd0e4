/* Before each frame, samples of the whole picture give the change of its light and its noise. One
 * large team does it all. */
#define DK_GPU_TEAM_LANES 512
#include "background.h"

#define N_SAMPLES 2048
#define N_BINS 1024
/* Of the picture's standard deviation, and of a pixel's spread. */
#define SIGMAS 5.5f
#define SPREADS 3
/* Compression leaves still areas with no noise at all, and a few steps of it near edges. */
#define LEAST_THRESHOLD 8.0f

typedef struct {
  uint32_t counts[N_BINS];
} Histogram;

/* A lane's. */
typedef struct {
  uint32_t means[DK_LANE_SHARE (N_SAMPLES)], lumas[DK_LANE_SHARE (N_SAMPLES)];
} Samples;

DK_DEVICE void
take_samples (const DkGainNoiseParams *p, Samples *samples)
{
  DK_EACH_SHARE (i, own, N_SAMPLES) {
    uint32_t u = dk_hash (2 * i) % p->picture.width, v = dk_hash (2 * i + 1) % p->picture.height;

    samples->means[own] = dk_background_mean (p->background, dk_motion_index (p->tiles_x, u, v));
    samples->lumas[own] = dk_luma (&p->picture, u, v);
  }
}

/* The median's bin, or @otherwise if there are few counts. Leaves the histogram empty. */
DK_DEVICE uint32_t
median_bin (Histogram *histogram, uint32_t otherwise)
{
  uint32_t total = 0, before = 0, median = 0;

  dk_team_sync ();
  DK_EACH_LANE (bin, N_BINS)
    total += histogram->counts[bin];
  total = dk_team_sum (total);
  DK_EACH_LANE (bin, N_BINS) {
    uint32_t count = histogram->counts[bin];

    median = before + dk_team_exclusive_scan (count) <= total / 2 ? bin : median;
    before += dk_team_sum (count);
    histogram->counts[bin] = 0;
  }
  dk_team_sync ();
  median = dk_team_max (median);
  return total >= N_SAMPLES / 16 ? median : otherwise;
}

/* The median ratio of the samples that are neither black nor clipped. The bins are a float's top
 * bits: 256 to the octave, from 1/4 to 4. */
DK_DEVICE uint32_t
find_gain (const Samples *samples, Histogram *histogram)
{
  const uint32_t shift = 15, lowest = dk_float_bits (0.25f) >> shift, unity = N_BINS / 2;

  DK_EACH_SHARE (i, own, N_SAMPLES) {
    uint32_t mean = samples->means[own], now = samples->lumas[own];

    if (mean >= 16 * DK_LEVEL && mean < 250 * DK_LEVEL && now < 255) {
      float ratio = DK_CLAMP ((float) (now * DK_LEVEL) / (float) mean, 0.25f, 3.98f);
      dk_shared_add (
          &histogram->counts[((dk_float_bits (ratio) + (1u << (shift - 1))) >> shift) - lowest],
          1u);
    }
  }
  uint32_t bin = median_bin (histogram, unity);
  /* The means follow slight changes by themselves. */
  return dk_distance (bin, unity) <= 2
             ? DK_GAIN_ONE
             : (uint32_t) (dk_bits_float ((bin + lowest) << shift) * DK_GAIN_ONE);
}

DK_DEVICE void
update_light (const DkGainNoiseParams *p, uint32_t unused)
{
  DK_TEAM_SHARED (Histogram, histogram);
  const uint32_t bins_per_step = 16;
  DkGainNoise next = { { 1, 0 }, DK_GAIN_ONE, DK_MAX_CONFIDENCE, 0, 0, -1 };

  if (p->background) {
    float usual = p->light->usual_sigma;
    Samples samples;

    take_samples (p, &samples);
    DK_EACH_LANE (bin, N_BINS)
      histogram->counts[bin] = 0;
    dk_team_sync ();
    next.gain = find_gain (&samples, histogram);
    DK_EACH_SHARE (i, own, N_SAMPLES) {
      uint32_t distance = dk_distance (dk_apply_gain (samples.means[own], next.gain),
                                       samples.lumas[own] * DK_LEVEL);
      dk_shared_add (&histogram->counts[DK_MIN (distance * bins_per_step / DK_LEVEL, N_BINS - 1u)],
                     1u);
    }

    /* Half of all normal noise lies within 0.6745 deviations. */
    float sigma = (float) median_bin (histogram, 0) / (0.6745f * bins_per_step);
    float surprising = 2 * usual + 3;
    next.status.blind = usual >= 0 && sigma > surprising;
    next.usual_sigma = usual < 0 ? sigma : usual + (dk_minf (sigma, surprising) - usual) / 8;
    /* A jump in exposure is never quite one gain. What it doesn't fit is given up at once. */
    next.max_confidence =
        dk_distance (next.gain, DK_GAIN_ONE) > DK_GAIN_ONE / 24 ? 2 : DK_MAX_CONFIDENCE;
    next.spread_factor = isnan (p->fixed_threshold) ? SPREADS * DK_SPREAD_UNIT : 0;
    next.threshold =
        (uint32_t) (DK_LEVEL *
                    (isnan (p->fixed_threshold)
                         ? dk_maxf (SIGMAS * dk_maxf (sigma, next.usual_sigma), LEAST_THRESHOLD)
                         : p->fixed_threshold));
    next.status.noise_floor = isnan (p->fixed_threshold) ? next.threshold / DK_LEVEL : 0;
  }
  if (dk_team_leads ())
    *p->light = next;
}
DK_TEAM_KERNEL (update_light, DkGainNoiseParams)

void
DK_FN (estimate_gain_noise) (DkStream *stream, const DkGainNoiseParams *params)
{
  DK_FOR (stream, update_light, dk_rows (1), params);
}
