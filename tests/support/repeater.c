#include "repeater.h"
#include "common/base/transform.h"

G_DECLARE_FINAL_TYPE (TestRepeater, test_repeater, TEST, REPEATER, GstDepthTransform)

struct _TestRepeater {
  GstDepthTransform parent;
  gint copies;
  GstDepthOutputPort *extra;
  gint n_clouds, n_resets;
};

G_DEFINE_TYPE (TestRepeater, test_repeater, GST_TYPE_DEPTH_TRANSFORM)

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (INT, TestRepeater, copies, "copies", "Outputs for each input", 0, 99, 1),
  {},
};

static gboolean
process (GstDepthTransform *base, GstDepthJob *job, GstBuffer *input, GError **error)
{
  TestRepeater *self = TEST_REPEATER (base);
  g_auto (GstDepthFrame) cloud;

  self->n_clouds++;
  if (!gst_depth_job_read_frame (job, &base->port, input, &cloud, error))
    return FALSE;
  for (gint i = 0; i < self->copies; i++) {
    gst_depth_job_set_times (job, GST_BUFFER_PTS (input) + i * GST_MSECOND, GST_MSECOND);
    if (!gst_depth_job_copy_frame (job, &cloud, error) || !gst_depth_job_push (job, error))
      return FALSE;
  }
  if (!gst_pad_is_linked (self->extra->pad))
    return TRUE;

  g_autoptr (GstCaps) offer = gst_pad_get_pad_template_caps (self->extra->pad);
  if (gst_depth_output_port_check_reconfigure (self->extra))
    g_assert_cmpint (gst_depth_side_pad_negotiate (self->extra, offer), ==, GST_FLOW_OK);
  gst_depth_job_set_port (job, self->extra);
  return gst_depth_job_copy_frame (job, &cloud, error);
}

static gboolean
drain (GstDepthTransform *base, GstDepthJob *job, GError **error)
{
  TestRepeater *self = TEST_REPEATER (base);
  gfloat point[3] = { (gfloat) self->n_clouds, (gfloat) self->n_resets };
  g_auto (GstDepthFrame) cloud;

  gst_depth_frame_init (&cloud, GST_DEPTH_POINTS, nullptr);
  GstDepthArray *position =
      gst_depth_frame_add (&cloud, "position", DK_F32, 1, 3, GST_DEPTH_UNCOUNTED);
  if (!gst_depth_job_write_frame_from_host (job, &cloud, error))
    return FALSE;
  memcpy (position->data, point, sizeof point);
  return TRUE;
}

static void
reset (GstDepthTransform *base)
{
  TEST_REPEATER (base)->n_clouds = 0;
  TEST_REPEATER (base)->n_resets++;
}

static void
test_repeater_class_init (TestRepeaterClass *klass)
{
  gst_depth_element_class_describe (klass, "Repeater", "Filter", "Repeats clouds, for tests",
                                    GST_DEPTH_POINTS_CAPS, GST_DEPTH_POINTS_CAPS);
  gst_depth_element_class_add_output (klass, "extra", GST_DEPTH_POINTS_CAPS);
  gst_depth_properties_install (klass, properties, 0);
  klass->parent_class.process = process;
  klass->parent_class.drain = drain;
  klass->parent_class.reset = reset;
}

static void
test_repeater_init (TestRepeater *self)
{
  self->extra = gst_depth_driver_add_output (&self->parent.driver, "extra", "extra");
}

void
repeater_register (void)
{
  g_assert_true (
      gst_element_register (nullptr, "testrepeater", GST_RANK_NONE, test_repeater_get_type ()));
}
