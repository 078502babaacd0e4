/**
 * SECTION:element-cudagridstats
 *
 * Measures each voxel grid that passes: its minimum, maximum, occupied voxels and histogram. They
 * are in the stats property, and with post-messages=true in a message for each grid.
 *
 * |[
 * gst-launch-1.0 -m depthtestsrc output=picture num-buffers=3 ! \
 *     cudamotionvoxel mode=sum range=-2,-2,0,2,2,3 ! \
 *     cudagridstats bins=8 post-messages=true ! fakesink
 * ]|
 */
#include "common/base/transform.h"
#include "gst/elements.h"
#include "kernels/grid/gridstats.h"

static_assert (DK_GRID_BINS + DK_MAX_BINS <= GST_DEPTH_MAX_COUNTERS);

G_DECLARE_FINAL_TYPE (GstCudaGridStats, gst_cuda_grid_stats, GST, CUDA_GRID_STATS,
                      GstDepthTransform)

struct _GstCudaGridStats {
  GstDepthTransform parent;
  gint n_bins;
  DkScratch state;
};

G_DEFINE_TYPE (GstCudaGridStats, gst_cuda_grid_stats, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudagridstats, "cudagridstats", GST_RANK_NONE,
                             gst_cuda_grid_stats_get_type ())

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (INT, GstCudaGridStats, n_bins, "bins",
                      "Equal bins of the histogram, from the minimum to the maximum", 1,
                      DK_MAX_BINS, 32),
  {},
};

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaGridStats *self = GST_CUDA_GRID_STATS (base);
  g_auto (GstDepthFrame) grid;

  if (!gst_depth_job_read_frame (job, &base->port, input, &grid, error) ||
      !gst_depth_job_pass_frame (job, input, &grid, error))
    return FALSE;

  DkGridStatsParams params = { gst_depth_frame_find (&grid, "value")->data,
                               (guint32) dk_grid_voxels (&grid.grid), self->n_bins,
                               job->counters.host };
  DK_CALL (grid_stats, job->stream, &self->state, &params);
  gst_depth_job_set_notes (job,
                           gst_structure_new ("notes", "bins", G_TYPE_INT, self->n_bins, nullptr));
  return TRUE;
}

static void
report (const GstStructure *notes, const guint32 *result, GstStructure *stats)
{
  gfloat limits[2];
  gint n_bins = 0;

  memcpy (limits, result + DK_GRID_MINIMUM, sizeof limits);
  gst_structure_set (stats, "minimum", G_TYPE_FLOAT, limits[0], "maximum", G_TYPE_FLOAT, limits[1],
                     "occupied", G_TYPE_UINT, result[DK_GRID_OCCUPIED], nullptr);
  gst_structure_remove_field (stats, "histogram");
  gst_structure_get_int (notes, "bins", &n_bins);
  for (gint i = 0; i < n_bins; i++)
    gst_depth_structure_append (stats, "histogram", G_TYPE_UINT, result[DK_GRID_BINS + i]);
}

static void
stop (GstDepthTransform *base)
{
  dk_scratch_clear (&GST_CUDA_GRID_STATS (base)->state);
}

static void
gst_cuda_grid_stats_class_init (GstCudaGridStatsClass *klass)
{
  gst_depth_element_class_describe (klass, "Grid statistics", "Filter/Analyzer",
                                    "Measures the range and the histogram of a voxel grid",
                                    GST_DEPTH_GRID_CAPS, GST_DEPTH_GRID_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.output_caps = gst_depth_transform_keep_fields;
  klass->parent_class.process = process;
  klass->parent_class.report = report;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_grid_stats_init (GstCudaGridStats *self)
{
}
