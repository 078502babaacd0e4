/* Turns a file's fields into a cloud's arrays, by the names that point cloud tools give them. */
#include "common/frame/cloud.h"
#include "gather.h"
#include "kernels/core/element.h"

/* A coordinate beyond this marks a missing point. */
#define MAX_COORDINATE_M nextafter (1e12, 0)

typedef struct {
  const GstDepthPointFile *file;
  GstDepthFileField *fields;
  gboolean *used;
  GstDepthFrame *cloud;
  GArray *routes;
  const GstDepthArray *colors; /* set if the colours are made from the file's channels */
} Work;

static GstDepthFileField *
find_field (const Work *work, const gchar *name)
{
  for (guint i = 0; i < work->file->fields->len; i++)
    if (work->fields[i].count == 1 && g_ascii_strcasecmp (work->fields[i].name, name) == 0)
      return &work->fields[i];
  return nullptr;
}

/* Finds the first set of names of which the file has all three, and marks those fields as used. */
static gboolean
take_triple (Work *work, const gchar *const names[][3], gsize n_sets,
             const GstDepthFileField *found[3])
{
  for (gsize set = 0; set < n_sets; set++) {
    for (gint i = 0; i < 3; i++)
      found[i] = find_field (work, names[set][i]);
    if (found[0] && found[1] && found[2]) {
      for (gint i = 0; i < 3; i++)
        work->used[found[i] - work->fields] = TRUE;
      return TRUE;
    }
  }
  return FALSE;
}

/* The array gets its memory later, once all the arrays are known. */
static const GstDepthArray *
add_array (Work *work, const gchar *name, DkType type, guint width)
{
  return gst_depth_frame_add (work->cloud, name, type, work->file->n_points, width,
                              GST_DEPTH_UNCOUNTED);
}

static void
add_vectors (Work *work, const gchar *name, const GstDepthFileField *const axes[3],
             const gdouble origin[3])
{
  const GstDepthArray *array = add_array (work, name, DK_F32, 3);

  for (gsize axis = 0; axis < 3; axis++)
    gst_depth_routes_add (work->routes,
                          &(GstDepthRoute){ *axes[axis], array, axis, origin[axis], 1 });
}

/* Picks an origin for the cloud, along the axes whose coordinates are more precise than float32. */
static void
find_origin (Work *work, const GstDepthFileField *const axes[3])
{
  gdouble middle[3] = {};

  for (gint axis = 0; axis < 3; axis++) {
    if (axes[axis]->type == DK_F32)
      continue;
    /* The range leaves out zeros, with which some maps mark a missing point. */
    GstDepthInterval range = gst_depth_file_find_range (work->file, axes[axis], MAX_COORDINATE_M);

    /* If the range is wide compared with its distance from 0, then 0 is the best origin. */
    if (range.low <= range.high && range.high - range.low < MAX (range.low, -range.high))
      middle[axis] = (range.low + range.high) / 2;
  }
  gst_depth_origin_near (middle, work->cloud->origin);
}

static gboolean
add_positions (Work *work, GError **error)
{
  static const gchar *const names[][3] = { { "x", "y", "z" } };
  const GstDepthFileField *axes[3];

  if (!take_triple (work, names, 1, axes))
    return gst_depth_fail_input (error, "it has no field %s",
                                 !axes[0]   ? "x"
                                 : !axes[1] ? "y"
                                            : "z");
  find_origin (work, axes);
  add_vectors (work, "position", axes, work->cloud->origin);
  return TRUE;
}

static void
add_normals (Work *work)
{
  static const gchar *const names[][3] = { { "nx", "ny", "nz" },
                                           { "normal_x", "normal_y", "normal_z" },
                                           { "normalx", "normaly", "normalz" } };
  const GstDepthFileField *axes[3];

  if (take_triple (work, names, G_N_ELEMENTS (names), axes))
    add_vectors (work, "normal", axes, (gdouble[3]){});
}

/* A channel that is null is filled with 255. The two @scales are for the colours and for alpha. */
static void
add_channels (Work *work, const GstDepthFileField *const channels[4], const gdouble scales[2])
{
  static const GstDepthFileField full = { .type = DK_U8,
                                          .count = 1,
                                          .data = (const guint8 *) "\xff" };

  work->colors = add_array (work, "color", DK_U8, 4);
  for (gsize c = 0; c < 4; c++)
    gst_depth_routes_add (work->routes, &(GstDepthRoute){ channels[c] ? *channels[c] : full,
                                                          work->colors, c, 0, scales[c / 3] });
}

/* Unpacks PCL's colour field, which is four bytes of blue, green, red and alpha, whatever type the
 * file declares. */
static void
add_packed_colors (Work *work)
{
  static const guint8 rgba_from_bgra[] = { 2, 1, 0, 3 };
  const GstDepthFileField *with_alpha = find_field (work, "rgba"),
                          *field = with_alpha ? with_alpha : find_field (work, "rgb");
  GstDepthFileField bytes[4];

  if (!field || dk_type_size (field->type) != 4)
    return;
  work->used[field - work->fields] = TRUE;
  for (gsize c = 0; c < 4; c++) {
    bytes[c] = *field;
    bytes[c].type = DK_U8;
    if (work->file->n_points > 0)
      bytes[c].data += work->file->big_endian ? 3 - rgba_from_bgra[c] : rgba_from_bgra[c];
  }
  add_channels (work,
                (const GstDepthFileField *[]){ bytes, bytes + 1, bytes + 2,
                                               with_alpha ? bytes + 3 : nullptr },
                (gdouble[]){ 1, 1 });
}

/* Files don't say whether channels of more than a byte go up to 1, 255 or 65535, so the scale is
 * inferred from their values. */
static gdouble
channel_scale (const Work *work, const GstDepthFileField *const *channels, gint n)
{
  gdouble most = 0;

  for (gint c = 0; c < n && dk_type_size (channels[c]->type) > 1; c++)
    most = fmax (most, gst_depth_file_find_range (work->file, channels[c], INFINITY).high);
  return most > 255 ? 255 / 65535.0 : most < 2 && dk_type_is_float (channels[0]->type) ? 255 : 1;
}

static void
add_colors (Work *work)
{
  static const gchar *const names[][3] = { { "red", "green", "blue" },
                                           { "r", "g", "b" },
                                           { "diffuse_red", "diffuse_green", "diffuse_blue" } };
  const GstDepthFileField *channels[4];

  if (!take_triple (work, names, G_N_ELEMENTS (names), channels)) {
    add_packed_colors (work);
    return;
  }
  if ((channels[3] = find_field (work, channels[0]->name[1] ? "alpha" : "a")))
    work->used[channels[3] - work->fields] = TRUE;
  add_channels (work, channels,
                (gdouble[]){ channel_scale (work, channels, 3),
                             channels[3] ? channel_scale (work, channels + 3, 1) : 1 });
}

/* Some files leave alpha at 0 throughout. In those, every point that isn't black is made opaque. */
static void
mend_alpha (guint8 *colors, gsize n)
{
  for (gsize i = 0; i < n; i++)
    if (colors[4 * i + 3] != 0)
      return;
  for (gsize i = 0; i < n; i++)
    colors[4 * i + 3] = GST_READ_UINT32_BE (colors + 4 * i) ? 255 : 0;
}

/* Returns how many fields from @first on are named NAME_0, NAME_1 and so on, and at least 1. */
static guint
count_numbered (const Work *work, guint first)
{
  const GstDepthFileField *fields = work->fields + first;
  gint stem = (gint) strlen (fields->name) - 1;
  guint n = 0;

  for (; stem > 1 && g_str_has_suffix (fields->name, "_0") && first + n < work->file->fields->len;
       n++) {
    g_autofree gchar *name = g_strdup_printf ("%.*s%u", stem, fields->name, n);

    if (!g_str_equal (fields[n].name, name) || fields[n].type != fields->type ||
        fields[n].count != 1)
      break;
  }
  return MAX (n, 1);
}

static gboolean
add_as_it_is (Work *work, const GstDepthFileField *fields, guint n_fields, GError **error)
{
  static const gchar *const known[] = { "intensity", "curvature", "ring", "viewpoint", nullptr };
  gsize width = (gsize) n_fields * fields->count;
  g_autofree gchar *name = g_strndup (fields->name, strlen (fields->name) - (n_fields > 1 ? 2 : 0));
  g_autofree gchar *lower = g_ascii_strdown (name, -1);

  if (work->cloud->n_arrays == GST_DEPTH_MAX_ARRAYS)
    return gst_depth_fail_input (error, "its fields make more than %d arrays",
                                 GST_DEPTH_MAX_ARRAYS);

  const GstDepthArray *array = add_array (work, g_strv_contains (known, lower) ? lower : name,
                                          fields->type, width > 1 ? width : 0);
  for (gsize i = 0; i < n_fields; i++)
    gst_depth_routes_add (work->routes, &(GstDepthRoute){ fields[i], array, i, 0, 1 });
  return TRUE;
}

static gboolean
check_names (const Work *work, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < work->file->fields->len; i++) {
    /* A field named _ is padding. */
    work->used[i] = g_str_equal (work->fields[i].name, "_");
    if (!work->used[i] && !g_hash_table_add (seen, work->fields[i].name))
      return gst_depth_fail_input (error, "it has the field %s twice", work->fields[i].name);
  }
  return TRUE;
}

static gboolean
describe_cloud (Work *work, GError **error)
{
  const GstDepthPointFile *file = work->file;
  GstDepthCamera sensor;

  if (!check_names (work, error) || !add_positions (work, error))
    return FALSE;
  add_normals (work);
  add_colors (work);
  for (guint i = 0, n; i < file->fields->len; i += n) {
    n = count_numbered (work, i);
    if (!work->used[i] && !add_as_it_is (work, work->fields + i, n, error))
      return FALSE;
  }

  if (file->indexes_reference)
    gst_depth_cloud_set_indexes_reference (work->cloud);
  work->cloud->width = file->width;
  work->cloud->height = file->height;
  gst_depth_camera_init (&sensor);
  gst_depth_camera_set_pose (&sensor, file->world_from_sensor, 16);
  if (!dk_matrix_is_identity (file->world_from_sensor))
    work->cloud->cameras = gst_depth_rig_new (&sensor, 1);
  return TRUE;
}

gboolean
gst_depth_file_make_cloud (const GstDepthPointFile *file, GstDepthAllocateFunc allocate,
                           gpointer user_data, gdouble *rounding_m, GError **error)
{
  g_autofree gboolean *used = g_new (gboolean, file->fields->len);
  g_autoptr (GArray) routes = g_array_new (FALSE, FALSE, sizeof (GstDepthRoute));
  g_auto (GstDepthFrame) cloud;
  Work work = { file, (GstDepthFileField *) file->fields->data, used, &cloud, routes };

  gst_depth_frame_init (&cloud, GST_DEPTH_POINTS, nullptr);
  if (!describe_cloud (&work, error) || !allocate (user_data, &cloud, error))
    return FALSE;

  *rounding_m = gst_depth_file_gather (file, routes);
  if (work.colors)
    mend_alpha (work.colors->data, file->n_points);
  return TRUE;
}
