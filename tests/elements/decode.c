/* These tests cover pointclouddec, and round trips through pointcloudenc. */
#include "tests/support/test.h"

#define BYTES "appsrc name=in max-bytes=0 "
#define ANY "application/octet-stream"

static const gchar *
write_bytes (const gchar *name, gconstpointer bytes, gsize size)
{
  g_assert_true (g_file_set_contents (temp_path (name), bytes, (gssize) size, nullptr));
  return temp_path (name);
}

static guint8 *
random_bytes (gsize size)
{
  GRand *random = test_random (size);
  guint8 *bytes = scratch_array (guint8, size);

  for (gsize i = 0; i < size; i++)
    bytes[i] = g_rand_int (random);
  return bytes;
}

static void
assert_field (const GstDepthFrame *cloud, const gchar *name, DkType type, guint width,
              const guint8 *records, gsize record_bytes, gsize offset)
{
  const guint8 *rows = array_of (cloud, name, type, width);
  gsize size = (gsize) width * dk_type_size (type);

  for (gsize i = 0; i < rows_of (cloud, name); i++)
    g_assert_cmpmem (rows + i * size, size, records + i * record_bytes + offset, size);
}

TEST (decode, named_layouts_have_their_fields_and_are_written_back)
{
  static const struct {
    const gchar *layout;
    guint bytes;
    struct {
      const gchar *name;
      DkType type;
      guint offset;
    } fields[8];
  } cases[] = {
    { "xyz", 12 },
    { "xyzi", 16, { { "intensity", DK_F32, 12 } } },
    { "KITTI", 16, { { "intensity", DK_F32, 12 } } },
    { "nuscenes", 20, { { "intensity", DK_F32, 12 }, { "ring", DK_F32, 16 } } },
    { "xyzirc",
      16,
      { { "intensity", DK_U8, 12 }, { "return_type", DK_U8, 13 }, { "channel", DK_U16, 14 } } },
    { "xyzircaedt",
      32,
      { { "intensity", DK_U8, 12 },
        { "return_type", DK_U8, 13 },
        { "channel", DK_U16, 14 },
        { "azimuth", DK_F32, 16 },
        { "elevation", DK_F32, 20 },
        { "distance", DK_F32, 24 },
        { "time", DK_U32, 28 } } },
    { "xyziradrt",
      35,
      { { "intensity", DK_F32, 12 },
        { "ring", DK_U16, 16 },
        { "azimuth", DK_F32, 18 },
        { "distance", DK_F32, 22 },
        { "return_type", DK_U8, 26 },
        { "time", DK_F64, 27 } } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    gsize size = (gsize) 301 * cases[i].bytes, n_fields = 0;
    const guint8 *records = random_bytes (size);
    const gchar *head = text ("filesrc location=%s ! pointclouddec layout=%s",
                              write_bytes ("sweep", records, size), cases[i].layout);
    const GstDepthFrame *cloud = run_pull_frame (run_start (text ("%s !" OUT, head)), "out");

    g_assert_cmpuint (rows_of (cloud, "position"), ==, 301);
    assert_field (cloud, "position", DK_F32, 3, records, cases[i].bytes, 0);
    for (; cases[i].fields[n_fields].name; n_fields++)
      assert_field (cloud, cases[i].fields[n_fields].name, cases[i].fields[n_fields].type, 1,
                    records, cases[i].bytes, cases[i].fields[n_fields].offset);
    g_assert_cmpuint (cloud->n_arrays, ==, n_fields + 1);

    GstBuffer *written = run_pull (
        run_start (text ("%s ! pointcloudenc format=bin layout=%s !" OUT, head, cases[i].layout)),
        "out");
    g_assert_cmpmem (buffer_bytes (written), gst_buffer_get_size (written), records, size);
  }
}

TEST (decode, a_field_list_has_offsets_gaps_and_any_order)
{
  const guint8 *records = random_bytes ((gsize) 7 * 48);
  Run *run = run_start (text ("filesrc location=%s ! pointclouddec layout=\"ring:U16@1, "
                              "X@4,y,z:f32, _:u8x3, normal:f32x3, t : u64 @ 33, size=48\" !" OUT,
                              write_bytes ("sweep", records, (gsize) 7 * 48)));
  const GstDepthFrame *cloud = run_pull_frame (run, "out");

  g_assert_cmpuint (cloud->n_arrays, ==, 4);
  g_assert_cmpuint (rows_of (cloud, "t"), ==, 7);
  assert_field (cloud, "ring", DK_U16, 1, records, 48, 1);
  assert_field (cloud, "position", DK_F32, 3, records, 48, 4);
  assert_field (cloud, "normal", DK_F32, 3, records, 48, 19);
  assert_field (cloud, "t", DK_U64, 1, records, 48, 33);
}

TEST (decode, a_file_is_one_sweep_in_any_block_size)
{
  const guint block_sizes[] = { 1, 7, 16, 4096, 1000000 };
  const guint8 *records = random_bytes (16000);
  const gchar *path = write_bytes ("sweep", records, 16000);

  for (guint i = 0; i < G_N_ELEMENTS (block_sizes); i++) {
    Run *run = run_start (
        text ("filesrc location=%s blocksize=%u ! queue ! pointclouddec layout=xyzi !" OUT, path,
              block_sizes[i]));
    const GstDepthFrame *cloud = run_pull_frame (run, "out");

    g_assert_cmpuint (rows_of (cloud, "position"), ==, 1000);
    assert_field (cloud, "position", DK_F32, 3, records, 16, 0);
    g_assert_null (run_pull (run, "out"));
  }
  g_assert_cmpuint (
      rows_of (
          run_pull_frame (run_start (text ("filesrc location=%s ! pointclouddec layout=xyzi !" OUT,
                                           write_bytes ("empty", "", 0))),
                          "out"),
          "position"),
      ==, 0);
}

TEST (decode, each_file_or_buffer_is_a_sweep_of_its_own_size)
{
  const gsize sizes[] = { 10, 3000, 0, 1, 500 };
  Run *buffers = run_start (BYTES "! pointclouddec layout=xyzi !" OUT),
      *timed = run_start (IN "! pointclouddec layout=xyzi !" OUT);

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    write_bytes (text ("%u.bin", i), random_bytes (16 * sizes[i]), 16 * sizes[i]);
  Run *files = run_start (text (
      "multifilesrc location=%s ! pointclouddec layout=xyzi rate=20 !" OUT, temp_path ("%d.bin")));

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    GstBuffer *input = sizes[i]
                           ? gst_buffer_new_memdup (random_bytes (16 * sizes[i]), 16 * sizes[i])
                           : gst_buffer_new ();

    run_push (buffers, "in", ANY, gst_buffer_ref (input), 0);
    run_push (timed, "in", ANY, input, 30 * i);
    GstBuffer *outputs[] = { run_pull (files, "out"), run_pull (buffers, "out"),
                             run_pull (timed, "out") };
    for (guint k = 0; k < 3; k++) {
      g_assert_cmpuint (rows_of (parse_frame (outputs[k]), "position"), ==, sizes[i]);
      assert_field (parse_frame (outputs[k]), "intensity", DK_F32, 1, random_bytes (16 * sizes[i]),
                    16, 12);
    }
    g_assert_cmpuint (GST_BUFFER_PTS (outputs[0]), ==, i * GST_SECOND / 20);
    g_assert_cmpuint (GST_BUFFER_PTS (outputs[2]), ==, i * GST_SECOND);
  }
}

TEST (decode, stored_frames_of_every_kind_replay_with_their_caps_and_times)
{
  const gchar *const makers[][2] = {
    { "! cudadeproject name=last", "cudavoxelize !" },
    { "! cudadeproject ! cudavoxelize name=last mode=ptv3 range=-2,-2,0,2,2,2", "" },
    { "! cudamotionvoxel name=last min-cameras=1 detect=none range=-1,-1,0,1,1,2 voxel-size=0.2",
      "cudagridblur !" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (makers); i++) {
    const gchar *head = text (
        "depthtestsrc num-buffers=3 ! video/x-raw,width=64,framerate=30000/1001 %s", makers[i][0]);
    const gchar *one = temp_path ("all"), *many = temp_path ("%d");
    Run *recording = run_alone (text (
        "%s ! tee name=t ! queue ! filesink location=%s t. ! queue ! multifilesink location=%s",
        head, one, many));

    run_to_end (recording);
    const gchar *const sources[] = { text ("filesrc blocksize=333 location=%s", one),
                                     text ("multifilesrc location=%s", many) };
    for (guint k = 0; k < 4; k++) {
      const gchar *next = k < 2 ? "" : makers[i][1];
      Run *replay = run_start (text ("%s ! pointclouddec name=d ! %s" OUT, sources[k % 2], next)),
          *direct = run_alone (text ("%s ! %s" OUT, head, next));

      for (guint frame = 0; frame < 3; frame++) {
        GstBuffer *replayed = run_pull (replay, "out"), *original = run_pull (direct, "out");

        assert_same_bytes (replayed, original);
        g_assert_cmpuint (GST_BUFFER_PTS (replayed), ==, GST_BUFFER_PTS (original));
      }
      g_assert_null (run_pull (replay, "out"));
      g_autoptr (GstCaps) caps = gst_caps_from_string (run_caps (replay, "d"));
      g_autoptr (GstCaps) expected = gst_caps_from_string (run_caps (direct, "last"));
      g_assert_true (gst_caps_is_equal (caps, expected));
    }
  }
}

TEST (decode, says_what_is_wrong)
{
  const gchar *odd = write_bytes ("odd", random_bytes (35), 35);
  GstBuffer *frame = keep (make_grid ((guint[]){ 2, 2, 2 }, (gfloat[8]){}),
                           (GDestroyNotify) gst_mini_object_unref);
  const gchar *const cases[][3] = {
    { odd, "layout=xyzi",
      "35 bytes are not a whole number of records: layout=xyzi has 16 bytes to a point, which "
      "leaves 3 over" },
    { odd, "", "set layout" },
    { write_bytes ("cut", buffer_bytes (frame), gst_buffer_get_size (frame) - 1), "",
      "there are only 31" },
    { write_bytes ("headless", buffer_bytes (frame), 20), "", "not a whole safetensors file" },
    { odd, "layout=velodyne", "needs x, y and z, or to be one of xyz," },
    { odd, "layout=x,y,z,x", "\"x\" comes twice" },
    { odd, "layout=x,y,z,i@10", "overlaps" },
    { odd, "layout=x,y,z,i:float", "\"float\" is no type" },
    { odd, "layout=x:f64,y,z", "one f32" },
    { odd, "layout=x,y,z@99999", "at most 65535 bytes" },
    { odd, "layout=\"x,y,z,size=8\"", "size is 8" },
    { odd, "layout=x,y,,z", "not of the form" },
    { odd, "layout=xyziradrt ! pointcloudenc format=bin layout=x,y,z,label",
      "\"label\", but the cloud has no such array" },
    { odd, "layout=xyziradrt ! pointcloudenc format=bin layout=x,y,z,ring:i8", "can't hold" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (run_alone (text ("filesrc location=%s ! pointclouddec %s ! fakesink",
                                       cases[i][0], cases[i][1])),
                      cases[i][2]);
}
