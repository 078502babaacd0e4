/* Makes a cloud's arrays of a file's fields, by the names that point cloud tools give them. */
#include "kernels/element.h"
#include "reader.h"

typedef struct {
  const GstDepthPointFile *file;
  GstDepthFileCloud *cloud;
  GstDepthFileField *fields;
  gboolean *used;
} Work;

static GstDepthFileField *
find_field (const Work *work, const gchar *name)
{
  for (guint i = 0; i < work->file->fields->len; i++)
    if (work->fields[i].count == 1 && g_ascii_strcasecmp (work->fields[i].name, name) == 0)
      return &work->fields[i];
  return NULL;
}

/* Takes the first set of names of which all three are there. */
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

static inline gdouble
value_of (const Work *work, const GstDepthFileField *field, gsize point)
{
  gfloat value;

  if (field->type != DK_F32 || work->file->big_endian)
    return gst_depth_file_load (field->data + point * field->stride, field->type,
                                work->file->big_endian);
  memcpy (&value, field->data + point * field->stride, sizeof value);
  return value;
}

static gpointer
add_array (Work *work, const gchar *name, DkType type, guint width, GError **error)
{
  GstDepthFrame *frame = &work->cloud->frame;

  if (frame->n_arrays == GST_DEPTH_MAX_ARRAYS) {
    (void) gst_depth_fail_input (error, "its fields make more than %d arrays",
                                 GST_DEPTH_MAX_ARRAYS);
    return NULL;
  }
  GstDepthArray *array =
      gst_depth_frame_add (frame, name, type, work->file->n_points, width, GST_DEPTH_UNCOUNTED);
  if (!(array->data = g_try_malloc (gst_depth_array_bytes (array) + 1)))
    (void) gst_depth_fail (error, RESOURCE, NO_SPACE_LEFT, "no room for %zu bytes of points",
                           gst_depth_array_bytes (array));
  return array->data;
}

/* For coordinates that are finer than float32. */
static void
find_origin (Work *work, const GstDepthFileField *const axes[3])
{
  gdouble middle[3] = { 0 };

  for (gint axis = 0; axis < 3; axis++) {
    gdouble low = INFINITY, high = -INFINITY;

    for (gsize i = 0; i < work->file->n_points && axes[axis]->type != DK_F32; i++) {
      gdouble x = value_of (work, axes[axis], i);

      /* Some maps mark a missing point with zeros. */
      if (fabs (x) < 1e12 && x != 0) {
        low = MIN (low, x);
        high = MAX (high, x);
      }
    }
    /* What reaches back towards 0 is best served by that. */
    middle[axis] = low <= high && high - low < MAX (low, -high) ? (low + high) / 2 : 0;
  }
  gst_depth_origin_near (middle, work->cloud->frame.origin);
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

  gfloat *positions = add_array (work, "position", DK_F32, 3, error);
  for (gsize i = 0; positions && i < work->file->n_points; i++) {
    for (gsize axis = 0; axis < 3; axis++) {
      gdouble x = value_of (work, axes[axis], i) - work->cloud->frame.origin[axis];
      gdouble rounding = fabs ((positions[3 * i + axis] = (gfloat) x) - x);

      work->cloud->rounding_m =
          rounding > work->cloud->rounding_m ? rounding : work->cloud->rounding_m;
    }
  }
  return positions != NULL;
}

static gboolean
add_normals (Work *work, GError **error)
{
  static const gchar *const names[][3] = { { "nx", "ny", "nz" },
                                           { "normal_x", "normal_y", "normal_z" },
                                           { "normalx", "normaly", "normalz" } };
  const GstDepthFileField *axes[3];

  if (!take_triple (work, names, G_N_ELEMENTS (names), axes))
    return TRUE;
  gfloat *normals = add_array (work, "normal", DK_F32, 3, error);
  for (gsize i = 0; normals && i < work->file->n_points; i++)
    for (gsize axis = 0; axis < 3; axis++)
      normals[3 * i + axis] = (gfloat) value_of (work, axes[axis], i);
  return normals != NULL;
}

/* Some files leave alpha at 0 throughout. There, only what is black as well has no colour. */
static gboolean
mend_alpha (const Work *work, guint8 *colors)
{
  gsize n = colors ? work->file->n_points : 0, first_opaque = 0;

  while (first_opaque < n && colors[4 * first_opaque + 3] == 0)
    first_opaque++;
  for (gsize i = 0; i < n && first_opaque == n; i++)
    colors[4 * i + 3] = GST_READ_UINT32_BE (colors + 4 * i) ? 255 : 0;
  return colors != NULL;
}

/* PCL's four bytes of blue, green, red and alpha, whatever type it calls them. */
static gboolean
add_packed_colors (Work *work, GError **error)
{
  const GstDepthFileField *with_alpha = find_field (work, "rgba"),
                          *field = with_alpha ? with_alpha : find_field (work, "rgb");

  if (!field || dk_type_size (field->type) != 4)
    return TRUE;
  work->used[field - work->fields] = TRUE;
  guint8 *colors = add_array (work, "color", DK_U8, 4, error);
  for (gsize i = 0; colors && i < work->file->n_points; i++) {
    guint32 argb = (guint32) gst_depth_file_load (field->data + i * field->stride, DK_U32,
                                                  work->file->big_endian);

    GST_WRITE_UINT32_BE (colors + 4 * i, argb << 8 | (with_alpha ? argb >> 24 : 255));
  }
  return mend_alpha (work, colors);
}

/* Files don't say whether wide channels go up to 1, 255 or 65535, but their values do. */
static gdouble
channel_scale (const Work *work, const GstDepthFileField *const *channels, gint n)
{
  gdouble most = 0;

  for (gint c = 0; c < n && dk_type_size (channels[c]->type) > 1; c++)
    for (gsize i = 0; i < work->file->n_points; i++)
      most = fmax (most, value_of (work, channels[c], i));
  return most > 255 ? 255 / 65535.0 : most < 2 && dk_type_is_float (channels[0]->type) ? 255 : 1;
}

static gboolean
add_colors (Work *work, GError **error)
{
  static const gchar *const names[][3] = { { "red", "green", "blue" },
                                           { "r", "g", "b" },
                                           { "diffuse_red", "diffuse_green", "diffuse_blue" } };
  const GstDepthFileField *channels[4];

  if (!take_triple (work, names, G_N_ELEMENTS (names), channels))
    return add_packed_colors (work, error);
  if ((channels[3] = find_field (work, channels[0]->name[1] ? "alpha" : "a")))
    work->used[channels[3] - work->fields] = TRUE;

  guint8 *colors = add_array (work, "color", DK_U8, 4, error);
  gdouble scales[2] = { channel_scale (work, channels, 3),
                        channels[3] ? channel_scale (work, channels + 3, 1) : 1 };
  for (gsize i = 0; colors && i < work->file->n_points; i++) {
    for (gsize c = 0; c < 4; c++) {
      gdouble value = channels[c] ? value_of (work, channels[c], i) * scales[c / 3] : 255;

      colors[4 * i + c] = value > 0 ? (guint8) lround (MIN (value, 255)) : 0;
    }
  }
  return mend_alpha (work, colors);
}

/* How many fields from @first on are NAME_0, NAME_1 and so on. */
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
  static const gchar *const known[] = { "intensity", "curvature", "ring", "viewpoint", NULL };
  gsize size = dk_type_size (fields->type), width = (gsize) n_fields * fields->count;
  g_autofree gchar *name = g_strndup (fields->name, strlen (fields->name) - (n_fields > 1 ? 2 : 0));
  g_autofree gchar *lower = g_ascii_strdown (name, -1);
  guint8 *to = add_array (work, g_strv_contains (known, lower) ? lower : name, fields->type,
                          width > 1 ? width : 0, error);

  for (gsize i = 0; to && i < work->file->n_points; i++) {
    for (const GstDepthFileField *field = fields; field < fields + n_fields; field++) {
      const guint8 *from = field->data + i * field->stride;

      for (gsize byte = 0; byte < field->count * size; byte++)
        *to++ = from[work->file->big_endian ? byte ^ (size - 1) : byte];
    }
  }
  return to != NULL;
}

static gboolean
check_names (const Work *work, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < work->file->fields->len; i++) {
    /* That is padding. */
    work->used[i] = g_str_equal (work->fields[i].name, "_");
    if (!work->used[i] && !g_hash_table_add (seen, work->fields[i].name))
      return gst_depth_fail_input (error, "it has the field %s twice", work->fields[i].name);
  }
  return TRUE;
}

gboolean
gst_depth_file_make_cloud (const GstDepthPointFile *file, GstDepthFileCloud *cloud, GError **error)
{
  g_autofree gboolean *used = g_new (gboolean, file->fields->len);
  Work work = { file, cloud, (GstDepthFileField *) file->fields->data, used };
  GstDepthCamera sensor;

  cloud->rounding_m = 0;
  if (!check_names (&work, error) || !add_positions (&work, error) || !add_normals (&work, error) ||
      !add_colors (&work, error))
    return FALSE;
  for (guint i = 0, n; i < file->fields->len; i += n) {
    n = count_numbered (&work, i);
    if (!used[i] && !add_as_it_is (&work, work.fields + i, n, error))
      return FALSE;
  }

  cloud->frame.width = file->width;
  cloud->frame.height = file->height;
  gst_depth_camera_init (&sensor);
  gst_depth_camera_set_pose (&sensor, file->world_from_sensor, 16);
  if (!dk_matrix_is_identity (file->world_from_sensor))
    cloud->frame.cameras = gst_depth_rig_new (&sensor, 1);
  return gst_depth_frame_validate (&cloud->frame, error);
}

void
gst_depth_file_cloud_clear (GstDepthFileCloud *cloud)
{
  for (guint i = 0; i < cloud->frame.n_arrays; i++)
    g_free (cloud->frame.arrays[i].data);
  gst_depth_frame_clear (&cloud->frame);
}
