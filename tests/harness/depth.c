/* Checks of the operators on depth pictures. */
#include "inputs.h"
#include "kernels/depth/align.h"
#include "kernels/depth/colorize.h"
#include "kernels/depth/deproject.h"
#include "kernels/depth/depthfilter.h"
#include "kernels/depth/depthrange.h"

#include <float.h>

static constexpr double DEPTH_SCALE_M = 0.001;

enum {
  SURFACES,
  NOISE,
  FLAT,
  ALL_HOLES,
  CHECKERBOARD,
  EXTREMES
};

static const char *const contents[] = { [SURFACES] = "surfaces with holes",
                                        [NOISE] = "noise",
                                        [FLAT] = "one flat surface",
                                        [ALL_HOLES] = "all holes",
                                        [CHECKERBOARD] = "a checkerboard of holes",
                                        [EXTREMES] = "extreme depths",
                                        nullptr };

static DkImage
choose_depth_format (Harness *h)
{
  uint32_t bits = choose (h, "bits", 16, 16, 32);

  return (DkImage){ .pixel_stride = bits / 8,
                    .bits = bits,
                    .big_endian = bits == 16 && choose (h, "big-endian", false, true) };
}

static float
make_depth_m (Harness *h, unsigned content, uint32_t u, uint32_t v)
{
  static const float extremes[] = { NAN,    INFINITY, -INFINITY, -1,      -0.0f,   FLT_MAX,
                                    1e-42f, 1e-10f,   0.001f,    65.534f, 65.535f, 1e20f };

  switch (content) {
    case SURFACES: {
      /* Boxes stand before a slope. There are holes, large and small, and stray pixels. */
      uint32_t patch = dk_hash (u / 11 + v / 7 * 1000) % 8, chance = below (h, 40);
      double depth_m = patch < 2 ? 1 + 0.3 * patch : 2 + 0.004 * (u % 300) + 0.002 * v;

      return patch == 2 || chance < 2 ? 0
             : chance == 2            ? uniform (h, 0.5, 4)
                                      : depth_m + uniform (h, -0.008, 0.008);
    }
    case NOISE:
      return uniform (h, 0.05, 10);
    case FLAT:
      return 1.5f;
    case CHECKERBOARD:
      return (u + v) % 2 ? 0 : 2;
    case EXTREMES:
      return below (h, 3) ? 2 : extremes[below (h, G_N_ELEMENTS (extremes))];
    default:
      return 0;
  }
}

static DkImage
input_depth (Harness *h, const Picture *picture, DkImage format)
{
  DkImage image = host_image (h, format, picture->width, picture->height);

  for (uint32_t v = 0; v < image.height; v++) {
    for (uint32_t u = 0; u < image.width; u++) {
      float depth_m = make_depth_m (h, picture->content, u, v);
      uint16_t steps = (uint16_t) fmin (fmax (round (depth_m / DEPTH_SCALE_M), 0), UINT16_MAX);

      steps = image.big_endian ? GUINT16_TO_BE (steps) : GUINT16_TO_LE (steps);
      memcpy (dk_image_at (&image, u, v), image.bits == 32 ? (void *) &depth_m : &steps,
              image.pixel_stride);
    }
  }
  return input_image (h, "depth", image);
}

static DkImage
output_depth (Harness *h, DkImage format, uint32_t width, uint32_t height)
{
  format.width = width;
  format.height = height;
  return output_image (h, "depth", format);
}

static DkCamera
camera_at_origin (DkLens lens)
{
  return (DkCamera){ .lens = lens, .world_from_camera = { [0] = 1, [5] = 1, [10] = 1, [15] = 1 } };
}

static DkCamera
choose_depth_camera (Harness *h, const Picture *picture)
{
  return camera_at_origin (
      random_lens (h, choose (h, "lens", 0, LENSES), picture->width, picture->height));
}

static void
deproject_picture (Harness *h, DkDeproject *state, const Picture *picture, DkCamera camera)
{
  DkImage format = choose_depth_format (h);
  DkDeprojectParams params = { .camera = &camera,
                               .depth_scale_m = DEPTH_SCALE_M,
                               .min_depth_m = choose (h, "min", 0, 0, 1.5),
                               .max_depth_m = choose (h, "max", INFINITY, INFINITY, 2) };

  if (choose (h, "posed", false, true))
    camera = aimed_camera (camera.lens, random_point (h, 3), dk_vec3 (0, 0, 0));
  for (int frame = 0; frame < 2; frame++) {
    DkRows rows = dk_rows (picture->width * picture->height);

    params.organized = frame == 1;
    params.depth = input_depth (h, picture, format);
    params.counters = params.organized ? (DkCounters){} : output_counters (h, 1);
    rows.count = params.counters.device;
    params.positions = output (h, "positions", DK_F32, 3, rows);
    DK_CALL (deproject, h->stream, state, &params);
    check_frame (h);
  }
}

void
check_depth_range (Harness *h)
{
  for (Picture picture = {}; next_picture (h, &picture, contents);) {
    DkImage depth = input_depth (h, &picture, choose_depth_format (h));
    float unit_m = (float) dk_depth_unit_m (&depth, DEPTH_SCALE_M);

    DK_CALL (depth_range, h->stream, &depth, 1.5f / unit_m, 2 / unit_m,
             output (h, "range", DK_U32, 3, dk_rows (1)));
    check_frame (h);
  }
}

void
check_deproject (Harness *h)
{
  DkDeproject *state = new_state (h, DkDeproject, dk_deproject_clear);

  for (int round = 0; round < 2; round++)
    for (Picture picture = {}; next_picture (h, &picture, contents);)
      deproject_picture (h, state, &picture, choose_depth_camera (h, &picture));

  /* The CPU writes more than 24 MiB of points past its cache. */
  Picture large = { .width = 1922, .height = 1095, .content = SURFACES };
  begin_case (h, "%ux%u pixels", large.width, large.height);
  DkLens lens = random_lens (h, 1, large.width, large.height);
  deproject_picture (h, state, &large, camera_at_origin (lens));
}

static DkDepthFilterParams
choose_filters (Harness *h, const Picture *picture)
{
  int decimation = choose (h, "decimation", 1, 1, 1, 1, 2, 3, 4, 5, DK_MAX_DECIMATION);

  return (DkDepthFilterParams){
    .depth_scale_m = DEPTH_SCALE_M,
    .decimation = MIN (decimation, (int) MIN (picture->width, picture->height)),
    .edge_ratio = choose (h, "edge-ratio", 0.03, 0.03, 0.03, 0, 1),
    .flying_pixels = choose (h, "flying-pixels", false, true),
    .speckle_size = choose (h, "speckle-size", 0, 0, 0, 1, 20, 100, G_MAXINT),
    .spatial = choose (h, "spatial", false, true),
    .spatial_passes = choose (h, "passes", 1, 2, 5),
    .spatial_alpha = choose (h, "spatial-alpha", 0.1, 0.5, 1),
    .spatial_delta = choose (h, "spatial-delta", 0, 20, 20, 65535),
    .temporal = choose (h, "temporal", false, true),
    .persistence = choose (h, "persistence", DK_PERSISTENCE (1, 0), DK_PERSISTENCE (2, 4),
                           DK_PERSISTENCE (8, 8), DK_PERSISTENCE (1, 2), DK_PERSISTENCE (0, 0)),
    .temporal_alpha = choose (h, "temporal-alpha", 0, 0.4, 0.4, 1),
    .temporal_delta = choose (h, "temporal-delta", 0, 20, 20, 65535),
    .holes = choose (h, "holes", DK_HOLES_NONE, DK_HOLES_LEFT, DK_HOLES_FARTHEST, DK_HOLES_NEAREST),
  };
}

void
check_filter_depth (Harness *h)
{
  DkDepthFilter *state = new_state (h, DkDepthFilter, dk_depth_filter_clear);

  /* There are so many parameters that each picture gets several combinations. */
  for (int round = 0; round < 3; round++) {
    for (Picture picture = {}; next_picture (h, &picture, contents);) {
      DkImage format = choose_depth_format (h);
      DkDepthFilterParams params = choose_filters (h, &picture);
      /* Persistence looks eight frames back. */
      int n_frames = !params.temporal ? 1 : picture.width * picture.height < 5000 ? 10 : 3;

      state->width = 0;
      for (int frame = 0; frame < n_frames; frame++) {
        params.in = input_depth (h, &picture, format);
        params.out = output_depth (h, format, picture.width / params.decimation,
                                   picture.height / params.decimation);
        DK_CALL (filter_depth, h->stream, state, &params);
        check_frame (h);
      }
    }
  }
}

/* A colour camera beside the depth camera. */
typedef struct {
  DkLens lens;
  double from_depth[16];
} ColorCamera;

static ColorCamera
choose_color_camera (Harness *h, uint32_t width, uint32_t height)
{
  double scale = choose (h, "color scale", 0.4, 1, 1.7, 3);
  /* The last turn leaves part of the scene behind the camera. */
  double tangent = choose (h, "turn", 0, 0.01, -0.03, 0.2, 3),
         cosine = 1 / sqrt (1 + tangent * tangent);
  double sine = tangent * cosine;
  DkVec3 shift = random_point (h, 0.1);

  return (ColorCamera){
    .lens = random_lens (h, choose (h, "color lens", 0, LENSES), ceil (width * scale),
                         ceil (height * scale)),
    .from_depth = { cosine, 0, sine, shift.x, 0, 1, 0, shift.y, -sine, 0, cosine, shift.z, 0, 0, 0,
                    1 },
  };
}

void
check_align_depth (Harness *h)
{
  DkAlign *state = new_state (h, DkAlign, dk_align_clear);

  for (Picture picture = {}; next_picture (h, &picture, contents);) {
    DkImage format = choose_depth_format (h);
    DkCamera camera = choose_depth_camera (h, &picture);
    ColorCamera color = choose_color_camera (h, picture.width, picture.height);

    for (int frame = 0; frame < 2; frame++) {
      DkAlignParams params = {
        .depth = input_depth (h, &picture, format),
        .aligned = output_depth (h, format, color.lens.width, color.lens.height),
        .depth_lens = &camera.lens,
        .color_lens = &color.lens,
        .color_from_depth = color.from_depth,
        .depth_scale_m = DEPTH_SCALE_M,
      };

      DK_CALL (align_depth, h->stream, state, &params);
      check_frame (h);
    }
  }
}

typedef enum {
  RGB,
  BGRX,
  NV12,
  NO_PICTURE
} ColorFormat;

static DkComponent
input_plane (Harness *h, const DkLens *lens, uint32_t pixel_stride, uint32_t shift)
{
  DkImage plane =
      host_image (h, (DkImage){ .pixel_stride = pixel_stride, .bits = 8 },
                  DK_DIV_UP (lens->width, 1u << shift), DK_DIV_UP (lens->height, 1u << shift));

  plane.data = random_bytes (h, plane.stride * plane.height);
  plane = input_image (h, "color", plane);
  return (DkComponent){ .data = plane.data,
                        .stride = plane.stride,
                        .pixel_stride = pixel_stride,
                        .x_shift = shift,
                        .y_shift = shift };
}

static DkPicture
input_color (Harness *h, const DkLens *lens, ColorFormat format)
{
  DkPicture picture = { .is_yuv = format == NV12,
                        .rgb_from_yuv = { { 1.164f, 0, 1.596f, -222.9f },
                                          { 1.164f, -0.392f, -0.813f, 135.6f },
                                          { 1.164f, 2.017f, 0, -276.8f } } };
  DkComponent *c = picture.components;

  if (format == NV12) {
    c[0] = input_plane (h, lens, 1, 0);
    c[1] = c[2] = input_plane (h, lens, 2, 1);
    c[2].data++;
  } else if (format != NO_PICTURE) {
    c[0] = c[1] = c[2] = input_plane (h, lens, format == RGB ? 3 : 4, 0);
    c[1].data++;
    c[format == RGB ? 2 : 0].data += 2;
  }
  return picture;
}

static void
colorize_depth (Harness *h, DkColorize *state, const Picture *picture, int n_frames)
{
  DkImage format = choose_depth_format (h);
  DkCamera camera = choose_depth_camera (h, picture);
  ColorCamera color = choose_color_camera (h, picture->width, picture->height);
  ColorFormat color_format = choose (h, "color format", RGB, BGRX, NV12);
  DkRows pixels = dk_rows (picture->width * picture->height);

  for (int frame = 0; frame < n_frames; frame++) {
    DkColorizeParams params = {
      .picture = input_color (h, &color.lens, frame == 2 ? NO_PICTURE : color_format),
      .lens = &color.lens,
      .camera_from_points = color.from_depth,
      .depth_camera = &camera,
      .points = pixels,
      .depth = input_depth (h, picture, format),
      .depth_scale_m = DEPTH_SCALE_M,
      .colors = output (h, "colors", DK_U8, 4, pixels),
    };

    DK_CALL (colorize, h->stream, state, &params);
    check_frame (h);
  }
}

static void
colorize_cloud (Harness *h, DkColorize *state, const Cloud *cloud)
{
  DkCamera scanner = choose_depth_camera (h, &(Picture){ .width = 64, .height = 48 });
  ColorCamera color = choose_color_camera (h, 64, 48);
  double distance_m = choose (h, "distance", 1, 4, 6);

  scanner.world_from_camera[11] = -distance_m;
  color.from_depth[11] += distance_m;
  DkColorizeParams params = {
    .picture = input_color (h, &color.lens, choose (h, "color format", RGB, BGRX, NV12)),
    .lens = &color.lens,
    .camera_from_points = color.from_depth,
    .depth_camera = choose (h, "scanner", false, true) ? &scanner : nullptr,
    .positions = cloud->positions,
    .points = cloud->rows,
    .colors = output (h, "colors", DK_U8, 4, cloud->rows),
    .nothing_is_hidden = choose (h, "nothing is hidden", false, false, true),
  };
  DK_CALL (colorize, h->stream, state, &params);
  check_frame (h);
}

void
check_colorize (Harness *h)
{
  DkColorize *state = new_state (h, DkColorize, dk_colorize_clear);

  for (Picture picture = {}; next_picture (h, &picture, contents);)
    colorize_depth (h, state, &picture, 3);
  for (Cloud cloud = {}; next_cloud (h, &cloud);)
    colorize_cloud (h, state, &cloud);

  /* The z-buffer is cleared only when its 8-bit frame number wraps round. */
  begin_case (h, "260 frames");
  colorize_depth (h, state, &(Picture){ .width = 12, .height = 9, .content = NOISE }, 260);
}
