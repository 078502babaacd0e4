/**
 * SECTION:element-cudagridblur
 *
 * Smooths a voxel grid with a Gaussian.
 *
 * |[
 * gst-launch-1.0 depthtestsrc output=picture ! \
 *     cudamotionvoxel mode=sum range=-2,-2,0,2,2,3 ! cudagridblur sigma=2 ! cudarender3d ! \
 *     videoconvert ! autovideosink
 * ]|
 */
#include "common/base/transform.h"
#include "gst/elements.h"
#include "kernels/grid/blur.h"

G_DECLARE_FINAL_TYPE (GstCudaGridBlur, gst_cuda_grid_blur, GST, CUDA_GRID_BLUR, GstDepthTransform)

struct _GstCudaGridBlur {
  GstDepthTransform parent;
  gdouble sigma;
  DkBlur state;
};

G_DEFINE_TYPE (GstCudaGridBlur, gst_cuda_grid_blur, GST_TYPE_DEPTH_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (cudagridblur, "cudagridblur", GST_RANK_NONE,
                             gst_cuda_grid_blur_get_type ())

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (DOUBLE, GstCudaGridBlur, sigma, "sigma", "The standard deviation, in voxels",
                      0.01, 100, 1),
  {},
};

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  GstCudaGridBlur *self = GST_CUDA_GRID_BLUR (base);
  g_auto (GstDepthFrame) sharp;

  if (!gst_depth_job_read_frame (job, &base->port, input, &sharp, error))
    return FALSE;

  g_auto (GstDepthFrame) blurred;
  GstDepthArray *value = gst_depth_frame_init_grid (&blurred, &sharp.grid, sharp.cameras);
  if (!gst_depth_job_write_frame (job, &blurred, error))
    return FALSE;

  DkBlurParams params = { gst_depth_frame_find (&sharp, "value")->data, value->data, sharp.grid,
                          self->sigma };
  DK_CALL (blur, job->stream, &self->state, &params);
  return TRUE;
}

static void
stop (GstDepthTransform *base)
{
  dk_blur_clear (&GST_CUDA_GRID_BLUR (base)->state);
}

static void
gst_cuda_grid_blur_class_init (GstCudaGridBlurClass *klass)
{
  gst_depth_element_class_describe (klass, "Grid blur", "Filter/Effect",
                                    "Smooths a voxel grid with a Gaussian", GST_DEPTH_GRID_CAPS,
                                    GST_DEPTH_GRID_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.output_caps = gst_depth_transform_keep_fields;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_grid_blur_init (GstCudaGridBlur *self)
{
}
