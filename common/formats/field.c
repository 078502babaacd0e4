#include "field.h"

/* CloudCompare puts this before the name of each scalar field. */
#define SCALAR_PREFIX "scalar_"

const guint8 gst_depth_packed_color_bytes[4] = { 2, 1, 0, 3 };

/* A spelling is one field with the whole row of an array, or a field for each of its elements. */
typedef struct {
  GstDepthFieldRole role;
  const gchar *array;
  guint least_count, most_count; /* of each field */
  const gchar *names[4];         /* The fourth, which is alpha, may be missing from a file. */
} Spelling;

#define POSITION(count, ...)                           \
  {                                                    \
    GST_DEPTH_ROLE_POSITION, "position", count, count, \
    {                                                  \
      __VA_ARGS__                                      \
    }                                                  \
  }
#define NORMAL(count, ...)                         \
  {                                                \
    GST_DEPTH_ROLE_NORMAL, "normal", count, count, \
    {                                              \
      __VA_ARGS__                                  \
    }                                              \
  }
#define CHANNELS(...)                       \
  {                                         \
    GST_DEPTH_ROLE_CHANNELS, "color", 1, 1, \
    {                                       \
      __VA_ARGS__                           \
    }                                       \
  }
#define COLOR(name)                         \
  {                                         \
    GST_DEPTH_ROLE_CHANNELS, "color", 3, 4, \
    {                                       \
      name                                  \
    }                                       \
  }
#define SCALAR(array, name)                    \
  {                                            \
    GST_DEPTH_ROLE_OTHER, array, 1, G_MAXUINT, \
    {                                          \
      name                                     \
    }                                          \
  }

/* An array takes the first of its spellings that a file has. Other fields keep their own names. */
static const Spelling spellings[] = {
  POSITION (1, "x", "y", "z"),
  POSITION (3, "position"),
  POSITION (3, "xyz"),
  NORMAL (3, "normal"),
  NORMAL (1, "nx", "ny", "nz"),
  NORMAL (1, "normal_x", "normal_y", "normal_z"),
  NORMAL (1, "normalx", "normaly", "normalz"),
  NORMAL (1, "n_x", "n_y", "n_z"),
  NORMAL (1, "normal_0", "normal_1", "normal_2"),
  NORMAL (3, "normals"),
  COLOR ("color"),
  CHANNELS ("red", "green", "blue", "alpha"),
  CHANNELS ("r", "g", "b", "a"),
  CHANNELS ("diffuse_red", "diffuse_green", "diffuse_blue", "alpha"),
  CHANNELS ("color_r", "color_g", "color_b", "color_a"),
  CHANNELS ("color_0", "color_1", "color_2", "color_3"),
  { GST_DEPTH_ROLE_PACKED_RGBA, "color", 1, 1, { "rgba" } },
  { GST_DEPTH_ROLE_PACKED_RGB, "color", 1, 1, { "rgb" } },
  COLOR ("rgba"),
  COLOR ("rgb"),
  COLOR ("colors"),
  COLOR ("colour"),
  SCALAR ("intensity", "intensity"),
  SCALAR ("intensity", "intensities"),
  SCALAR ("intensity", "reflectance"),
  SCALAR ("intensity", "reflectivity"),
  SCALAR ("intensity", "remission"),
  SCALAR ("intensity", "i"),
  SCALAR ("curvature", "curvature"),
  SCALAR ("ring", "ring"),
  SCALAR ("time", "time"),
  SCALAR ("viewpoint", "viewpoint"),
};

const gchar *
gst_depth_field_array (const GstDepthFileField *field)
{
  return field->usual_name ? field->usual_name : field->name;
}

gboolean
gst_depth_field_is_packed_color (const GstDepthFileField *field)
{
  return field->role == GST_DEPTH_ROLE_PACKED_RGB || field->role == GST_DEPTH_ROLE_PACKED_RGBA;
}

gsize
gst_depth_field_bytes (const GstDepthFileField *field)
{
  return (gsize) field->count * dk_type_size (field->type);
}

/* Returns 3 for the very name, 2 for another letter case, 1 with the prefix, and otherwise 0. */
static gint
likeness (const gchar *name, const gchar *wanted)
{
  if (g_ascii_strcasecmp (name, wanted) == 0)
    return g_str_equal (name, wanted) ? 3 : 2;
  return g_ascii_strncasecmp (name, SCALAR_PREFIX, strlen (SCALAR_PREFIX)) == 0 &&
         g_ascii_strcasecmp (name + strlen (SCALAR_PREFIX), wanted) == 0;
}

static GstDepthFileField *
find_field (GstDepthFileField *fields, guint n_fields, const Spelling *spelling, const gchar *name)
{
  gboolean is_packed = spelling->role >= GST_DEPTH_ROLE_PACKED_RGB;
  GstDepthFileField *found = nullptr;
  gint best = 0;

  for (GstDepthFileField *field = fields; field < fields + n_fields; field++) {
    gint score = likeness (field->name, name);

    if (score > best && field->count >= spelling->least_count &&
        field->count <= spelling->most_count && (!is_packed || dk_type_size (field->type) == 4)) {
      found = field;
      best = score;
    }
  }
  return found;
}

/* Marks the fields of the @spelling, if there are all that it needs. */
static gboolean
take_spelling (GstDepthFileField *fields, guint n_fields, const Spelling *spelling)
{
  GstDepthFileField *found[4] = {};

  for (guint i = 0; i < 4 && spelling->names[i]; i++)
    if (!(found[i] = find_field (fields, n_fields, spelling, spelling->names[i])) && i < 3)
      return FALSE;
  for (guint i = 0; i < 4 && found[i]; i++) {
    found[i]->role = spelling->role;
    found[i]->usual_name = spelling->array;
    found[i]->element = i;
  }
  return TRUE;
}

void
gst_depth_fields_recognize (GstDepthFileField *fields, guint n_fields)
{
  const gchar *taken = "";

  for (GstDepthFileField *field = fields; field < fields + n_fields; field++) {
    field->role = g_str_equal (field->name, "_") ? GST_DEPTH_ROLE_PADDING : GST_DEPTH_ROLE_OTHER;
    field->usual_name = nullptr;
    field->element = 0;
  }
  for (gsize i = 0; i < G_N_ELEMENTS (spellings); i++)
    if (!g_str_equal (spellings[i].array, taken) && take_spelling (fields, n_fields, &spellings[i]))
      taken = spellings[i].array;

  /* A field that is already what the array "color" must be needs no conversion. */
  for (GstDepthFileField *field = fields; field < fields + n_fields; field++)
    if (field->role == GST_DEPTH_ROLE_CHANNELS && field->type == DK_U8 && field->count == 4)
      field->role = GST_DEPTH_ROLE_OTHER;
}
