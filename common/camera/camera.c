#include "camera.h"
#include "common/util/error.h"

void
gst_depth_camera_init (GstDepthCamera *camera)
{
  memset (camera, 0, sizeof *camera);
  camera->depth_scale_m = GST_DEPTH_DEFAULT_DEPTH_SCALE_M;
  gst_depth_pose_init (camera->geometry.world_from_camera);
}

void
gst_depth_camera_set_pose (GstDepthCamera *camera, const gdouble *row_major, guint n)
{
  memcpy (camera->geometry.world_from_camera, row_major, n * sizeof (gdouble));
}

gboolean
gst_depth_camera_equal (const GstDepthCamera *a, const GstDepthCamera *b)
{
  return dk_lens_equal (&a->geometry.lens, &b->geometry.lens) &&
         dk_same_pose (&a->geometry, &b->geometry) && a->depth_scale_m == b->depth_scale_m &&
         a->fov_deg == b->fov_deg && a->fov_y_deg == b->fov_y_deg &&
         a->cy_from_bottom == b->cy_from_bottom && a->source == b->source &&
         memcmp (a->crop, b->crop, sizeof a->crop) == 0 && g_str_equal (a->name, b->name);
}

gboolean
gst_depth_same_aspect (guint width, guint height, guint other_width, guint other_height)
{
  return fabs ((gdouble) width * other_height - (gdouble) other_width * height) <
         MAX (MAX (width, height), MAX (other_width, other_height));
}

/* If a calibration states no size, its principal point must at least be near the picture's
 * middle. */
static gboolean
check_unsized (const DkLens *lens, guint width, guint height, GError **error)
{
  return (fabs (lens->cx / width - 0.5) < 0.2 && fabs (lens->cy / height - 0.5) < 0.2) ||
         gst_depth_fail_input (
             error,
             "the calibration states no size, and its principal point (%g, %g) is "
             "far from the middle of frames of %ux%u: gst-depth-rig --size gives it one",
             lens->cx, lens->cy, width, height);
}

/* Codecs pad a side of 1080 pixels to 1088, and some tools calibrate the padded pictures. */
static gboolean
is_same_but_for_padding (guint side, guint other)
{
  return side == other || (MIN (side, other) == 1080 && MAX (side, other) == 1088);
}

gboolean
gst_depth_camera_fit (GstDepthCamera *camera, guint width, guint height, GError **error)
{
  DkLens *lens = &camera->geometry.lens;
  const guint whole[4] = { 0, 0, lens->width, lens->height };
  const guint *part =
      camera->crop[2] && gst_depth_same_aspect (camera->crop[2], camera->crop[3], width, height)
          ? camera->crop
          : whole;

  if (camera->fov_deg > 0) {
    lens->fx = lens->fy = width / 2.0 / tan (camera->fov_deg * G_PI / 360);
    if (camera->fov_y_deg > 0)
      lens->fy = height / 2.0 / tan (camera->fov_y_deg * G_PI / 360);
    lens->cx += (width - 1) / 2.0;
    lens->cy += (height - 1) / 2.0;
  } else if (!gst_depth_camera_has_lens (camera)) {
    return gst_depth_fail_setting (error, "the calibration's camera has a pose, but no intrinsics");
  } else if (lens->width == 0) {
    if (!check_unsized (lens, width, height, error))
      return FALSE;
  } else if (part == whole && is_same_but_for_padding (lens->width, width) &&
             is_same_but_for_padding (lens->height, height)) {
    /* The padding is on the right or at the bottom, so no pixel has moved. */
  } else if (!gst_depth_same_aspect (part[2], part[3], width, height)) {
    return gst_depth_fail_input (
        error, "the calibration is for %ux%u but the frames are %ux%u, another aspect ratio",
        lens->width, lens->height, width, height);
  } else {
    dk_lens_resample (lens, part[0], part[1], (gdouble) part[2] / width,
                      (gdouble) part[3] / height);
  }
  gst_depth_camera_set_size (camera, width, height);
  return TRUE;
}

void
gst_depth_camera_set_size (GstDepthCamera *camera, guint width, guint height)
{
  camera->geometry.lens.width = width;
  camera->geometry.lens.height = height;
  camera->fov_deg = camera->fov_y_deg = 0;
  if (camera->cy_from_bottom)
    camera->geometry.lens.cy = height - 1.0 - camera->geometry.lens.cy;
  camera->cy_from_bottom = FALSE;
  memset (camera->crop, 0, sizeof camera->crop);
}

gboolean
gst_depth_camera_has_lens (const GstDepthCamera *camera)
{
  return camera->geometry.lens.fx != 0;
}

gboolean
gst_depth_scale_validate (gdouble depth_scale_m, GError **error)
{
  return (depth_scale_m >= 1e-12 && depth_scale_m <= 1e12) ||
         gst_depth_fail_setting (
             error, "the depth scale is %g, but must be metres per step, from 1e-12 to 1e12",
             depth_scale_m);
}

gboolean
gst_depth_camera_validate (const GstDepthCamera *camera, GError **error)
{
  const DkLens *lens = &camera->geometry.lens;

  if (!(lens->fx >= 1e-3 && lens->fy >= 1e-3 && lens->fx <= 1e9 && lens->fy <= 1e9))
    return gst_depth_fail_setting (
        error, "fx and fy are %g and %g, but must be positive focal lengths in pixels", lens->fx,
        lens->fy);
  if (!(fabs (lens->cx) <= 1e6 && fabs (lens->cy) <= 1e6))
    return gst_depth_fail_setting (error, "cx and cy are %g and %g, but must be in pixels",
                                   lens->cx, lens->cy);
  if (lens->model == DK_LENS_FTHETA && !(fabs (lens->k[0]) < G_PI))
    return gst_depth_fail_setting (
        error, "distortion is %g, but for ftheta must be an angle below pi", lens->k[0]);
  return gst_depth_scale_validate (camera->depth_scale_m, error) &&
         gst_depth_pose_validate (camera->geometry.world_from_camera, "pose", error);
}
