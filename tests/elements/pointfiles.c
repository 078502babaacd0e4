/* These tests cover PLY and PCD files, and clouds that are far from the origin. */
#include "tests/support/test.h"

static const GstDepthFrame *
decode (const gchar *path, const gchar *then)
{
  return run_pull_frame (
      run_start (text ("filesrc location=%s ! pointclouddec ! %s" OUT, path, then)), "out");
}

static const GstDepthFrame *
decode_sample (const gchar *name)
{
  return decode (text ("%s/clouds/%s", test_needs_data (), name), "");
}

static const gchar *
save (GstBuffer *file)
{
  static guint serial;
  const gchar *path = temp_path (text ("%u.bin", serial++));

  g_assert_true (g_file_set_contents (path, (const gchar *) buffer_bytes (file),
                                      (gssize) gst_buffer_get_size (file), nullptr));
  return path;
}

TEST (pointfiles, real_files_give_their_facts)
{
  const struct {
    const gchar *name, *array;
    guint n_points, n_arrays;
    DkType type;
  } samples[] = {
    { "bun0.pcd", "curvature", 397, 3, DK_F32 },
    { "bun4.pcd", "position", 361, 1, DK_F32 },
    { "colored_cloud.pcd", "color", 1000, 4, DK_U8 },
    { "milk.pcd", "position", 13704, 1, DK_F32 },
    { "office1.pcd", "color", 640 * 480, 2, DK_U8 },
    { "lidar_ring_timestamp.pcd", "ring", 8572, 4, DK_U16 },
    { "lidar_double_time.pcd", "t", 12414, 3, DK_F64 },
    { "autzen-utm.pcd", "intensity", 1065, 12, DK_U16 },
    { "bunny_ascii.ply", "confidence", 1889, 3, DK_F32 },
    { "color.ply", "normal", 3017, 3, DK_F32 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (samples) && test_needs_data (); i++) {
    const GstDepthFrame *cloud = decode_sample (samples[i].name);

    g_assert_cmpuint (rows_of (cloud, samples[i].array), ==, samples[i].n_points);
    g_assert_cmpuint (cloud->n_arrays, ==, samples[i].n_arrays);
    g_assert_cmpint (gst_depth_frame_find (cloud, samples[i].array)->type, ==, samples[i].type);
  }
}

TEST (pointfiles, an_organized_cloud_keeps_its_holes)
{
  gfloat nearest = INFINITY, farthest = 0;
  guint n_holes = 0;

  if (!test_needs_data ())
    return;
  const GstDepthFrame *office = decode_sample ("office1.pcd");
  g_assert_cmpuint (office->width, ==, 640);
  for (guint i = 0; i < 640 * 480; i++) {
    gfloat z = positions_of (office)[i][2];

    n_holes += isnan (z) != 0;
    nearest = fminf (nearest, z);
    farthest = fmaxf (farthest, z);
  }
  g_assert_cmpuint (n_holes, ==, 52744);
  assert_near (nearest, 1.833, 1e-6);
  assert_near (farthest, 5.364, 1e-6);
}

TEST (pointfiles, the_three_encodings_of_ply_agree)
{
  const gchar *const names[] = { "platonic_shelf.ply", "platonic_shelf_ascii.ply",
                                 "platonic_shelf_big_endian.ply" };

  for (gsize i = 0; i < G_N_ELEMENTS (names) && test_needs_data (); i++) {
    const GstDepthFrame *cloud = decode_sample (names[i]);
    gdouble sums[3] = {};

    g_assert_cmpuint (rows_of (cloud, "position"), ==, 50);
    for (guint k = 0; k < 150; k++)
      sums[k % 3] += positions_of (cloud)[k / 3][k % 3];
    g_assert_cmpstr (text ("%.4f %.4f %.4f", sums[0], sums[1], sums[2]), ==,
                     "90.6861 -1.3866 0.4781");
  }
}

TEST (pointfiles, what_is_written_reads_back_with_every_array)
{
  const gchar *const formats[] = { "ply", "ply encoding=ascii", "pcd", "pcd encoding=ascii",
                                   "pcd encoding=compressed" };
  const gfloat points[][3] = { { 0.1f, -2e-9f, 3 }, { 4, 5e9f, 0.333333343f } },
               normals[][3] = { { 0, 0, 1 }, { NAN, NAN, NAN } };
  const guint8 colors[][4] = { { 1, 2, 3, 255 }, {} };
  const gint16 wide[][3] = { { -1, 2, 3 }, { 4, 5, -32768 } };
  const gdouble times[] = { 1644917496.9946425, INFINITY };
  const guint64 ids[] = { G_MAXUINT64 << 11, 1 };
  const TestArray arrays[] = { POSITIONS (points),
                               { "normal", "F32", 4, 3, normals },
                               { "color", "U8", 1, 4, colors },
                               { "wide", "I16", 2, 3, wide },
                               { "t", "F64", 8, 0, times },
                               { "id", "U64", 8, 0, ids },
                               {} };

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (formats); i++) {
    Run *run = run_start (text (IN "! pointcloudenc format=%s !" OUT, formats[i / 2]));
    guint n = i % 2 * 2;

    run_push (run, "in", POINTS, make_cloud (n, arrays), 0);
    const gchar *path = save (run_pull (run, "out"));
    const GstDepthFrame *cloud = run_pull_frame (
        run_alone (text ("filesrc location=%s ! decodebin caps=" POINTS " !" OUT, path)), "out");
    for (const TestArray *array = arrays; array->name; array++) {
      const GstDepthArray *found = gst_depth_frame_find (cloud, array->name);

      if (array->data != ids || formats[i / 2][1] == 'c')
        g_assert_cmpmem (found->data, gst_depth_array_bytes (found), array->data,
                         n * array->element_size * MAX (array->width, 1));
      else /* PLY has no 64-bit integers, so they come back as doubles. */
        g_assert_cmpmem (array_of (cloud, "id", DK_F64, 1), gst_depth_array_bytes (found),
                         ((gdouble[]){ 0x1p64 - 0x1p11, 1 }), n * sizeof (gdouble));
    }
  }
}

TEST (pointfiles, a_large_cloud_keeps_its_order_around_holes)
{
  const gchar *const formats[] = { "ply", "ply encoding=ascii", "pcd", "pcd encoding=ascii",
                                   "pcd encoding=compressed" };
  const guint n = 70001;
  gfloat *points = scratch_array (gfloat, 3 * n);
  guint32 *ids = scratch_array (guint32, n), *kept = scratch_array (guint32, n), n_kept = 0;

  /* The cloud alternates between stretches with no holes, with some holes, and with only holes. */
  for (guint i = 0; i < n; i++) {
    gboolean is_hole = i / 5000 % 3 == 2 || (i / 5000 % 3 == 1 && i % 7 < 2);

    ids[i] = i;
    points[3 * i + i % 3] = is_hole ? NAN : (gfloat) i;
    if (!is_hole)
      kept[n_kept++] = i;
  }
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    const GstDepthFrame *cloud = process_cloud (
        text ("pointcloudenc format=%s ! pointclouddec", formats[i]), n,
        (TestArray[]){
            POSITIONS (points), { "color", "U8", 1, 4, ids }, { "id", "U32", 4, 0, ids }, {} });
    const guint8 *colors = array_of (cloud, "color", DK_U8, 4);

    g_assert_cmpmem (array_of (cloud, "id", DK_U32, 1), 4 * rows_of (cloud, "id"), kept,
                     4 * n_kept);
    for (gsize row = 0; row < n_kept; row++) {
      g_assert_cmpmem (positions_of (cloud)[row], 12, points + 3 * kept[row], 12);
      g_assert_cmpmem (colors + 4 * row, 3, kept + row, 3);
    }
  }
}

TEST (pointfiles, a_cameras_cloud_keeps_its_shape_and_viewpoint_in_pcd)
{
  const gchar *source =
      "depthtestsrc num-buffers=1 camera=1 ! video/x-raw,width=32 ! cudadeproject max-depth=4";
  const GstDepthFrame *direct = run_pull_frame (run_start (text ("%s !" OUT, source)), "out");
  const GstDepthFrame *read = decode (
      save (run_pull (run_start (text ("%s ! pointcloudenc format=pcd !" OUT, source)), "out")),
      "");

  g_assert_cmpuint (read->height, ==, 24);
  g_assert_cmpmem (positions_of (read), 32 * 24 * 12, positions_of (direct), 32 * 24 * 12);
  for (guint i = 0; i < 16; i++)
    assert_near (read->cameras->cameras->geometry.world_from_camera[i],
                 direct->cameras->cameras->geometry.world_from_camera[i], 1e-6);
}

#define PCD(fields, data) "VERSION .7\nFIELDS x y z" fields "\nDATA ascii\n" data
#define PLY(more)                                                                                \
  "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float " \
  "z\n" more

TEST (pointfiles, a_file_reads_the_same_however_it_was_saved)
{
  const gchar *const files[] = {
    PCD (" rgb\nPOINTS 1", "1 2 3 16711935"),
    PCD (" rgb\nPOINTS 1", "1 2 3 2.34184089e-38\n"),
    "\xef\xbb\xbf# mine\r\n\r\nfields X\tY Z _ RGBA\r\nsize 8 2 4 1 4\r\ntype f i f u u\r\ncount 1 "
    "1 1 2 1\r\nwidth 1\r\ndata ASCII\r\n\r\n 1.0 +2 3e0 0 0 16711935 # it\r\n\r\n",
    PLY ("property float r\nproperty float g\nproperty float b\nend_header\n1 2 3 1.0000001 0 1"),
    PLY ("property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar "
         "alpha\nend_header\n1 2 3 255 0 255 0"),
    "PLY\rcomment end_header\rFORMAT ASCII 1.0\relement vertex 1\rproperty list uchar int "
    "of\rproperty double X\rproperty int y\rproperty float32 z\r"
    "property ushort red\rproperty ushort green\rproperty ushort blue\rEND_HEADER\r2 7 7 1 2 3 "
    "65535 0 65535\r",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    const GstDepthFrame *cloud = decode (temp_file (text ("%zu", i), files[i]), "");

    g_assert_cmpuint (cloud->n_arrays, ==, 2);
    g_assert_cmpmem (positions_of (cloud), 12 * rows_of (cloud, "position"),
                     ((gfloat[]){ 1, 2, 3 }), 12);
    g_assert_cmpmem (array_of (cloud, "color", DK_U8, 4), 4, "\xff\0\xff\xff", 4);
  }
}

TEST (pointfiles, the_usual_spellings_give_the_usual_arrays)
{
  static const struct {
    const gchar *file, *array;
    guint n_arrays;
    union {
      guint8 u8[12];
      gfloat f32[3];
    } expected;
  } cases[] = {
    { PLY ("property float scalar_Intensity\nend_header\n1 2 3 7"),
      "intensity",
      2,
      { .f32 = { 7 } } },
    { PCD (" reflectance\nPOINTS 1", "1 2 3 7"), "intensity", 2, { .f32 = { 7 } } },
    { PCD (" reflectivity Intensity\nPOINTS 1", "1 2 3 6 7"), "intensity", 3, { .f32 = { 7 } } },
    { PCD (" Intensity intensity\nPOINTS 1", "1 2 3 6 7"), "intensity", 3, { .f32 = { 7 } } },
    { PCD (" scalar_Time\nPOINTS 1", "1 2 3 7"), "time", 2, { .f32 = { 7 } } },
    { PCD (" scalar_Nx scalar_Ny scalar_Nz\nPOINTS 1", "1 2 3 4 5 6"),
      "normal",
      2,
      { .f32 = { 4, 5, 6 } } },
    { PCD (" normals\nSIZE 4 4 4 8\nCOUNT 1 1 1 3\nPOINTS 1", "1 2 3 4 5 6"),
      "normal",
      2,
      { .f32 = { 4, 5, 6 } } },
    { PCD (" color\nCOUNT 1 1 1 3\nPOINTS 1", "1 2 3 4 5 6"), "color", 2, { { 4, 5, 6, 255 } } },
    { PCD (" scalar_R scalar_G scalar_B\nPOINTS 1", "1 2 3 4 5 6"),
      "color",
      2,
      { { 4, 5, 6, 255 } } },
    { PLY ("property float rgb\nend_header\n1 2 3 263430"), "color", 2, { { 4, 5, 6, 255 } } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const GstDepthFrame *cloud = decode (temp_file (text ("%zu", i), cases[i].file), "");
    const GstDepthArray *array = gst_depth_frame_find (cloud, cases[i].array);

    g_assert_cmpuint (cloud->n_arrays, ==, cases[i].n_arrays);
    g_assert_nonnull (array);
    g_assert_cmpmem (array->data, gst_depth_array_bytes (array), &cases[i].expected,
                     g_str_equal (cases[i].array, "normal") ? 12 : 4);
  }
}

TEST (pointfiles, names_keep_their_letters)
{
  const gchar *path =
      temp_file ("names.ply", PLY ("property float höhe\nproperty float gr\xf6\xdf"
                                   "e\nproperty float 高さ(m)\nend_header\n1 2 3 4 5 6"));
  const gchar *const routes[] = { "", "pointcloudenc ! pointclouddec !",
                                  "pointcloudenc format=pcd ! pointclouddec !" },
                     *const names[] = { "höhe", "größe", "高さ(m)" };

  for (gsize i = 0; i < G_N_ELEMENTS (routes); i++) {
    const GstDepthFrame *cloud = decode (path, routes[i]);

    for (guint k = 0; k < G_N_ELEMENTS (names); k++)
      g_assert_cmpfloat (*(const gfloat *) array_of (cloud, names[k], DK_F32, 1), ==, 4 + k);
  }
}

TEST (pointfiles, a_long_number_keeps_its_exponent)
{
  const gchar *path = temp_file ("long.pcd", text (PCD ("\nPOINTS 1", "1.%070de2 2 3"), 0));

  g_assert_cmpfloat (positions_of (decode (path, ""))[0][0], ==, 100);
}

TEST (pointfiles, what_is_wrong_is_named_with_the_file)
{
  const gchar *const cases[][2] = {
    { "", "it is empty" },
    { "VERSION .7\nFIELDS x y z\n", "DATA is missing" },
    { PCD ("\nPOINTS 2", "1 2 3\n"), "point 2 of 2: it is cut short" },
    { PCD ("\nPOINTS 1", "1 2\n"), "z is missing" },
    { PCD ("\nPOINTS 1", "1,5 2 3\n"), "x is \"1,5\"" },
    { PCD ("\nPOINTS 1", "1 2 3\n4 5 6\n"), "a count is too low" },
    { PCD ("\nPOINTS 200000000", "1 2 3\n"), "POINTS: it is cut short" },
    { PCD ("\nPOINTS 99999999999", ""), "POINTS is \"99999999999\"" },
    { PCD ("\nWIDTH 3\nHEIGHT 2\nPOINTS 5", ""), "WIDTH times HEIGHT is 6" },
    { PCD ("\nSIZE 4 4 3\nPOINTS 0", ""), "field z: TYPE \"F\" with SIZE 3" },
    { PCD (" i\nSIZE 4 4 4 1\nTYPE F F F U\nPOINTS 1", "1 2 3 256"), "i is \"256\"" },
    { PCD (" x\nPOINTS 0", ""), "the field x twice" },
    { "FIELDS x y z\nPOINTS 9\nDATA binary\n1234", "DATA has 4 bytes" },
    { "FIELDS x y z\nPOINTS 9\nDATA binary_compressed\n12345678", "cut short" },
    { "FIELDS a b c\nPOINTS 0\nDATA ascii\n", "no field x" },
    { PLY ("property float __metadata__\nend_header\n1 2 3 4"), "\"__metadata__\"" },
    { text (PCD (" n%063d\nPOINTS 0", ""), 0), "at most 63 bytes" },
    { text (PCD (" n%099d\nPOINTS 0", ""), 0), "at most 63 bytes" },
    { PLY (""), "end_header is missing" },
    { PLY ("property half h\nend_header\n"), "the type \"half\"" },
    { PLY ("element face 4000000000\nproperty list int int i\nend_header\n1 2 3\n2000000000 1"),
      "face 1 of 4000000000" },
    { PLY ("end_header\n1 2 3\n") PLY ("end_header\n1 2 3\n"), "several files in one" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const gchar *path = temp_file (text ("%zu", i), cases[i][0]),
                *head = text ("filesrc location=%s ! pointclouddec ! fakesink", path);

    run_expect_error (run_alone (head), cases[i][1]);
    run_expect_error (run_alone (head), path);
  }
}

TEST (pointfiles, a_long_text_names_the_first_line_that_is_wrong)
{
  const gchar *const endings[] = { "\n", "\r", " # a remark\r\n\r\n" };

  for (gsize i = 0; i < G_N_ELEMENTS (endings); i++) {
    g_autoptr (GString) file = g_string_new (PCD ("\nPOINTS 30000", ""));
    const gchar *head = text ("filesrc location=%s ! pointclouddec ! fakesink", temp_path ("long"));

    for (guint row = 0; row < 20479; row++)
      g_string_append_printf (file, "1 2 3%s", endings[i]);
    temp_file ("long", file->str);
    run_expect_error (run_alone (head), "point 20480 of 30000: it is cut short");

    for (guint row = 0; row < 5000; row++)
      g_string_append_printf (file, "1 2%s", endings[i]);
    temp_file ("long", file->str);
    run_expect_error (run_alone (head), "point 20480 of 30000: z is missing");
  }
}

TEST (pointfiles, two_arrays_for_one_pcd_field_are_an_error)
{
  const gchar *path = temp_file ("both.pcd", PCD (" r g b rgba\nPOINTS 1", "1 2 3 4 5 6 7"));

  run_expect_error (
      run_alone (
          text ("filesrc location=%s ! pointclouddec ! pointcloudenc format=pcd ! fakesink", path)),
      "both be the field \"rgba\"");
}

TEST (pointfiles, a_second_cloud_for_one_pcd_file_is_an_error)
{
  run_expect_error (
      run_alone (text ("depthtestsrc num-buffers=2 ! video/x-raw(ANY),width=32 ! cudadeproject ! "
                       "pointcloudenc format=pcd ! tee name=t ! queue ! fakesink t. ! queue ! "
                       "filesink location=%s",
                       temp_path ("all.pcd"))),
      "use multifilesink");
}

static void
assert_at (const GstDepthFrame *cloud, guint row, const gdouble place[3], gdouble tolerance)
{
  for (guint k = 0; k < 3; k++)
    assert_near (cloud->origin[k] + positions_of (cloud)[row][k], place[k], tolerance);
}

/* The sensor stands at (10, 20, 30), and is turned a quarter about z. */
#define POSE "10 20 30 0.7071067811865476 0 0 0.7071067811865476"
#define POSED PCD (" nx ny nz\nVIEWPOINT " POSE "\nPOINTS 1", "1 2 3 1 0 0\n")

/* Checks where pcl_viewer would show the first point of the PCD file that @elements make of @file.
 * It turns each point by the quaternion of VIEWPOINT, and then adds its position. */
static void
assert_shown_at (const gchar *file, const gchar *elements, const gdouble place[3])
{
  GstBuffer *written = run_pull (
      run_start (text ("filesrc location=%s ! pointclouddec %s ! pointcloudenc format=pcd "
                       "encoding=ascii !" OUT,
                       temp_file ("in.pcd", file), elements)),
      "out");
  const gchar *pcd = text ("%.*s", (gint) gst_buffer_get_size (written), buffer_bytes (written));
  gchar *at = strstr (pcd, "\nVIEWPOINT ") + strlen ("\nVIEWPOINT ");
  gdouble view[7], p[3], twice[3];

  for (gsize i = 0; i < 7; i++)
    view[i] = g_ascii_strtod (at, &at);
  at = strstr (pcd, "DATA ascii") + strlen ("DATA ascii");
  for (gsize i = 0; i < 3; i++)
    p[i] = g_ascii_strtod (at, &at);

  const gdouble w = view[3], *q = view + 4;
  for (gsize i = 0; i < 3; i++)
    twice[i] = 2 * (q[(i + 1) % 3] * p[(i + 2) % 3] - q[(i + 2) % 3] * p[(i + 1) % 3]);
  for (gsize i = 0; i < 3; i++)
    assert_near (view[i] + p[i] + w * twice[i] + q[(i + 1) % 3] * twice[(i + 2) % 3] -
                     q[(i + 2) % 3] * twice[(i + 1) % 3],
                 place[i], 1e-5);
}

TEST (pointfiles, posed_clouds_line_up_in_pcl_viewer)
{
  const gdouble world[] = { 8, 21, 33 };
  const gchar *move = "! cudapointfilter transform=0,-1,0,10,1,0,0,20,0,0,1,30";

  assert_shown_at (PCD ("\nPOINTS 1", "1 2 3"), move, world);
  assert_shown_at (PCD ("\n# SENSOR_POSE " POSE "\nPOINTS 1", "8 21 33"), "", world);
  assert_shown_at (POSED, "", world);
  assert_shown_at (POSED, "! application/x-point-cloud ! cudavoxelize", world);
  assert_shown_at (POSED, "apply-viewpoint=true", world);
  assert_shown_at (POSED, move, world);
}

TEST (pointfiles, a_viewpoint_moves_the_points_only_on_request)
{
  const gchar *head = text ("filesrc location=%s ! pointclouddec", temp_file ("posed.pcd", POSED));
  Run *plain = run_start (text ("%s !" OUT, head));
  const GstDepthFrame *kept = run_pull_frame (plain, "out"),
                      *moved = run_pull_frame (
                          run_start (text ("%s apply-viewpoint=true !" OUT, head)), "out");

  assert_at (kept, 0, (gdouble[]){ 1, 2, 3 }, 0);
  g_assert_nonnull (run_wait_for (plain, GST_MESSAGE_WARNING, 0));
  assert_at (moved, 0, (gdouble[]){ 8, 21, 33 }, 1e-5);
  assert_near (((const gfloat *) array_of (moved, "normal", DK_F32, 3))[1], 1, 1e-6);
  g_assert_cmpfloat (kept->cameras->cameras->geometry.world_from_camera[7], ==, 20);
  g_assert_cmpfloat (moved->cameras->cameras->geometry.world_from_camera[7], ==, 20);
}

#define UTM                                                                    \
  PCD ("\nPOINTS 3", "494428.611 4877455.582 131.573\n494428.613 4877455.586 " \
                     "131.575\n496000.257 4879000.009 90.001\n")

TEST (pointfiles, map_coordinates_survive_to_the_millimetre)
{
  const gdouble mean[] = { 494428.612, 4877455.584, 131.574 },
                last[] = { 496000.257, 4879000.009, 90.001 };
  const gchar *const formats[] = { "ply", "pcd encoding=ascii" },
                     *path = temp_file ("utm.pcd", UTM);

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    Run *run = run_start (text ("filesrc location=%s ! pointclouddec ! cudavoxelize voxel-size=0.7 "
                                "! pointcloudenc format=%s !" OUT,
                                path, formats[i]));
    const GstDepthFrame *cloud = decode (save (run_pull (run, "out")), "");

    assert_at (cloud, 0, mean, 2e-4);
    assert_at (cloud, 1, last, 2e-4);
    for (guint k = 0; k < 3; k++)
      g_assert_cmpint (((const gint32 *) array_of (cloud, "coords", DK_I32, 3))[3 + k], ==,
                       floor (last[k] / 0.7));
  }
  const gint64 *fine =
      array_of (decode (path, "cudavoxelize voxel-size=0.002 !"), "coords", DK_I64, 3);
  g_assert_cmpint (fine[7], ==, 2439500004);
  run_expect_error (
      run_alone (text (
          "filesrc location=%s ! pointclouddec ! pointcloudenc format=bin layout=xyz ! fakesink",
          path)),
      "too far from the origin");
}

TEST (pointfiles, ranges_and_transforms_are_in_map_coordinates)
{
  const gchar *const crops[] = { "cudavoxelize", "cudapointfilter" },
                     *path = temp_file ("utm.pcd", UTM);

  for (gsize i = 0; i < G_N_ELEMENTS (crops); i++) {
    const GstDepthFrame *cloud =
        decode (path, text ("%s range=496000.2,4879000,90,496000.3,4879000.1,90.1 !", crops[i]));

    g_assert_cmpuint (rows_of (cloud, "position"), ==, 1);
    assert_at (cloud, 0, (gdouble[]){ 496000.257, 4879000.009, 90.001 }, 2e-4);
  }
  const GstDepthFrame *local =
      decode (path, "cudapointfilter transform=0,1,0,-4879000,-1,0,0,496000,0,0,1,0 !");
  g_assert_false (gst_depth_frame_has_origin (local));
  assert_at (local, 2, (gdouble[]){ 0.009, -0.257, 90.001 }, 2e-4);
}

TEST (pointfiles, a_camera_may_stand_at_map_coordinates)
{
  const guint16 depth[] = { 1234 };
  Run *run = run_start (
      IN
      "! cudadeproject fx=1 fy=1 cx=-1 cy=0 pose=1,0,0,500000.001,0,1,0,4879000.002,0,0,1,0 !" OUT);

  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 1, 1),
            make_picture (GST_VIDEO_FORMAT_GRAY16_LE, 1, 1, depth, 0), 0);
  assert_at (run_pull_frame (run, "out"), 0, (gdouble[]){ 500001.235, 4879000.002, 1.234 }, 1e-4);
}
