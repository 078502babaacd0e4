/* pointcloudenc. */
#include "tests/support/test.h"

TEST (encode, ply_keeps_every_array_and_leaves_out_holes)
{
  const gfloat points[][3] = { { 1, 2, 3 }, { NAN, NAN, NAN }, { 4, 5, 6 } };
  const guint8 colors[][4] = { { 1, 2, 3, 4 }, { 0 }, { 5, 6, 7, 8 } };
  const gint64 ids[][2] = { { -1, 2 }, { 0 }, { 3, 4 } };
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
                                          { 0 } }),
            0);
  GstBuffer *file = run_pull (run, "out");
  g_assert_cmpmem (buffer_bytes (file), strlen (header), header, strlen (header));
  g_assert_cmpmem (buffer_bytes (file) + strlen (header),
                   gst_buffer_get_size (file) - strlen (header), rows, sizeof rows);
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
