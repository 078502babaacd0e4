/* Turns a file's fields into a cloud's arrays, by their roles. */
#include "common/frame/cloud.h"
#include "gather.h"
#include "kernels/core/element.h"
#include "viewpoint.h"

/* A coordinate beyond this marks a missing point. */
#define MAX_COORDINATE_M nextafter (1e12, 0)

typedef struct {
  const GstDepthPointFile *file;
  GstDepthFileField *fields;
  GstDepthFrame *cloud;
  GArray *routes;
  const GstDepthArray *colors; /* set if the colours are made from the file's channels */
} Work;

/* Fills @elements with a field of one value for each element of the array that has this @role.
 * Returns how many there are. */
static guint
find_elements (const Work *work, GstDepthFieldRole role, GstDepthFileField elements[4])
{
  guint n = 0;

  for (const GstDepthFileField *field = work->fields;
       field < work->fields + work->file->fields->len; field++) {
    for (gsize k = 0; field->role == role && k < field->count; k++, n++) {
      GstDepthFileField *element = &elements[field->element + k];

      *element = *field;
      element->count = 1;
      if (work->file->n_points > 0)
        element->data += k * dk_type_size (field->type);
    }
  }
  return n;
}

/* The array gets its memory later, once all the arrays are known. */
static const GstDepthArray *
add_array (Work *work, const gchar *name, DkType type, guint width)
{
  return gst_depth_frame_add (work->cloud, name, type, work->file->n_points, width,
                              GST_DEPTH_UNCOUNTED);
}

static void
add_vectors (Work *work, const gchar *name, const GstDepthFileField axes[3],
             const gdouble origin[3])
{
  const GstDepthArray *array = add_array (work, name, DK_F32, 3);

  for (gsize axis = 0; axis < 3; axis++)
    gst_depth_routes_add (work->routes,
                          &(GstDepthRoute){ axes[axis], array, axis, origin[axis], 1 });
}

/* Picks an origin for the cloud, along the axes whose coordinates are more precise than float32. */
static void
find_origin (Work *work, const GstDepthFileField axes[3])
{
  gdouble middle[3] = {};

  for (gint axis = 0; axis < 3; axis++) {
    if (axes[axis].type == DK_F32)
      continue;
    /* The range leaves out zeros, with which some maps mark a missing point. */
    GstDepthInterval range = gst_depth_file_find_range (work->file, &axes[axis], MAX_COORDINATE_M);

    /* If the range is wide compared with its distance from 0, then 0 is the best origin. */
    if (range.low <= range.high && range.high - range.low < MAX (range.low, -range.high))
      middle[axis] = (range.low + range.high) / 2;
  }
  gst_depth_origin_near (middle, work->cloud->origin);
}

static gboolean
add_positions (Work *work, GError **error)
{
  GstDepthFileField axes[4];

  if (find_elements (work, GST_DEPTH_ROLE_POSITION, axes) == 0)
    return gst_depth_fail_input (error, "it has no field x, y or z, and needs all three");
  find_origin (work, axes);
  add_vectors (work, "position", axes, work->cloud->origin);
  return TRUE;
}

static void
add_normals (Work *work)
{
  GstDepthFileField axes[4];

  if (find_elements (work, GST_DEPTH_ROLE_NORMAL, axes) > 0)
    add_vectors (work, "normal", axes, (gdouble[3]){});
}

/* With three channels, alpha is 255. The two @scales are for the colours and for alpha. */
static void
add_channels (Work *work, const GstDepthFileField channels[4], guint n, const gdouble scales[2])
{
  static const GstDepthFileField full = { .type = DK_U8,
                                          .count = 1,
                                          .data = (const guint8 *) "\xff" };

  work->colors = add_array (work, "color", DK_U8, 4);
  for (gsize c = 0; c < 4; c++)
    gst_depth_routes_add (work->routes, &(GstDepthRoute){ c < n ? channels[c] : full, work->colors,
                                                          c, 0, scales[c / 3] });
}

static void
add_packed_colors (Work *work, const GstDepthFileField *field)
{
  GstDepthFileField bytes[4];

  for (gsize c = 0; c < 4; c++) {
    guint byte = gst_depth_packed_color_bytes[c];

    bytes[c] = *field;
    bytes[c].type = DK_U8;
    if (work->file->n_points > 0)
      bytes[c].data += work->file->big_endian ? 3 - byte : byte;
  }
  add_channels (work, bytes, field->role == GST_DEPTH_ROLE_PACKED_RGBA ? 4 : 3,
                (gdouble[]){ 1, 1 });
}

/* Files don't say whether channels of more than a byte go up to 1, 255 or 65535, so the scale is
 * inferred from their values. */
static gdouble
channel_scale (const Work *work, const GstDepthFileField *channels, gint n)
{
  gdouble most = 0;

  for (gint c = 0; c < n && dk_type_size (channels[c].type) > 1; c++)
    most = fmax (most, gst_depth_file_find_range (work->file, &channels[c], INFINITY).high);
  return most > 255 ? 255 / 65535.0 : most < 2 && dk_type_is_float (channels->type) ? 255 : 1;
}

static void
add_colors (Work *work)
{
  GstDepthFileField channels[4];
  guint n = find_elements (work, GST_DEPTH_ROLE_CHANNELS, channels);

  if (n > 0)
    add_channels (work, channels, n,
                  (gdouble[]){ channel_scale (work, channels, 3),
                               n == 4 ? channel_scale (work, channels + 3, 1) : 1 });
  for (guint i = 0; i < work->file->fields->len; i++)
    if (gst_depth_field_is_packed_color (&work->fields[i]))
      add_packed_colors (work, &work->fields[i]);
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

  if (fields->role != GST_DEPTH_ROLE_OTHER || work->file->is_from_layout)
    return 1;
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
  const gchar *whole = gst_depth_field_array (fields);
  gsize width = (gsize) n_fields * fields->count;
  g_autofree gchar *name = g_strndup (whole, strlen (whole) - (n_fields > 1 ? strlen ("_0") : 0));

  if (strlen (name) >= GST_DEPTH_MAX_NAME)
    return gst_depth_fail_input (error, "the name \"%s\" must have at most %d bytes", name,
                                 GST_DEPTH_MAX_NAME - 1);
  if (work->cloud->n_arrays == GST_DEPTH_MAX_ARRAYS)
    return gst_depth_fail_input (error, "its fields make more than %d arrays",
                                 GST_DEPTH_MAX_ARRAYS);

  const GstDepthArray *array = add_array (work, name, fields->type, width > 1 ? width : 0);
  for (gsize i = 0; i < n_fields; i++)
    gst_depth_routes_add (work->routes, &(GstDepthRoute){ fields[i], array, i, 0, 1 });
  return TRUE;
}

static gboolean
check_names (const Work *work, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < work->file->fields->len; i++)
    if (work->fields[i].role != GST_DEPTH_ROLE_PADDING &&
        !g_hash_table_add (seen, work->fields[i].name))
      return gst_depth_fail_input (error, "it has the field %s twice", work->fields[i].name);
  return TRUE;
}

static gboolean
describe_cloud (Work *work, GError **error)
{
  const GstDepthPointFile *file = work->file;

  gst_depth_fields_recognize (work->fields, file->fields->len);
  if (!check_names (work, error) || !add_positions (work, error))
    return FALSE;
  add_normals (work);
  add_colors (work);
  for (guint i = 0, n; i < file->fields->len; i += n) {
    n = count_numbered (work, i);
    if (work->fields[i].role == GST_DEPTH_ROLE_OTHER &&
        !add_as_it_is (work, work->fields + i, n, error))
      return FALSE;
  }

  if (file->indexes_reference)
    gst_depth_cloud_set_indexes_reference (work->cloud);
  work->cloud->width = file->width;
  work->cloud->height = file->height;
  return TRUE;
}

/* Some of PCL's own camera clouds have half a turn about x, which only shows them upright. */
static gboolean
only_turns_upright (const gdouble pose[16])
{
  return pose[0] == 1 && pose[5] == -1 && pose[3] == 0 && pose[7] == 0 && pose[11] == 0;
}

gboolean
gst_depth_file_make_cloud (const GstDepthPointFile *file, GstDepthReading *reading, GError **error)
{
  g_autoptr (GArray) routes = g_array_new (FALSE, FALSE, sizeof (GstDepthRoute));
  g_auto (GstDepthFrame) cloud;
  Work work = { file, (GstDepthFileField *) file->fields->data, &cloud, routes };
  gboolean moves = file->has_viewpoint && reading->applies_viewpoint,
           leaves = file->has_viewpoint && !moves;
  DkPose motion;

  gst_depth_frame_init (&cloud, GST_DEPTH_POINTS, nullptr);
  if (!describe_cloud (&work, error))
    return FALSE;
  gst_depth_viewpoint_attach (&cloud, file->world_from_sensor, leaves);
  if (moves)
    motion = gst_depth_viewpoint_move_origin (&cloud, file->world_from_sensor);
  if (!reading->allocate (reading->user_data, &cloud, error))
    return FALSE;

  reading->rounding_m = gst_depth_file_gather (file, routes);
  reading->left_viewpoint = leaves && !only_turns_upright (file->world_from_sensor);
  if (work.colors)
    mend_alpha (work.colors->data, file->n_points);
  if (moves)
    gst_depth_viewpoint_move_points (&cloud, &motion);
  return TRUE;
}
