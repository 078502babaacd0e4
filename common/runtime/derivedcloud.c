#include "derivedcloud.h"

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
