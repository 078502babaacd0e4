/* Checks of motion detection in one camera's pictures, and of its sparse form. */
#include "detect.h"
#include "inputs.h"

enum {
  MOVING_BOXES,
  STILL,
  ALL_CHANGED,
  DOTS,
  NOISE,
  CHANGING_LIGHT,
  LONG_STREAM
};

static const char *const contents[] = { [MOVING_BOXES] = "moving boxes",
                                        [STILL] = "nothing changes",
                                        [ALL_CHANGED] = "all pixels change",
                                        [DOTS] = "every fourth pixel changes",
                                        [NOISE] = "noise",
                                        [CHANGING_LIGHT] = "the light changes",
                                        [LONG_STREAM] = "a long stream",
                                        nullptr };

enum {
  GRAY8,
  NV12,
  YUY2,
  GRAY16_LE,
  GRAY16_BE,
  P010,
  I420_10LE,
  RGB,
  BGRX
};

static const DkImage formats[] = {
  [GRAY8] = { .pixel_stride = 1, .bits = 8 },
  [NV12] = { .pixel_stride = 1, .bits = 8, .limited_range = true },
  [YUY2] = { .pixel_stride = 2, .bits = 8, .limited_range = true },
  [GRAY16_LE] = { .pixel_stride = 2, .bits = 16 },
  [GRAY16_BE] = { .pixel_stride = 2, .bits = 16, .big_endian = true },
  [P010] = { .pixel_stride = 2, .bits = 10, .shift = 6, .limited_range = true },
  [I420_10LE] = { .pixel_stride = 2, .bits = 10 },
  [RGB] = { .pixel_stride = 3, .bits = 8, .to_green = 1, .to_blue = 2 },
  [BGRX] = { .pixel_stride = 4, .bits = 8, .to_green = -1, .to_blue = -2 },
};

/* One case's video, and how it is watched. */
typedef struct {
  Picture picture;
  DkImage format;
  DkDetectParams params;
  uint32_t n_frames;
} Video;

static uint32_t
make_luma (Harness *h, unsigned content, uint32_t frame, uint32_t u, uint32_t v)
{
  /* The backdrop has plain parts and textured ones. */
  uint32_t backdrop = u / 48 % 2 ? 90 : 60 + dk_hash (u / 3 + v / 3 * 1000) % 80;
  bool in_box = (u + 5 * frame) % 61 < 9 && (v + 3 * frame) % 43 < 7;

  switch (content) {
    case STILL:
      return 0;
    case ALL_CHANGED:
      return frame % 2 ? 255 : 1;
    case DOTS:
      /* These make as many runs as a picture can have. */
      return u % 4 == 0 && frame % 2 ? 255 : 0;
    case NOISE:
      return below (h, 256);
    case CHANGING_LIGHT:
      return in_box ? 250 : backdrop * (10 + frame) / 10 + below (h, 4);
    default:
      return in_box ? 230 : backdrop + below (h, 6);
  }
}

static DkImage
input_frame (Harness *h, const Video *video, uint32_t frame)
{
  DkImage image = host_image (h, video->format, video->picture.width, video->picture.height);
  int to_red = -MIN (image.to_blue, 0);

  /* Chroma, and the bits below the highest eight, stay random. */
  image.data = random_bytes (h, image.stride * image.height);
  for (uint32_t v = 0; v < image.height; v++) {
    for (uint32_t u = 0; u < image.width; u++) {
      uint32_t luma = make_luma (h, video->picture.content, frame, u, v);
      uint8_t *pixel = dk_image_at (&image, u, v) + to_red;

      if (image.bits > 8) {
        uint32_t sample = (luma << 8 | pixel[0]) >> (16 - image.bits) << image.shift;

        pixel[image.big_endian] = (uint8_t) sample;
        pixel[!image.big_endian] = (uint8_t) (sample >> 8);
      } else {
        pixel[image.to_blue] = luma / 2;
        pixel[image.to_green] = luma - luma / 8;
        pixel[0] = luma;
      }
    }
  }
  image = input_image (h, "picture", image);
  image.data += to_red;
  return image;
}

static void
choose_mask (Harness *h, DkDetector *detector, const Picture *picture)
{
  DkImage image = host_image (h, formats[GRAY8], 7, 5);

  image.data = random_bytes (h, image.stride * image.height);
  g_autofree uint16_t *bits = choose (h, "mask", false, false, true)
                                  ? dk_mask_new (&image, picture->width, picture->height, 0)
                                  : nullptr;
  dk_detector_set_mask (h->stream, detector, bits, dk_mask_bytes (picture->width, picture->height));
  dk_stream_sync (h->stream);
}

static bool
next_video (Harness *h, Video *video, DkDetector *detector)
{
  if (!next_picture (h, &video->picture, contents))
    return false;
  bool is_long = video->picture.content == LONG_STREAM;

  video->format = formats[(int) choose (h, "format", GRAY8, GRAY8, NV12, YUY2, GRAY16_LE, GRAY16_BE,
                                        P010, I420_10LE, RGB, BGRX)];
  video->params.method =
      is_long || video->picture.content == CHANGING_LIGHT
          ? DK_DETECT_BACKGROUND
          : choose (h, "method", DK_DETECT_BACKGROUND, DK_DETECT_DIFFERENCE, DK_DETECT_NONE);
  video->params.threshold = choose (h, "threshold", NAN, NAN, NAN, NAN, 0, 20, 254);
  /* A background is treated differently while it is young. */
  video->n_frames = is_long ? 40 : 4;
  choose_mask (h, detector, &video->picture);
  detector->has_history = false;
  return true;
}

/* Returns a counter that is not zero, since the operators add to it. */
static uint32_t *
output_total (Harness *h)
{
  uint32_t *total = output (h, "total_changed", DK_U32, 1, dk_rows (1));

  dk_fill (h->stream, total, 1, sizeof *total);
  return total;
}

static void
compare_motion (Harness *h, const DkMotion *motion)
{
  uint32_t n = motion->n_tiles;
  const uint16_t *changed = download (h, motion->changed, n * sizeof *changed);
  uint8_t (*weights)[DK_TILE_PIXELS] = download (h, motion->weights, n * sizeof *weights);

  /* The weights of a tile with no change are undefined. */
  for (uint32_t tile = 0; tile < n; tile++)
    if (changed[tile] == 0)
      memset (weights[tile], 0, sizeof *weights);
  compare (h, "changed", DK_U16, 1, n, changed);
  compare (h, "weights", DK_U8, DK_TILE_PIXELS, n, weights);
  compare (h, "status", DK_U32, sizeof (DkMotionStatus) / 4, 1,
           download (h, motion->status, sizeof (DkMotionStatus)));
}

void
check_detect (Harness *h)
{
  DkDetector *detector = new_state (h, DkDetector, dk_detector_clear);

  for (int round = 0; round < 2; round++) {
    for (Video video = {}; next_video (h, &video, detector);) {
      for (uint32_t frame = 0; frame < video.n_frames; frame++) {
        DkImage picture = input_frame (h, &video, frame);

        DK_CALL (detect, h->stream, detector, &video.params, &picture, output_total (h));
        compare_motion (h, &detector->motion);
        check_frame (h);
      }
    }
  }
}

DkSparse
detect_sparse_motion (Harness *h, DkSparseDetector *state, const DkDetectParams *detect,
                      const DkImage *picture)
{
  DkSparseParams params = { .detect = *detect,
                            .picture = *picture,
                            .mask_id = state->detector.has_mask ? 0x80001234 : 0,
                            .output = dk_sparse_bound (picture->width, picture->height),
                            .counters = output_counters (h, DK_SPARSE_COUNTERS) };
  DkSparse *sparse = &params.output;
  const uint32_t *counts = params.counters.device;

  sparse->status = output (h, "status", DK_U32, sizeof (DkSparseStatus) / 4, dk_rows (1));
  sparse->strips =
      output (h, "strips", DK_U32, sizeof (DkStrip) / 4,
              (DkRows){ .bound = sparse->n_strips, .count = counts + DK_SPARSE_STRIPS });
  sparse->runs = output (h, "runs", DK_U16, 1,
                         (DkRows){ .bound = sparse->n_runs, .count = counts + DK_SPARSE_RUNS });
  sparse->weights =
      output (h, "weights", DK_U8, 1,
              (DkRows){ .bound = sparse->n_weights, .count = counts + DK_SPARSE_WEIGHTS });
  DK_CALL (detect_sparse, h->stream, state, &params);

  counts = download (h, counts, DK_SPARSE_COUNTERS * sizeof *counts);
  sparse->n_strips = counts[DK_SPARSE_STRIPS];
  sparse->n_runs = counts[DK_SPARSE_RUNS];
  sparse->n_weights = counts[DK_SPARSE_WEIGHTS];
  return *sparse;
}

void
check_detect_sparse (Harness *h)
{
  DkSparseDetector *state = new_state (h, DkSparseDetector, dk_sparse_detector_clear);

  for (Video video = {}; next_video (h, &video, &state->detector);) {
    for (uint32_t frame = 0; frame < video.n_frames; frame++) {
      DkImage picture = input_frame (h, &video, frame);

      detect_sparse_motion (h, state, &video.params, &picture);
      check_frame (h);
    }
  }
}

void
check_unpack_sparse (Harness *h)
{
  DkSparseDetector *sender = new_state (h, DkSparseDetector, dk_sparse_detector_clear);
  DkDetector *receiver = new_state (h, DkDetector, dk_detector_clear);

  for (Video video = {}; next_video (h, &video, &sender->detector);) {
    for (uint32_t frame = 0; frame < 3; frame++) {
      DkImage picture = input_frame (h, &video, frame);
      DkSparse sparse = detect_sparse_motion (h, sender, &video.params, &picture);

      DK_CALL (unpack_sparse, h->stream, receiver, &sparse, output_total (h));
      compare_motion (h, &receiver->motion);
      check_frame (h);
    }
  }
}
