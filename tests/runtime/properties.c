/* These tests read properties and write them back, as an editor or a saved preset does. */
#include "tests/support/subjects.h"

static void
write_back (GObject *object)
{
  guint n;
  g_autofree GParamSpec **specs = g_object_class_list_properties (G_OBJECT_GET_CLASS (object), &n);

  for (guint i = 0; i < n; i++) {
    g_auto (GValue) value = G_VALUE_INIT;

    if (!(specs[i]->flags & G_PARAM_WRITABLE) ||
        !(specs[i]->flags & (GST_PARAM_MUTABLE_READY | GST_PARAM_MUTABLE_PLAYING)))
      continue;
    g_object_get_property (object, specs[i]->name, &value);
    g_object_set_property (object, specs[i]->name, &value);
  }
}

TEST (properties, writing_back_what_was_read_changes_nothing)
{
  EACH_SUBJECT (name) {
    Run *usual = run_alone (subject_pipeline (name, 3, FALSE));
    Run *run = run_new_alone (subject_pipeline (name, 3, FALSE));

    write_back (G_OBJECT (run_element (run, "it")));
    for (GList *link = run_element (run, "it")->sinkpads; link; link = link->next)
      write_back (link->data);
    run_set_state (run, GST_STATE_PLAYING);
    for (guint frame = 0; frame < 3; frame++)
      assert_same_bytes (run_pull (run, "out"), run_pull (usual, "out"));
  }
}

TEST (properties, an_optional_one_can_be_unset)
{
  const gchar *const settings[][3] = { { "fx", "77", "nan" },
                                       { "fy", "77", "nan" },
                                       { "cx", "0", "nan" },
                                       { "cy", "0", "nan" },
                                       { "depth-scale", "0.002", "nan" },
                                       { "pose", "1,0,0,5,0,1,0,0,0,0,1,0", "" } };
  const guint16 depth[] = { 1000, 2000, 3000, 4000 };
  const gchar *rig = rig_file ((TestCamera[]){ camera_new (2, 2, 50) }, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (settings); i++) {
    Run *run = run_start (text (IN "! cudadeproject name=d calibration=%s !" OUT, rig));
    const gfloat (*points[3])[3];

    for (guint frame = 0; frame < 3; frame++) {
      if (frame > 0)
        run_set (run, "d", settings[i][0], settings[i][frame]);
      run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 2, 2),
                make_picture (GST_VIDEO_FORMAT_GRAY16_LE, 2, 2, depth, 0), frame);
      points[frame] = positions_of (run_pull_frame (run, "out"));
    }
    g_assert_cmpfloat (fabsf (points[1][0][0] - points[0][0][0]) +
                           fabsf (points[1][0][1] - points[0][0][1]),
                       >, 1e-4);
    g_assert_cmpmem (points[2], 4 * sizeof *points[2], points[0], 4 * sizeof *points[0]);
  }
}

TEST (properties, a_number_is_not_the_default_of_an_optional_one)
{
  g_autoptr (GstElement) element = gst_element_factory_make ("cudamotiondetect", nullptr);
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), "threshold");
  g_auto (GValue) value = G_VALUE_INIT;

  g_object_get_property (G_OBJECT (element), "threshold", &value);
  g_assert_true (isnan (g_value_get_double (&value)) && g_param_value_defaults (spec, &value));
  g_value_set_double (&value, 256);
  g_assert_false (g_param_value_defaults (spec, &value));
  g_assert_true (g_param_value_validate (spec, &value));
}
