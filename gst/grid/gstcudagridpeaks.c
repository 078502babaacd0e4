/**
 * SECTION:element-cudagridpeaks
 *
 * Finds the local maxima of a voxel grid, as a point cloud with the strongest first.
 *
 * |[
 * gst-launch-1.0 multifilesrc location=grid-%d.safetensors ! pointclouddec ! \
 *     cudagridpeaks max-peaks=10 ! pointcloudenc format=jsonl ! fdsink
 * ]|
 */
#include "common/base/transform.h"
#include "gst/elements.h"
#include "kernels/grid/peaks.h"

G_DECLARE_FINAL_TYPE (GstCudaGridPeaks, gst_cuda_grid_peaks, GST, CUDA_GRID_PEAKS,
                      GstDepthTransform)

struct _GstCudaGridPeaks {
  GstDepthTransform parent;
  gdouble threshold, min_distance_m;
  gint max_peaks;
  DkPeaks state;
};

G_DEFINE_TYPE (GstCudaGridPeaks, gst_cuda_grid_peaks, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudagridpeaks, "cudagridpeaks", GST_RANK_NONE,
                             gst_cuda_grid_peaks_get_type ())

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaGridPeaks, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (DOUBLE, threshold, "threshold", "A peak exceeds this, in the unit of the grid's values",
            -G_MAXFLOAT, G_MAXFLOAT, 0),
  PROPERTY (INT, max_peaks, "max-peaks", "Keep only so many of the strongest", 1, 1 << 16, 1024),
  PROPERTY (DOUBLE, min_distance_m, "min-distance",
            "Leave out a peak that is nearer than this to a stronger one, in metres", 0, 1e12, 0),
  {},
};

static gboolean
review (GstDepthInFlight *in_flight, gconstpointer max_peaks, const guint32 *counts, GError **error)
{
  guint dropped = counts[1];

  if (dropped > 0)
    gst_depth_in_flight_warn (in_flight,
                              "max-peaks=%u drops the %u weakest peaks of a frame. The stats "
                              "property counts what is dropped",
                              *(const guint *) max_peaks, dropped);
  return TRUE;
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaGridPeaks *self = GST_CUDA_GRID_PEAKS (base);
  g_auto (GstDepthFrame) grid;

  if (!gst_depth_job_read_frame (job, &base->port, input, &grid, error))
    return FALSE;

  g_auto (GstDepthFrame) peaks;
  gst_depth_frame_init (&peaks, GST_DEPTH_POINTS, grid.cameras);
  gst_depth_origin_near (grid.grid.min, peaks.origin);
  for (gint axis = 0; axis < 3; axis++)
    grid.grid.min[axis] -= peaks.origin[axis];
  gint counter = gst_depth_frame_add_counter (&peaks, "peaks");
  gst_depth_frame_add_counter (&peaks, "dropped-peaks");
  GstDepthArray *position =
      gst_depth_frame_add (&peaks, "position", DK_F32, self->max_peaks, 3, counter);
  GstDepthArray *value = gst_depth_frame_add (&peaks, "value", DK_F32, self->max_peaks, 0, counter);
  if (!gst_depth_job_write_frame (job, &peaks, error))
    return FALSE;

  DkPeaksParams params = {
    .values = gst_depth_frame_find (&grid, "value")->data,
    .grid = grid.grid,
    .threshold = self->threshold,
    .min_distance_m = self->min_distance_m,
    .max_peaks = self->max_peaks,
    .positions = position->data,
    .peak_values = value->data,
    .counters = job->counters,
  };
  DK_CALL (peaks, job->stream, &self->state, &params);
  gst_depth_job_add_review (job, review, &self->max_peaks, sizeof self->max_peaks);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  dk_peaks_clear (&GST_CUDA_GRID_PEAKS (base)->state);
}

static void
gst_cuda_grid_peaks_class_init (GstCudaGridPeaksClass *klass)
{
  gst_depth_element_class_describe (klass, "Grid peaks", "Filter/Analyzer",
                                    "Finds the local maxima of a voxel grid", GST_DEPTH_GRID_CAPS,
                                    GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_grid_peaks_init (GstCudaGridPeaks *self)
{
}
