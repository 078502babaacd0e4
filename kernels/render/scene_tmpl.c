/* A ray tracer for the analytic test scene, which consists of boxes and balls. */
#include "kernels/backend/backend.h"
#include "scene.h"

constexpr int N_FURNITURE = 9;

typedef struct {
  DkVec3 low, high;
} Box;

typedef struct {
  DkScene scene;
  Box room, furniture[N_FURNITURE];
  DkRays rays;
  DkPose world_from_camera;
  DkImage image;
  float steps_per_m, noise;
  uint32_t noise_seed;
} Args;

/* Directions have z = 1 in the camera's frame, so a ray's parameter is its depth. */
typedef struct {
  float depth;
  DkVec3 color;
} Hit;

/* Finds where a ray enters and leaves a box on each axis, for the slab test. */
DK_DEVICE void
cross_box (Box box, DkVec3 eye, DkVec3 inverse_d, DkVec3 *enter, DkVec3 *leave)
{
  DkVec3 p = dk_mul (dk_sub (box.low, eye), inverse_d),
         q = dk_mul (dk_sub (box.high, eye), inverse_d);

  *enter = dk_vec3 (dk_minf (p.x, q.x), dk_minf (p.y, q.y), dk_minf (p.z, q.z));
  *leave = dk_vec3 (dk_maxf (p.x, q.x), dk_maxf (p.y, q.y), dk_maxf (p.z, q.z));
}

/* Returns the brightness of the face that a ray hits at @depth, which depends only on its axis. */
DK_DEVICE float
face_shade (DkVec3 planes, float depth)
{
  return depth == planes.z ? 1.0f : depth == planes.y ? 0.8f : 0.65f;
}

DK_DEVICE float
inverse (float x)
{
  return 1 / (x == 0 ? 1e-30f : x);
}

DK_DEVICE void
hit_room (const Args *a, DkVec3 eye, DkVec3 d, Hit *hit)
{
  DkVec3 inverse_d = dk_vec3 (inverse (d.x), inverse (d.y), inverse (d.z)), enter, leave;

  cross_box (a->room, eye, inverse_d, &enter, &leave);
  float far = dk_minf (leave.x, dk_minf (leave.y, leave.z));
  if (far > 0 && far > dk_maxf (enter.x, dk_maxf (enter.y, enter.z))) {
    DkVec3 p = dk_advance (dk_vec3 (0.25f, 0.25f, 0.25f), dk_advance (eye, d, far), 2);
    bool dark = ((int) floorf (p.x) + (int) floorf (p.y) + (int) floorf (p.z)) & 1;

    hit->depth = far;
    hit->color = dk_scale (dk_vec3 (150, 145, 135), face_shade (leave, far) * (dark ? 0.85f : 1));
  }

  for (int i = 0; i < N_FURNITURE; i++) {
    cross_box (a->furniture[i], eye, inverse_d, &enter, &leave);
    float near = dk_maxf (enter.x, dk_maxf (enter.y, enter.z));
    if (near > 0 && near < hit->depth && near < dk_minf (leave.x, dk_minf (leave.y, leave.z))) {
      hit->depth = near;
      hit->color = dk_scale (dk_vec3 (140, 95, 60), face_shade (enter, near));
    }
  }
}

/* A ball's edge is blended over one pixel, so that a small one moves smoothly. */
DK_DEVICE void
hit_target (const Args *a, DkVec3 to_centre, DkVec3 d, Hit *hit)
{
  float radius = a->scene.target_radius_m, inverse_d2 = 1 / dk_dot (d, d);
  float closest = dk_dot (to_centre, d) * inverse_d2, pixel_m = closest * a->rays.inverse_fx;
  DkVec3 miss = dk_advance (to_centre, d, -closest);
  float miss2 = dk_dot (miss, miss), reach = radius + pixel_m / 2;

  if (closest <= radius || miss2 >= reach * reach)
    return;
  float inside2 = dk_maxf (radius * radius - miss2, 0),
        depth = closest - sqrtf (inside2 * inverse_d2);
  if (depth < hit->depth) {
    DkVec3 color = dk_scale (dk_vec3 (255, 250, 225), 0.88f + 0.12f * sqrtf (inside2) / radius);

    hit->color = dk_mix (hit->color, color, dk_minf ((reach - sqrtf (miss2)) / pixel_m, 1));
    hit->depth = inside2 > 0 ? depth : hit->depth;
  }
}

/* Returns noise with mean 0 and deviation 1. The sum of eight random bytes is close to normal, with
 * a mean of 1020 and a deviation of 209.02. */
DK_DEVICE float
unit_noise (uint32_t seed, uint32_t pixel)
{
  uint32_t p = dk_hash (dk_hash (pixel) + seed), q = dk_hash (p + 0x9e3779b9u), sum = 0;

  for (int shift = 0; shift < 32; shift += 8)
    sum += (p >> shift & 255) + (q >> shift & 255);
  return ((float) sum - 1020) * (1 / 209.02f);
}

DK_DEVICE uint8_t
to_byte (float value)
{
  return (uint8_t) DK_CLAMP (value + 0.5f, 0.0f, 255.0f);
}

DK_DEVICE void
draw_pixel (const Args *a, uint32_t i)
{
  uint32_t u = i % a->image.width, v = i / a->image.width;
  DkVec3 eye = a->world_from_camera.translation;
  DkVec3 d = dk_rotate (&a->world_from_camera, dk_ray_direction (&a->rays, u, v));
  Hit hit = { INFINITY, dk_vec3 (0, 0, 0) };

  if (dk_is_finite (d)) {
    hit.color =
        dk_mix (dk_vec3 (100, 115, 140), dk_vec3 (35, 55, 110), fabsf (d.z) / dk_length (d));
    if (a->scene.kind == DK_SCENE_ROOM)
      hit_room (a, eye, d, &hit);
    for (uint32_t t = 0; t < a->scene.n_targets; t++)
      hit_target (a, dk_sub (a->scene.targets[t], eye), d, &hit);
  }

  uint8_t *out = dk_image_at (&a->image, u, v);
  float noise = a->noise > 0 ? a->noise * unit_noise (a->noise_seed, i) : 0;
  if (a->image.bits == 16) {
    float steps = hit.depth * a->steps_per_m + noise + 0.5f;
    uint32_t raw = steps > 0 && steps < 65535 ? (uint32_t) steps : 0;

    out[a->image.big_endian] = (uint8_t) raw;
    out[!a->image.big_endian] = (uint8_t) (raw >> 8);
  } else if (a->image.pixel_stride == 1) {
    out[0] = to_byte (dk_dot (hit.color, dk_vec3 (0.299f, 0.587f, 0.114f)) + noise);
  } else {
    for (int channel = 0; channel < 3; channel++)
      out[channel] = to_byte (dk_axis (hit.color, channel) + noise);
    out[3] = 255;
  }
}
DK_KERNEL (draw_pixel, Args)

void
DK_FN (draw_scene) (DkStream *stream, DkRayTable *rays, const DkSceneParams *params)
{
  DK_FN (ray_table_update) (stream, rays, &params->camera->lens);
  Args a = {
    .scene = *params->scene,
    .room = { { -3, -3, 0 }, { 3, 3, 3 } },
    .furniture = {
      /* A table, three steps and a pillar. */
      { { -0.5f, -0.8f, 0.42f }, { 0.5f, 0.8f, 0.5f } },
      { { -0.46f, -0.76f, 0 }, { -0.38f, -0.68f, 0.42f } },
      { { 0.38f, -0.76f, 0 }, { 0.46f, -0.68f, 0.42f } },
      { { -0.46f, 0.68f, 0 }, { -0.38f, 0.76f, 0.42f } },
      { { 0.38f, 0.68f, 0 }, { 0.46f, 0.76f, 0.42f } },
      { { -3, -2.2f, 0 }, { -1.8f, -0.6f, 0.3f } },
      { { -3, -2.2f, 0.3f }, { -2.2f, -0.6f, 0.6f } },
      { { -3, -2.2f, 0.6f }, { -2.6f, -0.6f, 0.9f } },
      { { -3, 1.2f, 0 }, { -2.6f, 1.8f, 3 } },
    },
    .rays = rays->rays,
    .world_from_camera = dk_camera_pose (params->camera),
    .image = params->image,
    .steps_per_m = (float) (1 / params->depth_scale_m),
    .noise = (float) params->noise,
    .noise_seed = params->noise_seed,
  };

  DK_FOR (stream, draw_pixel, dk_rows (a.image.width * a.image.height), &a);
}
