#include "rig.h"
#include "common/util/error.h"
#include "lensmodel.h"

static void
append_member (GString *json, const gchar *key, gdouble number)
{
  g_string_append_printf (json, ",\"%s\":", key);
  gst_depth_append_numbers (json, &number, 1);
}

static void
append_lens (GString *json, const GstDepthCamera *camera)
{
  const DkLens *lens = &camera->geometry.lens;
  const guint *crop = camera->crop;

  if (camera->fov_deg > 0) {
    append_member (json, "fov", camera->fov_deg);
    if (camera->fov_y_deg > 0)
      append_member (json, "fov_y", camera->fov_y_deg);
  } else {
    if (lens->width)
      g_string_append_printf (json, ",\"width\":%u,\"height\":%u", lens->width, lens->height);
    append_member (json, "fx", lens->fx);
    append_member (json, "fy", lens->fy);
  }
  append_member (json, "cx", lens->cx);
  append_member (json, camera->cy_from_bottom ? "cy_from_bottom" : "cy", lens->cy);
  if (crop[2])
    g_string_append_printf (json, ",\"crop\":[%u,%u,%u,%u]", crop[0], crop[1], crop[2], crop[3]);
  g_string_append_printf (json, ",\"model\":\"%s\"", gst_depth_lens_model_name (lens->model));
  if (lens->model != DK_LENS_NONE) {
    g_string_append (json, ",\"distortion\":[");
    gst_depth_append_numbers (json, lens->k, gst_depth_lens_model_length (lens->model));
    g_string_append_c (json, ']');
  }
  append_member (json, "depth_scale", camera->depth_scale_m);
  if (camera->source)
    append_member (json, "_source", camera->source);
}

gchar *
gst_depth_rig_format (const GstDepthCamera *cameras, guint n_cameras, const gchar *line_break)
{
  GString *json = g_string_new ("{\"cameras\":[");

  for (const GstDepthCamera *camera = cameras; camera < cameras + n_cameras; camera++) {
    g_string_append_printf (json, "%s%s{\"name\":", camera == cameras ? "" : ",", line_break);
    gst_depth_append_json_string (json, camera->name);
    if (gst_depth_camera_has_lens (camera) || camera->fov_deg > 0)
      append_lens (json, camera);
    for (gsize row = 0; row < 4; row++) {
      g_string_append (json, row ? "],[" : ",\"pose\":[[");
      gst_depth_append_numbers (json, camera->geometry.world_from_camera + 4 * row, 4);
    }
    g_string_append (json, "]]}");
  }
  g_string_append_printf (json, "%s]}", line_break);
  return g_string_free (json, FALSE);
}

GstDepthRig *
gst_depth_rig_new (const GstDepthCamera *cameras, guint n_cameras)
{
  return gst_depth_rig_new_with_variants (cameras, n_cameras, 0);
}

GstDepthRig *
gst_depth_rig_new_with_variants (const GstDepthCamera *cameras, guint n_cameras, guint n_variants)
{
  gsize size = (n_cameras + n_variants) * sizeof *cameras;
  GstDepthRig *rig = g_atomic_rc_box_alloc0 (sizeof *rig + size);

  rig->n_cameras = n_cameras;
  rig->n_variants = n_variants;
  memcpy (rig->cameras, cameras, size);
  rig->json = gst_depth_rig_format (cameras, n_cameras, "");
  return rig;
}

void
gst_depth_rig_update (GstDepthRig **rig, const GstDepthCamera *cameras, guint n_cameras)
{
  gboolean same = *rig && (*rig)->n_cameras == n_cameras;

  for (guint i = 0; i < n_cameras && same; i++)
    same = gst_depth_camera_equal (&cameras[i], &(*rig)->cameras[i]);
  if (!same) {
    g_clear_pointer (rig, gst_depth_rig_unref);
    *rig = n_cameras ? gst_depth_rig_new (cameras, n_cameras) : nullptr;
  }
}

GstDepthRig *
gst_depth_rig_ref (GstDepthRig *rig)
{
  return rig ? g_atomic_rc_box_acquire (rig) : nullptr;
}

static void
clear_rig (gpointer data)
{
  GstDepthRig *rig = data;

  g_free (rig->json);
  for (guint i = 0; i < GST_DEPTH_N_CAVEATS; i++)
    g_free (rig->caveats[i]);
}

void
gst_depth_rig_unref (GstDepthRig *rig)
{
  g_atomic_rc_box_release_full (rig, clear_rig);
}

const GstDepthCamera *
gst_depth_rig_find (const GstDepthRig *rig, const gchar *which, GError **error)
{
  g_autoptr (GString) names = g_string_new (nullptr);
  const GstDepthCamera *found = nullptr;
  guint64 index;

  for (guint i = 0; i < rig->n_cameras; i++) {
    if (g_str_equal (rig->cameras[i].name, which)) {
      if (found) {
        (void) gst_depth_fail_setting (error, "the calibration has two cameras named \"%s\"",
                                       which);
        return nullptr;
      }
      found = &rig->cameras[i];
    }
    if (i < 12)
      g_string_append_printf (names, "%s%u \"%s\"", i ? ", " : "", i, rig->cameras[i].name);
    else if (i + 1 == rig->n_cameras)
      g_string_append_printf (names, " and on to %u", i);
  }
  for (guint i = rig->n_cameras; i < rig->n_cameras + rig->n_variants && !found; i++) {
    if (g_str_equal (rig->cameras[i].name, which))
      found = &rig->cameras[i];
    g_string_append_printf (names, ", \"%s\"", rig->cameras[i].name);
  }
  if (found)
    return found;
  if (g_ascii_string_to_unsigned (which, 10, 0, rig->n_cameras - 1, &index, nullptr))
    return &rig->cameras[index];
  (void) gst_depth_fail_setting (error, "the calibration has no camera %s, only %s", which,
                                 names->str);
  return nullptr;
}
