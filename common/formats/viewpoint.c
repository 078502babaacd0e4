#include "viewpoint.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/records.h"

/* The sensor's name marks an unapplied VIEWPOINT. It has a hash of the pose, so the mark lapses
 * when an element moves the cloud. */
static void
name_after_pose (const GstDepthCamera *sensor, gchar name[GST_DEPTH_MAX_NAME])
{
  g_autoptr (GString) numbers = g_string_new (nullptr);

  gst_depth_append_numbers (numbers, sensor->geometry.world_from_camera, 12);
  g_snprintf (name, GST_DEPTH_MAX_NAME, "viewpoint-%08x", g_string_hash (numbers));
}

void
gst_depth_viewpoint_attach (GstDepthFrame *cloud, const gdouble world_from_sensor[16],
                            gboolean is_unapplied)
{
  GstDepthCamera sensor;

  if (dk_matrix_is_identity (world_from_sensor))
    return;
  gst_depth_camera_init (&sensor);
  gst_depth_camera_set_pose (&sensor, world_from_sensor, 16);
  if (is_unapplied)
    name_after_pose (&sensor, sensor.name);
  cloud->cameras = gst_depth_rig_new (&sensor, 1);
}

gboolean
gst_depth_viewpoint_is_unapplied (const GstDepthCamera *sensor)
{
  gchar name[GST_DEPTH_MAX_NAME];

  name_after_pose (sensor, name);
  return g_str_equal (sensor->name, name);
}

DkPose
gst_depth_viewpoint_move_origin (GstDepthFrame *cloud, const gdouble world_from_sensor[16])
{
  gdouble motion[16];

  gst_depth_pose_from_parts (motion, (gdouble[]){ 1, 0, 0, 0, 1, 0, 0, 0, 1 }, cloud->origin);
  gst_depth_pose_multiply (motion, world_from_sensor, motion);
  gst_depth_origin_near ((gdouble[]){ motion[3], motion[7], motion[11] }, cloud->origin);
  gst_depth_pose_rebase (motion, cloud->origin);
  return dk_pose_from_matrix (motion);
}

typedef struct {
  const DkPose *motion;
  DkVec3 *positions, *normals; /* The normals may be null. */
} Moving;

static void
move_rows (gconstpointer data, guint begin, guint end)
{
  const Moving *moving = data;

  for (guint row = begin; row < end; row++) {
    moving->positions[row] = dk_transform (moving->motion, moving->positions[row]);
    if (moving->normals)
      moving->normals[row] = dk_rotate (moving->motion, moving->normals[row]);
  }
}

void
gst_depth_viewpoint_move_points (const GstDepthFrame *cloud, const DkPose *motion)
{
  const GstDepthArray *position = gst_depth_frame_find (cloud, "position"),
                      *normal = gst_depth_frame_find (cloud, "normal");
  Moving moving = { motion, position->data,
                    gst_depth_array_is (normal, DK_F32, 3) ? normal->data : nullptr };

  dk_parallel_for (move_rows, &moving, position->shape[0], DK_BLOCKS_GRAIN * DK_BLOCK_RECORDS);
}
