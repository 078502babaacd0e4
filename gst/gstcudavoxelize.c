/**
 * SECTION:element-cudavoxelize
 *
 * Thins a point cloud to one point for each voxel.
 *
 * |[
 * gst-launch-1.0 depthtestsrc num-buffers=1 ! cudadeproject ! cudavoxelize voxel-size=0.02 !
 * pointcloudenc ! filesink location=room.ply
 * ]|
 */
#include "common/grid.h"
#include "common/transform.h"
#include "elements.h"
#include "kernels/voxelize.h"

G_DECLARE_FINAL_TYPE (GstCudaVoxelize, gst_cuda_voxelize, GST, CUDA_VOXELIZE, GstDepthTransform)

typedef enum {
  MODE_CENTROID,
  MODE_FIRST,
} Mode;

struct _GstCudaVoxelize {
  GstDepthTransform parent;
  Mode mode;
  GstDepthVector voxel_size, range;
  gint max_voxels;
  DkGrid grid;
  DkVoxelize state;
};

G_DEFINE_TYPE (GstCudaVoxelize, gst_cuda_voxelize, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudavoxelize, "cudavoxelize", GST_RANK_NONE,
                             gst_cuda_voxelize_get_type ())

static const GEnumValue modes[] = {
  { MODE_CENTROID, "The mean of each voxel's points", "centroid" },
  { MODE_FIRST, "Each voxel's first point", "first" },
  { 0 },
};

#define PROPERTY(kind, ...) GST_DEPTH_PROPERTY (kind, GstCudaVoxelize, __VA_ARGS__)
static const GstDepthProperty properties[] = {
  PROPERTY (ENUM, mode, "mode", "What to make of a voxel", .values = modes),
  PROPERTY (VECTOR, voxel_size, "voxel-size", "A voxel's side, or its sides x,y,z, in metres",
            .lengths = { 1, 3 }, .initial_text = "0.05"),
  PROPERTY (VECTOR, range, "range",
            "Keep only xmin,ymin,zmin,xmax,ymax,zmax, in metres (default: everything)",
            .lengths = { 6 }),
  PROPERTY (INT, max_voxels, "max-voxels",
            "Drop the points that would open more voxels than this (0: no limit)", 0, G_MAXINT, 0),
  { 0 },
};

static gboolean
configure (GstDepthTransform *base, GError **error)
{
  GstCudaVoxelize *self = GST_CUDA_VOXELIZE (base);

  return gst_depth_grid_init (&self->grid, &self->range, &self->voxel_size, error);
}

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  static const gchar *const replaced[] = { "position", "count", "coords", NULL };
  static const gchar *const averaged[] = { "color", "intensity", "normal", NULL };
  GstCudaVoxelize *self = GST_CUDA_VOXELIZE (base);
  g_auto (GstDepthFrame) cloud;

  if (!gst_depth_job_read_frame (job, &base->inlet, input, &cloud, error))
    return FALSE;

  const GstDepthArray *points = gst_depth_frame_find (&cloud, "position");
  guint bound = MIN (dk_voxelize_bound (&self->grid, points->shape[0]),
                     self->max_voxels ? (guint) self->max_voxels : G_MAXUINT);
  DkVoxelColumn columns[GST_DEPTH_MAX_ARRAYS];
  guint n_columns = 0;
  g_auto (GstDepthFrame) voxels;

  gst_depth_frame_init (&voxels, GST_DEPTH_POINTS, cloud.cameras);
  gint counter = gst_depth_frame_add_counter (&voxels, "voxels");
  gst_depth_frame_add_counter (&voxels, "dropped-points");
  gst_depth_frame_add_counter (&voxels, "dropped-voxels");
  GstDepthArray *position = gst_depth_frame_add (&voxels, "position", DK_F32, bound, 3, counter);
  GstDepthArray *count = gst_depth_frame_add (&voxels, "count", DK_I32, bound, 0, counter);
  GstDepthArray *coords = gst_depth_frame_add (&voxels, "coords", DK_I32, bound, 3, counter);
  for (const GstDepthArray *array = cloud.arrays; array < cloud.arrays + cloud.n_arrays; array++) {
    if (!g_strv_contains (replaced, array->name)) {
      gst_depth_frame_add_like (&voxels, array, bound, counter);
      columns[n_columns++] =
          (DkVoxelColumn){ array->data, NULL, array->type, gst_depth_array_width (array),
                           self->mode == MODE_CENTROID && g_strv_contains (averaged, array->name) };
    }
  }
  if (!gst_depth_job_write_frame (job, &voxels, error))
    return FALSE;
  for (guint i = 0; i < n_columns; i++)
    columns[i].out = coords[1 + i].data;

  DkVoxelizeParams params = {
    .positions = points->data,
    .points = gst_depth_frame_rows (&cloud, points),
    .grid = self->grid,
    .centroid = self->mode == MODE_CENTROID,
    .max_voxels = bound,
    .voxel_positions = position->data,
    .voxel_counts = count->data,
    .voxel_coords = coords->data,
    .columns = columns,
    .n_columns = n_columns,
    .counters = job->counters,
  };
  DK_RUN (voxelize, job->stream, &self->state, &params);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  dk_voxelize_clear (&GST_CUDA_VOXELIZE (base)->state);
}

static void
gst_cuda_voxelize_class_init (GstCudaVoxelizeClass *klass)
{
  gst_depth_element_class_describe (klass, "Points to voxels", "Filter/Converter",
                                    "Groups a point cloud's points by voxel", GST_DEPTH_POINTS_CAPS,
                                    GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_voxelize_init (GstCudaVoxelize *self)
{
}
