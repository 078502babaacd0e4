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
