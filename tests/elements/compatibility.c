/* Files that an earlier release wrote in version 1 of the formats must stay readable.
 *
 * The expected values come from the files' own bytes, which this file takes apart without the
 * library's parsers. Its patterns fit only the layout that the release wrote, which is enough
 * because the files never change. */
#include "tests/support/test.h"

/* These read integers of @size bytes at any alignment, which GStreamer's macros assume on x86. */
static guint64
little_endian (gconstpointer at, guint size)
{
  guint64 value = 0;

  memcpy (&value, at, size);
  return GUINT64_FROM_LE (value);
}

static guint64
big_endian (gconstpointer at, guint size)
{
  return GUINT64_SWAP_LE_BE (little_endian (at, size)) >> (64 - 8 * size);
}

typedef enum {
  STORED_FRAMES,
  GDP_STREAM,
  RIG_FILE,
} Format;

/* The counts keep a check from passing on a part of a file. */
typedef struct {
  const gchar *name;
  Format format;
  const gchar *media_type;
  guint n_frames, n_arrays, n_counters, n_cameras;
} Sample;

#define MOTION "application/x-sparse-motion"
#define FRAMES(file, type, frames, arrays, counters, cameras) \
  { .name = (file),                                           \
    .format = STORED_FRAMES,                                  \
    .media_type = (type),                                     \
    .n_frames = (frames),                                     \
    .n_arrays = (arrays),                                     \
    .n_counters = (counters),                                 \
    .n_cameras = (cameras) }

static const Sample samples[] = {
  FRAMES ("clouds.frames", POINTS, 2, 3, 0, 1),
  FRAMES ("far_clouds.frames", POINTS, 2, 3, 3, 1),
  FRAMES ("grids.frames", GRID, 2, 1, 0, 3),
  FRAMES ("tensors.frames", "application/x-tensors", 2, 6, 5, 1),
  FRAMES ("motion_cam0.frames", MOTION, 6, 4, 4, 1),
  FRAMES ("motion_cam1.frames", MOTION, 6, 4, 4, 1),
  FRAMES ("motion_cam2.frames", MOTION, 6, 4, 4, 1),
  { .name = "depth.gdp", .format = GDP_STREAM, .n_frames = 2, .n_cameras = 1 },
  { .name = "rig.json", .format = RIG_FILE, .n_cameras = 2 },
};

static const gchar *
path_of (const gchar *name)
{
  return text ("%s/format1/%s", test_needs_data (), name);
}

/* Returns every match of @pattern. Each is a string vector: the whole match, then its groups. */
static GPtrArray *
find_all (const gchar *pattern, const gchar *subject)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_DEFAULT, G_REGEX_MATCH_DEFAULT, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;
  GPtrArray *matches = g_ptr_array_new_with_free_func ((GDestroyNotify) g_strfreev);

  for (g_regex_match (regex, subject, G_REGEX_MATCH_DEFAULT, &match); g_match_info_matches (match);
       g_match_info_next (match, nullptr))
    g_ptr_array_add (matches, g_match_info_fetch_all (match));
  return keep (matches, (GDestroyNotify) g_ptr_array_unref);
}

/* Returns the first string, number or list that has this key in @json, or "" if there is none. A
 * string loses its quotes and its escapes. */
static const gchar *
value_of (const gchar *json, const gchar *key)
{
  GPtrArray *matches =
      find_all (text ("\"%s\":(?:\"((?:[^\"\\\\]|\\\\.)*+)\"|(\\[[^\"}]*\\]|[^,}]+))", key), json);

  if (matches->len == 0)
    return "";
  gchar **groups = matches->pdata[0];
  return groups[2] ? groups[2] : keep (g_strcompress (groups[1]), g_free);
}

/* Stores the numbers in @list, of which there may be up to @capacity, and returns their count. */
static guint
read_numbers (const gchar *list, gdouble *values, guint capacity)
{
  GPtrArray *matches = find_all ("-?[0-9][-+.0-9e]*", list);

  g_assert_cmpuint (matches->len, <=, capacity);
  for (guint i = 0; i < matches->len; i++)
    values[i] = g_ascii_strtod (((gchar **) matches->pdata[i])[0], nullptr);
  return matches->len;
}

/* Returns 0 for a key that is absent. */
static gdouble
number_of (const gchar *json, const gchar *key)
{
  return g_ascii_strtod (value_of (json, key), nullptr);
}

static TestCamera
read_camera (const gchar *json)
{
  TestCamera camera = {
    .width = (guint) number_of (json, "width"),
    .height = (guint) number_of (json, "height"),
    .fx = number_of (json, "fx"),
    .fy = number_of (json, "fy"),
    .cx = number_of (json, "cx"),
    .cy = number_of (json, "cy"),
    .model = value_of (json, "model"),
  };

  read_numbers (value_of (json, "distortion"), camera.k, G_N_ELEMENTS (camera.k));
  g_assert_cmpuint (read_numbers (value_of (json, "pose"), camera.pose, 16), ==, 16);
  return camera;
}

static void
assert_rig_is (const GstDepthRig *rig, const gchar *json, guint n_cameras)
{
  static const gchar *const model_names[] = {
    [DK_LENS_NONE] = "none",
    [DK_LENS_BROWN_CONRADY] = "brown-conrady",
    [DK_LENS_KANNALA_BRANDT] = "kannala-brandt",
  };
  GPtrArray *entries = find_all ("\\{\"name\":[^}]*\\}", json);

  g_assert_nonnull (rig);
  g_assert_cmpuint (entries->len, ==, n_cameras);
  g_assert_cmpuint (rig->n_cameras, ==, n_cameras);
  for (guint i = 0; i < n_cameras; i++) {
    const gchar *entry = ((gchar **) entries->pdata[i])[0];
    const GstDepthCamera *camera = &rig->cameras[i];
    TestCamera found = camera_from (camera), expected = read_camera (entry);

    g_assert_cmpstr (camera->name, ==, value_of (entry, "name"));
    g_assert_cmpuint (found.width, ==, expected.width);
    g_assert_cmpuint (found.height, ==, expected.height);
    g_assert_cmpfloat (found.fx, ==, expected.fx);
    g_assert_cmpfloat (found.fy, ==, expected.fy);
    g_assert_cmpfloat (found.cx, ==, expected.cx);
    g_assert_cmpfloat (found.cy, ==, expected.cy);
    g_assert_cmpuint (camera->geometry.lens.model, <, G_N_ELEMENTS (model_names));
    g_assert_cmpstr (model_names[camera->geometry.lens.model], ==, expected.model);
    g_assert_cmpstr (numbers (found.k, 8), ==, numbers (expected.k, 8));
    g_assert_cmpstr (numbers (found.pose, 16), ==, numbers (expected.pose, 16));
    g_assert_cmpfloat (camera->depth_scale_m, ==, number_of (entry, "depth_scale"));
  }
}

/* Compares @frame with the arrays that @header lists, and returns the bytes that those take up of
 * the @size at @data. */
static gsize
check_arrays (const GstDepthFrame *frame, const gchar *header, const guint8 *data, gsize size,
              guint n_arrays)
{
  GPtrArray *entries = find_all ("\"(\\w+)\":(\\{\"dtype\"[^}]*\\})", header);
  gsize n_bytes = 0;

  g_assert_cmpuint (entries->len, ==, n_arrays);
  g_assert_cmpuint (frame->n_arrays, ==, n_arrays);
  for (guint i = 0; i < n_arrays; i++) {
    const gchar *name = ((gchar **) entries->pdata[i])[1],
                *entry = ((gchar **) entries->pdata[i])[2];
    const GstDepthArray *array = gst_depth_frame_find (frame, name);
    gdouble shape[GST_DEPTH_MAX_DIMS], offsets[2];

    g_assert_nonnull (array);
    g_assert_cmpstr (gst_depth_type_name (array->type), ==, value_of (entry, "dtype"));
    g_assert_cmpuint (array->n_dims, ==,
                      read_numbers (value_of (entry, "shape"), shape, G_N_ELEMENTS (shape)));
    for (guint k = 0; k < array->n_dims; k++)
      g_assert_cmpuint (array->shape[k], ==, shape[k]);

    g_assert_cmpuint (read_numbers (value_of (entry, "data_offsets"), offsets, 2), ==, 2);
    gsize begin = (gsize) offsets[0], end = (gsize) offsets[1];
    g_assert_cmpuint (end, <=, size);
    g_assert_cmpmem (array->data, gst_depth_array_bytes (array), data + begin, end - begin);
    n_bytes += end - begin;
  }
  return n_bytes;
}

static void
check_geometry (const GstDepthFrame *frame, const gchar *header)
{
  gdouble origin[3] = {}, range[6], voxel_size[3];

  g_assert_cmpuint (frame->width, ==, number_of (header, "width"));
  g_assert_cmpuint (frame->height, ==, number_of (header, "height"));
  read_numbers (value_of (header, "origin"), origin, 3);
  g_assert_cmpstr (numbers (frame->origin, 3), ==, numbers (origin, 3));
  if (frame->kind != GST_DEPTH_GRID)
    return;

  g_assert_cmpuint (read_numbers (value_of (header, "range"), range, 6), ==, 6);
  g_assert_cmpuint (read_numbers (value_of (header, "voxel-size"), voxel_size, 3), ==, 3);
  for (guint k = 0; k < 3; k++) {
    g_assert_cmpfloat (frame->grid.min[k], ==, range[k]);
    g_assert_cmpfloat (frame->grid.voxel_size[k], ==, voxel_size[k]);
    g_assert_cmpint (frame->grid.size[k], ==, round ((range[k + 3] - range[k]) / voxel_size[k]));
  }
}

/* The counters are the whole numbers that follow the calibration in a header. */
static void
check_counters (GstBuffer *buffer, const gchar *header, guint n_counters)
{
  GPtrArray *counters = find_all ("\"([-a-z]+)\":\"([0-9]+)\"", strstr (header, "\"calibration\""));

  g_assert_cmpuint (counters->len, ==, n_counters);
  for (guint i = 0; i < n_counters; i++) {
    gchar **groups = counters->pdata[i];

    g_assert_cmpstr (text ("%u", counter_of (buffer, groups[1])), ==, groups[2]);
  }
}

/* The file is a series of safetensors files. Each is the length of its header in 8 bytes, that
 * header in JSON, and the arrays. */
static void
check_stored_frames (const Sample *sample)
{
  GstBuffer *file = read_file (path_of (sample->name));
  const guint8 *at = buffer_bytes (file), *end = at + gst_buffer_get_size (file);
  Run *run = run_start (
      text ("filesrc location=%s ! pointclouddec name=decoder !" OUT, path_of (sample->name)));

  for (guint i = 0; i < sample->n_frames; i++) {
    g_assert_cmpint (end - at, >, 8);
    guint64 header_size = little_endian (at, 8);
    g_assert_cmpuint (header_size, <=, end - at - 8);
    const gchar *header = text ("%.*s", (gint) header_size, at + 8);
    at += 8 + header_size;
    g_assert_cmpstr (value_of (header, "gst-depth-version"), ==, "1");
    g_assert_cmpstr (value_of (header, "media-type"), ==, sample->media_type);

    GstBuffer *buffer = run_pull (run, "out");
    const GstDepthFrame *frame = parse_frame (buffer);
    assert_contains (run_caps (run, "decoder"), sample->media_type);
    g_assert_cmpstr (gst_depth_frame_kind_media_type (frame->kind), ==, sample->media_type);
    g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==, number_of (header, "pts"));
    g_assert_cmpuint (GST_BUFFER_DURATION (buffer), ==, number_of (header, "duration"));
    assert_rig_is (frame->cameras, value_of (header, "calibration"), sample->n_cameras);
    check_geometry (frame, header);
    check_counters (buffer, header, sample->n_counters);
    at += check_arrays (frame, header, at, end - at, sample->n_arrays);
  }
  g_assert_cmpint (end - at, ==, 0);
  g_assert_null (run_pull (run, "out"));
}

/* These are from GStreamer's Data Protocol 1.0. A packet's header is big-endian. */
enum {
  GDP_HEADER_SIZE = 62,
  GDP_TYPE_OFFSET = 4,
  GDP_LENGTH_OFFSET = 6,
  GDP_PTS_OFFSET = 10,
  GDP_TYPE_BUFFER = 1,
  GDP_TYPE_CAPS = 2,
};

/* Checks that each point lies on its pixel's ray, at the depth that @pixels holds. */
static void
check_deprojection (const GstDepthFrame *cloud, const gchar *calibration, const guint8 *pixels,
                    gsize size)
{
  TestCamera camera = read_camera (calibration);
  gdouble scale_m = number_of (calibration, "depth_scale");
  guint n_pixels = camera.width * camera.height;

  g_assert_cmpuint (size, ==, 2 * n_pixels);
  g_assert_cmpuint (rows_of (cloud, "position"), ==, n_pixels);
  for (guint i = 0; i < n_pixels; i++) {
    gdouble depth_m = (gdouble) little_endian (pixels + 2 * i, 2) * scale_m, ray[3];

    guint u = i % camera.width, v = i / camera.width;

    g_assert_true (camera_ray (&camera, u, v, ray));
    for (guint k = 0; k < 3; k++)
      assert_near (positions_of (cloud)[i][k], camera.pose[4 * k + 3] + depth_m * ray[k], 1e-5);
  }
}

/* The stream is depth video, whose calibration is in its caps. */
static void
check_gdp_stream (const Sample *sample)
{
  GstBuffer *file = read_file (path_of (sample->name));
  const guint8 *at = buffer_bytes (file), *end = at + gst_buffer_get_size (file);
  Run *run = run_start (text ("filesrc location=%s ! gdpdepay ! cudadeproject organized=true !" OUT,
                              path_of (sample->name)));
  const gchar *calibration = "";
  guint n_frames = 0;

  while (at < end) {
    g_assert_cmpint (end - at, >=, GDP_HEADER_SIZE);
    const guint8 *payload = at + GDP_HEADER_SIZE;
    guint type = big_endian (at + GDP_TYPE_OFFSET, 2),
          size = big_endian (at + GDP_LENGTH_OFFSET, 4);
    g_assert_cmpint (end - payload, >=, size);

    if (type == GDP_TYPE_CAPS) {
      g_autoptr (GstCaps) caps = gst_caps_from_string (text ("%.*s", (gint) size, payload));

      calibration = text (
          "%s", gst_structure_get_string (gst_caps_get_structure (caps, 0), "depth-calibration"));
    } else if (type == GDP_TYPE_BUFFER) {
      GstBuffer *buffer = run_pull (run, "out");
      const GstDepthFrame *cloud = parse_frame (buffer);

      g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==, big_endian (at + GDP_PTS_OFFSET, 8));
      assert_rig_is (cloud->cameras, calibration, sample->n_cameras);
      check_deprojection (cloud, calibration, payload, size);
      n_frames++;
    }
    at = payload + size;
  }
  g_assert_cmpuint (n_frames, ==, sample->n_frames);
  g_assert_null (run_pull (run, "out"));
}

static void
check_rig_file (const Sample *sample)
{
  GstBuffer *file = read_file (path_of (sample->name));
  g_autoptr (GError) error = nullptr;
  g_autoptr (GstDepthRig) rig = gst_depth_rig_load (path_of (sample->name), &error);

  g_assert_no_error (error);
  assert_rig_is (rig, text ("%.*s", (gint) gst_buffer_get_size (file), buffer_bytes (file)),
                 sample->n_cameras);
}

static void
check_each (Format format, void (*check) (const Sample *))
{
  for (gsize i = 0; i < G_N_ELEMENTS (samples); i++) {
    if (samples[i].format == format) {
      g_test_message ("%s", samples[i].name);
      check (&samples[i]);
    }
  }
}

TEST (compatibility, every_file_has_a_check)
{
  if (!test_needs_data ())
    return;

  g_autoptr (GError) error = nullptr;
  g_autoptr (GDir) folder = g_dir_open (path_of (""), 0, &error);
  guint n_files = 0;

  g_assert_no_error (error);
  for (const gchar *name; (name = g_dir_read_name (folder)); n_files++) {
    bool is_known = false;

    for (gsize i = 0; i < G_N_ELEMENTS (samples); i++)
      is_known |= g_str_equal (name, samples[i].name);
    if (!is_known)
      g_error ("nothing checks %s: add it to the samples in " __FILE__, path_of (name));
  }
  g_assert_cmpuint (n_files, ==, G_N_ELEMENTS (samples));
}

TEST (compatibility, stored_frames_of_every_kind_open_whole)
{
  if (test_needs_data ())
    check_each (STORED_FRAMES, check_stored_frames);
}

TEST (compatibility, a_gdp_stream_gives_the_points_of_its_depth_and_calibration)
{
  if (test_needs_data () && test_needs_elements ("gdpdepay"))
    check_each (GDP_STREAM, check_gdp_stream);
}

TEST (compatibility, a_rig_file_gives_its_cameras)
{
  if (test_needs_data ())
    check_each (RIG_FILE, check_rig_file);
}

TEST (compatibility, the_motion_of_three_cameras_ends_on_three_detections)
{
  /* The recorded scene's balls were here in its sixth and last frame, by depthtestsrc output=truth.
   * They are over 0.9 m apart, so no detection can count for two. */
  static const gdouble balls_m[3][3] = {
    { -0.2417, 0.8301, 1.0829 },
    { 0.3434, 0.2519, 1.5834 },
    { -0.5086, 0.0445, 1.7325 },
  };
  const gdouble voxel_m = 0.05;

  if (!test_needs_data ())
    return;
  const gchar *description = text (
      "cudamotionvoxel name=m range=-1.2,-1.2,0.6,1.2,1.2,2 voxel-size=%g ! cudagridpeaks !" OUT,
      voxel_m);
  for (guint i = 0; i < 3; i++)
    description = text ("%s filesrc location=%s ! pointclouddec ! m.sink_%u", description,
                        path_of (text ("motion_cam%u.frames", i)), i);
  Run *run = run_start (description);

  run_skip (run, "out", 5);
  const GstDepthFrame *detections = run_pull_frame (run, "out");
  g_assert_null (run_pull (run, "out"));
  g_assert_cmpuint (rows_of (detections, "position"), ==, 3);
  for (guint i = 0; i < 3; i++) {
    const gdouble *ball = balls_m[i];
    guint n_near = 0;

    for (guint row = 0; row < 3; row++) {
      const gfloat *p = positions_of (detections)[row];

      n_near += hypot (hypot (p[0] - ball[0], p[1] - ball[1]), p[2] - ball[2]) < voxel_m;
    }
    g_assert_cmpuint (n_near, ==, 1);
  }
  /* The receiver leaves out a frame that it can't read, and posts no error for it. */
  for (guint i = 0; i < 3; i++)
    g_assert_cmpfloat (stat_at (run_stats (run, "m"), "rejected-frames", i), ==, 0);
}
