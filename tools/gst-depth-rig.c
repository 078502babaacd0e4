/* Prints calibration files of any kind as one rig file. */
#include "common/camera/importers/calibrationfile.h"
#include "common/util/error.h"
#include "common/util/text.h"

#include <locale.h>
#include <stdio.h>

typedef struct {
  GArray *cameras;
  /* These options apply to the next file. */
  gchar *camera, *name, *size, *pose, *depth_scale, *unit, *pixel_origin;
} Job;

static gboolean
set_size (GstDepthCamera *camera, const gchar *text, GError **error)
{
  g_auto (GStrv) sides = g_strsplit_set (text, "xX", -1);
  guint64 width, height;

  if (g_strv_length (sides) != 2 ||
      !g_ascii_string_to_unsigned (sides[0], 10, 1, GST_DEPTH_MAX_SIDE, &width, nullptr) ||
      !g_ascii_string_to_unsigned (sides[1], 10, 1, GST_DEPTH_MAX_SIDE, &height, nullptr))
    return gst_depth_fail_setting (error, "--size is \"%s\", but must be like 640x480", text);
  if (camera->geometry.lens.width || !gst_depth_camera_has_lens (camera))
    return gst_depth_camera_fit (camera, width, height, error);
  gst_depth_camera_set_size (camera, width, height);
  return TRUE;
}

static gboolean
convert_to_metres (GstDepthCamera *camera, const gchar *unit, GError **error)
{
  static const struct {
    const gchar *name;
    gdouble length_m;
  } units[] = { { "m", 1 }, { "cm", 0.01 }, { "mm", 0.001 }, { "in", 0.0254 }, { "ft", 0.3048 } };
  gdouble *pose = camera->geometry.world_from_camera, length_m;

  if (!gst_depth_parse_number (unit, &length_m))
    length_m = 0;
  for (gsize i = 0; i < G_N_ELEMENTS (units); i++)
    if (g_ascii_strcasecmp (unit, units[i].name) == 0)
      length_m = units[i].length_m;
  if (length_m <= 0)
    return gst_depth_fail_setting (
        error,
        "--unit is \"%s\", but must be m, cm, mm, in, ft, or a length in metres such as 0.025",
        unit);
  for (gsize row = 0; row < 3; row++)
    pose[4 * row + 3] *= length_m;
  return gst_depth_pose_validate (pose, "the pose in this --unit", error);
}

static gboolean
move (GstDepthCamera *camera, const gchar *text, GError **error)
{
  gdouble *pose = camera->geometry.world_from_camera, motion[16];
  GstDepthVector numbers;

  if (!gst_depth_parse_vector (text, &numbers) || (numbers.n != 12 && numbers.n != 16))
    return gst_depth_fail_setting (error, "--pose must be 12 or 16 comma-separated numbers");
  gst_depth_pose_from_numbers (motion, &numbers);
  gst_depth_pose_multiply (pose, motion, pose);
  return gst_depth_pose_validate (motion, "--pose", error);
}

static gboolean
add_camera (Job *job, GstDepthCamera camera, gboolean is_alone, GError **error)
{
  g_autofree gchar *name = !job->name ? g_strdup (camera.name)
                           : is_alone ? g_strdup (job->name)
                                      : g_strconcat (job->name, "-", camera.name, nullptr);

  if (g_strlcpy (camera.name, name, sizeof camera.name) >= sizeof camera.name ||
      !g_utf8_validate (name, -1, nullptr))
    return gst_depth_fail_setting (error, "the name \"%s\" must be at most %zu bytes of UTF-8",
                                   name, sizeof camera.name - 1);
  if (job->depth_scale && !(gst_depth_parse_number (job->depth_scale, &camera.depth_scale_m) &&
                            gst_depth_scale_validate (camera.depth_scale_m, nullptr)))
    return gst_depth_fail_setting (error, "--depth-scale must be metres per step, such as 0.001");
  if ((job->size && !set_size (&camera, job->size, error)) ||
      (job->unit && !convert_to_metres (&camera, job->unit, error)) ||
      (job->pose && !move (&camera, job->pose, error)))
    return FALSE;
  g_array_append_val (job->cameras, camera);
  return TRUE;
}

static gboolean
forget_options (Job *job)
{
  gchar **options[] = { &job->camera,      &job->name, &job->size,        &job->pose,
                        &job->depth_scale, &job->unit, &job->pixel_origin };
  gboolean any = FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (options); i++) {
    any |= *options[i] != nullptr;
    g_clear_pointer (options[i], g_free);
  }
  return any;
}

static GstDepthRig *
load (const Job *job, const gchar *path, GError **error)
{
  if (!job->pixel_origin)
    return gst_depth_rig_load (path, error);
  if (g_str_equal (job->pixel_origin, "top-left"))
    return gst_depth_rig_load_full (path, GST_DEPTH_PIXEL_ORIGIN_TOP_LEFT, error);
  if (g_str_equal (job->pixel_origin, "bottom-left"))
    return gst_depth_rig_load_full (path, GST_DEPTH_PIXEL_ORIGIN_BOTTOM_LEFT, error);
  (void) gst_depth_fail_setting (
      error, "--pixel-origin is \"%s\", but must be top-left or bottom-left", job->pixel_origin);
  return nullptr;
}

/* Prints the caveats that no option has settled, since a rig file doesn't keep them. */
static void
print_caveats (const Job *job, const GstDepthRig *rig)
{
  const gchar *settled_by[GST_DEPTH_N_CAVEATS] = { [GST_DEPTH_CAVEAT_RECTIFIED] = job->camera,
                                                   [GST_DEPTH_CAVEAT_UNIT] = job->unit };

  for (guint i = 0; i < GST_DEPTH_N_CAVEATS; i++)
    if (rig->caveats[i] && !settled_by[i])
      g_printerr ("gst-depth-rig: warning: %s\n", rig->caveats[i]);
}

static gboolean
add_file (Job *job, const gchar *path, GError **error)
{
  g_autoptr (GstDepthRig) rig = load (job, path, error);

  if (!rig)
    return FALSE;
  const GstDepthCamera *first =
      job->camera ? gst_depth_rig_find (rig, job->camera, error) : rig->cameras;
  guint n = job->camera ? 1 : rig->n_cameras;
  for (guint i = 0; i < n; i++)
    if (!first || !add_camera (job, first[i], n == 1, error))
      return gst_depth_fail_in (error, "%s: ", path);
  print_caveats (job, rig);
  forget_options (job);
  return TRUE;
}

/* This makes a new GOptionContext for each file, since one that was used again would free the last
 * file's strings a second time. */
static gboolean
parse_options (Job *job, gint *argc, gchar ***argv, GError **error)
{
  const GOptionEntry options[] = {
    { "camera", 'c', 0, G_OPTION_ARG_FILENAME, &job->camera,
      "Take only this camera of the file, such as a ROS file's \"rectified\"", "NAME|INDEX" },
    { "name", 'n', 0, G_OPTION_ARG_FILENAME, &job->name,
      "Call it this; of several, put this before their names", "NAME" },
    { "size", 's', 0, G_OPTION_ARG_FILENAME, &job->size,
      "Give the intrinsics for pictures of this size", "WIDTHxHEIGHT" },
    { "pose", 'p', 0, G_OPTION_ARG_FILENAME, &job->pose,
      "Where the file's world lies in the rig's, row by row", "12 OR 16 NUMBERS" },
    { "depth-scale", 'd', 0, G_OPTION_ARG_FILENAME, &job->depth_scale, "Metres per step of depth",
      "NUMBER" },
    { "unit", 'u', 0, G_OPTION_ARG_FILENAME, &job->unit,
      "The file's unit of length, by name or in metres", "m|cm|mm|in|ft|NUMBER" },
    { "pixel-origin", 0, 0, G_OPTION_ARG_FILENAME, &job->pixel_origin,
      "Where the pixels of a DLT table count from", "top-left|bottom-left" },
    {},
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("FILE [[OPTION…] FILE]…");

  g_option_context_set_summary (
      context, "Prints calibration files as one rig file. Options count for the file after them.");
  g_option_context_add_main_entries (context, options, nullptr);
  g_option_context_set_strict_posix (context, TRUE);
  return g_option_context_parse (context, argc, argv, error);
}

static gboolean
run (Job *job, gchar **argv, GError **error)
{
  gint argc = (gint) g_strv_length (argv);

  /* Each file stands in for the program's name before the next one's options. */
  for (; parse_options (job, &argc, &argv, error); argc--, argv++) {
    if (argc < 2)
      return (!forget_options (job) && job->cameras->len > 0) ||
             gst_depth_fail_setting (error, "a file must come last: see --help");
    if (!add_file (job, argv[1], error))
      return FALSE;
  }
  return FALSE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GArray) cameras = g_array_new (FALSE, FALSE, sizeof (GstDepthCamera));
  g_autoptr (GError) error = nullptr;
  Job job = { cameras };

  setlocale (LC_ALL, "");
  if (!run (&job, argv, &error)) {
    forget_options (&job);
    g_printerr ("gst-depth-rig: %s\n", error->message);
    return 1;
  }
  g_autofree gchar *rig =
      gst_depth_rig_format ((const GstDepthCamera *) cameras->data, cameras->len, "\n");
  return puts (rig) < 0 || fflush (stdout) != 0;
}
