#include "ply.h"
#include "error.h"
#include "kernels/element.h"

#define MAX_PROPERTIES 4096

/* PLY has no half floats and no 64-bit integers. */
static const struct {
  const gchar *name;
  DkType stored_as;
} types[DK_N_TYPES] = {
  [DK_BOOL] = { "uchar", DK_BOOL }, [DK_U8] = { "uchar", DK_U8 },
  [DK_I8] = { "char", DK_I8 },      [DK_U16] = { "ushort", DK_U16 },
  [DK_I16] = { "short", DK_I16 },   [DK_F16] = { "float", DK_F32 },
  [DK_U32] = { "uint", DK_U32 },    [DK_I32] = { "int", DK_I32 },
  [DK_F32] = { "float", DK_F32 },   [DK_U64] = { "double", DK_F64 },
  [DK_I64] = { "double", DK_F64 },  [DK_F64] = { "double", DK_F64 },
};

static const struct {
  const gchar *array;
  gsize width;
  const gchar *properties[4];
} conventions[] = {
  { "position", 3, { "x", "y", "z" } },
  { "normal", 3, { "nx", "ny", "nz" } },
  { "color", 4, { "red", "green", "blue", "alpha" } },
};

static gchar *
property_name (const GstDepthArray *array, gsize element)
{
  gsize width = gst_depth_array_width (array);

  for (gsize i = 0; i < G_N_ELEMENTS (conventions); i++)
    if (g_str_equal (array->name, conventions[i].array) && width == conventions[i].width)
      return g_strdup (conventions[i].properties[element]);

  gchar *name = width == 1 && *array->name ? g_strdup (array->name)
                                           : g_strdup_printf ("%s_%zu", array->name, element);
  /* A name is one word of the header. */
  return g_strcanon (name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-", '_');
}

static gboolean
append_properties (GString *header, const GstDepthArray *const *arrays, guint n, GError **error)
{
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < n; i++) {
    for (gsize element = 0; element < gst_depth_array_width (arrays[i]); element++) {
      gchar *name = property_name (arrays[i], element);

      g_string_append_printf (header, "property %s %s\n", types[arrays[i]->type].name, name);
      if (!g_hash_table_add (names, name))
        return gst_depth_fail_input (error, "two arrays would both be the PLY property \"%s\"",
                                     name);
      if (g_hash_table_size (names) > MAX_PROPERTIES)
        return gst_depth_fail_input (error, "a point can have at most %d values in a file",
                                     MAX_PROPERTIES);
    }
  }
  return TRUE;
}

static guint8 *
write_row (guint8 *to, const GstDepthArray *array, gsize width, gsize row)
{
  DkType stored_as = types[array->type].stored_as;
  gsize size = dk_type_size (stored_as);

  if (stored_as == array->type)
    return mempcpy (to, (const guint8 *) array->data + row * width * size, width * size);
  for (gsize i = row * width; i < (row + 1) * width; i++) {
    gdouble wide = dk_element_load (array->data, array->type, i);
    gfloat narrow = (gfloat) wide;

    to = mempcpy (to, stored_as == DK_F64 ? (gconstpointer) &wide : &narrow, size);
  }
  return to;
}

GstBuffer *
gst_depth_ply_encode (const GstDepthFrame *cloud, GError **error)
{
  const GstDepthArray *arrays[GST_DEPTH_MAX_ARRAYS] = { gst_depth_frame_find (cloud, "position") };
  const DkVec3 *positions = arrays[0]->data;
  gsize widths[GST_DEPTH_MAX_ARRAYS], row_bytes = 0, n_finite = 0;
  guint n_arrays = 1, n_rows = arrays[0]->shape[0];

  for (guint i = 0; i < cloud->n_arrays; i++)
    if (&cloud->arrays[i] != arrays[0])
      arrays[n_arrays++] = &cloud->arrays[i];
  for (guint i = 0; i < n_arrays; i++) {
    widths[i] = gst_depth_array_width (arrays[i]);
    row_bytes += widths[i] * dk_type_size (types[arrays[i]->type].stored_as);
  }
  for (guint row = 0; row < n_rows; row++)
    n_finite += dk_is_finite (positions[row]);

  g_autoptr (GString) header = g_string_new (NULL);
  g_string_printf (header,
                   "ply\nformat binary_little_endian 1.0\ncomment gst-depth\nelement vertex %zu\n",
                   n_finite);
  if (!append_properties (header, arrays, n_arrays, error))
    return NULL;
  g_string_append (header, "end_header\n");

  gsize size = header->len + n_finite * row_bytes;
  guint8 *file = g_malloc (size), *to = mempcpy (file, header->str, header->len);
  for (guint row = 0; row < n_rows; row++)
    for (guint i = 0; i < n_arrays && dk_is_finite (positions[row]); i++)
      to = write_row (to, arrays[i], widths[i], row);
  return gst_buffer_new_wrapped (file, size);
}
