#include "cloud.h"

static_assert (GST_DEPTH_MAX_ARRAYS <= DK_MAX_COLUMNS);

DkColumn
gst_depth_column (const GstDepthArray *in, const GstDepthArray *out)
{
  return in ? (DkColumn){ in->data, out ? out->data : nullptr, in->type,
                          gst_depth_array_width (in) }
            : (DkColumn){ .type = DK_F32, .width = 1 };
}

const DkVec3 *
gst_depth_cloud_positions (const GstDepthFrame *cloud)
{
  return gst_depth_frame_find (cloud, "position")->data;
}

DkRows
gst_depth_cloud_rows (const GstDepthFrame *cloud)
{
  return gst_depth_frame_rows (cloud, gst_depth_frame_find (cloud, "position"));
}

DkVec3
gst_depth_cloud_shift (const gdouble place[3], const gdouble origin[3])
{
  return dk_vec3_from_doubles (
      (gdouble[]){ place[0] - origin[0], place[1] - origin[1], place[2] - origin[2] });
}

const GstDepthCamera *
gst_depth_cloud_camera (const GstDepthFrame *cloud)
{
  return cloud->cameras && cloud->cameras->n_cameras == 1 &&
                 gst_depth_camera_has_lens (cloud->cameras->cameras)
             ? cloud->cameras->cameras
             : nullptr;
}

guint
gst_depth_cloud_n_viewpoints (const GstDepthFrame *cloud)
{
  return cloud->cameras ? cloud->cameras->n_cameras : 1;
}

DkVec3
gst_depth_cloud_viewpoint (const GstDepthFrame *cloud, guint index)
{
  if (!cloud->cameras)
    return dk_vec3 (0, 0, 0);

  const gdouble *pose = cloud->cameras->cameras[index].geometry.world_from_camera;
  return gst_depth_cloud_shift ((gdouble[]){ pose[3], pose[7], pose[11] }, cloud->origin);
}

void
gst_depth_cloud_list_viewpoints (const GstDepthFrame *cloud, GArray *cameras)
{
  GstDepthCamera at_origin;

  gst_depth_camera_init (&at_origin);
  for (gsize i = 0; i < 3; i++)
    at_origin.geometry.world_from_camera[4 * i + 3] = cloud->origin[i];
  g_array_append_vals (cameras, cloud->cameras ? cloud->cameras->cameras : &at_origin,
                       gst_depth_cloud_n_viewpoints (cloud));
}
