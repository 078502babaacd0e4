#include "test.h"

TestCamera
camera_new (guint width, guint height, gdouble focal)
{
  return (TestCamera){ width,
                       height,
                       focal,
                       focal * 1.01,
                       width * 0.49,
                       height * 0.52,
                       .pose = { 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1 } };
}

void
camera_aim (TestCamera *camera, const gdouble from[3], const gdouble at[3])
{
  gdouble f[3] = { at[0] - from[0], at[1] - from[1], at[2] - from[2] };
  gdouble level = hypot (f[0], f[1]), length = hypot (level, f[2]);
  gdouble r[3] = { level > 0 ? f[1] / level : 1, level > 0 ? -f[0] / level : 0, 0 };

  for (gsize i = 0; i < 3; i++) {
    camera->pose[4 * i] = r[i];
    camera->pose[4 * i + 1] =
        (f[(i + 1) % 3] * r[(i + 2) % 3] - f[(i + 2) % 3] * r[(i + 1) % 3]) / length;
    camera->pose[4 * i + 2] = f[i] / length;
    camera->pose[4 * i + 3] = from[i];
  }
}

static void
lens_terms (const TestCamera *camera, gdouble x, gdouble y, gdouble *radial, gdouble tangential[2])
{
  gdouble r2 = x * x + y * y, r4 = r2 * r2, r6 = r4 * r2, r = MAX (sqrt (r2), 1e-30),
          angle = atan (r);
  const gchar *model = camera->model ? camera->model : "";
  const gdouble *k = camera->k;

  tangential[0] = tangential[1] = 0;
  if (g_str_equal (model, "kannala-brandt")) {
    *radial = (angle + k[0] * pow (angle, 3) + k[1] * pow (angle, 5) + k[2] * pow (angle, 7) +
               k[3] * pow (angle, 9)) /
              r;
    return;
  }
  if (g_str_equal (model, "ftheta")) {
    *radial = atan (2 * r * tan (k[0] / 2)) / k[0] / r;
    return;
  }
  *radial = (1 + k[0] * r2 + k[1] * r4 + k[4] * r6) / (1 + k[5] * r2 + k[6] * r4 + k[7] * r6);
  if (g_str_has_suffix (model, "-brown-conrady")) {
    x *= *radial;
    y *= *radial;
  }
  tangential[0] = 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x);
  tangential[1] = k[2] * (r2 + 2 * y * y) + 2 * k[3] * x * y;
}

/* This inverts the lens by fixed-point iteration, which the code under test doesn't use. */
gboolean
camera_ray (const TestCamera *camera, gdouble u, gdouble v, gdouble direction[3])
{
  gdouble seen[2] = { (u - camera->cx) / camera->fx, (v - camera->cy) / camera->fy };
  gdouble x = seen[0], y = seen[1], step = 1, radial, tangential[2];

  for (gint i = 0; i < 2000 && step > 1e-13; i++) {
    lens_terms (camera, x, y, &radial, tangential);
    gdouble next_x = (seen[0] - tangential[0]) / radial,
            next_y = (seen[1] - tangential[1]) / radial;
    step = fabs (next_x - x) + fabs (next_y - y);
    x = next_x;
    y = next_y;
  }
  for (gsize i = 0; i < 3; i++)
    direction[i] = camera->pose[4 * i] * x + camera->pose[4 * i + 1] * y + camera->pose[4 * i + 2];
  return step <= 1e-13 && x * seen[0] + y * seen[1] >= 0;
}

gboolean
camera_project (const TestCamera *camera, const gdouble point[3], gdouble pixel[2])
{
  gdouble p[3] = {}, radial, tangential[2];

  for (gsize i = 0; i < 3; i++)
    for (gsize j = 0; j < 3; j++)
      p[j] += camera->pose[4 * i + j] * (point[i] - camera->pose[4 * i + 3]);
  lens_terms (camera, p[0] / p[2], p[1] / p[2], &radial, tangential);
  pixel[0] = camera->fx * (p[0] / p[2] * radial + tangential[0]) + camera->cx;
  pixel[1] = camera->fy * (p[1] / p[2] * radial + tangential[1]) + camera->cy;
  return p[2] > 0;
}

TestCamera
camera_from (const GstDepthCamera *camera)
{
  const DkLens *lens = &camera->geometry.lens;
  TestCamera result = { lens->width, lens->height, lens->fx, lens->fy, lens->cx, lens->cy };

  memcpy (result.k, lens->k, sizeof result.k);
  memcpy (result.pose, camera->geometry.world_from_camera, sizeof result.pose);
  return result;
}

const gchar *
rig_file (const TestCamera *cameras, guint n)
{
  static guint serial;
  const gchar *list = "";

  for (const TestCamera *c = cameras; c < cameras + n; c++)
    list = text ("%s%s{\"name\": \"c%d\", \"width\": %u, \"height\": %u, \"fx\": %.17g, \"fy\": "
                 "%.17g, \"cx\": %.17g, "
                 "\"cy\": %.17g, \"model\": \"%s\", \"distortion\": [%s], \"pose\": "
                 "[[%s], [%s], [%s], [%s]]}",
                 list, c == cameras ? "" : ",\n", (gint) (c - cameras), c->width, c->height, c->fx,
                 c->fy, c->cx, c->cy, c->model ? c->model : "brown-conrady", numbers (c->k, 8),
                 numbers (c->pose, 4), numbers (c->pose + 4, 4), numbers (c->pose + 8, 4),
                 numbers (c->pose + 12, 4));
  return temp_file (text ("rig%u.json", serial++), text ("{\"cameras\": [%s]}", list));
}
