#include "plausibility.h"
#include "common/util/error.h"

/* No sensor has steps of 100 m, but 1000 and 5000 are the usual numbers of steps in a metre. */
constexpr gdouble COARSEST_STEP_M = 100;
/* A picture this many focal lengths wide would be a pinhole's view of 170 degrees. */
constexpr gdouble WIDEST_VIEW_FOCALS = 23;
/* The two cameras of one RGB-D device are nearer together than this, and within 25 degrees. */
constexpr gdouble LONGEST_BASELINE_M = 0.2;
constexpr gdouble LEAST_AXIS_COSINE = 0.9;

[[gnu::format (printf, 2, 3)]] static void
warn (GstPad *pad, const gchar *format, ...)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);
  va_list args;

  va_start (args, format);
  g_autofree gchar *text = g_strdup_vprintf (format, args);
  va_end (args);
  if (element && element->numsinkpads > 1)
    GST_ELEMENT_WARNING (element, LIBRARY, SETTINGS, ("%s: %s", GST_PAD_NAME (pad), text),
                         (nullptr));
  else if (element)
    GST_ELEMENT_WARNING (element, LIBRARY, SETTINGS, ("%s", text), (nullptr));
}

gboolean
gst_depth_check_depth_scale (gdouble depth_scale_m, GError **error)
{
  return !(depth_scale_m >= COARSEST_STEP_M) ||
         gst_depth_fail_setting (error,
                                 "depth-scale is %g, but counts metres per step: for %g steps in a "
                                 "metre, set depth-scale=%g",
                                 depth_scale_m, depth_scale_m, 1 / depth_scale_m);
}

gboolean
gst_depth_warn_of_lens (GstPad *pad, const DkLens *lens)
{
  if (lens->cx < -0.5 || lens->cx > lens->width || lens->cy < -0.5 || lens->cy > lens->height)
    warn (pad,
          "the principal point, cx=%g cy=%g, is outside the picture of %ux%u. Unless that was "
          "cropped, the calibration is for another size",
          lens->cx, lens->cy, lens->width, lens->height);
  else if (lens->width > WIDEST_VIEW_FOCALS * lens->fx ||
           lens->height > WIDEST_VIEW_FOCALS * lens->fy)
    warn (pad,
          "fx=%g fy=%g is too short for a picture of %ux%u: focal lengths are in pixels, not "
          "millimetres or widths",
          lens->fx, lens->fy, lens->width, lens->height);
  else
    return FALSE;
  return TRUE;
}

gboolean
gst_depth_warn_of_missing_pose (GstPad *pad, const gdouble world_from_color[16],
                                const GstDepthCamera *depth_camera)
{
  const gdouble *pose = depth_camera->geometry.world_from_camera;
  gdouble distance_m = hypot (hypot (pose[3], pose[7]), pose[11]);
  gboolean is_doubtful =
      dk_matrix_is_identity (world_from_color) &&
      (distance_m > LONGEST_BASELINE_M || MIN (pose[0], pose[10]) < LEAST_AXIS_COSINE);

  if (is_doubtful)
    warn (pad, "the colour camera has no pose, and so is at the origin, but the depth was measured "
               "far from there, or facing another way. Set pose, or put both cameras in one file");
  return is_doubtful;
}

gboolean
gst_depth_warn_of_scale (GstPad *pad, const GstCaps *caps, gdouble depth_scale_m)
{
  gboolean is_float = gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-depth");

  if (is_float && !isnan (depth_scale_m) && depth_scale_m != 1)
    warn (pad, "depth-scale=%g has no effect, since float depth is always read as metres",
          depth_scale_m);
  else if (!is_float && depth_scale_m >= 1)
    warn (pad, "depth-scale=%g makes each step of depth %g m. For millimetres it is 0.001",
          depth_scale_m, depth_scale_m);
  else
    return FALSE;
  return TRUE;
}
