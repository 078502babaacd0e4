/* Gain and noise estimation. Before each frame is compared with the background, medians over
 * samples of the whole picture give its change in brightness and its noise. One large team does it
 * all. */
#define DK_GPU_TEAM_LANES 512
#include "background.h"

constexpr int N_SAMPLES = 2048;
constexpr int N_BINS = 1024;
/* A pixel has changed if it is further from its mean than this many standard deviations of the
 * picture's noise, and than this many times its own spread. */
constexpr float THRESHOLD_SIGMAS = 5.5f;
constexpr int THRESHOLD_SPREADS = 3;
/* The threshold is at least this many 8-bit steps. Compression leaves still areas with no noise at
 * all, but a few steps of it near edges. */
constexpr float MIN_THRESHOLD = 8.0f;

/* A median needs at least this many samples. */
constexpr int MIN_MEDIAN_SAMPLES = N_SAMPLES / 16;
/* The gain is measured on pixels whose mean is in this range of 8-bit steps, so neither black nor
 * clipped. */
constexpr int MIN_GAIN_MEAN = 16;
constexpr int MAX_GAIN_MEAN = 250;
/* A gain within this many bins of 1 is taken as 1, because the means follow slight changes by
 * themselves. */
constexpr int GAIN_DEAD_BINS = 2;
/* A gain that is further than GAIN_JUMP from 1 is a jump in exposure, which one gain never quite
 * describes. The confidences are then capped at a few frames, so that the pixels that don't fit
 * soon start again. */
constexpr int GAIN_JUMP = DK_GAIN_ONE / 24;
constexpr int CONFIDENCE_AFTER_JUMP = 2;
/* A frame doesn't fit the background, and is blind, if its noise exceeds the usual noise times this
 * factor plus this many 8-bit steps. */
constexpr float BLIND_SIGMA_FACTOR = 2;
constexpr float BLIND_SIGMA_STEPS = 3;
/* The usual noise is a moving average with a time constant of this many frames. */
constexpr float SIGMA_FRAMES = 8;
/* Half of all normal noise lies within this many standard deviations. */
constexpr float MEDIAN_SIGMAS = 0.6745f;

typedef struct {
  uint32_t counts[N_BINS];
} Histogram;

/* A lane's share of the samples. */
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

/* Returns the bin of the median, or @otherwise if there are too few samples. It leaves the
 * histogram empty. */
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
  return total >= MIN_MEDIAN_SAMPLES ? median : otherwise;
}

/* Returns the median ratio of the frame to the background, over the samples that are neither black
 * nor clipped. The bins are a float's top bits: 256 to the octave, from 1/4 to 4. */
DK_DEVICE uint32_t
find_gain (const Samples *samples, Histogram *histogram)
{
  const uint32_t shift = 15, lowest = dk_float_bits (0.25f) >> shift, unity = N_BINS / 2;

  DK_EACH_SHARE (i, own, N_SAMPLES) {
    uint32_t mean = samples->means[own], now = samples->lumas[own];

    if (mean >= MIN_GAIN_MEAN * DK_LEVEL && mean < MAX_GAIN_MEAN * DK_LEVEL && now < 255) {
      float ratio = DK_CLAMP ((float) (now * DK_LEVEL) / (float) mean, 0.25f, 3.98f);
      dk_shared_add (
          &histogram->counts[((dk_float_bits (ratio) + (1u << (shift - 1))) >> shift) - lowest],
          1u);
    }
  }
  uint32_t bin = median_bin (histogram, unity);
  return dk_distance (bin, unity) <= GAIN_DEAD_BINS
             ? DK_GAIN_ONE
             : (uint32_t) (dk_bits_float ((bin + lowest) << shift) * DK_GAIN_ONE);
}

DK_DEVICE void
update_gain_noise (const DkGainNoiseParams *p, uint32_t unused)
{
  DK_TEAM_SHARED (Histogram, histogram);
  const uint32_t bins_per_step = 16;
  DkGainNoise next = { .status = { .blind = 1 },
                       .gain = DK_GAIN_ONE,
                       .max_confidence = DK_MAX_CONFIDENCE,
                       .usual_sigma = -1 };

  if (p->background) {
    float usual = p->gain_noise->usual_sigma;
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

    float sigma = (float) median_bin (histogram, 0) / (MEDIAN_SIGMAS * bins_per_step);
    float max_sigma = BLIND_SIGMA_FACTOR * usual + BLIND_SIGMA_STEPS;
    next.status.blind = usual >= 0 && sigma > max_sigma;
    next.usual_sigma =
        usual < 0 ? sigma : usual + (dk_minf (sigma, max_sigma) - usual) / SIGMA_FRAMES;
    next.max_confidence = dk_distance (next.gain, DK_GAIN_ONE) > GAIN_JUMP ? CONFIDENCE_AFTER_JUMP
                                                                           : DK_MAX_CONFIDENCE;
    next.spread_factor = isnan (p->fixed_threshold) ? THRESHOLD_SPREADS * DK_SPREAD_UNIT : 0;
    next.threshold =
        (uint32_t) (DK_LEVEL * (isnan (p->fixed_threshold)
                                    ? dk_maxf (THRESHOLD_SIGMAS * dk_maxf (sigma, next.usual_sigma),
                                               MIN_THRESHOLD)
                                    : p->fixed_threshold));
    next.status.noise_floor = isnan (p->fixed_threshold) ? next.threshold / DK_LEVEL : 0;
  }
  if (dk_team_leads ())
    *p->gain_noise = next;
}
DK_TEAM_KERNEL (update_gain_noise, DkGainNoiseParams)

void
DK_FN (estimate_gain_noise) (DkStream *stream, const DkGainNoiseParams *params)
{
  DK_FOR (stream, update_gain_noise, dk_rows (1), params);
}
