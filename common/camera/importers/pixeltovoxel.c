/* Reads Pixeltovoxelprojector's metadata.json, which has an entry for each picture. Some files give
 * all their cameras the same index, so cameras are also told apart by their poses. */
#include "importer.h"

/* Pixeltovoxelprojector takes this for a missing field of view, and 0 for a missing angle. */
#define DEFAULT_FOV_DEG 60

typedef struct {
  GstDepthCamera camera;
  gdouble index, frame;
} Entry;

static gboolean
turn (gdouble pose[16], GstDepthNode *node, const gchar *key, gsize axis, GError **error)
{
  gdouble degrees = 0, rotation[3] = {}, step[16];

  if (!gst_depth_import_optional (node, key, &degrees, error))
    return FALSE;
  rotation[axis] = degrees * G_PI / 180;
  gst_depth_pose_from_rotation_vector (step, rotation, (gdouble[3]){});
  gst_depth_pose_multiply (pose, pose, step);
  return TRUE;
}

static gboolean
read_entry (GstDepthNode *node, Entry *entry, GError **error)
{
  gdouble *pose = entry->camera.geometry.world_from_camera;
  GstDepthVector position;

  gst_depth_camera_init (&entry->camera);
  entry->camera.fov_deg = DEFAULT_FOV_DEG;
  entry->camera.geometry.lens.cx = entry->camera.geometry.lens.cy = 0.5;
  if (!gst_depth_import_numbers (node, "camera_position", 3, &position, error) ||
      (gst_depth_node_member (node, "fov_degrees") &&
       !gst_depth_import_fov (node, "fov_degrees", 1, &entry->camera.fov_deg, error)) ||
      !gst_depth_import_optional (node, "camera_index", &entry->index, error) ||
      !gst_depth_import_optional (node, "frame_index", &entry->frame, error) ||
      !turn (pose, node, "yaw", 2, error) || !turn (pose, node, "roll", 1, error) ||
      !turn (pose, node, "pitch", 0, error))
    return FALSE;
  for (gsize i = 0; i < 3; i++)
    pose[4 * i + 3] = position.v[i];
  gst_depth_import_from_opengl (pose);
  return TRUE;
}

/* Keeps the distinct cameras in the order of their indices. */
static gboolean
note_entry (GArray *distinct, const Entry *entry, GError **error)
{
  gboolean moves = FALSE;
  guint place = 0;

  for (; place < distinct->len && g_array_index (distinct, Entry, place).index <= entry->index;
       place++) {
    const Entry *known = &g_array_index (distinct, Entry, place);

    if (known->index == entry->index && gst_depth_camera_equal (&known->camera, &entry->camera))
      return TRUE;
    moves |= known->index == entry->index && known->frame != entry->frame;
  }
  if (moves)
    return gst_depth_fail_setting (
        error,
        "camera_index %g has another pose in frame %g, and a calibration has one for each camera",
        entry->index, entry->frame);
  g_array_insert_vals (distinct, place, entry, 1);
  return distinct->len <= GST_DEPTH_MAX_CAMERAS ||
         gst_depth_fail_setting (error, "it has more than %d cameras", GST_DEPTH_MAX_CAMERAS);
}

gboolean
gst_depth_import_pixeltovoxel (GstDepthImport *import, GError **error)
{
  g_autoptr (GArray) distinct = g_array_new (FALSE, FALSE, sizeof (Entry));
  gpointer iterator = nullptr;
  GstDepthNode *node;

  for (guint i = 0; import->root && (node = fy_node_sequence_iterate (import->root, &iterator));
       i++) {
    Entry entry = {};

    if (i == 0 && !gst_depth_node_member (node, "camera_position|fov_degrees"))
      return TRUE;
    if (!read_entry (node, &entry, error) || !note_entry (distinct, &entry, error))
      return gst_depth_fail_in (error, "entry %u: ", i);
  }
  for (guint i = 0; i < distinct->len; i++)
    if (!gst_depth_import_add (import, &g_array_index (distinct, Entry, i).camera, nullptr, error))
      return FALSE;
  return TRUE;
}
