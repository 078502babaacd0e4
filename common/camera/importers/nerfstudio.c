/* Reads the transforms.json of nerfstudio and its predecessors. Each frame is a camera, and may
 * override the file's intrinsics. Poses have OpenGL's axes, and the first pixel's centre is at
 * 0.5. */
#include "importer.h"

static GstDepthNode *
holder (GstDepthImport *import, GstDepthNode *frame, const gchar *keys)
{
  return gst_depth_node_member (frame, keys) ? frame : import->root;
}

#define FIELD(keys) holder (import, frame, keys), keys

static gboolean
read_distortion (GstDepthImport *import, GstDepthNode *frame, DkLens *lens, GError **error)
{
  static const gchar *const keys[] = { "k1", "k2", "k3", "k4", "p1", "p2" };
  const gchar *is_fisheye = gst_depth_node_text (gst_depth_node_member (FIELD ("is_fisheye")));
  DkLensModel model = is_fisheye && g_ascii_strcasecmp (is_fisheye, "true") == 0
                          ? DK_LENS_KANNALA_BRANDT
                          : DK_LENS_BROWN_CONRADY;
  GstDepthVector list;
  gdouble k[G_N_ELEMENTS (keys)] = {};

  if (!gst_depth_import_model (FIELD ("camera_model"), &model, error) ||
      !gst_depth_import_numbers (FIELD ("distortion_params"), 0, &list, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    k[i] = i < list.n ? list.v[i] : 0;
    if (!gst_depth_import_optional (FIELD (keys[i]), &k[i], error))
      return FALSE;
  }
  if (model != DK_LENS_BROWN_CONRADY)
    return gst_depth_import_distortion (lens, model, k, 6, "k1 to p2", error);
  if (k[3] != 0)
    return gst_depth_fail_setting (error, "k4 is not zero, and only a fisheye has it here");
  return gst_depth_import_distortion (lens, model, (gdouble[]){ k[0], k[1], k[4], k[5], k[2] }, 5,
                                      "k1 to p2", error);
}

static gboolean
read_lens (GstDepthImport *import, GstDepthNode *frame, GstDepthCamera *camera, GError **error)
{
  DkLens *lens = &camera->geometry.lens;

  if (!gst_depth_node_member (FIELD ("fl_x")) && gst_depth_node_member (FIELD ("camera_angle_x")))
    return gst_depth_import_fov (FIELD ("camera_angle_x"), G_PI / 180, camera, error);
  if (!gst_depth_import_size (FIELD ("w"), "h", lens, error) ||
      !gst_depth_import_number (FIELD ("fl_x"), &lens->fx, error) ||
      !gst_depth_import_number (FIELD ("fl_y"), &lens->fy, error) ||
      !gst_depth_import_number (FIELD ("cx"), &lens->cx, error) ||
      !gst_depth_import_number (FIELD ("cy"), &lens->cy, error))
    return FALSE;
  lens->cx -= 0.5;
  lens->cy -= 0.5;
  return TRUE;
}

static gboolean
read_frame (GstDepthImport *import, GstDepthNode *frame, GError **error)
{
  GstDepthCamera camera;

  gst_depth_camera_init (&camera);
  if (!read_lens (import, frame, &camera, error) ||
      !read_distortion (import, frame, &camera.geometry.lens, error) ||
      !gst_depth_import_optional (import->root, "integer_depth_scale", &camera.depth_scale_m,
                                  error) ||
      !gst_depth_import_pose (frame, "transform_matrix", FALSE, camera.geometry.world_from_camera,
                              error))
    return FALSE;
  gst_depth_import_from_opengl (camera.geometry.world_from_camera);
  return gst_depth_import_add (
      import, &camera, gst_depth_node_text (gst_depth_node_member (frame, "file_path")), error);
}

gboolean
gst_depth_import_nerfstudio (GstDepthImport *import, GError **error)
{
  GstDepthNode *frames = gst_depth_node_member (import->root, "frames"), *frame;
  gpointer iterator = nullptr;

  while (frames && (frame = fy_node_sequence_iterate (frames, &iterator)))
    if (!read_frame (import, frame, error))
      return gst_depth_fail_in (error, "frame %u: ", import->cameras->len);
  return TRUE;
}
