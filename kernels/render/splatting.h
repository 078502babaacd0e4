/* Splatting into a z-buffer, with the virtual camera and colour maps that both renderers share. It
 * is for templates.
 *
 * The z-buffer holds a 64-bit key for each pixel. The greatest key wins, so the picture doesn't
 * depend on the order of drawing. */
#pragma once

#include "kernels/backend/backend.h"
#include "render.h"

constexpr int DK_COLORMAP_STOPS = 9;
/* A splat's radius is limited to this, which bounds the work for a point right in front of the
 * eye. */
constexpr float DK_MAX_SPLAT_PX = 24.0f;
/* A disc with this radius, just over sqrt (1/2), holds a pixel's centre wherever it falls. */
constexpr float DK_MIN_SPLAT_PX = 0.71f;
/* The focal length is this many times the picture's shorter side. */
constexpr float DK_EYE_FOCAL_SIDES = 1.4f;
/* At a zoom of 1, the eye is this many radii from the centre of the ball that it frames. */
constexpr float DK_EYE_DISTANCE_RADII = 2.8f;
/* The near clipping plane is at this fraction of that distance. */
constexpr float DK_EYE_NEAR_FRACTION = 0.02f;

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

/* Sets up the view and clears the z-buffer. The keys are followed by @extra_bytes of zeros for the
 * caller. */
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
  DkZBuffer zbuffer = { .picture = *picture,
                        .keys = (uint64_t *) dk_scratch (stream, &state->zbuffer, bytes),
                        .right = dk_cross (view->up, level),
                        .focal_px =
                            DK_EYE_FOCAL_SIDES * (float) DK_MIN (picture->width, picture->height),
                        .zoom = (float) view->zoom };

  zbuffer.forward = dk_advance (dk_scale (level, (float) -cos (view->elevation)), view->up,
                                (float) -sin (view->elevation));
  zbuffer.down = dk_cross (zbuffer.forward, zbuffer.right);
  memcpy (zbuffer.colormap,
          colormaps[(view->colormap ? view->colormap : automatic) - DK_COLORMAP_TURBO],
          sizeof zbuffer.colormap);
  dk_fill (stream, zbuffer.keys, 0, bytes);
  return zbuffer;
}

/* Places the eye so that it keeps a ball in view from any side. */
DK_INLINE DkEye
dk_zbuffer_eye (const DkZBuffer *zbuffer, DkVec3 centre, float radius_m)
{
  float distance_m = DK_EYE_DISTANCE_RADII * radius_m / zbuffer->zoom;
  DkEye eye = { dk_advance (centre, zbuffer->forward, -distance_m), distance_m };

  return eye;
}

/* Returns a point in the eye's frame. */
DK_INLINE DkVec3
dk_zbuffer_to_eye (const DkZBuffer *zbuffer, const DkEye *eye, DkVec3 point)
{
  DkVec3 d = dk_sub (point, eye->position);

  return dk_vec3 (dk_dot (d, zbuffer->right), dk_dot (d, zbuffer->down),
                  dk_dot (d, zbuffer->forward));
}

DK_INLINE float
dk_eye_near_m (const DkEye *eye)
{
  return DK_EYE_NEAR_FRACTION * eye->distance_m;
}

/* Turns a point in the eye's frame into its column, row and depth. */
DK_INLINE DkVec3
dk_zbuffer_project (const DkZBuffer *zbuffer, DkVec3 in_eye)
{
  float scale = zbuffer->focal_px / in_eye.z;

  return dk_vec3 (fmaf (in_eye.x, scale, (float) (zbuffer->picture.width - 1) / 2),
                  fmaf (in_eye.y, scale, (float) (zbuffer->picture.height - 1) / 2), in_eye.z);
}

/* A disc of pixels, with its bounding box clipped to the picture. */
typedef struct {
  DkVec3 centre;
  float radius_px;
  int32_t u0, u1, v0, v1;
} DkSplat;

/* Projects a ball. Returns false, and leaves @splat unset, if it is out of view. */
[[nodiscard]] DK_DEVICE bool
dk_zbuffer_splat (const DkZBuffer *zbuffer, const DkEye *eye, DkVec3 point, float radius_m,
                  DkSplat *splat)
{
  DkVec3 in_eye = dk_zbuffer_to_eye (zbuffer, eye, point),
         at = dk_zbuffer_project (zbuffer, in_eye);
  float r = DK_CLAMP (radius_m * zbuffer->focal_px / in_eye.z, DK_MIN_SPLAT_PX, DK_MAX_SPLAT_PX);
  float last_u = (float) zbuffer->picture.width - 1, last_v = (float) zbuffer->picture.height - 1;

  if (!(in_eye.z > dk_eye_near_m (eye) && at.x > -r && at.x < last_u + r && at.y > -r &&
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

/* Returns 1 at the splat's centre, 0 at its rim, and less outside. */
DK_DEVICE float
dk_splat_inside (const DkSplat *splat, int32_t u, int32_t v)
{
  float du = (float) u - splat->centre.x, dv = (float) v - splat->centre.y;

  return 1 - (du * du + dv * dv) * (1 / (splat->radius_px * splat->radius_px));
}

DK_DEVICE void
dk_zbuffer_draw (const DkZBuffer *zbuffer, int32_t u, int32_t v, uint32_t rank, uint32_t payload)
{
  dk_atomic_max64 (&zbuffer->keys[(size_t) v * zbuffer->picture.width + u],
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
dk_zbuffer_color (const DkZBuffer *zbuffer, float fraction)
{
  float at = (fraction > 0 ? dk_minf (fraction, 1) : 0) * (DK_COLORMAP_STOPS - 1);
  int stop = DK_MIN ((int) at, DK_COLORMAP_STOPS - 2);

  return dk_mix (dk_unpack_rgb (zbuffer->colormap[stop]),
                 dk_unpack_rgb (zbuffer->colormap[stop + 1]), at - (float) stop);
}

DK_DEVICE DkVec3
dk_zbuffer_backdrop (const DkZBuffer *zbuffer, uint32_t v)
{
  return dk_mix (dk_vec3 (30, 34, 46), dk_vec3 (11, 12, 18),
                 (float) v / (float) zbuffer->picture.height);
}

DK_DEVICE void
dk_zbuffer_put (const DkZBuffer *zbuffer, uint32_t u, uint32_t v, DkVec3 color)
{
  uint32_t rgb = dk_pack_rgb (color);
  bool bgr = zbuffer->picture.to_green < 0;
  uint32_t *pixel = (uint32_t *) (dk_image_at (&zbuffer->picture, u, v) - (bgr ? 2 : 0));

  *pixel = 0xff000000u | (bgr ? rgb : rgb >> 16 | (rgb & 0xff00) | (rgb & 255) << 16);
}
