/* These tests cover pointcloudenc. */
#include "tests/support/test.h"

TEST (encode, ply_keeps_every_array_and_leaves_out_holes)
{
  const gfloat points[][3] = { { 1, 2, 3 }, { NAN, NAN, NAN }, { 4, 5, 6 } };
  const guint8 colors[][4] = { { 1, 2, 3, 4 }, {}, { 5, 6, 7, 8 } };
  const gint64 ids[][2] = { { -1, 2 }, {}, { 3, 4 } };
  const gchar *header =
      "ply\nformat binary_little_endian 1.0\ncomment gst-depth\nelement vertex 2\n"
      "property float x\nproperty float y\nproperty float z\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar alpha\n"
      "property double my_end_header_0\nproperty double my_end_header_1\nend_header\n";
  const struct __attribute__ ((packed)) {
    gfloat position[3];
    guint8 color[4];
    gdouble id[2];
  } rows[] = { { { 1, 2, 3 }, { 1, 2, 3, 4 }, { -1, 2 } },
               { { 4, 5, 6 }, { 5, 6, 7, 8 }, { 3, 4 } } };
  Run *run = run_start (IN "! pointcloudenc format=ply !" OUT);

  run_push (run, "in", POINTS,
            make_cloud (3, (TestArray[]){ { "color", "U8", 1, 4, colors },
                                          POSITIONS (points),
                                          { "my\\nend_header", "I64", 8, 2, ids },
                                          {} }),
            0);
  GstBuffer *file = run_pull (run, "out");
  g_assert_cmpmem (buffer_bytes (file), strlen (header), header, strlen (header));
  g_assert_cmpmem (buffer_bytes (file) + strlen (header),
                   gst_buffer_get_size (file) - strlen (header), rows, sizeof rows);
}

TEST (encode, a_record_has_zeros_in_its_gaps_and_every_digit_of_a_long_integer)
{
  const gfloat points[][3] = { { 1, 2, 3 } };
  const guint64 times[] = { 1644917496994642501, (guint64) 1 << 63 };
  const struct {
    gfloat position[3];
    guint32 gap;
    guint64 time;
  } record = { { 1, 2, 3 }, 0, times[0] };
  Run *run = run_start (IN "! pointcloudenc format=bin layout=x,y,z,t:i64@16 !" OUT);

  run_push (run, "in", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (points), { "t", "U64", 8, 0, times }, {} }),
            0);
  GstBuffer *file = run_pull (run, "out");
  g_assert_cmpmem (buffer_bytes (file), gst_buffer_get_size (file), &record, sizeof record);

  run_push (
      run, "in", POINTS,
      make_cloud (1, (TestArray[]){ POSITIONS (points), { "t", "U64", 8, 0, times + 1 }, {} }), 1);
  run_expect_error (run, "can't hold");
}

TEST (encode, a_second_cloud_for_one_ply_file_is_an_error)
{
  const gchar *clouds =
      "depthtestsrc num-buffers=3 ! video/x-raw(ANY),width=32 ! cudadeproject ! pointcloudenc";

  run_expect_error (
      run_alone (text ("%s ! queue ! filesink location=%s", clouds, temp_path ("all.ply"))),
      "use multifilesink");
  run_to_end (run_alone (text ("%s ! multifilesink location=%s", clouds, temp_path ("%d.ply"))));
  g_assert_true (g_file_test (temp_path ("2.ply"), G_FILE_TEST_EXISTS));
}

static void
push_peaks (Run *run, guint n, guint index)
{
  const gfloat points[][3] = { { 0.1f, -2, 3e-9f }, { NAN, 0, 0 }, { 16777216, 0.333333343f, 6 } },
               values[] = { 0.5f, 0, INFINITY };
  const guint64 times[] = { G_MAXUINT64, 0, 7 };

  run_push (run, "in", POINTS,
            make_cloud (n, (TestArray[]){ POSITIONS (points),
                                          { "=a,\\\"b", "F32", 4, 0, values },
                                          { "time", "U64", 8, 0, times },
                                          {} }),
            index);
}

static const gchar *
pull_text (Run *run)
{
  GstBuffer *buffer = run_pull (run, "out");

  return gst_buffer_get_size (buffer)
             ? text ("%.*s", (gint) gst_buffer_get_size (buffer), buffer_bytes (buffer))
             : "";
}

TEST (encode, csv_has_one_header_and_a_row_for_each_point)
{
  Run *run = run_start (IN "! pointcloudenc format=csv !" OUT);

  push_peaks (run, 0, 0);
  g_assert_cmpstr (pull_text (run), ==, "time,x,y,z,_a__b,point_time\n");
  push_peaks (run, 3, 45);
  g_assert_cmpstr (
      pull_text (run), ==,
      "1.500000000,0.1,-2,3e-09,0.5,18446744073709551615\n1.500000000,16777216,0.333333343,6,,7\n");
  push_peaks (run, 0, 46);
  g_assert_cmpstr (pull_text (run), ==, "");

  run_push (run, "in", POINTS, make_cloud (0, (TestArray[]){ POSITIONS (""), {} }), 47);
  run_expect_error (run, "the columns have changed");
}

TEST (encode, jsonl_has_a_line_for_each_point)
{
  Run *run = run_start (IN "! pointcloudenc format=jsonl !" OUT);

  push_peaks (run, 3, 3);
  g_assert_cmpstr (pull_text (run), ==,
                   "{\"time\":0.100000000,\"x\":0.1,\"y\":-2,\"z\":3e-09,\"_a__b\":0.5,\"point_"
                   "time\":18446744073709551615}\n"
                   "{\"time\":0.100000000,\"x\":16777216,\"y\":0.333333343,\"z\":6,\"_a__b\":null,"
                   "\"point_time\":7}\n");
}

/* Returns a float that is hard to print. Kind 0 has any magnitude, kind 1 is a short binary
 * fraction, which may be whole or a rounding tie, and kind 2 is next to a power of ten. */
static gfloat
awkward_float (GRand *random, guint kind)
{
  gdouble power = pow (10, g_rand_int_range (random, -6, 9)),
          sign = g_rand_boolean (random) ? 1 : -1;

  return (gfloat) (sign * (kind == 0   ? g_rand_double (random) * power
                           : kind == 1 ? ldexp (g_rand_int_range (random, 0, 1 << 14),
                                                -g_rand_int_range (random, 0, 16))
                                       : power * (1 + g_rand_int_range (random, -9, 9) * 0x1p-24)));
}

TEST (encode, floats_are_written_as_printf_does_and_read_back_exactly)
{
  const guint n = 30000;
  GRand *random = test_random (1);
  gfloat *values = scratch_array (gfloat, 3 * n);
  g_autoptr (GString) expected = g_string_new (nullptr);

  for (guint i = 0; i < 3 * n; i++) {
    gchar digits[G_ASCII_DTOSTR_BUF_SIZE];

    values[i] = awkward_float (random, i % 3);
    g_ascii_formatd (digits, sizeof digits, "%.7g", values[i]);
    if ((gfloat) g_ascii_strtod (digits, nullptr) != values[i])
      g_ascii_formatd (digits, sizeof digits, "%.9g", values[i]);
    g_string_append_printf (expected, "%s%c", digits, i % 3 < 2 ? ' ' : '\n');
  }
  Run *writer = run_start (IN "! pointcloudenc format=ply encoding=ascii !" OUT);
  run_push (writer, "in", POINTS, make_cloud (n, (TestArray[]){ POSITIONS (values), {} }), 0);
  const gchar *file = pull_text (writer), *path = temp_path ("floats.ply");
  g_assert_true (g_str_has_suffix (file, expected->str));

  g_assert_true (g_file_set_contents (path, file, -1, nullptr));
  const GstDepthFrame *read =
      run_pull_frame (run_start (text ("filesrc location=%s ! pointclouddec !" OUT, path)), "out");
  g_assert_cmpmem (positions_of (read), rows_of (read, "position") * sizeof (gfloat[3]), values,
                   n * sizeof (gfloat[3]));
}

TEST (encode, a_table_can_be_read_while_it_is_written)
{
  const gchar *path = temp_path ("found.csv");
  Run *run = run_alone (
      text (IN "! pointcloudenc format=csv post-messages=true ! filesink location=%s", path));

  push_peaks (run, 1, 0);
  /* The encoder posts its message after it has pushed the row to the sink. */
  run_wait_for (run, GST_MESSAGE_ELEMENT, GST_CLOCK_TIME_NONE);
  g_assert_cmpuint (
      gst_buffer_get_size (read_file (path)), ==,
      strlen ("time,x,y,z,_a__b,point_time\n0.000000000,0.1,-2,3e-09,0.5,18446744073709551615\n"));
}

#define ONE_CLOUD "depthtestsrc num-buffers=1 ! video/x-raw(ANY),width=32 ! cudadeproject ! "

/* Runs the encoder with @rest after it, in which each @ stands for the test's folder. */
static Run *
start_encoding (const gchar *rest)
{
  g_autoptr (GString) description = g_string_new (rest);

  g_string_replace (description, "@", temp_path ("_"), 0);
  return run_alone (text (ONE_CLOUD "pointcloudenc %s", description->str));
}

static void
assert_file_begins (const gchar *name, const gchar *start)
{
  GstBuffer *file = read_file (temp_path (text ("_%s", name)));

  g_assert_cmpmem (buffer_bytes (file), MIN (strlen (start), gst_buffer_get_size (file)), start,
                   strlen (start));
}

TEST (encode, the_extension_or_the_caps_decide_the_format)
{
  const gchar *const cases[][3] = {
    { "! filesink location=@a.pcd", "a.pcd", "# .PCD" },
    { "! filesink location=@a.ply", "a.ply", "ply\n" },
    { "! queue ! identity ! filesink location=@b.PCD", "b.PCD", "# .PCD" },
    { "! multifilesink location=@%03d.Csv", "000.Csv", "time,x" },
    { "! tee name=t ! queue ! fakesink t. ! queue ! filesink location=@a.jsonl", "a.jsonl", "{" },
    { "! ( queue ! ( filesink location=@c.pcd ) )", "c.pcd", "# .PCD" },
    { "! application/x-pcd ! filesink location=@caps", "caps", "# .PCD" },
    { "! filesink location=@plain", "plain", "ply\n" },
    { "! multifilesink location=@cloud.%d", "cloud.0", "ply\n" },
    { "encoding=compressed ! filesink location=@lzf", "lzf", "# .PCD" },
    { "format=csv ! filesink location=@a.txt", "a.txt", "time,x" },
    { "! pointclouddec ! pointcloudenc ! filesink location=@b.csv", "b.csv", "time,x" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstMessage *first = run_wait_for (start_encoding (cases[i][0]),
                                      GST_MESSAGE_WARNING | GST_MESSAGE_EOS, GST_CLOCK_TIME_NONE);

    g_assert_cmpint (GST_MESSAGE_TYPE (first), ==, GST_MESSAGE_EOS);
    assert_file_begins (cases[i][1], cases[i][2]);
  }
  run_to_end (start_encoding ("layout=xyz ! filesink location=@a.bin"));
  g_assert_cmpuint (gst_buffer_get_size (read_file (temp_path ("_a.bin"))), ==, 32 * 24 * 12);
}

TEST (encode, a_pcd_bin_file_has_the_layout_of_nuscenes)
{
  const gfloat record[] = { 1, 2, 3, 4, 5 };
  Run *run =
      run_alone (text (IN "! pointcloudenc ! filesink location=%s", temp_path ("a.pcd.bin")));

  run_push (run, "in", POINTS,
            make_cloud (1, (TestArray[]){ POSITIONS (record),
                                          { "intensity", "F32", 4, 0, record + 3 },
                                          { "ring", "F32", 4, 0, record + 4 },
                                          {} }),
            0);
  run_end (run, "in");
  run_to_end (run);
  GstBuffer *file = read_file (temp_path ("a.pcd.bin"));
  g_assert_cmpmem (buffer_bytes (file), gst_buffer_get_size (file), record, sizeof record);
}

TEST (encode, a_name_that_misleads_gets_a_message)
{
  const gchar *const doubtful[][3] = {
    { "format=ply ! filesink location=@a.pcd", "a.pcd", "ply\n" },
    { "! text/csv ! filesink location=@a.ply", "a.ply", "time,x" },
    { "! filesink location=@a.part", "a.part", "ply\n" },
  };

  run_expect_error (start_encoding ("! filesink location=@a.LAS"), ".las files can't be written");
  run_expect_error (start_encoding ("! multifilesink location=@%d.xyz"), ".xyz files can't be");
  run_expect_error (start_encoding ("! tee name=t ! queue ! filesink location=@b.ply t. ! queue ! "
                                    "filesink location=@b.pcd"),
                    "a pointcloudenc of its own");
  run_expect_error (start_encoding ("encoding=compressed ! filesink location=@c.ply"),
                    "only for format=pcd");
  for (gsize i = 0; i < G_N_ELEMENTS (doubtful); i++) {
    Run *run = start_encoding (doubtful[i][0]);
    g_autoptr (GError) warning = nullptr;

    gst_message_parse_warning (run_wait_for (run, GST_MESSAGE_WARNING, GST_CLOCK_TIME_NONE),
                               &warning, nullptr);
    assert_contains (warning->message, "despite its extension");
    run_to_end (run);
    assert_file_begins (doubtful[i][1], doubtful[i][2]);
  }
}

static Run *
encode_time (const gchar *properties, const gchar *dtype, gconstpointer time)
{
  Run *run = run_start (text (IN "! pointcloudenc %s !" OUT, properties));

  run_push (
      run, "in", POINTS,
      make_cloud (
          1, (TestArray[]){ POSITIONS (((gfloat[]){ 1, 2, 3 })), { "t", dtype, 8, 0, time }, {} }),
      0);
  return run;
}

TEST (encode, a_time_in_nanoseconds_is_kept_or_refused)
{
  const gchar *const keepers[] = { "format=csv", "format=jsonl", "format=pcd encoding=ascii" },
                     *const refusers[] = { "format=ply", "format=ply encoding=ascii",
                                           "layout=x,y,z,t:f64", "layout=x,y,z,t" };
  const gint64 time = 1644917496994642501, before = -time;

  for (gsize i = 0; i < G_N_ELEMENTS (keepers); i++)
    assert_contains (pull_text (encode_time (keepers[i], "U64", &time)), "1644917496994642501");
  for (gsize i = 0; i < G_N_ELEMENTS (refusers); i++) {
    run_expect_error (encode_time (refusers[i], "U64", &time), "can't hold");
    run_expect_error (encode_time (refusers[i], "I64", &before), "can't hold");
  }
  run_expect_error (encode_time ("layout=x,y,z,t", "F64", &(gdouble){ 1644917496.99 }),
                    "can't hold");
  run_skip (encode_time ("layout=x,y,z,t", "F64", &(gdouble){ 0.1 }), "out", 1);
}
