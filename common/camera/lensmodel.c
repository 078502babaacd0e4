#include "lensmodel.h"
#include "common/util/error.h"

static const struct {
  const gchar *name;
  guint lengths; /* a bit for each number of coefficients that it may have */
  const gchar *lengths_text;
} models[] = {
  [DK_LENS_NONE] = { "none", ~0u, "any" },
  [DK_LENS_BROWN_CONRADY] = { "brown-conrady", 1 << 4 | 1 << 5 | 1 << 8, "4, 5 or 8" },
  [DK_LENS_INVERSE_BROWN_CONRADY] = { "inverse-brown-conrady", 1 << 4 | 1 << 5, "4 or 5" },
  [DK_LENS_MODIFIED_BROWN_CONRADY] = { "modified-brown-conrady", 1 << 4 | 1 << 5, "4 or 5" },
  [DK_LENS_KANNALA_BRANDT] = { "kannala-brandt", 1 << 4, "4" },
  [DK_LENS_FTHETA] = { "ftheta", 1 << 1, "1" },
};

guint
gst_depth_lens_model_length (DkLensModel model)
{
  return model == DK_LENS_NONE ? 0 : g_bit_nth_msf (models[model].lengths, -1);
}

gboolean
gst_depth_lens_model_parse (const gchar *name, DkLensModel *model, GError **error)
{
  g_autoptr (GString) known = g_string_new (nullptr);

  for (*model = 0; *model < G_N_ELEMENTS (models); ++*model) {
    if (name && g_ascii_strcasecmp (name, models[*model].name) == 0)
      return TRUE;
    g_string_append_printf (known, "%s%s", *model ? ", " : "", models[*model].name);
  }
  return gst_depth_fail_setting (error, "model is \"%s\", but must be one of %s", name ? name : "",
                                 known->str);
}

const gchar *
gst_depth_lens_model_name (DkLensModel model)
{
  return models[model].name;
}

gboolean
gst_depth_lens_model_check_length (DkLensModel model, guint n, GError **error)
{
  return models[model].lengths >> MIN (n, gst_depth_lens_model_length (model)) & 1 ||
         gst_depth_fail_setting (error, "distortion has %u numbers, but %s takes %s", n,
                                 models[model].name, models[model].lengths_text);
}
