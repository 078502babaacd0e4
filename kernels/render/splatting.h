/* What drawing a cloud and drawing a grid share: the eye, splats, colours. For templates.
 *
 * A canvas holds a 64-bit key for each pixel. The greatest key wins, whatever the order. */
#pragma once

#include "kernels/backend/backend.h"
#include "render.h"

#define DK_COLORMAP_STOPS 9
/* Bounds the work for one point that is right before the eye. */
#define DK_MAX_SPLAT_PX 24.0f

typedef struct {
  DkImage picture;
  uint64_t *keys;
  DkVec3 right, down, forward;
  float focal_px, zoom;
  uint32_t colormap[DK_COLORMAP_STOPS]; /* 0xRRGGBB */
} DkZBuffer;

typedef struct {
  DkVec3 position;
  float distance_m; /* to what it looks at */
} DkEye;

/* Leaves @extra_bytes of zeros after the keys. */
static inline DkZBuffer
dk_zbuffer_begin (DkStream *stream, DkRender *state, const DkRenderView *view, DkColormap automatic,
                  size_t extra_bytes)
{
  static const uint32_t colormaps[][DK_COLORMAP_STOPS] = {
    { 0x3d358b, 0x466be3, 0x28bbec, 0x31f299, 0xa2fc3c, 0xedd03a, 0xfb8022, 0xd23105, 0x8e0a01 },
    { 0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725 },
    { 0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4 },
    { 0x404040, 0x585858, 0x707070, 0x888888, 0xa0a0a0, 0xb8b8b8, 0xd0d0d0, 0xe8e8e8, 0xffffff },
  };
  const DkImage *picture = &view->picture;
  size_t bytes = (size_t) picture->width * picture->height * sizeof (uint64_t) + extra_bytes;
  DkVec3 level = dk_advance (dk_scale (view->front, (float) cos (view->azimuth)),
                             dk_cross (view->up, view->front), (float) sin (view->azimuth));
  DkZBuffer canvas = { .picture = *picture,
                       .keys = (uint64_t *) dk_scratch (stream, &state->canvas, bytes),
                       .right = dk_cross (view->up, level),
                       .focal_px = 1.4f * (float) DK_MIN (picture->width, picture->height),
                       .zoom = (float) view->zoom };

  canvas.forward = dk_advance (dk_scale (level, (float) -cos (view->elevation)), view->up,
                               (float) -sin (view->elevation));
  canvas.down = dk_cross (canvas.forward, canvas.right);
  memcpy (canvas.colormap,
          colormaps[(view->colormap ? view->colormap : automatic) - DK_COLORMAP_TURBO],
          sizeof canvas.colormap);
  dk_fill (stream, canvas.keys, 0, bytes);
  return canvas;
}

/* An eye that keeps a ball in view from any side. */
DK_INLINE DkEye
dk_zbuffer_eye (const DkZBuffer *canvas, DkVec3 centre, float radius_m)
{
  float distance_m = 2.8f * radius_m / canvas->zoom;
  DkEye eye = { dk_advance (centre, canvas->forward, -distance_m), distance_m };

  return eye;
}

/* In the eye's frame. */
DK_INLINE DkVec3
dk_zbuffer_see (const DkZBuffer *canvas, const DkEye *eye, DkVec3 point)
{
  DkVec3 d = dk_sub (point, eye->position);

  return dk_vec3 (dk_dot (d, canvas->right), dk_dot (d, canvas->down), dk_dot (d, canvas->forward));
}

DK_INLINE float
dk_eye_near_m (const DkEye *eye)
{
  return 0.02f * eye->distance_m;
}

/* From the eye's frame to column, row and depth. */
DK_INLINE DkVec3
dk_zbuffer_project (const DkZBuffer *canvas, DkVec3 seen)
{
  float scale = canvas->focal_px / seen.z;

  return dk_vec3 (fmaf (seen.x, scale, (float) (canvas->picture.width - 1) / 2),
                  fmaf (seen.y, scale, (float) (canvas->picture.height - 1) / 2), seen.z);
}

/* A disc of pixels, cut to the picture. It is wide enough to hold a pixel wherever it falls. */
typedef struct {
  DkVec3 centre;
  float radius_px;
  int32_t u0, u1, v0, v1;
} DkSplat;

DK_DEVICE bool
dk_zbuffer_splat (const DkZBuffer *canvas, const DkEye *eye, DkVec3 point, float radius_m,
                  DkSplat *splat)
{
  DkVec3 seen = dk_zbuffer_see (canvas, eye, point), at = dk_zbuffer_project (canvas, seen);
  float r = DK_CLAMP (radius_m * canvas->focal_px / seen.z, 0.71f, DK_MAX_SPLAT_PX);
  float last_u = (float) canvas->picture.width - 1, last_v = (float) canvas->picture.height - 1;

  if (!(seen.z > dk_eye_near_m (eye) && at.x > -r && at.x < last_u + r && at.y > -r &&
        at.y < last_v + r))
    return false;
  splat->centre = at;
  splat->radius_px = r;
  splat->u0 = (int32_t) ceilf (dk_maxf (at.x - r, 0));
  splat->v0 = (int32_t) ceilf (dk_maxf (at.y - r, 0));
  splat->u1 = (int32_t) floorf (dk_minf (at.x + r, last_u));
  splat->v1 = (int32_t) floorf (dk_minf (at.y + r, last_v));
  return true;
}

/* 1 in the middle, and 0 at the rim. */
DK_DEVICE float
dk_splat_inside (const DkSplat *splat, int32_t u, int32_t v)
{
  float du = (float) u - splat->centre.x, dv = (float) v - splat->centre.y;

  return 1 - (du * du + dv * dv) * (1 / (splat->radius_px * splat->radius_px));
}

DK_DEVICE void
dk_zbuffer_draw (const DkZBuffer *canvas, int32_t u, int32_t v, uint32_t rank, uint32_t payload)
{
  dk_atomic_max64 (&canvas->keys[(size_t) v * canvas->picture.width + u],
                   (uint64_t) rank << 32 | payload);
}

DK_INLINE DkVec3
dk_unpack_rgb (uint32_t rgb)
{
  return dk_vec3 ((float) (rgb >> 16 & 255), (float) (rgb >> 8 & 255), (float) (rgb & 255));
}

DK_INLINE uint32_t
dk_pack_rgb (DkVec3 color)
{
  return (uint32_t) (color.x + 0.5f) << 16 | (uint32_t) (color.y + 0.5f) << 8 |
         (uint32_t) (color.z + 0.5f);
}

DK_DEVICE DkVec3
dk_zbuffer_color (const DkZBuffer *canvas, float fraction)
{
  float at = (fraction > 0 ? dk_minf (fraction, 1) : 0) * (DK_COLORMAP_STOPS - 1);
  int stop = DK_MIN ((int) at, DK_COLORMAP_STOPS - 2);

  return dk_mix (dk_unpack_rgb (canvas->colormap[stop]), dk_unpack_rgb (canvas->colormap[stop + 1]),
                 at - (float) stop);
}

DK_DEVICE DkVec3
dk_zbuffer_backdrop (const DkZBuffer *canvas, uint32_t v)
{
  return dk_mix (dk_vec3 (30, 34, 46), dk_vec3 (11, 12, 18),
                 (float) v / (float) canvas->picture.height);
}

DK_DEVICE void
dk_zbuffer_put (const DkZBuffer *canvas, uint32_t u, uint32_t v, DkVec3 color)
{
  uint32_t rgb = dk_pack_rgb (color);
  bool bgr = canvas->picture.to_green < 0;
  uint32_t *pixel = (uint32_t *) (dk_image_at (&canvas->picture, u, v) - (bgr ? 2 : 0));

  *pixel = 0xff000000u | (bgr ? rgb : rgb >> 16 | (rgb & 0xff00) | (rgb & 255) << 16);
}
