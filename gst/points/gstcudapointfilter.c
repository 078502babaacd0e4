/**
 * SECTION:element-cudapointfilter
 *
 * Moves a point cloud into another frame, crops it there, and removes its outliers.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=1 ! cudadeproject ! \
 *     cudapointfilter range=-1,-1,0.05,1,1,2 radius=0.03 min-neighbors=4 ! \
 *     pointcloudenc ! filesink location=table.ply
 * ]|
 */
#include "common/base/transform.h"
#include "common/frame/grid.h"
#include "common/runtime/derivedcloud.h"
#include "gst/elements.h"
#include "kernels/points/pointfilter.h"
#include "plausibility.h"

G_DECLARE_FINAL_TYPE (GstCudaPointFilter, gst_cuda_point_filter, GST, CUDA_POINT_FILTER,
                      GstDepthTransform)

struct _GstCudaPointFilter {
  GstDepthTransform parent;
  GstDepthVector range, transform;
  gboolean invert, keep_rows;
  gdouble radius_m, max_deviations;
  gint min_neighbors, mean_k;

  gdouble new_from_old[16];
  GstDepthRig *cameras;
  DkPointFilter state;
  GstDepthPlausibility plausibility;
};

G_DEFINE_TYPE (GstCudaPointFilter, gst_cuda_point_filter, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudapointfilter, "cudapointfilter", GST_RANK_NONE,
                             gst_cuda_point_filter_get_type ())

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaPointFilter, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (VECTOR, transform, "transform",
            "A rigid matrix in metres, row by row, that moves the cloud before anything else",
            .lengths = { 12, 16 }),
  PROPERTY (VECTOR, range, "range", "Keep only xmin,ymin,zmin,xmax,ymax,zmax, in metres",
            .lengths = { 6 }),
  PROPERTY (BOOLEAN, invert, "invert", "Keep what is outside the range instead", .initial = FALSE),
  PROPERTY (DOUBLE, radius_m, "radius",
            "Remove points with too few others within so many metres (0: don't)", 0, 1e12, 0),
  PROPERTY (INT, min_neighbors, "min-neighbors", "How many others a point needs within the radius",
            1, DK_MAX_NEIGHBORS - 1, 2),
  PROPERTY (
      INT, mean_k, "mean-k",
      "Remove points whose mean distance to so many nearest others is unusually long (0: don't)", 0,
      DK_MAX_NEIGHBORS - 1, 0),
  PROPERTY (DOUBLE, max_deviations, "std-ratio",
            "How many standard deviations above the cloud's mean that distance may be", 0, 1e6, 2),
  PROPERTY (BOOLEAN, keep_rows, "keep-organized",
            "Make removed points NaN, in place of leaving their rows out", .initial = FALSE),
  {},
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstCudaPointFilter *self = GST_CUDA_POINT_FILTER (base);

  gst_depth_plausibility_settings_changed (&self->plausibility);
  gst_depth_pose_from_numbers (self->new_from_old, &self->transform);
  if (self->invert && self->range.n == 0)
    return gst_depth_fail_setting (error, "invert needs a range");
  return gst_depth_pose_validate (self->new_from_old, "transform", error) &&
         gst_depth_range_validate (&self->range, error);
}

/* Applies the transform to the cloud's cameras and origin. Returns the remaining transform, which
 * is to be applied to the positions. */
static DkPose
move_frame (GstCudaPointFilter *self, GstDepthFrame *cloud)
{
  g_autoptr (GArray) cameras = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));
  gdouble motion[16];

  gst_depth_cloud_list_viewpoints (cloud, cameras);
  for (guint i = 0; i < cameras->len; i++) {
    gdouble *pose = g_array_index (cameras, GstDepthCamera, i).geometry.world_from_camera;

    gst_depth_pose_multiply (pose, self->new_from_old, pose);
  }
  gst_depth_rig_update (&self->cameras, (const GstDepthCamera *) cameras->data, cameras->len);
  gst_depth_frame_clear (cloud);
  cloud->cameras = gst_depth_rig_ref (self->cameras);

  gst_depth_pose_from_parts (motion, (gdouble[]){ 1, 0, 0, 0, 1, 0, 0, 0, 1 }, cloud->origin);
  gst_depth_pose_multiply (motion, self->new_from_old, motion);
  gst_depth_origin_near ((gdouble[]){ motion[3], motion[7], motion[11] }, cloud->origin);
  gst_depth_pose_rebase (motion, cloud->origin);
  return dk_pose_from_matrix (motion);
}

static void
check_settings (GstCudaPointFilter *self, GstDepthJob *job, const GstDepthFrame *in,
                const GstDepthFrame *out)
{
  g_autoptr (GString) complaint = g_string_new ("No point is left by");

  if (self->range.n > 0)
    gst_depth_append_setting (complaint, self->invert ? "invert=true range" : "range",
                              self->range.v, self->range.n);
  if (self->radius_m > 0) {
    gst_depth_append_setting (complaint, "radius", &self->radius_m, 1);
    g_string_append_printf (complaint, " min-neighbors=%d", self->min_neighbors);
  }
  if (self->transform.n > 0)
    g_string_append (complaint, " after the transform");
  GstDepthExpectation expected = { .length_name = "radius",
                                   .length_m = self->radius_m,
                                   .complaint = self->range.n > 0 || self->radius_m > 0
                                                    ? complaint->str
                                                    : nullptr,
                                   .results = gst_depth_cloud_positions (out),
                                   .result_rows = gst_depth_cloud_rows (out) };
  gst_depth_plausibility_check (&self->plausibility, job, in, &expected);
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaPointFilter *self = GST_CUDA_POINT_FILTER (base);
  gboolean only_moves =
      self->transform.n > 0 && self->range.n == 0 && self->radius_m == 0 && self->mean_k == 0;
  DkPointFilterParams params = {
    .keeps_rows = self->keep_rows || only_moves,
    .moves = self->transform.n > 0,
    .crops = self->range.n > 0,
    .inverts = self->invert,
    .radius_m = self->radius_m,
    .min_neighbors = self->min_neighbors,
    .mean_k = self->mean_k,
    .max_deviations = self->max_deviations,
  };
  g_auto (GstDepthFrame) in;

  if (!gst_depth_job_read_frame (job, &base->port, input, &in, error))
    return FALSE;

  g_auto (GstDepthFrame) out;
  gst_depth_cloud_derive (&out, &in, params.keeps_rows, nullptr);
  const GstDepthArray *normal = gst_depth_frame_find (&out, "normal");
  if (params.moves && normal && !gst_depth_array_is (normal, DK_F32, 3))
    return gst_depth_fail_input (error, "\"normal\" must be F32 [N,3] to be turned with the cloud");
  params.normal_column = normal ? (gint) (normal - out.arrays) : -1;
  if (params.moves)
    params.motion = move_frame (self, &out);
  params.min = gst_depth_cloud_shift (self->range.v, out.origin);
  params.max = gst_depth_cloud_shift (self->range.v + 3, out.origin);
  if (!gst_depth_cloud_write (job, &out, &in, nullptr, &params.copy, error))
    return FALSE;
  if (!only_moves)
    params.neighbors = gst_depth_cloud_neighbor_lists (&in, &out);
  if (self->radius_m > 0 || self->mean_k > 0)
    params.far = gst_depth_job_watch_far_points (job);
  DK_CALL (filter_points, job->stream, &self->state, &params);
  if (gst_depth_plausibility_is_due (&self->plausibility))
    check_settings (self, job, &in, &out);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  dk_point_filter_clear (&GST_CUDA_POINT_FILTER (base)->state);
  gst_depth_plausibility_clear (&GST_CUDA_POINT_FILTER (base)->plausibility);
  g_clear_pointer (&GST_CUDA_POINT_FILTER (base)->cameras, gst_depth_rig_unref);
}

static void
gst_cuda_point_filter_class_init (GstCudaPointFilterClass *klass)
{
  gst_depth_element_class_describe (klass, "Point cloud filter", "Filter/Editor",
                                    "Moves and crops a point cloud, and removes its outliers",
                                    GST_DEPTH_POINTS_CAPS, GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_point_filter_init (GstCudaPointFilter *self)
{
}
