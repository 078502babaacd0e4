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

static gboolean
is_passed_on (const GstDepthArray *array, const gchar *const *replaced)
{
  return !replaced || !g_strv_contains (replaced, array->name);
}

void
gst_depth_cloud_derive (GstDepthFrame *out, const GstDepthFrame *in, gboolean keeps_rows,
                        const gchar *const *replaced)
{
  const GstDepthArray *position = gst_depth_frame_find (in, "position");

  gst_depth_frame_init (out, GST_DEPTH_POINTS, in->cameras);
  memcpy (out->origin, in->origin, sizeof out->origin);
  out->width = keeps_rows ? in->width : 0;
  out->height = keeps_rows ? in->height : 0;
  gint counter = out->width ? GST_DEPTH_UNCOUNTED : gst_depth_frame_add_counter (out, "points");
  /* What the host knows, it goes on knowing. */
  if (keeps_rows && position->counter == GST_DEPTH_UNCOUNTED)
    counter = GST_DEPTH_UNCOUNTED;
  gst_depth_frame_add_like (out, position, position->shape[0], counter);
  for (const GstDepthArray *array = in->arrays; array < in->arrays + in->n_arrays; array++)
    if (array != position && is_passed_on (array, replaced))
      gst_depth_frame_add_like (out, array, position->shape[0], counter);
}

GstDepthArray *
gst_depth_cloud_add (GstDepthFrame *cloud, const gchar *name, DkType type, guint width)
{
  return gst_depth_frame_add (cloud, name, type, cloud->arrays[0].shape[0], width,
                              cloud->arrays[0].counter);
}

gboolean
gst_depth_cloud_write (GstDepthJob *job, GstDepthFrame *out, const GstDepthFrame *in,
                       const gchar *const *replaced, DkRowCopy *copy, GError **error)
{
  if (!gst_depth_job_write_frame (job, out, error))
    return FALSE;

  copy->rows = gst_depth_cloud_rows (in);
  copy->counters = out->n_counters ? job->counters : (DkCounters){};
  copy->n_columns = 0;
  for (const GstDepthArray *array = out->arrays; array < out->arrays + out->n_arrays; array++)
    if (is_passed_on (array, replaced))
      copy->columns[copy->n_columns++] =
          gst_depth_column (gst_depth_frame_find (in, array->name), array);
  return TRUE;
}

gboolean
gst_depth_cloud_pass_on (GstDepthJob *job, GstDepthFrame *out, const GstDepthFrame *in,
                         const gchar *const *replaced, GError **error)
{
  DkRowCopy copy;

  if (!gst_depth_cloud_write (job, out, in, replaced, &copy, error))
    return FALSE;
  DK_CALL (copy_rows, job->stream, &copy, nullptr);
  return TRUE;
}
