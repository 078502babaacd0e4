#include "cloud.h"
#include "kernels/core/element.h"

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

GstDepthIndexes
gst_depth_array_indexes (const GstDepthArray *array)
{
  if (!array || !g_str_equal (array->name, "neighbors") ||
      (array->type != DK_I32 && array->type != DK_I64))
    return GST_DEPTH_INDEXES_NOTHING;
  return array->indexes_reference ? GST_DEPTH_INDEXES_REFERENCE : GST_DEPTH_INDEXES_OWN_CLOUD;
}

gboolean
gst_depth_array_holds_distances (const GstDepthArray *array, const GstDepthArray *neighbors)
{
  return array && g_str_equal (array->name, "distances") && dk_type_is_float (array->type) &&
         gst_depth_array_indexes (neighbors) != GST_DEPTH_INDEXES_NOTHING &&
         gst_depth_array_width (array) == gst_depth_array_width (neighbors);
}

gboolean
gst_depth_cloud_indexes_reference (const GstDepthFrame *cloud)
{
  return gst_depth_array_indexes (gst_depth_frame_find (cloud, "neighbors")) ==
         GST_DEPTH_INDEXES_REFERENCE;
}

void
gst_depth_cloud_set_indexes_reference (GstDepthFrame *cloud)
{
  GstDepthArray *neighbors = (GstDepthArray *) gst_depth_frame_find (cloud, "neighbors");

  if (neighbors)
    neighbors->indexes_reference = TRUE;
}

/* Reads one element of 4 bytes, or a point, from an array that may be unaligned. */
static void
load (void *to, gsize size, const GstDepthArray *array, gsize row)
{
  memcpy (to, (const guint8 *) array->data + row * gst_depth_array_width (array) * 4, size);
}

void
gst_depth_cloud_infer_indexes (GstDepthFrame *cloud)
{
  constexpr guint N_SAMPLES = 32;
  /* This allows for distances that another program has rounded. */
  constexpr gfloat TOLERANCE = 0.01f;
  const GstDepthArray *position = gst_depth_frame_find (cloud, "position"),
                      *neighbors = gst_depth_frame_find (cloud, "neighbors"),
                      *distances = gst_depth_frame_find (cloud, "distances");
  gint votes_for_reference = 0;

  if (cloud->kind != GST_DEPTH_POINTS || !gst_depth_array_holds_distances (distances, neighbors) ||
      neighbors->type != DK_I32 || distances->type != DK_F32 ||
      gst_depth_array_bytes (neighbors) == 0)
    return;
  for (guint i = 0, n_rows = position->shape[0]; i < N_SAMPLES; i++) {
    guint row = dk_hash (i) % n_rows;
    DkVec3 point, nearest = { NAN };
    gfloat stated;
    gint32 other;

    load (&point, sizeof point, position, row);
    load (&other, sizeof other, neighbors, row);
    load (&stated, sizeof stated, distances, row);
    if (other < 0)
      continue;
    if ((guint) other < n_rows)
      load (&nearest, sizeof nearest, position, other);
    /* Some libraries state the square of a distance. */
    gfloat squared = dk_dot (dk_sub (point, nearest), dk_sub (point, nearest));
    votes_for_reference +=
        MIN (fabsf (sqrtf (squared) - stated), fabsf (squared - stated)) <= TOLERANCE * stated ? -1
                                                                                               : 1;
  }
  if (votes_for_reference > 0)
    gst_depth_cloud_set_indexes_reference (cloud);
}

gboolean
gst_depth_cloud_depends_on_rows (const GstDepthFrame *cloud, const GstDepthArray *array)
{
  const GstDepthArray *neighbors = gst_depth_frame_find (cloud, "neighbors");

  return gst_depth_array_indexes (neighbors) == GST_DEPTH_INDEXES_OWN_CLOUD &&
         (array == neighbors || gst_depth_array_holds_distances (array, neighbors));
}

static DkColumn
column_of_lists (const GstDepthFrame *in, const GstDepthFrame *out, const gchar *name)
{
  const GstDepthArray *array = gst_depth_frame_find (in, name);

  return gst_depth_column (gst_depth_cloud_depends_on_rows (in, array) ? array : nullptr,
                           gst_depth_frame_find (out, name));
}

DkNeighborLists
gst_depth_cloud_neighbor_lists (const GstDepthFrame *in, const GstDepthFrame *out)
{
  return (DkNeighborLists){ .rows = column_of_lists (in, out, "neighbors"),
                            .distances = column_of_lists (in, out, "distances") };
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
