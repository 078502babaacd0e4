#include "app.h"

Run *
run_for_app (const gchar *description, GstDepthPool *pool)
{
  Run *run = run_new (description);

  /* The run goes without its twin, which would need a pool of its own. */
  gst_clear_object (&run->twin);
  if (pool)
    g_assert_true (gst_depth_pool_attach (pool, run_element (run, "out"), nullptr));
  else
    gst_depth_accept_resident (run_element (run, "out"));
  run_set_state (run, GST_STATE_PLAYING);
  return run;
}

GstDepthView *
pull_view (Run *run)
{
  g_autoptr (GstSample) sample = run_pull_sample (run, "out");
  g_autoptr (GError) error = nullptr;

  GstDepthView *view = sample ? gst_depth_view_new (sample, &error) : nullptr;
  g_assert_no_error (error);
  return view;
}

GstDepthTensor
map_array (GstDepthView *view, const gchar *name, GstDepthAccess access)
{
  g_autoptr (GError) error = nullptr;
  GstDepthTensor tensor;

  gst_depth_view_map (view, name, access, &tensor, &error);
  g_assert_no_error (error);
  return tensor;
}

void
assert_array_is (GstDepthView *view, const GstDepthFrame *expected, const gchar *name)
{
  const GstDepthArray *array = gst_depth_frame_find (expected, name);
  GstDepthTensor tensor = map_array (view, name, GST_DEPTH_ACCESS_HOST);

  /* Two empty arrays would prove nothing. */
  g_assert_cmpuint (gst_depth_array_bytes (array), >, 0);
  g_assert_cmpint (tensor.device, ==, GST_DEPTH_HOST);
  g_assert_cmpint (tensor.type, ==, array->type);
  g_assert_cmpmem (tensor.shape, tensor.n_dims * sizeof (guint), array->shape,
                   array->n_dims * sizeof (guint));
  g_assert_cmpmem (tensor.data, tensor.shape[0] * tensor.stride, array->data,
                   gst_depth_array_bytes (array));
}

DkDevice *
test_device (void)
{
  return keep (test_on_gpu () ? dk_device_cuda (0, nullptr) : dk_device_cpu (),
               (GDestroyNotify) dk_device_unref);
}

static void
free_scratch (gpointer scratch)
{
  dk_scratch_clear (scratch);
  g_free (scratch);
}

GstDepthTensor
device_tensor (GstDepthDataType type, guint rows, guint width, gconstpointer bytes)
{
  gsize stride = (gsize) MAX (width, 1) * dk_type_size ((DkType) type);
  DkStream stream;

  dk_stream_init (&stream, test_device ());
  gpointer data =
      dk_scratch_zeroed (&stream, keep (g_new0 (DkScratch, 1), free_scratch), rows * stride);
  if (bytes)
    dk_copy (&stream, data, bytes, rows * stride);
  g_assert_true (dk_stream_sync (&stream));
  dk_stream_clear (&stream);
  return (GstDepthTensor){
    data, test_on_gpu () ? 0 : GST_DEPTH_HOST, type, width ? 2 : 1, { rows, width }, stride
  };
}

gconstpointer
fetch_tensor (const GstDepthTensor *tensor)
{
  guint8 *bytes = scratch_array (guint8, tensor->shape[0] * tensor->stride);
  DkStream stream;

  dk_stream_init (&stream, test_device ());
  dk_copy (&stream, bytes, tensor->data, tensor->shape[0] * tensor->stride);
  g_assert_true (dk_stream_sync (&stream));
  dk_stream_clear (&stream);
  return bytes;
}

static void
count_one (gpointer counter)
{
  g_atomic_int_inc ((gint *) counter);
}

GstDepthLoan *
lend (const gchar *name, const GstDepthTensor *tensor, gint *given_back)
{
  GstDepthLoan *loan = gst_depth_loan_new ();
  g_autoptr (GError) error = nullptr;

  gst_depth_loan_add (loan, name, tensor, given_back, given_back ? count_one : nullptr, &error);
  g_assert_no_error (error);
  return loan;
}

void
delay_stream (DkStream *stream)
{
  const gsize size = 256 << 20;

  if (stream->is_cuda) {
    gpointer ballast = device_tensor (GST_DEPTH_DATA_TYPE_UINT8, size, 0, nullptr).data;

    for (guint i = 0; i < 500; i++)
      dk_fill (stream, ballast, 0, size);
  }
}
