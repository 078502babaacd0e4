/* These tests cover pointclouddec, and round trips through pointcloudenc. */
#include "kernels/core/element.h"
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
    { "xyzirct",
      20,
      { { "intensity", DK_U8, 12 },
        { "return_type", DK_U8, 13 },
        { "channel", DK_U16, 14 },
        { "time", DK_U32, 16 } } },
    { "xyziradrt",
      40,
      { { "intensity", DK_F32, 12 },
        { "ring", DK_U16, 16 },
        { "azimuth", DK_F32, 20 },
        { "distance", DK_F32, 24 },
        { "return_type", DK_U8, 28 },
        { "time", DK_F64, 32 } } },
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

    /* The gaps between fields are written as zeros. */
    guint8 *expected = scratch_array (guint8, size);
    for (gsize at = 0; at < size; at += cases[i].bytes) {
      memcpy (expected + at, records + at, 12);
      for (gsize k = 0, offset; k < n_fields; k++) {
        offset = at + cases[i].fields[k].offset;
        memcpy (expected + offset, records + offset, dk_type_size (cases[i].fields[k].type));
      }
    }
    GstBuffer *written = run_pull (
        run_start (text ("%s ! pointcloudenc format=bin layout=%s !" OUT, head, cases[i].layout)),
        "out");
    g_assert_cmpmem (buffer_bytes (written), gst_buffer_get_size (written), expected, size);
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
  const gchar *odd = write_bytes ("odd", random_bytes (35), 35),
              *one = write_bytes ("one", random_bytes (40), 40);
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
    { one, "layout=xyziradrt ! pointcloudenc format=bin layout=x,y,z,label",
      "\"label\", but the cloud has no such array" },
    { one, "layout=xyziradrt ! pointcloudenc format=bin layout=x,y,z,ring:i8", "can't hold" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (run_alone (text ("filesrc location=%s ! pointclouddec %s ! fakesink",
                                       cases[i][0], cases[i][1])),
                      cases[i][2]);
}

/* This is Autoware's PointXYZIRADRT, as the compiler lays it out. */
typedef struct {
  gfloat x, y, z, intensity;
  guint16 ring;
  gfloat azimuth, distance;
  guint8 return_type;
  gdouble time;
} AutowarePoint;

/* Returns a lidar's sweep of a round room. */
static AutowarePoint *
make_sweep (guint n)
{
  AutowarePoint *points = scratch_array (AutowarePoint, n);
  GRand *random = test_random (n);

  for (guint i = 0; i < n; i++) {
    AutowarePoint *point = &points[i];

    point->azimuth = 6.28f * (gfloat) i / (gfloat) n;
    point->distance = (gfloat) g_rand_double_range (random, 10, 10.1);
    point->x = point->distance * cosf (point->azimuth);
    point->y = point->distance * sinf (point->azimuth);
    point->z = (gfloat) g_rand_double_range (random, -1.8, -1.7);
    point->intensity = (gfloat) g_rand_int_range (random, 0, 256);
    point->ring = i % 16;
    point->return_type = 1;
    point->time = 1644917496 + i * 1e-5;
  }
  return points;
}

/* Writes the first @bytes of each of 7000 such points. */
static const gchar *
write_sweep (gsize bytes)
{
  const AutowarePoint *points = make_sweep (7000);
  guint8 *records = scratch_array (guint8, 7000 * bytes);

  for (gsize i = 0; i < 7000; i++)
    memcpy (records + i * bytes, &points[i], bytes);
  return write_bytes (text ("sweep%zu", bytes), records, 7000 * bytes);
}

static Run *
start_decoding (const gchar *path, const gchar *properties)
{
  return run_start (text ("filesrc location=%s ! pointclouddec %s !" OUT, path, properties));
}

/* Returns the text of the warning that came with the first cloud, or "". */
static const gchar *
warning_of (Run *run)
{
  g_autoptr (GError) warning = nullptr;

  run_skip (run, "out", 1);
  GstMessage *message = run_wait_for (run, GST_MESSAGE_WARNING, 0);
  if (message)
    gst_message_parse_warning (message, &warning, nullptr);
  return text ("%s", warning ? warning->message : "");
}

TEST (decode, autowares_records_keep_their_number)
{
  const GstDepthFrame *cloud = run_pull_frame (
      start_decoding (write_sweep (sizeof (AutowarePoint)), "layout=xyziradrt"), "out");
  const guint8 *records = (const guint8 *) make_sweep (7000);

  g_assert_cmpuint (rows_of (cloud, "position"), ==, 7000);
  assert_field (cloud, "distance", DK_F32, 1, records, sizeof (AutowarePoint),
                offsetof (AutowarePoint, distance));
  assert_field (cloud, "time", DK_F64, 1, records, sizeof (AutowarePoint),
                offsetof (AutowarePoint, time));
}

TEST (decode, a_wrong_layout_is_noticed_even_if_it_divides_the_file)
{
  const gchar *autoware = write_sweep (40), *kitti = write_sweep (16);
  const gchar *packed = "layout=\"x,y,z,intensity,ring:u16,azimuth,distance,type:u8,time:f64";

  run_expect_error (start_decoding (autoware, text ("%s\"", packed)),
                    "seem to have 40 bytes, as in layout=xyziradrt, and not the layout's 35");
  run_expect_error (start_decoding (kitti, "layout=nuscenes"), "seem to have 16 bytes");
  run_expect_error (start_decoding (write_sweep (20), "layout=kitti"), "seem to have 20 bytes");
  assert_contains (warning_of (start_decoding (autoware, "layout=nuscenes")), "have 40 bytes");
  assert_contains (warning_of (start_decoding (kitti, "layout=xyzircaedt")), "have 16 bytes");
  assert_contains (warning_of (start_decoding (write_sweep (20), "layout=nuscenes")),
                   "\"ring\" has values such as");

  g_assert_cmpstr (warning_of (start_decoding (autoware, "layout=xyziradrt")), ==, "");
  g_assert_cmpstr (warning_of (start_decoding (kitti, "layout=kitti")), ==, "");
  g_assert_cmpstr (warning_of (start_decoding (kitti, "layout=\"x,y,z,size=20\"")), ==, "");
}

TEST (decode, real_sweeps_pass_only_with_their_own_layouts)
{
  if (!test_needs_data ())
    return;
  const gchar *kitti = text ("%s/lidar/kitti_000000.bin", test_needs_data ()),
              *nuscenes = text ("%s/lidar/nuscenes_lidar_top.pcd.bin", test_needs_data ());

  g_assert_cmpstr (warning_of (start_decoding (kitti, "layout=kitti")), ==, "");
  g_assert_cmpstr (warning_of (start_decoding (nuscenes, "layout=nuscenes")), ==, "");
  run_expect_error (start_decoding (nuscenes, "layout=kitti"), "as in layout=nuscenes");
}

TEST (decode, a_layouts_colours_and_normals_become_arrays_and_are_written_back)
{
  static const struct {
    const gchar *fields, *array;
    gsize bytes;
    union {
      guint8 u8[12];
      guint16 u16[3];
      gfloat f32[3];
    } stored, expected;
  } cases[] = {
    { "rgb", "color", 4, { { 51, 102, 255, 0 } }, { { 255, 102, 51, 255 } } },
    { "_,RGBA:u32", "color", 8, { { 0, 0, 0, 0, 51, 102, 255, 9 } }, { { 255, 102, 51, 9 } } },
    { "b:u8,g:u8,r:u8", "color", 3, { { 51, 102, 255 } }, { { 255, 102, 51, 255 } } },
    { "rgb:u8x3", "color", 3, { { 255, 102, 51 } }, { { 255, 102, 51, 255 } } },
    { "color:u8x4", "color", 4, { { 255, 102, 51, 9 } }, { { 255, 102, 51, 9 } } },
    { "red,green,blue", "color", 12, { .f32 = { 1, 0.4f, 0.2f } }, { { 255, 102, 51, 255 } } },
    { "rgb:u16x3", "color", 6, { .u16 = { 65535, 26214, 13107 } }, { { 255, 102, 51, 255 } } },
    { "nz,ny,nx", "normal", 12, { .f32 = { 1, 2, 3 } }, { .f32 = { 3, 2, 1 } } },
    { "Reflectance", "intensity", 4, { .f32 = { 0.5f } }, { .f32 = { 0.5f } } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    guint8 record[24];
    gsize size = 12 + cases[i].bytes;

    memcpy (mempcpy (record, (gfloat[]){ 1, 2, 3 }, 12), &cases[i].stored, cases[i].bytes);
    const gchar *path = write_bytes ("sweep", record, size),
                *layout = text ("layout=x,y,z,%s", cases[i].fields);
    const GstDepthFrame *cloud = run_pull_frame (start_decoding (path, layout), "out");
    const GstDepthArray *array = gst_depth_frame_find (cloud, cases[i].array);

    g_assert_cmpuint (cloud->n_arrays, ==, 2);
    g_assert_nonnull (array);
    g_assert_cmpmem (positions_of (cloud), 12, record, 12);
    g_assert_cmpmem (array->data, gst_depth_array_bytes (array), &cases[i].expected,
                     g_str_equal (cases[i].array, "normal") ? 12 : 4);

    GstBuffer *written =
        run_pull (start_decoding (path, text ("%s ! pointcloudenc %s", layout, layout)), "out");
    g_assert_cmpmem (buffer_bytes (written), gst_buffer_get_size (written), record, size);
  }
}

/* Writes a file as numpy.save does, in version 1 of its format. */
static const gchar *
write_npy (const gchar *descr, const gchar *order, const gchar *shape, gconstpointer data,
           gsize size)
{
  static guint serial;
  g_autoptr (GString) file = g_string_new_len ("\x93NUMPY\1\0..", 10);

  g_string_append_printf (file, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }", descr, order,
                          shape);
  while (file->len % 64 != 63)
    g_string_append_c (file, ' ');
  g_string_append_c (file, '\n');
  GST_WRITE_UINT16_LE (file->str + 8, file->len - 10);
  g_string_append_len (file, data, (gssize) size);
  return write_bytes (text ("%u.npy", serial++), file->str, file->len);
}

TEST (decode, an_npy_file_is_read_by_its_header)
{
  const gfloat rows[] = { 1, 2, 3, 7, 4, 5, 6, 8 }, columns[] = { 1, 4, 2, 5, 3, 6, 7, 8 };
  const gdouble doubles[] = { 1, 2, 3, 7, 4, 5, 6, 8 };
  const guint8 big_endian[] = { 0, 1, 0, 2, 0, 3, 0, 7, 0, 4, 0, 5, 0, 6, 0, 8 };
  const gchar *const cases[][2] = {
    { write_npy ("'<f4'", "False", "(2, 4)", rows, 32), "layout=kitti" },
    { write_npy ("'<f4'", "False", "(2L, 4L)", rows, 32), "" },
    { write_npy ("'<f4'", "False", "(8,)", rows, 32), "layout=xyzi" },
    { write_npy ("'<f4'", "True", "(2, 4)", columns, 32), "" },
    { write_npy ("'<f8'", "False", "(2, 4)", doubles, 64), "layout=x,y,z,intensity" },
    { write_npy ("'>i2'", "False", "(1, 2, 4)", big_endian, 16), "" },
    { write_npy ("'|u1'", "False", "(32,)", rows, 32), "layout=xyzi" },
    { write_npy ("[('xyz', '<f8', (3,)), ('Intensity', '<f8')]", "False", "(2,)", doubles, 64),
      "" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const GstDepthFrame *cloud = run_pull_frame (start_decoding (cases[i][0], cases[i][1]), "out");
    const GstDepthArray *intensity = gst_depth_frame_find (cloud, "intensity");

    g_assert_cmpmem (positions_of (cloud), 12 * rows_of (cloud, "position"),
                     ((gfloat[]){ 1, 2, 3, 4, 5, 6 }), 24);
    g_assert_cmpfloat (dk_element_load (intensity->data, intensity->type, 1), ==, 8);
  }

  const GstDepthFrame *picture = run_pull_frame (
      start_decoding (write_npy ("'<f4'", "False", "(2, 5, 3)", (gfloat[30]){}, 120), ""), "out");
  g_assert_cmpuint (picture->width, ==, 5);
  g_assert_cmpuint (picture->height, ==, 2);
}

TEST (decode, a_structured_npy_file_keeps_its_fields)
{
  const gchar *descr =
      "[('x', '<f4'), ('y', '<f4'), ('z', '<f4'), ('h\xf6he (L)', '<f4'), ('ring', '<u2'), "
      "('', '|V2'), ('angles', '<f4', (2,)), ('hit', '|b1'), ('', '|V3'), ('t', '<u8')]";
  const guint8 *records = (const guint8 *) make_sweep (9);
  const GstDepthFrame *cloud =
      run_pull_frame (start_decoding (write_npy (descr, "False", "(9,)", records, 360), ""), "out");

  g_assert_cmpuint (cloud->n_arrays, ==, 6);
  g_assert_cmpuint (rows_of (cloud, "position"), ==, 9);
  assert_field (cloud, "position", DK_F32, 3, records, 40, 0);
  assert_field (cloud, "höhe (L)", DK_F32, 1, records, 40, 12);
  assert_field (cloud, "angles", DK_F32, 2, records, 40, 20);
  assert_field (cloud, "hit", DK_BOOL, 1, records, 40, 28);
  assert_field (cloud, "t", DK_U64, 1, records, 40, 32);
}

TEST (decode, an_npy_file_that_is_no_cloud_is_refused)
{
  const gfloat zeros[16] = {};
  const gchar *wide = write_npy ("'<f4'", "False", "(2, 6)", zeros, 48);
  const gchar *const cases[][3] = {
    { wide, "", "F32, with rows of length 6" },
    { wide, "layout=xyzi", "last dimension is 6, but the layout has 4" },
    { wide, "layout=xyzirc", "no types but f32" },
    { write_npy ("'<f4'", "False", "(5, 3)", zeros, 48), "", "cut short" },
    { write_npy ("'<f4'", "False", "(3, 3)", zeros, 48), "", "not just one array" },
    { write_npy ("'<f4'", "True", "(2, 2, 3)", zeros, 48), "", "C order" },
    { write_npy ("'<f4'", "False", "()", zeros, 4), "", "1 to 3 dimensions" },
    { write_npy ("'<f4'", "False", "(300000000, 3)", zeros, 4), "", "at most 268435456 points" },
    { write_npy ("'|O'", "False", "(1, 3)", zeros, 4), "", "the dtype \"|O\"" },
    { write_npy ("'<U1'", "False", "(1, 3)", zeros, 12), "", "the dtype \"<U1\"" },
    { write_npy ("'<c8'", "False", "(1, 3)", zeros, 24), "", "the dtype \"<c8\"" },
    { write_npy ("[('x', '<f4'), ('y', '>f4')]", "False", "(1,)", zeros, 8), "", "byte order" },
    { write_npy ("[('p', [('x', '<f4')])]", "False", "(1,)", zeros, 4), "", "flatten" },
    { write_npy ("[('x', '<f4')]", "False", "(1,)", zeros, 4), "layout=xyz", "must not be set" },
    { write_bytes ("cut", "\x93NUMPY\1\0v\0{'", 12), "layout=xyz", "cut short in its header" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (start_decoding (cases[i][0], cases[i][1]), cases[i][2]);
}

TEST (decode, other_files_are_not_taken_for_records)
{
  static const struct {
    [[gnu::nonstring]] gchar start[48];
    const gchar *what;
  } cases[] = {
    { "LASF\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\4", "a LAS or LAZ file" },
    { "PK\3\4", "a zip archive" },
    { "\x1f\x8b\x08\x08", "gzip" },
    { "\x89PNG\r\n\x1a\n", "a PNG picture" },
    { "\3757zXZ", "xz" },
    { "#ROSBAG V2.0\nE\0\0\0 ", "a ROS bag" },
    { "x,y,z,höhe\r\n1.5,2.25,3,4\r\n-1.5,2.25,3,4.0000\r\n\n", "text with no PLY or PCD header" },
  };
  GstBuffer *frame = keep (make_cloud (0, (TestArray[]){ POSITIONS (""), {} }),
                           (GDestroyNotify) gst_mini_object_unref);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const gchar *path = write_bytes (text ("%zu", i), cases[i].start, sizeof cases[i].start);

    run_expect_error (start_decoding (path, "layout=xyzi"), cases[i].what);
    run_expect_error (start_decoding (path, ""), cases[i].what);
  }
  run_expect_error (start_decoding (temp_file ("short", "1 2 3\n4 5 6\n"), "layout=xyz"), "text");
  run_expect_error (
      start_decoding (write_bytes ("frame", buffer_bytes (frame), gst_buffer_get_size (frame)),
                      "layout=xyz"),
      "it is a stored frame");
}

static const gchar *
write_with_metadata (const gchar *metadata)
{
  g_autoptr (GstBuffer) file = make_safetensors (
      text ("{\"__METADATA__\":{\"dtype\":\"U8\",\"shape\":[1,0],\"data_offsets\":[0,0]},"
            "\"__metadata__\":{%s},"
            "\"position\":{\"dtype\":\"F32\",\"shape\":[1,3],\"data_offsets\":[0,12]}}",
            metadata),
      (gfloat[]){ 1, 2, 3 }, 12);

  g_autofree guint8 *bytes = g_malloc (gst_buffer_get_size (file));
  return write_bytes ("theirs", bytes, gst_buffer_extract (file, 0, bytes, G_MAXSIZE));
}

TEST (decode, another_programs_metadata_is_not_taken_for_ours)
{
  const gchar *const theirs[] = {
    "\"Origin\":\"lidar_top\"",
    "\"Origin\":\"600,0,0\",\"Width\":\"7\",\"Media-Type\":\"cloud\"",
    "\"origin\":\"survey 2024\",\"duration\":\"3 s\"",
    "\"range\":\"0,100\",\"calibration\":\"a.yaml\"",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (theirs); i++)
    g_assert_false (gst_depth_frame_has_origin (
        run_pull_frame (start_decoding (write_with_metadata (theirs[i]), ""), "out")));
  g_assert_cmpfloat (
      run_pull_frame (start_decoding (write_with_metadata ("\"origin\":\"600,0,0\""), ""), "out")
          ->origin[0],
      ==, 600);
  run_expect_error (start_decoding (write_with_metadata ("\"origin\":\"600 0 0\""), ""),
                    "origin must be 3 numbers");
  run_expect_error (
      start_decoding (write_with_metadata ("\"gst-depth-version\":\"1\",\"origin\":\"here\""), ""),
      "origin must be 3 numbers");
}
