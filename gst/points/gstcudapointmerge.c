/**
 * SECTION:element-cudapointmerge
 *
 * Joins the clouds of several sensors, matched by time, into one.
 *
 * |[
 * gst-launch-1.0 cudapointmerge name=m ! cudavoxelize voxel-size=0.02 ! pointcloudenc ! \
 *     filesink location=room.ply \
 *     depthtestsrc num-buffers=1 camera=0 ! cudadeproject ! m.sink_0 \
 *     depthtestsrc num-buffers=1 camera=2 ! cudadeproject ! m.sink_1
 * ]|
 */
#include "common/base/aggregator.h"
#include "common/frame/cloud.h"
#include "gst/elements.h"
#include "kernels/core/element.h"

G_DECLARE_FINAL_TYPE (GstCudaPointMerge, gst_cuda_point_merge, GST, CUDA_POINT_MERGE,
                      GstDepthAggregator)

struct _GstCudaPointMerge {
  GstDepthAggregator parent;
  /* This lists every array that any input has had, so that the output keeps the same arrays when a
   * sensor is lost. */
  GstDepthFrame shape;
  GstDepthRig *cameras;
  GArray *inputs; /* of GstDepthFrame */
  DkScratch ends;
};

G_DEFINE_TYPE (GstCudaPointMerge, gst_cuda_point_merge, GST_TYPE_DEPTH_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (cudapointmerge, "cudapointmerge", GST_RANK_NONE,
                             gst_cuda_point_merge_get_type ())

#define EACH_INPUT(in, self)                                       \
  for (GstDepthFrame *in = (GstDepthFrame *) (self)->inputs->data, \
                     *in##_end = (in) + (self)->inputs->len;       \
       (in) < in##_end; (in)++)

static gboolean
fits_float (DkType type)
{
  return type == DK_F32 || dk_type_size (type) < 4;
}

static gboolean
note_arrays (GstDepthFrame *shape, const GstDepthFrame *in, GError **error)
{
  static const gchar *const meanings[] = {
    [GST_DEPTH_INDEXES_NOTHING] = "numbers that aren't I32 or I64",
    [GST_DEPTH_INDEXES_OWN_CLOUD] = "rows of the cloud itself",
    [GST_DEPTH_INDEXES_REFERENCE] = "rows of cudanearest's reference",
  };

  for (const GstDepthArray *array = in->arrays; array < in->arrays + in->n_arrays; array++) {
    GstDepthArray *known = (GstDepthArray *) gst_depth_frame_find (shape, array->name);

    if (!known)
      gst_depth_frame_add_like (shape, array, 0, GST_DEPTH_UNCOUNTED);
    else if (gst_depth_array_width (known) != gst_depth_array_width (array))
      return gst_depth_fail_input (
          error, "\"%s\" has %zu values for each point, but in the merged cloud %zu", array->name,
          gst_depth_array_width (array), gst_depth_array_width (known));
    else if (known == &shape->arrays[1] && array->type != DK_U16)
      return gst_depth_fail_input (error, "\"viewpoint\" must be U16");
    else if (gst_depth_array_indexes (known) != gst_depth_array_indexes (array))
      return gst_depth_fail_input (
          error,
          "\"neighbors\" holds %s, but in the merged cloud %s: find the neighbours after merging",
          meanings[gst_depth_array_indexes (array)], meanings[gst_depth_array_indexes (known)]);
    else if (known->type != array->type &&
             gst_depth_array_indexes (known) != GST_DEPTH_INDEXES_NOTHING)
      known->type = DK_I64;
    else if (known->type != array->type)
      known->type = fits_float (known->type) && fits_float (array->type) ? DK_F32 : DK_F64;
  }
  return gst_depth_frame_validate (shape, error);
}

/* This works on a copy, so that a frame that is refused leaves the shape unchanged. */
static gboolean
admit (GstDepthAggregator *base, GstDepthAggregatorPad *pad, const GstDepthFrame *frame,
       GError **error)
{
  GstDepthFrame shape = GST_CUDA_POINT_MERGE (base)->shape;

  if (!note_arrays (&shape, frame, error))
    return FALSE;
  GST_CUDA_POINT_MERGE (base)->shape = shape;
  return TRUE;
}

static gboolean
read_inputs (GstCudaPointMerge *self, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
             GError **error)
{
  for (guint i = 0; i < n_pads; i++) {
    if (!pads[i]->buffer)
      continue;
    g_array_set_size (self->inputs, self->inputs->len + 1);
    GstDepthFrame *in = &g_array_index (self->inputs, GstDepthFrame, self->inputs->len - 1);
    if (!gst_depth_aggregator_pad_read_frame (pads[i], job, in, error) ||
        !note_arrays (&self->shape, in, error))
      return gst_depth_fail_in (error, "%s: ", GST_PAD_NAME (pads[i]));
  }
  return TRUE;
}

static gboolean
plan_output (GstCudaPointMerge *self, GstDepthFrame *out, GError **error)
{
  g_autoptr (GArray) cameras = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));
  guint64 n_rows = 0;

  EACH_INPUT (in, self) {
    gst_depth_cloud_list_viewpoints (in, cameras);
    n_rows += gst_depth_cloud_rows (in).bound;
  }
  if (n_rows > DK_MAX_ROWS || cameras->len > GST_DEPTH_MAX_CAMERAS)
    return gst_depth_fail_input (error,
                                 "a merged cloud can have at most %u points and %d viewpoints",
                                 DK_MAX_ROWS, GST_DEPTH_MAX_CAMERAS);
  gst_depth_rig_update (&self->cameras, (const GstDepthCamera *) cameras->data, cameras->len);

  /* An integer has no NaN with which to mark the rows of an input that has no intensity. */
  GstDepthArray *intensity = (GstDepthArray *) gst_depth_frame_find (&self->shape, "intensity");
  EACH_INPUT (in, self)
    if (intensity && !dk_type_is_float (intensity->type) && !gst_depth_frame_find (in, "intensity"))
      intensity->type = fits_float (intensity->type) ? DK_F32 : DK_F64;

  gst_depth_frame_init (out, GST_DEPTH_POINTS, self->cameras);
  gint counter =
      self->inputs->len ? gst_depth_frame_add_counter (out, "points") : GST_DEPTH_UNCOUNTED;
  for (guint i = 0; i < self->shape.n_arrays; i++)
    gst_depth_frame_add_like (out, &self->shape.arrays[i], n_rows, counter);
  /* The output takes the first non-zero origin among the inputs that aren't empty. */
  EACH_INPUT (in, self)
    if (!gst_depth_frame_has_origin (out) && gst_depth_cloud_rows (in).bound > 0)
      memcpy (out->origin, in->origin, sizeof out->origin);
  return TRUE;
}

/* Returns what the rows of an input that lacks @array get. */
static gdouble
fill_of (const GstDepthFrame *out, const GstDepthArray *array)
{
  /* Zeros in these would count towards a voxel's mean. */
  static const gchar *const averaged[] = { "normal", "intensity", nullptr };

  if (gst_depth_array_indexes (array) != GST_DEPTH_INDEXES_NOTHING)
    return -1;
  if (gst_depth_array_holds_distances (array, gst_depth_frame_find (out, "neighbors")))
    return INFINITY;
  return g_strv_contains (averaged, array->name) && dk_type_is_float (array->type) ? NAN : 0;
}

static void
append_inputs (GstCudaPointMerge *self, GstDepthJob *job, const GstDepthFrame *out)
{
  DkAppend append = { dk_scratch (job->stream, &self->ends,
                                  GST_DEPTH_MAX_CAMERAS * sizeof (guint32)) };
  DkRowCopy copy = { .counters = job->counters, .n_columns = out->n_arrays };

  EACH_INPUT (in, self) {
    for (guint i = 0; i < out->n_arrays; i++) {
      const GstDepthArray *to = &out->arrays[i], *from = gst_depth_frame_find (in, to->name);

      copy.columns[i] =
          (DkColumn){ from ? from->data : nullptr, to->data, to->type, gst_depth_array_width (to) };
      append.fills[i] = fill_of (out, to);
      if (gst_depth_array_indexes (to) == GST_DEPTH_INDEXES_OWN_CLOUD)
        append.neighbors_column = i;
      append.in_types[i] = from ? from->type : to->type;
    }
    copy.rows = gst_depth_cloud_rows (in);
    append.shift = gst_depth_cloud_shift (in->origin, out->origin);
    append.n_viewpoints = gst_depth_cloud_n_viewpoints (in);
    DK_CALL (copy_rows, job->stream, &copy, &append);
    append.index++;
    append.first_viewpoint += append.n_viewpoints;
  }
}

static gboolean
process (GstDepthAggregator *base, GstDepthJob *job, GstDepthAggregatorPad **pads, guint n_pads,
         GError **error)
{
  GstCudaPointMerge *self = GST_CUDA_POINT_MERGE (base);
  g_auto (GstDepthFrame) out;

  gst_depth_frame_init (&out, GST_DEPTH_POINTS, nullptr);
  gboolean ok = read_inputs (self, job, pads, n_pads, error) && plan_output (self, &out, error) &&
                gst_depth_job_write_frame (job, &out, error);
  if (ok)
    append_inputs (self, job, &out);
  g_array_set_size (self->inputs, 0);
  return ok;
}

static gboolean
configure (GstDepthAggregator *base, GstDepthAggregatorPad **pads, guint n_pads, GError **error)
{
  GstCudaPointMerge *self = GST_CUDA_POINT_MERGE (base);

  if (!self->inputs) {
    gst_depth_frame_add (&self->shape, "position", DK_F32, 0, 3, GST_DEPTH_UNCOUNTED);
    gst_depth_frame_add (&self->shape, "viewpoint", DK_U16, 0, 0, GST_DEPTH_UNCOUNTED);
    self->inputs = g_array_new (FALSE, FALSE, sizeof (GstDepthFrame));
    g_array_set_clear_func (self->inputs, (GDestroyNotify) gst_depth_frame_clear);
  }
  return TRUE;
}

static void
stop (GstDepthAggregator *base)
{
  GstCudaPointMerge *self = GST_CUDA_POINT_MERGE (base);

  self->shape.n_arrays = 0;
  g_clear_pointer (&self->cameras, gst_depth_rig_unref);
  g_clear_pointer (&self->inputs, g_array_unref);
  dk_scratch_clear (&self->ends);
}

static void
gst_cuda_point_merge_class_init (GstCudaPointMergeClass *klass)
{
  gst_depth_element_class_describe (klass, "Point cloud merger", "Filter/Editor",
                                    "Joins the clouds of several sensors, matched by time", nullptr,
                                    nullptr);
  gst_depth_element_class_add_pad (klass, "sink_%u", GST_DEPTH_POINTS_CAPS,
                                   GST_TYPE_DEPTH_AGGREGATOR_PAD);
  gst_depth_element_class_add_pad (klass, "src", GST_DEPTH_POINTS_CAPS, GST_TYPE_AGGREGATOR_PAD);
  gst_depth_aggregator_class_validate_frames (&klass->parent_class, admit);
  klass->parent_class.configure = configure;
  klass->parent_class.process = process;
  klass->parent_class.stop = stop;
}

static void
gst_cuda_point_merge_init (GstCudaPointMerge *self)
{
}
