/**
 * SECTION:element-cudanearest
 *
 * Finds, for each point, its closest points in a second cloud. A BVH is built once for each frame
 * of that reference, and is kept after its stream ends, so the reference can be a map from a file.
 *
 * |[
 * gst-launch-1.0 cudanearest name=n ! cudarender3d color-by=distances ! \
 *     videoconvert ! autovideosink \
 *     depthtestsrc ! cudadeproject ! n.points \
 *     depthtestsrc targets=0 num-buffers=1 ! cudadeproject ! n.reference
 * ]|
 */
#include "common/base/aggregator.h"
#include "common/runtime/derivedcloud.h"
#include "gst/elements.h"
#include "kernels/points/bvh.h"
#include "plausibility.h"

G_DECLARE_FINAL_TYPE (GstCudaNearest, gst_cuda_nearest, GST, CUDA_NEAREST, GstDepthAggregator)

struct _GstCudaNearest {
  GstDepthAggregator parent;
  gint k;
  gdouble radius_m;
  DkBvh index;
  gdouble origin[3]; /* the origin of the reference cloud in the BVH */
  GstDepthPlausibility plausibility;
};

G_DEFINE_TYPE (GstCudaNearest, gst_cuda_nearest, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudanearest, "cudanearest", GST_RANK_NONE,
                             gst_cuda_nearest_get_type ())

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaNearest, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (INT, k, "k", "The most points of the reference to find for each point", 1,
            DK_MAX_NEIGHBORS, 1),
  PROPERTY (DOUBLE, radius_m, "radius", "How far they may be, in metres (0: no limit)", 0, 1e12, 0),
  {},
};

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  gst_depth_plausibility_settings_changed (&GST_CUDA_NEAREST (base)->plausibility);
  return TRUE;
}

/* There is no output until the reference has arrived, since a cloud with no neighbours would
 * wrongly say that there are none. */
static gboolean
prepare (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  return pads[1]->buffer ||
         (gst_aggregator_pad_is_eos (&pads[1]->parent) &&
          gst_depth_fail_input (error, "reference: the stream ended with no cloud"));
}

static gboolean
index_reference (GstCudaNearest *self, GstDepthJob *job, GstDepthAggregatorPad *pad,
                 DkFarPoints *far, GError **error)
{
  g_auto (GstDepthFrame) cloud;

  if (!gst_depth_job_read_frame (job, &pad->port, pad->buffer, &cloud, error))
    return gst_depth_fail_in (error, "reference: ");
  DK_CALL (bvh_build, job->stream, &self->index, gst_depth_cloud_positions (&cloud),
           gst_depth_cloud_rows (&cloud), far);
  memcpy (self->origin, cloud.origin, sizeof self->origin);
  return TRUE;
}

static gboolean
process (GstDepthAggregator *base, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
         GError **error)
{
  static const gchar *const replaced[] = { "neighbors", "distances", nullptr };
  GstCudaNearest *self = GST_CUDA_NEAREST (base);
  g_auto (GstDepthFrame) in;

  if (!gst_depth_job_read_frame (job, &pads[0]->port, pads[0]->buffer, &in, error))
    return gst_depth_fail_in (error, "points: ");

  g_auto (GstDepthFrame) out;
  gst_depth_cloud_derive (&out, &in, TRUE, replaced);
  GstDepthArray *neighbors = gst_depth_cloud_add (&out, "neighbors", DK_I32, self->k);
  GstDepthArray *distances = gst_depth_cloud_add (&out, "distances", DK_F32, self->k);
  gst_depth_cloud_set_indexes_reference (&out);
  if (!gst_depth_cloud_pass_on (job, &out, &in, replaced, error))
    return FALSE;

  DkFarPoints *far = gst_depth_job_watch_far_points (job);
  if (pads[1]->is_new && !index_reference (self, job, pads[1], far, error))
    return FALSE;

  DkSearch search = {
    .k = self->k,
    .radius_m = self->radius_m,
    .queries = gst_depth_cloud_positions (&in),
    .n_queries = gst_depth_cloud_rows (&in),
    .shift = gst_depth_cloud_shift (in.origin, self->origin),
    .far = far,
    .neighbors = neighbors->data,
    .distances = distances->data,
  };
  DK_CALL (bvh_search, job->stream, &self->index, &search);
  gst_depth_plausibility_check (
      &self->plausibility, job, &in,
      &(GstDepthExpectation){ .length_name = "radius", .length_m = self->radius_m });
  return TRUE;
}

static void
stop (GstDepthAggregator *base)
{
  dk_bvh_clear (&GST_CUDA_NEAREST (base)->index);
  gst_depth_plausibility_clear (&GST_CUDA_NEAREST (base)->plausibility);
}

static void
gst_cuda_nearest_class_init (GstCudaNearestClass *klass)
{
  gst_depth_element_class_describe (klass, "Nearest points", "Filter/Analyzer",
                                    "Finds each point's closest points in a second cloud", nullptr,
                                    nullptr);
  gst_depth_element_class_add_pad (klass, "points", GST_DEPTH_POINTS_CAPS,
                                   GST_TYPE_DEPTH_AGGREGATOR_PAD);
  gst_depth_element_class_add_pad (klass, "reference", GST_DEPTH_POINTS_CAPS,
                                   GST_TYPE_DEPTH_AGGREGATOR_PAD);
  gst_depth_element_class_add_pad (klass, "src", GST_DEPTH_POINTS_CAPS, GST_TYPE_AGGREGATOR_PAD);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.prepare = prepare;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_nearest_init (GstCudaNearest *self)
{
  gst_depth_aggregator_add_pair (&self->parent, "points", "reference")->lasts = TRUE;
}
