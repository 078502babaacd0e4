/* Reads librealsense's rs2_intrinsics. A file has either a single one, or one for each stream with
 * an rs2_extrinsics between depth and colour. The world is then the depth camera's frame. */
#include "importer.h"

static gboolean
read_model (GstDepthNode *entry, DkLensModel *model, GError **error)
{
  static const DkLensModel rs2_distortion[] = {
    DK_LENS_NONE,   DK_LENS_MODIFIED_BROWN_CONRADY, DK_LENS_INVERSE_BROWN_CONRADY,
    DK_LENS_FTHETA, DK_LENS_BROWN_CONRADY,          DK_LENS_KANNALA_BRANDT
  };
  const gchar *keys = "model|distortion_model",
              *text = gst_depth_node_text (gst_depth_node_member (entry, keys));
  guint64 number;

  if (!text || !g_ascii_string_to_unsigned (text, 10, 0, G_N_ELEMENTS (rs2_distortion) - 1, &number,
                                            nullptr))
    return gst_depth_import_opencv_model (entry, model, error);
  *model = rs2_distortion[number];
  return TRUE;
}

static gboolean
read_camera (GstDepthImport *import, GstDepthNode *entry, GstDepthCamera *camera, const gchar *name,
             GError **error)
{
  DkLens *lens = &camera->geometry.lens;
  DkLensModel model = DK_LENS_BROWN_CONRADY;
  GstDepthVector k;

  *lens = (DkLens){};
  /* Other tools' files have fx too, and their k1 or pose would otherwise be silently ignored. */
  if (gst_depth_node_member (entry, "k1|pose"))
    return gst_depth_fail_setting (
        error, "k1 and pose are not fields of rs2_intrinsics: a rig file lists its \"cameras\"");
  return gst_depth_import_any_size (entry, lens, error) &&
         gst_depth_import_number (entry, "fx", &lens->fx, error) &&
         gst_depth_import_number (entry, "fy", &lens->fy, error) &&
         gst_depth_import_number (entry, "ppx|cx", &lens->cx, error) &&
         gst_depth_import_number (entry, "ppy|cy", &lens->cy, error) &&
         read_model (entry, &model, error) &&
         gst_depth_import_numbers (
             entry, gst_depth_import_key (entry, GST_DEPTH_DISTORTION_SPELLINGS, "coeffs"), 0, &k,
             error) &&
         gst_depth_import_distortion (lens, model, k.v, k.n, "coeffs", error) &&
         gst_depth_import_depth_scale (import->root, camera, error) &&
         gst_depth_import_depth_scale (entry, camera, error) &&
         (name ? gst_depth_import_add : gst_depth_import_add_single) (import, camera, name, error);
}

static gboolean
read_depth_from_color (GstDepthNode *root, gdouble pose[16], GError **error)
{
  GstDepthNode *forward = gst_depth_node_member (
      root, "depth_to_color|depth_to_color_extrinsics|extrinsics_depth_to_color|extrinsics");
  GstDepthNode *back = gst_depth_node_member (
      root, "color_to_depth|color_to_depth_extrinsics|extrinsics_color_to_depth");
  GstDepthNode *rotation = gst_depth_node_member (back ? back : forward, "rotation");
  GstDepthNode *first = rotation && fy_node_is_sequence (rotation)
                            ? fy_node_sequence_get_by_index (rotation, 0)
                            : nullptr;

  if (first && !gst_depth_node_text (first))
    return gst_depth_fail_setting (
        error,
        "rotation is nested, and so may be rows or columns: give the 9 numbers of rs2_extrinsics");
  if (!gst_depth_import_motion (back ? back : forward, "rotation", "translation", TRUE, pose,
                                error))
    return gst_depth_fail_in (error, "%s: ", back ? "color_to_depth" : "depth_to_color");
  if (!back)
    gst_depth_pose_invert (pose, pose);
  return TRUE;
}

gboolean
gst_depth_import_realsense (GstDepthImport *import, GError **error)
{
  GstDepthNode *root = import->root,
               *depth = gst_depth_node_member (root, "depth|depth_intrinsics");
  GstDepthNode *color = gst_depth_node_member (root, "color|color_intrinsics|rgb|rgb_intrinsics");
  GstDepthCamera camera;

  gst_depth_camera_init (&camera);
  if (gst_depth_node_member (root, "fx|ppx"))
    return read_camera (import, root, &camera, nullptr, error);
  if (depth && !read_camera (import, depth, &camera, "depth", error))
    return gst_depth_fail_in (error, "depth: ");
  if (depth && color && !read_depth_from_color (root, camera.geometry.world_from_camera, error))
    return FALSE;
  return !color || read_camera (import, color, &camera, "color", error) ||
         gst_depth_fail_in (error, "color: ");
}
