#include "rigs.h"

const GstDepthRig *
load_rig (const gchar *path)
{
  g_autoptr (GError) error = nullptr;
  GstDepthRig *rig = gst_depth_rig_load (path, &error);

  g_assert_no_error (error);
  g_autoptr (GstDepthRig) again = gst_depth_rig_parse (rig->json, strlen (rig->json), &error);
  g_assert_no_error (error);
  g_assert_cmpstr (again->json, ==, rig->json);
  return keep (rig, (GDestroyNotify) gst_depth_rig_unref);
}

const GstDepthRig *
load_rig_text (const gchar *contents)
{
  return load_rig (temp_file ("calibration", contents));
}

void
assert_rig_refused (const gchar *contents, const gchar *cause)
{
  g_autoptr (GError) error = nullptr;
  const gchar *path = temp_file ("bad", contents);

  g_assert_null (gst_depth_rig_load (path, &error));
  assert_contains (error->message, path);
  assert_contains (error->message, cause);
}

void
assert_position (const GstDepthCamera *camera, gdouble x, gdouble y, gdouble z)
{
  assert_near (camera->geometry.world_from_camera[3], x, 1e-3);
  assert_near (camera->geometry.world_from_camera[7], y, 1e-3);
  assert_near (camera->geometry.world_from_camera[11], z, 1e-3);
}

const gchar *
caveats_of (const GstDepthRig *rig)
{
  const gchar *all = "";

  for (guint i = 0; i < GST_DEPTH_N_CAVEATS; i++)
    all = text ("%s%s", all, rig->caveats[i] ? rig->caveats[i] : "");
  return all;
}
