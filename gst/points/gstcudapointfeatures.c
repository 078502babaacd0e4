/**
 * SECTION:element-cudapointfeatures
 *
 * Finds each point's nearest neighbours, exactly, and from them its normal and its FPFH descriptor.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=1 ! cudadeproject ! cudavoxelize voxel-size=0.02 ! \
 *     cudapointfeatures features=normals+fpfh k=64 radius=0.05 ! \
 *     pointcloudenc format=pcd ! filesink location=room.pcd
 * ]|
 */
#include "common/base/transform.h"
#include "common/runtime/derivedcloud.h"
#include "gst/elements.h"
#include "kernels/points/pointfeatures.h"
#include "plausibility.h"

G_DECLARE_FINAL_TYPE (GstCudaPointFeatures, gst_cuda_point_features, GST, CUDA_POINT_FEATURES,
                      GstDepthTransform)

enum {
  NEIGHBORS = 1 << 0,
  NORMALS = 1 << 1,
  FPFH = 1 << 2,
};

struct _GstCudaPointFeatures {
  GstDepthTransform parent;
  guint features;
  gint k;
  gboolean include_self;
  gdouble radius_m;
  GstDepthVector viewpoint;
  DkFeatures state;
  GstDepthPlausibility plausibility;
};

G_DEFINE_TYPE (GstCudaPointFeatures, gst_cuda_point_features, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudapointfeatures, "cudapointfeatures", GST_RANK_NONE,
                             gst_cuda_point_features_get_type ())

static const GFlagsValue features[] = {
  { NEIGHBORS, "The arrays neighbors and distances", "neighbors" },
  { NORMALS, "The arrays normal and curvature", "normals" },
  { FPFH, "The array fpfh", "fpfh" },
  {},
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaPointFeatures, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (FLAGS, features, "features", "What to add to the cloud, joined by +",
            .values = features, .initial = NORMALS),
  PROPERTY (INT, k, "k", "The most points in a neighbourhood", 1, DK_MAX_NEIGHBORS, 32),
  PROPERTY (BOOLEAN, include_self, "include-self",
            "Whether the point itself is one of the k, and the first of its neighbors",
            .initial = TRUE),
  PROPERTY (DOUBLE, radius_m, "radius", "How far a neighbour may be, in metres (0: no limit)", 0,
            1e12, 0),
  PROPERTY (VECTOR, viewpoint, "viewpoint",
            "The x,y,z that normals face, in metres (default: the sensor that saw each point)",
            .lengths = { 3 }),
  {},
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstCudaPointFeatures *self = GST_CUDA_POINT_FEATURES (base);

  gst_depth_plausibility_settings_changed (&self->plausibility);
  if (self->features == 0)
    return gst_depth_fail_setting (error, "features must name some of neighbors, normals and fpfh");
  return !(self->features & NORMALS) || self->k + !self->include_self >= 3 ||
         gst_depth_fail_setting (error, "k is %d, but a normal takes at least 3 points", self->k);
}

static gpointer
data_of (const GstDepthFrame *cloud, const gchar *name, DkType type, guint width)
{
  const GstDepthArray *array = gst_depth_frame_find (cloud, name);

  return gst_depth_array_is (array, type, width) ? array->data : nullptr;
}

static void
check_radius (GstCudaPointFeatures *self, GstDepthJob *job, const GstDepthFrame *in,
              const DkVec3 *normals)
{
  g_autoptr (GString) complaint = g_string_new ("No point has a normal with");

  gst_depth_append_setting (complaint, "radius", &self->radius_m, 1);
  GstDepthExpectation expected = { .length_name = "radius",
                                   .length_m = self->radius_m,
                                   .complaint =
                                       normals && self->radius_m > 0 ? complaint->str : nullptr,
                                   .results = normals,
                                   .result_rows = gst_depth_cloud_rows (in) };
  gst_depth_plausibility_check (&self->plausibility, job, in, &expected);
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaPointFeatures *self = GST_CUDA_POINT_FEATURES (base);
  const struct {
    guint feature;
    const gchar *name;
    DkType type;
    guint width;
  } outputs[] = { { NEIGHBORS, "neighbors", DK_I32, self->k },
                  { NEIGHBORS, "distances", DK_F32, self->k },
                  { NORMALS, "normal", DK_F32, 3 },
                  { NORMALS, "curvature", DK_F32, 0 },
                  { FPFH, "fpfh", DK_F32, DK_FPFH_WIDTH } };
  const gchar *replaced[G_N_ELEMENTS (outputs) + 1] = { nullptr };
  GstDepthArray unwanted = { .data = nullptr }, *arrays[G_N_ELEMENTS (outputs)];
  g_auto (GstDepthFrame) in;

  if (!gst_depth_job_read_frame (job, &base->port, input, &in, error))
    return FALSE;
  for (guint i = 0, n = 0; i < G_N_ELEMENTS (outputs); i++)
    if (self->features & outputs[i].feature)
      replaced[n++] = outputs[i].name;

  g_auto (GstDepthFrame) out;
  gst_depth_cloud_derive (&out, &in, TRUE, replaced);
  for (guint i = 0; i < G_N_ELEMENTS (outputs); i++)
    arrays[i] = self->features & outputs[i].feature
                    ? gst_depth_cloud_add (&out, outputs[i].name, outputs[i].type, outputs[i].width)
                    : &unwanted;
  if (!gst_depth_cloud_pass_on (job, &out, &in, replaced, error))
    return FALSE;

  guint n_viewpoints = self->viewpoint.n ? 1 : gst_depth_cloud_n_viewpoints (&in);
  g_autofree DkVec3 *viewpoints = g_new (DkVec3, n_viewpoints);
  for (guint i = 0; i < n_viewpoints; i++)
    viewpoints[i] = self->viewpoint.n ? gst_depth_cloud_shift (self->viewpoint.v, in.origin)
                                      : gst_depth_cloud_viewpoint (&in, i);
  DkFeaturesParams params = {
    .positions = gst_depth_cloud_positions (&in),
    .points = gst_depth_cloud_rows (&in),
    .k = self->k,
    .radius_m = self->radius_m,
    .excludes_self = !self->include_self,
    .far = gst_depth_job_watch_far_points (job),
    .viewpoints = viewpoints,
    .n_viewpoints = n_viewpoints,
    .viewpoint_of = data_of (&in, "viewpoint", DK_U16, 1),
    .given_normals = data_of (&in, "normal", DK_F32, 3),
    .neighbors = arrays[0]->data,
    .distances = arrays[1]->data,
    .normals = arrays[2]->data,
    .curvatures = arrays[3]->data,
    .fpfh = arrays[4]->data,
  };
  DK_CALL (features, job->stream, &self->state, &params);
  if (gst_depth_plausibility_is_due (&self->plausibility))
    check_radius (self, job, &in, params.normals);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  dk_features_clear (&GST_CUDA_POINT_FEATURES (base)->state);
  gst_depth_plausibility_clear (&GST_CUDA_POINT_FEATURES (base)->plausibility);
}

static void
gst_cuda_point_features_class_init (GstCudaPointFeaturesClass *klass)
{
  gst_depth_element_class_describe (klass, "Point features", "Filter/Analyzer",
                                    "Finds neighbours, normals and FPFH descriptors",
                                    GST_DEPTH_POINTS_CAPS, GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_point_features_init (GstCudaPointFeatures *self)
{
}
