/* These tests read frames through the public API. */
#include "tests/support/app.h"

#include <dlpack/dlpack.h>

#define DEPTH(n) "depthtestsrc noise=2 num-buffers=" #n " ! video/x-raw(ANY),width=62,height=48 !"
#define VOXELS(n) DEPTH (n) " cudadeproject ! cudavoxelize voxel-size=0.2 !"

static GstDepthView *
view_of (GstBuffer *buffer, const gchar *caps_text, GError **error)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  g_autoptr (GstSample) sample = gst_sample_new (buffer, caps, nullptr, nullptr);

  gst_buffer_unref (buffer);
  return gst_depth_view_new (sample, error);
}

TEST (view, both_forms_and_deep_copies_give_the_same_arrays)
{
  Run *resident = run_for_app (VOXELS (6) OUT, nullptr), *plain = run_alone (VOXELS (6) OUT);
  Run *copied = run_for_app (VOXELS (6) OUT, nullptr);

  for (guint i = 0; i < 6; i++) {
    GstBuffer *file = run_pull (plain, "out");
    const GstDepthFrame *expected = parse_frame (file);
    GstDepthView *views[] = {
      pull_view (resident), view_of (gst_buffer_ref (file), POINTS, nullptr),
      view_of (gst_buffer_copy_deep (run_pull (copied, "out")), POINTS, nullptr)
    };

    for (guint k = 0; k < G_N_ELEMENTS (views); k++) {
      const gchar *const *names = gst_depth_view_get_names (views[k]);
      guint voxels;

      g_assert_cmpint (gst_depth_view_get_device (views[k]), ==,
                       k == 0 && test_on_gpu () ? 0 : GST_DEPTH_HOST);
      g_assert_cmpuint (g_strv_length ((gchar **) names), ==, expected->n_arrays);
      for (; *names; names++)
        assert_array_is (views[k], expected, *names);
      g_assert_true (gst_depth_view_get_counter (views[k], "voxels", &voxels, nullptr));
      g_assert_cmpuint (voxels, ==, rows_of (expected, "position"));
      g_assert_false (gst_depth_view_get_counter (views[k], "media-type", &voxels, nullptr));
      g_assert_cmpstr (gst_depth_view_get_calibration (views[k]), ==, expected->cameras->json);
      g_object_unref (views[k]);
    }
  }
}

TEST (view, a_copy_of_an_array_has_memory_of_its_own)
{
  Run *resident = run_for_app (VOXELS (1) OUT, nullptr), *plain = run_alone (VOXELS (1) OUT);
  const GstDepthFrame *expected = parse_frame (run_pull (plain, "out"));
  g_autoptr (GstDepthView) view = pull_view (resident);

  for (GstDepthAccess access = GST_DEPTH_ACCESS_HOST; access <= GST_DEPTH_ACCESS_DEVICE; access++) {
    g_autoptr (GstDepthView) copy = gst_depth_view_copy_array (view, "position", access, nullptr);
    GstDepthTensor original = map_array (view, "position", access);
    guint voxels;

    g_assert_cmpint (gst_depth_view_get_device (copy), ==, original.device);
    g_assert_true (map_array (copy, "position", access).data != original.data);
    g_assert_true (gst_depth_view_use_on_stream (copy, nullptr, nullptr));
    g_assert_false (gst_depth_view_get_counter (copy, "voxels", &voxels, nullptr));
    assert_array_is (copy, expected, "position");
  }
  g_assert_null (gst_depth_view_copy_array (view, "colour", GST_DEPTH_ACCESS_HOST, nullptr));
}

TEST (view, a_tee_to_the_application_and_to_an_element_keeps_frames_resident)
{
  Run *run = run_for_app (
      VOXELS (1) "tee name=t !" OUT "t. ! cudapointfilter ! fakesink async=false", nullptr);

  g_assert_nonnull (gst_depth_buffer_get_frame (run_pull (run, "out")));
}

TEST (view, pointers_are_the_pipelines_own_and_nothing_is_copied)
{
  Run *run = run_for_app (VOXELS (1) OUT, nullptr);
  GstBuffer *buffer = run_pull (run, "out");

  run_to_end (run);
  DkDeviceCounters before = dk_device_counters ();
  g_autoptr (GstDepthView) view = view_of (gst_buffer_ref (buffer), POINTS, nullptr);
  GstDepthTensor bounded = map_array (view, "position", GST_DEPTH_ACCESS_BOUNDED);
  g_assert_true (gst_depth_view_use_on_stream (view, nullptr, nullptr));
  g_assert_cmpuint (dk_device_counters ().host_waits, ==, before.host_waits);
  GstDepthTensor exact = map_array (view, "position", GST_DEPTH_ACCESS_DEVICE);
  g_assert_cmpuint (dk_device_counters ().copies, ==, before.copies);
  g_assert_cmpuint (dk_device_counters ().allocations, ==, before.allocations);

  gconstpointer written =
      gst_depth_frame_find (gst_depth_buffer_get_frame (buffer), "position")->data;
  g_assert_true (bounded.data == written && exact.data == written);
  g_assert_null (exact.count);
  g_assert_cmpuint (exact.shape[0], <, bounded.shape[0]);
  const GstDepthTensor count = { (gpointer) bounded.count, .shape = { 1 }, .stride = 4 };
  g_assert_cmpuint (*(const guint32 *) fetch_tensor (&count), ==, exact.shape[0]);
}

TEST (view, a_tensor_outlasts_1000_frames_and_the_pipeline)
{
  Run *run = run_for_app (VOXELS (1001) OUT "max-buffers=2", nullptr);
  const GstDepthFrame *expected = run_pull_frame (run_alone (VOXELS (1) OUT), "out");
  GstDepthView *view = pull_view (run);
  DLManagedTensor *held =
      gst_depth_view_to_dlpack (view, "position", GST_DEPTH_ACCESS_DEVICE, nullptr);
  guint later = 0;

  for (g_object_unref (view); (view = pull_view (run)); g_object_unref (view))
    later++;
  g_assert_cmpuint (later, ==, 1000);
  run_set_state (run, GST_STATE_NULL);

  const DLTensor *t = &held->dl_tensor;
  g_assert_cmpint (t->device.device_type, ==, test_on_gpu () ? kDLCUDA : kDLCPU);
  g_assert_true (t->dtype.code == kDLFloat && t->dtype.bits == 32 && t->dtype.lanes == 1);
  g_assert_true (t->ndim == 2 && t->shape[1] == 3 && t->strides[0] == 3 && t->strides[1] == 1);
  g_assert_cmpmem (
      fetch_tensor (&(GstDepthTensor){ t->data, .shape = { t->shape[0] }, .stride = 12 }),
      t->shape[0] * 12, positions_of (expected), rows_of (expected, "position") * 12);
  held->deleter (held);
}

TEST (view, memory_is_not_reused_before_a_slow_stream_has_read_it)
{
  if (!test_needs_gpu ())
    return;

  Run *run = run_for_app (VOXELS (30) OUT "max-buffers=1", nullptr);
  Run *plain = run_alone (VOXELS (11) OUT);
  const GstDepthFrame *expected = nullptr;
  GstDepthTensor copy = device_tensor (GST_DEPTH_DATA_TYPE_FLOAT32, 62 * 48, 3, nullptr);
  GstDepthView *view;
  DkStream slow;

  /* The test uses the eleventh frame, because by then the pipeline reuses its memory and allocates
   * no more. */
  for (guint i = 0; i < 11; i++)
    expected = run_pull_frame (plain, "out");
  for (guint i = 0; i < 10; i++)
    g_object_unref (pull_view (run));

  dk_stream_init (&slow, test_device ());
  view = pull_view (run);
  GstDepthTensor positions = map_array (view, "position", GST_DEPTH_ACCESS_DEVICE);
  g_assert_true (gst_depth_view_use_on_stream (view, slow.handle, nullptr));
  delay_stream (&slow);
  dk_copy (&slow, copy.data, positions.data, positions.shape[0] * positions.stride);
  for (; view; view = pull_view (run))
    g_object_unref (view);
  dk_stream_clear (&slow);
  g_assert_cmpmem (fetch_tensor (&copy), positions.shape[0] * positions.stride,
                   positions_of (expected), rows_of (expected, "position") * 12);
}

TEST (view, video_is_one_array_with_its_stride)
{
  const gchar *source =
      "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xff102030";
  g_autoptr (GstDepthView) rgb =
      pull_view (run_alone (text ("%s ! video/x-raw,format=RGB,width=5,height=2 !" OUT, source)));
  GstDepthTensor image = map_array (rgb, "image", GST_DEPTH_ACCESS_HOST);

  g_assert_true (image.n_dims == 3 && image.shape[0] == 2 && image.shape[1] == 5);
  g_assert_cmpuint (image.stride, ==, 16);
  g_assert_cmpmem ((guint8 *) image.data + 16 + 12, 3, "\x10\x20\x30", 3);

  g_autoptr (GstDepthView) depth = pull_view (run_for_app (DEPTH (1) OUT, nullptr));
  GstBuffer *expected = run_pull (run_alone (DEPTH (1) OUT), "out");
  g_assert_cmpint (gst_depth_view_get_device (depth), ==, test_on_gpu () ? 0 : GST_DEPTH_HOST);
  image = map_array (depth, "image", GST_DEPTH_ACCESS_HOST);
  g_assert_cmpmem (image.data, image.shape[0] * image.stride, buffer_bytes (expected),
                   gst_buffer_get_size (expected));
}

TEST (view, unaligned_arrays_are_copied)
{
  const gfloat points[] = { 1, 2, 3, 4, 5, 6 };
  g_autoptr (GstDepthView) view =
      view_of (make_cloud (2, (TestArray[]){ POSITIONS (points), {} }), POINTS, nullptr);
  GstDepthTensor tensor = map_array (view, "position", GST_DEPTH_ACCESS_DEVICE);

  g_assert_cmpuint ((guintptr) tensor.data % 4, ==, 0);
  g_assert_cmpmem (tensor.data, tensor.shape[0] * tensor.stride, points, sizeof points);
}

TEST (view, what_is_no_frame_is_refused)
{
  const struct {
    const gchar *caps, *cause;
  } cases[] = {
    { POINTS, "not a valid frame" },
    { "audio/x-raw", "neither a frame nor raw video" },
    { "ANY", "fixed caps" },
    { "video/x-raw,format=NV12,width=2,height=2", "NV12 video is not an array" },
    { "video/x-raw,format=GRAY16_LE,width=8,height=8", "100 bytes" },
  };
  g_autoptr (GError) error = nullptr;
  GstDepthTensor tensor;

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (view_of (gst_buffer_new_wrapped (g_malloc0 (100), 100), cases[i].caps, &error),
                    error, cases[i].cause);

  Run *run = run_for_app (VOXELS (2) OUT, nullptr);
  g_autoptr (GstDepthView) view = pull_view (run);
  assert_refused (gst_depth_view_map (view, "colour", GST_DEPTH_ACCESS_HOST, &tensor, &error),
                  error, "no array \"colour\", only position");

  GstBuffer *cut = gst_buffer_copy (run_pull (run, "out"));
  gst_buffer_set_size (cut, 64);
  assert_refused (view_of (cut, POINTS, &error), error, "too short");
}
